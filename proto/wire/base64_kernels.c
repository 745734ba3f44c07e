#include "proto/wire/base64_kernels.h"

#include <string.h>

enum { GROUPS = SEG_BASE64_BLOCK / 4 };

static size_t decode(const uint8_t *text, size_t size, uint8_t *out)
{
    size_t at = 0;
    for (; at + SEG_BASE64_BLOCK <= size; at += SEG_BASE64_BLOCK) {
        uint8_t values[SEG_BASE64_BLOCK], any = 0;
        for (size_t digit = 0; digit < SEG_BASE64_BLOCK; digit++) {
            values[digit] = seg_base64_value(text[at + digit]);
            any |= values[digit];
        }
        if (any == SEG_NOT_BASE64) {
            break;
        }
        uint32_t groups[GROUPS];
        memcpy(groups, values, sizeof groups);
        for (size_t group = 0; group < GROUPS; group++) {
            const uint32_t four = groups[group];
            groups[group] = __builtin_bswap32(four << 26 | (four & 0x3f00) << 12 |
                                              (four & 0x3f0000) >> 2 | four >> 24 << 8);
        }
        for (size_t group = 0; group < GROUPS; group++, out += 3) {
            memcpy(out, &groups[group], sizeof *groups); /* the fourth falls on text already read */
        }
    }
    return at;
}

const seg_base64_kernel_table SEG_VARIANT(seg_base64_kernels) = {decode};
