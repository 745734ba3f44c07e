/* A user's array as an image, or as a volume of stacked slices. */
#ifndef SEG_REFINE_GUIDE_H
#define SEG_REFINE_GUIDE_H

#include "core/base/array.h"
#include "core/base/context.h"

/* Gives the array the four axes depth, height, width and bands, without reading its data. An image
 * is height x width, with up to 13 bands last or first, and may have a leading 1; so is a volume,
 * with depth before height. The error starts with `name`. */
seg_status seg_arrange_guide(seg_context *context, const char *name, const seg_array *array,
                             bool is_volume, seg_array *arranged);

/* The size, bands and type that seg_pack_guide gives, without pixels. */
seg_image seg_guide_header(const seg_array *arranged);

/* Views the arranged array if it is row-major, and copies it otherwise. Types other than uint8 and
 * uint16 become float32, and must be finite. */
seg_status seg_pack_guide(seg_context *context, const char *name, const seg_array *arranged,
                          seg_image *image);

#endif
