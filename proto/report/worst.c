#include "proto/report/worst.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/image/color.h"
#include "core/image/resize.h"

seg_status seg_worst_images_create(seg_context *context, seg_worst_images **worst)
{
    *worst = seg_allocate(context, 1, sizeof **worst);
    seg_thumbnail *images = seg_allocate(context, SEG_WORST_COUNT, sizeof *images);
    if (!*worst || !images) {
        return SEG_NO_MEMORY;
    }
    **worst = (seg_worst_images){.lock = PTHREAD_MUTEX_INITIALIZER};
    for (int index = 0; index < SEG_WORST_COUNT; index++) {
        (*worst)->images[index] = &images[index];
    }
    return SEG_OK;
}

/* NaN if nothing is labelled. */
static double mean_iou_of_true_classes(const seg_confusion *confusion)
{
    double sum = 0;
    int count = 0;
    for (int class_id = 0; class_id < confusion->classes; class_id++) {
        const seg_class_score score = seg_score_class(confusion, class_id);
        if (score.true_pixels > 0) {
            sum += score.iou;
            count++;
        }
    }
    return count > 0 ? sum / count : NAN;
}

/* Names settle ties, so that the order of arrival does not. */
static int rank_of(const seg_worst_images *worst, double mean_iou, const char *name)
{
    int rank = worst->count;
    for (; rank > 0; rank--) {
        const seg_thumbnail *other = worst->images[rank - 1];
        if (other->mean_iou < mean_iou ||
            (other->mean_iou == mean_iou && strcmp(other->name, name) <= 0)) {
            break;
        }
    }
    return rank;
}

static seg_status shrink(seg_context *context, seg_sample *sample, seg_labels *predicted)
{
    const seg_labels *truth = &sample->labels;
    const double zoom = fmin(1, (double)SEG_THUMBNAIL_SIDE / SEG_MAX(truth->width, truth->height));
    const int width = (int)fmax(1, round(zoom * truth->width));
    const int height = (int)fmax(1, round(zoom * truth->height));
    SEG_TRY(seg_resize_labels(context, truth, width, height, &sample->labels));
    SEG_TRY(seg_resize_labels(context, predicted, width, height, predicted));
    seg_image *image = &sample->image;
    if (!image->pixels) {
        return SEG_OK;
    }
    SEG_TRY(seg_resize_image(context, image, width, height, image));
    /* Sensors seldom fill 16 bits, and would show as black. */
    const seg_range range =
        image->type == SEG_UINT8 ? seg_type_range(SEG_UINT8) : seg_image_extremes(image);
    return seg_convert_image(context, image, range, SEG_UINT8, 3, image);
}

/* Reuses the last thumbnail's memory. */
static seg_thumbnail *make_room(seg_worst_images *worst, int rank)
{
    seg_thumbnail *spare = worst->images[SEG_WORST_COUNT - 1];
    for (int index = SEG_WORST_COUNT - 1; index > rank; index--) {
        worst->images[index] = worst->images[index - 1];
    }
    worst->images[rank] = spare;
    worst->count = SEG_MIN(worst->count + 1, SEG_WORST_COUNT);
    return spare;
}

static void copy_pictures(const seg_sample *sample, const seg_labels *predicted,
                          seg_thumbnail *thumbnail)
{
    const size_t pixels = (size_t)predicted->width * predicted->height;
    snprintf(thumbnail->name, sizeof thumbnail->name, "%s", sample->name);
    thumbnail->width = predicted->width;
    thumbnail->height = predicted->height;
    thumbnail->has_photo = sample->image.pixels != nullptr;
    if (thumbnail->has_photo) {
        memcpy(thumbnail->rgb, sample->image.pixels, 3 * pixels);
    }
    memcpy(thumbnail->truth, sample->labels.classes, pixels);
    memcpy(thumbnail->predicted, predicted->classes, pixels);
}

seg_status seg_consider_image(seg_context *context, seg_worst_images *worst,
                              const seg_sample *sample, const seg_labels *predicted,
                              const seg_confusion *confusion)
{
    const double mean_iou = mean_iou_of_true_classes(confusion);
    pthread_mutex_lock(&worst->lock);
    int rank = rank_of(worst, mean_iou, sample->name);
    pthread_mutex_unlock(&worst->lock);
    if (isnan(mean_iou) || rank == SEG_WORST_COUNT) {
        return SEG_OK;
    }
    seg_sample small = *sample;
    seg_labels small_predicted = *predicted;
    SEG_TRY(shrink(context, &small, &small_predicted));

    pthread_mutex_lock(&worst->lock);
    rank = rank_of(worst, mean_iou, sample->name);
    if (rank < SEG_WORST_COUNT) {
        seg_thumbnail *thumbnail = make_room(worst, rank);
        thumbnail->mean_iou = mean_iou;
        thumbnail->accuracy = seg_score_set(confusion).accuracy;
        copy_pictures(&small, &small_predicted, thumbnail);
    }
    pthread_mutex_unlock(&worst->lock);
    return SEG_OK;
}
