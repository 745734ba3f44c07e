/* Ishikawa's exact construction (2003, Exact Optimization for Markov Random Fields with Convex
 * Priors), for any tables that are submodular in the labels' order. A node of L labels becomes a
 * column of L - 1 binary nodes, the k-th saying that its label is above k, and infinite one-way
 * penalties keep each column sorted. A table's mixed second differences join two columns:
 * L - 1 edges for a linear prior, and (L - 1)^2 for a quadratic one. */
#include <math.h>

#include "core/base/numbers.h"
#include "core/discrete/binary.h"
#include "core/discrete/solvers.h"

typedef struct {
    uint16_t row, column;
    double weight;
} crossing;

/* What an edge of weight 1 adds between its two columns, and to their costs. */
typedef struct {
    crossing *crossings; /* nullptr only counts them */
    size_t count;
    double costs[2][SEG_MAX_LABELS];
} pattern;

static void find_pattern(seg_table table, pattern *found)
{
    const float *values = table.values;
    const size_t columns = table.columns;
    found->count = 0;
    for (int row = 0; row + 1 < table.rows; row++) {
        found->costs[0][row] = (double)values[(row + 1) * columns] - values[row * columns];
    }
    for (size_t column = 0; column + 1 < columns; column++) {
        found->costs[1][column] = (double)values[column + 1] - values[column];
        for (int row = 0; row + 1 < table.rows; row++) {
            const float *corner = values + row * columns + column;
            const double weight =
                seg_attraction(corner[0], corner[1], corner[columns], corner[columns + 1]) / 2;
            found->costs[0][row] -= weight;
            found->costs[1][column] -= weight;
            if (weight > 0 && found->crossings) {
                found->crossings[found->count] = (crossing){row, column, weight};
            }
            found->count += weight > 0;
        }
    }
}

static size_t column_nodes(const seg_energy *energy)
{
    return energy->graph.node_count * (energy->labels - 1);
}

size_t seg_ishikawa_edges(const seg_energy *energy)
{
    pattern found = {0};
    size_t edges = column_nodes(energy);
    for (size_t edge = 0; edge < energy->graph.edge_count; edge++) {
        if (edge == 0 || energy->table_starts) {
            find_pattern(seg_edge_table(energy, edge), &found);
        }
        edges += found.count;
    }
    return edges;
}

size_t seg_ishikawa_bytes(const seg_energy *energy, size_t table_entries, size_t edge_limit)
{
    const size_t labels = energy->labels;
    const size_t each =
        energy->smoothness == SEG_SMOOTH_LINEAR ? labels - 1 : (labels - 1) * (labels - 1);
    const size_t most =
        column_nodes(energy) +
        (energy->smoothness == SEG_SMOOTH_TABLES ? table_entries : energy->graph.edge_count * each);
    if (energy->smoothness < SEG_SMOOTH_MATRIX && most > edge_limit) {
        return 0;
    }
    const size_t edges = SEG_MIN(most, edge_limit);
    const size_t nodes = SEG_MIN(column_nodes(energy), edge_limit);
    return seg_binary_bytes(nodes, edges) + seg_cut_bytes(nodes, edges) + nodes +
           labels * labels * sizeof(crossing) + energy->graph.node_count * sizeof(uint16_t);
}

static void join_columns(const seg_energy *energy, int32_t node, seg_link link,
                         const pattern *found, seg_binary *binary)
{
    const int32_t height = energy->labels - 1;
    const int32_t ends[2] = {node, link.node};
    const double weight = energy->weights[link.edge];
    for (int end = 0; end < 2; end++) {
        for (int level = 0; level + 1 < seg_label_count(energy, ends[end]); level++) {
            binary->costs[ends[end] * height + level] += weight * found->costs[end][level];
        }
    }
    for (size_t at = 0; at < found->count; at++) {
        const crossing *cross = &found->crossings[at];
        seg_binary_join(binary, node * height + cross->row, link.node * height + cross->column,
                        weight * cross->weight);
    }
}

static void build_columns(const seg_energy *energy, pattern *found, seg_binary *binary)
{
    const int32_t height = energy->labels - 1;
    bool has_pattern = false;
    binary->node_count = column_nodes(energy);
    for (int32_t node = 0; node < (int32_t)energy->graph.node_count; node++) {
        const float *costs = seg_node_costs(energy, node);
        for (int level = 0; level + 1 < seg_label_count(energy, node); level++) {
            const int32_t here = node * height + level;
            binary->costs[here] += (double)costs[level + 1] - costs[level];
            if (level > 0) {
                seg_binary_penalise(binary, here, here - 1, INFINITY);
            }
        }
        seg_neighbours near;
        seg_find_neighbours(&energy->graph, node, &near);
        for (int link = 0; link < near.count; link++) {
            if (near.links[link].node < node) {
                continue;
            }
            if (!has_pattern || energy->table_starts) {
                find_pattern(seg_edge_table(energy, near.links[link].edge), found);
                has_pattern = true;
            }
            join_columns(energy, node, near.links[link], found, binary);
        }
    }
}

seg_status seg_run_ishikawa(seg_solving *run)
{
    seg_context *context = run->context;
    const seg_energy *energy = run->energy;
    const size_t edges = seg_ishikawa_edges(energy);
    if (edges > SEG_MAX_ISHIKAWA_EDGES) {
        return seg_fail(context, SEG_TOO_LARGE,
                        "solver=ishikawa would need a graph of %zu edges, and its limit is %d; use "
                        "solver=auto or trws",
                        edges, SEG_MAX_ISHIKAWA_EDGES);
    }
    pattern found = {.crossings = seg_allocate(context, (size_t)energy->labels * energy->labels,
                                               sizeof(crossing))};
    uint8_t *above = seg_allocate(context, column_nodes(energy), 1);
    uint16_t *labels = seg_allocate_zeroed(context, energy->graph.node_count, sizeof *labels);
    if (!found.crossings || !above || !labels) {
        return SEG_NO_MEMORY;
    }
    seg_binary binary;
    seg_cut cut;
    SEG_TRY(seg_binary_create(context, column_nodes(energy), edges, &binary));
    build_columns(energy, &found, &binary);
    SEG_TRY(seg_cut_binary(context, &binary, run->deadline, above, &cut));
    const double bound = seg_energy_value(energy, labels) + cut.minimum;
    for (size_t node = 0; node < binary.node_count; node++) {
        labels[node / (energy->labels - 1)] += above[node];
    }
    seg_offer_bound(run, bound);
    (cut.finished ? seg_offer_minimum : seg_offer_labels)(run, labels);
    run->best.timed_out |= !cut.finished;
    return SEG_OK;
}
