#include "proto/inference/tensor.h"

#include <stdckdint.h>
#include <string.h>

#include "proto/wire/base64.h"
#include "proto/wire/decimal.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "binary tensors are little-endian");

static const char *const datatype_names[SEG_TYPE_COUNT] = {
    [SEG_UINT8] = "UINT8",   [SEG_UINT16] = "UINT16", [SEG_UINT32] = "UINT32",
    [SEG_UINT64] = "UINT64", [SEG_INT8] = "INT8",     [SEG_INT16] = "INT16",
    [SEG_INT32] = "INT32",   [SEG_INT64] = "INT64",   [SEG_FLOAT16] = "FP16",
    [SEG_FLOAT32] = "FP32",  [SEG_FLOAT64] = "FP64",
};

typedef struct {
    const char *name;
    bool is_file;
    seg_type type;
    int rank;
    size_t shape[SEG_MAX_RANK];
    size_t count;
} tensor;

const char *seg_datatype_name(seg_type type)
{
    return datatype_names[type];
}

static seg_status read_datatype(seg_context *context, const char *datatype, tensor *input)
{
    datatype = datatype ? datatype : "";
    input->is_file = strcmp(datatype, "BYTES") == 0;
    if (input->is_file || strcmp(datatype, "BOOL") == 0) {
        input->type = SEG_UINT8;
        return SEG_OK;
    }
    for (input->type = 0; input->type < SEG_TYPE_COUNT; input->type++) {
        if (strcmp(datatype, datatype_names[input->type]) == 0) {
            return SEG_OK;
        }
    }
    return seg_fail(context, SEG_INVALID,
                    "input '%s' has the datatype '%.20s', but must be BYTES, BOOL, FP16 to FP64, "
                    "INT8 to INT64 or UINT8 to UINT64",
                    input->name, datatype);
}

static seg_status read_shape(seg_context *context, const json_t *shape, tensor *input)
{
    bool valid = json_array_size(shape) >= 1 && json_array_size(shape) <= SEG_MAX_RANK;
    input->count = 1;
    for (; valid && (size_t)input->rank < json_array_size(shape); input->rank++) {
        const json_int_t length = json_integer_value(json_array_get(shape, (size_t)input->rank));
        input->shape[input->rank] = (size_t)length;
        valid = length > 0 && !ckd_mul(&input->count, input->count, length) &&
                input->count <= SIZE_MAX / sizeof(double);
    }
    if (!valid) {
        return seg_fail(context, SEG_INVALID,
                        "input '%s' needs a shape of 1 to %d positive whole numbers", input->name,
                        SEG_MAX_RANK);
    }
    if (input->is_file && input->count != 1) {
        return seg_fail(context, SEG_INVALID,
                        "input '%s' has %zu files, but a request takes one: use the shape [1]",
                        input->name, input->count);
    }
    return SEG_OK;
}

static seg_status read_binary(seg_context *context, const tensor *input, seg_bytes bytes,
                              seg_part *part)
{
    uint32_t length = 0;
    if (input->is_file && bytes.size >= sizeof length) {
        memcpy(&length, bytes.data, sizeof length);
    }
    const size_t element = seg_type_size(input->type);
    const size_t expected = input->is_file ? sizeof length + length : input->count * element;
    if (bytes.size != expected) {
        return seg_fail(context, SEG_INVALID,
                        "input '%s' has %zu bytes, but its shape and datatype need %zu",
                        input->name, bytes.size, expected);
    }
    if (input->is_file) {
        part->bytes = (seg_bytes){bytes.data + sizeof length, length};
        return SEG_OK;
    }
    const void *data = (uintptr_t)bytes.data % element == 0
                           ? bytes.data
                           : seg_duplicate(context, bytes.data, input->count, element);
    part->array = seg_array_of(data, input->type, input->rank, input->shape);
    return data ? SEG_OK : SEG_NO_MEMORY;
}

/* An array that is being filled. */
typedef struct {
    uint8_t *elements;
    seg_type type;
    size_t element_size;
    double least, beyond; /* the range of an integer type */
} number_list;

