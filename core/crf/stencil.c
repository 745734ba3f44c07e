#include "core/crf/stencil.h"

#include <math.h>
#include <stdlib.h>

constexpr float radius_in_sigmas = 2.9F;

/* A lattice's mean response, fitted: it has a Gaussian's variance, but shorter tails. */
static float bell(double sigmas)
{
    const double square = sigmas * sigmas;
    return (float)exp(-square * (0.42 + 0.014 * square));
}

bool seg_stencil_suits(const seg_crf_kernel *kernel, const seg_grid *grid)
{
    return kernel->kind == SEG_KERNEL_SPATIAL && kernel->normalization != SEG_NORMALIZE_NONE &&
           grid->depth == 1 && grid->block_width == SEG_BLOCK_WIDTH &&
           fmaxf(kernel->sigma[0], kernel->sigma[1]) * radius_in_sigmas <= SEG_STENCIL_RADIUS;
}

static seg_status build_axis(seg_context *context, int size, float sigma,
                             seg_normalization normalization, seg_stencil_axis *axis)
{
    *axis = (seg_stencil_axis){
        .radius = SEG_MAX((int)(sigma * radius_in_sigmas), 1),
        .before = seg_allocate_zeroed(context, size + SEG_BLOCK_WIDTH, sizeof(float)),
        .after = seg_allocate_zeroed(context, size + SEG_BLOCK_WIDTH, sizeof(float)),
    };
    if (!axis->before || !axis->after) {
        return SEG_NO_MEMORY;
    }
    for (int distance = 0; distance <= axis->radius; distance++) {
        axis->taps[distance] = bell(distance / (double)sigma);
    }
    for (int pixel = 0; pixel < size; pixel++) {
        float sum = 0;
        for (int other = SEG_MAX(pixel - axis->radius, 0);
             other <= SEG_MIN(pixel + axis->radius, size - 1); other++) {
            sum += axis->taps[abs(other - pixel)];
        }
        axis->before[pixel] = normalization == SEG_NORMALIZE_SYMMETRIC ? 1 / sqrtf(sum)
                              : normalization == SEG_NORMALIZE_BEFORE  ? 1 / sum
                                                                       : 1;
        axis->after[pixel] = 1 / (sum * axis->before[pixel]);
    }
    return SEG_OK;
}

seg_status seg_stencil_build(seg_context *context, const seg_grid *grid,
                             const seg_crf_kernel *kernel, seg_stencil *stencil)
{
    stencil->grid = grid;
    SEG_TRY(build_axis(context, grid->width, kernel->sigma[0], kernel->normalization,
                       &stencil->across));
    return build_axis(context, grid->height, kernel->sigma[1], kernel->normalization,
                      &stencil->down);
}

/* Along an axis on which a block has `side` pixels, `stride` lanes apart. */
static void lay_out_taps(const seg_stencil_axis *axis, int side, int stride, int lanes,
                         float vectors[][SEG_MAX_LANES])
{
    const int reach = SEG_DIVIDE_UP(axis->radius, side);
    for (int block = 0; block <= 2 * reach; block++) {
        for (int turn = 0; turn < side; turn++) {
            for (int lane = 0; lane < lanes; lane++) {
                const int source = lane / stride % side, target = (source + turn) % side;
                vectors[block * side + turn][lane] =
                    axis->taps[abs((block - reach) * side + source - target)];
            }
        }
    }
}

seg_stencil_cursor *seg_stencil_cursors(seg_context *context, const seg_stencil *stencil,
                                        int classes)
{
    const int slots = seg_pool_slots(context->pool), lanes = stencil->grid->lanes;
    seg_stencil_cursor *cursors = seg_allocate_zeroed(context, slots, sizeof *cursors);
    for (int slot = 0; cursors && slot < slots; slot++) {
        seg_stencil_cursor *cursor = &cursors[slot];
        cursor->stencil = stencil;
        cursor->reach = SEG_DIVIDE_UP(stencil->across.radius, SEG_BLOCK_WIDTH);
        cursor->ring =
            seg_allocate_zeroed(context, (size_t)classes * SEG_STENCIL_RING, lanes * sizeof(float));
        if (!cursor->ring) {
            return nullptr;
        }
        lay_out_taps(&stencil->down, stencil->grid->block_height, SEG_BLOCK_WIDTH, lanes,
                     cursor->unscaled_down_taps);
        lay_out_taps(&stencil->across, SEG_BLOCK_WIDTH, 1, lanes, cursor->across_taps);
    }
    return cursors;
}
