#include <math.h>

#include "core/base/numbers.h"
#include "core/simd/dispatch.h"
#include "tests/unit/crf_scene.h"
#include "tests/unit/exact_crf.h"
#include "tests/unit/harness.h"

/* What the lattice's kernel, which is not quite a Gaussian, costs in a marginal on average. */
constexpr double lattice_error = 0.01;

static const int shapes[][4] = {{1, 1, 1, 2},   {1, 37, 1, 3},   {41, 1, 1, 4},
                                {23, 19, 1, 2}, {29, 14, 1, 11}, {133, 5, 1, 21},
                                {6, 70, 1, 5},  {13, 9, 1, 255}, {11, 7, 5, 6}};

START_TEST(marginals_match_the_exact_mean_field)
{
    const int *shape = shapes[_i];
    crf_scene *scene = make_crf_scene(shape[0], shape[1], shape[2], shape[3]);
    for (scene->crf.iterations = 1; scene->crf.iterations <= 5; scene->crf.iterations += 4) {
        ck_assert_double_lt(error_from_exact(&scene->crf), lattice_error);
    }
}
END_TEST

START_TEST(every_normalization_and_compatibility_matches)
{
    enum { CLASSES = 5 };
    crf_scene *scene = make_crf_scene(21, 17, 1, CLASSES);
    for (int index = 0; index < 2; index++) {
        seg_crf_kernel *kernel = &scene->kernels[index];
        kernel->normalization = _i % 4;
        kernel->compatibility = _i / 4;
        kernel->costs = random_floats((size_t)CLASSES * CLASSES, -1, 0.3);
        kernel->weight *= kernel->normalization == SEG_NORMALIZE_NONE ? 0.003F : 1;
    }
    /* A lattice loses mass to missing vertices, which only normalising makes up for. */
    const bool normalized = scene->kernels[0].normalization != SEG_NORMALIZE_NONE;
    ck_assert_double_lt(error_from_exact(&scene->crf),
                        normalized ? lattice_error : 2 * lattice_error);
}
END_TEST

START_TEST(discounted_shading_matches)
{
    crf_scene *scene = make_crf_scene(25, 18, 1, 4);
    const double *plain = exact_marginals(&scene->crf);
    scene->kernels[1].shading_discount = 0.9F;
    ck_assert_double_lt(error_from_exact(&scene->crf), lattice_error);

    const double *discounted = exact_marginals(&scene->crf);
    double change = 0;
    for (int index = 0; index < 25 * 18 * 4; index++) {
        change += fabs(discounted[index] - plain[index]) / 2 / (25 * 18);
    }
    ck_assert_double_gt(change, 2 * lattice_error);
}
END_TEST

START_TEST(spatial_kernels_of_any_width_match)
{
    const float sigmas[] = {1e-30F, 0.5F, 1, 4.1F, 6, 1e6F};
    crf_scene *scene = make_crf_scene(31, 18, 1, 3);
    scene->kernels[0].sigma[0] = scene->kernels[0].sigma[1] = sigmas[_i];
    scene->kernels[1].weight = 0;
    ck_assert_double_lt(error_from_exact(&scene->crf), lattice_error);
}
END_TEST

START_TEST(a_tiny_sigma_leaves_each_pixel_alone_or_is_refused)
{
    crf_scene *scene = make_crf_scene(19, 15, 1, 3);
    scene->kernels[0].weight = 0;
    scene->kernels[1].sigma[0] = scene->kernels[1].sigma[1] = 1e-4F;
    ck_assert_double_lt(error_from_exact(&scene->crf), 0.002);
    scene->kernels[1].band_sigma[1] = 1e-9F;
    assert_fails(seg_crf_infer(context, &scene->crf, &(seg_crf_result){0}), SEG_INVALID,
                 "too small");
    scene->kernels[1].band_sigma[1] = 0;
    assert_fails(seg_crf_infer(context, &scene->crf, &(seg_crf_result){0}), SEG_INVALID, "above 0");
}
END_TEST

START_TEST(guides_and_features_of_any_size_match)
{
    const int counts[] = {1, 2, 4, SEG_USUAL_BANDS};
    const int count = counts[_i];
    crf_scene *scene = make_crf_scene(22, 13, 1, 4);
    seg_crf_kernel *kernel = &scene->kernels[1];
    const float *values = random_floats(scene->pixels * count, -1, 1);
    kernel->guide = (seg_image){values, SEG_FLOAT32, 22, 13, count};
    for (int band = 0; band < count; band++) {
        kernel->band_sigma[band] = 0.5F + (float)band;
    }
    ck_assert_double_lt(error_from_exact(&scene->crf), 2 * lattice_error);
    *kernel = (seg_crf_kernel){.kind = SEG_KERNEL_FEATURES,
                               .features = values,
                               .feature_count = count,
                               .feature_stride = (ptrdiff_t)scene->pixels,
                               .pixel_stride = 1,
                               .weight = 1};
    ck_assert_double_lt(error_from_exact(&scene->crf), 2 * lattice_error);
}
END_TEST

START_TEST(a_start_and_a_bias_match)
{
    crf_scene *scene = make_crf_scene(27, 22, 1, 4);
    const seg_scores start = seg_scores_of_field(
        &(seg_field){random_floats((size_t)7 * 5 * 4, 0, 1), 7, 5, 4}, SEG_PROBABILITIES);
    scene->crf.start = &start;
    scene->crf.bias = random_floats(4, -1, 1);
    scene->crf.iterations = 2;
    ck_assert_double_lt(error_from_exact(&scene->crf), lattice_error);
    scene->crf.kernel_count = 0;
    ck_assert_double_lt(error_from_exact(&scene->crf), 0.001);
}
END_TEST

