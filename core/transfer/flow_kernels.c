#include "core/transfer/flow_kernels.h"

#include <math.h>

#include "core/base/specialised.h"
#include "core/simd/vector.h"

enum { MAX_SIDE = 2 * SEG_FLOW_MAX_RADIUS + 1, MAX_LABELS = MAX_SIDE * MAX_SIDE };
enum { COSTS, FROM_LEFT, FROM_RIGHT, FROM_ABOVE, FROM_BELOW };

typedef struct {
    seg_floats x, y;
} shift_lanes;

typedef struct {
    const seg_flow_level *level;
    shift_lanes *shifts; /* for each cell, the centre of its window */
    seg_floats *planes;  /* cells x SEG_FLOW_PLANES x labels */
} network;

static seg_floats load_whole(const int32_t *values)
{
    seg_ints whole;
    memcpy(&whole, values, sizeof whole);
    return __builtin_convertvector(whole, seg_floats);
}

static seg_floats magnitude(seg_floats values)
{
    return seg_maximum(values, -values);
}

static seg_floats jump_cost(const seg_flow_weights *weights, seg_floats jump)
{
    return seg_minimum(weights->smoothness * magnitude(jump), seg_broadcast(weights->jump_limit));
}

SEG_SPECIALISED seg_floats *plane_of(const network *net, int cell, int plane, int side)
{
    return net->planes + ((size_t)cell * SEG_FLOW_PLANES + plane) * side * side;
}

SEG_SPECIALISED void start_cell(const network *net, const seg_flow *flows, int count, int x, int y,
                                int side)
{
    const seg_flow_level *level = net->level;
    const seg_cell_grid grid = level->grid;
    const int cell = y * grid.width + x, radius = side / 2;
    uint8_t source[SEG_SIFT_SIZE];
    memcpy(source, level->source->levels[level->level] + (size_t)cell * SEG_SIFT_SIZE,
           sizeof source);
    int32_t distances[MAX_LABELS][SEG_LANES], centres[2][SEG_LANES];
    for (int lane = 0; lane < SEG_LANES; lane++) {
        const seg_flow *flow = &flows[SEG_MIN(lane, count - 1)];
        const uint8_t *target = flow->target->levels[level->level];
        const seg_shift centre = flow->shifts[cell];
        centres[0][lane] = (int32_t)centre.x;
        centres[1][lane] = (int32_t)centre.y;
        for (int v = 0; v < side; v++) {
#pragma GCC unroll 7
            for (int u = 0; u < side; u++) {
                const size_t match = seg_shifted_cell(grid, x + u - radius, y + v - radius, centre);
                distances[v * side + u][lane] =
                    seg_sift_distance(source, target + match * SEG_SIFT_SIZE);
            }
        }
    }
    const shift_lanes centre = net->shifts[cell] =
        (shift_lanes){load_whole(centres[0]), load_whole(centres[1])};
    seg_floats *costs = plane_of(net, cell, COSTS, side);
    for (int label = 0; label < side * side; label++) {
        const int u = label % side - radius, v = label / side - radius;
        const seg_floats length = magnitude(centre.x + (float)u) + magnitude(centre.y + (float)v);
        costs[label] = seg_minimum(load_whole(distances[label]),
                                   seg_broadcast(level->weights.mismatch_limit)) +
                       level->weights.displacement * length;
    }
    memset(plane_of(net, cell, FROM_LEFT, side), 0,
           sizeof *costs * (SEG_FLOW_PLANES - 1) * side * side);
}

SEG_SPECIALISED void sum_belief(const network *net, int cell, int side, seg_floats *belief)
{
    for (int label = 0; label < side * side; label++) {
        belief[label] = (seg_floats){0};
        for (int plane = 0; plane < SEG_FLOW_PLANES; plane++) {
            belief[label] += plane_of(net, cell, plane, side)[label];
        }
    }
}

/* The least cost of reaching each label along a row of the window. The result is transposed, so
 * that a second pass does the columns. `apart` is the sender's centre less the receiver's. */
SEG_SPECIALISED void spread(const seg_flow_weights *weights, const seg_floats *costs,
                            seg_floats apart, int side, seg_floats *least)
{
    seg_floats jumps[2 * MAX_SIDE - 1];
    for (int step = 1 - side; step < side; step++) {
        jumps[step + side - 1] = jump_cost(weights, apart + (float)step);
    }
    for (int row = 0; row < side; row++, costs += side) {
        for (int to = 0; to < side; to++) {
            seg_floats best = costs[0] + jumps[side - 1 - to];
            for (int from = 1; from < side; from++) {
                best = seg_minimum(best, costs[from] + jumps[from + side - 1 - to]);
            }
            least[to * side + row] = best;
        }
    }
}

SEG_SPECIALISED void send(const network *net, const seg_floats *belief, int sender,
                          int returned_plane, int receiver, int plane, int side)
{
    const seg_floats *returned = plane_of(net, sender, returned_plane, side);
    seg_floats costs[MAX_LABELS], halfway[MAX_LABELS];
    const seg_floats origin = belief[0] - returned[0]; /* keeps the messages small */
    for (int label = 0; label < side * side; label++) {
        costs[label] = belief[label] - returned[label] - origin;
    }
    const shift_lanes from = net->shifts[sender], to = net->shifts[receiver];
    spread(&net->level->weights, costs, from.x - to.x, side, halfway);
    spread(&net->level->weights, halfway, from.y - to.y, side,
           plane_of(net, receiver, plane, side));
}

