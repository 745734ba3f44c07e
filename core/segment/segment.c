/* Vineet, Warrell, Sturgess and Torr 2012, "Improved Initialisation and Gaussian Mixture Pairwise
 * Terms for Dense Random Fields with Mean-field Inference": unaries, label transfer, and then the
 * hierarchy. All run at the model's working size, and a larger photo gets the marginals enlarged.
 */
#include "core/segment/segment.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/image/resize.h"
#include "core/segment/hierarchy.h"

/* A model's lengths are in working pixels, and a request's in the image's own. */
static seg_status inherit_tuned_options(seg_context *context, const seg_model *model,
                                        const seg_image *image, const seg_image *working,
                                        seg_options *options)
{
    static const seg_option *const lengths[] = {&seg_option_gaussian_sxy, &seg_option_bilateral_sxy,
                                                nullptr};
    const double zoom =
        sqrt((double)image->width * image->height / working->width / working->height);
    seg_options tuned;
    SEG_TRY(seg_options_copy(context, &model->options, &tuned));
    SEG_TRY(seg_suggest_crf_options(context, &tuned, working));
    for (size_t index = 0; lengths[index]; index++) {
        const double length = zoom * seg_options_number(&tuned, lengths[index]);
        SEG_TRY(seg_options_suggest(context, options, lengths[index], length));
    }
    seg_options_inherit(options, &tuned);
    return SEG_OK;
}

static seg_image guide_shape(const seg_image *image, seg_image working)
{
    working.width = SEG_MIN(working.width, image->width);
    working.height = SEG_MIN(working.height, image->height);
    return working;
}

seg_status seg_gather_evidence(seg_context *context, const seg_model *model, const seg_image *image,
                               seg_options *options, const char *own_name, seg_evidence *evidence)
{
    double since = seg_now();
    *evidence = (seg_evidence){.width = image->width, .height = image->height};
    seg_image working;
    SEG_TRY(seg_fit_input(context, &model->input, image, &working));
    const seg_image guide = guide_shape(image, working);
    SEG_TRY(seg_resize_image(context, &working, guide.width, guide.height, &evidence->guide));
    SEG_TRY(inherit_tuned_options(context, model, image, &working, options));
    seg_end_stage(context, "rescale", &since);

    SEG_TRY(seg_unary_predict(context, &model->unary, &working, &evidence->logits));
    seg_end_stage(context, "unaries", &since);

    if (!seg_options_integer(options, &seg_option_transfer)) {
        return SEG_OK;
    }
    const seg_transfer_query query = {
        .neighbours = seg_options_integer(options, &seg_option_transfer_neighbours),
        .skip_name = own_name,
        .skip_near_duplicates = own_name != nullptr,
    };
    return seg_transfer_labels(context, model->index, &working, &query, &evidence->match);
}

seg_status seg_weigh_evidence(seg_context *context, const seg_model *model,
                              const seg_evidence *evidence, const seg_options *options,
                              const seg_scores *start, const seg_crf_result *result,
                              seg_field *coarse)
{
    const seg_field *transferred = &evidence->match.probabilities;
    const seg_scores transferred_start = seg_scores_of_field(transferred, SEG_PROBABILITIES);
    const bool transfers =
        transferred->values && seg_options_integer(options, &seg_option_transfer);
    const seg_hierarchy hierarchy = {
        .guide = evidence->guide,
        .width = evidence->width,
        .height = evidence->height,
        .logits = evidence->logits,
        .transferred = transfers ? transferred : nullptr,
        .start = start || !transfers ? start : &transferred_start,
        .mixture = seg_options_integer(options, &seg_option_mixture) ? model->mixture : nullptr,
    };
    return seg_infer_hierarchy(context, options, &hierarchy, result,
                               coarse ? coarse : &(seg_field){0});
}

static seg_status label_field(seg_context *context, const seg_field *field, seg_score_kind kind,
                              const seg_image *image, seg_labels *labels)
{
    if (!field->values) {
        return SEG_OK;
    }
    *labels = (seg_labels){seg_allocate(context, image->width, image->height), image->width,
                           image->height};
    if (!labels->classes) {
        return SEG_NO_MEMORY;
    }
    const seg_scores scores = seg_scores_of_field(field, kind);
    return seg_resample_scores(context, &scores, image->width, image->height,
                               &(seg_crf_result){.labels = labels->classes});
}

static seg_status label_stages(seg_context *context, const seg_evidence *evidence,
                               const seg_field *coarse, const seg_image *image,
                               seg_stage_labels *stages)
{
    double since = seg_now();
    *stages = (seg_stage_labels){0};
    SEG_TRY(label_field(context, &evidence->logits, SEG_LOGITS, image, &stages->unaries));
    SEG_TRY(label_field(context, &evidence->match.probabilities, SEG_PROBABILITIES, image,
                        &stages->transferred));
    SEG_TRY(label_field(context, coarse, SEG_PROBABILITIES, image, &stages->coarse));
    seg_end_stage(context, "stages", &since);
    return SEG_OK;
}

seg_status seg_segment(seg_context *context, const seg_model *model, const seg_image *image,
                       seg_options *options, const seg_crf_result *result, seg_evidence *evidence,
                       seg_stage_labels *stages)
{
    seg_evidence gathered;
    seg_field coarse = {0};
    SEG_TRY(seg_gather_evidence(context, model, image, options, nullptr, &gathered));
    SEG_TRY(seg_weigh_evidence(context, model, &gathered, options, nullptr, result, &coarse));
    if (evidence) {
        *evidence = gathered;
    }
    return stages ? label_stages(context, &gathered, &coarse, image, stages) : SEG_OK;
}

seg_status seg_segment_memory(seg_context *context, const seg_model *model, const seg_image *image,
                              const seg_options *options, size_t *bytes)
{
    enum { WORKING_COPIES = 3, STAGE_MASKS = 3 }; /* resized, converted, and the guide */
    const seg_image working = seg_working_shape(&model->input, image->width, image->height);
    const int slots = seg_pool_slots(context->pool);
    seg_options in_effect;
    SEG_TRY(seg_options_copy(context, options, &in_effect));
    SEG_TRY(inherit_tuned_options(context, model, image, &working, &in_effect));
    const seg_hierarchy hierarchy = {
        .guide = guide_shape(image, working),
        .width = image->width,
        .height = image->height,
        .logits = {nullptr, SEG_DIVIDE_UP(working.width, SEG_NET_STRIDE),
                   SEG_DIVIDE_UP(working.height, SEG_NET_STRIDE), model->class_count},
        .mixture = model->mixture,
    };
    const size_t pixel_bytes = SEG_MAX(image->bands, working.bands) *
                               SEG_MAX(seg_type_size(image->type), seg_type_size(working.type));
    *bytes = WORKING_COPIES * pixel_bytes * working.width * working.height +
             (size_t)STAGE_MASKS * image->width * image->height +
             seg_unary_memory(&model->unary, working.width, working.height, slots) +
             seg_transfer_memory(model->index, working.width, working.height, slots) +
             seg_hierarchy_memory(&in_effect, &hierarchy, slots);
    return SEG_OK;
}
