/* A model's unaries, of whichever kind it was trained with. */
#ifndef SEG_SEGMENT_UNARY_H
#define SEG_SEGMENT_UNARY_H

#include "core/base/tensors.h"
#include "core/net/net.h"
#include "core/textonboost/textonboost.h"

typedef enum { SEG_UNARY_NET, SEG_UNARY_TEXTONBOOST, SEG_UNARY_KIND_COUNT } seg_unary_kind;

/* By kind, and nullptr-ended. A kind's tensors are named after it, as in "net.*". */
extern const char *const seg_unary_names[];

typedef struct {
    seg_unary_kind kind;
    union {
        const seg_net *net;
        const seg_textonboost *textonboost;
    };
} seg_unary;

/* Fails unless the tensors are for these bands and classes. */
seg_status seg_unary_open(seg_context *context, const seg_tensors *tensors, seg_unary_kind kind,
                          int bands, int classes, seg_unary *unary);

/* The logits are in the context's arena, on a grid that covers the image and is, for either
 * kind, SEG_NET_STRIDE times coarser. */
seg_status seg_unary_predict(seg_context *context, const seg_unary *unary, const seg_image *image,
                             seg_field *logits);

size_t seg_unary_memory(const seg_unary *unary, int width, int height, int slots);

#endif
