#include "core/refine/guide.h"

#include <float.h>
#include <limits.h>

#include "core/refine/arrays.h"

seg_status seg_arrange_guide(seg_context *context, const char *name, const seg_array *array,
                             bool is_volume, seg_array *arranged)
{
    const int spatial_axes = is_volume ? 3 : 2;
    seg_array bare = seg_without_leading_ones(array, spatial_axes + 1);
    /* Pages of one band, in which TIFF writers store any array of three axes. */
    bare.rank -= !is_volume && bare.rank == 4 && bare.shape[3] == 1;
    char shape[SEG_SHAPE_TEXT_SIZE];
    if (bare.rank == spatial_axes || bare.rank == spatial_axes + 1) {
        const size_t last_bands = bare.shape[0] > SEG_USUAL_BANDS ? SEG_MAX_BANDS : SEG_USUAL_BANDS;
        *arranged = seg_with_four_axes(&bare, spatial_axes, bare.shape[bare.rank - 1] > last_bands);
        const size_t bands = arranged->shape[SEG_AXIS_CHANNEL], count = seg_array_count(array);
        if (count > 0 && bands <= SEG_MAX_BANDS) {
            return count / bands <= INT_MAX
                       ? SEG_OK
                       : seg_fail(context, SEG_TOO_LARGE, "%s is %s, which is over %d pixels", name,
                                  seg_shape_text(array, shape), INT_MAX);
        }
    }
    return seg_fail(context, SEG_INVALID,
                    "%s is %s, but must be %sheight x width, with up to %d bands last or first",
                    name, seg_shape_text(array, shape), is_volume ? "depth x " : "", SEG_MAX_BANDS);
}

seg_image seg_guide_header(const seg_array *arranged)
{
    const bool kept = arranged->type == SEG_UINT8 || arranged->type == SEG_UINT16;
    return (seg_image){.type = kept ? arranged->type : SEG_FLOAT32,
                       .width = (int)arranged->shape[SEG_AXIS_X],
                       .height = (int)(arranged->shape[SEG_AXIS_Z] * arranged->shape[SEG_AXIS_Y]),
                       .bands = (int)arranged->shape[SEG_AXIS_CHANNEL]};
}

seg_status seg_pack_guide(seg_context *context, const char *name, const seg_array *arranged,
                          seg_image *image)
{
    *image = seg_guide_header(arranged);
    image->pixels = arranged->data;
    if (image->type != arranged->type || !seg_is_row_major(arranged)) {
        void *copy = nullptr;
        SEG_TRY(seg_copy_array(context, arranged, image->type, &copy));
        image->pixels = copy;
    }
    if (image->type != SEG_FLOAT32) {
        return SEG_OK;
    }
    const seg_array packed = seg_image_as_array(image);
    seg_extremes extremes;
    SEG_TRY(seg_array_extremes(context, &packed, &extremes));
    if (extremes.least >= -FLT_MAX && extremes.greatest <= FLT_MAX) {
        return SEG_OK;
    }
    const seg_array bare = seg_without_leading_ones(arranged, SEG_AXIS_COUNT - 1);
    char position[SEG_SHAPE_TEXT_SIZE];
    const double value = seg_find_outlier(&bare, -FLT_MAX, FLT_MAX, position);
    return seg_fail(context, SEG_INVALID, "%s has %g at %s, band last, but must be finite", name,
                    value, position);
}
