/* The object is found on a grid of fixed size, and its outline is cut again on finer grids up to a
 * fixed size too. Only the matte and the hard constraints touch every pixel of a large photo. */
#include "core/cutout/cutout.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/cutout/matte.h"
#include "core/cutout/outline.h"
#include "core/cutout/pieces.h"
#include "core/cutout/starts.h"
#include "core/discrete/maxflow.h"
#include "core/image/color.h"

enum {
    COARSE_CELLS = 10000,
    GROWTH = 9, /* of the cells, from one level to the next */
    FINEST_CELLS = COARSE_CELLS * GROWTH * GROWTH,
    LEAST_MARGIN = 2,
    CLARITY_FOR_EACH_PRICE = 16, /* the last bridges follow what is already partly opaque */
    BYTES_FOR_EACH_CELL = 80,    /* of all levels and their cuts, besides the network */
    FIXED_BYTES = 8 * SEG_MEBIBYTE,
};

constexpr float MARGIN = 0.15F; /* of background around the box, as a share of its side */

const seg_option seg_option_connected = {
    .name = "connected",
    .type = SEG_OPTION_BOOLEAN,
    .fallback = "false",
    .help = "Make the object one piece: join the marked and the nearby pieces, and drop the rest.",
};

size_t seg_cutout_memory(int width, int height, const seg_options *options)
{
    const size_t pixels = (size_t)width * height;
    const size_t cells = SEG_MIN(pixels, FINEST_CELLS);
    /* A network's padding is greatest when it is as long as can be. */
    const int length = (int)SEG_MIN((size_t)SEG_MAX(width, height), cells);
    const seg_graph wide = seg_grid_graph(length, (int)SEG_DIVIDE_UP(cells, length), 8);
    const seg_graph tall = seg_grid_graph(wide.height, length, 8);
    const size_t network = SEG_MAX(seg_maxflow_bytes(&wide), seg_maxflow_bytes(&tall));
    const size_t copies = 2 * SEG_COLOR_AXES + 3; /* RGB and a crop; marks, labels and alpha */
    const bool connected = seg_options_integer(options, &seg_option_connected);
    return pixels * copies + cells * BYTES_FOR_EACH_CELL + network + FIXED_BYTES +
           (connected ? pixels + seg_pieces_memory(pixels) : 0);
}

static seg_status find_object(seg_context *context, const seg_image *rgb, const seg_hints *hints,
                              seg_level *level)
{
    const int margin = LEAST_MARGIN + (int)(MARGIN * sqrt((double)seg_box_area(hints->box)));
    const seg_box region = seg_widen_box(hints->box, margin, rgb->width, rgb->height);
    SEG_TRY(seg_level_create(context, rgb, hints, region, COARSE_CELLS, level));
    return hints->boxed ? seg_find_in_box(context, level) : seg_find_from_marks(context, level);
}

/* The last level is at full size, or as fine as levels get. */
static seg_status refine_outline(seg_context *context, const seg_image *rgb, const seg_hints *hints,
                                 bool connected, seg_level *level)
{
    bool last = false;
    for (size_t cells = (size_t)COARSE_CELLS * GROWTH; !last; cells *= GROWTH) {
        if (!memchr(level->labels, 1, level->grid.node_count)) {
            break;
        }
        const seg_level coarse = *level;
        const size_t pixels = seg_box_area(seg_outline_region(&coarse));
        last = cells >= FINEST_CELLS || cells >= pixels;
        SEG_TRY(seg_refine_outline(context, rgb, hints, &coarse, cells, connected && last, level));
    }
    return SEG_OK;
}

static void impose_hints(const seg_hints *hints, const seg_cutout *cutout)
{
    const seg_box box = hints->box;
    const size_t width = hints->width;
    for (int y = 0; y < hints->height; y++) {
        const uint8_t *marks = hints->marks + y * width;
        uint8_t *alpha = cutout->alpha + y * width;
        uint8_t *labels = cutout->labels.classes + y * width;
        memset(alpha, 0, y >= box.top && y < box.bottom ? (size_t)box.left : width);
        memset(alpha + box.right, 0, width - box.right);
        for (size_t x = 0; x < width; x++) {
            alpha[x] = !marks[x] ? alpha[x] : marks[x] == SEG_FOREGROUND ? UINT8_MAX : 0;
            labels[x] = alpha[x] >= SEG_HALF_OPAQUE;
        }
    }
}

/* The matte and the marks can part what was joined on the last level, by a few pixels. */
static seg_status reconnect(seg_context *context, const seg_hints *hints, const seg_cutout *cutout)
{
    const size_t pixels = (size_t)hints->width * hints->height;
    const size_t mark = seg_arena_used(context->arena);
    uint8_t *prices = seg_allocate(context, pixels, 1);
    if (!prices) {
        return SEG_NO_MEMORY;
    }
    memset(prices, SEG_IMPASSABLE, pixels);
    for (int y = hints->box.top; y < hints->box.bottom; y++) {
        for (int x = hints->box.left; x < hints->box.right; x++) {
            const size_t pixel = (size_t)y * hints->width + x;
            const int price = 1 + (UINT8_MAX - cutout->alpha[pixel]) / CLARITY_FOR_EACH_PRICE;
            prices[pixel] = hints->marks[pixel] == SEG_BACKGROUND ? SEG_IMPASSABLE : price;
        }
    }
    uint8_t *labels = cutout->labels.classes;
    SEG_TRY(seg_connect_pieces(context, hints->width, hints->height, hints->marks, prices, labels));
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        if (labels[pixel] != (cutout->alpha[pixel] >= SEG_HALF_OPAQUE)) {
            cutout->alpha[pixel] = labels[pixel] ? SEG_HALF_OPAQUE : 0;
        }
    }
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}

seg_status seg_cut_out(seg_context *context, const seg_image *image, const seg_array *scribbles,
                       const seg_options *options, seg_cutout *cutout)
{
    const size_t pixels = (size_t)image->width * image->height;
    const bool connected = seg_options_integer(options, &seg_option_connected);
    double since = seg_now();
    cutout->labels = (seg_labels){seg_allocate(context, pixels, 1), image->width, image->height};
    cutout->alpha = seg_allocate_zeroed(context, pixels, 1);
    if (!cutout->labels.classes || !cutout->alpha) {
        return SEG_NO_MEMORY;
    }
    const size_t mark = seg_arena_used(context->arena);
    seg_hints hints;
    seg_image rgb;
    seg_level level;
    SEG_TRY(seg_read_hints(context, image->width, image->height, scribbles, options, &hints));
    SEG_TRY(seg_image_to_rgb(context, image, &rgb));
    SEG_TRY(find_object(context, &rgb, &hints, &level));
    seg_end_stage(context, "grabcut", &since);
    SEG_TRY(refine_outline(context, &rgb, &hints, connected, &level));
    seg_end_stage(context, "outline", &since);
    SEG_TRY(seg_draw_matte(context, &rgb, &level, cutout->alpha));
    impose_hints(&hints, cutout);
    if (connected) {
        SEG_TRY(reconnect(context, &hints, cutout));
    }
    seg_end_stage(context, "matte", &since);
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}
