#include <math.h>

#include "core/crf/embedding.h"
#include "core/simd/lanes.h"

/* A point of the plane whose coordinates sum to 0, in units of d + 1. */
typedef struct {
    seg_ints nearest[SEG_MAX_CORNERS]; /* the simplex's corner 0 */
    seg_floats rests[SEG_MAX_CORNERS]; /* from there to the point */
    seg_ints ranks[SEG_MAX_CORNERS];   /* of the rests, largest first */
} simplex;

SEG_SPECIALISED void locate(const seg_floats *features, int corners, simplex *found)
{
    const float rounder = 0x1.8p23F;
    seg_floats later = {0};
    seg_ints excess = {0};
    for (int axis = corners - 1; axis >= 0; axis--) {
        seg_floats coordinate = later;
        if (axis > 0) {
            const seg_floats scaled =
                features[axis - 1] * sqrtf(2.F / 3 / (float)(axis * (axis + 1)));
            coordinate -= (float)axis * scaled;
            later += scaled;
        }
        const seg_floats rounded = (coordinate + rounder) - rounder;
        found->nearest[axis] = __builtin_convertvector(rounded, seg_ints);
        found->rests[axis] = coordinate - rounded;
        excess += found->nearest[axis];
    }
    for (int axis = 0; axis < corners; axis++) {
        found->ranks[axis] = excess + axis;
    }
    for (int axis = 0; axis < corners; axis++) {
        for (int other = axis + 1; other < corners; other++) {
            const seg_ints smaller = found->rests[axis] < found->rests[other];
            found->ranks[axis] -= smaller;
            found->ranks[other] += smaller;
        }
    }
    /* Rounding may have left the plane: move back along the axes that rounded the most. */
    for (int axis = 0; axis < corners; axis++) {
        const seg_ints move = (found->ranks[axis] >= corners) - (found->ranks[axis] < 0);
        found->ranks[axis] += move * corners;
        found->nearest[axis] += move;
        found->rests[axis] -= __builtin_convertvector(move, seg_floats);
    }
}

static inline void add_links(seg_keyed_links *links, seg_words low, seg_words high, int corner)
{
    seg_words groups;
    const unsigned distinct = seg_group_lanes(low, &groups);
    seg_store_lanes(links->keys.low + links->keys.count, low, distinct);
    seg_store_lanes(links->keys.high + links->keys.count, high, distinct);
    seg_store_lanes(links->touches + links->keys.count, groups | (uint32_t)corner << 16, distinct);
    links->keys.count += __builtin_popcount(distinct);
}

/* Walks round the simplex, stepping along the axes in the order of their ranks. */
SEG_SPECIALISED void link_corners(const seg_embedding *embedding, const simplex *found, int corners,
                                  uint16_t *weights, seg_keyed_links *links)
{
    seg_words low = {0}, high = {0};
    for (int axis = 0; axis < corners; axis++) {
        low -= (seg_words)found->nearest[axis] * embedding->low_steps[axis];
        high -= (seg_words)found->nearest[axis] * embedding->high_steps[axis];
    }
    seg_floats sorted[SEG_MAX_CORNERS];
    for (int corner = 0; corner < corners; corner++) {
        add_links(links, low, high, corner);
        sorted[corner] = (seg_floats){0};
        for (int axis = 0; axis < corners; axis++) {
            const seg_ints next = found->ranks[axis] == corners - 1 - corner;
            sorted[corner] = seg_select(next, found->rests[axis], sorted[corner]);
            low += (seg_words)next & embedding->low_steps[axis];
            high += (seg_words)next & embedding->high_steps[axis];
        }
    }
    for (ptrdiff_t corner = 0; corner < corners; corner++) {
        const seg_floats before = corner ? sorted[corner - 1] : sorted[corners - 1] - 1;
        seg_store_halves(weights + corner * SEG_LANES,
                         seg_maximum(sorted[corner] - before, (seg_floats){0}));
    }
}

SEG_SPECIALISED bool embed_row(const seg_embedding *embedding, const seg_lattice *lattice,
                               const seg_reader *reader, const seg_tile *tile, int row, int corners,
                               seg_keyed_links *links)
{
    const seg_grid *grid = lattice->grid;
    const seg_ints lanes = seg_lane_numbers();
    const seg_floats lane_x = __builtin_convertvector(lanes & (grid->block_width - 1), seg_floats);
    const seg_floats lane_y =
        __builtin_convertvector(lanes >> __builtin_ctz(grid->block_width), seg_floats);
    seg_floats position[3] = {{0},
                              seg_minimum(lane_y + (float)(row * grid->block_height),
                                          seg_broadcast((float)(grid->height - 1))),
                              seg_broadcast((float)tile->z)};
    for (int column = tile->left; column < tile->right; column++) {
        position[0] = seg_minimum(lane_x + (float)(column * grid->block_width),
                                  seg_broadcast((float)(grid->width - 1)));
        const ptrdiff_t x = (ptrdiff_t)(column - tile->left) * grid->block_width;
        seg_floats features[SEG_CRF_MAX_FEATURES];
        seg_floats sum = {0};
        unsigned near = SEG_ALL_LANES;
        for (int index = 0; index < corners - 1; index++) {
            const int band = index - embedding->axes;
            features[index] = embedding->inverse_sigmas[index] *
                              (band < 0 ? position[SEG_MIN(index, 2)]
                                        : seg_load_quads(reader->strip + band * reader->plane + x,
                                                         reader->quad_stride));
            near &= seg_lanes_at_least(seg_broadcast(SEG_FARTHEST_FEATURE * SEG_FARTHEST_FEATURE),
                                       features[index] * features[index]);
            sum += band < 0 ? (seg_floats){0} : features[index];
        }
        if (near != SEG_ALL_LANES) {
            return false;
        }
        for (int index = embedding->axes; index < corners - 1; index++) {
            // NOLINTNEXTLINE(*.ArrayBound): axes is never negative
            features[index] -= embedding->sum_discount * sum;
        }
        const size_t block = seg_grid_block(grid, column, row, tile->z);
        const size_t before = links->keys.count;
        simplex found;
        locate(features, corners, &found);
        link_corners(embedding, &found, corners, lattice->weights + block * corners * SEG_LANES,
                     links);
        lattice->blocks[block].count = (int)(links->keys.count - before);
    }
    return true;
}

static bool embed(const seg_embedding *embedding, const seg_lattice *lattice, seg_reader *reader,
                  const seg_tile *tile, seg_keyed_links *links)
{
    seg_keyed_links found = *links;
    found.keys.count = 0;
    bool near = true;
    for (int row = tile->top; near && row < tile->bottom; row++) {
        SEG_VARIANT(seg_reader_kernels).read_strip(reader, tile, row);
        near = lattice->corners == SEG_COLOR_CORNERS
                   ? embed_row(embedding, lattice, reader, tile, row, SEG_COLOR_CORNERS, &found)
                   : embed_row(embedding, lattice, reader, tile, row, lattice->corners, &found);
    }
    links->keys.count = found.keys.count;
    return near;
}

const seg_embedding_kernels SEG_VARIANT(seg_embedding_kernels) = {embed};
