/* Training and prediction, on images of bright discs. */
#include "core/base/numbers.h"
#include "core/base/random.h"
#include "core/image/color.h"
#include "core/image/resize.h"
#include "core/net/net.h"
#include "core/net/trainer.h"
#include "tests/unit/harness.h"

enum { SAMPLES = 6, WIDTH = 62, HEIGHT = 47, STEPS = 60, RADIUS = 9, DISC_SPACING = 37 };

static seg_sample draw_discs(int width, int height, int bands, uint64_t seed)
{
    seg_random random = {seed};
    uint8_t *pixels = test_allocate((size_t)width * height, bands);
    uint8_t *classes = test_allocate((size_t)width * height, 1);
    const int left = seg_random_below(&random, DISC_SPACING),
              top = seg_random_below(&random, DISC_SPACING);
    for (int pixel = 0; pixel < width * height; pixel++) {
        const int x = (pixel % width + left) % DISC_SPACING - DISC_SPACING / 2;
        const int y = (pixel / width + top) % DISC_SPACING - DISC_SPACING / 2;
        classes[pixel] = x * x + y * y < RADIUS * RADIUS;
        for (int band = 0; band < bands; band++) {
            pixels[pixel * bands + band] =
                30 + 140 * classes[pixel] + seg_random_below(&random, 40);
        }
    }
    return (seg_sample){
        "discs", {pixels, SEG_UINT8, width, height, bands}, {classes, width, height}};
}

static seg_status load_sample([[maybe_unused]] seg_context *unused, void *data, size_t index,
                              seg_sample *sample)
{
    *sample = ((const seg_sample *)data)[index];
    return SEG_OK;
}

static seg_sample *samples_of(const seg_net_training *training)
{
    return training->samples->data;
}

static seg_net_training disc_training(int bands, int steps)
{
    seg_sample *list = test_allocate(SAMPLES, sizeof *list);
    for (int index = 0; index < SAMPLES; index++) {
        list[index] = draw_discs(WIDTH, HEIGHT, bands, index);
    }
    const seg_samples samples = {SAMPLES, load_sample, list};
    return (seg_net_training){seg_duplicate(context, &samples, 1, sizeof samples), .classes = 2,
                              .steps = steps};
}

static seg_tensors train(const seg_net_training *training)
{
    seg_tensors tensors = {0};
    assert_ok(seg_net_train(context, training, &tensors, &(seg_curve){0}));
    return tensors;
}

static seg_field predict(const seg_tensors *tensors, const seg_image *image)
{
    const seg_net *net;
    seg_field logits;
    assert_ok(seg_net_open(context, tensors, &net));
    assert_ok(seg_net_predict(context, net, image, &logits));
    return logits;
}

/* Of the discs, when they are class `label`. */
static double disc_iou(const seg_tensors *tensors, int width, int height, int label)
{
    const seg_sample sample = draw_discs(width, height, 3, 99);
    seg_field logits = predict(tensors, &sample.image);
    assert_ok(seg_resize_field(context, &logits, width, height, &logits));
    double both = 0, either = 0;
    for (size_t pixel = 0; pixel < (size_t)width * height; pixel++) {
        const float *own = logits.values + pixel * logits.channels;
        const bool found = own[label] > own[1 - label];
        both += found && sample.labels.classes[pixel];
        either += found || sample.labels.classes[pixel];
    }
    return both / either;
}

static bool same_tensors(const seg_tensors *one, const seg_tensors *other)
{
    for (const seg_tensor *tensor = one->first; tensor; tensor = tensor->next) {
        const size_t bytes = seg_array_count(&tensor->array) * seg_type_size(tensor->array.type);
        if (memcmp(tensor->array.data, seg_tensors_find(other, tensor->name)->data, bytes) != 0) {
            return false;
        }
    }
    return true;
}

START_TEST(it_learns_and_can_be_fine_tuned)
{
    seg_net_training training = disc_training(3, STEPS);
    training.validation = training.samples;
    seg_tensors tensors = {0};
    seg_curve curve;
    assert_ok(seg_net_train(context, &training, &tensors, &curve));
    const seg_curve_point last = curve.points[curve.count - 1];
    ck_assert_int_eq(last.step, STEPS);
    ck_assert_float_lt(last.loss, curve.points[0].loss / 3);
    ck_assert_float_gt(last.mean_iou, 85);
    ck_assert_double_gt(disc_iou(&tensors, 61, 45, 1), 0.85);
    ck_assert_double_gt(disc_iou(&tensors, 2701, 70, 1), 0.85); /* in tiles */
    ck_assert_double_gt(disc_iou(&tensors, 70, 1403, 1), 0.85);

    /* Two steps suffice only if the weights carry over, with the classes swapped. */
    for (int index = 0; index < SAMPLES; index++) {
        for (int pixel = 0; pixel < WIDTH * HEIGHT; pixel++) {
            samples_of(&training)[index].labels.classes[pixel] ^= 1;
        }
    }
    training = (seg_net_training){training.samples, .classes = 3, .steps = 2, .initial = &tensors,
                                  .initial_classes = (int[]){1, 0, -1}};
    const seg_tensors tuned = train(&training);
    ck_assert_double_gt(disc_iou(&tuned, WIDTH, HEIGHT, 0), 0.7);
}
END_TEST

