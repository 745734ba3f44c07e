/* Operations across a vector's lanes. A set of lanes is a word with a bit for each, lane 0 lowest,
 * and a vector is also a column of quads: rows of four lanes. */
#ifndef SEG_SIMD_LANES_H
#define SEG_SIMD_LANES_H

#include "core/base/specialised.h"
#include "core/simd/vector.h"

enum { SEG_QUADS = SEG_LANES / 4, SEG_ALL_LANES = (1 << SEG_LANES) - 1 };

typedef float seg_quad [[gnu::vector_size(4 * sizeof(float))]];

static inline seg_ints seg_lane_numbers(void)
{
    static const int32_t numbers[SEG_MAX_LANES] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                   8, 9, 10, 11, 12, 13, 14, 15};
    seg_ints vector;
    memcpy(&vector, numbers, sizeof vector);
    return vector;
}

/* The lanes in which a comparison held. */
static inline unsigned seg_true_lanes(seg_ints mask)
{
#if SEG_LANES == 16
    return _mm512_movepi32_mask((__m512i)mask);
#elif SEG_LANES == 8
    return _mm256_movemask_ps((__m256)mask);
#else
    const seg_ints bits = mask & (seg_ints){1, 2, 4, 8};
    return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

static inline unsigned seg_lanes_at_least(seg_floats a, seg_floats b)
{
#if SEG_LANES == 16
    return _mm512_cmp_ps_mask(a, b, _CMP_GE_OQ);
#else
    return seg_true_lanes(a >= b);
#endif
}

/* Zeroes the other lanes. */
static inline seg_floats seg_keep_lanes(seg_floats vector, unsigned lanes)
{
#if SEG_LANES == 16
    return _mm512_maskz_mov_ps(lanes, vector);
#else
    const seg_ints bits = 1 << seg_lane_numbers();
    return (seg_floats)((seg_ints)vector & (((int32_t)lanes & bits) == bits));
#endif
}

/* Lane i is `vector[indices[i]]`. */
static inline seg_floats seg_permute(seg_floats vector, seg_ints indices)
{
#if SEG_LANES == 16
    return _mm512_permutexvar_ps((__m512i)indices, vector);
#elif SEG_LANES == 8
    return _mm256_permutevar8x32_ps(vector, (__m256i)indices);
#else
    return (seg_floats){vector[indices[0]], vector[indices[1]], vector[indices[2]],
                        vector[indices[3]]};
#endif
}

static inline float seg_least_lane(seg_floats lanes)
{
#if SEG_LANES == 16
    return _mm512_reduce_min_ps(lanes);
#elif SEG_LANES == 8
    __m128 least = _mm_min_ps(_mm256_castps256_ps128(lanes), _mm256_extractf128_ps(lanes, 1));
    least = _mm_min_ps(least, _mm_movehl_ps(least, least));
    return _mm_min_ss(least, _mm_movehdup_ps(least))[0];
#else
    lanes = seg_minimum(lanes, __builtin_shufflevector(lanes, lanes, 2, 3, 0, 1));
    return seg_minimum(lanes, __builtin_shufflevector(lanes, lanes, 1, 0, 3, 2))[0];
#endif
}

/* Stores the chosen lanes side by side, and anything in the rest of a vector's room. */
static inline void seg_store_lanes(uint32_t *target, seg_words vector, unsigned lanes)
{
#if SEG_LANES == 16
    _mm512_storeu_si512(target, _mm512_maskz_compress_epi32(lanes, (__m512i)vector));
#elif SEG_LANES == 8
    const uint64_t bytes = _pdep_u64(lanes, 0x0101010101010101) * 0xff;
    const __m128i order = _mm_cvtsi64_si128((int64_t)_pext_u64(0x0706050403020100, bytes));
    _mm256_storeu_si256((__m256i *)target,
                        _mm256_permutevar8x32_epi32((__m256i)vector, _mm256_cvtepu8_epi32(order)));
#else
    for (int lane = 0; lane < SEG_LANES; lane++) {
        *target = vector[lane];
        target += lanes >> lane & 1;
    }
#endif
}

/* Sets the chosen lanes of a vector in memory. */
static inline void seg_fill_lanes(uint32_t *target, uint32_t value, unsigned lanes)
{
#if SEG_LANES == 16
    _mm512_mask_storeu_epi32(target, lanes, _mm512_set1_epi32((int32_t)value));
#else
    seg_words vector;
    memcpy(&vector, target, sizeof vector);
    vector ^= (seg_words)seg_keep_lanes((seg_floats)(vector ^ value), lanes);
    memcpy(target, &vector, sizeof vector);
#endif
}

/* A bit for each of eight keys that equals `key`. */
static inline unsigned seg_matching_keys(const void *keys, uint64_t key)
{
#if SEG_LANES == 16
    return _mm512_cmpeq_epi64_mask(_mm512_loadu_si512(keys), _mm512_set1_epi64((int64_t)key));
#else
    unsigned matches = 0;
    for (size_t first = 0; first < 8; first += SEG_LANES / 2) {
        uint64_t some [[gnu::vector_size(sizeof(seg_ints))]];
        memcpy(&some, (const char *)keys + first * sizeof key, sizeof some);
#if SEG_LANES == 8
        matches |= _mm256_movemask_pd((__m256d)(some == key)) << first;
#else
        matches |= ((some[0] == key) | (some[1] == key) << 1) << first;
#endif
    }
    return matches;
#endif
}

/* Groups equal lanes. Returns one lane of each group, in which `groups` has the group's lanes. */
static inline unsigned seg_group_lanes(seg_words vector, seg_words *groups)
{
    const seg_words own = (seg_words)(1 << seg_lane_numbers());
#if SEG_LANES == 16
    const __m512i earlier = _mm512_conflict_epi32((__m512i)vector);
    *groups = (seg_words)earlier | own;
    return ~_mm512_reduce_or_epi32(earlier) & SEG_ALL_LANES;
#else
    seg_words equal = {0};
    for (int lane = 0; lane < SEG_LANES; lane++) {
        equal |= (seg_words)(vector == vector[lane]) & 1U << lane;
    }
    *groups = equal;
    return seg_true_lanes((equal & (own - 1)) == 0);
#endif
}

/* Each quad comes from `stride` floats after the one before. */
static inline seg_floats seg_load_quads(const float *source, [[maybe_unused]] ptrdiff_t stride)
{
#if SEG_LANES == 16
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm256_loadu2_m128(source + stride, source)),
                              _mm256_loadu2_m128(source + 3 * stride, source + 2 * stride), 1);
