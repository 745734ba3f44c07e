#include <math.h>

#include "core/base/numbers.h"
#include "core/base/random.h"
#include "core/cutout/cutout.h"
#include "core/cutout/hints.h"
#include "core/cutout/pieces.h"
#include "tests/unit/harness.h"

enum { BANDS = 3 };

typedef struct {
    double x, y, radius;
} disc;

typedef struct {
    const char *box, *foreground, *background, *connected;
    const uint8_t *scribbles;
} hint_texts;

static double coverage(const disc *discs, int count, int x, int y)
{
    double most = 0;
    for (int index = 0; index < count; index++) {
        const double across = x - discs[index].x;
        const double down = y - discs[index].y;
        most = fmax(most, discs[index].radius + 0.5 - sqrt(across * across + down * down));
    }
    return fmin(most, 1);
}

/* Orange discs with anti-aliased edges on a noisy blue ground. */
static seg_image draw(int width, int height, const disc *discs, int count)
{
    const int colors[2][BANDS] = {{30, 60, 120}, {230, 160, 60}};
    uint8_t *pixels = test_allocate((size_t)width * height, BANDS);
    uint8_t *value = pixels;
    seg_random random = {1};
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            const double alpha = coverage(discs, count, x, y);
            for (int band = 0; band < BANDS; band++) {
                *value++ = (uint8_t)(colors[0][band] + alpha * (colors[1][band] - colors[0][band]) +
                                     (double)(seg_random_bits(&random) & 7));
            }
        }
    }
    return (seg_image){pixels, SEG_UINT8, width, height, BANDS};
}

static seg_status try_cut(const seg_image *image, hint_texts hints, seg_cutout *cutout)
{
    static const seg_option *const table[] = {SEG_CUTOUT_OPTIONS, nullptr};
    const char *texts[] = {hints.box, hints.foreground, hints.background, hints.connected};
    seg_options options;
    assert_ok(seg_options_create(context, table, &options));
    for (size_t index = 0; index < SEG_COUNT(texts); index++) {
        if (texts[index]) {
            assert_ok(seg_options_set(context, &options, table[index]->name, texts[index]));
        }
    }
    const seg_array scribbles =
        seg_array_of(hints.scribbles, SEG_UINT8, 2, (size_t[]){image->height, image->width});
    seg_arena_set_limit(context->arena,
                        seg_arena_used(context->arena) +
                            seg_cutout_memory(image->width, image->height, &options));
    const seg_status status =
        seg_cut_out(context, image, hints.scribbles ? &scribbles : nullptr, &options, cutout);
    seg_arena_set_limit(context->arena, SIZE_MAX);
    return status;
}

static seg_cutout cut(const seg_image *image, hint_texts hints)
{
    seg_cutout cutout;
    assert_ok(try_cut(image, hints, &cutout));
    return cutout;
}

static double overlap(const seg_labels *labels, const disc *discs, int count)
{
    double both = 0;
    double either = 0;
    for (int y = 0; y < labels->height; y++) {
        for (int x = 0; x < labels->width; x++) {
            const bool truth = coverage(discs, count, x, y) >= 0.5;
            both += truth && labels->classes[y * labels->width + x];
            either += truth || labels->classes[y * labels->width + x];
        }
    }
    return both / either;
}

/* 4-connected, by a flood of its own. */
static int count_pieces(const seg_labels *labels)
{
    const int width = labels->width;
    const int cells = width * labels->height;
    uint8_t *left = seg_duplicate(context, labels->classes, cells, 1);
    int *stack = test_allocate(4 * (size_t)cells + 1, sizeof *stack);
    int pieces = 0;
    for (int seed = 0; seed < cells; seed++) {
        pieces += left[seed];
        stack[0] = seed;
        for (int size = 1; size > 0;) {
            const int cell = stack[--size];
            if (cell >= 0 && cell < cells && left[cell]) {
                left[cell] = 0;
                stack[size++] = cell - width;
                stack[size++] = cell + width;
                stack[size++] = cell % width ? cell - 1 : -1;
                stack[size++] = (cell + 1) % width ? cell + 1 : -1;
            }
        }
    }
    return pieces;
}

