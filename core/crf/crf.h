/* Mean-field inference in a fully connected CRF (Krähenbühl and Koltun 2011), by pydensecrf's
 * rules: Q starts as the softmax of the scores, and each iteration sets every pixel's Q to
 *     softmax(scores + bias - sum over kernels of compatibility * (kernel * Q)). */
#ifndef SEG_CRF_CRF_H
#define SEG_CRF_CRF_H

#include "core/base/array.h"
#include "core/base/context.h"
#include "core/crf/scores.h"

enum { SEG_CRF_MAX_KERNELS = 8, SEG_CRF_MAX_FEATURES = 16 };

typedef enum {
    SEG_KERNEL_SPATIAL,   /* on position */
    SEG_KERNEL_BILATERAL, /* on position and the guide's bands */
    SEG_KERNEL_FEATURES,  /* on the caller's features */
} seg_kernel_kind;

/* With K the kernel and D its row sums. */
typedef enum {
    SEG_NORMALIZE_SYMMETRIC, /* D^-1/2 K D^-1/2 */
    SEG_NORMALIZE_BEFORE,    /* K D^-1 */
    SEG_NORMALIZE_AFTER,     /* D^-1 K */
    SEG_NORMALIZE_NONE,
} seg_normalization;

typedef enum {
    SEG_COMPATIBILITY_POTTS,    /* costs -weight * I */
    SEG_COMPATIBILITY_DIAGONAL, /* costs weight * diag(costs), so negative entries attract */
    SEG_COMPATIBILITY_MATRIX,   /* costs weight * (costs + transposed costs) / 2 */
} seg_compatibility;

/* A kernel whose weight is 0 takes no time. */
typedef struct {
    seg_kernel_kind kind;
    float sigma[3]; /* along x, y and z, in pixels: divide by the spacing. An image's z is unread */

    /* Bilateral: the grid's size; a volume's slices are stacked, in depth * height rows. */
    seg_image guide;
    float band_sigma[SEG_MAX_BANDS]; /* in the guide's own units */
    float shading_discount; /* the share, 0 to 1, of a change common to all bands that is ignored */

    /* Features, already divided by their sigmas; the strides are in elements. */
    const float *features;
    int feature_count;
    ptrdiff_t feature_stride, pixel_stride;

    seg_normalization normalization;
    seg_compatibility compatibility;
    float weight;
    const float *costs; /* one for each class, or for each pair */
} seg_crf_kernel;

typedef struct seg_crf_filters seg_crf_filters;

typedef struct {
    int width, height, depth; /* depth is 1 for an image; loose points are one row */
    seg_scores scores;
    const float *bias; /* optional: a logit to add for each class */
    const seg_crf_kernel *kernels;
    int kernel_count;
    int iterations; /* 0 gives the resampled scores, with the bias */

    const seg_scores *start;        /* optional: the Q that the first iteration reads */
    const seg_crf_filters *filters; /* optional: from seg_crf_build_filters */
} seg_crf;

/* The caller's buffers, row-major, each optional. */
typedef struct {
    uint8_t *labels;
    uint8_t *score_labels; /* the scores' own best classes, before the bias and the CRF */
    float *confidence;     /* each label's marginal */
    float *marginals;      /* classes interleaved; may be the memory of `start` */
} seg_crf_result;

/* Leaves nothing in the arena. Stepwise inference is one iteration from `start`. */
seg_status seg_crf_infer(seg_context *context, const seg_crf *crf, const seg_crf_result *result);

/* The arena bytes that seg_crf_infer needs: for any guide up to 256 x 256, and for a noisy photo
 * beyond. Reads sizes only, no data. */
size_t seg_crf_memory(const seg_crf *crf, int threads);

/* Builds the kernels' lattices in the arena, for any number of runs, at once or in turn, that keep
 * the grid, the number of classes and the kernels' features and normalisations. Scores, bias,
 * weights, compatibilities and iterations may change. */
seg_status seg_crf_build_filters(seg_context *context, const seg_crf *crf,
                                 const seg_crf_filters **filters);

/* The KL divergence from Q = `crf->start` to the CRF, up to a constant. As in pydensecrf, each pair
 * of pixels counts twice. */
seg_status seg_crf_divergence(seg_context *context, const seg_crf *crf, double *divergence);

#endif
