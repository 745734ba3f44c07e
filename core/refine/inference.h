/* From the CRF's options, a guide and scores to labels, by whichever solver the options name. */
#ifndef SEG_REFINE_INFERENCE_H
#define SEG_REFINE_INFERENCE_H

#include "core/crf/crf.h"
#include "core/refine/crf_options.h"

/* What is left at zero has its plain meaning. */
typedef struct {
    seg_image guide; /* the answer has its size; a volume's slices are stacked */
    int depth;       /* of a volume */
    /* The length of a pixel's sides along x, y and z, in the unit of the options' sigmas. */
    float spacing[3];
    seg_scores scores;       /* of any resolution */
    const seg_scores *start; /* optional: the first Q of mean field */
} seg_inference;

/* `options` holds SEG_CRF_OPTIONS, after seg_suggest_crf_options. With a grid solver, the marginals
 * are 0 or 1, and the confidence is the scores' own. Leaves nothing in the arena. */
seg_status seg_infer(seg_context *context, const seg_options *options,
                     const seg_inference *inference, const seg_crf_result *result);

bool seg_uses_grid_solver(const seg_options *options);

/* The arena bytes that seg_infer needs. Reads sizes only. A guide without pixels will do for
 * seg_suggest_crf_options, which comes first here too. */
size_t seg_inference_memory(const seg_options *options, const seg_inference *inference,
                            int threads);

#endif
