#include "proto/report/assessment.h"

#include "core/segment/segment.h"

seg_status seg_assessment_create(seg_context *context, const seg_class *classes, int class_count,
                                 bool for_report, seg_assessment *assessment)
{
    *assessment = (seg_assessment){.classes = classes};
    SEG_TRY(seg_confusion_create(context, class_count, &assessment->confusion));
    if (!for_report) {
        return SEG_OK;
    }
    for (int stage = 0; stage < SEG_STAGE_COUNT; stage++) {
        SEG_TRY(seg_confusion_create(context, class_count, &assessment->stages[stage]));
    }
    return seg_worst_images_create(context, &assessment->worst);
}

seg_status seg_assess_labels(seg_context *context, seg_assessment *assessment,
                             const seg_sample *sample, const seg_labels *predicted)
{
    seg_confusion own;
    SEG_TRY(seg_confusion_create(context, assessment->confusion.classes, &own));
    SEG_TRY(seg_confusion_add(context, &own, &sample->labels, predicted));
    if (assessment->worst) {
        SEG_TRY(seg_consider_image(context, assessment->worst, sample, predicted, &own));
    }
    seg_confusion_merge(&assessment->confusion, &own);
    atomic_fetch_add(&assessment->image_count, 1);
    return SEG_OK;
}

static bool stage_is_on(seg_stage stage, const seg_options *options)
{
    const bool iterates = seg_options_integer(options, &seg_option_iterations) > 0;
    const bool mean_field =
        iterates && seg_options_integer(options, &seg_option_crf_solver) == SEG_CRF_MEAN_FIELD;
    const bool on[SEG_STAGE_COUNT] = {
        [SEG_STAGE_UNARIES] = true,
        [SEG_STAGE_BIAS] = seg_options_get(options, &seg_option_class_bias)->known,
        [SEG_STAGE_CRF] = iterates,
        [SEG_STAGE_HIERARCHY] = mean_field && seg_options_integer(options, &seg_option_levels) > 1,
        [SEG_STAGE_TRANSFER] = seg_options_integer(options, &seg_option_transfer),
        [SEG_STAGE_MIXTURE] = mean_field && seg_options_integer(options, &seg_option_mixture),
    };
    return on[stage];
}

static seg_status turn_off(seg_context *context, seg_stage stage, int classes, seg_options *options)
{
    static const seg_option *const switches[SEG_STAGE_COUNT] = {
        [SEG_STAGE_BIAS] = &seg_option_class_bias,  [SEG_STAGE_CRF] = &seg_option_iterations,
        [SEG_STAGE_HIERARCHY] = &seg_option_levels, [SEG_STAGE_TRANSFER] = &seg_option_transfer,
        [SEG_STAGE_MIXTURE] = &seg_option_mixture,
    };
    const double off[SEG_MAX_CLASSES] = {stage == SEG_STAGE_HIERARCHY ? 1 : 0};
    return seg_options_set_numbers(context, options, switches[stage], off,
                                   stage == SEG_STAGE_BIAS ? classes : 1, 1);
}

static seg_status predict(seg_context *context, const seg_model *model,
                          const seg_evidence *evidence, const seg_options *options,
                          const seg_labels *predicted)
{
    const size_t mark = seg_arena_used(context->arena);
    SEG_TRY(seg_weigh_evidence(context, model, evidence, options, nullptr,
                               &(seg_crf_result){.labels = predicted->classes}, nullptr));
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}

/* Peels the stages off, last first. `predicted` starts as the answer under `options`. */
static seg_status assess_stages(seg_context *context, seg_assessment *assessment,
                                const seg_model *model, const seg_evidence *evidence,
                                seg_options *options, const seg_labels *truth,
                                const seg_labels *predicted)
{
    for (seg_stage stage = SEG_STAGE_COUNT - 1; stage > SEG_STAGE_UNARIES; stage--) {
        if (stage_is_on(stage, options)) {
            SEG_TRY(seg_confusion_add(context, &assessment->stages[stage], truth, predicted));
            SEG_TRY(turn_off(context, stage, model->class_count, options));
            SEG_TRY(predict(context, model, evidence, options, predicted));
        }
    }
    return seg_confusion_add(context, &assessment->stages[SEG_STAGE_UNARIES], truth, predicted);
}

seg_status seg_assess_model(seg_context *context, seg_assessment *assessment,
                            const seg_model *model, const seg_options *options,
                            const seg_sample *sample, const char *own_name)
{
    const seg_image *image = &sample->image;
    const seg_labels predicted = {seg_allocate(context, image->height, image->width), image->width,
                                  image->height};
    if (!predicted.classes) {
        return SEG_NO_MEMORY;
    }
    seg_options own;
    seg_evidence evidence;
    SEG_TRY(seg_options_copy(context, options, &own));
    SEG_TRY(seg_gather_evidence(context, model, image, &own, own_name, &evidence));
    SEG_TRY(predict(context, model, &evidence, &own, &predicted));
    seg_sample shown = *sample;
    if (model->input.has_ranges) { /* or a hot pixel would turn the rest of a picture black */
        shown.image = evidence.guide;
    }
    SEG_TRY(seg_assess_labels(context, assessment, &shown, &predicted));
    if (!assessment->worst) {
        return SEG_OK;
    }
    return assess_stages(context, assessment, model, &evidence, &own, &sample->labels, &predicted);
}
