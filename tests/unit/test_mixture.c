#include <math.h>

#include "core/base/numbers.h"
#include "core/base/random.h"
#include "core/mixture/features.h"
#include "core/mixture/gaussians.h"
#include "core/mixture/pairwise.h"
#include "core/simd/dispatch.h"
#include "tests/unit/harness.h"

enum { SKY, WALL, ROAD, CLASSES };

/* By Gaussian elimination, which shares nothing with the code under test. */
static double log_density(const double *point, const float *mean, const float *covariance, int size)
{
    double rows[SEG_MAX_DIMENSIONS][SEG_MAX_DIMENSIONS + 1] = {0};
    for (int row = 0; row < size; row++) {
        for (int column = 0; column < size; column++) {
            rows[row][column] = covariance[row * size + column];
        }
        rows[row][size] = point[row] - mean[row];
    }
    double sum = 0;
    for (int pivot = 0; pivot < size; pivot++) {
        sum += log(2 * M_PI * rows[pivot][pivot]) + pow(rows[pivot][size], 2) / rows[pivot][pivot];
        for (int row = pivot + 1; row < size; row++) {
            const double factor = rows[row][pivot] / rows[pivot][pivot];
            for (int column = pivot; column <= size; column++) {
                rows[row][column] -= factor * rows[pivot][column];
            }
        }
    }
    return -sum / 2;
}

/* Lumpy points in three groups. */
static seg_points random_points(size_t count, int dimensions, uint64_t seed)
{
    seg_random random = {seed};
    float *values = test_allocate(count * dimensions, sizeof *values);
    uint16_t *groups = test_allocate(count, sizeof *groups);
    for (size_t point = 0; point < count; point++) {
        groups[point] = seg_random_below(&random, 3);
        for (int axis = 0; axis < dimensions; axis++) {
            values[point * dimensions + axis] =
                (float)(random_normal(&random) +
                        3.0 * (double)seg_random_below(&random, 1 + groups[point]));
        }
    }
    return (seg_points){values, groups, count};
}

START_TEST(the_likelihood_never_falls)
{
    const int dimensions = 1 + _i;
    const seg_points points = random_points(701, dimensions, _i);
    seg_gaussians mixture = {.components = 5, .dimensions = dimensions, .groups = 4, .noise = 0.1F};
    assert_ok(seg_gaussians_start(context, &points, &mixture));
    double first;
    assert_ok(seg_gaussians_improve(context, &points, &mixture, &first));
    double previous = first;
    for (int step = 0; step < 30; step++) {
        double likelihood;
        assert_ok(seg_gaussians_improve(context, &points, &mixture, &likelihood));
        ck_assert_double_ge(likelihood, previous - 1e-5);
        previous = likelihood;
    }
    ck_assert_double_gt(previous, first + 0.05);
}

START_TEST(planted_parameters_are_recovered)
{
    enum { COUNT = 30000, COMPONENTS = 3 };
    const double means[COMPONENTS][2] = {{-4, 0}, {0, 4}, {5, -1}};
    const double shears[COMPONENTS] = {0.8, -0.5, 0};
    const double weights[2][COMPONENTS] = {{0.7, 0.2, 0.1}, {0.1, 0.3, 0.6}};
    float (*values)[2] = test_allocate(COUNT, sizeof *values);
    uint16_t *groups = test_allocate(COUNT, sizeof *groups);
    seg_random random = {7};
    for (int point = 0; point < COUNT; point++) {
        const double *weight = weights[groups[point] = point % 2];
        const double draw = seg_random_uniform(&random, 0, 1);
        const int source = (draw > weight[0]) + (draw > weight[0] + weight[1]);
        const double along = random_normal(&random);
        values[point][0] = means[source][0] + along;
        values[point][1] = means[source][1] + shears[source] * along + random_normal(&random);
    }
    const seg_points points = {values[0], groups, COUNT};
    seg_gaussians fit = {.components = COMPONENTS, .dimensions = 2, .groups = 2, .noise = 1e-4F};
    assert_ok(seg_gaussians_start(context, &points, &fit));
    for (int step = 0; step < 40; step++) {
        assert_ok(seg_gaussians_improve(context, &points, &fit, nullptr));
    }
    int found = 0;
    for (size_t component = 0; component < COMPONENTS; component++) {
        const float *mean = fit.means + component * 2;
        const float *covariance = fit.covariances + component * 4;
        const int source = (mean[0] > -2) + (mean[0] > 2);
        found |= 1 << source;
        for (int axis = 0; axis < 2; axis++) {
            ck_assert_double_eq_tol(mean[axis], means[source][axis], 0.05);
        }
        for (size_t group = 0; group < 2; group++) {
            ck_assert_double_eq_tol(fit.weights[group * COMPONENTS + component],
                                    weights[group][source], 0.015);
        }
        ck_assert_double_eq_tol(covariance[0], 1, 0.06);
        ck_assert_double_eq_tol(covariance[1], shears[source], 0.06);
        ck_assert_double_eq_tol(covariance[3], 1 + pow(shears[source], 2), 0.08);
    }
    ck_assert_int_eq(found, 7);
}

