#include "core/train/train.h"

#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

#include "clients/cli/report_flag.h"
#include "clients/cli/train_report.h"
#include "core/base/numbers.h"
#include "core/base/resources.h"
#include "proto/blame.h"
#include "proto/files/dataset.h"
#include "proto/files/file.h"
#include "proto/files/sample_store.h"
#include "proto/json.h"
#include "proto/model/checkpoint.h"
#include "proto/model/model_file.h"

enum { MOST_KEPT_MEBIBYTES = 1024, MEMORY_PER_KEPT_BYTE = 4 };

static const seg_option val_images_flag = {
    .name = "val_images",
    .type = SEG_OPTION_TEXT,
    .help = "A folder of validation images. Without it, some training images are held out.",
};

static const seg_option val_labels_flag = {
    .name = "val_labels",
    .type = SEG_OPTION_TEXT,
    .help = "The folder of their labels.",
};

static const seg_option unary_flag = {
    .name = "unary",
    .type = SEG_OPTION_CHOICE,
    .choices = seg_unary_names,
    .fallback = "net",
    .help = "The convolutional net, or the paper's TextonBoost, which is quick on a few scribbles.",
};

static const seg_option steps_flag = {
    .name = "steps",
    .type = SEG_OPTION_INTEGER,
    .maximum = 1e7,
    .help = "The net's steps, or TextonBoost's rounds; the default follows the amount of data. 0 "
            "keeps the unaries of --init, and learns the rest anew.",
};

static const seg_option seed_flag = {
    .name = "seed",
    .type = SEG_OPTION_INTEGER,
    .maximum = UINT32_MAX,
    .fallback = "0",
    .help = "The same seed and data give the same model.",
};

static const seg_option scale_flag = {
    .name = "scale",
    .type = SEG_OPTION_CHOICE,
    .choices = (const char *const[]){"auto", "rescale", "keep", nullptr},
    .fallback = "auto",
    .help = "Whether the model rescales images to its training size, as scenes need, or keeps "
            "their scale, as textures and microscopy do.",
};

static const seg_option index_size_flag = {
    .name = "index_size",
    .type = SEG_OPTION_INTEGER,
    .minimum = 1,
    .maximum = 1e6,
    .help = "The most entries in the scene index, each the average of similar scenes. The default "
            "is one for each image.",
};

static const seg_option trials_flag = {
    .name = "trials",
    .type = SEG_OPTION_INTEGER,
    .minimum = 1,
    .maximum = 1000,
    .fallback = "90",
    .help = "The most settings of the CRF to try on the validation images.",
};

static const seg_option init_flag = {
    .name = "init",
    .type = SEG_OPTION_TEXT,
    .help = "A model to fine-tune. Classes carry over by name.",
};

typedef struct {
    seg_dataset training, validation; /* the second is empty unless it was given */
} datasets;

static seg_status open_datasets(seg_context *context, const seg_invocation *invocation,
                                const seg_model *initial, datasets *data)
{
    const char *images = nullptr;
    const char *labels = nullptr;
    seg_folder_settings settings;
    SEG_TRY(seg_require_flag(context, invocation, &seg_flag_images, &images));
    SEG_TRY(seg_require_flag(context, invocation, &seg_flag_labels, &labels));
    SEG_TRY(seg_folder_settings_from_flags(context, invocation, &settings));
    SEG_TRY(seg_open_dataset(context, images, labels, &settings, &data->training));
    int bands = initial ? initial->input.bands : 0;
    SEG_TRY(seg_settle_bands(context, &data->training, &bands));
    if (!seg_options_text(&invocation->options, &val_images_flag) &&
        !seg_options_text(&invocation->options, &val_labels_flag)) {
        return SEG_OK;
    }
    settings.classes = data->training.classes;
    SEG_TRY(seg_require_flag(context, invocation, &val_images_flag, &images));
    SEG_TRY(seg_require_flag(context, invocation, &val_labels_flag, &labels));
    SEG_TRY(seg_open_dataset(context, images, labels, &settings, &data->validation));
    return seg_settle_bands(context, &data->validation, &bands);
}

static seg_status plan_training(seg_context *context, const seg_invocation *invocation,
                                datasets *data, seg_training *training)
{
    const seg_options *options = &invocation->options;
    const char *initial_path = seg_options_text(options, &init_flag);
    const seg_model *initial = nullptr;
    SEG_TRY(initial_path ? seg_model_load(context, initial_path, &initial) : SEG_OK);
    SEG_TRY(open_datasets(context, invocation, initial, data));
    const seg_value *steps = seg_options_get(options, &steps_flag);
    *training = (seg_training){
        .samples = &data->training.samples,
        .validation = data->validation.samples.count > 0 ? &data->validation.samples : nullptr,
        .classes = data->training.classes.items,
        .class_count = data->training.classes.count,
        .scale = seg_options_integer(options, &scale_flag),
        .unary_kind = seg_options_integer(options, &unary_flag),
        .steps = steps->known ? (int)steps->number : -1,
        .seed = (uint64_t)seg_options_number(options, &seed_flag),
        .index_size = seg_options_integer(options, &index_size_flag),
        .trials = seg_options_integer(options, &trials_flag),
        .initial = initial,
        .progress = invocation->progress,
    };
    if (initial && !seg_options_text(options, &seg_flag_classes) &&
        !data->training.classes.colored && training->class_count == initial->class_count) {
        training->classes = initial->classes;
    }
    return SEG_OK;
}

