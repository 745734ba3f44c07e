/* Sequential message passing: TRW-S (Kolmogorov 2006, Convergent Tree-Reweighted Message Passing
 * for Energy Minimization) and loopy belief propagation, min-sum and sum-product.
 *
 * A sweep visits the nodes in order, and each sends to its neighbours that are still to come:
 *     message(b) = min_a  share * belief(a) - reverse message(a) + link(a, b).
 * The share is 1 in belief propagation. In TRW-S it is one over the number of monotonic chains
 * through the node, and what a sweep subtracts to keep its numbers small adds up to a lower bound.
 * Sweeps alternate in direction, so an edge only ever needs the last message sent along it.
 * The order is breadth first, which makes one sweep each way exact on a forest.
 *
 * Deviation: readings of the labels go wrong in different places, so the answer keeps the cheaper
 * patches of each, rather than the cheapest whole reading. */
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/discrete/passing.h"

enum {
    MOST_TRWS_ITERATIONS = 10000,
    MOST_BP_ITERATIONS = 100,
    DECODING_PERIOD = 4, /* iterations of TRW-S between readings of its labels */
    STALL_PERIOD = 32,
    FLOATS_PER_POLL = 1 << 18,
};

/* TRW-S ends when a stall period closes less than this share of the gap. */
constexpr double least_progress = 0.03;

/* Memory sets the pace, so wide vectors lose when over a third of them would be padding. */
static const seg_passing_kernels *kernels_for(const seg_energy *energy)
{
    const seg_passing_kernels *widest = SEG_PICK_VARIANT(seg_sweeps);
    const size_t labels = energy->labels;
    return 2 * SEG_ROUND_UP(labels, widest->lanes) <= 3 * labels ? widest : &seg_sweeps_baseline;
}

static size_t stride_of(const seg_energy *energy)
{
    return SEG_ROUND_UP((size_t)energy->labels, kernels_for(energy)->lanes);
}

size_t seg_passing_bytes(const seg_energy *energy)
{
    const size_t node = 2 * sizeof(int32_t) + sizeof(uint16_t) + 1 + energy->labels * sizeof(float);
    return energy->graph.edge_count * stride_of(energy) * sizeof(float) +
           energy->graph.node_count * node + seg_choices_bytes(energy);
}

/* Touching this much fresh memory can outlast the time limit, and then no sweep will read it. */
static void clear_messages(const seg_passing *work)
{
    const size_t count = work->run->energy->graph.edge_count * work->stride;
    for (size_t at = 0; at < count && !seg_should_stop(work->run); at += FLOATS_PER_POLL) {
        memset(work->messages + at, 0, SEG_MIN(count - at, FLOATS_PER_POLL) * sizeof(float));
    }
}

static seg_status start_passing(seg_solving *run, seg_solver solver, seg_passing *work)
{
    seg_context *context = run->context;
    const seg_graph *graph = &run->energy->graph;
    const size_t stride = stride_of(run->energy);
    *work = (seg_passing){
        .run = run,
        .kernels = kernels_for(run->energy),
        .solver = solver,
        .stride = stride,
        .messages = seg_allocate(context, graph->edge_count * stride, sizeof(float)),
        .order = seg_allocate(context, graph->node_count, sizeof(int32_t)),
        .ranks = seg_allocate(context, graph->node_count, sizeof(int32_t)),
        .labels = seg_duplicate(context, run->best.labels, graph->node_count, sizeof(uint16_t)),
    };
    if (!work->messages || !work->order || !work->ranks || !work->labels) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(seg_move_create(run, &work->move));
    SEG_TRY(seg_graph_traverse(context, graph, work->order, &work->is_forest));
    for (int32_t rank = 0; rank < (int32_t)graph->node_count; rank++) {
        work->ranks[work->order[rank]] = rank;
    }
    for (size_t label = 0; label < SEG_COUNT(work->padded_costs); label++) {
        work->padded_costs[label] = SEG_NO_LABEL;
    }
    clear_messages(work);
    return SEG_OK;
}

static void read_labels(seg_passing *work)
{
    work->kernels->decode(work);
    seg_transcribe(work->run, &work->move, work->labels);
    work->run->best.energy = seg_energy_value(work->run->energy, work->run->best.labels);
    seg_offer_bound(work->run, -INFINITY);
}

seg_status seg_run_trws(seg_solving *run)
{
    seg_passing work;
    SEG_TRY(start_passing(run, SEG_SOLVER_TRWS, &work));
    work.beliefs = run->slacks;
    const int limit = seg_iteration_limit(run, MOST_TRWS_ITERATIONS);
    double gap = INFINITY;
    for (int iteration = 1; iteration <= limit && !seg_should_stop(run); iteration++) {
        const bool reads = iteration % DECODING_PERIOD == 0 || iteration == 1 || iteration == limit;
        const bool keeps = run->slacks && iteration % STALL_PERIOD == 0;
        const double forward = work.kernels->sweep(&work, 1, false);
        const double backward = work.kernels->sweep(&work, -1, keeps);
        seg_offer_bound(run, backward);
        if (keeps) {
            /* A belief is the sum of the chains' min-marginals, less a bound at least this high. */
            run->slack_base = isinf(backward) ? backward : forward;
        }
        if (reads || isinf(backward)) {
            read_labels(&work);
        }
        if (iteration % STALL_PERIOD == 0) {
            const double before = gap;
            gap = run->best.energy - run->best.lower_bound;
            if (gap >= (1 - least_progress) * before) {
                break;
            }
        }
    }
    return SEG_OK;
}

static seg_status propagate(seg_solving *run, seg_solver solver, seg_passing *work)
{
    const seg_energy *energy = run->energy;
    SEG_TRY(start_passing(run, solver, work));
    work->beliefs =
        seg_allocate_zeroed(run->context, energy->graph.node_count * energy->labels, sizeof(float));
    if (!work->beliefs) {
        return SEG_NO_MEMORY;
    }
    const int limit = work->is_forest ? 1 : seg_iteration_limit(run, MOST_BP_ITERATIONS);
    work->moved = true;
    for (int iteration = 0; iteration < limit && work->moved && !seg_should_stop(run);
         iteration++) {
        work->moved = false;
        const bool whole = !isinf(work->kernels->sweep(work, -1, false));
        if (solver == SEG_SOLVER_BP) {
            read_labels(work);
            if (work->is_forest && whole) {
                seg_offer_minimum(run, work->labels);
            }
        }
        work->kernels->sweep(work, 1, true);
    }
    return SEG_OK;
}

seg_status seg_run_bp(seg_solving *run)
{
    seg_passing work;
    return propagate(run, SEG_SOLVER_BP, &work);
}

seg_status seg_run_sum_product(seg_solving *run)
{
    const seg_energy *energy = run->energy;
    seg_passing work;
    SEG_TRY(propagate(run, SEG_SOLVER_SUM_PRODUCT, &work));
    for (int32_t node = 0; node < (int32_t)energy->graph.node_count; node++) {
        const int count = seg_label_count(energy, node);
        const float *beliefs = work.beliefs + (size_t)node * energy->labels;
        float *marginals = run->best.marginals + (size_t)node * energy->labels;
        float total = 0;
        for (int label = 0; label < count; label++) {
            marginals[label] = expf(-beliefs[label]);
            total += marginals[label];
        }
        for (int label = 0; label < count; label++) {
            marginals[label] /= total;
        }
        run->best.labels[node] = seg_cheapest(beliefs, count);
    }
    return SEG_OK;
}
