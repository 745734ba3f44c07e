#include "core/image/color.h"

#include <float.h>
#include <math.h>

#include "core/base/numbers.h"
#include "core/base/parallel.h"
#include "core/image/resize_kernels.h"

enum { RGB = 3, RUN_PIXELS = 512, STEP_PIXELS = 128 * RUN_PIXELS };

static const float luma[RGB] = {0.299F, 0.587F, 0.114F}; /* ITU-R BT.601 */

typedef struct {
    seg_image source;
    seg_type type;
    int bands;
    float black, gain;
    uint8_t *target;
} conversion;

static void load_values(const seg_image *image, size_t first, size_t count, float *values)
{
    const uint8_t *start = (const uint8_t *)image->pixels + first * seg_type_size(image->type);
    SEG_PICK_VARIANT(seg_resizing)->mix_rows(start, image->type, count, &(float){1}, 1, values);
}

seg_range seg_type_range(seg_type type)
{
    return (seg_range){0, type == SEG_UINT8 ? UINT8_MAX : type == SEG_UINT16 ? UINT16_MAX : 1};
}

seg_range seg_image_extremes(const seg_image *image)
{
    const size_t total = (size_t)image->width * image->height * image->bands;
    seg_range range = {INFINITY, -INFINITY};
    for (size_t first = 0; first < total; first += RUN_PIXELS) {
        const size_t count = SEG_MIN(RUN_PIXELS, total - first);
        float values[RUN_PIXELS];
        load_values(image, first, count, values);
        for (size_t i = 0; i < count; i++) {
            if (isfinite(values[i])) {
                range.black = SEG_MIN(range.black, values[i]);
                range.white = SEG_MAX(range.white, values[i]);
            }
        }
    }
    return range.black <= range.white ? range : (seg_range){0, 0};
}

float seg_usual_white(double greatest)
{
    static const float whites[] = {1, 255, 1023, 4095, 16383, 65535};
    size_t scale = 0;
    while (scale < SEG_COUNT(whites) - 1 && whites[scale] < greatest) {
        scale++;
    }
    return whites[scale];
}

seg_range seg_image_range(const seg_image *image)
{
    if (image->type == SEG_UINT8) {
        return seg_type_range(SEG_UINT8);
    }
    const seg_range extremes = seg_image_extremes(image);
    if (image->type == SEG_UINT16) {
        return (seg_range){0, seg_usual_white(SEG_MAX(extremes.white, UINT8_MAX))};
    }
    if (extremes.black < 0 || extremes.white > UINT8_MAX) {
        return extremes;
    }
    return seg_type_range(extremes.white > 1 ? SEG_UINT8 : SEG_FLOAT32);
}

static void change_bands(const float *source, int from, size_t count, int to, float *target)
{
    for (size_t pixel = 0; pixel < count; pixel++, source += from, target += to) {
        if (to == 1 && from == RGB) {
            *target = luma[0] * source[0] + luma[1] * source[1] + luma[2] * source[2];
        } else if (to == 1) {
            float grey = 0;
            for (int band = 0; band < from; band++) {
                grey += source[band];
            }
            *target = grey / (float)from;
        } else {
            for (int band = 0; band < to; band++) {
                target[band] = source[SEG_MIN(band, from - 1)];
            }
        }
    }
}

static void convert_pixels(void *data, size_t step, [[maybe_unused]] int slot)
{
    const conversion *job = data;
    const seg_image *source = &job->source;
    const size_t end = SEG_MIN((step + 1) * STEP_PIXELS, (size_t)source->width * source->height);
    const seg_resize_kernels *kernels = SEG_PICK_VARIANT(seg_resizing);
    const float low = job->type == SEG_FLOAT32 ? -FLT_MAX : 0;
    const float high = job->type == SEG_FLOAT32 ? FLT_MAX : seg_type_range(job->type).white;
    for (size_t first = step * STEP_PIXELS; first < end; first += RUN_PIXELS) {
        const size_t count = SEG_MIN(RUN_PIXELS, end - first), length = count * job->bands;
        float loaded[RUN_PIXELS * SEG_MAX_BANDS], changed[RUN_PIXELS * SEG_MAX_BANDS];
        float *values = loaded;
        load_values(source, first * source->bands, count * source->bands, loaded);
        if (job->bands != source->bands) {
            change_bands(loaded, source->bands, count, job->bands, changed);
            values = changed;
        }
        kernels->rescale(values, length, job->black, job->gain, low, high);
        uint8_t *target = job->target + first * job->bands * seg_type_size(job->type);
        kernels->store(values, length, job->type, target);
    }
}

seg_status seg_convert_image(seg_context *context, const seg_image *image, seg_range range,
                             seg_type type, int bands, seg_image *converted)
{
    const float white = seg_type_range(type).white;
    if (type == image->type && type != SEG_FLOAT32 && bands == image->bands && range.black == 0 &&
        range.white == white) {
        *converted = *image;
        return SEG_OK;
    }
    const size_t pixels = (size_t)image->width * image->height;
    const float gain = range.white > range.black ? white / (range.white - range.black) : 0;
    conversion job = {*image, type, bands, range.black, gain, nullptr};
    job.target = seg_allocate(context, pixels, bands * seg_type_size(type));
    if (!job.target) {
        return SEG_NO_MEMORY;
    }
    *converted = (seg_image){job.target, type, image->width, image->height, bands};
    return seg_parallel_for(context, SEG_DIVIDE_UP(pixels, STEP_PIXELS), convert_pixels, &job);
}

seg_status seg_image_to_rgb(seg_context *context, const seg_image *image, seg_image *rgb)
{
    return seg_convert_image(context, image, seg_image_range(image), SEG_UINT8, RGB, rgb);
}
