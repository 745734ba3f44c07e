/* What the user has said about the object, checked and in one form. */
#ifndef SEG_CUTOUT_HINTS_H
#define SEG_CUTOUT_HINTS_H

#include "core/base/array.h"
#include "core/base/options.h"
#include "core/image/box.h"

/* The first three are a scribble's values. */
enum { SEG_UNMARKED, SEG_FOREGROUND, SEG_BACKGROUND, SEG_OUTSIDE_BOX };

typedef struct {
    int width, height;
    uint8_t *marks; /* a scribble's value for each pixel, clicks included */
    seg_box box;    /* within the image, and around every foreground mark */
    bool boxed;     /* the box finds the object; if not, it is the image and foreground marks do */
} seg_hints;

seg_status seg_read_hints(seg_context *context, int width, int height, const seg_array *scribbles,
                          const seg_options *options, seg_hints *hints);

#endif
