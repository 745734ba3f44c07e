/* Builds, fills and reads the residual network. maxflow.c finds the flow. */
#include "core/discrete/network.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/simd/vector.h"

enum { ARRAYS = 16 }; /* at most, each with its alignment */

size_t seg_diffusion_span(int width)
{
    return SEG_ROUND_UP((size_t)width / 2 + 2, SEG_MAX_LANES);
}

static size_t diffusion_floats(const seg_graph *graph)
{
    const size_t rows = SEG_MIN(SEG_DIFFUSION_ROWS, graph->height + 1);
    return (rows * 2 * (1 + 2 * graph->directions) + 1) * seg_diffusion_span(graph->width);
}

static size_t margin_of(const seg_graph *graph)
{
    return graph->directions ? SEG_ROUND_UP((size_t)graph->width + 1, SEG_ALIGNMENT) : 0;
}

/* An odd number of cache lines, so that the planes do not compete for the cache's sets. */
static size_t padded_count(const seg_graph *graph)
{
    const size_t line = SEG_ALIGNMENT / sizeof(double);
    return SEG_ROUND_UP(graph->node_count + 2 * margin_of(graph), 2 * line) + line;
}

static size_t arc_count(const seg_graph *graph)
{
    return 2 * (graph->directions ? graph->directions * padded_count(graph) : graph->edge_count);
}

static size_t ring_size(const seg_graph *graph)
{
    size_t size = 1;
    while (size <= graph->node_count) {
        size *= 2;
    }
    return size;
}

size_t seg_maxflow_bytes(const seg_graph *graph)
{
    const size_t node = 2 * sizeof(double) + sizeof(int64_t) + sizeof(int32_t) + 1;
    const size_t layout = graph->directions ? diffusion_floats(graph) * sizeof(float)
                                            : 3 * graph->edge_count * sizeof(int32_t);
    return sizeof(seg_maxflow) + padded_count(graph) * node + arc_count(graph) * sizeof(double) +
           2 * ring_size(graph) * sizeof(int32_t) + layout + (size_t)ARRAYS * SEG_ALIGNMENT;
}

/* Zeroed, and returned from past the margin. */
static void *allocate_padded(seg_context *context, const seg_graph *graph, size_t count,
                             size_t size)
{
    char *items = seg_allocate_zeroed(context, count, size);
    return items ? items + margin_of(graph) * size : nullptr;
}

static seg_status lay_out_grid(seg_context *context, seg_maxflow *network)
{
    const seg_graph *graph = &network->graph;
    for (int direction = 0; direction < graph->directions; direction++) {
        network->steps[direction] = seg_grid_step(graph, direction);
        network->steps[direction + graph->directions] = -seg_grid_step(graph, direction);
    }
    network->plane = (ptrdiff_t)padded_count(graph);
    network->rows = seg_allocate_zeroed(context, diffusion_floats(graph), sizeof(float));
    return network->rows ? SEG_OK : SEG_NO_MEMORY;
}

static seg_status pair_arcs(seg_context *context, seg_maxflow *network)
{
    const seg_graph *graph = &network->graph;
    network->arcs = seg_allocate(context, graph->edge_count, sizeof(int32_t));
    network->backs = seg_allocate(context, 2 * graph->edge_count, sizeof(int32_t));
    if (!network->arcs || !network->backs) {
        return SEG_NO_MEMORY;
    }
    const int32_t *starts = graph->link_starts;
    for (int32_t node = 0; node < (int32_t)graph->node_count; node++) {
        for (int32_t arc = starts[node]; arc < starts[node + 1]; arc++) {
            const seg_link link = graph->links[arc];
            if (link.node > node) {
                network->arcs[link.edge] = arc;
            } else {
                network->backs[network->arcs[link.edge]] = arc - starts[node];
                network->backs[arc] = network->arcs[link.edge] - starts[link.node];
            }
        }
    }
    return SEG_OK;
}

