#include "core/image/box.h"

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

seg_status seg_crop_image(seg_context *context, const seg_image *image, seg_box box,
                          seg_image *cropped)
{
    const size_t pixel = image->bands * seg_type_size(image->type);
    const size_t stride = image->width * pixel, length = (box.right - box.left) * pixel;
    const uint8_t *corner = (const uint8_t *)image->pixels + box.top * stride + box.left * pixel;
    *cropped =
        (seg_image){corner, image->type, box.right - box.left, box.bottom - box.top, image->bands};
    if (length == stride) {
        return SEG_OK;
    }
    uint8_t *pixels = seg_allocate(context, cropped->height, length);
    if (!pixels) {
        return SEG_NO_MEMORY;
    }
    for (int y = 0; y < cropped->height; y++) {
        memcpy(pixels + y * length, corner + y * stride, length);
    }
    cropped->pixels = pixels;
    return SEG_OK;
}
