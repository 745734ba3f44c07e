#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>
/* After jpeglib.h, whose settings it reads. */
#include <jerror.h>

#include "proto/images/codec.h"
#include "proto/images/orientation.h"

enum {
    MAX_SCANS = 100, /* encoders write about ten, and each is a pass over the whole image */
    INKS = 4,
    BUFFERED_ROWS = 64,
};

typedef struct {
    struct jpeg_decompress_struct jpeg; /* first, so that callbacks can cast it */
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    seg_context *context;
    seg_status status;
} reader;

static bool recognises(seg_bytes start)
{
    return start.size >= 3 && !memcmp(start.data, "\xff\xd8\xff", 3);
}

static void on_error(j_common_ptr jpeg)
{
    reader *source = (reader *)jpeg;
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    const int code = jpeg->err->msg_code;
    source->status =
        seg_fail(source->context, code == JERR_OUT_OF_MEMORY ? SEG_NO_MEMORY : SEG_INVALID, "%s",
                 code == JWRN_JPEG_EOF ? "it is truncated" : message);
    longjmp(source->escape, 1);
}

/* After these warnings libjpeg would invent pixels. */
static void on_message(j_common_ptr jpeg, int level)
{
    const int code = jpeg->err->msg_code;
    if (level < 0 && (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER ||
                      code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC)) {
        on_error(jpeg);
    }
}

static void on_progress(j_common_ptr jpeg)
{
    reader *source = (reader *)jpeg;
    source->status =
        source->jpeg.input_scan_number > MAX_SCANS
            ? seg_fail(source->context, SEG_INVALID, "it has more than %d scans", MAX_SCANS)
            : seg_check_cancel(source->context);
    if (source->status != SEG_OK) {
        longjmp(source->escape, 1);
    }
}

static void close_reader(void *source)
{
    jpeg_destroy_decompress(source);
}

static seg_status open_reader(seg_context *context, seg_bytes file, reader **opened)
{
    reader *source = *opened = seg_allocate_zeroed(context, 1, sizeof *source);
    if (!source) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(seg_adopt(context, source, close_reader));
    source->context = context;
    source->jpeg.err = jpeg_std_error(&source->errors);
    source->errors.error_exit = on_error;
    source->errors.emit_message = on_message;
    source->progress.progress_monitor = on_progress;
    if (setjmp(source->escape)) {
        return source->status;
    }
    jpeg_create_decompress(&source->jpeg);
    source->jpeg.progress = &source->progress;
    jpeg_mem_src(&source->jpeg, file.data, file.size);
    return SEG_OK;
}

static seg_status read_markers(reader *source, seg_raster *raster)
{
    if (setjmp(source->escape)) {
        return source->status;
    }
    struct jpeg_decompress_struct *jpeg = &source->jpeg;
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(jpeg, TRUE);
    if (jpeg->out_color_space == JCS_UNKNOWN) {
        return seg_fail(source->context, SEG_INVALID, "it has %d components, not 1, 3 or 4",
                        jpeg->num_components);
    }
    raster->width = jpeg->image_width;
    raster->height = jpeg->image_height;
    raster->bands = jpeg->out_color_space == JCS_GRAYSCALE ? 1 : 3;
    const size_t rows = BUFFERED_ROWS + (jpeg_has_multiple_scans(jpeg) ? raster->height : 0);
    raster->scratch = rows * raster->width * jpeg->num_components * sizeof(JCOEF);
    return SEG_OK;
}

static seg_status read_header(seg_context *context, seg_bytes file, seg_raster *raster)
{
    reader *source = nullptr;
    SEG_TRY(open_reader(context, file, &source));
    SEG_TRY(read_markers(source, raster));
    for (jpeg_saved_marker_ptr marker = source->jpeg.marker_list; marker; marker = marker->next) {
        if (marker->data_length > sizeof SEG_EXIF_SIGNATURE &&
            !memcmp(marker->data, SEG_EXIF_SIGNATURE, sizeof SEG_EXIF_SIGNATURE)) {
            return seg_read_orientation(context, (seg_bytes){marker->data, marker->data_length},
                                        &raster->orientation);
        }
    }
    return SEG_OK;
}

/* Adobe's files store the light that each ink leaves; others store the ink. */
static void inks_to_rgb(const uint8_t *inks, size_t width, bool adobe, uint8_t *rgb)
{
    const int flip = adobe ? 0 : UINT8_MAX;
    for (size_t x = 0; x < width; x++, inks += INKS) {
        for (int band = 0; band < 3; band++) {
            *rgb++ = ((inks[band] ^ flip) * (inks[INKS - 1] ^ flip) + UINT8_MAX / 2) / UINT8_MAX;
        }
    }
}

static seg_status read_rows(reader *source, const seg_raster *raster, uint8_t *inks)
{
    if (setjmp(source->escape)) {
        return source->status;
    }
    struct jpeg_decompress_struct *jpeg = &source->jpeg;
    jpeg_read_header(jpeg, TRUE);
    jpeg_start_decompress(jpeg);
    for (size_t y = 0; y < raster->height; y++) {
        uint8_t *row = raster->samples + y * raster->width * raster->bands;
        if (jpeg->out_color_space == JCS_CMYK) {
            jpeg_read_scanlines(jpeg, (JSAMPROW[]){inks}, 1);
            inks_to_rgb(inks, raster->width, jpeg->saw_Adobe_marker, row);
        } else {
            jpeg_read_scanlines(jpeg, &row, 1);
        }
    }
    return SEG_OK;
}

static seg_status read_samples(seg_context *context, seg_bytes file, const seg_raster *raster)
{
    reader *source = nullptr;
    SEG_TRY(open_reader(context, file, &source));
    uint8_t *inks = seg_allocate(context, raster->width, INKS);
    return inks ? read_rows(source, raster, inks) : SEG_NO_MEMORY;
}

const seg_codec seg_jpeg_codec = {"JPEG", recognises, read_header, read_samples};
