#include <math.h>

#include "core/base/numbers.h"
#include "core/base/random.h"
#include "core/refine/crf_options.h"
#include "core/tune/bias.h"
#include "core/tune/compatibility.h"
#include "core/tune/search.h"
#include "tests/unit/harness.h"

enum { PIXELS = 4000, CLASSES = 3, SAMPLES = 12, EVALUATIONS = 60 };

static seg_labels row_of(uint8_t *classes, int count)
{
    return (seg_labels){classes, count, 1};
}

START_TEST(scores_skip_unlabelled_pixels_and_absent_classes)
{
    const seg_labels truth = row_of((uint8_t[]){0, 0, 0, 0, 2, 2, 255, 2}, 8);
    const seg_labels predicted = row_of((uint8_t[]){0, 0, 0, 2, 2, 255, 1, 3}, 8);
    seg_confusion confusion;
    assert_ok(seg_confusion_create(context, 5, &confusion));
    assert_ok(seg_confusion_add(context, &confusion, &truth, &predicted));
    const seg_set_score score = seg_score_set(&confusion);
    ck_assert_double_eq_tol(score.accuracy, 400.0 / 7, 1e-9);
    ck_assert_double_eq_tol(score.mean_recall, (75 + 100.0 / 3) / 2, 1e-9);
    ck_assert_double_eq_tol(score.mean_iou, (75 + 25 + 0) / 3.0, 1e-9);
    ck_assert_double_eq(seg_score_class(&confusion, 2).precision, 50);
    ck_assert(isnan(seg_score_class(&confusion, 1).iou));
    const seg_overlap overlaps[] = {seg_class_overlap(&confusion, 0),
                                    seg_class_overlap(&confusion, 2),
                                    seg_class_overlap(&confusion, 3)};
    ck_assert_double_eq_tol(seg_mean_overlap(overlaps, 3), (75 + 25) / 2.0, 1e-9);
}
END_TEST

START_TEST(runs_are_counted_as_single_pixels_are)
{
    uint8_t truth[PIXELS], predicted[PIXELS];
    uint64_t expected[CLASSES][CLASSES + 1] = {0};
    seg_random random = {1};
    for (int pixel = 0; pixel < PIXELS; pixel++) {
        const bool fresh = pixel == 0;
        truth[pixel] = fresh || !seg_random_below(&random, 20) ? seg_random_below(&random, CLASSES)
                                                               : truth[pixel - 1];
        predicted[pixel] = fresh || !seg_random_below(&random, 20)
                               ? seg_random_below(&random, CLASSES)
                               : predicted[pixel - 1];
        expected[truth[pixel]][predicted[pixel]]++;
    }
    seg_confusion confusion;
    assert_ok(seg_confusion_create(context, CLASSES, &confusion));
    assert_ok(seg_confusion_add(context, &confusion, &(seg_labels){truth, PIXELS, 1},
                                &(seg_labels){predicted, PIXELS, 1}));
    ck_assert_mem_eq(confusion.counts, expected, sizeof expected);
}
END_TEST

START_TEST(a_label_beyond_the_classes_adds_nothing)
{
    const seg_labels truth = row_of((uint8_t[]){0, 11}, 2),
                     predicted = row_of((uint8_t[]){0, 0}, 2);
    seg_confusion confusion;
    assert_ok(seg_confusion_create(context, 11, &confusion));
    assert_fails(seg_confusion_add(context, &confusion, &truth, &predicted), SEG_INVALID,
                 "--ignore 11");
    ck_assert_uint_eq(confusion.counts[0], 0);
}
END_TEST

START_TEST(each_pair_gets_the_strength_that_confuses_it_least)
{
    uint64_t counts[SEG_STRENGTH_COUNT][CLASSES][CLASSES + 1] = {
        {{900, 50, 50}, {0, 900, 50}, {0, 0, 900}},
        {{900, 20, 80}, {0, 900, 50}, {0, 0, 900}},
        {{900, 80, 20}, {0, 900, 50}, {0, 0, 900}},
    };
    const seg_confusion confusions[] = {
        {CLASSES, counts[0][0]}, {CLASSES, counts[1][0]}, {CLASSES, counts[2][0]}};
    double costs[CLASSES * CLASSES];
    seg_choose_compatibility(confusions, costs);
    const double weak = seg_strengths[1] - 1, strong = seg_strengths[2] - 1;
    const double expected[] = {-1, weak, strong, weak, -1, 0, strong, 0, -1};
    for (size_t cell = 0; cell < SEG_COUNT(expected); cell++) {
        ck_assert_double_eq(costs[cell], expected[cell]);
    }
}
END_TEST

static const seg_option dial = {"dial", SEG_OPTION_NUMBER, 0, 9, .fallback = "1"};

/* A labeller whose noise is least at a planted bilateral weight of 8 and dial of 3, and whose
 * scores are offset. */
