/* A result as JSON. */
#ifndef SEG_RESULTS_SUMMARY_H
#define SEG_RESULTS_SUMMARY_H

#include "proto/results/result.h"

/* The size, each class that occurs, and the job's extra members. The labels come as the PNG `mask`
 * or, if that is empty, as each class's run lengths. `result->classes` is not nullptr. The arena
 * owns `answer`. */
seg_status seg_summarize_result(seg_context *context, const seg_result *result, seg_bytes mask,
                                json_t **answer);

#endif
