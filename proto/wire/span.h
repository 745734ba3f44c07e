/* Bytes of a request that may be decoded in place. */
#ifndef SEG_WIRE_SPAN_H
#define SEG_WIRE_SPAN_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    uint8_t *data;
    size_t size;
} seg_span;

/* isspace is a call, which is too slow for every byte of a large text. */
static inline bool seg_is_space(uint8_t letter)
{
    return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

/* The length of the mark that some editors put first in UTF-8 text: 3, or 0. */
static inline size_t seg_byte_order_mark(const uint8_t *text, size_t size)
{
    return size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

/* Without that mark, or white space at its ends. */
static inline seg_span seg_trim(seg_span span)
{
    const size_t mark = seg_byte_order_mark(span.data, span.size);
    span = (seg_span){span.data + mark, span.size - mark};
    while (span.size > 0 && seg_is_space(span.data[0])) {
        span = (seg_span){span.data + 1, span.size - 1};
    }
    while (span.size > 0 && seg_is_space(span.data[span.size - 1])) {
        span.size--;
    }
    return span;
}

#endif
