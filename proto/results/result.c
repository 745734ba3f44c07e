#include "proto/results/result.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "proto/arrays/npy.h"
#include "proto/classes.h"
#include "proto/json.h"
#include "proto/options/options_json.h"
#include "proto/results/pictures.h"
#include "proto/results/summary.h"

enum { PRINTED_DIGITS = 15, FIXED_MEMORY = SEG_MEBIBYTE, MICROSECONDS = 1000 };

#define COMMON_FORMATS "json", "png", "overlay", "npy", "rle"
#define COMMON_HELP                                                                                \
    "The answer: json (a summary with the mask), png (a palette image of the classes), overlay "   \
    "(their colours over the image), npy (the classes), rle (JSON with COCO run lengths), "

const seg_option seg_option_format = {
    .name = "format",
    .type = SEG_OPTION_CHOICE,
    .choices = (const char *const[]){COMMON_FORMATS, "probabilities", "uncertainty", nullptr},
    .fallback = "json",
    .help = COMMON_HELP "probabilities (.npy, classes last) or uncertainty (a grey PNG).",
};

const seg_option seg_option_cutout_format = {
    .name = "format",
    .type = SEG_OPTION_CHOICE,
    .choices = (const char *const[]){COMMON_FORMATS, "rgba", nullptr},
    .fallback = "json",
    .help = COMMON_HELP "or rgba (the object on a transparent ground).",
};

static seg_array array_of(const seg_result *result, const void *data, seg_type type, int channels)
{
    const size_t shape[] = {result->depth, result->labels.height, result->labels.width, channels};
    const int first = result->depth == 0;
    return seg_array_of(data, type, 3 + (channels > 0) - first, shape + first);
}

static seg_status encode_labels(seg_context *context, const seg_result *result, seg_bytes *file)
{
    const seg_array labels = array_of(result, result->labels.classes, SEG_UINT8, 0);
    return seg_encode_npy(context, &labels, file);
}

static seg_status encode_marginals([[maybe_unused]] seg_context *context, const seg_result *result,
                                   seg_bytes *file)
{
    const seg_array all = array_of(result, result->marginals, SEG_FLOAT32, result->class_count);
    *file = seg_frame_npy(&all);
    return SEG_OK;
}

typedef struct {
    const char *name, *extension, *content_type;
    seg_status (*encode)(seg_context *, const seg_result *, seg_bytes *); /* or JSON's mask */
    seg_result_needs needs;
    size_t bytes_per_pixel; /* of memory, when nothing compresses */
} format;

static const format formats[] = {
    {"json", ".json", "application/json", seg_encode_mask, {.confidence = true, .extra = true}, 8},
    {"rle", ".json", "application/json", nullptr, {.confidence = true, .extra = true}, 12},
    {"png", ".png", "image/png", seg_encode_mask, {0}, 3},
    {"overlay", ".png", "image/png", seg_encode_overlay, {0}, 13},
    {"uncertainty", ".png", "image/png", seg_encode_uncertainty, {.confidence = true}, 4},
    {"rgba", ".png", "image/png", seg_encode_rgba, {.alpha = true}, 16},
    {"npy", ".npy", "application/x-npy", encode_labels, {0}, 1},
    {"probabilities", ".npy", "application/x-npy", encode_marginals, {.marginals = true}, 0},
};

static const format *chosen_format(const seg_options *options)
{
    const char *name = seg_options_text(options, seg_options_find(options, "format"));
    for (size_t index = 0; name && index < SEG_COUNT(formats); index++) {
        if (strcmp(formats[index].name, name) == 0) {
            return &formats[index];
        }
    }
    return &formats[0];
}

seg_result_needs seg_format_needs(const seg_options *options)
{
    return chosen_format(options)->needs;
}

const char *seg_format_extension(const seg_options *options)
{
    return chosen_format(options)->extension;
}

size_t seg_result_memory(const seg_options *options, size_t pixels)
{
    return FIXED_MEMORY + pixels * chosen_format(options)->bytes_per_pixel;
}

seg_status seg_respond_json(seg_context *context, json_t *answer, const seg_options *options,
                            seg_response *response)
{
    SEG_TRY(
        seg_json_set(context, answer, "options", seg_options_to_json(options, SEG_OPTIONS_KNOWN)));
    json_t *timings = json_object();
    SEG_TRY(seg_json_set(context, answer, "timings_ms", timings));
    for (int index = 0; index < context->stage_count; index++) {
        const seg_stage_time *stage = &context->stages[index];
        SEG_TRY(seg_json_set(context, timings, stage->name,
                             json_real(round(stage->milliseconds * MICROSECONDS) / MICROSECONDS)));
    }
    response->content_type = formats[0].content_type;
    return seg_json_dump(context, answer, JSON_COMPACT | JSON_REAL_PRECISION(PRINTED_DIGITS),
                         &response->body);
}

seg_status seg_encode_result(seg_context *context, const seg_result *result,
                             const seg_options *options, seg_response *response)
{
    double since = seg_now();
    const format *chosen = chosen_format(options);
    const seg_result_needs needs = chosen->needs;
    if ((needs.marginals && !result->marginals) || (needs.alpha && !result->alpha) ||
        (needs.confidence && !needs.extra && !result->confidence)) {
        return seg_fail(context, SEG_INVALID,
                        "the format '%s' needs probabilities, which this solver does not give",
                        chosen->name);
    }
    seg_result named = *result;
    if (!named.classes) {
        seg_classes defaults;
        SEG_TRY(seg_default_classes(context, result->class_count, &defaults));
        named.classes = defaults.items;
    }
    *response = (seg_response){.content_type = chosen->content_type,
                               .labels = array_of(result, result->labels.classes, SEG_UINT8, 0)};
    if (chosen->encode) {
        SEG_TRY(chosen->encode(context, &named, needs.extra ? &response->mask : &response->body));
    }
    json_t *answer = nullptr;
    if (needs.extra) {
        SEG_TRY(seg_summarize_result(context, &named, response->mask, &answer));
    }
    seg_end_stage(context, "encode", &since);
    return answer ? seg_respond_json(context, answer, options, response) : SEG_OK;
}
