/* Muon (Jordan et al. 2024) for the rectified convolutions, scaled as in Liu et al. (2025) so that
 * it shares its rate with Adam (Kingma and Ba 2015), which takes the rest.
 *
 * Muon replaces the momentum X by X p(XᵀX), five times over. Here the iteration runs on the small
 * matrix G = XᵀX alone, as G <- p(G) G p(G), and X is multiplied once by the product of the p(G):
 * the same result at 40 % of the cost. */
#include "core/net/optimiser.h"

#include <math.h>

#include "core/base/numbers.h"

enum { NEWTON_SCHULZ_STEPS = 5 };

static const float polynomial[] = {3.4445F, -4.7750F, 2.0315F};
constexpr float momentum = 0.9F;
constexpr float square_momentum = 0.99F;
constexpr float statistics_momentum = 0.95F;
constexpr float update_size = 0.2F; /* the root mean square of Muon's update, like Adam's */
constexpr float weight_decay = 0.1F;
constexpr float tiny = 1e-20F;

static void swap(float **one, float **other)
{
    float *kept = *one;
    *one = *other;
    *other = kept;
}

seg_status seg_orthogonalise(seg_context *context, int rows, int columns, const float *matrix,
                             float *result)
{
    const seg_layer_kernel_table *kernels = SEG_PICK_VARIANT(seg_layer_kernels);
    const size_t side = columns, size = side * side;
    float *gram = seg_allocate_zeroed(context, 4 * size, sizeof *gram);
    if (!gram) {
        return SEG_NO_MEMORY;
    }
    float *factor = gram + size, *product = factor + size, *spare = product + size;
    bool fine = seg_multiply_matrices(true, columns, rows, columns, matrix, matrix, spare);
    float trace = tiny;
    for (size_t index = 0; index < size; index += side + 1) {
        trace += spare[index];
    }
    kernels->blend(size, 0, gram, 1 / trace, spare);
    for (int step = 0; step < NEWTON_SCHULZ_STEPS; step++) {
        fine &= seg_multiply_matrices(false, columns, columns, columns, gram, gram, factor);
        kernels->blend(size, polynomial[2], factor, polynomial[1], gram);
        for (size_t index = 0; index < size; index += side + 1) {
            factor[index] += polynomial[0];
        }
        if (step == 0) {
            kernels->blend(size, 0, product, 1 / sqrtf(trace), factor);
        } else {
            fine &= seg_multiply_matrices(false, columns, columns, columns, product, factor, spare);
            swap(&product, &spare);
        }
        if (step + 1 < NEWTON_SCHULZ_STEPS) {
            fine &= seg_multiply_matrices(false, columns, columns, columns, factor, gram, spare);
            fine &= seg_multiply_matrices(false, columns, columns, columns, spare, factor, gram);
        }
    }
    fine &= seg_multiply_matrices(false, rows, columns, columns, matrix, product, result);
    return fine ? SEG_OK : seg_fail_onednn(context);
}

/* Spoils the gradient. */
static seg_status apply_muon(seg_context *context, const seg_optimiser *optimiser,
                             const seg_layer *layer, float *gradient)
{
    const seg_layer_kernel_table *kernels = SEG_PICK_VARIANT(seg_layer_kernels);
    const size_t count = layer->weight_count;
    const int rows = (int)(count / layer->channels);
    float *momenta = optimiser->momenta + layer->weights;
    float *update = seg_allocate(context, count, sizeof *update);
    if (!update) {
        return SEG_NO_MEMORY;
    }
    kernels->blend(count, momentum, momenta, 1, gradient);
    kernels->blend(count, 1, gradient, momentum, momenta); /* Nesterov's look ahead */
    SEG_TRY(seg_orthogonalise(context, rows, layer->channels, gradient, update));
    kernels->blend(count, 1 - optimiser->rate * weight_decay,
                   optimiser->plan->network->parameters + layer->weights,
                   -optimiser->rate * update_size * sqrtf(SEG_MAX(rows, layer->channels)), update);
    return SEG_OK;
}

static void apply_adam(const seg_optimiser *optimiser, size_t first, size_t count,
                       const float *gradient)
{
    float *parameters = optimiser->plan->network->parameters + first;
    float *momenta = optimiser->momenta + first, *squares = optimiser->squares + first;
    const float rate = optimiser->rate * sqrtf(1 - powf(square_momentum, optimiser->step + 1)) /
                       (1 - powf(momentum, optimiser->step + 1));
    for (size_t index = 0; index < count; index++) {
        const float slope = gradient[index];
        momenta[index] += (1 - momentum) * (slope - momenta[index]);
        squares[index] += (1 - square_momentum) * (slope * slope - squares[index]);
        parameters[index] -= rate * momenta[index] / sqrtf(squares[index] + tiny);
    }
}

static void update_norm(const seg_optimiser *optimiser, int index)
{
    const seg_layer_kernel_table *kernels = SEG_PICK_VARIANT(seg_layer_kernels);
    const seg_layer *layer = &optimiser->plan->network->layers[index];
    const size_t channels = layer->channels, learnt = SEG_MEAN * channels;
    float mean[SEG_NORM_ROWS * SEG_MAX_CHANNELS] = {0};
    for (int lesson = 0; lesson < optimiser->lesson_count; lesson++) {
        kernels->blend(SEG_NORM_ROWS * channels, 1, mean, 1.F / optimiser->lesson_count,
                       optimiser->lessons[lesson].norms[index]);
    }
    apply_adam(optimiser, layer->norm, learnt, mean);
    if (layer->kind == SEG_LAYER_RECTIFIED && optimiser->lessons->batch_statistics) {
        /* Early statistics are soon out of date. */
        const float keep = fminf(statistics_momentum, optimiser->step / (optimiser->step + 10.F));
        kernels->blend(SEG_NORM_ROWS * channels - learnt, keep,
                       optimiser->plan->network->parameters + layer->norm + learnt, 1 - keep,
                       mean + learnt);
    }
}

seg_status seg_optimise_layer(seg_context *context, const seg_optimiser *optimiser, int layer)
{
    const seg_plan *plan = optimiser->plan;
    const seg_layer *own = &plan->network->layers[layer];
    const seg_convolution *convolution = plan->convolutions[layer][SEG_TOWARDS_WEIGHTS];
    const size_t packed_count = seg_convolution_packed_bytes(convolution) / sizeof(float);
    float *sum = optimiser->lessons[0].weights[layer];
    for (int lesson = 1; lesson < optimiser->lesson_count; lesson++) {
        SEG_PICK_VARIANT(seg_layer_kernels)
            ->blend(packed_count, 1, sum, 1, optimiser->lessons[lesson].weights[layer]);
    }
    float *gradient = seg_allocate(context, own->weight_count, sizeof *gradient);
    if (!gradient) {
        return SEG_NO_MEMORY;
    }
    if (!seg_convolution_repack(convolution, sum, gradient)) {
        return seg_fail_onednn(context);
    }
    if (own->kind == SEG_LAYER_RECTIFIED) {
        SEG_TRY(apply_muon(context, optimiser, own, gradient));
    } else {
        apply_adam(optimiser, own->weights, own->weight_count, gradient);
    }
    update_norm(optimiser, layer);
    return seg_plan_repack(plan, layer) ? SEG_OK : seg_fail_onednn(context);
}
