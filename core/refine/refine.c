#include "core/refine/refine.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/refine/arrays.h"
#include "core/refine/guide.h"

const seg_option seg_option_preset = {
    "preset", SEG_OPTION_CHOICE, .choices = (const char *const[]){"readme", "deeplab", nullptr},
    .help = "The kernels of pydensecrf's README or of DeepLab, in place of defaults that follow "
            "the image's size. Other options override it."};
const seg_option seg_option_mask_confidence = {
    "mask_confidence", SEG_OPTION_NUMBER, 0.01, 0.9999,
    .help = "The probability of a mask's class; the other classes share the rest. The default "
            "follows the number of classes, and is 0.7 with a preset."};
const seg_option seg_option_spacing = {
    "spacing", SEG_OPTION_NUMBERS, 1e-6, 1e6,
    .help = "A voxel's sides as z,y,x, which makes the image a volume, or a pixel's as y,x. "
            "Spatial sigmas are then in its unit."};

static const seg_crf_preset named_presets[] = {
    {.iterations = 5,
     .gaussian_sxy = 3,
     .gaussian_weight = 3,
     .bilateral_sxy = 80,
     .bilateral_weight = 10,
     .bilateral_srgb = 13},
    {.iterations = 10,
     .gaussian_sxy = 1,
     .gaussian_weight = 3,
     .bilateral_sxy = 67,
     .bilateral_weight = 4,
     .bilateral_srgb = 3},
};

constexpr double PRESET_CONFIDENCE = 0.7;
constexpr double MASK_ODDS = 9; /* of a mask's class against any one other */

/* A mask is as sure at its wrong edges as anywhere else, so moving them takes more. */
static seg_crf_preset mask_preset(double size)
{
    return (seg_crf_preset){.iterations = 5,
                            .gaussian_sxy = fmax(size / 200, 1),
                            .gaussian_weight = 3,
                            .bilateral_sxy = size / 50,
                            .bilateral_weight = 12,
                            .bilateral_srgb = 8};
}

static bool looks_like_volume(const seg_refine_input *input)
{
    const seg_array guide = seg_without_leading_ones(&input->guide, 3);
    const seg_array scores = seg_without_leading_ones(&input->scores, 3);
    /* Pages of one band are slices, unless they are few or narrow and the scores are flat. */
    if (guide.rank == 4 && guide.shape[3] == 1 && scores.rank <= 3) {
        return guide.shape[2] > SEG_USUAL_BANDS &&
               (guide.shape[0] > SEG_USUAL_BANDS ||
                (scores.rank == 3 && scores.shape[0] == guide.shape[0]));
    }
    if (guide.rank != 3 || guide.shape[2] <= SEG_USUAL_BANDS) {
        return guide.rank > 3;
    }
    /* A few slices look like bands that come first, and only the scores can tell. */
    const bool mask_of_slices = input->kind == SEG_MASK && scores.rank == 3 &&
                                scores.shape[0] == guide.shape[0] && guide.shape[0] > 1;
    return guide.shape[0] > SEG_USUAL_BANDS || scores.rank > 3 || mask_of_slices;
}

/* An axis longer than the usual bands is a volume's side, unless the scores fit only an image. */
static bool has_many_bands(const seg_refine_input *input)
{
    seg_context unheard = {0};
    seg_array image, volume;
    return seg_arrange_guide(&unheard, "image", &input->guide, false, &image) == SEG_OK &&
           seg_arrange_guide(&unheard, "image", &input->guide, true, &volume) == SEG_OK &&
           image.shape[SEG_AXIS_CHANNEL] > SEG_USUAL_BANDS &&
           seg_scores_fit(&input->scores, &image, false) &&
           !seg_scores_fit(&input->scores, &volume, true);
}

/* Fills `inference` with all that the shapes tell. */
static seg_status arrange(seg_context *context, const seg_refine_input *input,
                          const seg_options *options, seg_refine_input *arranged,
                          seg_inference *inference)
{
    const seg_value *spacing = seg_options_get(options, &seg_option_spacing);
    if (spacing->known && spacing->count != 2 && spacing->count != 3) {
        return seg_fail(context, SEG_INVALID,
                        "option 'spacing' has %zu numbers, but must be z,y,x or y,x",
                        spacing->count);
    }
    const bool volume =
        spacing->known ? spacing->count == 3 : looks_like_volume(input) && !has_many_bands(input);
    SEG_TRY(seg_arrange_guide(context, "image", &input->guide, volume, &arranged->guide));
    SEG_TRY(seg_arrange_scores(context, seg_score_kind_name(input->kind), &input->scores,
                               &arranged->guide, volume, options, &arranged->scores));
    *inference = (seg_inference){.guide = seg_guide_header(&arranged->guide),
                                 .depth = volume ? (int)arranged->guide.shape[SEG_AXIS_Z] : 0,
                                 .spacing = {1, 1, 1},
                                 .scores = seg_view_scores(&arranged->scores, input->kind)};
    for (size_t axis = 0; axis < spacing->count; axis++) {
        inference->spacing[axis] = (float)spacing->numbers[spacing->count - 1 - axis];
    }
    return SEG_OK;
}

