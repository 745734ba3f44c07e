#include "core/crf/reader.h"

#include <math.h>

#include "core/simd/vector.h"

/* How far rounding, or resampling by the user, may take a probability outside 0 to 1. */
constexpr float probability_slack = 0.01F;

static bool is_resampled(const seg_grid *grid, const seg_scores *view)
{
    return view->width != grid->width || view->height != grid->height || view->depth != grid->depth;
}

/* Whole vectors and one more, as kernels overrun, which also staggers the rows in the cache. */
static ptrdiff_t padded(ptrdiff_t count)
{
    return SEG_ROUND_UP(count, SEG_MAX_LANES) + SEG_MAX_LANES;
}

static seg_reader describe(const seg_grid *grid, const seg_scores *view)
{
    const ptrdiff_t width = (ptrdiff_t)grid->tile_columns * grid->block_width;
    seg_reader reader = {
        .view = *view,
        .grid = grid,
        .channels = view->kind == SEG_MASK ? seg_score_classes(view) : view->channels,
        .scale = view->kind == SEG_ENERGIES ? -1 : 1,
        .lowest = -INFINITY,
        .highest = INFINITY,
        .pitch = padded(width),
        .plane = padded(width) * grid->block_height,
        .quad_stride = grid->block_width == SEG_BLOCK_WIDTH ? padded(width) : SEG_BLOCK_WIDTH,
        .source_pitch = padded(width * view->width / grid->width + 3),
        .left = -1,
    };
    if (view->kind == SEG_PROBABILITIES) {
        reader.scale = view->type == SEG_UINT8    ? 1.F / UINT8_MAX
                       : view->type == SEG_UINT16 ? 1.F / UINT16_MAX
                                                  : 1;
        reader.lowest = -probability_slack;
        reader.highest = 1 + probability_slack;
    }
    return reader;
}

size_t seg_reader_memory(const seg_grid *grid, const seg_scores *view)
{
    const seg_reader reader = describe(grid, view);
    size_t floats = reader.channels * (reader.plane + reader.source_pitch) + SEG_MAX_LANES;
    if (is_resampled(grid, view)) {
        floats += reader.channels * (reader.source_pitch + SEG_READER_CACHED_ROWS * reader.pitch) +
                  2 * reader.pitch;
    }
    return floats * sizeof(float);
}

seg_reader *seg_readers_create(seg_context *context, const seg_grid *grid, const seg_scores *view)
{
    const int slots = seg_pool_slots(context->pool);
    seg_reader *readers = seg_allocate(context, slots, sizeof *readers);
    for (int slot = 0; readers && slot < slots; slot++) {
        seg_reader *reader = &readers[slot];
        *reader = describe(grid, view);
        reader->strip = seg_allocate_zeroed(context, seg_reader_memory(grid, view), 1);
        if (!reader->strip) {
            return nullptr;
        }
        reader->interleaved = reader->strip + reader->channels * reader->plane;
        if (is_resampled(grid, view)) {
            const ptrdiff_t source_size = reader->channels * reader->source_pitch;
            reader->source = reader->interleaved + source_size + SEG_MAX_LANES;
            reader->fractions = reader->source + source_size;
            reader->taps = (int32_t *)(reader->fractions + reader->pitch);
            for (int row = 0; row < SEG_READER_CACHED_ROWS; row++) {
                reader->cached[row] =
                    reader->fractions + (2 + row * reader->channels) * reader->pitch;
            }
        }
    }
    return readers;
}

static seg_status check_pixel(seg_context *context, const seg_reader *reader, const char *name,
                              int x, int y, int z)
{
    const seg_scores *view = &reader->view;
    const ptrdiff_t pixel = x * view->x_stride + y * view->y_stride + z * view->z_stride;
    const bool is_mask = view->kind == SEG_MASK;
    for (int channel = 0; channel < (is_mask ? 1 : view->channels); channel++) {
        const double value =
            seg_element(view->data, view->type, pixel + channel * view->channel_stride);
        const float scaled = (float)value * reader->scale;
        if (is_mask ? value < reader->channels || value == SEG_UNLABELLED
                    : scaled >= reader->lowest && scaled <= reader->highest) {
            continue;
        }
        const char *place = view->depth > 1 ? seg_format(context, "x=%d, y=%d, z=%d", x, y, z)
                                            : seg_format(context, "x=%d, y=%d", x, y);
        if (!place) {
            return SEG_NO_MEMORY;
        }
        if (is_mask) {
            return seg_fail(context, SEG_INVALID, "%s: class %g at %s, but there are %d classes",
                            name, value, place, reader->channels);
        }
        if (isnan(value)) {
            return seg_fail(context, SEG_INVALID, "%s: NaN at %s, channel %d", name, place,
                            channel);
        }
        return seg_fail(context, SEG_INVALID,
                        "%s: %g at %s, channel %d, is outside 0 to 1; if these are a network's raw "
                        "scores, send them as `logits`",
                        name, value, place, channel);
    }
    return SEG_OK;
}

seg_status seg_readers_check(seg_context *context, const seg_reader *readers, const char *name)
{
    bool faulty = false;
    for (int slot = 0; slot < seg_pool_slots(context->pool); slot++) {
        faulty |= readers[slot].faulty;
    }
    for (int z = 0; faulty && z < readers->view.depth; z++) {
        for (int y = 0; y < readers->view.height; y++) {
            SEG_TRY(seg_check_cancel(context));
            for (int x = 0; x < readers->view.width; x++) {
                SEG_TRY(check_pixel(context, readers, name, x, y, z));
            }
        }
    }
    return SEG_OK;
}
