/* A file is the magic string, a version, the header's length, the header (a Python dictionary of
 * 'descr', 'fortran_order' and 'shape'), and the elements. */
#include "proto/arrays/npy.h"

#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"

#define MAGIC "\x93NUMPY"

enum {
    MAGIC_SIZE = sizeof MAGIC - 1,
    LENGTH_START = MAGIC_SIZE + 2,
    LONGEST_HEADER = 10000, /* NumPy's own limit */
    LAST_VERSION = 3,
};

static const char *const type_codes[SEG_TYPE_COUNT] = {
    [SEG_UINT8] = "u1",   [SEG_UINT16] = "u2",  [SEG_UINT32] = "u4",  [SEG_UINT64] = "u8",
    [SEG_INT8] = "i1",    [SEG_INT16] = "i2",   [SEG_INT32] = "i4",   [SEG_INT64] = "i8",
    [SEG_FLOAT16] = "f2", [SEG_FLOAT32] = "f4", [SEG_FLOAT64] = "f8",
};

typedef struct {
    seg_array array;
    size_t data_start;
    bool big_endian;
} npy_header;

bool seg_is_npy(seg_bytes file)
{
    return file.size >= MAGIC_SIZE && !memcmp(file.data, MAGIC, MAGIC_SIZE);
}

/* The text from the value of `key` on, or "". */
static const char *find_value(const char *dictionary, const char *key)
{
    const char *found = strstr(dictionary, key);
    if (!found) {
        return "";
    }
    found += strlen(key);
    return found + strspn(found, "'\" :");
}

static seg_status parse_type(seg_context *context, const char *text, npy_header *header)
{
    header->big_endian = *text == '>';
    const char *code = text + (*text && strchr("<>|=", *text));
    const int length = (int)strcspn(code, "'\"");
    for (seg_type type = 0; length == 2 && type < SEG_TYPE_COUNT; type++) {
        if (!strncmp(code, type_codes[type], 2) || !strncmp(code, "b1", 2)) {
            header->array.type = type;
            return SEG_OK;
        }
    }
    return seg_fail(context, SEG_INVALID,
                    "the .npy file holds the type '%.*s', not plain numbers; save one array of "
                    "integers or floats",
                    SEG_MIN(length, 20), code);
}

static seg_status parse_shape(seg_context *context, const char *text, seg_array *array)
{
    if (*text++ != '(') {
        return seg_fail(context, SEG_INVALID, "the .npy file's header has no shape");
    }
    for (text += strspn(text, " "); *text != ')'; text += strspn(text, ", ")) {
        if (*text < '0' || *text > '9') {
            return seg_fail(context, SEG_INVALID, "the .npy file's shape is damaged");
        }
        if (array->rank == SEG_MAX_RANK) {
            return seg_fail(context, SEG_INVALID, "the array has more than %d axes", SEG_MAX_RANK);
        }
        char *end = nullptr;
        array->shape[array->rank++] = strtoull(text, &end, 10);
        text = end;
    }
    return SEG_OK;
}

static seg_status lay_out(seg_context *context, bool fortran_order, size_t available,
                          seg_array *array)
{
    char shape[SEG_SHAPE_TEXT_SIZE];
    size_t count = 1;
    for (int step = 0; step < array->rank; step++) {
        const int axis = fortran_order ? step : array->rank - 1 - step;
        array->strides[axis] = (ptrdiff_t)count;
        if (ckd_mul(&count, count, array->shape[axis])) {
            count = SIZE_MAX;
        }
    }
    if (count == 0) {
        return seg_fail(context, SEG_INVALID, "the array is %s, which is empty",
                        seg_shape_text(array, shape));
    }
    if (count > available / seg_type_size(array->type)) {
        return seg_fail(context, SEG_INVALID,
                        "the .npy file is truncated: %zu bytes are too few for %s of %s", available,
                        seg_shape_text(array, shape), seg_type_name(array->type));
    }
    return SEG_OK;
}

