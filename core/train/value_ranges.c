/* A marker may cover much of an image, but it is one value, and far from the rest. So a range
 * starts from the middle of the distinct values, and grows until it meets a wide gap. Every class
 * has the same say, so that a rare bright one is not taken for a marker. */
#include "core/train/value_ranges.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/base/parallel.h"

enum { POOLED_PIXELS = 1 << 17, LEAST_QUOTA = 16, VALUES_PER_DOUBTFUL = 10 };

constexpr double widest_gap = 4; /* times the range so far */

typedef struct {
    const seg_inventory *inventory;
    const seg_input *input;
    size_t quota, count; /* of pixels for each sample, and for all */
    float *values;       /* bands x count; infinite where a quota was not filled */
} value_pool;

/* Steps that take about `quota` pixels, equally from each label. */
static void choose_steps(const seg_labels *labels, size_t quota, size_t steps[UINT8_MAX + 1])
{
    size_t areas[UINT8_MAX + 1] = {0}, present = 0;
    for (size_t pixel = 0; pixel < (size_t)labels->width * labels->height; pixel++) {
        present += areas[labels->classes[pixel]]++ == 0;
    }
    for (int label = 0; label <= UINT8_MAX; label++) {
        steps[label] = SEG_DIVIDE_UP(areas[label] * SEG_MIN(present, quota), quota);
    }
}

static seg_status pool_sample(seg_context *context, void *data, size_t index)
{
    const value_pool *pool = data;
    const seg_samples *samples = pool->inventory->samples;
    if (pool->inventory->facts[index].shape.type != pool->input->type) {
        return SEG_OK;
    }
    seg_sample sample;
    SEG_TRY(samples->load(context, samples->data, index, &sample));
    seg_image *image = &sample.image;
    SEG_TRY(seg_convert_image(context, image, seg_type_range(image->type), image->type,
                              pool->input->bands, image));
    size_t steps[UINT8_MAX + 1], waits[UINT8_MAX + 1] = {0}, taken = 0;
    choose_steps(&sample.labels, pool->quota, steps);
    const size_t pixels = (size_t)image->width * image->height;
    for (size_t pixel = 0; pixel < pixels && taken < pool->quota; pixel++) {
        const int label = sample.labels.classes[pixel];
        if (++waits[label] < steps[label]) {
            continue;
        }
        waits[label] = 0;
        float *slot = pool->values + index * pool->quota + taken++;
        for (int band = 0; band < image->bands; band++) {
            slot[band * pool->count] = (float)seg_element(image->pixels, image->type,
                                                          (ptrdiff_t)(pixel * image->bands + band));
        }
    }
    return SEG_OK;
}

static seg_range range_without_markers(float *values, size_t count)
{
    seg_sort_floats(values, count);
    size_t last = 0;
    for (size_t index = 1; index < count && isfinite(values[index]); index++) {
        if (values[index] != values[last]) {
            values[++last] = values[index];
        }
    }
    size_t low = last / VALUES_PER_DOUBTFUL, high = last - low;
    for (;;) {
        const double reach = widest_gap * ((double)values[high] - values[low]);
        if (high < last && values[high + 1] <= values[high] + reach) {
            high++;
        } else if (low > 0 && values[low - 1] >= values[low] - reach) {
            low--;
        } else {
            return (seg_range){values[low], values[high]};
        }
    }
}

seg_status seg_measure_ranges(seg_context *context, const seg_inventory *inventory,
                              seg_input *input)
{
    const size_t mark = seg_arena_used(context->arena), samples = inventory->samples->count;
    const size_t quota = SEG_MAX(POOLED_PIXELS / samples, LEAST_QUOTA);
    value_pool pool = {inventory, input, quota, quota * samples,
                       seg_allocate(context, quota * samples, input->bands * sizeof(float))};
    if (!pool.values) {
        return SEG_NO_MEMORY;
    }
    for (size_t index = 0; index < pool.count * input->bands; index++) {
        pool.values[index] = INFINITY;
    }
    SEG_TRY(seg_parallel_each(context, samples, pool_sample, &pool));
    for (int band = 0; band < input->bands; band++) {
        input->ranges[band] = range_without_markers(pool.values + band * pool.count, pool.count);
    }
    input->has_ranges = true;
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}
