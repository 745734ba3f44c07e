#include "proto/images/label_image.h"

#include <string.h>

#include "core/base/numbers.h"
#include "proto/arrays/npy.h"
#include "proto/images/codec.h"

enum {
    MOST_FOUND_COLORS = 64, /* more are likelier to be blended edges than classes */
    NO_COLOR = 1 << 24,
    GREY_STEP = 0x010101,
};

static uint32_t pack_color(const uint8_t *rgb)
{
    return (uint32_t)rgb[0] << 16 | rgb[1] << 8 | rgb[2];
}

/* A JPEG's noise would pass for other classes. */
static seg_status refuse_noise(seg_context *context, const seg_raster *raster)
{
    const size_t count = seg_raster_bytes(raster);
    for (size_t at = 0; at < count; at++) {
        if (raster->samples[at] != 0 && raster->samples[at] != UINT8_MAX) {
            return seg_fail(context, SEG_INVALID,
                            "it is a JPEG, whose compression changes labels in ways that 'ignore' "
                            "cannot undo; save them as PNG, or send a soft mask as "
                            "'probabilities'");
        }
    }
    return SEG_OK;
}

seg_status seg_read_label_image(seg_context *context, const seg_part *part,
                                const seg_limits *limits, seg_label_image *image)
{
    *image = (seg_label_image){.values = part->array};
    if (part->array.data) {
        return SEG_OK;
    }
    if (seg_is_npy(part->bytes)) {
        return seg_decode_npy(context, part->bytes, &image->values);
    }
    seg_raster raster;
    SEG_TRY(seg_decode_mask_raster(context, part->bytes, limits->max_pixels, &raster));
    SEG_TRY(seg_jpeg_codec.recognises(part->bytes) ? refuse_noise(context, &raster) : SEG_OK);
    if (raster.bands == 3 && raster.type == SEG_UINT8) {
        image->rgb = raster.samples;
    } else if (raster.bands != 1) {
        return seg_fail(context, SEG_INVALID,
                        "a label image has one band, a palette or 8-bit RGB, but this has %d "
                        "bands of %s",
                        raster.bands, seg_type_name(raster.type));
    }
    image->values = seg_raster_as_array(&raster);
    image->values.rank--;
    image->palette_size = raster.palette_size;
    image->one_bit = raster.packed_bits == 1;
    return SEG_OK;
}

seg_status seg_add_color(seg_context *context, uint32_t color, seg_color_set *set)
{
    int place = 0;
    while (place < set->count && set->colors[place] < color) {
        place++;
    }
    if (place < set->count && set->colors[place] == color) {
        return SEG_OK;
    }
    if (set->count == SEG_COUNT(set->colors)) {
        return seg_fail(context, SEG_INVALID,
                        "the labels have more than %d colours, as a photo or a mask with soft "
                        "edges would; save them losslessly with one colour for each class, or "
                        "send a soft mask as 'probabilities'",
                        set->count);
    }
    memmove(set->colors + place + 1, set->colors + place, (set->count++ - place) * sizeof color);
    set->colors[place] = color;
    return SEG_OK;
}

seg_status seg_collect_colors(seg_context *context, const seg_label_image *image,
                              seg_color_set *set)
{
    const size_t pixels = image->rgb ? seg_array_count(&image->values) : 0;
    uint32_t previous = NO_COLOR;
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        const uint32_t color = pack_color(image->rgb + 3 * pixel);
        if (color != previous) {
            SEG_TRY(seg_add_color(context, color, set));
            previous = color;
        }
    }
    return SEG_OK;
}

/* -1 when no class has the colour. */
static int find_class(const seg_classes *classes, uint32_t color)
{
    for (int class_id = 0; classes->colored && class_id < classes->count; class_id++) {
        if (pack_color(classes->items[class_id].color) == color) {
            return class_id;
        }
    }
    return -1;
}

bool seg_has_colors(const seg_classes *classes, const seg_color_set *set)
{
    for (int index = 0; index < set->count; index++) {
        if (find_class(classes, set->colors[index]) < 0) {
            return false;
        }
    }
    return true;
}

bool seg_is_color_coded(const seg_color_set *set, const seg_classes *classes)
{
    for (int index = 0; index < set->count; index++) {
        if (set->colors[index] % GREY_STEP != 0) {
            return true;
        }
    }
    return set->count > 0 && seg_has_colors(classes, set);
}

seg_status seg_classes_for_colors(seg_context *context, const seg_color_set *set,
                                  seg_classes *classes)
{
    if (classes->colored) {
        return SEG_OK;
    }
    if (classes->count > 0) {
        return seg_fail(context, SEG_INVALID,
                        "the labels are colour-coded, but not every class has a \"color\"");
    }
    if (set->count > MOST_FOUND_COLORS) {
        return seg_fail(context, SEG_INVALID,
                        "the labels have %d colours; remove soft edges if they are the cause, or "
                        "else list the colours in a classes file (--classes)",
                        set->count);
    }
    seg_class *items = seg_allocate(context, set->count, sizeof *items);
    for (int index = 0; items && index < set->count; index++) {
        const uint32_t color = set->colors[index];
        items[index] = (seg_class){seg_format(context, "#%06x", color),
                                   {color >> 16, color >> 8 & UINT8_MAX, color & UINT8_MAX}};
        if (!items[index].name) {
            return SEG_NO_MEMORY;
        }
    }
    *classes = (seg_classes){.items = items, .count = set->count, .colored = true};
    return items ? SEG_OK : SEG_NO_MEMORY;
}

seg_status seg_map_colors(seg_context *context, const seg_classes *classes, seg_label_image *image)
{
    if (!image->rgb) {
        return SEG_OK;
    }
    const size_t pixels = seg_array_count(&image->values);
    const size_t width = image->values.shape[image->values.rank - 1];
    uint8_t *mapped = seg_allocate(context, pixels, 1);
    if (!mapped) {
        return SEG_NO_MEMORY;
    }
    uint32_t previous = NO_COLOR;
    int class_id = 0;
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        const uint32_t color = pack_color(image->rgb + 3 * pixel);
        class_id = color == previous ? class_id : find_class(classes, color);
        previous = color;
        if (class_id < 0) {
            return seg_fail(
                context, SEG_INVALID,
                "no class has the colour #%06x, found at x=%zu, y=%zu; if edges are blended, "
                "save the labels without anti-aliasing; if it marks "
                "unlabelled pixels, list it last in the classes file and give its "
                "number as --ignore",
                color, pixel % width, pixel / width);
        }
        mapped[pixel] = class_id;
    }
    image->values = seg_array_of(mapped, SEG_UINT8, image->values.rank, image->values.shape);
    return SEG_OK;
}
