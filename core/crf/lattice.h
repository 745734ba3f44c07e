/* Gaussian filtering on the permutohedral lattice (Adams, Baek and Davis 2010). Each pixel is
 * splatted on the d + 1 corners of its simplex, the vertices are blurred by (1/2, 1, 1/2) along
 * each of d + 1 directions, and the pixels are sliced back out.
 *
 * The numbers are those of pydensecrf's lattice. The layout differs: a block lists each vertex
 * once, with the lanes that touch it, so a label costs one vector operation for each such link; and
 * the blur runs in place along chains of neighbours. */
#ifndef SEG_CRF_LATTICE_H
#define SEG_CRF_LATTICE_H

#include "core/crf/beliefs.h"
#include "core/crf/crf.h"
#include "core/crf/grid.h"
#include "core/simd/dispatch.h"
#include "core/simd/vector.h"

enum {
    SEG_MAX_CORNERS = SEG_CRF_MAX_FEATURES + 1,
    SEG_COLOR_CORNERS = 6, /* for x, y and three bands: the case to unroll */
    SEG_VERTEX_BITS = 27,
    SEG_LINK_BATCH = 4, /* a block's links are padded to a multiple of this */
};

typedef struct {
    unsigned corner : 32 - SEG_VERTEX_BITS;
    unsigned vertex : SEG_VERTEX_BITS;
    uint16_t lanes;
    uint16_t total; /* what it splats when Q is 1 in every lane: a float's bits after the sign */
} seg_link;

typedef struct {
    seg_link *links;
    int count;
} seg_block_links;

/* The vertices that have a neighbour along one direction, chain after chain. */
typedef struct {
    uint32_t *steps;  /* a vertex times two, plus one if the next step is its neighbour */
    uint32_t *breaks; /* the steps at which pieces of whole chains begin, and the end */
    size_t pieces;
} seg_chains;

typedef struct {
    const seg_grid *grid;
    int corners;
    size_t vertices;
    seg_block_links *blocks;
    uint16_t *weights; /* halves: for each block, a vector for each corner */
    float *scales;     /* for each block, a vector that normalises */
    seg_normalization normalization;
    seg_chains chains[SEG_MAX_CORNERS];
    int region[3]; /* in blocks: regions two apart along any axis share no vertex */
} seg_lattice;

/* What the vertices hold: the labels that were spread, in planes of `width` labels. */
typedef struct {
    float *storage;
    int width, count;

    uint8_t labels[SEG_MAX_CLASSES];
    uint8_t places[SEG_MAX_CLASSES]; /* in `labels` */
    float *columns[SEG_MAX_CLASSES]; /* each label's value at vertex 0; nullptr if it is absent */
} seg_lattice_values;

typedef struct {
    /* Without beliefs, splats ones on label 0. */
    void (*splat)(const seg_lattice *lattice, const seg_beliefs *beliefs,
                  const seg_lattice_values *values, const seg_tile *tile);
    void (*blur)(const uint32_t *steps, size_t count, float *plane, int width);
} seg_spread_kernels;

typedef struct {
    /* Writes a vector for each label. */
    void (*slice)(const seg_lattice *lattice, const seg_lattice_values *values, size_t block,
                  const uint8_t *labels, int count, float *filtered);
    /* Sets the scales and the links' totals, given the filtered ones. */
    void (*normalize)(const seg_lattice *lattice, const seg_lattice_values *ones,
                      const seg_tile *tile);
} seg_slice_kernels;

SEG_DECLARE_VARIANTS(seg_spread_kernels, seg_spread_kernels);
SEG_DECLARE_VARIANTS(seg_slice_kernels, seg_slice_kernels);

/* Tiles are too narrow for the processor to foresee the next row's reads. */
static inline void seg_lattice_prefetch(const seg_lattice *lattice, size_t block, size_t lanes)
{
    seg_prefetch(lattice->weights + block * lattice->corners * lanes,
                 lattice->corners * lanes * sizeof(uint16_t));
    __builtin_prefetch(lattice->scales + block * lanes);
    seg_prefetch(lattice->blocks[block].links, lattice->blocks[block].count * sizeof(seg_link));
}

int seg_kernel_dimensions(const seg_crf_kernel *kernel, const seg_grid *grid);

/* The grid must outlive the lattice. */
seg_status seg_lattice_build(seg_context *context, const seg_grid *grid,
                             const seg_crf_kernel *kernel, seg_lattice *lattice);

/* Sets the scales of a lattice that is otherwise built. */
seg_status seg_lattice_normalize(seg_context *context, seg_lattice *lattice);

/* The floats of storage that each vertex needs. */
int seg_lattice_floats(const seg_grid *grid, int classes);

/* nullptr when out of memory. */
seg_lattice_values *seg_lattice_values_create(seg_context *context, const seg_lattice *lattice,
                                              int classes);

/* Splats and blurs the beliefs in the labels of the set `present`, ready for slicing. */
seg_status seg_lattice_spread(seg_context *context, const seg_lattice *lattice,
                              const seg_beliefs *beliefs, const uint64_t *present,
                              seg_lattice_values *values);

#endif
