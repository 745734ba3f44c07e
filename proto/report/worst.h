/* Small copies of the few images that were labelled worst. */
#ifndef SEG_REPORT_WORST_H
#define SEG_REPORT_WORST_H

#include <limits.h>
#include <pthread.h>

#include "core/base/samples.h"
#include "core/tune/confusion.h"

enum {
    SEG_WORST_COUNT = 12,
    SEG_THUMBNAIL_SIDE = 400,
    SEG_THUMBNAIL_PIXELS = SEG_THUMBNAIL_SIDE * SEG_THUMBNAIL_SIDE,
};

typedef struct {
    char name[NAME_MAX + 1];
    double mean_iou; /* over the classes in its truth, so that a stray pixel is not one */
    double accuracy;
    int width, height;
    bool has_photo;
    uint8_t rgb[3 * SEG_THUMBNAIL_PIXELS];
    uint8_t truth[SEG_THUMBNAIL_PIXELS], predicted[SEG_THUMBNAIL_PIXELS];
} seg_thumbnail;

typedef struct {
    pthread_mutex_t lock;
    seg_thumbnail *images[SEG_WORST_COUNT]; /* the worst first */
    int count;
} seg_worst_images;

seg_status seg_worst_images_create(seg_context *context, seg_worst_images **worst);

/* Keeps the sample if it is among the worst so far, by `confusion`, which is its own. Threads may
 * call it at once. */
seg_status seg_consider_image(seg_context *context, seg_worst_images *worst,
                              const seg_sample *sample, const seg_labels *predicted,
                              const seg_confusion *confusion);

#endif
