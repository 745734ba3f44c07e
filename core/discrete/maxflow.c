/* Maximum flow by two forests, one grown from the excesses and one from the deficits, with flow
 * sent wherever they touch (Boykov and Kolmogorov 2004, An Experimental Comparison of
 * Min-Cut/Max-Flow Algorithms). Any flow can be the start (Kohli and Torr 2005).
 *
 * Deviations, the first two after Goldberg et al. 2015 (Faster and More Dynamic Maximum Flow by
 * Incremental Breadth-First Search):
 * - A child's level is above its parent's, so an orphan picks a parent without walking to a root.
 * - A forest lends more than a path of it can carry. The debt moves towards the roots and drains
 *   many at once; what cannot be repaid becomes a root of the other forest.
 * - On a grid, diffusion (network_kernels.c) first moves most of the flow.
 * There is no polynomial bound on the time, but on images it is close to linear.
 *
 * `side` is 1 for the forest of excesses and -1 for the other. `degree` is 4 or 8 for a grid and 0
 * for any other graph. Both are constants wherever the code is compiled. */
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/discrete/network.h"

enum {
    LEVEL_GAP = 16,      /* leaves an orphan room to rise without losing its children */
    LOANS_PER_NODE = 4,  /* loans can go round in circles; plain augmentations cannot */
    RISING_DEBTORS = 16, /* without a limit, two could pass a debt up between them for ever */
    NODES_PER_POLL = 1024,
    DIFFUSION_THRESHOLD = 64, /* diffusion pays when one node in so many is active */
};

constexpr uint32_t golden_ratio = 0x9e3779b9; /* of 2^32 */

typedef struct {
    seg_maxflow network; /* a copy, whose pointers the compiler can keep in registers */
    size_t mask;         /* of a position in a ring */
    size_t active_start, active_end, orphans_start, orphans_end;
    ptrdiff_t loans;
} search;

typedef struct {
    int32_t head;
    int back;        /* the index of the reverse arc among the head's */
    double *outward; /* the residual that lets this side grow to the head */
    double *inward;  /* the one that lets the head be this node's parent */
} arc;

SEG_SPECIALISED int arc_count(const search *state, int degree, int32_t node)
{
    const int32_t *starts = state->network.graph.link_starts;
    return degree ? degree : starts[node + 1] - starts[node];
}

SEG_SPECIALISED arc arc_at(const search *state, int degree, int side, int32_t node, int index)
{
    const seg_maxflow *network = &state->network;
    const int32_t *starts = network->graph.link_starts;
    const ptrdiff_t there = degree ? index * network->plane + node : starts[node] + index;
    const int32_t head = degree ? node + network->steps[index] : network->graph.links[there].node;
    const int back = degree ? index ^ (degree / 2) : network->backs[there];
    const ptrdiff_t reverse = degree ? back * network->plane + head : starts[head] + back;
    return (arc){head, back, network->residuals + (side > 0 ? there : reverse),
                 network->residuals + (side > 0 ? reverse : there)};
}

/* These two take their condition as an argument, as no branch on it could be predicted. */
static inline void activate_if(search *state, int32_t node, bool condition)
{
    condition &= !state->network.is_active[node];
    state->network.is_active[node] |= condition;
    state->network.active[state->active_end & state->mask] = node;
    state->active_end += condition;
}

static inline void orphan_if(search *state, int32_t node, bool condition)
{
    int32_t *parent = &state->network.parents[node];
    *parent += (SEG_ORPHAN - *parent) & -(int32_t)condition;
    state->network.orphans[state->orphans_end & state->mask] = node;
    state->orphans_end += condition;
}

/* Passes a node's debt towards its root, leaving at each saturated arc what it cannot carry. */
SEG_SPECIALISED void repay(search *state, int degree, int side, int32_t node)
{
    double *excesses = state->network.excesses;
    const int32_t *parents = state->network.parents;
    while (parents[node] >= 0) {
        const arc up = arc_at(state, degree, side, node, parents[node]);
        const double flow = SEG_MIN(-side * excesses[node], *up.inward);
        *up.inward -= flow;
        *up.outward += flow;
        excesses[node] += side * flow;
        excesses[up.head] -= side * flow;
        if (*up.inward == 0) {
            orphan_if(state, node, true);
        }
        node = up.head;
    }
    orphan_if(state, node, (parents[node] == SEG_NO_PARENT) & (side * excesses[node] <= 0));
}

