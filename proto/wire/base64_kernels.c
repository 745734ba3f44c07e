#include "proto/wire/base64_kernels.h"

#include "core/simd/lanes.h"

typedef int8_t letters [[gnu::vector_size(sizeof(seg_words))]];
typedef uint8_t values [[gnu::vector_size(sizeof(seg_words))]];
typedef uint8_t quad_bytes [[gnu::vector_size(16)]];

/* Each digit's value plus one, in either alphabet, and 0 for anything else. */
static inline values look_up(letters text)
{
    const values codes = (values)text;
    return ((values)((text >= 'A') & (text <= 'Z')) & (codes - ('A' - 1))) |
           ((values)((text >= 'a') & (text <= 'z')) & (codes - ('a' - 27))) |
           ((values)((text >= '0') & (text <= '9')) & (codes + (53 - '0'))) |
           ((values)((text == '+') | (text == '-')) & 63) |
           ((values)((text == '/') | (text == '_')) & 64);
}

static size_t decode(const uint8_t *text, size_t size, uint8_t *out)
{
    size_t at = 0;
    for (; at + sizeof(letters) <= size; at += sizeof(letters)) {
        letters block;
        memcpy(&block, text + at, sizeof block);
        const values digits = look_up(block) - 1;
        const seg_words fours = (seg_words)digits;
        if (seg_true_lanes((fours & 0x80808080) != 0)) {
            break;
        }
        const seg_words threes =
            (fours & 0x3f) << 18 | (fours & 0x3f00) << 4 | (fours & 0x3f0000) >> 10 | fours >> 24;
        quad_bytes quads[SEG_QUADS];
        memcpy(quads, &threes, sizeof quads);
        for (int quad = 0; quad < SEG_QUADS; quad++, out += 12) {
            const quad_bytes bytes = __builtin_shufflevector(
                quads[quad], quads[quad], 2, 1, 0, 6, 5, 4, 10, 9, 8, 14, 13, 12, 3, 3, 3, 3);
            memcpy(out, &bytes, sizeof bytes); /* the last four fall on text that has been read */
        }
    }
    return at;
}

const seg_base64_kernel_table SEG_VARIANT(seg_base64_kernels) = {decode};
