/* Priors from distances to the hints, after Bai and Sapiro 2007 and Price, Morse and Cohen 2010.
 * They keep GrabCut from taking whatever shares the object's colours. */
#include "core/cutout/priors.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/cutout/distance.h"
#include "core/discrete/contrast.h"

/* Sets of seeds, as a bit for each mark and one for the level's border. */
enum {
    OBJECT = 1 << SEG_FOREGROUND,
    BACKGROUND = 1 << SEG_BACKGROUND,
    BORDER = 1 << (SEG_OUTSIDE_BOX + 1),
};

constexpr float FEW_SURROUNDINGS = 0.005F; /* as a share of the cells */
constexpr float MOST_ENCLOSURE = 1.5F;
constexpr float COLOR_STEP = 0.05F;    /* an edge's least length, in typical contrasts */
constexpr float EVIDENCE_STEP = 0.01F; /* the same where the two models' verdict spans 2 */
constexpr float COLOR_PATH_WEIGHT = 2;
constexpr float EVIDENCE_PATH_WEIGHT = 1;
constexpr float BARRIER_WEIGHT = 1;
constexpr float BORDER_SHARE = 0.5F;  /* how far the border counts as a background mark */
constexpr float RATIO_DAMPING = 0.1F; /* as a share of the mean distance */

static bool is_on_border(const seg_graph *grid, int x, int y)
{
    return x == 0 || y == 0 || x == grid->width - 1 || y == grid->height - 1;
}

void seg_find_surroundings(const seg_level *level, uint8_t *surroundings)
{
    const seg_graph *grid = &level->grid;
    size_t count = 0;
    for (size_t cell = 0; cell < grid->node_count; cell++) {
        count += surroundings[cell] = seg_is_barred(level->marks[cell]);
    }
    if ((float)count >= FEW_SURROUNDINGS * (float)grid->node_count) {
        return;
    }
    for (int y = 0, cell = 0; y < grid->height; y++) {
        for (int x = 0; x < grid->width; x++, cell++) {
            surroundings[cell] |= is_on_border(grid, x, y) && level->marks[cell] != SEG_FOREGROUND;
        }
    }
}

seg_status seg_enclosure_prior(seg_context *context, const seg_level *level,
                               const uint8_t *surroundings, float *prior)
{
    const size_t cells = level->grid.node_count;
    for (size_t cell = 0; cell < cells; cell++) {
        prior[cell] = surroundings[cell] ? 0 : INFINITY;
    }
    SEG_TRY(seg_barrier_distances(context, level, prior));
    double sum = 1;
    size_t inside = 0;
    for (size_t cell = 0; cell < cells; cell++) {
        prior[cell] = isfinite(prior[cell]) ? prior[cell] : 0;
        sum += prior[cell];
        inside += !surroundings[cell];
    }
    for (size_t cell = 0; cell < cells; cell++) {
        prior[cell] = fminf((float)(prior[cell] * (double)inside / sum), MOST_ENCLOSURE);
    }
    return SEG_OK;
}

static bool has_mark(const seg_level *level, uint8_t mark)
{
    return memchr(level->marks, mark, level->grid.node_count);
}

/* Geodesic with `lengths`, or barrier distances without. */
static seg_status measure(seg_context *context, const seg_level *level, const float *lengths,
                          int seeds, float *distances)
{
    const seg_graph *grid = &level->grid;
    for (int y = 0, cell = 0; y < grid->height; y++) {
        for (int x = 0; x < grid->width; x++, cell++) {
            const int kinds = 1 << level->marks[cell] | (is_on_border(grid, x, y) ? BORDER : 0);
            distances[cell] = kinds & seeds ? 0 : INFINITY;
        }
    }
    if (!lengths) {
        return seg_barrier_distances(context, level, distances);
    }
    seg_geodesic_distances(grid, lengths, distances);
    return SEG_OK;
}

static float edge_length(size_t edge)
{
    return edge % SEG_MAX_DIRECTIONS < SEG_DOWN_RIGHT ? 1 : (float)M_SQRT2;
}

