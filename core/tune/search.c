/* Coordinate ascent on mean IoU. Scalars are walked in ratios for as long as they gain. The class
 * bias and the compatibility have too many numbers for that, so each is proposed whole from one or
 * two evaluations, and then tried like any other change. */
#include "core/tune/search.h"

#include <math.h>
#include <stdio.h>

#include "core/base/numbers.h"
#include "core/refine/crf_options.h"
#include "core/tune/compatibility.h"

enum { DETAIL_SIZE = 64, NO_CRF_EVALUATIONS = 4, SAMPLES_TO_SCOUT = 12, SAMPLES_FOR_PAIRS = 8 };

constexpr double LEAST_GAIN = 0.02;         /* IoU points */
constexpr double GAIN_IN_ERRORS = 0.5;      /* standard errors by which a change must gain */
constexpr double WORTH_REFITTING = 0.3;     /* IoU points that a class bias gained */
constexpr double WORTH_ITERATING = 0.3;     /* IoU points, for iterations slow every request */
static const double ratios[] = {2, 2, 1.4}; /* of each round's walks */

typedef struct {
    const seg_search *search;
    seg_options *best;
    seg_evaluation kept, tried;
    seg_probes probes;
    int evaluations, budget;
    int changes;   /* kept so far */
    bool improved; /* by the last change that was tried */
} search_state;

static double mean_iou(const seg_evaluation *evaluation)
{
    return seg_objective(evaluation, false);
}

static bool can_search(const search_state *state, const seg_option *option, int evaluations)
{
    const seg_options *fixed = state->search->fixed;
    return state->evaluations + evaluations <= state->budget &&
           !(fixed && seg_options_get(fixed, option)->given);
}

static seg_status evaluate(seg_context *context, search_state *state, const seg_options *options,
                           seg_sample_choice choice, seg_evaluation *evaluation, seg_probes *probes)
{
    const seg_search *search = state->search;
    SEG_TRY(seg_run_evaluation(context, &search->labeller, options, choice, evaluation, probes));
    char detail[DETAIL_SIZE];
    snprintf(detail, sizeof detail, "mean IoU %.2f", mean_iou(&state->kept));
    if (choice != SEG_ALL_BUT_SCOUTS && ++state->evaluations < search->max_evaluations) {
        seg_report(search->progress, "tuning", state->evaluations, search->max_evaluations, detail);
    }
    return SEG_OK;
}

static seg_status change(seg_context *context, const search_state *state, const seg_option *option,
                         const double *numbers, size_t count, size_t rows, seg_options *changed)
{
    SEG_TRY(seg_options_copy(context, state->best, changed));
    return seg_options_set_numbers(context, changed, option, numbers, count, rows);
}

static void keep(search_state *state, const seg_options *changed)
{
    const seg_evaluation spare = state->kept;
    state->kept = state->tried;
    state->tried = spare;
    *state->best = *changed;
    state->changes++;
}

static seg_status try_change(seg_context *context, search_state *state, const seg_option *option,
                             const double *numbers, size_t count, size_t rows)
{
    state->improved = false;
    if (!can_search(state, option, 1)) {
        return SEG_OK;
    }
    seg_options changed;
    SEG_TRY(change(context, state, option, numbers, count, rows, &changed));
    const double least_gain = option == &seg_option_iterations ? WORTH_ITERATING : LEAST_GAIN;
    /* Most steps of a scalar fail. Proposals by class are few, and their gains vary too much. */
    const bool scouted = count == 1 && state->kept.sample_count >= SAMPLES_TO_SCOUT;
    if (scouted) {
        SEG_TRY(evaluate(context, state, &changed, SEG_SCOUTS, &state->tried, nullptr));
        if (seg_objective(&state->tried, true) <= seg_objective(&state->kept, true) + LEAST_GAIN) {
            return SEG_OK;
        }
    }
    SEG_TRY(evaluate(context, state, &changed, scouted ? SEG_ALL_BUT_SCOUTS : SEG_ALL_SAMPLES,
                     &state->tried, nullptr));
    const double gain = mean_iou(&state->tried) - mean_iou(&state->kept);
    if (gain > least_gain && gain > GAIN_IN_ERRORS * seg_gain_error(&state->kept, &state->tried)) {
        keep(state, &changed);
        state->improved = true;
    }
    return SEG_OK;
}

/* To three digits, so that the options are pleasant to read. */
static double rounded(double number)
{
    const double unit = pow(10, 2 - floor(log10(number)));
    return round(number * unit) / unit;
}

