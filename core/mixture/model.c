/* Checks a mixture's tensors, and turns the counts of label pairs into probabilities. */
#include "core/mixture/model.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/mixture/features.h"
#include "core/simd/vector.h"

/* The share of a flat distribution in each learnt one. It bounds messages, so that what training
 * never saw is unlikely but not impossible. */
constexpr double SMOOTHING = 0.02;

static seg_status require_within(seg_context *context, const seg_tensors *tensors, const char *name,
                                 int rank, size_t *shape, float least, float most,
                                 const float **values)
{
    const void *data;
    SEG_TRY(seg_tensors_require(context, tensors, name, SEG_FLOAT32, rank, shape, &data));
    *values = data;
    const size_t count = seg_array_count(seg_tensors_find(tensors, name));
    for (size_t index = 0; index < count; index++) {
        if ((*values)[index] < least || (*values)[index] > most) {
            return seg_fail(context, SEG_INVALID, "the tensor %s holds %g, outside %g to %g", name,
                            (*values)[index], least, most);
        }
    }
    return SEG_OK;
}

static seg_status open_gaussians(seg_context *context, const seg_tensors *tensors,
                                 seg_mixture *mixture)
{
    const float huge = 1e12F;
    const float *means;
    const float *covariances;
    size_t shape[3] = {0};
    SEG_TRY(require_within(context, tensors, SEG_MIXTURE_MEANS, 2, shape, -huge, huge, &means));
    const size_t dimensions = shape[2] = shape[1];
    if (shape[0] < 1 || shape[0] > SEG_MAX_COMPONENTS || dimensions <= SEG_POSITION_AXES ||
        dimensions > SEG_MAX_DIMENSIONS) {
        return seg_fail(context, SEG_INVALID,
                        "the mixture has %zu components of %zu features; it needs 1 to %d of %d "
                        "to %d",
                        shape[0], dimensions, SEG_MAX_COMPONENTS, SEG_POSITION_AXES + 1,
                        SEG_MAX_DIMENSIONS);
    }
    SEG_TRY(require_within(context, tensors, SEG_MIXTURE_COVARIANCES, 3, shape, -huge, huge,
                           &covariances));
    SEG_TRY(require_within(context, tensors, SEG_MIXTURE_SCALES, 1, &shape[1], 1 / huge, huge,
                           &mixture->scales));
    mixture->components = (int)shape[0];
    mixture->dimensions = (int)dimensions;
    float highest = -INFINITY;
    for (size_t component = 0; component < shape[0]; component++) {
        seg_gaussian *gaussian = &mixture->gaussians[component];
        if (!seg_gaussian_factor(means + component * dimensions,
                                 covariances + component * dimensions * dimensions,
                                 mixture->dimensions, gaussian)) {
            return seg_fail(context, SEG_INVALID,
                            "the mixture's covariance %zu is not positive definite", component);
        }
        highest = fmaxf(highest, gaussian->log_peak);
    }
    for (size_t component = 0; component < shape[0]; component++) {
        mixture->gaussians[component].log_peak -= highest;
    }
    return SEG_OK;
}

static void couple_classes(const float *weights, const float *pairs, seg_mixture *mixture)
{
    const size_t classes = mixture->classes;
    const int components = mixture->components;
    double counts[SEG_MAX_CLASSES] = {0};
    double total = 0;
    for (size_t pair = 0; pair < classes * classes; pair++) {
        counts[pair / classes] += pairs[pair];
        counts[pair % classes] += pairs[pair];
        total += 2.0 * pairs[pair];
    }
    for (size_t label = 0; label < classes; label++) {
        const double flat = 1 / (double)classes;
        const double share = total > 0 ? counts[label] / total : flat;
        mixture->priors[label] = (float)((1 - SMOOTHING) * share + SMOOTHING * flat);
    }
    for (int term = 0; term < components * SEG_PAIR_ORDERS; term++) {
        const int component = term / SEG_PAIR_ORDERS;
        const int order = term % SEG_PAIR_ORDERS;
        float *coupling = seg_mixture_coupling(mixture, component, order);
        for (size_t sender = 0; sender < classes; sender++) {
            for (size_t receiver = 0; receiver < classes; receiver++) {
                const size_t pair = order == SEG_RECEIVER_FIRST ? receiver * classes + sender
                                                                : sender * classes + receiver;
                const double learnt =
                    pairs[pair] / fmax(counts[sender], 1) * weights[pair * components + component];
                const double flat = mixture->priors[receiver] / (components * SEG_PAIR_ORDERS);
                coupling[sender * mixture->width + receiver] =
                    (float)((1 - SMOOTHING) * learnt + SMOOTHING * flat);
            }
        }
    }
}

seg_status seg_mixture_open(seg_context *context, const seg_tensors *tensors, int bands,
                            int classes, const seg_mixture **mixture)
{
    if (classes < 1 || classes > SEG_MAX_CLASSES) {
        return seg_fail(context, SEG_INVALID, "a mixture has 1 to %d classes, not %d",
                        SEG_MAX_CLASSES, classes);
    }
    seg_mixture *opened = seg_allocate_zeroed(context, 1, sizeof *opened);
    if (!opened) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(open_gaussians(context, tensors, opened));
    if (opened->dimensions != SEG_POSITION_AXES + bands) {
        return seg_fail(context, SEG_INVALID, "the mixture was fitted on %d bands, not %d",
                        opened->dimensions - SEG_POSITION_AXES, bands);
    }
    const float *weights;
    const float *pairs;
    size_t shape[] = {classes, classes, opened->components};
    SEG_TRY(require_within(context, tensors, SEG_MIXTURE_WEIGHTS, 3, shape, 0, 1, &weights));
    SEG_TRY(require_within(context, tensors, SEG_MIXTURE_PAIRS, 2, shape, 0, INFINITY, &pairs));
    opened->classes = classes;
    opened->width = SEG_ROUND_UP((size_t)classes, SEG_MAX_LANES);
    opened->couplings = seg_allocate_zeroed(context, shape[2] * SEG_PAIR_ORDERS * classes,
                                            opened->width * sizeof(float));
    if (!opened->couplings) {
        return SEG_NO_MEMORY;
    }
    couple_classes(weights, pairs, opened);
    *mixture = opened;
    return SEG_OK;
}
