/* For kernels: the block being worked on, and turning its logits into beliefs or results. */
#ifndef SEG_CRF_BLOCK_H
#define SEG_CRF_BLOCK_H

#include <math.h>

#include "core/crf/mean_field.h"
#include "core/simd/lanes.h"

typedef struct {
    const seg_mean_field *field;
    int slot, column, row, z;
    size_t block;
    unsigned inside;
    seg_floats *logits; /* by label */
} place;

static inline place place_at(const seg_mean_field *field, int slot, int column, int row, int z)
{
    return (place){field,
                   slot,
                   column,
                   row,
                   z,
                   seg_grid_block(field->grid, column, row, z),
                   seg_grid_inside(field->grid, column, row),
                   (seg_floats *)field->scratch[slot].logits};
}

static inline bool reaches(const place *at, seg_floats values, seg_floats floor)
{
    return (seg_lanes_at_least(values, floor) & at->inside) != 0;
}

/* Adds the labels whose vectors reach the floor. The vectors are by label, or else as listed. */
SEG_SPECIALISED void add_reaching(const place *at, const uint8_t *labels, int count,
                                  const seg_floats *vectors, bool by_label, seg_floats floor,
                                  uint64_t *set)
{
    /* Gathered in a register, as adding each to memory would wait for the one before. */
    uint64_t bits = 0;
    unsigned word = 0;
    for (int index = 0; index < count; index++) {
        const unsigned label = labels[index];
        if (label / SEG_SET_BITS != word) {
            set[word] |= bits;
            bits = 0;
            word = label / SEG_SET_BITS;
        }
        bits |= (uint64_t)reaches(at, vectors[by_label ? (int)label : index], floor)
                << label % SEG_SET_BITS;
    }
    set[word] |= bits;
}

static inline void list_all(int classes, uint8_t *labels)
{
    for (int label = 0; label < classes; label++) {
        labels[label] = label;
    }
}

/* Copies a block's lanes, of `size` bytes each, to their pixels of an image. */
SEG_SPECIALISED void write_pixels(const place *at, const void *lanes, size_t size, void *image)
{
    const seg_grid *grid = at->field->grid;
    const int x = at->column * grid->block_width, y = at->row * grid->block_height;
    char *first = (char *)image + (((size_t)at->z * grid->height + y) * grid->width + x) * size;
    const size_t pitch = (grid->block_height > 1 ? grid->width : 4) * size;
    for (size_t quad = 0; quad < SEG_QUADS; quad++) {
        const unsigned inside = at->inside >> 4 * quad & 0xf;
        if (inside == 0xf) {
            memcpy(first + quad * pitch, (const char *)lanes + 4 * quad * size, 4 * size);
        } else if (inside) {
            memcpy(first + quad * pitch, (const char *)lanes + 4 * quad * size,
                   __builtin_popcount(inside) * size);
        }
    }
}

/* Of labels that tie, the lowest wins. */
static inline void write_best_labels(const place *at, const uint8_t *labels, int count,
                                     seg_floats best, uint8_t *image)
{
    seg_floats winners = seg_broadcast(SEG_MAX_CLASSES - 1);
    for (int index = 0; index < count; index++) {
        winners = seg_select(at->logits[labels[index]] < best, winners,
                             seg_minimum(winners, seg_broadcast(labels[index])));
    }
    typedef uint8_t bytes [[gnu::vector_size(SEG_LANES)]];
    const bytes lanes = __builtin_convertvector(__builtin_convertvector(winners, seg_ints), bytes);
    write_pixels(at, &lanes, 1, image);
}

/* Turns the labels' logits into odds against the best, and returns the best's probability. */
static inline seg_floats exponentiate(const place *at, const uint8_t *labels, int count,
                                      seg_floats best)
{
    seg_floats sum = {0};
    for (int index = 0; index < count; index++) {
        sum += at->logits[labels[index]] = seg_exp(at->logits[labels[index]] - best);
    }
    return 1 / sum;
}

static inline void write_marginals(const place *at, seg_floats scale)
{
    const int classes = at->field->classes;
    float *pixels = at->field->scratch[at->slot].filtered;
    for (int label = 0; label < classes; label++) {
        const seg_floats marginals = at->logits[label] * scale;
        for (int lane = 0; lane < SEG_LANES; lane++) {
            pixels[lane * classes + label] = marginals[lane];
        }
    }
    write_pixels(at, pixels, classes * sizeof(float), at->field->result->marginals);
}

static inline void write_result(const place *at, const uint8_t *labels, int count, seg_floats best)
{
    const seg_crf_result *result = at->field->result;
    if (result->labels) {
        write_best_labels(at, labels, count, best, result->labels);
    }
    if (result->confidence || result->marginals) {
        const seg_floats confidence = exponentiate(at, labels, count, best);
        if (result->confidence) {
            write_pixels(at, &confidence, sizeof(float), result->confidence);
        }
        if (result->marginals) {
            write_marginals(at, confidence);
        }
    }
}

/* From the thread's own stretch of the next beliefs' storage. */
static inline uint16_t *claim_storage(const place *at, size_t halves)
{
    const seg_mean_field *field = at->field;
    seg_mean_field_scratch *scratch = &field->scratch[at->slot];
    if (scratch->room < halves) {
        scratch->room = (size_t)SEG_CLAIMED_BLOCKS * field->classes * SEG_LANES;
        scratch->storage =
            field->next_beliefs.storage + atomic_fetch_add(field->claimed, scratch->room);
    }
    scratch->room -= halves;
    scratch->storage += halves;
    return scratch->storage - halves;
}

/* `kept` lists the set `present`. */
static inline void store_beliefs(const place *at, const uint64_t *present, const uint8_t *kept,
                                 int kept_count, seg_floats best)
{
    const seg_mean_field *field = at->field;
    const seg_beliefs *beliefs = &field->next_beliefs;
    for (int word = 0; word < beliefs->words; word++) {
        beliefs->present[at->block * beliefs->words + word] = present[word];
    }
    if (kept_count == 1) {
        enum { HALF_ONE = 0x3c00 };
        static const uint16_t certain[SEG_LANES] = {[0 ... SEG_LANES - 1] = HALF_ONE};
        beliefs->shares[at->block] = certain;
        return;
    }
    uint16_t *halves = claim_storage(at, (size_t)kept_count * SEG_LANES);
    beliefs->shares[at->block] = halves;
    const seg_floats scale = exponentiate(at, kept, kept_count, best);
    for (ptrdiff_t index = 0; index < kept_count; index++) {
        seg_store_halves(halves + index * SEG_LANES,
                         seg_keep_lanes(at->logits[kept[index]] * scale, at->inside));
    }
}

/* Returns how many of the labels are present. */
static inline int write_beliefs(const place *at, const uint8_t *labels, int count, seg_floats best)
{
    const seg_mean_field *field = at->field;
    uint64_t present[SEG_MAX_SET_WORDS] = {0};
    add_reaching(at, labels, count, at->logits, true, best - field->cutoff, present);
    uint8_t kept[SEG_MAX_CLASSES];
    const int kept_count = seg_set_list(present, field->next_beliefs.words, kept);
    uint64_t *contenders = field->scratch[at->slot].contenders;
    for (int index = 0; index < kept_count; index++) {
        if (!seg_set_has(contenders, kept[index])) {
            seg_set_add_if(contenders, kept[index],
                           reaches(at, at->logits[kept[index]], best - field->contention));
        }
    }
    store_beliefs(at, present, kept, kept_count, best);
    return kept_count;
}

#endif
