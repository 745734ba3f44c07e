#include "core/train/fitting.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/numbers.h"
#include "core/image/resize.h"
#include "core/train/value_ranges.h"

enum { LARGEST_SCENE = 512 * 384 }; /* pixels; the net sees too little of a larger one at once */

/* The share of the labels' entropy that position explains, from which a set counts as scenes. */
constexpr double SCENE_LAYOUT = 0.05;

/* How much better the other samples predict each one's labels when told the cell, as a share of
 * the labels' entropy. Leaving the sample out keeps a few images from looking like scenes. */
static double layout_information(const seg_inventory *inventory)
{
    const int classes = inventory->classes;
    double in_cell[SEG_LAYOUT_CELLS][SEG_MAX_CLASSES] = {{0}};
    double cell_total[SEG_LAYOUT_CELLS] = {0};
    double anywhere[SEG_MAX_CLASSES] = {0};
    double total = 0;
    for (size_t index = 0; index < inventory->samples->count; index++) {
        for (int entry = 0; entry < SEG_LAYOUT_CELLS * classes; entry++) {
            const double share = inventory->facts[index].layout[entry];
            in_cell[entry / classes][entry % classes] += share;
            cell_total[entry / classes] += share;
            anywhere[entry % classes] += share;
            total += share;
        }
    }
    double gain = 0;
    double entropy = 0;
    for (size_t index = 0; index < inventory->samples->count; index++) {
        for (int cell = 0; cell < SEG_LAYOUT_CELLS; cell++) {
            const float *own = inventory->facts[index].layout + (size_t)cell * classes;
            double others = cell_total[cell];
            for (int label = 0; label < classes; label++) {
                others -= own[label];
            }
            for (int label = 0; label < classes; label++) {
                if (own[label] > 0) {
                    const double prior = anywhere[label] / total;
                    const double placed =
                        (in_cell[cell][label] - own[label] + prior) / (others + 1);
                    gain += own[label] * log(placed / prior);
                    entropy -= own[label] * log(prior);
                }
            }
        }
    }
    return entropy > 0 ? gain / entropy : 0;
}

bool seg_holds_scenes(const seg_inventory *inventory)
{
    return layout_information(inventory) >= SCENE_LAYOUT;
}

static int compare_areas(const void *left, const void *right)
{
    const seg_image *a = left;
    const seg_image *b = right;
    const int64_t difference = (int64_t)a->width * a->height - (int64_t)b->width * b->height;
    return difference != 0 ? (difference > 0) - (difference < 0) : a->width - b->width;
}

static seg_status choose_scene_size(seg_context *context, const seg_inventory *inventory,
                                    seg_input *input)
{
    const size_t count = inventory->samples->count;
    seg_image *shapes = seg_allocate(context, count, sizeof *shapes);
    if (!shapes) {
        return SEG_NO_MEMORY;
    }
    for (size_t index = 0; index < count; index++) {
        shapes[index] = inventory->facts[index].shape;
    }
    qsort(shapes, count, sizeof *shapes, compare_areas);
    const seg_image *median = &shapes[count / 2];
    const double zoom = fmin(1, sqrt((double)LARGEST_SCENE / median->width / median->height));
    input->width = (int)fmax(1, fmin(SEG_MAX_TRAINING_SIDE, round(median->width * zoom)));
    input->height = (int)fmax(1, fmin(SEG_MAX_TRAINING_SIDE, round(median->height * zoom)));
    return SEG_OK;
}

seg_status seg_choose_input(seg_context *context, const seg_inventory *inventory, seg_scale scale,
                            int bands, seg_input *input)
{
    *input = (seg_input){.type = SEG_UINT8, .bands = bands};
    for (size_t index = 0; index < inventory->samples->count; index++) {
        const seg_image *shape = &inventory->facts[index].shape;
        if (bands == 0) {
            input->bands = SEG_MAX(input->bands, shape->bands);
        }
        if (seg_type_size(shape->type) > seg_type_size(input->type)) {
            input->type = shape->type;
        }
    }
    if (input->type != SEG_UINT8) {
        SEG_TRY(seg_measure_ranges(context, inventory, input));
    }
    const bool rescales =
        scale == SEG_SCALE_AUTO ? seg_holds_scenes(inventory) : scale == SEG_SCALE_RESCALE;
    return rescales ? choose_scene_size(context, inventory, input) : SEG_OK;
}

typedef struct {
    const seg_samples *source;
    const seg_input *input;
} fitting;

static seg_status load_fitted(seg_context *context, void *data, size_t index, seg_sample *sample)
{
    const fitting *fit = data;
    SEG_TRY(fit->source->load(context, fit->source->data, index, sample));
    SEG_TRY(seg_fit_input(context, fit->input, &sample->image, &sample->image));
    return seg_resize_labels(context, &sample->labels, sample->image.width, sample->image.height,
                             &sample->labels);
}

seg_status seg_fit_samples(seg_context *context, const seg_samples *source, const seg_input *input,
                           seg_samples *fitted)
{
    fitting *fit = seg_duplicate(context, &(fitting){source, input}, 1, sizeof *fit);
    *fitted = (seg_samples){source->count, load_fitted, fit};
    return fit ? SEG_OK : SEG_NO_MEMORY;
}
