#include "core/refine/arrays.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/array_runs.h"
#include "core/base/numbers.h"
#include "core/base/parallel.h"
#include "core/refine/extremes_kernels.h"

enum { STEP_ELEMENTS = 1 << 18 };

/* Where the element is that comes `index`th in row-major order. */
static const char *address_of(const seg_array *array, const seg_runs *runs, size_t index)
{
    const ptrdiff_t offset = seg_run_start(array, runs, index / runs->length) +
                             (ptrdiff_t)(index % runs->length) * runs->stride;
    return (const char *)array->data + offset * (ptrdiff_t)seg_type_size(array->type);
}

/* The same elements, in the order in which memory holds them. */
static seg_array in_memory_order(const seg_array *array)
{
    seg_array sorted = *array;
    for (int axis = 0; axis < array->rank; axis++) {
        int place = axis;
        for (; place > 0 && labs(sorted.strides[place - 1]) < labs(array->strides[axis]); place--) {
            sorted.shape[place] = sorted.shape[place - 1];
            sorted.strides[place] = sorted.strides[place - 1];
        }
        sorted.shape[place] = array->shape[axis];
        sorted.strides[place] = array->strides[axis];
    }
    return sorted;
}

static void widen(seg_extremes *extremes, double least, double greatest)
{
    if (isnan(least) || least < extremes->least) {
        extremes->least = least;
    }
    if (isnan(greatest) || greatest > extremes->greatest) {
        extremes->greatest = greatest;
    }
}

typedef struct {
    seg_array array;
    seg_extremes *of_step;
} extremes_pass;

static void scan_step(void *data, size_t step, [[maybe_unused]] int slot)
{
    const extremes_pass *pass = data;
    const seg_array *array = &pass->array;
    seg_extremes_kernel *kernel = SEG_PICK_VARIANT(seg_extremes_kernels)->of_type[array->type];
    const seg_runs runs = seg_array_runs(array);
    const size_t end = SEG_MIN((step + 1) * STEP_ELEMENTS, seg_array_count(array));
    seg_extremes extremes = {INFINITY, -INFINITY};
    for (size_t index = step * STEP_ELEMENTS, count = 0; index < end; index += count) {
        count = SEG_MIN(runs.length - index % runs.length, end - index);
        double ends[2];
        kernel(address_of(array, &runs, index), count, runs.stride, ends);
        widen(&extremes, seg_element(ends, array->type, 0), seg_element(ends, array->type, 1));
    }
    pass->of_step[step] = extremes;
}

seg_status seg_array_extremes(seg_context *context, const seg_array *array, seg_extremes *extremes)
{
    const size_t steps = SEG_DIVIDE_UP(seg_array_count(array), STEP_ELEMENTS);
    extremes_pass pass = {in_memory_order(array), seg_allocate(context, steps, sizeof *extremes)};
    if (!pass.of_step) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(seg_parallel_for(context, steps, scan_step, &pass));
    *extremes = (seg_extremes){INFINITY, -INFINITY};
    for (size_t step = 0; step < steps; step++) {
        widen(extremes, pass.of_step[step].least, pass.of_step[step].greatest);
    }
    return SEG_OK;
}

double seg_find_outlier(const seg_array *array, double least, double greatest,
                        char position[SEG_SHAPE_TEXT_SIZE])
{
    const seg_runs runs = seg_array_runs(array);
    size_t index = 0;
    double value = seg_element(array->data, array->type, 0);
    while (value >= least && value <= greatest) {
        value = seg_element(address_of(array, &runs, ++index), array->type, 0);
    }
    size_t length = 0, span = seg_array_count(array);
    for (int axis = 0; axis < array->rank; axis++) {
        span /= array->shape[axis];
        length += snprintf(position + length, SEG_SHAPE_TEXT_SIZE - length, "%s%zu%s",
                           axis > 0 ? ", " : "[", index / span % array->shape[axis],
                           axis == array->rank - 1 ? "]" : "");
    }
    return value;
}

bool seg_is_row_major(const seg_array *array)
{
    const seg_runs runs = seg_array_runs(array);
    return runs.count == 1 && (runs.stride == 1 || runs.length == 1);
}

/* Copies the last two axes, with the longer loop inside: the last is often three bands. */
static void copy_plane(const seg_array *array, const char *source, seg_type type, char *target)
{
    const ptrdiff_t rows = (ptrdiff_t)array->shape[array->rank - 2];
    const ptrdiff_t columns = (ptrdiff_t)array->shape[array->rank - 1];
    const ptrdiff_t size = (ptrdiff_t)seg_type_size(array->type);
    const ptrdiff_t row_stride = array->strides[array->rank - 2];
    for (ptrdiff_t column = 0; column < columns; column++) {
        const char *from = source + column * array->strides[array->rank - 1] * size;
        if (type != array->type) {
            for (ptrdiff_t row = 0; row < rows; row++) {
                ((float *)target)[row * columns + column] =
                    (float)seg_element(from, array->type, row * row_stride);
            }
        } else if (size == 1) {
            for (ptrdiff_t row = 0; row < rows; row++) {
                target[row * columns + column] = from[row * row_stride];
            }
        } else {
            for (ptrdiff_t row = 0; row < rows; row++) {
                memcpy(target + (row * columns + column) * size, from + row * row_stride * size,
                       size);
            }
        }
    }
}

seg_status seg_copy_array(seg_context *context, const seg_array *array, seg_type type, void **copy)
{
    const size_t count = seg_array_count(array), size = seg_type_size(type);
    const size_t plane = array->shape[array->rank - 2] * array->shape[array->rank - 1];
    char *target = *copy = seg_allocate(context, count, size);
    if (!target) {
        return SEG_NO_MEMORY;
    }
    const seg_runs runs = seg_array_runs(array);
    for (size_t index = 0; index < count; index += plane) {
        SEG_TRY(seg_check_cancel(context));
        copy_plane(array, address_of(array, &runs, index), type, target + index * size);
    }
    return SEG_OK;
}

seg_array seg_without_leading_ones(const seg_array *array, int rank)
{
    int first = 0;
    while (array->rank - first > rank && array->shape[first] == 1) {
        first++;
    }
    seg_array rest = {.data = array->data, .type = array->type, .rank = array->rank - first};
    memcpy(rest.shape, array->shape + first, rest.rank * sizeof *rest.shape);
    memcpy(rest.strides, array->strides + first, rest.rank * sizeof *rest.strides);
    return rest;
}

seg_array seg_with_four_axes(const seg_array *array, int spatial_axes, bool channels_first)
{
    seg_array arranged = {array->data, array->type, SEG_AXIS_COUNT, {1, 1, 1, 1}, {0}};
    const int before = channels_first && array->rank > spatial_axes;
    for (int axis = 0; axis < array->rank; axis++) {
        const int place =
            axis < before ? SEG_AXIS_CHANNEL : SEG_AXIS_CHANNEL - spatial_axes + axis - before;
        arranged.shape[place] = array->shape[axis];
        arranged.strides[place] = array->strides[axis];
    }
    return arranged;
}
