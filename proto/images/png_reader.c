/* libpng reads every header, and any file that is interlaced, not of 8 bits, or irregular. The
 * usual file is inflated by ISA-L instead, a strip at a time, which takes less than half as long.
 */
#include <isa-l/igzip_lib.h>
#include <png.h>
#include <string.h>

#include "core/base/numbers.h"
#include "proto/checksum.h"
#include "proto/images/codec.h"
#include "proto/images/orientation.h"
#include "proto/images/png_format.h"
#include "proto/images/png_kernels.h"

enum { STRIP_SIZE = 128 * 1024 };

typedef struct {
    seg_context *context;
    seg_bytes rest;
    png_structp png;
    png_infop info;
} reader;

typedef struct {
    const uint8_t *type; /* nullptr before the first chunk */
    seg_bytes contents;
} chunk;

typedef struct {
    struct inflate_state state;
    seg_bytes file;
    chunk current;
    bool damaged;
} inflater;

static bool recognises(seg_bytes start)
{
    return start.size >= SEG_PNG_SIGNATURE_SIZE &&
           !memcmp(start.data, SEG_PNG_SIGNATURE, SEG_PNG_SIGNATURE_SIZE);
}

static bool is_type(const chunk *current, const char *type)
{
    return !memcmp(current->type, type, SEG_PNG_WORD);
}

/* False after the last whole chunk. */
static bool next_chunk(seg_bytes file, chunk *current)
{
    if (current->type && is_type(current, "IEND")) {
        return false;
    }
    const uint8_t *start = current->type
                               ? current->contents.data + current->contents.size + SEG_PNG_WORD
                               : file.data + SEG_PNG_SIGNATURE_SIZE;
    const size_t left = file.data + file.size - start;
    if (left < SEG_PNG_CHUNK_FRAME || png_get_uint_32(start) > left - SEG_PNG_CHUNK_FRAME) {
        return false;
    }
    *current = (chunk){start + SEG_PNG_WORD, {start + SEG_PNG_CHUNK_HEAD, png_get_uint_32(start)}};
    return true;
}

static void on_error(png_structp png, const char *message)
{
    seg_set_error(((reader *)png_get_error_ptr(png))->context, "%s", message);
    png_longjmp(png, 1);
}

static void on_warning([[maybe_unused]] png_structp png, [[maybe_unused]] const char *message)
{
}

static void on_read(png_structp png, uint8_t *target, size_t size)
{
    seg_bytes *rest = &((reader *)png_get_io_ptr(png))->rest;
    if (size > rest->size) {
        png_error(png, "it is truncated");
    }
    memcpy(target, rest->data, size);
    *rest = (seg_bytes){rest->data + size, rest->size - size};
}

static void close_reader(void *object)
{
    reader *source = object;
    png_destroy_read_struct(&source->png, &source->info, nullptr);
}

