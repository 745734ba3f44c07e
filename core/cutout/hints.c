#include "core/cutout/hints.h"

#include <math.h>

#include "core/cutout/cutout.h"

enum { FARTHEST = 1 << 29, ROOM_AROUND_MARKS_PERCENT = 5 };

const seg_option seg_option_box = {
    .name = "box",
    .type = SEG_OPTION_NUMBERS,
    .minimum = -FARTHEST,
    .maximum = FARTHEST,
    .help = "A box around the object, as x,y,width,height in pixels from the top left corner.",
};

const seg_option seg_option_foreground = {
    .name = "foreground",
    .type = SEG_OPTION_NUMBERS,
    .maximum = FARTHEST,
    .help = "Points on the object, as x,y;x,y.",
};

const seg_option seg_option_background = {
    .name = "background",
    .type = SEG_OPTION_NUMBERS,
    .maximum = FARTHEST,
    .help = "Points off the object, as x,y;x,y.",
};

static seg_status read_scribbles(seg_context *context, const seg_array *scribbles, seg_hints *hints)
{
    if (scribbles->rank != 2 || scribbles->shape[0] != (size_t)hints->height ||
        scribbles->shape[1] != (size_t)hints->width) {
        char shape[SEG_SHAPE_TEXT_SIZE];
        return seg_fail(context, SEG_INVALID,
                        "scribbles: their shape is %s, but the image's height and width are %dx%d",
                        seg_shape_text(scribbles, shape), hints->height, hints->width);
    }
    const uint8_t *bytes = scribbles->type == SEG_UINT8 ? scribbles->data : nullptr;
    for (int y = 0; y < hints->height; y++) {
        uint8_t *row = hints->marks + (size_t)y * hints->width;
        for (int x = 0; x < hints->width; x++) {
            const ptrdiff_t offset = y * scribbles->strides[0] + x * scribbles->strides[1];
            if (bytes && !bytes[offset]) {
                continue;
            }
            const double value = seg_element(scribbles->data, scribbles->type, offset);
            if (value != SEG_UNMARKED && value != SEG_FOREGROUND && value != SEG_BACKGROUND) {
                return seg_fail(context, SEG_INVALID,
                                "scribbles: the value at x=%d, y=%d is %g; use 0 for none, 1 for "
                                "foreground and 2 for background",
                                x, y, value);
            }
            row[x] = (uint8_t)value;
        }
    }
    return SEG_OK;
}

static seg_status read_clicks(seg_context *context, const seg_value *points, uint8_t mark,
                              seg_hints *hints)
{
    if (points->count != 2 * points->rows) {
        return seg_fail(context, SEG_INVALID, "%s: a point has 2 numbers, as in x,y;x,y, not %zu",
                        points->option->name, points->count / points->rows);
    }
    for (size_t point = 0; point < points->rows; point++) {
        const double x = points->numbers[2 * point];
        const double y = points->numbers[2 * point + 1];
        if (x >= hints->width || y >= hints->height) {
            return seg_fail(
                context, SEG_INVALID,
                "%s: the point %g,%g is outside the image, which is %d wide and %d high",
                points->option->name, x, y, hints->width, hints->height);
        }
        uint8_t *pixel = &hints->marks[(size_t)y * hints->width + (size_t)x];
        if (*pixel != SEG_UNMARKED && *pixel != mark) {
            return seg_fail(context, SEG_INVALID,
                            "%s: the point %g,%g is marked as both foreground and background",
                            points->option->name, x, y);
        }
        *pixel = mark;
    }
    return SEG_OK;
}

static seg_status read_box(seg_context *context, const seg_value *value, seg_hints *hints)
{
    const double *box = value->numbers;
    if (value->count != 4 || box[2] <= 0 || box[3] <= 0) {
        return seg_fail(context, SEG_INVALID,
                        "box: give 4 numbers, x,y,width,height, with a width and height above 0");
    }
    const seg_box asked = {(int)floor(box[0]), (int)floor(box[1]), (int)ceil(box[0] + box[2]),
                           (int)ceil(box[1] + box[3])};
    hints->box = seg_widen_box(asked, 0, hints->width, hints->height);
    if (hints->box.left >= hints->box.right || hints->box.top >= hints->box.bottom) {
        return seg_fail(context, SEG_INVALID,
                        "box: %g,%g,%g,%g is outside the image, which is %d wide and %d high",
                        box[0], box[1], box[2], box[3], hints->width, hints->height);
    }
    return SEG_OK;
}

/* A foreground mark beyond a side says that the side cut the object, so the side moves past it. */
static void grow_box_around(seg_box marked, seg_hints *hints)
{
    seg_box *box = &hints->box;
    const int room = (int)(sqrt((double)seg_box_area(*box)) * ROOM_AROUND_MARKS_PERCENT / 100);
    const seg_box wide = seg_widen_box(marked, room, hints->width, hints->height);
    *box = (seg_box){marked.left < box->left ? wide.left : box->left,
                     marked.top < box->top ? wide.top : box->top,
                     marked.right > box->right ? wide.right : box->right,
                     marked.bottom > box->bottom ? wide.bottom : box->bottom};
}

seg_status seg_read_hints(seg_context *context, int width, int height, const seg_array *scribbles,
                          const seg_options *options, seg_hints *hints)
{
    *hints = (seg_hints){.width = width, .height = height, .box = {0, 0, width, height}};
    hints->marks = seg_allocate_zeroed(context, (size_t)width * height, 1);
    if (!hints->marks) {
        return SEG_NO_MEMORY;
    }
    const seg_value *box = seg_options_get(options, &seg_option_box);
    if (box->known) {
        SEG_TRY(read_box(context, box, hints));
    }
    if (scribbles) {
        SEG_TRY(read_scribbles(context, scribbles, hints));
    }
    SEG_TRY(read_clicks(context, seg_options_get(options, &seg_option_foreground), SEG_FOREGROUND,
                        hints));
    SEG_TRY(read_clicks(context, seg_options_get(options, &seg_option_background), SEG_BACKGROUND,
                        hints));
    const seg_box marked = seg_bounding_box(hints->marks, width, height, SEG_FOREGROUND);
    if (seg_box_area(marked)) {
        grow_box_around(marked, hints);
    }
    hints->boxed = box->known || !seg_box_area(marked);
    return SEG_OK;
}