static number_list start_list(seg_context *context, const tensor *input)
{
    const seg_type type = input->type == SEG_FLOAT16 ? SEG_FLOAT32 : input->type;
    const size_t size = seg_type_size(type);
    const bool is_signed = type >= SEG_INT8;
    const double beyond = 2 * (double)(UINT64_C(1) << (8 * size - 1 - is_signed));
    /* Every integer is written as eight bytes, and the next one overwrites the excess. */
    return (number_list){seg_allocate(context, input->count + sizeof(uint64_t), size), type, size,
                         is_signed ? -beyond : 0, beyond};
}

/* False if the type cannot hold the number. */
static bool store(const number_list *list, size_t index, double number)
{
    if (list->type == SEG_FLOAT32) {
        ((float *)list->elements)[index] = (float)number;
        return true;
    }
    if (list->type == SEG_FLOAT64) {
        ((double *)list->elements)[index] = number;
        return true;
    }
    if (!(number >= list->least && number < list->beyond)) {
        return false;
    }
    const bool huge = number >= (double)INT64_MAX;
    const uint64_t bits = huge ? (uint64_t)number : (uint64_t)(int64_t)number;
    memcpy(list->elements + index * list->element_size, &bits, sizeof bits);
    return huge || (double)(int64_t)number == number;
}

/* Returns the end of the number or truth value, or `text` if there is none. */
static const char *scan_number(const char *text, double *number)
{
    const char *end = text;
    if (*text == 't' || *text == 'f') {
        const char *word = *text == 't' ? "true" : "false";
        *number = *text == 't';
        return strncmp(text, word, strlen(word)) == 0 ? text + strlen(word) : text;
    }
    *number = seg_parse_decimal(text, &end);
    return end;
}

/* The list may be flat or nested. */
static seg_status read_numbers(seg_context *context, const tensor *input, seg_span data,
                               seg_part *part)
{
    if (data.data[0] != '[' || data.data[data.size - 1] != ']' || input->count > data.size / 2) {
        return seg_fail(context, SEG_INVALID, "input '%s' needs a list of %zu numbers as its data",
                        input->name, input->count);
    }
    const number_list list = start_list(context, input);
    if (!list.elements) {
        return SEG_NO_MEMORY;
    }
    /* Ended by a NUL in place of its last bracket, the text is safe to parse. */
    data.data[data.size - 1] = '\0';
    size_t count = 0;
    for (const char *text = (const char *)data.data; *text;) {
        if (*text == ',' || *text == '[' || *text == ']' || seg_is_space(*text)) {
            text++;
            continue;
        }
        double number = 0;
        const char *end = scan_number(text, &number);
        if (end == text || (count < input->count && !store(&list, count, number))) {
            return seg_fail(context, SEG_INVALID, "element %zu of input '%s' is not a valid %s",
                            count, input->name, datatype_names[input->type]);
        }
        count++;
        text = end + (*end == ',');
    }
    if (count != input->count) {
        return seg_fail(context, SEG_INVALID, "input '%s' has %zu numbers, but its shape needs %zu",
                        input->name, count, input->count);
    }
    part->array = seg_array_of(list.elements, list.type, input->rank, input->shape);
    return SEG_OK;
}

seg_status seg_read_tensor(seg_context *context, const char *name, const json_t *input,
                           seg_span data, seg_bytes *binary, seg_part *part)
{
    tensor described = {.name = name};
    SEG_TRY(
        read_datatype(context, json_string_value(json_object_get(input, "datatype")), &described));
    SEG_TRY(read_shape(context, json_object_get(input, "shape"), &described));

    const json_t *size = json_object_get(json_object_get(input, "parameters"), "binary_data_size");
    if (json_is_integer(size) == (data.data != nullptr)) {
        return seg_fail(context, SEG_INVALID,
                        "input '%s' needs either data or parameters.binary_data_size", name);
    }
    if (data.data) {
        return described.is_file ? seg_decode_base64(context, name, data, &part->bytes)
                                 : read_numbers(context, &described, data, part);
    }
    const seg_bytes bytes = {binary->data, (size_t)json_integer_value(size)};
    if (bytes.size > binary->size) {
        return seg_fail(context, SEG_INVALID,
                        "input '%s' declares %lld bytes, but %zu remain after the JSON, whose size "
                        "Inference-Header-Content-Length gives",
                        name, json_integer_value(size), binary->size);
    }
    *binary = (seg_bytes){binary->data + bytes.size, binary->size - bytes.size};
    return read_binary(context, &described, bytes, part);
}
