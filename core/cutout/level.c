#include "core/cutout/level.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/discrete/contrast.h"
#include "core/image/resize.h"

constexpr float CHROMA_GAIN = 1.5F;
constexpr float BLACK_LEVEL = 8; /* keeps the square root from magnifying noise in shadows */
constexpr float EDGE_FLOOR = 0.03F;

/* A square root, then a rotation that puts grey on the first axis. */
static void convert_colors(const seg_level *level)
{
    float roots[UINT8_MAX + 1];
    for (int value = 0; value <= UINT8_MAX; value++) {
        roots[value] = sqrtf(2 * UINT8_MAX * (value + BLACK_LEVEL));
    }
    const uint8_t *pixel = level->image.pixels;
    float *color = level->colors;
    for (size_t cell = 0; cell < level->grid.node_count; cell++, pixel += SEG_COLOR_AXES) {
        const float red = roots[pixel[0]];
        const float green = roots[pixel[1]];
        const float blue = roots[pixel[2]];
        *color++ = (red + green + blue) * (1 / sqrtf(3));
        *color++ = (red - green) * (CHROMA_GAIN / sqrtf(2));
        *color++ = (red + green - 2 * blue) * (CHROMA_GAIN / sqrtf(6));
    }
}

static int column_of(const seg_level *level, int x)
{
    const seg_box region = level->region;
    return (int)((2 * (int64_t)(x - region.left) + 1) * level->grid.width /
                 (2 * (int64_t)(region.right - region.left)));
}

static uint8_t *marks_of_row(const seg_level *level, int y)
{
    const seg_box region = level->region;
    const size_t row = (2 * (int64_t)(y - region.top) + 1) * level->grid.height /
                       (2 * (int64_t)(region.bottom - region.top));
    return level->marks + row * level->grid.width;
}

static void gather_marks(const seg_hints *hints, const seg_level *level)
{
    const seg_box box = {SEG_MAX(hints->box.left, level->region.left),
                         SEG_MAX(hints->box.top, level->region.top),
                         SEG_MIN(hints->box.right, level->region.right),
                         SEG_MIN(hints->box.bottom, level->region.bottom)};
    memset(level->marks, SEG_OUTSIDE_BOX, level->grid.node_count);
    if (box.left >= box.right) {
        return;
    }
    const int first = column_of(level, box.left);
    for (int y = box.top; y < box.bottom; y++) {
        memset(marks_of_row(level, y) + first, SEG_UNMARKED,
               column_of(level, box.right - 1) + 1 - first);
    }
    for (int mark = SEG_BACKGROUND; mark >= SEG_FOREGROUND; mark--) {
        for (int y = box.top; y < box.bottom; y++) {
            const uint8_t *row = hints->marks + (size_t)y * hints->width;
            const uint8_t *found = memchr(row + box.left, mark, box.right - box.left);
            uint8_t *cells = marks_of_row(level, y);
            for (int x = found ? (int)(found - row) : box.right; x < box.right; x++) {
                if (row[x] == mark) {
                    cells[column_of(level, x)] = mark;
                }
            }
        }
    }
}

seg_status seg_level_create(seg_context *context, const seg_image *rgb, const seg_hints *hints,
                            seg_box region, size_t most_cells, seg_level *level)
{
    const double scale = fmin(1, sqrt((double)most_cells / (double)seg_box_area(region)));
    const int width = (int)fmin(fmax((region.right - region.left) * scale, 1), (double)most_cells);
    const int height = (int)SEG_MIN((size_t)(region.bottom - region.top), most_cells / width);
    *level = (seg_level){.region = region, .grid = seg_grid_graph(width, height, 8)};
    const size_t cells = level->grid.node_count;
    uint8_t *pixels = seg_allocate(context, cells, SEG_COLOR_AXES);
    level->colors = seg_allocate(context, cells, SEG_COLOR_AXES * sizeof(float));
    level->marks = seg_allocate(context, cells, 1);
    level->labels = seg_allocate_zeroed(context, cells, 1);
    if (!pixels || !level->colors || !level->marks || !level->labels) {
        return SEG_NO_MEMORY;
    }
    const size_t mark = seg_arena_used(context->arena);
    SEG_TRY(seg_crop_image(context, rgb, region, &level->image));
    SEG_TRY(seg_resize_image(context, &level->image, width, height, &level->image));
    level->image.pixels = memcpy(pixels, level->image.pixels, cells * SEG_COLOR_AXES);
    seg_arena_rewind(context->arena, mark);
    convert_colors(level);
    gather_marks(hints, level);
    return SEG_OK;
}

seg_box seg_level_pixels(const seg_level *level, seg_box cells)
{
    const seg_box region = level->region;
    const double across = (double)(region.right - region.left) / level->grid.width;
    const double down = (double)(region.bottom - region.top) / level->grid.height;
    return (seg_box){region.left + (int)lround(cells.left * across),
                     region.top + (int)lround(cells.top * down),
                     region.left + (int)lround(cells.right * across),
                     region.top + (int)lround(cells.bottom * down)};
}

void seg_level_weights(const seg_level *level, float smoothness, float *weights)
{
    const seg_field colors = seg_level_colors(level);
    const double mean = seg_measure_contrast(&colors, &level->grid, weights);
    seg_weigh_contrast(&level->grid, mean + 1, smoothness, EDGE_FLOOR, weights);
}

void seg_impose_marks(const seg_level *level, float *costs)
{
    for (size_t cell = 0; cell < level->grid.node_count; cell++) {
        if (level->marks[cell] != SEG_UNMARKED) {
            costs[cell] = level->marks[cell] == SEG_FOREGROUND ? -SEG_HARD_COST : SEG_HARD_COST;
        }
    }
}
