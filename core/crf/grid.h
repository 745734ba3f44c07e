/* How the engine cuts up the pixels. A block is the pixels of one vector, four wide and as high as
 * the lanes allow, since pixels close together share their labels and their lattice vertices. Loose
 * points have blocks one pixel high. A tile is the blocks of one parallel step. */
#ifndef SEG_CRF_GRID_H
#define SEG_CRF_GRID_H

#include <stddef.h>

#include "core/base/numbers.h"

enum { SEG_BLOCK_WIDTH = 4 };

/* Blocks from `left` to before `right`, and so on. */
typedef struct {
    int left, right, top, bottom, z;
} seg_tile;

typedef struct {
    int width, height, depth;
    int lanes, block_width, block_height;
    int columns, rows;           /* of blocks in a slice */
    int tile_columns, tile_rows; /* of blocks in a tile */
    int tiles_across, tiles_down;
    size_t blocks, tiles;
} seg_grid;

static inline seg_grid seg_grid_of(int width, int height, int depth, int lanes, bool loose)
{
    enum { TILE_WIDTH = 128, TILE_HEIGHT = 64, LOOSE_TILE_WIDTH = 2048 };
    seg_grid grid = {.width = width, .height = height, .depth = depth, .lanes = lanes};
    grid.block_width = loose ? lanes : SEG_BLOCK_WIDTH;
    grid.block_height = lanes / grid.block_width;
    grid.columns = SEG_DIVIDE_UP(width, grid.block_width);
    grid.rows = SEG_DIVIDE_UP(height, grid.block_height);
    grid.tile_columns =
        SEG_MIN(grid.columns, (loose ? LOOSE_TILE_WIDTH : TILE_WIDTH) / grid.block_width);
    grid.tile_rows = SEG_MIN(grid.rows, TILE_HEIGHT / grid.block_height);
    grid.tiles_across = SEG_DIVIDE_UP(grid.columns, grid.tile_columns);
    grid.tiles_down = SEG_DIVIDE_UP(grid.rows, grid.tile_rows);
    grid.blocks = (size_t)grid.columns * grid.rows * depth;
    grid.tiles = (size_t)grid.tiles_across * grid.tiles_down * depth;
    return grid;
}

static inline seg_tile seg_grid_tile(const seg_grid *grid, size_t index)
{
    const int left = (int)(index % grid->tiles_across) * grid->tile_columns;
    const int top = (int)(index / grid->tiles_across % grid->tiles_down) * grid->tile_rows;
    return (seg_tile){left, SEG_MIN(left + grid->tile_columns, grid->columns), top,
                      SEG_MIN(top + grid->tile_rows, grid->rows),
                      (int)(index / grid->tiles_across / grid->tiles_down)};
}

static inline size_t seg_grid_block(const seg_grid *grid, int column, int row, int z)
{
    return ((size_t)z * grid->rows + row) * grid->columns + column;
}

/* The block's lanes that lie inside the image. */
static inline unsigned seg_grid_inside(const seg_grid *grid, int column, int row)
{
    if (column + 1 < grid->columns && row + 1 < grid->rows) {
        return (1U << grid->lanes) - 1;
    }
    const int width = SEG_MIN(grid->block_width, grid->width - column * grid->block_width);
    const int height = SEG_MIN(grid->block_height, grid->height - row * grid->block_height);
    unsigned lanes = 0;
    for (int y = 0; y < height; y++) {
        lanes |= ((1U << width) - 1) << y * grid->block_width;
    }
    return lanes;
}

#endif
