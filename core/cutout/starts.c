/* Where GrabCut starts decides which local minimum it finds. A box is tried from several starts,
 * and the winner is the one of least energy that comes near all four sides, as the object in a
 * user's box does (Lempitsky et al. 2009). Marks give one start, from distances to them. */
#include "core/cutout/starts.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/cutout/colors.h"
#include "core/cutout/grabcut.h"
#include "core/cutout/priors.h"

enum { BOX_ROUNDS = 4, MARK_ROUNDS = 7, HISTOGRAM_BINS = 256 };

constexpr float ENCLOSURE_WEIGHT = 0.3F;
constexpr float LEAST_PIECE = 0.25F; /* in a box, as a share of the largest */

/* What a finished start is judged by, besides the likelihood of its colours. */
constexpr float OUTLINE_PENALTY = 4.5F;
constexpr float SLACK_PENALTY = 3;
constexpr float FREE_SLACK = 0.18F; /* between the object and a side, as a share of the box */

/* A cell that is pulled harder starts on its mark's side. */
constexpr float SURE_PULL = SEG_MARK_PULL / 2;
constexpr float FAINT_PULL = 0.3F; /* the border may be the object's where it is pulled harder */
constexpr float PULL_WEIGHT = 0.5F;
constexpr float MARK_BIAS = 0.25F;

typedef struct {
    float share;   /* of the box that starts as the object */
    float bias;    /* a logit for every cell */
    float central; /* the logit that is lost from the box's centre to the middle of a side */
} box_start;

static const box_start box_starts[] = {
    {0.15F, -0.7F, 0.2F}, {0.5F, -0.48F, 0},   {0.3F, -0.78F, 0},
    {0.7F, -0.48F, 0},    {0.7F, 0.06F, 0.4F}, {0.5F, -0.48F, 0.5F},
};

/* The prior that `share` of the unmarked cells reach, to within a bin of a histogram. */
static float prior_reached_by(const seg_grabcut *state, float share)
{
    const float span = 3; /* beyond it, priors share the end bins */
    const float bin_width = 2 * span / HISTOGRAM_BINS;
    size_t counts[HISTOGRAM_BINS] = {0};
    size_t total = 0;
    for (size_t cell = 0; cell < state->cells; cell++) {
        const int bin = (int)((state->prior[cell] + span) / bin_width);
        const bool open = state->level->marks[cell] == SEG_UNMARKED;
        counts[SEG_CLAMP(bin, 0, HISTOGRAM_BINS - 1)] += open;
        total += open;
    }
    int bin = HISTOGRAM_BINS - 1;
    for (size_t above = counts[bin]; bin > 0 && (float)above < share * (float)total;) {
        above += counts[--bin];
    }
    return bin ? (float)bin * bin_width - span : -INFINITY;
}

static void start_in_box(const seg_grabcut *state, const box_start *start, seg_box box,
                         const float *base, const uint8_t *surroundings)
{
    const seg_level *level = state->level;
    for (int y = 0, cell = 0; y < level->grid.height; y++) {
        const float down = (float)(2 * y + 1 - box.top - box.bottom) / (box.bottom - box.top);
        for (int x = 0; x < level->grid.width; x++, cell++) {
            const float across = (float)(2 * x + 1 - box.left - box.right) / (box.right - box.left);
            state->prior[cell] =
                base[cell] + start->bias - start->central * (across * across + down * down);
        }
    }
    const float high = prior_reached_by(state, start->share);
    const float low = prior_reached_by(state, (1 + start->share) / 2);
    for (size_t cell = 0; cell < state->cells; cell++) {
        const float prior = state->prior[cell];
        const bool object = level->marks[cell] == SEG_FOREGROUND ||
                            (level->marks[cell] == SEG_UNMARKED && prior >= high);
        state->labels[cell] = object ? 1 : surroundings[cell] || prior < low ? 0 : SEG_UNDECIDED;
    }
}

static double slack(int gap, int side)
{
    return fmax((double)gap / side - FREE_SLACK, 0);
}

