#include "core/net/layer_kernels.h"

#include "core/base/numbers.h"
#include "core/simd/vector.h"

/* A block's cells stay in the first cache while each vector of channels takes its turn. */
enum { BLOCK_CELLS = 32, NARROW_SHIFT = 16, NARROW_ROUNDING = 1 << (NARROW_SHIFT - 1) };

typedef uint32_t lane_bits [[gnu::vector_size(sizeof(seg_floats))]];

static inline seg_floats load(bool narrow, const void *array, size_t index)
{
    if (!narrow) {
        return seg_load((const float *)array + index);
    }
    seg_shorts shorts;
    memcpy(&shorts, (const uint16_t *)array + index, sizeof shorts);
#if SEG_LANES == 16 /* GCC would widen each half by itself */
    return (seg_floats)((lane_bits)_mm512_cvtepu16_epi32((__m256i)shorts) << NARROW_SHIFT);
#else
    return (seg_floats)(__builtin_convertvector(shorts, lane_bits) << NARROW_SHIFT);
#endif
}

static inline void store(bool narrow, void *array, size_t index, seg_floats values)
{
    if (!narrow) {
        seg_store((float *)array + index, values);
        return;
    }
    const seg_shorts shorts =
        __builtin_convertvector(((lane_bits)values + NARROW_ROUNDING) >> NARROW_SHIFT, seg_shorts);
    memcpy((uint16_t *)array + index, &shorts, sizeof shorts);
}

static inline uint16_t narrowed(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (bits + NARROW_ROUNDING) >> NARROW_SHIFT;
}

