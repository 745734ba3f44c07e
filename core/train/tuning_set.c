/* The frames of one clip look like much evidence, yet show one scene: a class bias that is fitted
 * to them does worse elsewhere than none. Training images flatter the unaries, but they vary, so
 * they stand in for repeated frames. */
#include "core/train/tuning_set.h"

#include "core/base/numbers.h"
#include "core/segment/segment.h"
#include "core/train/windows.h"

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

/* Some of the samples, in an order of which every start is an even spread. */
typedef struct {
    const seg_samples *samples;
    size_t *indices;
    size_t count;
} spread;

/* 0, 1/2, 1/4, 3/4 and so on of the power of two that holds `count`. */
static size_t reverse_bits(size_t turn, size_t count)
{
    size_t reversed = 0;
    for (size_t bit = 1; bit < count; bit *= 2) {
        reversed = reversed * 2 + ((turn & bit) != 0);
    }
    return reversed;
}

/* Up to `most` labelled samples, as far as the budget of pixels goes. */
static seg_status choose_spread(seg_context *context, const seg_samples *samples, size_t most,
                                spread *chosen)
{
    *chosen = (spread){samples, seg_allocate_zeroed(context, most, sizeof *chosen->indices), 0};
    if (!chosen->indices) {
        return SEG_NO_MEMORY;
    }
    const size_t mark = seg_arena_used(context->arena);
    size_t pixels = 0, visited = 0;
    for (size_t turn = 0;
         visited < samples->count && chosen->count < most && pixels < TUNING_PIXELS; turn++) {
        const size_t index = reverse_bits(turn, samples->count);
        if (index >= samples->count) {
            continue;
        }
        visited++;
        seg_sample sample;
        SEG_TRY(samples->load(context, samples->data, index, &sample));
        const seg_box whole = {0, 0, sample.labels.width, sample.labels.height};
        if (seg_has_labels(&sample.labels, whole)) {
            chosen->indices[chosen->count++] = index;
            pixels += (size_t)sample.image.width * sample.image.height;
        }
        seg_arena_rewind(context->arena, mark);
    }
    return SEG_OK;
}

static seg_status load_chosen(seg_context *context, const spread *chosen, size_t place,
                              seg_sample *sample)
{
    return chosen->samples->load(context, chosen->samples->data, chosen->indices[place], sample);
}

/* If most of `unseen` repeat a scene, the last repeats give way to as many `stand_ins`. */
static seg_status replace_repeats(seg_context *context, const seg_model *model,
                                  const seg_samples *training, spread *unseen, spread *stand_ins)
{
    seg_seen_scenes seen;
    SEG_TRY(seg_seen_scenes_create(context, unseen->count, &seen));
    bool *repeats = seg_allocate(context, unseen->count, sizeof *repeats);
    if (!repeats) {
        return SEG_NO_MEMORY;
    }
    const size_t mark = seg_arena_used(context->arena);
    for (size_t place = 0; place < unseen->count; place++) {
        seg_sample sample;
        SEG_TRY(load_chosen(context, unseen, place, &sample));
        SEG_TRY(seg_see_scene(context, model->index, &sample.image, &seen, &repeats[place]));
        seg_arena_rewind(context->arena, mark);
    }
    if (2 * seen.count >= unseen->count) {
        return SEG_OK;
    }
    SEG_TRY(choose_spread(context, training, unseen->count / 2, stand_ins));
    const size_t repeats_to_keep = unseen->count - seen.count - stand_ins->count;
    size_t kept = 0, repeated = 0;
    for (size_t place = 0; place < unseen->count; place++) {
        if (!repeats[place] || repeated++ < repeats_to_keep) {
            unseen->indices[kept++] = unseen->indices[place];
        }
    }
    unseen->count = kept;
    return SEG_OK;
}

static seg_status gather_sample(seg_context *context, const seg_model *model, const spread *chosen,
                                size_t place, tuning_sample *gathered)
{
    seg_sample sample;
    SEG_TRY(load_chosen(context, chosen, place, &sample));
    seg_options options;
    SEG_TRY(seg_options_create(context, seg_segment_options, &options));
    gathered->truth = sample.labels;
    return seg_gather_evidence(context, model, &sample.image, &options, sample.name,
                               &gathered->evidence);
}

seg_status seg_gather_tuning_set(seg_context *context, const seg_model *model,
                                 const seg_samples *validation, const seg_samples *training,
                                 const seg_progress *progress, seg_tuning_set *set)
{
    spread unseen, stand_ins = {};
    SEG_TRY(choose_spread(context, validation, validation->count, &unseen));
    unseen.count = SEG_MAX(unseen.count, 1); /* without any label, the first still sets the start */
    if (training) {
        SEG_TRY(replace_repeats(context, model, training, &unseen, &stand_ins));
    }
    const size_t total = unseen.count + stand_ins.count;
    SEG_TRY(create_labeller(context, model, total, &set->all));
    SEG_TRY(create_labeller(context, model, unseen.count, &set->unseen));
    for (size_t place = 0; place < unseen.count; place++) {
        tuning_sample gathered;
        SEG_TRY(gather_sample(context, model, &unseen, place, &gathered));
        append(&set->all, &gathered);
        append(&set->unseen, &gathered);
        if (place == 0) {
            set->guide = gathered.evidence.guide;
        }
        if (place < stand_ins.count) {
            SEG_TRY(gather_sample(context, model, &stand_ins, place, &gathered));
            append(&set->all, &gathered);
        }
        seg_report(progress, "predicting", set->all.sample_count, total, nullptr);
    }
    return SEG_OK;
}
