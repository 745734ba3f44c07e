#include "core/train/fitting.h"
#include "core/train/split.h"
#include "core/train/windows.h"
#include "proto/files/sample_store.h"
#include "tests/unit/harness.h"

enum { WIDTH = 64, HEIGHT = 48, PIXELS = WIDTH * HEIGHT, CLASSES = 3, RARE = 2 };

typedef struct {
    bool has_horizon; /* or else stripes that fall anywhere */
    size_t rare_in;   /* the first image with a pixel of the rare class */
    size_t more_rare; /* the images after it that have one too */
    size_t first_labelled;
} recipe;

/* Each image is filled with its own index. */
static seg_status draw(seg_context *own, void *data, size_t index, seg_sample *sample)
{
    const recipe *plan = data;
    uint8_t *pixels = seg_allocate(own, PIXELS, 1);
    uint8_t *labels = seg_allocate(own, PIXELS, 1);
    memset(pixels, (int)index, PIXELS);
    for (size_t pixel = 0; pixel < PIXELS; pixel++) {
        labels[pixel] = plan->has_horizon ? pixel / WIDTH > 20 + index % 5
                                          : (pixel % WIDTH + 13 * index) / 20 % 2;
    }
    labels[0] = index - plan->rare_in <= plan->more_rare ? RARE : labels[0];
    if (index < plan->first_labelled) {
        memset(labels, SEG_UNLABELLED, PIXELS);
    }
    *sample = (seg_sample){"drawn", {pixels, SEG_UINT8, WIDTH, HEIGHT, 1}, {labels, WIDTH, HEIGHT}};
    return SEG_OK;
}

static seg_sample load(const seg_samples *samples, size_t index)
{
    seg_sample sample;
    assert_ok(samples->load(context, samples->data, index, &sample));
    return sample;
}

static int source_index(const seg_samples *samples, size_t index)
{
    return *(const uint8_t *)load(samples, index).image.pixels;
}

static seg_split split_of(const seg_samples *samples)
{
    seg_inventory inventory;
    seg_split split;
    assert_ok(seg_take_inventory(context, samples, CLASSES, nullptr, &inventory));
    assert_ok(seg_split_samples(context, samples, &inventory, &split));
    return split;
}

START_TEST(only_sets_with_a_layout_are_rescaled)
{
    const seg_samples samples = {20, draw, &(recipe){.has_horizon = _i}};
    seg_inventory inventory;
    seg_input input;
    assert_ok(seg_take_inventory(context, &samples, CLASSES, nullptr, &inventory));
    assert_ok(seg_choose_input(context, &inventory, SEG_SCALE_AUTO, 0, &input));
    ck_assert_int_eq(input.width, _i ? WIDTH : 0);

    const seg_image shape = seg_working_shape(&input, 10 * HEIGHT, 10 * WIDTH);
    ck_assert_int_eq(shape.width, _i ? HEIGHT : 10 * HEIGHT);
    ck_assert_int_eq(shape.height, _i ? WIDTH : 10 * WIDTH);
}
END_TEST

START_TEST(every_image_is_on_one_side_and_no_class_leaves_training)
{
    enum { COUNT = 40 };
    const seg_samples samples = {COUNT, draw, &(recipe){true, .rare_in = _i}};
    const seg_split split = split_of(&samples);
    ck_assert_int_eq(split.held_out, SEG_VALIDATION_IMAGES);
    ck_assert_int_eq(split.validation.count, 5);

    int uses[COUNT] = {0};
    for (size_t index = 0; index < split.validation.count; index++) {
        ck_assert_int_ne(source_index(&split.validation, index), _i);
        uses[source_index(&split.validation, index)]++;
    }
    for (size_t index = 0; index < split.training.count; index++) {
        uses[source_index(&split.training, index)]++;
    }
    for (int index = 0; index < COUNT; index++) {
        ck_assert_int_eq(uses[index], 1);
    }
}
END_TEST

