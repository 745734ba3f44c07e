#include "proto/wire/outline.h"

#include <stdio.h>
#include <string.h>

#include "core/base/numbers.h"
#include "proto/json.h"

/* Enough for a full matrix over the most classes, as an option. */
enum { MOST_BYTES = 4 * SEG_MEBIBYTE, MOST_VALUES = 1 << 17 };
enum { SHORT_BYTES = 4096, INDEX_SIZE = 8, SCAN_BLOCK = 64 };

static uint8_t *skip_space(uint8_t *cursor, const uint8_t *end)
{
    while (cursor < end && seg_is_space(*cursor)) {
        cursor++;
    }
    return cursor;
}

bool seg_looks_like_json(seg_span text)
{
    text = seg_trim(text);
    return text.size > 0 && (text.data[0] == '{' || text.data[0] == '[');
}

/* Past the string that opens at `cursor`. */
static uint8_t *skip_string(uint8_t *cursor, uint8_t *end)
{
    while ((cursor = memchr(cursor + 1, '"', (size_t)(end - cursor - 1)))) {
        ptrdiff_t backslashes = 0;
        while (cursor[-1 - backslashes] == '\\') {
            backslashes++;
        }
        if (backslashes % 2 == 0) {
            return cursor + 1;
        }
    }
    return end;
}

static int nesting(uint8_t letter)
{
    return (letter == '{' || letter == '[') - (letter == '}' || letter == ']');
}

/* A fixed count and no early exit let the compiler use vectors. */
static bool has_structure(const uint8_t *block)
{
    uint8_t found = 0;
    for (size_t index = 0; index < SCAN_BLOCK; index++) {
        const uint8_t letter = block[index];
        found |=
            (letter == '{') | (letter == '[') | (letter == '}') | (letter == ']') | (letter == '"');
    }
    return found;
}

static uint8_t *skip_value(uint8_t *cursor, uint8_t *end)
{
    const uint8_t *next_block = cursor;
    for (ptrdiff_t depth = 0; cursor < end;) {
        if (depth == 0 && (*cursor == ',' || nesting(*cursor) < 0 || seg_is_space(*cursor))) {
            break;
        }
        if (depth > 0 && cursor >= next_block && end - cursor >= SCAN_BLOCK) {
            next_block = cursor + SCAN_BLOCK;
            cursor += has_structure(cursor) ? 0 : SCAN_BLOCK;
            continue;
        }
        depth += nesting(*cursor);
        cursor = *cursor == '"' ? skip_string(cursor, end) : cursor + 1;
    }
    return cursor;
}

/* Where the value starts, if the string from `quote` to `after` is one of the keys. */
static uint8_t *bulky_value(const uint8_t *quote, uint8_t *after, const uint8_t *end,
                            const char *const *keys)
{
    uint8_t *colon = skip_space(after, end);
    for (; colon < end && *colon == ':' && *keys; keys++) {
        const size_t length = strlen(*keys);
        if ((size_t)(after - quote) == length + 2 && memcmp(quote + 1, *keys, length) == 0) {
            return skip_space(colon + 1, end);
        }
    }
    return nullptr;
}

seg_status seg_outline_parse(seg_context *context, seg_span text, const char *const *keys,
                             int depth, seg_outline *outline)
{
    /* Most outlines are short, and room for the longest would cost each request fresh pages. */
    uint8_t short_rest[SHORT_BYTES + INDEX_SIZE], *rest = short_rest;
    const size_t longest =
        SEG_MIN(text.size, MOST_BYTES) + (size_t)SEG_MAX_BULKY_VALUES * INDEX_SIZE;
    *outline = (seg_outline){0};
    size_t size = 0;
    size_t values = 0;
    text = seg_trim(text);
    uint8_t *end = text.data + text.size;
    for (uint8_t *cursor = text.data; cursor < end;) {
        depth -= nesting(*cursor);
        values += *cursor == ',' || nesting(*cursor) > 0;
        uint8_t *next = *cursor == '"' ? skip_string(cursor, end) : cursor + 1;
        uint8_t *value =
            *cursor == '"' && depth == 0 ? bulky_value(cursor, next, end, keys) : nullptr;
        next = value ? value : next;
        if (size + (size_t)(next - cursor) > MOST_BYTES || values > MOST_VALUES ||
            (value && outline->count == SEG_MAX_BULKY_VALUES)) {
            return seg_fail(context, SEG_TOO_LARGE,
                            "the JSON may have %d parts, and beside them %d values in %d MiB",
                            SEG_MAX_BULKY_VALUES, MOST_VALUES, MOST_BYTES / SEG_MEBIBYTE);
        }
        if (rest == short_rest && size + (size_t)(next - cursor) > SHORT_BYTES) {
            rest = seg_allocate(context, longest, 1);
            if (!rest) {
                return SEG_NO_MEMORY;
            }
            memcpy(rest, short_rest, size);
        }
        size = (size_t)((uint8_t *)mempcpy(rest + size, cursor, (size_t)(next - cursor)) - rest);
        cursor = value ? skip_value(value, end) : next;
        if (value && cursor > value) {
            size += (size_t)snprintf((char *)rest + size, INDEX_SIZE, "%d", outline->count);
            outline->spans[outline->count++] = (seg_span){value, (size_t)(cursor - value)};
        }
    }
    SEG_TRY(seg_json_parse(context, (seg_bytes){rest, size}, &outline->root));
    return json_is_object(outline->root)
               ? SEG_OK
               : seg_fail(context, SEG_INVALID, "the JSON must be an object");
}

seg_span seg_outline_span(const seg_outline *outline, const json_t *member)
{
    const json_int_t index = json_is_integer(member) ? json_integer_value(member) : -1;
    if (index < 0 || index >= outline->count) {
        return (seg_span){0};
    }
    const seg_span span = outline->spans[index];
    return span.size == 4 && memcmp(span.data, "null", 4) == 0 ? (seg_span){0} : span;
}
