/* Label transfer (Vineet, Warrell, Sturgess and Torr 2012, section 3.1): the 30 scenes nearest by
 * GIST are re-ranked by the energy of their SIFT flow, and the best one's labels are warped.
 *
 * Deviations: labels are frequencies, and several neighbours k may vote. In each cell
 *
 *   P(l) ~ 1 / classes + sum over k of exp((poor - mismatch_k) / tau) frequency_k(l)
 *
 * so that a poor or unlabelled match says little.
 * Cost: that of shrinking the image, and a constant. */
#include "core/transfer/transfer.h"

#include <math.h>
#include <string.h>

#include "core/transfer/flow.h"
#include "core/transfer/index.h"

constexpr float mismatch_scale = 50; /* tau */
constexpr float poor_mismatch = 500; /* at which a match has one vote */
constexpr float least_share = 0.02F;

typedef struct {
    int count;
    seg_neighbour entries[SEG_TRANSFER_CANDIDATES];
    seg_flow flows[SEG_TRANSFER_CANDIDATES];
} candidates;

static bool is_skipped(const seg_transfer_index *index, const seg_transfer_query *query,
                       seg_neighbour entry)
{
    const char *name = index->first_names[entry.scene];
    for (uint32_t image = 0; query->skip_name && image < index->image_counts[entry.scene];
         image++) {
        if (strcmp(name, query->skip_name) == 0) {
            return true;
        }
        name += strlen(name) + 1;
    }
    return query->skip_near_duplicates &&
           entry.distance <= index->thresholds[SEG_DUPLICATE_DISTANCE];
}

static seg_status retrieve(seg_context *context, const seg_transfer_index *index,
                           const seg_image *thumbnail, const seg_transfer_query *query,
                           candidates *found, seg_transfer_result *result)
{
    uint8_t gist[SEG_GIST_SIZE];
    SEG_TRY(seg_describe_gist(context, thumbnail, gist));
    seg_neighbour *ranked = seg_list_scenes(context, index->size);
    if (!ranked) {
        return SEG_NO_MEMORY;
    }
    seg_rank_scenes(index->gists, gist, ranked, index->size);
    result->entry = ranked->scene;
    result->gist_distance = ranked->distance;
    result->unfamiliar = ranked->distance > index->thresholds[SEG_UNFAMILIAR_DISTANCE];
    for (size_t i = 0; i < index->size && found->count < SEG_TRANSFER_CANDIDATES; i++) {
        if (!is_skipped(index, query, ranked[i])) {
            found->entries[found->count] = ranked[i];
            found->flows[found->count++].target = &index->pyramids[ranked[i].scene];
        }
    }
    return SEG_OK;
}

/* By insertion, so that ties keep their order. */
static void rank_by_energy(candidates *found)
{
    for (int i = 1; i < found->count; i++) {
        const seg_neighbour entry = found->entries[i];
        const seg_flow flow = found->flows[i];
        int place = i;
        for (; place > 0 && found->flows[place - 1].energy > flow.energy; place--) {
            found->entries[place] = found->entries[place - 1];
            found->flows[place] = found->flows[place - 1];
        }
        found->entries[place] = entry;
        found->flows[place] = flow;
    }
}

static void add_votes(const seg_transfer_index *index, size_t entry, size_t cell, float weight,
                      float *votes)
{
    const uint8_t *frequencies =
        index->frequencies + (entry * seg_cell_count(index->grid) + cell) * index->class_count;
    for (int label = 0; label < index->class_count; label++) {
        votes[label] += weight / UINT8_MAX * (float)frequencies[label];
    }
}

static void warp_labels(const seg_transfer_index *index, const uint8_t *sift, seg_flow flow,
                        size_t entry, bool unwarped, float *votes)
{
    for (int y = 0; y < index->grid.height; y++) {
        for (int x = 0; x < index->grid.width; x++) {
            const size_t cell = (size_t)y * index->grid.width + x;
            const size_t match =
                unwarped ? cell : seg_shifted_cell(index->grid, x, y, flow.shifts[cell]);
            const int mismatch = seg_sift_distance(sift + cell * SEG_SIFT_SIZE,
                                                   flow.target->levels[0] + match * SEG_SIFT_SIZE);
            add_votes(index, entry, match, expf((poor_mismatch - (float)mismatch) / mismatch_scale),
                      votes + cell * index->class_count);
        }
    }
}

static seg_status start_votes(seg_context *context, const seg_transfer_index *index,
                              seg_field *votes)
{
    *votes = (seg_field){seg_allocate_zeroed(context, seg_cell_count(index->grid),
                                             index->class_count * sizeof(float)),
                         index->grid.width, index->grid.height, index->class_count};
    return votes->values ? SEG_OK : SEG_NO_MEMORY;
}