START_TEST(every_kind_of_hint_finds_a_disc)
{
    enum { WIDTH = 160, HEIGHT = 120 };
    const disc object = {70, 55, 30};
    const seg_image image = draw(WIDTH, HEIGHT, &object, 1);
    uint8_t (*scribbles)[WIDTH] = test_allocate(HEIGHT, WIDTH);
    memset(&scribbles[55][60], SEG_FOREGROUND, 20);
    memset(&scribbles[105][20], SEG_BACKGROUND, 120);
    const hint_texts hints[] = {
        {.box = "35,20,70,70"},
        {.box = "-50,-50,160,145"},
        {.box = "0,0,160,120"},
        {0},
        {.foreground = "70,55"},
        {.background = "140,20"},
        {.scribbles = scribbles[0]},
        {.box = "35,20,70,70", .background = "36,21", .scribbles = scribbles[0]},
        {.box = "35,20,40,70", .foreground = "98,55"},
    };
    const seg_cutout cutout = cut(&image, hints[_i]);
    ck_assert_double_gt(overlap(&cutout.labels, &object, 1), 0.98);
}

START_TEST(grey_deep_and_float_images_give_the_disc)
{
    const disc object = {40, 30, 18};
    const seg_image rgb = draw(80, 60, &object, 1);
    const size_t count = (size_t)rgb.width * rgb.height;
    uint8_t *bytes = test_allocate(count, sizeof *bytes);
    uint16_t *words = test_allocate(count, sizeof *words);
    float *floats = test_allocate(count, sizeof *floats);
    for (size_t pixel = 0; pixel < count; pixel++) {
        bytes[pixel] = ((const uint8_t *)rgb.pixels)[pixel * BANDS];
        words[pixel] = bytes[pixel] * (_i == 1 ? 257 : 2);
        floats[pixel] = bytes[pixel] * 40.F - 3000;
    }
    const void *pixels[] = {bytes, words, words, floats};
    const seg_type types[] = {SEG_UINT8, SEG_UINT16, SEG_UINT16, SEG_FLOAT32};
    const seg_image image = {pixels[_i], types[_i], rgb.width, rgb.height, 1};
    const seg_cutout cutout = cut(&image, (hint_texts){.box = "18,8,44,44"});
    ck_assert_double_gt(overlap(&cutout.labels, &object, 1), 0.98);
}

START_TEST(the_edge_is_soft_and_true_at_any_size)
{
    const int side = _i ? 1200 : 100; /* the larger is past the finest level */
    const disc object = {side / 2.0, side / 2.0, side * 0.42};
    const seg_image image = draw(side, side, &object, 1);
    const hint_texts hints = {.box = seg_format(context, "3,3,%d,%d", side - 6, side - 6)};
    const seg_cutout cutout = cut(&image, hints);
    double error = 0;
    double hard_error = 0;
    for (int pixel = 0; pixel < side * side; pixel++) {
        const double truth = coverage(&object, 1, pixel % side, pixel / side);
        error += fabs(cutout.alpha[pixel] / 255.0 - truth);
        hard_error += fabs(round(truth) - truth);
    }
    ck_assert_double_lt(error, 0.6 * hard_error);
    use_threads(2);
    ck_assert_mem_eq(cut(&image, hints).alpha, cutout.alpha, (size_t)side * side);
}

START_TEST(connected_drops_a_far_piece_unless_it_is_marked)
{
    const disc objects[] = {{40, 50, 28}, {160, 50, 22}};
    const seg_image image = draw(200, 100, objects, 2);
    hint_texts hints = {.box = "8,16,180,68"};
    seg_cutout cutout = cut(&image, hints);
    ck_assert_int_eq(count_pieces(&cutout.labels), 2);
    hints.connected = "true";
    cutout = cut(&image, hints);
    ck_assert_int_eq(count_pieces(&cutout.labels), 1);
    ck_assert_double_gt(overlap(&cutout.labels, objects, 1), 0.98);
    hints.foreground = "40,50;160,50";
    cutout = cut(&image, hints);
    ck_assert_int_eq(count_pieces(&cutout.labels), 1);
    ck_assert_double_gt(overlap(&cutout.labels, objects, 2), 0.95);
}

START_TEST(a_bridge_takes_the_cheapest_way_round_a_wall)
{
    const uint8_t marks[] = {1, 0, 2, 0, 1, /**/ 0, 0, 0, 0, 0, /**/ 0, 0, 0, 0, 0};
    const uint8_t prices[] = {1, 1, 0, 1, 1, /**/ 9, 1, 99, 1, 9, /**/ 9, 1, 1, 1, 9};
    const uint8_t joined[] = {1, 1, 0, 1, 1, /**/ 0, 1, 0, 1, 0, /**/ 0, 1, 1, 1, 0};
    uint8_t labels[sizeof marks] = {1, 0, 0, 0, 1};
    assert_ok(seg_connect_pieces(context, 5, 3, marks, prices, labels));
    ck_assert_mem_eq(labels, joined, sizeof labels);
}