static double least_number(const search_state *state, const seg_option *option, size_t index)
{
    const seg_options *least = state->search->least;
    const seg_value *value = least ? seg_options_get(least, option) : nullptr;
    return value && value->known ? value->numbers[SEG_MIN(index, value->count - 1)] : 0;
}

static seg_status try_ratio(seg_context *context, search_state *state, const seg_option *option,
                            double ratio)
{
    const seg_value *value = seg_options_get(state->best, option);
    double numbers[SEG_MAX_BANDS];
    state->improved = false;
    for (size_t index = 0; index < value->count; index++) {
        const double number = value->numbers[index] * ratio;
        if (index == SEG_MAX_BANDS || number <= option->minimum || number > option->maximum) {
            return SEG_OK;
        }
        numbers[index] = rounded(number);
        if (ratio < 1 && numbers[index] < least_number(state, option, index)) {
            return SEG_OK;
        }
    }
    return try_change(context, state, option, numbers, value->count, 1);
}

static seg_status walk_ratios(seg_context *context, search_state *state, const seg_option *option,
                              double ratio)
{
    const int before = state->changes;
    for (int direction = 1; direction >= -1 && state->changes == before; direction -= 2) {
        do {
            SEG_TRY(try_ratio(context, state, option, pow(ratio, direction)));
        } while (state->improved);
    }
    return SEG_OK;
}

static seg_status walk_knob(seg_context *context, search_state *state, const seg_knob *knob)
{
    const double number = seg_options_number(state->best, knob->option);
    ptrdiff_t nearest = 0;
    for (ptrdiff_t index = 1; index < (ptrdiff_t)knob->count; index++) {
        if (fabs(knob->values[index] - number) < fabs(knob->values[nearest] - number)) {
            nearest = index;
        }
    }
    const int before = state->changes;
    for (int direction = 1; direction >= -1 && state->changes == before; direction -= 2) {
        ptrdiff_t index =
            nearest + ((knob->values[nearest] - number) * direction > 0 ? 0 : direction);
        for (state->improved = true;
             state->improved && index >= 0 && index < (ptrdiff_t)knob->count; index += direction) {
            SEG_TRY(try_change(context, state, knob->option, &knob->values[index], 1, 1));
        }
    }
    return SEG_OK;
}

static bool has_crf(const seg_options *options)
{
    return seg_options_integer(options, &seg_option_iterations) > 0;
}

static bool is_mean_field(const seg_options *options)
{
    return seg_options_integer(options, &seg_option_crf_solver) == SEG_CRF_MEAN_FIELD;
}

static seg_status try_bias_shift(seg_context *context, search_state *state, const double *shift,
                                 double share)
{
    const int classes = state->search->labeller.classes;
    const seg_value *value = seg_options_get(state->best, &seg_option_class_bias);
    double bias[SEG_MAX_CLASSES];
    for (int class_id = 0; class_id < classes; class_id++) {
        bias[class_id] = (value->known ? value->numbers[class_id] : 0) + share * shift[class_id];
    }
    return try_change(context, state, &seg_option_class_bias, bias, classes, 1);
}

static seg_status refit_bias(seg_context *context, search_state *state)
{
    /* A grid solver has no marginals, so the scores' own stand in. */
    seg_options probing = *state->best;
    if (!is_mean_field(state->best)) {
        SEG_TRY(change(context, state, &seg_option_iterations, &(double){0}, 1, 1, &probing));
    }
    SEG_TRY(evaluate(context, state, &probing, SEG_ALL_SAMPLES, &state->tried, &state->probes));
    double shift[SEG_MAX_CLASSES];
    SEG_TRY(seg_fit_bias(context, &state->probes,
                         seg_options_get(state->best, &seg_option_class_bias)->numbers, shift));
    /* The CRF amplifies a bias, so the fitted shift overshoots: half is tried first. */
    SEG_TRY(try_bias_shift(context, state, shift, 0.5));
    return try_bias_shift(context, state, shift, state->improved ? 0.5 : 0.25);
}

static seg_status search_bias(seg_context *context, search_state *state)
{
    double before = -INFINITY;
    while (mean_iou(&state->kept) > before + WORTH_REFITTING &&
           can_search(state, &seg_option_class_bias, 2)) {
        before = mean_iou(&state->kept);
        SEG_TRY(refit_bias(context, state));
    }
    return SEG_OK;
}

