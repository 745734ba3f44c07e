#include "core/mixture/gaussians_kernels.h"

#include "core/base/numbers.h"
#include "core/base/specialised.h"
#include "core/simd/vector.h"

enum { VECTORS = SEG_POINT_BLOCK / SEG_LANES };

constexpr float LEAST_WEIGHT = 1e-20F;
constexpr float LEAST_LOG_SHARE = -40; /* keeps products of shares clear of subnormals */

/* Points across the lanes. */
typedef struct {
    int vectors;
    union {
        seg_floats present[VECTORS]; /* 0 in the lanes past the last point, else 1 */
        float present_lanes[SEG_POINT_BLOCK];
    };
    union {
        seg_floats values[SEG_MAX_DIMENSIONS][VECTORS];
        float value_lanes[SEG_MAX_DIMENSIONS][SEG_POINT_BLOCK];
    };
    seg_floats shares[SEG_MAX_COMPONENTS][VECTORS]; /* log densities, then responsibilities */
} point_block;

SEG_SPECIALISED void load_points(const seg_points *points, int dimensions, point_block *block)
{
    const size_t count = points->count;
    const float *restrict values = points->values;
    block->vectors = (int)SEG_DIVIDE_UP(count, SEG_LANES);
    for (size_t point = 0; point < count; point++) {
        block->present_lanes[point] = 1;
        for (int axis = 0; axis < dimensions; axis++) {
            block->value_lanes[axis][point] = values[point * dimensions + axis];
        }
    }
    for (size_t point = count; point % SEG_LANES; point++) {
        block->present_lanes[point] = 0;
        for (int axis = 0; axis < dimensions; axis++) {
            block->value_lanes[axis][point] = values[axis];
        }
    }
}

static void load_log_weights(const seg_gaussians *mixture, const seg_points *points, int component,
                             point_block *block)
{
    const float *weights = mixture->weights + component;
    const seg_floats shared = seg_log(seg_broadcast(weights[0] + LEAST_WEIGHT));
    for (int vector = 0; vector < block->vectors; vector++) {
        if (!points->groups) {
            block->shares[component][vector] = shared;
            continue;
        }
        seg_floats own = {0};
        for (int lane = 0; lane < SEG_LANES; lane++) {
            const size_t point = SEG_MIN((size_t)vector * SEG_LANES + lane, points->count - 1);
            own[lane] = weights[(size_t)points->groups[point] * mixture->components];
        }
        block->shares[component][vector] = seg_log(own + LEAST_WEIGHT);
    }
}

SEG_SPECIALISED void add_log_densities(const seg_gaussian *gaussian, int dimensions, int component,
                                       point_block *block)
{
    for (int vector = 0; vector < block->vectors; vector++) {
        seg_floats offset[SEG_MAX_DIMENSIONS];
        seg_floats distance = {0};
        for (int row = 0; row < dimensions; row++) {
            offset[row] = block->values[row][vector] - gaussian->mean[row];
            seg_floats white = {0};
            for (int column = 0; column <= row; column++) {
                white += gaussian->whitening[row][column] * offset[column];
            }
            distance += white * white;
        }
        block->shares[component][vector] += gaussian->log_peak - 0.5F * distance;
    }
}

static void normalize_shares(int components, point_block *block, float *scores)
{
    for (int vector = 0; vector < block->vectors; vector++) {
        seg_floats best = block->shares[0][vector];
        for (int component = 1; component < components; component++) {
            best = seg_maximum(best, block->shares[component][vector]);
        }
        seg_floats total = {0};
        for (int component = 0; component < components; component++) {
            seg_floats *share = &block->shares[component][vector];
            *share = seg_exp(seg_maximum(*share - best, seg_broadcast(LEAST_LOG_SHARE)));
            total += *share;
        }
        const seg_floats scale = block->present[vector] / total;
        for (int component = 0; component < components; component++) {
            block->shares[component][vector] *= scale;
        }
        seg_store(scores + (size_t)vector * SEG_LANES, best + seg_log(total));
    }
}

SEG_SPECIALISED void add_moments(const point_block *block, const float *mean, int dimensions,
                                 int component, seg_moments *moments)
{
    const seg_floats *shares = block->shares[component];
    seg_floats mass = {0};
    for (int vector = 0; vector < block->vectors; vector++) {
        mass += shares[vector];
    }
    moments->mass += seg_sum_lanes(mass);
#pragma GCC unroll 4
    for (int row = 0; row < dimensions; row++) {
        seg_floats first = {0};
        seg_floats second[SEG_MAX_DIMENSIONS] = {0};
        for (int vector = 0; vector < block->vectors; vector++) {
            const seg_floats weighted = shares[vector] * (block->values[row][vector] - mean[row]);
            first += weighted;
            for (int column = 0; column <= row; column++) {
                second[column] += weighted * (block->values[column][vector] - mean[column]);
            }
        }
        moments->first[row] += seg_sum_lanes(first);
        for (int column = 0; column <= row; column++) {
            moments->second[row][column] += seg_sum_lanes(second[column]);
        }
    }
}

static void add_group_mass(const point_block *block, const seg_points *points, int components,
                           double *group_mass)
{
    for (size_t point = 0; point < points->count; point++) {
        double *mass = group_mass + (size_t)points->groups[point] * components;
        for (int component = 0; component < components; component++) {
            mass[component] += block->shares[component][point / SEG_LANES][point % SEG_LANES];
        }
    }
}

SEG_SPECIALISED void expect_in(const seg_expectation *expectation, const seg_points *points,
                               int dimensions, float *scores)
{
    const int components = expectation->mixture->components;
    point_block block;
    float padded_scores[SEG_POINT_BLOCK];
    load_points(points, dimensions, &block);
    for (int component = 0; component < components; component++) {
        load_log_weights(expectation->mixture, points, component, &block);
        add_log_densities(&expectation->components[component], dimensions, component, &block);
    }
    normalize_shares(components, &block, padded_scores);
    memcpy(scores, padded_scores, points->count * sizeof *scores);
    if (!expectation->moments) {
        return;
    }
    for (int component = 0; component < components; component++) {
        add_moments(&block, expectation->components[component].mean, dimensions, component,
                    &expectation->moments[component]);
    }
    if (points->groups) {
        add_group_mass(&block, points, components, expectation->group_mass);
    }
}

static void expect(const seg_expectation *expectation, const seg_points *points, float *scores)
{
    const int dimensions = expectation->mixture->dimensions;
    switch (dimensions) {
    case 3: expect_in(expectation, points, 3, scores); break; /* colour */
    case 4: expect_in(expectation, points, 4, scores); break; /* colour and texture */
    default: expect_in(expectation, points, dimensions, scores); break;
    }
}

const seg_gaussians_kernels SEG_VARIANT(seg_gaussians_kernels) = {.expect = expect};
