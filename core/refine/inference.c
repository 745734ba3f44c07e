#include "core/refine/inference.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/discrete/labelling.h"

enum { GAUSSIAN, BILATERAL, KERNEL_COUNT };

/* Everything but the numbers that go by class. */
static seg_crf describe_crf(const seg_options *options, const seg_inference *inference,
                            seg_crf_kernel kernels[KERNEL_COUNT])
{
    kernels[GAUSSIAN] =
        (seg_crf_kernel){.kind = SEG_KERNEL_SPATIAL,
                         .weight = (float)seg_options_number(options, &seg_option_gaussian_weight)};
    kernels[BILATERAL] = (seg_crf_kernel){
        .kind = SEG_KERNEL_BILATERAL,
        .guide = inference->guide,
        .shading_discount =
            1 - 1 / (float)seg_options_number(options, &seg_option_bilateral_shading),
        .weight = (float)seg_options_number(options, &seg_option_bilateral_weight)};
    for (size_t axis = 0; axis < SEG_COUNT(inference->spacing); axis++) {
        const double side = inference->spacing[axis] > 0 ? inference->spacing[axis] : 1;
        kernels[GAUSSIAN].sigma[axis] =
            (float)(seg_options_number(options, &seg_option_gaussian_sxy) / side);
        kernels[BILATERAL].sigma[axis] =
            (float)(seg_options_number(options, &seg_option_bilateral_sxy) / side);
    }
    const seg_value *sigmas = seg_options_get(options, &seg_option_bilateral_srgb);
    for (size_t band = 0; band < SEG_MAX_BANDS; band++) {
        kernels[BILATERAL].band_sigma[band] =
            (float)(band < sigmas->count ? sigmas->numbers[band] : sigmas->number);
    }
    const int depth = SEG_MAX(inference->depth, 1);
    return (seg_crf){.width = inference->guide.width,
                     .height = inference->guide.height / depth,
                     .depth = depth,
                     .scores = inference->scores,
                     .kernels = kernels,
                     .kernel_count = KERNEL_COUNT,
                     .iterations = seg_options_integer(options, &seg_option_iterations),
                     .start = inference->start};
}

static seg_status check_counts(seg_context *context, const seg_options *options,
                               const seg_inference *inference)
{
    const size_t classes = seg_score_classes(&inference->scores), bands = inference->guide.bands;
    const seg_value *sigmas = seg_options_get(options, &seg_option_bilateral_srgb);
    if (sigmas->count != 1 && sigmas->count != bands) {
        return seg_fail(context, SEG_INVALID,
                        "option 'bilateral_srgb' has %zu numbers, but needs 1, or one for each of "
                        "the image's %zu bands (alpha is not one)",
                        sigmas->count, bands);
    }
    const seg_value *bias = seg_options_get(options, &seg_option_class_bias);
    if (bias->known && bias->count != classes) {
        return seg_fail(context, SEG_INVALID,
                        "option 'class_bias' has %zu numbers, but needs one for each of the %zu "
                        "classes",
                        bias->count, classes);
    }
    const seg_value *costs = seg_options_get(options, &seg_option_compatibility);
    if (costs->known &&
        (costs->count != costs->rows * classes || (costs->rows != 1 && costs->rows != classes))) {
        return seg_fail(context, SEG_INVALID,
                        "option 'compatibility' is %zux%zu, but for %zu classes must be 1x%zu or "
                        "%zux%zu",
                        costs->rows, costs->count / costs->rows, classes, classes, classes,
                        classes);
    }
    return SEG_OK;
}

static seg_status check_solver(seg_context *context, const seg_options *options,
                               const seg_inference *inference)
{
    const seg_value *solver = seg_options_get(options, &seg_option_crf_solver);
    const seg_option *const terms[] = {&seg_option_label_cost, &seg_option_superpixel_weight,
                                       nullptr};
    for (size_t term = 0; terms[term]; term++) {
        if (solver->number != SEG_CRF_EXPANSION && seg_options_number(options, terms[term]) > 0) {
            return seg_fail(context, SEG_INVALID, "option '%s' needs solver=expansion, not %s",
                            terms[term]->name, solver->text);
        }
    }
    if (solver->number != SEG_CRF_MEAN_FIELD && inference->depth > 1) {
        return seg_fail(context, SEG_INVALID, "a volume needs solver=meanfield, not %s",
                        solver->text);
    }
    return SEG_OK;
}

/* nullptr when the option has no value. */
static seg_status as_floats(seg_context *context, const seg_value *value, const float **floats)
{
    *floats = nullptr;
    if (value->known) {
        float *numbers = seg_allocate(context, value->count, sizeof *numbers);
        if (!numbers) {
            return SEG_NO_MEMORY;
        }
        for (size_t index = 0; index < value->count; index++) {
            numbers[index] = (float)value->numbers[index];
        }
        *floats = numbers;
    }
    return SEG_OK;
}

