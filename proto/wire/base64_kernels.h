#ifndef SEG_WIRE_BASE64_KERNELS_H
#define SEG_WIRE_BASE64_KERNELS_H

#include <stddef.h>
#include <stdint.h>

#include "core/simd/dispatch.h"

typedef struct {
    /* Decodes whole vectors for as long as they hold only digits, and returns the digits read.
     * `out` may be `text`, or lie before it. */
    size_t (*decode)(const uint8_t *text, size_t size, uint8_t *out);
} seg_base64_kernel_table;

SEG_DECLARE_VARIANTS(seg_base64_kernel_table, seg_base64_kernels);

#endif