/* Flat or pure noise, down to one pixel, with boxes and marks anywhere. */
START_TEST(hints_hold_on_any_image)
{
    const int sizes[][2] = {{1, 1},   {2, 1},    {1, 40},    {3, 3},
                            {31, 17}, {150, 90}, {12000, 1}, {2, 6000}};
    const int width = sizes[_i % SEG_COUNT(sizes)][0];
    const int height = sizes[_i % SEG_COUNT(sizes)][1];
    const int variant = _i / (int)SEG_COUNT(sizes);
    const size_t count = (size_t)width * height;
    seg_random random = {_i};
    uint8_t *pixels = test_allocate(count, BANDS);
    for (size_t value = 0; variant % 2 && value < count * BANDS; value++) {
        pixels[value] = seg_random_bits(&random);
    }
    uint8_t *scribbles = test_allocate(count, 1);
    for (int mark = 0; mark < 2 * (variant / 2); mark++) {
        const bool background = mark == 2 && SEG_MIN(width, height) > 3;
        scribbles[seg_random_below(&random, count)] = background ? SEG_BACKGROUND : SEG_FOREGROUND;
    }
    const char *box =
        seg_format(context, "%zu,%zu,%zu,%zu", seg_random_below(&random, width),
                   seg_random_below(&random, height), 1 + seg_random_below(&random, width),
                   1 + seg_random_below(&random, height));
    const seg_image image = {pixels, SEG_UINT8, width, height, BANDS};
    const seg_cutout cutout = cut(
        &image,
        (hint_texts){.box = _i % 3 ? box : nullptr, .connected = "true", .scribbles = scribbles});
    size_t wrong = 0;
    for (size_t pixel = 0; pixel < count; pixel++) {
        const uint8_t label = cutout.labels.classes[pixel];
        wrong += label != (cutout.alpha[pixel] >= 128);
        wrong += scribbles[pixel] && cutout.alpha[pixel] != (scribbles[pixel] == 1 ? 255 : 0);
    }
    ck_assert_uint_eq(wrong, 0);
    ck_assert_int_eq(count_pieces(&cutout.labels), 1);
}

START_TEST(background_marks_everywhere_leave_nothing)
{
    const seg_image image = draw(2, 2, nullptr, 0);
    const seg_cutout cutout = cut(&image, (hint_texts){.scribbles = (uint8_t[]){2, 2, 2, 2}});
    ck_assert_int_eq(count_pieces(&cutout.labels), 0);
}

START_TEST(bad_hints_are_named)
{
    const struct {
        hint_texts hints;
        const char *words;
    } cases[] = {
        {{.box = "0,0,2"}, "box: give 4 numbers"},
        {{.box = "0,0,0,2"}, "above 0"},
        {{.box = "2,0,5,5"}, "outside the image"},
        {{.box = "-9,0,5,5"}, "outside the image"},
        {{.foreground = "1,1,1"}, "foreground: a point has 2"},
        {{.background = "1,2"}, "background: the point 1,2 is outside"},
        {{.foreground = "1,1", .background = "1,1"}, "both"},
        {{.scribbles = (uint8_t[]){0, 0, 0, 255}}, "x=1, y=1 is 255"},
    };
    const seg_image image = draw(2, 2, nullptr, 0);
    for (size_t index = 0; index < SEG_COUNT(cases); index++) {
        seg_cutout cutout;
        assert_fails(try_cut(&image, cases[index].hints, &cutout), SEG_INVALID, cases[index].words);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_kind_of_hint_finds_a_disc, 0, 9);
    tcase_add_loop_test(tests, grey_deep_and_float_images_give_the_disc, 0, 4);
    tcase_add_loop_test(tests, the_edge_is_soft_and_true_at_any_size, 0, 2);
    tcase_add_test(tests, connected_drops_a_far_piece_unless_it_is_marked);
    tcase_add_test(tests, a_bridge_takes_the_cheapest_way_round_a_wall);
    tcase_add_loop_test(tests, hints_hold_on_any_image, 0, 48);
    tcase_add_test(tests, background_marks_everywhere_leave_nothing);
    tcase_add_test(tests, bad_hints_are_named);
}
