/* Label images, whose pixels are numbers or else colours that stand for classes. */
#ifndef SEG_IMAGES_LABEL_IMAGE_H
#define SEG_IMAGES_LABEL_IMAGE_H

#include "proto/classes.h"
#include "proto/jobs/job.h"

typedef struct {
    seg_array values;   /* of an RGB file, its first band, until seg_map_colors replaces them */
    const uint8_t *rgb; /* nullptr unless the file is RGB */
    int palette_size;
    bool one_bit; /* its 1 is white, which other files of the set may store as 255 */
} seg_label_image;

/* Distinct colours as 0xrrggbb, ascending. It starts zeroed. */
typedef struct {
    uint32_t colors[UINT8_MAX + 1];
    int count;
} seg_color_set;

seg_status seg_read_label_image(seg_context *context, const seg_part *part,
                                const seg_limits *limits, seg_label_image *image);

/* These add to the set, and fail when it would overflow. */
seg_status seg_add_color(seg_context *context, uint32_t color, seg_color_set *set);
seg_status seg_collect_colors(seg_context *context, const seg_label_image *image,
                              seg_color_set *set);

bool seg_has_colors(const seg_classes *classes, const seg_color_set *set);

/* Whether these colours stand for classes, and are not numbers that were saved as grey RGB. */
bool seg_is_color_coded(const seg_color_set *set, const seg_classes *classes);

/* Makes a class of each colour, unless `classes` has colours already. */
seg_status seg_classes_for_colors(seg_context *context, const seg_color_set *set,
                                  seg_classes *classes);

/* Replaces the values of an RGB image with the classes that have its colours. */
seg_status seg_map_colors(seg_context *context, const seg_classes *classes, seg_label_image *image);

#endif
