/* Mean-shifted filtering (Vineet et al. 2012, eq. 10). Cell i collects, for each label l,
 *     s(l) = sum over cells j != i, labels k and components m of
 *            Q_j(k) (c[l, k, m] G_m(f_i - f_j) + c[k, l, m] G_m(f_j - f_i)),
 * where c is the paper's alpha times the pair's count over the count of k.
 * Deviations: with that factor s(l) / sum(s) is the probability of l given the other cells, and the
 * message is lambda * log(s(l) / sum(s) / P(l)). It is 0 where the others say nothing, whatever the
 * classes' frequencies and the image's size. The kernels are wide, so in place of a lattice for
 * each component, cells are clustered into a few anchors between which the sums are exact.
 * A call costs cells x classes + components x anchors x classes x (anchors + classes). */
#include "core/mixture/pairwise.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/mixture/features.h"
#include "core/mixture/model.h"
#include "core/mixture/pairwise_kernels.h"
#include "core/simd/vector.h"

enum { MOST_ANCHORS = 144, CLUSTERING_STEPS = 2 };

constexpr double GOLDEN_RATIO = 0.6180339887498949;
constexpr float LEAST_MARGINAL = 1e-9F; /* keeps products clear of subnormals */

struct seg_mixture_filter {
    const seg_mixture *mixture;
    const seg_pairwise_kernels *kernels;
    seg_planes cells, anchors;
    int32_t *anchor_of; /* each cell */
    float populations[MOST_ANCHORS];
    float *tables;                  /* for each component, G between all anchors */
    float *masses, *votes, *totals; /* anchors x the mixture's width */
};

static void move_anchors_to_their_cells(seg_mixture_filter *filter)
{
    const seg_planes *cells = &filter->cells;
    const seg_planes *anchors = &filter->anchors;
    float sums[MOST_ANCHORS][SEG_MAX_DIMENSIONS] = {0};
    memset(filter->populations, 0, sizeof filter->populations);
    for (size_t cell = 0; cell < cells->count; cell++) {
        filter->populations[filter->anchor_of[cell]]++;
        for (int axis = 0; axis < cells->dimensions; axis++) {
            sums[filter->anchor_of[cell]][axis] += cells->values[axis * cells->stride + cell];
        }
    }
    for (size_t anchor = 0; anchor < anchors->count; anchor++) {
        for (int axis = 0; filter->populations[anchor] > 0 && axis < cells->dimensions; axis++) {
            anchors->values[axis * anchors->stride + anchor] =
                sums[anchor][axis] / filter->populations[anchor];
        }
    }
}

/* k-means, from a Fibonacci lattice. On a small grid every cell is its own anchor. */
static void place_anchors(seg_mixture_filter *filter, int columns, int rows)
{
    const seg_planes *cells = &filter->cells;
    const seg_planes *anchors = &filter->anchors;
    for (size_t anchor = 0; anchor < anchors->count; anchor++) {
        const size_t x = (size_t)(fmod((double)anchor * GOLDEN_RATIO, 1) * columns);
        const size_t y = anchor * rows / anchors->count;
        const size_t cell = anchors->count == cells->count ? anchor : y * columns + x;
        for (int axis = 0; axis < cells->dimensions; axis++) {
            anchors->values[axis * anchors->stride + anchor] =
                cells->values[axis * cells->stride + cell];
        }
    }
    for (int step = 0; step < CLUSTERING_STEPS; step++) {
        filter->kernels->find_nearest(cells, anchors, filter->anchor_of);
        move_anchors_to_their_cells(filter);
    }
}

static float *table_of(const seg_mixture_filter *filter, int component)
{
    return filter->tables + component * filter->anchors.stride * filter->anchors.stride;
}

static void tabulate_kernels(const seg_mixture_filter *filter)
{
    const seg_planes *anchors = &filter->anchors;
    for (int component = 0; component < filter->mixture->components; component++) {
        float scratch[MOST_ANCHORS * SEG_MAX_DIMENSIONS];
        float *table = table_of(filter, component);
        filter->kernels->tabulate(&filter->mixture->gaussians[component], anchors, scratch, table);
        /* A cell hears the rest of its anchor, but not itself. */
        for (size_t anchor = 0; anchor < anchors->count; anchor++) {
            table[anchor * anchors->stride + anchor] *=
                1 - 1 / fmaxf(filter->populations[anchor], 1);
        }
    }
}

static seg_planes allocate_planes(seg_context *context, size_t count, int dimensions)
{
    const size_t stride = SEG_ROUND_UP(count, SEG_MAX_LANES);
    return (seg_planes){seg_allocate_zeroed(context, stride * dimensions, sizeof(float)), count,
                        stride, dimensions};
}

