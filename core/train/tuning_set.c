/* The frames of one clip look like much evidence, yet show one scene: a class bias that is fitted
 * to them does worse elsewhere than none. Training images flatter the unaries, but they vary, so
 * they stand in for repeated frames. */
#include "core/train/tuning_set.h"

#include "core/base/numbers.h"
#include "core/segment/segment.h"

enum { TUNING_PIXELS = 10 * 1000 * 1000 };

typedef struct {
    seg_evidence evidence;
    seg_labels truth;
} tuning_sample;

typedef struct {
    const seg_model *model;
    tuning_sample *samples;
} sample_list;

static seg_status label_sample(seg_context *context, void *data, size_t index, seg_options *options,
                               bool wants_marginals, seg_trial *trial)
{
    const sample_list *set = data;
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

static seg_status create_labeller(seg_context *context, const seg_model *model, size_t room,
                                  seg_labeller *labeller)
{
    sample_list *list = seg_allocate(context, 1, sizeof *list);
    tuning_sample *samples = seg_allocate(context, room, sizeof *samples);
    if (!list || !samples) {
        return SEG_NO_MEMORY;
    }
    *list = (sample_list){model, samples};
    *labeller = (seg_labeller){.classes = model->class_count, .label = label_sample, .data = list};
    return SEG_OK;
}

static void append(seg_labeller *labeller, const tuning_sample *sample)
{
    const sample_list *list = labeller->data;
    list->samples[labeller->sample_count++] = *sample;
}

/* Goes to 0, 1/2, 1/4, 3/4 and so on of the samples: however early it stops, an even spread. It may
 * be called once for each sample, with a `turn` that starts at 0. */
static seg_status load_next(seg_context *context, const seg_samples *samples, size_t *turn,
                            seg_sample *sample)
{
    size_t index;
    do {
        index = 0;
        for (size_t bit = 1; bit < samples->count; bit *= 2) {
            index = index * 2 + ((*turn & bit) != 0);
        }
        ++*turn;
    } while (index >= samples->count);
    return samples->load(context, samples->data, index, sample);
}

seg_status seg_gather_tuning_set(seg_context *context, const seg_model *model,
                                 const seg_samples *validation, const seg_samples *training,
                                 const seg_progress *progress, seg_tuning_set *set)
{
    seg_seen_scenes seen;
    SEG_TRY(seg_seen_scenes_create(context, validation->count, &seen));
    SEG_TRY(create_labeller(context, model, validation->count, &set->all));
    SEG_TRY(create_labeller(context, model, validation->count, &set->unseen));
    size_t pixels = 0, validation_turn = 0, training_turn = 0;
    for (size_t done = 1; done <= validation->count && pixels < TUNING_PIXELS; done++) {
        seg_sample sample;
        bool repeats = false;
        SEG_TRY(load_next(context, validation, &validation_turn, &sample));
        if (training) {
            SEG_TRY(seg_see_scene(context, model->index, &sample.image, &seen, &repeats));
        }
        const size_t stand_ins = set->all.sample_count - set->unseen.sample_count;
        const bool mostly_repeats = 2 * seen.count <= done;
        const bool replaced = repeats && mostly_repeats &&
                              stand_ins < SEG_MIN(set->unseen.sample_count, training->count);
        if (replaced) {
            SEG_TRY(load_next(context, training, &training_turn, &sample));
        }
        tuning_sample gathered;
        SEG_TRY(gather_sample(context, model, &sample, &gathered));
        append(&set->all, &gathered);
        if (!replaced) {
            append(&set->unseen, &gathered);
        }
        if (done == 1) {
            set->guide = gathered.evidence.guide;
        }
        pixels += (size_t)sample.image.width * sample.image.height;
        const size_t affordable = SEG_DIVIDE_UP(TUNING_PIXELS * done, pixels);
        seg_report(progress, "predicting", done, SEG_MIN(affordable, validation->count), nullptr);
    }
    return SEG_OK;
}
