#include "core/refine/score_layout.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/refine/arrays.h"

enum { CHANNELS_LAST, CHANNELS_FIRST, LAYOUT_COUNT };

const seg_option seg_option_layout = {
    "layout", SEG_OPTION_CHOICE, .choices = (const char *const[]){"hwc", "chw", nullptr},
    .help = "Whether the scores' classes come last or first. Needed only when their shape does not "
            "tell, as when they must be stretched to the image's aspect ratio."};

/* From worst to best. */
typedef enum { TOO_MANY_CLASSES, NO_FIT, SWAPPED_ASPECT, SAME_ASPECT, SWAPPED_SIZE, SAME_SIZE } fit;

static bool has_size(const size_t *shape, const size_t *grid)
{
    return memcmp(shape, grid, SEG_AXIS_CHANNEL * sizeof *shape) == 0;
}

/* Scaled by the grid's longest axis, the others are right to within a pixel. A volume's slices are
 * often kept while they are reduced in their plane. */
static bool has_aspect(const size_t *shape, const size_t *grid)
{
    const int first = shape[SEG_AXIS_Z] == grid[SEG_AXIS_Z] ? SEG_AXIS_Y : SEG_AXIS_Z;
    int longest = first;
    for (int axis = first; axis < SEG_AXIS_CHANNEL; axis++) {
        longest = grid[axis] > grid[longest] ? axis : longest;
    }
    for (int axis = first; axis < SEG_AXIS_CHANNEL; axis++) {
        const double expected = (double)(grid[axis] * shape[longest]) / (double)grid[longest];
        if (fabs((double)shape[axis] - expected) > 1) {
            return false;
        }
    }
    return true;
}

static fit fit_of(const seg_array *scores, const seg_array *guide)
{
    const size_t *shape = scores->shape, *grid = guide->shape;
    const size_t swapped[] = {shape[SEG_AXIS_Z], shape[SEG_AXIS_X], shape[SEG_AXIS_Y]};
    return has_size(shape, grid)                       ? SAME_SIZE
           : has_size(swapped, grid)                   ? SWAPPED_SIZE
           : shape[SEG_AXIS_CHANNEL] > SEG_MAX_CLASSES ? TOO_MANY_CLASSES
           : has_aspect(shape, grid)                   ? SAME_ASPECT
           : has_aspect(swapped, grid)                 ? SWAPPED_ASPECT
                                                       : NO_FIT;
}

bool seg_scores_fit(const seg_array *scores, const seg_array *guide, bool is_volume)
{
    const int spatial_axes = is_volume ? 3 : 2;
    const seg_array bare = seg_without_leading_ones(scores, spatial_axes + 1);
    if (bare.rank != spatial_axes && bare.rank != spatial_axes + 1) {
        return false;
    }
    for (int reading = 0; reading < LAYOUT_COUNT; reading++) {
        const seg_array read = seg_with_four_axes(&bare, spatial_axes, reading == CHANNELS_FIRST);
        const fit found = fit_of(&read, guide);
        if (found == SAME_SIZE || found == SAME_ASPECT) {
            return true;
        }
    }
    return false;
}

/* nullptr when `arranged` is settled. */
static const char *choose_layout(const seg_array *scores, const seg_array *guide, int spatial_axes,
                                 const seg_value *layout, seg_array *arranged)
{
    if (seg_array_count(scores) == 0) {
        return "it is empty";
    }
    if (scores->rank != spatial_axes && scores->rank != spatial_axes + 1) {
        return "it needs the image's axes, and at most one more for the classes";
    }
    seg_array readings[LAYOUT_COUNT];
    fit fits[LAYOUT_COUNT];
    for (int reading = 0; reading < LAYOUT_COUNT; reading++) {
        readings[reading] = seg_with_four_axes(scores, spatial_axes, reading == CHANNELS_FIRST);
        fits[reading] = fit_of(&readings[reading], guide);
    }
    const int chosen =
        layout->known ? (int)layout->number : fits[CHANNELS_FIRST] > fits[CHANNELS_LAST];
    *arranged = readings[chosen];
    if (fits[chosen] == SWAPPED_SIZE || fits[chosen] == SWAPPED_ASPECT) {
        return "its width and height seem swapped; transpose it, and mind that an image's EXIF "
               "orientation is applied";
    }
    if (layout->known) {
        return fits[chosen] < SAME_ASPECT && fits[!chosen] == SAME_SIZE
                   ? "it fits the other layout, not the one given"
                   : nullptr;
    }
    if (fits[chosen] < SAME_ASPECT) {
        return "neither its size nor its aspect ratio fits; to stretch it, set layout to hwc or "
               "chw";
    }
    const bool one_reading = scores->rank == spatial_axes || seg_array_count(scores) == 1;
    return fits[!chosen] == fits[chosen] && !one_reading
               ? "its classes could be last or first; set layout to hwc or chw"
               : nullptr;
}

seg_status seg_arrange_scores(seg_context *context, const char *name, const seg_array *scores,
                              const seg_array *guide, bool is_volume, const seg_options *options,
                              seg_array *arranged)
{
    const int spatial_axes = is_volume ? 3 : 2;
    const seg_array bare = seg_without_leading_ones(scores, spatial_axes + 1);
    const char *fault = choose_layout(&bare, guide, spatial_axes,
                                      seg_options_get(options, &seg_option_layout), arranged);
    char shape[SEG_SHAPE_TEXT_SIZE], grid_shape[SEG_SHAPE_TEXT_SIZE];
    if (fault) {
        const seg_array grid = seg_array_of(nullptr, guide->type, spatial_axes,
                                            guide->shape + SEG_AXIS_CHANNEL - spatial_axes);
        return seg_fail(context, SEG_INVALID, "%s is %s and the image is %s (%sheight x width): %s",
                        name, seg_shape_text(scores, shape), seg_shape_text(&grid, grid_shape),
                        is_volume ? "depth x " : "", fault);
    }
    const size_t classes = arranged->shape[SEG_AXIS_CHANNEL];
    if (classes > SEG_MAX_CLASSES || seg_array_count(scores) / classes > INT_MAX) {
        return seg_fail(context, SEG_INVALID, "%s is %s, but the limit is %d classes and %d pixels",
                        name, seg_shape_text(scores, shape), SEG_MAX_CLASSES, INT_MAX);
    }
    return SEG_OK;
}