START_TEST(scores_match_the_formula_on_every_instruction_set)
{
    const size_t size = 1 + _i;
    const seg_points points = random_points(263, (int)size, 3);
    for (seg_isa isa = 0; isa < SEG_ISA_COUNT && seg_use_isa(isa); isa++) {
        seg_gaussians fit = {.components = 2, .dimensions = (int)size, .groups = 3, .noise = 1e-6F};
        assert_ok(seg_gaussians_start(context, &points, &fit));
        assert_ok(seg_gaussians_improve(context, &points, &fit, nullptr));
        float *scores = test_allocate(points.count, sizeof *scores);
        seg_gaussians_score(&fit, &points, scores);
        for (size_t index = 0; index < points.count; index++) {
            double point[SEG_MAX_DIMENSIONS] = {0};
            for (size_t axis = 0; axis < size; axis++) {
                point[axis] = points.values[index * size + axis];
            }
            double density = 0;
            for (size_t m = 0; m < 2; m++) {
                density += fit.weights[(size_t)points.groups[index] * 2 + m] *
                           exp(log_density(point, fit.means + m * size,
                                           fit.covariances + m * size * size, (int)size));
            }
            ck_assert_double_eq_tol(scores[index], log(density), 1e-3);
        }
    }
}

START_TEST(identical_points_give_a_finite_density)
{
    const float values[] = {9, 9, 9, 9, 9, 9};
    const seg_points points = {values, nullptr, 1 + _i};
    seg_gaussians fit = {.components = 5, .dimensions = 3, .groups = 1, .noise = 2};
    assert_ok(seg_gaussians_start(context, &points, &fit));
    float scores[2];
    seg_gaussians_score(&fit, &points, scores);
    ck_assert_double_eq_tol(scores[0], -1.5 * log(2 * M_PI * 2) - 1.5, 1e-3);
}

typedef struct {
    int width, height, bands;
    bool unlabelled;
} scene_shape;

/* Sky over wall over road, where sky and road have the same colour. */
static seg_status load_scene(seg_context *own, void *data, size_t index, seg_sample *sample)
{
    const scene_shape *shape = data;
    const size_t count = (size_t)shape->width * shape->height;
    uint8_t *pixels = seg_allocate(own, count, shape->bands);
    uint8_t *classes = seg_allocate(own, count, 1);
    seg_random random = {index};
    const double skyline = seg_random_uniform(&random, 0.2, 0.4) * shape->height;
    const double kerb = seg_random_uniform(&random, 0.6, 0.8) * shape->height;
    for (size_t pixel = 0; pixel < count; pixel++) {
        const int y = (int)(pixel / shape->width);
        const int label = (y > skyline) + (y > kerb);
        classes[pixel] = shape->unlabelled ? SEG_UNLABELLED : label;
        for (int band = 0; band < shape->bands; band++) {
            pixels[pixel * shape->bands + band] =
                (label == WALL ? 60 : 170) + seg_random_below(&random, 30);
        }
    }
    *sample = (seg_sample){"scene",
                           {pixels, SEG_UINT8, shape->width, shape->height, shape->bands},
                           {classes, shape->width, shape->height}};
    return SEG_OK;
}

static seg_tensors fit_scenes(scene_shape shape, int classes, bool same_label_only)
{
    const seg_samples samples = {3, load_scene, &shape};
    const seg_mixture_training training = {.classes = classes, .same_label_only = same_label_only};
    seg_tensors tensors = {0};
    assert_ok(seg_mixture_fit(context, &samples, &training, &tensors));
    return tensors;
}

static float *tensor(const seg_tensors *tensors, const char *name)
{
    return (float *)seg_tensors_find(tensors, name)->data;
}

/* A scene on a grid of its own size, with the true labels as marginals. */
typedef struct {
    seg_sample sample;
    seg_field marginals, messages;
} filtering;

