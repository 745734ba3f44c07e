#include <stdlib.h>

#include "core/base/label_values.h"
#include "core/base/random.h"
#include "proto/arrays/npy.h"
#include "proto/arrays/safetensors.h"
#include "proto/images/png_kernels.h"
#include "proto/images/png_writer.h"
#include "proto/json.h"
#include "proto/options/command_line.h"
#include "proto/parts.h"
#include "proto/results/result.h"
#include "tests/unit/harness.h"

enum { WIDTH = 301, HEIGHT = 203, PIXELS = WIDTH * HEIGHT, BOOKKEEPING = 4096 };

static const seg_limits limits = {PIXELS};

static uint8_t *noise(size_t size, int bound)
{
    seg_random random = {size};
    uint8_t *bytes = test_allocate(size, 1);
    for (size_t index = 0; index < size; index++) {
        bytes[index] = seg_random_below(&random, bound);
    }
    return bytes;
}

static seg_bytes two_tensors(void)
{
    static const uint8_t bytes[] = {1, 2, 3};
    static const double doubles[] = {4, 5};
    seg_tensors tensors = {0};
    assert_ok(
        seg_tensors_add(context, &tensors, "a", seg_array_of(bytes, SEG_UINT8, 1, (size_t[]){3})));
    assert_ok(seg_tensors_add(context, &tensors, "b",
                              seg_array_of(doubles, SEG_FLOAT64, 2, (size_t[]){2, 1})));
    json_t *metadata = json_pack("{s:s}", "note", "\"checksum\":\"12345678\"");
    seg_bytes file;
    assert_ok(seg_json_adopt(context, metadata));
    assert_ok(seg_encode_safetensors(context, &tensors, metadata, &file));
    return file;
}

START_TEST(tensors_come_back_aligned_and_in_place)
{
    const seg_bytes file = two_tensors();
    seg_tensors tensors;
    json_t *metadata = nullptr;
    assert_ok(seg_decode_safetensors(context, file, &tensors, &metadata));
    ck_assert_str_eq(json_string_value(json_object_get(metadata, "note")),
                     "\"checksum\":\"12345678\"");
    ck_assert_mem_eq(seg_tensors_find(&tensors, "a")->data, "\1\2\3", 3);
    const double *doubles = seg_tensors_find(&tensors, "b")->data;
    ck_assert(doubles[1] == 5);
    ck_assert_ptr_eq(doubles + 2, file.data + file.size - 3);
}
END_TEST

START_TEST(any_changed_or_missing_byte_of_tensors_is_noticed)
{
    const seg_bytes file = two_tensors();
    seg_tensors tensors;
    json_t *metadata = nullptr;
    for (size_t at = 0; at < file.size; at++) {
        uint8_t *copy = seg_duplicate(context, file.data, file.size, 1);
        copy[at] ^= 1;
        assert_fails(
            seg_decode_safetensors(context, (seg_bytes){copy, file.size}, &tensors, &metadata),
            SEG_INVALID, "truncated");
        assert_fails(
            seg_decode_safetensors(context, (seg_bytes){file.data, at}, &tensors, &metadata),
            SEG_INVALID, "truncated");
    }
}
END_TEST

START_TEST(a_tensor_outside_the_file_is_refused_despite_a_right_checksum)
{
    const seg_bytes file = two_tensors();
    uint8_t *copy = seg_duplicate(context, file.data, file.size, 1);
    const char moved[] = {'[', '1', '7', ',', '2', '0'};
    memcpy(memmem(copy, file.size, "[16,19]", sizeof moved), moved, sizeof moved);
    ck_assert(seg_seal_safetensors(copy, file.size));
    assert_fails(seg_decode_safetensors(context, (seg_bytes){copy, file.size}, &(seg_tensors){0},
                                        &(json_t *){nullptr}),
                 SEG_INVALID, "tensor 'a'");
}
END_TEST

