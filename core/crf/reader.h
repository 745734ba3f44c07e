/* Reads any strided array (scores, a guide or features) into floats, one row of a tile's blocks at
 * a time, resampled to the grid. Pixels past the image's edges repeat the last ones. */
#ifndef SEG_CRF_READER_H
#define SEG_CRF_READER_H

#include "core/base/context.h"
#include "core/crf/grid.h"
#include "core/crf/scores.h"
#include "core/simd/dispatch.h"

enum { SEG_READER_CACHED_ROWS = 4 }; /* the rows that one resampled row of a volume blends */

/* One thread's. */
typedef struct {
    alignas(SEG_ALIGNMENT) seg_scores view;
    const seg_grid *grid;
    int channels;
    float scale;           /* applied to each element */
    float lowest, highest; /* elements outside these are faults, as is NaN */
    bool faulty;

    float *strip; /* the result: for each channel, a block's height of rows */
    ptrdiff_t pitch, plane, quad_stride;

    float *interleaved; /* a source row, converted */
    float *source;      /* the same with a row for each channel; nullptr unless resampling */
    ptrdiff_t source_pitch;
    int left, first, span; /* the tile's first pixel, and the source pixels that it needs */
    int32_t *taps;         /* for each pixel, the source pixel at its left, from `first` */
    float *fractions;
    float *cached[SEG_READER_CACHED_ROWS]; /* source rows, resampled along x */
    ptrdiff_t cached_rows[SEG_READER_CACHED_ROWS];
} seg_reader;

typedef struct {
    void (*read_strip)(seg_reader *reader, const seg_tile *tile, int row);
} seg_reader_kernels;

SEG_DECLARE_VARIANTS(seg_reader_kernels, seg_reader_kernels);

/* A reader for each of the pool's slots, or nullptr when out of memory. */
seg_reader *seg_readers_create(seg_context *context, const seg_grid *grid, const seg_scores *view);
size_t seg_reader_memory(const seg_grid *grid, const seg_scores *view);

/* Fails, naming the first bad element of `name`, if any reader met one. */
seg_status seg_readers_check(seg_context *context, const seg_reader *readers, const char *name);

/* The source pixel at or before the centre of pixel `index`, and the share of the next. */
static inline int seg_source_pixel(int index, int size, int source_size, float *fraction)
{
    const double centre = (index + 0.5) * source_size / size - 0.5;
    const double position = SEG_CLAMP(centre, 0, source_size - 1);
    *fraction = (float)(position - (int)position);
    return (int)position;
}

#endif
