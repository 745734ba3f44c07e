#include <stdlib.h>

#include "core/crf/stencil.h"
#include "core/simd/lanes.h"

/* Adds up the sums of each turn, along an axis on which a block has `side` pixels, `stride` lanes
 * apart. */
SEG_SPECIALISED seg_floats add_turns(const seg_floats *sums, int side, int stride)
{
    const int ring = side * stride - 1;
    const seg_ints lanes = seg_lane_numbers();
    seg_floats total = sums[0];
    for (int turn = 1; turn < side; turn++) {
        total += seg_permute(sums[turn], (lanes & ~ring) | ((lanes - turn * stride) & ring));
    }
    return total;
}

static inline seg_floats load_by_line(const float *scales, ptrdiff_t row)
{
    return seg_permute(seg_load_quads(scales + row * SEG_QUADS, 0), seg_lane_numbers() >> 2);
}

static void start_row(seg_stencil_cursor *cursor, const seg_beliefs *beliefs, int column, int row)
{
    const seg_grid *grid = cursor->stencil->grid;
    const seg_stencil_axis *down = &cursor->stencil->down;
    const int reach = SEG_DIVIDE_UP(down->radius, SEG_QUADS);
    const int top = SEG_MAX(row - reach, 0);
    cursor->beliefs = beliefs;
    cursor->first_block = seg_grid_block(grid, 0, top, 0);
    cursor->rows = SEG_MIN(row + reach + 1, grid->rows) - top;
    cursor->blurred = column - cursor->reach;

    const int clipped = (top - (row - reach)) * SEG_QUADS;
    seg_floats totals[SEG_QUADS] = {{0}};
    for (int block = 0; block < cursor->rows; block++) {
        const seg_floats before = load_by_line(down->before, top + block);
        for (int turn = 0; turn < SEG_QUADS; turn++) {
            const int index = block * SEG_QUADS + turn;
            const seg_floats taps = seg_load(cursor->unscaled_down_taps[clipped + index]) * before;
            seg_store(cursor->down_taps[index], taps);
            totals[turn] += taps;
        }
    }
    seg_store(cursor->down_after, load_by_line(down->after, row));
    seg_store(cursor->down_total, add_turns(totals, SEG_QUADS, SEG_BLOCK_WIDTH));
}

static inline size_t ring_place(size_t label, int column)
{
    return (label * SEG_STENCIL_RING + (unsigned)column % SEG_STENCIL_RING) * SEG_LANES;
}

/* Blurs the labels in `bits`, one word of a set. Each row in reach has its own such word, and its
 * next shares, which move on past the labels. If `alike`, all those words equal `bits`. */
SEG_SPECIALISED void blur_down(const seg_stencil_cursor *cursor, int rows, uint64_t bits,
                               bool alike, const uint64_t *words, const uint16_t **next,
                               seg_floats scale, float *ring)
{
    static const uint16_t absent[SEG_LANES];
    seg_floats taps[SEG_STENCIL_SPAN]; /* a copy can stay in registers */
#pragma GCC unroll 28
    for (int index = 0; index < rows * SEG_QUADS; index++) {
        taps[index] = seg_load(cursor->down_taps[index]);
    }
    for (; bits; bits &= bits - 1) {
        const size_t label = __builtin_ctzll(bits);
        seg_floats sums[SEG_QUADS] = {{0}};
        for (int row = 0; row < rows; row++) {
            const size_t present = alike || words[row] >> label & 1;
            const uint16_t *const sources[] = {absent, next[row]};
            const seg_floats shares = seg_load_halves(sources[present]);
            next[row] += present * SEG_LANES;
            for (int turn = 0; turn < SEG_QUADS; turn++) {
                sums[turn] += shares * taps[row * SEG_QUADS + turn];
            }
        }
        seg_store(ring + label * SEG_STENCIL_RING * SEG_LANES,
                  add_turns(sums, SEG_QUADS, SEG_BLOCK_WIDTH) * scale);
    }
}

