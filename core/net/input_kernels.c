#include "core/net/input_kernels.h"

#include "core/simd/vector.h"

enum { RGB = 3, COUNTED_AT_ONCE = 1024 };

constexpr float outlier = 32; /* deviations */

static inline seg_floats mapped(const seg_band_map *map, int phase, seg_floats values)
{
    return values * seg_load(map->scale + phase) + seg_load(map->shift + phase);
}

static inline seg_floats clipped(seg_floats values, float low, float high)
{
    return seg_minimum(seg_maximum(values, seg_broadcast(low)), seg_broadcast(high));
}

static inline int next_phase(int phase, int bands)
{
    return phase + SEG_LANES == bands * SEG_PATTERN_PIXELS ? 0 : phase + SEG_LANES;
}

static void standardise(const seg_band_map *map, int bands, int pixels, float *row)
{
    for (int index = 0, phase = 0; index < pixels * bands; index += SEG_LANES) {
        const seg_floats values = mapped(map, phase, seg_load(row + index));
        const seg_ints numbers = (values < 0) | (values >= 0);
        seg_store(row + index,
                  seg_select(numbers, clipped(values, -outlier, outlier), seg_broadcast(0)));
        phase = next_phase(phase, bands);
    }
}

static void saturate(float saturation, int pixels, float *row)
{
    for (float *pixel = row; pixel < row + (size_t)pixels * RGB; pixel += RGB) {
        const float grey = (pixel[0] + pixel[1] + pixel[2]) * ((1 - saturation) / RGB);
        for (int band = 0; band < RGB; band++) {
            pixel[band] = saturation * pixel[band] + grey;
        }
    }
}

static void relight(const seg_lighting *lighting, int bands, int pixels, float *row)
{
    const float curve = lighting->curve;
    for (int index = 0, phase = 0; index < pixels * bands; index += SEG_LANES) {
        const seg_floats unit =
            clipped(mapped(&lighting->to_unit, phase, seg_load(row + index)), 0, 1);
        seg_store(row + index, curve * unit / (1 + (curve - 1) * unit));
        phase = next_phase(phase, bands);
    }
    if (bands == RGB) {
        saturate(lighting->saturation, pixels, row);
    }
    for (int index = 0, phase = 0; index < pixels * bands; index += SEG_LANES) {
        const seg_floats unit =
            clipped(mapped(&lighting->exposure, phase, seg_load(row + index)), 0, 1);
        seg_store(row + index, mapped(&lighting->from_unit, phase, unit));
        phase = next_phase(phase, bands);
    }
}

static size_t find_label(const uint8_t *labels, size_t count, uint8_t label, size_t rank)
{
    size_t index = 0;
    for (; index + COUNTED_AT_ONCE <= count; index += COUNTED_AT_ONCE) {
        uint16_t found = 0;
        for (int offset = 0; offset < COUNTED_AT_ONCE; offset++) {
            found += labels[index + offset] == label;
        }
        if (found > rank) {
            break;
        }
        rank -= found;
    }
    for (; index < count; index++) {
        if (labels[index] == label && rank-- == 0) {
            break;
        }
    }
    return index;
}

const seg_input_kernel_table SEG_VARIANT(seg_input_kernels) = {standardise, relight, find_label};
