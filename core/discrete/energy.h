/* The one representation of an energy, which every solver minimises over the labels x:
 *
 *     constant + sum_i cost_i(x_i) + sum_ij weight_ij table_ij(x_i, x_j)
 *              + label_cost * (labels in use) + sum_c clique_c(x)
 *
 * It owns none of its arrays. All their values are finite, and no weight or table is negative. */
#ifndef SEG_DISCRETE_ENERGY_H
#define SEG_DISCRETE_ENERGY_H

#include "core/discrete/graph.h"
#include "core/simd/vector.h"

enum { SEG_MAX_LABELS = 1024 };

typedef enum {
    SEG_SMOOTH_POTTS,     /* min([a != b], truncation) */
    SEG_SMOOTH_LINEAR,    /* min(|a - b|, truncation) */
    SEG_SMOOTH_QUADRATIC, /* min((a - b)^2, truncation) */
    SEG_SMOOTH_MATRIX,    /* any one table */
    SEG_SMOOTH_TABLES,    /* a table for each edge; not on grids */
} seg_smoothness;

/* Robust P^n Potts terms (Kohli, Ladicky and Torr 2009) on groups that share no node. A clique pays
 * `weight` for each member outside its commonest label, for at most `share` of its members. */
typedef struct {
    size_t count;
    const int32_t *starts; /* count + 1 positions in `members` */
    const int32_t *members;
    float weight;
    float share; /* at most a half */
} seg_cliques;

typedef struct {
    seg_graph graph;
    int labels;                   /* the most that a node has */
    const uint16_t *label_counts; /* of each node, with SEG_SMOOTH_TABLES; otherwise nullptr */
    const float *costs;           /* `labels` for each node */
    const float *weights;         /* of each edge */
    seg_smoothness smoothness;
    float truncation;           /* may be infinite */
    const float *tables;        /* rows are the labels of an edge's first end */
    const size_t *table_starts; /* of each edge, with SEG_SMOOTH_TABLES; otherwise nullptr */
    double constant;
    /* 0, or the cost that stands for infinity: no other labelling reaches it, less the constant. */
    double forbidden;
    float label_cost;
    seg_cliques cliques;
} seg_energy;

typedef struct {
    const float *values;
    int rows, columns;
} seg_table;

/* What decides which solvers fit. */
typedef struct {
    bool submodular; /* in the labels' order: for two labels the usual sense, beyond that convex */
    bool attractive; /* every table is submodular on each pair of labels, as a semi-metric is */
    bool whole;      /* all terms are whole numbers */
    double range;    /* the widest of any table */
    double typical;  /* the mean range of an edge's weighted table, forbidden entries aside */
} seg_traits;

/* Gives a Potts, linear or quadratic energy its table. */
seg_status seg_energy_fill_table(seg_context *context, seg_energy *energy);

/* For those who make an energy: costs of this much or more count as infinite. */
#define SEG_INFINITE_COST 1e20

/* Sets `forbidden`, and writes it over every infinite cost or entry. `costs`, none negative, and
 * `tables` are the energy's own. `tables` may be nullptr, and must be unless all weights are 1. */
void seg_energy_forbid(seg_energy *energy, float *costs, float *tables);

seg_traits seg_energy_traits(const seg_energy *energy);

/* The energy without its constant; and the part of it that is label costs and cliques. */
double seg_energy_value(const seg_energy *energy, const uint16_t *labels);
double seg_higher_order_value(const seg_energy *energy, const uint16_t *labels);

/* By how much a 2x2 table prefers agreement, or 0 if that is lost in its entries' rounding. */
double seg_attraction(double neither, double second, double first, double both);

static inline bool seg_is_higher_order(const seg_energy *energy)
{
    return energy->label_cost > 0 || energy->cliques.count > 0;
}

static inline int seg_label_count(const seg_energy *energy, int32_t node)
{
    return energy->label_counts ? energy->label_counts[node] : energy->labels;
}

static inline const float *seg_node_costs(const seg_energy *energy, size_t node)
{
    return energy->costs + node * energy->labels;
}

static inline seg_table seg_edge_table(const seg_energy *energy, size_t edge)
{
    if (!energy->table_starts) {
        return (seg_table){energy->tables, energy->labels, energy->labels};
    }
    const seg_edge ends = energy->graph.edges[edge];
    return (seg_table){energy->tables + energy->table_starts[edge],
                       energy->label_counts[ends.first], energy->label_counts[ends.second]};
}

/* The weighted cost of a link of `node`, when that has label `own` and its neighbour `other`. */
static inline double seg_link_cost(const seg_energy *energy, int32_t node, seg_link link, int own,
                                   int other)
{
    const seg_table table = seg_edge_table(energy, link.edge);
    const int entry = node < link.node ? own * table.columns + other : other * table.columns + own;
    return (double)energy->weights[link.edge] * table.values[entry];
}

static inline void seg_add_scaled(float *sums, float scale, const float *terms, int count)
{
    int index = 0;
    for (; index + SEG_LANES <= count; index += SEG_LANES) {
        seg_store(sums + index, seg_load(sums + index) + scale * seg_load(terms + index));
    }
    for (; index < count; index++) {
        sums[index] += scale * terms[index];
    }
}

/* Adds a link's cost, for each of the node's labels, to `costs`. */
static inline void seg_add_link_costs(const seg_energy *energy, int32_t node, seg_link link,
                                      int other, float *restrict costs)
{
    const seg_table table = seg_edge_table(energy, link.edge);
    const float weight = energy->weights[link.edge];
    if (node > link.node || energy->smoothness < SEG_SMOOTH_MATRIX) {
        seg_add_scaled(costs, weight, table.values + (size_t)other * table.columns, table.columns);
        return;
    }
    for (int label = 0; label < table.rows; label++) {
        costs[label] += weight * table.values[label * table.columns + other];
    }
}

/* The first of the cheapest. */
static inline uint16_t seg_cheapest(const float *costs, int count)
{
    int best = 0;
    float least = costs[0];
    for (int label = 1; label < count; label++) {
        best = costs[label] < least ? label : best;
        least = costs[label] < least ? costs[label] : least;
    }
    return (uint16_t)best;
}

#endif