static seg_status parse_header(seg_context *context, seg_bytes file, npy_header *header)
{
    *header = (npy_header){0};
    if (!seg_is_npy(file) || file.size < LENGTH_START + sizeof(uint32_t)) {
        return seg_fail(context, SEG_INVALID, "the .npy file is truncated");
    }
    const int version = file.data[MAGIC_SIZE];
    if (version < 1 || version > LAST_VERSION) {
        return seg_fail(context, SEG_INVALID, "the .npy file is of version %d, not 1 to %d",
                        version, LAST_VERSION);
    }
    const size_t length_size = version == 1 ? sizeof(uint16_t) : sizeof(uint32_t);
    uint32_t length = 0;
    memcpy(&length, file.data + LENGTH_START, length_size);
    header->data_start = LENGTH_START + length_size + length;
    if (length > LONGEST_HEADER || header->data_start > file.size) {
        return seg_fail(context, SEG_INVALID, "the .npy file's header is truncated or damaged");
    }
    char dictionary[LONGEST_HEADER + 1];
    memcpy(dictionary, file.data + LENGTH_START + length_size, length);
    dictionary[length] = '\0';

    SEG_TRY(parse_type(context, find_value(dictionary, "descr"), header));
    SEG_TRY(parse_shape(context, find_value(dictionary, "shape"), &header->array));
    const char order = *find_value(dictionary, "fortran_order");
    if (order != 'T' && order != 'F') {
        return seg_fail(context, SEG_INVALID, "the .npy file's header has no fortran_order");
    }
    return lay_out(context, order == 'T', file.size - header->data_start, &header->array);
}

seg_status seg_probe_npy(seg_context *context, seg_bytes file, seg_array *array)
{
    npy_header header;
    SEG_TRY(parse_header(context, file, &header));
    *array = header.array;
    return SEG_OK;
}

/* `source` need not be aligned. */
#define COPY_SWAPPED(bits)                                                                         \
    for (size_t index = 0; index < count; index++) {                                               \
        uint##bits##_t element;                                                                    \
        memcpy(&element, source + index * sizeof element, sizeof element);                         \
        ((uint##bits##_t *)target)[index] = __builtin_bswap##bits(element);                        \
    }

static void copy_swapped(const uint8_t *source, size_t count, size_t size, void *target)
{
    if (size == sizeof(uint16_t)) {
        COPY_SWAPPED(16)
    } else if (size == sizeof(uint32_t)) {
        COPY_SWAPPED(32)
    } else {
        COPY_SWAPPED(64)
    }
}

seg_status seg_decode_npy(seg_context *context, seg_bytes file, seg_array *array)
{
    npy_header header;
    SEG_TRY(parse_header(context, file, &header));
    *array = header.array;
    array->data = file.data + header.data_start;
    const size_t size = seg_type_size(array->type);
    const bool swapped = header.big_endian && size > 1;
    if (swapped || (uintptr_t)array->data % size != 0) {
        const size_t count = seg_array_count(array);
        void *copy = seg_allocate(context, count, size);
        if (!copy) {
            return SEG_NO_MEMORY;
        }
        if (swapped) {
            copy_swapped(array->data, count, size, copy);
        } else {
            memcpy(copy, array->data, count * size);
        }
        array->data = copy;
    }
    return SEG_OK;
}

seg_bytes seg_frame_npy(const seg_array *array)
{
    const size_t element_size = seg_type_size(array->type);
    char *bytes = (char *)array->data - SEG_NPY_HEADER_SIZE;
    const int length = SEG_NPY_HEADER_SIZE - LENGTH_START - sizeof(uint16_t);
    int at = snprintf(bytes, SEG_NPY_HEADER_SIZE,
                      "%s%c%c%c%c{'descr': '%c%s', 'fortran_order': False, 'shape': (", MAGIC, 1, 0,
                      length, 0, element_size == 1 ? '|' : '<', type_codes[array->type]);
    for (int axis = 0; axis < array->rank; axis++) {
        at += snprintf(bytes + at, SEG_NPY_HEADER_SIZE - at, "%zu, ", array->shape[axis]);
    }
    at += snprintf(bytes + at, SEG_NPY_HEADER_SIZE - at, ")}");
    memset(bytes + at, ' ', SEG_NPY_HEADER_SIZE - at);
    bytes[SEG_NPY_HEADER_SIZE - 1] = '\n';
    return (seg_bytes){(uint8_t *)bytes,
                       SEG_NPY_HEADER_SIZE + seg_array_count(array) * element_size};
}

seg_status seg_encode_npy(seg_context *context, const seg_array *array, seg_bytes *file)
{
    const size_t size = seg_array_count(array) * seg_type_size(array->type);
    char *bytes = seg_allocate(context, SEG_NPY_HEADER_SIZE + size, 1);
    if (!bytes) {
        return SEG_NO_MEMORY;
    }
    seg_array copy = *array;
    copy.data = memcpy(bytes + SEG_NPY_HEADER_SIZE, array->data, size);
    *file = seg_frame_npy(&copy);
    return SEG_OK;
}
