/* The compiler's vector types at the width of the instruction set being compiled, and the few
 * operations on them that need intrinsics. */
#ifndef SEG_SIMD_VECTOR_H
#define SEG_SIMD_VECTOR_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
#define SEG_LANES 16
#elif defined(__AVX2__)
#define SEG_LANES 8
#else
#define SEG_LANES 4
#endif

enum { SEG_MAX_LANES = 16 };

typedef float seg_floats [[gnu::vector_size(SEG_LANES * sizeof(float))]];
typedef int32_t seg_ints [[gnu::vector_size(SEG_LANES * sizeof(int32_t))]];
typedef uint32_t seg_words [[gnu::vector_size(SEG_LANES * sizeof(uint32_t))]];
typedef uint16_t seg_shorts [[gnu::vector_size(SEG_LANES * sizeof(uint16_t))]];

static inline seg_floats seg_broadcast(float value)
{
    return value - (seg_floats){0};
}

static inline seg_floats seg_load(const float *source)
{
    seg_floats vector;
    memcpy(&vector, source, sizeof vector);
    return vector;
}

/* Asks for the cache lines ahead of their use. */
static inline void seg_prefetch(const void *memory, size_t bytes)
{
    for (size_t offset = 0; offset < bytes; offset += SEG_MAX_LANES * sizeof(float)) {
        __builtin_prefetch((const char *)memory + offset);
    }
    __asm__ volatile(""); /* or GCC drops the callers, as doing nothing */
}

static inline void seg_store(float *target, seg_floats vector)
{
    memcpy(target, &vector, sizeof vector);
}

/* `mask` is a comparison's result. */
static inline seg_floats seg_select(seg_ints mask, seg_floats yes, seg_floats no)
{
    return (seg_floats)((mask & (seg_ints)yes) | (~mask & (seg_ints)no));
}

static inline seg_floats seg_maximum(seg_floats a, seg_floats b)
{
#if SEG_LANES == 16
    return _mm512_max_ps(a, b);
#elif SEG_LANES == 8
    return _mm256_max_ps(a, b);
#elif defined(__SSE2__)
    return _mm_max_ps(a, b);
#else
    return seg_select(a > b, a, b);
#endif
}

static inline seg_floats seg_minimum(seg_floats a, seg_floats b)
{
#if SEG_LANES == 16
    return _mm512_min_ps(a, b);
#elif SEG_LANES == 8
    return _mm256_min_ps(a, b);
#elif defined(__SSE2__)
    return _mm_min_ps(a, b);
#else
    return seg_select(a < b, a, b);
#endif
}

static inline float seg_sum_lanes(seg_floats vector)
{
#if SEG_LANES == 16
    return _mm512_reduce_add_ps(vector);
#elif SEG_LANES == 8
    const __m128 half = _mm256_castps256_ps128(vector) + _mm256_extractf128_ps(vector, 1);
    return (half[0] + half[2]) + (half[1] + half[3]);
#else
    return (vector[0] + vector[2]) + (vector[1] + vector[3]);
#endif
}

/* From IEEE binary16. */
static inline seg_floats seg_load_halves(const uint16_t *source)
{
    seg_shorts halves;
    memcpy(&halves, source, sizeof halves);
#if SEG_LANES == 16
    return _mm512_cvtph_ps((__m256i)halves);
#elif SEG_LANES == 8
    return _mm256_cvtph_ps((__m128i)halves);
#else
    const seg_ints bits = __builtin_convertvector(halves, seg_ints);
    const seg_ints magnitude = bits & 0x7fff;
    /* The product re-biases the exponent, and so gets subnormals right too. */
    const seg_ints finite = (seg_ints)((seg_floats)(magnitude << 13) * 0x1p112F);
    const seg_ints infinite = (magnitude >= 0x7c00) & 0x7f800000;
    return (seg_floats)(finite | infinite | ((bits != magnitude) & INT32_MIN));
#endif
}

/* To the nearest IEEE binary16, for magnitudes up to 65504. */
static inline void seg_store_halves(uint16_t *target, seg_floats vector)
{
#if SEG_LANES == 16
    const __m256i halves = _mm512_cvtps_ph(vector, _MM_FROUND_TO_NEAREST_INT);
#elif SEG_LANES == 8
    const __m128i halves = _mm256_cvtps_ph(vector, _MM_FROUND_TO_NEAREST_INT);
#else
    const seg_words scaled = (seg_words)(vector * 0x1p-112F);
    const seg_words rounded = (scaled + 0xfff + (scaled >> 13 & 1)) >> 13;
    const seg_shorts halves =
        __builtin_convertvector((rounded & 0x7fff) | (scaled >> 16 & 0x8000), seg_shorts);
#endif
    memcpy(target, &halves, sizeof halves);
}

/* e^x to a relative 4e-6, for x up to 88. Below -87 it stays at e^-87. */
static inline seg_floats seg_exp(seg_floats x)
{
    const float rounder = 0x1.8p23F; /* adding it leaves the nearest integer in the low bits */
    const seg_floats power = seg_maximum(x, seg_broadcast(-87)) * 1.44269504F;
    const seg_floats rounded = power + rounder;
    const seg_floats rest = (power - (rounded - rounder)) * 0.693147181F;
    const seg_floats series =
        1 +
        rest * (1 + rest * (1.F / 2 + rest * (1.F / 6 + rest * (1.F / 24 + rest * (1.F / 120)))));
    return (seg_floats)((seg_words)series + ((seg_words)rounded << 23));
}

/* ln x to an absolute 2e-6 (or the rounding of the result), for normal positive x. */
static inline seg_floats seg_log(seg_floats x)
{
    const int32_t root_half = 0x3f3504f3; /* so that the mantissa lies around 1 */
    const seg_ints offset = (seg_ints)((seg_words)x - root_half);
    const seg_floats mantissa = (seg_floats)((offset & 0x7fffff) + root_half);
    const seg_floats ratio = (mantissa - 1) / (mantissa + 1);
    const seg_floats square = ratio * ratio;
    return __builtin_convertvector(offset >> 23, seg_floats) * 0.693147181F +
           ratio * (2 + square * (2.F / 3 + square * (2.F / 5)));
}

#endif