START_TEST(a_few_images_share_out_their_pixels)
{
    const seg_samples samples = {3, draw, &(recipe){true, .rare_in = 1}};
    const seg_split split = split_of(&samples);
    ck_assert_int_eq(split.held_out, SEG_VALIDATION_TILES);

    const uint8_t *training = load(&split.training, 1).labels.classes;
    const uint8_t *validation = load(&split.validation, 1).labels.classes;
    int held_out = 0;
    for (int pixel = 0; pixel < PIXELS; pixel++) {
        ck_assert((training[pixel] == SEG_UNLABELLED) != (validation[pixel] == SEG_UNLABELLED));
        held_out += validation[pixel] != SEG_UNLABELLED;
    }
    ck_assert(held_out > PIXELS / 6 && held_out < PIXELS / 4);
    ck_assert_int_eq(training[0], RARE);
}
END_TEST

START_TEST(a_class_in_three_images_is_validated)
{
    const seg_samples samples = {40, draw, &(recipe){true, .rare_in = _i, .more_rare = 2}};
    const seg_split split = split_of(&samples);
    int found = 0;
    for (size_t index = 0; index < split.validation.count; index++) {
        found += load(&split.validation, index).labels.classes[0] == RARE;
    }
    ck_assert_int_eq(found, 1);
    ck_assert_int_eq(split.training.count + split.validation.count, samples.count);
}
END_TEST

START_TEST(images_without_labels_are_left_out)
{
    const seg_samples samples = {40, draw, &(recipe){true, .first_labelled = 37}};
    const seg_split split = split_of(&samples);
    ck_assert_int_eq(split.held_out, SEG_VALIDATION_TILES);
    ck_assert_int_eq(split.training.count, 3);
    ck_assert_int_eq(source_index(&split.training, 0), 37);
    ck_assert_int_eq(source_index(&split.validation, 2), 39);
}
END_TEST

/* Noise about 1,000, a marker over a third of the image, and a few pixels of a bright class. */
static seg_status draw_measurements(seg_context *own, void *data, size_t index, seg_sample *sample)
{
    SEG_TRY(draw(own, data, index, sample));
    float *values = seg_allocate(own, PIXELS, sizeof *values);
    for (size_t pixel = 0; pixel < PIXELS; pixel++) {
        sample->labels.classes[pixel] = pixel < 40 ? RARE : pixel % 2;
        values[pixel] = pixel < 40 ? 2000 - pixel : pixel % 3 == 0 ? -9999.F : 1000.F + pixel % 50;
    }
    sample->image = (seg_image){values, SEG_FLOAT32, WIDTH, HEIGHT, 1};
    return SEG_OK;
}

START_TEST(markers_are_brought_near_but_a_rare_class_is_not)
{
    const seg_samples samples = {4, draw_measurements, &(recipe){0}};
    seg_inventory inventory;
    seg_input input;
    seg_samples fitted;
    assert_ok(seg_take_inventory(context, &samples, CLASSES, nullptr, &inventory));
    assert_ok(seg_choose_input(context, &inventory, SEG_SCALE_KEEP, 0, &input));
    assert_ok(seg_fit_samples(context, &samples, &input, &fitted));
    const float *values = load(&fitted, 0).image.pixels;
    ck_assert_float_eq(values[0], 2000);
    ck_assert_float_eq(values[41], 1041);
    ck_assert_float_eq(values[42], 500);
}
END_TEST

/* One pixel of each class. */
static seg_status draw_classes(seg_context *own, [[maybe_unused]] void *data, size_t index,
                               seg_sample *sample)
{
    uint16_t *values = seg_allocate(own, WIDTH, sizeof *values);
    uint8_t *labels = seg_allocate(own, WIDTH, 1);
    for (int pixel = 0; pixel < WIDTH; pixel++) {
        values[pixel] = 100 + index;
        labels[pixel] = pixel;
    }
    *sample = (seg_sample){"drawn", {values, SEG_UINT16, WIDTH, 1, 1}, {labels, WIDTH, 1}};
    return SEG_OK;
}

START_TEST(ranges_are_found_among_many_images_of_many_classes)
{
    const seg_samples samples = {3000, draw_classes, nullptr};
    seg_inventory inventory;
    seg_input input;
    assert_ok(seg_take_inventory(context, &samples, WIDTH, nullptr, &inventory));
    assert_ok(seg_choose_input(context, &inventory, SEG_SCALE_KEEP, 0, &input));
    ck_assert_float_eq(input.ranges[0].black, 100);
    ck_assert_float_eq(input.ranges[0].white, 3099);
}
END_TEST