#elif SEG_LANES == 8
    return _mm256_loadu2_m128(source + stride, source);
#else
    return seg_load(source);
#endif
}

#if SEG_LANES == 16
#define SEG_INTRINSIC(name) _mm512_##name
#elif SEG_LANES == 8
#define SEG_INTRINSIC(name) _mm256_##name
#endif

/* Transposes the 4x4 matrix that four vectors hold at each quad. */
static inline void seg_transpose_quads(seg_floats *rows)
{
    const seg_floats a = rows[0], b = rows[1], c = rows[2], d = rows[3];
#if SEG_LANES > 4
    const seg_floats low_ab = SEG_INTRINSIC(unpacklo_ps)(a, b);
    const seg_floats low_cd = SEG_INTRINSIC(unpacklo_ps)(c, d);
    const seg_floats high_ab = SEG_INTRINSIC(unpackhi_ps)(a, b);
    const seg_floats high_cd = SEG_INTRINSIC(unpackhi_ps)(c, d);
    rows[0] = SEG_INTRINSIC(shuffle_ps)(low_ab, low_cd, 0x44);
    rows[1] = SEG_INTRINSIC(shuffle_ps)(low_ab, low_cd, 0xee);
    rows[2] = SEG_INTRINSIC(shuffle_ps)(high_ab, high_cd, 0x44);
    rows[3] = SEG_INTRINSIC(shuffle_ps)(high_ab, high_cd, 0xee);
#else
    for (int lane = 0; lane < 4; lane++) {
        rows[lane] = (seg_floats){a[lane], b[lane], c[lane], d[lane]};
    }
#endif
}

SEG_SPECIALISED void seg_transpose(seg_floats rows[SEG_LANES])
{
    for (int row = 0; row < SEG_LANES; row += 4) {
        seg_transpose_quads(rows + row);
    }
#if SEG_LANES == 16
    for (int row = 0; row < 4; row++) {
        const __m512 low_ab = _mm512_shuffle_f32x4(rows[row], rows[row + 4], 0x44);
        const __m512 high_ab = _mm512_shuffle_f32x4(rows[row], rows[row + 4], 0xee);
        const __m512 low_cd = _mm512_shuffle_f32x4(rows[row + 8], rows[row + 12], 0x44);
        const __m512 high_cd = _mm512_shuffle_f32x4(rows[row + 8], rows[row + 12], 0xee);
        rows[row] = _mm512_shuffle_f32x4(low_ab, low_cd, 0x88);
        rows[row + 4] = _mm512_shuffle_f32x4(low_ab, low_cd, 0xdd);
        rows[row + 8] = _mm512_shuffle_f32x4(high_ab, high_cd, 0x88);
        rows[row + 12] = _mm512_shuffle_f32x4(high_ab, high_cd, 0xdd);
    }
#elif SEG_LANES == 8
    for (int row = 0; row < 4; row++) {
        const __m256 low = _mm256_permute2f128_ps(rows[row], rows[row + 4], 0x20);
        rows[row + 4] = _mm256_permute2f128_ps(rows[row], rows[row + 4], 0x31);
        rows[row] = low;
    }
#endif
}

/* The sum of each vector's lanes. */
static inline seg_quad seg_sum_four(seg_floats a, seg_floats b, seg_floats c, seg_floats d)
{
#if SEG_LANES > 4
    const seg_floats ab = SEG_INTRINSIC(unpacklo_ps)(a, b) + SEG_INTRINSIC(unpackhi_ps)(a, b);
    const seg_floats cd = SEG_INTRINSIC(unpacklo_ps)(c, d) + SEG_INTRINSIC(unpackhi_ps)(c, d);
    const seg_floats sums =
        SEG_INTRINSIC(shuffle_ps)(ab, cd, 0x44) + SEG_INTRINSIC(shuffle_ps)(ab, cd, 0xee);
#if SEG_LANES == 16
    const __m256 half = _mm512_castps512_ps256(sums) + _mm512_extractf32x8_ps(sums, 1);
#else
    const __m256 half = sums;
#endif
    return _mm256_castps256_ps128(half) + _mm256_extractf128_ps(half, 1);
#else
    seg_floats rows[] = {a, b, c, d};
    seg_transpose_quads(rows);
    return (rows[0] + rows[1]) + (rows[2] + rows[3]);
#endif
}

#endif
