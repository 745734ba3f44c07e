#include "core/textonboost/textonboost.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/base/parallel.h"
#include "core/simd/vector.h"
#include "core/textonboost/boost_kernels.h"

enum { STRIP_ROWS = 16 };

constexpr float greatest_leaf = 1e3F; /* so that no sum of leaves overflows */

struct seg_textonboost {
    seg_textons textons;
    seg_forest forest;
    int classes;
};

typedef struct {
    const seg_forest *forest;
    const seg_tile *tile;
    seg_field logits;
    float *strips; /* padded logits for each slot */
} prediction;

static seg_status open_textons(seg_context *context, const seg_tensors *tensors,
                               seg_textons *textons)
{
    size_t shape[2] = {0};
    SEG_TRY(seg_tensors_require(context, tensors, "textonboost.textons", SEG_FLOAT32, 2, shape,
                                (const void **)&textons->centres));
    const int bands =
        ((int)SEG_MIN(shape[1], SEG_MAX_FILTERS) - SEG_TEXTURE_FILTERS) / SEG_COLOR_SCALES;
    if (shape[0] == 0 || shape[0] > SEG_MAX_TEXTONS || shape[0] % SEG_TEXTON_MULTIPLE ||
        bands < 1 || shape[1] != (size_t)seg_filter_count(bands)) {
        return seg_fail(context, SEG_INVALID, "textonboost.textons cannot be %zux%zu", shape[0],
                        shape[1]);
    }
    textons->bands = bands;
    textons->count = (int)shape[0];
    textons->filters = (int)shape[1];
    return seg_tensors_require(context, tensors, "textonboost.standards", SEG_FLOAT32, 2,
                               (size_t[]){shape[1], 2}, (const void **)&textons->standards);
}

static bool is_span(int32_t start, int32_t end)
{
    return -SEG_LAYOUT_REACH <= start && start < end && end <= SEG_LAYOUT_REACH;
}

static seg_status open_splits(seg_context *context, const seg_tensors *tensors, int channels,
                              seg_forest *forest)
{
    size_t shape[] = {0, 0, sizeof(seg_split) / sizeof(int32_t)};
    SEG_TRY(seg_tensors_require(context, tensors, "textonboost.splits", SEG_INT32, 3, shape,
                                (const void **)&forest->splits));
    if (shape[0] == 0 || shape[0] > SEG_TEXTONBOOST_MAX_ROUNDS || shape[1] == 0 ||
        shape[1] > SEG_BOOST_MAX_DEPTH) {
        return seg_fail(context, SEG_INVALID,
                        "textonboost.splits cannot have %zu trees of depth %zu", shape[0],
                        shape[1]);
    }
    forest->count = (int)shape[0];
    forest->depth = (int)shape[1];
    for (int i = 0; i < forest->count * forest->depth; i++) {
        const seg_feature feature = forest->splits[i].feature;
        if (feature.channel < 0 || feature.channel >= channels ||
            !is_span(feature.left, feature.right) || !is_span(feature.top, feature.bottom)) {
            return seg_fail(context, SEG_INVALID, "split %d of textonboost.splits is out of range",
                            i);
        }
    }
    return SEG_OK;
}

static seg_status open_leaves(seg_context *context, const seg_tensors *tensors,
                              seg_textonboost *classifier)
{
    seg_forest *forest = &classifier->forest;
    size_t shape[] = {forest->count, (size_t)1 << forest->depth, 0};
    const float *stored;
    SEG_TRY(seg_tensors_require(context, tensors, "textonboost.leaves", SEG_FLOAT32, 3, shape,
                                (const void **)&stored));
    const size_t classes = shape[2], count = shape[0] * shape[1];
    if (classes == 0 || classes > SEG_MAX_CLASSES) {
        return seg_fail(context, SEG_INVALID, "textonboost.leaves cannot have %zu classes",
                        classes);
    }
    classifier->classes = (int)classes;
    forest->padded = SEG_ROUND_UP(classes, SEG_MAX_LANES);
    float *leaves = seg_allocate_zeroed(context, count, forest->padded * sizeof *leaves);
    if (!leaves) {
        return SEG_NO_MEMORY;
    }
    for (size_t i = 0; i < count * classes; i++) {
        if (fabsf(stored[i]) > greatest_leaf) {
            return seg_fail(context, SEG_INVALID, "textonboost.leaves cannot hold %g", stored[i]);
        }
        leaves[i / classes * forest->padded + i % classes] = stored[i];
    }
    forest->leaves = leaves;
    return SEG_OK;
}

