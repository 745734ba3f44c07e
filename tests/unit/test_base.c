#include <math.h>

#include "core/base/array.h"
#include "core/base/parallel.h"
#include "core/base/tensors.h"
#include "tests/unit/harness.h"

static void count_release(void *count)
{
    ++*(int *)count;
}

START_TEST(rewinding_releases_only_what_came_after_the_mark)
{
    int early = 0;
    int late = 0;
    assert_ok(seg_adopt(context, &early, count_release));
    char *kept = seg_format(context, "kept %d", 1);
    const size_t mark = seg_arena_used(context->arena);
    assert_ok(seg_adopt(context, &late, count_release));
    void *first = test_allocate(40, SEG_MEBIBYTE);

    seg_arena_rewind(context->arena, mark);
    ck_assert(early == 0 && late == 1);
    ck_assert_str_eq(kept, "kept 1");
    ck_assert_ptr_eq(test_allocate(40, SEG_MEBIBYTE), first);
    seg_arena_rewind(context->arena, 0);
    ck_assert(early == 1 && late == 1);
}
END_TEST

START_TEST(allocation_fails_past_the_limit_and_on_overflow)
{
    ck_assert_ptr_null(seg_allocate(context, SIZE_MAX / 2, 4));
    seg_arena_set_limit(context->arena, 4096);
    ck_assert_ptr_nonnull(seg_allocate(context, 1, 3000));
    ck_assert_ptr_null(seg_allocate(context, 1, 3000));
    ck_assert_ptr_nonnull(strstr(context->error, "out of memory"));
}
END_TEST

enum { OUTER_STEPS = 20, INNER_STEPS = 500 };

static void visit(void *visits, size_t index, [[maybe_unused]] int slot)
{
    ((int *)visits)[index]++;
}

static seg_status visit_row(seg_context *own, void *visits, size_t row)
{
    return seg_parallel_for(own, INNER_STEPS, visit, (int *)visits + row * INNER_STEPS);
}

START_TEST(nested_loops_visit_every_step_once)
{
    use_threads(_i);
    const size_t count = (size_t)OUTER_STEPS * INNER_STEPS;
    int *visits = test_allocate(count, sizeof *visits);
    assert_ok(seg_parallel_each(context, OUTER_STEPS, visit_row, visits));
    for (size_t step = 0; step < count; step++) {
        ck_assert_int_eq(visits[step], 1);
    }
}
END_TEST

static seg_status fail_from_seven(seg_context *own, [[maybe_unused]] void *data, size_t index)
{
    return index < 7 ? SEG_OK : seg_fail(own, SEG_INVALID, "step %zu.", index);
}

START_TEST(a_batch_reports_its_first_failure)
{
    use_threads(3);
    assert_fails(seg_parallel_each(context, 100, fail_from_seven, nullptr), SEG_INVALID, "step 7.");
}
END_TEST

START_TEST(a_cancelled_loop_does_no_work)
{
    const atomic_bool cancel = true;
    int visits = 0;
    context->cancel = &cancel;
    assert_fails(seg_parallel_for(context, 1, visit, &visits), SEG_CANCELLED, "cancelled");
    ck_assert_int_eq(visits, 0);
}
END_TEST

START_TEST(halves_are_read_exactly)
{
    const uint16_t halves[] = {0x3c00, 0xc100, 0x0001, 0x7bff, 0xfc00, 0x7e00};
    const double values[] = {1, -2.5, 0x1p-24, 65504, -INFINITY};
    for (int index = 0; index < 5; index++) {
        ck_assert(seg_element(halves, SEG_FLOAT16, index) == values[index]);
    }
    ck_assert(isnan(seg_element(halves, SEG_FLOAT16, 5)));
}
END_TEST

START_TEST(a_tensor_is_refused_for_one_value_that_is_not_finite)
{
    enum { COUNT = 7 };
    const struct {
        seg_type type;
        uint64_t most_negative, infinite;
    } kinds[] = {{SEG_FLOAT16, 0xfbff, 0x7c00},
                 {SEG_FLOAT32, 0xff7fffff, 0xffc00001},
                 {SEG_FLOAT64, 0xffefffffffffffff, 0x7ff0000000000000}};
    const seg_type type = kinds[_i].type;
    const size_t size = seg_type_size(type);
    size_t shape[] = {COUNT};
    char *values = test_allocate(COUNT, size);
    seg_tensors tensors = {0};
    assert_ok(seg_tensors_add(context, &tensors, "a", seg_array_of(values, type, 1, shape)));
    for (size_t bad = 0; bad <= COUNT; bad++) {
        for (size_t at = 0; at < COUNT; at++) {
            memcpy(values + at * size, at == bad ? &kinds[_i].infinite : &kinds[_i].most_negative,
                   size);
        }
        const void *data = nullptr;
        ck_assert_int_eq(seg_tensors_require(context, &tensors, "a", type, 1, shape, &data),
                         bad < COUNT ? SEG_INVALID : SEG_OK);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, rewinding_releases_only_what_came_after_the_mark);
    tcase_add_test(tests, allocation_fails_past_the_limit_and_on_overflow);
    tcase_add_loop_test(tests, nested_loops_visit_every_step_once, 0, 4);
    tcase_add_test(tests, a_batch_reports_its_first_failure);
    tcase_add_test(tests, a_cancelled_loop_does_no_work);
    tcase_add_test(tests, halves_are_read_exactly);
    tcase_add_loop_test(tests, a_tensor_is_refused_for_one_value_that_is_not_finite, 0, 3);
}