START_TEST(it_learns_from_scribbles_on_mixed_sizes)
{
    const seg_net_training training = disc_training(3, STEPS);
    seg_sample *samples = samples_of(&training);
    samples[0] = draw_discs(1, 1, 3, 0);
    samples[1] = draw_discs(150, 20, 3, 0);
    memset(samples[2].labels.classes, SEG_UNLABELLED, (size_t)WIDTH * HEIGHT);
    for (int index = 3; index < SAMPLES; index++) {
        for (int pixel = 0; pixel < WIDTH * HEIGHT; pixel++) {
            samples[index].labels.classes[pixel] |= pixel / WIDTH % 12 ? SEG_UNLABELLED : 0;
        }
    }
    const seg_tensors tensors = train(&training);
    ck_assert_double_gt(disc_iou(&tensors, WIDTH, HEIGHT, 1), 0.75);
}
END_TEST

static seg_status keep_first([[maybe_unused]] seg_context *own, void *data,
                             const seg_tensors *checkpoint)
{
    seg_context *keeper = ((void **)data)[0];
    seg_tensors *kept = ((void **)data)[1];
    for (const seg_tensor *tensor = kept->first ? nullptr : checkpoint->first; tensor;
         tensor = tensor->next) {
        seg_array copy = tensor->array;
        copy.data =
            seg_duplicate(keeper, copy.data, seg_array_count(&copy), seg_type_size(copy.type));
        SEG_TRY(seg_tensors_add(keeper, kept, tensor->name, copy));
    }
    return SEG_OK;
}

START_TEST(resuming_on_more_threads_gives_the_same_bytes)
{
    seg_context keeper = {.arena = seg_arena_create(0)};
    seg_tensors checkpoint = {0}, whole = {0}, resumed = {0};
    seg_curve whole_curve, resumed_curve;
    seg_net_training training = disc_training(3, 50);
    void *destination[] = {&keeper, &checkpoint};
    training.checkpoints = (seg_net_checkpoints){keep_first, destination};
    assert_ok(seg_net_train(context, &training, &whole, &whole_curve));
    ck_assert_int_eq(*(const int32_t *)seg_tensors_find(&checkpoint, "checkpoint.position")->data,
                     25);

    use_threads(2);
    training.resume = &checkpoint;
    assert_ok(seg_net_train(context, &training, &resumed, &resumed_curve));
    ck_assert(same_tensors(&whole, &resumed));
    ck_assert_mem_eq(whole_curve.points, resumed_curve.points,
                     whole_curve.count * sizeof *whole_curve.points);

    training.steps++;
    assert_fails(seg_net_train(context, &training, &resumed, &resumed_curve), SEG_INVALID,
                 "checkpoint");
    seg_arena_destroy(keeper.arena);
}
END_TEST

START_TEST(the_seed_matters)
{
    seg_net_training training = disc_training(1, 1);
    const seg_tensors first = train(&training);
    training.seed++;
    const seg_tensors second = train(&training);
    ck_assert(!same_tensors(&first, &second));
}
END_TEST

static void assert_near(seg_field one, seg_field other, float tolerance)
{
    int differing = 0;
    for (int index = 0; index < one.width * one.height * one.channels; index++) {
        differing += !(fabsf(one.values[index] - other.values[index]) <= tolerance);
    }
    ck_assert_int_eq(differing, 0);
}

START_TEST(any_size_type_and_bands_fit_the_estimate)
{
    static const int cases[][3] = {{1, 1, 1}, {3, 130, 8}, {1290, 5, 2}};
    const int width = cases[_i][0], height = cases[_i][1], bands = cases[_i][2];
    const seg_net_training training = disc_training(bands, 2);
    const seg_tensors tensors = train(&training);
    const seg_image image = draw_discs(width, height, bands, 1).image;
    const seg_net *net;
    assert_ok(seg_net_open(context, &tensors, &net));
    seg_context limited = {.arena = seg_arena_create(0)};
    seg_arena_set_limit(limited.arena, seg_net_memory(net, width, height, 1));
    seg_field logits;
    ck_assert_int_eq(seg_net_predict(&limited, net, &image, &logits), SEG_OK);
    ck_assert_int_eq(logits.width, SEG_DIVIDE_UP(width, SEG_NET_STRIDE));
    ck_assert_int_eq(logits.height, SEG_DIVIDE_UP(height, SEG_NET_STRIDE));

    use_threads(2);
    assert_near(predict(&tensors, &image), logits, 0);
    seg_image converted;
    assert_ok(seg_convert_image(context, &image, seg_type_range(SEG_UINT8), SEG_UINT16, bands,
                                &converted));
    assert_near(predict(&tensors, &converted), logits, 1e-3F);
    assert_ok(seg_convert_image(context, &image, seg_type_range(SEG_UINT8), SEG_FLOAT32, bands,
                                &converted));
    assert_near(predict(&tensors, &converted), logits, 1e-3F);
    *(float *)converted.pixels = NAN;
    assert_near(predict(&tensors, &converted), logits, 1e3F);

    converted.bands = 3;
    assert_fails(seg_net_predict(context, net, &converted, &logits), SEG_INVALID, "3 bands");
    seg_arena_destroy(limited.arena);
}
END_TEST