START_TEST(npy_is_read_in_place_unless_misaligned)
{
    const float values[] = {1, 2, 3, 4, 5, 6};
    const seg_array written = seg_array_of(values, SEG_FLOAT32, 2, (size_t[]){2, 3});
    seg_bytes file;
    seg_array array;
    assert_ok(seg_encode_npy(context, &written, &file));
    assert_ok(seg_decode_npy(context, file, &array));
    ck_assert_ptr_eq(array.data, file.data + file.size - sizeof values);
    uint8_t *shifted = memcpy((uint8_t *)test_allocate(file.size + 1, 1) + 1, file.data, file.size);
    assert_ok(seg_decode_npy(context, (seg_bytes){shifted, file.size}, &array));
    ck_assert_uint_eq((uintptr_t)array.data % sizeof(float), 0);
    ck_assert(((const float *)array.data)[5] == values[5]);
}
END_TEST

START_TEST(a_png_needs_no_more_memory_than_its_header_says_and_fails_cleanly_with_less)
{
    const seg_image written = {noise((size_t)PIXELS * 3, 256), SEG_UINT8, WIDTH, HEIGHT, 3};
    seg_part part = {0};
    seg_part_header header;
    seg_image image;
    assert_ok(seg_encode_png(context, &written, (seg_bytes){0}, &part.bytes));
    assert_ok(seg_part_probe(context, "image", &part, &limits, &header));
    const size_t mark = seg_arena_used(context->arena);
    for (size_t room = 0; room < (size_t)PIXELS * 3; room = 2 * room + SEG_ALIGNMENT) {
        seg_arena_set_limit(context->arena, mark + room);
        assert_fails(seg_part_image(context, "image", &part, &limits, &image), SEG_NO_MEMORY,
                     "image: out of memory");
        seg_arena_rewind(context->arena, mark);
    }
    seg_arena_set_limit(context->arena, mark + header.memory + BOOKKEEPING);
    assert_ok(seg_part_image(context, "image", &part, &limits, &image));
    ck_assert(!memcmp(image.pixels, written.pixels, (size_t)PIXELS * 3));
}
END_TEST

static int predict(int filter, int left, int above, int corner)
{
    const int from_left = abs(above - corner), from_above = abs(left - corner);
    const int from_corner = abs(left + above - 2 * corner);
    const int paeth = from_left <= from_above && from_left <= from_corner ? left
                      : from_above <= from_corner                         ? above
                                                                          : corner;
    return (int[]){0, left, above, (left + above) / 2, paeth}[filter];
}

/* Narrow noise makes ties, and rows that mostly repeat are like a mask's. */
static bool undoes_filters(int channels, int levels, bool repeats)
{
    const int size = WIDTH * channels, bands = channels - (channels % 2 == 0);
    uint8_t *pixels = noise((size_t)(HEIGHT + 1) * size, levels);
    uint8_t *rows = test_allocate((HEIGHT + 1) * (size + 1) + SEG_PNG_ROW_SLACK, 1);
    memset(pixels, 0, size);
    for (int at = size; at < (HEIGHT + 1) * size; at++) {
        const int y = at / size, x = at % size, filter = y % 5, back = x < channels ? 0 : channels;
        pixels[at] = repeats && y > 1 && at % 37 ? pixels[at - size] : pixels[at];
        rows[at - x + y] = filter;
        rows[at + y + 1] =
            pixels[at] - predict(filter, back ? pixels[at - back] : 0, pixels[at - size],
                                 back ? pixels[at - size - back] : 0);
    }
    const seg_raster raster = {WIDTH, HEIGHT, .samples = test_allocate(PIXELS, bands)};
    bool same = SEG_PICK_VARIANT(seg_png_kernels)->unfilter(rows, channels, &raster);
    for (size_t pixel = 0; pixel < PIXELS; pixel++) {
        same &= !memcmp(raster.samples + pixel * bands, pixels + size + pixel * channels, bands);
    }
    return same;
}

START_TEST(png_filters_are_undone_as_the_standard_says)
{
    for (int channels = 1; channels <= 4 && seg_use_isa(_i); channels++) {
        ck_assert(undoes_filters(channels, 256, false));
        ck_assert(undoes_filters(channels, 7, false));
        ck_assert(undoes_filters(channels, 7, true));
    }
}
END_TEST

