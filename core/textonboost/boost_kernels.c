#include "core/textonboost/boost_kernels.h"

#include "core/base/numbers.h"
#include "core/base/specialised.h"
#include "core/simd/vector.h"

enum { TREES_AT_ONCE = 8 };

static void read_channel(const seg_texture_maps *maps, int texton_count, int channel, int y,
                         int first, int count, uint8_t *restrict values)
{
    if (channel >= texton_count) {
        memcpy(values, seg_map_row(maps, SEG_SITES_PER_CELL + channel - texton_count, y) + first,
               count);
        return;
    }
    const uint8_t *sites[SEG_SITES_PER_CELL];
    for (int site = 0; site < SEG_SITES_PER_CELL; site++) {
        sites[site] = seg_map_row(maps, site, y) + first;
    }
    for (int x = 0; x < count; x++) {
        uint8_t matches = 0;
        for (int site = 0; site < SEG_SITES_PER_CELL; site++) {
            matches += sites[site][x] == (uint8_t)channel;
        }
        values[x] = matches;
    }
}

static void integrate(const seg_texture_maps *maps, int texton_count, int channel,
                      const seg_tile *tile, uint16_t *integral)
{
    const int left = tile->left - SEG_LAYOUT_REACH, before = SEG_MAX(-left, 0);
    const int end = SEG_MIN(maps->width - left, SEG_TILE_STRIDE);
    uint16_t sums[SEG_TILE_STRIDE] = {0};
    memset(integral, 0, sizeof sums);
    for (int row = 1, summed = -1; row < tile->rows; row++, integral += SEG_TILE_STRIDE) {
        const int y = SEG_CLAMP(tile->top - SEG_LAYOUT_REACH + row - 1, 0, maps->height - 1);
        if (y != summed) {
            uint8_t values[SEG_TILE_STRIDE] = {0};
            read_channel(maps, texton_count, channel, y, left + before, end - before,
                         values + before);
            memset(values, values[before], before);
            // NOLINTNEXTLINE(*.ArrayBound): a tile starts inside the maps, so end is positive
            memset(values + end, values[end - 1], SEG_TILE_STRIDE - end);
            uint16_t sum = 0;
            for (int x = 0; x < SEG_TILE_STRIDE; x++) {
                sums[x] = sum;
                sum += values[x];
            }
            summed = y;
        }
        for (int x = 0; x < SEG_TILE_STRIDE; x++) {
            integral[SEG_TILE_STRIDE + x] = integral[x] + sums[x];
        }
    }
}

static void differentiate(const float *logits, size_t padded, int label, float weight,
                          float *derivatives)
{
    /* Bounding the logits spares a search for the greatest, and keeps subnormals away. */
    const float bound = 30, least_probability = 1e-9F;
    seg_floats total = {0};
    for (size_t i = 0; i < padded; i += SEG_LANES) {
        const seg_floats logit = seg_maximum(seg_load(logits + i), seg_broadcast(-bound));
        const seg_floats power = seg_exp(seg_minimum(logit, seg_broadcast(bound)));
        seg_store(derivatives + i, power);
        total += power;
    }
    const float scale = 1 / seg_sum_lanes(total);
    for (size_t i = 0; i < padded; i += SEG_LANES) {
        const seg_floats probability =
            seg_maximum(seg_load(derivatives + i) * scale, seg_broadcast(least_probability));
        seg_store(derivatives + i, weight * probability);
        seg_store(derivatives + padded + i, weight * probability * (1 - probability));
    }
    derivatives[label] -= weight;
}

SEG_SPECIALISED void add_row(float *sum, const float *row, size_t length)
{
    for (size_t i = 0; i < length; i += SEG_LANES) {
        seg_store(sum + i, seg_load(sum + i) + seg_load(row + i));
    }
}

SEG_SPECIALISED void sum_rows(seg_batch batch, const uint8_t *bins, size_t length, float *sums)
{
    memset(sums, 0, batch.leaf_count * length * sizeof(float[SEG_BOOST_BINS]));
    for (size_t i = 0; i < batch.count; i++) {
        add_row(sums + (batch.leaves[i] * SEG_BOOST_BINS + bins[i]) * length,
                batch.derivatives + i * length, length);
    }
}

static void sum_derivatives(const seg_batch *batch, const uint8_t *bins, float *sums)
{
    if (batch->padded == SEG_MAX_LANES) {
        sum_rows(*batch, bins, (size_t)2 * SEG_MAX_LANES, sums);
    } else {
        sum_rows(*batch, bins, 2 * batch->padded, sums);
    }
}

