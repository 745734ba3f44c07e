/* The convolutions and the memory that a pass needs. */
#include "core/base/numbers.h"
#include "core/net/pass.h"

seg_extent seg_plan_extent(const seg_plan *plan, int layer)
{
    const seg_layer *own = &plan->network->layers[layer];
    return (seg_extent){plan->batch, plan->height / own->scale, plan->width / own->scale,
                        own->channels, plan->narrow};
}

static bool pack(const seg_plan *plan, int layer, seg_direction direction)
{
    const seg_convolution *convolution = plan->convolutions[layer][direction];
    const float *weights = plan->network->parameters + plan->network->layers[layer].weights;
    return !convolution ||
           seg_convolution_repack(convolution, weights, plan->packed[layer][direction]);
}

bool seg_plan_repack(const seg_plan *plan, int layer)
{
    return pack(plan, layer, SEG_FORWARD) && pack(plan, layer, SEG_TOWARDS_INPUT);
}

static seg_status prepare_convolution(seg_context *context, seg_plan *plan, const seg_plan *lender,
                                      int index, seg_direction direction)
{
    const seg_layer *layer = &plan->network->layers[index];
    const seg_extent input = seg_plan_extent(plan, layer->input);
    const seg_convolution_shape shape = {input.batch,    input.height,    input.width,
                                         input.channels, layer->channels, layer->kernel,
                                         layer->stride,  layer->dilation, plan->narrow};
    SEG_TRY(
        seg_convolution_create(context, &shape, direction, &plan->convolutions[index][direction]));
    const seg_convolution *convolution = plan->convolutions[index][direction];
    plan->scratch_bytes = SEG_MAX(plan->scratch_bytes, seg_convolution_scratch_bytes(convolution));
    if (direction == SEG_TOWARDS_WEIGHTS) {
        return SEG_OK;
    }
    if (lender &&
        seg_convolutions_pack_alike(convolution, lender->convolutions[index][direction])) {
        plan->packed[index][direction] = lender->packed[index][direction];
        return SEG_OK;
    }
    plan->packed[index][direction] =
        seg_allocate(context, seg_convolution_packed_bytes(convolution), 1);
    if (!plan->packed[index][direction]) {
        return SEG_NO_MEMORY;
    }
    return pack(plan, index, direction) ? SEG_OK : seg_fail_onednn(context);
}

seg_status seg_plan_prepare(seg_context *context, seg_plan *plan, const seg_plan *lender)
{
    for (int index = 0; index < plan->network->layer_count; index++) {
        const seg_layer *layer = &plan->network->layers[index];
        if (!seg_layer_convolves(layer)) {
            continue;
        }
        SEG_TRY(prepare_convolution(context, plan, lender, index, SEG_FORWARD));
        if (plan->trains) {
            SEG_TRY(prepare_convolution(context, plan, nullptr, index, SEG_TOWARDS_WEIGHTS));
        }
        if (plan->trains && layer->input >= SEG_INPUT_LAYERS) {
            SEG_TRY(prepare_convolution(context, plan, nullptr, index, SEG_TOWARDS_INPUT));
        }
    }
    return SEG_OK;
}

static size_t output_bytes(const seg_plan *plan, int layer)
{
    return SEG_ROUND_UP(seg_extent_bytes(seg_plan_extent(plan, layer)), SEG_ALIGNMENT);
}

static bool read_from(const seg_network *network, int layer, int first_reader)
{
    for (int reader = first_reader; reader < network->layer_count; reader++) {
        if (network->layers[reader].input == layer || network->layers[reader].skip == layer) {
            return true;
        }
    }
    return false;
}

/* Puts each output at the lowest offset that is clear of those still to be read, so that a pass
 * stays in cache. Returns the bytes of all. */
static size_t overlay_outputs(const seg_plan *plan, size_t offsets[SEG_MAX_LAYERS])
{
    size_t total = 0;
    for (int layer = 0; layer < plan->network->layer_count; layer++) {
        const size_t bytes = output_bytes(plan, layer);
        offsets[layer] = 0;
        for (int other = 0; other < layer; other++) {
            const size_t end = offsets[other] + output_bytes(plan, other);
            if (offsets[layer] < end && offsets[other] < offsets[layer] + bytes &&
                (layer < SEG_INPUT_LAYERS || read_from(plan->network, other, layer))) {
                offsets[layer] = end;
                other = -1;
            }
        }
        total = SEG_MAX(total, offsets[layer] + bytes);
    }
    return total;
}

size_t seg_pass_bytes(const seg_plan *plan)
{
    size_t offsets[SEG_MAX_LAYERS];
    return overlay_outputs(plan, offsets);
}

static seg_status allocate_for_prediction(seg_context *context, const seg_plan *plan,
                                          seg_pass *pass)
{
    size_t offsets[SEG_MAX_LAYERS];
    char *memory = seg_allocate(context, overlay_outputs(plan, offsets), 1);
    if (!memory) {
        return SEG_NO_MEMORY;
    }
    for (int layer = 0; layer < plan->network->layer_count; layer++) {
        pass->outputs[layer] = pass->convolved[layer] = memory + offsets[layer];
    }
    return SEG_OK;
}

static seg_status allocate_for_training(seg_context *context, const seg_plan *plan, seg_pass *pass)
{
    size_t largest = 0;
    for (int layer = 0; layer < plan->network->layer_count; layer++) {
        const size_t bytes = output_bytes(plan, layer);
        pass->outputs[layer] = seg_allocate(context, bytes, 1);
        pass->convolved[layer] = seg_allocate(context, bytes, 1);
        pass->gradients[layer] = seg_allocate(context, bytes, 1);
        if (!pass->outputs[layer] || !pass->convolved[layer] || !pass->gradients[layer]) {
            return SEG_NO_MEMORY;
        }
        largest = SEG_MAX(largest, bytes);
    }
    pass->spare = seg_allocate(context, largest, 1);
    return pass->spare ? SEG_OK : SEG_NO_MEMORY;
}

seg_status seg_pass_create(seg_context *context, const seg_plan *plan, seg_pass *pass)
{
    *pass = (seg_pass){.scratch = seg_allocate(context, plan->scratch_bytes + 1, 1)};
    if (!pass->scratch) {
        return SEG_NO_MEMORY;
    }
    return plan->trains ? allocate_for_training(context, plan, pass)
                        : allocate_for_prediction(context, plan, pass);
}

seg_status seg_lesson_create(seg_context *context, const seg_plan *plan, seg_lesson *lesson)
{
    *lesson = (seg_lesson){0};
    for (int index = 0; index < plan->network->layer_count; index++) {
        const seg_convolution *convolution = plan->convolutions[index][SEG_TOWARDS_WEIGHTS];
        if (!convolution) {
            continue;
        }
        lesson->weights[index] =
            seg_allocate_zeroed(context, seg_convolution_packed_bytes(convolution), 1);
        lesson->norms[index] = seg_allocate_zeroed(context, plan->network->layers[index].channels,
                                                   SEG_NORM_ROWS * sizeof(float));
        if (!lesson->weights[index] || !lesson->norms[index]) {
            return SEG_NO_MEMORY;
        }
    }
    return SEG_OK;
}
