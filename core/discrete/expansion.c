/* Alpha-expansion (Boykov, Veksler and Zabih 2001, Fast Approximate Energy Minimization via Graph
 * Cuts): one minimum cut finds the best set of nodes to give label alpha, and the labels take turns
 * until none gains.
 *
 * Deviations:
 * - A term that is not submodular in a move is overstated (Rother et al. 2005, Digital Tapestry),
 *   so a move on a semi-metric may miss a gain, but never loses.
 * - Unless the caller counts the cycles, a few iterations of TRW-S give the first labels. The moves
 *   then end sooner and lower, most of all on a semi-metric, where they stall.
 * - Only the nodes in doubt are cut, on a small graph of their own (candidates.c). If they are
 *   many, all are cut at once, a grid in its implicit layout.
 * - A grid keeps each label's flow for its next turn (Alahari, Kohli and Torr 2008).
 * A cycle costs a few small cuts, or one whole, for each label. */
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/discrete/candidates.h"
#include "core/discrete/higher_order.h"
#include "core/discrete/maxflow.h"

enum {
    MOST_CYCLES = 100,
    WARM_UP_ITERATIONS = 5,
    SPARSE_SHARE = 8, /* a graph of its own pays when under one node in so many has a choice */
    FEW_NODES = 16,   /* are never many, however small the graph */
    MOST_FLOW_BYTES = 256 * SEG_MEBIBYTE,
};

/* For cuts of a whole grid. */
typedef struct {
    seg_maxflow *network;
    double *costs, *weights;
    float *flows;                 /* for each label that has had a turn, or nullptr */
    bool has_cut[SEG_MAX_LABELS]; /* such a label is cut whole from then on */
} grid_cutter;

typedef struct {
    seg_move move;
    seg_candidates candidates;
    seg_higher_order higher_order;
    grid_cutter cutter; /* made when it is first needed */
} expander;

static bool cuts_whole_grid(const seg_energy *energy)
{
    return energy->graph.directions && !seg_is_higher_order(energy);
}

static size_t flow_bytes(const seg_energy *energy)
{
    const size_t bytes = energy->graph.edge_count * energy->labels * sizeof(float);
    return bytes <= MOST_FLOW_BYTES ? bytes : 0;
}

/* Messages are as large as the flows, and on a metric they are worth no more memory than those. */
static bool needs_warm_up(const seg_energy *energy)
{
    return energy->labels > 2 && !seg_is_higher_order(energy) &&
           (energy->smoothness >= SEG_SMOOTH_QUADRATIC || flow_bytes(energy));
}

static size_t cutter_bytes(const seg_graph *graph)
{
    return seg_maxflow_bytes(graph) + (graph->node_count + graph->edge_count) * sizeof(double);
}

size_t seg_expansion_bytes(const seg_energy *energy)
{
    const seg_graph *graph = &energy->graph;
    const size_t general = seg_cut_bytes(graph->node_count + seg_auxiliary_nodes(energy),
                                         graph->edge_count + seg_auxiliary_edges(energy));
    const size_t grid = cutter_bytes(graph) + flow_bytes(energy) + general / SPARSE_SHARE * 2;
    const size_t swap_lists = 2 * graph->node_count * sizeof(int32_t);
    const size_t moves = seg_move_bytes(energy) + seg_candidates_bytes(energy) +
                         seg_higher_order_bytes(energy) +
                         SEG_MAX(cuts_whole_grid(energy) ? grid : 0, general + swap_lists);
    return SEG_MAX(moves, needs_warm_up(energy) ? seg_passing_bytes(energy) : 0);
}

static seg_status create_cutter(const seg_solving *run, grid_cutter *cutter)
{
    const seg_graph *graph = &run->energy->graph;
    const size_t flows = flow_bytes(run->energy);
    *cutter = (grid_cutter){
        .costs = seg_allocate(run->context, graph->node_count, sizeof(double)),
        .weights = seg_allocate(run->context, graph->edge_count, sizeof(double)),
        .flows = flows ? seg_allocate(run->context, flows, 1) : nullptr,
    };
    if (!cutter->costs || !cutter->weights || (flows && !cutter->flows)) {
        return SEG_NO_MEMORY;
    }
    return seg_maxflow_create(run->context, graph, &cutter->network);
}

static void build_grid_move(const seg_energy *energy, const uint16_t *labels, int alpha,
                            const grid_cutter *cutter)
{
    const seg_graph *graph = &energy->graph;
    const size_t count = energy->labels;
    const float *table = energy->tables;
    for (size_t node = 0; node < graph->node_count; node++) {
        const float *costs = seg_node_costs(energy, node);
        cutter->costs[node] = (double)costs[alpha] - costs[labels[node]];
    }
    const double both = table[alpha * count + alpha];
    for (int y = 0; y < graph->height; y++) {
        for (int direction = 0; direction < graph->directions; direction++) {
            const size_t step = seg_grid_step(graph, direction);
            const seg_run run = seg_grid_run(graph, y, direction);
            for (size_t node = run.start; node < run.end; node++) {
                const size_t edge = node * graph->directions + direction;
                const double weight = energy->weights[edge];
                const float *row = table + labels[node] * count;
                const int other = labels[node + step];
                cutter->weights[edge] = seg_split_table(
                    weight * row[other], weight * row[alpha], weight * table[alpha * count + other],
                    weight * both, &cutter->costs[node], &cutter->costs[node + step]);
            }
        }
    }
}