static seg_status suggest_kernels(seg_context *context, const seg_inference *inference,
                                  seg_options *options)
{
    const seg_image *guide = &inference->guide;
    const double size = sqrt((double)guide->width * guide->height / SEG_MAX(inference->depth, 1));
    const seg_value *name = seg_options_get(options, &seg_option_preset);
    seg_crf_preset preset = name->known                          ? named_presets[(int)name->number]
                            : inference->scores.kind == SEG_MASK ? mask_preset(size)
                                                                 : seg_gentle_preset(size);
    const double pixel_side = sqrt((double)inference->spacing[0] * inference->spacing[1]);
    preset.gaussian_sxy *= pixel_side;
    preset.bilateral_sxy *= pixel_side;
    return seg_suggest_preset(context, options, &preset, guide);
}

static seg_status settle_mask(seg_context *context, int known_classes, seg_options *options,
                              seg_scores *mask)
{
    /* Options that were tuned on a set count its classes too. */
    const seg_value *bias = seg_options_get(options, &seg_option_class_bias);
    const seg_value *costs = seg_options_get(options, &seg_option_compatibility);
    const size_t counted = bias->known ? bias->count : costs->count / SEG_MAX(costs->rows, 1);
    mask->channels = SEG_MAX(mask->channels, known_classes);
    mask->channels = SEG_MAX(mask->channels, (int)SEG_MIN(counted, SEG_MAX_CLASSES));

    const bool has_preset = seg_options_get(options, &seg_option_preset)->known;
    SEG_TRY(seg_options_suggest(context, options, &seg_option_mask_confidence,
                                has_preset ? PRESET_CONFIDENCE
                                           : MASK_ODDS / (MASK_ODDS + mask->channels - 1)));
    mask->mask_confidence = (float)seg_options_number(options, &seg_option_mask_confidence);
    if (mask->mask_confidence * (float)mask->channels <= 1) {
        return seg_fail(context, SEG_INVALID,
                        "option 'mask_confidence' is %g, but with %d classes must be above 1/%d",
                        mask->mask_confidence, mask->channels, mask->channels);
    }
    return SEG_OK;
}

static seg_status read_scores(seg_context *context, const seg_refine_input *input,
                              const seg_array *arranged, seg_options *options, seg_scores *scores)
{
    SEG_TRY(seg_read_scores(context, &input->scores, arranged, input->kind, options, scores));
    return input->kind == SEG_MASK ? settle_mask(context, input->mask_classes, options, scores)
                                   : SEG_OK;
}

seg_status seg_prepare_refine(seg_context *context, const seg_refine_input *input,
                              seg_options *options, seg_inference *inference)
{
    seg_refine_input arranged;
    SEG_TRY(arrange(context, input, options, &arranged, inference));
    SEG_TRY(seg_pack_guide(context, "image", &arranged.guide, &inference->guide));
    SEG_TRY(read_scores(context, input, &arranged.scores, options, &inference->scores));
    return suggest_kernels(context, inference, options);
}

seg_status seg_measure_refine(seg_context *context, const seg_refine_input *input,
                              const seg_options *options, seg_refine_size *size)
{
    seg_refine_input arranged;
    seg_inference inference;
    seg_options suggested;
    SEG_TRY(arrange(context, input, options, &arranged, &inference));
    SEG_TRY(seg_options_copy(context, options, &suggested));
    SEG_TRY(suggest_kernels(context, &inference, &suggested));
    if (input->kind == SEG_MASK) {
        SEG_TRY(read_scores(context, input, &arranged.scores, &suggested, &inference.scores));
    }
    const size_t guide_copy = seg_array_count(&input->guide) * seg_type_size(inference.guide.type);
    const bool never_copied = input->kind == SEG_PROBABILITIES && input->scores.type >= SEG_FLOAT16;
    const size_t score_size = input->kind == SEG_MASK ? 1 : never_copied ? 0 : sizeof(float);
    *size = (seg_refine_size){
        .bytes = guide_copy + seg_array_count(&input->scores) * score_size +
                 seg_inference_memory(&suggested, &inference, seg_pool_slots(context->pool)),
        .width = inference.guide.width,
        .height = (int)arranged.guide.shape[SEG_AXIS_Y],
        .depth = (int)arranged.guide.shape[SEG_AXIS_Z],
        .classes = seg_score_classes(&inference.scores)};
    return SEG_OK;
}
