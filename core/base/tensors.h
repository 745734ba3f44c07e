/* Named arrays: the form in which each learnt part goes into a model or checkpoint, and comes out.
 * They come from files, so whoever reads one checks every value that it will use as an index. */
#ifndef SEG_BASE_TENSORS_H
#define SEG_BASE_TENSORS_H

#include "core/base/array.h"
#include "core/base/context.h"

typedef struct seg_tensor {
    struct seg_tensor *next;
    const char *name;
    seg_array array; /* row-major */
} seg_tensor;

typedef struct {
    seg_tensor *first, *last;
} seg_tensors;

/* Copies the name, but not the array's data. */
seg_status seg_tensors_add(seg_context *context, seg_tensors *tensors, const char *name,
                           seg_array array);

/* A row of a table of tensors to add. */
typedef struct {
    const char *name;
    const void *data;
    seg_type type;
    int rank;
    size_t shape[SEG_MAX_RANK];
} seg_tensor_row;

seg_status seg_tensors_add_rows(seg_context *context, seg_tensors *tensors,
                                const seg_tensor_row *rows, size_t count);

/* nullptr when there is none. */
const seg_array *seg_tensors_find(const seg_tensors *tensors, const char *name);

/* Fails unless the tensor is there with this type and shape and, if of floats, finite. A 0 in
 * `shape` admits any length, and is replaced by it. */
seg_status seg_tensors_require(seg_context *context, const seg_tensors *tensors, const char *name,
                               seg_type type, int rank, size_t *shape, const void **data);

#endif