static seg_status cut_grid(const seg_solving *run, grid_cutter *cutter, int alpha, uint8_t *picks)
{
    bool finished = false;
    build_grid_move(run->energy, run->best.labels, alpha, cutter);
    float *flows = cutter->flows ? cutter->flows + alpha * run->energy->graph.edge_count : nullptr;
    seg_maxflow_load(cutter->network, cutter->costs, cutter->weights,
                     cutter->has_cut[alpha] ? flows : nullptr);
    SEG_TRY(seg_maxflow_solve_until(run->context, cutter->network, run->deadline, &finished));
    seg_maxflow_labels(cutter->network, picks);
    if (flows) {
        seg_maxflow_save_flows(cutter->network, flows);
    }
    cutter->has_cut[alpha] = true;
    return SEG_OK;
}

static seg_status cut_move(const seg_solving *run, expander *work, int alpha, size_t known,
                           bool waive)
{
    const size_t mark = seg_arena_used(run->context->arena);
    seg_binary binary;
    seg_cut cut;
    SEG_TRY(seg_move_energy(run, &work->move, &binary));
    if (waive) {
        seg_waive_rims(&work->candidates, alpha, known, &binary);
    }
    seg_add_higher_order(&work->higher_order, alpha, &binary);
    SEG_TRY(seg_cut_binary(run->context, &binary, run->deadline, work->move.picks, &cut));
    seg_arena_rewind(run->context->arena, mark);
    return SEG_OK;
}

/* Leaves the move empty, and `solved` false, if the grid should be cut whole. */
static seg_status cut_candidates(const seg_solving *run, expander *work, int alpha, bool *solved)
{
    seg_move *move = &work->move;
    seg_offer_removals(&work->higher_order, alpha);
    seg_seed_candidates(&work->candidates, alpha);
    if (!cuts_whole_grid(run->energy) &&
        move->count > SEG_MAX(run->energy->graph.node_count / SPARSE_SHARE, FEW_NODES)) {
        /* Several cuts of so many would cost more than one of all. */
        seg_admit_all_candidates(&work->candidates, alpha);
        *solved = true;
        return cut_move(run, work, alpha, 0, false);
    }
    size_t known = 0;
    /* The seeds will at least double. */
    const size_t most = move->count > work->candidates.most / 2 ? 0 : work->candidates.most;
    for (int round = 0; move->count > known && move->count < most; round++) {
        SEG_TRY(cut_move(run, work, alpha, known, true));
        known = move->count;
        if (seg_now() < run->deadline) {
            seg_widen_candidates(&work->candidates, alpha, exp2f((float)round));
        }
    }
    *solved = move->count == known;
    if (!*solved) {
        seg_move_clear(move);
    }
    return SEG_OK;
}

/* Fills the move with the best picks. */
static seg_status expand(const seg_solving *run, expander *work, int alpha)
{
    bool solved = false;
    if (!work->cutter.has_cut[alpha]) {
        SEG_TRY(cut_candidates(run, work, alpha, &solved));
    }
    if (solved) {
        return SEG_OK;
    }
    if (!work->cutter.network) {
        SEG_TRY(create_cutter(run, &work->cutter));
    }
    seg_move *move = &work->move;
    SEG_TRY(cut_grid(run, &work->cutter, alpha, move->picks));
    for (int32_t node = 0; node < (int32_t)run->energy->graph.node_count; node++) {
        if (move->picks[node]) {
            seg_move_add(move, node, run->best.labels[node], alpha);
        }
    }
    memset(move->picks, 1, move->count);
    return SEG_OK;
}

static seg_status create_expander(const seg_solving *run, expander *work)
{
    const size_t most =
        cuts_whole_grid(run->energy) ? 1 + run->energy->graph.node_count / SPARSE_SHARE : SIZE_MAX;
    SEG_TRY(seg_move_create(run, &work->move));
    SEG_TRY(seg_candidates_create(run, &work->move, most, &work->candidates));
    return seg_higher_order_create(run, &work->move, &work->higher_order);
}

seg_status seg_run_expansion(seg_solving *run)
{
    if (needs_warm_up(run->energy) && !run->iterations && !run->best.used[SEG_SOLVER_TRWS]) {
        run->iterations = WARM_UP_ITERATIONS;
        SEG_TRY(seg_run_solver(run, SEG_SOLVER_TRWS));
        run->iterations = 0;
    }
    const int labels = run->energy->labels;
    expander work = {0};
    SEG_TRY(create_expander(run, &work));
    const int turns = labels * seg_iteration_limit(run, MOST_CYCLES);
    for (int turn = 0, idle = 0; !seg_should_stop(run) && turn < turns && idle < labels; turn++) {
        SEG_TRY(expand(run, &work, turn % labels));
        idle++;
        if (seg_move_apply(run, &work.move)) {
            seg_candidates_update(&work.candidates);
            seg_higher_order_update(&work.higher_order);
            idle = 0;
        }
    }
    return SEG_OK;
}
