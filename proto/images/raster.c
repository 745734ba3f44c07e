#include "proto/images/raster.h"

#include <string.h>

#include "core/base/numbers.h"
#include "proto/images/codec.h"
#include "proto/images/orientation.h"

static const seg_codec *find_codec(seg_bytes file)
{
    static const seg_codec *const codecs[] = {&seg_png_codec, &seg_jpeg_codec, &seg_webp_codec,
                                              &seg_tiff_codec, nullptr};
    const seg_codec *const *codec = codecs;
    while (*codec && !(*codec)->recognises(file)) {
        codec++;
    }
    return *codec;
}

bool seg_is_raster(seg_bytes start)
{
    return find_codec(start) != nullptr;
}

static seg_status refuse_format(seg_context *context, seg_bytes file)
{
    char start[] = "............";
    if (file.size == 0) {
        return seg_fail(context, SEG_INVALID, "the file is empty");
    }
    for (size_t index = 0; index < SEG_MIN(file.size, strlen(start)); index++) {
        if (file.data[index] >= ' ' && file.data[index] <= '~') {
            start[index] = (char)file.data[index];
        }
    }
    return seg_fail(context, SEG_INVALID,
                    "the file is not PNG, JPEG, WebP, TIFF or .npy: it starts with '%.*s'",
                    (int)SEG_MIN(file.size, strlen(start)), start);
}

static seg_status blame_codec(seg_context *context, const seg_codec *codec, seg_status status)
{
    if (status != SEG_INVALID) {
        return status;
    }
    return seg_fail(context, status, "the %s file cannot be read: %s", codec->name, context->error);
}

seg_status seg_check_pixels(seg_context *context, size_t width, size_t height, size_t pages,
                            size_t max_pixels)
{
    const double pixels = (double)width * (double)height * (double)pages;
    if (pixels > (double)max_pixels) {
        return seg_fail(context, SEG_TOO_LARGE,
                        "the image is %zux%zu%s, %.0f pixels, but the limit is %zu (--max-pixels)",
                        width, height, pages > 1 ? " on several pages" : "", pixels, max_pixels);
    }
    return SEG_OK;
}

/* Between the stored frame and the upright one. */
static void swap_sides(seg_raster *raster)
{
    if (raster->orientation >= SEG_TRANSPOSED) {
        const size_t width = raster->width;
        raster->width = raster->height;
        raster->height = width;
    }
}

size_t seg_raster_bytes(const seg_raster *raster)
{
    return raster->pages * raster->height * raster->width * raster->bands *
           seg_type_size(raster->type);
}

seg_array seg_raster_as_array(const seg_raster *raster)
{
    const size_t shape[] = {raster->pages, raster->height, raster->width, raster->bands};
    const int first = raster->pages == 1;
    return seg_array_of(raster->samples, raster->type, (int)SEG_COUNT(shape) - first,
                        shape + first);
}

seg_status seg_probe_raster(seg_context *context, seg_bytes file, size_t max_pixels,
                            seg_raster *raster)
{
    const seg_codec *codec = find_codec(file);
    if (!codec) {
        return refuse_format(context, file);
    }
    *raster = (seg_raster){.pages = 1, .type = SEG_UINT8};
    const size_t mark = seg_arena_used(context->arena);
    const seg_status status = codec->read_header(context, file, raster);
    seg_arena_rewind(context->arena, mark);
    SEG_TRY(blame_codec(context, codec, status));

    if (raster->orientation < SEG_UPRIGHT || raster->orientation > SEG_LAST_ORIENTATION) {
        raster->orientation = SEG_UPRIGHT;
    }
    swap_sides(raster);
    SEG_TRY(seg_check_pixels(context, raster->width, raster->height, raster->pages, max_pixels));
    if (raster->orientation != SEG_UPRIGHT) {
        raster->scratch += seg_raster_bytes(raster);
    }
    return SEG_OK;
}

static seg_status read_upright(seg_context *context, const seg_codec *codec, seg_bytes file,
                               const seg_raster *raster)
{
    if (raster->orientation == SEG_UPRIGHT) {
        return codec->read_samples(context, file, raster);
    }
    seg_raster stored = *raster;
    swap_sides(&stored);
    stored.samples = seg_allocate(context, seg_raster_bytes(raster), 1);
    if (!stored.samples) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(codec->read_samples(context, file, &stored));
    const size_t pixel_size = raster->bands * seg_type_size(raster->type);
    const size_t page_size = raster->width * raster->height * pixel_size;
    for (size_t page = 0; page < raster->pages; page++) {
        seg_turn_upright(stored.samples + page * page_size, stored.width, stored.height, pixel_size,
                         raster->orientation, raster->samples + page * page_size);
    }
    return SEG_OK;
}

static seg_status decode(seg_context *context, const seg_codec *codec, seg_bytes file,
                         seg_raster *raster)
{
    raster->samples = seg_allocate(context, seg_raster_bytes(raster), 1);
    if (!raster->samples) {
        return SEG_NO_MEMORY;
    }
    const size_t mark = seg_arena_used(context->arena);
    const seg_status status = read_upright(context, codec, file, raster);
    seg_arena_rewind(context->arena, mark);
    return blame_codec(context, codec, status);
}

seg_status seg_decode_raster(seg_context *context, seg_bytes file, size_t max_pixels,
                             seg_raster *raster)
{
    SEG_TRY(seg_probe_raster(context, file, max_pixels, raster));
    return decode(context, find_codec(file), file, raster);
}

static bool is_flat(const seg_raster *raster)
{
    const size_t pixel_size = raster->bands * seg_type_size(raster->type);
    return !memcmp(raster->samples, raster->samples + pixel_size,
                   seg_raster_bytes(raster) - pixel_size);
}

seg_status seg_decode_mask_raster(seg_context *context, seg_bytes file, size_t max_pixels,
                                  seg_raster *raster)
{
    SEG_TRY(seg_decode_raster(context, file, max_pixels, raster));
    if (!raster->has_alpha || !is_flat(raster)) {
        return SEG_OK;
    }
    seg_raster alpha = *raster;
    alpha.bands = 1;
    alpha.type = SEG_UINT8;
    SEG_TRY(decode(context, &seg_png_alpha_codec, file, &alpha));
    /* What is wholly transparent is an empty mask, whatever colour it hides. */
    if (!is_flat(&alpha) || alpha.samples[0] == 0) {
        *raster = alpha;
    }
    return SEG_OK;
}
