/* The images that a model expects, and how any other is made into one. */
#ifndef SEG_SEGMENT_INPUT_H
#define SEG_SEGMENT_INPUT_H

#include "core/base/array.h"
#include "core/base/context.h"
#include "core/image/color.h"

enum { SEG_MAX_TRAINING_SIDE = 4096 };

typedef struct {
    seg_type type;
    int bands;
    /* Scenes are rescaled to the area of the training size. Textures keep their scale, and have a
     * training size of 0 x 0. */
    int width, height;
    /* Of each band's values in training, for types whose range says little. Values far outside it,
     * such as a marker for no data, are brought near. */
    bool has_ranges;
    seg_range ranges[SEG_MAX_BANDS];
} seg_input;

static inline bool seg_input_rescales(const seg_input *input)
{
    return input->width > 0;
}

/* The size, type and bands that seg_fit_input gives, without pixels. */
seg_image seg_working_shape(const seg_input *input, int width, int height);

/* Grey and RGB convert to each other; other bands must match. */
bool seg_bands_convert(int bands, int other);

/* `working` may share the image's pixels, and may be `image`. */
seg_status seg_fit_input(seg_context *context, const seg_input *input, const seg_image *image,
                         seg_image *working);

#endif
