#include "core/textonboost/layout.h"

#include "core/base/numbers.h"
#include "core/base/parallel.h"
#include "core/textonboost/boost_kernels.h"

typedef struct {
    const seg_textons *textons;
    seg_texture_maps maps;
    seg_tile tile;
    uint16_t *integrals;
} integration;

static void integrate_channel(void *data, size_t channel, [[maybe_unused]] int slot)
{
    const integration *job = data;
    SEG_PICK_VARIANT(seg_boosting)
        ->integrate(&job->maps, job->textons->count, (int)channel, &job->tile,
                    job->integrals + channel * job->tile.rows * SEG_TILE_STRIDE);
}

static size_t integrals_size(const seg_textons *textons, int height)
{
    const size_t rows = SEG_MIN(SEG_DIVIDE_UP(height, SEG_TEXTONBOOST_STRIDE), SEG_TILE_SIDE) +
                        2 * SEG_LAYOUT_REACH;
    return seg_channel_count(textons) * rows * SEG_TILE_STRIDE * sizeof(uint16_t);
}

seg_status seg_visit_tiles(seg_context *context, const seg_textons *textons, const seg_image *image,
                           seg_tile_visitor *visit, void *data)
{
    const size_t mark = seg_arena_used(context->arena);
    integration job = {.textons = textons};
    SEG_TRY(seg_map_texture(context, textons, image, &job.maps));
    job.integrals = seg_allocate(context, 1, integrals_size(textons, image->height));
    if (!job.integrals) {
        return SEG_NO_MEMORY;
    }
    for (int top = 0; top < job.maps.height; top += SEG_TILE_SIDE) {
        const int height = SEG_MIN(job.maps.height - top, SEG_TILE_SIDE);
        for (int left = 0; left < job.maps.width; left += SEG_TILE_SIDE) {
            const int width = SEG_MIN(job.maps.width - left, SEG_TILE_SIDE);
            job.tile =
                (seg_tile){job.integrals, height + 2 * SEG_LAYOUT_REACH, left, top, width, height};
            SEG_TRY(seg_parallel_for(context, seg_channel_count(textons), integrate_channel, &job));
            SEG_TRY(visit(context, data, &job.tile));
        }
    }
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}

size_t seg_tile_memory(const seg_textons *textons, int width, int height, int slots)
{
    return integrals_size(textons, height) + seg_texture_memory(textons, width, height, slots);
}
