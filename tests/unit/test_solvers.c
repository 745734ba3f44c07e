/* Each solver against exhaustive search. tiny_solve checks every bound and claim of optimality. */
#include "core/base/numbers.h"
#include "core/discrete/messages.h"
#include "core/simd/dispatch.h"
#include "tests/unit/harness.h"
#include "tests/unit/tiny_energy.h"

enum { SEEDS = 40 };

static void assert_proves(const seg_energy *energy, seg_solver solver)
{
    ck_assert_msg(tiny_solve(energy, solver, nullptr).optimal, "%s", seg_solver_names[solver]);
}

START_TEST(exact_solvers_find_the_minimum)
{
    for (int seed = 0; seed < SEEDS; seed++) {
        const seg_energy binary = tiny_energy(seed, _i, TINY_METRIC, 10, 2);
        const seg_energy convex = tiny_energy(seed, _i, TINY_CONVEX, 6, 4);
        const seg_energy any = tiny_energy(seed, _i, TINY_ANY, 7, 2 + seed / 2 % 2);
        assert_proves(&binary, SEG_SOLVER_MAXFLOW);
        assert_proves(&binary, SEG_SOLVER_QPBO);
        seg_energy lopsided = binary;
        lopsided.smoothness = SEG_SMOOTH_MATRIX;
        lopsided.tables = (const float[]){0.5F, 3, 0.25F, 1};
        assert_proves(&lopsided, SEG_SOLVER_MAXFLOW);
        assert_proves(&convex, SEG_SOLVER_ISHIKAWA);
        assert_proves(&any, SEG_SOLVER_ELIMINATION);
        assert_proves(&any, SEG_SOLVER_AUTO);
    }
}
END_TEST

/* Elimination alone is the reference for the labels that the default rules out before it. */
START_TEST(the_default_rules_out_no_label_of_the_minimum)
{
    int pruned = 0;
    for (int seed = 0; seed < 5 * SEEDS; seed++) {
        const seg_energy energy = tiny_energy(seed, TINY_GRID_8, TINY_ANY, 20, 2 + seed / 2 % 3);
        const seg_solution solution = tiny_solve(&energy, SEG_SOLVER_AUTO, nullptr);
        ck_assert(solution.optimal);
        ck_assert_double_eq_tol(solution.energy,
                                tiny_solve(&energy, SEG_SOLVER_ELIMINATION, nullptr).energy,
                                TINY_TOLERANCE);
        pruned += solution.used[SEG_SOLVER_ELIMINATION];
    }
    ck_assert_int_gt(pruned, SEEDS / 2);
}
END_TEST

START_TEST(qpbo_labels_persist_in_every_minimum)
{
    int persistent = 0;
    for (int seed = 0; seed < 5 * SEEDS; seed++) {
        const seg_energy energy = tiny_energy(seed, _i, TINY_ANY, 9, 2);
        const seg_solution solution = tiny_solve(&energy, SEG_SOLVER_QPBO, nullptr);
        const double minimum = tiny_minimum(&energy);
        uint16_t labels[TINY_MAX_NODES] = {0};
        do {
            for (size_t node = 0;
                 node < energy.graph.node_count && tiny_value(&energy, labels) < minimum + 1e-9;
                 node++) {
                ck_assert(!solution.persistent[node] || solution.labels[node] == labels[node]);
                persistent += solution.persistent[node];
            }
        } while (tiny_next(&energy, labels));
    }
    ck_assert_int_gt(persistent, SEEDS);
}
END_TEST

/* Neighbours want to differ and nodes have little preference, so roof duality alone labels none. */
static seg_energy frustrated_energy(int seed, int nodes)
{
    static const float repulsive[] = {9, 0, 0, 9};
    seg_energy energy = tiny_energy(2 * (uint64_t)seed, TINY_GRAPH, TINY_METRIC, nodes, 2);
    energy.smoothness = SEG_SMOOTH_MATRIX;
    energy.tables = repulsive;
    return energy;
}

START_TEST(probing_proves_and_improving_escapes_local_minima)
{
    int proven = 0;
    int trapped = 0;
    int escaped = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
        const seg_energy small = frustrated_energy(seed, 6);
        const seg_energy larger = frustrated_energy(seed, TINY_MAX_NODES);
        proven += tiny_solve(&small, SEG_SOLVER_QPBO, nullptr).optimal;
        const seg_solution stuck = tiny_solve(&larger, SEG_SOLVER_ICM, nullptr);
        const double energy = tiny_solve(&larger, SEG_SOLVER_QPBO, stuck.labels).energy;
        ck_assert_double_le(energy, stuck.energy);
        trapped += stuck.energy > tiny_minimum(&larger) + TINY_TOLERANCE;
        escaped += energy < stuck.energy - TINY_TOLERANCE;
    }
    ck_assert_int_gt(proven, SEEDS * 3 / 4);
    ck_assert_int_gt(escaped, trapped / 2);
}
END_TEST

