#include "proto/wire/base64.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "proto/wire/base64_kernels.h"

enum { NOT_A_DIGIT = 0xff, DIGIT_BITS = 6, LONGEST_URL_HEAD = 256 };

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

json_t *seg_json_base64(seg_bytes bytes)
{
    const size_t size = SEG_DIVIDE_UP(bytes.size, 3) * 4;
    char *text = malloc(size + 1);
    if (!text) {
        return nullptr;
    }
    char *out = text;
    for (size_t at = 0; at < bytes.size; at += 3) {
        const uint8_t *three = bytes.data + at;
        const size_t left = bytes.size - at;
        const uint32_t group =
            three[0] << 16 | (left > 1 ? three[1] << 8 : 0) | (left > 2 ? three[2] : 0);
        *out++ = digits[group >> 18];
        *out++ = digits[group >> 12 & 63];
        *out++ = left > 1 ? digits[group >> 6 & 63] : '=';
        *out++ = left > 2 ? digits[group & 63] : '=';
    }
    json_t *string = json_stringn_nocheck(text, size);
    free(text);
    return string;
}

static void fill_digit_values(uint8_t values[UINT8_MAX + 1])
{
    memset(values, NOT_A_DIGIT, UINT8_MAX + 1);
    for (int value = 0; digits[value]; value++) {
        values[(uint8_t)digits[value]] = (uint8_t)value;
    }
    values['-'] = values['+'];
    values['_'] = values['/'];
}

static bool unwrap(seg_span *span, uint8_t opening, uint8_t closing)
{
    if (span->size < 2 || span->data[0] != opening || span->data[span->size - 1] != closing) {
        return false;
    }
    *span = seg_trim((seg_span){span->data + 1, span->size - 2});
    return true;
}

/* Returns where it stopped, which is `end` unless something there is not base64. */
static const uint8_t *decode(const uint8_t *text, const uint8_t *end, uint8_t **out)
{
    const seg_base64_kernel_table *kernels = SEG_PICK_VARIANT(seg_base64_kernels);
    uint8_t values[UINT8_MAX + 1];
    fill_digit_values(values);
    bool stopped = false; /* the kernel, by something that still lies ahead */
    uint32_t bits = 0;
    int bit_count = 0;
    for (bool padded = false;; text++) {
        if (bit_count == 0 && !padded && !stopped) {
            const size_t count = kernels->decode(text, (size_t)(end - text), *out);
            text += count;
            *out += count / 4 * 3;
            stopped = true;
        }
        if (text == end) {
            return text;
        }
        const uint8_t value = values[*text];
        if (value != NOT_A_DIGIT && !padded) {
            bits = bits << DIGIT_BITS | value;
            bit_count += DIGIT_BITS;
            if (bit_count >= 8) {
                bit_count -= 8;
                *(*out)++ = (uint8_t)(bits >> bit_count);
            }
        } else if (*text == '=') {
            padded = true;
        } else if (*text == '\\' && text + 1 < end && text[1] && strchr("nr/", text[1])) {
            stopped = false;
            text += text[1] != '/'; /* an escaped slash is a digit, for the next turn */
        } else {
            return text;
        }
    }
}

seg_status seg_decode_base64(seg_context *context, const char *name, seg_span span,
                             seg_bytes *bytes)
{
    uint8_t *start = span.data - (uintptr_t)span.data % sizeof(uint64_t);
    unwrap(&span, '[', ']');
    if (!unwrap(&span, '"', '"')) {
        return seg_fail(context, SEG_INVALID, "the part '%s' must be a file as a base64 string",
                        name);
    }
    const uint8_t *text = span.data;
    if (span.size > strlen("data:") && memcmp(text, "data:", strlen("data:")) == 0) {
        const uint8_t *comma = memchr(text, ',', SEG_MIN(span.size, LONGEST_URL_HEAD));
        text = comma ? comma + 1 : text;
    }
    uint8_t *out = start;
    const uint8_t *stop = decode(text, span.data + span.size, &out);
    if (stop != span.data + span.size) {
        return seg_fail(context, SEG_INVALID,
                        "the part '%s' is not base64 at character %td: it must hold the file "
                        "itself, as no path or URL is read",
                        name, stop - span.data + 1);
    }
    *bytes = (seg_bytes){start, (size_t)(out - start)};
    return SEG_OK;
}
