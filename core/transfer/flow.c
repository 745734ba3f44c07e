/* SIFT flow (Liu, Yuen and Torralba 2011). The shifts w = (u, v) minimise
 *
 *   sum over cells p      min(|s1(p) - s2(p + w(p))|, t) + eta (|u(p)| + |v(p)|)
 *   + sum over edges p q  min(alpha |u(p) - u(q)|, d) + min(alpha |v(p) - v(q)|, d)
 *
 * by sequential min-sum belief propagation, coarse to fine: each level searches a window around the
 * doubled shifts of the one above.
 *
 * Deviation: u and v share one label, as the windows are small, instead of having a layer each.
 * Cost: cells x targets x window side^3 for each sweep, with the targets across the lanes. */
#include "core/transfer/flow.h"

#include "core/base/parallel.h"
#include "core/simd/vector.h"
#include "core/transfer/flow_kernels.h"

/* Finest first. Together they reach 17 cells, about half the width of a scene. */
static const int radii[SEG_SIFT_LEVELS] = {1, 2, SEG_FLOW_MAX_RADIUS};
static const seg_flow_weights weights = {
    .mismatch_limit = 800, .displacement = 2, .smoothness = 24, .jump_limit = 120};

typedef struct {
    const seg_flow_kernels *kernels;
    seg_cell_grid grid;
    const seg_sift_pyramid *source;
    seg_flow *flows;
    int count;
    uint8_t *scratch;
} flow_search;

static size_t scratch_size(seg_cell_grid grid)
{
    size_t vectors = 0;
    for (int level = 0; level < SEG_SIFT_LEVELS; level++) {
        const size_t side = 2 * (size_t)radii[level] + 1;
        const size_t cells = seg_cell_count(seg_grid_at(grid, level));
        vectors = SEG_MAX(vectors, cells * (SEG_FLOW_PLANES * side * side + 2));
    }
    return vectors * SEG_MAX_LANES * sizeof(float);
}

/* In place: going backwards, no coarse shift is overwritten before its last use. */
static void double_shifts(seg_shift *shifts, seg_cell_grid fine)
{
    for (int y = fine.height - 1; y >= 0; y--) {
        for (int x = fine.width - 1; x >= 0; x--) {
            const seg_shift coarse = shifts[y / 2 * (fine.width / 2) + x / 2];
            shifts[y * fine.width + x] =
                (seg_shift){(int8_t)(2 * coarse.x), (int8_t)(2 * coarse.y)};
        }
    }
}

static void find_group(void *data, size_t group, int slot)
{
    const flow_search *search = data;
    const int first = (int)group * search->kernels->lanes;
    const int count = SEG_MIN(search->kernels->lanes, search->count - first);
    seg_flow *flows = search->flows + first;
    for (int level = SEG_SIFT_LEVELS - 1; level >= 0; level--) {
        seg_flow_level problem = {search->source, level, seg_grid_at(search->grid, level),
                                  radii[level], weights};
        problem.weights.displacement *= (float)(1 << level);
        search->kernels->improve(&problem, flows, count,
                                 search->scratch + slot * scratch_size(search->grid));
        for (int flow = 0; level > 0 && flow < count; flow++) {
            double_shifts(flows[flow].shifts, seg_grid_at(search->grid, level - 1));
        }
    }
}

seg_status seg_find_flows(seg_context *context, seg_cell_grid grid, const seg_sift_pyramid *source,
                          seg_flow *flows, int count)
{
    for (int flow = 0; flow < count; flow++) {
        flows[flow].shifts = seg_allocate_zeroed(context, seg_cell_count(grid), sizeof(seg_shift));
        if (!flows[flow].shifts) {
            return SEG_NO_MEMORY;
        }
    }
    const size_t mark = seg_arena_used(context->arena);
    flow_search search = {SEG_PICK_VARIANT(seg_flow_solver), grid, source, flows, count, nullptr};
    search.scratch = seg_allocate(context, seg_pool_slots(context->pool), scratch_size(grid));
    if (!search.scratch) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(seg_parallel_for(context, SEG_DIVIDE_UP(count, search.kernels->lanes), find_group,
                             &search));
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}

size_t seg_flow_memory(seg_cell_grid grid, int count, int slots)
{
    const size_t shifts = sizeof(seg_shift) * grid.width * grid.height + SEG_ALIGNMENT;
    return count * shifts + slots * scratch_size(grid);
}
