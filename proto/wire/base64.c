#include "proto/wire/base64.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "proto/wire/base64_kernels.h"

enum { DIGIT_BITS = 6, LONGEST_URL_HEAD = 256 };

json_t *seg_json_base64(seg_bytes bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const size_t size = SEG_DIVIDE_UP(bytes.size, 3) * 4;
    char *text = malloc(size + 1);
    if (!text) {
        return NULL;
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
    const uint8_t *next_try = text; /* of the kernel, which a line break stops */
    uint32_t bits = 0;
    int bit_count = 0;
    for (bool padded = false;; text++) {
        if (bit_count == 0 && !padded && text >= next_try) {
            const size_t digits = kernels->decode(text, (size_t)(end - text), *out);
            text += digits;
            *out += digits / 4 * 3;
            next_try = text + SEG_MIN(end - text, SEG_BASE64_BLOCK);
        }
        if (text == end) {
            return text;
        }
        const uint8_t value = seg_base64_value(*text);
        if (value != SEG_NOT_BASE64 && !padded) {
            bits = bits << DIGIT_BITS | value;
            bit_count += DIGIT_BITS;
            if (bit_count >= 8) {
                bit_count -= 8;
                *(*out)++ = (uint8_t)(bits >> bit_count);
            }
        } else if (*text == '=') {
            padded = true;
        } else if (*text == '\\' && text + 1 < end && text[1] && strchr("nr/", text[1])) {
            next_try = text;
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
