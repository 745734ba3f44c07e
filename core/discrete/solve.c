#include "core/discrete/solve.h"

#include <math.h>

#include "core/discrete/solvers.h"

const char *const seg_solver_names[SEG_SOLVER_COUNT + 1] = {
    [SEG_SOLVER_AUTO] = "auto",
    [SEG_SOLVER_MAXFLOW] = "maxflow",
    [SEG_SOLVER_ISHIKAWA] = "ishikawa",
    [SEG_SOLVER_ELIMINATION] = "elimination",
    [SEG_SOLVER_QPBO] = "qpbo",
    [SEG_SOLVER_EXPANSION] = "expansion",
    [SEG_SOLVER_SWAP] = "swap",
    [SEG_SOLVER_FUSION] = "fusion",
    [SEG_SOLVER_TRWS] = "trws",
    [SEG_SOLVER_BP] = "bp",
    [SEG_SOLVER_SUM_PRODUCT] = "sum_product",
    [SEG_SOLVER_ICM] = "icm",
    [SEG_SOLVER_ANNEALING] = "annealing",
};

static const struct {
    seg_status (*run)(seg_solving *run);
    bool needs_two_labels, needs_submodular, needs_attractive, takes_higher_order;
} solvers[SEG_SOLVER_COUNT] = {
    [SEG_SOLVER_AUTO] = {seg_run_automatic, .takes_higher_order = true},
    [SEG_SOLVER_MAXFLOW] = {seg_run_maxflow, .needs_two_labels = true, .needs_submodular = true},
    [SEG_SOLVER_ISHIKAWA] = {seg_run_ishikawa, .needs_submodular = true},
    [SEG_SOLVER_ELIMINATION] = {.run = seg_run_elimination},
    [SEG_SOLVER_QPBO] = {seg_run_qpbo, .needs_two_labels = true},
    [SEG_SOLVER_EXPANSION] = {seg_run_expansion, .needs_attractive = true,
                              .takes_higher_order = true},
    [SEG_SOLVER_SWAP] = {seg_run_swap, .needs_attractive = true},
    [SEG_SOLVER_FUSION] = {.run = seg_run_fusion},
    [SEG_SOLVER_TRWS] = {.run = seg_run_trws},
    [SEG_SOLVER_BP] = {.run = seg_run_bp},
    [SEG_SOLVER_SUM_PRODUCT] = {.run = seg_run_sum_product},
    [SEG_SOLVER_ICM] = {.run = seg_run_icm},
    [SEG_SOLVER_ANNEALING] = {.run = seg_run_annealing},
};

static size_t working_bytes(const seg_energy *energy, size_t table_entries, seg_solver solver)
{
    switch (solver) {
    case SEG_SOLVER_AUTO: return seg_automatic_bytes(energy, table_entries);
    case SEG_SOLVER_MAXFLOW: return seg_binary_cut_bytes(energy);
    case SEG_SOLVER_ISHIKAWA:
        return seg_ishikawa_bytes(energy, table_entries, SEG_MAX_ISHIKAWA_EDGES);
    case SEG_SOLVER_ELIMINATION: return seg_elimination_bytes(energy);
    case SEG_SOLVER_EXPANSION:
    case SEG_SOLVER_SWAP: return seg_expansion_bytes(energy);
    case SEG_SOLVER_QPBO:
    case SEG_SOLVER_FUSION: return seg_fusion_bytes(energy);
    case SEG_SOLVER_ANNEALING: return seg_annealing_bytes(energy);
    case SEG_SOLVER_TRWS:
    case SEG_SOLVER_BP: return seg_passing_bytes(energy);
    case SEG_SOLVER_SUM_PRODUCT:
        return seg_passing_bytes(energy) +
               energy->graph.node_count * energy->labels * sizeof(float);
    default: return 0;
    }
}

size_t seg_solve_bytes(const seg_energy *energy, size_t table_entries, seg_solver solver)
{
    const size_t small_arrays = SEG_MEBIBYTE / 4;
    return working_bytes(energy, table_entries, solver) +
           energy->graph.node_count * (sizeof(uint16_t) + 1) + small_arrays;
}

