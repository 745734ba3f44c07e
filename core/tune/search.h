/* Searches for the options under which a labelling has the highest mean IoU on labelled samples. */
#ifndef SEG_TUNE_SEARCH_H
#define SEG_TUNE_SEARCH_H

#include "core/base/progress.h"
#include "core/tune/evaluation.h"

/* An option of the caller's to search too. Its values are in order, and are walked outwards from
 * the one nearest to the start for as long as the score rises. A choice goes by its index. */
typedef struct {
    const seg_option *option;
    const double *values;
    size_t count;
} seg_knob;

typedef struct {
    seg_labeller labeller;
    const seg_knob *knobs; /* beside the CRF's kernels, class bias and compatibility */
    size_t knob_count;
    const seg_options *fixed; /* optional: what is given here is not searched */
    const seg_options *least; /* optional: no kernel number is walked below its value here */
    int max_evaluations;      /* each labels every sample at most once; 60 does well */
    const seg_progress *progress;
} seg_search;

typedef struct {
    seg_set_score start, best;
    int evaluations;
} seg_search_result;

/* `options` holds SEG_CRF_OPTIONS, and the start: each knob needs a value, as after
 * seg_suggest_crf_options. It ends as the best found, which may be no CRF (`iterations` 0). A
 * change is kept only if its gain stands out from its spread over the samples, so few samples move
 * little. The result does not depend on the number of threads. */
seg_status seg_search_options(seg_context *context, const seg_search *search, seg_options *options,
                              seg_search_result *result);

#endif
