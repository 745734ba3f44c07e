/* The arrays that a CRF must fill for the format that a request asks for. */
#ifndef SEG_RESULTS_OUTPUTS_H
#define SEG_RESULTS_OUTPUTS_H

#include "core/crf/crf.h"
#include "proto/jobs/job.h"

/* Labels, and confidence and marginals if the format uses them. */
seg_status seg_allocate_outputs(seg_context *context, const seg_request *request, size_t pixels,
                                int classes, seg_crf_result *outputs);
size_t seg_outputs_memory(const seg_options *options, size_t pixels, int classes);

#endif
