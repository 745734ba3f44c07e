/* Batch norm follows Ioffe and Szegedy (2015). It is folded into one scale and shift for each
 * channel, and its gradient into one more pair, so each direction reads a layer twice at most. */
#include "core/net/pass.h"

#include <math.h>

#include "core/base/numbers.h"

constexpr float variance_floor = 1e-3F;

static bool uses_batch(const seg_layer *layer, const seg_lesson *lesson)
{
    return lesson && lesson->batch_statistics && layer->kind == SEG_LAYER_RECTIFIED;
}

typedef struct {
    const float *means;
    float inverse_deviations[SEG_MAX_CHANNELS];
    seg_activation activation;
} folded_norm;

static void fold_norm(const seg_network *network, int index, const seg_lesson *lesson,
                      folded_norm *folded)
{
    const seg_layer *layer = &network->layers[index];
    const size_t channels = layer->channels;
    const float *norm = network->parameters + layer->norm;
    const float *statistics = uses_batch(layer, lesson) ? lesson->norms[index] : norm;
    folded->means = statistics + SEG_MEAN * channels;
    folded->activation.floor = layer->kind == SEG_LAYER_RECTIFIED ? 0 : -INFINITY;
    for (size_t channel = 0; channel < channels; channel++) {
        const float inverse =
            1 / sqrtf(statistics[SEG_VARIANCE * channels + channel] + variance_floor);
        const float scale = norm[SEG_GAIN * channels + channel] * inverse;
        folded->inverse_deviations[channel] = inverse;
        folded->activation.scale[channel] = scale;
        folded->activation.shift[channel] =
            norm[SEG_BIAS * channels + channel] - scale * folded->means[channel];
    }
}

static void measure_batch(seg_extent extent, const void *convolved, float *norm)
{
    seg_channel_terms sums;
    SEG_PICK_VARIANT(seg_layer_kernels)->sum_moments(extent, convolved, &sums);
    const float cells = seg_extent_cells(extent);
    for (int channel = 0; channel < extent.channels; channel++) {
        const float mean = sums.constant[channel] / cells;
        norm[SEG_MEAN * extent.channels + channel] = mean;
        norm[SEG_VARIANCE * extent.channels + channel] =
            SEG_MAX(sums.linear[channel] / cells - mean * mean, 0);
    }
}

bool seg_pass_forward(const seg_plan *plan, const seg_pass *pass, seg_lesson *lesson)
{
    const seg_layer_kernel_table *kernels = SEG_PICK_VARIANT(seg_layer_kernels);
    for (int index = SEG_INPUT_LAYERS; index < plan->network->layer_count; index++) {
        const seg_layer *layer = &plan->network->layers[index];
        const void *input = pass->outputs[layer->input];
        const void *skip = layer->skip == SEG_NO_SKIP ? nullptr : pass->outputs[layer->skip];
        if (layer->kind == SEG_LAYER_UPSAMPLE) {
            kernels->upsample(seg_plan_extent(plan, layer->input), input, skip,
                              pass->outputs[index]);
            continue;
        }
        if (!seg_convolution_run(plan->convolutions[index][SEG_FORWARD], input,
                                 plan->packed[index][SEG_FORWARD], pass->convolved[index],
                                 pass->scratch)) {
            return false;
        }
        const seg_extent extent = seg_plan_extent(plan, index);
        if (uses_batch(layer, lesson)) {
            measure_batch(extent, pass->convolved[index], lesson->norms[index]);
        }
        folded_norm folded;
        fold_norm(plan->network, index, lesson, &folded);
        kernels->activate(extent, &folded.activation, pass->convolved[index], skip,
                          pass->outputs[index]);
    }
    return true;
}

/* Replaces the convolution's result by its gradient, and notes those of the gain and the bias. */
static void pull_through_norm(const seg_plan *plan, int index, const void *gradient,
                              void *convolved, seg_lesson *lesson)
{
    const seg_layer_kernel_table *kernels = SEG_PICK_VARIANT(seg_layer_kernels);
    const seg_extent extent = seg_plan_extent(plan, index);
    folded_norm folded;
    fold_norm(plan->network, index, lesson, &folded);
    seg_channel_terms sums, terms;
    kernels->sum_gradients(extent, &folded.activation, convolved, gradient, &sums);
    /* How much each cell moves the statistics. */
    const float share =
        uses_batch(&plan->network->layers[index], lesson) ? 1.F / seg_extent_cells(extent) : 0;
    for (int channel = 0; channel < extent.channels; channel++) {
        const float mean = folded.means[channel], inverse = folded.inverse_deviations[channel];
        const float of_bias = sums.constant[channel];
        const float of_gain = (sums.linear[channel] - mean * of_bias) * inverse;
        const float pull = -share * folded.activation.scale[channel];
        lesson->norms[index][SEG_GAIN * extent.channels + channel] = of_gain;
        lesson->norms[index][SEG_BIAS * extent.channels + channel] = of_bias;
        terms.linear[channel] = pull * of_gain * inverse;
        terms.constant[channel] = pull * of_bias - terms.linear[channel] * mean;
    }
    kernels->pull_gradients(extent, &folded.activation, &terms, gradient, convolved);
}

/* A layer's first contribution becomes its gradient, uncopied; later ones are added to that. */
static void contribute(const seg_plan *plan, void **sums, int layer, void *contribution)
{
    if (sums[layer]) {
        SEG_PICK_VARIANT(seg_layer_kernels)
            ->add(seg_plan_extent(plan, layer), contribution, sums[layer]);
    } else {
        sums[layer] = contribution;
    }
}

static bool pull_through_layer(const seg_plan *plan, const seg_pass *pass, int index, void **sums,
                               seg_lesson *lesson)
{
    const seg_layer *layer = &plan->network->layers[index];
    const seg_convolution *const *convolutions = plan->convolutions[index];
    void *of_input = sums[layer->input] ? pass->spare : pass->gradients[layer->input];
    if (layer->kind == SEG_LAYER_UPSAMPLE) {
        SEG_PICK_VARIANT(seg_layer_kernels)
            ->gather_upsampled(seg_plan_extent(plan, layer->input), sums[index], of_input);
    } else {
        void *convolved = pass->convolved[index];
        pull_through_norm(plan, index, sums[index], convolved, lesson);
        if (!seg_convolution_run(convolutions[SEG_TOWARDS_WEIGHTS], pass->outputs[layer->input],
                                 convolved, lesson->weights[index], pass->scratch) ||
            (convolutions[SEG_TOWARDS_INPUT] &&
             !seg_convolution_run(convolutions[SEG_TOWARDS_INPUT], convolved,
                                  plan->packed[index][SEG_TOWARDS_INPUT], of_input,
                                  pass->scratch))) {
            return false;
        }
    }
    if (layer->skip != SEG_NO_SKIP) {
        contribute(plan, sums, layer->skip, sums[index]);
    }
    if (layer->input >= SEG_INPUT_LAYERS) {
        contribute(plan, sums, layer->input, of_input);
    }
    return true;
}

bool seg_pass_backward(const seg_plan *plan, const seg_pass *pass, seg_lesson *lesson)
{
    void *sums[SEG_MAX_LAYERS] = {0};
    for (int index = plan->network->layer_count - 1; index >= SEG_INPUT_LAYERS; index--) {
        if (index >= plan->network->head) {
            sums[index] = pass->gradients[index];
        }
        if (sums[index] && !pull_through_layer(plan, pass, index, sums, lesson)) {
            return false;
        }
    }
    return true;
}
