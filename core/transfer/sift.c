/* Dense SIFT (Lowe 2004; Liu, Yuen and Torralba 2011): around each cell, 4 x 4 histograms of 8
 * gradient directions, normalised together.
 *
 * Deviations: square roots take the place of clipping (Arandjelovic and Zisserman 2012); faint
 * gradients stay faint; only each direction's mean and two slopes over the 4 x 4 are kept, which
 * are what survives averaging over a cluster; and the cell's colour is appended.
 * Cost: linear in the thumbnail's pixels. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/image/resize.h"
#include "core/transfer/flow_kernels.h"
#include "core/transfer/scene.h"

enum {
    DIRECTIONS = 8,
    BINS = 4, /* along each side of a descriptor, which is two cells wide */
    BINS_PER_CELL = 2,
    BIN_PIXELS = SEG_CELL_PIXELS / BINS_PER_CELL,
    MOMENTS = 3,
    RGB = 3,
};

constexpr float faint_gradient = 4; /* of 1,020 for white; weaker patches count as flat */
/* The gains bring each part to the range of a byte, and weigh it against the others. */
constexpr float gradient_gain = 200;
constexpr float brightness_gain = 0.6F;
constexpr float chroma_gain = 3;

typedef struct {
    float directions[DIRECTIONS];
} histogram;

/* With a border that repeats the edge. */
static void fill_grey(const seg_image *image, int16_t *grey)
{
    for (int y = -1; y <= image->height; y++, grey += image->width + 2) {
        const uint8_t *pixel = (const uint8_t *)image->pixels +
                               (size_t)SEG_CLAMP(y, 0, image->height - 1) * image->width * RGB;
        for (int x = 1; x <= image->width; x++, pixel += RGB) {
            grey[x] = (int16_t)(pixel[0] + 2 * pixel[1] + pixel[2]);
        }
        grey[0] = grey[1];
        grey[image->width + 1] = grey[image->width];
    }
}

/* A gradient is the sum of a step along an axis and one along a diagonal: no angle is needed. */
static void count_gradients(const int16_t *grey, int width, int height, histogram *bins)
{
    const ptrdiff_t stride = width + 2;
    for (int y = 0; y < height; y++) {
        histogram *row = bins + (size_t)(y / BIN_PIXELS) * (width / BIN_PIXELS);
        const int16_t *pixel = grey + (y + 1) * stride + 1;
        for (int x = 0; x < width; x++, pixel++) {
            const int across = pixel[1] - pixel[-1], down = pixel[stride] - pixel[-stride];
            const int steep = abs(down) > abs(across), quadrant = 2 * (down < 0) + (across < 0);
            const int axis = 2 * steep + (quadrant >> steep & 1), diagonal = 4 + quadrant;
            float *directions = row[x / BIN_PIXELS].directions;
            directions[axis] += (float)abs(abs(across) - abs(down));
            directions[diagonal] += (float)M_SQRT2 * (float)SEG_MIN(abs(across), abs(down));
        }
    }
}

static void describe_cell(const histogram *roots, seg_cell_grid grid, int column, int row,
                          uint8_t *bytes)
{
    const float slope[BINS] = {-1, -1, 1, 1};
    const int width = grid.width * BINS_PER_CELL, height = grid.height * BINS_PER_CELL;
    float means[DIRECTIONS] = {0}, across[DIRECTIONS] = {0}, down[DIRECTIONS] = {0};
    float squares[DIRECTIONS] = {0};
    for (int j = 0; j < BINS; j++) {
        const int y = SEG_CLAMP(row * BINS_PER_CELL + j - 1, 0, height - 1);
        for (int i = 0; i < BINS; i++) {
            const int x = SEG_CLAMP(column * BINS_PER_CELL + i - 1, 0, width - 1);
            for (int direction = 0; direction < DIRECTIONS; direction++) {
                const float root = roots[y * width + x].directions[direction];
                const float weighted = root / (BINS * BINS);
                means[direction] += weighted;
                across[direction] += slope[i] * weighted;
                down[direction] += slope[j] * weighted;
                squares[direction] += root * weighted;
            }
        }
    }
    float total = faint_gradient * BIN_PIXELS * BIN_PIXELS;
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        total += squares[direction];
    }
    const float scale = 1 / sqrtf(total), level = 128;
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        *bytes++ = seg_to_byte(gradient_gain * scale * means[direction]);
        *bytes++ = seg_to_byte(level + gradient_gain * scale * across[direction]);
        *bytes++ = seg_to_byte(level + gradient_gain * scale * down[direction]);
    }
}

seg_status seg_describe_sift(seg_context *context, const seg_image *thumbnail, uint8_t *sift)
{
    const size_t mark = seg_arena_used(context->arena);
    const seg_cell_grid grid = {thumbnail->width / SEG_CELL_PIXELS,
                                thumbnail->height / SEG_CELL_PIXELS};
    const size_t bin_count = seg_cell_count(grid) * BINS_PER_CELL * BINS_PER_CELL;
    histogram *bins = seg_allocate_zeroed(context, bin_count, sizeof *bins);
    int16_t *grey =
        seg_allocate(context, thumbnail->width + 2, (thumbnail->height + 2) * sizeof *grey);
    if (!bins || !grey) {
        return SEG_NO_MEMORY;
    }
    fill_grey(thumbnail, grey);
    count_gradients(grey, thumbnail->width, thumbnail->height, bins);
    for (size_t bin = 0; bin < bin_count; bin++) {
        for (int direction = 0; direction < DIRECTIONS; direction++) {
            bins[bin].directions[direction] = sqrtf(bins[bin].directions[direction]);
        }
    }
    seg_field colors;
    SEG_TRY(seg_image_to_field(context, thumbnail, grid.width, grid.height, &colors));
    for (int cell = 0; cell < grid.width * grid.height; cell++, sift += SEG_SIFT_SIZE) {
        memset(sift, 0, SEG_SIFT_SIZE);
        describe_cell(bins, grid, cell % grid.width, cell / grid.width, sift);
        seg_describe_color(colors.values + (ptrdiff_t)cell * RGB, brightness_gain, chroma_gain,
                           sift + (ptrdiff_t)MOMENTS * DIRECTIONS);
    }
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}

seg_status seg_build_sift_pyramid(seg_context *context, const uint8_t *sift, seg_cell_grid grid,
                                  seg_sift_pyramid *pyramid)
{
    pyramid->levels[0] = sift;
    for (int level = 1; level < SEG_SIFT_LEVELS; level++) {
        uint8_t *coarse =
            seg_allocate(context, seg_cell_count(seg_grid_at(grid, level)), SEG_SIFT_SIZE);
        if (!coarse) {
            return SEG_NO_MEMORY;
        }
        SEG_PICK_VARIANT(seg_flow_solver)
            ->halve(pyramid->levels[level - 1], seg_grid_at(grid, level - 1), coarse);
        pyramid->levels[level] = coarse;
    }
    return SEG_OK;
}
