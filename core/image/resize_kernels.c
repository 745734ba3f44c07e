#include "core/image/resize_kernels.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/base/specialised.h"
#include "core/simd/vector.h"

typedef float few_floats [[gnu::vector_size(4 * sizeof(float))]];

SEG_SPECIALISED float value_at(const void *values, seg_type type, size_t index)
{
    return type == SEG_UINT8    ? (float)((const uint8_t *)values)[index]
           : type == SEG_UINT16 ? (float)((const uint16_t *)values)[index]
                                : ((const float *)values)[index];
}

/* Two rows at a time, which halves the traffic to `sum`. */
SEG_SPECIALISED void mix_rows_of(const void *rows, seg_type type, size_t length,
                                 const float *weights, int taps, float *restrict sum)
{
    for (int tap = 0; tap < taps; tap += 2) {
        const bool paired = tap + 1 < taps;
        const size_t upper = tap * length, lower = paired ? upper + length : upper;
        const float upper_weight = weights[tap], lower_weight = paired ? weights[tap + 1] : 0;
        for (size_t i = 0; i < length; i++) {
            const float pair = upper_weight * value_at(rows, type, upper + i) +
                               lower_weight * value_at(rows, type, lower + i);
            sum[i] = tap ? sum[i] + pair : pair;
        }
    }
}

/* For many rows of at least a vector. Each lane takes a word's four bytes, which need no shuffling
 * until their sums are stored. The last vector overlaps the one before. */
static void mix_byte_rows(const uint8_t *rows, size_t length, const float *weights, int taps,
                          float *restrict sum)
{
    enum { BYTES = sizeof(int32_t), SPAN = sizeof(seg_ints), LOOK_AHEAD = 512 };
    for (size_t next = 0; next < length; next += SPAN) {
        const size_t first = SEG_MIN(next, length - SPAN);
        seg_floats sums[BYTES] = {0};
        for (int tap = 0; tap < taps; tap++) {
            __builtin_prefetch(rows + tap * length + SEG_MIN(first + LOOK_AHEAD, length - 1));
            seg_ints words;
            memcpy(&words, rows + tap * length + first, SPAN);
            for (int byte = 0; byte < BYTES; byte++) {
                const seg_ints values = words >> 8 * byte & UINT8_MAX;
                sums[byte] += weights[tap] * __builtin_convertvector(values, seg_floats);
            }
        }
        float planes[BYTES][SEG_LANES];
        memcpy(planes, sums, sizeof planes);
        for (size_t lane = 0; lane < SEG_LANES; lane++) {
            for (size_t byte = 0; byte < BYTES; byte++) {
                sum[first + lane * BYTES + byte] = planes[byte][lane];
            }
        }
    }
}

static void mix_rows(const void *rows, seg_type type, size_t length, const float *weights, int taps,
                     float *sum)
{
    const bool little_endian = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;
    if (little_endian && type == SEG_UINT8 && taps > 2 && length >= sizeof(seg_ints)) {
        mix_byte_rows(rows, length, weights, taps, sum);
        return;
    }
    switch (type) {
    case SEG_UINT8: mix_rows_of(rows, SEG_UINT8, length, weights, taps, sum); break;
    case SEG_UINT16: mix_rows_of(rows, SEG_UINT16, length, weights, taps, sum); break;
    default: mix_rows_of(rows, SEG_FLOAT32, length, weights, taps, sum); break;
    }
}

/* A pixel's channels lie across the lanes. The next pixel overwrites the lanes to spare. */
SEG_SPECIALISED void mix_columns_by(const float *row, size_t channels, seg_resize_axis axis,
                                    int taps, float *mixed)
{
    if (channels * sizeof(float) <= sizeof(few_floats)) {
        for (size_t x = 0; x < (size_t)axis.size; x++) {
            few_floats sum = {0}, pixel;
            for (int tap = 0; tap < taps; tap++) {
                memcpy(&pixel, row + (axis.first[x] + tap) * channels, sizeof pixel);
                sum += axis.weights[x * taps + tap] * pixel;
            }
            memcpy(mixed + x * channels, &sum, sizeof sum);
        }
        return;
    }
    for (size_t x = 0; x < (size_t)axis.size; x++) {
        for (size_t channel = 0; channel < channels; channel += SEG_LANES) {
            seg_floats sum = {0};
            for (int tap = 0; tap < taps; tap++) {
                sum += axis.weights[x * taps + tap] *
                       seg_load(row + (axis.first[x] + tap) * channels + channel);
            }
            seg_store(mixed + x * channels + channel, sum);
        }
    }
}

static void mix_columns(const float *row, int channels, const seg_resize_axis *axis, float *mixed)
{
    if (axis->taps == 2) {
        mix_columns_by(row, channels, *axis, 2, mixed);
    } else {
        mix_columns_by(row, channels, *axis, axis->taps, mixed);
    }
}

static void rescale(float *row, size_t length, float black, float gain, float low, float high)
{
    for (size_t i = 0; i < length; i++) {
        const float scaled = (row[i] - black) * gain, known = isnan(scaled) ? 0 : scaled;
        const float raised = known > low ? known : low;
        row[i] = raised < high ? raised : high;
    }
}

static void store(const float *restrict row, size_t length, seg_type type, void *restrict target)
{
    if (type == SEG_UINT8) {
        for (size_t i = 0; i < length; i++) {
            ((uint8_t *)target)[i] = (uint8_t)(row[i] + 0.5F);
        }
    } else if (type == SEG_UINT16) {
        for (size_t i = 0; i < length; i++) {
            /* Rounding errors in a long sum of white can reach half a step. */
            const int32_t value = (int32_t)(row[i] + 0.5F);
            ((uint16_t *)target)[i] = value < UINT16_MAX ? value : UINT16_MAX;
        }
    } else {
        memcpy(target, row, length * sizeof *row);
    }
}

const seg_resize_kernels SEG_VARIANT(seg_resizing) = {mix_rows, mix_columns, rescale, store};
