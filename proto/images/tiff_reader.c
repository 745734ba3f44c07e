/* Grey, palette, RGB and multi-band pages are read exactly, from strips or tiles, with bands
 * interleaved or in planes. libtiff converts the other colour spaces to 8-bit RGB. */
#include <string.h>

#include "core/base/numbers.h"
#include "proto/images/codec.h"
#include "proto/images/tiff_source.h"

enum {
    MAX_PAGES = UINT16_MAX,
    MAX_SAMPLES = 256,
    /* Tiles reach beyond a page's edges, and a small page may sit in one large tile. */
    MOST_TILE_GROWTH = 16,
    FREE_TILE_BYTES = 64 * SEG_MEBIBYTE,
    SIGNATURE_SIZE = 4,
};

/* What all pages have in common. It has no padding, so that memcmp compares it. */
typedef struct {
    uint32_t width, height;
    uint16_t samples, bits, format, photometric;
} page_format;

/* A decoded strip or tile, and its place on the page. */
typedef struct {
    uint8_t *bytes;
    size_t row_size;
    uint32_t left, top, width, height;
    int first_band, samples;
} block;

static bool recognises(seg_bytes start)
{
    static const char signatures[][SIGNATURE_SIZE + 1] = {"II*\0", "MM\0*", "II+\0", "MM\0+"};
    for (size_t index = 0; start.size >= SIGNATURE_SIZE && index < SEG_COUNT(signatures); index++) {
        if (!memcmp(start.data, signatures[index], SIGNATURE_SIZE)) {
            return true;
        }
    }
    return false;
}

static page_format read_format(TIFF *tiff)
{
    page_format page = {.photometric = PHOTOMETRIC_MINISBLACK};
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &page.width);
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &page.height);
    TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &page.photometric);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLESPERPIXEL, &page.samples);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_BITSPERSAMPLE, &page.bits);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLEFORMAT, &page.format);
    return page;
}

static bool needs_conversion(const page_format *page)
{
    return page->photometric > PHOTOMETRIC_PALETTE;
}

/* Moves to the next page that is not a thumbnail, an overview or a transparency mask. */
static seg_status next_page(TIFF *tiff, bool *found)
{
    for (*found = false; !*found && !TIFFLastDirectory(tiff);) {
        uint32_t kind = 0;
        if (!TIFFReadDirectory(tiff)) {
            return SEG_INVALID;
        }
        TIFFGetField(tiff, TIFFTAG_SUBFILETYPE, &kind);
        *found = !(kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK));
    }
    return SEG_OK;
}

static seg_status find_type(seg_context *context, const page_format *page, seg_raster *raster)
{
    const bool packed = page->bits == 1 || page->bits == 2 || page->bits == 4;
    raster->packed_bits = packed ? page->bits : 0;
    for (seg_type type = 0; type < SEG_TYPE_COUNT; type++) {
        const int format = type >= SEG_FLOAT16 ? SAMPLEFORMAT_IEEEFP
                           : type >= SEG_INT8  ? SAMPLEFORMAT_INT
                                               : SAMPLEFORMAT_UINT;
        if (format == page->format && seg_type_size(type) * 8 == (packed ? 8 : page->bits)) {
            raster->type = type;
            return SEG_OK;
        }
    }
    return seg_fail(context, SEG_INVALID,
                    "its samples have %d bits in format %d; save it with 8, 16 or 32", page->bits,
                    page->format);
}

static int count_bands(TIFF *tiff, const page_format *page)
{
    uint16_t count = 0;
    uint16_t *kinds = nullptr;
    TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds);
    const bool alpha = count > 0 && kinds[count - 1] != EXTRASAMPLE_UNSPECIFIED;
    return needs_conversion(page) ? 3 : SEG_MAX(page->samples - alpha, 1);
}

static void read_palette(TIFF *tiff, const page_format *page, seg_raster *raster)
{
    uint16_t *levels[3];
    if (page->photometric == PHOTOMETRIC_PALETTE && raster->type == SEG_UINT8 &&
        raster->bands == 1 &&
        TIFFGetField(tiff, TIFFTAG_COLORMAP, levels, levels + 1, levels + 2)) {
        raster->palette_size = 1 << page->bits;
        for (int entry = 0; entry < raster->palette_size * 3; entry++) {
            raster->palette[entry / 3][entry % 3] = levels[entry % 3][entry / 3] >> 8;
        }
    }
}