static filtering make_filtering(scene_shape shape, int classes)
{
    const size_t cells = (size_t)shape.width * shape.height;
    filtering made = {0};
    assert_ok(load_scene(context, &shape, 99, &made.sample));
    made.marginals = made.messages = (seg_field){nullptr, shape.width, shape.height, classes};
    made.marginals.values = test_allocate(cells * classes, sizeof(float));
    made.messages.values = test_allocate(cells * classes, sizeof(float));
    for (size_t cell = 0; cell < cells; cell++) {
        made.marginals.values[cell * classes + made.sample.labels.classes[cell]] = 1;
    }
    return made;
}

static void run_filter(const seg_tensors *tensors, float weight, filtering *run)
{
    const seg_field *grid = &run->marginals;
    const seg_mixture *mixture;
    seg_mixture_filter *filter;
    assert_ok(
        seg_mixture_open(context, tensors, run->sample.image.bands, grid->channels, &mixture));
    const size_t mark = seg_arena_used(context->arena);
    assert_ok(seg_mixture_prepare(context, mixture, &run->sample.image, grid->width, grid->height,
                                  &filter));
    ck_assert_uint_le(seg_arena_used(context->arena) - mark,
                      seg_mixture_memory(mixture, grid->width, grid->height));
    seg_mixture_messages(filter, grid, weight, &run->messages);
}

static void brute_force_message(const seg_tensors *tensors, const seg_field *features,
                                const float *marginals, size_t cell, double *message)
{
    const double smoothing = 0.02;
    const size_t size = features->channels;
    const size_t components = seg_tensors_find(tensors, SEG_MIXTURE_MEANS)->shape[0];
    const float *pairs = tensor(tensors, SEG_MIXTURE_PAIRS);
    const float *alpha = tensor(tensors, SEG_MIXTURE_WEIGHTS);
    double counts[CLASSES] = {0};
    double priors[CLASSES];
    double sums[CLASSES] = {0};
    for (int pair = 0; pair < CLASSES * CLASSES; pair++) {
        counts[pair / CLASSES] += pairs[pair];
        counts[pair % CLASSES] += pairs[pair];
    }
    for (int l = 0; l < CLASSES; l++) {
        priors[l] = (1 - smoothing) * counts[l] / (counts[SKY] + counts[WALL] + counts[ROAD]) +
                    smoothing / CLASSES;
    }
    for (size_t other = 0; other < (size_t)features->width * features->height; other++) {
        for (size_t term = 0; other != cell && term < 2 * components; term++) {
            const size_t m = term / 2;
            const bool reversed = term % 2;
            double difference[SEG_MAX_DIMENSIONS] = {0};
            for (size_t axis = 0; axis < size; axis++) {
                difference[axis] =
                    (features->values[cell * size + axis] - features->values[other * size + axis]) /
                    tensor(tensors, SEG_MIXTURE_SCALES)[axis] * (reversed ? -1 : 1);
            }
            const double kernel = exp(
                log_density(difference, tensor(tensors, SEG_MIXTURE_MEANS) + m * size,
                            tensor(tensors, SEG_MIXTURE_COVARIANCES) + m * size * size, (int)size));
            for (int l = 0; l < CLASSES; l++) {
                for (int k = 0; k < CLASSES; k++) {
                    const int pair = reversed ? k * CLASSES + l : l * CLASSES + k;
                    sums[l] +=
                        kernel * marginals[other * CLASSES + k] *
                        ((1 - smoothing) * alpha[pair * components + m] * pairs[pair] / counts[k] +
                         smoothing * priors[l] / 2 / (double)components);
                }
            }
        }
    }
    for (int l = 0; l < CLASSES; l++) {
        message[l] = log(sums[l] / (sums[SKY] + sums[WALL] + sums[ROAD]) / priors[l]);
    }
}

/* Exactly while each cell is an anchor, and closely beyond. */
START_TEST(filtering_matches_the_brute_force_sum)
{
    const scene_shape shapes[] = {
        {13, 9, 3, false}, {7, 11, 1, false}, {9, 9, 8, false}, {32, 24, 3, false}};
    const bool exact = _i < 3;
    const scene_shape shape = shapes[_i];
    const seg_tensors tensors = fit_scenes(shape, CLASSES, false);
    filtering run = make_filtering(shape, CLASSES);
    seg_field features;
    assert_ok(
        seg_mixture_features(context, &run.sample.image, shape.width, shape.height, &features));
    for (seg_isa isa = 0; isa < SEG_ISA_COUNT && seg_use_isa(isa); isa++) {
        run_filter(&tensors, 2, &run);
        double error = 0;
        double size = 0;
        for (int cell = 0; cell < shape.width * shape.height; cell += exact ? 1 : 23) {
            double expected[CLASSES];
            brute_force_message(&tensors, &features, run.marginals.values, cell, expected);
            for (int label = 0; label < CLASSES; label++) {
                error += fabs(run.messages.values[cell * CLASSES + label] - 2 * expected[label]);
                size += fabs(2 * expected[label]);
            }
        }
        ck_assert_double_lt(error, size * (exact ? 1e-4 : 0.05));
    }
}

