#include "proto/images/orientation.h"

#include <libexif/exif-data.h>
#include <string.h>

#include "core/base/numbers.h"

enum {
    TILE = 64,                 /* so that a turned image is read from the cache */
    LONGEST_EXIF = UINT16_MAX, /* libexif reads no further */
};

seg_status seg_read_orientation(seg_context *context, seg_bytes exif, int *orientation)
{
    const size_t signature = sizeof SEG_EXIF_SIGNATURE;
    const size_t size = SEG_MIN(exif.size, LONGEST_EXIF);
    const bool is_signed = size >= signature && !memcmp(exif.data, SEG_EXIF_SIGNATURE, signature);
    const size_t start = is_signed ? 0 : signature;
    uint8_t *block = seg_allocate(context, signature + size, 1);
    ExifData *data = block ? exif_data_new() : nullptr;
    if (!data) {
        return seg_fail(context, SEG_NO_MEMORY, "out of memory");
    }
    memcpy(block, SEG_EXIF_SIGNATURE, signature);
    memcpy(block + start, exif.data, size);
    exif_data_unset_option(data, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
    exif_data_load_data(data, block, start + size);
    const ExifEntry *entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= sizeof(ExifShort)) {
        *orientation = exif_get_short(entry->data, exif_data_get_byte_order(data));
    }
    exif_data_unref(data);
    return SEG_OK;
}

static inline void gather(uint8_t *target, const uint8_t *source, ptrdiff_t step, size_t count,
                          size_t pixel_size)
{
    for (size_t pixel = 0; pixel < count; pixel++) {
        memcpy(target + pixel * pixel_size, source + (ptrdiff_t)pixel * step, pixel_size);
    }
}

void seg_turn_upright(const uint8_t *stored, size_t width, size_t height, size_t pixel_size,
                      int orientation, uint8_t *upright)
{
    static const struct {
        bool from_right, from_bottom;
    } origins[SEG_LAST_ORIENTATION + 1] = {
        [2] = {true, false}, [3] = {true, true}, [4] = {false, true},
        [6] = {false, true}, [7] = {true, true}, [8] = {true, false},
    };
    ptrdiff_t across = (ptrdiff_t)pixel_size;
    ptrdiff_t down = (ptrdiff_t)(width * pixel_size);
    if (origins[orientation].from_right) {
        stored += (width - 1) * across;
        across = -across;
    }
    if (origins[orientation].from_bottom) {
        stored += (height - 1) * down;
        down = -down;
    }
    const bool transposed = orientation >= SEG_TRANSPOSED;
    const ptrdiff_t column_step = transposed ? down : across;
    const ptrdiff_t row_step = transposed ? across : down;
    const size_t columns = transposed ? height : width;
    const size_t rows = transposed ? width : height;

    for (size_t top = 0; top < rows; top += TILE) {
        for (size_t left = 0; left < columns; left += TILE) {
            const size_t count = SEG_MIN(TILE, columns - left);
            for (size_t row = top; row < SEG_MIN(top + TILE, rows); row++) {
                uint8_t *target = upright + (row * columns + left) * pixel_size;
                const uint8_t *source =
                    stored + (ptrdiff_t)row * row_step + (ptrdiff_t)left * column_step;
                switch (pixel_size) { /* a constant size makes each copy a move */
                case 1: gather(target, source, column_step, count, 1); break;
                case 3: gather(target, source, column_step, count, 3); break;
                default: gather(target, source, column_step, count, pixel_size);
                }
            }
        }
    }
}
