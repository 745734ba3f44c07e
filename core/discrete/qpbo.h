/* Roof duality, for a binary energy with weights of either sign. */
#ifndef SEG_DISCRETE_QPBO_H
#define SEG_DISCRETE_QPBO_H

#include "core/discrete/binary.h"
#include "core/discrete/solvers.h"

typedef struct {
    bool probe;
    int patience; /* improving ends after this many rounds without a gain; 0 is none at all */
} seg_qpbo_settings;

size_t seg_qpbo_bytes(size_t nodes, size_t edges);

/* Replaces `labels`, a byte for each node, with better ones. `persistent` may be nullptr; it marks
 * the nodes whose label is that of every minimum. `cut` is finished if the labels are a minimum. It
 * takes the context, the deadline and random numbers from `run`. */
seg_status seg_qpbo(seg_solving *run, const seg_binary *binary, seg_qpbo_settings settings,
                    uint8_t *labels, uint8_t *persistent, seg_cut *cut);

#endif
