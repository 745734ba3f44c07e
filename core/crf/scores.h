/* Class scores as the caller holds them: any element type, any strides, any resolution. */
#ifndef SEG_CRF_SCORES_H
#define SEG_CRF_SCORES_H

#include "core/base/array.h"

typedef enum {
    SEG_PROBABILITIES, /* integers span 0 to 1; values are clipped to [1e-5, 1] once resampled */
    SEG_LOGITS,
    SEG_ENERGIES, /* negated logits */
    SEG_MASK,     /* one SEG_UINT8 class for each pixel, or SEG_UNLABELLED */
} seg_score_kind;

/* Scores of another size than the grid are resampled linearly with half-pixel centres: logits
 * before the softmax, and masks as the probabilities they stand for. */
typedef struct {
    const void *data;
    seg_type type; /* SEG_UINT8, SEG_UINT16, SEG_FLOAT16, SEG_FLOAT32 or SEG_FLOAT64 */
    seg_score_kind kind;
    int width, height, depth; /* depth is 1 for an image */
    int channels;             /* 1 is the foreground of two classes; for a mask, its classes */
    ptrdiff_t x_stride, y_stride, z_stride, channel_stride; /* in elements */
    float mask_confidence; /* the probability of a mask's class; the others share the rest */
} seg_scores;

static inline int seg_score_classes(const seg_scores *scores)
{
    return scores->channels == 1 ? 2 : scores->channels;
}

static inline seg_scores seg_scores_of_field(const seg_field *field, seg_score_kind kind)
{
    return (seg_scores){.data = field->values,
                        .type = SEG_FLOAT32,
                        .kind = kind,
                        .width = field->width,
                        .height = field->height,
                        .depth = 1,
                        .channels = field->channels,
                        .x_stride = field->channels,
                        .y_stride = (ptrdiff_t)field->width * field->channels,
                        .channel_stride = 1};
}

#endif
