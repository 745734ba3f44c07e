/* The max-flow's passes over a whole grid.
 *
 * Diffusion is over-relaxed coordinate descent on sum_i excess_i^2: each edge in turn levels the
 * excesses at its ends, as far as its capacity lets it. At that minimum, which is the dual of total
 * variation denoising, the excesses' signs are a minimum cut (Chambolle 2005, Total Variation
 * Minimization and a Class of Binary MRF Models). A few dozen sweeps have no branches, fill every
 * lane, and leave the search a small part of its work. They only propose a flow, so they can be in
 * single precision without making the cut inexact.
 *
 * Even and odd columns are stored apart, so that the edges in one vector share no node. All sweeps
 * move down the grid together, each a row behind the last, in a ring of rows that stays in cache.
 */
#include "core/base/numbers.h"
#include "core/discrete/network.h"
#include "core/simd/vector.h"

/* The share of the difference between two excesses that an edge moves. A half levels them. */
constexpr float over_relaxed = 0.96F;
constexpr float levelling = 0.5F;

typedef struct {
    seg_maxflow *network;
    size_t span;
    int directions;
} diffusion;

/* A half row is its excesses and then, for each direction, residuals and whole capacities. */
static inline float *half_row(const diffusion *work, int y, int parity)
{
    const size_t index = (size_t)(y % SEG_DIFFUSION_ROWS) * 2 + parity;
    return work->network->rows + SEG_MAX_LANES + index * (1 + 2 * work->directions) * work->span;
}

static void gather_row(const diffusion *work, int y)
{
    const seg_maxflow *network = work->network;
    for (int parity = 0; parity < 2; parity++) {
        const size_t start = (size_t)y * network->graph.width + parity;
        const size_t count = (network->graph.width + 1 - parity) / 2;
        float *excesses = half_row(work, y, parity);
        for (size_t x = 0; x < count; x++) {
            excesses[x] = (float)network->excesses[start + 2 * x];
        }
        for (int direction = 0; direction < work->directions; direction++) {
            const double *forward = seg_forward_arcs(network, direction) + start;
            const double *backward = seg_backward_arcs(network, direction) + start;
            float *restrict residuals = excesses + (1 + 2 * direction) * work->span;
            float *restrict capacities = residuals + work->span;
            for (size_t x = 0; x < count; x++) {
                residuals[x] = (float)forward[2 * x];
                capacities[x] = (float)(forward[2 * x] + backward[2 * x]);
            }
        }
    }
}

static inline void relax_edges(float *tails, float *heads, float *residuals, size_t span,
                               float share)
{
    for (size_t x = 0; x < span; x += SEG_LANES) {
        const seg_floats tail = seg_load(tails + x);
        const seg_floats head = seg_load(heads + x);
        const seg_floats before = seg_load(residuals + x);
        const seg_floats wanted = before - (tail - head) * share;
        const seg_floats after =
            seg_minimum(seg_maximum(wanted, seg_broadcast(0)), seg_load(residuals + span + x));
        seg_store(residuals + x, after);
        seg_store(tails + x, tail - (before - after));
        seg_store(heads + x, head + (before - after));
    }
}

/* An edge that leaves the grid has no capacity, so it changes nothing that it points at. */
static void relax_row(const diffusion *work, int y, float share)
{
    float *const halves[2][2] = {{half_row(work, y, 0), half_row(work, y, 1)},
                                 {half_row(work, y + 1, 0), half_row(work, y + 1, 1)}};
    for (int direction = 0; direction < work->directions; direction++) {
        for (int parity = 0; parity < 2; parity++) {
            const int column = parity + seg_direction_x[direction];
            float *tails = halves[0][parity];
            float *heads = halves[seg_direction_y[direction]][column & 1] + (column + 2) / 2 - 1;
            relax_edges(tails, heads, tails + (1 + 2 * direction) * work->span, work->span, share);
        }
    }
}

static inline double proposed_residual(float residual, float capacity, double exact_capacity)
{
    /* Dropping the bits below the capacity's last keeps sums of whole weights exact. */
    const float rounded = (residual + capacity) - capacity;
    const double within = SEG_MIN((double)rounded, exact_capacity);
    return (double)rounded == (double)capacity ? exact_capacity : within;
}

