/* Hierarchical mean field with Gaussian-mixture pairwise terms. */
#ifndef SEG_SEGMENT_HIERARCHY_H
#define SEG_SEGMENT_HIERARCHY_H

#include "core/base/options.h"
#include "core/crf/crf.h"
#include "core/mixture/pairwise.h"

typedef struct {
    seg_image guide;   /* of the finest level, which is no larger than the answer */
    int width, height; /* of the answer; the options' sigmas are in its pixels */
    seg_field logits;  /* on any grid that covers the image, as are `transferred` and `start` */
    const seg_field *transferred; /* optional: probabilities that weight the unaries */
    const seg_scores *start;      /* optional: the coarsest level's first Q */
    const seg_mixture *mixture;   /* optional */
} seg_hierarchy;

/* `options` holds SEG_SEGMENT_OPTIONS, each with a value. `coarse` gets the marginals of the
 * last level but one, in the arena, and stays as it is if there is one level. Records the
 * stages "coarse", "crf" and "mixture". */
seg_status seg_infer_hierarchy(seg_context *context, const seg_options *options,
                               const seg_hierarchy *hierarchy, const seg_crf_result *result,
                               seg_field *coarse);

/* Reads sizes only. */
size_t seg_hierarchy_memory(const seg_options *options, const seg_hierarchy *hierarchy, int slots);

/* The scores at another size, with no CRF. */
seg_status seg_resample_scores(seg_context *context, const seg_scores *scores, int width,
                               int height, const seg_crf_result *result);

#endif