static size_t block_size(TIFF *tiff)
{
    return TIFFIsTiled(tiff) ? TIFFTileSize64(tiff) : TIFFStripSize64(tiff);
}

static seg_status count_pages(seg_context *context, TIFF *tiff, const page_format *first,
                              seg_raster *raster)
{
    const double page_size =
        (double)first->width * first->height * first->samples * first->bits / 8;
    double allowance = FREE_TILE_BYTES;
    for (bool found = true; found; raster->pages += found) {
        const page_format page = read_format(tiff);
        if (memcmp(&page, first, sizeof page) != 0) {
            return seg_fail(context, SEG_INVALID, "page %zu differs from the first in size or type",
                            raster->pages);
        }
        if (raster->pages > MAX_PAGES) {
            return seg_fail(context, SEG_INVALID, "it has more than %d pages", MAX_PAGES);
        }
        const size_t size = block_size(tiff);
        const uint32_t blocks =
            TIFFIsTiled(tiff) ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
        allowance += MOST_TILE_GROWTH * page_size - (double)size * blocks;
        if (size == 0 || blocks == 0 || allowance < 0) {
            return seg_fail(context, SEG_INVALID, "its tiles do not fit its size");
        }
        raster->scratch = SEG_MAX(raster->scratch, 2 * size);
        SEG_TRY(next_page(tiff, &found));
    }
    return SEG_OK;
}

/* Unless told that the last axis is bands, Python's tifffile saves height x width x bands as a page
 * for each row. The samples are in the same order either way. */
static bool has_row_pages(TIFF *tiff, const page_format *page)
{
    static const char mark[] = "{\"shape\":";
    const char *description = nullptr;
    return page->samples == 1 && page->bits >= 8 && page->photometric == PHOTOMETRIC_MINISBLACK &&
           page->width <= SEG_USUAL_BANDS && page->height > SEG_USUAL_BANDS &&
           TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &description) &&
           !strncmp(description, mark, sizeof mark - 1);
}

static seg_status read_header(seg_context *context, seg_bytes file, seg_raster *raster)
{
    TIFF *tiff = nullptr;
    SEG_TRY(seg_open_tiff(context, file, &tiff));
    const page_format page = read_format(tiff);
    if (page.width == 0 || page.height == 0 || page.samples > MAX_SAMPLES) {
        return seg_fail(context, SEG_INVALID, "it is %ux%u with %d bands", page.width, page.height,
                        page.samples);
    }
    uint16_t orientation = SEG_UPRIGHT;
    TIFFGetField(tiff, TIFFTAG_ORIENTATION, &orientation);
    raster->orientation = orientation;
    raster->width = page.width;
    raster->height = page.height;
    raster->bands = count_bands(tiff, &page);
    if (!needs_conversion(&page)) {
        SEG_TRY(find_type(context, &page, raster));
        read_palette(tiff, &page, raster);
    }
    const bool row_pages = has_row_pages(tiff, &page);
    SEG_TRY(count_pages(context, tiff, &page, raster));
    raster->scratch +=
        file.size + needs_conversion(&page) * sizeof(uint32_t) * page.width * page.height;
    if (row_pages && raster->pages > 1) {
        raster->height = raster->pages;
        raster->width = page.height;
        raster->bands = (int)page.width;
        raster->pages = 1;
    }
    return SEG_OK;
}

static void place_block(const block *source, const page_format *page, int bands, uint8_t *samples)
{
    const size_t size = SEG_DIVIDE_UP(page->bits, 8);
    const size_t columns = SEG_MIN(source->width, page->width - source->left);
    const size_t kept = SEG_MIN(source->samples, bands);
    for (size_t y = 0; y < SEG_MIN(source->height, page->height - source->top); y++) {
        const uint8_t *row = source->bytes + y * source->row_size;
        uint8_t *target =
            samples +
            (((source->top + y) * page->width + source->left) * bands + source->first_band) * size;
        if (page->bits >= 8 && source->samples == bands) {
            memcpy(target, row, columns * bands * size);
            continue;
        }
        for (size_t x = 0; x < columns; x++, target += bands * size) {
            if (page->bits >= 8) {
                memcpy(target, row + x * source->samples * size, kept * size);
            }
            for (size_t band = 0; page->bits < 8 && band < kept; band++) {
                const size_t bit = (x * source->samples + band) * page->bits;
                target[band] = (uint8_t)(row[bit / 8] << bit % 8) >> (8 - page->bits);
            }
        }
    }
}

