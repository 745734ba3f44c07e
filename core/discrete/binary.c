#include "core/discrete/binary.h"

#include "core/discrete/maxflow.h"

size_t seg_binary_bytes(size_t nodes, size_t edges)
{
    return nodes * sizeof(double) + edges * (sizeof(seg_edge) + 2 * sizeof(double));
}

size_t seg_cut_bytes(size_t nodes, size_t edges)
{
    const seg_graph sizes = {.node_count = nodes, .edge_count = edges};
    return seg_graph_bytes(nodes, edges) + seg_maxflow_bytes(&sizes);
}

seg_status seg_binary_create(seg_context *context, size_t nodes, size_t edges, seg_binary *binary)
{
    SEG_TRY(seg_graph_check_size(context, nodes, edges));
    *binary = (seg_binary){.costs = seg_allocate_zeroed(context, nodes, sizeof(double)),
                           .edges = seg_allocate(context, edges, sizeof(seg_edge)),
                           .weights = seg_allocate(context, edges, sizeof(double)),
                           .one_way = seg_allocate(context, edges, sizeof(double))};
    return binary->costs && binary->edges && binary->weights && binary->one_way ? SEG_OK
                                                                                : SEG_NO_MEMORY;
}

seg_status seg_cut_binary(seg_context *context, const seg_binary *binary, double deadline,
                          uint8_t *labels, seg_cut *cut)
{
    const size_t mark = seg_arena_used(context->arena);
    seg_graph graph;
    seg_maxflow *network = nullptr;
    SEG_TRY(
        seg_graph_create(context, binary->node_count, binary->edges, binary->edge_count, &graph));
    SEG_TRY(seg_maxflow_create(context, &graph, &network));
    seg_maxflow_load(network, binary->costs, binary->weights, nullptr);
    for (size_t edge = 0; edge < binary->edge_count; edge++) {
        if (binary->one_way[edge] != 0) {
            seg_maxflow_add_one_way(network, edge, binary->one_way[edge]);
        }
    }
    SEG_TRY(seg_maxflow_solve_until(context, network, deadline, &cut->finished));
    seg_maxflow_labels(network, labels);
    cut->minimum = seg_maxflow_minimum(network);
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}
