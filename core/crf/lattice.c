#include "core/crf/lattice.h"

#include <string.h>

#include "core/crf/sweep.h"

enum { CLEARED_FLOATS = 1 << 16 }; /* in one step */

typedef struct {
    const seg_spread_kernels *kernels;
    const seg_lattice *lattice;
    const seg_beliefs *beliefs;
    const seg_lattice_values *values;
    size_t floats;
    int parity[3], regions[3]; /* of the regions being splatted */
    const seg_chains *chains;
    float *plane;
} spreading;

static int plane_width(const seg_grid *grid, int labels)
{
    return labels <= 2 ? 2 : labels <= 4 ? 4 : grid->lanes;
}

int seg_lattice_floats(const seg_grid *grid, int classes)
{
    return SEG_ROUND_UP(classes, plane_width(grid, classes));
}

seg_lattice_values *seg_lattice_values_create(seg_context *context, const seg_lattice *lattice,
                                              int classes)
{
    const seg_lattice_values values = {
        .storage = seg_allocate(context, lattice->vertices,
                                seg_lattice_floats(lattice->grid, classes) * sizeof(float))};
    return values.storage ? seg_duplicate(context, &values, 1, sizeof values) : nullptr;
}

static void clear_values(void *data, size_t index, [[maybe_unused]] int slot)
{
    const spreading *work = data;
    const size_t first = index * CLEARED_FLOATS;
    memset(work->values->storage + first, 0,
           SEG_MIN(CLEARED_FLOATS, work->floats - first) * sizeof(float));
}

static void splat_region(void *data, size_t index, [[maybe_unused]] int slot)
{
    const spreading *work = data;
    const seg_grid *grid = work->lattice->grid;
    const int *size = work->lattice->region;
    int first[3];
    for (int axis = 0; axis < 3; axis++) {
        first[axis] = ((int)(index % work->regions[axis]) * 2 + work->parity[axis]) * size[axis];
        index /= work->regions[axis];
    }
    seg_tile tile = {first[0], SEG_MIN(first[0] + size[0], grid->columns), first[1],
                     SEG_MIN(first[1] + size[1], grid->rows), first[2]};
    for (; tile.z < SEG_MIN(first[2] + size[2], grid->depth); tile.z++) {
        work->kernels->splat(work->lattice, work->beliefs, work->values, &tile);
    }
}

/* Like squares of one colour on a chessboard, the regions of one parity share no vertex. So threads
 * need no copies, and each vertex's sum has one order. */
static seg_status splat(seg_context *context, spreading *work)
{
    const seg_grid *grid = work->lattice->grid;
    const int blocks[] = {grid->columns, grid->rows, grid->depth};
    for (int parities = 0; parities < 1 << 3; parities++) {
        size_t count = 1;
        for (int axis = 0; axis < 3; axis++) {
            work->parity[axis] = parities >> axis & 1;
            work->regions[axis] =
                (SEG_DIVIDE_UP(blocks[axis], work->lattice->region[axis]) + !work->parity[axis]) /
                2;
            count *= work->regions[axis];
        }
        SEG_TRY(seg_sweep(context, count, splat_region, work));
    }
    return SEG_OK;
}

static void blur_piece(void *data, size_t index, [[maybe_unused]] int slot)
{
    const spreading *work = data;
    const uint32_t *breaks = work->chains->breaks + index;
    work->kernels->blur(work->chains->steps + breaks[0], breaks[1] - breaks[0], work->plane,
                        work->values->width);
}

seg_status seg_lattice_spread(seg_context *context, const seg_lattice *lattice,
                              const seg_beliefs *beliefs, const uint64_t *present,
                              seg_lattice_values *values)
{
    values->count = seg_set_list(present, beliefs ? beliefs->words : 1, values->labels);

    const int width = values->width = plane_width(lattice->grid, values->count);
    memset(values->columns, 0, sizeof values->columns);
    for (int place = 0; place < values->count; place++) {
        values->places[values->labels[place]] = place;
        values->columns[values->labels[place]] =
            values->storage + (place - place % width) * lattice->vertices + place % width;
    }

    spreading work = {.kernels = SEG_PICK_VARIANT(seg_spread_kernels),
                      .lattice = lattice,
                      .beliefs = beliefs,
                      .values = values,
                      .floats =
                          lattice->vertices * seg_lattice_floats(lattice->grid, values->count)};
    SEG_TRY(seg_sweep(context, SEG_DIVIDE_UP(work.floats, CLEARED_FLOATS), clear_values, &work));
    SEG_TRY(splat(context, &work));
    for (int place = 0; place < values->count; place += width) {
        work.plane = values->columns[values->labels[place]];
        for (int direction = 0; direction < lattice->corners; direction++) {
            work.chains = &lattice->chains[direction];
            SEG_TRY(seg_sweep(context, work.chains->pieces, blur_piece, &work));
        }
    }
    return SEG_OK;
}

static void normalize_tile(void *data, size_t index, [[maybe_unused]] int slot)
{
    const spreading *work = data;
    const seg_tile tile = seg_grid_tile(work->lattice->grid, index);
    SEG_PICK_VARIANT(seg_slice_kernels)->normalize(work->lattice, work->values, &tile);
}

seg_status seg_lattice_normalize(seg_context *context, seg_lattice *lattice)
{
    const seg_grid *grid = lattice->grid;
    lattice->scales = seg_allocate(context, grid->blocks * grid->lanes, sizeof(float));
    const size_t mark = seg_arena_used(context->arena);
    seg_lattice_values *ones = seg_lattice_values_create(context, lattice, 1);
    if (!lattice->scales || !ones) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(seg_lattice_spread(context, lattice, nullptr, &(uint64_t){1}, ones));
    spreading work = {.lattice = lattice, .values = ones};
    SEG_TRY(seg_sweep(context, grid->tiles, normalize_tile, &work));
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}
