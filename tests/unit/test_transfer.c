#include <math.h>
#include <stdlib.h>

#include "core/base/random.h"
#include "core/image/color.h"
#include "core/image/resize.h"
#include "core/simd/dispatch.h"
#include "core/transfer/flow.h"
#include "core/transfer/transfer.h"
#include "tests/unit/harness.h"
#include "tests/unit/listed_samples.h"

enum { WIDTH = 256, HEIGHT = 192, CLASSES = 4, PATCH = 32, SCENES = 12, CELL = SEG_CELL_PIXELS };

static const seg_cell_grid grid = {WIDTH / CELL, HEIGHT / CELL};

/* In pixels: where the left and the right half of a view look. */
typedef struct {
    int x[2], y[2];
} warp;

/* An endless quilt of striped patches, each with a random direction, tint and class. What lies
 * outside the unmoved view has no counterpart to be found, and is unlabelled. */
static seg_sample view_of(uint64_t scene, warp moved)
{
    uint8_t *pixels = test_allocate(HEIGHT, sizeof(uint8_t[WIDTH][3]));
    uint8_t *classes = test_allocate(HEIGHT, WIDTH);
    for (int i = 0; i < WIDTH * HEIGHT; i++) {
        const int half = i % WIDTH >= WIDTH / 2;
        const int x = WIDTH + i % WIDTH + moved.x[half], y = HEIGHT + i / WIDTH + moved.y[half];
        seg_random random = seg_random_stream(scene, y / PATCH * WIDTH + x / PATCH);
        const uint64_t bits = seg_random_bits(&random);
        const int phase = x * (int)(bits & 3) + y * ((int)(bits >> 2 & 3) - 1);
        const int stripe = 12 * abs(phase % 16 - 8);
        for (int band = 0; band < 3; band++) {
            pixels[i * 3 + band] = 2 * (bits >> (8 + 8 * band) & 63) + stripe;
        }
        classes[i] = x / WIDTH == 1 && y / HEIGHT == 1 ? (bits >> 32) % CLASSES : SEG_UNLABELLED;
    }
    return (seg_sample){seg_format(context, "scene %d", (int)scene),
                        {pixels, SEG_UINT8, WIDTH, HEIGHT, 3},
                        {classes, WIDTH, HEIGHT}};
}

static seg_sample *make_scenes(void)
{
    seg_sample *scenes = test_allocate(SCENES, sizeof *scenes);
    for (int i = 0; i < SCENES; i++) {
        scenes[i] = view_of(i, (warp){0});
    }
    return scenes;
}

static seg_tensors build(seg_sample *scenes, size_t count, size_t size)
{
    const seg_samples samples = listed_samples(scenes, count);
    seg_tensors tensors = {0};
    assert_ok(seg_transfer_build(context, &samples,
                                 &(seg_transfer_training){CLASSES, size, nullptr}, &tensors));
    return tensors;
}

static const seg_transfer_index *index_of(seg_sample *scenes, size_t count, size_t size)
{
    const seg_tensors tensors = build(scenes, count, size);
    const seg_transfer_index *index;
    assert_ok(seg_transfer_open(context, &tensors, CLASSES, &index));
    return index;
}

static seg_transfer_result ask(const seg_transfer_index *index, seg_image image,
                               seg_transfer_query query)
{
    seg_transfer_result result;
    query.neighbours = SEG_MAX(query.neighbours, 1);
    assert_ok(seg_transfer_labels(context, index, &image, &query, &result));
    return result;
}

/* The mean probability given to the true class. */
static double agreement(seg_field probabilities, seg_labels truth)
{
    assert_ok(
        seg_resize_labels(context, &truth, probabilities.width, probabilities.height, &truth));
    double sum = 0, count = 0;
    for (int cell = 0; cell < truth.width * truth.height; cell++) {
        if (truth.classes[cell] != SEG_UNLABELLED) {
            sum += probabilities.values[cell * CLASSES + truth.classes[cell]];
            count++;
        }
    }
    return sum / count;
}

