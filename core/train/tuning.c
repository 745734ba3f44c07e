#include "core/train/tuning.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/segment/segment.h"

enum { TUNING_PIXELS = 10 * 1000 * 1000, START_ITERATIONS = 2, START_COLOR_SIGMA = 10 };
enum { START_HUE_SIGMA = 4, START_SHADING = 5 };

typedef struct {
    seg_evidence evidence;
    seg_labels truth;
} tuning_sample;

typedef struct {
    const seg_model *model;
    tuning_sample *samples;
} tuning_set;

static seg_status label_sample(seg_context *context, void *data, size_t index, seg_options *options,
                               bool wants_marginals, seg_trial *trial)
{
    const tuning_set *set = data;
    const tuning_sample *sample = &set->samples[index];
    const int width = sample->truth.width;
    const int height = sample->truth.height;
    const int classes = set->model->class_count;
    *trial = (seg_trial){.truth = sample->truth,
                         .predicted = {seg_allocate(context, width, height), width, height}};
    if (wants_marginals) {
        trial->marginals =
            (seg_field){seg_allocate(context, (size_t)width * height, classes * sizeof(float)),
                        width, height, classes};
    }
    if (!trial->predicted.classes || (wants_marginals && !trial->marginals.values)) {
        return SEG_NO_MEMORY;
    }
    const seg_crf_result result = {trial->predicted.classes, .marginals = trial->marginals.values};
    return seg_weigh_evidence(context, set->model, &sample->evidence, options, nullptr, &result,
                              nullptr);
}

static seg_status gather_sample(seg_context *context, const seg_model *model,
                                const seg_sample *sample, tuning_sample *gathered)
{
    seg_options options;
    SEG_TRY(seg_options_create(context, seg_segment_options, &options));
    gathered->truth = sample->labels;
    return seg_gather_evidence(context, model, &sample->image, &options, sample->name,
                               &gathered->evidence);
}

/* 0, 1/2, 1/4, 3/4 and so on of `range`, a power of two: however early it stops, an even spread. */
static size_t reverse_bits(size_t index, size_t range)
{
    size_t reversed = 0;
    for (; range > 1; range /= 2, index /= 2) {
        reversed = reversed * 2 + index % 2;
    }
    return reversed;
}

seg_status seg_make_tuning_labeller(seg_context *context, const seg_model *model,
                                    const seg_samples *samples, const seg_progress *progress,
                                    seg_labeller *labeller)
{
    tuning_set *set = seg_allocate(context, 1, sizeof *set);
    tuning_sample *gathered = seg_allocate(context, samples->count, sizeof *gathered);
    if (!set || !gathered) {
        return SEG_NO_MEMORY;
    }
    *set = (tuning_set){model, gathered};
    *labeller = (seg_labeller){.classes = model->class_count, .label = label_sample, .data = set};
    size_t range = 1;
    while (range < samples->count) {
        range *= 2;
    }
    size_t pixels = 0;
    for (size_t turn = 0; turn < range && pixels < TUNING_PIXELS; turn++) {
        const size_t index = reverse_bits(turn, range);
        if (index < samples->count) {
            seg_sample sample;
            SEG_TRY(samples->load(context, samples->data, index, &sample));
            SEG_TRY(gather_sample(context, model, &sample, &gathered[labeller->sample_count++]));
            pixels += (size_t)sample.image.width * sample.image.height;
            const size_t done = labeller->sample_count;
            const size_t affordable = SEG_DIVIDE_UP(TUNING_PIXELS * done, pixels);
            seg_report(progress, "predicting", done, SEG_MIN(affordable, samples->count), nullptr);
        }
    }
    return SEG_OK;
}

static seg_status score_unaries(seg_context *context, const seg_model *model,
                                const seg_labeller *labeller, seg_set_score *score)
{
    seg_options options;
    seg_confusion confusion;
    SEG_TRY(seg_options_copy(context, &model->options, &options));
    SEG_TRY(seg_options_set(context, &options, seg_option_iterations.name, "0"));
    SEG_TRY(seg_options_set(context, &options, seg_option_transfer.name, "false"));
    SEG_TRY(seg_evaluate(context, labeller, &options, &confusion));
    *score = seg_score_set(&confusion);
    return SEG_OK;
}

/* Lighter than refine's defaults: each level starts the next, so few iterations do. In photos, a
 * kernel that is narrow in hue and wide in brightness scores as one that is narrow in both, in a
 * third less time. */
static seg_status suggest_start(seg_context *context, const seg_image *guide, seg_options *options)
{
    seg_crf_preset preset = seg_gentle_preset(sqrt((double)guide->width * guide->height));
    preset.iterations = START_ITERATIONS;
    preset.bilateral_srgb = START_COLOR_SIGMA;
    if (guide->bands == 3) {
        preset.bilateral_srgb = START_HUE_SIGMA;
        SEG_TRY(
            seg_options_suggest(context, options, &seg_option_bilateral_shading, START_SHADING));
    }
    return seg_suggest_preset(context, options, &preset, guide);
}

static seg_status copy_value(seg_context *context, const seg_options *source,
                             const seg_option *option, seg_options *target)
{
    const seg_value *value = seg_options_get(source, option);
    return seg_options_set_numbers(context, target, option, value->numbers, value->count, 1);
}

seg_status seg_tune_model(seg_context *context, seg_model *model, const seg_samples *validation,
                          int trials, const seg_progress *progress, seg_validation_scores *scores)
{
    static const double weights[] = {0.02, 0.05, 0.1, 0.2, 0.35, 0.6, 1, 1.6, 2.5};
    static const double iterations[] = {START_ITERATIONS, 3, 5};
    static const seg_knob knobs[] = {
        {&seg_option_iterations, iterations, SEG_COUNT(iterations)},
        {&seg_option_transfer_weight, weights, SEG_COUNT(weights)},
        {&seg_option_mixture_weight, weights, SEG_COUNT(weights)},
    };
    seg_search search = {.knobs = knobs,
                         .knob_count = SEG_COUNT(knobs),
                         .max_evaluations = trials,
                         .progress = progress};
    SEG_TRY(seg_make_tuning_labeller(context, model, validation, progress, &search.labeller));
    const tuning_set *set = search.labeller.data;
    SEG_TRY(suggest_start(context, &set->samples[0].evidence.guide, &model->options));
    /* A narrower bilateral kernel needs a larger lattice, which would slow every request. */
    seg_options least;
    SEG_TRY(seg_options_create(context, seg_segment_options, &least));
    SEG_TRY(copy_value(context, &model->options, &seg_option_bilateral_sxy, &least));
    SEG_TRY(copy_value(context, &model->options, &seg_option_bilateral_srgb, &least));
    SEG_TRY(copy_value(context, &model->options, &seg_option_bilateral_shading, &least));
    search.least = &least;
    scores->sample_count = search.labeller.sample_count;
    SEG_TRY(score_unaries(context, model, &search.labeller, &scores->unaries));

    seg_search_result result;
    SEG_TRY(seg_search_options(context, &search, &model->options, &result));
    scores->tuned = result.best;
    return SEG_OK;
}