static void score_splits(const seg_batch *batch, const float *sums, float gains[SEG_BOOST_BINS])
{
    const size_t padded = batch->padded, length = 2 * padded;
    seg_floats lanes[SEG_BOOST_BINS] = {0};
    for (int leaf = 0; leaf < batch->leaf_count; leaf++, sums += SEG_BOOST_BINS * length) {
        for (size_t i = 0; i < padded; i += SEG_LANES) {
            seg_floats slope = {0}, curvature = seg_broadcast(batch->damping);
            for (int bin = 0; bin < SEG_BOOST_BINS; bin++) {
                slope += seg_load(sums + bin * length + i);
                curvature += seg_load(sums + bin * length + padded + i);
                lanes[bin] += slope * slope / curvature;
            }
            slope = (seg_floats){0};
            curvature = seg_broadcast(batch->damping);
            for (int bin = SEG_BOOST_BINS - 1; bin > 0; bin--) {
                slope += seg_load(sums + bin * length + i);
                curvature += seg_load(sums + bin * length + padded + i);
                lanes[bin - 1] += slope * slope / curvature;
            }
        }
    }
    for (int bin = 0; bin < SEG_BOOST_BINS; bin++) {
        gains[bin] = seg_sum_lanes(lanes[bin]);
    }
}

static void descend(const uint8_t *bins, uint8_t bin, size_t count, uint8_t *leaves)
{
    for (size_t i = 0; i < count; i++) {
        leaves[i] = 2 * leaves[i] + (bins[i] > bin);
    }
}

static void add_leaves(const float *values, size_t padded, const uint8_t *leaves, size_t count,
                       float *logits)
{
    for (size_t i = 0; i < count; i++) {
        add_row(logits + i * padded, values + leaves[i] * padded, padded);
    }
}

static void find_leaves(const seg_split *splits, int depth, const seg_tile *tile, int y,
                        uint16_t *restrict leaves)
{
    memset(leaves, 0, SEG_TILE_SIDE * sizeof *leaves);
    for (const seg_split *split = splits; split < splits + depth; split++) {
        const uint16_t threshold = split->threshold;
        for (int x = 0; x < SEG_TILE_SIDE; x++) {
            leaves[x] = 2 * leaves[x] + (seg_box_sum(tile, split->feature, x, y) > threshold);
        }
    }
}

/* Several trees at a time, so that each sum stays in a register. */
SEG_SPECIALISED void apply_trees(const seg_forest *forest, size_t first, size_t count,
                                 size_t padded, const seg_tile *tile, int y, float *logits)
{
    uint16_t leaves[TREES_AT_ONCE][SEG_TILE_SIDE];
    const float *values[TREES_AT_ONCE];
    for (size_t i = 0; i < count; i++) {
        find_leaves(forest->splits + (first + i) * forest->depth, forest->depth, tile, y,
                    leaves[i]);
        values[i] = forest->leaves + ((first + i) << forest->depth) * padded;
    }
    for (size_t x = 0; x < (size_t)tile->width; x++) {
        for (size_t label = 0; label < padded; label += SEG_LANES) {
            seg_floats sum = seg_load(logits + x * padded + label);
            for (size_t i = 0; i < count; i++) {
                sum += seg_load(values[i] + leaves[i][x] * padded + label);
            }
            seg_store(logits + x * padded + label, sum);
        }
    }
}

static void apply(const seg_forest *forest, const seg_tile *tile, int top, int rows, float *logits)
{
    const size_t padded = forest->padded;
    for (int first = 0; first < forest->count; first += TREES_AT_ONCE) {
        const int count = SEG_MIN(forest->count - first, TREES_AT_ONCE);
        for (int row = 0; row < rows; row++) {
            float *sums = logits + row * padded * SEG_TILE_SIDE;
            if (count == TREES_AT_ONCE && padded == SEG_MAX_LANES) {
                apply_trees(forest, first, TREES_AT_ONCE, SEG_MAX_LANES, tile, top + row, sums);
            } else {
                apply_trees(forest, first, count, padded, tile, top + row, sums);
            }
        }
    }
}

const seg_boost_kernels SEG_VARIANT(seg_boosting) = {
    integrate, differentiate, sum_derivatives, score_splits, descend, add_leaves, apply};