static seg_sift_pyramid pyramid_of(seg_sample sample)
{
    uint8_t *sift = test_allocate(seg_cell_count(grid), SEG_SIFT_SIZE);
    seg_sift_pyramid pyramid;
    assert_ok(seg_describe_sift(context, &sample.image, sift));
    assert_ok(seg_build_sift_pyramid(context, sift, grid, &pyramid));
    return pyramid;
}

START_TEST(a_pyramid_is_halved_by_a_binomial_filter)
{
    seg_use_isa(_i);
    const seg_sift_pyramid pyramid = pyramid_of(view_of(1, (warp){0}));
    const int weights[] = {1, 3, 3, 1}, width = grid.width / 2;
    for (int at = 0; at < width * grid.height / 2 * SEG_SIFT_SIZE; at++) {
        const int x = at / SEG_SIFT_SIZE % width, y = at / SEG_SIFT_SIZE / width;
        double mean = 0;
        for (int down = 0; down < 4; down++) {
            for (int across = 0; across < 4; across++) {
                const size_t cell = seg_nearest_cell(grid, 2 * x + across - 1, 2 * y + down - 1);
                mean += weights[down] * weights[across] / 64.0 *
                        pyramid.levels[0][cell * SEG_SIFT_SIZE + at % SEG_SIFT_SIZE];
            }
        }
        ck_assert_int_eq(pyramid.levels[1][at], lround(mean));
    }
}

static const warp known = {{3 * CELL, -2 * CELL}, {-CELL, 2 * CELL}};

START_TEST(flow_recovers_a_known_warp)
{
    const seg_sift_pyramid source = pyramid_of(view_of(1, known));
    const seg_sift_pyramid same = pyramid_of(view_of(1, (warp){0}));
    const seg_sift_pyramid other = pyramid_of(view_of(2, (warp){0}));
    seg_flow flows[] = {{.target = &other}, {.target = &same}, {.target = &source}};
    assert_ok(seg_find_flows(context, grid, &source, flows, SEG_COUNT(flows)));
    seg_labels truth = view_of(1, known).labels;
    assert_ok(seg_resize_labels(context, &truth, grid.width, grid.height, &truth));
    int exact = 0, visible = 0;
    for (int cell = 0; cell < grid.width * grid.height; cell++) {
        const int half = cell % grid.width >= grid.width / 2;
        const seg_shift found = flows[1].shifts[cell];
        if (truth.classes[cell] != SEG_UNLABELLED) {
            visible++;
            exact += found.x * CELL == known.x[half] && found.y * CELL == known.y[half];
        }
    }
    ck_assert_double_gt(exact, 0.9 * visible);
    ck_assert_float_lt(3 * flows[1].energy, flows[0].energy);
    ck_assert_float_eq(flows[2].energy, 0);
}

START_TEST(flow_is_the_same_on_every_instruction_set)
{
    const seg_sift_pyramid source = pyramid_of(view_of(0, known));
    seg_sift_pyramid targets[5];
    seg_flow together[19], alone[SEG_COUNT(targets)];
    for (size_t i = 0; i < SEG_COUNT(targets); i++) {
        targets[i] = pyramid_of(view_of(i, (warp){0}));
    }
    seg_use_isa(SEG_BASELINE);
    for (size_t i = 0; i < SEG_COUNT(targets); i++) {
        alone[i].target = &targets[i];
        assert_ok(seg_find_flows(context, grid, &source, &alone[i], 1));
    }
    for (size_t i = 0; i < SEG_COUNT(together); i++) {
        together[i].target = &targets[i % SEG_COUNT(targets)];
    }
    seg_use_isa(_i);
    use_threads(2);
    assert_ok(seg_find_flows(context, grid, &source, together, SEG_COUNT(together)));
    for (size_t i = 0; i < SEG_COUNT(together); i++) {
        const seg_flow *expected = &alone[i % SEG_COUNT(targets)];
        ck_assert_float_eq(together[i].energy, expected->energy);
        ck_assert_mem_eq(together[i].shifts, expected->shifts,
                         seg_cell_count(grid) * sizeof(seg_shift));
    }
}