typedef struct {
    double offset;    /* of class 1 */
    double crf_noise; /* added whenever there are iterations */
    double settling;  /* the noise that each iteration removes */
    bool one_lucky;   /* the weight matters only to sample 0 and, in reverse, to sample 1 */
    bool on_grid;
} planted;

static seg_status label(seg_context *own, void *data, size_t index, seg_options *options,
                        bool wants_marginals, seg_trial *trial)
{
    const planted *plant = data;
    uint8_t *truth = seg_allocate(own, PIXELS, 1), *predicted = seg_allocate(own, PIXELS, 1);
    float *marginals = seg_allocate(own, (size_t)PIXELS * CLASSES, sizeof *marginals);
    const seg_value *bias = seg_options_get(options, &seg_option_class_bias);
    const double miss = fabs(log2(seg_options_number(options, &seg_option_bilateral_weight) / 8));
    const double effect = !plant->one_lucky ? miss
                          : index == 0      ? miss
                          : index == 1      ? 3.8 - 0.9 * miss
                                            : 0;
    const int iterations = seg_options_integer(options, &seg_option_iterations);
    const double noise = 1 + 0.2 * fabs(seg_options_number(options, &dial) - 3) +
                         (iterations > 0 ? 0.2 * effect + plant->crf_noise : 1) -
                         plant->settling * iterations;
    seg_random random = seg_random_stream(7, index);
    for (int pixel = 0; pixel < PIXELS; pixel++) {
        truth[pixel] = pixel % CLASSES;
        predicted[pixel] = 0;
        float *scores = marginals + (size_t)pixel * CLASSES;
        for (int class_id = 0; class_id < CLASSES; class_id++) {
            scores[class_id] =
                (float)exp(3 * (class_id == truth[pixel]) + (class_id == 1) * plant->offset +
                           (bias->known ? bias->numbers[class_id] : 0) +
                           noise * seg_random_uniform(&random, -2, 2));
            predicted[pixel] =
                scores[class_id] > scores[predicted[pixel]] ? class_id : predicted[pixel];
        }
    }
    if (plant->on_grid && iterations > 0) {
        for (int value = 0; value < PIXELS * CLASSES; value++) {
            marginals[value] = value % CLASSES == predicted[value / CLASSES];
        }
    }
    *trial = (seg_trial){{truth, PIXELS, 1},
                         {predicted, PIXELS, 1},
                         {wants_marginals ? marginals : nullptr, PIXELS, 1, CLASSES}};
    return SEG_OK;
}

static seg_options new_options(void)
{
    seg_options options;
    assert_ok(seg_options_create(
        context, (const seg_option *const[]){SEG_CRF_OPTIONS, &dial, nullptr}, &options));
    return options;
}

static seg_options searched(planted plant, const seg_options *fixed, int evaluations)
{
    seg_options options = new_options();
    assert_ok(seg_options_set(context, &options, "bilateral_weight", "2"));
    assert_ok(
        seg_suggest_crf_options(context, &options, &(seg_image){nullptr, SEG_UINT8, 400, 400, 3}));
    assert_ok(seg_options_set(context, &options, "solver", plant.on_grid ? "swap" : "meanfield"));
    const seg_search search = {.labeller = {SAMPLES, CLASSES, label, &plant},
                               .knobs = &(seg_knob){&dial, (double[]){0, 1, 2, 3, 4}, 5},
                               .knob_count = 1,
                               .fixed = fixed,
                               .max_evaluations = evaluations};
    seg_search_result result;
    assert_ok(seg_search_options(context, &search, &options, &result));
    ck_assert_int_le(result.evaluations, evaluations);
    seg_confusion confusion;
    assert_ok(seg_evaluate(context, &search.labeller, &options, &confusion));
    ck_assert_double_eq(seg_score_set(&confusion).mean_iou, result.best.mean_iou);
    ck_assert_double_ge(result.best.mean_iou, result.start.mean_iou);
    return options;
}

START_TEST(the_search_recovers_planted_options_on_any_threads)
{
    const seg_options options = searched((planted){.offset = 2}, nullptr, EVALUATIONS);
    ck_assert_double_eq(seg_options_number(&options, &seg_option_bilateral_weight), 8);
    ck_assert_double_eq(seg_options_number(&options, &dial), 3);
    ck_assert_int_gt(seg_options_integer(&options, &seg_option_iterations), 0);
    const double *bias = seg_options_get(&options, &seg_option_class_bias)->numbers;
    ck_assert_double_eq_tol(bias[1] - bias[0], -2, 0.4);
    ck_assert_double_eq_tol(bias[2] - bias[0], 0, 0.4);

    use_threads(2);
    const seg_options again = searched((planted){.offset = 2}, nullptr, EVALUATIONS);
    ck_assert_mem_eq(seg_options_get(&again, &seg_option_class_bias)->numbers, bias,
                     CLASSES * sizeof *bias);
}
END_TEST