/* Gives an orphan the lowest neighbour that can feed it, unless that is not below its children. */
SEG_SPECIALISED bool find_parent(search *state, int degree, int side, int32_t node, bool may_rise)
{
    int64_t *levels = state->network.levels;
    int32_t *parents = state->network.parents;
    const int count = arc_count(state, degree, node);
    const uint64_t own = side * levels[node];
    const uint64_t none = UINT64_MAX - 1;
    uint64_t lowest = none;
    uint64_t lowest_child = none;
    int best = 0;
    /* A node with very many arcs starts somewhere new each time, and takes the first that does. */
    const uint32_t scattered = (uint32_t)state->orphans_start * golden_ratio;
    int index = degree ? 0 : (int)((uint64_t)scattered * count >> 32);
#pragma GCC unroll 8
    for (int tried = 0; tried < count; tried++) {
        const arc next = arc_at(state, degree, side, node, index);
        const int64_t level = side * levels[next.head];
        const uint64_t as_parent = level | ((uint64_t)((level > 0) & (*next.inward > 0)) - 1);
        const uint64_t as_child = level | ((uint64_t)(parents[next.head] == next.back) - 1);
        best = as_parent < lowest ? index : best;
        lowest = SEG_MIN(lowest, as_parent);
        lowest_child = SEG_MIN(lowest_child, as_child);
        if (!degree && lowest < own) {
            break;
        }
        index = index + 1 == count ? 0 : index + 1;
    }
    if (lowest + 1 >= (may_rise ? lowest_child : own + 1)) {
        return false;
    }
    levels[node] = side * (int64_t)SEG_MAX(own, lowest + 1);
    parents[node] = best;
    return true;
}

/* Takes a node out of its forest. It looks for a new place when its turn comes. */
SEG_SPECIALISED void release(search *state, int degree, int side, int32_t node)
{
    const seg_maxflow *network = &state->network;
    const int count = arc_count(state, degree, node);
#pragma GCC unroll 8
    for (int index = 0; index < count; index++) {
        const arc next = arc_at(state, degree, side, node, index);
        orphan_if(state, next.head, network->parents[next.head] == next.back);
    }
    network->parents[node] = SEG_NO_PARENT;
    network->levels[node] = seg_sign(network->excesses[node]);
    activate_if(state, node, true);
}

/* Repays the debt at `node`, and mends the forest. */
SEG_SPECIALISED void settle(search *state, int degree, int side, int32_t node)
{
    repay(state, degree, side, node);
    for (size_t debtors = 0; state->orphans_start != state->orphans_end;) {
        const int32_t orphan = state->network.orphans[state->orphans_start++ & state->mask];
        const bool owes = side * state->network.excesses[orphan] < 0;
        debtors += owes;
        if (!find_parent(state, degree, side, orphan, !owes | (debtors <= RISING_DEBTORS))) {
            release(state, degree, side, orphan);
        } else if (owes) {
            repay(state, degree, side, orphan);
        }
    }
}

/* How much of `flow` the path to the node's root, and that root, can take. */
SEG_SPECIALISED double bottleneck(const search *state, int degree, int side, int32_t node,
                                  double flow)
{
    while (state->network.parents[node] >= 0) {
        const arc up = arc_at(state, degree, side, node, state->network.parents[node]);
        flow = SEG_MIN(flow, *up.inward);
        node = up.head;
    }
    return SEG_MIN(flow, side * state->network.excesses[node]);
}

SEG_SPECIALISED void augment(search *state, int degree, int side, int32_t node, arc bridge)
{
    double flow = bottleneck(state, degree, -side, bridge.head, *bridge.outward);
    if (--state->loans < 0) {
        flow = bottleneck(state, degree, side, node, flow);
    }
    *bridge.outward -= flow;
    *bridge.inward += flow;
    state->network.excesses[node] -= side * flow;
    state->network.excesses[bridge.head] += side * flow;
    settle(state, degree, -side, bridge.head);
    settle(state, degree, side, node);
}

SEG_SPECIALISED bool can_cross(const search *state, int side, arc next)
{
    return (side * state->network.levels[next.head] <= 0) & (*next.outward > 0);
}

