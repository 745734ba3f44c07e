/* Each crop holds a labelled pixel drawn beforehand, so that scribbles and rare classes are seen
 * often. It is zoomed, mirrored and relit at random, and may get a patch of another crop (CutMix,
 * Yun et al. 2019), which stops the net from recognising whole scenes. */
#include "core/net/crops.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/image/color.h"
#include "core/image/resize_kernels.h"
#include "core/net/input_kernels.h"
#include "core/simd/vector.h"

constexpr double rare_chance = 0.3; /* that all classes are equally likely to anchor a crop */
constexpr double least_zoom = 0.7;
constexpr double greatest_zoom = 1.65;
constexpr double stretch = 1.12;
/* Of the crop's side. */
constexpr double least_patch = 0.3;
constexpr double greatest_patch = 0.75;

constexpr double relighting_chance = 0.85;
constexpr double greatest_curve = 2;
constexpr double greatest_gain = 1.35;
constexpr double greatest_tint = 1.07;
constexpr double greatest_saturation = 1.45;
constexpr double greatest_offset = 0.2; /* deviations */
/* Where lighting hardly varies, as under a microscope, brightness may be what tells the classes
 * apart. Hiding it would leave the net nothing but to learn the images by heart. */
constexpr double spread_for_full_relighting = 0.06;
constexpr double least_relighting = 0.15;

/* A source row holds a crop's row at the least zoom. */
enum { ROW_SIZE = SEG_MAX_CROP_SIDE * SEG_MAX_BANDS + SEG_MAX_LANES, SOURCE_SIZE = 2 * ROW_SIZE };

/* Along one axis: `count` pixels of the crop from `first`, and where they come from. */
typedef struct {
    int first, count;
    int shown;  /* those that fall inside the image; the rest are padding */
    int length; /* of the image */
    bool mirrored;
    float origin, step; /* in the image as mirrored */
} view_axis;

typedef struct {
    seg_sample sample;
    view_axis across, down;
    bool relit;
    seg_lighting lighting;
} crop_view;

static bool happens(seg_random *random, double chance)
{
    return seg_random_uniform(random, 0, 1) < chance;
}

static double draw_factor(seg_random *random, double greatest)
{
    return pow(greatest, seg_random_uniform(random, -1, 1));
}

/* Reservoir sampling: whether an item replaces the choice among those before it. */
static bool takes_over(seg_random *random, double weight, double *total)
{
    *total += weight;
    return weight > 0 && seg_random_uniform(random, 0, *total) <= weight;
}

/* Any class that occurs, then a sample that has it. */
static void draw_rare_anchor(const seg_survey *survey, seg_random *random, size_t *sample,
                             int *label)
{
    double classes = 0, samples = 0;
    for (int other = 0; other < survey->classes; other++) {
        *label = takes_over(random, survey->totals[other] > 0, &classes) ? other : *label;
    }
    for (size_t other = 0; other < survey->count; other++) {
        const double weight = sqrt(survey->counts[other * survey->classes + *label]);
        *sample = takes_over(random, weight, &samples) ? other : *sample;
    }
}

/* Any sample that has labels, then a class by its area there. */
static void draw_common_anchor(const seg_survey *survey, seg_random *random, size_t *sample,
                               int *label)
{
    double total = 0;
    while (total == 0) {
        *sample = seg_random_below(random, survey->count);
        for (int other = 0; other < survey->classes; other++) {
            const double weight = survey->counts[*sample * survey->classes + other];
            *label = takes_over(random, weight, &total) ? other : *label;
        }
    }
}

/* A view may overhang the far edge, as the padding of a prediction does. */
static void place(view_axis *axis, seg_random *random, int length, int anchor, double zoom)
{
    axis->length = length;
    axis->step = 1 / zoom;
    const double span = axis->count / zoom;
    const double overhang = seg_random_uniform(random, -SEG_COARSEST_STRIDE, SEG_COARSEST_STRIDE);
    const double centre = axis->mirrored ? length - 0.5 - anchor : anchor + 0.5;
    const double origin = centre - span * seg_random_uniform(random, 0.05, 0.95);
    axis->origin = fmax(fmin(origin, length + fmax(overhang, 0) / zoom - span), 0);
    axis->shown = (int)fmax(fmin(axis->count, (length - (double)axis->origin) * zoom + 0.5), 1);
}

