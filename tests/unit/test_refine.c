#include <math.h>

#include "core/base/numbers.h"
#include "core/base/random.h"
#include "core/refine/arrays.h"
#include "core/refine/changes.h"
#include "core/refine/refine.h"
#include "core/simd/dispatch.h"
#include "tests/unit/harness.h"

/* Zeroed. The shape ends at its first 0. */
static seg_array zeros(seg_type type, const size_t shape[SEG_MAX_RANK])
{
    int rank = 0;
    while (rank < SEG_MAX_RANK && shape[rank] > 0) {
        rank++;
    }
    seg_array array = seg_array_of(nullptr, type, rank, shape);
    array.data = test_allocate(seg_array_count(&array), seg_type_size(type));
    return array;
}

static seg_options options_with(const char *name, const char *text)
{
    seg_options options;
    assert_ok(seg_options_create(context, (const seg_option *const[]){SEG_REFINE_OPTIONS, nullptr},
                                 &options));
    if (name) {
        assert_ok(seg_options_set(context, &options, name, text));
    }
    return options;
}

static const struct {
    size_t guide[SEG_MAX_RANK], scores[SEG_MAX_RANK];
    const char *option, *value;
    int depth, bands, classes;
    const char *error;
} shape_cases[] = {
    {{36, 48, 3}, {36, 48, 5}, .bands = 3, .classes = 5},
    {{36, 48, 3}, {1, 5, 36, 48}, .bands = 3, .classes = 5},
    {{1, 8, 36, 48}, {36, 48}, .bands = 8, .classes = 2},
    {{36, 48}, {9, 12, 21}, .bands = 1, .classes = 21},
    {{37, 50}, {21, 10, 13}, .bands = 1, .classes = 21},
    {{36, 48}, {36, 48, 64}, .bands = 1, .classes = 64},
    {{1, 1, 3}, {1, 1, 4}, .bands = 3, .classes = 4},
    {{1, 1, 3}, {1, 1, 1}, .bands = 3, .classes = 2},
    {{1, 40, 3}, {4, 1, 40}, .bands = 3, .classes = 4},
    {{12, 12}, {12, 12, 12}, .error = "last or first"},
    {{12, 12}, {12, 12, 12}, "layout", "chw", .bands = 1, .classes = 12},
    {{36, 48}, {20, 20, 3}, .error = "set layout"},
    {{36, 48}, {20, 20, 3}, "layout", "hwc", .bands = 1, .classes = 3},
    {{36, 48}, {3, 36, 48}, "layout", "hwc", .error = "other layout"},
    {{36, 48}, {48, 36, 3}, .error = "48x36x3 and the image is 36x48"},
    {{36, 37}, {37, 36, 3}, .error = "swapped"},
    {{36, 48}, {3, 12, 9}, "layout", "chw", .error = "swapped"},
    {{36, 48}, {36, 48, 256}, .error = "255 classes"},
    {{36, 48}, {2, 3, 36, 48}, "spacing", "1,1", .error = "at most one more"},
    {{36, 48, 13}, {36, 48, 2}, .bands = 13, .classes = 2},
    {{36, 48, 9}, {5, 9, 12}, .bands = 9, .classes = 5},
    {{13, 36, 48}, {36, 48}, .bands = 13, .classes = 2},
    {{13, 36, 48, 1}, {4, 36, 48}, "layout", "chw", .bands = 13, .classes = 4},
    {{36, 48, 13}, {36, 48, 13}, "spacing", "1,1", .bands = 13, .classes = 13},
    {{36, 48, 13}, {36, 48, 13}, .depth = 36, .bands = 1, .classes = 2},
    {{10, 36, 48}, {5, 18, 24}, .depth = 10, .bands = 1, .classes = 2},
    {{36, 48, 14}, {36, 48, 2}, "spacing", "1,1", .error = "up to 13 bands"},
    {{9, 20, 24}, {9, 20, 24}, .depth = 9, .bands = 1, .classes = 2},
    {{10, 12, 14}, {10, 12, 14, 3}, .depth = 10, .bands = 1, .classes = 3},
    {{4, 12, 14}, {3, 4, 12, 14}, .depth = 4, .bands = 1, .classes = 3},
    {{4, 12, 14, 2}, {4, 6, 7, 3}, .depth = 4, .bands = 2, .classes = 3},
    {{4, 5, 6}, {4, 5, 6}, "spacing", "2,1,1", .depth = 4, .bands = 1, .classes = 2},
};

START_TEST(shapes_are_settled_or_refused_within_the_estimate)
{
    const seg_refine_input input = {zeros(SEG_UINT8, shape_cases[_i].guide),
                                    zeros(SEG_FLOAT32, shape_cases[_i].scores), .kind = SEG_LOGITS};
    seg_options options = options_with(shape_cases[_i].option, shape_cases[_i].value);
    seg_inference inference;
    if (shape_cases[_i].error) {
        assert_fails(seg_prepare_refine(context, &input, &options, &inference), SEG_INVALID,
                     shape_cases[_i].error);
        return;
    }
    seg_refine_size size;
    assert_ok(seg_measure_refine(context, &input, &options, &size));
    uint8_t *labels = test_allocate((size_t)size.width * size.height * size.depth, 1);
    seg_arena_set_limit(context->arena, seg_arena_used(context->arena) + size.bytes);
    assert_ok(seg_prepare_refine(context, &input, &options, &inference));
    ck_assert_int_eq(inference.depth, shape_cases[_i].depth);
    ck_assert_int_eq(inference.guide.bands, shape_cases[_i].bands);
    ck_assert_int_eq(seg_score_classes(&inference.scores), shape_cases[_i].classes);
    ck_assert_ptr_eq(inference.scores.data, input.scores.data);
    assert_ok(seg_infer(context, &options, &inference, &(seg_crf_result){.labels = labels}));
}
END_TEST

