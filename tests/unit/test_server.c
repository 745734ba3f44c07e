#include <stdlib.h>

#include "proto/inference/inference.h"
#include "server/admission.h"
#include "tests/unit/harness.h"

constexpr size_t unit = SEG_MEBIBYTE;

START_TEST(only_as_many_estimates_count_as_there_are_workers)
{
    seg_admission admission = {100 * unit, .workers = 2, .mutex = PTHREAD_MUTEX_INITIALIZER};
    seg_ticket tickets[4] = {0};
    for (int index = 0; index < 3; index++) {
        ck_assert_int_eq(seg_admit_work(&admission, &tickets[index], unit, 40 * unit),
                         SEG_ADMITTED);
    }
    ck_assert_int_eq(seg_admit_work(&admission, &tickets[3], unit, 60 * unit), SEG_MEMORY_FULL);
    ck_assert_int_eq(seg_admit_work(&admission, &tickets[3], unit, 100 * unit), SEG_NEVER_FITS);
    ck_assert_uint_eq(seg_admission_load(&admission).promised, 83 * unit);
    for (int index = 0; index < 4; index++) {
        seg_admission_release(&admission, &tickets[index]);
    }
    ck_assert_uint_eq(seg_admission_load(&admission).promised, 0);
}
END_TEST

START_TEST(an_estimate_that_is_a_few_times_too_large_gets_what_there_is)
{
    const seg_admission admission = {.capacity = 80 * unit};
    ck_assert_uint_eq(seg_work_grant(&admission, 10 * unit, 50 * unit), 50 * unit);
    ck_assert_uint_eq(seg_work_grant(&admission, 10 * unit, 400 * unit), 60 * unit);
    ck_assert_uint_eq(seg_work_grant(&admission, 10 * unit, 500 * unit), 500 * unit);
}
END_TEST

START_TEST(large_uploads_in_flight_count_towards_the_queue_until_they_prove_slow)
{
    seg_admission admission = {100 * unit, .workers = 1, .mutex = PTHREAD_MUTEX_INITIALIZER};
    seg_ticket tickets[3] = {0};
    ck_assert_int_eq(seg_admit_upload(&admission, &tickets[0], 2 * unit), SEG_ADMITTED);
    tickets[0].arriving_since = seg_now() + 1e6;
    ck_assert_int_eq(seg_admit_upload(&admission, &tickets[1], 2 * unit), SEG_QUEUE_FULL);
    ck_assert_int_eq(seg_admit_upload(&admission, &tickets[2], unit / 2), SEG_ADMITTED);
    tickets[0].arriving_since = 1;
    ck_assert_int_eq(seg_admit_upload(&admission, &tickets[1], 2 * unit), SEG_ADMITTED);
}
END_TEST

static seg_status infer(seg_bytes *text)
{
    static const char json[] =
        "{\"id\":\"a\",\"outputs\":[{\"name\":\"labels\"},{\"name\":\"png\"}],\"inputs\":["
        "{\"name\":\"image\",\"datatype\":\"UINT8\",\"shape\":[2,2],\"data\":[0,0,200,200]},"
        "{\"name\":\"mask\",\"datatype\":\"UINT8\",\"shape\":[2,2],\"data\":[0,0,1,1]}]}";
    const seg_span body = {seg_duplicate(context, json, strlen(json), 1), strlen(json)};
    seg_request request = {.limits.max_pixels = 4};
    seg_inference_call inference = {.model_name = "refine"};
    seg_answer answer;
    SEG_TRY(body.data ? SEG_OK : SEG_NO_MEMORY);
    SEG_TRY(seg_options_create(context, seg_refine_job.options, &request.options));
    SEG_TRY(seg_inference_read(context, &seg_refine_job, body, body.size, &inference, &request));
    SEG_TRY(seg_inference_run(context, &seg_refine_job, &inference, &request, &answer));
    uint8_t *buffer = seg_allocate(context, seg_answer_bound(&answer), 1);
    SEG_TRY(buffer ? SEG_OK : SEG_NO_MEMORY);
    *text = (seg_bytes){buffer, seg_answer_write(&answer, buffer, &(size_t){0})};
    return SEG_OK;
}

static long allocations_left;

static void *malloc_until_none_left(size_t size)
{
    return allocations_left-- > 0 ? malloc(size) : nullptr;
}

/* The first run has no room at all, and each has more, until one gives the right answer. */
START_TEST(each_failed_allocation_is_an_error)
{
    const bool in_jansson = _i;
    seg_bytes text = {0};
    size_t failures = 0;
    json_set_alloc_funcs(in_jansson ? malloc_until_none_left : malloc, free);
    for (;; failures++) {
        seg_arena_rewind(context->arena, 0);
        seg_arena_set_limit(context->arena, in_jansson ? SIZE_MAX : failures * (failures + 64));
        allocations_left = (long)failures;
        context->error[0] = '\0';
        if (infer(&text) == SEG_OK) {
            break;
        }
        ck_assert(context->error[0] && failures < 10000);
    }
    json_set_alloc_funcs(malloc, free);
    ck_assert_uint_gt(failures, 20);
    ck_assert_ptr_nonnull(memmem(text.data, text.size, "[0,0,1,1]", strlen("[0,0,1,1]")));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, only_as_many_estimates_count_as_there_are_workers);
    tcase_add_test(tests, an_estimate_that_is_a_few_times_too_large_gets_what_there_is);
    tcase_add_test(tests, large_uploads_in_flight_count_towards_the_queue_until_they_prove_slow);
    tcase_add_loop_test(tests, each_failed_allocation_is_an_error, 0, 2);
}