static seg_status count_and_draw(seg_context *own, void *loads, size_t index, seg_sample *sample)
{
    ++*(int *)loads;
    return draw(own, &(recipe){true, .rare_in = 0}, index, sample);
}

START_TEST(samples_past_the_memory_budget_come_from_disk_or_are_loaded_again)
{
    enum { COUNT = 6, IN_MEMORY = 2, ROOM_FOR_ONE = 2 * PIXELS + 256 };
    int loads = 0;
    const seg_samples source = {COUNT, count_and_draw, &loads};
    seg_samples stored = source;
    seg_sample_store *store;
    assert_ok(seg_sample_store_create(context, (size_t)IN_MEMORY * ROOM_FOR_ONE,
                                      _i ? "/var/tmp/samples" : nullptr, nullptr, &store));
    assert_ok(seg_store_samples(context, store, &stored));
    loads = 0;
    for (size_t index = 0; index < COUNT; index++) {
        const seg_sample sample = load(&stored, index), original = load(&source, index);
        ck_assert_str_eq(sample.name, original.name);
        ck_assert_mem_eq(sample.image.pixels, original.image.pixels, PIXELS);
        ck_assert_mem_eq(sample.labels.classes, original.labels.classes, PIXELS);
    }
    ck_assert_int_eq(loads - COUNT, _i ? 0 : COUNT - IN_MEMORY);
}
END_TEST

/* Two bands hold each pixel's place. The right half is unlabelled. */
static seg_status draw_places(seg_context *own, [[maybe_unused]] void *data,
                              [[maybe_unused]] size_t index, seg_sample *sample)
{
    uint16_t (*places)[2] = seg_allocate(own, PIXELS, sizeof *places);
    uint8_t *labels = seg_allocate(own, PIXELS, 1);
    for (int pixel = 0; pixel < PIXELS; pixel++) {
        places[pixel][0] = pixel % WIDTH;
        places[pixel][1] = pixel / WIDTH;
        labels[pixel] = pixel % WIDTH < WIDTH / 2 ? pixel % CLASSES : SEG_UNLABELLED;
    }
    *sample =
        (seg_sample){"drawn", {places, SEG_UINT16, WIDTH, HEIGHT, 2}, {labels, WIDTH, HEIGHT}};
    return SEG_OK;
}

START_TEST(windows_of_large_images_hold_each_label_once)
{
    enum { COUNT = 2, SIDE = 20, LABELLED_WINDOWS = 2 * 3 };
    const bool large = _i;
    seg_samples samples = {COUNT, draw_places, nullptr};
    assert_ok(seg_cut_into_windows(context, PIXELS - large, SIDE, &samples));
    ck_assert_int_eq(samples.count, large ? COUNT * LABELLED_WINDOWS : COUNT);

    int uses[PIXELS] = {0};
    for (size_t index = 0; index < samples.count; index++) {
        const seg_sample window = load(&samples, index);
        const uint16_t *places = window.image.pixels;
        ck_assert_int_le(window.image.width, large ? SIDE : WIDTH);
        ck_assert_int_le(window.image.height, large ? SIDE : HEIGHT);
        for (size_t pixel = 0; pixel < (size_t)window.image.width * window.image.height; pixel++) {
            const int place = places[2 * pixel + 1] * WIDTH + places[2 * pixel];
            uses[place] += window.labels.classes[pixel] == place % CLASSES;
        }
    }
    for (int pixel = 0; pixel < PIXELS; pixel++) {
        ck_assert_int_eq(uses[pixel], pixel % WIDTH < WIDTH / 2 ? COUNT : 0);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, windows_of_large_images_hold_each_label_once, 0, 2);
    tcase_add_loop_test(tests, only_sets_with_a_layout_are_rescaled, 0, 2);
    tcase_add_loop_test(tests, every_image_is_on_one_side_and_no_class_leaves_training, 2, 7);
    tcase_add_test(tests, a_few_images_share_out_their_pixels);
    tcase_add_loop_test(tests, a_class_in_three_images_is_validated, 0, 9);
    tcase_add_test(tests, images_without_labels_are_left_out);
    tcase_add_test(tests, ranges_are_found_among_many_images_of_many_classes);
    tcase_add_test(tests, markers_are_brought_near_but_a_rare_class_is_not);
    tcase_add_loop_test(tests, samples_past_the_memory_budget_come_from_disk_or_are_loaded_again, 0,
                        2);
}
