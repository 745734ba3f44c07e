/* QPBO (Boros and Hammer 2002; Kolmogorov and Rother 2007): each node gets a mirror that stands
 * for its opposite, which turns every negative weight positive. One cut then gives a lower bound,
 * and wherever a node and its mirror do differ, the label that every minimum has.
 *
 * Probing and improving follow Rother et al. 2007, Optimizing Binary MRFs via Extended Roof
 * Duality. A probe forces a node each way, and learns which others are fixed or follow it.
 * Improving forces random nodes to their present labels, and takes what then persists.
 *
 * Deviations: a probe does not record one-way implications, and improving forces nodes in batches.
 * Each cut reuses the last one's flow, but still costs a pass over the nodes. */
#include "core/discrete/qpbo.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/discrete/maxflow.h"
#include "core/discrete/ties.h"

enum {
    UNKNOWN = 2,
    PROBING_WORK = 1 << 24, /* probes times nodes; a budget in seconds would not be repeatable */
    BATCH_SHARE = 8,        /* improving forces one in so many of the unknown nodes at a time */
};

/* The doubled network of the nodes that are still free. A node's mirror comes right after it. */
typedef struct {
    seg_solving *run;
    seg_binary binary;
    seg_maxflow *network;
    double *forces;   /* for each node, a cost that outweighs all its terms */
    uint8_t *sides;   /* of the last cut */
    double offset;    /* from half the cut to the energy */
    bool interrupted; /* so the last cut means nothing */
} roof;

size_t seg_qpbo_bytes(size_t nodes, size_t edges)
{
    const size_t node = sizeof(double) + sizeof(int32_t) + 5;
    return seg_ties_bytes(nodes, edges) + seg_binary_bytes(2 * nodes, 2 * edges) +
           seg_cut_bytes(2 * nodes, 2 * edges) + nodes * node;
}

static bool must_stop(roof *dual)
{
    dual->interrupted = seg_should_stop(dual->run);
    return dual->interrupted;
}

/* Each step is long on a large grid. There is no network if it is interrupted. */
static seg_status build_roof(roof *dual)
{
    if (must_stop(dual)) {
        return SEG_OK;
    }
    seg_context *context = dual->run->context;
    const seg_binary *binary = &dual->binary;
    const size_t nodes = binary->node_count;
    seg_binary doubled;
    SEG_TRY(seg_binary_create(context, 2 * nodes, 2 * binary->edge_count, &doubled));
    dual->forces = seg_allocate(context, nodes, sizeof(double));
    dual->sides = seg_allocate(context, nodes, 2);
    if (!dual->forces || !dual->sides) {
        return SEG_NO_MEMORY;
    }
    for (size_t node = 0; node < nodes; node++) {
        doubled.costs[2 * node] = binary->costs[node];
        doubled.costs[2 * node + 1] = -binary->costs[node];
        dual->offset += binary->costs[node] / 2;
        dual->forces[node] = 1 + 2 * fabs(binary->costs[node]);
    }
    for (size_t edge = 0; edge < binary->edge_count; edge++) {
        const seg_edge ends = binary->edges[edge];
        const double weight = fabs(binary->weights[edge]);
        const bool crossed = binary->weights[edge] < 0;
        seg_binary_join(&doubled, 2 * ends.first, 2 * ends.second + crossed, weight);
        seg_binary_join(&doubled, 2 * ends.first + 1, 2 * ends.second + !crossed, weight);
        dual->offset -= crossed ? weight : 0;
        dual->forces[ends.first] += 2 * weight;
        dual->forces[ends.second] += 2 * weight;
    }
    if (must_stop(dual)) {
        return SEG_OK;
    }
    seg_graph graph;
    SEG_TRY(seg_graph_create(context, 2 * nodes, doubled.edges, doubled.edge_count, &graph));
    if (must_stop(dual)) {
        return SEG_OK;
    }
    SEG_TRY(seg_maxflow_create(context, &graph, &dual->network));
    seg_maxflow_load(dual->network, doubled.costs, doubled.weights, nullptr);
    return SEG_OK;
}

static seg_status cut_roof(roof *dual)
{
    bool finished = false;
    SEG_TRY(
        seg_maxflow_solve_until(dual->run->context, dual->network, dual->run->deadline, &finished));
    seg_maxflow_labels(dual->network, dual->sides);
    dual->interrupted = seg_should_stop(dual->run) || !finished;
    return SEG_OK;
}

static uint8_t label_of(const roof *dual, size_t node)
{
    const uint8_t *sides = dual->sides + 2 * node;
    return dual->interrupted || sides[0] == sides[1] ? UNKNOWN : sides[0];
}

/* `strength` is 1 to force the label, and -1 to undo that. */
static void force(const roof *dual, int32_t node, int label, int strength)
{
    const double cost = strength * (label ? -dual->forces[node] : dual->forces[node]);
    seg_maxflow_add_cost(dual->network, 2 * node, cost);
    seg_maxflow_add_cost(dual->network, 2 * node + 1, -cost);
}

static seg_status cut_forced(roof *dual, int32_t node, int label)
{
    force(dual, node, label, 1);
    SEG_TRY(cut_roof(dual));
    force(dual, node, label, -1);
    return SEG_OK;
}

