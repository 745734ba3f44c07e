/* seg eval: scores a folder of predictions, or a model, against a folder of labels. */
#include <string.h>

#include "clients/cli/report_flag.h"
#include "clients/cli/scores.h"
#include "core/base/numbers.h"
#include "core/segment/segment_options.h"
#include "proto/arrays/npy.h"
#include "proto/blame.h"
#include "proto/files/batch.h"
#include "proto/files/dataset.h"
#include "proto/images/raster.h"
#include "proto/model/model_file.h"
#include "proto/parts.h"
#include "proto/report/report.h"

static const seg_option predictions_flag = {
    .name = "predictions",
    .type = SEG_OPTION_TEXT,
    .help = "A folder of predicted masks, each named like its labels.",
};

typedef struct {
    const seg_options *options;
    seg_label_folder truth;
    seg_folder inputs;            /* images for the model, or else predictions */
    const seg_model *model;       /* or nullptr */
    seg_label_folder predictions; /* without a model */
    seg_folder backdrops;         /* optional: images to show behind the predictions */
    seg_classes classes;
    bool knows_classes; /* of the predictions, from a file or from colours */
    seg_assessment assessment;
} evaluation;

static seg_status load_image(seg_context *context, const evaluation *work, const seg_file *file,
                             const seg_file *truth_file, seg_sample *sample)
{
    seg_part part;
    SEG_TRY(seg_read_part(context, file, &part));
    SEG_TRY(
        seg_part_image(context, file->path, &part, &work->truth.settings.limits, &sample->image));
    return seg_check_label_size(context, file, &sample->image, truth_file, &sample->labels);
}

static seg_status score_file(seg_context *context, void *data, size_t index)
{
    evaluation *work = data;
    const seg_file *file = &work->inputs.files[index];
    const seg_file *truth_file = &work->truth.folder.files[index];
    seg_sample sample = {.name = truth_file->stem};
    SEG_TRY(seg_load_labels(context, &work->truth, index, &sample.labels));
    if (work->model) {
        SEG_TRY(load_image(context, work, file, truth_file, &sample));
        return seg_blame(context, file->path,
                         seg_assess_model(context, &work->assessment, work->model, work->options,
                                          &sample, nullptr));
    }
    seg_labels predicted;
    SEG_TRY(seg_load_labels(context, &work->predictions, index, &predicted));
    sample.image = (seg_image){.width = predicted.width, .height = predicted.height};
    SEG_TRY(seg_check_label_size(context, file, &sample.image, truth_file, &sample.labels));
    const seg_file *backdrop =
        work->backdrops.count > 0 ? seg_folder_find(&work->backdrops, sample.name) : nullptr;
    SEG_TRY(backdrop ? load_image(context, work, backdrop, truth_file, &sample) : SEG_OK);
    return seg_blame(context, truth_file->path,
                     seg_assess_labels(context, &work->assessment, &sample, &predicted));
}

static seg_status refuse_colors(seg_context *context, const evaluation *work)
{
    return seg_fail(context, SEG_INVALID,
                    "%s has colours that the predictions' palette lacks, so their numbers are not "
                    "known; list the colours in --classes, any for unlabelled pixels last, and "
                    "give that one's number as --ignore",
                    work->truth.folder.path);
}

/* The header of the first that can be read; scoring names the others. An array has no palette. */
static seg_raster probe_predictions(seg_context *context, const seg_folder *predictions)
{
    const size_t mark = seg_arena_used(context->arena);
    for (size_t index = 0; index < predictions->count; index++) {
        seg_arena_rewind(context->arena, mark);
        seg_part part;
        seg_raster raster;
        if (seg_read_part(context, &predictions->files[index], &part) != SEG_OK) {
            continue;
        }
        if (seg_is_npy(part.bytes)) {
            break;
        }
        if (seg_probe_raster(context, part.bytes, SIZE_MAX, &raster) == SEG_OK) {
            return raster;
        }
    }
    return (seg_raster){.bands = 1};
}

/* Classes found by colour are numbered in the order of those that occur, which need not be the
 * predictions' order. A prediction's palette tells theirs. */
static seg_status number_by_palette(seg_context *context, evaluation *work)
{
    seg_classes *found = &work->truth.settings.classes;
    const seg_raster raster = probe_predictions(context, &work->inputs);
    if (raster.bands == 3) {
        return SEG_OK;
    }
    seg_classes numbered;
    SEG_TRY(seg_default_classes(context, SEG_MIN(raster.palette_size, SEG_MAX_CLASSES), &numbered));
    seg_class *items = (seg_class *)numbered.items;
    for (int entry = 0; entry < numbered.count; entry++) {
        memcpy(items[entry].color, raster.palette[entry], sizeof items[entry].color);
    }
    for (int index = 0; index < found->count; index++) {
        int entry = 0;
        while (entry < numbered.count &&
               memcmp(found->items[index].color, items[entry].color, sizeof items->color) != 0) {
            entry++;
        }
        if (entry == numbered.count) {
            const bool on_black = found->count == 2 && !memcmp(found->items->color, "\0\0", 3);
            return on_black && numbered.count <= 2 ? SEG_OK : refuse_colors(context, work);
        }
        items[entry].name = found->items[index].name;
    }
    *found = (seg_classes){items, numbered.count, .colored = true};
    work->truth.rule.class_count = numbered.count;
    return SEG_OK;
}

/* A label that no prediction can have is either a class or the mark of unlabelled pixels, and a
 * wrong guess would spoil every score. The palette of a mask that segd wrote has one entry for each
 * class. Other masks do not tell, but a user who gave --ignore has named the marks. */
