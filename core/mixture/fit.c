/* Fits the pairwise mixture of Vineet et al. 2012, section 3.2, to differences of features between
 * sampled pairs of cells, grouped by their two labels.
 * Deviations: all label pairs are fitted unless told otherwise. The upper cell of a pair comes
 * first, so that no component is spent on another's mirror image; filtering takes both orders.
 * Time and memory are those of a fixed number of pairs, from a bounded number of images. */
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/image/resize.h"
#include "core/mixture/features.h"
#include "core/mixture/gaussians.h"
#include "core/mixture/pairwise.h"

enum {
    MOST_IMAGES = 512,
    MOST_PAIRS = 1 << 18,
    MOST_PAIRS_IN_IMAGE = 1 << 13,
    TRIES_FOR_EACH_PAIR = 16,
    FEWEST_COMPONENTS = 8,
    MOST_COMPONENTS = 16,
    MOST_STEPS = 60,
};

constexpr double FARTHEST = 0.75; /* between a pair's cells, in image sides */
constexpr float NOISE = 0.02F;    /* in squared scales: no kernel is finer than the anchors */
constexpr float LEAST_SCALE = 1e-4F;
constexpr double CONVERGED = 1e-4; /* the gain in mean log-likelihood */

/* Each image fills the start of a slot of its own. */
typedef struct {
    const seg_samples *samples;
    const seg_mixture_training *training;
    int dimensions;
    size_t images, slot;
    float *differences;
    uint16_t *groups;
    size_t *counts;
} pair_sampling;

/* Every distance is as likely as any other, so that near pairs are not swamped by far ones. */
static bool draw_partner(seg_random *random, const seg_labels *labels, int cell, int *partner)
{
    const double distance = seg_random_uniform(random, 0, FARTHEST);
    const double angle = seg_random_uniform(random, 0, M_PI);
    const int x = cell % labels->width + (int)lround(distance * cos(angle) * labels->width);
    const int y = cell / labels->width + (int)lround(distance * sin(angle) * labels->height);
    *partner = y * labels->width + x;
    return x >= 0 && x < labels->width && y < labels->height && *partner != cell;
}

static void draw_pairs(const pair_sampling *sampling, size_t image, const seg_field *features,
                       const seg_labels *labels, const int *labelled, size_t labelled_count)
{
    const seg_mixture_training *training = sampling->training;
    const size_t dimensions = sampling->dimensions;
    seg_random random = seg_random_stream(training->seed, image);
    size_t *count = &sampling->counts[image];
    for (size_t left = TRIES_FOR_EACH_PAIR * sampling->slot; left && *count < sampling->slot;
         left--) {
        const int upper = labelled[seg_random_below(&random, labelled_count)];
        int lower;
        if (!draw_partner(&random, labels, upper, &lower) ||
            labels->classes[lower] >= training->classes ||
            (training->same_label_only && labels->classes[lower] != labels->classes[upper])) {
            continue;
        }
        const size_t pair = image * sampling->slot + (*count)++;
        sampling->groups[pair] =
            labels->classes[upper] * training->classes + labels->classes[lower];
        for (size_t axis = 0; axis < dimensions; axis++) {
            sampling->differences[pair * dimensions + axis] =
                features->values[upper * dimensions + axis] -
                features->values[lower * dimensions + axis];
        }
    }
}

static seg_status sample_image(seg_context *context, void *data, size_t image)
{
    const pair_sampling *sampling = data;
    const seg_samples *samples = sampling->samples;
    seg_sample sample;
    SEG_TRY(
        samples->load(context, samples->data, image * samples->count / sampling->images, &sample));
    if (SEG_POSITION_AXES + sample.image.bands != sampling->dimensions) {
        return seg_fail(context, SEG_INVALID, "%s has %d bands, but the first image has %d",
                        sample.name, sample.image.bands, sampling->dimensions - SEG_POSITION_AXES);
    }
    const int cell_size = seg_mixture_cell_size(sample.image.width, sample.image.height);
    const int columns = SEG_DIVIDE_UP(sample.image.width, cell_size);
    const int rows = SEG_DIVIDE_UP(sample.image.height, cell_size);
    seg_field features;
    seg_labels labels;
    SEG_TRY(seg_mixture_features(context, &sample.image, columns, rows, &features));
    SEG_TRY(seg_resize_labels(context, &sample.labels, columns, rows, &labels));
    int *labelled = seg_allocate(context, (size_t)columns * rows, sizeof *labelled);
    if (!labelled) {
        return SEG_NO_MEMORY;
    }
    size_t labelled_count = 0;
    for (int cell = 0; cell < columns * rows; cell++) {
        if (labels.classes[cell] < sampling->training->classes) {
            labelled[labelled_count++] = cell;
        }
    }
    if (labelled_count) {
        draw_pairs(sampling, image, &features, &labels, labelled, labelled_count);
    }
    return SEG_OK;
}

