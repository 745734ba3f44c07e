/* SplitMix64 (Steele, Lea and Flood 2014): seeded, and the same on every machine. */
#ifndef SEG_BASE_RANDOM_H
#define SEG_BASE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} seg_random;

static inline uint64_t seg_random_bits(seg_random *random)
{
    uint64_t bits = random->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* An independent generator for each `stream`, so that parallel steps need not share one. */
static inline seg_random seg_random_stream(uint64_t seed, uint64_t stream)
{
    seg_random mixer = {seed};
    mixer.state = seg_random_bits(&mixer) ^ stream;
    return (seg_random){seg_random_bits(&mixer)};
}

static inline size_t seg_random_below(seg_random *random, size_t bound)
{
    return seg_random_bits(random) % bound;
}

static inline double seg_random_uniform(seg_random *random, double low, double high)
{
    return low + (high - low) * (double)(seg_random_bits(random) >> 11) * 0x1p-53;
}

#endif
