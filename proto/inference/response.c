#include <string.h>

#include "proto/arrays/npy.h"
#include "proto/inference/inference.h"
#include "proto/inference/tensor.h"
#include "proto/json.h"
#include "proto/wire/base64.h"

static_assert(SEG_MAX_PIECES >= 5 * SEG_MAX_OUTPUTS + 2, "see add_description and add_binary");

/* An output's value: an array if it has data, and else a file. */
typedef struct {
    seg_array array;
    seg_bytes file;
} output_value;

/* A job gives one format a run, but the labels come with any of them. */
static bool needs_a_run(const seg_inference_call *inference, int output)
{
    return inference->output_count == 1 || strcmp(inference->outputs[output].name, "labels") != 0;
}

static seg_status request_for(seg_context *context, const seg_output *output,
                              const seg_request *request, seg_request *own)
{
    *own = *request;
    SEG_TRY(seg_options_copy(context, &request->options, &own->options));
    return seg_options_set(context, &own->options, "format", output->format);
}

seg_status seg_inference_estimate(seg_context *context, const seg_job *job,
                                  const seg_inference_call *inference, const seg_request *request,
                                  size_t *bytes)
{
    *bytes = 0;
    for (int output = 0; output < inference->output_count; output++) {
        seg_request own;
        size_t run_bytes = 0;
        SEG_TRY(request_for(context, &inference->outputs[output], request, &own));
        SEG_TRY(job->estimate(context, &own, &run_bytes));
        *bytes += needs_a_run(inference, output) ? run_bytes : 0;
    }
    return SEG_OK;
}

static seg_status compute(seg_context *context, const seg_job *job, const seg_output *output,
                          const seg_request *request, output_value *value, seg_array *labels)
{
    seg_request own;
    seg_response response = {0};
    SEG_TRY(request_for(context, output, request, &own));
    SEG_TRY(job->run(context, &own, &response));
    *labels = response.labels;
    value->file = response.body;
    return seg_is_npy(response.body) ? seg_decode_npy(context, response.body, &value->array)
                                     : SEG_OK;
}

static void add_bytes(seg_answer *answer, const void *data, size_t size)
{
    answer->pieces[answer->count++] = (seg_piece){.bytes = {data, size}};
}

/* Adds the object's text up to its last member, which is an empty list, and opens that list. */
static seg_status add_until_list(seg_context *context, json_t *object, seg_answer *answer)
{
    seg_bytes text;
    SEG_TRY(seg_json_adopt(context, object));
    SEG_TRY(seg_json_dump(context, object, JSON_COMPACT, &text));
    add_bytes(answer, text.data, text.size - strlen("]}\n"));
    return SEG_OK;
}

static size_t binary_size(const output_value *value)
{
    return value->array.data ? seg_array_count(&value->array) * seg_type_size(value->array.type)
                             : sizeof(uint32_t) + value->file.size;
}

static json_t *shape_of(const output_value *value)
{
    json_t *shape = value->array.data ? json_array() : json_pack("[i]", 1);
    for (int axis = 0; axis < value->array.rank; axis++) {
        shape = seg_json_append(shape, json_integer((json_int_t)value->array.shape[axis]));
    }
    return shape;
}

/* Three pieces at most. */
static seg_status add_description(seg_context *context, const seg_output *output,
                                  const output_value *value, seg_answer *answer)
{
    json_t *tensor = json_pack("{ss,ss,so}", "name", output->name, "datatype",
                               value->array.data ? seg_datatype_name(value->array.type) : "BYTES",
                               "shape", shape_of(value));
    if (!output->binary && value->array.data) {
        SEG_TRY(add_until_list(context, seg_json_with(tensor, "data", json_array()), answer));
        answer->pieces[answer->count++] = (seg_piece){.numbers = value->array};
        add_bytes(answer, "]}", 2);
        return SEG_OK;
    }
    tensor =
        output->binary
            ? seg_json_with(tensor, "parameters",
                            json_pack("{sI}", "binary_data_size", (json_int_t)binary_size(value)))
            : seg_json_with(tensor, "data", json_pack("[o]", seg_json_base64(value->file)));
    seg_bytes text;
    SEG_TRY(seg_json_adopt(context, tensor));
    SEG_TRY(seg_json_dump(context, tensor, JSON_COMPACT, &text));
    add_bytes(answer, text.data, text.size - strlen("\n"));
    return SEG_OK;
}

static seg_status add_binary(seg_context *context, const output_value *value, seg_answer *answer)
{
    if (value->array.data) {
        add_bytes(answer, value->array.data, binary_size(value));
        return SEG_OK;
    }
    const uint32_t *length =
        seg_duplicate(context, &(uint32_t){value->file.size}, 1, sizeof *length);
    add_bytes(answer, length, sizeof *length);
    add_bytes(answer, value->file.data, value->file.size);
    return length ? SEG_OK : SEG_NO_MEMORY;
}

static seg_status compose(seg_context *context, const seg_inference_call *inference,
                          const output_value *values, seg_answer *answer)
{
    *answer = (seg_answer){.content_type = "application/json"};
    SEG_TRY(add_until_list(context,
                           json_pack("{so,ss,sO*,s[]}", "model_name",
                                     seg_json_text(inference->model_name), "model_version",
                                     SEG_INFERENCE_VERSION, "id", inference->id, "outputs"),
                           answer));
    for (int output = 0; output < inference->output_count; output++) {
        SEG_TRY(add_description(context, &inference->outputs[output], &values[output], answer));
        const char *next = output + 1 < inference->output_count ? "," : "]}";
        add_bytes(answer, next, strlen(next));
    }
    const int json_pieces = answer->count;
    for (int output = 0; output < inference->output_count; output++) {
        if (inference->outputs[output].binary) {
            answer->content_type = "application/octet-stream";
            answer->json_pieces = json_pieces;
            SEG_TRY(add_binary(context, &values[output], answer));
        }
    }
    return SEG_OK;
}

seg_status seg_inference_run(seg_context *context, const seg_job *job,
                             const seg_inference_call *inference, const seg_request *request,
                             seg_answer *answer)
{
    output_value values[SEG_MAX_OUTPUTS] = {0};
    seg_array labels = {0};
    for (int output = 0; output < inference->output_count; output++) {
        if (needs_a_run(inference, output)) {
            SEG_TRY(compute(context, job, &inference->outputs[output], request, &values[output],
                            &labels));
        }
    }
    for (int output = 0; output < inference->output_count; output++) {
        if (!needs_a_run(inference, output)) {
            values[output].array = labels;
        }
    }
    return compose(context, inference, values, answer);
}
