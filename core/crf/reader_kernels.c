#include "core/crf/reader.h"
#include "core/simd/lanes.h"

/* Infinite logits stop here, so that blending them gives no NaN. */
constexpr float largest_element = 1e30F;

static void convert_halves(const uint16_t *source, ptrdiff_t stride, ptrdiff_t count, float *target)
{
    ptrdiff_t done = 0;
    for (; stride == 1 && done + SEG_LANES <= count; done += SEG_LANES) {
        seg_store(target + done, seg_load_halves(source + done));
    }
    for (; done < count; done += SEG_LANES) {
        uint16_t halves[SEG_LANES] = {0};
        for (int lane = 0; lane < SEG_MIN(SEG_LANES, count - done); lane++) {
            halves[lane] = source[(done + lane) * stride];
        }
        seg_store(target + done, seg_load_halves(halves));
    }
}

#define CONVERT(type)                                                                              \
    for (ptrdiff_t index = 0; index < count; index++) {                                            \
        target[index] = (float)((const type *)view->data)[offset + index * stride];                \
    }

SEG_SPECIALISED void convert_with_stride(const seg_scores *view, ptrdiff_t offset, ptrdiff_t stride,
                                         ptrdiff_t count, float *restrict target)
{
    if (view->type == SEG_UINT8) {
        CONVERT(uint8_t)
    } else if (view->type == SEG_UINT16) {
        CONVERT(uint16_t)
    } else if (view->type == SEG_FLOAT32) {
        CONVERT(float)
    } else if (view->type == SEG_FLOAT64) {
        CONVERT(double)
    } else {
        convert_halves((const uint16_t *)view->data + offset, stride, count, target);
    }
}

static void convert(const seg_scores *view, ptrdiff_t offset, ptrdiff_t stride, ptrdiff_t count,
                    float *target)
{
    if (stride == 1) {
        convert_with_stride(view, offset, 1, count, target);
    } else {
        convert_with_stride(view, offset, stride, count, target);
    }
}

SEG_SPECIALISED void separate_few(const float *restrict source, int channels, int count,
                                  float *restrict target, ptrdiff_t plane)
{
    for (ptrdiff_t x = 0; x < count; x++) {
        for (int channel = 0; channel < channels; channel++) {
            target[channel * plane + x] = source[x * channels + channel];
        }
    }
}

static void separate_channels(const float *source, int channels, int count, float *target,
                              ptrdiff_t plane)
{
    if (channels == 2) {
        separate_few(source, 2, count, target, plane);
        return;
    }
    if (channels == 3) {
        separate_few(source, 3, count, target, plane);
        return;
    }
    for (ptrdiff_t x = 0; x < count; x += SEG_LANES) {
        for (int first = 0; first < channels; first += SEG_LANES) {
            seg_floats rows[SEG_LANES];
            for (int lane = 0; lane < SEG_LANES; lane++) {
                rows[lane] = seg_load(source + (x + lane) * channels + first);
            }
            seg_transpose(rows);
#pragma GCC unroll 16
            for (int lane = 0; lane < SEG_LANES; lane++) {
                if (first + lane < channels) {
                    seg_store(target + (first + lane) * plane + x, rows[lane]);
                }
            }
        }
    }
}

static void expand_mask(seg_reader *reader, ptrdiff_t offset, int count, float *target,
                        ptrdiff_t plane)
{
    const float *classes = reader->interleaved;
    convert(&reader->view, offset, reader->view.x_stride, count, reader->interleaved);
    const float class_count = (float)reader->channels;
    int strangers = 0;
    for (int x = 0; x < count; x++) {
        strangers += (classes[x] >= class_count) & (classes[x] != SEG_UNLABELLED);
    }
    reader->faulty |= strangers > 0;

    const seg_floats chosen = seg_broadcast(reader->view.mask_confidence);
    const seg_floats other = (1 - chosen) / (class_count - 1);
    for (int x = 0; x < count; x += SEG_LANES) {
        const seg_floats given = seg_load(classes + x);
        const seg_floats rest =
            seg_select(given == (float)SEG_UNLABELLED, seg_broadcast(1 / class_count), other);
        for (int channel = 0; channel < reader->channels; channel++) {
            seg_store(target + channel * plane + x,
                      seg_select(given == (float)channel, chosen, rest));
        }
    }
}

/* Scales and checks a row, and repeats its last element to the end of a vector. */
static void finish_row(seg_reader *reader, float *row, int count)
{
    if (count % SEG_LANES) {
        seg_store(row + count, seg_broadcast(row[count - 1]));
    }
    const seg_floats lowest = seg_broadcast(reader->lowest);
    const seg_floats highest = seg_broadcast(reader->highest);
    const seg_floats largest = seg_broadcast(largest_element);
    const float scale = reader->scale;
    unsigned sound = SEG_ALL_LANES;
    for (int x = 0; x < count; x += SEG_LANES) {
        const seg_floats value = seg_load(row + x) * scale;
        sound &= seg_lanes_at_least(value, lowest) & seg_lanes_at_least(highest, value);
        seg_store(row + x, seg_minimum(seg_maximum(value, -largest), largest));
    }
    reader->faulty |= sound != SEG_ALL_LANES;
}