START_TEST(all_pairs_learn_that_sky_lies_above_and_same_label_pairs_cannot)
{
    const bool same_label_only = _i;
    const scene_shape shape = {40, 30, 3, false};
    const seg_tensors tensors = fit_scenes(shape, CLASSES, same_label_only);
    filtering run = make_filtering(shape, CLASSES);
    const size_t cells = (size_t)shape.width * shape.height;
    for (size_t cell = 0; cell < cells; cell++) {
        float *marginal = run.marginals.values + cell * CLASSES;
        marginal[SKY] = marginal[ROAD] = (1 - marginal[WALL]) / 2;
    }
    run_filter(&tensors, 1, &run);
    const float *top = run.messages.values;
    const float *bottom = run.messages.values + (cells - 1) * CLASSES;
    const float contrast = (top[SKY] - top[ROAD]) - (bottom[SKY] - bottom[ROAD]);
    if (same_label_only) {
        ck_assert_float_lt(fabsf(contrast), 0.3F);
    } else {
        ck_assert_float_gt(contrast, 0.6F);
    }
}

START_TEST(the_fit_does_not_depend_on_threads)
{
    const scene_shape shape = {20, 20, 3, false};
    const seg_tensors alone = fit_scenes(shape, CLASSES, false);
    use_threads(2);
    const seg_tensors shared = fit_scenes(shape, CLASSES, false);
    for (const seg_tensor *part = alone.first; part; part = part->next) {
        ck_assert_mem_eq(part->array.data, tensor(&shared, part->name),
                         seg_array_count(&part->array) * sizeof(float));
    }
}

START_TEST(without_pairs_the_mixture_says_nothing)
{
    const int classes = _i ? SEG_MAX_CLASSES : CLASSES;
    const scene_shape shapes[] = {{1, 1, 3, false}, {8, 8, 3, true}};
    const seg_tensors tensors = fit_scenes(shapes[_i], classes, false);
    filtering run = make_filtering((scene_shape){1 + 4 * _i, 1, 3, false}, classes);
    run_filter(&tensors, 1, &run);
    for (int value = 0; value < run.messages.width * classes; value++) {
        ck_assert_float_eq_tol(run.messages.values[value], 0, 1e-4F);
    }
}

START_TEST(damaged_tensors_and_other_bands_are_refused)
{
    const seg_tensors tensors = fit_scenes((scene_shape){8, 8, 3, false}, CLASSES, false);
    const seg_mixture *mixture;
    assert_fails(seg_mixture_open(context, &tensors, 3, 4, &mixture), SEG_INVALID,
                 "mixture.weights");
    const char *const damage[][2] = {{SEG_MIXTURE_SCALES, "mixture.scales"},
                                     {SEG_MIXTURE_COVARIANCES, "positive definite"},
                                     {SEG_MIXTURE_WEIGHTS, "mixture.weights"},
                                     {SEG_MIXTURE_PAIRS, "mixture.pairs"}};
    for (size_t index = 0; index < SEG_COUNT(damage); index++) {
        float *value = tensor(&tensors, damage[index][0]);
        const float kept = *value;
        *value = -1;
        assert_fails(seg_mixture_open(context, &tensors, 3, CLASSES, &mixture), SEG_INVALID,
                     damage[index][1]);
        *value = kept;
    }
    assert_ok(seg_mixture_open(context, &tensors, 3, CLASSES, &mixture));
    assert_fails(seg_mixture_open(context, &tensors, 1, CLASSES, &mixture), SEG_INVALID, "bands");
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_likelihood_never_falls, 0, SEG_MAX_DIMENSIONS);
    tcase_add_test(tests, planted_parameters_are_recovered);
    tcase_add_loop_test(tests, scores_match_the_formula_on_every_instruction_set, 0, 5);
    tcase_add_loop_test(tests, identical_points_give_a_finite_density, 0, 2);
    tcase_add_loop_test(tests, filtering_matches_the_brute_force_sum, 0, 4);
    tcase_add_loop_test(tests, all_pairs_learn_that_sky_lies_above_and_same_label_pairs_cannot, 0,
                        2);
    tcase_add_test(tests, the_fit_does_not_depend_on_threads);
    tcase_add_loop_test(tests, without_pairs_the_mixture_says_nothing, 0, 2);
    tcase_add_test(tests, damaged_tensors_and_other_bands_are_refused);
}