/* One vote, and a small share of the rest, are spread evenly over the classes. */
static void count_votes(const seg_field *votes)
{
    float *cell = votes->values;
    for (int i = 0; i < votes->width * votes->height; i++, cell += votes->channels) {
        float total = 0;
        for (int label = 0; label < votes->channels; label++) {
            total += cell[label];
        }
        const float doubt = 1 + least_share * total;
        for (int label = 0; label < votes->channels; label++) {
            cell[label] = (cell[label] + doubt / (float)votes->channels) / (total + doubt);
        }
    }
}

seg_status seg_transfer_labels(seg_context *context, const seg_transfer_index *index,
                               const seg_image *image, const seg_transfer_query *query,
                               seg_transfer_result *result)
{
    double since = seg_now();
    *result = (seg_transfer_result){0};
    SEG_TRY(start_votes(context, index, &result->probabilities));
    const size_t mark = seg_arena_used(context->arena);
    seg_image thumbnail;
    candidates found = {0};
    SEG_TRY(seg_scene_thumbnail(context, image, index->grid, &thumbnail));
    SEG_TRY(retrieve(context, index, &thumbnail, query, &found, result));
    seg_end_stage(context, "retrieval", &since);

    uint8_t *sift = seg_allocate(context, seg_cell_count(index->grid), SEG_SIFT_SIZE);
    if (!sift) {
        return SEG_NO_MEMORY;
    }
    seg_sift_pyramid pyramid;
    SEG_TRY(seg_describe_sift(context, &thumbnail, sift));
    SEG_TRY(seg_build_sift_pyramid(context, sift, index->grid, &pyramid));
    SEG_TRY(seg_find_flows(context, index->grid, &pyramid, found.flows, found.count));
    rank_by_energy(&found);
    for (int i = 0; i < SEG_MIN(query->neighbours, found.count); i++) {
        warp_labels(index, sift, found.flows[i], found.entries[i].scene, query->unwarped,
                    result->probabilities.values);
    }
    count_votes(&result->probabilities);
    if (found.count > 0) {
        result->entry = found.entries->scene;
        result->gist_distance = found.entries->distance;
        result->flow_energy = found.flows->energy;
    }
    result->name = index->first_names[result->entry];
    seg_arena_rewind(context->arena, mark);
    seg_end_stage(context, "flow", &since);
    return SEG_OK;
}

seg_status seg_seen_scenes_create(seg_context *context, size_t room, seg_seen_scenes *seen)
{
    *seen = (seg_seen_scenes){seg_allocate(context, room, SEG_GIST_SIZE), 0};
    return seen->gists ? SEG_OK : SEG_NO_MEMORY;
}

seg_status seg_see_scene(seg_context *context, const seg_transfer_index *index,
                         const seg_image *image, seg_seen_scenes *seen, bool *repeats)
{
    const size_t mark = seg_arena_used(context->arena);
    uint8_t *gist = seen->gists + seen->count * SEG_GIST_SIZE;
    seg_image thumbnail;
    SEG_TRY(seg_scene_thumbnail(context, image, index->grid, &thumbnail));
    SEG_TRY(seg_describe_gist(context, &thumbnail, gist));
    seg_neighbour *ranked = seg_list_scenes(context, seen->count);
    if (!ranked) {
        return SEG_NO_MEMORY;
    }
    seg_rank_scenes(seen->gists, gist, ranked, seen->count);
    *repeats = seen->count > 0 && ranked->distance <= index->thresholds[SEG_DUPLICATE_DISTANCE];
    seen->count += !*repeats;
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}

size_t seg_transfer_memory(const seg_transfer_index *index, int width, int height, int slots)
{
    const size_t descriptors = SEG_MEBIBYTE + index->size * sizeof(seg_neighbour);
    const size_t thumbnails = (size_t)SEG_CELL_PIXELS * SEG_CELL_PIXELS * (SEG_MAX_BANDS + 1);
    const size_t floats = seg_cell_count(index->grid) * (thumbnails + index->class_count) +
                          ((size_t)slots + 2) * SEG_MAX_BANDS * ((size_t)width + height);
    return descriptors + floats * sizeof(float) +
           seg_flow_memory(index->grid, SEG_TRANSFER_CANDIDATES, slots);
}

seg_status seg_transfer_location_prior(seg_context *context, const seg_transfer_index *index,
                                       seg_field *prior)
{
    SEG_TRY(start_votes(context, index, prior));
    for (size_t entry = 0; entry < index->size; entry++) {
        for (size_t cell = 0; cell < seg_cell_count(index->grid); cell++) {
            add_votes(index, entry, cell, (float)index->image_counts[entry],
                      prior->values + cell * index->class_count);
        }
    }
    count_votes(prior);
    return SEG_OK;
}
