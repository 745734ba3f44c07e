/* An image and its scores in, sharper labels out. */
#include "core/refine/refine.h"
#include "core/base/numbers.h"
#include "core/refine/changes.h"
#include "proto/blame.h"
#include "proto/images/raster.h"
#include "proto/jobs/job.h"
#include "proto/json.h"
#include "proto/parts.h"
#include "proto/results/outputs.h"
#include "proto/results/result.h"

enum { IMAGE, PROBABILITIES, LOGITS, MASK };

static seg_status find_scores(seg_context *context, const seg_request *request,
                              const seg_part **part, seg_score_kind *kind)
{
    static const seg_score_kind kinds[] = {
        [PROBABILITIES] = SEG_PROBABILITIES, [LOGITS] = SEG_LOGITS, [MASK] = SEG_MASK};
    int present = 0;
    for (int index = PROBABILITIES; index <= MASK; index++) {
        if (seg_part_is_present(&request->parts[index])) {
            *part = &request->parts[index];
            *kind = kinds[index];
            present++;
        }
    }
    if (present != 1) {
        return seg_fail(context, SEG_INVALID,
                        "refine needs exactly one of probabilities, logits and mask, but got %d",
                        present);
    }
    return SEG_OK;
}

/* An array's header does not tell which of its axes are pixels. */
static seg_status check_size(seg_context *context, const seg_request *request, int width,
                             int height, int depth)
{
    return seg_blame(context, "image",
                     seg_check_pixels(context, width, height, depth, request->limits.max_pixels));
}

static seg_status estimate(seg_context *context, const seg_request *request, size_t *bytes)
{
    const seg_part *part = nullptr;
    seg_score_kind kind = SEG_PROBABILITIES;
    SEG_TRY(find_scores(context, request, &part, &kind));
    seg_part_header guide, scores;
    SEG_TRY(seg_part_probe(context, "image", &request->parts[IMAGE], &request->limits, &guide));
    SEG_TRY(seg_part_probe(context, seg_score_kind_name(kind), part, &request->limits, &scores));
    seg_refine_input input = {.guide = guide.array, .scores = scores.array, .kind = kind};
    const size_t mark = seg_arena_used(context->arena);
    if (kind == SEG_MASK) {
        seg_classes colors = request->classes;
        SEG_TRY(
            seg_part_label_values(context, "mask", part, &request->limits, &colors, &input.scores));
    }
    seg_refine_size size;
    SEG_TRY(seg_measure_refine(context, &input, &request->options, &size));
    seg_arena_rewind(context->arena, mark);
    SEG_TRY(check_size(context, request, size.width, size.height, size.depth));
    const size_t pixels = (size_t)size.width * size.height * size.depth;
    *bytes = guide.memory + scores.memory + size.bytes + pixels +
             seg_outputs_memory(&request->options, pixels, size.classes) +
             seg_result_memory(&request->options, pixels);
    return SEG_OK;
}

static seg_status report_changes(seg_context *context, const seg_crf_result *outputs, size_t pixels,
                                 json_t **report)
{
    const seg_changes changes = seg_find_changes(outputs->score_labels, outputs->labels, pixels);
    json_t *vanished = json_array();
    for (int index = 0; index < changes.vanished_count; index++) {
        vanished = seg_json_append(vanished, json_integer(changes.vanished[index]));
    }
    *report = json_pack("{s:f, s:o}", "changed", changes.share, "vanished", vanished);
    return seg_json_adopt(context, *report);
}

static seg_status run(seg_context *context, seg_request *request, seg_response *response)
{
    double since = seg_now();
    const seg_part *part = nullptr;
    seg_refine_input input = {0};
    seg_classes colors = request->classes;
    SEG_TRY(find_scores(context, request, &part, &input.kind));
    SEG_TRY(
        seg_part_array(context, "image", &request->parts[IMAGE], &request->limits, &input.guide));
    const char *name = seg_score_kind_name(input.kind);
    SEG_TRY(
        input.kind == SEG_MASK
            ? seg_part_label_values(context, name, part, &request->limits, &colors, &input.scores)
            : seg_part_scores(context, name, part, &request->limits, &input.scores));
    seg_inference inference;
    SEG_TRY(seg_prepare_refine(context, &input, &request->options, &inference));
    seg_end_stage(context, "decode", &since);

    const seg_image *guide = &inference.guide;
    const int depth = SEG_MAX(inference.depth, 1), height = guide->height / depth;
    SEG_TRY(check_size(context, request, guide->width, height, depth));
    const size_t pixels = (size_t)guide->width * guide->height;
    const int classes = seg_score_classes(&inference.scores);
    seg_crf_result outputs;
    SEG_TRY(seg_allocate_outputs(context, request, pixels, classes, &outputs));
    if (seg_format_needs(&request->options).extra) {
        outputs.score_labels = seg_allocate(context, pixels, 1);
        if (!outputs.score_labels) {
            return SEG_NO_MEMORY;
        }
    }
    SEG_TRY(seg_infer(context, &request->options, &inference, &outputs));
    seg_result result = {.labels = {outputs.labels, guide->width, height},
                         .depth = inference.depth,
                         .class_count = classes,
                         .classes = colors.count >= classes ? colors.items : nullptr,
                         .confidence = outputs.confidence,
                         .marginals = outputs.marginals,
                         .image = guide};
    if (outputs.score_labels) {
        SEG_TRY(report_changes(context, &outputs, pixels, &result.extra));
    }
    seg_end_stage(context, "crf", &since);
    return seg_encode_result(context, &result, &request->options, response);
}

const seg_job seg_refine_job = {
    .name = "refine",
    .summary = "Sharpen a network's scores, or a rough mask, along an image's edges.",
    .parts =
        {
            [IMAGE] = {"image", "PNG, JPEG, WebP, TIFF or .npy, with up to 8 bands; or a volume",
                       true},
            [PROBABILITIES] = {"probabilities",
                               "Class probabilities as .npy, of any layout and resolution, or a "
                               "grey image of the foreground's",
                               false},
            [LOGITS] = {"logits", "Scores from before the softmax, as .npy", false},
            [MASK] = {"mask", "A class number for each pixel, as an image or .npy", false},
        },
    .options = (const seg_option *const[]){SEG_REFINE_OPTIONS, &seg_option_format, nullptr},
    .estimate = estimate,
    .run = run,
};
