/* A pixel on the outline is a blend, I = alpha F + (1 - alpha) B. With F and B the mean colours on
 * either side nearby, alpha is the projection of I on the line between them. It is trusted as far
 * as F and B differ, and otherwise the smoothed labels stand. Alpha has the last word on labels,
 * as a cut tends to give all blended pixels to one side. Only cells near the outline cost time. */
#include "core/cutout/matte.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/base/parallel.h"

enum { COLOR_RADIUS = 3 };

constexpr float BLENDED_WEIGHT = 0.05F; /* of a cell on the outline, in its side's colour */
constexpr float LEAST_CONTRAST = 20;    /* between F and B, for half trust */
constexpr float COLOR_REACH = 8;        /* how far from the outline colour overrules shape */

typedef struct {
    const seg_image *rgb;
    const seg_level *level;
    float *coverage; /* the labels, averaged with their mean over 3 x 3 cells */
    uint8_t *alpha;
} matting;

/* alpha = offset + slope . I */
typedef struct {
    float slope[SEG_COLOR_AXES], offset, trust;
} color_line;

static seg_box cells_around(const seg_graph *grid, int x, int y, int radius)
{
    return seg_widen_box((seg_box){x, y, x + 1, y + 1}, radius, grid->width, grid->height);
}

static void smooth_row(void *data, size_t y, [[maybe_unused]] int slot)
{
    const matting *job = data;
    const seg_graph *grid = &job->level->grid;
    const size_t width = grid->width;
    const uint8_t *row = job->level->labels + y * width;
    const uint8_t *above = y > 0 ? row - width : row;
    const uint8_t *below = y + 1 < (size_t)grid->height ? row + width : row;
    int before = above[0] + row[0] + below[0];
    int own = before;
    for (size_t x = 0; x < width; x++) {
        const int after = x + 1 < width ? above[x + 1] + row[x + 1] + below[x + 1] : own;
        job->coverage[y * width + x] = (float)(9 * row[x] + before + own + after) / 18;
        before = own;
        own = after;
    }
}

static bool is_near_outline(const matting *job, int x, int y)
{
    const seg_graph *grid = &job->level->grid;
    const seg_box around = cells_around(grid, x, y, 1);
    const float *top = job->coverage + (size_t)around.top * grid->width;
    const float *bottom = job->coverage + (size_t)(around.bottom - 1) * grid->width;
    /* The corners' own neighbourhoods cover all cells within two steps. */
    return top[around.left] + top[around.right - 1] + bottom[around.left] +
               bottom[around.right - 1] !=
           4.F * job->level->labels[(size_t)y * grid->width + x];
}

static color_line fit_color_line(const matting *job, int x, int y)
{
    const seg_level *level = job->level;
    const uint8_t *pixels = level->image.pixels;
    const seg_box around = cells_around(&level->grid, x, y, COLOR_RADIUS);
    float sums[2][SEG_COLOR_AXES] = {0};
    float weights[2] = {0};
    for (int row = around.top; row < around.bottom; row++) {
        for (int column = around.left; column < around.right; column++) {
            const size_t cell = (size_t)row * level->grid.width + column;
            const uint8_t label = level->labels[cell];
            const float weight = job->coverage[cell] == label ? 1 : BLENDED_WEIGHT;
            weights[label] += weight;
            for (int axis = 0; axis < SEG_COLOR_AXES; axis++) {
                sums[label][axis] += weight * pixels[cell * SEG_COLOR_AXES + axis];
            }
        }
    }
    color_line line = {0};
    float contrast = 0;
    for (int axis = 0; axis < SEG_COLOR_AXES; axis++) {
        const float background = sums[0][axis] / weights[0];
        line.slope[axis] = sums[1][axis] / weights[1] - background;
        line.offset -= line.slope[axis] * background;
        contrast += line.slope[axis] * line.slope[axis];
    }
    for (int axis = 0; axis < SEG_COLOR_AXES; axis++) {
        line.slope[axis] /= contrast + 1;
    }
    line.offset /= contrast + 1;
    line.trust = contrast / (contrast + LEAST_CONTRAST * LEAST_CONTRAST);
    return line;
}

/* At a pixel of the region, between the centres of cells. */
static float interpolate_coverage(const matting *job, int x, int y)
{
    const seg_graph *grid = &job->level->grid;
    const seg_box region = job->level->region;
    const double column =
        (x - region.left + 0.5) * grid->width / (region.right - region.left) - 0.5;
    const double row = (y - region.top + 0.5) * grid->height / (region.bottom - region.top) - 0.5;
    const int left = (int)column;
    const int top = (int)row;
    const float across = (float)SEG_MAX(column - left, 0);
    const float down = (float)SEG_MAX(row - top, 0);
    const float *upper = job->coverage + (size_t)top * grid->width + left;
    const float *lower = top + 1 < grid->height ? upper + grid->width : upper;
    const int right = left + 1 < grid->width;
    return (1 - down) * (upper[0] + across * (upper[right] - upper[0])) +
           down * (lower[0] + across * (lower[right] - lower[0]));
}

static void blend_cell(const matting *job, const color_line *line, seg_box pixels)
{
    for (int y = pixels.top; y < pixels.bottom; y++) {
        for (int x = pixels.left; x < pixels.right; x++) {
            const size_t pixel = (size_t)y * job->rgb->width + x;
            const uint8_t *color = (const uint8_t *)job->rgb->pixels + pixel * SEG_COLOR_AXES;
            float blend = line->offset;
            for (int axis = 0; axis < SEG_COLOR_AXES; axis++) {
                blend += line->slope[axis] * color[axis];
            }
            const float shape = interpolate_coverage(job, x, y);
            const float say = line->trust * SEG_MIN(COLOR_REACH * shape * (1 - shape), 1);
            const float alpha = shape + say * (SEG_CLAMP(blend, 0, 1) - shape);
            job->alpha[pixel] = (uint8_t)(UINT8_MAX * alpha + 0.5F);
        }
    }
}

static void draw_row(void *data, size_t row, [[maybe_unused]] int slot)
{
    const matting *job = data;
    const seg_level *level = job->level;
    const int y = (int)row;
    const uint8_t *labels = level->labels + row * level->grid.width;
    for (int x = 0, end; x < level->grid.width; x = end) {
        const bool soft = is_near_outline(job, x, y);
        for (end = x + 1; !soft && end < level->grid.width && !is_near_outline(job, end, y);) {
            end++;
        }
        const seg_box pixels = seg_level_pixels(level, (seg_box){x, y, end, y + 1});
        uint8_t *corner = job->alpha + (size_t)pixels.top * job->rgb->width + pixels.left;
        for (int line = 0; !soft && line < pixels.bottom - pixels.top; line++) {
            memset(corner + (size_t)line * job->rgb->width, labels[x] ? UINT8_MAX : 0,
                   pixels.right - pixels.left);
        }
        if (soft) {
            const color_line line = fit_color_line(job, x, y);
            blend_cell(job, &line, pixels);
        }
    }
}

seg_status seg_draw_matte(seg_context *context, const seg_image *rgb, const seg_level *level,
                          uint8_t *alpha)
{
    const size_t mark = seg_arena_used(context->arena);
    matting job = {rgb, level, seg_allocate(context, level->grid.node_count, sizeof(float)), alpha};
    if (!job.coverage) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(seg_parallel_for(context, level->grid.height, smooth_row, &job));
    SEG_TRY(seg_parallel_for(context, level->grid.height, draw_row, &job));
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}
