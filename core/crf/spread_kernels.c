#include "core/crf/links.h"

enum { BLUR_AHEAD = 96 }; /* steps to prefetch */

static inline void splat_whole(seg_block_links block, float *column, size_t width)
{
    for (const seg_link *link = block.links; link < block.links + block.count;
         link += SEG_LINK_BATCH) {
        for (int member = 0; member < SEG_LINK_BATCH; member++) {
            const uint32_t bits = (uint32_t)link[member].total << TOTAL_SHIFT;
            float total;
            memcpy(&total, &bits, sizeof total);
            column[link[member].vertex * width] += total;
        }
    }
}

SEG_SPECIALISED void splat_few(seg_block_links block, const seg_floats *weights,
                               const seg_floats *shares, float *const *columns, int count,
                               size_t width)
{
    for (const seg_link *link = block.links; link < block.links + block.count;
         link += SEG_LINK_BATCH) {
        const seg_floats a = link_weights(weights, link), b = link_weights(weights, link + 1);
        const seg_floats c = link_weights(weights, link + 2), d = link_weights(weights, link + 3);
        for (int index = 0; index < count; index++) {
            const seg_floats share = shares[index];
            const seg_quad sums = seg_sum_four(a * share, b * share, c * share, d * share);
            for (int member = 0; member < SEG_LINK_BATCH; member++) {
                columns[index][link[member].vertex * width] += sums[member];
            }
        }
    }
}

/* `pixels` has, for each plane, a vector of its labels for each pixel. Neighbouring pixels often
 * share a vertex, so the planes and corners are the inner loops, whose additions do not wait for
 * each other. */
SEG_SPECIALISED void add_pixels(const pixel_corners *corners, int corner_count,
                                const seg_floats *weights, const seg_floats *pixels,
                                seg_floats *const *planes, int plane_count)
{
    for (int lane = 0; lane < SEG_LANES; lane++) {
        size_t vertices[SEG_MAX_CORNERS];
        float factors[SEG_MAX_CORNERS];
        for (int corner = 0; corner < corner_count; corner++) {
            vertices[corner] = corners->vertices[corner][lane];
            factors[corner] = ((const float *)&weights[corner])[lane];
        }
        for (int index = 0; index < plane_count; index++) {
            const seg_floats pixel = pixels[index * SEG_LANES + lane];
            seg_floats *plane = planes[index];
            for (int corner = 0; corner < corner_count; corner++) {
                plane[vertices[corner]] += pixel * factors[corner];
            }
        }
    }
}

static void splat_planes(const seg_lattice *lattice, const seg_lattice_values *values, size_t block,
                         const seg_floats *weights, const uint8_t *labels,
                         const uint16_t *const *halves, int count)
{
    pixel_corners corners;
    unfold_links(lattice->blocks[block], lattice->corners, values->storage, &corners);
    seg_floats pixels[SEG_ROUND_UP(SEG_MAX_CLASSES, SEG_LANES)];
    seg_floats *planes[SEG_DIVIDE_UP(SEG_MAX_CLASSES, SEG_LANES)];
    int plane_count = 0;
    for (int index = 0; index < count; plane_count++) {
        const int first = values->places[labels[index]] / SEG_LANES * SEG_LANES;
        seg_floats *shares = pixels + (ptrdiff_t)plane_count * SEG_LANES;
#pragma GCC unroll 16
        for (int lane = 0; lane < SEG_LANES; lane++) {
            shares[lane] = (seg_floats){0};
        }
        for (; index < count && values->places[labels[index]] < first + SEG_LANES; index++) {
            shares[values->places[labels[index]] - first] = seg_load_halves(halves[index]);
        }
        seg_transpose(shares);
        planes[plane_count] = (seg_floats *)values->columns[values->labels[first]];
        prefetch_next_vertices(lattice, block, planes[plane_count]);
    }
    if (lattice->corners != SEG_COLOR_CORNERS) {
        add_pixels(&corners, lattice->corners, weights, pixels, planes, plane_count);
    } else if (plane_count == 1) {
        add_pixels(&corners, SEG_COLOR_CORNERS, weights, pixels, planes, 1);
    } else {
        add_pixels(&corners, SEG_COLOR_CORNERS, weights, pixels, planes, plane_count);
    }
}

