/* What happens between the convolutions, forwards and backwards. */
#ifndef SEG_NET_LAYER_KERNELS_H
#define SEG_NET_LAYER_KERNELS_H

#include <stddef.h>
#include <stdint.h>

#include "core/net/network.h"
#include "core/simd/dispatch.h"

/* Of activations or their gradients. Channels, and plain counts below, are multiples of 16. */
typedef struct {
    int batch, height, width, channels;
    bool narrow; /* bfloat16 rather than float32 */
} seg_extent;

/* max(scale * x + shift, floor), with a scale and a shift for each channel. */
typedef struct {
    float scale[SEG_MAX_CHANNELS], shift[SEG_MAX_CHANNELS];
    float floor;
} seg_activation;

/* For each channel, a number that goes with 1 and a number that goes with x. */
typedef struct {
    float constant[SEG_MAX_CHANNELS], linear[SEG_MAX_CHANNELS];
} seg_channel_terms;

typedef struct {
    /* The sums of x, and of x * x. */
    void (*sum_moments)(seg_extent extent, const void *x, seg_channel_terms *sums);
    /* y = activation(x) + skip. `skip` may be nullptr, and `y` may be `x`. */
    void (*activate)(seg_extent extent, const seg_activation *activation, const void *x,
                     const void *skip, void *y);
    /* With g the gradient where the activation is above its floor: the sums of g, and of g * x. */
    void (*sum_gradients)(seg_extent extent, const seg_activation *activation, const void *x,
                          const void *gradient, seg_channel_terms *sums);
    /* x becomes scale * g + constant + linear * x. */
    void (*pull_gradients)(seg_extent extent, const seg_activation *activation,
                           const seg_channel_terms *terms, const void *gradient, void *x);
    /* fine = upsampled coarse + skip, and the transpose of that. The extent is the coarse one. */
    void (*upsample)(seg_extent extent, const void *coarse, const void *skip, void *fine);
    void (*gather_upsampled)(seg_extent extent, const void *fine, void *coarse);
    void (*add)(seg_extent extent, const void *source, void *target);

    /* Between activations and a plane of floats, `pitch` apart, for each of the first channels. */
    void (*to_planes)(seg_extent extent, const void *source, int planes, size_t pitch,
                      float *target);
    void (*from_planes)(seg_extent extent, const float *source, int planes, size_t pitch,
                        void *target);

    /* Any count. */
    void (*from_floats)(size_t count, const float *source, bool narrow, void *target);
    void (*to_halves)(size_t count, const float *source, uint16_t *target);
    void (*from_halves)(size_t count, const uint16_t *source, float *target);
    /* target = keep * target + weight * source. */
    void (*blend)(size_t count, float keep, float *target, float weight, const float *source);
} seg_layer_kernel_table;

SEG_DECLARE_VARIANTS(seg_layer_kernel_table, seg_layer_kernels);

static inline size_t seg_extent_cells(seg_extent extent)
{
    return (size_t)extent.batch * extent.height * extent.width;
}

static inline size_t seg_extent_bytes(seg_extent extent)
{
    return seg_extent_cells(extent) * extent.channels *
           (extent.narrow ? sizeof(uint16_t) : sizeof(float));
}

#endif
