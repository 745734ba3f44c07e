/* Finds the simplex of each pixel of a tile, for building a lattice.
 *
 * A vertex's key is a linear hash of its coordinates: a step along each direction adds a fixed
 * random amount to each 32-bit half. So no key can overflow, whatever the dimensions and sigmas,
 * and a neighbour's key is one addition away. */
#ifndef SEG_CRF_EMBEDDING_H
#define SEG_CRF_EMBEDDING_H

#include "core/crf/lattice.h"
#include "core/crf/reader.h"
#include "core/crf/vertex_table.h"

/* In sigmas. Past it, floats no longer tell where in its simplex a pixel lies. */
#define SEG_FARTHEST_FEATURE 1e6F

typedef struct {
    int axes; /* how many features are x, y and z; the rest are read */
    float inverse_sigmas[SEG_CRF_MAX_FEATURES];
    float sum_discount; /* this much of the bands' sum is taken from each */
    uint32_t low_steps[SEG_MAX_CORNERS], high_steps[SEG_MAX_CORNERS]; /* each sums to 0 */
} seg_embedding;

/* The links of a tile, block after block, each array with a vector to spare. */
typedef struct {
    seg_keys keys;
    uint32_t *touches; /* the lanes, and from bit 16 the corner */
} seg_keyed_links;

typedef struct {
    /* Sets the blocks' weights and link counts. False if a feature is too far out. */
    bool (*embed)(const seg_embedding *embedding, const seg_lattice *lattice, seg_reader *reader,
                  const seg_tile *tile, seg_keyed_links *links);
} seg_embedding_kernels;

SEG_DECLARE_VARIANTS(seg_embedding_kernels, seg_embedding_kernels);

#endif
