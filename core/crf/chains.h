/* The last step of building a lattice: lining its vertices up along each direction, for the blur.
 */
#ifndef SEG_CRF_CHAINS_H
#define SEG_CRF_CHAINS_H

#include "core/crf/embedding.h"

enum { SEG_PIECE_STEPS = 4096 }; /* the least in a piece of chains, but for the last */

/* One thread's. */
typedef struct {
    uint32_t *heads; /* for half the vertices, and one more */
    bool *follows;   /* for the vertices, and one more */
} seg_chain_scratch;

typedef struct {
    seg_lattice *lattice;
    const seg_embedding *embedding;
    const seg_vertex_table *table;
    uint32_t *neighbours[SEG_MAX_CORNERS]; /* scratch, each for the vertices */
    seg_chain_scratch *scratch;
    uint32_t *steps; /* room for all the directions' chains; may be the table's memory */
    atomic_size_t claimed_steps;
} seg_chaining;

/* Fills the lattice's chains, whose `breaks` have room already. */
seg_status seg_chain_vertices(seg_context *context, seg_chaining *work);

#endif