SEG_SPECIALISED void blur_column(seg_stencil_cursor *cursor, int column, int rows)
{
    const seg_beliefs *beliefs = cursor->beliefs;
    const size_t columns = cursor->stencil->grid->columns, block = cursor->first_block + column;
    uint64_t *present = cursor->ring_present[(unsigned)column % SEG_STENCIL_RING];
    uint64_t windows[SEG_MAX_SET_WORDS][SEG_STENCIL_SPAN];
    const int words = beliefs->words;
    uint64_t unlike = 0;
    for (int word = 0; word < words; word++) {
        uint64_t bits = 0;
        for (int row = 0; row < rows; row++) {
            bits |= windows[word][row] = beliefs->present[(block + row * columns) * words + word];
            unlike |= windows[word][row] ^ windows[word][0];
        }
        for (uint64_t gone = present[word] & ~bits; gone; gone &= gone - 1) {
            seg_store(cursor->ring +
                          ring_place(word * SEG_SET_BITS + __builtin_ctzll(gone), column),
                      (seg_floats){0});
        }
        present[word] = bits;
    }
    if (rows == 0) {
        return;
    }
    const seg_floats scale =
        seg_load(cursor->down_after) *
        seg_load_quads(cursor->stencil->across.before + (ptrdiff_t)column * SEG_BLOCK_WIDTH, 0);
    const int only = seg_set_only(present, words);
    if (only >= 0) {
        seg_store(cursor->ring + ring_place(only, column), seg_load(cursor->down_total) * scale);
        return;
    }
    const uint16_t *next[SEG_STENCIL_SPAN];
    for (int row = 0; row < rows; row++) {
        next[row] = beliefs->shares[block + row * columns];
    }
    if (block + rows * columns <
        cursor->stencil->grid->blocks) { /* the next row of blocks reaches it */
        seg_prefetch(beliefs->shares[block + rows * columns],
                     __builtin_popcountll(present[0]) * sizeof(seg_shorts));
    }
    for (int word = 0; word < words; word++) {
        float *ring = cursor->ring + ring_place((size_t)word * SEG_SET_BITS, column);
        if (unlike) {
            blur_down(cursor, rows, present[word], false, windows[word], next, scale, ring);
        } else {
            blur_down(cursor, rows, present[word], true, windows[word], next, scale, ring);
        }
    }
}

static void advance(seg_stencil_cursor *cursor, int column)
{
    enum { NARROW_ROWS = 1 + 2 * SEG_DIVIDE_UP(2, SEG_QUADS), WIDE_ROWS = 1 + 2 * 8 / SEG_QUADS };
    cursor->blurred = SEG_MAX(cursor->blurred, column - cursor->reach);
    for (; cursor->blurred <= column + cursor->reach; cursor->blurred++) {
        const bool inside =
            cursor->blurred >= 0 && cursor->blurred < cursor->stencil->grid->columns;
        const int rows = inside ? cursor->rows : 0;
        if (rows == NARROW_ROWS) {
            blur_column(cursor, cursor->blurred, NARROW_ROWS);
        } else if (rows == WIDE_ROWS) {
            blur_column(cursor, cursor->blurred, WIDE_ROWS);
        } else {
            blur_column(cursor, cursor->blurred, rows);
        }
    }
}

SEG_SPECIALISED void blur_across(const seg_stencil_cursor *cursor, int column, int radius,
                                 const uint8_t *labels, int count, float *filtered)
{
    const int reach = SEG_DIVIDE_UP(radius, SEG_BLOCK_WIDTH);
    const seg_floats after =
        seg_load_quads(cursor->stencil->across.after + (ptrdiff_t)column * SEG_BLOCK_WIDTH, 0);
    uint64_t near[SEG_MAX_SET_WORDS] = {0};
    for (int offset = -reach; offset <= reach; offset++) {
        for (int word = 0; word < SEG_MAX_SET_WORDS; word++) {
            near[word] |=
                cursor->ring_present[(unsigned)(column + offset) % SEG_STENCIL_RING][word];
        }
    }
    seg_floats taps[SEG_STENCIL_SPAN];
#pragma GCC unroll 28
    for (int index = 0; index < (2 * reach + 1) * SEG_BLOCK_WIDTH; index++) {
        taps[index] = seg_load(cursor->across_taps[index]);
    }
    const float *ring = cursor->ring;
    for (ptrdiff_t index = 0; index < count; index++) {
        if (!seg_set_has(near, labels[index])) {
            seg_store(filtered + index * SEG_LANES, (seg_floats){0});
            continue;
        }
        seg_floats sums[SEG_BLOCK_WIDTH] = {{0}};
#pragma GCC unroll 7
        for (int offset = 0; offset <= 2 * reach; offset++) {
            const seg_floats blurred =
                seg_load(ring + ring_place(labels[index], column - reach + offset));
            for (int turn = 0; turn < SEG_BLOCK_WIDTH; turn++) {
                const int distance = turn - (offset - reach) * SEG_BLOCK_WIDTH;
                const int wrapped = distance - SEG_BLOCK_WIDTH;
                if (abs(distance) <= radius || (turn > 0 && abs(wrapped) <= radius)) {
                    sums[turn] += blurred * taps[offset * SEG_BLOCK_WIDTH + turn];
                }
            }
        }
        seg_store(filtered + index * SEG_LANES, add_turns(sums, SEG_BLOCK_WIDTH, 1) * after);
    }
}

static void filter(seg_stencil_cursor *cursor, int column, const uint8_t *labels, int count,
                   float *filtered)
{
    advance(cursor, column);
    if (cursor->stencil->across.radius <= 2) {
        blur_across(cursor, column, 2, labels, count, filtered);
    } else if (cursor->reach == 1) {
        blur_across(cursor, column, 4, labels, count, filtered);
    } else if (cursor->reach == 2) {
        blur_across(cursor, column, 8, labels, count, filtered);
    } else {
        blur_across(cursor, column, SEG_STENCIL_RADIUS, labels, count, filtered);
    }
}

const seg_stencil_kernels SEG_VARIANT(seg_stencil_kernels) = {start_row, filter};