static void draw_lighting(const seg_cropping *cropping, seg_random *random, seg_lighting *lighting)
{
    const seg_survey *survey = cropping->survey;
    const seg_network *network = cropping->plan->network;
    const double strength =
        fmin(fmax(survey->lighting_spread / spread_for_full_relighting, least_relighting), 1);
    lighting->curve = draw_factor(random, pow(greatest_curve, strength));
    lighting->saturation = draw_factor(random, pow(greatest_saturation, strength));
    const double gain = draw_factor(random, pow(greatest_gain, strength));
    const double offset = strength * seg_random_uniform(random, -greatest_offset, greatest_offset);
    for (int band = 0; band < survey->bands; band++) {
        const float range = survey->greatest[band] - survey->least[band];
        const float scale = network->deviations[band] / range;
        const float shift = (network->means[band] - survey->least[band]) / range;
        seg_band_map_set(&lighting->to_unit, survey->bands, band, scale, shift);
        seg_band_map_set(&lighting->exposure, survey->bands, band,
                         gain * draw_factor(random, pow(greatest_tint, strength)),
                         offset * survey->deviations[band] / range);
        seg_band_map_set(&lighting->from_unit, survey->bands, band, 1 / scale, -shift / scale);
    }
}

/* The view's axes say which part of the crop it is to fill. */
static seg_status draw_view(seg_context *context, const seg_cropping *cropping, seg_random *random,
                            crop_view *view)
{
    const seg_survey *survey = cropping->survey;
    size_t index = 0;
    int label = 0;
    if (happens(random, rare_chance)) {
        draw_rare_anchor(survey, random, &index, &label);
    } else {
        draw_common_anchor(survey, random, &index, &label);
    }
    SEG_TRY(cropping->samples->load(context, cropping->samples->data, index, &view->sample));
    const seg_image *image = &view->sample.image;
    if (image->bands != survey->bands) {
        return seg_fail(context, SEG_INVALID, "%s changed during training", view->sample.name);
    }
    const size_t anchor =
        SEG_PICK_VARIANT(seg_input_kernels)
            ->find_label(view->sample.labels.classes, (size_t)image->width * image->height, label,
                         seg_random_below(random, survey->counts[index * survey->classes + label]));
    const double zoom = exp(seg_random_uniform(random, log(least_zoom), log(greatest_zoom)));
    view->across.mirrored = happens(random, 0.5);
    place(&view->across, random, image->width, anchor % image->width,
          zoom * draw_factor(random, stretch));
    place(&view->down, random, image->height, anchor / image->width, zoom);
    view->relit = happens(random, relighting_chance);
    draw_lighting(cropping, random, &view->lighting);
    return SEG_OK;
}

/* Where each shown pixel falls: between `first` and the next, and nearest to which. */
typedef struct {
    int taps, least, span; /* `first` counts from `least` */
    int first[SEG_MAX_CROP_SIDE], nearest[SEG_MAX_CROP_SIDE];
    float weights[2 * SEG_MAX_CROP_SIDE];
} axis_taps;

static void find_taps(const view_axis *axis, axis_taps *taps)
{
    *taps = (axis_taps){.taps = SEG_MIN(2, axis->length)};
    for (int pixel = 0; pixel < axis->shown; pixel++) {
        const float along = axis->origin + (pixel + 0.5F) * axis->step;
        const float centre = (axis->mirrored ? axis->length - along : along) - 0.5F;
        const float inside = SEG_CLAMP(centre, 0, axis->length - 1);
        taps->first[pixel] = SEG_MIN((int)inside, axis->length - taps->taps);
        taps->nearest[pixel] = (int)(inside + 0.5F);
        float *weights = taps->weights + (size_t)pixel * taps->taps;
        weights[taps->taps - 1] = inside - taps->first[pixel];
        weights[0] = 1 - (inside - taps->first[pixel]);
    }
    // NOLINTNEXTLINE(*.ArrayBound): a view shows from one pixel to a crop's side
    const int start = taps->first[0], end = taps->first[axis->shown - 1];
    taps->least = SEG_MIN(start, end);
    taps->span = SEG_MAX(start, end) + taps->taps - taps->least;
    for (int pixel = 0; pixel < axis->shown; pixel++) {
        taps->first[pixel] -= taps->least;
    }
}

static void interpolate_row(const seg_image *image, axis_taps *across, int shown,
                            const axis_taps *down, int y, float source[2][SOURCE_SIZE], float *row)
{
    const seg_resize_kernels *resizing = SEG_PICK_VARIANT(seg_resizing);
    const size_t length = (size_t)across->span * image->bands;
    for (int tap = 0; tap < down->taps; tap++) {
        const size_t pixel =
            (size_t)(down->least + down->first[y] + tap) * image->width + across->least;
        resizing->mix_rows(
            (const char *)image->pixels + pixel * image->bands * seg_type_size(image->type),
            image->type, length, &down->weights[y * down->taps + tap], 1, source[tap]);
    }
    if (down->taps == 2) {
        SEG_PICK_VARIANT(seg_layer_kernels)
            ->blend(SEG_ROUND_UP(length, SEG_MAX_LANES), 1, source[0], 1, source[1]);
    }
    const seg_resize_axis axis = {shown, across->taps, across->first, across->weights};
    resizing->mix_columns(source[0], image->bands, &axis, row);
}

