#include "core/base/numbers.h"
#include "core/base/options.h"
#include "tests/unit/harness.h"

static const seg_option steps = {"step_count", SEG_OPTION_INTEGER, 1, 10, .fallback = "5"};
static const seg_option points = {"points", SEG_OPTION_NUMBERS, .minimum = -9, .maximum = 9};
static const seg_option fast = {"fast", SEG_OPTION_BOOLEAN, .fallback = "false"};
static const seg_option shape = {"shape", SEG_OPTION_CHOICE,
                                 .choices = (const char *const[]){"round", "flat", nullptr}};
static const seg_option *const table[] = {&steps, &points, &fast, &shape, nullptr};

START_TEST(values_are_parsed_by_their_type)
{
    seg_options options;
    assert_ok(seg_options_create(context, table, &options));
    ck_assert_int_eq(seg_options_integer(&options, &steps), 5);
    assert_ok(seg_options_set(context, &options, "step-count", "7"));
    assert_ok(seg_options_set(context, &options, "points", "1, 2;3,-4.5"));
    assert_ok(seg_options_set(context, &options, "fast", "True"));
    assert_ok(seg_options_set(context, &options, "shape", "flat"));

    const seg_value *grid = seg_options_get(&options, &points);
    ck_assert(grid->count == 4 && grid->rows == 2 && grid->numbers[3] == -4.5);
    ck_assert_int_eq(seg_options_integer(&options, &steps), 7);
    ck_assert_int_eq(seg_options_integer(&options, &fast), 1);
    ck_assert_str_eq(seg_options_text(&options, &shape), "flat");
}
END_TEST

static const char *const refusals[][3] = {
    {"step_cont", "1", "nearest is 'step_count'"},
    {"step_count", "11", "from 1 to 10"},
    {"step_count", "1.5", "whole number"},
    {"step_count", "1,2", "whole number"},
    {"step_count", "", "whole number"},
    {"points", "nan", "from -9 to 9"},
    {"points", "1,2;3", "equal rows"},
    {"points", "1,", "equal rows"},
    {"fast", "maybe", "true or false"},
    {"shape", "square", "one of round, flat"},
};

START_TEST(a_refusal_says_what_would_work)
{
    seg_options options;
    assert_ok(seg_options_create(context, table, &options));
    assert_fails(seg_options_set(context, &options, refusals[_i][0], refusals[_i][1]), SEG_INVALID,
                 refusals[_i][2]);
}
END_TEST

START_TEST(given_values_win_over_inherited_and_suggested_ones)
{
    seg_options options;
    seg_options tuned;
    assert_ok(seg_options_create(context, table, &options));
    assert_ok(seg_options_copy(context, &options, &tuned));
    assert_ok(seg_options_set(context, &options, "fast", "false"));
    assert_ok(seg_options_set(context, &tuned, "fast", "true"));
    assert_ok(seg_options_set(context, &tuned, "step_count", "2"));

    seg_options_inherit(&options, &tuned);
    assert_ok(seg_options_suggest(context, &options, &steps, 9));
    ck_assert_int_eq(seg_options_integer(&options, &fast), 0);
    ck_assert_int_eq(seg_options_integer(&options, &steps), 2);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, values_are_parsed_by_their_type);
    tcase_add_loop_test(tests, a_refusal_says_what_would_work, 0, SEG_COUNT(refusals));
    tcase_add_test(tests, given_values_win_over_inherited_and_suggested_ones);
}