SEG_SPECIALISED void grow(search *state, int degree, int side, int32_t node)
{
    int64_t *levels = state->network.levels;
    const int count = arc_count(state, degree, node);
    /* On a grid, a bit for each arc worth a look spares a branch on each of the others. */
    unsigned open = 1U << degree;
#pragma GCC unroll 8
    for (int index = 0; index < degree; index++) {
        open |= (unsigned)can_cross(state, side, arc_at(state, degree, side, node, index)) << index;
    }
    for (int index = degree ? __builtin_ctz(open) : 0; index < count;
         index += degree ? __builtin_ctz(open >> (index + 1)) + 1 : 1) {
        const arc next = arc_at(state, degree, side, node, index);
        while (can_cross(state, side, next)) {
            if (levels[next.head] == 0) {
                levels[next.head] = levels[node] + (int64_t)side * LEVEL_GAP;
                state->network.parents[next.head] = next.back;
                activate_if(state, next.head, true);
                break;
            }
            augment(state, degree, side, node, next);
            if (side * levels[node] <= 0) {
                return;
            }
        }
    }
}

/* Gives a free node the lowest parent on this side, if there is one. */
SEG_SPECIALISED bool rejoin(search *state, int degree, int side, int32_t node)
{
    if (!find_parent(state, degree, side, node, true)) {
        return false;
    }
    state->network.levels[node] += (int64_t)side * (LEVEL_GAP - 1);
    return true;
}

SEG_SPECIALISED void grow_some(search *shared, int degree)
{
    search state = *shared;
    for (int done = 0; done < NODES_PER_POLL && state.active_start != state.active_end; done++) {
        const int32_t node = state.network.active[state.active_start++ & state.mask];
        state.network.is_active[node] = false;
        if (state.network.levels[node] == 0 && !rejoin(&state, degree, 1, node)) {
            rejoin(&state, degree, -1, node);
        }
        if (state.network.levels[node] > 0) {
            grow(&state, degree, 1, node);
        } else if (state.network.levels[node] < 0) {
            grow(&state, degree, -1, node);
        }
    }
    *shared = state;
}

/* As on a grid, a deficit is active only beside a free node: excesses find all other arcs to it. */
static void plant_graph(seg_maxflow *network)
{
    const seg_graph *graph = &network->graph;
    for (size_t node = 0; node < graph->node_count; node++) {
        network->levels[node] = seg_sign(network->excesses[node]);
        network->parents[node] = SEG_NO_PARENT;
        network->is_active[node] = network->levels[node] > 0;
    }
    for (size_t node = 0; node < graph->node_count; node++) {
        for (int32_t at = graph->link_starts[node];
             network->levels[node] == 0 && at < graph->link_starts[node + 1]; at++) {
            const int32_t other = graph->links[at].node;
            network->is_active[other] = network->levels[other] != 0;
        }
    }
}

/* Returns how many nodes are active. */
static size_t plant(seg_maxflow *network)
{
    const size_t count = network->graph.node_count;
    if (network->graph.directions) {
        SEG_PICK_VARIANT(seg_grid_network)->plant(network);
    } else {
        plant_graph(network);
    }
    /* Most marks are 0, and the array is padded, so they are looked at a word at a time. */
    size_t active = 0;
    for (size_t start = 0; start < count; start += sizeof(uint64_t)) {
        uint64_t marks = 0;
        memcpy(&marks, network->is_active + start, sizeof marks);
        for (size_t node = start; marks && node < start + sizeof marks; node++) {
            network->active[active] = (int32_t)node;
            active += network->is_active[node];
        }
    }
    return active;
}

seg_status seg_maxflow_solve_until(seg_context *context, seg_maxflow *network, double deadline,
                                   bool *finished)
{
    const seg_graph *graph = &network->graph;
    search state = {.network = *network,
                    .mask = network->ring_size - 1,
                    .active_end = plant(network),
                    .loans = (ptrdiff_t)graph->node_count * LOANS_PER_NODE};
    if (graph->directions && state.active_end > graph->node_count / DIFFUSION_THRESHOLD) {
        SEG_PICK_VARIANT(seg_grid_network)->diffuse(network);
        state.active_end = plant(network);
    }
    do {
        SEG_TRY(seg_check_cancel(context));
        switch (graph->directions) {
        case 2: grow_some(&state, 4); break;
        case 4: grow_some(&state, 8); break;
        default: grow_some(&state, 0); break;
        }
        *finished = state.active_start == state.active_end;
    } while (!*finished && seg_now() < deadline);
    return SEG_OK;
}

seg_status seg_maxflow_solve(seg_context *context, seg_maxflow *network)
{
    bool finished = false;
    return seg_maxflow_solve_until(context, network, INFINITY, &finished);
}
