/* A photo in, its labels by a model out. */
#include "core/segment/segment.h"
#include "proto/jobs/job.h"
#include "proto/json.h"
#include "proto/parts.h"
#include "proto/results/outputs.h"
#include "proto/results/pictures.h"
#include "proto/results/result.h"
#include "proto/wire/base64.h"

enum { IMAGE };

static const seg_option model_option = {
    .name = "model",
    .type = SEG_OPTION_TEXT,
    .help = "The model: its name for segd, its file for seg.",
};

static const seg_option stages_option = {
    .name = "stages",
    .type = SEG_OPTION_BOOLEAN,
    .fallback = "false",
    .help = "Add each stage's mask to the JSON.",
};

static seg_status estimate(seg_context *context, const seg_request *request, size_t *bytes)
{
    seg_part_header header;
    seg_image image;
    SEG_TRY(seg_part_probe(context, "image", &request->parts[IMAGE], &request->limits, &header));
    SEG_TRY(seg_header_image(context, "image", &header, &image));
    const size_t pixels = (size_t)image.width * image.height;
    const int classes = request->model->class_count;
    const size_t masks = seg_options_integer(&request->options, &stages_option) ? 4 : 1;
    SEG_TRY(seg_segment_memory(context, request->model, &image, &request->options, bytes));
    *bytes += header.memory + seg_outputs_memory(&request->options, pixels, classes) +
              masks * seg_result_memory(&request->options, pixels);
    return SEG_OK;
}

static seg_status add_stage(seg_context *context, json_t *stages, const char *name,
                            seg_result result, const seg_labels *labels)
{
    if (!labels->classes) {
        return SEG_OK;
    }
    result.labels = *labels;
    seg_bytes png;
    SEG_TRY(seg_encode_mask(context, &result, &png));
    return seg_json_set(context, stages, name, seg_json_base64(png));
}

static seg_status add_stages(seg_context *context, const seg_stage_labels *labels,
                             const seg_result *result)
{
    json_t *stages = json_object();
    SEG_TRY(seg_json_set(context, result->extra, "stages", stages));
    SEG_TRY(add_stage(context, stages, "unaries", *result, &labels->unaries));
    SEG_TRY(add_stage(context, stages, "transfer", *result, &labels->transferred));
    return add_stage(context, stages, "coarse", *result, &labels->coarse);
}

static seg_status add_match(seg_context *context, const seg_model *model,
                            const seg_transfer_result *match, json_t *extra)
{
    const seg_transfer_entry entry = seg_transfer_entry_at(model->index, match->entry);
    SEG_TRY(seg_json_set(context, extra, "scene",
                         json_pack("{s:o, s:I, s:o, s:o}", "name", seg_json_text(entry.name),
                                   "images", (json_int_t)entry.image_count, "gist_distance",
                                   seg_json_number(match->gist_distance), "flow_energy",
                                   seg_json_number(match->flow_energy))));
    return seg_json_set(context, extra, "unfamiliar", json_boolean(match->unfamiliar));
}

static seg_status run(seg_context *context, seg_request *request, seg_response *response)
{
    double since = seg_now();
    seg_image image;
    SEG_TRY(seg_part_image(context, "image", &request->parts[IMAGE], &request->limits, &image));
    seg_end_stage(context, "decode", &since);

    const seg_model *model = request->model;
    seg_crf_result arrays;
    SEG_TRY(seg_allocate_outputs(context, request, (size_t)image.width * image.height,
                                 model->class_count, &arrays));
    const bool staged = seg_format_needs(&request->options).extra &&
                        seg_options_integer(&request->options, &stages_option);
    seg_evidence evidence;
    seg_stage_labels stages;
    SEG_TRY(seg_segment(context, model, &image, &request->options, &arrays, &evidence,
                        staged ? &stages : nullptr));

    const seg_result result = {
        .labels = {arrays.labels, image.width, image.height},
        .class_count = model->class_count,
        .classes = model->classes,
        .confidence = arrays.confidence,
        .marginals = arrays.marginals,
        .image = &image,
        .extra = json_pack("{s:o}", "model", seg_json_text(model->name)),
    };
    SEG_TRY(seg_json_adopt(context, result.extra));
    if (evidence.match.probabilities.values) {
        SEG_TRY(add_match(context, model, &evidence.match, result.extra));
    }
    if (staged) {
        SEG_TRY(add_stages(context, &stages, &result));
    }
    return seg_encode_result(context, &result, &request->options, response);
}

const seg_job seg_segment_job = {
    .name = "segment",
    .summary = "Label every pixel of a photo with a trained model.",
    .parts = {[IMAGE] = {"image", "the photo, as PNG, JPEG, WebP, TIFF or .npy", .required = true}},
    .options = (const seg_option *const[]){&model_option, &seg_option_format, &stages_option,
                                           SEG_SEGMENT_OPTIONS, nullptr},
    .needs_model = true,
    .estimate = estimate,
    .run = run,
};
