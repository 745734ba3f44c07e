/* Labels an image's pixels with an 8-connected CRF, the baseline that dense CRFs are compared with.
 */
#ifndef SEG_DISCRETE_LABELLING_H
#define SEG_DISCRETE_LABELLING_H

#include "core/base/array.h"
#include "core/base/context.h"

typedef enum {
    SEG_LABELLING_EXPANSION,
    SEG_LABELLING_SWAP,
    SEG_LABELLING_TRWS,
} seg_labelling_solver;

typedef struct {
    seg_labelling_solver solver;
    float weight;     /* of the contrast-sensitive Potts term: see contrast.h */
    float label_cost; /* paid once for each class in use; expansion only */
    /* A superpixel pays this for each pixel outside its main class, up to a share of its pixels
     * (robust P^n Potts); expansion only. 0 computes no superpixels. */
    float superpixel_weight;
    int superpixel_size; /* the side, in pixels, of a typical one */
} seg_labelling_settings;

size_t seg_labelling_bytes(int width, int height, int classes,
                           const seg_labelling_settings *settings);

/* `costs`, such as -ln p, are finite and have the guide's size. Fills `labels->classes`, which the
 * caller allocates. Refuses, saying why, a term that the solver cannot take. */
seg_status seg_label_pixels(seg_context *context, const seg_image *guide, const seg_field *costs,
                            const seg_labelling_settings *settings, seg_labels *labels);

#endif
