/* Minimum cuts: the exact minimum over x in {0, 1} of
 *     sum_i cost_i x_i  +  sum_ij weight_ij [x_i != x_j].
 * The flow is kept from one solve to the next, so a similar problem is solved much sooner. */
#ifndef SEG_DISCRETE_MAXFLOW_H
#define SEG_DISCRETE_MAXFLOW_H

#include "core/discrete/graph.h"

typedef struct seg_maxflow seg_maxflow;

/* A bound on the memory of a network on this graph. Only its sizes are read. */
size_t seg_maxflow_bytes(const seg_graph *graph);

/* All costs and weights start at 0. It lives in the context's arena. */
seg_status seg_maxflow_create(seg_context *context, const seg_graph *graph, seg_maxflow **network);

/* One weight for each edge, none negative. It forgets the flow and the costs: call it first. */
void seg_maxflow_set_weights(seg_maxflow *network, const float *weights);

/* For each node, the cost of label 1 less that of label 0. Costs must be finite: one beyond the
 * sum of the node's weights is a hard constraint. It keeps the flow. */
void seg_maxflow_set_costs(seg_maxflow *network, const float *costs);

/* Changes one cost, and keeps the flow. */
void seg_maxflow_add_cost(seg_maxflow *network, int32_t node, double change);

/* Replaces the whole problem, counting a negative weight as 0. A grid can start from the `flows`
 * saved after a similar problem; otherwise they are nullptr. */
void seg_maxflow_load(seg_maxflow *network, const double *costs, const double *weights,
                      const float *flows);

/* Of a grid: one number for each edge, in an order that only seg_maxflow_load knows. */
void seg_maxflow_save_flows(const seg_maxflow *network, float *flows);

/* Adds to an edge, not of a grid, a `penalty` for labels (1, 0) at its first and second ends or,
 * if the penalty is negative, its magnitude for (0, 1). It may be infinite. */
void seg_maxflow_add_one_way(seg_maxflow *network, size_t edge, double penalty);

/* Fails only when cancelled. */
seg_status seg_maxflow_solve(seg_context *context, seg_maxflow *network);

/* Gives up at `deadline`, a time by seg_now. The labels are then a guess, and the minimum is a
 * lower bound. */
seg_status seg_maxflow_solve_until(seg_context *context, seg_maxflow *network, double deadline,
                                   bool *finished);

/* After a solve: the minimiser with the fewest ones, a byte for each node. */
void seg_maxflow_labels(const seg_maxflow *network, uint8_t *labels);

/* After a solve: the minimum. It is the value of the flow plus the sum of the negative costs. */
double seg_maxflow_minimum(const seg_maxflow *network);

#endif
