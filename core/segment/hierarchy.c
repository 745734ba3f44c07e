/* Vineet, Warrell, Sturgess and Torr 2012, section 3. A variable of each level stands for four of
 * the next. Transferred labels start the coarsest level, and each level starts the next.
 *
 * Deviations: levels hand on marginals, not labels, so that their doubt survives. The paper does
 * not say how the unaries are re-weighted; here the transferred log probabilities are added. The
 * mixture's kernels are so wide that their messages hardly change within a level, so they are sent
 * once for each, and join its unaries. Every level has the finest one's kernels in its own pixels,
 * so coarser levels reach further.
 *
 * Cost: all coarser levels together take about a third of the finest one's time. */
#include "core/segment/hierarchy.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/image/resize.h"
#include "core/refine/inference.h"
#include "core/segment/segment_options.h"

/* The mixture laid over the image, on one grid of cells that all levels share. */
typedef struct {
    seg_mixture_filter *filter;
    seg_field marginals, messages;
} mixture_term;

static size_t value_count(const seg_field *field)
{
    return (size_t)field->width * field->height * field->channels;
}

static seg_status allocate_field(seg_context *context, int width, int height, int channels,
                                 seg_field *field)
{
    *field = (seg_field){nullptr, width, height, channels};
    field->values = seg_allocate(context, value_count(field), sizeof(float));
    return field->values ? SEG_OK : SEG_NO_MEMORY;
}

/* `sum` has the size of `logits`. */
static seg_status add_logits(seg_context *context, const seg_field *logits, const seg_field *addend,
                             const seg_field *sum)
{
    const size_t mark = seg_arena_used(context->arena);
    seg_field resized;
    SEG_TRY(seg_resize_field(context, addend, logits->width, logits->height, &resized));
    for (size_t index = 0; index < value_count(logits); index++) {
        sum->values[index] = logits->values[index] + resized.values[index];
    }
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}

static seg_status reweight_unaries(seg_context *context, const seg_hierarchy *hierarchy,
                                   float weight, seg_field *logits)
{
    const seg_field *own = &hierarchy->logits, *transferred = hierarchy->transferred;
    if (!transferred) {
        *logits = *own;
        return SEG_OK;
    }
    seg_field prior;
    SEG_TRY(
        allocate_field(context, transferred->width, transferred->height, own->channels, &prior));
    for (size_t index = 0; index < value_count(&prior); index++) {
        prior.values[index] = weight * logf(transferred->values[index]);
    }
    SEG_TRY(allocate_field(context, own->width, own->height, own->channels, logits));
    return add_logits(context, own, &prior, logits);
}

static seg_field mixture_grid(const seg_hierarchy *hierarchy)
{
    const seg_image *guide = &hierarchy->guide;
    const int cell = seg_mixture_cell_size(guide->width, guide->height);
    return (seg_field){nullptr, SEG_DIVIDE_UP(guide->width, cell),
                       SEG_DIVIDE_UP(guide->height, cell), hierarchy->logits.channels};
}

static seg_status prepare_mixture(seg_context *context, const seg_hierarchy *hierarchy,
                                  mixture_term *term)
{
    const seg_field grid = mixture_grid(hierarchy);
    SEG_TRY(allocate_field(context, grid.width, grid.height, grid.channels, &term->marginals));
    SEG_TRY(allocate_field(context, grid.width, grid.height, grid.channels, &term->messages));
    return seg_mixture_prepare(context, hierarchy->mixture, &hierarchy->guide, grid.width,
                               grid.height, &term->filter);
}

/* Sets `sum` to the logits and the messages that the mixture sends from these beliefs. */
static seg_status add_mixture(seg_context *context, mixture_term *term, float weight,
                              const seg_scores *beliefs, const seg_field *logits,
                              const seg_field *sum)
{
    SEG_TRY(seg_resample_scores(context, beliefs, term->marginals.width, term->marginals.height,
                                &(seg_crf_result){.marginals = term->marginals.values}));
    seg_mixture_messages(term->filter, &term->marginals, weight, &term->messages);
    return add_logits(context, logits, &term->messages, sum);
}

/* Level 0 is the finest. */
static seg_image level_shape(const seg_image *guide, int level)
{
    seg_image shape = *guide;
    shape.width = SEG_DIVIDE_UP(guide->width, 1 << level);
    shape.height = SEG_DIVIDE_UP(guide->height, 1 << level);
    return shape;
}

static void set_spacing(const seg_hierarchy *hierarchy, seg_inference *level)
{
    level->spacing[0] = (float)hierarchy->width / (float)hierarchy->guide.width;
    level->spacing[1] = (float)hierarchy->height / (float)hierarchy->guide.height;
}

static bool enlarges(const seg_hierarchy *hierarchy)
{
    return hierarchy->guide.width != hierarchy->width ||
           hierarchy->guide.height != hierarchy->height;
}

static seg_status infer_level(seg_context *context, const seg_options *options,
                              const seg_hierarchy *hierarchy, int level, seg_inference inference,
                              const seg_crf_result *result)
{
    const seg_image shape = level_shape(&hierarchy->guide, level);
    SEG_TRY(
        seg_resize_image(context, &hierarchy->guide, shape.width, shape.height, &inference.guide));
    set_spacing(hierarchy, &inference);
    return seg_infer(context, options, &inference, result);
}

static bool runs_mean_field(const seg_options *options)
{
    return seg_options_integer(options, &seg_option_crf_solver) == SEG_CRF_MEAN_FIELD &&
           seg_options_integer(options, &seg_option_iterations) > 0;
}

