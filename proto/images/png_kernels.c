#include "proto/images/png_kernels.h"

#include <png.h>
#include <string.h>

#include "core/base/specialised.h"

/* One pixel, a channel in each of the first lanes. Each depends on its left neighbour, so wider
 * vectors would gain nothing. */
typedef int16_t pixel_lanes [[gnu::vector_size(16)]];
typedef uint8_t byte_lanes [[gnu::vector_size(16)]];
typedef uint8_t narrow_lanes [[gnu::vector_size(8)]];
typedef uint32_t word_lanes [[gnu::vector_size(16)]];

static inline pixel_lanes load_pixel(const uint8_t *source)
{
    uint32_t word;
    memcpy(&word, source, sizeof word);
    return (pixel_lanes)__builtin_shufflevector((byte_lanes)(word_lanes){word}, (byte_lanes){0}, 0,
                                                16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7,
                                                23);
}

static inline pixel_lanes choose(pixel_lanes mask, pixel_lanes yes, pixel_lanes no)
{
    return (mask & yes) | (~mask & no);
}

static inline pixel_lanes lesser(pixel_lanes a, pixel_lanes b)
{
    for (size_t lane = 0; lane < sizeof a / sizeof a[0]; lane++) {
        a[lane] = a[lane] < b[lane] ? a[lane] : b[lane];
    }
    return a;
}

/* The neighbour nearest to left + above - corner, by comparisons that wait least for `left`. */
static inline pixel_lanes paeth(pixel_lanes left, pixel_lanes above, pixel_lanes corner)
{
    const pixel_lanes bound = 3 * corner - above - left;
    const pixel_lanes low = lesser(left, above), high = left ^ above ^ low;
    return choose(bound > low, choose(high > bound, corner, low), high);
}

/* In masks, most of a row repeats the one above, and needs no prediction. */
static inline size_t copy_repeats(uint8_t *row, const uint8_t *previous, size_t at, size_t size)
{
    const uint64_t zeros = 0;
    while (at + sizeof zeros < size && !memcmp(row + at, &zeros, sizeof zeros)) {
        memcpy(row + at, previous + at, sizeof zeros);
        at += sizeof zeros;
    }
    return at;
}

SEG_SPECIALISED void undo_prediction(int filter, uint8_t *row, const uint8_t *previous, size_t size,
                                     int channels)
{
    pixel_lanes left = {0};
    pixel_lanes corner = {0};
    for (size_t at = 0; at < size; at += channels) {
        if (channels == 1 && filter == PNG_FILTER_VALUE_PAETH && at % sizeof(uint64_t) == 0 &&
            left[0] == corner[0]) {
            const size_t start = at;
            at = copy_repeats(row, previous, at, size);
            left = corner = at > start ? load_pixel(previous + at - 1) : left;
        }
        const pixel_lanes above = load_pixel(previous + at);
        const pixel_lanes prediction = filter == PNG_FILTER_VALUE_SUB ? left
                                       : filter == PNG_FILTER_VALUE_AVG
                                           ? (left + above) >> 1
                                           : paeth(left, above, corner);
        left = (load_pixel(row + at) + prediction) & UINT8_MAX;
        corner = above;
        const narrow_lanes bytes = __builtin_convertvector(left, narrow_lanes);
        memcpy(row + at, &bytes, channels);
    }
}

static void add_above(uint8_t *row, const uint8_t *previous, size_t size)
{
    size_t at = 0;
    for (; at + sizeof(byte_lanes) <= size; at += sizeof(byte_lanes)) {
        byte_lanes sum;
        byte_lanes above;
        memcpy(&sum, row + at, sizeof sum);
        memcpy(&above, previous + at, sizeof above);
        sum += above;
        memcpy(row + at, &sum, sizeof sum);
    }
    for (; at < size; at++) {
        row[at] += previous[at];
    }
}

SEG_SPECIALISED bool unfilter(uint8_t *rows, int channels, const seg_raster *raster)
{
    const size_t size = raster->width * channels;
    const bool has_alpha = channels % 2 == 0;
    const int bands = channels - has_alpha;
    for (size_t y = 0; y < raster->height; y++) {
        const uint8_t *previous = rows + y * (size + 1) + 1;
        uint8_t *row = rows + (y + 1) * (size + 1) + 1;
        switch (row[-1]) {
        case PNG_FILTER_VALUE_NONE: break;
        case PNG_FILTER_VALUE_UP: add_above(row, previous, size); break;
        case PNG_FILTER_VALUE_SUB:
            undo_prediction(PNG_FILTER_VALUE_SUB, row, previous, size, channels);
            break;
        case PNG_FILTER_VALUE_AVG:
            undo_prediction(PNG_FILTER_VALUE_AVG, row, previous, size, channels);
            break;
        case PNG_FILTER_VALUE_PAETH:
            undo_prediction(PNG_FILTER_VALUE_PAETH, row, previous, size, channels);
            break;
        default: return false;
        }
        uint8_t *target = raster->samples + y * raster->width * bands;
        if (!has_alpha) {
            memcpy(target, row, size);
        }
        for (size_t x = 0; has_alpha && x < raster->width; x++) {
            memcpy(target + x * bands, row + x * channels, bands);
        }
    }
    return true;
}

static bool unfilter_any(uint8_t *rows, int channels, const seg_raster *raster)
{
    switch (channels) { /* a constant count makes each copy a move */
    case 1: return unfilter(rows, 1, raster);
    case 2: return unfilter(rows, 2, raster);
    case 3: return unfilter(rows, 3, raster);
    default: return unfilter(rows, 4, raster);
    }
}

const seg_png_kernel_table SEG_VARIANT(seg_png_kernels) = {unfilter_any};
