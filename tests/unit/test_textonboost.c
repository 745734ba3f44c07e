#include <math.h>

#include "core/base/numbers.h"
#include "core/base/random.h"
#include "core/image/color.h"
#include "core/image/resize.h"
#include "core/simd/dispatch.h"
#include "core/textonboost/layout.h"
#include "tests/unit/harness.h"
#include "tests/unit/listed_samples.h"

enum { SIDE = 96, PATCH = 32, CLASSES = 3, ROUNDS = 30, SCENES = 3 };

static seg_image noise(int width, int height, int bands)
{
    seg_random random = {7};
    uint8_t *pixels = test_allocate((size_t)width * height, bands);
    for (int i = 0; i < width * height * bands; i++) {
        pixels[i] = seg_random_bits(&random);
    }
    return (seg_image){pixels, SEG_UINT8, width, height, bands};
}

/* Patches of equal mean: flat, striped across or striped down. Only the last band shows them. */
static seg_sample stripes(uint64_t seed, int bands)
{
    uint8_t *pixels = test_allocate(SIDE, (size_t)SIDE * bands),
            *classes = test_allocate(SIDE, SIDE);
    seg_random grain = {seed};
    for (int i = 0; i < SIDE * SIDE; i++) {
        const int x = i % SIDE, y = i / SIDE;
        seg_random patch = seg_random_stream(seed, y / PATCH * SIDE + x / PATCH);
        classes[i] = seg_random_below(&patch, CLASSES);
        for (int band = 0; band < bands; band++) {
            const double wave =
                classes[i] && band == bands - 1 ? sin(0.6 * (classes[i] == 1 ? x : y)) : 0;
            pixels[i * bands + band] =
                (uint8_t)(128 + 80 * wave + seg_random_uniform(&grain, -9, 9));
        }
    }
    return (seg_sample){"stripes", {pixels, SEG_UINT8, SIDE, SIDE, bands}, {classes, SIDE, SIDE}};
}

static seg_status train(seg_sample *scenes, size_t count, int classes, int rounds,
                        seg_tensors *tensors)
{
    const seg_samples samples = listed_samples(scenes, count);
    *tensors = (seg_tensors){0};
    return seg_textonboost_train(context,
                                 &(seg_textonboost_training){&samples, classes, rounds, 1, nullptr},
                                 tensors, &(seg_curve){0});
}

static const seg_textonboost *trained(seg_sample *scenes, size_t count, int classes, int rounds)
{
    seg_tensors tensors;
    const seg_textonboost *classifier;
    assert_ok(train(scenes, count, classes, rounds, &tensors));
    assert_ok(seg_textonboost_open(context, &tensors, &classifier));
    return classifier;
}

static double accuracy(const seg_textonboost *classifier, seg_sample sample)
{
    seg_field logits;
    assert_ok(seg_textonboost_predict(context, classifier, &sample.image, &logits));
    assert_ok(seg_resize_field(context, &logits, SIDE, SIDE, &logits));
    double right = 0;
    for (int i = 0; i < SIDE * SIDE; i++, logits.values += logits.channels) {
        int best = 0;
        for (int label = 1; label < logits.channels; label++) {
            best = logits.values[label] > logits.values[best] ? label : best;
        }
        right += best == sample.labels.classes[i];
    }
    return right / (SIDE * SIDE);
}

/* A derivative of a Gaussian that ends at three sigmas, scaled to its sigma. */
static double reference_tap(int offset, int sigma, int order)
{
    double total = 0, variance = 0;
    for (int i = -3 * sigma; i <= 3 * sigma; i++) {
        const double square = (double)i * i / sigma / sigma;
        total += exp(-square / 2);
        variance += exp(-square / 2) * square;
    }
    const double z = (double)offset / sigma;
    return exp(-z * z / 2) / total * (order == 0 ? 1 : order == 1 ? z : z * z - variance / total);
}

static double reference_filter(seg_image image, int x, int y, int channel, int sigma, int across,
                               int down)
{
    double sum = 0;
    for (int j = -3 * sigma; j <= 3 * sigma; j++) {
        const double weight = reference_tap(j, sigma, down);
        for (int i = -3 * sigma; i <= 3 * sigma; i++) {
            const int at = SEG_CLAMP(y + j, 0, image.height - 1) * image.width +
                           SEG_CLAMP(x + i, 0, image.width - 1);
            const uint8_t *rgb = (const uint8_t *)image.pixels + (size_t)3 * at;
            const double mean = (rgb[0] + rgb[1] + rgb[2]) / 3.;
            sum +=
                weight * reference_tap(i, sigma, across) * (channel ? rgb[channel] - mean : mean);
        }
    }
    return sum / UINT8_MAX;
}

