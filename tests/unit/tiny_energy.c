#include "tests/unit/tiny_energy.h"

#include "core/base/numbers.h"
#include "core/base/random.h"
#include "tests/unit/harness.h"

static float *random_values(seg_random *random, size_t count, double most, bool whole)
{
    float *values = test_allocate(count, sizeof *values);
    for (size_t index = 0; index < count; index++) {
        const double value = seg_random_uniform(random, 0, most);
        values[index] = (float)(whole ? round(value) : value);
    }
    return values;
}

static seg_graph random_graph(seg_random *random, tiny_shape shape, int nodes)
{
    if (shape == TINY_GRID_4 || shape == TINY_GRID_8) {
        const int width = 1 + (int)seg_random_below(random, SEG_MIN(nodes, 4));
        return seg_grid_graph(width, nodes / width, shape == TINY_GRID_4 ? 4 : 8);
    }
    seg_edge *edges = test_allocate((size_t)nodes * nodes, sizeof *edges);
    size_t count = 0;
    for (int first = 0; first + 1 < nodes; first++) {
        const int parent = first + 1 + (int)seg_random_below(random, nodes - first);
        for (int second = first + 1; second < nodes; second++) {
            if (shape == TINY_FOREST ? second == parent : seg_random_below(random, 2)) {
                edges[count++] = (seg_edge){first, second};
            }
        }
    }
    seg_graph graph;
    assert_ok(seg_graph_create(context, nodes, edges, count, &graph));
    return graph;
}

static void make_tables(seg_random *random, bool whole, seg_energy *energy)
{
    const seg_graph *graph = &energy->graph;
    size_t entries = (size_t)energy->labels * energy->labels;
    energy->smoothness = graph->directions ? SEG_SMOOTH_MATRIX : SEG_SMOOTH_TABLES;
    if (!graph->directions) {
        uint16_t *counts = test_allocate(graph->node_count, sizeof *counts);
        size_t *starts = test_allocate(graph->edge_count, sizeof *starts);
        for (size_t node = 0; node < graph->node_count; node++) {
            counts[node] = energy->labels - (seg_random_below(random, 5) == 0);
        }
        entries = 0;
        for (size_t edge = 0; edge < graph->edge_count; edge++) {
            starts[edge] = entries;
            entries += (size_t)counts[graph->edges[edge].first] * counts[graph->edges[edge].second];
        }
        energy->label_counts = counts;
        energy->table_starts = starts;
    }
    energy->tables = random_values(random, entries, 3, whole);
}

seg_energy tiny_energy(uint64_t seed, tiny_shape shape, tiny_prior prior, int nodes, int labels)
{
    seg_random random = {seed};
    const bool whole = seed % 2;
    seg_energy energy = {.graph = random_graph(&random, shape, nodes), .labels = labels};
    const double strength = seg_random_uniform(&random, 1, 8);
    energy.costs = random_values(&random, energy.graph.node_count * labels, strength, whole);
    energy.weights = random_values(&random, energy.graph.edge_count, 2, whole);
    energy.constant = 5;
    if (prior == TINY_ANY) {
        make_tables(&random, whole, &energy);
        return energy;
    }
    const bool first_kind = seg_random_below(&random, 2);
    energy.smoothness = prior == TINY_METRIC && first_kind       ? SEG_SMOOTH_POTTS
                        : prior == TINY_SEMIMETRIC || first_kind ? SEG_SMOOTH_QUADRATIC
                                                                 : SEG_SMOOTH_LINEAR;
    const int cap = 1 + (int)seg_random_below(&random, labels);
    energy.truncation =
        prior == TINY_CONVEX ? INFINITY : (float)(prior == TINY_METRIC ? cap : cap * cap);
    assert_ok(seg_energy_fill_table(context, &energy));
    return energy;
}

void tiny_add_higher_order(uint64_t seed, seg_energy *energy)
{
    seg_random random = {~seed};
    const int32_t nodes = (int32_t)energy->graph.node_count;
    const size_t kind = seg_random_below(&random, 3);
    energy->label_cost = kind == 0 ? 0 : (float)seg_random_uniform(&random, 0.1, 8);
    if (kind == 1) {
        return;
    }
    int32_t *members = test_allocate(nodes, sizeof *members);
    int32_t *starts = test_allocate(3, sizeof *starts);
    for (int32_t node = 0; node < nodes; node++) {
        members[node] = nodes - 1 - node;
    }
    starts[1] = (int32_t)seg_random_uniform(&random, 0, nodes);
    starts[2] = nodes;
    energy->cliques = (seg_cliques){2, starts, members, (float)seg_random_uniform(&random, 0.1, 4),
                                    (float)seg_random_uniform(&random, 0.1, 0.5)};
}

