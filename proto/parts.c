#include "proto/parts.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/refine/guide.h"
#include "proto/arrays/npy.h"
#include "proto/blame.h"
#include "proto/images/blended_colors.h"
#include "proto/images/raster.h"

const seg_option seg_option_max_pixels = {
    .name = "max_pixels",
    .type = SEG_OPTION_INTEGER,
    .minimum = 1,
    .maximum = 1e9,
    .fallback = "67108864",
    .help = "The most pixels in an image, or voxels in a volume.",
};

/* The bands that a raster has once its palette is looked up. */
static int shown_bands(const seg_raster *raster)
{
    for (int entry = 0; entry < raster->palette_size; entry++) {
        const uint8_t *color = raster->palette[entry];
        if (color[0] != color[1] || color[0] != color[2]) {
            return 3;
        }
    }
    return raster->bands;
}

/* Turns indices and packed values into what a viewer would show. */
static seg_status show_raster(seg_context *context, seg_raster *raster)
{
    if (raster->palette_size == 0 && raster->packed_bits == 0) {
        return SEG_OK;
    }
    const int levels = 1 << raster->packed_bits;
    for (int level = 0; raster->palette_size == 0 && level < levels; level++) {
        raster->palette[level][0] = level * UINT8_MAX / (levels - 1);
    }
    const size_t count = seg_raster_bytes(raster);
    const uint8_t *indices = raster->samples;
    if (shown_bands(raster) == raster->bands) {
        for (size_t index = 0; index < count; index++) {
            raster->samples[index] = raster->palette[indices[index]][0];
        }
        return SEG_OK;
    }
    raster->bands = 3;
    raster->samples = seg_allocate(context, count, 3);
    for (size_t index = 0; raster->samples && index < count; index++) {
        memcpy(raster->samples + 3 * index, raster->palette[indices[index]], 3);
    }
    return raster->samples ? SEG_OK : SEG_NO_MEMORY;
}

static seg_status probe(seg_context *context, const seg_part *part, const seg_limits *limits,
                        seg_part_header *header)
{
    *header = (seg_part_header){.array = part->array};
    if (part->array.data) {
        header->array.data = nullptr;
    } else if (seg_is_npy(part->bytes)) {
        SEG_TRY(seg_probe_npy(context, part->bytes, &header->array));
        header->memory = part->bytes.size;
    } else {
        seg_raster raster;
        SEG_TRY(seg_probe_raster(context, part->bytes, limits->max_pixels, &raster));
        header->pixels = raster.pages * raster.height * raster.width;
        /* Once the scratch is free: a palette's colours, or the classes of colours. */
        header->memory = seg_raster_bytes(&raster) +
                         SEG_MAX(raster.scratch, header->pixels * (raster.palette_size ? 3 : 1));
        header->memory += raster.has_alpha ? header->pixels : 0;
        raster.bands = shown_bands(&raster);
        header->array = seg_raster_as_array(&raster);
    }
    const size_t count = seg_array_count(&header->array);
    header->pixels = header->pixels ? header->pixels : count;
    const seg_type packed = seg_guide_header(&header->array).type;
    if (packed != header->array.type || header->array.rank > 3 || !seg_is_raster(part->bytes)) {
        header->memory += count * seg_type_size(packed); /* an image may need a packed copy */
    }
    return SEG_OK;
}

seg_status seg_part_probe(seg_context *context, const char *name, const seg_part *part,
                          const seg_limits *limits, seg_part_header *header)
{
    return seg_blame(context, name, probe(context, part, limits, header));
}

static seg_status read_array(seg_context *context, const seg_part *part, const seg_limits *limits,
                             bool is_mask, seg_array *array)
{
    if (part->array.data) {
        *array = part->array;
        return SEG_OK;
    }
    if (seg_is_npy(part->bytes)) {
        return seg_decode_npy(context, part->bytes, array);
    }
    seg_raster raster;
    SEG_TRY((is_mask ? seg_decode_mask_raster : seg_decode_raster)(context, part->bytes,
                                                                   limits->max_pixels, &raster));
    SEG_TRY(show_raster(context, &raster));
    *array = seg_raster_as_array(&raster);
    return SEG_OK;
}

seg_status seg_part_array(seg_context *context, const char *name, const seg_part *part,
                          const seg_limits *limits, seg_array *array)
{
    return seg_blame(context, name, read_array(context, part, limits, false, array));
}

seg_status seg_part_scores(seg_context *context, const char *name, const seg_part *part,
                           const seg_limits *limits, seg_array *array)
{
    return seg_blame(context, name, read_array(context, part, limits, true, array));
}

seg_status seg_header_image(seg_context *context, const char *name, const seg_part_header *header,
                            seg_image *image)
{
    seg_array arranged;
    SEG_TRY(seg_arrange_guide(context, name, &header->array, false, &arranged));
    *image = seg_guide_header(&arranged);
    return SEG_OK;
}

seg_status seg_part_image(seg_context *context, const char *name, const seg_part *part,
                          const seg_limits *limits, seg_image *image)
{
    seg_array array;
    seg_array arranged;
    SEG_TRY(seg_part_array(context, name, part, limits, &array));
    SEG_TRY(seg_arrange_guide(context, name, &array, false, &arranged));
    *image = seg_guide_header(&arranged);
    SEG_TRY(
        seg_blame(context, name,
                  seg_check_pixels(context, image->width, image->height, 1, limits->max_pixels)));
    return seg_pack_guide(context, name, &arranged, image);
}

static seg_status read_label_values(seg_context *context, const seg_part *part,
                                    const seg_limits *limits, seg_classes *classes,
                                    seg_array *values)
{
    seg_label_image image;
    seg_color_set colors = {0};
    SEG_TRY(seg_read_label_image(context, part, limits, &image));
    SEG_TRY(seg_collect_colors(context, &image, &colors));
    if (seg_is_color_coded(&colors, classes)) {
        const bool listed = classes->count > 0;
        SEG_TRY(seg_classes_for_colors(context, &colors, classes));
        if (!listed) {
            seg_color_set solid = {0};
            SEG_TRY(seg_collect_solid_colors(context, &image, &solid));
            SEG_TRY(seg_refuse_blends(context, &colors, &colors, &solid));
        }
        SEG_TRY(seg_map_colors(context, classes, &image));
    }
    *values = image.values;
    return SEG_OK;
}

seg_status seg_part_label_values(seg_context *context, const char *name, const seg_part *part,
                                 const seg_limits *limits, seg_classes *classes, seg_array *values)
{
    return seg_blame(context, name, read_label_values(context, part, limits, classes, values));
}
