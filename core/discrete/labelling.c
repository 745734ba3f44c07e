#include "core/discrete/labelling.h"

#include <math.h>

#include "core/discrete/contrast.h"
#include "core/discrete/solve.h"
#include "core/discrete/superpixels.h"
#include "core/image/color.h"

enum { CONNECTIVITY = 8 };

static const struct {
    seg_solver solver;
    int iterations; /* later ones change only a few pixels */
} methods[] = {
    [SEG_LABELLING_EXPANSION] = {SEG_SOLVER_EXPANSION, 3},
    [SEG_LABELLING_SWAP] = {SEG_SOLVER_SWAP, 3},
    [SEG_LABELLING_TRWS] = {SEG_SOLVER_TRWS, 12},
};

/* The share of a superpixel that may disagree before it is given up as mixed. */
constexpr float robust_share = 0.3F;

static seg_energy energy_sizes(int width, int height, int classes,
                               const seg_labelling_settings *settings)
{
    seg_energy energy = {.graph = seg_grid_graph(width, height, CONNECTIVITY),
                         .labels = classes,
                         .smoothness = SEG_SMOOTH_POTTS,
                         .truncation = INFINITY,
                         .label_cost = settings->label_cost};
    if (settings->superpixel_weight > 0) {
        energy.cliques =
            (seg_cliques){.count = seg_superpixel_count(width, height, settings->superpixel_size),
                          .weight = settings->superpixel_weight,
                          .share = robust_share};
    }
    return energy;
}

size_t seg_labelling_bytes(int width, int height, int classes,
                           const seg_labelling_settings *settings)
{
    const seg_energy energy = energy_sizes(width, height, classes, settings);
    const size_t entries = (size_t)classes * classes;
    return (energy.graph.node_count * SEG_MAX_BANDS + energy.graph.edge_count + entries) *
               sizeof(float) +
           (energy.cliques.count ? seg_superpixel_bytes(width, height, settings->superpixel_size)
                                 : 0) +
           seg_solve_bytes(&energy, entries, methods[settings->solver].solver);
}

seg_status seg_label_pixels(seg_context *context, const seg_image *guide, const seg_field *costs,
                            const seg_labelling_settings *settings, seg_labels *labels)
{
    const size_t mark = seg_arena_used(context->arena);
    seg_energy energy = energy_sizes(costs->width, costs->height, costs->channels, settings);
    float *weights = seg_allocate(context, energy.graph.edge_count, sizeof *weights);
    if (!weights) {
        return SEG_NO_MEMORY;
    }
    energy.costs = costs->values;
    energy.weights = weights;
    SEG_TRY(seg_energy_fill_table(context, &energy));

    seg_image unit;
    SEG_TRY(seg_convert_image(context, guide, seg_image_range(guide), SEG_FLOAT32, guide->bands,
                              &unit));
    const seg_field colors = {(float *)unit.pixels, unit.width, unit.height, unit.bands};
    seg_contrast_weights(&colors, &energy.graph, settings->weight, weights);
    if (energy.cliques.count) {
        SEG_TRY(seg_find_superpixels(context, &colors, settings->superpixel_size, &energy.cliques));
    }

    /* Sweeps are counted, not timed, so that load cannot change the answer. */
    const seg_solve_settings solving = {.solver = methods[settings->solver].solver,
                                        .time_limit = INFINITY,
                                        .iterations = methods[settings->solver].iterations};
    seg_solution solution;
    SEG_TRY(seg_solve(context, &energy, &solving, &solution));
    for (size_t pixel = 0; pixel < energy.graph.node_count; pixel++) {
        labels->classes[pixel] = (uint8_t)solution.labels[pixel];
    }
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}
