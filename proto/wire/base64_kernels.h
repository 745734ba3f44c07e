#ifndef SEG_WIRE_BASE64_KERNELS_H
#define SEG_WIRE_BASE64_KERNELS_H

#include <stddef.h>
#include <stdint.h>

#include "core/simd/dispatch.h"

enum { SEG_BASE64_BLOCK = 64, SEG_NOT_BASE64 = 0xff };

/* In either alphabet. It has no branch, so that a loop over it becomes vector code. */
static inline uint8_t seg_base64_value(uint8_t letter)
{
    uint8_t value = SEG_NOT_BASE64;
    value = (uint8_t)(letter - 'A') < 26 ? (uint8_t)(letter - 'A') : value;
    value = (uint8_t)(letter - 'a') < 26 ? (uint8_t)(letter - 'a' + 26) : value;
    value = (uint8_t)(letter - '0') < 10 ? (uint8_t)(letter - '0' + 52) : value;
    value = (letter == '+') | (letter == '-') ? 62 : value;
    return (letter == '/') | (letter == '_') ? 63 : value;
}

typedef struct {
    /* Decodes whole blocks for as long as they hold only digits, and returns the digits read.
     * `out` may be `text`, or lie before it. */
    size_t (*decode)(const uint8_t *text, size_t size, uint8_t *out);
} seg_base64_kernel_table;

SEG_DECLARE_VARIANTS(seg_base64_kernel_table, seg_base64_kernels);

#endif
