/* Each row is stored as its difference from the one above, and ISA-L packs them all at once: many
 * times as fast as zlib under libpng, at a little more size. */
#include "proto/images/png_writer.h"

#include <isa-l/igzip_lib.h>
#include <png.h>
#include <string.h>

#include "proto/checksum.h"
#include "proto/images/png_format.h"

enum {
    HEADER_SIZE = 13,
    CHUNK_COUNT = 4,
    /* What does not compress is stored, in blocks with a few bytes of header. */
    STORED_GROWTH = 1024,
    STREAM_FRAMING = 64,
    /* Runs are all that pays in filtered rows: looking further back is slower, for 3 % on a photo,
     * and makes masks larger. */
    WINDOW_BITS = 3,
};

typedef uint8_t byte_lanes [[gnu::vector_size(16)]];

/* Frames the `size` bytes that are already in place after `start`. Returns the chunk's end. */
static uint8_t *frame_chunk(uint8_t *start, const char *type, size_t size)
{
    png_save_uint_32(start, size);
    memcpy(start + SEG_PNG_WORD, type, SEG_PNG_WORD);
    png_save_uint_32(start + SEG_PNG_CHUNK_HEAD + size,
                     seg_crc32(0, start + SEG_PNG_WORD, SEG_PNG_WORD + size));
    return start + SEG_PNG_CHUNK_FRAME + size;
}

static uint8_t *write_header(uint8_t *start, const seg_image *image, seg_bytes palette)
{
    static const uint8_t color_types[] = {
        [1] = PNG_COLOR_TYPE_GRAY, [3] = PNG_COLOR_TYPE_RGB, [4] = PNG_COLOR_TYPE_RGBA};
    memcpy(start, SEG_PNG_SIGNATURE, SEG_PNG_SIGNATURE_SIZE);
    start += SEG_PNG_SIGNATURE_SIZE;
    uint8_t header[HEADER_SIZE] = {
        [2 * SEG_PNG_WORD] = 8, palette.size ? PNG_COLOR_TYPE_PALETTE : color_types[image->bands]};
    png_save_uint_32(header, image->width);
    png_save_uint_32(header + SEG_PNG_WORD, image->height);
    memcpy(start + SEG_PNG_CHUNK_HEAD, header, sizeof header);
    start = frame_chunk(start, "IHDR", sizeof header);
    if (palette.size) {
        memcpy(start + SEG_PNG_CHUNK_HEAD, palette.data, palette.size);
        start = frame_chunk(start, "PLTE", palette.size);
    }
    return start;
}

static void filter_rows(const uint8_t *pixels, size_t size, int height, uint8_t *filtered)
{
    *filtered = PNG_FILTER_VALUE_NONE;
    memcpy(filtered + 1, pixels, size);
    for (int y = 1; y < height; y++) {
        const uint8_t *row = pixels + y * size;
        const uint8_t *previous = row - size;
        uint8_t *target = filtered + y * (size + 1);
        *target++ = PNG_FILTER_VALUE_UP;
        size_t at = 0;
        for (; at + sizeof(byte_lanes) <= size; at += sizeof(byte_lanes)) {
            byte_lanes difference;
            byte_lanes above;
            memcpy(&difference, row + at, sizeof difference);
            memcpy(&above, previous + at, sizeof above);
            difference -= above;
            memcpy(target + at, &difference, sizeof difference);
        }
        for (; at < size; at++) {
            target[at] = row[at] - previous[at];
        }
    }
}

static seg_status deflate_rows(seg_context *context, const seg_image *image, size_t size,
                               uint8_t *target, size_t *room)
{
    uint8_t *filtered = seg_allocate(context, size, 1);
    uint8_t *scratch = seg_allocate(context, ISAL_DEF_LVL1_DEFAULT, 1);
    struct isal_zstream *stream = seg_allocate(context, 1, sizeof *stream);
    if (!filtered || !scratch || !stream) {
        return SEG_NO_MEMORY;
    }
    filter_rows(image->pixels, (size_t)image->width * image->bands, image->height, filtered);
    isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->hist_bits = WINDOW_BITS;
    stream->level_buf = scratch;
    stream->level_buf_size = ISAL_DEF_LVL1_DEFAULT;
    stream->gzip_flag = IGZIP_ZLIB;
    stream->next_in = filtered;
    stream->avail_in = size;
    stream->next_out = target;
    stream->avail_out = *room;
    if (isal_deflate_stateless(stream) != COMP_OK) {
        return seg_fail(context, SEG_FAILED, "ISA-L could not compress the PNG");
    }
    *room = stream->total_out;
    return SEG_OK;
}

seg_status seg_encode_png(seg_context *context, const seg_image *image, seg_bytes palette,
                          seg_bytes *file)
{
    const size_t size = ((size_t)image->width * image->bands + 1) * image->height;
    size_t packed = size + size / STORED_GROWTH + STREAM_FRAMING;
    if (packed > PNG_UINT_31_MAX) {
        return seg_fail(context, SEG_TOO_LARGE, "the PNG's pixels pass 2 GiB; ask for 'npy'");
    }
    const size_t framing =
        SEG_PNG_SIGNATURE_SIZE + CHUNK_COUNT * SEG_PNG_CHUNK_FRAME + HEADER_SIZE + palette.size;
    uint8_t *start = seg_allocate(context, framing + packed, 1);
    if (!start) {
        return SEG_NO_MEMORY;
    }
    uint8_t *end = write_header(start, image, palette);
    const size_t mark = seg_arena_used(context->arena);
    SEG_TRY(deflate_rows(context, image, size, end + SEG_PNG_CHUNK_HEAD, &packed));
    seg_arena_rewind(context->arena, mark);
    end = frame_chunk(frame_chunk(end, "IDAT", packed), "IEND", 0);
    *file = (seg_bytes){start, end - start};
    return SEG_OK;
}
