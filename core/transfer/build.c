/* Builds the index in two passes over the images, holding one at a time on each thread: the first
 * for their GISTs, the second to average each cluster.
 *
 * Clusters are balanced by microaggregation (Domingo-Ferrer and Mateo-Sanz 2002): the scene
 * farthest from the mean of those left takes its nearest, until none are left.
 * Cost: images x entries GIST distances. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/parallel.h"
#include "core/image/resize.h"
#include "core/transfer/index.h"

enum { MAX_INDEX_BYTES = 64 * SEG_MEBIBYTE, MAX_CALIBRATION_IMAGES = 512, NAME_SIZE = 256 };

static const seg_cell_grid grid = {32, 24};
constexpr float duplicate_ratio = 0.6F; /* to the usual distance between scenes */
/* A photo is unfamiliar when it is farther from every entry, by a margin, than this share of the
 * training images are from their nearest stranger. */
constexpr float familiar_share = 0.95F;
constexpr float familiar_margin = 1.1F;

typedef struct {
    const seg_samples *samples;
    const seg_transfer_training *training;
    size_t size;
    uint8_t *image_gists;
    seg_neighbour *members; /* the images, entry by entry */
    char (*names)[NAME_SIZE];
    uint8_t *gists, *sifts, *frequencies;
    atomic_size_t loaded;
} builder;

static size_t first_member(const builder *build, size_t entry)
{
    return entry * build->samples->count / build->size;
}

static seg_status load(seg_context *context, builder *build, size_t image, seg_sample *sample,
                       seg_image *thumbnail)
{
    SEG_TRY(seg_check_cancel(context));
    SEG_TRY(build->samples->load(context, build->samples->data, image, sample));
    seg_report(build->training->progress, "index", ++build->loaded, 2 * build->samples->count,
               nullptr);
    return seg_scene_thumbnail(context, &sample->image, grid, thumbnail);
}

static seg_status describe_image(seg_context *context, void *data, size_t image)
{
    builder *build = data;
    seg_sample sample;
    seg_image thumbnail;
    SEG_TRY(load(context, build, image, &sample, &thumbnail));
    snprintf(build->names[image], sizeof *build->names, "%s", sample.name);
    return seg_describe_gist(context, &thumbnail, build->image_gists + image * SEG_GIST_SIZE);
}

static void rank_by_typicality(const builder *build, seg_neighbour *images, size_t count,
                               uint8_t mean[SEG_GIST_SIZE])
{
    uint32_t sums[SEG_GIST_SIZE] = {0};
    for (size_t i = 0; i < count; i++) {
        const uint8_t *gist = build->image_gists + images[i].scene * SEG_GIST_SIZE;
        for (int j = 0; j < SEG_GIST_SIZE; j++) {
            sums[j] += gist[j];
        }
    }
    for (int j = 0; j < SEG_GIST_SIZE; j++) {
        mean[j] = seg_to_byte((float)sums[j] / (float)count);
    }
    seg_rank_scenes(build->image_gists, mean, images, count);
}

static seg_status cluster(seg_context *context, builder *build)
{
    for (size_t entry = 0; entry < build->size; entry++) {
        SEG_TRY(seg_check_cancel(context));
        const size_t first = first_member(build, entry), left = build->samples->count - first;
        seg_neighbour *rest = build->members + first;
        uint8_t *gist = build->gists + entry * SEG_GIST_SIZE;
        rank_by_typicality(build, rest, left, gist);
        const uint8_t *outlier = build->image_gists + rest[left - 1].scene * SEG_GIST_SIZE;
        seg_rank_scenes(build->image_gists, outlier, rest, left);
        rank_by_typicality(build, rest, first_member(build, entry + 1) - first, gist);
    }
    return SEG_OK;
}

/* `sums` holds the descriptors, then the label frequencies. */
static seg_status add_image(seg_context *context, builder *build, size_t image, uint8_t *sift,
                            float *sums)
{
    const size_t mark = seg_arena_used(context->arena), cells = seg_cell_count(grid);
    seg_sample sample;
    seg_image thumbnail;
    seg_field shares;
    SEG_TRY(load(context, build, image, &sample, &thumbnail));
    SEG_TRY(seg_describe_sift(context, &thumbnail, sift));
    SEG_TRY(seg_label_frequencies(context, &sample.labels, build->training->class_count, grid.width,
                                  grid.height, &shares));
    for (size_t i = 0; i < cells * SEG_SIFT_SIZE; i++) {
        *sums++ += (float)sift[i];
    }
    for (size_t i = 0; i < cells * shares.channels; i++) {
        *sums++ += UINT8_MAX * shares.values[i];
    }
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}

static seg_status average_entry(seg_context *context, void *data, size_t entry)
{
    builder *build = data;
    const size_t sift_size = seg_cell_count(grid) * SEG_SIFT_SIZE;
    const size_t labels_size = seg_cell_count(grid) * build->training->class_count;
    const size_t first = first_member(build, entry), count = first_member(build, entry + 1) - first;
    uint8_t *sift = build->sifts + entry * sift_size;
    float *sums = seg_allocate_zeroed(context, sift_size + labels_size, sizeof *sums);
    if (!sums) {
        return SEG_NO_MEMORY;
    }
    for (size_t i = 0; i < count; i++) {
        SEG_TRY(add_image(context, build, build->members[first + i].scene, sift, sums));
    }
    for (size_t i = 0; i < sift_size; i++) {
        sift[i] = seg_to_byte(*sums++ / (float)count);
    }
    for (size_t i = 0; i < labels_size; i++) {
        build->frequencies[entry * labels_size + i] = seg_to_byte(*sums++ / (float)count);
    }
    return SEG_OK;
}