static seg_status search_compatibility(seg_context *context, search_state *state)
{
    const seg_option *option = &seg_option_compatibility;
    const size_t classes = state->search->labeller.classes;
    if (classes == 2 || state->kept.sample_count < SAMPLES_FOR_PAIRS ||
        seg_options_get(state->best, option)->known ||
        !can_search(state, option, SEG_STRENGTH_COUNT)) {
        return SEG_OK;
    }
    double *costs = seg_allocate(context, classes * classes, sizeof *costs);
    if (!costs) {
        return SEG_NO_MEMORY;
    }
    seg_confusion confusions[SEG_STRENGTH_COUNT] = {state->kept.confusion};
    for (int strength = 1; strength < SEG_STRENGTH_COUNT; strength++) {
        for (size_t class_id = 0; class_id < classes; class_id++) {
            costs[class_id] = -seg_strengths[strength];
        }
        seg_options changed;
        seg_evaluation evaluation;
        SEG_TRY(seg_evaluation_create(context, &state->search->labeller, &evaluation));
        SEG_TRY(change(context, state, option, costs, classes, 1, &changed));
        SEG_TRY(evaluate(context, state, &changed, SEG_ALL_SAMPLES, &evaluation, nullptr));
        confusions[strength] = evaluation.confusion;
    }
    seg_choose_compatibility(confusions, costs);
    return try_change(context, state, option, costs, classes * classes, classes);
}

static seg_status search_kernels(seg_context *context, search_state *state, double ratio)
{
    static const seg_option *const scalars[] = {&seg_option_bilateral_weight,
                                                &seg_option_bilateral_sxy,
                                                &seg_option_bilateral_srgb,
                                                &seg_option_bilateral_shading,
                                                &seg_option_gaussian_weight,
                                                &seg_option_gaussian_sxy,
                                                nullptr};
    if (!has_crf(state->best)) {
        return SEG_OK;
    }
    if (!is_mean_field(state->best)) {
        return walk_ratios(context, state, &seg_option_grid_weight, ratio);
    }
    for (size_t index = 0; scalars[index]; index++) {
        SEG_TRY(walk_ratios(context, state, scalars[index], ratio));
    }
    return search_compatibility(context, state);
}

/* It is the simplest and fastest answer, so it wins on a tie. */
static seg_status try_no_crf(seg_context *context, search_state *state)
{
    if (!can_search(state, &seg_option_iterations, 1) || !has_crf(state->best)) {
        return SEG_OK;
    }
    seg_options changed;
    SEG_TRY(change(context, state, &seg_option_iterations, &(double){0}, 1, 1, &changed));
    SEG_TRY(evaluate(context, state, &changed, SEG_ALL_SAMPLES, &state->tried, nullptr));
    if (mean_iou(&state->tried) < mean_iou(&state->kept)) {
        return SEG_OK;
    }
    keep(state, &changed);
    return search_bias(context, state);
}

static seg_status search_rounds(seg_context *context, search_state *state)
{
    const seg_search *search = state->search;
    int before = 0;
    for (size_t round = 0; round < SEG_COUNT(ratios); round++) {
        if (round > 0 && state->changes == before && ratios[round] == ratios[round - 1]) {
            continue;
        }
        before = state->changes;
        for (size_t knob = 0; knob < search->knob_count; knob++) {
            SEG_TRY(walk_knob(context, state, &search->knobs[knob]));
        }
        SEG_TRY(search_bias(context, state));
        SEG_TRY(search_kernels(context, state, ratios[round]));
    }
    return SEG_OK;
}

seg_status seg_search_options(seg_context *context, const seg_search *search, seg_options *options,
                              seg_search_result *result)
{
    const seg_labeller *labeller = &search->labeller;
    if (labeller->sample_count == 0) {
        return seg_fail(context, SEG_INVALID, "there are no samples to tune on");
    }
    search_state state = {
        .search = search, .best = options, .budget = search->max_evaluations - NO_CRF_EVALUATIONS};
    SEG_TRY(seg_evaluation_create(context, labeller, &state.kept));
    SEG_TRY(seg_evaluation_create(context, labeller, &state.tried));
    SEG_TRY(seg_probes_create(context, labeller->sample_count, labeller->classes, &state.probes));
    SEG_TRY(evaluate(context, &state, options, SEG_ALL_SAMPLES, &state.kept, nullptr));
    result->start = seg_score_set(&state.kept.confusion);
    if (!isnan(result->start.mean_iou)) {
        SEG_TRY(search_rounds(context, &state));
        state.budget = search->max_evaluations;
        SEG_TRY(try_no_crf(context, &state));
    }
    result->best = seg_score_set(&state.kept.confusion);
    result->evaluations = state.evaluations;
    seg_report(search->progress, "tuning", search->max_evaluations, search->max_evaluations,
               nullptr);
    return SEG_OK;
}
