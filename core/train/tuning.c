#include "core/train/tuning.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/segment/segment.h"
#include "core/train/tuning_set.h"

enum { START_ITERATIONS = 2, START_COLOR_SIGMA = 10 };
enum { START_HUE_SIGMA = 4, START_SHADING = 5 };

static seg_status score_options(seg_context *context, const seg_labeller *labeller,
                                const seg_options *options, seg_set_score *score)
{
    seg_confusion confusion;
    SEG_TRY(seg_evaluate(context, labeller, options, &confusion));
    *score = seg_score_set(&confusion);
    return SEG_OK;
}

static seg_status score_unaries(seg_context *context, const seg_model *model,
                                const seg_labeller *labeller, seg_set_score *score)
{
    seg_options options;
    SEG_TRY(seg_options_copy(context, &model->options, &options));
    SEG_TRY(seg_options_set(context, &options, seg_option_iterations.name, "0"));
    SEG_TRY(seg_options_set(context, &options, seg_option_transfer.name, "false"));
    return score_options(context, labeller, &options, score);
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
                          const seg_samples *training, int trials, const seg_progress *progress,
                          seg_validation_scores *scores)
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
    seg_tuning_set set;
    SEG_TRY(seg_gather_tuning_set(context, model, validation, training, progress, &set));
    search.labeller = set.all;
    SEG_TRY(suggest_start(context, &set.guide, &model->options));
    /* A narrower bilateral kernel needs a larger lattice, which would slow every request. */
    seg_options least;
    SEG_TRY(seg_options_create(context, seg_segment_options, &least));
    SEG_TRY(copy_value(context, &model->options, &seg_option_bilateral_sxy, &least));
    SEG_TRY(copy_value(context, &model->options, &seg_option_bilateral_srgb, &least));
    SEG_TRY(copy_value(context, &model->options, &seg_option_bilateral_shading, &least));
    search.least = &least;
    scores->tuned_count = set.all.sample_count;
    scores->sample_count = set.unseen.sample_count;
    SEG_TRY(score_unaries(context, model, &set.unseen, &scores->unaries));

    seg_search_result result;
    SEG_TRY(seg_search_options(context, &search, &model->options, &result));
    if (scores->tuned_count > scores->sample_count) { /* the search's score has training images */
        return score_options(context, &set.unseen, &model->options, &scores->tuned);
    }
    scores->tuned = result.best;
    return SEG_OK;
}
