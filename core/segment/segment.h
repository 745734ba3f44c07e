/* The whole method, from a photo to its labels. */
#ifndef SEG_SEGMENT_SEGMENT_H
#define SEG_SEGMENT_SEGMENT_H

#include "core/crf/crf.h"
#include "core/segment/model.h"
#include "core/segment/segment_options.h"

/* What a model makes of an image before the CRF. Tuning gathers it once, and infers many times. */
typedef struct {
    int width, height; /* of the image */
    seg_image guide;   /* the image for the CRF: at the working size, unless it is smaller */
    seg_field logits;
    seg_transfer_result match; /* its probabilities have no values when transfer is off */
} seg_evidence;

/* Each stage's labels, of the image's size. A stage that did not run has no classes. */
typedef struct {
    seg_labels unaries, transferred, coarse;
} seg_stage_labels;

/* `options` holds SEG_SEGMENT_OPTIONS, and gets the model's values for those not given. `result`
 * has the image's size. `evidence` and `stages` may be nullptr. */
seg_status seg_segment(seg_context *context, const seg_model *model, const seg_image *image,
                       seg_options *options, const seg_crf_result *result, seg_evidence *evidence,
                       seg_stage_labels *stages);

/* A bound on the arena bytes that seg_segment takes, stages included. Reads the image's size. */
seg_status seg_segment_memory(seg_context *context, const seg_model *model, const seg_image *image,
                              const seg_options *options, size_t *bytes);

/* The two halves of seg_segment. The first completes `options` as that does; tuning gives it the
 * sample's `own_name`, to keep the image itself and the video frames around it out of retrieval.
 * In the second, `start` replaces the transferred labels as the first Q. `own_name`, `start` and
 * `coarse` may be nullptr. */
seg_status seg_gather_evidence(seg_context *context, const seg_model *model, const seg_image *image,
                               seg_options *options, const char *own_name, seg_evidence *evidence);
seg_status seg_weigh_evidence(seg_context *context, const seg_model *model,
                              const seg_evidence *evidence, const seg_options *options,
                              const seg_scores *start, const seg_crf_result *result,
                              seg_field *coarse);

#endif
