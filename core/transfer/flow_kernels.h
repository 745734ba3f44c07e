/* Belief propagation for one level of SIFT flow, with a target scene in each vector lane. */
#ifndef SEG_TRANSFER_FLOW_KERNELS_H
#define SEG_TRANSFER_FLOW_KERNELS_H

#include "core/simd/dispatch.h"
#include "core/transfer/flow.h"

enum {
    SEG_FLOW_MAX_RADIUS = 3,
    SEG_FLOW_SWEEPS = 2, /* each forward and back */
    SEG_FLOW_PLANES = 5, /* each label's cost, and a message from each of four neighbours */
};

/* Whole numbers, so that every sum is exact and every instruction set agrees. */
typedef struct {
    float mismatch_limit; /* t */
    float displacement;   /* eta */
    float smoothness;     /* alpha */
    float jump_limit;     /* d */
} seg_flow_weights;

typedef struct {
    const seg_sift_pyramid *source;
    int level;
    seg_cell_grid grid; /* of this level */
    int radius;         /* of the search around each cell's present shift */
    seg_flow_weights weights;
} seg_flow_level;

typedef struct {
    int lanes;
    /* Improves the shifts of up to `lanes` flows, and sets their energies. `scratch` has, for each
     * cell, SEG_FLOW_PLANES vectors for each label and two more. */
    void (*improve)(const seg_flow_level *level, seg_flow *flows, int count, void *scratch);
    /* Makes a pyramid's next level from one of size `grid`. */
    void (*halve)(const uint8_t *fine, seg_cell_grid grid, uint8_t *coarse);
} seg_flow_kernels;

SEG_DECLARE_VARIANTS(seg_flow_kernels, seg_flow_solver);

#endif
