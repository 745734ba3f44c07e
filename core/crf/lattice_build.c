/* Each tile numbers its own vertices, in parallel and within the cache. Only those distinct
 * vertices pass through the one serial step, which numbers them for the whole image. */
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "core/base/random.h"
#include "core/crf/chains.h"
#include "core/crf/sweep.h"
#include "core/crf/vertex_table.h"
#include "core/simd/vector.h"

enum {
    CLEARED_BUCKETS = 1 << 15, /* in one step */
    MOST_VERTICES = 1 << SEG_VERTEX_BITS,
};

typedef struct {
    seg_link *links;
    size_t link_count;
    seg_keys vertices; /* later, the low halves are their numbers in the whole lattice */
} tile_lattice;

typedef struct {
    alignas(SEG_ALIGNMENT) seg_keyed_links links;
    seg_vertex_table table;
    char *spare; /* the memory of those two, which is lent out once the tiles are embedded */
    size_t spare_bytes;
} slot_scratch;

typedef struct {
    seg_context *context;
    pthread_mutex_t arena_lock; /* a tile's size is known only once a thread has embedded it */
    seg_lattice *lattice;
    seg_embedding embedding;
    seg_reader *readers;
    slot_scratch *scratch;
    tile_lattice *tiles;
    seg_vertex_table table;
    atomic_bool too_far, out_of_memory;
} builder;

static int count_axes(const seg_crf_kernel *kernel, const seg_grid *grid)
{
    return kernel->kind == SEG_KERNEL_FEATURES ? 0 : grid->depth > 1 ? 3 : 2;
}

/* The features other than position. */
static seg_scores view_features(const seg_crf_kernel *kernel, const seg_grid *grid)
{
    seg_scores view = {
        .kind = SEG_LOGITS, .width = grid->width, .height = grid->height, .depth = grid->depth};
    if (kernel->kind == SEG_KERNEL_BILATERAL) {
        view.data = kernel->guide.pixels;
        view.type = kernel->guide.type;
        view.x_stride = view.channels = kernel->guide.bands;
        view.channel_stride = 1;
    } else if (kernel->kind == SEG_KERNEL_FEATURES) {
        view.data = kernel->features;
        view.type = SEG_FLOAT32;
        view.channels = kernel->feature_count;
        view.x_stride = kernel->pixel_stride;
        view.channel_stride = kernel->feature_stride;
    }
    view.y_stride = view.x_stride * grid->width;
    view.z_stride = view.y_stride * grid->height;
    return view;
}

int seg_kernel_dimensions(const seg_crf_kernel *kernel, const seg_grid *grid)
{
    return count_axes(kernel, grid) + view_features(kernel, grid).channels;
}

static seg_embedding plan_embedding(const seg_crf_kernel *kernel, const seg_grid *grid)
{
    const int dimensions = seg_kernel_dimensions(kernel, grid);
    seg_embedding embedding = {.axes = count_axes(kernel, grid)};
    if (kernel->kind == SEG_KERNEL_BILATERAL) {
        embedding.sum_discount = kernel->shading_discount / (float)kernel->guide.bands;
    }
    seg_random random = {0};
    for (int index = 0; index < dimensions; index++) {
        embedding.inverse_sigmas[index] = index < embedding.axes ? 1 / kernel->sigma[index]
                                          : kernel->kind == SEG_KERNEL_BILATERAL
                                              ? 1 / kernel->band_sigma[index - embedding.axes]
                                              : 1;
        const uint64_t bits = seg_random_bits(&random);
        embedding.low_steps[dimensions] -= embedding.low_steps[index] = (uint32_t)bits | 1;
        embedding.high_steps[dimensions] -= embedding.high_steps[index] = bits >> 32 | 1;
    }
    return embedding;
}

