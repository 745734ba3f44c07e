#include "core/base/tensors.h"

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

seg_status seg_tensors_add_rows(seg_context *context, seg_tensors *tensors,
                                const seg_tensor_row *rows, size_t count)
{
    for (const seg_tensor_row *row = rows; row < rows + count; row++) {
        SEG_TRY(seg_tensors_add(context, tensors, row->name,
                                seg_array_of(row->data, row->type, row->rank, row->shape)));
    }
    return SEG_OK;
}

const seg_array *seg_tensors_find(const seg_tensors *tensors, const char *name)
{
    for (const seg_tensor *tensor = tensors->first; tensor; tensor = tensor->next) {
        if (strcmp(tensor->name, name) == 0) {
            return &tensor->array;
        }
    }
    return nullptr;
}

/* A word at a time, as a model holds millions: adding one to an exponent carries into the sign
 * only if all its bits are set. */
static bool is_finite(const seg_array *array)
{
    static const uint64_t all_exponents[SEG_TYPE_COUNT] = {[SEG_FLOAT16] = 0x7c007c007c007c00,
                                                           [SEG_FLOAT32] = 0x7f8000007f800000,
                                                           [SEG_FLOAT64] = 0x7ff0000000000000};
    const uint64_t exponents = all_exponents[array->type], ones = exponents & ~(exponents << 1);
    const size_t size = exponents ? seg_array_count(array) * seg_type_size(array->type) : 0;
    uint64_t sums = 0;
    for (size_t at = 0; at < size; at += sizeof sums) {
        uint64_t word = 0;
        if (at + sizeof word <= size) {
            memcpy(&word, (const char *)array->data + at, sizeof word);
        } else {
            memcpy(&word, (const char *)array->data + at, size - at);
        }
        sums |= (word & exponents) + ones;
    }
    return !(sums & (exponents + ones));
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