static void scatter_row(const diffusion *work, int y)
{
    const seg_maxflow *network = work->network;
    enum { BLOCK = 256 };
    for (int direction = 0; direction < work->directions; direction++) {
        const size_t offset = (1 + 2 * direction) * work->span;
        for (int x = 0; x < network->graph.width; x += BLOCK) {
            const size_t count = SEG_MIN(BLOCK, network->graph.width - x);
            const size_t start = (size_t)y * network->graph.width + x;
            const float *even = half_row(work, y, 0) + offset + x / 2;
            const float *odd = half_row(work, y, 1) + offset + x / 2;
            float residuals[BLOCK] = {0};
            double flows[BLOCK];
            for (size_t pair = 0; pair < (count + 1) / 2; pair++) {
                residuals[2 * pair] = even[pair];
                residuals[2 * pair + 1] = odd[pair];
            }
            double *restrict forward = seg_forward_arcs(network, direction) + start;
            double *restrict backward = seg_backward_arcs(network, direction) + start;
            double *excesses = network->excesses + start;
            for (size_t node = 0; node < count; node++) {
                const double capacity = forward[node] + backward[node];
                const double after = proposed_residual(residuals[node], (float)capacity, capacity);
                flows[node] = forward[node] - after;
                forward[node] = after;
                backward[node] = capacity - after;
                excesses[node] -= flows[node];
            }
            excesses += network->steps[direction];
            for (size_t node = 0; node < count; node++) {
                excesses[node] += flows[node];
            }
        }
    }
}

static void diffuse(seg_maxflow *network)
{
    const seg_graph *graph = &network->graph;
    const diffusion work = {network, seg_diffusion_span(graph->width), graph->directions};
    const int last = SEG_DIFFUSION_SWEEPS - 1;
    gather_row(&work, 0);
    for (int front = 0; front < graph->height + last; front++) {
        if (front + 1 < graph->height) {
            gather_row(&work, front + 1);
        }
        for (int y = SEG_MIN(front, graph->height - 1); y >= SEG_MAX(front - last, 0); y--) {
            relax_row(&work, y, y == front - last ? levelling : over_relaxed);
        }
        if (front >= last) {
            scatter_row(&work, front - last);
        }
    }
}

SEG_SPECIALISED void mark_active(const seg_maxflow *shared, int degree, uint8_t *restrict marks)
{
    const seg_maxflow copy = *shared, *network = &copy; /* which marks cannot alias */
    const ptrdiff_t count = (ptrdiff_t)network->graph.node_count;
    const int64_t *levels = network->levels;
    for (ptrdiff_t node = 0; node < count; node++) {
        int64_t outward = 0;
        int64_t free = 0;
#pragma GCC unroll 8
        for (int arc = 0; arc < degree; arc++) {
            const int64_t level = levels[node + network->steps[arc]];
            outward |= (level <= 0) & (seg_forward_arcs(network, arc)[node] > 0);
            free |= level == 0;
        }
        /* An arc between the forests need only be found from one end. */
        marks[node] = (uint8_t)(((levels[node] > 0) & outward) | ((levels[node] < 0) & free));
    }
}

static void plant(seg_maxflow *network)
{
    const size_t count = network->graph.node_count;
    for (size_t node = 0; node < count; node++) {
        network->levels[node] = seg_sign(network->excesses[node]);
        network->parents[node] = SEG_NO_PARENT;
    }
    if (network->graph.directions == 2) {
        mark_active(network, 4, network->is_active);
    } else {
        mark_active(network, 8, network->is_active);
    }
}

SEG_SPECIALISED void load_row(seg_maxflow *network, int directions, int y, const double *weights,
                              const float *flows)
{
    for (int direction = 0; direction < directions; direction++) {
        const seg_run run = seg_grid_run(&network->graph, y, direction);
        double *restrict forward = seg_forward_arcs(network, direction);
        double *restrict backward = seg_backward_arcs(network, direction);
        for (size_t node = run.start; node < run.end; node++) {
            forward[node] = backward[node] = SEG_MAX(weights[node * directions + direction], 0);
        }
        if (!flows) {
            continue;
        }
        const float *saved = flows + direction * network->graph.node_count;
        double *excesses = network->excesses;
        for (size_t node = run.start; node < run.end; node++) {
            const double least = -forward[node];
            const double capped = SEG_MIN((double)saved[node], forward[node]);
            const double flow = SEG_MAX(capped, least);
            forward[node] -= flow;
            backward[node] += flow;
            excesses[node] -= flow;
        }
        excesses += network->steps[direction];
        for (size_t node = run.start; node < run.end; node++) {
            excesses[node] += (backward[node] - forward[node]) / 2;
        }
    }
}

static void load(seg_maxflow *network, const double *weights, const float *flows)
{
    for (int y = 0; y < network->graph.height; y++) {
        if (network->graph.directions == 2) {
            load_row(network, 2, y, weights, flows);
        } else {
            load_row(network, 4, y, weights, flows);
        }
    }
}

static void save_flows(const seg_maxflow *network, float *flows)
{
    const size_t count = network->graph.node_count;
    for (int direction = 0; direction < network->graph.directions; direction++) {
        const double *forward = seg_forward_arcs(network, direction);
        const double *backward = seg_backward_arcs(network, direction);
        for (size_t node = 0; node < count; node++) {
            flows[direction * count + node] = (float)(backward[node] - forward[node]) / 2;
        }
    }
}

const seg_network_kernels SEG_VARIANT(seg_grid_network) = {diffuse, plant, load, save_flows};
