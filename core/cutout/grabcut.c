/* GrabCut (Rother, Kolmogorov and Blake 2004): in turn, fit a colour mixture to each side, and cut
 *     sum_i -log p(z_i | x_i)  +  sum_ij gamma exp(-beta |z_i - z_j|^2) [x_i != x_j].
 * Deviations: a measure of texture joins the colours; the mixtures are fitted by soft EM; a prior
 * from the hints is added; and stray pieces go after each cut. Every cut starts from the flow of
 * the one before. */
#include "core/cutout/grabcut.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/cutout/colors.h"
#include "core/cutout/pieces.h"
#include "core/discrete/contrast.h"

enum { FEATURES = SEG_COLOR_AXES + 1 };

constexpr float SMOOTHNESS = 0.05F; /* times the side in cells, as area outgrows outline */
constexpr float TEXTURE_GAIN = 8;
constexpr float TEXTURE_FLOOR = 2;
constexpr float MOST_EVIDENCE = 5; /* of one cell's colour, as a logit */
constexpr float SETTLED = 0.01F;   /* the share of the object that a last round may change */

/* The logarithm of the contrast around each cell follows its colour. */
static void describe_cells(const seg_grabcut *state, const float *contrasts)
{
    const seg_graph *grid = &state->level->grid;
    for (size_t cell = 0; cell < state->cells; cell++) {
        const float *edges = contrasts + cell * SEG_MAX_DIRECTIONS;
        state->costs[cell] = sqrtf(edges[SEG_RIGHT] + edges[SEG_DOWN]);
    }
    for (size_t cell = 0; cell < state->cells; cell++) {
        seg_neighbours neighbours;
        seg_find_neighbours(grid, (int32_t)cell, &neighbours);
        float sum = state->costs[cell];
        for (int index = 0; index < neighbours.count; index++) {
            sum += state->costs[neighbours.links[index].node];
        }
        float *feature = state->features.values + cell * FEATURES;
        memcpy(feature, state->level->colors + cell * SEG_COLOR_AXES,
               sizeof(float[SEG_COLOR_AXES]));
        feature[SEG_COLOR_AXES] = TEXTURE_GAIN * logf(sum / (neighbours.count + 1) + TEXTURE_FLOOR);
    }
}

seg_status seg_grabcut_create(seg_context *context, const seg_level *level, seg_grabcut *state)
{
    const seg_graph *grid = &level->grid;
    const size_t cells = grid->node_count;
    *state = (seg_grabcut){.level = level,
                           .cells = cells,
                           .features = {seg_allocate(context, cells, sizeof(float[FEATURES])),
                                        grid->width, grid->height, FEATURES},
                           .weights = seg_allocate(context, grid->edge_count, sizeof(float)),
                           .scores = {seg_allocate(context, cells, sizeof(float)),
                                      seg_allocate(context, cells, sizeof(float))},
                           .prior = seg_allocate_zeroed(context, cells, sizeof(float)),
                           .costs = seg_allocate(context, cells, sizeof(float)),
                           .labels = seg_allocate(context, cells, 1),
                           .cut = seg_allocate(context, cells, 1)};
    if (!state->features.values || !state->weights || !state->scores[0] || !state->scores[1] ||
        !state->prior || !state->costs || !state->labels || !state->cut) {
        return SEG_NO_MEMORY;
    }
    const seg_field colors = seg_level_colors(level);
    seg_measure_contrast(&colors, grid, state->weights);
    describe_cells(state, state->weights);
    seg_level_weights(level, SMOOTHNESS * sqrtf((float)cells), state->weights);
    SEG_TRY(seg_maxflow_create(context, grid, &state->network));
    seg_maxflow_set_weights(state->network, state->weights);
    return SEG_OK;
}

seg_status seg_grabcut_fit(seg_context *context, const seg_grabcut *state)
{
    SEG_TRY(seg_score_colors(context, &state->features, state->labels, 0, state->scores[0]));
    return seg_score_colors(context, &state->features, state->labels, 1, state->scores[1]);
}

float seg_grabcut_evidence(const seg_grabcut *state, size_t cell)
{
    const float ratio =
        SEG_MAX(state->scores[1][cell], state->least_object_score) - state->scores[0][cell];
    return SEG_CLAMP(ratio, -MOST_EVIDENCE, MOST_EVIDENCE);
}

seg_status seg_grabcut_alternate(seg_context *context, const seg_grabcut *state, int rounds)
{
    const seg_level *level = state->level;
    for (int round = 0; round < rounds; round++) {
        for (size_t cell = 0; cell < state->cells; cell++) {
            state->costs[cell] = -seg_grabcut_evidence(state, cell) - state->prior[cell];
        }
        seg_impose_marks(level, state->costs);
        seg_maxflow_set_costs(state->network, state->costs);
        SEG_TRY(seg_maxflow_solve(context, state->network));
        seg_maxflow_labels(state->network, state->cut);
        SEG_TRY(seg_drop_small_pieces(context, &level->grid, level->marks, state->least_piece,
                                      state->cut));
        size_t area = 0;
        size_t changed = 0;
        for (size_t cell = 0; cell < state->cells; cell++) {
            area += state->cut[cell];
            changed += state->cut[cell] != state->labels[cell];
        }
        for (size_t cell = 0; cell < state->cells; cell++) {
            state->labels[cell] = area ? state->cut[cell] : state->labels[cell] == 1;
        }
        if (!area || (float)changed <= SETTLED * (float)area) {
            break;
        }
        SEG_TRY(seg_grabcut_fit(context, state));
    }
    return SEG_OK;
}