START_TEST(filters_match_their_definitions)
{
    const seg_image image = noise(44, 20, 3);
    seg_filtering filtering;
    assert_ok(seg_start_filtering(context, &image, 3, &filtering));
    for (int row = 0; seg_use_isa(_i) && row < filtering.height; row += 3) {
        const int site = row * 7 / 3, x = site * SEG_SITE_SPACING, y = row * SEG_SITE_SPACING;
        const float *response = seg_filter_row(&filtering, row, 0) + site;
        for (int i = 0; i < seg_filter_count(3); i++, response += filtering.stride) {
            const double expected =
                i < 4   ? reference_filter(image, x, y, 0, 1 << i, 2, 0) +
                              reference_filter(image, x, y, 0, 1 << i, 0, 2)
                : i < 8 ? reference_filter(image, x, y, 0, 2 << (i - 4) / 2, 1 - i % 2, i % 2)
                        : reference_filter(image, x, y, (i - 8) % 3, 1 << (i - 8) / 3, 0, 0);
            ck_assert_double_eq_tol(*response, expected, 1e-5);
        }
    }
}

typedef struct {
    seg_textons textons;
    seg_texture_maps maps;
    seg_random random;
    int cells;
} box_check;

static int reference_sum(const box_check *check, seg_feature box, int x, int y)
{
    const seg_texture_maps *maps = &check->maps;
    const int strength = box.channel - check->textons.count;
    int sum = 0;
    for (int j = y + box.top; j < y + box.bottom; j++) {
        for (int i = x + box.left; i < x + box.right; i++) {
            const int row = SEG_CLAMP(j, 0, maps->height - 1),
                      column = SEG_CLAMP(i, 0, maps->width - 1);
            sum += strength < 0 ? 0 : seg_map_row(maps, SEG_SITES_PER_CELL + strength, row)[column];
            for (int site = 0; site < SEG_SITES_PER_CELL; site++) {
                sum += seg_map_row(maps, site, row)[column] == box.channel;
            }
        }
    }
    return sum;
}

static seg_status check_boxes([[maybe_unused]] seg_context *unused, void *data,
                              const seg_tile *tile)
{
    box_check *check = data;
    check->cells += tile->width * tile->height;
    for (int channel = 0; channel < seg_channel_count(&check->textons); channel++) {
        const int left = (int)seg_random_below(&check->random, 3) * 27 - SEG_LAYOUT_REACH;
        const int top = (int)seg_random_below(&check->random, 3) * 27 - SEG_LAYOUT_REACH;
        const seg_feature box = {channel, left, top, left + 10, top + 10};
        const int x = channel % 2 * (tile->width - 1), y = channel / 2 % 2 * (tile->height - 1);
        ck_assert_int_eq(seg_box_sum(tile, box, x, y),
                         reference_sum(check, box, tile->left + x, tile->top + y));
    }
    return SEG_OK;
}

START_TEST(box_sums_match_counting_across_tiles)
{
    seg_sample sample = {.image = noise(530, 521, 1)};
    const seg_samples samples = listed_samples(&sample, 1);
    box_check check = {0};
    seg_use_isa(_i);
    assert_ok(seg_learn_textons(context, &(seg_textonboost_training){.samples = &samples},
                                &check.textons));
    assert_ok(seg_map_texture(context, &check.textons, &sample.image, &check.maps));
    assert_ok(seg_visit_tiles(context, &check.textons, &sample.image, check_boxes, &check));
    ck_assert_int_eq(check.cells, (intmax_t)133 * 131);
}

/* Each instruction set takes its own number of bands and of classes. */
START_TEST(scribbles_teach_textures)
{
    const int bands = (int[]){1, 8, 3}[_i], classes = (int[]){CLASSES, 20, CLASSES}[_i];
    seg_use_isa(_i);
    seg_sample scenes[SCENES];
    for (int i = 0; i < SCENES; i++) {
        scenes[i] = stripes(i, bands);
        for (int pixel = 0; pixel < SIDE * SIDE; pixel++) {
            if ((pixel % SIDE + pixel / SIDE) % PATCH > 2) {
                scenes[i].labels.classes[pixel] = SEG_UNLABELLED;
            }
        }
    }
    ck_assert_double_gt(accuracy(trained(scenes, SCENES, classes, ROUNDS), stripes(9, bands)),
                        0.85);
}

