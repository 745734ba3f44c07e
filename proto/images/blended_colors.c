#include "proto/images/blended_colors.h"

#include <math.h>
#include <string.h>

enum { RGB = 3, PATCH_SIDE = 3, PATCH_BYTES = PATCH_SIDE * RGB };

constexpr double rounding = 1.5; /* levels by which a blend may miss its line */

static bool is_solid(const uint8_t *corner, size_t pitch)
{
    bool solid = memcmp(corner, corner + RGB, PATCH_BYTES - RGB) == 0;
    for (size_t row = 1; solid && row < PATCH_SIDE; row++) {
        solid = memcmp(corner, corner + row * pitch, PATCH_BYTES) == 0;
    }
    return solid;
}

seg_status seg_collect_solid_colors(seg_context *context, const seg_label_image *image,
                                    seg_color_set *solid)
{
    if (!image->rgb) {
        return SEG_OK;
    }
    const size_t width = image->values.shape[image->values.rank - 1];
    const size_t height = seg_array_count(&image->values) / width;
    const uint8_t *latest = nullptr;
    for (size_t y = 0; y + PATCH_SIDE <= height; y++) {
        for (size_t x = 0; x + PATCH_SIDE <= width; x++) {
            const uint8_t *at = image->rgb + (y * width + x) * RGB;
            if ((!latest || memcmp(at, latest, RGB) != 0) && is_solid(at, width * RGB)) {
                SEG_TRY(seg_add_color(context, (uint32_t)at[0] << 16 | at[1] << 8 | at[2], solid));
                latest = at;
            }
        }
    }
    return SEG_OK;
}

static double level_of(uint32_t color, int band)
{
    return color >> (8 * band) & UINT8_MAX;
}

static bool lies_between(uint32_t color, uint32_t from, uint32_t to)
{
    double offset[RGB], line[RGB], along = 0, length = 0;
    for (int band = 0; band < RGB; band++) {
        offset[band] = level_of(color, band) - level_of(from, band);
        line[band] = level_of(to, band) - level_of(from, band);
        along += offset[band] * line[band];
        length += line[band] * line[band];
    }
    bool between = along > 0 && along < length;
    for (int band = 0; between && band < RGB; band++) {
        between = fabs(offset[band] - line[band] * along / length) <= rounding;
    }
    return between;
}

static bool contains(const seg_color_set *set, uint32_t color)
{
    int index = 0;
    while (index < set->count && set->colors[index] != color) {
        index++;
    }
    return index < set->count;
}

seg_status seg_refuse_blends(seg_context *context, const seg_color_set *own,
                             const seg_color_set *all, const seg_color_set *solid)
{
    for (const uint32_t *color = own->colors; color < own->colors + own->count; color++) {
        const int ends = contains(solid, *color) ? 0 : all->count;
        for (int from = 0; from < ends; from++) {
            for (int to = ends - 1; to > from; to--) {
                if (lies_between(*color, all->colors[from], all->colors[to])) {
                    return seg_fail(context, SEG_INVALID,
                                    "the colour #%06x is only in thin lines, and looks like a "
                                    "blend of #%06x and #%06x; save the labels without "
                                    "anti-aliasing or, if it is a class, give --classes",
                                    *color, all->colors[from], all->colors[to]);
                }
            }
        }
    }
    return SEG_OK;
}