START_TEST(annealing_finds_the_minimum_of_frustrated_energies)
{
    for (int seed = 0; seed < SEEDS; seed++) {
        const seg_energy energy = frustrated_energy(seed, 10);
        ck_assert_double_eq_tol(tiny_solve(&energy, SEG_SOLVER_ANNEALING, nullptr).energy,
                                tiny_minimum(&energy), TINY_TOLERANCE);
    }
}
END_TEST

START_TEST(no_solver_raises_the_energy_or_overstates_its_bound)
{
    static const seg_solver solvers[] = {
        SEG_SOLVER_FUSION,    SEG_SOLVER_TRWS,      SEG_SOLVER_BP,  SEG_SOLVER_ICM,
        SEG_SOLVER_ANNEALING, SEG_SOLVER_EXPANSION, SEG_SOLVER_SWAP};
    for (int seed = 0; seed < SEEDS; seed++) {
        const tiny_prior prior = seed / 2 % TINY_PRIORS;
        const seg_energy energy = tiny_energy(seed, _i, prior, 6, 4);
        const uint16_t *start = tiny_random_labels(seed, &energy);
        for (size_t index = 0; index < SEG_COUNT(solvers) - (prior == TINY_ANY ? 2 : 0); index++) {
            ck_assert_double_le(tiny_solve(&energy, solvers[index], start).energy,
                                tiny_value(&energy, start) + 1e-9);
        }
    }
}
END_TEST

START_TEST(belief_propagation_is_exact_on_forests)
{
    for (int seed = 0; seed < SEEDS; seed++) {
        const seg_energy energy = tiny_energy(seed, TINY_FOREST, _i, 5, 5);
        assert_proves(&energy, SEG_SOLVER_BP);
        assert_proves(&energy, SEG_SOLVER_TRWS);
        const float *marginals = tiny_solve(&energy, SEG_SOLVER_SUM_PRODUCT, nullptr).marginals;
        double sums[5][5] = {{0}};
        double total = 0;
        uint16_t labels[TINY_MAX_NODES] = {0};
        do {
            const double share = exp(-tiny_value(&energy, labels));
            total += share;
            for (int node = 0; node < 5; node++) {
                sums[node][labels[node]] += share;
            }
        } while (tiny_next(&energy, labels));
        for (int state = 0; state < 5 * 5; state++) {
            ck_assert_double_eq_tol(marginals[state], sums[state / 5][state % 5] / total, 1e-5);
        }
    }
}
END_TEST

START_TEST(fast_messages_match_the_quadratic_ones)
{
    for (int seed = 0; seed < 2 * SEEDS; seed++) {
        const int count = 1 + seed;
        seg_energy energy = tiny_energy(seed, TINY_GRID_4, _i, 1, count);
        const float weight = seed % 7 * 0.05F;
        energy.weights = &weight;
        seg_energy plain = energy;
        plain.smoothness = SEG_SMOOTH_MATRIX;
        float padded[4 * SEEDS];
        float *costs = padded + SEG_MESSAGE_REACH;
        for (size_t label = 0; label < SEG_COUNT(padded); label++) {
            padded[label] = SEG_NO_LABEL;
        }
        memcpy(costs, energy.costs, count * sizeof *costs);
        const float least = costs[seg_cheapest(costs, count)];
        for (int sums = 0; sums < 2; sums++) {
            float messages[2][4 * SEEDS] = {{0}};
            const seg_link link = {1, 0};
            const typeof(&seg_sum_message) send = sums ? seg_sum_message : seg_minimum_message;
            const float fast = send(&energy, 0, link, costs, least, messages[0]);
            double error = fabsf(fast - send(&plain, 0, link, costs, least, messages[1]));
            for (int label = 0; label < count; label++) {
                error += fabsf(messages[0][label] - messages[1][label]) / (float)count;
            }
            ck_assert_double_lt(error, TINY_TOLERANCE);
        }
    }
}
END_TEST