static void read_source_row(seg_reader *reader, int x, int y, int z, int count, float *target,
                            ptrdiff_t plane)
{
    const seg_scores *view = &reader->view;
    const int channels = reader->channels;
    const ptrdiff_t offset = x * view->x_stride + y * view->y_stride + z * view->z_stride;
    if (view->kind == SEG_MASK) {
        expand_mask(reader, offset, count, target, plane);
    } else if (channels > 1 && view->channel_stride == 1 && view->x_stride == channels) {
        convert(view, offset, 1, (ptrdiff_t)count * channels, reader->interleaved);
        separate_channels(reader->interleaved, channels, count, target, plane);
    } else {
        for (int channel = 0; channel < channels; channel++) {
            convert(view, offset + channel * view->channel_stride, view->x_stride, count,
                    target + channel * plane);
        }
    }
    for (int channel = 0; channel < channels; channel++) {
        finish_row(reader, target + channel * plane, count);
    }
}

static void place_taps(seg_reader *reader, int left, int count)
{
    const int width = reader->grid->width, source_width = reader->view.width;
    reader->left = left;
    reader->first = seg_source_pixel(left, width, source_width, reader->fractions);
    for (int x = 0; x < SEG_ROUND_UP(count, SEG_LANES); x++) {
        reader->taps[x] = seg_source_pixel(left + SEG_MIN(x, count - 1), width, source_width,
                                           &reader->fractions[x]) -
                          reader->first;
    }
    reader->span = SEG_MIN(reader->taps[count - 1] + 2, source_width - reader->first);
    for (int row = 0; row < SEG_READER_CACHED_ROWS; row++) {
        reader->cached_rows[row] = -1;
    }
}

static void resample_along_x(const seg_reader *reader, int count, float *target)
{
    for (int x = 0; x < count; x += SEG_LANES) {
        seg_ints taps;
        memcpy(&taps, reader->taps + x, sizeof taps);
        const seg_floats fraction = seg_load(reader->fractions + x);
        const int first = taps[0];
        const bool within_a_vector = taps[SEG_LANES - 1] - first < SEG_LANES;
        for (int channel = 0; channel < reader->channels; channel++) {
            const float *source = reader->source + channel * reader->source_pitch;
            seg_floats before = {0}, after = {0};
            if (within_a_vector) {
                before = seg_permute(seg_load(source + first), taps - first);
                after = seg_permute(seg_load(source + first + 1), taps - first);
            } else {
                for (int lane = 0; lane < SEG_LANES; lane++) {
                    before[lane] = source[taps[lane]];
                    after[lane] = source[taps[lane] + 1];
                }
            }
            seg_store(target + channel * reader->pitch + x,
                      before * (1 - fraction) + after * fraction);
        }
    }
}

static const float *cached_row(seg_reader *reader, int y, int z, int count)
{
    const int place = z % 2 * 2 + y % 2;
    const ptrdiff_t row = (ptrdiff_t)z * reader->view.height + y;
    if (reader->cached_rows[place] != row) {
        reader->cached_rows[place] = row;
        read_source_row(reader, reader->first, y, z, reader->span, reader->source,
                        reader->source_pitch);
        resample_along_x(reader, count, reader->cached[place]);
    }
    return reader->cached[place];
}

static void read_resampled_row(seg_reader *reader, int y, int z, int count, float *target)
{
    float down, deeper;
    const int top = seg_source_pixel(y, reader->grid->height, reader->view.height, &down);
    const int front = seg_source_pixel(z, reader->grid->depth, reader->view.depth, &deeper);
    const ptrdiff_t pitch = reader->pitch, plane = reader->plane;
    for (int slice = 0; slice <= (deeper > 0); slice++) {
        const float *above = cached_row(reader, top, front + slice, count);
        const float *below = cached_row(reader, top + (down > 0), front + slice, count);
        const float share = slice ? deeper : 1 - deeper;
        for (int channel = 0; channel < reader->channels; channel++) {
            for (int x = 0; x < count; x += SEG_LANES) {
                float *sum = target + channel * plane + x;
                const seg_floats blend =
                    seg_load(above + channel * pitch + x) * (share * (1 - down)) +
                    seg_load(below + channel * pitch + x) * (share * down);
                seg_store(sum, slice ? seg_load(sum) + blend : blend);
            }
        }
    }
}

static void read_strip(seg_reader *reader, const seg_tile *tile, int row)
{
    const seg_grid *grid = reader->grid;
    const int left = tile->left * grid->block_width;
    const int count = SEG_MIN(tile->right * grid->block_width, grid->width) - left;
    if (reader->source && reader->left != left) {
        place_taps(reader, left, count);
    }
    for (int line = 0; line < grid->block_height; line++) {
        const int y = SEG_MIN(row * grid->block_height + line, grid->height - 1);
        float *target = reader->strip + line * reader->pitch;
        if (reader->source) {
            read_resampled_row(reader, y, tile->z, count, target);
        } else {
            read_source_row(reader, left, y, tile->z, count, target, reader->plane);
        }
    }
}

const seg_reader_kernels SEG_VARIANT(seg_reader_kernels) = {read_strip};
