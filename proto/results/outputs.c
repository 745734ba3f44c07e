#include "proto/results/outputs.h"

#include "proto/arrays/npy.h"
#include "proto/results/result.h"

/* They are the body, once seg_frame_npy has put a header before them. */
static void *allocate_marginals(seg_context *context, seg_body_room room, size_t count)
{
    const size_t bytes = SEG_NPY_HEADER_SIZE + count * sizeof(float);
    char *file =
        room.take ? room.take(context, room.owner, bytes) : seg_allocate(context, bytes, 1);
    return file ? file + SEG_NPY_HEADER_SIZE : nullptr;
}

seg_status seg_allocate_outputs(seg_context *context, const seg_request *request, size_t pixels,
                                int classes, seg_crf_result *outputs)
{
    const seg_result_needs needs = seg_format_needs(&request->options);
    *outputs = (seg_crf_result){
        .labels = seg_allocate(context, pixels, 1),
        .confidence = needs.confidence ? seg_allocate(context, pixels, sizeof(float)) : nullptr,
        .marginals = needs.marginals ? allocate_marginals(context, request->room, pixels * classes)
                                     : nullptr};
    const bool missing = !outputs->labels || (needs.confidence && !outputs->confidence) ||
                         (needs.marginals && !outputs->marginals);
    return missing ? SEG_NO_MEMORY : SEG_OK;
}

size_t seg_outputs_memory(const seg_options *options, size_t pixels, int classes)
{
    const seg_result_needs needs = seg_format_needs(options);
    return pixels * (1 + (needs.confidence + (needs.marginals ? classes : 0)) * sizeof(float));
}