/* How much the mean brightness of the discs varies from crop to crop, in deviations. */
static double disc_brightness_range(const seg_net_training *training)
{
    seg_trainer *trainer = test_allocate(1, sizeof *trainer);
    assert_ok(seg_trainer_start(context, training, trainer));
    seg_plan *plan = &trainer->plan;
    plan->narrow = false;
    plan->batch = 1;
    seg_pass pass;
    assert_ok(seg_pass_create(context, plan, &pass));
    uint8_t *labels = test_allocate(plan->height, plan->width);
    double least = INFINITY, greatest = -INFINITY;
    seg_random random = {1};
    for (int trial = 0; trial < 50; trial++) {
        assert_ok(seg_draw_crops(context, &trainer->cropping, &random, &pass, labels));
        double sum = 0, count = 0;
        for (int pixel = 0; pixel < plan->height * plan->width; pixel++) {
            sum += labels[pixel] == 1 ? ((const float *)pass.outputs[SEG_IMAGE_LAYER])[pixel] : 0;
            count += labels[pixel] == 1;
        }
        least = fmin(least, sum / count);
        greatest = fmax(greatest, sum / count);
    }
    return greatest - least;
}

START_TEST(crops_are_relit_only_as_much_as_the_samples_are)
{
    const seg_net_training training = disc_training(1, 1);
    ck_assert_double_lt(disc_brightness_range(&training), 0.5);
    uint8_t *pixels = (uint8_t *)samples_of(&training)->image.pixels;
    for (int pixel = 0; pixel < WIDTH * HEIGHT; pixel++) {
        pixels[pixel] += 45;
    }
    ck_assert_double_gt(disc_brightness_range(&training), 1.3);
}
END_TEST

START_TEST(bad_samples_are_named)
{
    const seg_net_training training = disc_training(3, 1);
    seg_sample *samples = samples_of(&training);
    seg_tensors tensors = {0};
    seg_curve curve;
    samples[1].labels.classes[5] = 2;
    assert_fails(seg_net_train(context, &training, &tensors, &curve), SEG_INVALID,
                 "discs has the label 2");
    for (int index = 0; index < SAMPLES; index++) {
        memset(samples[index].labels.classes, SEG_UNLABELLED, (size_t)WIDTH * HEIGHT);
    }
    assert_fails(seg_net_train(context, &training, &tensors, &curve), SEG_INVALID, "is labelled");
    samples[1].image.bands = 1;
    assert_fails(seg_net_train(context, &training, &tensors, &curve), SEG_INVALID, "1 bands");
}
END_TEST

START_TEST(a_damaged_layer_table_is_refused_or_runs)
{
    const seg_net_training training = disc_training(3, 1);
    const seg_tensors tensors = train(&training);
    const seg_array *table = seg_tensors_find(&tensors, "net.layers");
    const int32_t values[] = {INT32_MIN, -1, 0, 1, 2, 3, 16, INT32_MAX};
    seg_random random = {4};
    int refused = 0;
    for (int trial = 0; trial < 60; trial++) {
        int32_t *entry = (int32_t *)table->data + seg_random_below(&random, seg_array_count(table));
        const int32_t original = *entry;
        *entry = values[seg_random_below(&random, SEG_COUNT(values))];
        const size_t mark = seg_arena_used(context->arena);
        const seg_net *net;
        const seg_status status = seg_net_open(context, &tensors, &net);
        if (status == SEG_OK) {
            assert_ok(
                seg_net_predict(context, net, &samples_of(&training)->image, &(seg_field){0}));
        } else {
            ck_assert_int_eq(status, SEG_INVALID);
            refused++;
        }
        seg_arena_rewind(context->arena, mark);
        *entry = original;
    }
    ck_assert_int_gt(refused, 30);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, it_learns_and_can_be_fine_tuned);
    tcase_add_test(tests, it_learns_from_scribbles_on_mixed_sizes);
    tcase_add_test(tests, resuming_on_more_threads_gives_the_same_bytes);
    tcase_add_test(tests, the_seed_matters);
    tcase_add_loop_test(tests, any_size_type_and_bands_fit_the_estimate, 0, 3);
    tcase_add_test(tests, crops_are_relit_only_as_much_as_the_samples_are);
    tcase_add_test(tests, bad_samples_are_named);
    tcase_add_test(tests, a_damaged_layer_table_is_refused_or_runs);
}
