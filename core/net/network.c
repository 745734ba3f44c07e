/* The tensors:
 * - net.layers, int32: for each layer its kind, input, skip, channels, kernel, stride and dilation
 * - net.classes, int32: how many of the last layer's channels are logits
 * - net.input, float32: each band's mean, then each band's deviation
 * - net.N.weights, float16: kernel x kernel x inputs x channels
 * - net.N.norm, float32: the rows gain, bias, mean and variance */
#include "core/net/network.h"

#include <stdio.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/net/layer_kernels.h"
#include "core/net/net.h"

enum { LAYER_FIELDS = 7, MAX_KERNEL = 5, MAX_DILATION = 8, WEIGHT_RANK = 4, NAME_SIZE = 32 };

static bool within(int value, int low, int high)
{
    return value >= low && value <= high;
}

/* Each of these gives the layer's scale, or 0 if the layer is malformed. */

static int input_scale(int index, const seg_layer *layer)
{
    const bool fits = index == SEG_IMAGE_LAYER
                          ? within(layer->channels, 1, SEG_MAX_BANDS) && layer->stride == 1
                          : layer->channels == SEG_POSITION_CHANNELS && layer->stride > 1;
    return fits && layer->kind == SEG_LAYER_INPUT && layer->skip == SEG_NO_SKIP ? layer->stride : 0;
}

static int computed_scale(const seg_network *network, const seg_layer *layer)
{
    if (!within(layer->input, 0, network->layer_count - 1) ||
        !within(layer->channels, 1, SEG_MAX_CHANNELS) || layer->channels % SEG_CHANNEL_MULTIPLE) {
        return 0;
    }
    const seg_layer *input = &network->layers[layer->input];
    if (layer->kind == SEG_LAYER_UPSAMPLE) {
        const bool fits = layer->channels == input->channels && layer->skip != SEG_NO_SKIP;
        return fits ? input->scale / 2 : 0;
    }
    const bool fits = seg_layer_convolves(layer) && within(layer->stride, 1, 2) &&
                      within(layer->kernel, layer->stride, MAX_KERNEL) &&
                      within(layer->dilation, 1, MAX_DILATION);
    return fits ? input->scale * layer->stride : 0;
}

static bool skip_fits(const seg_network *network, const seg_layer *layer)
{
    return layer->skip == SEG_NO_SKIP ||
           (within(layer->skip, SEG_INPUT_LAYERS, network->layer_count - 1) &&
            network->layers[layer->skip].channels == layer->channels &&
            network->layers[layer->skip].scale == layer->scale);
}

bool seg_network_append(seg_network *network, seg_layer layer)
{
    const int index = network->layer_count;
    layer.scale =
        index < SEG_INPUT_LAYERS ? input_scale(index, &layer) : computed_scale(network, &layer);
    if (index == SEG_MAX_LAYERS || layer.scale == 0 || SEG_COARSEST_STRIDE % layer.scale ||
        !skip_fits(network, &layer)) {
        return false;
    }
    if (seg_layer_convolves(&layer)) {
        layer.weight_count = (size_t)layer.kernel * layer.kernel *
                             network->layers[layer.input].channels * layer.channels;
        layer.weights = network->parameter_count;
        layer.norm = layer.weights + layer.weight_count;
        network->parameter_count = layer.norm + (size_t)SEG_NORM_ROWS * layer.channels;
    }
    network->layers[network->layer_count++] = layer;
    return true;
}

typedef struct {
    char weights_name[NAME_SIZE], norm_name[NAME_SIZE];
    size_t weights_shape[WEIGHT_RANK], norm_shape[2];
} layer_tensors;

static layer_tensors tensors_of(const seg_network *network, int index)
{
    const seg_layer *layer = &network->layers[index];
    layer_tensors described = {
        .weights_shape = {layer->kernel, layer->kernel, network->layers[layer->input].channels,
                          layer->channels},
        .norm_shape = {SEG_NORM_ROWS, layer->channels},
    };
    snprintf(described.weights_name, NAME_SIZE, "net.%d.weights", index);
    snprintf(described.norm_name, NAME_SIZE, "net.%d.norm", index);
    return described;
}

static seg_status read_layers(seg_context *context, const seg_tensors *tensors,
                              seg_network *network)
{
    size_t shape[] = {0, LAYER_FIELDS};
    const void *rows, *classes;
    SEG_TRY(seg_tensors_require(context, tensors, "net.layers", SEG_INT32, 2, shape, &rows));
    SEG_TRY(seg_tensors_require(context, tensors, "net.classes", SEG_INT32, 1, (size_t[]){1},
                                &classes));
    for (size_t index = 0; index < shape[0]; index++) {
        const int32_t *row = (const int32_t *)rows + index * LAYER_FIELDS;
        const seg_layer layer = {
            row[0], row[1], row[2], row[3], row[4], row[5], .dilation = row[6]};
        if (!seg_network_append(network, layer)) {
            return seg_fail(context, SEG_INVALID, "layer %zu of the net is malformed", index);
        }
    }
    network->head = SEG_MAX(network->layer_count - 1, 0);
    network->bands = network->layers[SEG_IMAGE_LAYER].channels;
    network->classes = *(const int32_t *)classes;
    const seg_layer *head = &network->layers[network->head];
    if (head->kind != SEG_LAYER_LINEAR || head->scale != SEG_NET_STRIDE ||
        head->skip != SEG_NO_SKIP ||
        !within(network->classes, 1, SEG_MIN(head->channels, SEG_MAX_CLASSES))) {
        return seg_fail(context, SEG_INVALID, "the net does not end in logits for %d classes",
                        network->classes);
    }
    return SEG_OK;
}

