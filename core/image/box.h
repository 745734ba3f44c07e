/* Rectangles of pixels or of cells. */
#ifndef SEG_IMAGE_BOX_H
#define SEG_IMAGE_BOX_H

#include "core/base/array.h"
#include "core/base/context.h"

/* Without its right and bottom edges. */
typedef struct {
    int left, top, right, bottom;
} seg_box;

static inline size_t seg_box_area(seg_box box)
{
    return (size_t)(box.right - box.left) * (box.bottom - box.top);
}

/* The least box around the cells that equal `value`. Its area is 0 when there are none. */
seg_box seg_bounding_box(const uint8_t *cells, int width, int height, uint8_t value);

/* Wider by `margin` on every side, but within a grid. */
seg_box seg_widen_box(seg_box box, int margin, int width, int height);

/* In the context's arena, or in the image's memory if the box spans its width. `cropped` may be
 * `image`. */
seg_status seg_crop_image(seg_context *context, const seg_image *image, seg_box box,
                          seg_image *cropped);

#endif
