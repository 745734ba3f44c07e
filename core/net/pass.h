/* A pass of a batch through the net: forwards, and for training backwards. */
#ifndef SEG_NET_PASS_H
#define SEG_NET_PASS_H

#include "core/net/layer_kernels.h"
#include "core/net/onednn.h"

/* The convolutions for one size of batch, with their weights packed. Threads share it. */
typedef struct {
    const seg_network *network;
    int batch, height, width; /* the sides are multiples of SEG_COARSEST_STRIDE */
    bool narrow, trains;
    /* seg_plan_prepare sets the rest. A convolution that is not needed is nullptr. */
    const seg_convolution *convolutions[SEG_MAX_LAYERS][SEG_DIRECTION_COUNT];
    void *packed[SEG_MAX_LAYERS][SEG_TOWARDS_WEIGHTS];
    size_t scratch_bytes;
} seg_plan;

/* One thread's memory. The caller fills the outputs of the input layers. */
typedef struct {
    void *outputs[SEG_MAX_LAYERS];
    void *convolved[SEG_MAX_LAYERS]; /* before the norm; the output itself unless training */
    void *gradients[SEG_MAX_LAYERS]; /* of the outputs */
    void *spare, *scratch;
} seg_pass;

/* What a batch says of each convolution. */
typedef struct {
    float *weights[SEG_MAX_LAYERS]; /* their gradient, packed */
    float *norms[SEG_MAX_LAYERS];   /* the gradients of gain and bias; the batch's own statistics */
    bool batch_statistics;          /* normalise by those, rather than by the net's */
} seg_lesson;

/* Takes packed weights from `lender`, which may be nullptr, wherever they suit. */
seg_status seg_plan_prepare(seg_context *context, seg_plan *plan, const seg_plan *lender);

/* Packs a layer's weights again, after they have changed. */
bool seg_plan_repack(const seg_plan *plan, int layer);

seg_extent seg_plan_extent(const seg_plan *plan, int layer);

/* What a pass that does not train takes, scratch aside. The plan need not be prepared. */
size_t seg_pass_bytes(const seg_plan *plan);

seg_status seg_pass_create(seg_context *context, const seg_plan *plan, seg_pass *pass);
seg_status seg_lesson_create(seg_context *context, const seg_plan *plan, seg_lesson *lesson);

/* These return false if oneDNN fails. `lesson` is nullptr unless training. */
bool seg_pass_forward(const seg_plan *plan, const seg_pass *pass, seg_lesson *lesson);

/* Starts from the gradients of the head and the layers after it, which the caller has filled. */
bool seg_pass_backward(const seg_plan *plan, const seg_pass *pass, seg_lesson *lesson);

#endif
