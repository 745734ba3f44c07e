/* Q, stored sparsely: each block has the set of labels that are present in it, and the others count
 * as 0. Present labels sum to 1 in each pixel. Lanes outside the image hold any finite share. */
#ifndef SEG_CRF_BELIEFS_H
#define SEG_CRF_BELIEFS_H

#include "core/base/array.h"
#include "core/base/numbers.h"

/* A set of labels is a bit for each, in as many words as the classes need. */
enum { SEG_SET_BITS = 64, SEG_MAX_SET_WORDS = SEG_DIVIDE_UP(SEG_MAX_CLASSES, SEG_SET_BITS) };

typedef struct {
    uint64_t *present;       /* a set for each block */
    const uint16_t **shares; /* for each block, a vector of halves for each present label */
    uint16_t *storage; /* room for every label, filled from its start so as to touch few pages */
    int words;
} seg_beliefs;

static inline bool seg_set_has(const uint64_t *set, unsigned label)
{
    return set[label / SEG_SET_BITS] >> label % SEG_SET_BITS & 1;
}

static inline void seg_set_add_if(uint64_t *set, unsigned label, bool condition)
{
    set[label / SEG_SET_BITS] |= (uint64_t)condition << label % SEG_SET_BITS;
}

/* The set's label if it has exactly one, or else -1. */
static inline int seg_set_only(const uint64_t *set, int words)
{
    int count = 0, label = -1;
    for (int word = 0; word < words; word++) {
        count += __builtin_popcountll(set[word]);
        label = set[word] ? word * SEG_SET_BITS + __builtin_ctzll(set[word]) : label;
    }
    return count == 1 ? label : -1;
}

/* Writes the set's labels in order, and returns how many there are. */
static inline int seg_set_list(const uint64_t *set, int words, uint8_t *labels)
{
    int count = 0;
    for (int word = 0; word < words; word++) {
        for (uint64_t bits = set[word]; bits; bits &= bits - 1) {
            labels[count++] = word * SEG_SET_BITS + __builtin_ctzll(bits);
        }
    }
    return count;
}

#endif
