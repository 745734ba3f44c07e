#include "core/mixture/features.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/image/color.h"
#include "core/image/resize.h"
#include "core/mixture/pairwise.h"

enum { MOST_CELLS = 4096, LEAST_CELL_SIZE = 4 };

constexpr float LARGEST_VALUE = 1e9F; /* past this a float image marks missing data */

int seg_mixture_cell_size(int width, int height)
{
    int size = LEAST_CELL_SIZE;
    while ((size_t)SEG_DIVIDE_UP(width, size) * SEG_DIVIDE_UP(height, size) > MOST_CELLS) {
        size *= 2;
    }
    return size;
}

seg_status seg_mixture_features(seg_context *context, const seg_image *image, int columns, int rows,
                                seg_field *features)
{
    *features = (seg_field){nullptr, columns, rows, SEG_POSITION_AXES + image->bands};
    features->values =
        seg_allocate(context, (size_t)columns * rows, features->channels * sizeof(float));
    if (!features->values) {
        return SEG_NO_MEMORY;
    }
    const size_t mark = seg_arena_used(context->arena);
    seg_field colors;
    SEG_TRY(seg_image_to_field(context, image, columns, rows, &colors));
    const float scale = 1 / seg_type_range(image->type).white;
    const float *color = colors.values;
    float *feature = features->values;
    for (int y = 0; y < rows; y++) {
        for (int x = 0; x < columns; x++) {
            *feature++ = (x + 0.5F) / columns;
            *feature++ = (y + 0.5F) / rows;
            for (int band = 0; band < image->bands; band++, color++) {
                *feature++ = fabsf(*color) < LARGEST_VALUE ? *color * scale : 0;
            }
        }
    }
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}
