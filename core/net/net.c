/* Prediction. The image is stretched to whole logits by repeating up to three of its rows and
 * columns, and padded to whole cells of the coarsest layer. A large one is cut into equal tiles,
 * which overlap so that each logit has context on every side. */
#include "core/net/net.h"

#include <stdatomic.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/parallel.h"
#include "core/image/color.h"
#include "core/image/resize_kernels.h"
#include "core/net/input_kernels.h"
#include "core/net/pass.h"
#include "core/simd/vector.h"

enum {
    MAX_TILE_SIDE = 1280,
    TILE_MARGIN = 96,
    /* Weights are packed for this size when the net opens. Most other sizes want the same order. */
    USUAL_WIDTH = 480,
    USUAL_HEIGHT = 384,
    SCRATCH_ALLOWANCE = 4 * SEG_MEBIBYTE,
};

struct seg_net {
    seg_network network;
    seg_plan usual;
};

typedef struct {
    int length;    /* of the image */
    int stretched; /* a multiple of the logits' stride */
    int tiles, side, step;
} tiled_axis;

typedef struct {
    const seg_image *image;
    seg_field *logits;
    tiled_axis across, down;
    seg_plan plan;
    seg_pass *passes;
    atomic_size_t next_tile;
    const atomic_bool *cancel;
    atomic_bool failed;
} prediction;

seg_status seg_net_open(seg_context *context, const seg_tensors *tensors, const seg_net **net)
{
    seg_net *self = seg_allocate(context, 1, sizeof *self);
    if (!self) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(seg_network_read(context, tensors, &self->network));
    self->usual =
        (seg_plan){&self->network, .batch = 1, .height = USUAL_HEIGHT, .width = USUAL_WIDTH};
    SEG_TRY(seg_plan_prepare(context, &self->usual, nullptr));
    *net = self;
    return SEG_OK;
}

int seg_net_bands(const seg_net *net)
{
    return net->network.bands;
}

int seg_net_classes(const seg_net *net)
{
    return net->network.classes;
}

static tiled_axis tile_axis(int length)
{
    tiled_axis axis = {length, .stretched = SEG_ROUND_UP(length, SEG_NET_STRIDE)};
    const int inner = SEG_ROUND_UP(length, SEG_COARSEST_STRIDE) - 2 * TILE_MARGIN;
    axis.tiles = SEG_MAX(SEG_DIVIDE_UP(inner, MAX_TILE_SIDE - 2 * TILE_MARGIN), 1);
    axis.step = SEG_DIVIDE_UP(inner / SEG_COARSEST_STRIDE, axis.tiles) * SEG_COARSEST_STRIDE;
    axis.side = axis.step + 2 * TILE_MARGIN;
    return axis;
}

static seg_plan plan_tiles(const seg_net *net, tiled_axis across, tiled_axis down)
{
    return (seg_plan){&net->network, .batch = 1, .height = down.side, .width = across.side};
}

static int source_of(const tiled_axis *axis, int stretched)
{
    return (int)((2 * (int64_t)stretched + 1) * axis->length / (2 * (int64_t)axis->stretched));
}

static void fill_image(const prediction *job, int left, int top, float *input)
{
    const seg_image *image = job->image;
    const size_t bands = image->bands, pitch = job->across.side * bands;
    const int width = SEG_MIN(job->across.side, job->across.stretched - left);
    const int height = SEG_MIN(job->down.side, job->down.stretched - top);
    const int first = source_of(&job->across, left);
    const int span = source_of(&job->across, left + width - 1) + 1 - first;
    int columns[MAX_TILE_SIDE];
    for (int x = 0; x < width; x++) {
        columns[x] = source_of(&job->across, left + x) - first;
    }
    const seg_band_map map =
        seg_standardising_map(job->plan.network, seg_type_range(image->type).white);
    float row[MAX_TILE_SIDE * SEG_MAX_BANDS + SEG_MAX_LANES] = {0};
    for (int y = 0; y < height; y++, input += pitch) {
        const size_t pixel = (size_t)source_of(&job->down, top + y) * image->width + first;
        SEG_PICK_VARIANT(seg_resizing)
            ->mix_rows((const char *)image->pixels + pixel * bands * seg_type_size(image->type),
                       image->type, span * bands, (float[]){1}, 1, row);
        SEG_PICK_VARIANT(seg_input_kernels)->standardise(&map, image->bands, span, row);
        for (int x = 0, end = 1; x < width; x = end++) {
            while (end < width && columns[end] != columns[end - 1]) {
                end++;
            }
            memcpy(input + x * bands, row + columns[x] * bands, (end - x) * bands * sizeof *row);
        }
        memset(input + width * bands, 0, (pitch - width * bands) * sizeof *input);
    }
    memset(input, 0, (job->down.side - height) * pitch * sizeof *input);
}

