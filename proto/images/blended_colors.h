/* Anti-aliased edges in colour-coded labels, whose colours must not be taken for classes. */
#ifndef SEG_IMAGES_BLENDED_COLORS_H
#define SEG_IMAGES_BLENDED_COLORS_H

#include "proto/images/label_image.h"

/* Adds the colours that fill some patch of 3x3 pixels. */
seg_status seg_collect_solid_colors(seg_context *context, const seg_label_image *image,
                                    seg_color_set *solid);

/* Fails on a colour of `own` that is never solid, and lies between two of `all`. */
seg_status seg_refuse_blends(seg_context *context, const seg_color_set *own,
                             const seg_color_set *all, const seg_color_set *solid);

#endif
