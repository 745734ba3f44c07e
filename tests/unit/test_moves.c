/* Moves leave out most nodes, and must still miss no gain. */
#include "core/base/random.h"
#include "core/discrete/higher_order.h"
#include "tests/unit/harness.h"
#include "tests/unit/tiny_energy.h"

enum { SEEDS = 40 };

static bool is_one_move(seg_solver solver, const uint16_t *from, const uint16_t *to, size_t nodes)
{
    unsigned left = 0;
    unsigned taken = 0;
    int changes = 0;
    for (size_t node = 0; node < nodes; node++) {
        left |= (unsigned)(from[node] != to[node]) << from[node];
        taken |= (unsigned)(from[node] != to[node]) << to[node];
        changes += from[node] != to[node];
    }
    return solver == SEG_SOLVER_ICM    ? changes == 1
           : solver == SEG_SOLVER_SWAP ? __builtin_popcount(left | taken) == 2
                                       : __builtin_popcount(taken) == 1;
}

static void assert_no_move_gains(int seed, const seg_energy *energy, seg_solver solver)
{
    const seg_solution solution = tiny_solve(energy, solver, tiny_random_labels(seed, energy));
    uint16_t labels[TINY_MAX_NODES] = {0};
    double least = INFINITY;
    do {
        if (is_one_move(solver, solution.labels, labels, energy->graph.node_count)) {
            least = fmin(least, tiny_value(energy, labels));
        }
    } while (tiny_next(energy, labels));
    ck_assert_msg(least > solution.energy - TINY_TOLERANCE, "%s, seed %d", seg_solver_names[solver],
                  seed);
}

START_TEST(moves_end_where_no_move_of_their_kind_gains)
{
    for (int seed = 0; seed < 2 * SEEDS; seed++) {
        seg_energy metric = tiny_energy(seed, _i, TINY_METRIC, 8, 3);
        const seg_energy semimetric = tiny_energy(seed, _i, TINY_SEMIMETRIC, 6, 4);
        const seg_energy any = tiny_energy(seed, _i, TINY_ANY, 6, 4);
        assert_no_move_gains(seed, &metric, SEG_SOLVER_EXPANSION);
        assert_no_move_gains(seed, &metric, SEG_SOLVER_FUSION);
        assert_no_move_gains(seed, &semimetric, SEG_SOLVER_SWAP);
        assert_no_move_gains(seed, &any, SEG_SOLVER_ICM);
        tiny_add_higher_order(seed, &metric);
        assert_no_move_gains(seed, &metric, SEG_SOLVER_EXPANSION);
    }
}
END_TEST

/* Sure nodes, few or many, must carry their label across those that mildly prefer the other. Odd
 * seeds add a label cost too small to matter, so that the grid is cut as any graph is. */
START_TEST(expansion_reaches_far_beyond_the_nodes_that_gain)
{
    enum { NODES = 1200 };
    for (int seed = 0; seed < SEEDS; seed++) {
        seg_energy energy = tiny_energy(2 * (uint64_t)seed, _i, TINY_METRIC, NODES, 2);
        seg_random random = {seed};
        float *costs = test_allocate(NODES, 2 * sizeof *costs);
        for (size_t node = 0; node < NODES; node++) {
            costs[2 * node] = seg_random_below(&random, seed % 4 < 2 ? 100 : 5) ? 0 : 20;
            costs[2 * node + 1] = (float)seg_random_uniform(&random, 0, 0.2 + seed * 0.02);
        }
        energy.costs = costs;
        const uint16_t *zeros = test_allocate(NODES, sizeof *zeros);
        const double minimum = tiny_solve(&energy, SEG_SOLVER_MAXFLOW, nullptr).energy;
        energy.label_cost = seed % 2 ? 1e-9F : 0;
        ck_assert_double_eq_tol(tiny_solve(&energy, SEG_SOLVER_EXPANSION, zeros).energy, minimum,
                                TINY_TOLERANCE);
    }
}
END_TEST

