/* A narrow spatial Gaussian on an image, where a lattice would have about as many vertices as there
 * are pixels. It is separable, and so is its normalisation. Along each row of blocks, a cursor
 * blurs the present labels vertically, just ahead of the update, which asks for the horizontal blur
 * of only the labels that it needs. */
#ifndef SEG_CRF_STENCIL_H
#define SEG_CRF_STENCIL_H

#include "core/crf/beliefs.h"
#include "core/crf/crf.h"
#include "core/crf/grid.h"
#include "core/simd/dispatch.h"
#include "core/simd/vector.h"

enum {
    SEG_STENCIL_RADIUS = 12,                                     /* at most, in pixels */
    SEG_STENCIL_SPAN = 2 * SEG_STENCIL_RADIUS + SEG_BLOCK_WIDTH, /* what a block reads */
    SEG_STENCIL_RING = 8,                                        /* blocks, enough for the span */
};

typedef struct {
    int radius;
    float taps[SEG_STENCIL_SPAN]; /* by distance; 0 past the radius */
    float *before, *after;        /* each pixel's scales, and 0 to the end of its block */
} seg_stencil_axis;

typedef struct {
    const seg_grid *grid;
    seg_stencil_axis across, down;
} seg_stencil;

/* One thread's. Each block in reach has a vector of taps for each turn: what its pixels give to the
 * row, or column, that many further on in the target block, wrapping round. So the blocks are
 * summed where they lie, and only the sums are turned. */
typedef struct {
    alignas(SEG_ALIGNMENT) float down_taps[SEG_STENCIL_SPAN][SEG_MAX_LANES];
    float across_taps[SEG_STENCIL_SPAN][SEG_MAX_LANES];
    float down_after[SEG_MAX_LANES], down_total[SEG_MAX_LANES];
    float unscaled_down_taps[SEG_STENCIL_SPAN][SEG_MAX_LANES];
    float *ring; /* for each label, the vertical blur of the last few blocks; zeroed at first */
    uint64_t ring_present[SEG_STENCIL_RING][SEG_MAX_SET_WORDS];
    const seg_stencil *stencil;
    const seg_beliefs *beliefs;
    size_t first_block; /* the top left of the rows in reach */
    int rows, reach;    /* in blocks */
    int blurred;        /* the first column not yet in the ring */
} seg_stencil_cursor;

typedef struct {
    void (*start_row)(seg_stencil_cursor *cursor, const seg_beliefs *beliefs, int column, int row);
    /* Writes a vector for each label. Columns must not decrease along a row. */
    void (*filter)(seg_stencil_cursor *cursor, int column, const uint8_t *labels, int count,
                   float *filtered);
} seg_stencil_kernels;

SEG_DECLARE_VARIANTS(seg_stencil_kernels, seg_stencil_kernels);

bool seg_stencil_suits(const seg_crf_kernel *kernel, const seg_grid *grid);

/* The grid must outlive the stencil. */
seg_status seg_stencil_build(seg_context *context, const seg_grid *grid,
                             const seg_crf_kernel *kernel, seg_stencil *stencil);

/* A cursor for each of the pool's slots, or nullptr when out of memory. */
seg_stencil_cursor *seg_stencil_cursors(seg_context *context, const seg_stencil *stencil,
                                        int classes);

#endif
