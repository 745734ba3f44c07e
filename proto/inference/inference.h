/* A job as a model of the Open Inference Protocol, version 2, with the binary tensor extension.
 * Inputs are its parts, parameters its options, and outputs its formats. */
#ifndef SEG_INFERENCE_INFERENCE_H
#define SEG_INFERENCE_INFERENCE_H

#include "proto/jobs/job.h"
#include "proto/wire/answer.h"
#include "proto/wire/outline.h"

#define SEG_INFERENCE_HEADER "Inference-Header-Content-Length"
#define SEG_INFERENCE_VERSION "1" /* of every model */

enum { SEG_MAX_OUTPUTS = 8 };

typedef struct {
    const char *name;
    const char *format; /* the value of the option `format` that gives it */
    bool binary;
} seg_output;

typedef struct {
    const char *model_name;
    json_t *id; /* or nullptr */
    seg_output outputs[SEG_MAX_OUTPUTS];
    int output_count;
} seg_inference_call;

/* Every output that the job offers, and how many. */
int seg_inference_outputs(const seg_job *job, seg_output outputs[SEG_MAX_OUTPUTS]);

/* A new reference, or nullptr when out of memory. */
json_t *seg_inference_metadata(const seg_job *job, const char *model_name);

/* The first `json_size` bytes of the body are JSON. The caller has set the model's name, and
 * created request->options. Parts point into the body, which is decoded in place. */
seg_status seg_inference_read(seg_context *context, const seg_job *job, seg_span body,
                              size_t json_size, seg_inference_call *inference,
                              seg_request *request);

/* The job's `estimate` and `run`, for all the outputs. */
seg_status seg_inference_estimate(seg_context *context, const seg_job *job,
                                  const seg_inference_call *inference, const seg_request *request,
                                  size_t *bytes);
seg_status seg_inference_run(seg_context *context, const seg_job *job,
                             const seg_inference_call *inference, const seg_request *request,
                             seg_answer *answer);

#endif
