#include "proto/arrays/safetensors.h"

#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "proto/checksum.h"
#include "proto/json.h"

#define METADATA_KEY "__metadata__"
#define CHECKSUM_MARK "\"checksum\":\""
#define BLANK_CHECKSUM "00000000"

enum {
    LENGTH_SIZE = sizeof(uint64_t),
    CHECKSUM_DIGITS = sizeof BLANK_CHECKSUM - 1,
    LONGEST_HEADER = 16 * SEG_MEBIBYTE,
    MOST_TENSORS = 1 << 14, /* they are looked up in a list */
};

static const char *const type_names[SEG_TYPE_COUNT] = {
    [SEG_UINT8] = "U8",    [SEG_UINT16] = "U16",  [SEG_UINT32] = "U32",  [SEG_UINT64] = "U64",
    [SEG_INT8] = "I8",     [SEG_INT16] = "I16",   [SEG_INT32] = "I32",   [SEG_INT64] = "I64",
    [SEG_FLOAT16] = "F16", [SEG_FLOAT32] = "F32", [SEG_FLOAT64] = "F64",
};

/* Empty unless the file holds all of it. */
static seg_bytes find_header(seg_bytes file)
{
    uint64_t length = UINT64_MAX;
    if (file.size >= LENGTH_SIZE) {
        memcpy(&length, file.data, LENGTH_SIZE);
    }
    const bool whole = length <= LONGEST_HEADER && length <= file.size - LENGTH_SIZE;
    return whole ? (seg_bytes){file.data + LENGTH_SIZE, length} : (seg_bytes){0};
}

/* Returns where the checksum's digits are, or 0, and fills `digits` with what they should be. */
static size_t compute_checksum(seg_bytes file, char digits[CHECKSUM_DIGITS + 1])
{
    const seg_bytes header = find_header(file);
    const size_t mark_size = strlen(CHECKSUM_MARK);
    const uint8_t *mark =
        header.size > CHECKSUM_DIGITS
            ? memmem(header.data, header.size - CHECKSUM_DIGITS, CHECKSUM_MARK, mark_size)
            : nullptr;
    if (!mark) {
        return 0;
    }
    const size_t start = mark + mark_size - file.data;
    const size_t end = start + CHECKSUM_DIGITS;
    uint32_t crc = seg_crc32(0, file.data, start);
    crc = seg_crc32(crc, BLANK_CHECKSUM, CHECKSUM_DIGITS);
    crc = seg_crc32(crc, file.data + end, file.size - end);
    snprintf(digits, CHECKSUM_DIGITS + 1, "%08x", crc);
    return start;
}

bool seg_seal_safetensors(uint8_t *file, size_t size)
{
    char digits[CHECKSUM_DIGITS + 1];
    const size_t start = compute_checksum((seg_bytes){file, size}, digits);
    if (start > 0) {
        memcpy(file + start, digits, CHECKSUM_DIGITS);
    }
    return start > 0;
}

static size_t tensor_size(const seg_array *array)
{
    return seg_array_count(array) * seg_type_size(array->type);
}

static json_t *describe_tensor(const seg_array *array, size_t start)
{
    json_t *shape = json_array();
    for (int axis = 0; axis < array->rank; axis++) {
        if (json_array_append_new(shape, json_integer((json_int_t)array->shape[axis])) != 0) {
            json_decref(shape);
            return nullptr;
        }
    }
    const size_t end = start + tensor_size(array);
    return json_pack("{s:s, s:o, s:[I,I]}", "dtype", type_names[array->type], "shape", shape,
                     "data_offsets", (json_int_t)start, (json_int_t)end);
}

/* The layout allows no gaps, so the widest types go first, which aligns every tensor. */
static seg_status lay_out(seg_context *context, const seg_tensors *tensors, json_t *header,
                          size_t *size)
{
    *size = 0;
    for (size_t width = sizeof(double); width > 0; width /= 2) {
        for (const seg_tensor *tensor = tensors->first; tensor; tensor = tensor->next) {
            if (seg_type_size(tensor->array.type) != width) {
                continue;
            }
            if (json_object_get(header, tensor->name) || json_object_size(header) > MOST_TENSORS) {
                return seg_fail(context, SEG_FAILED, "the tensor '%s' is repeated, or one too many",
                                tensor->name);
            }
            SEG_TRY(seg_json_set(context, header, tensor->name,
                                 describe_tensor(&tensor->array, *size)));
            *size += tensor_size(&tensor->array);
        }
    }
    return SEG_OK;
}

