#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/numbers.h"
#include "core/base/random.h"
#include "core/simd/dispatch.h"
#include "proto/json.h"
#include "proto/wire/base64.h"
#include "proto/wire/decimal.h"
#include "proto/wire/outline.h"
#include "tests/unit/harness.h"

enum { TRIALS = 20000, TEXT_SIZE = 512 };

static bool parses_as_strtod(const char *text)
{
    const char *end = nullptr;
    char *true_end = nullptr;
    const double number = seg_parse_decimal(text, &end), truth = strtod(text, &true_end);
    return end == true_end && (number == truth || (isnan(number) && isnan(truth)) ||
                               fabs(number - truth) <= 3 * DBL_EPSILON * fabs(truth));
}

START_TEST(decimals_are_read_as_strtod_reads_them)
{
    static const char *const odd[] = {"",
                                      "-",
                                      ".5",
                                      "5.",
                                      "1e",
                                      "1e+",
                                      "0x10",
                                      "nan",
                                      "-inf",
                                      "+3",
                                      "1e400",
                                      "1e-400",
                                      "18446744073709551616",
                                      "18446744073709551616.5",
                                      "0.000000000000000000000000000001,",
                                      "1.2.3",
                                      "00012"};
    for (size_t index = 0; index < SEG_COUNT(odd); index++) {
        ck_assert_msg(parses_as_strtod(odd[index]), "%s", odd[index]);
    }
    seg_random random = {1};
    char text[TEXT_SIZE] = "";
    bool alike = true;
    for (int trial = 0; alike && trial < TRIALS; trial++) {
        const double number = random_normal(&random) * pow(10, 15 * random_normal(&random));
        snprintf(text, sizeof text, trial % 2 ? "%.*g" : "%.*f", trial % 23, number);
        alike = parses_as_strtod(text);
    }
    ck_assert_msg(alike, "%s", text);
}
END_TEST

START_TEST(floats_are_written_so_that_they_read_back)
{
    static const float edges[] = {0, 1, -1, 65535, 65536, 1e10F, 0.1F, FLT_MAX, FLT_TRUE_MIN};
    seg_random random = {2};
    char text[SEG_WIDEST_FLOAT + 1] = "";
    bool same = true;
    for (size_t trial = 0; same && trial < TRIALS; trial++) {
        float number;
        memcpy(&number, &(uint32_t){seg_random_bits(&random)}, sizeof number);
        number = trial < SEG_COUNT(edges) ? edges[trial] : number;
        *seg_write_float(text, number) = '\0';
        same = isfinite(number) ? strtof(text, nullptr) == number &&
                                      (float)seg_parse_decimal(text, &(const char *){0}) == number
                                : strcmp(text, "null") == 0;
    }
    ck_assert_msg(same, "%s", text);
}
END_TEST

/* In quotes, after room for a key, with a line break after each `width` digits. */
static seg_span quote(const char *digits, size_t width)
{
    char *start = (char *)test_allocate(3 * strlen(digits) + TEXT_SIZE, 1) + sizeof(uint64_t);
    char *out = stpcpy(start, "\"");
    for (size_t at = 0; digits[at]; at++) {
        *out++ = digits[at];
        out = stpcpy(out, (at + 1) % width ? "" : "\\n");
    }
    return (seg_span){(uint8_t *)start, stpcpy(out, "\"") - start};
}

START_TEST(base64_comes_back_at_any_length_and_line_width)
{
    if (!seg_use_isa(_i)) {
        return;
    }
    static const size_t widths[] = {1, 64, 76, 131, SIZE_MAX};
    seg_random random = {3};
    uint8_t file[TEXT_SIZE];
    for (size_t size = 1; size <= sizeof file; size++) {
        file[size - 1] = seg_random_bits(&random);
        json_t *text = seg_json_base64((seg_bytes){file, size});
        assert_ok(seg_json_adopt(context, text));
        seg_bytes back;
        const size_t width = widths[size % SEG_COUNT(widths)];
        assert_ok(seg_decode_base64(context, "x", quote(json_string_value(text), width), &back));
        ck_assert(back.size == size && !memcmp(back.data, file, size));
        const seg_span spoilt = quote(json_string_value(text), SIZE_MAX);
        spoilt.data[1 + seg_random_below(&random, size)] = "@[`{:*\x80"[size % 7];
        assert_fails(seg_decode_base64(context, "x", spoilt, &back), SEG_INVALID, "not base64");
    }
}
END_TEST

START_TEST(an_outline_keeps_what_surrounds_its_parts_at_any_length)
{
    for (int length = 4060; length < 4110; length++) {
        char *text = seg_format(context, "{\"a\":\"%*s\",\"part\":[1,2],\"z\":7}", length, "");
        seg_outline outline;
        assert_ok(seg_outline_parse(context, (seg_span){(uint8_t *)text, strlen(text)},
                                    (const char *[]){"part", nullptr}, 1, &outline));
        ck_assert_int_eq(json_string_length(json_object_get(outline.root, "a")), length);
        ck_assert_int_eq(json_integer_value(json_object_get(outline.root, "z")), 7);
        const seg_span part = seg_outline_span(&outline, json_object_get(outline.root, "part"));
        ck_assert_int_eq(part.size, strlen("[1,2]"));
        ck_assert_mem_eq(part.data, "[1,2]", part.size);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, decimals_are_read_as_strtod_reads_them);
    tcase_add_test(tests, an_outline_keeps_what_surrounds_its_parts_at_any_length);
    tcase_add_test(tests, floats_are_written_so_that_they_read_back);
    tcase_add_loop_test(tests, base64_comes_back_at_any_length_and_line_width, 0, SEG_ISA_COUNT);
}
