/* Piecewise training, as in Vineet et al. 2012, section 3.2: the unaries, the index and the mixture
 * are each learnt alone, and what weighs them against each other is chosen on validation images. */
#include "core/train/train.h"

#include "core/segment/segment_options.h"
#include "core/train/train_unary.h"
#include "core/train/windows.h"

enum { MOST_PIXELS_TUNED_WHOLE = 2048 * 2048, WINDOW_SIDE = 1024 };

constexpr double SCRIBBLED_SHARE = 0.2; /* labels on fewer of the pixels count as scribbles */

static seg_status check_classes(seg_context *context, const seg_inventory *inventory)
{
    int found = 0;
    for (int label = 0; label < inventory->classes; label++) {
        found += seg_count_samples_with(inventory, label) > 0;
    }
    if (found < 2) {
        return seg_fail(context, SEG_INVALID,
                        "training needs labels of two classes or more, and these have %d", found);
    }
    return SEG_OK;
}

/* A net that is fine-tuned keeps its bands and scale, but takes the new images' values. */
static seg_status choose_input(seg_context *context, const seg_training *training,
                               const seg_inventory *inventory, seg_input *input)
{
    const seg_input *initial = training->initial ? &training->initial->input : nullptr;
    seg_input suited;
    SEG_TRY(seg_choose_input(context, inventory, training->scale, initial ? initial->bands : 0,
                             &suited));
    *input = initial && training->steps == 0 ? *initial : suited;
    const seg_input *sized = initial && training->scale == SEG_SCALE_AUTO ? initial : &suited;
    input->width = sized->width;
    input->height = sized->height;
    return SEG_OK;
}

static seg_status prepare_samples(seg_context *context, const seg_training *training,
                                  const seg_inventory *inventory, const seg_input *input,
                                  seg_split *split)
{
    seg_samples *all = seg_allocate(context, 1, sizeof *all);
    if (!all) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(seg_fit_samples(context, training->samples, input, all));
    if (training->validation) {
        *split = (seg_split){.training = *all, .held_out = SEG_VALIDATION_GIVEN};
        SEG_TRY(seg_fit_samples(context, training->validation, input, &split->validation));
    } else {
        SEG_TRY(seg_split_samples(context, all, inventory, split));
    }
    const seg_sample_keeper *keeper = &training->keeper;
    SEG_TRY(keeper->keep(context, keeper->data, &split->training));
    return keeper->keep(context, keeper->data, &split->validation);
}

/* Pieces of a stroke whose rest was learnt are right whatever the options, and show no boundary.
 * Tuning on them turns the CRF off, and does worse than the options that it starts from. */
static int count_trials(const seg_training *training, const seg_inventory *inventory,
                        const seg_split *split)
{
    const bool blind =
        split->held_out == SEG_VALIDATION_TILES && seg_labelled_share(inventory) < SCRIBBLED_SHARE;
    return blind ? 1 : training->trials;
}

seg_status seg_train(seg_context *context, const seg_training *training, seg_model *model,
                     seg_training_record *record)
{
    const int classes = training->class_count;
    *model = (seg_model){
        .classes = training->classes, .class_count = classes, .unary_kind = training->unary_kind};
    *record = (seg_training_record){0};
    seg_inventory inventory;
    SEG_TRY(
        seg_take_inventory(context, training->samples, classes, training->progress, &inventory));
    SEG_TRY(check_classes(context, &inventory));
    SEG_TRY(choose_input(context, training, &inventory, &model->input));
    SEG_TRY(prepare_samples(context, training, &inventory, &model->input, &record->split));

    const seg_samples *samples = &record->split.training;
    const seg_transfer_training index = {classes, training->index_size, training->progress};
    const seg_mixture_training mixture = {
        .classes = classes, .seed = training->seed, .progress = training->progress};
    SEG_TRY(seg_train_unary(context, training, &inventory, model, record));
    SEG_TRY(seg_transfer_build(context, samples, &index, &model->tensors));
    SEG_TRY(seg_mixture_fit(context, samples, &mixture, &model->tensors));

    SEG_TRY(seg_options_create(context, seg_segment_options, &model->options));
    SEG_TRY(seg_model_open(context, model));
    const bool scenes = seg_holds_scenes(&inventory);
    if (!scenes) { /* a window of a scene has lost its layout */
        SEG_TRY(seg_cut_into_windows(context, MOST_PIXELS_TUNED_WHOLE, WINDOW_SIDE,
                                     &record->split.validation));
    }
    /* Textures are alike without being repeats, and tiles cover every image already. */
    const bool may_repeat = scenes && record->split.held_out != SEG_VALIDATION_TILES;
    return seg_tune_model(context, model, &record->split.validation, may_repeat ? samples : nullptr,
                          count_trials(training, &inventory, &record->split), training->progress,
                          &record->scores);
}
