/* An encoder of residual 3x3 convolutions down to stride 32, and a decoder that adds each stage
 * back on its way up to stride 4, as in LinkNet (Chaurasia and Culurciello 2017). Each cell's
 * position joins at stride 8. A million weights; 5,500 multiply-adds a pixel. */
#include "core/net/architecture.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/random.h"

enum { STEM_CHANNELS = 16, STEM_KERNEL = 4, POSITION_STRIDE = 8, AUXILIARY_STRIDE = 16 };

/* At strides 4, 8, 16 and 32. */
static const struct {
    int channels, residuals, dilation; /* the dilation is of every second residual */
} stages[] = {{32, 1, 1}, {64, 2, 1}, {96, 2, 1}, {128, 3, 2}};

constexpr double linear_weight_deviation = 0.03;
constexpr float residual_gain = 0.5F;

static int last_layer(const seg_network *network)
{
    return network->layer_count - 1;
}

static bool add(seg_network *network, int kind, int input, int skip, int channels, int kernel,
                int stride, int dilation)
{
    return seg_network_append(
        network, (seg_layer){kind, input, skip, channels, kernel, stride, .dilation = dilation});
}

static void add_plain(seg_network *network, int channels, int kernel, int stride)
{
    add(network, SEG_LAYER_RECTIFIED, last_layer(network), SEG_NO_SKIP, channels, kernel, stride,
        1);
}

static void add_body(seg_network *network)
{
    add(network, SEG_LAYER_INPUT, 0, SEG_NO_SKIP, network->bands, 1, 1, 1);
    add(network, SEG_LAYER_INPUT, 0, SEG_NO_SKIP, SEG_POSITION_CHANNELS, 1, POSITION_STRIDE, 1);
    add(network, SEG_LAYER_RECTIFIED, SEG_IMAGE_LAYER, SEG_NO_SKIP, STEM_CHANNELS, STEM_KERNEL, 2,
        1);
    int stage_ends[SEG_COUNT(stages)];
    for (size_t stage = 0; stage < SEG_COUNT(stages); stage++) {
        const int channels = stages[stage].channels;
        add_plain(network, channels, 3, 2);
        if (network->layers[last_layer(network)].scale == POSITION_STRIDE) {
            add(network, SEG_LAYER_LINEAR, SEG_POSITION_LAYER, last_layer(network), channels, 1, 1,
                1);
        }
        for (int residual = 0; residual < stages[stage].residuals; residual++) {
            add(network, SEG_LAYER_RECTIFIED, last_layer(network), last_layer(network), channels, 3,
                1, residual % 2 ? stages[stage].dilation : 1);
        }
        stage_ends[stage] = last_layer(network);
    }
    for (int stage = (int)SEG_COUNT(stages) - 2; stage >= 0; stage--) {
        const int channels = stages[stage].channels;
        add_plain(network, channels, 1, 1);
        add(network, SEG_LAYER_UPSAMPLE, last_layer(network), stage_ends[stage], channels, 1, 1, 1);
        add_plain(network, channels, 3, 1);
    }
}

static bool add_head(seg_network *network, int input)
{
    return add(network, SEG_LAYER_LINEAR, input, SEG_NO_SKIP,
               SEG_ROUND_UP(network->classes, SEG_CHANNEL_MULTIPLE), 1, 1, 1);
}

static void randomise(seg_network *network, const seg_layer *layer, seg_random *random)
{
    const bool linear = layer->kind == SEG_LAYER_LINEAR;
    const double deviation = linear
                                 ? linear_weight_deviation
                                 : sqrt((double)layer->channels / (double)layer->weight_count / 2);
    for (size_t index = 0; index < layer->weight_count; index++) {
        network->parameters[layer->weights + index] =
            sqrt(3) * deviation * seg_random_uniform(random, -1, 1);
    }
    float *norm = network->parameters + layer->norm;
    for (int channel = 0; channel < layer->channels; channel++) {
        norm[SEG_GAIN * layer->channels + channel] =
            layer->skip == layer->input ? residual_gain : 1;
        norm[SEG_VARIANCE * layer->channels + channel] = 1;
    }
}

/* Puts the heads on a body, and gives every layer random weights. */
static seg_status complete(seg_context *context, seg_network *network, int features, uint64_t seed)
{
    int coarse = last_layer(network);
    while (coarse >= SEG_INPUT_LAYERS && network->layers[coarse].scale != AUXILIARY_STRIDE) {
        coarse--;
    }
    network->head = network->layer_count;
    if (coarse < SEG_INPUT_LAYERS || !add_head(network, features) || !add_head(network, coarse)) {
        return seg_fail(context, SEG_INVALID, "a net with these layers cannot be trained");
    }
    network->parameters = seg_allocate_zeroed(context, network->parameter_count, sizeof(float));
    if (!network->parameters) {
        return SEG_NO_MEMORY;
    }
    seg_random random = {seed};
    for (int index = 0; index < network->layer_count; index++) {
        if (seg_layer_convolves(&network->layers[index])) {
            randomise(network, &network->layers[index], &random);
        }
    }
    return SEG_OK;
}

seg_status seg_network_create(seg_context *context, int bands, int classes, uint64_t seed,
                              seg_network *network)
{
    *network = (seg_network){.bands = bands, .classes = classes};
    add_body(network);
    return complete(context, network, last_layer(network), seed);
}

seg_status seg_network_adapt(seg_context *context, const seg_network *initial, int classes,
                             const int *initial_classes, uint64_t seed, seg_network *network)
{
    const seg_layer *old_head = &initial->layers[initial->head];
    *network = *initial;
    network->classes = classes;
    network->layer_count = initial->head;
    network->parameter_count = old_head->weights;
    SEG_TRY(complete(context, network, old_head->input, seed));
    memcpy(network->parameters, initial->parameters, old_head->weights * sizeof(float));

    /* A head's weights and norm together are one matrix, with a column for each class. */
    const seg_layer *head = &network->layers[network->head];
    const size_t rows = head->weight_count / head->channels + SEG_NORM_ROWS;
    const bool comparable = initial_classes && old_head->kernel == head->kernel;
    for (int label = 0; comparable && label < classes; label++) {
        const int old = initial_classes[label];
        for (size_t row = 0; old >= 0 && old < initial->classes && row < rows; row++) {
            network->parameters[head->weights + row * head->channels + label] =
                initial->parameters[old_head->weights + row * old_head->channels + old];
        }
    }
    return SEG_OK;
}
