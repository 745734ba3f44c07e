/* What one node tells another along an edge. Messages are padded to whole vectors. So are `costs`,
 * with SEG_NO_LABEL, and by SEG_MESSAGE_REACH more at both ends. `least` is the least of them. */
#ifndef SEG_DISCRETE_MESSAGES_H
#define SEG_DISCRETE_MESSAGES_H

#include "core/discrete/energy.h"
#include "core/simd/lanes.h"

#define SEG_NO_LABEL 1e36F

enum { SEG_MESSAGE_REACH = 8 }; /* the widest window worth trying */

/* The longest distance that costs less than the longest of all, looking no further than `most`. */
static inline int seg_reach(const seg_energy *energy, int most)
{
    const float *by_distance = energy->tables;
    int reach = 0;
    while (reach < most && reach + 1 < energy->labels &&
           by_distance[reach + 1] < by_distance[energy->labels - 1]) {
        reach++;
    }
    return reach;
}

/* A message that tries each distance up to `reach`, and the truncation for the rest. */
static inline void seg_try_window(const seg_energy *energy, float weight, int reach,
                                  const float *costs, float least, float *message)
{
    const seg_floats ceiling = seg_broadcast(weight * energy->tables[energy->labels - 1]);
    for (int label = 0; label < energy->labels; label += SEG_LANES) {
        seg_floats best = seg_load(costs + label);
        for (int gap = 1; gap <= reach; gap++) {
            const seg_floats near =
                seg_minimum(seg_load(costs + label - gap), seg_load(costs + label + gap));
            best = seg_minimum(best, near + weight * energy->tables[gap]);
        }
        seg_store(message + label, seg_minimum(best - least, ceiling));
    }
}

/* seg_minimum_message, where no window will do. */
float seg_distant_message(const seg_energy *energy, int32_t node, seg_link link, const float *costs,
                          float least, float *message);

/* message(b) = min_a costs(a) + link(a, b), less its least entry, which is returned. Linear in the
 * labels unless the smoothness is a matrix or a table. */
static inline float seg_minimum_message(const seg_energy *energy, int32_t node, seg_link link,
                                        const float *costs, float least, float *message)
{
    if (energy->smoothness < SEG_SMOOTH_MATRIX) {
        const float weight = energy->weights[link.edge];
        const int reach = weight > 0 ? seg_reach(energy, SEG_MESSAGE_REACH + 1) : 0;
        if (reach <= SEG_MESSAGE_REACH) {
            seg_try_window(energy, weight, reach, costs, least, message);
            return least;
        }
    }
    return seg_distant_message(energy, node, link, costs, least, message);
}

/* The same with -ln sum exp(-x) for the minimum. Under a truncated smoothness, it is linear in the
 * labels times the distance at which the truncation starts. */
float seg_sum_message(const seg_energy *energy, int32_t node, seg_link link, const float *costs,
                      float least, float *message);

#endif
