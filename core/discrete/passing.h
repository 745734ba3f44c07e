/* The state of message passing, shared by its schedules (passing.c) and its sweeps. */
#ifndef SEG_DISCRETE_PASSING_H
#define SEG_DISCRETE_PASSING_H

#include "core/discrete/messages.h"
#include "core/discrete/move.h"
#include "core/simd/dispatch.h"

typedef struct seg_passing seg_passing;

typedef struct {
    size_t lanes;
    /* `way` is 1 or -1. Returns TRW-S's bound, or minus infinity if it was stopped. */
    double (*sweep)(seg_passing *work, int way, bool keep_beliefs);
    /* After a backward sweep, gives each node its best label for those of the nodes before it. */
    void (*decode)(seg_passing *work);
} seg_passing_kernels;

SEG_DECLARE_VARIANTS(seg_passing_kernels, seg_sweeps);

struct seg_passing {
    alignas(SEG_ALIGNMENT) float belief[SEG_MAX_LABELS];
    float padded_costs[SEG_MAX_LABELS + 2 * SEG_MAX_LANES];
    seg_solving *run;
    const seg_passing_kernels *kernels;
    size_t stride; /* of a message */
    float *messages;
    int32_t *order, *ranks;
    uint16_t *labels;
    seg_move move;
    float *beliefs; /* laid out as the costs are, or nullptr */
    seg_solver solver;
    bool is_forest, moved;
};

#endif