static void plan_regions(const seg_crf_kernel *kernel, seg_lattice *lattice)
{
    /* Along x, y or z, a pixel lies within sqrt(9/8) sigmas of its simplex's corners. The rest is
     * for rounding, which is up to a pixel as well. */
    const double apart = 2.5;
    const seg_grid *grid = lattice->grid;
    const int blocks[] = {grid->columns, grid->rows, grid->depth};
    const int pixels[] = {grid->block_width, grid->block_height, 1};
    const int least[] = {grid->tile_columns, grid->tile_rows, 1};
    for (int axis = 0; axis < 3; axis++) {
        const double needed = axis < count_axes(kernel, grid)
                                  ? ceil((apart * kernel->sigma[axis] + 1) / pixels[axis])
                                  : blocks[axis];
        lattice->region[axis] = (int)SEG_CLAMP(needed, least[axis], blocks[axis]);
    }
}

static void *allocate_from_any_thread(builder *build, size_t count, size_t size)
{
    pthread_mutex_lock(&build->arena_lock);
    void *memory = seg_allocate(build->context, count, size);
    pthread_mutex_unlock(&build->arena_lock);
    if (!memory) {
        build->out_of_memory = true;
    }
    return memory;
}

static void store_links(const seg_lattice *lattice, const seg_tile *tile,
                        const seg_keyed_links *numbered, seg_link *links)
{
    const uint32_t *vertices = numbered->keys.low, *touches = numbered->touches;
    for (int row = tile->top; row < tile->bottom; row++) {
        seg_block_links *blocks = &lattice->blocks[seg_grid_block(lattice->grid, 0, row, tile->z)];
        for (int column = tile->left; column < tile->right; column++) {
            const int count = blocks[column].count;
            for (int index = 0; index < count; index++) {
                links[index] =
                    (seg_link){touches[index] >> 16, vertices[index], (uint16_t)touches[index], 0};
            }
            for (int spare = 0; spare < SEG_LINK_BATCH - 1; spare++) {
                links[count + spare] = (seg_link){.vertex = vertices[SEG_MIN(spare, count - 1)]};
            }
            blocks[column] = (seg_block_links){links, SEG_ROUND_UP(count, SEG_LINK_BATCH)};
            links += blocks[column].count;
            vertices += count;
            touches += count;
        }
    }
}

static void embed_tile(void *data, size_t index, int slot)
{
    builder *build = data;
    const seg_lattice *lattice = build->lattice;
    const seg_tile tile = seg_grid_tile(lattice->grid, index);
    slot_scratch *scratch = &build->scratch[slot];
    if (!SEG_PICK_VARIANT(seg_embedding_kernels)
             ->embed(&build->embedding, lattice, &build->readers[slot], &tile, &scratch->links)) {
        build->too_far = true;
        return;
    }
    tile_lattice *made = &build->tiles[index];
    for (int row = tile.top; row < tile.bottom; row++) {
        const seg_block_links *blocks =
            &lattice->blocks[seg_grid_block(lattice->grid, 0, row, tile.z)];
        for (int column = tile.left; column < tile.right; column++) {
            made->link_count += SEG_ROUND_UP((size_t)blocks[column].count, SEG_LINK_BATCH);
        }
    }
    seg_vertex_table table = scratch->table;
    table.bucket_count = seg_vertex_buckets(scratch->links.keys.count);
    memset(table.buckets, 0, table.bucket_count * sizeof(seg_vertex_bucket));
    SEG_PICK_VARIANT(seg_vertex_table_kernels)->number(&table, scratch->links.keys);

    const size_t count = table.keys.count;
    made->links =
        allocate_from_any_thread(build, made->link_count + SEG_LINK_BATCH, sizeof(seg_link));
    uint32_t *halves = allocate_from_any_thread(build, 2 * count, sizeof *halves);
    if (made->links && halves) {
        store_links(lattice, &tile, &scratch->links, made->links);
        made->vertices =
            (seg_keys){memcpy(halves, table.keys.low, count * sizeof *halves),
                       memcpy(halves + count, table.keys.high, count * sizeof *halves), count};
    }
}

