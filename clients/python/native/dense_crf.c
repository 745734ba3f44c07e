#include "clients/python/native/dense_crf.h"

typedef struct {
    seg_crf crf;
    seg_crf_kernel kernels[SEG_CRF_MAX_KERNELS];
    seg_scores start;
} description;

static seg_crf_kernel describe_kernel(const seg_python_crf *model, const seg_python_kernel *kernel)
{
    return (seg_crf_kernel){
        .kind = kernel->features ? SEG_KERNEL_FEATURES
                : kernel->image  ? SEG_KERNEL_BILATERAL
                                 : SEG_KERNEL_SPATIAL,
        .sigma = {kernel->sigma[0], kernel->sigma[1], 1},
        .guide = {kernel->image, SEG_UINT8, model->width, model->height, 3},
        .band_sigma = {kernel->band_sigma[0], kernel->band_sigma[1], kernel->band_sigma[2]},
        .features = kernel->features,
        .feature_count = kernel->feature_count,
        .feature_stride = (ptrdiff_t)model->width * model->height,
        .pixel_stride = 1,
        .normalization = kernel->normalization,
        .compatibility = kernel->compatibility,
        .weight = kernel->weight,
        .costs = kernel->costs};
}

static seg_crf *describe(const seg_python_crf *model, float *start, description *storage)
{
    for (int kernel = 0; kernel < model->kernel_count; kernel++) {
        storage->kernels[kernel] = describe_kernel(model, &model->kernels[kernel]);
    }
    storage->start = seg_scores_of_field(
        &(seg_field){start, model->width, model->height, model->classes}, SEG_PROBABILITIES);
    storage->crf = (seg_crf){.width = model->width,
                             .height = model->height,
                             .depth = 1,
                             .scores = {.data = model->energies,
                                        .type = SEG_FLOAT32,
                                        .kind = SEG_ENERGIES,
                                        .width = model->width,
                                        .height = model->height,
                                        .depth = 1,
                                        .channels = model->classes,
                                        .x_stride = 1,
                                        .y_stride = model->width,
                                        .channel_stride = (ptrdiff_t)model->width * model->height},
                             .kernels = storage->kernels,
                             .kernel_count = model->kernel_count,
                             .start = start ? &storage->start : nullptr,
                             .filters = model->filters};
    return &storage->crf;
}

seg_status seg_python_build_filters(seg_session *session, seg_python_crf *model)
{
    description storage;
    seg_crf *crf = describe(model, nullptr, &storage);
    crf->iterations = 1;
    return seg_crf_build_filters(&session->context, crf, &model->filters);
}

seg_status seg_python_infer(seg_session *session, const seg_python_crf *model, int iterations,
                            float *start, float *marginals)
{
    description storage;
    seg_crf *crf = describe(model, start, &storage);
    crf->iterations = iterations;
    return seg_crf_infer(&session->context, crf, &(seg_crf_result){.marginals = marginals});
}

seg_status seg_python_divergence(seg_session *session, const seg_python_crf *model,
                                 float *marginals, double *divergence)
{
    description storage;
    return seg_crf_divergence(&session->context, describe(model, marginals, &storage), divergence);
}