static inline float widened(uint16_t narrow)
{
    const uint32_t bits = (uint32_t)narrow << NARROW_SHIFT;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* One vector of channels in one block of cells, from element `first` to `end`. */
typedef struct {
    size_t channel, first, end;
} strip;

static inline strip block_from(seg_extent extent, size_t first)
{
    const size_t total = seg_extent_cells(extent) * extent.channels;
    return (strip){0, first, SEG_MIN(total, first + (size_t)BLOCK_CELLS * extent.channels)};
}

static inline strip next_strip(seg_extent extent, strip at)
{
    return at.channel + SEG_LANES < (size_t)extent.channels
               ? (strip){at.channel + SEG_LANES, at.first + SEG_LANES, at.end}
               : block_from(extent, at.end);
}

static inline void add_terms(seg_channel_terms *sums, size_t channel, seg_floats constant,
                             seg_floats linear)
{
    seg_store(sums->constant + channel, seg_load(sums->constant + channel) + constant);
    seg_store(sums->linear + channel, seg_load(sums->linear + channel) + linear);
}

static void sum_moments(seg_extent extent, const void *x, seg_channel_terms *sums)
{
    *sums = (seg_channel_terms){0};
    for (strip at = block_from(extent, 0); at.first < at.end; at = next_strip(extent, at)) {
        seg_floats sum = {0}, squares = {0};
        for (size_t index = at.first; index < at.end; index += extent.channels) {
            const seg_floats value = load(extent.narrow, x, index);
            sum += value;
            squares += value * value;
        }
        add_terms(sums, at.channel, sum, squares);
    }
}

typedef struct {
    seg_floats scale, shift, floor;
} lane_activation;

static inline lane_activation lanes_of(const seg_activation *activation, size_t channel)
{
    return (lane_activation){seg_load(activation->scale + channel),
                             seg_load(activation->shift + channel),
                             seg_broadcast(activation->floor)};
}

static inline seg_floats passed(lane_activation lanes, seg_floats x, seg_floats gradient)
{
    return seg_select(lanes.scale * x + lanes.shift > lanes.floor, gradient, seg_broadcast(0));
}

static void activate(seg_extent extent, const seg_activation *activation, const void *x,
                     const void *skip, void *y)
{
    for (strip at = block_from(extent, 0); at.first < at.end; at = next_strip(extent, at)) {
        const lane_activation lanes = lanes_of(activation, at.channel);
        for (size_t index = at.first; index < at.end; index += extent.channels) {
            const seg_floats value =
                seg_maximum(lanes.scale * load(extent.narrow, x, index) + lanes.shift, lanes.floor);
            store(extent.narrow, y, index, skip ? value + load(extent.narrow, skip, index) : value);
        }
    }
}

static void sum_gradients(seg_extent extent, const seg_activation *activation, const void *x,
                          const void *gradient, seg_channel_terms *sums)
{
    *sums = (seg_channel_terms){0};
    for (strip at = block_from(extent, 0); at.first < at.end; at = next_strip(extent, at)) {
        const lane_activation lanes = lanes_of(activation, at.channel);
        seg_floats sum = {0}, products = {0};
        for (size_t index = at.first; index < at.end; index += extent.channels) {
            const seg_floats value = load(extent.narrow, x, index);
            const seg_floats slope = passed(lanes, value, load(extent.narrow, gradient, index));
            sum += slope;
            products += slope * value;
        }
        add_terms(sums, at.channel, sum, products);
    }
}

static void pull_gradients(seg_extent extent, const seg_activation *activation,
                           const seg_channel_terms *terms, const void *gradient, void *x)
{
    for (strip at = block_from(extent, 0); at.first < at.end; at = next_strip(extent, at)) {
        const lane_activation lanes = lanes_of(activation, at.channel);
        const seg_floats constant = seg_load(terms->constant + at.channel);
        const seg_floats linear = seg_load(terms->linear + at.channel);
        for (size_t index = at.first; index < at.end; index += extent.channels) {
            const seg_floats value = load(extent.narrow, x, index);
            const seg_floats slope = passed(lanes, value, load(extent.narrow, gradient, index));
            store(extent.narrow, x, index, lanes.scale * slope + (constant + linear * value));
        }
    }
}

/* Where a cell starts, with coordinates clamped to the grid. */
static inline size_t cell_at(seg_extent extent, int image, int y, int x)
{
    const size_t row = (size_t)image * extent.height + SEG_CLAMP(y, 0, extent.height - 1);
    return (row * extent.width + SEG_CLAMP(x, 0, extent.width - 1)) * extent.channels;
}

static seg_extent doubled(seg_extent extent)
{
    extent.height *= 2;
    extent.width *= 2;
    return extent;
}

static inline seg_floats mix_near_far(seg_floats near, seg_floats far)
{
    return 0.75F * near + 0.25F * far;
}

static void upsample(seg_extent extent, const void *coarse, const void *skip, void *fine)
{
    const bool narrow = extent.narrow;
    const size_t pitch = extent.channels;
    for (int row = 0; row < extent.batch * extent.height * 2; row++) {
        const int image = row / (2 * extent.height), y = row % (2 * extent.height);
        const size_t near = cell_at(extent, image, y / 2, 0);
        const size_t far = cell_at(extent, image, y / 2 + (y % 2 ? 1 : -1), 0);
        for (size_t channel = 0; channel < pitch; channel += SEG_LANES) {
            seg_floats here = mix_near_far(load(narrow, coarse, near + channel),
                                           load(narrow, coarse, far + channel));
            seg_floats left = here;
            size_t index = cell_at(doubled(extent), image, y, 0) + channel;
            for (int x = 0; x < extent.width; x++, index += 2 * pitch) {
                const size_t next = SEG_MIN(x + 1, extent.width - 1) * pitch + channel;
                const seg_floats right = mix_near_far(load(narrow, coarse, near + next),
                                                      load(narrow, coarse, far + next));
                store(narrow, fine, index, mix_near_far(here, left) + load(narrow, skip, index));
                store(narrow, fine, index + pitch,
                      mix_near_far(here, right) + load(narrow, skip, index + pitch));
                left = here;
                here = right;
            }
        }
    }
}

enum { GATHERED_ROWS = 4 };

static inline seg_floats gather_column(bool narrow, const void *fine,
                                       const size_t rows[GATHERED_ROWS], size_t offset)
{
    return mix_near_far(load(narrow, fine, rows[1] + offset) + load(narrow, fine, rows[2] + offset),
                        load(narrow, fine, rows[0] + offset) +
                            load(narrow, fine, rows[3] + offset));
}

static void gather_upsampled(seg_extent extent, const void *fine, void *coarse)
{
    const bool narrow = extent.narrow;
    const size_t pitch = extent.channels;
    for (int row = 0; row < extent.batch * extent.height; row++) {
        const int image = row / extent.height, y = row % extent.height;
        size_t rows[GATHERED_ROWS];
        for (int tap = 0; tap < GATHERED_ROWS; tap++) {
            rows[tap] = cell_at(doubled(extent), image, 2 * y - 1 + tap, 0);
        }
        for (size_t channel = 0; channel < pitch; channel += SEG_LANES) {
            seg_floats even = gather_column(narrow, fine, rows, channel), before = even;
            size_t index = cell_at(extent, image, y, 0) + channel;
            for (int x = 0; x < extent.width; x++, index += pitch) {
                const size_t next = SEG_MIN(2 * x + 2, 2 * extent.width - 1) * pitch + channel;
                const seg_floats odd =
                    gather_column(narrow, fine, rows, (2 * x + 1) * pitch + channel);
                const seg_floats after = gather_column(narrow, fine, rows, next);
                store(narrow, coarse, index, mix_near_far(even + odd, before + after));
                before = odd;
                even = after;
            }
        }
    }
}

static void add(seg_extent extent, const void *source, void *target)
{
    const size_t count = seg_extent_cells(extent) * extent.channels;
    for (size_t index = 0; index < count; index += SEG_LANES) {
        store(extent.narrow, target, index,
              load(extent.narrow, target, index) + load(extent.narrow, source, index));
    }
}

static void to_planes(seg_extent extent, const void *source, int planes, size_t pitch,
                      float *target)
{
    const size_t cells = seg_extent_cells(extent);
    for (int plane = 0; plane < planes; plane++) {
        for (size_t cell = 0; cell < cells; cell++) {
            const size_t index = cell * extent.channels + plane;
            target[plane * pitch + cell] = extent.narrow
                                               ? widened(((const uint16_t *)source)[index])
                                               : ((const float *)source)[index];
        }
    }
}

static void from_planes(seg_extent extent, const float *source, int planes, size_t pitch,
                        void *target)
{
    const size_t cells = seg_extent_cells(extent);
    memset(target, 0, seg_extent_bytes(extent));
    for (int plane = 0; plane < planes; plane++) {
        for (size_t cell = 0; cell < cells; cell++) {
            const size_t index = cell * extent.channels + plane;
            if (extent.narrow) {
                ((uint16_t *)target)[index] = narrowed(source[plane * pitch + cell]);
            } else {
                ((float *)target)[index] = source[plane * pitch + cell];
            }
        }
    }
}

static void from_floats(size_t count, const float *source, bool narrow, void *target)
{
    if (!narrow) {
        memcpy(target, source, count * sizeof *source);
        return;
    }
    for (size_t index = 0; index < count; index++) {
        ((uint16_t *)target)[index] = narrowed(source[index]);
    }
}

static void to_halves(size_t count, const float *source, uint16_t *target)
{
    for (size_t index = 0; index < count; index += SEG_LANES) {
        seg_store_halves(target + index, seg_load(source + index));
    }
}

static void from_halves(size_t count, const uint16_t *source, float *target)
{
    for (size_t index = 0; index < count; index += SEG_LANES) {
        seg_store(target + index, seg_load_halves(source + index));
    }
}

static void blend(size_t count, float keep, float *target, float weight, const float *source)
{
    for (size_t index = 0; index < count; index += SEG_LANES) {
        seg_store(target + index,
                  keep * seg_load(target + index) + weight * seg_load(source + index));
    }
}

const seg_layer_kernel_table SEG_VARIANT(seg_layer_kernels) = {
    sum_moments,      activate,    sum_gradients, pull_gradients, upsample,
    gather_upsampled, add,         to_planes,     from_planes,    from_floats,
    to_halves,        from_halves, blend,
};