seg_status seg_textonboost_open(seg_context *context, const seg_tensors *tensors,
                                const seg_textonboost **classifier)
{
    seg_textonboost *opened = seg_allocate(context, 1, sizeof *opened);
    if (!opened) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(open_textons(context, tensors, &opened->textons));
    SEG_TRY(open_splits(context, tensors, seg_channel_count(&opened->textons), &opened->forest));
    SEG_TRY(open_leaves(context, tensors, opened));
    *classifier = opened;
    return SEG_OK;
}

int seg_textonboost_bands(const seg_textonboost *classifier)
{
    return classifier->textons.bands;
}

int seg_textonboost_classes(const seg_textonboost *classifier)
{
    return classifier->classes;
}

static size_t strip_length(const seg_forest *forest)
{
    return forest->padded * SEG_TILE_SIDE * STRIP_ROWS;
}

static void predict_strip(void *data, size_t strip, int slot)
{
    const prediction *job = data;
    const seg_tile *tile = job->tile;
    const size_t padded = job->forest->padded, classes = job->logits.channels;
    const int top = (int)strip * STRIP_ROWS, rows = SEG_MIN(tile->height - top, STRIP_ROWS);
    float *sums = job->strips + slot * strip_length(job->forest);
    memset(sums, 0, strip_length(job->forest) * sizeof *sums);
    SEG_PICK_VARIANT(seg_boosting)->apply(job->forest, tile, top, rows, sums);
    for (size_t y = 0; y < (size_t)rows; y++) {
        const size_t first = (tile->top + top + y) * job->logits.width + tile->left;
        for (int x = 0; x < tile->width; x++) {
            memcpy(job->logits.values + (first + x) * classes,
                   sums + (y * SEG_TILE_SIDE + x) * padded, classes * sizeof *sums);
        }
    }
}

static seg_status predict_tile(seg_context *context, void *data, const seg_tile *tile)
{
    prediction *job = data;
    job->tile = tile;
    return seg_parallel_for(context, SEG_DIVIDE_UP(tile->height, STRIP_ROWS), predict_strip, job);
}

seg_status seg_textonboost_predict(seg_context *context, const seg_textonboost *classifier,
                                   const seg_image *image, seg_field *logits)
{
    const int width = SEG_DIVIDE_UP(image->width, SEG_TEXTONBOOST_STRIDE);
    const int height = SEG_DIVIDE_UP(image->height, SEG_TEXTONBOOST_STRIDE);
    *logits = (seg_field){
        seg_allocate(context, (size_t)width * height, classifier->classes * sizeof(float)), width,
        height, classifier->classes};
    prediction job = {&classifier->forest, nullptr, *logits,
                      seg_allocate(context, seg_pool_slots(context->pool),
                                   strip_length(&classifier->forest) * sizeof(float))};
    if (!logits->values || !job.strips) {
        return SEG_NO_MEMORY;
    }
    return seg_visit_tiles(context, &classifier->textons, image, predict_tile, &job);
}

size_t seg_textonboost_memory(const seg_textonboost *classifier, int width, int height, int slots)
{
    const size_t cells = (size_t)SEG_DIVIDE_UP(width, SEG_TEXTONBOOST_STRIDE) *
                         SEG_DIVIDE_UP(height, SEG_TEXTONBOOST_STRIDE);
    return sizeof(float) *
               (cells * classifier->classes + slots * strip_length(&classifier->forest)) +
           seg_tile_memory(&classifier->textons, width, height, slots);
}