static bool whole_expansion_gains(const seg_energy *energy, uint16_t *labels, int alpha)
{
    seg_solving run = {context, energy, seg_energy_traits(energy), .best.labels = labels};
    seg_move move;
    seg_higher_order higher_order;
    seg_binary binary;
    seg_cut cut;
    assert_ok(seg_move_create(&run, &move));
    assert_ok(seg_higher_order_create(&run, &move, &higher_order));
    seg_offer_removals(&higher_order, alpha);
    for (int32_t node = 0; node < (int32_t)energy->graph.node_count; node++) {
        if (labels[node] != alpha && move.places[node] < 0) {
            seg_move_add(&move, node, labels[node], alpha);
        }
    }
    assert_ok(seg_move_energy(&run, &move, &binary));
    seg_add_higher_order(&higher_order, alpha, &binary);
    assert_ok(seg_cut_binary(context, &binary, INFINITY, move.picks, &cut));
    return seg_move_apply(&run, &move) && run.best.energy < -TINY_TOLERANCE;
}

/* Too large to search, and sure enough of most labels that expansion cuts only a part. */
START_TEST(expansion_leaves_no_gain_to_a_cut_of_all_nodes)
{
    enum { NODES = 600, LABELS = 4, STRETCH = 50, CLIQUE = 12 };
    for (int seed = 0; seed < SEEDS; seed++) {
        seg_energy energy = tiny_energy(seed, _i, TINY_METRIC, NODES, LABELS);
        const int32_t nodes = (int32_t)energy.graph.node_count;
        float *costs = seg_duplicate(context, energy.costs, nodes, LABELS * sizeof *costs);
        int32_t *members = test_allocate(nodes, sizeof *members);
        int32_t *starts = test_allocate(nodes, sizeof *starts);
        for (int32_t node = 0; node < nodes; node++) {
            costs[node * LABELS + node / STRETCH % LABELS] -= (float)(seed % 5);
            members[node] = node;
            starts[node] = node * CLIQUE;
        }
        energy.costs = costs;
        energy.label_cost = seed % 3 ? 0 : 10 * (float)seed;
        energy.cliques = (seg_cliques){seed % 4 ? nodes / CLIQUE : 0, starts, members, 0.7F, 0.3F};
        uint16_t *labels = tiny_solve(&energy, SEG_SOLVER_EXPANSION, nullptr).labels;
        for (int alpha = 0; alpha < LABELS; alpha++) {
            ck_assert_msg(!whole_expansion_gains(&energy, labels, alpha), "seed %d", seed);
        }
    }
}
END_TEST

START_TEST(a_late_transcription_takes_the_labels_whole)
{
    const seg_energy energy = tiny_energy(2, TINY_GRID_8, TINY_METRIC, 3000, 4);
    uint16_t *better = tiny_solve(&energy, SEG_SOLVER_EXPANSION, nullptr).labels;
    seg_solving run = {context, &energy, .deadline = 0,
                       .best.labels = tiny_random_labels(0, &energy)};
    run.best.energy = seg_energy_value(&energy, run.best.labels);
    seg_move move;
    assert_ok(seg_move_create(&run, &move));
    seg_transcribe(&run, &move, better);
    ck_assert(run.best.timed_out && move.count == 0);
    ck_assert_mem_eq(run.best.labels, better, energy.graph.node_count * sizeof *better);
    ck_assert_double_eq(run.best.energy, seg_energy_value(&energy, better));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, moves_end_where_no_move_of_their_kind_gains, 0, TINY_SHAPES);
    tcase_add_loop_test(tests, expansion_reaches_far_beyond_the_nodes_that_gain, 0, TINY_GRAPH);
    tcase_add_loop_test(tests, expansion_leaves_no_gain_to_a_cut_of_all_nodes, 0, TINY_GRAPH);
    tcase_add_test(tests, a_late_transcription_takes_the_labels_whole);
}