static seg_status embed_tiles(seg_context *context, const seg_crf_kernel *kernel, builder *build)
{
    const seg_grid *grid = build->lattice->grid;
    const size_t most_links =
        (size_t)grid->tile_columns * grid->tile_rows * grid->lanes * build->lattice->corners +
        SEG_MAX_LANES;
    for (int slot = 0; slot < seg_pool_slots(context->pool); slot++) {
        slot_scratch *scratch = &build->scratch[slot];
        const size_t table_bytes = seg_vertex_table_bytes(most_links);
        scratch->spare_bytes = table_bytes + 3 * most_links * sizeof(uint32_t);
        scratch->spare = seg_allocate(context, scratch->spare_bytes, 1);
        if (!scratch->spare) {
            return SEG_NO_MEMORY;
        }
        scratch->table = seg_vertex_table_at(scratch->spare, most_links);
        uint32_t *words = (uint32_t *)(scratch->spare + table_bytes);
        scratch->links = (seg_keyed_links){{words, words + most_links, 0}, words + 2 * most_links};
    }
    SEG_TRY(seg_sweep(context, grid->tiles, embed_tile, build));
    const bool has_sigmas = kernel->kind != SEG_KERNEL_FEATURES;
    SEG_TRY(seg_readers_check(context, build->readers, has_sigmas ? "image" : "features"));
    if (build->too_far) {
        return seg_fail(context, SEG_INVALID,
                        "a sigma is too small: %s must be finite and within %.0f sigmas of 0",
                        has_sigmas ? "positions and the image's values" : "features",
                        SEG_FARTHEST_FEATURE);
    }
    return build->out_of_memory ? SEG_NO_MEMORY : SEG_OK;
}

static void clear_buckets(void *data, size_t index, [[maybe_unused]] int slot)
{
    const seg_vertex_table *table = data;
    const size_t first = index * CLEARED_BUCKETS;
    memset(table->buckets + first, 0,
           SEG_MIN(CLEARED_BUCKETS, table->bucket_count - first) * sizeof(seg_vertex_bucket));
}

static seg_status merge_tiles(seg_context *context, builder *build)
{
    seg_vertex_table *table = &build->table;
    SEG_TRY(seg_sweep(context, SEG_DIVIDE_UP(table->bucket_count, CLEARED_BUCKETS), clear_buckets,
                      table));
    for (size_t index = 0; index < build->lattice->grid->tiles; index++) {
        SEG_TRY(seg_check_cancel(context));
        SEG_PICK_VARIANT(seg_vertex_table_kernels)->number(table, build->tiles[index].vertices);
    }
    build->lattice->vertices = table->keys.count;
    return SEG_OK;
}

static void renumber_tile(void *data, size_t index, [[maybe_unused]] int slot)
{
    const tile_lattice tile = ((builder *)data)->tiles[index];
    for (size_t link = 0; link < tile.link_count; link++) {
        tile.links[link].vertex = tile.vertices.low[tile.links[link].vertex];
    }
}

/* From the spare scratch if it fits, which counts on a small image. */
static void *borrow(builder *build, size_t count, size_t size)
{
    const size_t bytes = SEG_ROUND_UP(count * size, SEG_ALIGNMENT);
    for (int slot = 0; slot < seg_pool_slots(build->context->pool); slot++) {
        slot_scratch *scratch = &build->scratch[slot];
        if (bytes <= scratch->spare_bytes) {
            scratch->spare_bytes -= bytes;
            scratch->spare += bytes;
            return scratch->spare - bytes;
        }
    }
    return allocate_from_any_thread(build, count, size);
}