seg_status seg_check_fit(const seg_solving *run, seg_solver solver)
{
    const seg_energy *energy = run->energy;
    const char *name = seg_solver_names[solver];
    if (seg_is_higher_order(energy) && !solvers[solver].takes_higher_order) {
        return seg_fail(run->context, SEG_INVALID,
                        "solver=%s takes only pairwise terms; label costs and superpixel terms "
                        "need solver=expansion",
                        name);
    }
    if (solvers[solver].needs_two_labels && energy->labels > 2) {
        return seg_fail(run->context, SEG_INVALID,
                        "solver=%s needs a binary energy, and this one has %d labels; use "
                        "solver=auto or trws",
                        name, energy->labels);
    }
    if (solvers[solver].needs_submodular && !run->traits.submodular && energy->labels > 2) {
        return seg_fail(run->context, SEG_INVALID,
                        "solver=%s needs a smoothness that is convex in the labels' difference, "
                        "such as linear or quadratic without truncation; use solver=auto or trws",
                        name);
    }
    if ((solvers[solver].needs_submodular || solvers[solver].needs_attractive) &&
        !run->traits.attractive) {
        return seg_fail(run->context, SEG_INVALID,
                        "solver=%s needs submodular terms, V(a,a) + V(b,b) <= V(a,b) + V(b,a) as "
                        "in a metric, and an edge here prefers its ends to differ; use solver=auto "
                        "or %s",
                        name, energy->labels > 2 ? "fusion" : "qpbo");
    }
    return SEG_OK;
}

seg_status seg_run_solver(seg_solving *run, seg_solver solver)
{
    const size_t mark = seg_arena_used(run->context->arena);
    run->best.used[solver] = solver != SEG_SOLVER_AUTO;
    SEG_TRY(solvers[solver].run(run));
    seg_arena_rewind(run->context->arena, mark);
    if (!run->best.optimal) {
        /* Moves keep the energy by adding up changes, which lets rounding build up. */
        run->best.energy = seg_energy_value(run->energy, run->best.labels);
        seg_offer_bound(run, -INFINITY);
    }
    return SEG_OK;
}

static seg_status start_solution(seg_context *context, const seg_energy *energy,
                                 const seg_solve_settings *settings, seg_solution *solution)
{
    const size_t nodes = energy->graph.node_count;
    *solution = (seg_solution){.labels = seg_allocate(context, nodes, sizeof(uint16_t)),
                               .lower_bound = -INFINITY};
    bool allocated = solution->labels;
    if (settings->solver == SEG_SOLVER_SUM_PRODUCT) {
        solution->marginals = seg_allocate_zeroed(context, nodes * energy->labels, sizeof(float));
        allocated &= solution->marginals != nullptr;
    } else if (settings->solver == SEG_SOLVER_QPBO) {
        solution->persistent = seg_allocate_zeroed(context, nodes, 1);
        allocated &= solution->persistent != nullptr;
    }
    if (!allocated) {
        return SEG_NO_MEMORY;
    }
    for (int32_t node = 0; node < (int32_t)nodes; node++) {
        solution->labels[node] = settings->start ? settings->start[node]
                                                 : seg_cheapest(seg_node_costs(energy, node),
                                                                seg_label_count(energy, node));
    }
    solution->energy = seg_energy_value(energy, solution->labels);
    return SEG_OK;
}

static seg_status check_outcome(const seg_solving *run, seg_solver solver)
{
    const seg_solution *best = &run->best;
    if (solver == SEG_SOLVER_ELIMINATION && !best->optimal && !best->timed_out) {
        return seg_fail(run->context, SEG_INVALID,
                        "solver=elimination needs a graph of small tree-width, and this one's "
                        "tables would be too large; use solver=auto or trws");
    }
    if (run->energy->forbidden > 0 && best->energy >= run->energy->forbidden) {
        return seg_fail(run->context, SEG_INVALID,
                        "solver=%s found no labelling of finite energy: %s",
                        seg_solver_names[solver],
                        best->optimal ? "the zero factors or infinite costs leave none"
                                      : "there may be none, or another solver may find one");
    }
    return SEG_OK;
}

seg_status seg_solve(seg_context *context, const seg_energy *energy,
                     const seg_solve_settings *settings, seg_solution *solution)
{
    const double milliseconds = 1000;
    SEG_TRY(seg_graph_check_size(context, energy->graph.node_count, energy->graph.edge_count));
    seg_solving run = {.context = context,
                       .energy = energy,
                       .deadline = seg_now() + settings->time_limit * milliseconds,
                       .iterations = settings->iterations,
                       .random = {settings->seed}};
    run.traits = seg_energy_traits(energy);
    SEG_TRY(seg_check_fit(&run, settings->solver));
    SEG_TRY(start_solution(context, energy, settings, &run.best));
    SEG_TRY(seg_run_solver(&run, settings->solver));
    SEG_TRY(seg_check_cancel(context));
    SEG_TRY(check_outcome(&run, settings->solver));
    *solution = run.best;
    solution->timed_out &= !solution->optimal;
    solution->lower_bound = solution->optimal ? solution->energy : solution->lower_bound;
    solution->energy += energy->constant;
    solution->lower_bound += energy->constant;
    return SEG_OK;
}
