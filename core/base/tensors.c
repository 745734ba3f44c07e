#include "core/base/tensors.h"

#include <math.h>
#include <string.h>

seg_status seg_tensors_add(seg_context *context, seg_tensors *tensors, const char *name,
                           seg_array array)
{
    seg_tensor *tensor = seg_allocate(context, 1, sizeof *tensor);
    const char *own_name = seg_format(context, "%s", name);
    if (!tensor || !own_name) {
        return SEG_NO_MEMORY;
    }
    *tensor = (seg_tensor){.name = own_name, .array = array};
    *(tensors->last ? &tensors->last->next : &tensors->first) = tensor;
    tensors->last = tensor;
    return SEG_OK;
}

const seg_array *seg_tensors_find(const seg_tensors *tensors, const char *name)
{
    for (const seg_tensor *tensor = tensors->first; tensor; tensor = tensor->next) {
        if (strcmp(tensor->name, name) == 0) {
            return &tensor->array;
        }
    }
    return NULL;
}

/* By the exponent's bits, which lie in a float's last two bytes: a model holds millions. */
static bool is_finite(const seg_array *array)
{
    static const uint16_t exponents[SEG_TYPE_COUNT] = {
        [SEG_FLOAT16] = 0x7c00, [SEG_FLOAT32] = 0x7f80, [SEG_FLOAT64] = 0x7ff0};
    const uint16_t exponent = exponents[array->type];
    const size_t size = seg_type_size(array->type), count = exponent ? seg_array_count(array) : 0;
    bool finite = true;
    for (size_t index = 1; index <= count; index++) {
        uint16_t top;
        memcpy(&top, (const char *)array->data + index * size - sizeof top, sizeof top);
        finite &= (top & exponent) != exponent;
    }
    return finite;
}

seg_status seg_tensors_require(seg_context *context, const seg_tensors *tensors, const char *name,
                               seg_type type, int rank, size_t *shape, const void **data)
{
    const seg_array *array = seg_tensors_find(tensors, name);
    if (!array) {
        return seg_fail(context, SEG_INVALID, "the tensor '%s' is missing", name);
    }
    bool fits = array->type == type && array->rank == rank;
    for (int axis = 0; fits && axis < rank; axis++) {
        fits = shape[axis] == 0 || shape[axis] == array->shape[axis];
        shape[axis] = array->shape[axis];
    }
    if (!fits) {
        char text[SEG_SHAPE_TEXT_SIZE];
        return seg_fail(context, SEG_INVALID, "the tensor '%s' is %s of %s, which does not fit",
                        name, seg_shape_text(array, text), seg_type_name(array->type));
    }
    if (!is_finite(array)) {
        return seg_fail(context, SEG_INVALID, "the tensor '%s' holds NaN or infinity", name);
    }
    *data = array->data;
    return SEG_OK;
}
