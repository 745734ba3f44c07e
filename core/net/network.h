/* A net's architecture and parameters, and their form as tensors. */
#ifndef SEG_NET_NETWORK_H
#define SEG_NET_NETWORK_H

#include "core/base/tensors.h"

/* Model files hold these numbers. A layer's output is what its kind says, plus its skip's. */
enum {
    SEG_LAYER_INPUT = 0,
    SEG_LAYER_RECTIFIED = 1, /* convolution, batch norm, ReLU */
    SEG_LAYER_LINEAR = 2,    /* convolution, gain and bias */
    SEG_LAYER_UPSAMPLE = 3,  /* bilinear, to twice the size */
};

enum {
    SEG_IMAGE_LAYER = 0,
    SEG_POSITION_LAYER = 1, /* x and y, from -1 to 1 across the image */
    SEG_INPUT_LAYERS = 2,
    SEG_NO_SKIP = -1,
    SEG_POSITION_CHANNELS = 2,
    SEG_MAX_LAYERS = 64,
    SEG_MAX_CHANNELS = 256,
    SEG_CHANNEL_MULTIPLE = 16,
    SEG_COARSEST_STRIDE = 32, /* the sides of an input are multiples of it */
};

/* The rows of a convolution's norm, each with one number for each channel. */
enum { SEG_GAIN, SEG_BIAS, SEG_MEAN, SEG_VARIANCE, SEG_NORM_ROWS };

typedef struct {
    int kind, input, skip, channels, kernel, stride, dilation;
    /* The rest follow from those. */
    int scale; /* pixels to a cell, along each side */
    size_t weight_count;
    size_t weights, norm; /* offsets into the parameters */
} seg_layer;

typedef struct {
    seg_layer layers[SEG_MAX_LAYERS];
    int layer_count;
    int head; /* the layer of logits; any after it serve training only */
    int bands, classes;
    float means[SEG_MAX_BANDS], deviations[SEG_MAX_BANDS]; /* of the images */
    float *parameters;
    size_t parameter_count;
} seg_network;

static inline bool seg_layer_convolves(const seg_layer *layer)
{
    return layer->kind == SEG_LAYER_RECTIFIED || layer->kind == SEG_LAYER_LINEAR;
}

/* Adds a layer whose first seven fields are set, unless it does not fit those before it. */
bool seg_network_append(seg_network *network, seg_layer layer);

/* Reads and checks the tensors named "net.*". The parameters live in the arena. */
seg_status seg_network_read(seg_context *context, const seg_tensors *tensors, seg_network *network);

/* Adds the layers up to the head, copied into the arena. */
seg_status seg_network_write(seg_context *context, const seg_network *network,
                             seg_tensors *tensors);

#endif
