/* The worst images. Each overlay is a translucent PNG, with the photo as its background. */
#include <string.h>
#include <webp/encode.h>

#include "proto/images/png_writer.h"
#include "proto/json.h"
#include "proto/report/sections.h"
#include "proto/wire/base64.h"

enum { PHOTO_QUALITY = 80, OVERLAY_ALPHA = 150, RGBA = 4 };

typedef enum { TRUTH, PREDICTION, MISTAKES, LAYER_COUNT } layer;

static seg_status data_url(seg_context *context, const char *format, seg_bytes file,
                           const char **url)
{
    json_t *base64 = seg_json_base64(file);
    SEG_TRY(seg_json_adopt(context, base64));
    *url = seg_format(context, "data:image/%s;base64,%s", format, json_string_value(base64));
    return *url ? SEG_OK : SEG_NO_MEMORY;
}

static seg_status encode_photo(seg_context *context, const seg_thumbnail *image, const char **url)
{
    uint8_t *file = nullptr;
    const size_t size = WebPEncodeRGB(image->rgb, image->width, image->height, 3 * image->width,
                                      PHOTO_QUALITY, &file);
    SEG_TRY(seg_adopt(context, file, WebPFree));
    return data_url(context, "webp", (seg_bytes){file, size}, url);
}

/* nullptr where the layer is clear. */
static const uint8_t *color_at(const seg_thumbnail *image, const seg_class *classes, layer shown,
                               size_t pixel)
{
    static const uint8_t red[3] = {255, 0, 40};
    const uint8_t truth = image->truth[pixel], predicted = image->predicted[pixel];
    if (shown == MISTAKES) {
        return truth != SEG_UNLABELLED && truth != predicted ? red : nullptr;
    }
    const uint8_t label = shown == TRUTH ? truth : predicted;
    return label == SEG_UNLABELLED ? nullptr : classes[label].color;
}

static seg_status encode_layer(seg_context *context, const seg_thumbnail *image,
                               const seg_class *classes, layer shown, const char **url)
{
    const size_t pixels = (size_t)image->width * image->height;
    uint8_t *rgba = seg_allocate_zeroed(context, pixels, RGBA);
    if (!rgba) {
        return SEG_NO_MEMORY;
    }
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        const uint8_t *color = color_at(image, classes, shown, pixel);
        if (color) {
            memcpy(rgba + RGBA * pixel, color, 3);
            rgba[RGBA * pixel + 3] = image->has_photo ? OVERLAY_ALPHA : UINT8_MAX;
        }
    }
    seg_bytes png;
    SEG_TRY(seg_encode_png(context,
                           &(seg_image){rgba, SEG_UINT8, image->width, image->height, RGBA},
                           (seg_bytes){0}, &png));
    return data_url(context, "png", png, url);
}

static void write_panel(FILE *page, const char *caption, const char *url)
{
    fprintf(page, "<figure><img alt='%s' src='%s'><figcaption>%s</figcaption></figure>\n", caption,
            url, caption);
}

static void write_legend(FILE *page, const seg_thumbnail *image, const seg_assessment *assessment)
{
    bool present[UINT8_MAX + 1] = {false};
    for (int pixel = 0; pixel < image->width * image->height; pixel++) {
        present[image->truth[pixel]] = present[image->predicted[pixel]] = true;
    }
    for (int class_id = 0; class_id < assessment->confusion.classes; class_id++) {
        if (present[class_id]) {
            seg_write_class(page, &assessment->classes[class_id]);
        }
    }
}

static seg_status write_image(seg_context *context, FILE *page, const seg_thumbnail *image,
                              const seg_assessment *assessment)
{
    static const char *const captions[LAYER_COUNT] = {"Truth", "Prediction", "Mistakes"};
    const char *url = nullptr;
    fputs("<article><h3><span>", page);
    seg_write_escaped(page, image->name);
    fprintf(page, "</span> <small>mean IoU %.1f, with %.1f %% of pixels right</small></h3>\n",
            image->mean_iou, image->accuracy);
    if (image->has_photo) {
        SEG_TRY(encode_photo(context, image, &url));
        fprintf(page, "<div class='panels' style='--photo:url(%s)'>\n", url);
        write_panel(page, "Image", url);
    } else {
        fputs("<div class='panels'>\n", page);
    }
    for (layer shown = TRUTH; shown < LAYER_COUNT; shown++) {
        SEG_TRY(encode_layer(context, image, assessment->classes, shown, &url));
        write_panel(page, captions[shown], url);
    }
    fputs("</div>\n", page);
    write_legend(page, image, assessment);
    fputs("</article>\n", page);
    return SEG_OK;
}

seg_status seg_write_gallery(seg_context *context, FILE *page, const seg_assessment *assessment)
{
    fputs("<section id='worst'><h2>Worst images</h2>\n"
          "<p>By mean IoU over the classes in each image's truth. Look here for wrong labels, and "
          "for the kinds of image that need more examples.</p>\n",
          page);
    const size_t mark = seg_arena_used(context->arena);
    for (int rank = 0; rank < assessment->worst->count; rank++) {
        SEG_TRY(write_image(context, page, assessment->worst->images[rank], assessment));
        seg_arena_rewind(context->arena, mark);
    }
    fputs("</section>\n", page);
    return SEG_OK;
}
