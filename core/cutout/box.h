/* Rectangles of pixels or of cells. */
#ifndef SEG_CUTOUT_BOX_H
#define SEG_CUTOUT_BOX_H

#include <stddef.h>
#include <stdint.h>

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

#endif