/* Elimination shares no code with the sweeps. */
START_TEST(sweeps_are_exact_on_every_instruction_set)
{
    for (int seed = 0; seed < SEEDS && seg_use_isa(_i); seed++) {
        const seg_energy energy =
            tiny_energy(seed, TINY_FOREST, seed / 2 % TINY_PRIORS, 20, 7 + seed);
        const double minimum = tiny_solve(&energy, SEG_SOLVER_ELIMINATION, nullptr).energy;
        const seg_solution bounded = tiny_solve(&energy, SEG_SOLVER_TRWS, nullptr);
        ck_assert_double_eq_tol(tiny_solve(&energy, SEG_SOLVER_BP, nullptr).energy, minimum,
                                TINY_TOLERANCE);
        ck_assert_double_eq_tol(bounded.energy, minimum, TINY_TOLERANCE);
        ck_assert_double_eq_tol(bounded.lower_bound, minimum, TINY_TOLERANCE);
    }
}
END_TEST

START_TEST(a_solver_that_does_not_fit_says_why)
{
    const seg_energy frustrated = frustrated_energy(0, 8);
    const seg_energy dense = frustrated_energy(0, 120);
    seg_energy potts = tiny_energy(0, TINY_GRID_4, TINY_METRIC, 8, 3);
    potts.smoothness = SEG_SMOOTH_POTTS;
    assert_ok(seg_energy_fill_table(context, &potts));
    seg_energy costly = potts;
    costly.label_cost = 1;
    const struct {
        const seg_energy *energy;
        seg_solver solver;
        const char *reason;
    } cases[] = {
        {&frustrated, SEG_SOLVER_MAXFLOW, "submodular"},
        {&frustrated, SEG_SOLVER_EXPANSION, "submodular"},
        {&frustrated, SEG_SOLVER_SWAP, "submodular"},
        {&frustrated, SEG_SOLVER_ISHIKAWA, "submodular"},
        {&potts, SEG_SOLVER_MAXFLOW, "3 labels"},
        {&potts, SEG_SOLVER_QPBO, "3 labels"},
        {&potts, SEG_SOLVER_ISHIKAWA, "convex"},
        {&costly, SEG_SOLVER_TRWS, "label costs"},
        {&dense, SEG_SOLVER_ELIMINATION, "tree-width"},
    };
    for (size_t index = 0; index < SEG_COUNT(cases); index++) {
        const seg_solve_settings settings = {cases[index].solver, .time_limit = 1000};
        seg_solution solution;
        assert_fails(seg_solve(context, cases[index].energy, &settings, &solution), SEG_INVALID,
                     cases[index].reason);
    }
}
END_TEST

START_TEST(every_solver_obeys_its_memory_bound_time_limit_and_cancelling)
{
    const int labels = _i == SEG_SOLVER_MAXFLOW || _i == SEG_SOLVER_QPBO ? 2 : 4;
    const seg_energy energy = tiny_energy(2, TINY_GRID_8, TINY_CONVEX, 3000, labels);
    const seg_solution full = tiny_solve(&energy, _i, nullptr);
    seg_solve_settings settings = {_i, .time_limit = 0};
    seg_solution solution;
    assert_ok(seg_solve(context, &energy, &settings, &solution));
    ck_assert(solution.timed_out || solution.optimal);
    ck_assert_double_le(solution.lower_bound, full.energy + TINY_TOLERANCE);
    ck_assert_double_eq_tol(solution.energy, tiny_value(&energy, solution.labels), TINY_TOLERANCE);

    static const atomic_bool cancel = true;
    context->cancel = &cancel;
    settings.time_limit = 1000;
    ck_assert_int_eq(seg_solve(context, &energy, &settings, &solution), SEG_CANCELLED);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, exact_solvers_find_the_minimum, 0, TINY_SHAPES);
    tcase_add_test(tests, the_default_rules_out_no_label_of_the_minimum);
    tcase_add_loop_test(tests, qpbo_labels_persist_in_every_minimum, 0, TINY_SHAPES);
    tcase_add_test(tests, probing_proves_and_improving_escapes_local_minima);
    tcase_add_test(tests, annealing_finds_the_minimum_of_frustrated_energies);
    tcase_add_loop_test(tests, no_solver_raises_the_energy_or_overstates_its_bound, 0, TINY_SHAPES);
    tcase_add_loop_test(tests, belief_propagation_is_exact_on_forests, 0, TINY_PRIORS);
    tcase_add_loop_test(tests, fast_messages_match_the_quadratic_ones, 0, TINY_ANY);
    tcase_add_loop_test(tests, sweeps_are_exact_on_every_instruction_set, 0, SEG_ISA_COUNT);
    tcase_add_test(tests, a_solver_that_does_not_fit_says_why);
    tcase_add_loop_test(tests, every_solver_obeys_its_memory_bound_time_limit_and_cancelling, 0,
                        SEG_SOLVER_COUNT);
}