static seg_status lend_scratch(builder *build, seg_chaining *chaining)
{
    const seg_lattice *lattice = build->lattice;
    const int slots = seg_pool_slots(build->context->pool);
    for (int direction = 0; direction < lattice->corners; direction++) {
        chaining->neighbours[direction] = borrow(build, lattice->vertices, sizeof(uint32_t));
    }
    chaining->scratch = borrow(build, slots, sizeof *chaining->scratch);
    for (int slot = 0; chaining->scratch && slot < slots; slot++) {
        chaining->scratch[slot].heads = borrow(build, lattice->vertices / 2 + 1, sizeof(uint32_t));
        chaining->scratch[slot].follows = borrow(build, lattice->vertices + 1, sizeof(bool));
    }
    return build->out_of_memory ? SEG_NO_MEMORY : SEG_OK;
}

static seg_status connect_tiles(seg_context *context, builder *build)
{
    seg_lattice *lattice = build->lattice;
    size_t most = 0;
    for (size_t index = 0; index < lattice->grid->tiles; index++) {
        most += build->tiles[index].vertices.count;
    }
    if (most >= MOST_VERTICES) {
        return seg_fail(context, SEG_TOO_LARGE, "the sigmas are too small for this many pixels");
    }
    for (int direction = 0; direction < lattice->corners; direction++) {
        seg_chains *chains = &lattice->chains[direction];
        chains->breaks = seg_allocate(context, most / SEG_PIECE_STEPS + 2, sizeof(uint32_t));
        if (!chains->breaks) {
            return SEG_NO_MEMORY;
        }
    }

    /* The chains overwrite the table, and only what they fill is kept. */
    const size_t mark = seg_arena_used(context->arena);
    seg_chaining chaining = {lattice, &build->embedding, .table = &build->table};
    chaining.steps = seg_allocate(
        context, SEG_MAX(seg_vertex_table_bytes(most), most * lattice->corners * sizeof(uint32_t)),
        1);
    if (!chaining.steps) {
        return SEG_NO_MEMORY;
    }
    build->table = seg_vertex_table_at(chaining.steps, most);
    SEG_TRY(merge_tiles(context, build));
    SEG_TRY(seg_sweep(context, lattice->grid->tiles, renumber_tile, build));
    SEG_TRY(lend_scratch(build, &chaining));
    SEG_TRY(seg_chain_vertices(context, &chaining));
    seg_arena_rewind(context->arena,
                     mark + SEG_ROUND_UP(chaining.claimed_steps * sizeof(uint32_t), SEG_ALIGNMENT));
    return SEG_OK;
}

seg_status seg_lattice_build(seg_context *context, const seg_grid *grid,
                             const seg_crf_kernel *kernel, seg_lattice *lattice)
{
    const int corners = seg_kernel_dimensions(kernel, grid) + 1;
    const seg_scores features = view_features(kernel, grid);
    *lattice = (seg_lattice){
        .grid = grid,
        .corners = corners,
        .normalization = kernel->normalization,
        .blocks = seg_allocate(context, grid->blocks, sizeof(seg_block_links)),
        .weights = seg_allocate(context, grid->blocks * grid->lanes, corners * sizeof(uint16_t)),
    };
    builder build = {
        .context = context,
        .arena_lock = PTHREAD_MUTEX_INITIALIZER,
        .lattice = lattice,
        .embedding = plan_embedding(kernel, grid),
        .readers = seg_readers_create(context, grid, &features),
        .scratch =
            seg_allocate_zeroed(context, seg_pool_slots(context->pool), sizeof(slot_scratch)),
        .tiles = seg_allocate_zeroed(context, grid->tiles, sizeof(tile_lattice)),
    };
    if (!lattice->blocks || !lattice->weights || !build.readers || !build.scratch || !build.tiles) {
        return SEG_NO_MEMORY;
    }
    plan_regions(kernel, lattice);
    SEG_TRY(embed_tiles(context, kernel, &build));
    SEG_TRY(connect_tiles(context, &build));
    return seg_lattice_normalize(context, lattice);
}
