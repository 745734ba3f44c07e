/* NumPy's .npy files, versions 1 to 3. */
#ifndef SEG_ARRAYS_NPY_H
#define SEG_ARRAYS_NPY_H

#include "core/base/array.h"
#include "core/base/context.h"

bool seg_is_npy(seg_bytes file);

/* The type, shape and strides, without data. Fails if the file is too short for them. */
seg_status seg_probe_npy(seg_context *context, seg_bytes file, seg_array *array);

/* The array points into `file` unless its bytes had to be swapped or aligned. */
seg_status seg_decode_npy(seg_context *context, seg_bytes file, seg_array *array);

/* `array` is row-major. */
seg_status seg_encode_npy(seg_context *context, const seg_array *array, seg_bytes *file);

/* The same without a copy, for elements that have room for the header before them. */
enum { SEG_NPY_HEADER_SIZE = 3 * SEG_ALIGNMENT };
seg_bytes seg_frame_npy(const seg_array *array);

#endif