START_TEST(every_format_fits_its_estimate_even_for_noise)
{
    enum { CLASSES = 9, SIDE = 700, AREA = SIDE * SIDE };
    const seg_image image = {noise((size_t)AREA * 2, 256), SEG_UINT16, SIDE, SIDE, 1};
    const float *zeros = test_allocate(AREA, sizeof(float));
    const char *file = test_allocate(SEG_NPY_HEADER_SIZE + sizeof(float) * AREA * CLASSES, 1);
    const seg_result result = {.labels = {noise(AREA, CLASSES), SIDE, SIDE},
                               .class_count = CLASSES,
                               .confidence = zeros,
                               .marginals = (const float *)(file + SEG_NPY_HEADER_SIZE),
                               .alpha = image.pixels,
                               .image = &image};
    const seg_option *format = _i ? &seg_option_format : &seg_option_cutout_format;
    seg_options options;
    assert_ok(seg_options_create(context, (const seg_option *[]){format, nullptr}, &options));
    const size_t mark = seg_arena_used(context->arena);
    for (const char *const *name = format->choices; *name; name++) {
        assert_ok(seg_options_set(context, &options, "format", *name));
        seg_arena_set_limit(context->arena, mark + seg_result_memory(&options, AREA));
        assert_ok(seg_encode_result(context, &result, &options, &(seg_response){0}));
        seg_arena_rewind(context->arena, mark);
    }
}
END_TEST

START_TEST(any_bytes_make_a_valid_json_string)
{
    json_t *list = json_pack("[oo]", seg_json_text("caf\xc3\xa9\n"), seg_json_text("caf\xe9\""));
    seg_bytes text;
    assert_ok(seg_json_adopt(context, list));
    assert_ok(seg_json_dump(context, list, JSON_COMPACT, &text));
    ck_assert_str_eq((const char *)text.data, "[\"caf\xc3\xa9\\n\",\"caf?\\\"\"]\n");
}
END_TEST

START_TEST(flags_override_the_environment)
{
    static const seg_option fast = {.name = "fast", .type = SEG_OPTION_BOOLEAN};
    seg_options options;
    seg_arguments arguments;
    assert_ok(seg_options_create(
        context, (const seg_option *[]){&fast, &seg_option_max_pixels, &seg_option_ignore, nullptr},
        &options));
    setenv("TRIAL_MAX_PIXELS", "7", 1);
    setenv("TRIAL_IGNORE", "8", 1);
    assert_ok(seg_parse_environment(context, "TRIAL_", &options));
    assert_ok(seg_parse_arguments(context, (char *[]){"--fast", "a.png", "--ignore", "-1", nullptr},
                                  &options, &arguments));
    ck_assert_str_eq(arguments.operand, "a.png");
    ck_assert_int_eq(seg_options_integer(&options, &fast), 1);
    ck_assert_int_eq(seg_options_integer(&options, &seg_option_max_pixels), 7);
    ck_assert_int_eq(seg_options_integer(&options, &seg_option_ignore), -1);
    setenv("TRIAL_FAST", "very", 1);
    assert_fails(seg_parse_environment(context, "TRIAL_", &options), SEG_INVALID, "TRIAL_FAST: ");
}
END_TEST

START_TEST(many_classes_beside_255_are_not_taken_for_soft_edges)
{
    seg_label_census census = {.seen[UINT8_MAX] = true};
    seg_label_rule rule;
    memset(census.seen, true, 150);
    assert_ok(seg_decide_label_rule(context, &census, 0, &rule));
    ck_assert(!rule.binary && rule.class_count == 150);
    memset(census.seen, true, sizeof census.seen);
    assert_fails(seg_decide_label_rule(context, &census, 0, &rule), SEG_INVALID, "probabilities");
    assert_ok(seg_decide_label_rule(context, &census, SEG_MAX_CLASSES, &rule));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, tensors_come_back_aligned_and_in_place);
    tcase_add_test(tests, any_changed_or_missing_byte_of_tensors_is_noticed);
    tcase_add_test(tests, a_tensor_outside_the_file_is_refused_despite_a_right_checksum);
    tcase_add_test(tests, npy_is_read_in_place_unless_misaligned);
    tcase_add_test(tests,
                   a_png_needs_no_more_memory_than_its_header_says_and_fails_cleanly_with_less);
    tcase_add_loop_test(tests, png_filters_are_undone_as_the_standard_says, 0, SEG_ISA_COUNT);
    tcase_add_loop_test(tests, every_format_fits_its_estimate_even_for_noise, 0, 2);
    tcase_add_test(tests, any_bytes_make_a_valid_json_string);
    tcase_add_test(tests, flags_override_the_environment);
    tcase_add_test(tests, many_classes_beside_255_are_not_taken_for_soft_edges);
}
