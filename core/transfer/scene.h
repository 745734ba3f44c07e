/* The two descriptions of a scene: GIST, for finding it, and dense SIFT, for aligning it. */
#ifndef SEG_TRANSFER_SCENE_H
#define SEG_TRANSFER_SCENE_H

#include "core/base/array.h"
#include "core/base/context.h"
#include "core/base/numbers.h"

enum {
    SEG_GIST_SIZE = 576,
    SEG_SIFT_SIZE = 32,
    SEG_CELL_PIXELS = 8, /* of the thumbnail, along each side */
    SEG_SIFT_LEVELS = 3,
    SEG_GRID_MULTIPLE = 1 << (SEG_SIFT_LEVELS - 1),
};

typedef struct {
    int width, height; /* in cells; multiples of SEG_GRID_MULTIPLE */
} seg_cell_grid;

static inline size_t seg_cell_count(seg_cell_grid grid)
{
    return (size_t)grid.width * grid.height;
}

static inline size_t seg_nearest_cell(seg_cell_grid grid, int x, int y)
{
    return (size_t)SEG_CLAMP(y, 0, grid.height - 1) * grid.width + SEG_CLAMP(x, 0, grid.width - 1);
}

static inline seg_cell_grid seg_grid_at(seg_cell_grid grid, int level)
{
    return (seg_cell_grid){grid.width >> level, grid.height >> level};
}

/* SEG_SIFT_SIZE bytes for each cell. Each level halves the one before. */
typedef struct {
    const uint8_t *levels[SEG_SIFT_LEVELS];
} seg_sift_pyramid;

/* Any image as 8-bit RGB, stretched to the grid's shape and to full contrast. */
seg_status seg_scene_thumbnail(seg_context *context, const seg_image *image, seg_cell_grid grid,
                               seg_image *thumbnail);

static inline uint8_t seg_to_byte(float value)
{
    return (uint8_t)(SEG_CLAMP(value, 0, UINT8_MAX) + 0.5F);
}

/* Brightness, red against green, and blue against yellow. */
void seg_describe_color(const float rgb[3], float brightness_gain, float chroma_gain,
                        uint8_t bytes[3]);

seg_status seg_describe_gist(seg_context *context, const seg_image *thumbnail,
                             uint8_t gist[SEG_GIST_SIZE]);

typedef struct {
    size_t scene;
    float distance; /* root mean square, as a fraction of a byte's range */
} seg_neighbour;

/* Scenes 0 to count - 1, or nullptr when out of memory. */
seg_neighbour *seg_list_scenes(seg_context *context, size_t count);

/* Measures each scene's distance from `gist`, and sorts them, nearest first. */
void seg_rank_scenes(const uint8_t *gists, const uint8_t *gist, seg_neighbour *scenes,
                     size_t count);

/* Fills a descriptor for each cell of the thumbnail's grid. */
seg_status seg_describe_sift(seg_context *context, const seg_image *thumbnail, uint8_t *sift);

/* Points to `sift`, and adds the coarser levels. */
seg_status seg_build_sift_pyramid(seg_context *context, const uint8_t *sift, seg_cell_grid grid,
                                  seg_sift_pyramid *pyramid);

#endif
