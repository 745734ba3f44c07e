/* What the solvers share while they work on one energy, and the entry point of each. They improve
 * `best` and raise its bound, so any can follow any other. Energies here are without the constant.
 * None frees its memory: seg_run_solver does. */
#ifndef SEG_DISCRETE_SOLVERS_H
#define SEG_DISCRETE_SOLVERS_H

#include "core/base/random.h"
#include "core/discrete/solve.h"

typedef struct {
    seg_context *context;
    const seg_energy *energy;
    seg_traits traits;
    double deadline; /* by seg_now */
    int iterations;
    seg_random random;
    seg_solution best;
    /* Optional, laid out as the costs are: a labelling that gives a node some label costs at least
     * `slack_base` plus this. TRW-S and QPBO fill it, and elimination drops labels by it. */
    float *slacks;
    double slack_base;
} seg_solving;

/* True once the answer is proven, time is up or the work is cancelled. */
bool seg_should_stop(seg_solving *run);

/* The same, for a loop over nodes: it looks only at some of the steps. */
static inline bool seg_should_stop_at(seg_solving *run, size_t step)
{
    enum { STEPS_PER_POLL = 256 };
    return step % STEPS_PER_POLL == STEPS_PER_POLL - 1 && seg_should_stop(run);
}

/* The caller's limit on iterations, or else `otherwise`. */
static inline int seg_iteration_limit(const seg_solving *run, int otherwise)
{
    return run->iterations ? run->iterations : otherwise;
}

/* Takes the labels if they are better than the best. */
void seg_offer_labels(seg_solving *run, const uint16_t *labels);

/* Takes the bound if it is higher, and notes whether it proves the best labels. */
void seg_offer_bound(seg_solving *run, double bound);

/* For exact solvers: no labelling is better than these. */
void seg_offer_minimum(seg_solving *run, const uint16_t *labels);

/* How far apart rounding can put two values near the best energy. */
double seg_rounding(const seg_solving *run);

/* Fails, saying why, if the solver does not fit the energy. */
seg_status seg_check_fit(const seg_solving *run, seg_solver solver);

/* Runs one solver, which must fit the energy, and frees its memory. */
seg_status seg_run_solver(seg_solving *run, seg_solver solver);

seg_status seg_run_automatic(seg_solving *run);
seg_status seg_run_maxflow(seg_solving *run);
seg_status seg_run_ishikawa(seg_solving *run);
seg_status seg_run_elimination(seg_solving *run); /* idle if its tables would be too large */
seg_status seg_run_qpbo(seg_solving *run);
seg_status seg_run_expansion(seg_solving *run);
seg_status seg_run_swap(seg_solving *run);
seg_status seg_run_fusion(seg_solving *run);
seg_status seg_run_trws(seg_solving *run);
seg_status seg_run_bp(seg_solving *run);
seg_status seg_run_sum_product(seg_solving *run);
seg_status seg_run_icm(seg_solving *run);
seg_status seg_run_annealing(seg_solving *run);

/* Bounds on their memory. */
size_t seg_automatic_bytes(const seg_energy *energy, size_t table_entries);
size_t seg_ishikawa_bytes(const seg_energy *energy, size_t table_entries, size_t edge_limit);
size_t seg_elimination_bytes(const seg_energy *energy);
size_t seg_fusion_bytes(const seg_energy *energy);    /* also of QPBO */
size_t seg_expansion_bytes(const seg_energy *energy); /* also of swap */
size_t seg_binary_cut_bytes(const seg_energy *energy);
size_t seg_annealing_bytes(const seg_energy *energy);
size_t seg_passing_bytes(const seg_energy *energy);

enum { SEG_MAX_ISHIKAWA_EDGES = 1 << 24 };

/* How many edges Ishikawa's graph has. */
size_t seg_ishikawa_edges(const seg_energy *energy);

#endif
