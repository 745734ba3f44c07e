/* Cuts one object out of a photo, from a box, clicks, scribbles, any mix of them, or none. */
#ifndef SEG_CUTOUT_CUTOUT_H
#define SEG_CUTOUT_CUTOUT_H

#include "core/base/array.h"
#include "core/base/options.h"

extern const seg_option seg_option_box, seg_option_foreground, seg_option_background;
extern const seg_option seg_option_connected;

#define SEG_CUTOUT_OPTIONS                                                                         \
    &seg_option_box, &seg_option_foreground, &seg_option_background, &seg_option_connected

/* Of the image's size, in the context's arena. */
typedef struct {
    seg_labels labels; /* 1 on the object, 0 elsewhere */
    uint8_t *alpha;    /* soft at the edge, and at least 128 just where the label is 1 */
} seg_cutout;

/* `scribbles` may be nullptr. Otherwise it is height x width: 0 for none, 1 for foreground and 2
 * for background. Every marked pixel gets its mark's label. */
seg_status seg_cut_out(seg_context *context, const seg_image *image, const seg_array *scribbles,
                       const seg_options *options, seg_cutout *cutout);

/* A bound on the arena bytes that seg_cut_out needs. */
size_t seg_cutout_memory(int width, int height, const seg_options *options);

#endif
