/* An Open Inference request for each job: a line of JSON, and then its binary tensors. */
#include <string.h>

#include "proto/inference/inference.h"
#include "tests/fuzz/harness.h"

/* Copying lets the sanitizer check that each part lies within its memory. */
static void touch(seg_context *context, const seg_part *part)
{
    seg_duplicate(context, part->bytes.data, part->bytes.size, 1);
    if (part->array.data) {
        const size_t element = seg_type_size(part->array.type);
        fuzz_require((uintptr_t)part->array.data % element == 0);
        fuzz_require(
            seg_duplicate(context, part->array.data, seg_array_count(&part->array), element));
    }
}

seg_status fuzz_one(seg_context *context, seg_bytes input)
{
    const uint8_t *newline = memchr(input.data, '\n', input.size);
    const size_t json_size = newline ? (size_t)(newline + 1 - input.data) : input.size;
    seg_status status = SEG_OK;
    for (const seg_job *const *job = seg_jobs; *job; job++) {
        seg_request request = {0};
        seg_inference_call inference = {.model_name = (*job)->name};
        SEG_TRY(seg_options_create(context, (*job)->options, &request.options));
        const seg_span body = {seg_duplicate(context, input.data, input.size, 1), input.size};
        status = seg_inference_read(context, *job, body, json_size, &inference, &request);
        for (int part = 0; status == SEG_OK && part < SEG_MAX_PARTS; part++) {
            fuzz_require(inference.output_count > 0);
            touch(context, &request.parts[part]);
        }
    }
    return status;
}
