/* Each test_*.c is a program: it defines add_tests, and harness.c does the rest. */
#ifndef SEG_TESTS_HARNESS_H
#define SEG_TESTS_HARNESS_H

#include <check.h>
#include <string.h>

#include "core/base/context.h"
#include "core/base/random.h"

/* Fresh for each test, with no pool. */
extern seg_context *context;

void add_tests(TCase *tests);

/* Gives the context this many more threads, until the test ends. */
void use_threads(int threads);

/* Zeroed, in the context's arena. */
void *test_allocate(size_t count, size_t size);

#define assert_ok(call)                                                                            \
    do {                                                                                           \
        const seg_status asserted = (call);                                                        \
        ck_assert_msg(asserted == SEG_OK, "%s", context->error);                                   \
    } while (0)

#define assert_fails(call, status, words)                                                          \
    do {                                                                                           \
        ck_assert_int_eq((call), (status));                                                        \
        ck_assert_msg(strstr(context->error, (words)), "the error was: %s", context->error);       \
    } while (0)

double random_normal(seg_random *random);

#endif
