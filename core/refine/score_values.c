#include "core/refine/score_values.h"

#include <math.h>

#include "core/base/label_values.h"
#include "core/base/numbers.h"
#include "core/refine/arrays.h"

constexpr double PROBABILITY_SLACK = 0.01; /* for rounding, and for a resampling's overshoot */
constexpr double SUM_SLACK = 0.1;
constexpr float LOGIT_BOUND = 1e6F;

const char *seg_score_kind_name(seg_score_kind kind)
{
    return kind == SEG_PROBABILITIES ? "probabilities" : kind == SEG_MASK ? "mask" : "logits";
}

seg_scores seg_view_scores(const seg_array *arranged, seg_score_kind kind)
{
    return (seg_scores){.data = arranged->data,
                        .type = arranged->type,
                        .kind = kind,
                        .width = (int)arranged->shape[SEG_AXIS_X],
                        .height = (int)arranged->shape[SEG_AXIS_Y],
                        .depth = (int)arranged->shape[SEG_AXIS_Z],
                        .channels = (int)arranged->shape[SEG_AXIS_CHANNEL],
                        .x_stride = arranged->strides[SEG_AXIS_X],
                        .y_stride = arranged->strides[SEG_AXIS_Y],
                        .z_stride = arranged->strides[SEG_AXIS_Z],
                        .channel_stride = arranged->strides[SEG_AXIS_CHANNEL]};
}

static seg_status read_mask(seg_context *context, const seg_array *mask, const seg_options *options,
                            seg_scores *scores)
{
    if (mask->shape[SEG_AXIS_CHANNEL] != 1) {
        return seg_fail(context, SEG_INVALID,
                        "mask has %zu channels, but must have one class number for each pixel; "
                        "send scores as probabilities or logits",
                        mask->shape[SEG_AXIS_CHANNEL]);
    }
    uint8_t *labels = seg_allocate(context, seg_array_count(mask), 1);
    if (!labels) {
        return SEG_NO_MEMORY;
    }
    int classes = 0;
    const seg_status status = seg_interpret_mask(
        context, mask, seg_options_get(options, &seg_option_ignore), labels, &classes);
    if (status != SEG_OK) {
        return seg_fail(context, status, "mask: %s", context->error);
    }
    const seg_array packed = seg_array_of(labels, SEG_UINT8, mask->rank, mask->shape);
    *scores = seg_view_scores(&packed, SEG_MASK);
    scores->channels = SEG_MAX(classes, 2);
    return SEG_OK;
}

static seg_status check_range(seg_context *context, const seg_array *array, seg_score_kind kind,
                              seg_extremes extremes)
{
    const bool has_nan = isnan(extremes.least) || isnan(extremes.greatest);
    const double least = kind == SEG_LOGITS || has_nan ? -INFINITY : -PROBABILITY_SLACK;
    const double greatest = has_nan              ? INFINITY
                            : kind == SEG_LOGITS ? LOGIT_BOUND
                                                 : 1 + PROBABILITY_SLACK;
    if (extremes.least >= least && extremes.greatest <= greatest) {
        return SEG_OK;
    }
    char position[SEG_SHAPE_TEXT_SIZE];
    const double value = seg_find_outlier(array, least, greatest, position);
    if (has_nan) {
        return seg_fail(context, SEG_INVALID, "%s has NaN at %s", seg_score_kind_name(kind),
                        position);
    }
    if (kind == SEG_LOGITS) {
        return seg_fail(context, SEG_INVALID, "logits has %g at %s, but none may be above %g",
                        value, position, greatest);
    }
    return seg_fail(context, SEG_INVALID,
                    "probabilities has %g at %s, outside 0 to 1; send scores from before a softmax "
                    "or sigmoid as logits",
                    value, position);
}

/* To float32, with a floor: the logarithm of 0 is a fair logit, but cannot be interpolated. */
static seg_status convert_scores(seg_context *context, const seg_array *arranged, seg_array *floats)
{
    void *copy = nullptr;
    SEG_TRY(seg_copy_array(context, arranged, SEG_FLOAT32, &copy));
    float *values = copy;
    for (size_t index = 0, count = seg_array_count(arranged); index < count; index++) {
        values[index] = SEG_MAX(values[index], -LOGIT_BOUND);
    }
    *floats = seg_array_of(values, SEG_FLOAT32, arranged->rank, arranged->shape);
    return SEG_OK;
}

/* Three bands of integers are a grey picture saved as RGB, or three classes if they add up to 1.
 * Anything else is a heat map or a colour-coded mask. */
static seg_status read_three_bands(seg_context *context, double greatest, seg_array *levels)
{
    const double white = greatest == 1 ? 1 : levels->type == SEG_UINT8 ? UINT8_MAX : UINT16_MAX;
    const ptrdiff_t *strides = levels->strides;
    bool grey = true, classes = true;
    for (ptrdiff_t y = 0; y < (ptrdiff_t)levels->shape[SEG_AXIS_Y]; y++) {
        for (ptrdiff_t x = 0; x < (ptrdiff_t)levels->shape[SEG_AXIS_X]; x++) {
            const ptrdiff_t red = y * strides[SEG_AXIS_Y] + x * strides[SEG_AXIS_X];
            double bands[3];
            for (ptrdiff_t band = 0; band < 3; band++) {
                bands[band] =
                    seg_element(levels->data, levels->type, red + band * strides[SEG_AXIS_CHANNEL]);
            }
            const double sum = (bands[0] + bands[1] + bands[2]) / white;
            grey = grey && bands[0] == bands[1] && bands[0] == bands[2];
            classes = classes && (white == 1 || fabs(sum - 1) <= SUM_SLACK);
        }
    }
    if (!grey && !classes) {
        return seg_fail(context, SEG_INVALID,
                        "probabilities looks like a colour picture, as its three bands do not add "
                        "up to 1; send a grey picture, floats, or colour-coded classes as mask");
    }
    levels->shape[SEG_AXIS_CHANNEL] = grey ? 1 : 3;
    return SEG_OK;
}

seg_status seg_read_scores(seg_context *context, const seg_array *array, const seg_array *arranged,
                           seg_score_kind kind, const seg_options *options, seg_scores *scores)
{
    if (kind == SEG_MASK) {
        return read_mask(context, arranged, options, scores);
    }
    const seg_type type = array->type;
    const bool levels = kind == SEG_PROBABILITIES && (type == SEG_UINT8 || type == SEG_UINT16);
    seg_array values = *arranged;
    if (!levels && type != SEG_FLOAT16 && type != SEG_FLOAT32 && type != SEG_FLOAT64) {
        SEG_TRY(convert_scores(context, arranged, &values));
    }
    seg_extremes extremes;
    SEG_TRY(seg_array_extremes(context, &values, &extremes));
    if (levels && values.shape[SEG_AXIS_CHANNEL] == 3 && values.shape[SEG_AXIS_Z] == 1) {
        SEG_TRY(read_three_bands(context, extremes.greatest, &values));
    }
    if (!levels) {
        SEG_TRY(check_range(context, array, kind, extremes));
    } else if (extremes.greatest == 1 && values.shape[SEG_AXIS_CHANNEL] == 1) {
        return seg_fail(context, SEG_INVALID,
                        "probabilities has only 0 and 1, but as %s its whole range stands for 0 "
                        "to 1; send it as mask, or as floats",
                        seg_type_name(type));
    }
    if (extremes.least < -LOGIT_BOUND) {
        SEG_TRY(convert_scores(context, arranged, &values));
    }
    *scores = seg_view_scores(&values, kind);
    return SEG_OK;
}
