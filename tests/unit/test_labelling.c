#include "core/base/random.h"
#include "core/discrete/contrast.h"
#include "core/discrete/labelling.h"
#include "core/discrete/superpixels.h"
#include "tests/unit/harness.h"

enum { WIDTH = 61, HEIGHT = 47, PIXELS = WIDTH * HEIGHT, CLASSES = 3, STRAY = 2 };

/* A bright disc, class 1, on class 0. */
static int truth(int pixel)
{
    const int x = pixel % WIDTH - 30;
    const int y = pixel / WIDTH - 22;
    return x * x + y * y < 15 * 15;
}

static seg_field disc_colors(void)
{
    const seg_field colors = {test_allocate(PIXELS, sizeof(float)), WIDTH, HEIGHT, 1};
    for (int pixel = 0; pixel < PIXELS; pixel++) {
        colors.values[pixel] = (float)truth(pixel);
    }
    return colors;
}

/* The costs are noisy, and the first pixel is sure of a class that no other has. */
static const uint8_t *label_disc(seg_labelling_settings settings, int *errors)
{
    const seg_image guide = {disc_colors().values, SEG_FLOAT32, WIDTH, HEIGHT, 1};
    const seg_field costs = {test_allocate(PIXELS, CLASSES * sizeof(float)), WIDTH, HEIGHT,
                             CLASSES};
    seg_random random = {3};
    for (int at = 0; at < PIXELS * CLASSES; at++) {
        costs.values[at] =
            (float)(seg_random_uniform(&random, 0, 2.5) + (at % CLASSES != truth(at / CLASSES)));
    }
    costs.values[STRAY] = -30;
    seg_labels labels = {test_allocate(PIXELS, 1), WIDTH, HEIGHT};
    settings.superpixel_size = 8;
    seg_arena_set_limit(context->arena, seg_arena_used(context->arena) +
                                            seg_labelling_bytes(WIDTH, HEIGHT, CLASSES, &settings));
    assert_ok(seg_label_pixels(context, &guide, &costs, &settings, &labels));
    seg_arena_set_limit(context->arena, SIZE_MAX);
    *errors = 0;
    for (int pixel = 0; pixel < PIXELS; pixel++) {
        *errors += labels.classes[pixel] != truth(pixel);
    }
    return labels.classes;
}

START_TEST(each_solver_removes_the_noise)
{
    int errors = 0;
    label_disc((seg_labelling_settings){_i, .weight = 0}, &errors);
    ck_assert_int_gt(errors, PIXELS / 5);
    ck_assert_int_eq(label_disc((seg_labelling_settings){_i, .weight = 1}, &errors)[0], STRAY);
    ck_assert_int_le(errors, 4);
}
END_TEST

START_TEST(a_label_cost_removes_a_stray_class)
{
    int errors = 0;
    ck_assert_int_eq(
        label_disc((seg_labelling_settings){.weight = 1, .label_cost = 50}, &errors)[0], 0);
    ck_assert_int_le(errors, 3);
}
END_TEST

START_TEST(superpixels_alone_remove_the_noise)
{
    int errors = 0;
    label_disc((seg_labelling_settings){.superpixel_weight = 3}, &errors);
    ck_assert_int_lt(errors, PIXELS / 100);
}
END_TEST

START_TEST(superpixels_share_out_the_pixels_and_follow_edges)
{
    const seg_field colors = disc_colors();
    seg_cliques cliques;
    assert_ok(seg_find_superpixels(context, &colors, 8, &cliques));
    int *seen = test_allocate(PIXELS, sizeof *seen);
    ck_assert_int_eq(cliques.starts[cliques.count], PIXELS);
    for (size_t clique = 0; clique < cliques.count; clique++) {
        for (int at = cliques.starts[clique]; at < cliques.starts[clique + 1]; at++) {
            ck_assert_int_eq(seen[cliques.members[at]]++, 0);
            ck_assert_int_eq(truth(cliques.members[at]),
                             truth(cliques.members[cliques.starts[clique]]));
        }
    }
}
END_TEST

START_TEST(weights_fall_with_contrast_and_distance)
{
    /* Three of the six edges have a difference, so twice the mean of the squares is one of them. */
    const seg_field colors = {(float[]){0, 0, 0, 7}, 2, 2, 1};
    const seg_graph grid = seg_grid_graph(2, 2, 8);
    float weights[16];
    seg_contrast_weights(&colors, &grid, 2, weights);
    ck_assert_double_eq_tol(weights[SEG_RIGHT], 2, 1e-4);
    ck_assert_double_eq_tol(weights[SEG_DOWN_RIGHT], 2 / M_E / M_SQRT2, 1e-4);
    ck_assert_double_eq_tol(weights[4 + SEG_DOWN], 2 / M_E, 1e-4);
    ck_assert_double_eq_tol(weights[4 + SEG_DOWN_LEFT], 2 / M_SQRT2, 1e-4);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_solver_removes_the_noise, 0, SEG_LABELLING_TRWS + 1);
    tcase_add_test(tests, a_label_cost_removes_a_stray_class);
    tcase_add_test(tests, superpixels_alone_remove_the_noise);
    tcase_add_test(tests, superpixels_share_out_the_pixels_and_follow_edges);
    tcase_add_test(tests, weights_fall_with_contrast_and_distance);
}
