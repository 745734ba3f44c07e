/* Expectation maximisation as in Algorithm 1 of Vineet, Warrell, Sturgess and Torr 2012, for
 *     sum over points of log sum over m of weight[group, m] G(point | mean[m], covariance[m]).
 * Deviations: each point stands for a cloud of variance `noise`, which adds that to covariances and
 * takes noise * trace(covariance^-1) / 2 from log densities. Unlike a bare floor, this keeps EM's
 * promise that no step lowers the likelihood. The paper leaves the start open; here the widest
 * component is split until there are enough. A step costs points x components x dimensions^2. */
#include "core/mixture/gaussians.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/mixture/gaussians_kernels.h"

enum { POWER_ITERATIONS = 12, STEPS_AFTER_SPLIT = 2 };

constexpr double LEAST_MASS = 1e-6;       /* in points; a lighter component stays as it is */
constexpr double HALF_NORMAL_MEAN = 0.79; /* where each half of a split Gaussian lies */

static float *mean_of(const seg_gaussians *gaussians, int component)
{
    return gaussians->means + (size_t)component * gaussians->dimensions;
}

static float *covariance_of(const seg_gaussians *gaussians, int component)
{
    const size_t dimensions = gaussians->dimensions;
    return gaussians->covariances + component * dimensions * dimensions;
}

bool seg_gaussian_factor(const float *mean, const float *covariance, int dimensions,
                         seg_gaussian *gaussian)
{
    double root[SEG_MAX_DIMENSIONS][SEG_MAX_DIMENSIONS]; /* Cholesky's */
    double determinant = 1;
    *gaussian = (seg_gaussian){0};
    for (int row = 0; row < dimensions; row++) {
        for (int column = 0; column <= row; column++) {
            double rest = covariance[row * dimensions + column];
            for (int k = 0; k < column; k++) {
                rest -= root[row][k] * root[column][k];
            }
            if (column == row && !(rest > 0)) {
                return false;
            }
            root[row][column] = column == row ? sqrt(rest) : rest / root[column][column];
        }
        for (int column = 0; column <= row; column++) {
            double rest = column == row;
            for (int k = column; k < row; k++) {
                rest -= root[row][k] * gaussian->whitening[k][column];
            }
            gaussian->whitening[row][column] = (float)(rest / root[row][row]);
        }
        determinant *= root[row][row] * sqrt(2 * M_PI);
        gaussian->mean[row] = mean[row];
    }
    gaussian->log_peak = (float)-log(determinant);
    return true;
}

static void begin_expectation(const seg_gaussians *gaussians, seg_expectation *expectation)
{
    const int dimensions = gaussians->dimensions;
    expectation->mixture = gaussians;
    for (int component = 0; component < gaussians->components; component++) {
        seg_gaussian *gaussian = &expectation->components[component];
        if (!seg_gaussian_factor(mean_of(gaussians, component), covariance_of(gaussians, component),
                                 dimensions, gaussian)) {
            /* Rounding swallowed the noise. The others take over this component's points. */
            *gaussian = (seg_gaussian){.log_peak = -1e30F};
        }
        for (int row = 0; row < dimensions; row++) {
            for (int column = 0; column <= row; column++) {
                const float entry = gaussian->whitening[row][column];
                gaussian->log_peak -= gaussians->noise * entry * entry / 2;
            }
        }
    }
}

static seg_points block_at(const seg_points *points, int dimensions, size_t first)
{
    return (seg_points){.values = points->values + first * dimensions,
                        .groups = points->groups ? points->groups + first : nullptr,
                        .count = SEG_MIN(points->count - first, SEG_POINT_BLOCK)};
}

void seg_gaussians_score(const seg_gaussians *gaussians, const seg_points *points, float *scores)
{
    const seg_gaussians_kernels *kernels = SEG_PICK_VARIANT(seg_gaussians_kernels);
    seg_expectation expectation = {0};
    begin_expectation(gaussians, &expectation);
    for (size_t first = 0; first < points->count; first += SEG_POINT_BLOCK) {
        const seg_points block = block_at(points, gaussians->dimensions, first);
        kernels->expect(&expectation, &block, scores + first);
    }
}

static void maximize_shape(const seg_moments *moments, int component, seg_gaussians *gaussians)
{
    const int dimensions = gaussians->dimensions;
    float *covariance = covariance_of(gaussians, component);
    for (int row = 0; moments->mass > LEAST_MASS && row < dimensions; row++) {
        const double shift = moments->first[row] / moments->mass;
        mean_of(gaussians, component)[row] += (float)shift;
        for (int column = 0; column <= row; column++) {
            const double scatter = moments->second[row][column] - shift * moments->first[column];
            covariance[row * dimensions + column] = covariance[column * dimensions + row] =
                (float)(scatter / moments->mass) + (column == row ? gaussians->noise : 0);
        }
    }
}

static void maximize_weights(const seg_expectation *expectation, size_t points,
                             seg_gaussians *gaussians)
{
    const int components = gaussians->components;
    for (size_t group = 0; group < (size_t)gaussians->groups; group++) {
        const double *mass = expectation->group_mass + group * components;
        double total = 0;
        for (int component = 0; component < components; component++) {
            total += mass[component];
        }
        for (int component = 0; component < components; component++) {
            gaussians->weights[group * components + component] =
                (float)(total > 0 ? mass[component] / total
                                  : expectation->moments[component].mass / (double)points);
        }
    }
}

