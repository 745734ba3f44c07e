#include <math.h>

#include "core/crf/links.h"

enum { SLICED_AT_ONCE = SEG_LANES == 16 ? 8 : 4 }; /* as the registers allow */

static inline void slice_plane(const pixel_corners *corners, int corner_count,
                               const seg_floats *weights, const seg_floats *plane,
                               seg_floats *sliced)
{
    seg_floats pixels[SEG_LANES] = {{0}};
    for (int corner = 0; corner < corner_count; corner++) {
        const float *factors = (const float *)&weights[corner];
#pragma GCC unroll 16
        for (int lane = 0; lane < SEG_LANES; lane++) {
            pixels[lane] += plane[corners->vertices[corner][lane]] * factors[lane];
        }
    }
    seg_transpose(pixels);
    for (int lane = 0; lane < SEG_LANES; lane++) {
        sliced[lane] = pixels[lane];
    }
}

/* Two sums for each label hide the latency of the additions. */
SEG_SPECIALISED void slice_batch(seg_block_links block, const seg_floats *weights,
                                 const float *const *columns, int count, size_t width,
                                 float *const *targets)
{
    seg_floats sums[2][SLICED_AT_ONCE];
    for (int index = 0; index < count; index++) {
        sums[0][index] = sums[1][index] = (seg_floats){0};
    }
    for (const seg_link *link = block.links; link < block.links + block.count;
         link += SEG_LINK_BATCH) {
#pragma GCC unroll 4
        for (int member = 0; member < SEG_LINK_BATCH; member++) {
            const seg_floats weight = link_weights(weights, link + member);
            const size_t row = link[member].vertex * width;
            for (int index = 0; index < count; index++) {
                sums[member % 2][index] += weight * columns[index][row];
            }
        }
    }
    for (int index = 0; index < count; index++) {
        seg_store(targets[index], sums[0][index] + sums[1][index]);
    }
}

/* The columns are in order, so those of a plane are together. */
static void slice_planes(const seg_lattice *lattice, const seg_lattice_values *values, size_t block,
                         const seg_floats *weights, const float *const *columns, int count,
                         float *const *targets)
{
    pixel_corners corners;
    unfold_links(lattice->blocks[block], lattice->corners, values->storage, &corners);
    seg_floats sliced[SEG_LANES];
    const float *plane = nullptr;
    for (int index = 0; index < count; index++) {
        const size_t lane = (size_t)(columns[index] - values->storage) % SEG_LANES;
        if (plane != columns[index] - lane) {
            plane = columns[index] - lane;
            prefetch_next_vertices(lattice, block, (const seg_floats *)plane);
            slice_plane(&corners, lattice->corners, weights, (const seg_floats *)plane, sliced);
        }
        seg_store(targets[index], sliced[lane]);
    }
}

static void slice(const seg_lattice *lattice, const seg_lattice_values *values, size_t block,
                  const uint8_t *labels, int count, float *filtered)
{
    const float *columns[SEG_MAX_CLASSES + SLICED_AT_ONCE];
    float *targets[SEG_MAX_CLASSES + SLICED_AT_ONCE];
    int present = 0;
    for (ptrdiff_t index = 0; index < count; index++) {
        columns[present] = values->columns[labels[index]];
        targets[present] = filtered + index * SEG_LANES;
        seg_store(targets[present], (seg_floats){0});
        present += columns[present] != nullptr;
    }
    if (present == 0) {
        return;
    }
    for (int spare = 0; spare < SLICED_AT_ONCE / 2; spare++) {
        columns[present + spare] = columns[present - 1];
        targets[present + spare] = targets[present - 1];
    }
    seg_floats weights[SEG_MAX_CORNERS];
    load_weights(lattice, block, lattice->normalization != SEG_NORMALIZE_BEFORE, SEG_ALL_LANES,
                 weights);
    const seg_block_links links = lattice->blocks[block];
    if (present * links.count / SEG_MIN(present, SEG_DIVIDE_UP(values->count, SEG_LANES)) >
        plane_cost(lattice, values)) {
        slice_planes(lattice, values, block, weights, columns, present, targets);
        return;
    }
    for (int done = 0; done < present; done += SLICED_AT_ONCE) {
        if (present - done == 1) {
            slice_batch(links, weights, columns + done, 1, values->width, targets + done);
        } else if (present - done == 2) {
            slice_batch(links, weights, columns + done, 2, values->width, targets + done);
        } else if (SLICED_AT_ONCE > 4 && present - done <= 4) {
            slice_batch(links, weights, columns + done, 4, values->width, targets + done);
        } else {
            slice_batch(links, weights, columns + done, SLICED_AT_ONCE, values->width,
                        targets + done);
        }
    }
}

static inline void total_links(const seg_lattice *lattice, size_t block, unsigned inside)
{
    seg_floats weights[SEG_MAX_CORNERS];
    load_weights(lattice, block, scales_before(lattice), inside, weights);
    const seg_block_links links = lattice->blocks[block];
    for (seg_link *link = links.links; link < links.links + links.count; link += SEG_LINK_BATCH) {
        seg_floats parts[SEG_LINK_BATCH];
        for (int member = 0; member < SEG_LINK_BATCH; member++) {
            parts[member] = link_weights(weights, link + member);
        }
        const seg_quad totals = seg_sum_four(parts[0], parts[1], parts[2], parts[3]);
        for (int member = 0; member < SEG_LINK_BATCH; member++) {
            uint32_t bits;
            memcpy(&bits, &(float){totals[member]}, sizeof bits);
            link[member].total = (bits + (1 << (TOTAL_SHIFT - 1))) >> TOTAL_SHIFT;
        }
    }
}

static void normalize(const seg_lattice *lattice, const seg_lattice_values *ones,
                      const seg_tile *tile)
{
    /* What brings a lattice's bare gain near a Gaussian's, in pydensecrf. */
    const float unnormalized = 1 / (1 + exp2f((float)(1 - lattice->corners)));
    for (int row = tile->top; row < tile->bottom; row++) {
        for (int column = tile->left; column < tile->right; column++) {
            const size_t block = seg_grid_block(lattice->grid, column, row, tile->z);
            float *scales = lattice->scales + block * SEG_LANES;
            seg_floats weights[SEG_MAX_CORNERS];
            load_weights(lattice, block, false, SEG_ALL_LANES, weights);
            slice_batch(lattice->blocks[block], weights, (const float *const *)ones->columns, 1,
                        ones->width, &scales);
            if (lattice->normalization == SEG_NORMALIZE_SYMMETRIC) {
                for (int lane = 0; lane < SEG_LANES; lane++) {
                    scales[lane] = sqrtf(scales[lane]);
                }
            }
            seg_store(scales, lattice->normalization == SEG_NORMALIZE_NONE
                                  ? seg_broadcast(unnormalized)
                                  : 1 / seg_load(scales));
            total_links(lattice, block, seg_grid_inside(lattice->grid, column, row));
        }
    }
}

const seg_slice_kernels SEG_VARIANT(seg_slice_kernels) = {slice, normalize};