/* Leaves the pairs at the start of the sampling's arrays, and gives their number. */
static seg_status sample_pairs(seg_context *context, pair_sampling *sampling, size_t *count)
{
    const size_t dimensions = sampling->dimensions;
    sampling->images = SEG_MIN(sampling->samples->count, MOST_IMAGES);
    sampling->slot = SEG_MIN(MOST_PAIRS / sampling->images, MOST_PAIRS_IN_IMAGE);
    const size_t room = sampling->images * sampling->slot;
    sampling->differences = seg_allocate_zeroed(context, room * dimensions, sizeof(float));
    sampling->groups = seg_allocate_zeroed(context, room, sizeof(uint16_t));
    sampling->counts = seg_allocate_zeroed(context, sampling->images, sizeof(size_t));
    if (!sampling->differences || !sampling->groups || !sampling->counts) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(seg_parallel_each(context, sampling->images, sample_image, sampling));
    *count = 0;
    for (size_t image = 0; image < sampling->images; image++) {
        const size_t first = image * sampling->slot;
        const size_t filled = sampling->counts[image];
        memmove(sampling->differences + *count * dimensions,
                sampling->differences + first * dimensions, filled * dimensions * sizeof(float));
        memmove(sampling->groups + *count, sampling->groups + first, filled * sizeof(uint16_t));
        *count += filled;
    }
    return SEG_OK;
}

/* Divides each axis by its root mean square, so that no band's units matter. */
static void standardize(float *differences, size_t count, size_t dimensions, float *scales)
{
    for (size_t axis = 0; axis < dimensions; axis++) {
        double sum = 0;
        for (size_t pair = 0; pair < count; pair++) {
            sum += pow(differences[pair * dimensions + axis], 2);
        }
        scales[axis] = fmaxf((float)sqrt(sum / (double)count), LEAST_SCALE);
        for (size_t pair = 0; pair < count; pair++) {
            differences[pair * dimensions + axis] /= scales[axis];
        }
    }
}

static seg_status run_em(seg_context *context, const seg_points *points,
                         const seg_progress *progress, seg_gaussians *gaussians)
{
    SEG_TRY(seg_gaussians_start(context, points, gaussians));
    double previous = -INFINITY;
    for (int step = 0; step < MOST_STEPS; step++) {
        seg_report(progress, "mixture", step, MOST_STEPS, nullptr);
        double likelihood;
        SEG_TRY(seg_gaussians_improve(context, points, gaussians, &likelihood));
        if (likelihood - previous < CONVERGED) {
            break;
        }
        previous = likelihood;
    }
    seg_report(progress, "mixture", MOST_STEPS, MOST_STEPS, nullptr);
    return SEG_OK;
}

static seg_status add_tensors(seg_context *context, const seg_gaussians *gaussians, size_t classes,
                              const float *scales, const float *pairs, seg_tensors *tensors)
{
    const size_t components = gaussians->components;
    const size_t dimensions = gaussians->dimensions;
    const seg_tensor_row rows[] = {
        {SEG_MIXTURE_SCALES, scales, SEG_FLOAT32, 1, {dimensions}},
        {SEG_MIXTURE_MEANS, gaussians->means, SEG_FLOAT32, 2, {components, dimensions}},
        {SEG_MIXTURE_COVARIANCES,
         gaussians->covariances,
         SEG_FLOAT32,
         3,
         {components, dimensions, dimensions}},
        {SEG_MIXTURE_WEIGHTS, gaussians->weights, SEG_FLOAT32, 3, {classes, classes, components}},
        {SEG_MIXTURE_PAIRS, pairs, SEG_FLOAT32, 2, {classes, classes}},
    };
    return seg_tensors_add_rows(context, tensors, rows, SEG_COUNT(rows));
}

seg_status seg_mixture_fit(seg_context *context, const seg_samples *samples,
                           const seg_mixture_training *training, seg_tensors *tensors)
{
    if (samples->count == 0) {
        return seg_fail(context, SEG_INVALID, "the mixture needs at least one labelled image");
    }
    const size_t mark = seg_arena_used(context->arena);
    seg_sample first;
    SEG_TRY(samples->load(context, samples->data, 0, &first));
    pair_sampling sampling = {.samples = samples,
                              .training = training,
                              .dimensions = SEG_POSITION_AXES + first.image.bands};
    seg_arena_rewind(context->arena, mark);

    size_t count;
    SEG_TRY(sample_pairs(context, &sampling, &count));
    seg_gaussians gaussians = {.components =
                                   SEG_CLAMP(training->classes, FEWEST_COMPONENTS, MOST_COMPONENTS),
                               .dimensions = sampling.dimensions,
                               .groups = training->classes * training->classes,
                               .noise = NOISE};
    float *scales = seg_allocate(context, sampling.dimensions, sizeof *scales);
    float *pairs = seg_allocate_zeroed(context, gaussians.groups, sizeof *pairs);
    if (!scales || !pairs) {
        return SEG_NO_MEMORY;
    }
    for (size_t pair = 0; pair < count; pair++) {
        pairs[sampling.groups[pair]]++;
    }
    /* Labels too sparse for any pair leave one of zeros, uncounted: a mixture that says nothing. */
    const seg_points points = {sampling.differences, sampling.groups, SEG_MAX(count, 1)};
    standardize(sampling.differences, points.count, sampling.dimensions, scales);
    SEG_TRY(run_em(context, &points, training->progress, &gaussians));
    return add_tensors(context, &gaussians, training->classes, scales, pairs, tensors);
}