seg_status seg_gaussians_improve(seg_context *context, const seg_points *points,
                                 seg_gaussians *gaussians, double *likelihood)
{
    SEG_TRY(seg_check_cancel(context));
    const seg_gaussians_kernels *kernels = SEG_PICK_VARIANT(seg_gaussians_kernels);
    const size_t mark = seg_arena_used(context->arena);
    const size_t components = gaussians->components;
    seg_expectation expectation = {
        .moments = seg_allocate_zeroed(context, components, sizeof(seg_moments)),
        .group_mass = seg_allocate_zeroed(context, components * gaussians->groups, sizeof(double))};
    if (!expectation.moments || !expectation.group_mass) {
        return SEG_NO_MEMORY;
    }
    begin_expectation(gaussians, &expectation);
    double total = 0;
    for (size_t first = 0; first < points->count; first += SEG_POINT_BLOCK) {
        const seg_points block = block_at(points, gaussians->dimensions, first);
        float scores[SEG_POINT_BLOCK];
        kernels->expect(&expectation, &block, scores);
        for (size_t point = 0; likelihood && point < block.count; point++) {
            total += scores[point];
        }
    }
    for (int component = 0; component < gaussians->components; component++) {
        maximize_shape(&expectation.moments[component], component, gaussians);
    }
    maximize_weights(&expectation, points->count, gaussians);
    if (likelihood) {
        *likelihood = total / (double)points->count;
    }
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}

/* Finds a component's longest axis, as a unit vector, and returns the variance along it. */
static double principal_axis(const seg_gaussians *gaussians, int component, double *axis)
{
    const int dimensions = gaussians->dimensions;
    const float *covariance = covariance_of(gaussians, component);
    for (int row = 0; row < dimensions; row++) {
        axis[row] = sqrt(row + 1.0); /* unlikely to be at right angles to the answer */
    }
    double length = 0;
    for (int iteration = 0; iteration < POWER_ITERATIONS; iteration++) {
        double product[SEG_MAX_DIMENSIONS] = {0};
        double square = 0;
        for (int row = 0; row < dimensions; row++) {
            for (int column = 0; column < dimensions; column++) {
                product[row] += covariance[row * dimensions + column] * axis[column];
            }
            square += product[row] * product[row];
        }
        length = sqrt(square);
        for (int row = 0; row < dimensions; row++) {
            axis[row] = product[row] / length;
        }
    }
    return length;
}

static int widest_component(const seg_gaussians *gaussians)
{
    int widest = 0;
    double most = 0;
    for (int component = 0; component < gaussians->components; component++) {
        double axis[SEG_MAX_DIMENSIONS];
        const double spread = gaussians->weights[component] *
                              (principal_axis(gaussians, component, axis) - gaussians->noise);
        if (spread > most) {
            most = spread;
            widest = component;
        }
    }
    return widest;
}

/* Cuts a component of a one-group mixture across its longest axis, keeping mean and covariance. */
static void split(seg_gaussians *gaussians, int parent)
{
    const int dimensions = gaussians->dimensions;
    const int child = gaussians->components++;
    double axis[SEG_MAX_DIMENSIONS];
    const double variance = principal_axis(gaussians, parent, axis) - gaussians->noise;
    const double reach = HALF_NORMAL_MEAN * sqrt(fmax(variance, 0));
    for (int row = 0; row < dimensions; row++) {
        mean_of(gaussians, child)[row] =
            (float)(mean_of(gaussians, parent)[row] + reach * axis[row]);
        mean_of(gaussians, parent)[row] -= (float)(reach * axis[row]);
        for (int column = 0; column < dimensions; column++) {
            const int entry = row * dimensions + column;
            covariance_of(gaussians, parent)[entry] -=
                (float)(reach * reach * axis[row] * axis[column]);
            covariance_of(gaussians, child)[entry] = covariance_of(gaussians, parent)[entry];
        }
    }
    gaussians->weights[parent] /= 2;
    gaussians->weights[child] = gaussians->weights[parent];
}

seg_status seg_gaussians_start(seg_context *context, const seg_points *points,
                               seg_gaussians *gaussians)
{
    const size_t components = gaussians->components;
    const size_t dimensions = gaussians->dimensions;
    gaussians->means = seg_allocate(context, components * dimensions, sizeof(float));
    gaussians->covariances =
        seg_allocate_zeroed(context, components * dimensions * dimensions, sizeof(float));
    gaussians->weights = seg_allocate(context, components * gaussians->groups, sizeof(float));
    if (!gaussians->means || !gaussians->covariances || !gaussians->weights) {
        return SEG_NO_MEMORY;
    }
    const seg_points pooled = {.values = points->values, .count = points->count};
    seg_gaussians growing = *gaussians;
    growing.components = growing.groups = 1;
    growing.weights[0] = 1;
    for (size_t axis = 0; axis < dimensions; axis++) {
        growing.means[axis] = points->values[axis];
        growing.covariances[axis * dimensions + axis] = 1;
    }
    SEG_TRY(seg_gaussians_improve(context, &pooled, &growing, nullptr));
    while (growing.components < gaussians->components) {
        split(&growing, widest_component(&growing));
        for (int step = 0; step < STEPS_AFTER_SPLIT; step++) {
            SEG_TRY(seg_gaussians_improve(context, &pooled, &growing, nullptr));
        }
    }
    for (size_t group = 1; group < (size_t)gaussians->groups; group++) {
        memcpy(gaussians->weights + group * components, gaussians->weights,
               components * sizeof(float));
    }
    return SEG_OK;
}
