#include "core/discrete/energy.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/numbers.h"

enum { WEIGHTS_SAMPLED = 1 << 13 };

seg_status seg_energy_fill_table(seg_context *context, seg_energy *energy)
{
    const int labels = energy->labels;
    float *table = seg_allocate(context, (size_t)labels * labels, sizeof *table);
    if (!table) {
        return SEG_NO_MEMORY;
    }
    for (int row = 0; row < labels; row++) {
        for (int column = 0; column < labels; column++) {
            const int gap = abs(row - column);
            const int cost = energy->smoothness == SEG_SMOOTH_POTTS    ? gap > 0
                             : energy->smoothness == SEG_SMOOTH_LINEAR ? gap
                                                                       : gap * gap;
            table[row * labels + column] = SEG_MIN((float)cost, energy->truncation);
        }
    }
    energy->tables = table;
    return SEG_OK;
}

static double largest_finite(const float *values, size_t count)
{
    float largest = 0;
    for (size_t index = 0; index < count; index++) {
        largest = values[index] < SEG_INFINITE_COST ? SEG_MAX(largest, values[index]) : largest;
    }
    return largest;
}

static void replace_infinite(float *values, size_t count, float forbidden)
{
    for (size_t index = 0; index < count; index++) {
        values[index] = values[index] < SEG_INFINITE_COST ? values[index] : forbidden;
    }
}

void seg_energy_forbid(seg_energy *energy, float *costs, float *tables)
{
    const seg_graph *graph = &energy->graph;
    double most = 1 + (double)energy->label_cost * energy->labels;
    for (size_t node = 0; node < graph->node_count; node++) {
        most += largest_finite(seg_node_costs(energy, node), energy->labels);
    }
    double largest = 0;
    size_t entries = 0;
    for (size_t edge = 0; edge < graph->edge_count; edge++) {
        if (edge == 0 || energy->table_starts) {
            const seg_table table = seg_edge_table(energy, edge);
            entries += (size_t)table.rows * table.columns;
            largest = largest_finite(table.values, (size_t)table.rows * table.columns);
        }
        most += largest * energy->weights[edge];
    }
    /* No larger than it must be, since sums with it lose the last digits of other terms. */
    energy->forbidden = exp2(ceil(log2(most)) + 1);
    replace_infinite(costs, graph->node_count * energy->labels, (float)energy->forbidden);
    replace_infinite(tables, tables ? entries : 0, (float)energy->forbidden);
}

double seg_attraction(double neither, double second, double first, double both)
{
    const double attraction = (first + second) - (neither + both);
    /* Equal entries, such as two that forbid their labels, cancel without any rounding. */
    const double size = SEG_MAX(neither, both) == SEG_MAX(first, second)
                            ? fabs(SEG_MIN(first, second)) + fabs(SEG_MIN(neither, both))
                            : SEG_MIN(fabs(first) + fabs(second), fabs(neither) + fabs(both));
    return fabs(attraction) > FLT_EPSILON * size ? attraction : 0;
}

static bool are_whole(const float *values, size_t count)
{
    const float fractionless = 0x1p23F; /* adding it rounds a smaller number */
    seg_ints fractional = {0};
    size_t index = 0;
    for (; index + SEG_LANES <= count; index += SEG_LANES) {
        const seg_floats value = seg_load(values + index);
        const seg_floats size =
            seg_minimum(seg_maximum(value, -value), seg_broadcast(fractionless));
        fractional |= (size + fractionless) - fractionless != size;
    }
    for (; index < count; index++) {
        fractional[0] |= -(values[index] != truncf(values[index]));
    }
    return seg_sum_lanes(__builtin_convertvector(fractional, seg_floats)) == 0;
}

/* Returns the range of the entries that are not forbidden. */
static double inspect_table(const seg_energy *energy, seg_table table, seg_traits *traits)
{
    double least = INFINITY;
    double most = -INFINITY;
    double most_allowed = -INFINITY;
    const int shared = SEG_MIN(table.rows, table.columns);
    for (int a = 0; a < table.rows; a++) {
        const float *row = table.values + (size_t)a * table.columns;
        for (int b = 0; b < table.columns; b++) {
            least = SEG_MIN(least, row[b]);
            most = SEG_MAX(most, row[b]);
            if (energy->forbidden == 0 || row[b] < energy->forbidden) {
                most_allowed = SEG_MAX(most_allowed, row[b]);
            }
            if (a > 0 && b > 0) {
                const float *above = row - table.columns;
                traits->submodular &=
                    seg_attraction(above[b - 1], above[b], row[b - 1], row[b]) >= 0;
            }
            if (a < b && b < shared) {
                const float *other = table.values + (size_t)b * table.columns;
                traits->attractive &= seg_attraction(row[a], row[b], other[a], other[b]) >= 0;
            }
        }
    }
    traits->whole = traits->whole && are_whole(table.values, (size_t)table.rows * table.columns);
    traits->range = SEG_MAX(traits->range, most - least);
    return SEG_MAX(most_allowed - least, 0);
}