static void store_values(const seg_plan *plan, const seg_pass *pass, int layer, size_t cell,
                         size_t cells, const float *values)
{
    const size_t channels = plan->network->layers[layer].channels;
    const size_t size = plan->narrow ? sizeof(uint16_t) : sizeof(float);
    SEG_PICK_VARIANT(seg_layer_kernels)
        ->from_floats(cells * channels, values, plan->narrow,
                      (char *)pass->outputs[layer] + cell * channels * size);
}

static void paint_pixels(const seg_plan *plan, const crop_view *view, int crop,
                         const seg_pass *pass, uint8_t *labels)
{
    const seg_input_kernel_table *kernels = SEG_PICK_VARIANT(seg_input_kernels);
    const seg_image *image = &view->sample.image;
    const seg_band_map map =
        seg_standardising_map(plan->network, seg_type_range(image->type).white);
    axis_taps across, down;
    find_taps(&view->across, &across);
    find_taps(&view->down, &down);
    float source[2][SOURCE_SIZE] = {0}, row[ROW_SIZE] = {0};
    for (int y = 0; y < view->down.count; y++) {
        const size_t start =
            ((size_t)crop * plan->height + view->down.first + y) * plan->width + view->across.first;
        const int shown = y < view->down.shown ? view->across.shown : 0;
        if (shown > 0) {
            interpolate_row(image, &across, shown, &down, y, source, row);
            kernels->standardise(&map, image->bands, shown, row);
            if (view->relit) {
                kernels->relight(&view->lighting, image->bands, shown, row);
            }
            const uint8_t *truth =
                view->sample.labels.classes + (size_t)down.nearest[y] * image->width;
            for (int x = 0; x < shown; x++) {
                labels[start + x] = truth[across.nearest[x]];
            }
        }
        const size_t padding = view->across.count - shown;
        memset(row + (size_t)shown * image->bands, 0, padding * image->bands * sizeof *row);
        memset(labels + start + shown, SEG_UNLABELLED, padding);
        store_values(plan, pass, SEG_IMAGE_LAYER, start, view->across.count, row);
    }
}

static float position_in(const view_axis *axis, int cell, int scale)
{
    return seg_position(axis->origin + ((cell + 0.5F) * scale - axis->first) * axis->step,
                        axis->length);
}

static void paint_positions(const seg_plan *plan, const crop_view *view, int crop,
                            const seg_pass *pass)
{
    const int scale = plan->network->layers[SEG_POSITION_LAYER].scale;
    const seg_extent extent = seg_plan_extent(plan, SEG_POSITION_LAYER);
    const view_axis *across = &view->across, *down = &view->down;
    for (int y = down->first / scale; y < (down->first + down->count) / scale; y++) {
        for (int x = across->first / scale; x < (across->first + across->count) / scale; x++) {
            store_values(plan, pass, SEG_POSITION_LAYER,
                         ((size_t)crop * extent.height + y) * extent.width + x, 1,
                         (float[]){position_in(across, x, scale), position_in(down, y, scale)});
        }
    }
}

static view_axis draw_patch(seg_random *random, int side)
{
    const int count = (int)(side * seg_random_uniform(random, least_patch, greatest_patch));
    return (view_axis){.first = (int)seg_random_below(random, side - count + 1), .count = count};
}

seg_status seg_draw_crops(seg_context *context, const seg_cropping *cropping, seg_random *random,
                          const seg_pass *pass, uint8_t *labels)
{
    const seg_plan *plan = cropping->plan;
    for (int crop = 0; crop < plan->batch; crop++) {
        const int views = happens(random, cropping->mixing) ? 2 : 1;
        for (int index = 0; index < views; index++) {
            crop_view view = {.across.count = plan->width, .down.count = plan->height};
            if (index > 0) {
                view.across = draw_patch(random, plan->width);
                view.down = draw_patch(random, plan->height);
            }
            const size_t mark = seg_arena_used(context->arena);
            SEG_TRY(draw_view(context, cropping, random, &view));
            paint_pixels(plan, &view, crop, pass, labels);
            paint_positions(plan, &view, crop, pass);
            seg_arena_rewind(context->arena, mark);
        }
    }
    return SEG_OK;
}
