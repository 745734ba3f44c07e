/* The default solver: an exact method where the energy's structure has one. Otherwise a relaxation
 * gives a bound and rules labels out, elimination tries to finish the proof, and moves and
 * annealing lower the energy. Each step does nothing once the answer is proven or the time is up.
 */
#include <math.h>

#include "core/base/numbers.h"
#include "core/discrete/solvers.h"

enum {
    SMALL_PROBLEM = 1 << 17,     /* nodes times labels; beyond it annealing seldom beats moves */
    MOST_MATRIX_EDGES = 1 << 20, /* of Ishikawa's graph, when the memory estimate cannot see it */
};

/* Of the time left; the rest is for turning a bound into good labels. */
constexpr double relaxation_share = 0.7;

/* Whether Ishikawa's graph can be ruled out without reading a table. */
static size_t ishikawa_limit(const seg_energy *energy)
{
    const float widest = (float)(energy->labels - 1);
    switch (energy->smoothness) {
    case SEG_SMOOTH_POTTS: return 0;
    case SEG_SMOOTH_LINEAR: return energy->truncation < widest ? 0 : SEG_MAX_ISHIKAWA_EDGES;
    case SEG_SMOOTH_QUADRATIC:
        return energy->truncation < widest * widest ? 0 : SEG_MAX_ISHIKAWA_EDGES;
    default: return MOST_MATRIX_EDGES;
    }
}

size_t seg_automatic_bytes(const seg_energy *energy, size_t table_entries)
{
    if (seg_is_higher_order(energy)) {
        return seg_expansion_bytes(energy);
    }
    const bool attractive = energy->smoothness < SEG_SMOOTH_MATRIX;
    if (attractive && energy->labels <= 2 && energy->graph.width > 1 && energy->graph.height > 1) {
        return seg_binary_cut_bytes(energy);
    }
    const size_t states = energy->graph.node_count * energy->labels;
    const size_t steps[] = {
        seg_passing_bytes(energy),
        seg_elimination_bytes(energy),
        seg_ishikawa_bytes(energy, table_entries, ishikawa_limit(energy)),
        seg_expansion_bytes(energy),
        attractive ? seg_annealing_bytes(energy) : seg_fusion_bytes(energy),
    };
    size_t most = 0;
    for (size_t step = 0; step < SEG_COUNT(steps); step++) {
        most = SEG_MAX(most, steps[step]);
    }
    return most + states * sizeof(float);
}

static seg_status attempt(seg_solving *run, seg_solver solver)
{
    return seg_should_stop(run) ? SEG_OK : seg_run_solver(run, solver);
}

static seg_status relax(seg_solving *run)
{
    const double deadline = run->deadline;
    run->deadline -= (1 - relaxation_share) * (deadline - seg_now());
    SEG_TRY(attempt(run, run->energy->labels == 2 ? SEG_SOLVER_QPBO : SEG_SOLVER_TRWS));
    run->deadline = deadline;
    return SEG_OK;
}

seg_status seg_run_automatic(seg_solving *run)
{
    const seg_energy *energy = run->energy;
    if (seg_is_higher_order(energy)) {
        SEG_TRY(seg_check_fit(run, SEG_SOLVER_EXPANSION));
        return seg_run_solver(run, SEG_SOLVER_EXPANSION);
    }
    bool is_forest = false;
    SEG_TRY(seg_graph_is_forest(run->context, &energy->graph, &is_forest));
    if (is_forest) {
        return seg_run_solver(run, SEG_SOLVER_BP);
    }
    if (energy->labels <= 2 && run->traits.submodular) {
        return seg_run_solver(run, SEG_SOLVER_MAXFLOW);
    }
    const size_t states = energy->graph.node_count * energy->labels;
    run->slacks = seg_allocate_zeroed(run->context, states, sizeof(float));
    run->slack_base = -INFINITY;
    if (!run->slacks) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(relax(run));
    SEG_TRY(attempt(run, SEG_SOLVER_ELIMINATION));
    if (run->traits.submodular && seg_ishikawa_edges(energy) <= ishikawa_limit(energy)) {
        SEG_TRY(attempt(run, SEG_SOLVER_ISHIKAWA));
    }
    const double before = run->best.energy;
    if (energy->labels > 2) {
        SEG_TRY(attempt(run, SEG_SOLVER_ICM));
        SEG_TRY(attempt(run, run->traits.attractive ? SEG_SOLVER_EXPANSION : SEG_SOLVER_FUSION));
    }
    if (!run->traits.attractive || states <= SMALL_PROBLEM) {
        SEG_TRY(attempt(run, SEG_SOLVER_ANNEALING));
    }
    /* A lower energy rules out more labels. */
    return run->best.energy < before ? attempt(run, SEG_SOLVER_ELIMINATION) : SEG_OK;
}