/* Only what exceeds the typical contrast counts, so that noise and fine texture cost little. */
static void find_color_lengths(const seg_level *level, float *lengths)
{
    const seg_graph *grid = &level->grid;
    const seg_field colors = seg_level_colors(level);
    seg_measure_contrast(&colors, grid, lengths);
    double sum = 0;
    for (size_t edge = 0; edge < grid->edge_count; edge++) {
        lengths[edge] = sqrtf(lengths[edge]);
        sum += logf(lengths[edge] + 1);
    }
    const float typical = (float)exp(sum / (double)grid->edge_count);
    for (size_t edge = 0; edge < grid->edge_count; edge++) {
        lengths[edge] = fmaxf(lengths[edge] / typical - 1, 0) + COLOR_STEP * edge_length(edge);
    }
}

seg_status seg_add_mark_pull(seg_context *context, const seg_level *level, float *prior)
{
    if (!has_mark(level, SEG_FOREGROUND) && !has_mark(level, SEG_BACKGROUND)) {
        return SEG_OK;
    }
    float *lengths = seg_allocate(context, level->grid.edge_count, sizeof *lengths);
    float *distances = seg_allocate(context, level->grid.node_count, sizeof *distances);
    if (!lengths || !distances) {
        return SEG_NO_MEMORY;
    }
    find_color_lengths(level, lengths);
    for (int mark = SEG_FOREGROUND; mark <= SEG_BACKGROUND; mark++) {
        SEG_TRY(measure(context, level, lengths, 1 << mark, distances));
        for (size_t cell = 0; cell < level->grid.node_count; cell++) {
            prior[cell] +=
                (mark == SEG_FOREGROUND ? SEG_MARK_PULL : -SEG_MARK_PULL) * expf(-distances[cell]);
        }
    }
    return SEG_OK;
}

static void add_log_ratio(const float *above, const float *below, size_t cells, float weight,
                          float *prior)
{
    double sum = 1;
    for (size_t cell = 0; cell < cells; cell++) {
        sum += above[cell] + below[cell];
    }
    const float damping = (float)(RATIO_DAMPING * sum / (double)cells);
    for (size_t cell = 0; cell < cells; cell++) {
        prior[cell] += weight * logf((above[cell] + damping) / (below[cell] + damping));
    }
}

static seg_status add_nearness(seg_context *context, const seg_level *level, const float *lengths,
                               float weight, float *prior)
{
    const size_t cells = level->grid.node_count;
    float *to_object = seg_allocate(context, cells, sizeof *to_object);
    float *to_background = seg_allocate(context, cells, sizeof *to_background);
    if (!to_object || !to_background) {
        return SEG_NO_MEMORY;
    }
    const float border_share = has_mark(level, SEG_BACKGROUND) ? BORDER_SHARE : 1;
    SEG_TRY(measure(context, level, lengths, OBJECT, to_object));
    SEG_TRY(measure(context, level, lengths, BACKGROUND | BORDER, to_background));
    add_log_ratio(to_background, to_object, cells, weight * border_share, prior);
    if (border_share < 1) {
        SEG_TRY(measure(context, level, lengths, BACKGROUND, to_background));
        add_log_ratio(to_background, to_object, cells, weight * (1 - border_share), prior);
    }
    return SEG_OK;
}

seg_status seg_add_nearness_prior(seg_context *context, const seg_level *level,
                                  const float *evidence, float *prior)
{
    const seg_graph *grid = &level->grid;
    float *lengths = seg_allocate(context, grid->edge_count, sizeof *lengths);
    float *verdicts = seg_allocate(context, grid->node_count, sizeof *verdicts);
    if (!lengths || !verdicts) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(add_nearness(context, level, nullptr, BARRIER_WEIGHT, prior));
    find_color_lengths(level, lengths);
    SEG_TRY(add_nearness(context, level, lengths, COLOR_PATH_WEIGHT, prior));
    for (size_t cell = 0; cell < grid->node_count; cell++) {
        verdicts[cell] = tanhf(evidence[cell] / 2);
    }
    seg_measure_contrast(&(seg_field){verdicts, grid->width, grid->height, 1}, grid, lengths);
    for (size_t edge = 0; edge < grid->edge_count; edge++) {
        lengths[edge] = sqrtf(lengths[edge]) + EVIDENCE_STEP * edge_length(edge);
    }
    return add_nearness(context, level, lengths, EVIDENCE_PATH_WEIGHT, prior);
}
