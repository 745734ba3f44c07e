#include "proto/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "proto/blame.h"
#include "proto/files/file.h"
#include "proto/wire/span.h"

static void release_json(void *value)
{
    json_decref(value);
}

seg_status seg_json_adopt(seg_context *context, json_t *value)
{
    return seg_adopt(context, value, release_json);
}

seg_status seg_json_parse(seg_context *context, seg_bytes text, json_t **value)
{
    json_error_t error;
    const size_t mark = seg_byte_order_mark(text.data, text.size);
    *value = json_loadb((const char *)text.data + mark, text.size - mark, JSON_REJECT_DUPLICATES,
                        &error);
    if (!*value && json_error_code(&error) != json_error_out_of_memory) {
        return seg_fail(context, SEG_INVALID, "it is not JSON in UTF-8: %s, at line %d, column %d",
                        error.text, error.line, error.column);
    }
    return seg_json_adopt(context, *value);
}

seg_status seg_read_json_file(seg_context *context, const char *path, json_t **value)
{
    seg_bytes text;
    SEG_TRY(seg_read_file(context, path, &text));
    return seg_blame(context, path, seg_json_parse(context, text, value));
}

seg_status seg_json_dump(seg_context *context, const json_t *value, size_t flags, seg_bytes *text)
{
    char *dumped = json_dumps(value, flags | JSON_ENCODE_ANY);
    const size_t size = dumped ? strlen(dumped) : 0;
    char *copy = dumped ? seg_allocate(context, size + sizeof "\n", 1) : nullptr;
    if (copy) {
        memcpy(mempcpy(copy, dumped, size), "\n", sizeof "\n");
        *text = (seg_bytes){(uint8_t *)copy, size + 1};
    }
    json_free_t release = nullptr;
    json_get_alloc_funcs(nullptr, &release);
    release(dumped);
    return copy ? SEG_OK : seg_fail(context, SEG_NO_MEMORY, "out of memory");
}

json_t *seg_json_text(const char *text)
{
    json_t *string = json_string(text);
    char *ascii = string ? nullptr : strdup(text);
    if (ascii) {
        for (char *letter = ascii; *letter; letter++) {
            *letter = (uint8_t)*letter > INT8_MAX ? '?' : *letter;
        }
        string = json_string(ascii);
        free(ascii);
    }
    return string;
}

json_t *seg_json_number(double number)
{
    const double largest_exact = 0x1p53;
    if (!isfinite(number)) {
        return json_null();
    }
    return number == floor(number) && fabs(number) <= largest_exact
               ? json_integer((json_int_t)number)
               : json_real(number);
}

json_t *seg_json_append(json_t *list, json_t *value)
{
    if (json_array_append_new(list, value) != 0) {
        json_decref(list);
        return nullptr;
    }
    return list;
}

json_t *seg_json_with(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) != 0) {
        json_decref(object);
        return nullptr;
    }
    return object;
}

seg_status seg_json_set(seg_context *context, json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) != 0) {
        return seg_fail(context, SEG_NO_MEMORY, "out of memory");
    }
    return SEG_OK;
}