seg_traits seg_energy_traits(const seg_energy *energy)
{
    const seg_graph *graph = &energy->graph;
    seg_traits traits = {
        .submodular = true,
        .attractive = true,
        .whole = !seg_is_higher_order(energy) && are_whole(energy->weights, graph->edge_count) &&
                 are_whole(energy->costs, graph->node_count * energy->labels),
    };
    /* A shared table is read once, and an even sample of its weights will do for their mean. */
    const size_t step = energy->table_starts ? 1 : graph->edge_count / WEIGHTS_SAMPLED | 1;
    double range = 0;
    size_t sampled = 0;
    for (size_t edge = 0; edge < graph->edge_count; edge += step, sampled++) {
        if (edge == 0 || energy->table_starts) {
            range = inspect_table(energy, seg_edge_table(energy, edge), &traits);
        }
        traits.typical += range * energy->weights[edge];
    }
    traits.typical /= (double)SEG_MAX(sampled, 1);
    return traits;
}

/* How many members have the label that most have, if they are over half; otherwise no more. */
static int32_t count_majority(const seg_cliques *cliques, size_t clique, const uint16_t *labels)
{
    /* Boyer and Moore's vote. */
    uint16_t leader = 0;
    int32_t lead = 0;
    for (int32_t at = cliques->starts[clique]; at < cliques->starts[clique + 1]; at++) {
        leader = lead == 0 ? labels[cliques->members[at]] : leader;
        lead += labels[cliques->members[at]] == leader ? 1 : -1;
    }
    int32_t votes = 0;
    for (int32_t at = cliques->starts[clique]; at < cliques->starts[clique + 1]; at++) {
        votes += labels[cliques->members[at]] == leader;
    }
    return votes;
}

double seg_higher_order_value(const seg_energy *energy, const uint16_t *labels)
{
    if (!seg_is_higher_order(energy)) {
        return 0;
    }
    double value = 0;
    bool used[SEG_MAX_LABELS] = {false};
    for (size_t node = 0; energy->label_cost > 0 && node < energy->graph.node_count; node++) {
        if (!used[labels[node]]) {
            used[labels[node]] = true;
            value += energy->label_cost;
        }
    }
    const seg_cliques *cliques = &energy->cliques;
    for (size_t clique = 0; clique < cliques->count; clique++) {
        const double size = cliques->starts[clique + 1] - cliques->starts[clique];
        const int32_t votes = count_majority(cliques, clique, labels);
        value += cliques->weight * SEG_MIN(size - votes, cliques->share * size);
    }
    return value;
}

/* For nodes of a grid that have all their edges. Separate sums do not wait for each other. */
SEG_SPECIALISED double run_value(const seg_energy *energy, const uint16_t *labels, seg_run run,
                                 int directions)
{
    double sums[SEG_MAX_DIRECTIONS + 1] = {0};
    for (size_t node = run.start; node < run.end; node++) {
        const float *row = energy->tables + (size_t)labels[node] * energy->labels;
        sums[SEG_MAX_DIRECTIONS] += seg_node_costs(energy, node)[labels[node]];
#pragma GCC unroll 4
        for (int way = 0; way < directions; way++) {
            sums[way] += (double)energy->weights[node * directions + way] *
                         row[labels[node + seg_grid_step(&energy->graph, way)]];
        }
    }
    return sums[0] + sums[1] + sums[2] + sums[3] + sums[SEG_MAX_DIRECTIONS];
}

/* The node's cost, and those of its edges to higher nodes. */
static double node_value(const seg_energy *energy, const uint16_t *labels, int32_t node)
{
    double value = seg_node_costs(energy, node)[labels[node]];
    seg_neighbours near;
    seg_find_neighbours(&energy->graph, node, &near);
    for (int index = 0; index < near.count; index++) {
        const seg_link link = near.links[index];
        value += link.node > node
                     ? seg_link_cost(energy, node, link, labels[node], labels[link.node])
                     : 0;
    }
    return value;
}

double seg_energy_value(const seg_energy *energy, const uint16_t *labels)
{
    const seg_graph *graph = &energy->graph;
    double value = seg_higher_order_value(energy, labels);
    size_t node = 0;
    for (int y = 0; y + 1 < graph->height && graph->width > 1; y++, node += graph->width) {
        const seg_run inner = {node + 1, node + graph->width - 1};
        value += node_value(energy, labels, (int32_t)node) +
                 node_value(energy, labels, (int32_t)inner.end);
        value += graph->directions == 2 ? run_value(energy, labels, inner, 2)
                                        : run_value(energy, labels, inner, 4);
    }
    for (; node < graph->node_count; node++) {
        value += node_value(energy, labels, (int32_t)node);
    }
    return value;
}
