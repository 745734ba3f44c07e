/* Each image has an equal quota of examples, shared among its classes by the square roots of their
 * areas so that small things are seen. Weights undo that, and then favour rare classes mildly. */
#include "core/textonboost/examples.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/parallel.h"
#include "core/base/random.h"

enum { MAX_EXAMPLES = 1 << 17, MIN_QUOTA = 8, MAX_QUOTA = 8192, LEAST_STEP = 2 };

constexpr double rarity_power = 0.35;
constexpr double quota_filled = 0.9; /* on average, so that chance seldom overruns it */

typedef struct {
    int x, y;
} cell;

typedef struct {
    const seg_textonboost_training *training;
    const seg_feature_pool *pool;
    size_t images, quota, stride;
    uint8_t *bins, *classes;
    float *weights; /* 0 where a quota was not filled */
    atomic_size_t done;
} table;

typedef struct {
    const table *table;
    size_t first, count;
    cell *cells;
} drawing;

/* A texton's share of a box is mostly small, so its bins are finest there. */
static int bin_of(bool is_texton, float share)
{
    return (int)((is_texton ? sqrtf(share) : share) * (SEG_BOOST_BINS - 0.5F));
}

static float share_per_unit(const seg_textons *textons, seg_feature feature)
{
    const int area = (feature.right - feature.left) * (feature.bottom - feature.top);
    return 1.F /
           (float)(area * (feature.channel < textons->count ? SEG_SITES_PER_CELL : UINT8_MAX));
}

int seg_bin_threshold(const seg_textons *textons, seg_feature feature, int bin)
{
    const float unit = share_per_unit(textons, feature);
    int sum = 0;
    for (int step = (UINT16_MAX + 1) / 2; step > 0; step /= 2) {
        sum +=
            bin_of(feature.channel < textons->count, (float)(sum + step) * unit) <= bin ? step : 0;
    }
    return sum;
}

/* Takes pixels of each class at roughly even steps, from a random start, in reading order. */
static void draw_pixels(const seg_labels *labels, seg_random *random, drawing *drawn)
{
    const table *all = drawn->table;
    const int classes = all->training->classes;
    const size_t pixels = (size_t)labels->width * labels->height;
    size_t areas[SEG_UNLABELLED + 1] = {0};
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        areas[labels->classes[pixel]]++;
    }
    double roots = 0, steps[SEG_MAX_CLASSES], waits[SEG_MAX_CLASSES];
    for (int label = 0; label < classes; label++) {
        roots += sqrt((double)areas[label]);
    }
    for (int label = 0; label < classes; label++) {
        steps[label] = fmax(
            sqrt((double)areas[label]) * roots / (quota_filled * (double)all->quota), LEAST_STEP);
        waits[label] = seg_random_uniform(random, 0, steps[label]);
    }
    const int64_t across = SEG_DIVIDE_UP(labels->width, SEG_TEXTONBOOST_STRIDE);
    const int64_t down = SEG_DIVIDE_UP(labels->height, SEG_TEXTONBOOST_STRIDE);
    for (size_t pixel = 0; pixel < pixels && drawn->count < all->quota; pixel++) {
        const int label = labels->classes[pixel];
        if (label >= classes || --waits[label] >= 0) {
            continue;
        }
        waits[label] += steps[label] * seg_random_uniform(random, 0.5, 1.5);
        all->classes[drawn->first + drawn->count] = label;
        all->weights[drawn->first + drawn->count] = (float)steps[label];
        drawn->cells[drawn->count++] = (cell){(int)(pixel % labels->width * across / labels->width),
                                              (int)(pixel / labels->width * down / labels->height)};
    }
}

static seg_status measure_tile(seg_context *context, void *data, const seg_tile *tile)
{
    const drawing *drawn = data;
    const seg_feature_pool *pool = drawn->table->pool;
    int inside[MAX_QUOTA], count = 0;
    for (size_t i = 0; i < drawn->count; i++) {
        if (drawn->cells[i].x / SEG_TILE_SIDE == tile->left / SEG_TILE_SIDE &&
            drawn->cells[i].y / SEG_TILE_SIDE == tile->top / SEG_TILE_SIDE) {
            inside[count++] = (int)i;
        }
    }
    for (int index = 0; count > 0 && index < pool->count; index++) {
        const seg_feature feature = pool->features[index];
        const float unit = share_per_unit(pool->textons, feature);
        uint8_t *bins = drawn->table->bins + index * drawn->table->stride + drawn->first;
        for (int i = 0; i < count; i++) {
            const cell at = drawn->cells[inside[i]];
            const uint16_t sum = seg_box_sum(tile, feature, at.x - tile->left, at.y - tile->top);
            bins[inside[i]] = bin_of(feature.channel < pool->textons->count, (float)sum * unit);
        }
    }
    return seg_check_cancel(context);
}