static seg_status list_members(seg_context *context, const builder *build,
                               seg_transfer_index *index)
{
    uint32_t *counts = seg_allocate(context, build->size, sizeof *counts);
    char *names = seg_allocate(context, build->samples->count, sizeof *build->names), *end = names;
    if (!counts || !names) {
        return SEG_NO_MEMORY;
    }
    for (size_t entry = 0; entry < build->size; entry++) {
        counts[entry] = first_member(build, entry + 1) - first_member(build, entry);
    }
    for (size_t i = 0; i < build->samples->count; i++) {
        end = stpcpy(end, build->names[build->members[i].scene]) + 1;
    }
    index->image_counts = counts;
    index->names = (seg_bytes){(const uint8_t *)names, end - names};
    return SEG_OK;
}

static float quantile(float *values, size_t count, float share)
{
    seg_sort_floats(values, count);
    return values[(size_t)(share * (float)count)];
}

static void rank_entries(const builder *build, size_t member, seg_neighbour *ranked)
{
    const uint8_t *gist = build->image_gists + build->members[member].scene * SEG_GIST_SIZE;
    seg_rank_scenes(build->gists, gist, ranked, build->size);
}

/* To the nearest entry that neither holds the member nor nearly duplicates it, or else the last. */
static float distance_to_stranger(const builder *build, size_t member, float duplicate_distance,
                                  seg_neighbour *ranked)
{
    rank_entries(build, member, ranked);
    for (size_t i = 0; i + 1 < build->size; i++) {
        const bool own = first_member(build, ranked[i].scene) <= member &&
                         member < first_member(build, ranked[i].scene + 1);
        if (!own && ranked[i].distance > duplicate_distance) {
            return ranked[i].distance;
        }
    }
    return ranked[build->size - 1].distance;
}

static seg_status calibrate(seg_context *context, const builder *build, seg_transfer_index *index)
{
    float *thresholds = seg_allocate(context, SEG_THRESHOLD_COUNT, sizeof *thresholds);
    seg_neighbour *ranked = seg_list_scenes(context, build->size);
    if (!thresholds || !ranked) {
        return SEG_NO_MEMORY;
    }
    const size_t images = build->samples->count, count = SEG_MIN(images, MAX_CALIBRATION_IMAGES);
    float distances[MAX_CALIBRATION_IMAGES];
    for (size_t i = 0; i < count; i++) {
        rank_entries(build, i * images / count, ranked);
        distances[i] = ranked[build->size / 2].distance;
    }
    const float duplicate_distance = duplicate_ratio * quantile(distances, count, 0.5F);
    for (size_t i = 0; i < count; i++) {
        distances[i] = distance_to_stranger(build, i * images / count, duplicate_distance, ranked);
    }
    thresholds[SEG_DUPLICATE_DISTANCE] = duplicate_distance;
    thresholds[SEG_UNFAMILIAR_DISTANCE] =
        familiar_margin * quantile(distances, count, familiar_share);
    index->thresholds = thresholds;
    return SEG_OK;
}

seg_status seg_transfer_build(seg_context *context, const seg_samples *samples,
                              const seg_transfer_training *training, seg_tensors *tensors)
{
    if (samples->count == 0) {
        return seg_fail(context, SEG_INVALID, "label transfer needs at least one training image");
    }
    const size_t cells = seg_cell_count(grid);
    const size_t room = MAX_INDEX_BYTES / (cells * (SEG_SIFT_SIZE + training->class_count));
    const size_t most = SEG_MIN(samples->count, room);
    const size_t size = training->size ? SEG_MIN(training->size, most) : most;
    builder build = {
        .samples = samples,
        .training = training,
        .size = size,
        .image_gists = seg_allocate(context, samples->count, SEG_GIST_SIZE),
        .members = seg_list_scenes(context, samples->count),
        .names = seg_allocate(context, samples->count, sizeof *build.names),
        .gists = seg_allocate(context, size, SEG_GIST_SIZE),
        .sifts = seg_allocate(context, size * cells, SEG_SIFT_SIZE),
        .frequencies = seg_allocate(context, size * cells, training->class_count),
    };
    if (!build.image_gists || !build.members || !build.names || !build.gists || !build.sifts ||
        !build.frequencies) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(seg_parallel_each(context, samples->count, describe_image, &build));
    SEG_TRY(cluster(context, &build));
    SEG_TRY(seg_parallel_each(context, size, average_entry, &build));
    seg_transfer_index index = {size,        training->class_count,           grid, build.gists,
                                build.sifts, .frequencies = build.frequencies};
    SEG_TRY(list_members(context, &build, &index));
    SEG_TRY(calibrate(context, &build, &index));
    return seg_transfer_save(context, &index, tensors);
}