static seg_status check_highest_label(seg_context *context, const evaluation *work)
{
    const seg_value *ignore = work->truth.settings.ignore;
    const int palette = work->predictions.palette_size, highest = work->truth.rule.class_count - 1;
    const bool listed = palette > 1 && palette <= SEG_MAX_CLASSES;
    const int classes = listed ? palette : work->predictions.rule.class_count;
    if (highest < classes || (!listed && ignore->given)) {
        return SEG_OK;
    }
    return seg_fail(context, SEG_INVALID,
                    "%s has the label %d, but the predictions%s have %d classes; if it marks "
                    "unlabelled pixels, give --ignore %d, and if it is a class, --classes%s",
                    work->truth.folder.path, highest, listed ? "' palettes" : "", classes, highest,
                    listed ? "" : " or --ignore 255");
}

static seg_status open_predictions(seg_context *context, seg_folder_settings settings,
                                   evaluation *work)
{
    if (settings.classes.count == 0 && work->truth.color_coded) {
        SEG_TRY(number_by_palette(context, work));
        settings.classes = work->truth.settings.classes;
    }
    const char *images = seg_options_text(work->options, &seg_flag_images);
    if (images && seg_options_text(work->options, &seg_flag_report)) {
        SEG_TRY(seg_list_folder(context, images, stderr, &work->backdrops));
    }
    SEG_TRY(seg_open_label_folder(context, &work->inputs, &settings, &work->predictions));
    work->knows_classes = settings.classes.count > 0;
    if (work->predictions.color_coded && !work->knows_classes) {
        return seg_fail(context, SEG_INVALID,
                        "the predictions are colours and the labels are numbers; give --classes");
    }
    return SEG_OK;
}

static seg_status open_folders(seg_context *context, const seg_invocation *invocation,
                               evaluation *work)
{
    const char *labels = nullptr;
    const char *inputs = seg_options_text(work->options, &predictions_flag);
    seg_folder_settings settings;
    SEG_TRY(seg_require_flag(context, invocation, &seg_flag_labels, &labels));
    SEG_TRY(seg_folder_settings_from_flags(context, invocation, &settings));
    if (inputs && seg_options_text(work->options, &seg_flag_model)) {
        return seg_fail(context, SEG_INVALID, "give --predictions or --model, not both");
    }
    if (!inputs) {
        const char *path = nullptr;
        SEG_TRY(seg_require_flag(context, invocation, &seg_flag_images, &inputs));
        SEG_TRY(seg_model_path(context, invocation, &path));
        SEG_TRY(seg_model_load(context, path, &work->model));
        if (settings.classes.count == 0) {
            settings.classes = (seg_classes){work->model->classes, work->model->class_count, true};
        }
    }
    seg_folder folders[2];
    SEG_TRY(seg_list_folder(context, labels, stderr, &folders[0]));
    SEG_TRY(seg_list_folder(context, inputs, stderr, &folders[1]));
    SEG_TRY(seg_pair_folders(context, folders, SEG_COUNT(folders), stderr));
    work->inputs = folders[1];
    SEG_TRY(seg_open_label_folder(context, &folders[0], &settings, &work->truth));
    SEG_TRY(work->model ? SEG_OK : open_predictions(context, settings, work));
    const seg_label_folder *fuller =
        work->predictions.rule.class_count > work->truth.rule.class_count ? &work->predictions
                                                                          : &work->truth;
    work->classes = fuller->settings.classes;
    work->classes.count = fuller->rule.class_count;
    return SEG_OK;
}

static seg_status write_report(seg_context *context, const evaluation *work, const char *path)
{
    const seg_report_page report = {
        .title = seg_format(context, "Evaluation of %s",
                            work->model ? work->model->name : work->inputs.path),
        .source = seg_format(context, "Scored against the labels in %s.", work->truth.folder.path),
        .assessment = &work->assessment,
    };
    return report.title && report.source ? seg_write_report(context, &report, path) : SEG_NO_MEMORY;
}

static seg_status run(seg_context *context, seg_invocation *invocation)
{
    evaluation work = {.options = &invocation->options};
    const char *report = seg_options_text(work.options, &seg_flag_report);
    SEG_TRY(report ? seg_check_report_path(context, invocation, report) : SEG_OK);
    SEG_TRY(open_folders(context, invocation, &work));
    SEG_TRY(seg_assessment_create(context, work.classes.items, work.classes.count,
                                  report != nullptr, &work.assessment));
    const seg_confusion *confusion = &work.assessment.confusion;
    seg_batch batch = {"scoring", invocation->progress, score_file,
                       &work,     work.inputs.count,    work.truth.faults};
    SEG_TRY(seg_run_batch(context, &batch));
    const size_t bad = seg_report_faults(&batch, stderr);
    if (bad == batch.count) {
        return seg_fail_for_faults(context, bad, batch.count);
    }
    SEG_TRY(work.model || work.knows_classes ? SEG_OK : check_highest_label(context, &work));
    if (seg_options_integer(work.options, &seg_flag_json)) {
        SEG_TRY(seg_print_scores_json(context, confusion, work.classes.items, batch.count - bad));
    } else {
        seg_print_scores(confusion, work.classes.items, batch.count - bad);
    }
    SEG_TRY(report ? write_report(context, &work, report) : SEG_OK);
    return seg_fail_for_faults(context, bad, batch.count);
}

const seg_command seg_eval_command = {
    .name = "eval",
    .usage = "--labels DIR (--predictions DIR | --model FILE --images DIR) [FLAGS]",
    .summary = "Score predictions, or a model, against labels.",
    .options =
        (const seg_option *const[]){&seg_flag_labels, &predictions_flag, &seg_flag_model,
                                    &seg_flag_images, &seg_flag_classes, &seg_option_ignore,
                                    &seg_flag_json, &seg_flag_report, SEG_SEGMENT_OPTIONS, nullptr},
    .run = run,
};
