/* The few nodes that an expansion of `alpha` has to consider. */
#ifndef SEG_DISCRETE_CANDIDATES_H
#define SEG_DISCRETE_CANDIDATES_H

#include "core/discrete/move.h"

typedef struct {
    const seg_solving *run;
    seg_move *move; /* whose choices are the candidates */
    size_t most;    /* no more are looked for once there are this many */
    /* For each node, the sum of the terms that it is in now: infinity until that is known, and
     * minus infinity if every other label costs more. */
    float *burdens;
    /* For each choice, what taking alpha costs on its edges to nodes that are not candidates. */
    float *rims;
} seg_candidates;

size_t seg_candidates_bytes(const seg_energy *energy);
seg_status seg_candidates_create(const seg_solving *run, seg_move *move, size_t most,
                                 seg_candidates *candidates);

/* Adds to the move the nodes without which no expansion of `alpha` gains. */
void seg_seed_candidates(const seg_candidates *candidates, int alpha);

/* Adds every node that is not certain to lose, so that one cut, with no waivers, will do. */
void seg_admit_all_candidates(const seg_candidates *candidates, int alpha);

/* Takes the rims off the move's energy. The first `known` choices were there in the last round. */
void seg_waive_rims(const seg_candidates *candidates, int alpha, size_t known, seg_binary *binary);

/* After a cut, adds the nodes around each pick that had a rim, until their losses add up to `reach`
 * times that rim. If it adds none, the picks are the best expansion of all nodes. */
void seg_widen_candidates(const seg_candidates *candidates, int alpha, float reach);

/* Must follow every move that gains. */
void seg_candidates_update(const seg_candidates *candidates);

#endif
