#include "core/cutout/box.h"

#include <string.h>

#include "core/base/numbers.h"

seg_box seg_bounding_box(const uint8_t *cells, int width, int height, uint8_t value)
{
    seg_box box = {width, height, 0, 0};
    for (int y = 0; y < height; y++) {
        const uint8_t *row = cells + (size_t)y * width;
        const uint8_t *first = memchr(row, value, width);
        if (first) {
            const uint8_t *last = memrchr(row, value, width);
            box = (seg_box){SEG_MIN(box.left, (int)(first - row)), SEG_MIN(box.top, y),
                            SEG_MAX(box.right, (int)(last - row) + 1), y + 1};
        }
    }
    return box.bottom ? box : (seg_box){0};
}

seg_box seg_widen_box(seg_box box, int margin, int width, int height)
{
    return (seg_box){SEG_MAX(box.left - margin, 0), SEG_MAX(box.top - margin, 0),
                     SEG_MIN(box.right + margin, width), SEG_MIN(box.bottom + margin, height)};
}