static seg_status open_reader(seg_context *context, seg_bytes file, reader **opened)
{
    reader *source = *opened = seg_allocate(context, 1, sizeof *source);
    if (!source) {
        return SEG_NO_MEMORY;
    }
    *source = (reader){.context = context, .rest = file};
    SEG_TRY(seg_adopt(context, source, close_reader));
    source->png = png_create_read_struct(PNG_LIBPNG_VER_STRING, source, on_error, on_warning);
    source->info = png_create_info_struct(source->png);
    if (!source->info) {
        return seg_fail(context, SEG_NO_MEMORY, "out of memory");
    }
    if (setjmp(png_jmpbuf(source->png))) {
        return SEG_INVALID;
    }
    png_set_read_fn(source->png, source, on_read);
    png_set_user_limits(source->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    /* Skips text and profiles, which may inflate to any size. */
    png_set_keep_unknown_chunks(source->png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_read_info(source->png, source->info);
    return SEG_OK;
}

static seg_status read_header(seg_context *context, seg_bytes file, seg_raster *raster)
{
    reader *source = nullptr;
    SEG_TRY(open_reader(context, file, &source));
    const int bits = png_get_bit_depth(source->png, source->info);
    const int color_type = png_get_color_type(source->png, source->info);
    raster->width = png_get_image_width(source->png, source->info);
    raster->height = png_get_image_height(source->png, source->info);
    raster->bands = color_type == PNG_COLOR_TYPE_RGB || color_type == PNG_COLOR_TYPE_RGBA ? 3 : 1;
    raster->has_alpha = color_type & PNG_COLOR_MASK_ALPHA;
    raster->type = bits == 16 ? SEG_UINT16 : SEG_UINT8;
    raster->packed_bits = bits < 8 ? bits : 0;
    raster->scratch =
        sizeof(inflater) + STRIP_SIZE + 2 * (png_get_rowbytes(source->png, source->info) + 1);
    png_colorp palette = nullptr;
    if (color_type == PNG_COLOR_TYPE_PALETTE &&
        png_get_PLTE(source->png, source->info, &palette, &raster->palette_size)) {
        memcpy(raster->palette, palette, raster->palette_size * sizeof *palette);
    }
    /* libpng finds an eXIf chunk that follows the pixels only by decoding them. */
    for (chunk current = {0}; next_chunk(file, &current);) {
        if (is_type(&current, "eXIf")) {
            return seg_read_orientation(context, current.contents, &raster->orientation);
        }
    }
    return SEG_OK;
}

static bool is_intact(seg_bytes file)
{
    chunk current = {0};
    while (next_chunk(file, &current)) {
        const seg_bytes contents = current.contents;
        if (is_type(&current, "IDAT") && seg_crc32(0, current.type, SEG_PNG_WORD + contents.size) !=
                                             png_get_uint_32(contents.data + contents.size)) {
            return false;
        }
    }
    return current.type && is_type(&current, "IEND");
}

/* Whether the pixel chunks hold `size` more bytes. */
static bool inflate_into(inflater *stream, uint8_t *target, uint32_t size)
{
    struct inflate_state *state = &stream->state;
    state->next_out = target;
    state->avail_out = size;
    for (;;) {
        stream->damaged = isal_inflate(state) != ISAL_DECOMP_OK;
        seg_clean_up_after_isal();
        if (stream->damaged || state->avail_out == 0 || state->avail_in > 0 ||
            state->block_state == ISAL_BLOCK_FINISH ||
            !next_chunk(stream->file, &stream->current)) {
            return !stream->damaged && state->avail_out == 0;
        }
        state->next_in = (uint8_t *)stream->current.contents.data;
        state->avail_in = is_type(&stream->current, "IDAT") ? stream->current.contents.size : 0;
    }
}

static bool read_strips(seg_context *context, seg_bytes file, int channels,
                        const seg_raster *raster)
{
    const size_t row_size = raster->width * channels + 1;
    const size_t strip_rows = SEG_MIN(SEG_MAX(STRIP_SIZE / row_size, 1), raster->height);
    inflater *stream = seg_allocate(context, 1, sizeof *stream);
    uint8_t *rows = seg_allocate(context, (strip_rows + 1) * row_size + SEG_PNG_ROW_SLACK, 1);
    if (!stream || !rows || row_size > UINT32_MAX || !is_intact(file)) {
        return false;
    }
    stream->file = file;
    stream->current = (chunk){0};
    isal_inflate_init(&stream->state);
    stream->state.crc_flag = ISAL_ZLIB;
    memset(rows, 0, row_size);
    seg_raster strip = *raster;
    for (size_t top = 0; top < raster->height; top += strip_rows) {
        strip.height = SEG_MIN(strip_rows, raster->height - top);
        if (!inflate_into(stream, rows + row_size, strip.height * row_size) ||
            !SEG_PICK_VARIANT(seg_png_kernels)->unfilter(rows, channels, &strip)) {
            return false;
        }
        memcpy(rows, rows + strip.height * row_size, row_size);
        strip.samples += seg_raster_bytes(&strip);
    }
    /* Asking for a byte too many takes the stream to its checksum. */
    return !inflate_into(stream, rows, 1) && !stream->damaged &&
           stream->state.block_state == ISAL_BLOCK_FINISH;
}

static seg_status read_rows(seg_context *context, const reader *source, const seg_raster *raster)
{
    if (setjmp(png_jmpbuf(source->png))) {
        return SEG_INVALID;
    }
    png_set_packing(source->png);
    png_set_swap(source->png);
    png_set_strip_alpha(source->png);
    const int passes = png_set_interlace_handling(source->png);
    png_read_update_info(source->png, source->info);
    const size_t row_size = seg_raster_bytes(raster) / raster->height;
    for (size_t row = 0; row < passes * raster->height; row++) {
        SEG_TRY(seg_check_cancel(context));
        png_read_row(source->png, raster->samples + row % raster->height * row_size, nullptr);
    }
    png_read_end(source->png, nullptr);
    return SEG_OK;
}

static seg_status read_samples(seg_context *context, seg_bytes file, const seg_raster *raster)
{
    reader *source = nullptr;
    SEG_TRY(open_reader(context, file, &source));
    if (png_get_bit_depth(source->png, source->info) == 8 &&
        png_get_interlace_type(source->png, source->info) == PNG_INTERLACE_NONE &&
        read_strips(context, file, png_get_channels(source->png, source->info), raster)) {
        return SEG_OK;
    }
    return read_rows(context, source, raster);
}

static seg_status read_alpha(seg_context *context, seg_bytes file, const seg_raster *raster)
{
    const size_t pixels = raster->width * raster->height;
    uint8_t (*pairs)[2] = seg_allocate(context, pixels, sizeof *pairs);
    if (!pairs) {
        return SEG_NO_MEMORY;
    }
    png_image image = {.version = PNG_IMAGE_VERSION};
    const bool begun = png_image_begin_read_from_memory(&image, file.data, file.size);
    image.format = PNG_FORMAT_GA;
    if (!begun || !png_image_finish_read(&image, nullptr, pairs, 0, nullptr)) {
        return seg_fail(context, SEG_INVALID, "%s", image.message);
    }
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        raster->samples[pixel] = pairs[pixel][1];
    }
    return SEG_OK;
}

const seg_codec seg_png_codec = {"PNG", recognises, read_header, read_samples};
const seg_codec seg_png_alpha_codec = {"PNG", recognises, read_header, read_alpha};
