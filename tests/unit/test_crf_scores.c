#include <math.h>

#include "core/base/random.h"
#include "tests/unit/crf_scene.h"
#include "tests/unit/harness.h"

static void *random_elements(seg_random *random, const seg_scores *scores, size_t count)
{
    enum { HALF_ONE = 0x3c00 };
    void *data = test_allocate(count, seg_type_size(scores->type));
    for (size_t index = 0; index < count; index++) {
        const double value = fmax(seg_random_uniform(random, -0.1, 1), 0);
        if (scores->kind == SEG_MASK) {
            ((uint8_t *)data)[index] =
                value > 0 ? seg_random_below(random, scores->channels) : SEG_UNLABELLED;
        } else if (scores->type == SEG_UINT8) {
            ((uint8_t *)data)[index] = (uint8_t)(value * UINT8_MAX);
        } else if (scores->type == SEG_FLOAT32) {
            ((float *)data)[index] = (float)value;
        } else if (scores->type == SEG_FLOAT64) {
            ((double *)data)[index] = value;
        } else {
            ((uint16_t *)data)[index] = (uint16_t)(value * HALF_ONE);
        }
    }
    return data;
}

/* Lays the axes out in a random order, or in the usual one, at times upside down. */
static void lay_out(seg_random *random, seg_scores *scores)
{
    const int sizes[] = {scores->channels, scores->width, scores->height, scores->depth};
    ptrdiff_t *strides[] = {&scores->channel_stride, &scores->x_stride, &scores->y_stride,
                            &scores->z_stride};
    const int orders[][4] = {{0, 1, 2, 3}, {1, 2, 3, 0}, {3, 2, 1, 0}};
    const int *order = orders[seg_random_below(random, 3)];
    ptrdiff_t count = 1;
    for (int place = 0; place < 4; place++) {
        *strides[order[place]] = count;
        count *= sizes[order[place]];
    }
    scores->data = random_elements(random, scores, count);
    if (seg_random_below(random, 4) == 0) {
        scores->data = (const char *)scores->data +
                       (scores->height - 1) * scores->y_stride * seg_type_size(scores->type);
        scores->y_stride *= -1;
    }
}

static int random_side(seg_random *random, int most)
{
    return 1 + (int)seg_random_below(random, most);
}

START_TEST(any_view_reads_as_its_definition)
{
    const seg_type types[] = {SEG_UINT8, SEG_UINT16, SEG_FLOAT16, SEG_FLOAT32, SEG_FLOAT64};
    const int channels[] = {1, 2, 3, 4, 19};
    seg_random random = {1};
    for (int trial = 0; trial < 120; trial++) {
        seg_crf crf = {.width = random_side(&random, trial % 7 ? 20 : 150),
                       .height = random_side(&random, 9),
                       .depth = trial % 3 ? 1 : 3};
        const bool resampled = seg_random_below(&random, 2);
        seg_scores *scores = &crf.scores;
        *scores = (seg_scores){.kind = trial % 4,
                               .type = types[trial % 5],
                               .width = resampled ? random_side(&random, 2 * crf.width) : crf.width,
                               .height = resampled ? random_side(&random, 12) : crf.height,
                               .depth = resampled ? random_side(&random, 4) : crf.depth,
                               .channels = channels[seg_random_below(&random, 5)],
                               .mask_confidence = 0.7F};
        if (scores->kind == SEG_MASK) {
            scores->channels++;
        }
        if (scores->kind == SEG_MASK ||
            (scores->kind != SEG_PROBABILITIES && scores->type == SEG_UINT16)) {
            scores->type = SEG_UINT8;
        }
        lay_out(&random, scores);
        const double error = error_from_exact(&crf);
        ck_assert_msg(error < 2e-5, "trial %d is off by %g", trial, error);
    }
}
END_TEST

START_TEST(score_labels_come_before_the_bias_and_infinities_are_logits)
{
    float logits[] = {1, 0, -INFINITY, -INFINITY, 0, INFINITY, 2, 2, 0};
    seg_crf crf = make_crf_scene(3, 1, 1, 3)->crf;
    crf.scores.data = logits;
    crf.bias = (float[]){0, 30, 0};
    const seg_crf_result result = run_crf(&crf);
    ck_assert_mem_eq(result.score_labels, ((uint8_t[]){0, 2, 0}), 3);
    ck_assert_mem_eq(result.labels, ((uint8_t[]){1, 2, 1}), 3);
}
END_TEST

START_TEST(bad_elements_are_named)
{
    crf_scene *scene = make_crf_scene(140, 70, 1, 3);
    seg_crf *crf = &scene->crf;
    const seg_crf_result result = {.labels = test_allocate(scene->pixels, 1)};
    use_threads(1);
    crf->scores.kind = SEG_PROBABILITIES;
    assert_fails(seg_crf_infer(context, crf, &result), SEG_INVALID, "`logits`");
    crf->scores.kind = SEG_LOGITS;
    scene->logits[(66 * 140 + 139) * 3 + 2] = NAN;
    assert_fails(seg_crf_infer(context, crf, &result), SEG_INVALID,
                 "NaN at x=139, y=66, channel 2");
    crf->scores = (seg_scores){
        (uint8_t[]){0, 3}, SEG_UINT8,     SEG_MASK,      .width = 2,    .height = 1,
        .depth = 1,        .channels = 3, .x_stride = 1, .y_stride = 2, .mask_confidence = 0.7F};
    assert_fails(seg_crf_infer(context, crf, &result), SEG_INVALID, "class 3 at x=1, y=0");
    scene->kernels[1].guide.pixels = scene->logits;
    scene->kernels[1].guide.type = SEG_FLOAT32;
    assert_fails(seg_crf_infer(context, crf, &result), SEG_INVALID, "image: NaN at x=139");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, any_view_reads_as_its_definition);
    tcase_add_test(tests, score_labels_come_before_the_bias_and_infinities_are_logits);
    tcase_add_test(tests, bad_elements_are_named);
}