static void fill_positions(const prediction *job, int left, int top, float *positions)
{
    const int scale = job->plan.network->layers[SEG_POSITION_LAYER].scale;
    for (int y = top; y < top + job->down.side; y += scale) {
        for (int x = left; x < left + job->across.side; x += scale) {
            *positions++ = seg_position(x + scale / 2.F, job->across.stretched);
            *positions++ = seg_position(y + scale / 2.F, job->down.stretched);
        }
    }
}

/* The first logit that a tile answers for. */
static int boundary(const tiled_axis *axis, int tile)
{
    const int pixel = tile == axis->tiles ? axis->stretched : tile * axis->step + TILE_MARGIN;
    return tile == 0 ? 0 : SEG_MIN(pixel, axis->stretched) / SEG_NET_STRIDE;
}

static bool predict_tile(const prediction *job, const seg_pass *pass, int column, int row)
{
    const int left = column * job->across.step, top = row * job->down.step;
    if (left >= job->across.stretched || top >= job->down.stretched) {
        return true; /* rounding the tiles up has left none of the image for this one */
    }
    fill_image(job, left, top, pass->outputs[SEG_IMAGE_LAYER]);
    fill_positions(job, left, top, pass->outputs[SEG_POSITION_LAYER]);
    if (!seg_pass_forward(&job->plan, pass, nullptr)) {
        return false;
    }
    const int head = job->plan.network->head;
    const seg_extent extent = seg_plan_extent(&job->plan, head);
    const seg_field *logits = job->logits;
    const int first = boundary(&job->across, column), end = boundary(&job->across, column + 1);
    for (int y = boundary(&job->down, row); y < boundary(&job->down, row + 1); y++) {
        for (int x = first; x < end; x++) {
            const size_t cell =
                (size_t)(y - top / SEG_NET_STRIDE) * extent.width + x - left / SEG_NET_STRIDE;
            memcpy(logits->values + ((size_t)y * logits->width + x) * logits->channels,
                   (const float *)pass->outputs[head] + cell * extent.channels,
                   logits->channels * sizeof(float));
        }
    }
    return true;
}

/* There is a step for each pass rather than each tile, as there may be more slots than passes. */
static void predict_tiles(void *data, size_t index, [[maybe_unused]] int slot)
{
    prediction *job = data;
    const size_t columns = job->across.tiles, count = columns * job->down.tiles;
    for (size_t tile = job->next_tile++; tile < count && !(job->cancel && *job->cancel);
         tile = job->next_tile++) {
        if (!predict_tile(job, &job->passes[index], (int)(tile % columns), (int)(tile / columns))) {
            job->failed = true;
        }
    }
}

static size_t count_passes(tiled_axis across, tiled_axis down, int slots)
{
    return SEG_MIN((size_t)across.tiles * down.tiles, (size_t)slots);
}

static seg_status run_prediction(seg_context *context, const seg_net *net, prediction *job)
{
    job->plan = plan_tiles(net, job->across, job->down);
    SEG_TRY(seg_plan_prepare(context, &job->plan, &net->usual));
    const size_t count = count_passes(job->across, job->down, seg_pool_slots(context->pool));
    job->passes = seg_allocate(context, count, sizeof *job->passes);
    if (!job->passes) {
        return SEG_NO_MEMORY;
    }
    for (size_t index = 0; index < count; index++) {
        SEG_TRY(seg_pass_create(context, &job->plan, &job->passes[index]));
    }
    SEG_TRY(seg_parallel_for(context, count, predict_tiles, job));
    return job->failed ? seg_fail_onednn(context) : SEG_OK;
}

seg_status seg_net_predict(seg_context *context, const seg_net *net, const seg_image *image,
                           seg_field *logits)
{
    if (image->bands != net->network.bands) {
        return seg_fail(context, SEG_INVALID, "the image has %d bands, but the model takes %d",
                        image->bands, net->network.bands);
    }
    prediction job = {image, logits, tile_axis(image->width), tile_axis(image->height),
                      .cancel = context->cancel};
    *logits = (seg_field){nullptr, job.across.stretched / SEG_NET_STRIDE,
                          job.down.stretched / SEG_NET_STRIDE, net->network.classes};
    logits->values = seg_allocate(context, (size_t)logits->width * logits->height,
                                  logits->channels * sizeof(float));
    if (!logits->values) {
        return SEG_NO_MEMORY;
    }
    const size_t mark = seg_arena_used(context->arena);
    const seg_status status = run_prediction(context, net, &job);
    seg_arena_rewind(context->arena, mark);
    return status;
}

size_t seg_net_memory(const seg_net *net, int width, int height, int slots)
{
    const tiled_axis across = tile_axis(width), down = tile_axis(height);
    const seg_plan plan = plan_tiles(net, across, down);
    const size_t cells =
        (size_t)(across.stretched / SEG_NET_STRIDE) * (down.stretched / SEG_NET_STRIDE);
    /* This size may want the weights packed anew, and padded. */
    const size_t floats = cells * net->network.classes + 2 * net->network.parameter_count;
    return floats * sizeof(float) +
           count_passes(across, down, slots) * (seg_pass_bytes(&plan) + SCRATCH_ALLOWANCE);
}
