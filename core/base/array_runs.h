/* Walks an array of any strides in row-major order, in runs as long as its layout allows. */
#ifndef SEG_BASE_ARRAY_RUNS_H
#define SEG_BASE_ARRAY_RUNS_H

#include "core/base/array.h"

typedef struct {
    size_t count, length;
    ptrdiff_t stride; /* within a run, in elements */
    int outer_rank;   /* the axes before this one choose the run */
} seg_runs;

static inline seg_runs seg_array_runs(const seg_array *array)
{
    seg_runs runs = {.count = 1, .length = 1, .stride = 1, .outer_rank = array->rank};
    for (; runs.outer_rank > 0; runs.outer_rank--) {
        const int axis = runs.outer_rank - 1;
        if (runs.length == 1) {
            runs.stride = array->strides[axis];
        } else if (array->shape[axis] != 1 &&
                   array->strides[axis] != runs.stride * (ptrdiff_t)runs.length) {
            break;
        }
        runs.length *= array->shape[axis];
    }
    for (int axis = 0; axis < runs.outer_rank; axis++) {
        runs.count *= array->shape[axis];
    }
    return runs;
}

/* Where a run starts, in elements from the array's data. */
static inline ptrdiff_t seg_run_start(const seg_array *array, const seg_runs *runs, size_t run)
{
    ptrdiff_t start = 0;
    for (int axis = runs->outer_rank - 1; axis >= 0; axis--) {
        // NOLINTNEXTLINE(*.ArrayBound): outer_rank is at most the rank
        start += (ptrdiff_t)(run % array->shape[axis]) * array->strides[axis];
        run /= array->shape[axis];
    }
    return start;
}

#endif