START_TEST(doubtful_labels_give_doubtful_logits)
{
    seg_sample blank = stripes(0, 1);
    blank.image.pixels = test_allocate(SIDE, SIDE);
    for (int i = 0; i < SIDE * SIDE; i++) {
        blank.labels.classes[i] = (i + i / SIDE) % 2;
    }
    seg_field logits;
    assert_ok(
        seg_textonboost_predict(context, trained(&blank, 1, CLASSES, 0), &blank.image, &logits));
    for (int cell = 0; cell < logits.width * logits.height; cell++, logits.values += CLASSES) {
        ck_assert_float_eq_tol(logits.values[0], logits.values[1], 1);
        ck_assert_float_lt(logits.values[2], logits.values[0] - 3);
    }
}

START_TEST(any_size_and_type_is_predicted_within_the_estimate)
{
    seg_sample scene = stripes(1, 3);
    const seg_textonboost *classifier = trained(&scene, 1, CLASSES, ROUNDS);
    const double expected = accuracy(classifier, scene);
    for (seg_type type = SEG_UINT16; type <= SEG_FLOAT32; type += SEG_FLOAT32 - SEG_UINT16) {
        assert_ok(seg_convert_image(context, &scene.image, seg_image_range(&scene.image), type, 3,
                                    &scene.image));
        ck_assert_double_eq_tol(accuracy(classifier, scene), expected, 0.005);
    }
    ((float *)scene.image.pixels)[0] = NAN;
    ((float *)scene.image.pixels)[999] = INFINITY;
    static const int sizes[][2] = {{1, 1}, {601, 3}, {2, 777}, {SIDE, SIDE}};
    for (size_t i = 0; i < SEG_COUNT(sizes); i++) {
        seg_image image;
        seg_field logits;
        seg_arena_set_limit(context->arena, SIZE_MAX);
        assert_ok(seg_resize_image(context, &scene.image, sizes[i][0], sizes[i][1], &image));
        seg_arena_set_limit(context->arena,
                            seg_arena_used(context->arena) +
                                seg_textonboost_memory(classifier, image.width, image.height, 1));
        assert_ok(seg_textonboost_predict(context, classifier, &image, &logits));
        ck_assert_int_eq(logits.width, (image.width + 3) / 4);
        ck_assert_float_finite(logits.values[logits.width * logits.height * CLASSES - 1]);
    }
}

START_TEST(threads_do_not_change_the_classifier)
{
    seg_sample scenes[] = {stripes(1, 3), stripes(2, 3)};
    seg_tensors alone, shared;
    assert_ok(train(scenes, SEG_COUNT(scenes), CLASSES, ROUNDS, &alone));
    use_threads(3);
    assert_ok(train(scenes, SEG_COUNT(scenes), CLASSES, ROUNDS, &shared));
    assert_same_tensors(&alone, &shared);
}

START_TEST(bad_input_is_refused)
{
    seg_sample scenes[] = {stripes(1, 3), stripes(2, 1)};
    seg_tensors tensors;
    assert_fails(train(scenes, 2, CLASSES, ROUNDS, &tensors), SEG_INVALID, "1 bands");
    memset(scenes[1].labels.classes, SEG_UNLABELLED, (size_t)SIDE * SIDE);
    assert_fails(train(scenes + 1, 1, CLASSES, ROUNDS, &tensors), SEG_INVALID, "no pixel");

    const seg_textonboost *classifier;
    assert_ok(train(scenes, 1, CLASSES, ROUNDS, &tensors));
    for (seg_tensor *tensor = tensors.first; tensor; tensor = tensor->next) {
        for (int axis = 0; axis < 2; axis++) {
            tensor->array.shape[axis]--;
            assert_fails(seg_textonboost_open(context, &tensors, &classifier), SEG_INVALID,
                         "textonboost.");
            tensor->array.shape[axis]++;
        }
    }
    int32_t *split = (int32_t *)seg_tensors_find(&tensors, "textonboost.splits")->data;
    for (size_t field = 0; field < sizeof(seg_feature) / sizeof *split; field++) {
        split[field] += 1000;
        assert_fails(seg_textonboost_open(context, &tensors, &classifier), SEG_INVALID, "range");
        split[field] -= 1000;
    }
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, filters_match_their_definitions, 0, SEG_ISA_COUNT);
    tcase_add_loop_test(tests, box_sums_match_counting_across_tiles, 0, SEG_ISA_COUNT);
    tcase_add_loop_test(tests, scribbles_teach_textures, 0, SEG_ISA_COUNT);
    tcase_add_test(tests, doubtful_labels_give_doubtful_logits);
    tcase_add_test(tests, any_size_and_type_is_predicted_within_the_estimate);
    tcase_add_test(tests, threads_do_not_change_the_classifier);
    tcase_add_test(tests, bad_input_is_refused);
}