/* Many tiles and regions, with weights strong enough for labels to drop out and blocks to rest. */
static crf_scene *make_large_scene(int classes)
{
    crf_scene *scene = make_crf_scene(301, 150, 1, classes);
    scene->kernels[0].weight = 3;
    scene->kernels[1].weight = 10;
    scene->crf.iterations = 6;
    return scene;
}

static void assert_same_marginals(const crf_scene *scene, seg_crf_result a, seg_crf_result b,
                                  double tolerance)
{
    double largest = 0;
    for (size_t index = 0; index < scene->pixels * scene->crf.scores.channels; index++) {
        largest = fmax(largest, fabsf(a.marginals[index] - b.marginals[index]));
    }
    ck_assert_double_le(largest, tolerance);
}

START_TEST(shortcuts_agree_with_whole_steps)
{
    crf_scene *scene = make_large_scene(_i ? 21 : 2);
    const seg_crf_result whole = run_crf(&scene->crf);
    const seg_crf_result brief = {.labels = test_allocate(scene->pixels, 1)};
    assert_ok(seg_crf_infer(context, &scene->crf, &brief));
    ck_assert(memcmp(brief.labels, whole.labels, scene->pixels) == 0);

    seg_crf step = scene->crf;
    assert_ok(seg_crf_build_filters(context, &step, &step.filters));
    step.iterations = 0;
    const seg_crf_result stepped = run_crf(&step);
    const seg_scores start = seg_scores_of_field(
        &(seg_field){stepped.marginals, step.width, step.height, step.scores.channels},
        SEG_PROBABILITIES);
    step.start = &start;
    step.iterations = 1;
    for (int iteration = 0; iteration < scene->crf.iterations; iteration++) {
        assert_ok(seg_crf_infer(context, &step, &stepped));
    }
    assert_same_marginals(scene, whole, stepped, 0.05);
}
END_TEST

START_TEST(threads_change_nothing_and_instruction_sets_little)
{
    const crf_scene *scene = _i ? make_crf_scene(140, 70, 9, 3) : make_large_scene(7);
    const seg_crf_result alone = run_crf(&scene->crf);
    use_threads(3);
    assert_same_marginals(scene, alone, run_crf(&scene->crf), 0);
    for (seg_isa isa = SEG_BASELINE; isa < SEG_ISA_COUNT && seg_use_isa(isa); isa++) {
        assert_same_marginals(scene, alone, run_crf(&scene->crf), 0.05);
    }
}
END_TEST

START_TEST(memory_stays_within_the_estimate_and_any_limit)
{
    crf_scene *scene = make_large_scene(11);
    const float *noise = random_floats(scene->pixels * 3, 0, 255);
    for (size_t index = 0; index < scene->pixels * 3; index++) {
        ((uint8_t *)scene->kernels[1].guide.pixels)[index] = (uint8_t)noise[index];
        scene->kernels[1].band_sigma[index % 3] = _i ? 3 : 40;
    }
    scene->crf.iterations = 2;
    const size_t used = seg_arena_used(context->arena);
    const size_t estimate = seg_crf_memory(&scene->crf, 1);
    seg_arena_set_limit(context->arena, used + estimate);
    assert_ok(seg_crf_infer(context, &scene->crf, &(seg_crf_result){0}));
    const size_t needed = seg_arena_peak(context->arena) - used;
    ck_assert_uint_lt(estimate, 4 * needed);
    for (size_t limit = 0; limit < needed * 9 / 10; limit += needed / 7) {
        seg_arena_set_limit(context->arena, used + limit);
        ck_assert_int_eq(seg_crf_infer(context, &scene->crf, &(seg_crf_result){0}), SEG_NO_MEMORY);
        ck_assert_uint_eq(seg_arena_used(context->arena), used);
    }
}
END_TEST

START_TEST(it_stops_when_cancelled)
{
    static atomic_bool cancel = true;
    context->cancel = &cancel;
    ck_assert_int_eq(seg_crf_infer(context, &make_crf_scene(9, 9, 1, 2)->crf, &(seg_crf_result){0}),
                     SEG_CANCELLED);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, marginals_match_the_exact_mean_field, 0, SEG_COUNT(shapes));
    tcase_add_loop_test(tests, every_normalization_and_compatibility_matches, 0, 12);
    tcase_add_loop_test(tests, spatial_kernels_of_any_width_match, 0, 6);
    tcase_add_test(tests, a_tiny_sigma_leaves_each_pixel_alone_or_is_refused);
    tcase_add_loop_test(tests, guides_and_features_of_any_size_match, 0, 4);
    tcase_add_test(tests, discounted_shading_matches);
    tcase_add_test(tests, a_start_and_a_bias_match);
    tcase_add_loop_test(tests, shortcuts_agree_with_whole_steps, 0, 2);
    tcase_add_loop_test(tests, threads_change_nothing_and_instruction_sets_little, 0, 2);
    tcase_add_loop_test(tests, memory_stays_within_the_estimate_and_any_limit, 0, 2);
    tcase_add_test(tests, it_stops_when_cancelled);
}
