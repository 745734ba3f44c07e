#include "core/segment/input.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/image/resize.h"

/* Training zooms by more than this, so resampling would only blur. */
constexpr double TOLERATED_ZOOM = 1.15;

/* How far past a band's range, as a share of it, values are left alone. */
constexpr double RANGE_MARGIN = 0.5;

seg_image seg_working_shape(const seg_input *input, int width, int height)
{
    seg_image shape = {
        .type = input->type, .width = width, .height = height, .bands = input->bands};
    const double area = (double)input->width * input->height;
    const double zoom = sqrt(area / width / height);
    if (seg_input_rescales(input) && fmax(zoom, 1 / zoom) > TOLERATED_ZOOM) {
        shape.width = (int)fmax(1, fmin(area, round(width * zoom)));
        shape.height = (int)fmax(1, fmin(area, round(height * zoom)));
    }
    return shape;
}

static bool is_grey_or_rgb(int bands)
{
    return bands == 1 || bands == 3;
}

bool seg_bands_convert(int bands, int other)
{
    return bands == other || (is_grey_or_rgb(bands) && is_grey_or_rgb(other));
}

/* A model of 12 bits in 16 takes 4,095 for white. Floats that overshoot 1 are not 8-bit values. */
static float white_in_training(const seg_input *input)
{
    enum { FAIR_PART = 16 };
    float greatest = 0;
    for (int band = 0; band < input->bands; band++) {
        greatest = fmaxf(greatest, input->ranges[band].white);
    }
    const float usual = seg_usual_white(greatest);
    return greatest > 1 && greatest * FAIR_PART < usual ? greatest : usual;
}

/* The values of `image` that become the black and white of the input's type. */
static seg_range range_to_convert(const seg_input *input, const seg_image *image)
{
    const seg_range full = seg_type_range(input->type);
    if (image->type == input->type) {
        return full;
    }
    seg_range range = seg_image_range(image);
    if (input->has_ranges) {
        range.white =
            range.black + (range.white - range.black) * full.white / white_in_training(input);
    }
    return range;
}

/* `pixels` may be the image's own. */
static void limit_values(const seg_input *input, const seg_image *image, void *pixels)
{
    float lows[SEG_MAX_BANDS], highs[SEG_MAX_BANDS];
    const size_t bands = image->bands, count = bands * image->width * image->height;
    for (size_t band = 0; band < bands; band++) {
        const seg_range range = input->ranges[band];
        const double margin = RANGE_MARGIN * ((double)range.white - range.black);
        lows[band] = (float)(range.black - margin);
        highs[band] = (float)(range.white + margin);
    }
    for (size_t first = 0; first < count; first += bands) {
        for (size_t band = 0; band < bands; band++) {
            if (image->type == SEG_UINT16) {
                const float value = ((const uint16_t *)image->pixels)[first + band];
                ((uint16_t *)pixels)[first + band] = SEG_CLAMP(value, lows[band], highs[band]);
            } else {
                const float value = ((const float *)image->pixels)[first + band];
                ((float *)pixels)[first + band] = SEG_CLAMP(value, lows[band], highs[band]);
            }
        }
    }
}

seg_status seg_fit_input(seg_context *context, const seg_input *input, const seg_image *image,
                         seg_image *working)
{
    if (!seg_bands_convert(image->bands, input->bands)) {
        return seg_fail(context, SEG_INVALID, "the image has %d bands, but the model takes %d",
                        image->bands, input->bands);
    }
    const void *given = image->pixels;
    const seg_image shape = seg_working_shape(input, image->width, image->height);
    SEG_TRY(seg_resize_image(context, image, shape.width, shape.height, working));
    SEG_TRY(seg_convert_image(context, working, range_to_convert(input, working), input->type,
                              input->bands, working));
    if (!input->has_ranges) {
        return SEG_OK;
    }
    void *limited = working->pixels != given
                        ? (void *)working->pixels
                        : seg_allocate(context, (size_t)shape.width * shape.height,
                                       shape.bands * seg_type_size(shape.type));
    if (!limited) {
        return SEG_NO_MEMORY;
    }
    limit_values(input, working, limited);
    working->pixels = limited;
    return SEG_OK;
}
