/* Separable resampling. Each output row mixes its source rows, then the columns of that sum, so
 * the source is read once, in order, and the only temporaries are two rows for each thread. */
#include "core/image/resize.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/parallel.h"
#include "core/image/resize_kernels.h"
#include "core/simd/vector.h"

enum { VALUES_PER_STEP = 1 << 19 };

typedef struct {
    seg_image source;
    seg_type type;
    seg_resize_axis across, down;
    int rows_per_step;
    size_t sum_length, scratch_length;
    float *scratch;
    uint8_t *target;
} resizing;

/* In units of 1 / to of an input, output i covers [i from, (i + 1) from). */
static int area_taps(int64_t from, int64_t to)
{
    int64_t taps = 1;
    for (int64_t i = 0; i < to; i++) {
        taps = SEG_MAX(taps, SEG_DIVIDE_UP((i + 1) * from, to) - i * from / to);
    }
    return (int)taps;
}

static seg_status plan_axis(seg_context *context, int64_t from, int64_t to, seg_resize_axis *axis)
{
    const bool growing = to > from;
    const int taps = growing ? (int)SEG_MIN(from, 2) : area_taps(from, to);
    *axis = (seg_resize_axis){(int)to, taps, seg_allocate(context, to, sizeof(int)),
                              seg_allocate(context, to * taps, sizeof(float))};
    if (!axis->first || !axis->weights) {
        return SEG_NO_MEMORY;
    }
    for (int64_t i = 0; i < to; i++) {
        const double unclamped = ((double)i + 0.5) * (double)from / (double)to - 0.5;
        const double centre = SEG_CLAMP(unclamped, 0, (double)from - 1);
        const int64_t first = SEG_MIN(growing ? (int64_t)centre : i * from / to, from - taps);
        axis->first[i] = (int)first;
        for (int64_t input = first; input < first + taps; input++) {
            const int64_t overlap =
                SEG_MIN((input + 1) * to, (i + 1) * from) - SEG_MAX(input * to, i * from);
            const double weight =
                growing ? 1 - fabs(centre - (double)input) : (double)overlap / (double)from;
            axis->weights[i * taps + input - first] = (float)SEG_MAX(weight, 0);
        }
    }
    return SEG_OK;
}

static void resize_rows(void *data, size_t step, int slot)
{
    const resizing *job = data;
    const seg_resize_kernels *kernels = SEG_PICK_VARIANT(seg_resizing);
    const seg_image *source = &job->source;
    const size_t source_length = (size_t)source->width * source->bands;
    const size_t length = (size_t)job->across.size * source->bands;
    float *sum = job->scratch + slot * job->scratch_length, *mixed = sum + job->sum_length;
    const size_t end = SEG_MIN((step + 1) * job->rows_per_step, (size_t)job->down.size);
    for (size_t y = step * job->rows_per_step; y < end; y++) {
        const size_t offset = job->down.first[y] * source_length * seg_type_size(source->type);
        kernels->mix_rows((const uint8_t *)source->pixels + offset, source->type, source_length,
                          job->down.weights + y * job->down.taps, job->down.taps, sum);
        kernels->mix_columns(sum, source->bands, &job->across, mixed);
        kernels->store(mixed, length, job->type,
                       job->target + y * length * seg_type_size(job->type));
    }
}

static seg_status resample(seg_context *context, seg_image source, int width, int height,
                           seg_type type, void **values)
{
    const size_t length = (size_t)width * source.bands;
    const size_t source_length = (size_t)source.width * source.bands;
    resizing job = {.source = source, .type = type};
    *values = job.target = seg_allocate(context, length * height, seg_type_size(type));
    if (!job.target) {
        return SEG_NO_MEMORY;
    }
    const size_t mark = seg_arena_used(context->arena);
    SEG_TRY(plan_axis(context, source.width, width, &job.across));
    SEG_TRY(plan_axis(context, source.height, height, &job.down));
    job.rows_per_step = 1 + (int)(VALUES_PER_STEP / (source_length * job.down.taps + length));
    job.sum_length = SEG_ROUND_UP(source_length + SEG_MAX_LANES, SEG_MAX_LANES);
    job.scratch_length = job.sum_length + SEG_ROUND_UP(length + SEG_MAX_LANES, SEG_MAX_LANES);
    job.scratch = seg_allocate_zeroed(context, seg_pool_slots(context->pool) * job.scratch_length,
                                      sizeof(float));
    if (!job.scratch) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(seg_parallel_for(context, SEG_DIVIDE_UP(height, job.rows_per_step), resize_rows, &job));
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}

