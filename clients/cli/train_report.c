#include "clients/cli/train_report.h"

#include <string.h>

#include "clients/cli/report_flag.h"
#include "core/base/numbers.h"
#include "core/segment/segment_options.h"
#include "proto/blame.h"
#include "proto/files/batch.h"
#include "proto/files/file.h"
#include "proto/model/model_file.h"
#include "proto/report/report.h"

/* Tuning takes as many samples as it can afford, and runs on each far more often. */
enum { REPORTED_PER_TUNED = 3 };

seg_status seg_choose_training_report(seg_context *context, const seg_invocation *invocation,
                                      const char *beside, const char **path)
{
    *path = seg_options_text(&invocation->options, &seg_flag_report);
    if (!*path) {
        if (!beside) {
            return SEG_OK;
        }
        const char *extension = seg_extension(beside);
        const size_t dropped = strcmp(extension, SEG_MODEL_EXTENSION) == 0 ? strlen(extension) : 0;
        *path = seg_format(context, "%.*s.html", (int)(strlen(beside) - dropped), beside);
    }
    return *path ? seg_check_report_path(context, invocation, *path) : SEG_NO_MEMORY;
}

typedef struct {
    const seg_model *model;
    const seg_samples *samples;
    size_t count; /* of those, evenly spread */
    seg_assessment assessment;
} validation_pass;

static seg_status assess_sample(seg_context *context, void *data, size_t index)
{
    validation_pass *pass = data;
    seg_sample sample;
    seg_options options;
    SEG_TRY(pass->samples->load(context, pass->samples->data,
                                index * pass->samples->count / pass->count, &sample));
    SEG_TRY(seg_options_create(context, seg_segment_options, &options));
    return seg_blame(
        context, sample.name,
        seg_assess_model(context, &pass->assessment, pass->model, &options, &sample, sample.name));
}

seg_status seg_write_training_report(seg_context *context, const seg_invocation *invocation,
                                     const seg_model *model, const seg_training_record *record,
                                     const char *path)
{
    /* Only now that the model is there can another spelling of its path be known for one. */
    SEG_TRY(seg_check_report_path(context, invocation, path));
    validation_pass pass = {.model = model, .samples = &record->split.validation};
    pass.count = SEG_MIN(pass.samples->count, REPORTED_PER_TUNED * record->scores.tuned_count);
    SEG_TRY(
        seg_assessment_create(context, model->classes, model->class_count, true, &pass.assessment));
    seg_batch batch = {"reporting", invocation->progress, assess_sample,
                       &pass,       pass.count,           nullptr};
    SEG_TRY(seg_run_batch(context, &batch));
    const seg_report_page report = {
        .title = seg_format(context, "Training of %s",
                            basename(seg_options_text(&invocation->options, &seg_flag_out))),
        .source = seg_format(
            context, "Scored on the validation data (%s). %s",
            seg_held_out_names[record->split.held_out],
            record->split.held_out == SEG_VALIDATION_TILES
                ? "The rest of each image was trained on, so new images may score far lower."
                : "The options were tuned on it, so new images may score lower."),
        .assessment = &pass.assessment,
        .curve = record->curve,
    };
    SEG_TRY(report.title && report.source ? seg_write_report(context, &report, path)
                                          : SEG_NO_MEMORY);
    seg_say(stderr, "Wrote the report, %s.", path);
    return seg_fail_for_faults(context, seg_report_faults(&batch, stderr), batch.count);
}