/* For each cell of the box, so that the weights hold at any size. */
static double judge(const seg_grabcut *state, seg_box box, const float *pull)
{
    const seg_graph *grid = &state->level->grid;
    double energy = 0;
    for (size_t cell = 0; cell < state->cells; cell++) {
        energy -= state->scores[state->labels[cell]][cell] + pull[cell] * state->labels[cell];
    }
    for (int y = 0; y < grid->height; y++) {
        for (int direction = 0; direction < SEG_MAX_DIRECTIONS; direction++) {
            const seg_run run = seg_grid_run(grid, y, direction);
            for (size_t cell = run.start; cell < run.end; cell++) {
                if (state->labels[cell] != state->labels[cell + seg_grid_step(grid, direction)]) {
                    energy +=
                        OUTLINE_PENALTY * state->weights[cell * SEG_MAX_DIRECTIONS + direction];
                }
            }
        }
    }
    const seg_box object = seg_bounding_box(state->labels, grid->width, grid->height, 1);
    const int width = box.right - box.left;
    const int height = box.bottom - box.top;
    /* A box around the whole photo says nothing of the object's size. */
    const double slack_penalty = seg_box_area(box) < state->cells ? SLACK_PENALTY : 0;
    return energy / (double)seg_box_area(box) +
           slack_penalty *
               (slack(object.left - box.left, width) + slack(box.right - object.right, width) +
                slack(object.top - box.top, height) + slack(box.bottom - object.bottom, height));
}

seg_status seg_find_in_box(seg_context *context, const seg_level *level)
{
    seg_grabcut state;
    SEG_TRY(seg_grabcut_create(context, level, &state));
    uint8_t *surroundings = seg_allocate(context, state.cells, 1);
    float *base = seg_allocate(context, state.cells, sizeof *base);
    float *pull = seg_allocate_zeroed(context, state.cells, sizeof *pull);
    if (!surroundings || !base || !pull) {
        return SEG_NO_MEMORY;
    }
    seg_find_surroundings(level, surroundings);
    SEG_TRY(seg_enclosure_prior(context, level, surroundings, base));
    SEG_TRY(seg_add_mark_pull(context, level, pull));
    for (size_t cell = 0; cell < state.cells; cell++) {
        base[cell] = ENCLOSURE_WEIGHT * base[cell] + pull[cell];
        state.cut[cell] = level->marks[cell] != SEG_OUTSIDE_BOX;
    }
    const seg_box box = seg_bounding_box(state.cut, level->grid.width, level->grid.height, 1);
    state.least_piece = LEAST_PIECE;
    state.least_object_score = -INFINITY;
    double least = INFINITY;
    for (size_t start = 0; start < SEG_COUNT(box_starts); start++) {
        start_in_box(&state, &box_starts[start], box, base, surroundings);
        SEG_TRY(seg_grabcut_fit(context, &state));
        SEG_TRY(seg_grabcut_alternate(context, &state, BOX_ROUNDS));
        const double energy = judge(&state, box, pull);
        if (energy < least) {
            least = energy;
            memcpy(level->labels, state.labels, state.cells);
        }
    }
    return SEG_OK;
}

/* Marks show few of the object's colours, so one that neither side has seen may well be its. */
seg_status seg_find_from_marks(seg_context *context, const seg_level *level)
{
    seg_grabcut state;
    SEG_TRY(seg_grabcut_create(context, level, &state));
    state.least_piece = INFINITY;
    state.least_object_score = SEG_UNSEEN_COLOR;
    seg_find_surroundings(level, state.cut);
    SEG_TRY(seg_add_mark_pull(context, level, state.prior));
    for (size_t cell = 0; cell < state.cells; cell++) {
        const float pull = state.prior[cell];
        const bool object = level->marks[cell] == SEG_FOREGROUND ||
                            (level->marks[cell] == SEG_UNMARKED && pull > SURE_PULL);
        const bool background = (state.cut[cell] && pull < FAINT_PULL) || pull < -SURE_PULL;
        state.labels[cell] = object ? 1 : background ? 0 : SEG_UNDECIDED;
    }
    SEG_TRY(seg_grabcut_fit(context, &state));
    for (size_t cell = 0; cell < state.cells; cell++) {
        state.costs[cell] = seg_grabcut_evidence(&state, cell);
        state.prior[cell] = MARK_BIAS + PULL_WEIGHT * state.prior[cell];
    }
    SEG_TRY(seg_add_nearness_prior(context, level, state.costs, state.prior));
    SEG_TRY(seg_grabcut_alternate(context, &state, MARK_ROUNDS));
    memcpy(level->labels, state.labels, state.cells);
    return SEG_OK;
}
