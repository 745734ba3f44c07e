#include "core/net/loss_kernels.h"

#include <math.h>

#include "core/simd/vector.h"

/* Keeps probabilities, and their products, clear of subnormal numbers, which are slow. */
constexpr float least_exponent = -30;

/* Probabilities are 0 at points that do not count. Returns the points' labels. */
static inline seg_ints soften(const seg_loss_points *points, size_t first,
                              seg_floats *probabilities)
{
    seg_floats greatest = seg_broadcast(-INFINITY), total = {0};
    for (int label = 0; label < points->classes; label++) {
        const float *above = points->logits + label * points->pitch + first,
                    *below = above + points->width;
        const seg_floats left =
            seg_load(above) + points->down * (seg_load(below) - seg_load(above));
        const seg_floats right =
            seg_load(above + 1) + points->down * (seg_load(below + 1) - seg_load(above + 1));
        probabilities[label] = left + points->right * (right - left);
        greatest = seg_maximum(greatest, probabilities[label]);
    }
    for (int label = 0; label < points->classes; label++) {
        probabilities[label] =
            seg_exp(seg_maximum(probabilities[label] - greatest, seg_broadcast(least_exponent)));
        total += probabilities[label];
    }
    const seg_floats scale =
        seg_select(seg_load(points->weights + first) > 0, 1 / total, seg_broadcast(0));
    for (int label = 0; label < points->classes; label++) {
        probabilities[label] *= scale;
    }
    seg_ints labels;
    memcpy(&labels, points->labels + first, sizeof labels);
    return labels;
}

static inline seg_floats where(seg_ints mask, seg_floats values)
{
    return seg_select(mask, values, seg_broadcast(0));
}

static void add_sums(const seg_loss_points *points, seg_loss_sums *sums)
{
    seg_floats probabilities[SEG_MAX_CLASSES], cross_entropy = {0};
    seg_floats predicted[SEG_MAX_CLASSES] = {0}, shared[SEG_MAX_CLASSES] = {0};
    for (size_t first = 0; first < points->count; first += SEG_LANES) {
        const seg_ints labels = soften(points, first, probabilities);
        seg_floats of_truth = seg_broadcast(1);
        for (int label = 0; label < points->classes; label++) {
            predicted[label] += probabilities[label];
            shared[label] += where(labels == label, probabilities[label]);
            of_truth = seg_select(labels == label, probabilities[label], of_truth);
        }
        cross_entropy -= seg_load(points->weights + first) * seg_log(of_truth);
    }
    sums->cross_entropy += seg_sum_lanes(cross_entropy);
    for (int label = 0; label < points->classes; label++) {
        sums->predicted[label] += seg_sum_lanes(predicted[label]);
        sums->shared[label] += seg_sum_lanes(shared[label]);
    }
}

static inline seg_floats slope_in(const seg_loss_sums *slopes, seg_ints labels, int label)
{
    return slopes->predicted[label] + where(labels == label, seg_broadcast(slopes->shared[label]));
}

static void add_gradient(const seg_loss_points *points, const seg_loss_sums *slopes,
                         float *gradient)
{
    seg_floats values[SEG_MAX_CLASSES];
    for (size_t first = 0; first < points->count; first += SEG_LANES) {
        const seg_ints labels = soften(points, first, values);
        const seg_floats weight = slopes->cross_entropy * seg_load(points->weights + first);
        seg_floats mean_slope = {0};
        for (int label = 0; label < points->classes; label++) {
            mean_slope += values[label] * slope_in(slopes, labels, label);
        }
        for (int label = 0; label < points->classes; label++) {
            values[label] =
                values[label] * (weight + slope_in(slopes, labels, label) - mean_slope) -
                where(labels == label, weight);
        }
        for (int corner = 0; corner < 4; corner++) {
            const float share = (corner % 2 ? points->right : 1 - points->right) *
                                (corner / 2 ? points->down : 1 - points->down);
            float *target = gradient + first + corner % 2 + (corner / 2 ? points->width : 0);
            for (int label = 0; label < points->classes; label++, target += points->pitch) {
                seg_store(target, seg_load(target) + share * values[label]);
            }
        }
    }
}

const seg_loss_kernel_table SEG_VARIANT(seg_loss_kernels) = {add_sums, add_gradient};
