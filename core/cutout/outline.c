/* Banded graph cuts (Lombaert et al. 2005): only cells near the coarser level's outline may change.
 * There the blurred coarse labels are a prior, beside colour models fitted at the new scale. */
#include "core/cutout/outline.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/cutout/colors.h"
#include "core/cutout/pieces.h"
#include "core/discrete/maxflow.h"
#include "core/image/resize.h"

enum { BLURS = 3 }; /* each widens the band, by at most a coarse cell on either side */

constexpr float FINE_SMOOTHNESS = 6;
constexpr float SHAPE_WEIGHT = 0.5F;
constexpr float COLOR_WEIGHT = 0.45F;
constexpr float FINE_EVIDENCE = 3;
constexpr float SURE = 0.98F; /* blurred labels beyond this are outside the band */

/* [1 2 1] / 4 along one line, in place, repeating its ends. */
static void blur_line(float *values, int count, size_t stride)
{
    float before = values[0];
    for (int index = 0; index < count; index++) {
        const float own = values[index * stride];
        values[index * stride] =
            (before + 2 * own + values[SEG_MIN(index + 1, count - 1) * stride]) / 4;
        before = own;
    }
}

/* The labels of `cells` as -1 and 1, blurred. */
static seg_status blur_labels(seg_context *context, const seg_level *level, seg_box cells,
                              seg_field *shape)
{
    const int width = cells.right - cells.left;
    const int height = cells.bottom - cells.top;
    *shape =
        (seg_field){seg_allocate(context, seg_box_area(cells), sizeof(float)), width, height, 1};
    if (!shape->values) {
        return SEG_NO_MEMORY;
    }
    for (int y = 0; y < height; y++) {
        const uint8_t *row =
            level->labels + (size_t)(cells.top + y) * level->grid.width + cells.left;
        for (int x = 0; x < width; x++) {
            shape->values[(size_t)y * width + x] = row[x] ? 1 : -1;
        }
    }
    for (int pass = 0; pass < BLURS; pass++) {
        for (int y = 0; y < height; y++) {
            blur_line(shape->values + (size_t)y * width, width, 1);
        }
        for (int x = 0; x < width; x++) {
            blur_line(shape->values + x, height, width);
        }
    }
    return SEG_OK;
}

/* The log ratio of the two labels' colour models, within bounds. */
static seg_status weigh_colors(seg_context *context, const seg_level *level, float *evidence)
{
    const seg_field colors = seg_level_colors(level);
    float *against = seg_allocate(context, level->grid.node_count, sizeof *against);
    if (!against) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(seg_score_colors(context, &colors, level->labels, 1, evidence));
    SEG_TRY(seg_score_colors(context, &colors, level->labels, 0, against));
    for (size_t cell = 0; cell < level->grid.node_count; cell++) {
        const float ratio = evidence[cell] - against[cell];
        evidence[cell] = SEG_CLAMP(ratio, -FINE_EVIDENCE, FINE_EVIDENCE);
    }
    return SEG_OK;
}

/* A cut that leaves no object is not taken. */
static seg_status cut_band(seg_context *context, const seg_level *level, const float *shape,
                           const float *evidence)
{
    const seg_graph *grid = &level->grid;
    float *weights = seg_allocate(context, grid->edge_count, sizeof *weights);
    float *costs = seg_allocate(context, grid->node_count, sizeof *costs);
    uint8_t *cut = seg_allocate(context, grid->node_count, 1);
    if (!weights || !costs || !cut) {
        return SEG_NO_MEMORY;
    }
    seg_level_weights(level, FINE_SMOOTHNESS, weights);
    for (size_t cell = 0; cell < grid->node_count; cell++) {
        costs[cell] = fabsf(shape[cell]) > SURE
                          ? -SEG_HARD_COST * shape[cell]
                          : -SHAPE_WEIGHT * shape[cell] - COLOR_WEIGHT * evidence[cell];
    }
    seg_impose_marks(level, costs);
    seg_maxflow *network;
    SEG_TRY(seg_maxflow_create(context, grid, &network));
    seg_maxflow_set_weights(network, weights);
    seg_maxflow_set_costs(network, costs);
    SEG_TRY(seg_maxflow_solve(context, network));
    seg_maxflow_labels(network, cut);
    if (memchr(cut, 1, grid->node_count)) {
        memcpy(level->labels, cut, grid->node_count);
    }
    return SEG_OK;
}

/* Bridges keep to the object's colours where they can. */
static seg_status connect_level(seg_context *context, const seg_level *level, const float *evidence)
{
    uint8_t *prices = seg_allocate(context, level->grid.node_count, 1);
    if (!prices) {
        return SEG_NO_MEMORY;
    }
    for (size_t cell = 0; cell < level->grid.node_count; cell++) {
        const float doubt = (1 - evidence[cell] / FINE_EVIDENCE) / 2;
        prices[cell] = seg_is_barred(level->marks[cell])
                           ? SEG_IMPASSABLE
                           : (uint8_t)(1 + doubt * (SEG_BACKGROUND_PRICE - 1));
    }
    return seg_connect_pieces(context, level->grid.width, level->grid.height, level->marks, prices,
                              level->labels);
}

static seg_box cells_around_object(const seg_level *level)
{
    const seg_graph *grid = &level->grid;
    return seg_widen_box(seg_bounding_box(level->labels, grid->width, grid->height, 1), BLURS + 2,
                         grid->width, grid->height);
}

seg_box seg_outline_region(const seg_level *level)
{
    return seg_level_pixels(level, cells_around_object(level));
}

seg_status seg_refine_outline(seg_context *context, const seg_image *rgb, const seg_hints *hints,
                              const seg_level *coarse, size_t most_cells, bool connect,
                              seg_level *fine)
{
    const seg_box cells = cells_around_object(coarse);
    SEG_TRY(
        seg_level_create(context, rgb, hints, seg_level_pixels(coarse, cells), most_cells, fine));
    const size_t mark = seg_arena_used(context->arena);
    seg_field shape;
    SEG_TRY(blur_labels(context, coarse, cells, &shape));
    SEG_TRY(seg_resize_field(context, &shape, fine->grid.width, fine->grid.height, &shape));
    for (size_t cell = 0; cell < fine->grid.node_count; cell++) {
        const uint8_t hint = fine->marks[cell];
        fine->labels[cell] = hint == SEG_UNMARKED ? shape.values[cell] > 0 : hint == SEG_FOREGROUND;
    }
    if (!memchr(fine->labels, 1, fine->grid.node_count)) {
        *fine = *coarse; /* the object is so thin that blurring erased it */
        seg_arena_rewind(context->arena, mark);
        return SEG_OK;
    }
    float *evidence = seg_allocate(context, fine->grid.node_count, sizeof *evidence);
    if (!evidence) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(weigh_colors(context, fine, evidence));
    SEG_TRY(cut_band(context, fine, shape.values, evidence));
    if (connect) {
        SEG_TRY(connect_level(context, fine, evidence));
    }
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}
