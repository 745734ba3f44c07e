#include <stdio.h>
#include <string.h>

#include "proto/inference/inference.h"
#include "proto/inference/tensor.h"
#include "proto/options/options_json.h"
#include "proto/wire/rest.h"

enum { TENSOR_DEPTH = 3, NAMES_SIZE = 128 };

static const char *name_of(const json_t *tensor)
{
    const char *name = json_string_value(json_object_get(tensor, "name"));
    return name ? name : "";
}

static seg_status read_inputs(seg_context *context, const seg_job *job, const seg_outline *outline,
                              seg_bytes binary, seg_request *request)
{
    const json_t *inputs = json_object_get(outline->root, "inputs");
    if (!json_is_array(inputs)) {
        return seg_fail(context, SEG_INVALID, "the request needs 'inputs', a list of tensors");
    }
    for (size_t index = 0; index < json_array_size(inputs); index++) {
        const json_t *input = json_array_get(inputs, index);
        seg_part *part = nullptr;
        SEG_TRY(seg_claim_part(context, job, name_of(input), request, &part));
        SEG_TRY(seg_read_tensor(context, name_of(input), input,
                                seg_outline_span(outline, json_object_get(input, "data")), &binary,
                                part));
    }
    return binary.size == 0
               ? SEG_OK
               : seg_fail(context, SEG_INVALID, "%zu bytes follow the last input", binary.size);
}

/* A matrix cannot be a parameter's value, which is a scalar, but its text or an options file can.
 */
static seg_status read_parameters(seg_context *context, json_t *parameters, seg_options *options)
{
    if (!parameters || json_is_null(parameters)) {
        return SEG_OK;
    }
    const json_t *file = json_object_get(parameters, SEG_OPTIONS_FIELD);
    if (json_is_string(file)) {
        const seg_bytes text = {(const uint8_t *)json_string_value(file), json_string_length(file)};
        SEG_TRY(seg_rest_read_options_file(context, text, options));
        json_object_del(parameters, SEG_OPTIONS_FIELD);
    }
    /* These are for the protocol, and for servers that schedule or convert. */
    static const char *const reserved[] = {"binary_data_output", "content_type", "priority",
                                           "timeout", nullptr};
    for (const char *const *name = reserved; *name; name++) {
        json_object_del(parameters, *name);
    }
    return seg_options_from_json(context, parameters, options);
}

static seg_status add_output(seg_context *context, const seg_job *job, const char *name,
                             bool binary, seg_inference_call *inference)
{
    for (int earlier = 0; earlier < inference->output_count; earlier++) {
        if (strcmp(inference->outputs[earlier].name, name) == 0) {
            return seg_fail(context, SEG_INVALID, "the output '%s' is asked for twice", name);
        }
    }
    seg_output offered[SEG_MAX_OUTPUTS];
    const int count = seg_inference_outputs(job, offered);
    char names[NAMES_SIZE] = "";
    for (int index = 0; index < count; index++) {
        if (strcmp(offered[index].name, name) == 0) {
            offered[index].binary = binary;
            inference->outputs[inference->output_count++] = offered[index];
            return SEG_OK;
        }
        snprintf(strchr(names, 0), sizeof names - strlen(names), "%s'%s'", index ? ", " : "",
                 offered[index].name);
    }
    return seg_fail(context, SEG_INVALID, "there is no output '%.60s'; %s gives %s", name,
                    job->name, names);
}

/* That of the option `format` if it was given, and else the labels if the job has them. */
static const char *default_output(const seg_job *job, const seg_options *options)
{
    const seg_value *format = seg_options_get(options, seg_options_find(options, "format"));
    seg_output offered[SEG_MAX_OUTPUTS];
    int index = seg_inference_outputs(job, offered) - 1;
    while (index > 0 && strcmp(offered[index].format, format->given ? format->text : "npy") != 0) {
        index--;
    }
    return offered[index].name;
}

static seg_status read_outputs(seg_context *context, const seg_job *job, const json_t *outputs,
                               bool all_binary, seg_inference_call *inference)
{
    if (outputs && !json_is_null(outputs) && !json_is_array(outputs)) {
        return seg_fail(context, SEG_INVALID, "'outputs' must be a list");
    }
    for (size_t index = 0; index < json_array_size(outputs); index++) {
        const json_t *output = json_array_get(outputs, index);
        const json_t *binary =
            json_object_get(json_object_get(output, "parameters"), "binary_data");
        SEG_TRY(add_output(context, job, name_of(output),
                           binary ? json_is_true(binary) : all_binary, inference));
    }
    return SEG_OK;
}

seg_status seg_inference_read(seg_context *context, const seg_job *job, seg_span body,
                              size_t json_size, seg_inference_call *inference, seg_request *request)
{
    if (json_size > body.size) {
        return seg_fail(context, SEG_INVALID,
                        SEG_INFERENCE_HEADER " is %zu, but the body has only %zu bytes", json_size,
                        body.size);
    }
    seg_outline outline;
    SEG_TRY(seg_outline_parse(context, (seg_span){body.data, json_size},
                              (const char *[]){"data", nullptr}, TENSOR_DEPTH, &outline));
    json_t *id = json_object_get(outline.root, "id");
    if (id && !json_is_null(id) && !json_is_string(id)) {
        return seg_fail(context, SEG_INVALID, "'id' must be a string");
    }
    inference->id = json_is_string(id) ? id : nullptr;

    json_t *parameters = json_object_get(outline.root, "parameters");
    const bool binary = json_is_true(json_object_get(parameters, "binary_data_output"));
    SEG_TRY(read_parameters(context, parameters, &request->options));
    SEG_TRY(
        read_outputs(context, job, json_object_get(outline.root, "outputs"), binary, inference));
    if (inference->output_count == 0) {
        SEG_TRY(
            add_output(context, job, default_output(job, &request->options), binary, inference));
    }
    return read_inputs(context, job, &outline,
                       (seg_bytes){body.data + json_size, body.size - json_size}, request);
}
