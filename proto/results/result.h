/* A labelling, in the format that the request asks for. */
#ifndef SEG_RESULTS_RESULT_H
#define SEG_RESULTS_RESULT_H

#include <jansson.h>

#include "proto/jobs/job.h"

/* A job's table holds one of these. Both are named "format". */
extern const seg_option seg_option_format;        /* every format but rgba */
extern const seg_option seg_option_cutout_format; /* json, png, overlay, npy, rle and rgba */

typedef struct {
    seg_labels labels;
    int depth; /* of a volume, whose arrays all hold this many slices; 0 for an image */
    int class_count;
    const seg_class *classes; /* nullptr for default names and colours */
    const float *confidence;  /* the marginal of each pixel's class; JSON does without it */
    const float *marginals;   /* class_count for each pixel, from seg_allocate_outputs */
    const uint8_t *alpha;     /* of each pixel */
    const seg_image *image;
    json_t *extra; /* an object whose members join a JSON answer, or nullptr; borrowed */
} seg_result;

static inline size_t seg_result_pixels(const seg_result *result)
{
    return (size_t)result->labels.width * result->labels.height *
           (result->depth ? result->depth : 1);
}

/* Which of a result's optional arrays the format uses, so that a job computes no others. */
typedef struct {
    bool confidence, marginals, alpha;
    bool extra; /* the answer is JSON */
} seg_result_needs;

seg_result_needs seg_format_needs(const seg_options *options);

/* Of a file in the chosen format, such as ".png". */
const char *seg_format_extension(const seg_options *options);

/* A bound on the memory that seg_encode_result needs. */
size_t seg_result_memory(const seg_options *options, size_t pixels);

/* `options` gives the format, and is listed in JSON beside the context's timings. Adds the stage
 * "encode". */
seg_status seg_encode_result(seg_context *context, const seg_result *result,
                             const seg_options *options, seg_response *response);

/* Adds "options" and "timings_ms" to `answer`, and makes it the response. For a job whose JSON is
 * not a labelling's. */
seg_status seg_respond_json(seg_context *context, json_t *answer, const seg_options *options,
                            seg_response *response);

#endif
