/* Minimises an energy, with a named solver or with those that its structure calls for. */
#ifndef SEG_DISCRETE_SOLVE_H
#define SEG_DISCRETE_SOLVE_H

#include "core/discrete/energy.h"

typedef enum {
    SEG_SOLVER_AUTO,
    SEG_SOLVER_MAXFLOW,
    SEG_SOLVER_ISHIKAWA,
    SEG_SOLVER_ELIMINATION,
    SEG_SOLVER_QPBO,
    SEG_SOLVER_EXPANSION,
    SEG_SOLVER_SWAP,
    SEG_SOLVER_FUSION,
    SEG_SOLVER_TRWS,
    SEG_SOLVER_BP,
    SEG_SOLVER_SUM_PRODUCT,
    SEG_SOLVER_ICM,
    SEG_SOLVER_ANNEALING,
    SEG_SOLVER_COUNT,
} seg_solver;

/* nullptr-ended. */
extern const char *const seg_solver_names[SEG_SOLVER_COUNT + 1];

typedef struct {
    seg_solver solver;
    double time_limit; /* in seconds, after which the best labels so far are the answer */
    int iterations;    /* the most sweeps or cycles of moves; 0 leaves it to the solver */
    uint64_t seed;
    const uint16_t *start; /* the labels to improve on; nullptr for each node's cheapest */
} seg_solve_settings;

/* Its arrays are in the context's arena. */
typedef struct {
    uint16_t *labels;
    double energy;
    double lower_bound; /* minus infinity if the solver has none */
    bool optimal;       /* proven, up to the rounding of single-precision terms */
    bool timed_out;     /* only then can another run give another answer */
    bool used[SEG_SOLVER_COUNT];
    float *marginals;    /* from sum-product, laid out as the costs are; otherwise nullptr */
    uint8_t *persistent; /* from QPBO, whether every minimum has the node's label; else nullptr */
} seg_solution;

/* A bound on the memory that seg_solve needs. It reads no array, so `energy` may hold only sizes;
 * `table_entries` counts those of all tables. */
size_t seg_solve_bytes(const seg_energy *energy, size_t table_entries, seg_solver solver);

/* Fails, saying why, if the solver does not fit the energy, or finds no labelling that is not
 * forbidden. */
seg_status seg_solve(seg_context *context, const seg_energy *energy,
                     const seg_solve_settings *settings, seg_solution *solution);

#endif