static seg_labelling_settings grid_settings(const seg_options *options)
{
    static const seg_labelling_solver solvers[] = {[SEG_CRF_EXPANSION] = SEG_LABELLING_EXPANSION,
                                                   [SEG_CRF_SWAP] = SEG_LABELLING_SWAP,
                                                   [SEG_CRF_TRWS] = SEG_LABELLING_TRWS};
    return (seg_labelling_settings){
        .solver = solvers[seg_options_integer(options, &seg_option_crf_solver)],
        .weight = (float)seg_options_number(options, &seg_option_grid_weight),
        .label_cost = (float)seg_options_number(options, &seg_option_label_cost),
        .superpixel_weight = (float)seg_options_number(options, &seg_option_superpixel_weight),
        .superpixel_size = seg_options_integer(options, &seg_option_superpixel_size)};
}

bool seg_uses_grid_solver(const seg_options *options)
{
    return seg_options_integer(options, &seg_option_crf_solver) != SEG_CRF_MEAN_FIELD &&
           seg_options_integer(options, &seg_option_iterations) > 0;
}

static seg_status infer_on_grid(seg_context *context, const seg_options *options,
                                const seg_image *guide, seg_crf crf, const seg_crf_result *result)
{
    const size_t pixels = (size_t)crf.width * crf.height, classes = seg_score_classes(&crf.scores);
    seg_field costs = {seg_allocate(context, pixels * classes, sizeof(float)), crf.width,
                       crf.height, (int)classes};
    seg_labels labels = {result->labels ? result->labels : seg_allocate(context, pixels, 1),
                         crf.width, crf.height};
    if (!costs.values || !labels.classes) {
        return SEG_NO_MEMORY;
    }
    crf.iterations = 0;
    crf.start = nullptr;
    SEG_TRY(seg_crf_infer(
        context, &crf,
        &(seg_crf_result){.score_labels = result->score_labels, .marginals = costs.values}));
    for (size_t index = 0; index < pixels * classes; index++) {
        costs.values[index] = -logf(SEG_MAX(costs.values[index], FLT_MIN));
    }
    const seg_labelling_settings settings = grid_settings(options);
    SEG_TRY(seg_label_pixels(context, guide, &costs, &settings, &labels));

    for (size_t pixel = 0; result->confidence && pixel < pixels; pixel++) {
        result->confidence[pixel] = expf(-costs.values[pixel * classes + labels.classes[pixel]]);
    }
    if (result->marginals) {
        memset(result->marginals, 0, pixels * classes * sizeof *result->marginals);
        for (size_t pixel = 0; pixel < pixels; pixel++) {
            result->marginals[pixel * classes + labels.classes[pixel]] = 1;
        }
    }
    return SEG_OK;
}

/* All else was checked before, so what the CRF refuses is a sigma, which it cannot name. */
static seg_status infer_densely(seg_context *context, const seg_crf *crf,
                                const seg_crf_result *result)
{
    const seg_status status = seg_crf_infer(context, crf, result);
    if (status == SEG_INVALID || status == SEG_TOO_LARGE) {
        return seg_fail(context, status, "%s; raise gaussian_sxy, bilateral_sxy or bilateral_srgb",
                        context->error);
    }
    return status;
}

seg_status seg_infer(seg_context *context, const seg_options *options,
                     const seg_inference *inference, const seg_crf_result *result)
{
    SEG_TRY(check_counts(context, options, inference));
    SEG_TRY(check_solver(context, options, inference));

    const size_t mark = seg_arena_used(context->arena);
    seg_crf_kernel kernels[KERNEL_COUNT];
    seg_crf crf = describe_crf(options, inference, kernels);
    SEG_TRY(as_floats(context, seg_options_get(options, &seg_option_class_bias), &crf.bias));
    const seg_value *compatibility = seg_options_get(options, &seg_option_compatibility);
    const float *costs = nullptr;
    SEG_TRY(as_floats(context, compatibility, &costs));
    for (int kernel = 0; costs && kernel < KERNEL_COUNT; kernel++) {
        kernels[kernel].costs = costs;
        kernels[kernel].compatibility =
            compatibility->rows == 1 ? SEG_COMPATIBILITY_DIAGONAL : SEG_COMPATIBILITY_MATRIX;
    }
    SEG_TRY(seg_uses_grid_solver(options)
                ? infer_on_grid(context, options, &inference->guide, crf, result)
                : infer_densely(context, &crf, result));
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}

size_t seg_inference_memory(const seg_options *options, const seg_inference *inference, int threads)
{
    seg_crf_kernel kernels[KERNEL_COUNT];
    seg_crf crf = describe_crf(options, inference, kernels);
    const size_t classes = seg_score_classes(&inference->scores);
    if (seg_uses_grid_solver(options)) {
        const seg_labelling_settings settings = grid_settings(options);
        crf.iterations = 0;
        return (size_t)crf.width * crf.height * (classes * sizeof(float) + 1) +
               seg_crf_memory(&crf, threads) +
               seg_labelling_bytes(crf.width, crf.height, (int)classes, &settings);
    }
    return seg_crf_memory(&crf, threads) + classes * (classes + 1) * sizeof(float);
}
