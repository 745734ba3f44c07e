/* The E step, on one block of points at a time. */
#ifndef SEG_MIXTURE_GAUSSIANS_KERNELS_H
#define SEG_MIXTURE_GAUSSIANS_KERNELS_H

#include "core/mixture/gaussians.h"
#include "core/simd/dispatch.h"

enum { SEG_POINT_BLOCK = 256 };

/* Sums over points, each weighted by its responsibility. They are taken about the component's
 * mean, which keeps them accurate. */
typedef struct {
    double mass;
    double first[SEG_MAX_DIMENSIONS];
    double second[SEG_MAX_DIMENSIONS][SEG_MAX_DIMENSIONS]; /* lower triangular */
} seg_moments;

typedef struct {
    const seg_gaussians *mixture;
    seg_gaussian components[SEG_MAX_COMPONENTS];
    seg_moments *moments; /* added to, one for each component; nullptr to score only */
    double *group_mass;   /* added to, groups x components; only for points that have groups */
} seg_expectation;

typedef struct {
    /* For at most SEG_POINT_BLOCK points. `scores` gets their log-likelihoods. */
    void (*expect)(const seg_expectation *expectation, const seg_points *points, float *scores);
} seg_gaussians_kernels;

SEG_DECLARE_VARIANTS(seg_gaussians_kernels, seg_gaussians_kernels);

#endif