static double higher_order_value(const seg_energy *energy, const uint16_t *labels)
{
    const seg_cliques *cliques = &energy->cliques;
    double value = 0;
    for (size_t node = 0; energy->label_cost > 0 && node < energy->graph.node_count; node++) {
        size_t first = 0;
        while (labels[first] != labels[node]) {
            first++;
        }
        value += first == node ? energy->label_cost : 0;
    }
    for (size_t clique = 0; clique < cliques->count; clique++) {
        double fewest =
            (double)cliques->share * (cliques->starts[clique + 1] - cliques->starts[clique]);
        for (int label = 0; label < energy->labels; label++) {
            int others = 0;
            for (int at = cliques->starts[clique]; at < cliques->starts[clique + 1]; at++) {
                others += labels[cliques->members[at]] != label;
            }
            fewest = fmin(fewest, others);
        }
        value += cliques->weight * fewest;
    }
    return value;
}

double tiny_value(const seg_energy *energy, const uint16_t *labels)
{
    const seg_graph *graph = &energy->graph;
    double value = energy->constant + higher_order_value(energy, labels);
    for (size_t node = 0; node < graph->node_count; node++) {
        value += energy->costs[node * energy->labels + labels[node]];
    }
    for (int edge = 0; edge < (int)graph->edge_count; edge++) {
        seg_edge ends = {0};
        if (graph->directions) {
            ends.first = edge / graph->directions;
            const int x = ends.first % graph->width + seg_direction_x[edge % graph->directions];
            const int y = ends.first / graph->width + seg_direction_y[edge % graph->directions];
            if (x < 0 || x >= graph->width || y >= graph->height) {
                continue;
            }
            ends.second = y * graph->width + x;
        } else {
            ends = graph->edges[edge];
        }
        const float *table =
            energy->tables + (energy->table_starts ? energy->table_starts[edge] : 0);
        value +=
            (double)energy->weights[edge] *
            table[labels[ends.first] * seg_label_count(energy, ends.second) + labels[ends.second]];
    }
    return value;
}

uint16_t *tiny_random_labels(int seed, const seg_energy *energy)
{
    seg_random random = {seed};
    uint16_t *labels = test_allocate(energy->graph.node_count, sizeof *labels);
    for (int32_t node = 0; node < (int32_t)energy->graph.node_count; node++) {
        labels[node] = seg_random_below(&random, seg_label_count(energy, node));
    }
    return labels;
}

bool tiny_next(const seg_energy *energy, uint16_t *labels)
{
    for (int32_t node = 0; node < (int32_t)energy->graph.node_count; node++) {
        if (++labels[node] < seg_label_count(energy, node)) {
            return true;
        }
        labels[node] = 0;
    }
    return false;
}

double tiny_minimum(const seg_energy *energy)
{
    uint16_t labels[TINY_MAX_NODES] = {0};
    double minimum = INFINITY;
    do {
        minimum = fmin(minimum, tiny_value(energy, labels));
    } while (tiny_next(energy, labels));
    return minimum;
}

seg_solution tiny_solve(const seg_energy *energy, seg_solver solver, const uint16_t *start)
{
    const size_t entries = energy->graph.edge_count * energy->labels * energy->labels;
    seg_arena_set_limit(context->arena,
                        seg_arena_used(context->arena) + seg_solve_bytes(energy, entries, solver));
    seg_solution solution;
    /* Counting its cycles makes expansion begin from `start` itself, with no TRW-S. */
    const int iterations = start && solver == SEG_SOLVER_EXPANSION ? 100 : 0;
    const seg_solve_settings settings = {solver, .time_limit = 1000, iterations, .start = start};
    assert_ok(seg_solve(context, energy, &settings, &solution));
    seg_arena_set_limit(context->arena, SIZE_MAX);

    bool valid = !solution.timed_out;
    for (int32_t node = 0; node < (int32_t)energy->graph.node_count; node++) {
        valid &= solution.labels[node] < seg_label_count(energy, node);
    }
    ck_assert(valid);
    ck_assert_double_eq_tol(solution.energy, tiny_value(energy, solution.labels), TINY_TOLERANCE);
    ck_assert(!solution.optimal || solution.lower_bound == solution.energy);
    if (isfinite(solution.lower_bound) && energy->graph.node_count <= TINY_MAX_NODES) {
        ck_assert_double_le(solution.lower_bound, tiny_minimum(energy) + TINY_TOLERANCE);
    }
    return solution;
}
