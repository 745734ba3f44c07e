#include "core/transfer/scene.h"

#include <math.h>
#include <stdlib.h>

#include "core/image/color.h"
#include "core/image/resize.h"
#include "core/transfer/gist_kernels.h"

seg_status seg_scene_thumbnail(seg_context *context, const seg_image *image, seg_cell_grid grid,
                               seg_image *thumbnail)
{
    seg_image cells;
    SEG_TRY(seg_resize_image(context, image, grid.width * SEG_CELL_PIXELS,
                             grid.height * SEG_CELL_PIXELS, thumbnail));
    /* The range of the cells' means, since a few glints should not set the exposure. */
    SEG_TRY(seg_resize_image(context, thumbnail, grid.width, grid.height, &cells));
    return seg_convert_image(context, thumbnail, seg_image_extremes(&cells), SEG_UINT8, 3,
                             thumbnail);
}

void seg_describe_color(const float rgb[3], float brightness_gain, float chroma_gain,
                        uint8_t bytes[3])
{
    const float neutral = 128;
    bytes[0] = seg_to_byte(brightness_gain * (rgb[0] + rgb[1] + rgb[2]) / 3);
    bytes[1] = seg_to_byte(neutral + chroma_gain * (rgb[0] - rgb[1]));
    bytes[2] = seg_to_byte(neutral + chroma_gain * (rgb[2] - (rgb[0] + rgb[1]) / 2));
}

seg_neighbour *seg_list_scenes(seg_context *context, size_t count)
{
    seg_neighbour *scenes = seg_allocate(context, count, sizeof *scenes);
    for (size_t i = 0; scenes && i < count; i++) {
        scenes[i] = (seg_neighbour){.scene = i};
    }
    return scenes;
}

static int compare_neighbours(const void *first, const void *second)
{
    const seg_neighbour *a = first, *b = second;
    if (a->distance != b->distance) {
        return a->distance < b->distance ? -1 : 1;
    }
    return (a->scene > b->scene) - (a->scene < b->scene);
}

void seg_rank_scenes(const uint8_t *gists, const uint8_t *gist, seg_neighbour *scenes, size_t count)
{
    const seg_gist_kernels *kernels = SEG_PICK_VARIANT(seg_gist);
    for (size_t i = 0; i < count; i++) {
        const int32_t squares =
            kernels->squared_distance(gist, gists + scenes[i].scene * SEG_GIST_SIZE);
        scenes[i].distance = sqrtf((float)squares / SEG_GIST_SIZE) / UINT8_MAX;
    }
    qsort(scenes, count, sizeof *scenes, compare_neighbours);
}