static seg_mixture_filter *allocate_filter(seg_context *context, const seg_mixture *mixture,
                                           size_t cells)
{
    seg_mixture_filter filter = {
        .mixture = mixture,
        .kernels = SEG_PICK_VARIANT(seg_pairwise_kernels),
        .cells = allocate_planes(context, cells, mixture->dimensions),
        .anchors = allocate_planes(context, SEG_MIN(cells, MOST_ANCHORS), mixture->dimensions)};
    const size_t anchors = filter.anchors.stride;
    filter.anchor_of = seg_allocate(context, filter.cells.stride, sizeof(int32_t));
    filter.tables = seg_allocate(context, mixture->components * anchors * anchors, sizeof(float));
    filter.masses = seg_allocate(context, anchors * mixture->width, sizeof(float));
    filter.votes = seg_allocate(context, anchors * mixture->width, sizeof(float));
    filter.totals = seg_allocate(context, anchors * mixture->width, sizeof(float));
    const bool complete = filter.cells.values && filter.anchors.values && filter.anchor_of &&
                          filter.tables && filter.masses && filter.votes && filter.totals;
    return complete ? seg_duplicate(context, &filter, 1, sizeof filter) : nullptr;
}

size_t seg_mixture_memory(const seg_mixture *mixture, int columns, int rows)
{
    const size_t for_each_cell = 3 * (size_t)mixture->dimensions + 1;
    const size_t for_each_anchor = (size_t)mixture->components * MOST_ANCHORS + 3 * mixture->width;
    return (for_each_cell * columns * rows + for_each_anchor * MOST_ANCHORS) * sizeof(float) +
           SEG_MEBIBYTE;
}

seg_status seg_mixture_prepare(seg_context *context, const seg_mixture *mixture,
                               const seg_image *image, int columns, int rows,
                               seg_mixture_filter **filter)
{
    *filter = allocate_filter(context, mixture, (size_t)columns * rows);
    if (!*filter) {
        return SEG_NO_MEMORY;
    }
    const size_t mark = seg_arena_used(context->arena);
    seg_field features;
    SEG_TRY(seg_mixture_features(context, image, columns, rows, &features));
    const seg_planes *cells = &(*filter)->cells;
    for (size_t cell = 0; cell < cells->count; cell++) {
        for (int axis = 0; axis < cells->dimensions; axis++) {
            cells->values[axis * cells->stride + cell] =
                features.values[cell * cells->dimensions + axis] / mixture->scales[axis];
        }
    }
    seg_arena_rewind(context->arena, mark);
    place_anchors(*filter, columns, rows);
    tabulate_kernels(*filter);
    return SEG_OK;
}

static void splat(const seg_mixture_filter *filter, const float *marginals)
{
    const size_t classes = filter->mixture->classes;
    const size_t width = filter->mixture->width;
    memset(filter->masses, 0, filter->anchors.stride * width * sizeof(float));
    for (size_t cell = 0; cell < filter->cells.count; cell++) {
        float *mass = filter->masses + filter->anchor_of[cell] * width;
        for (size_t label = 0; label < classes; label++) {
            mass[label] += marginals[cell * classes + label] + LEAST_MARGINAL;
        }
    }
}

static void filter_anchors(const seg_mixture_filter *filter)
{
    const seg_mixture *mixture = filter->mixture;
    const size_t count = filter->anchors.count;
    const size_t stride = filter->anchors.stride;
    const size_t width = mixture->width;
    const seg_strided_matrix masses = {filter->masses, stride, mixture->classes, width, 1};
    memset(filter->totals, 0, stride * width * sizeof(float));
    for (int component = 0; component < mixture->components; component++) {
        const float *table = table_of(filter, component);
        const seg_strided_matrix kernel[SEG_PAIR_ORDERS] = {
            [SEG_RECEIVER_FIRST] = {table, stride, count, stride, 1},
            [SEG_RECEIVER_SECOND] = {table, stride, count, 1, stride}};
        for (int order = 0; order < SEG_PAIR_ORDERS; order++) {
            memset(filter->votes, 0, stride * width * sizeof(float));
            filter->kernels->add_product(&masses, seg_mixture_coupling(mixture, component, order),
                                         width, filter->votes);
            filter->kernels->add_product(&kernel[order], filter->votes, width, filter->totals);
        }
    }
}

static void turn_totals_into_logits(const seg_mixture_filter *filter, float weight)
{
    const seg_mixture *mixture = filter->mixture;
    for (size_t anchor = 0; anchor < filter->anchors.count; anchor++) {
        float *totals = filter->totals + anchor * mixture->width;
        float sum = 0;
        for (int label = 0; label < mixture->classes; label++) {
            sum += totals[label];
        }
        for (int label = 0; label < mixture->classes; label++) {
            totals[label] =
                totals[label] > 0 ? weight * logf(totals[label] / sum / mixture->priors[label]) : 0;
        }
    }
}

void seg_mixture_messages(seg_mixture_filter *filter, const seg_field *marginals, float weight,
                          seg_field *messages)
{
    splat(filter, marginals->values);
    filter_anchors(filter);
    turn_totals_into_logits(filter, weight);
    const size_t classes = filter->mixture->classes;
    for (size_t cell = 0; cell < filter->cells.count; cell++) {
        memcpy(messages->values + cell * classes,
               filter->totals + filter->anchor_of[cell] * filter->mixture->width,
               classes * sizeof(float));
    }
}