/* A wave is loudest at its own scale and orientation. */
START_TEST(gist_hears_a_wave)
{
    enum { FILTERS = 32, BLOCK = SEG_GIST_SIZE / 16 };
    uint8_t *pixels = test_allocate(HEIGHT, sizeof(uint8_t[WIDTH][3])), gist[SEG_GIST_SIZE];
    for (int filter = 0; seg_use_isa(_i) && filter < FILTERS; filter += 5) {
        const double angle = M_PI * (filter % 8) / 8, frequency = 1.7 / (2 << filter / 8);
        for (int i = 0; i < WIDTH * HEIGHT; i++) {
            const int x = i % WIDTH, y = i / WIDTH;
            const double phase = frequency * (x * cos(angle) + y * sin(angle));
            memset(pixels + (size_t)3 * i, (int)(128 + 60 * sin(phase)), 3);
        }
        assert_ok(
            seg_describe_gist(context, &(seg_image){pixels, SEG_UINT8, WIDTH, HEIGHT, 3}, gist));
        const uint8_t *inner = gist + (size_t)5 * BLOCK;
        for (int other = 0; other < FILTERS; other++) {
            ck_assert(other == filter || inner[other] < inner[filter]);
        }
    }
}

START_TEST(labels_follow_the_warp)
{
    const seg_transfer_index *index = index_of(make_scenes(), SCENES, 0);
    const seg_sample photo = view_of(7, known);
    const seg_transfer_result warped = ask(index, photo.image, (seg_transfer_query){0});
    const seg_transfer_result still =
        ask(index, photo.image, (seg_transfer_query){.unwarped = true});
    const seg_transfer_result blended =
        ask(index, photo.image, (seg_transfer_query){.neighbours = 99});
    seg_field prior;
    assert_ok(seg_transfer_location_prior(context, index, &prior));
    ck_assert_str_eq(warped.name, "scene 7");
    ck_assert_double_gt(agreement(warped.probabilities, photo.labels), 0.85);
    ck_assert_double_gt(agreement(blended.probabilities, photo.labels), 0.85);
    ck_assert_double_lt(agreement(still.probabilities, photo.labels), 0.5);
    ck_assert_double_lt(agreement(prior, photo.labels), 0.5);
}

START_TEST(an_image_need_not_retrieve_itself)
{
    seg_sample *scenes = make_scenes();
    scenes[4].image = view_of(3, (warp){{2, 2}, {1, 1}}).image; /* the next frame of a video */
    const seg_transfer_index *index = index_of(scenes, SCENES, 0);
    const seg_image image = scenes[3].image;
    ck_assert_str_eq(ask(index, image, (seg_transfer_query){0}).name, "scene 3");
    ck_assert_str_eq(ask(index, image, (seg_transfer_query){.skip_name = "scene 3"}).name,
                     "scene 4");
    const char *far = ask(index, image, (seg_transfer_query){.skip_near_duplicates = true}).name;
    ck_assert(strcmp(far, "scene 3") != 0 && strcmp(far, "scene 4") != 0);
}

START_TEST(no_labels_or_no_entries_say_nothing)
{
    seg_sample scene = view_of(0, (warp){0});
    const seg_labels truth = view_of(0, (warp){0}).labels;
    const seg_transfer_query skip = {.skip_name = scene.name};
    const seg_transfer_result skipped = ask(index_of(&scene, 1, 0), scene.image, skip);
    ck_assert_double_eq_tol(agreement(skipped.probabilities, truth), 1. / CLASSES, 1e-6);
    memset(scene.labels.classes, SEG_UNLABELLED, (size_t)WIDTH * HEIGHT);
    const seg_transfer_result blank =
        ask(index_of(&scene, 1, 0), scene.image, (seg_transfer_query){0});
    ck_assert_double_eq_tol(agreement(blank.probabilities, truth), 1. / CLASSES, 1e-6);
}

