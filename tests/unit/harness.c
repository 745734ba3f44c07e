#include "tests/unit/harness.h"

#include <math.h>
#include <stdlib.h>

enum { TIMEOUT_SECONDS = 300 };

seg_context *context;

static void set_up(void)
{
    static seg_context fresh;
    fresh = (seg_context){.arena = seg_arena_create(SEG_ARENA_DEFAULT_KEEP)};
    ck_assert_ptr_nonnull(fresh.arena);
    context = &fresh;
}

static void tear_down(void)
{
    seg_arena_destroy(context->arena);
    seg_pool_destroy(context->pool);
}

void use_threads(int threads)
{
    seg_pool_destroy(context->pool);
    context->pool = seg_pool_create(threads);
    ck_assert_ptr_nonnull(context->pool);
}

void *test_allocate(size_t count, size_t size)
{
    void *memory = seg_allocate_zeroed(context, count, size);
    if (!memory) {
        abort();
    }
    return memory;
}

int main([[maybe_unused]] int argc, char **argv)
{
    TCase *tests = tcase_create("unit");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_set_timeout(tests, TIMEOUT_SECONDS);
    add_tests(tests);
    Suite *suite = suite_create(argv[0]);
    suite_add_tcase(suite, tests);

    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    const int failures = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

double random_normal(seg_random *random)
{
    const double radius = sqrt(-2 * log(1 - seg_random_uniform(random, 0, 1)));
    return radius * cos(seg_random_uniform(random, 0, 2 * M_PI));
}
