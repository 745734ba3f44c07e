#include "core/mixture/pairwise_kernels.h"

#include <math.h>

#include "core/simd/vector.h"

enum { ROWS_AT_ONCE = 8 };

constexpr float LEAST_EXPONENT = -30; /* keeps products clear of subnormals */

static inline seg_floats squared_distances(const seg_planes *points, size_t first,
                                           const float *target, size_t target_stride)
{
    seg_floats sum = {0};
    for (int axis = 0; axis < points->dimensions; axis++) {
        const seg_floats offset =
            seg_load(points->values + axis * points->stride + first) - target[axis * target_stride];
        sum += offset * offset;
    }
    return sum;
}

static void find_nearest(const seg_planes *points, const seg_planes *anchors, int32_t *nearest)
{
    for (size_t first = 0; first < points->stride; first += SEG_LANES) {
        seg_floats least = seg_broadcast(INFINITY);
        seg_ints best = {0};
        for (int32_t anchor = 0; anchor < (int32_t)anchors->count; anchor++) {
            const seg_floats distance =
                squared_distances(points, first, anchors->values + anchor, anchors->stride);
            const seg_ints nearer = distance < least;
            best = (nearer & anchor) | (~nearer & best);
            least = seg_minimum(distance, least);
        }
        memcpy(nearest + first, &best, sizeof best);
    }
}

static void tabulate(const seg_gaussian *gaussian, const seg_planes *anchors, float *scratch,
                     float *table)
{
    const size_t stride = anchors->stride;
    const seg_planes white = {scratch, anchors->count, stride, anchors->dimensions};
    float shift[SEG_MAX_DIMENSIONS] = {0};
    memset(scratch, 0, stride * white.dimensions * sizeof *scratch);
    for (int row = 0; row < white.dimensions; row++) {
        for (int column = 0; column <= row; column++) {
            const float entry = gaussian->whitening[row][column];
            shift[row] += entry * gaussian->mean[column];
            for (size_t anchor = 0; anchor < stride; anchor++) {
                scratch[row * stride + anchor] += entry * anchors->values[column * stride + anchor];
            }
        }
    }
    for (size_t anchor = 0; anchor < stride; anchor++) {
        float shifted[SEG_MAX_DIMENSIONS];
        for (int axis = 0; axis < white.dimensions; axis++) {
            shifted[axis] = scratch[axis * stride + anchor] - shift[axis];
        }
        for (size_t first = 0; first < stride; first += SEG_LANES) {
            const seg_floats exponent =
                gaussian->log_peak - 0.5F * squared_distances(&white, first, shifted, 1);
            seg_store(table + anchor * stride + first,
                      seg_exp(seg_maximum(exponent, seg_broadcast(LEAST_EXPONENT))));
        }
    }
}

static void add_product(const seg_strided_matrix *left, const float *right, size_t width,
                        float *sum)
{
    for (size_t top = 0; top < left->rows; top += ROWS_AT_ONCE) {
        for (size_t first = 0; first < width; first += SEG_LANES) {
            seg_floats sums[ROWS_AT_ONCE] = {0};
            const float *factors = left->values + top * left->row_stride;
            for (size_t inner = 0; inner < left->columns; inner++) {
                const seg_floats values = seg_load(right + inner * width + first);
                for (size_t row = 0; row < ROWS_AT_ONCE; row++) {
                    sums[row] += factors[row * left->row_stride] * values;
                }
                factors += left->column_stride;
            }
            for (size_t row = 0; row < ROWS_AT_ONCE; row++) {
                float *target = sum + (top + row) * width + first;
                seg_store(target, seg_load(target) + sums[row]);
            }
        }
    }
}

const seg_pairwise_kernels SEG_VARIANT(seg_pairwise_kernels) = {
    .find_nearest = find_nearest, .tabulate = tabulate, .add_product = add_product};
