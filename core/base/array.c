#include "core/base/array.h"

#include <stdio.h>

#include "core/simd/vector.h"

static const struct {
    const char *name;
    size_t size;
} types[SEG_TYPE_COUNT] = {
    [SEG_UINT8] = {"uint8", 1},     [SEG_UINT16] = {"uint16", 2},   [SEG_UINT32] = {"uint32", 4},
    [SEG_UINT64] = {"uint64", 8},   [SEG_INT8] = {"int8", 1},       [SEG_INT16] = {"int16", 2},
    [SEG_INT32] = {"int32", 4},     [SEG_INT64] = {"int64", 8},     [SEG_FLOAT16] = {"float16", 2},
    [SEG_FLOAT32] = {"float32", 4}, [SEG_FLOAT64] = {"float64", 8},
};

size_t seg_type_size(seg_type type)
{
    return types[type].size;
}

const char *seg_type_name(seg_type type)
{
    return types[type].name;
}

seg_array seg_array_of(const void *data, seg_type type, int rank, const size_t *shape)
{
    seg_array array = {.data = data, .type = type, .rank = rank};
    size_t stride = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        array.shape[axis] = shape[axis];
        array.strides[axis] = (ptrdiff_t)stride;
        stride *= shape[axis];
    }
    return array;
}

seg_array seg_image_as_array(const seg_image *image)
{
    return seg_array_of(image->pixels, image->type, 3,
                        (size_t[]){image->height, image->width, image->bands});
}

size_t seg_array_count(const seg_array *array)
{
    size_t count = 1;
    for (int axis = 0; axis < array->rank; axis++) {
        count *= array->shape[axis];
    }
    return count;
}

/* Built in a register: a vector's load would wait for a narrower store. */
static float from_half(uint16_t half)
{
    const seg_shorts halves = {half};
    return seg_load_halves((const uint16_t *)&halves)[0];
}

double seg_element(const void *data, seg_type type, ptrdiff_t offset)
{
    switch (type) {
    case SEG_UINT8: return ((const uint8_t *)data)[offset];
    case SEG_UINT16: return ((const uint16_t *)data)[offset];
    case SEG_UINT32: return ((const uint32_t *)data)[offset];
    case SEG_UINT64: return (double)((const uint64_t *)data)[offset];
    case SEG_INT8: return ((const int8_t *)data)[offset];
    case SEG_INT16: return ((const int16_t *)data)[offset];
    case SEG_INT32: return ((const int32_t *)data)[offset];
    case SEG_INT64: return (double)((const int64_t *)data)[offset];
    case SEG_FLOAT16: return from_half(((const uint16_t *)data)[offset]);
    case SEG_FLOAT32: return ((const float *)data)[offset];
    default: return ((const double *)data)[offset];
    }
}

const char *seg_shape_text(const seg_array *array, char text[SEG_SHAPE_TEXT_SIZE])
{
    snprintf(text, SEG_SHAPE_TEXT_SIZE, "a single number");
    size_t length = 0;
    for (int axis = 0; axis < array->rank; axis++) {
        length += snprintf(text + length, SEG_SHAPE_TEXT_SIZE - length, "%s%zu", axis ? "x" : "",
                           array->shape[axis]);
    }
    return text;
}