static void splat_block(const seg_lattice *lattice, const seg_beliefs *beliefs,
                        const seg_lattice_values *values, size_t block, unsigned inside)
{
    const seg_block_links links = lattice->blocks[block];
    uint8_t labels[SEG_MAX_CLASSES];
    const uint16_t *halves[SEG_MAX_CLASSES];
    const int present =
        seg_set_list(beliefs->present + block * beliefs->words, beliefs->words, labels);
    int count = 0;
    for (ptrdiff_t index = 0; index < present; index++) {
        if (values->columns[labels[index]]) {
            labels[count] = labels[index];
            halves[count++] = beliefs->shares[block] + index * SEG_LANES;
        }
    }
    const size_t below = SEG_MIN(block + lattice->grid->columns, lattice->grid->blocks - 1);
    seg_lattice_prefetch(lattice, below, SEG_LANES);
    seg_prefetch(beliefs->shares[below], present * sizeof(seg_shorts));
    seg_floats weights[SEG_MAX_CORNERS];
    load_weights(lattice, block, scales_before(lattice), inside, weights);
    if (count <= SEG_LANES &&
        count * links.count * LINK_SPLAT_COST <= plane_cost(lattice, values)) {
        seg_floats shares[SEG_LANES];
        float *columns[SEG_LANES];
        for (int index = 0; index < count; index++) {
            shares[index] = seg_load_halves(halves[index]);
            columns[index] = values->columns[labels[index]];
        }
        if (count == 2) {
            splat_few(links, weights, shares, columns, 2, values->width);
        } else {
            splat_few(links, weights, shares, columns, count, values->width);
        }
    } else {
        splat_planes(lattice, values, block, weights, labels, halves, count);
    }
}

static void splat_ones(const seg_lattice *lattice, const seg_lattice_values *values, size_t block,
                       unsigned inside)
{
    seg_floats weights[SEG_MAX_CORNERS];
    load_weights(lattice, block, false, inside, weights);
    const seg_floats ones = seg_broadcast(1);
    splat_few(lattice->blocks[block], weights, &ones, values->columns, 1, values->width);
}

/* Blocks that have one and the same label, and whose links adjoin, are splatted as one. */
static void splat_row(const seg_lattice *lattice, const seg_beliefs *beliefs,
                      const seg_lattice_values *values, const seg_tile *tile, int row)
{
    const int words = beliefs->words;
    const size_t first = seg_grid_block(lattice->grid, 0, row, tile->z), end = first + tile->right;
    for (size_t block = first + tile->left; block < end;) {
        const int only = seg_set_only(beliefs->present + block * words, words);
        if (only < 0) {
            splat_block(lattice, beliefs, values, block,
                        seg_grid_inside(lattice->grid, (int)(block - first), row));
            block++;
            continue;
        }
        seg_block_links run = lattice->blocks[block++];
        while (block < end && lattice->blocks[block].links == run.links + run.count &&
               seg_set_only(beliefs->present + block * words, words) == only) {
            run.count += lattice->blocks[block++].count;
        }
        splat_whole(run, values->columns[only], values->width);
    }
}

static void splat(const seg_lattice *lattice, const seg_beliefs *beliefs,
                  const seg_lattice_values *values, const seg_tile *tile)
{
    for (int row = tile->top; row < tile->bottom; row++) {
        if (beliefs) {
            splat_row(lattice, beliefs, values, tile, row);
            continue;
        }
        for (int column = tile->left; column < tile->right; column++) {
            splat_ones(lattice, values, seg_grid_block(lattice->grid, column, row, tile->z),
                       seg_grid_inside(lattice->grid, column, row));
        }
    }
}

typedef float pair [[gnu::vector_size(2 * sizeof(float))]];

/* The last step of a piece ends a chain, and so takes nothing from what follows it. */
#define BLUR(type)                                                                                 \
    do {                                                                                           \
        typedef type row;                                                                          \
        row *rows = (row *)plane;                                                                  \
        row carried = {0}, current = rows[steps[0] / 2];                                           \
        _Pragma("GCC unroll 4") for (size_t step = 0; step + 1 < count; step++)                    \
        {                                                                                          \
            if (sizeof(row) > sizeof(seg_quad)) {                                                  \
                __builtin_prefetch(rows + steps[SEG_MIN(step + BLUR_AHEAD, count - 1)] / 2);       \
            }                                                                                      \
            const float share = shares[steps[step] % 2];                                           \
            const row next = rows[steps[step + 1] / 2];                                            \
            rows[steps[step] / 2] = current + carried + next * share;                              \
            carried = current * share;                                                             \
            current = next;                                                                        \
        }                                                                                          \
        rows[steps[count - 1] / 2] = current + carried;                                            \
    } while (0)

static void blur(const uint32_t *steps, size_t count, float *plane, int width)
{
    static const float shares[] = {0, 0.5F};
    if (width == SEG_LANES) {
        BLUR(seg_floats);
    } else if (width == 2) {
        BLUR(pair);
    } else {
        BLUR(seg_quad);
    }
}

const seg_spread_kernels SEG_VARIANT(seg_spread_kernels) = {splat, blur};