/* Along reading order when `step` is 1, and against it when -1. */
SEG_SPECIALISED void sweep(const network *net, int step, int side)
{
    const int width = net->level->grid.width, cells = width * net->level->grid.height;
    const int behind[] = {step > 0 ? FROM_LEFT : FROM_RIGHT, step > 0 ? FROM_ABOVE : FROM_BELOW};
    const int ahead[] = {step > 0 ? FROM_RIGHT : FROM_LEFT, step > 0 ? FROM_BELOW : FROM_ABOVE};
    for (int visited = 0; visited < cells; visited++) {
        const int cell = step > 0 ? visited : cells - 1 - visited;
        seg_floats belief[MAX_LABELS];
        sum_belief(net, cell, side, belief);
        if ((visited + 1) % width) {
            send(net, belief, cell, ahead[0], cell + step, behind[0], side);
        }
        if (visited + width < cells) {
            send(net, belief, cell, ahead[1], cell + step * width, behind[1], side);
        }
    }
}

/* Moves the cell's shift to its best label, and returns that label's own cost. */
SEG_SPECIALISED seg_floats decide(const network *net, int cell, int side)
{
    seg_floats belief[MAX_LABELS], least = seg_broadcast(INFINITY), cost = {0};
    sum_belief(net, cell, side, belief);
    shift_lanes *shift = &net->shifts[cell];
    const shift_lanes centre = *shift;
    for (int label = 0; label < side * side; label++) {
        const int u = label % side - side / 2, v = label / side - side / 2;
        const seg_ints better = belief[label] < least;
        least = seg_minimum(least, belief[label]);
        cost = seg_select(better, plane_of(net, cell, COSTS, side)[label], cost);
        shift->x = seg_select(better, centre.x + (float)u, shift->x);
        shift->y = seg_select(better, centre.y + (float)v, shift->y);
    }
    return cost;
}

static seg_floats edge_cost(const network *net, int first, int second)
{
    return jump_cost(&net->level->weights, net->shifts[first].x - net->shifts[second].x) +
           jump_cost(&net->level->weights, net->shifts[first].y - net->shifts[second].y);
}

SEG_SPECIALISED void improve_within(const network *net, seg_flow *flows, int count, int side)
{
    const int width = net->level->grid.width, cells = width * net->level->grid.height;
    for (int cell = 0; cell < cells; cell++) {
        start_cell(net, flows, count, cell % width, cell / width, side);
    }
    for (int pass = 0; pass < 2 * SEG_FLOW_SWEEPS; pass++) {
        sweep(net, pass % 2 ? -1 : 1, side);
    }
    seg_floats energy = {0};
    for (int cell = 0; cell < cells; cell++) {
        energy += decide(net, cell, side);
        energy += edge_cost(net, cell, cell % width ? cell - 1 : cell);
        energy += edge_cost(net, cell, cell >= width ? cell - width : cell);
        for (int lane = 0; lane < count; lane++) {
            flows[lane].shifts[cell] =
                (seg_shift){(int8_t)net->shifts[cell].x[lane], (int8_t)net->shifts[cell].y[lane]};
        }
    }
    for (int lane = 0; lane < count; lane++) {
        flows[lane].energy = energy[lane] / (float)cells;
    }
}

static void improve(const seg_flow_level *level, seg_flow *flows, int count, void *scratch)
{
    shift_lanes *shifts = scratch;
    const size_t cells = seg_cell_count(level->grid);
    const network net = {level, shifts, (seg_floats *)(shifts + cells)};
    switch (level->radius) {
    case 1: improve_within(&net, flows, count, 3); break;
    case 2: improve_within(&net, flows, count, 5); break;
    default: improve_within(&net, flows, count, MAX_SIDE); break;
    }
}

/* The filter overlaps its neighbours', so that a shift of half a coarse cell still matches. */
static void halve(const uint8_t *fine, seg_cell_grid grid, uint8_t *restrict coarse)
{
    enum { TAPS = 4, TOTAL = 64 };
    static const uint8_t binomial[TAPS] = {1, 3, 3, 1};
    for (int y = 0; y < grid.height; y += 2) {
        for (int x = 0; x < grid.width; x += 2) {
            uint16_t sums[SEG_SIFT_SIZE] = {0};
#pragma GCC unroll 16
            for (int tap = 0; tap < TAPS * TAPS; tap++) {
                const size_t cell = seg_nearest_cell(grid, x + tap % TAPS - 1, y + tap / TAPS - 1);
                const uint16_t weight = binomial[tap % TAPS] * binomial[tap / TAPS];
                for (int i = 0; i < SEG_SIFT_SIZE; i++) {
                    sums[i] += weight * fine[cell * SEG_SIFT_SIZE + i];
                }
            }
            for (int i = 0; i < SEG_SIFT_SIZE; i++) {
                *coarse++ = (sums[i] + TOTAL / 2) / TOTAL;
            }
        }
    }
}

const seg_flow_kernels SEG_VARIANT(seg_flow_solver) = {SEG_LANES, improve, halve};