seg_status seg_maxflow_create(seg_context *context, const seg_graph *graph, seg_maxflow **network)
{
    SEG_TRY(seg_graph_check_size(context, graph->node_count, graph->edge_count));
    const size_t count = padded_count(graph);
    const seg_maxflow made = {
        .graph = *graph,
        .costs = seg_allocate_zeroed(context, graph->node_count, sizeof(double)),
        .excesses = allocate_padded(context, graph, count, sizeof(double)),
        .residuals = allocate_padded(context, graph, arc_count(graph), sizeof(double)),
        .levels = allocate_padded(context, graph, count, sizeof(int64_t)),
        .parents = allocate_padded(context, graph, count, sizeof(int32_t)),
        .is_active = allocate_padded(context, graph, count, 1),
        .active = seg_allocate(context, ring_size(graph), sizeof(int32_t)),
        .orphans = seg_allocate(context, ring_size(graph), sizeof(int32_t)),
        .ring_size = ring_size(graph),
    };
    *network = seg_duplicate(context, &made, 1, sizeof made);
    if (!*network || !made.costs || !made.excesses || !made.residuals || !made.levels ||
        !made.parents || !made.is_active || !made.active || !made.orphans) {
        return SEG_NO_MEMORY;
    }
    int32_t *parents = made.parents - margin_of(graph);
    for (size_t node = 0; node < count; node++) {
        parents[node] = SEG_NO_PARENT;
    }
    return graph->directions ? lay_out_grid(context, *network) : pair_arcs(context, *network);
}

/* For graphs other than grids. */
static double *reverse_residual(const seg_maxflow *network, size_t edge)
{
    const seg_graph *graph = &network->graph;
    return network->residuals + graph->link_starts[graph->edges[edge].second] +
           network->backs[network->arcs[edge]];
}

static void set_edge(seg_maxflow *network, size_t edge, double weight)
{
    network->residuals[network->arcs[edge]] = *reverse_residual(network, edge) = weight;
}

void seg_maxflow_add_one_way(seg_maxflow *network, size_t edge, double penalty)
{
    network->residuals[network->arcs[edge]] += SEG_MAX(penalty, 0);
    *reverse_residual(network, edge) += SEG_MAX(-penalty, 0);
}

void seg_maxflow_set_weights(seg_maxflow *network, const float *weights)
{
    const seg_graph *graph = &network->graph;
    memset(network->costs, 0, graph->node_count * sizeof(double));
    memset(network->excesses, 0, graph->node_count * sizeof(double));
    for (size_t edge = 0; graph->edges && edge < graph->edge_count; edge++) {
        set_edge(network, edge, weights[edge]);
    }
    for (int y = 0; y < graph->height; y++) {
        for (int direction = 0; direction < graph->directions; direction++) {
            double *forward = seg_forward_arcs(network, direction);
            double *backward = seg_backward_arcs(network, direction);
            const seg_run run = seg_grid_run(graph, y, direction);
            for (size_t node = run.start; node < run.end; node++) {
                forward[node] = backward[node] = weights[node * graph->directions + direction];
            }
        }
    }
}

void seg_maxflow_add_cost(seg_maxflow *network, int32_t node, double change)
{
    network->costs[node] += change;
    network->excesses[node] -= change;
}

void seg_maxflow_set_costs(seg_maxflow *network, const float *costs)
{
    for (size_t node = 0; node < network->graph.node_count; node++) {
        seg_maxflow_add_cost(network, (int32_t)node, costs[node] - network->costs[node]);
    }
}

void seg_maxflow_load(seg_maxflow *network, const double *costs, const double *weights,
                      const float *flows)
{
    const seg_graph *graph = &network->graph;
    for (size_t node = 0; node < graph->node_count; node++) {
        network->costs[node] = costs[node];
        network->excesses[node] = -costs[node];
    }
    if (graph->directions) {
        SEG_PICK_VARIANT(seg_grid_network)->load(network, weights, flows);
        return;
    }
    for (size_t edge = 0; edge < graph->edge_count; edge++) {
        set_edge(network, edge, SEG_MAX(weights[edge], 0));
    }
}

void seg_maxflow_save_flows(const seg_maxflow *network, float *flows)
{
    SEG_PICK_VARIANT(seg_grid_network)->save_flows(network, flows);
}

void seg_maxflow_labels(const seg_maxflow *network, uint8_t *labels)
{
    const int64_t *levels = network->levels;
    const size_t count = network->graph.node_count;
    for (size_t node = 0; node < count; node++) {
        labels[node] = levels[node] > 0;
    }
}

double seg_maxflow_minimum(const seg_maxflow *network)
{
    double minimum = 0;
    for (size_t node = 0; node < network->graph.node_count; node++) {
        minimum -= SEG_MAX(network->excesses[node], 0);
    }
    return minimum;
}
