/* The sweeps of message passing, with the labels across a vector's lanes. See passing.c. */
#include <float.h>
#include <math.h>

#include "core/base/numbers.h"
#include "core/discrete/passing.h"

enum {
    PREFETCH_DISTANCE = 12, /* in nodes */
    MANY_LABELS = 128,      /* beyond which one node can take milliseconds */
};

static inline float *message_of(const seg_passing *work, seg_link link)
{
    return work->messages + link.edge * work->stride;
}

/* A vector of which only the first `count` lanes are costs. It reads nothing from `end` on. */
static inline seg_floats load_costs(const float *costs, int count, const float *end)
{
    if (count >= SEG_LANES) {
        return seg_load(costs);
    }
    float last[SEG_LANES];
    if (end - costs < SEG_LANES) {
        memset(last, 0, sizeof last);
        costs = memcpy(last, costs, count * sizeof *costs);
    }
    return seg_select(seg_lane_numbers() < count, seg_load(costs), seg_broadcast(SEG_NO_LABEL));
}

/* Adds up the node's costs and the messages to it, and returns the least sum. `count` is a
 * constant inside a 4-connected grid. */
SEG_SPECIALISED float gather_belief(seg_passing *work, int32_t node, const seg_link *links,
                                    int count)
{
    const int labels = seg_label_count(work->run->energy, node);
    const float *costs = seg_node_costs(work->run->energy, node);
    const float *end = seg_node_costs(work->run->energy, work->run->energy->graph.node_count);
    const float *messages = work->messages;
    const size_t stride = work->stride;
    float *restrict belief = work->belief;
    seg_floats least = seg_broadcast(SEG_NO_LABEL);
    for (int label = 0; label < labels; label += SEG_LANES) {
        seg_floats sum = load_costs(costs + label, labels - label, end);
#pragma GCC unroll 4
        for (int link = 0; link < count; link++) {
            sum += seg_load(messages + links[link].edge * stride + label);
        }
        seg_store(belief + label, sum);
        least = seg_minimum(least, sum);
    }
    return seg_least_lane(least);
}

static void keep_belief(seg_passing *work, int32_t node, float least)
{
    const float settled = 1e-5F;
    const seg_energy *energy = work->run->energy;
    const float scale = (float)work->run->traits.typical;
    float *kept = work->beliefs + (size_t)node * energy->labels;
    bool moved = false;
    for (int label = 0; label < seg_label_count(energy, node); label++) {
        const float belief = work->belief[label] - least;
        moved |= fabsf(belief - kept[label]) > settled * (belief + scale);
        kept[label] = belief;
    }
    work->moved |= moved;
}

/* Sends one message, and returns what was subtracted from it. */
static inline float send(seg_passing *work, int32_t node, seg_link link, float share, float least)
{
    const seg_energy *energy = work->run->energy;
    const int labels = seg_label_count(energy, node);
    float *message = message_of(work, link);
    float *costs = work->padded_costs + SEG_MAX_LANES;
    seg_floats lowest = seg_broadcast(SEG_NO_LABEL);
    for (int label = 0; label < labels; label += SEG_LANES) {
        const seg_floats cost =
            (seg_load(work->belief + label) - least) * share - seg_load(message + label);
        seg_store(costs + label, cost);
        lowest = seg_minimum(lowest, cost);
    }
    return work->solver == SEG_SOLVER_SUM_PRODUCT
               ? seg_sum_message(energy, node, link, costs, seg_least_lane(lowest), message)
               : seg_minimum_message(energy, node, link, costs, seg_least_lane(lowest), message);
}

/* A grid's sweep reads several streams, half the time backwards: more than hardware foresees. */
static inline void prefetch_grid(const seg_passing *work, int32_t node)
{
    enum { LINE = SEG_ALIGNMENT / sizeof(float) };
    const seg_energy *energy = work->run->energy;
    const seg_graph *graph = &energy->graph;
    if (!graph->directions || node < graph->width || node >= (int32_t)graph->node_count) {
        return;
    }
    const size_t span = graph->directions * work->stride;
    for (size_t at = 0; at < span; at += LINE) {
        __builtin_prefetch(work->messages + node * span + at, 1);
        __builtin_prefetch(work->messages + (node - graph->width) * span + at, 1);
    }
    for (int at = 0; at < energy->labels; at += LINE) {
        __builtin_prefetch(seg_node_costs(energy, node) + at);
    }
}

static double sweep(seg_passing *work, int way, bool keep_beliefs)
{
    const seg_graph *graph = &work->run->energy->graph;
    const bool slow = work->run->energy->labels > MANY_LABELS;
    double bound = 0;
    double squares = 0;
    for (int32_t step = 0; step < (int32_t)graph->node_count; step++) {
        if (slow ? seg_should_stop(work->run) : seg_should_stop_at(work->run, step)) {
            return -INFINITY;
        }
        const int32_t rank = way > 0 ? step : (int32_t)graph->node_count - 1 - step;
        const int32_t node = work->order[rank];
        seg_neighbours near;
        seg_find_neighbours(graph, node, &near);
        prefetch_grid(work, node + way * PREFETCH_DISTANCE);
        const float least = near.count == 4 ? gather_belief(work, node, near.links, 4)
                                            : gather_belief(work, node, near.links, near.count);
        if (keep_beliefs) {
            keep_belief(work, node, least);
        }
        int later = 0;
        for (int link = 0; link < near.count; link++) {
            later += work->ranks[near.links[link].node] > rank;
        }
        const int chains = work->solver == SEG_SOLVER_TRWS ? SEG_MAX(later, near.count - later) : 1;
        double subtracted = least;
        squares += subtracted * subtracted;
        for (int link = 0; link < near.count; link++) {
            if ((work->ranks[near.links[link].node] - rank) * way > 0) {
                const double term = send(work, node, near.links[link], 1.0F / (float)chains, least);
                subtracted += term;
                squares += term * term;
            }
        }
        bound += subtracted;
    }
    /* Each term has a few independent roundings, which must not pass for progress. */
    return bound - 4 * FLT_EPSILON * sqrt(squares);
}

static void decode(seg_passing *work)
{
    const seg_energy *energy = work->run->energy;
    for (int32_t rank = 0; rank < (int32_t)energy->graph.node_count; rank++) {
        const int32_t node = work->order[rank];
        const int count = seg_label_count(energy, node);
        memcpy(work->belief, seg_node_costs(energy, node), count * sizeof(float));
        seg_neighbours near;
        seg_find_neighbours(&energy->graph, node, &near);
        for (int index = 0; index < near.count; index++) {
            const seg_link link = near.links[index];
            if (work->ranks[link.node] < rank) {
                seg_add_link_costs(energy, node, link, work->labels[link.node], work->belief);
            } else {
                seg_add_scaled(work->belief, 1, message_of(work, link), count);
            }
        }
        work->labels[node] = seg_cheapest(work->belief, count);
    }
}

const seg_passing_kernels SEG_VARIANT(seg_sweeps) = {SEG_LANES, sweep, decode};
