/* The state of one inference, and its passes over the tiles. */
#ifndef SEG_CRF_MEAN_FIELD_H
#define SEG_CRF_MEAN_FIELD_H

#include "core/crf/lattice.h"
#include "core/crf/reader.h"
#include "core/crf/stencil.h"

enum { SEG_CLAIMED_BLOCKS = 64 }; /* a thread claims room for every label of this many at a time */

/* A kernel with its compatibility. It has a lattice and its values, or else a stencil's cursors. */
typedef struct {
    const seg_lattice *lattice;
    seg_lattice_values *values;
    seg_stencil_cursor *cursors;
    bool mixes_labels;
    float *gains; /* logits for each unit of filtered Q: for each label or, if it mixes, pair */
} seg_pairwise_term;

/* One thread's. */
typedef struct {
    alignas(SEG_ALIGNMENT) uint64_t
        contenders[SEG_MAX_SET_WORDS];   /* in the beliefs that it wrote */
    float *logits, *messages, *filtered; /* a vector for each label */
    uint16_t *storage; /* what is left of the stretch that it claimed for beliefs */
    size_t room;
} seg_mean_field_scratch;

typedef struct {
    const seg_crf *crf;
    const seg_crf_result *result;
    const seg_grid *grid;
    int classes;
    seg_mean_field_scratch *scratch;
    seg_reader *readers;

    uint16_t *unaries; /* halves: for each block, a vector of logits for each label, the best 0 */
    seg_beliefs beliefs, next_beliefs;
    atomic_size_t *claimed; /* halves of the next beliefs' storage */
    float cutoff;           /* a label this far below the best logit throughout a block is absent */
    float contention; /* and one this far below throughout the image is left off the lattices */

    seg_pairwise_term terms[SEG_CRF_MAX_KERNELS];
    int term_count;

    /* Where all terms are attractive Potts terms, a pixel's messages are positive and have the same
     * sum in every iteration. What a few labels leave of it bounds those of all the others. */
    float *message_sums;
    uint64_t *watched; /* for each block, the labels to try first */
    bool bounded;      /* those two are set */

    /* A block that one label leads by more than the cutoff rests for an iteration for each
     * `drift` of the excess, though it wakes for the last if that writes probabilities. */
    uint8_t *rests; /* for each block, the iterations still to skip */
    float drift;

    bool last;                        /* the pass writes the result, not beliefs */
    double *divergences, *divergence; /* for each tile, and their sum */
} seg_mean_field;

/* Steps of parallel loops, whose data is a seg_mean_field. */
typedef struct {
    seg_task *read_scores; /* by tile: sets the unaries, and the beliefs unless there is a start */
    seg_task *read_start;  /* by tile: sets the beliefs */
    seg_task *diverge;     /* by tile, once the lattices are spread */
} seg_score_kernels;

typedef struct {
    int lanes;
    seg_task *update; /* by tile, once the lattices are spread */
} seg_update_kernels;

SEG_DECLARE_VARIANTS(seg_score_kernels, seg_score_kernels);
SEG_DECLARE_VARIANTS(seg_update_kernels, seg_update_kernels);

#endif