static const struct {
    seg_score_kind kind;
    float value;
    const char *error;
} value_cases[] = {
    {SEG_PROBABILITIES, NAN, "NaN at [1, 2, 3]"},
    {SEG_PROBABILITIES, -NAN, "NaN at [1, 2, 3]"},
    {SEG_PROBABILITIES, -2, "as logits"},
    {SEG_PROBABILITIES, 1.5F, "1.5 at [1, 2, 3]"},
    {SEG_PROBABILITIES, 1.001F, nullptr},
    {SEG_LOGITS, INFINITY, "inf at [1, 2, 3]"},
    {SEG_LOGITS, -INFINITY, nullptr},
};

START_TEST(bad_values_are_named_with_their_position)
{
    const seg_refine_input input = {zeros(SEG_UINT8, (size_t[SEG_MAX_RANK]){6, 7}),
                                    zeros(SEG_FLOAT32, (size_t[SEG_MAX_RANK]){2, 6, 7}),
                                    .kind = value_cases[_i].kind};
    ((float *)input.scores.data)[6 * 7 + 2 * 7 + 3] = value_cases[_i].value;
    seg_options options = options_with(nullptr, nullptr);
    seg_inference inference;
    const seg_status status = seg_prepare_refine(context, &input, &options, &inference);
    if (value_cases[_i].error) {
        assert_fails(status, SEG_INVALID, value_cases[_i].error);
    } else {
        assert_ok(status);
    }
}
END_TEST

START_TEST(extremes_match_a_plain_scan_on_every_instruction_set)
{
    static const seg_type types[] = {SEG_UINT8, SEG_UINT16, SEG_FLOAT16, SEG_FLOAT32, SEG_FLOAT64};
    const seg_type type = types[_i];
    seg_array array = zeros(type, (size_t[SEG_MAX_RANK]){3, 301, 311});
    const size_t count = seg_array_count(&array);
    uint8_t *bytes = (uint8_t *)array.data;
    seg_random random = {_i};
    for (int planted = 0; planted < 40; planted++) {
        /* The top byte holds the sign; the cleared bit keeps floats finite. */
        bytes[(seg_random_below(&random, count) + 1) * seg_type_size(type) - 1] =
            seg_random_bits(&random) & 0xbf;
    }
    for (int step = 1; step <= 2; step++) {
        array.shape[2] = SEG_DIVIDE_UP(311, step);
        array.strides[2] = step;
        double least = INFINITY, greatest = -INFINITY;
        for (size_t index = 0; index < count; index++) {
            const double value =
                index % 311 % step ? 0 : seg_element(bytes, type, (ptrdiff_t)index);
            least = fmin(least, value);
            greatest = fmax(greatest, value);
        }
        for (seg_isa isa = SEG_BASELINE; isa < SEG_ISA_COUNT && seg_use_isa(isa); isa++) {
            seg_extremes extremes;
            assert_ok(seg_array_extremes(context, &array, &extremes));
            ck_assert(extremes.least == least && extremes.greatest == greatest);
        }
    }
}
END_TEST

START_TEST(the_colour_sigma_follows_each_band)
{
    const float pixels[] = {0, 0, 0.5F, 0.9F, 0.7F, 0.51F};
    seg_options options = options_with(nullptr, nullptr);
    const seg_crf_preset preset = {.bilateral_srgb = UINT8_MAX};
    assert_ok(
        seg_suggest_preset(context, &options, &preset, &(seg_image){pixels, SEG_FLOAT32, 2, 1, 3}));
    const double *sigmas = seg_options_get(&options, &seg_option_bilateral_srgb)->numbers;
    ck_assert_double_eq_tol(sigmas[0], 1, 1e-6);
    ck_assert_double_eq_tol(sigmas[1], 1, 1e-6);
    ck_assert_double_eq_tol(sigmas[2], 0.01, 1e-6);

    options = options_with(nullptr, nullptr);
    assert_ok(seg_suggest_preset(context, &options, &preset,
                                 &(seg_image){(uint16_t[]){100, 3000}, SEG_UINT16, 2, 1, 1}));
    ck_assert_double_eq_tol(seg_options_number(&options, &seg_option_bilateral_srgb), 4095, 1e-6);
}
END_TEST

START_TEST(changes_count_pixels_and_vanished_classes)
{
    const seg_changes changes =
        seg_find_changes((uint8_t[]){0, 7, 2, 2}, (uint8_t[]){0, 0, 2, 3}, 4);
    ck_assert_double_eq(changes.share, 0.5);
    ck_assert_int_eq(changes.vanished_count, 1);
    ck_assert_int_eq(changes.vanished[0], 7);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, shapes_are_settled_or_refused_within_the_estimate, 0,
                        SEG_COUNT(shape_cases));
    tcase_add_loop_test(tests, bad_values_are_named_with_their_position, 0, SEG_COUNT(value_cases));
    tcase_add_loop_test(tests, extremes_match_a_plain_scan_on_every_instruction_set, 0, 5);
    tcase_add_test(tests, the_colour_sigma_follows_each_band);
    tcase_add_test(tests, changes_count_pixels_and_vanished_classes);
}
