#include "proto/results/outputs.h"

#include "proto/arrays/npy.h"
#include "proto/results/result.h"

seg_status seg_allocate_outputs(seg_context *context, const seg_options *options, size_t pixels,
                                int classes, seg_crf_result *outputs)
{
    const seg_result_needs needs = seg_format_needs(options);
    *outputs = (seg_crf_result){
        .labels = seg_allocate(context, pixels, 1),
        .confidence = needs.confidence ? seg_allocate(context, pixels, sizeof(float)) : NULL,
        .marginals =
            needs.marginals ? seg_allocate_for_npy(context, pixels * classes, SEG_FLOAT32) : NULL};
    const bool missing = !outputs->labels || (needs.confidence && !outputs->confidence) ||
                         (needs.marginals && !outputs->marginals);
    return missing ? SEG_NO_MEMORY : SEG_OK;
}

size_t seg_outputs_memory(const seg_options *options, size_t pixels, int classes)
{
    const seg_result_needs needs = seg_format_needs(options);
    return pixels * (1 + (needs.confidence + (needs.marginals ? classes : 0)) * sizeof(float));
}
