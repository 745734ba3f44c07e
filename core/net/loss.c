/* loss = cross-entropy, with classes weighted by frequency^-1/4,
 *      + 1/2 * the mean over the classes present of 1 - (2 * shared + 1) / (predicted + true + 1),
 * which is the Dice loss of Milletari et al. (2016). It is taken on the logits as they will be
 * used, upsampled to pixels, but only at four random pixels between each four cells: the same in
 * expectation, at a quarter of the cost or less. */
#include "core/net/loss.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/net/loss_kernels.h"

enum { QUADRANTS = 4 };

constexpr double frequency_power = -0.25;
constexpr float dice_weight = 0.5F;
constexpr float auxiliary_weight = 0.3F;

typedef struct {
    seg_loss_points points[QUADRANTS];
    int counts[SEG_MAX_CLASSES]; /* of points in each class */
} point_set;

void seg_weigh_classes(const uint64_t *totals, int classes, float *weights)
{
    for (int label = 0; label < classes; label++) {
        weights[label] = pow((double)totals[label] + 1, frequency_power);
    }
}

static seg_status label_points(seg_context *context, const seg_plan *plan, int scale,
                               const uint8_t *labels, const float *class_weights, int *counts,
                               seg_loss_points *points)
{
    int32_t *classes = seg_allocate(context, points->count, sizeof *classes);
    float *weights = seg_allocate_zeroed(context, points->count, sizeof *weights);
    if (!classes || !weights) {
        return SEG_NO_MEMORY;
    }
    for (size_t point = 0; point < points->count; point++) {
        classes[point] = SEG_UNLABELLED;
    }
    const int right = (int)((0.5F + points->right) * scale),
              down = (int)((0.5F + points->down) * scale);
    const size_t height = plan->height / scale;
    for (size_t row = 0; row < plan->batch * height; row++) {
        const size_t pixel = (row * scale + down) * plan->width + right;
        const size_t inner = row % height + 1 < height ? points->width - 1 : 0;
        for (size_t x = 0; x < inner; x++) {
            const int label = labels[pixel + x * scale];
            if (label < points->classes) {
                classes[row * points->width + x] = label;
                weights[row * points->width + x] = class_weights[label];
                counts[label]++;
            }
        }
    }
    points->labels = classes;
    points->weights = weights;
    return SEG_OK;
}

/* The centre of a random pixel in one half of the gap between two cells, as a share of the gap. */
static float draw_share(seg_random *random, int half, int scale)
{
    const int pixel = half * (scale / 2) + (int)seg_random_below(random, scale / 2);
    return (pixel + 0.5F) / scale;
}

/* Returns the loss, and its slope in each sum. */
static float combine(const seg_loss_sums *sums, const int *counts, const float *class_weights,
                     int classes, float importance, seg_loss_sums *slopes)
{
    float total_weight = 0;
    int present = 0;
    for (int label = 0; label < classes; label++) {
        total_weight += counts[label] * class_weights[label];
        present += counts[label] > 0;
    }
    *slopes = (seg_loss_sums){.cross_entropy = present ? importance / total_weight : 0};
    float loss = slopes->cross_entropy * sums->cross_entropy;
    for (int label = 0; label < classes; label++) {
        if (counts[label] > 0) {
            const float weight = importance * dice_weight / present;
            const float both = sums->predicted[label] + counts[label] + 1;
            const float dice = (2 * sums->shared[label] + 1) / both;
            loss += weight * (1 - dice);
            slopes->predicted[label] = weight * dice / both;
            slopes->shared[label] = -2 * weight / both;
        }
    }
    return loss;
}

static seg_status add_head_loss(seg_context *context, const seg_plan *plan, const seg_pass *pass,
                                int head, const uint8_t *labels, const float *class_weights,
                                seg_random *random, float *loss)
{
    const seg_layer_kernel_table *layers = SEG_PICK_VARIANT(seg_layer_kernels);
    const seg_loss_kernel_table *kernels = SEG_PICK_VARIANT(seg_loss_kernels);
    const seg_extent extent = seg_plan_extent(plan, head);
    const int classes = plan->network->classes, scale = plan->network->layers[head].scale;
    const size_t count = SEG_ROUND_UP(seg_extent_cells(extent), SEG_CHANNEL_MULTIPLE);
    const size_t pitch = count + SEG_ROUND_UP((size_t)extent.width + 1, SEG_CHANNEL_MULTIPLE);
    float *logits = seg_allocate_zeroed(context, pitch * classes, sizeof *logits);
    float *gradient = seg_allocate_zeroed(context, pitch * classes, sizeof *gradient);
    if (!logits || !gradient) {
        return SEG_NO_MEMORY;
    }
    layers->to_planes(extent, pass->outputs[head], classes, pitch, logits);

    point_set set = {0};
    seg_loss_sums sums = {0}, slopes;
    for (int quadrant = 0; quadrant < QUADRANTS; quadrant++) {
        seg_loss_points *points = &set.points[quadrant];
        *points = (seg_loss_points){logits, pitch, count, extent.width, .classes = classes};
        points->right = draw_share(random, quadrant % 2, scale);
        points->down = draw_share(random, quadrant / 2, scale);
        SEG_TRY(label_points(context, plan, scale, labels, class_weights, set.counts, points));
        kernels->add_sums(points, &sums);
    }
    const float importance = head == plan->network->head ? 1 : auxiliary_weight;
    *loss += combine(&sums, set.counts, class_weights, classes, importance, &slopes);
    for (int quadrant = 0; quadrant < QUADRANTS; quadrant++) {
        kernels->add_gradient(&set.points[quadrant], &slopes, gradient);
    }
    layers->from_planes(extent, gradient, classes, pitch, pass->gradients[head]);
    return SEG_OK;
}

seg_status seg_take_loss(seg_context *context, const seg_plan *plan, const seg_pass *pass,
                         const uint8_t *labels, const float *class_weights, seg_random *random,
                         float *loss)
{
    *loss = 0;
    for (int head = plan->network->head; head < plan->network->layer_count; head++) {
        const size_t mark = seg_arena_used(context->arena);
        SEG_TRY(add_head_loss(context, plan, pass, head, labels, class_weights, random, loss));
        seg_arena_rewind(context->arena, mark);
    }
    return SEG_OK;
}