static seg_status infer_marginals(seg_context *context, const seg_options *options,
                                  const seg_hierarchy *hierarchy, int level,
                                  seg_inference inference, float *confidence, seg_field *marginals)
{
    const seg_image shape = level_shape(&hierarchy->guide, level);
    SEG_TRY(
        allocate_field(context, shape.width, shape.height, hierarchy->logits.channels, marginals));
    return infer_level(context, options, hierarchy, level, inference,
                       &(seg_crf_result){.confidence = confidence, .marginals = marginals->values});
}

/* A grid solver's marginals are 0 or 1, so its confidence is enlarged apart from them. */
static seg_status infer_and_enlarge(seg_context *context, const seg_options *options,
                                    const seg_hierarchy *hierarchy, seg_inference inference,
                                    seg_crf_result result)
{
    const int width = hierarchy->width, height = hierarchy->height;
    seg_field marginals, confidence = {0};
    if (result.confidence && seg_uses_grid_solver(options)) {
        SEG_TRY(allocate_field(context, hierarchy->guide.width, hierarchy->guide.height, 1,
                               &confidence));
    }
    SEG_TRY(
        infer_marginals(context, options, hierarchy, 0, inference, confidence.values, &marginals));
    if (confidence.values) {
        SEG_TRY(seg_resize_field(context, &confidence, width, height, &confidence));
        memcpy(result.confidence, confidence.values, value_count(&confidence) * sizeof(float));
        result.confidence = nullptr;
    }
    const seg_scores beliefs = seg_scores_of_field(&marginals, SEG_PROBABILITIES);
    return seg_resample_scores(context, &beliefs, width, height, &result);
}

seg_status seg_infer_hierarchy(seg_context *context, const seg_options *options,
                               const seg_hierarchy *hierarchy, const seg_crf_result *result,
                               seg_field *coarse)
{
    double since = seg_now();
    const bool mean_field = runs_mean_field(options), mixes = hierarchy->mixture && mean_field;
    seg_field logits;
    SEG_TRY(reweight_unaries(context, hierarchy,
                             seg_options_number(options, &seg_option_transfer_weight), &logits));
    seg_field mixed = logits;
    mixture_term mixture;
    if (mixes) {
        SEG_TRY(allocate_field(context, logits.width, logits.height, logits.channels, &mixed));
        SEG_TRY(prepare_mixture(context, hierarchy, &mixture));
    }

    seg_inference inference = {.scores = seg_scores_of_field(&mixed, SEG_LOGITS),
                               .start = mean_field ? hierarchy->start : nullptr};
    seg_scores beliefs = seg_scores_of_field(&logits, SEG_LOGITS);
    const int levels = mean_field ? seg_options_integer(options, &seg_option_levels) : 1;
    for (int level = levels - 1; level >= 0; level--) {
        if (mixes) {
            SEG_TRY(add_mixture(context, &mixture,
                                seg_options_number(options, &seg_option_mixture_weight), &beliefs,
                                &logits, &mixed));
            seg_end_stage(context, "mixture", &since);
        }
        if (level > 0) {
            SEG_TRY(
                infer_marginals(context, options, hierarchy, level, inference, nullptr, coarse));
            beliefs = seg_scores_of_field(coarse, SEG_PROBABILITIES);
            inference.start = &beliefs;
            seg_end_stage(context, "coarse", &since);
        }
    }
    SEG_TRY(enlarges(hierarchy) ? infer_and_enlarge(context, options, hierarchy, inference, *result)
                                : infer_level(context, options, hierarchy, 0, inference, result));
    seg_end_stage(context, "crf", &since);
    return SEG_OK;
}

static seg_crf resampling(const seg_scores *scores, int width, int height)
{
    return (seg_crf){.width = width, .height = height, .depth = 1, .scores = *scores};
}

seg_status seg_resample_scores(seg_context *context, const seg_scores *scores, int width,
                               int height, const seg_crf_result *result)
{
    const seg_crf crf = resampling(scores, width, height);
    return seg_crf_infer(context, &crf, result);
}

size_t seg_hierarchy_memory(const seg_options *options, const seg_hierarchy *hierarchy, int slots)
{
    const seg_image *guide = &hierarchy->guide;
    const seg_scores scores = seg_scores_of_field(&hierarchy->logits, SEG_LOGITS);
    const seg_field cells = mixture_grid(hierarchy);
    seg_inference finest = {.guide = *guide, .scores = scores, .start = &scores};
    set_spacing(hierarchy, &finest);
    const seg_crf enlarging = resampling(&scores, hierarchy->width, hierarchy->height);

    /* Each coarser level keeps its guide and marginals, and so does the finest when it is
     * enlarged. */
    size_t kept_pixels = 0;
    for (int level = !enlarges(hierarchy); level < seg_options_integer(options, &seg_option_levels);
         level++) {
        const seg_image shape = level_shape(guide, level);
        kept_pixels += (size_t)shape.width * shape.height;
    }
    const size_t confidences =
        seg_uses_grid_solver(options) ? 2 * (size_t)hierarchy->width * hierarchy->height : 0;
    const size_t kept_bytes = (size_t)(scores.channels + guide->bands) * sizeof(float);
    return kept_pixels * kept_bytes +
           (4 * value_count(&hierarchy->logits) + 2 * value_count(&cells) + confidences) *
               sizeof(float) +
           seg_mixture_memory(hierarchy->mixture, cells.width, cells.height) +
           seg_inference_memory(options, &finest, slots) + seg_crf_memory(&enlarging, slots);
}
