/* Which nodes are neighbours: a grid, whose edges are implicit, or a list of edges. */
#ifndef SEG_DISCRETE_GRAPH_H
#define SEG_DISCRETE_GRAPH_H

#include <stdint.h>

#include "core/base/context.h"
#include "core/base/specialised.h"

/* A 4-connected grid has the first two directions, an 8-connected one all four. */
enum { SEG_RIGHT, SEG_DOWN, SEG_DOWN_RIGHT, SEG_DOWN_LEFT, SEG_MAX_DIRECTIONS };

enum {
    SEG_MAX_GRID_LINKS = 2 * SEG_MAX_DIRECTIONS,
    SEG_MAX_EDGES = 1 << 29, /* so that 32 bits can number both ends of each */
};

static const int seg_direction_x[SEG_MAX_DIRECTIONS] = {1, 0, 1, -1};
static const int seg_direction_y[SEG_MAX_DIRECTIONS] = {0, 1, 1, 1};

/* `first` is below `second`. */
typedef struct {
    int32_t first, second;
} seg_edge;

/* An edge as one of its ends sees it: `node` is the other end. */
typedef struct {
    int32_t node, edge;
} seg_link;

/* A grid's nodes are row-major, and its edge from `node` is numbered node * directions + direction.
 * Edges that would leave the grid keep their numbers, and their values are ignored. */
typedef struct {
    size_t node_count, edge_count;
    int width, height, directions; /* all 0 unless it is a grid */
    /* These are nullptr for a grid. */
    const seg_edge *edges;
    const int32_t *link_starts; /* node_count + 1 positions in `links` */
    const seg_link *links;
} seg_graph;

/* A node's edges. A grid's are made in `storage`, so this must not be copied. */
typedef struct {
    const seg_link *links;
    int count;
    seg_link storage[SEG_MAX_GRID_LINKS];
} seg_neighbours;

/* The nodes from `start` up to, but without, `end`. */
typedef struct {
    size_t start, end;
} seg_run;

/* `connectivity` is 4 or 8. */
static inline seg_graph seg_grid_graph(int width, int height, int connectivity)
{
    const size_t nodes = (size_t)width * height;
    return (seg_graph){.node_count = nodes,
                       .edge_count = nodes * (connectivity / 2),
                       .width = width,
                       .height = height,
                       .directions = connectivity / 2};
}

/* The graph keeps `edges`. */
seg_status seg_graph_create(seg_context *context, size_t node_count, const seg_edge *edges,
                            size_t edge_count, seg_graph *graph);

/* Of a graph that is not a grid, its edges included. */
size_t seg_graph_bytes(size_t node_count, size_t edge_count);

/* Fails if there are too many nodes or edges to number. */
seg_status seg_graph_check_size(seg_context *context, size_t node_count, size_t edge_count);

/* Sorts the edges and drops repeats, updating `*count`. `places` gets each one's new number. */
seg_status seg_merge_edges(seg_context *context, seg_edge *edges, size_t *count, int32_t *places);

/* Lists the nodes breadth first, and tells whether the graph is free of cycles. */
seg_status seg_graph_traverse(seg_context *context, const seg_graph *graph, int32_t *order,
                              bool *is_forest);

/* The second answer alone, which for a grid takes no time. */
seg_status seg_graph_is_forest(seg_context *context, const seg_graph *graph, bool *is_forest);

/* How much higher the number of a grid node's neighbour is. */
static inline int32_t seg_grid_step(const seg_graph *graph, int direction)
{
    return seg_direction_y[direction] * graph->width + seg_direction_x[direction];
}

static inline bool seg_grid_holds(const seg_graph *graph, int x, int y)
{
    return x >= 0 && x < graph->width && y >= 0 && y < graph->height;
}

/* The nodes of row `y` that have an edge in `direction`. */
static inline seg_run seg_grid_run(const seg_graph *graph, int y, int direction)
{
    const size_t row = (size_t)y * graph->width;
    if (y + seg_direction_y[direction] >= graph->height) {
        return (seg_run){row, row};
    }
    return (seg_run){row + (seg_direction_x[direction] < 0),
                     row + graph->width - (seg_direction_x[direction] > 0)};
}

static inline void seg_find_neighbours(const seg_graph *graph, int32_t node, seg_neighbours *found)
{
    if (!graph->directions) {
        found->links = graph->links + graph->link_starts[node];
        found->count = graph->link_starts[node + 1] - graph->link_starts[node];
        return;
    }
    const int x = node % graph->width;
    const int y = node / graph->width;
    const int directions = graph->directions;
    int count = 0;
#pragma GCC unroll 4
    for (int direction = 0; direction < SEG_MAX_DIRECTIONS; direction++) {
        if (direction == directions) {
            break;
        }
        const int32_t step = seg_grid_step(graph, direction);
        if (seg_grid_holds(graph, x + seg_direction_x[direction], y + seg_direction_y[direction])) {
            found->storage[count++] = (seg_link){node + step, node * directions + direction};
        }
        if (seg_grid_holds(graph, x - seg_direction_x[direction], y - seg_direction_y[direction])) {
            found->storage[count++] =
                (seg_link){node - step, (node - step) * directions + direction};
        }
    }
    found->links = found->storage;
    found->count = count;
}

#endif