static seg_status read_blocks(seg_context *context, TIFF *tiff, const page_format *page, int bands,
                              uint8_t *samples)
{
    uint16_t planar = PLANARCONFIG_CONTIG;
    TIFFGetField(tiff, TIFFTAG_PLANARCONFIG, &planar);
    const bool tiled = TIFFIsTiled(tiff);
    const int planes = planar == PLANARCONFIG_SEPARATE ? bands : 1;
    block current = {.bytes = seg_allocate(context, block_size(tiff), 1),
                     .row_size = tiled ? TIFFTileRowSize64(tiff) : TIFFScanlineSize64(tiff),
                     .width = page->width,
                     .samples = planar == PLANARCONFIG_SEPARATE ? 1 : page->samples};
    if (!current.bytes) {
        return SEG_NO_MEMORY;
    }
    if (tiled) {
        TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &current.width);
    }
    current.height = block_size(tiff) / current.row_size;
    const size_t across = SEG_DIVIDE_UP((size_t)page->width, current.width);
    const size_t down = SEG_DIVIDE_UP((size_t)page->height, current.height);
    for (size_t index = 0; index < planes * down * across; index++) {
        SEG_TRY(seg_check_cancel(context));
        current.left = index % across * current.width;
        current.top = index / across % down * current.height;
        current.first_band = (int)(index / across / down);
        /* Some of libtiff's codecs succeed on a short block, and must not expose old memory. */
        memset(current.bytes, 0, block_size(tiff));
        if ((tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff, index, current.bytes, -1) <
            0) {
            return SEG_INVALID;
        }
        place_block(&current, page, bands, samples);
    }
    return SEG_OK;
}

static seg_status convert_page(seg_context *context, TIFF *tiff, const page_format *page,
                               uint8_t *rgb)
{
    const size_t pixels = (size_t)page->width * page->height;
    uint32_t *colors = seg_allocate_zeroed(context, pixels, sizeof *colors);
    if (!colors) {
        return SEG_NO_MEMORY;
    }
    /* Asking for the stored orientation leaves the pixels where they are. */
    uint16_t orientation = ORIENTATION_TOPLEFT;
    TIFFGetField(tiff, TIFFTAG_ORIENTATION, &orientation);
    if (!TIFFReadRGBAImageOriented(tiff, page->width, page->height, colors, orientation, 1)) {
        return SEG_INVALID;
    }
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        *rgb++ = TIFFGetR(colors[pixel]);
        *rgb++ = TIFFGetG(colors[pixel]);
        *rgb++ = TIFFGetB(colors[pixel]);
    }
    return SEG_OK;
}

static seg_status read_samples(seg_context *context, seg_bytes file, const seg_raster *raster)
{
    TIFF *tiff = nullptr;
    SEG_TRY(seg_open_tiff(context, file, &tiff));
    const page_format page = read_format(tiff);
    const int bands = count_bands(tiff, &page);
    const size_t page_size = seg_type_size(raster->type) * bands * page.width * page.height;
    const size_t size = seg_raster_bytes(raster);
    const size_t mark = seg_arena_used(context->arena);
    bool found = true;
    for (size_t start = 0; start < size; start += page_size) {
        if (!found) {
            return SEG_INVALID;
        }
        uint8_t *samples = raster->samples + start;
        SEG_TRY(needs_conversion(&page) ? convert_page(context, tiff, &page, samples)
                                        : read_blocks(context, tiff, &page, bands, samples));
        seg_arena_rewind(context->arena, mark);
        SEG_TRY(next_page(tiff, &found));
    }
    if (page.photometric == PHOTOMETRIC_MINISWHITE && page.format == SAMPLEFORMAT_UINT) {
        const uint8_t white = (1 << SEG_MIN(page.bits, 8)) - 1;
        for (size_t at = 0; at < size; at++) {
            raster->samples[at] ^= white;
        }
    }
    return SEG_OK;
}

const seg_codec seg_tiff_codec = {"TIFF", recognises, read_header, read_samples};
