/* Mixtures of Gaussians whose means and covariances are shared between groups of points, each
 * group with mixing weights of its own. A colour model is the case of one group. */
#ifndef SEG_MIXTURE_GAUSSIANS_H
#define SEG_MIXTURE_GAUSSIANS_H

#include "core/base/array.h"
#include "core/base/context.h"

enum { SEG_MAX_DIMENSIONS = 2 + SEG_MAX_BANDS, SEG_MAX_COMPONENTS = 32 };

typedef struct {
    const float *values;    /* count x dimensions */
    const uint16_t *groups; /* of each point; nullptr when there is one group */
    size_t count;
} seg_points;

typedef struct {
    int components, dimensions, groups;
    float noise;        /* a variance added on every axis, so that no component collapses */
    float *means;       /* components x dimensions */
    float *covariances; /* components x dimensions x dimensions */
    float *weights;     /* groups x components */
} seg_gaussians;

/* Given the sizes and `noise`, allocates the parameters and finds first values for them by
 * splitting components, with no randomness. There must be at least one point. */
seg_status seg_gaussians_start(seg_context *context, const seg_points *points,
                               seg_gaussians *gaussians);

/* One step of EM. `likelihood`, which may be nullptr, gets the points' mean log-likelihood from
 * before the step. A group without points gets the weights of all points together. */
seg_status seg_gaussians_improve(seg_context *context, const seg_points *points,
                                 seg_gaussians *gaussians, double *likelihood);

/* The log-likelihood of each point. */
void seg_gaussians_score(const seg_gaussians *gaussians, const seg_points *points, float *scores);

/* One component, in the form that evaluates quickly:
 * log G(x) = log_peak - |whitening (x - mean)|^2 / 2. */
typedef struct {
    float mean[SEG_MAX_DIMENSIONS];
    float whitening[SEG_MAX_DIMENSIONS][SEG_MAX_DIMENSIONS]; /* lower triangular */
    float log_peak;
} seg_gaussian;

/* False unless the covariance is positive definite. */
bool seg_gaussian_factor(const float *mean, const float *covariance, int dimensions,
                         seg_gaussian *gaussian);

#endif