START_TEST(clusters_are_balanced_and_average_similar_scenes)
{
    seg_sample scenes[SCENES];
    for (int i = 0; i < SCENES; i++) {
        scenes[i] = view_of(i % 3, (warp){{i / 3, i / 3}, {0, 0}});
        memset(scenes[i].labels.classes, i < 3 ? 3 : i % 3, (size_t)WIDTH * HEIGHT);
    }
    const seg_transfer_result result =
        ask(index_of(scenes, SCENES, 3), scenes[4].image, (seg_transfer_query){0});
    ck_assert_double_eq_tol(agreement(result.probabilities, scenes[4].labels), 0.75, 0.02);
    ck_assert_double_eq_tol(agreement(result.probabilities, scenes[0].labels), 0.25, 0.02);

    const seg_transfer_index *uneven = index_of(scenes, SCENES, 5);
    size_t total = 0;
    for (size_t entry = 0; entry < seg_transfer_size(uneven); entry++) {
        const size_t count = seg_transfer_entry_at(uneven, entry).image_count;
        ck_assert(count == 2 || count == 3);
        total += count;
    }
    ck_assert_uint_eq(total, SCENES);
}

START_TEST(a_blank_is_unfamiliar)
{
    const seg_transfer_index *index = index_of(make_scenes(), SCENES, 0);
    const seg_image blank = {(uint8_t[]){9}, SEG_UINT8, 1, 1, 1};
    ck_assert(ask(index, blank, (seg_transfer_query){0}).unfamiliar);
    ck_assert(!ask(index, view_of(99, (warp){0}).image, (seg_transfer_query){0}).unfamiliar);
}

START_TEST(any_size_type_and_bands_match_within_the_estimate)
{
    const seg_transfer_index *index = index_of(make_scenes(), SCENES, 0);
    seg_image image = view_of(5, (warp){0}).image;
    const seg_range dim = {0, 4095};
    assert_ok(seg_convert_image(context, &image, dim, _i ? SEG_UINT16 : SEG_FLOAT32, 8, &image));
    assert_ok(seg_resize_image(context, &image, 701, 333, &image));
    seg_arena_set_limit(context->arena,
                        seg_arena_used(context->arena) + seg_transfer_memory(index, 701, 333, 1));
    ck_assert_str_eq(ask(index, image, (seg_transfer_query){0}).name, "scene 5");
}

START_TEST(threads_do_not_change_the_index)
{
    seg_sample *scenes = make_scenes();
    const seg_tensors alone = build(scenes, SCENES, 4);
    use_threads(3);
    const seg_tensors shared = build(scenes, SCENES, 4);
    assert_same_tensors(&alone, &shared);
}

START_TEST(damaged_tensors_are_refused)
{
    const seg_tensors tensors = build(make_scenes(), SCENES, 4);
    const seg_transfer_index *index;
    assert_fails(seg_transfer_open(context, &tensors, CLASSES + 1, &index), SEG_INVALID,
                 "transfer.frequencies");
    for (seg_tensor *tensor = tensors.first; tensor; tensor = tensor->next) {
        for (int axis = 0; axis < tensor->array.rank; axis++) {
            tensor->array.shape[axis]--;
            assert_fails(seg_transfer_open(context, &tensors, CLASSES, &index), SEG_INVALID,
                         "transfer.");
            tensor->array.shape[axis]++;
        }
    }
    *(uint32_t *)seg_tensors_find(&tensors, "transfer.image_counts")->data = UINT32_MAX;
    assert_fails(seg_transfer_open(context, &tensors, CLASSES, &index), SEG_INVALID,
                 "does not fit");
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_pyramid_is_halved_by_a_binomial_filter, 0, SEG_ISA_COUNT);
    tcase_add_test(tests, flow_recovers_a_known_warp);
    tcase_add_loop_test(tests, flow_is_the_same_on_every_instruction_set, 0, SEG_ISA_COUNT);
    tcase_add_loop_test(tests, gist_hears_a_wave, 0, SEG_ISA_COUNT);
    tcase_add_test(tests, labels_follow_the_warp);
    tcase_add_test(tests, an_image_need_not_retrieve_itself);
    tcase_add_test(tests, no_labels_or_no_entries_say_nothing);
    tcase_add_test(tests, clusters_are_balanced_and_average_similar_scenes);
    tcase_add_test(tests, a_blank_is_unfamiliar);
    tcase_add_loop_test(tests, any_size_type_and_bands_match_within_the_estimate, 0, 2);
    tcase_add_test(tests, threads_do_not_change_the_index);
    tcase_add_test(tests, damaged_tensors_are_refused);
}