static seg_status read_scaling(seg_context *context, const seg_tensors *tensors,
                               seg_network *network)
{
    const void *scaling;
    SEG_TRY(seg_tensors_require(context, tensors, "net.input", SEG_FLOAT32, 2,
                                (size_t[]){2, network->bands}, &scaling));
    for (int band = 0; band < network->bands; band++) {
        network->means[band] = ((const float *)scaling)[band];
        network->deviations[band] = ((const float *)scaling)[network->bands + band];
        if (network->deviations[band] <= 0) {
            return seg_fail(context, SEG_INVALID, "the net's input scaling is not positive");
        }
    }
    return SEG_OK;
}

static seg_status read_convolution(seg_context *context, const seg_tensors *tensors,
                                   seg_network *network, int index)
{
    const seg_layer *layer = &network->layers[index];
    layer_tensors described = tensors_of(network, index);
    const void *weights, *stored_norm;
    SEG_TRY(seg_tensors_require(context, tensors, described.weights_name, SEG_FLOAT16, WEIGHT_RANK,
                                described.weights_shape, &weights));
    SEG_TRY(seg_tensors_require(context, tensors, described.norm_name, SEG_FLOAT32, 2,
                                described.norm_shape, &stored_norm));
    SEG_PICK_VARIANT(seg_layer_kernels)
        ->from_halves(layer->weight_count, weights, network->parameters + layer->weights);
    float *norm = network->parameters + layer->norm;
    memcpy(norm, stored_norm, sizeof *norm * SEG_NORM_ROWS * layer->channels);
    for (int channel = 0; channel < layer->channels; channel++) {
        if (norm[SEG_VARIANCE * layer->channels + channel] < 0) {
            return seg_fail(context, SEG_INVALID, "the tensor '%s' holds a negative variance",
                            described.norm_name);
        }
    }
    return SEG_OK;
}

seg_status seg_network_read(seg_context *context, const seg_tensors *tensors, seg_network *network)
{
    *network = (seg_network){0};
    SEG_TRY(read_layers(context, tensors, network));
    SEG_TRY(read_scaling(context, tensors, network));
    network->parameters = seg_allocate(context, network->parameter_count, sizeof(float));
    if (!network->parameters) {
        return SEG_NO_MEMORY;
    }
    for (int index = 0; index < network->layer_count; index++) {
        if (seg_layer_convolves(&network->layers[index])) {
            SEG_TRY(read_convolution(context, tensors, network, index));
        }
    }
    return SEG_OK;
}

static seg_status add_copy(seg_context *context, seg_tensors *tensors, const char *name,
                           seg_array array)
{
    array.data =
        seg_duplicate(context, array.data, seg_array_count(&array), seg_type_size(array.type));
    return array.data ? seg_tensors_add(context, tensors, name, array) : SEG_NO_MEMORY;
}

static seg_status write_convolution(seg_context *context, const seg_network *network, int index,
                                    seg_tensors *tensors)
{
    const seg_layer *layer = &network->layers[index];
    const layer_tensors described = tensors_of(network, index);
    uint16_t *halves = seg_allocate(context, layer->weight_count, sizeof *halves);
    if (!halves) {
        return SEG_NO_MEMORY;
    }
    SEG_PICK_VARIANT(seg_layer_kernels)
        ->to_halves(layer->weight_count, network->parameters + layer->weights, halves);
    SEG_TRY(
        seg_tensors_add(context, tensors, described.weights_name,
                        seg_array_of(halves, SEG_FLOAT16, WEIGHT_RANK, described.weights_shape)));
    return add_copy(
        context, tensors, described.norm_name,
        seg_array_of(network->parameters + layer->norm, SEG_FLOAT32, 2, described.norm_shape));
}

seg_status seg_network_write(seg_context *context, const seg_network *network, seg_tensors *tensors)
{
    int32_t rows[SEG_MAX_LAYERS][LAYER_FIELDS];
    for (int index = 0; index <= network->head; index++) {
        const seg_layer *layer = &network->layers[index];
        const int32_t row[] = {layer->kind,   layer->input,  layer->skip,    layer->channels,
                               layer->kernel, layer->stride, layer->dilation};
        memcpy(rows[index], row, sizeof row);
        if (seg_layer_convolves(layer)) {
            SEG_TRY(write_convolution(context, network, index, tensors));
        }
    }
    float scaling[2 * SEG_MAX_BANDS];
    memcpy(scaling, network->means, network->bands * sizeof *scaling);
    memcpy(scaling + network->bands, network->deviations, network->bands * sizeof *scaling);
    SEG_TRY(add_copy(context, tensors, "net.input",
                     seg_array_of(scaling, SEG_FLOAT32, 2, (size_t[]){2, network->bands})));
    SEG_TRY(add_copy(context, tensors, "net.classes",
                     seg_array_of(&network->classes, SEG_INT32, 1, (size_t[]){1})));
    return add_copy(context, tensors, "net.layers",
                    seg_array_of(rows, SEG_INT32, 2, (size_t[]){network->head + 1, LAYER_FIELDS}));
}