/* For decoded images and the checkpoint, which it reads if there is one. `beside` is optional. */
static seg_status arrange_storage(seg_context *context, const char *beside, seg_training *training)
{
    const size_t memory = SEG_MIN(seg_available_memory() / MEMORY_PER_KEPT_BYTE,
                                  (size_t)MOST_KEPT_MEBIBYTES * SEG_MEBIBYTE);
    seg_sample_store *store = nullptr;
    SEG_TRY(seg_sample_store_create(context, memory, beside, training->progress, &store));
    training->keeper = (seg_sample_keeper){seg_store_samples, store};
    if (!beside) {
        return SEG_OK;
    }
    char *path = seg_format(context, "%s.checkpoint", beside);
    training->checkpoints = (seg_net_checkpoints){seg_save_checkpoint, path};
    return path ? seg_load_checkpoint(context, path, &training->checkpoint) : SEG_NO_MEMORY;
}

static json_t *describe_score(seg_set_score score)
{
    return json_pack("{s:o, s:o, s:o}", "accuracy", seg_json_number(score.accuracy), "mean_recall",
                     seg_json_number(score.mean_recall), "mean_iou",
                     seg_json_number(score.mean_iou));
}

static seg_status save_model(seg_context *context, const seg_training *training,
                             const seg_model *model, const seg_training_record *record,
                             const char *path)
{
    const seg_validation_scores *scores = &record->scores;
    json_t *run = json_pack("{s:I, s:i, s:I}", "images", (json_int_t)record->split.training.count,
                            "steps", record->steps, "seed", (json_int_t)training->seed);
    SEG_TRY(seg_json_adopt(context, run));
    json_t *validation =
        json_pack("{s:s, s:I, s:o, s:o}", "source", seg_held_out_names[record->split.held_out],
                  "images", (json_int_t)scores->sample_count, "unaries",
                  describe_score(scores->unaries), "tuned", describe_score(scores->tuned));
    SEG_TRY(seg_json_adopt(context, validation));
    SEG_TRY(seg_model_save(context, model, run, validation, path));

    if (seg_input_rescales(&model->input)) {
        seg_say(stderr, "Wrote %s, which rescales images to the area of %dx%d (see --scale).", path,
                model->input.width, model->input.height);
    } else {
        seg_say(stderr, "Wrote %s, which keeps the scale of images (see --scale).", path);
    }
    if (isnan(scores->tuned.accuracy)) {
        seg_say(stderr, "No validation pixel is labelled, so its options are not tuned.");
        return SEG_OK;
    }
    seg_say(stderr, "Validation (%s): %.1f %% overall, mean IoU %.1f; the unaries alone, %.1f.",
            seg_held_out_names[record->split.held_out], scores->tuned.accuracy,
            scores->tuned.mean_iou, scores->unaries.mean_iou);
    return SEG_OK;
}

static seg_status run(seg_context *context, seg_invocation *invocation)
{
    const char *path = nullptr;
    SEG_TRY(seg_require_flag(context, invocation, &seg_flag_out, &path));
    SEG_TRY(seg_check_writable(context, path));
    /* Nothing is written beside a device, such as /dev/null. */
    struct stat facts;
    const char *beside = stat(path, &facts) != 0 || S_ISREG(facts.st_mode) ? path : nullptr;
    const char *report = nullptr;
    SEG_TRY(seg_choose_training_report(context, invocation, beside, &report));
    datasets data = {0};
    seg_training training;
    SEG_TRY(plan_training(context, invocation, &data, &training));
    SEG_TRY(arrange_storage(context, beside, &training));

    seg_model model;
    seg_training_record record;
    SEG_TRY(seg_train(context, &training, &model, &record));
    SEG_TRY(save_model(context, &training, &model, &record, path));
    if (training.checkpoints.data) {
        remove(training.checkpoints.data);
    }
    if (report) {
        SEG_TRY(seg_blame(context, "the model is saved, but its report failed",
                          seg_write_training_report(context, invocation, &model, &record, report)));
    }

    const size_t bad_count = data.training.bad_count + data.validation.bad_count;
    if (bad_count > 0) {
        return seg_fail(context, SEG_INVALID,
                        "the model was trained without %zu of the files, as listed above",
                        bad_count);
    }
    return SEG_OK;
}

const seg_command seg_train_command = {
    .name = "train",
    .usage = "--images DIR --labels DIR --out NAME.segm",
    .summary = "Train a model on labelled images. Run it again to resume after an interruption.",
    .options = (const seg_option *const[]){&seg_flag_images, &seg_flag_labels, &seg_flag_out,
                                           &seg_flag_classes, &seg_option_ignore, &val_images_flag,
                                           &val_labels_flag, &unary_flag, &steps_flag, &seed_flag,
                                           &scale_flag, &index_size_flag, &trials_flag, &init_flag,
                                           &seg_flag_report, nullptr},
    .run = run,
};