START_TEST(a_solver_without_marginals_gets_a_bias_too)
{
    const seg_options options =
        searched((planted){.offset = 2, .on_grid = true}, nullptr, EVALUATIONS);
    ck_assert_int_gt(seg_options_integer(&options, &seg_option_iterations), 0);
    const seg_value *bias = seg_options_get(&options, &seg_option_class_bias);
    ck_assert(bias->known);
    ck_assert_double_eq_tol(bias->numbers[1] - bias->numbers[0], -2, 0.6);
}
END_TEST

START_TEST(a_crf_that_does_harm_is_turned_off_even_on_a_small_budget)
{
    const seg_options options = searched((planted){.crf_noise = 2}, nullptr, 8);
    ck_assert_int_eq(seg_options_integer(&options, &seg_option_iterations), 0);
}
END_TEST

START_TEST(an_iteration_is_added_only_for_a_clear_gain)
{
    seg_options options = new_options();
    assert_ok(seg_options_set(context, &options, "iterations", "2"));
    assert_ok(
        seg_suggest_crf_options(context, &options, &(seg_image){nullptr, SEG_UINT8, 400, 400, 3}));
    planted plant = {.settling = _i ? 0.05 : 0.002};
    const seg_search search = {.labeller = {SAMPLES, CLASSES, label, &plant},
                               .knobs = &(seg_knob){&seg_option_iterations, (double[]){2, 3}, 2},
                               .knob_count = 1,
                               .max_evaluations = 6};
    seg_search_result result;
    assert_ok(seg_search_options(context, &search, &options, &result));
    ck_assert_int_eq(seg_options_integer(&options, &seg_option_iterations), _i ? 3 : 2);
}
END_TEST

START_TEST(fixed_options_stay)
{
    seg_options fixed = new_options();
    assert_ok(seg_options_set(context, &fixed, "bilateral_weight", "2"));
    const seg_options options = searched((planted){0}, &fixed, 20);
    ck_assert_double_eq(seg_options_number(&options, &seg_option_bilateral_weight), 2);
    ck_assert_double_eq(seg_options_number(&options, &dial), 3);
}
END_TEST

START_TEST(a_gain_on_which_samples_disagree_is_not_taken)
{
    const seg_options options = searched((planted){.one_lucky = true}, nullptr, 20);
    ck_assert_double_eq(seg_options_number(&options, &seg_option_bilateral_weight), 2);
}
END_TEST

/* What the same slight evidence in each of `count` samples does to the bias of class 1. */
static double fitted_bias(size_t count, const double *start)
{
    enum { WIDTH = 100 };
    uint8_t truth[WIDTH];
    float marginals[WIDTH][2];
    for (int pixel = 0; pixel < WIDTH; pixel++) {
        truth[pixel] = pixel % 2;
        marginals[pixel][0] = 1;
        marginals[pixel][1] = expf(pixel == 1 ? -1.9F : truth[pixel] ? 5 : -5);
    }
    seg_probes probes;
    assert_ok(seg_probes_create(context, count, 2, &probes));
    for (size_t sample = 0; sample < count; sample++) {
        seg_take_probes(&probes, sample, &(seg_labels){truth, WIDTH, 1},
                        &(seg_field){marginals[0], WIDTH, 1, 2});
    }
    double bias[2];
    assert_ok(seg_fit_bias(context, &probes, start, bias));
    return bias[1];
}

START_TEST(a_bias_needs_the_evidence_of_several_samples)
{
    ck_assert_double_eq(fitted_bias(SAMPLES, nullptr), 2);
    ck_assert_double_eq(fitted_bias(1, nullptr), 0);
    ck_assert_double_eq(fitted_bias(1, (double[]){0, 3}), -3);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, scores_skip_unlabelled_pixels_and_absent_classes);
    tcase_add_test(tests, runs_are_counted_as_single_pixels_are);
    tcase_add_test(tests, a_label_beyond_the_classes_adds_nothing);
    tcase_add_test(tests, each_pair_gets_the_strength_that_confuses_it_least);
    tcase_add_test(tests, the_search_recovers_planted_options_on_any_threads);
    tcase_add_test(tests, a_crf_that_does_harm_is_turned_off_even_on_a_small_budget);
    tcase_add_test(tests, a_solver_without_marginals_gets_a_bias_too);
    tcase_add_loop_test(tests, an_iteration_is_added_only_for_a_clear_gain, 0, 2);
    tcase_add_test(tests, fixed_options_stay);
    tcase_add_test(tests, a_bias_needs_the_evidence_of_several_samples);
    tcase_add_test(tests, a_gain_on_which_samples_disagree_is_not_taken);
}
