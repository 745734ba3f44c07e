/* How a photo is fitted to what a model was trained on. */
#include "core/base/numbers.h"
#include "core/segment/input.h"
#include "tests/unit/harness.h"

static const struct {
    seg_type type;
    float greatest, white;
} scales[] = {
    {SEG_UINT16, 3000, 4095},
    {SEG_FLOAT32, 0.9F, 1},
    {SEG_FLOAT32, 1.05F, 1.05F},
    {SEG_FLOAT32, 240, 255},
};

START_TEST(bytes_take_the_scale_of_the_training_images)
{
    const seg_input input = {.bands = 1,
                             .type = scales[_i].type,
                             .has_ranges = true,
                             .ranges = {{0, scales[_i].greatest}}};
    const uint8_t bytes[] = {0, 51, 255};
    seg_image image = {bytes, SEG_UINT8, SEG_COUNT(bytes), 1, 1};
    assert_ok(seg_fit_input(context, &input, &image, &image));
    for (int pixel = 0; pixel < image.width; pixel++) {
        ck_assert_double_eq_tol(seg_element(image.pixels, image.type, pixel) / scales[_i].white,
                                bytes[pixel] / 255., 1e-3);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, bytes_take_the_scale_of_the_training_images, 0, SEG_COUNT(scales));
}