static seg_status measure_image(seg_context *context, void *data, size_t image)
{
    table *all = data;
    const seg_samples *samples = all->training->samples;
    seg_sample sample;
    SEG_TRY(samples->load(context, samples->data, image * samples->count / all->images, &sample));
    drawing drawn = {all, image * all->quota, 0, seg_allocate(context, all->quota, sizeof(cell))};
    if (!drawn.cells) {
        return SEG_NO_MEMORY;
    }
    seg_random random = seg_random_stream(~all->training->seed, image);
    draw_pixels(&sample.labels, &random, &drawn);
    if (drawn.count > 0) {
        SEG_TRY(seg_visit_tiles(context, all->pool->textons, &sample.image, measure_tile, &drawn));
    }
    seg_report(all->training->progress, "textons", ++all->done, all->images, nullptr);
    return SEG_OK;
}

static void reorder(uint8_t *bytes, const uint32_t *order, size_t count, uint8_t *spare)
{
    for (size_t i = 0; i < count; i++) {
        spare[i] = bytes[order[i]];
    }
    memcpy(bytes, spare, count);
}

static void balance(const uint8_t *classes, size_t count, float *weights)
{
    double areas[SEG_MAX_CLASSES] = {0}, total = 0;
    for (size_t i = 0; i < count; i++) {
        areas[classes[i]] += weights[i];
    }
    for (size_t i = 0; i < count; i++) {
        weights[i] *= (float)pow(areas[classes[i]], -rarity_power);
        total += weights[i];
    }
    for (size_t i = 0; i < count; i++) {
        weights[i] *= (float)((double)count / total);
    }
}

/* Closes the gaps too. */
static seg_status shuffle(seg_context *context, const table *all, seg_examples *examples)
{
    uint32_t *order = seg_allocate_zeroed(context, all->stride, sizeof *order);
    float *weights = seg_allocate(context, all->stride, sizeof *weights);
    uint8_t *spare = seg_allocate(context, all->stride, 1);
    if (!order || !weights || !spare) {
        return SEG_NO_MEMORY;
    }
    seg_random random = {all->training->seed};
    size_t count = 0;
    for (size_t i = 0; i < all->stride; i++) {
        if (all->weights[i] > 0) {
            const size_t place = seg_random_below(&random, count + 1);
            order[count++] = order[place];
            order[place] = i;
        }
    }
    if (count == 0) {
        return seg_fail(context, SEG_INVALID, "no pixel of the training images is labelled");
    }
    for (int feature = 0; feature < all->pool->count; feature++) {
        reorder(all->bins + feature * all->stride, order, count, spare);
    }
    reorder(all->classes, order, count, spare);
    for (size_t i = 0; i < count; i++) {
        weights[i] = all->weights[order[i]];
    }
    balance(all->classes, count, weights);
    *examples =
        (seg_examples){count, all->stride, all->pool->count, all->bins, all->classes, weights};
    return SEG_OK;
}

seg_status seg_gather_examples(seg_context *context, const seg_textonboost_training *training,
                               const seg_feature_pool *pool, seg_examples *examples)
{
    table all = {.training = training, .pool = pool};
    all.images = SEG_MIN(training->samples->count, MAX_EXAMPLES / MIN_QUOTA);
    all.quota = SEG_MIN(MAX_EXAMPLES / all.images, MAX_QUOTA);
    all.stride = all.images * all.quota;
    all.bins = seg_allocate(context, pool->count, all.stride);
    all.classes = seg_allocate(context, all.stride, 1);
    all.weights = seg_allocate_zeroed(context, all.stride, sizeof *all.weights);
    if (!all.bins || !all.classes || !all.weights) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(seg_parallel_each(context, all.images, measure_image, &all));
    return shuffle(context, &all, examples);
}
