/* The max-flow on grids too large to search, against shortest augmenting paths on a matrix. */
#include "core/base/numbers.h"
#include "core/base/random.h"
#include "core/discrete/maxflow.h"
#include "core/simd/dispatch.h"
#include "tests/unit/harness.h"

/* Fills `reached` with each node's predecessor from the source, which is node `count` - 2. */
static void search(const int *capacities, int count, int *reached, int *queue)
{
    memset(reached, -1, count * sizeof *reached);
    queue[0] = reached[count - 2] = count - 2;
    for (int next = 0, end = 1; next < end && reached[count - 1] < 0; next++) {
        for (int node = 0; node < count; node++) {
            if (reached[node] < 0 && capacities[queue[next] * count + node] > 0) {
                reached[node] = queue[next];
                queue[end++] = node;
            }
        }
    }
}

static int reference_cut(const seg_graph *graph, const float *costs, const float *weights,
                         uint8_t *labels)
{
    const int count = (int)graph->node_count + 2;
    const int source = count - 2;
    const int sink = count - 1;
    int *capacities = test_allocate((size_t)count * count, sizeof(int));
    int *reached = test_allocate(count, sizeof(int));
    int *queue = test_allocate(count, sizeof(int));
    int minimum = 0;
    for (int node = 0; node < source; node++) {
        capacities[costs[node] < 0 ? source * count + node : node * count + sink] =
            (int)fabsf(costs[node]);
        minimum += SEG_MIN((int)costs[node], 0);
        seg_neighbours near;
        seg_find_neighbours(graph, node, &near);
        for (int link = 0; link < near.count; link++) {
            capacities[node * count + near.links[link].node] += (int)weights[near.links[link].edge];
        }
    }
    for (search(capacities, count, reached, queue); reached[sink] >= 0;
         search(capacities, count, reached, queue)) {
        int flow = INT32_MAX;
        for (int node = sink; node != source; node = reached[node]) {
            flow = SEG_MIN(flow, capacities[reached[node] * count + node]);
        }
        for (int node = sink; node != source; node = reached[node]) {
            capacities[reached[node] * count + node] -= flow;
            capacities[node * count + reached[node]] += flow;
        }
        minimum += flow;
    }
    for (int node = 0; node < source; node++) {
        labels[node] = reached[node] >= 0;
    }
    return minimum;
}

static void check_grid(seg_random *random, int width, int height, int connectivity)
{
    const seg_graph graph = seg_grid_graph(width, height, connectivity);
    float *weights = test_allocate(graph.edge_count, sizeof *weights);
    float *costs = test_allocate(graph.node_count, sizeof *costs);
    uint8_t *labels = test_allocate(graph.node_count, 1);
    uint8_t *expected = test_allocate(graph.node_count, 1);
    for (size_t edge = 0; edge < graph.edge_count; edge++) {
        weights[edge] = (float)seg_random_below(random, 24 / connectivity);
    }
    const size_t before = seg_arena_used(context->arena);
    seg_maxflow *network = nullptr;
    assert_ok(seg_maxflow_create(context, &graph, &network));
    ck_assert_uint_le(seg_arena_used(context->arena) - before, seg_maxflow_bytes(&graph));
    seg_maxflow_set_weights(network, weights);
    /* Later rounds change fewer costs, and start from the last flow. */
    for (size_t share = 1; share <= 64; share *= 8) {
        for (size_t node = 0; node < graph.node_count; node++) {
            if (seg_random_below(random, share) == 0) {
                costs[node] = (float)seg_random_below(random, 17) - 8;
            }
        }
        seg_maxflow_set_costs(network, costs);
        assert_ok(seg_maxflow_solve(context, network));
        seg_maxflow_labels(network, labels);
        ck_assert_double_eq(seg_maxflow_minimum(network),
                            reference_cut(&graph, costs, weights, expected));
        ck_assert_mem_eq(labels, expected, graph.node_count);
    }
}

START_TEST(grids_match_the_reference_on_every_instruction_set)
{
    static const int sizes[][2] = {{1, 1},   {1, 70}, {2, 55}, {3, 52},
                                   {13, 12}, {31, 4}, {32, 3}, {259, 1}};
    seg_random random = {1};
    for (size_t size = 0; size < SEG_COUNT(sizes) && seg_use_isa(_i); size++) {
        check_grid(&random, sizes[size][0], sizes[size][1], 4);
        check_grid(&random, sizes[size][0], sizes[size][1], 8);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, grids_match_the_reference_on_every_instruction_set, 0,
                        SEG_ISA_COUNT);
}
