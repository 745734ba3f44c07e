/* The exact minimum of a submodular energy of two labels, by one cut (Greig, Porteous and Seheult
 * 1989; Kolmogorov and Zabih 2004, What Energy Functions Can Be Minimized via Graph Cuts?). */
#include "core/base/numbers.h"
#include "core/discrete/maxflow.h"
#include "core/discrete/move.h"

size_t seg_binary_cut_bytes(const seg_energy *energy)
{
    const seg_graph *graph = &energy->graph;
    const size_t grid = seg_maxflow_bytes(graph) + graph->edge_count * sizeof(float);
    const size_t general =
        seg_move_bytes(energy) + seg_cut_bytes(graph->node_count, graph->edge_count);
    return graph->node_count * (sizeof(uint16_t) + 1) + (graph->directions ? grid : general);
}

/* A grid's one table is a multiple of Potts, plus costs at the two ends of each edge. Those costs
 * move the multiple's rounding onto the dearer way to differ, which may dwarf the other. */
static seg_status load_grid(seg_context *context, const seg_energy *energy, seg_maxflow *network)
{
    const seg_graph *graph = &energy->graph;
    const float *table = energy->tables;
    double ends[2] = {0};
    const double potts =
        seg_split_table(table[0], table[1], table[2], table[3], &ends[0], &ends[1]);
    float *scaled = potts == 1 ? nullptr : seg_allocate(context, graph->edge_count, sizeof *scaled);
    if (potts != 1 && !scaled) {
        return SEG_NO_MEMORY;
    }
    for (size_t edge = 0; scaled && edge < graph->edge_count; edge++) {
        scaled[edge] = (float)(SEG_MAX(potts, 0) * energy->weights[edge]);
    }
    const float *weights = scaled ? scaled : energy->weights;
    const int dearer_end = table[1] > table[2];
    seg_maxflow_set_weights(network, weights);
    for (int32_t node = 0; node < (int32_t)graph->node_count; node++) {
        double cost = (double)seg_node_costs(energy, node)[1] - seg_node_costs(energy, node)[0];
        if (ends[0] != 0 || ends[1] != 0) {
            seg_neighbours near;
            seg_find_neighbours(graph, node, &near);
            for (int link = 0; link < near.count; link++) {
                const size_t edge = near.links[link].edge;
                const int end = near.links[link].node < node;
                const double rounding = weights[edge] - potts * energy->weights[edge];
                cost +=
                    ends[end] * energy->weights[edge] + (end == dearer_end ? rounding : -rounding);
            }
        }
        seg_maxflow_add_cost(network, node, cost);
    }
    return SEG_OK;
}

static seg_status cut_grid(seg_solving *run, uint8_t *picks, seg_cut *cut)
{
    seg_maxflow *network = nullptr;
    SEG_TRY(seg_maxflow_create(run->context, &run->energy->graph, &network));
    SEG_TRY(load_grid(run->context, run->energy, network));
    SEG_TRY(seg_maxflow_solve_until(run->context, network, run->deadline, &cut->finished));
    seg_maxflow_labels(network, picks);
    cut->minimum = seg_maxflow_minimum(network);
    return SEG_OK;
}

static seg_status cut_graph(seg_solving *run, uint8_t *picks, seg_cut *cut)
{
    seg_move move;
    seg_binary binary;
    SEG_TRY(seg_move_create(run, &move));
    seg_move_add_all(run->energy, &move);
    SEG_TRY(seg_move_energy(run, &move, &binary));
    return seg_cut_binary(run->context, &binary, run->deadline, picks, cut);
}

seg_status seg_run_maxflow(seg_solving *run)
{
    const seg_energy *energy = run->energy;
    const size_t nodes = energy->graph.node_count;
    uint16_t *labels = seg_allocate_zeroed(run->context, nodes, sizeof *labels);
    uint8_t *picks = seg_allocate_zeroed(run->context, nodes, 1);
    if (!labels || !picks) {
        return SEG_NO_MEMORY;
    }
    seg_cut cut = {.finished = true};
    if (energy->labels == 2) {
        SEG_TRY((energy->graph.directions ? cut_grid : cut_graph)(run, picks, &cut));
    }
    if (!cut.finished) {
        seg_offer_bound(run, seg_energy_value(energy, labels) + cut.minimum);
        run->best.timed_out = true;
    }
    for (int32_t node = 0; node < (int32_t)nodes; node++) {
        labels[node] = SEG_MIN(picks[node], seg_label_count(energy, node) - 1);
    }
    (cut.finished ? seg_offer_minimum : seg_offer_labels)(run, labels);
    return SEG_OK;
}
