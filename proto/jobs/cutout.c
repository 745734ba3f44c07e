#include "core/cutout/cutout.h"

#include "core/base/numbers.h"
#include "proto/parts.h"
#include "proto/results/result.h"

enum { IMAGE, SCRIBBLES };

static const seg_class classes[] = {{"background", {0, 0, 0}}, {"foreground", {255, 255, 255}}};

static seg_status estimate(seg_context *context, const seg_request *request, size_t *bytes)
{
    seg_part_header photo;
    seg_part_header scribbles = {0};
    seg_image image;
    SEG_TRY(seg_part_probe(context, "image", &request->parts[IMAGE], &request->limits, &photo));
    SEG_TRY(seg_header_image(context, "image", &photo, &image));
    if (seg_part_is_present(&request->parts[SCRIBBLES])) {
        SEG_TRY(seg_part_probe(context, "scribbles", &request->parts[SCRIBBLES], &request->limits,
                               &scribbles));
    }
    *bytes = photo.memory + scribbles.memory +
             seg_cutout_memory(image.width, image.height, &request->options) +
             seg_result_memory(&request->options, photo.pixels);
    return SEG_OK;
}

static seg_status read_scribbles(seg_context *context, const seg_request *request,
                                 seg_array *values)
{
    seg_classes colors = {0};
    const seg_status status = seg_part_label_values(
        context, "scribbles", &request->parts[SCRIBBLES], &request->limits, &colors, values);
    if (colors.count) {
        return seg_fail(context, SEG_INVALID,
                        "scribbles: colours do not say which side is which; save a grey or palette "
                        "image with 0 for none, 1 for foreground and 2 for background");
    }
    return status;
}

static seg_status run(seg_context *context, seg_request *request, seg_response *response)
{
    double since = seg_now();
    seg_image image;
    seg_array scribbles;
    const bool scribbled = seg_part_is_present(&request->parts[SCRIBBLES]);
    SEG_TRY(seg_part_image(context, "image", &request->parts[IMAGE], &request->limits, &image));
    if (scribbled) {
        SEG_TRY(read_scribbles(context, request, &scribbles));
    }
    seg_end_stage(context, "decode", &since);

    seg_cutout cutout;
    SEG_TRY(
        seg_cut_out(context, &image, scribbled ? &scribbles : nullptr, &request->options, &cutout));
    const seg_result result = {.labels = cutout.labels,
                               .class_count = SEG_COUNT(classes),
                               .classes = classes,
                               .alpha = cutout.alpha,
                               .image = &image};
    return seg_encode_result(context, &result, &request->options, response);
}

const seg_job seg_cutout_job = {
    .name = "cutout",
    .summary = "Cut an object out of a photo, from a box, clicks, scribbles or any mix of them.",
    .parts =
        {
            [IMAGE] = {"image", "The photo, as PNG, JPEG, WebP, TIFF or .npy", true},
            [SCRIBBLES] = {"scribbles",
                           "An image or .npy of the photo's size: 0 for none, 1 for foreground and "
                           "2 for background",
                           false},
        },
    .options = (const seg_option *const[]){SEG_CUTOUT_OPTIONS, &seg_option_cutout_format, nullptr},
    .estimate = estimate,
    .run = run,
};