seg_status seg_encode_safetensors(seg_context *context, const seg_tensors *tensors,
                                  const json_t *metadata, seg_bytes *file)
{
    json_t *header = json_pack("{s:o}", METADATA_KEY, json_deep_copy(metadata));
    SEG_TRY(seg_json_adopt(context, header));
    SEG_TRY(seg_json_set(context, json_object_get(header, METADATA_KEY), "checksum",
                         json_string(BLANK_CHECKSUM)));
    size_t data_size = 0;
    seg_bytes text;
    SEG_TRY(lay_out(context, tensors, header, &data_size));
    SEG_TRY(seg_json_dump(context, header, JSON_COMPACT, &text));
    text.size--; /* the layout pads with spaces, not a newline */

    const size_t data_start = SEG_ROUND_UP(LENGTH_SIZE + text.size, SEG_ALIGNMENT);
    const uint64_t length = data_start - LENGTH_SIZE;
    uint8_t *bytes = seg_allocate(context, data_start + data_size, 1);
    if (!bytes) {
        return SEG_NO_MEMORY;
    }
    memcpy(bytes, &length, LENGTH_SIZE);
    memcpy(memset(bytes + LENGTH_SIZE, ' ', length), text.data, text.size);
    for (const seg_tensor *tensor = tensors->first; tensor; tensor = tensor->next) {
        const json_t *offsets =
            json_object_get(json_object_get(header, tensor->name), "data_offsets");
        if (tensor_size(&tensor->array) > 0) {
            memcpy(bytes + data_start + json_integer_value(json_array_get(offsets, 0)),
                   tensor->array.data, tensor_size(&tensor->array));
        }
    }
    seg_seal_safetensors(bytes, data_start + data_size);
    *file = (seg_bytes){bytes, data_start + data_size};
    return SEG_OK;
}

/* False unless the entry describes a tensor of a known type that lies within `data`. */
static bool parse_tensor(json_t *entry, seg_bytes data, seg_array *array)
{
    const char *type_name = nullptr;
    json_t *lengths = nullptr;
    json_int_t start = 0;
    json_int_t end = 0;
    if (json_unpack(entry, "{s:s, s:o, s:[II!]}", "dtype", &type_name, "shape", &lengths,
                    "data_offsets", &start, &end) != 0 ||
        !json_is_array(lengths) || json_array_size(lengths) > SEG_MAX_RANK || start < 0 ||
        start > end || (size_t)end > data.size) {
        return false;
    }
    seg_type type = 0;
    while (type < SEG_TYPE_COUNT && strcmp(type_names[type], type_name) != 0) {
        type++;
    }
    size_t shape[SEG_MAX_RANK];
    size_t bound = sizeof(double); /* on the size, with empty axes as 1, so that strides fit too */
    for (size_t axis = 0; axis < json_array_size(lengths); axis++) {
        const json_t *length = json_array_get(lengths, axis);
        shape[axis] = json_integer_value(length);
        if (!json_is_integer(length) || shape[axis] > INT32_MAX ||
            ckd_mul(&bound, bound, SEG_MAX(shape[axis], 1))) {
            return false;
        }
    }
    if (type == SEG_TYPE_COUNT) {
        return false;
    }
    // NOLINTNEXTLINE(*.NullPointerArithm): the data follows a header that was read
    *array = seg_array_of(data.data + start, type, (int)json_array_size(lengths), shape);
    return tensor_size(array) == (size_t)(end - start);
}

static seg_status read_tensors(seg_context *context, json_t *header, seg_bytes data,
                               seg_tensors *tensors)
{
    size_t total = 0;
    const char *name = nullptr;
    json_t *entry = nullptr;
    json_object_foreach(header, name, entry)
    {
        seg_array array;
        if (strcmp(name, METADATA_KEY) == 0) {
            continue;
        }
        /* The total refuses tensors that share bytes, which could fill any amount of memory. */
        if (!parse_tensor(entry, data, &array) || tensor_size(&array) > data.size - total) {
            return seg_fail(context, SEG_INVALID,
                            "the type, shape or offsets of the tensor '%.60s' are wrong", name);
        }
        total += tensor_size(&array);
        if ((uintptr_t)array.data % seg_type_size(array.type) != 0) {
            array.data = seg_duplicate(context, array.data, tensor_size(&array), 1);
        }
        SEG_TRY(array.data ? seg_tensors_add(context, tensors, name, array) : SEG_NO_MEMORY);
    }
    return SEG_OK;
}

seg_status seg_decode_safetensors(seg_context *context, seg_bytes file, seg_tensors *tensors,
                                  json_t **metadata)
{
    char digits[CHECKSUM_DIGITS + 1];
    const size_t checksum = compute_checksum(file, digits);
    if (checksum == 0) {
        return seg_fail(context, SEG_INVALID,
                        "it is truncated or not a file of segd's: it has no safetensors header "
                        "with a checksum");
    }
    if (memcmp(file.data + checksum, digits, CHECKSUM_DIGITS) != 0) {
        return seg_fail(context, SEG_INVALID, "it is damaged or truncated: its checksum is wrong");
    }
    const seg_bytes text = find_header(file);
    json_t *header = nullptr;
    SEG_TRY(seg_json_parse(context, text, &header));
    *metadata = json_object_get(header, METADATA_KEY);
    if (!json_is_object(*metadata) || json_object_size(header) > MOST_TENSORS + 1) {
        return seg_fail(context, SEG_INVALID, "it has no metadata, or more than %d tensors",
                        MOST_TENSORS);
    }
    *tensors = (seg_tensors){0};
    const seg_bytes data = {text.data + text.size, file.size - LENGTH_SIZE - text.size};
    return read_tensors(context, header, data, tensors);
}