static seg_status probe_all(roof *dual, const seg_ties *ties, ptrdiff_t *budget, bool *learnt)
{
    const int32_t count = (int32_t)dual->binary.node_count;
    uint8_t *if_zero = seg_allocate(dual->run->context, count, 1);
    if (!if_zero) {
        return SEG_NO_MEMORY;
    }
    for (int32_t probe = 0; probe < count && !dual->interrupted && *budget > 0; probe++) {
        const int32_t probed = ties->free_nodes[probe];
        if (seg_ties_find(ties, probed).leader != probed) {
            continue;
        }
        *budget -= count;
        SEG_TRY(cut_forced(dual, probe, 0));
        for (int32_t node = 0; node < count; node++) {
            if_zero[node] = label_of(dual, node);
        }
        SEG_TRY(cut_forced(dual, probe, 1));
        for (int32_t node = 0; node < count; node++) {
            const uint8_t if_one = label_of(dual, node);
            if (if_zero[node] != UNKNOWN && if_one != UNKNOWN) {
                *learnt |=
                    seg_ties_join(ties, ties->free_nodes[node],
                                  if_zero[node] == if_one ? ties->zero : probed, if_zero[node]);
            }
        }
    }
    return SEG_OK;
}

/* `order` holds every node. No step raises the energy, and one that changes a label lowers it. */
static seg_status improve_once(roof *dual, int32_t *order, uint8_t *labels, bool *changed)
{
    const size_t count = dual->binary.node_count;
    for (size_t at = count; at > 1; at--) {
        const size_t other = seg_random_below(&dual->run->random, at);
        const int32_t moved = order[other];
        order[other] = order[at - 1];
        order[at - 1] = moved;
    }
    size_t forced = 0;
    for (size_t unknown = count; unknown > 0 && !dual->interrupted;) {
        /* The forced nodes come first in `order`, then the unknown ones, then the rest. */
        const size_t end = forced + unknown;
        for (size_t batch = SEG_DIVIDE_UP(unknown, BATCH_SHARE); batch > 0; batch--, forced++) {
            force(dual, order[forced], labels[order[forced]], 1);
        }
        SEG_TRY(cut_roof(dual));
        unknown = 0;
        for (size_t at = forced; at < end; at++) {
            const int32_t node = order[at];
            const uint8_t label = label_of(dual, node);
            if (label == UNKNOWN) {
                order[at] = order[forced + unknown];
                order[forced + unknown++] = node;
            } else if (label != labels[node]) {
                labels[node] = label;
                *changed = true;
            }
        }
    }
    while (forced-- > 0) {
        force(dual, order[forced], labels[order[forced]], -1);
    }
    return SEG_OK;
}

/* Improves the labels of the free nodes. */
static seg_status improve(roof *dual, const seg_ties *ties, int patience, uint8_t *labels)
{
    const int32_t count = (int32_t)dual->binary.node_count;
    int32_t *order = seg_allocate(dual->run->context, count, sizeof *order);
    uint8_t *free_labels = seg_allocate(dual->run->context, count, 1);
    if (!order || !free_labels) {
        return SEG_NO_MEMORY;
    }
    for (int32_t node = 0; node < count; node++) {
        order[node] = node;
        free_labels[node] = labels[ties->free_nodes[node]];
    }
    for (int idle = 0; idle < patience && !dual->interrupted;) {
        bool changed = false;
        SEG_TRY(improve_once(dual, order, free_labels, &changed));
        idle = changed ? 0 : idle + 1;
    }
    for (int32_t node = 0; node < count; node++) {
        labels[ties->free_nodes[node]] = free_labels[node];
    }
    return SEG_OK;
}

/* Ties the nodes that the last cut labelled. */
static bool fix_labelled(const roof *dual, const seg_ties *ties)
{
    bool learnt = false;
    for (size_t node = 0; node < dual->binary.node_count; node++) {
        if (label_of(dual, node) != UNKNOWN) {
            learnt |= seg_ties_join(ties, ties->free_nodes[node], ties->zero, label_of(dual, node));
        }
    }
    return learnt;
}

seg_status seg_qpbo(seg_solving *run, const seg_binary *binary, seg_qpbo_settings settings,
                    uint8_t *labels, uint8_t *persistent, seg_cut *cut)
{
    seg_ties ties;
    SEG_TRY(seg_ties_create(run->context, binary->node_count, &ties));
    const size_t mark = seg_arena_used(run->context->arena);
    ptrdiff_t budget = settings.probe ? PROBING_WORK : 0;
    *cut = (seg_cut){.minimum = -INFINITY};
    roof dual;
    for (bool learnt = true; learnt;) {
        seg_arena_rewind(run->context->arena, mark);
        dual = (roof){.run = run};
        SEG_TRY(seg_ties_reduce(run->context, &ties, binary, &dual.binary, &dual.offset));
        SEG_TRY(build_roof(&dual));
        if (dual.interrupted) {
            break;
        }
        SEG_TRY(cut_roof(&dual));
        cut->minimum = fmax(cut->minimum, dual.offset + seg_maxflow_minimum(dual.network) / 2);
        learnt = fix_labelled(&dual, &ties);
        if (!learnt) {
            SEG_TRY(probe_all(&dual, &ties, &budget, &learnt));
        }
    }
    /* A node that is left with no edge and no preference may have either label. */
    cut->finished = dual.binary.edge_count == 0 && !dual.interrupted;
    SEG_TRY(improve(&dual, &ties, cut->finished ? 0 : settings.patience, labels));
    for (int32_t node = 0; node < ties.zero; node++) {
        const seg_tie tie = seg_ties_find(&ties, node);
        labels[node] = tie.flip ^ (tie.leader == ties.zero ? 0 : labels[tie.leader]);
        if (persistent) {
            persistent[node] = tie.leader == ties.zero;
        }
    }
    return SEG_OK;
}