seg_status seg_resize_image(seg_context *context, const seg_image *image, int width, int height,
                            seg_image *resized)
{
    if (width == image->width && height == image->height) {
        *resized = *image;
        return SEG_OK;
    }
    void *pixels;
    SEG_TRY(resample(context, *image, width, height, image->type, &pixels));
    *resized = (seg_image){pixels, image->type, width, height, image->bands};
    return SEG_OK;
}

seg_status seg_image_to_field(seg_context *context, const seg_image *image, int width, int height,
                              seg_field *field)
{
    void *values;
    SEG_TRY(resample(context, *image, width, height, SEG_FLOAT32, &values));
    *field = (seg_field){values, width, height, image->bands};
    return SEG_OK;
}

seg_status seg_resize_field(seg_context *context, const seg_field *field, int width, int height,
                            seg_field *resized)
{
    if (width == field->width && height == field->height) {
        *resized = *field;
        return SEG_OK;
    }
    const seg_image image = {field->values, SEG_FLOAT32, field->width, field->height,
                             field->channels};
    return seg_image_to_field(context, &image, width, height, resized);
}

static int nearest_input(int64_t output, int64_t from, int64_t to)
{
    return (int)((2 * output + 1) * from / (2 * to));
}

seg_status seg_resize_labels(seg_context *context, const seg_labels *labels, int width, int height,
                             seg_labels *resized)
{
    if (width == labels->width && height == labels->height) {
        *resized = *labels;
        return SEG_OK;
    }
    uint8_t *classes = seg_allocate(context, height, width);
    int *columns = seg_allocate(context, width, sizeof *columns);
    if (!classes || !columns) {
        return SEG_NO_MEMORY;
    }
    for (int x = 0; x < width; x++) {
        columns[x] = nearest_input(x, labels->width, width);
    }
    const uint8_t *previous = nullptr;
    for (int y = 0; y < height; y++) {
        const uint8_t *source =
            labels->classes + (size_t)nearest_input(y, labels->height, height) * labels->width;
        uint8_t *row = classes + (size_t)y * width;
        if (y > 0 && source == previous) {
            memcpy(row, row - width, width);
            continue;
        }
        for (int x = 0; x < width; x++) {
            row[x] = source[columns[x]];
        }
        previous = source;
    }
    *resized = (seg_labels){classes, width, height};
    return SEG_OK;
}

/* The inputs whose centres lie in an output or, when growing, the nearest. */
static void cell_span(int64_t output, int64_t from, int64_t to, int *start, int *end)
{
    *start = to > from ? nearest_input(output, from, to) : (int)((output * from + to / 2) / to);
    *end = to > from ? *start + 1 : (int)(((output + 1) * from + to / 2) / to);
}

seg_status seg_label_frequencies(seg_context *context, const seg_labels *labels, int class_count,
                                 int width, int height, seg_field *frequencies)
{
    float *values = seg_allocate(context, (size_t)width * height, class_count * sizeof *values);
    if (!values) {
        return SEG_NO_MEMORY;
    }
    *frequencies = (seg_field){values, width, height, class_count};
    for (int row = 0; row < height; row++) {
        int top, bottom, left, right;
        cell_span(row, labels->height, height, &top, &bottom);
        for (int column = 0; column < width; column++) {
            cell_span(column, labels->width, width, &left, &right);
            uint32_t counts[SEG_UNLABELLED + 1] = {0};
            for (size_t y = top; y < (size_t)bottom; y++) {
                for (int x = left; x < right; x++) {
                    counts[labels->classes[y * labels->width + x]]++;
                }
            }
            const float area = (float)(bottom - top) * (float)(right - left);
            for (int label = 0; label < class_count; label++) {
                *values++ = (float)counts[label] / area;
            }
        }
    }
    return SEG_OK;
}
