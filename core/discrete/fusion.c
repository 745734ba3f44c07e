/* Fusion moves (Lempitsky et al. 2010, Fusion Moves for Markov Random Field Optimization): each
 * node keeps its label or takes that of a proposal, and QPBO chooses, so the terms may be anything.
 * The solver proposes each constant labelling, and the present one a label higher and lower.
 * QPBO as a solver is the fusion of all zeros with all ones, with probing. */
#include <math.h>

#include "core/base/numbers.h"
#include "core/discrete/move.h"
#include "core/discrete/qpbo.h"

enum { MOST_CYCLES = 100, QPBO_PATIENCE = 32 };

size_t seg_fusion_bytes(const seg_energy *energy)
{
    const seg_graph *graph = &energy->graph;
    return seg_move_bytes(energy) + seg_qpbo_bytes(graph->node_count, graph->edge_count) +
           graph->node_count * (sizeof(uint16_t) + 1);
}

static seg_status fuse(seg_solving *run, seg_move *move, const uint16_t *proposal, bool *improved)
{
    for (int32_t node = 0; node < (int32_t)run->energy->graph.node_count; node++) {
        if (proposal[node] != run->best.labels[node] &&
            seg_certain_loss(run, move, node, proposal[node]) <= 0) {
            move->picks[move->count] = 0;
            seg_move_add(move, node, run->best.labels[node], proposal[node]);
        }
    }
    const size_t mark = seg_arena_used(run->context->arena);
    seg_binary binary;
    seg_cut cut;
    SEG_TRY(seg_move_energy(run, move, &binary));
    bool submodular = true;
    for (size_t edge = 0; edge < binary.edge_count; edge++) {
        submodular &= binary.weights[edge] > 0;
    }
    SEG_TRY(submodular ? seg_cut_binary(run->context, &binary, run->deadline, move->picks, &cut)
                       : seg_qpbo(run, &binary, (seg_qpbo_settings){.patience = 1}, move->picks,
                                  nullptr, &cut));
    seg_arena_rewind(run->context->arena, mark);
    *improved = seg_move_apply(run, move);
    return SEG_OK;
}

static void propose(const seg_solving *run, int kind, uint16_t *proposal)
{
    const seg_energy *energy = run->energy;
    for (int32_t node = 0; node < (int32_t)energy->graph.node_count; node++) {
        const int own = run->best.labels[node];
        const int label = kind < energy->labels ? kind : kind == energy->labels ? own + 1 : own - 1;
        proposal[node] =
            (uint16_t)(label >= 0 && label < seg_label_count(energy, node) ? label : own);
    }
}

seg_status seg_run_fusion(seg_solving *run)
{
    uint16_t *proposal =
        seg_allocate(run->context, run->energy->graph.node_count, sizeof *proposal);
    if (!proposal) {
        return SEG_NO_MEMORY;
    }
    seg_move move;
    SEG_TRY(seg_move_create(run, &move));
    const int kinds = run->energy->labels + 2;
    const int turns = kinds * seg_iteration_limit(run, MOST_CYCLES);
    for (int turn = 0, idle = 0; !seg_should_stop(run) && turn < turns && idle < kinds; turn++) {
        bool improved = false;
        propose(run, turn % kinds, proposal);
        SEG_TRY(fuse(run, &move, proposal, &improved));
        idle = improved ? 0 : idle + 1;
    }
    return SEG_OK;
}

seg_status seg_run_qpbo(seg_solving *run)
{
    const seg_energy *energy = run->energy;
    const size_t nodes = energy->graph.node_count;
    uint16_t *labels = seg_allocate_zeroed(run->context, nodes, sizeof *labels);
    uint8_t *persistent =
        run->best.persistent ? run->best.persistent : seg_allocate(run->context, nodes, 1);
    if (!labels || !persistent) {
        return SEG_NO_MEMORY;
    }
    seg_move move;
    seg_binary binary;
    seg_cut cut;
    SEG_TRY(seg_move_create(run, &move));
    seg_move_add_all(energy, &move);
    SEG_TRY(seg_move_energy(run, &move, &binary));
    if (seg_should_stop(run)) {
        return SEG_OK;
    }
    for (size_t node = 0; node < nodes; node++) {
        move.picks[node] = (uint8_t)run->best.labels[node];
    }
    const seg_qpbo_settings settings = {true, seg_iteration_limit(run, QPBO_PATIENCE)};
    SEG_TRY(seg_qpbo(run, &binary, settings, move.picks, persistent, &cut));
    const double bound = seg_energy_value(energy, labels) + cut.minimum;
    for (size_t node = 0; node < nodes; node++) {
        labels[node] = move.choices[node].labels[move.picks[node]];
        if (persistent[node]) {
            /* Persistent labels never raise the energy, so the answer can always have them. */
            run->best.labels[node] = labels[node];
        }
        if (run->slacks && energy->labels == 2) {
            run->slacks[2 * node + labels[node]] = 0;
            run->slacks[2 * node + !labels[node]] = persistent[node] ? INFINITY : 0;
        }
    }
    run->best.energy = seg_energy_value(energy, run->best.labels);
    run->slack_base = bound;
    seg_offer_bound(run, bound);
    (cut.finished ? seg_offer_minimum : seg_offer_labels)(run, labels);
    return SEG_OK;
}
