#include "proto/results/pictures.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/base/specialised.h"
#include "core/image/color.h"
#include "proto/classes.h"
#include "proto/images/png_writer.h"

enum { BLEND_BLOCK = 256 };

/* An 8-bit image of the result's size, a volume's slices one below another. */
static seg_image picture_of(const seg_result *result, const uint8_t *pixels, int bands)
{
    return (seg_image){pixels, SEG_UINT8, result->labels.width,
                       result->labels.height * SEG_MAX(result->depth, 1), bands};
}

static seg_status show_image(seg_context *context, const seg_result *result, const uint8_t **rgb)
{
    if (!result->image || result->depth > 1) {
        return seg_fail(context, SEG_INVALID,
                        "this format needs a flat image; for a volume, ask for 'npy'");
    }
    seg_image shown;
    SEG_TRY(seg_image_to_rgb(context, result->image, &shown));
    *rgb = shown.pixels;
    return SEG_OK;
}

seg_status seg_encode_mask(seg_context *context, const seg_result *result, seg_bytes *png)
{
    seg_classes defaults = {.items = result->classes};
    if (!result->classes) {
        SEG_TRY(seg_default_classes(context, result->class_count, &defaults));
    }
    uint8_t palette[UINT8_MAX + 1][3] = {0};
    for (int class_id = 0; class_id < result->class_count; class_id++) {
        memcpy(palette[class_id], defaults.items[class_id].color, 3);
    }
    const seg_image mask = picture_of(result, result->labels.classes, 1);
    const bool gaps = memchr(mask.pixels, SEG_UNLABELLED, seg_result_pixels(result));
    const size_t size = gaps ? sizeof palette : result->class_count * sizeof *palette;
    return seg_encode_png(context, &mask, (seg_bytes){palette[0], size}, png);
}

/* Each colour is written as four bytes, of which the next pixel overwrites the last. */
SEG_SPECIALISED void blend_run(const uint32_t *colors, const uint8_t *labels,
                               const uint8_t *restrict rgb, size_t count, uint8_t *restrict blended)
{
    uint8_t painted[3 * BLEND_BLOCK + 1];
    for (size_t pixel = 0; pixel < count; pixel++) {
        memcpy(painted + 3 * pixel, &colors[labels[pixel]], sizeof *colors);
    }
    for (size_t at = 0; at < 3 * count; at++) {
        blended[at] = (rgb[at] + painted[at]) / 2;
    }
}

static void blend(const seg_result *result, const uint8_t *rgb, uint8_t *blended)
{
    uint32_t colors[UINT8_MAX + 1] = {0};
    for (int class_id = 0; class_id < result->class_count; class_id++) {
        memcpy(&colors[class_id], result->classes[class_id].color, 3);
    }
    const uint8_t *labels = result->labels.classes;
    const size_t pixels = seg_result_pixels(result);
    size_t pixel = 0;
    /* A fixed count lets the compiler use vectors. */
    for (; pixel + BLEND_BLOCK <= pixels; pixel += BLEND_BLOCK) {
        blend_run(colors, labels + pixel, rgb + 3 * pixel, BLEND_BLOCK, blended + 3 * pixel);
    }
    blend_run(colors, labels + pixel, rgb + 3 * pixel, pixels - pixel, blended + 3 * pixel);
}

seg_status seg_encode_overlay(seg_context *context, const seg_result *result, seg_bytes *png)
{
    const uint8_t *rgb = nullptr;
    SEG_TRY(show_image(context, result, &rgb));
    uint8_t *blended = seg_allocate(context, seg_result_pixels(result), 3);
    if (!blended) {
        return SEG_NO_MEMORY;
    }
    blend(result, rgb, blended);
    const seg_image overlay = picture_of(result, blended, 3);
    return seg_encode_png(context, &overlay, (seg_bytes){0}, png);
}

seg_status seg_encode_uncertainty(seg_context *context, const seg_result *result, seg_bytes *png)
{
    const size_t pixels = seg_result_pixels(result);
    uint8_t *levels = seg_allocate(context, pixels, 1);
    if (!levels) {
        return SEG_NO_MEMORY;
    }
    const float scale = UINT8_MAX / (1 - 1.F / SEG_MAX(result->class_count, 2));
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        const float level = (1 - result->confidence[pixel]) * scale + 0.5F;
        levels[pixel] = (uint8_t)SEG_CLAMP(level, 0, UINT8_MAX);
    }
    const seg_image picture = picture_of(result, levels, 1);
    return seg_encode_png(context, &picture, (seg_bytes){0}, png);
}

seg_status seg_encode_rgba(seg_context *context, const seg_result *result, seg_bytes *png)
{
    const uint8_t *rgb = nullptr;
    SEG_TRY(show_image(context, result, &rgb));
    const size_t pixels = seg_result_pixels(result);
    /* What is transparent stays black, so that the file does not carry the removed background. */
    uint8_t *rgba = seg_allocate_zeroed(context, pixels, 4);
    if (!rgba) {
        return SEG_NO_MEMORY;
    }
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        if (result->alpha[pixel]) {
            memcpy(rgba + 4 * pixel, rgb + 3 * pixel, 3);
            rgba[4 * pixel + 3] = result->alpha[pixel];
        }
    }
    const seg_image picture = picture_of(result, rgba, 4);
    return seg_encode_png(context, &picture, (seg_bytes){0}, png);
}
