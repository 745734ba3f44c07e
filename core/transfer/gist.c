/* GIST (Oliva and Torralba 2001): the amplitudes of Gabor filters at 4 scales and 8 orientations,
 * averaged over 4 x 4 blocks.
 *
 * Deviations: one small bank runs on each level of a pyramid, so there is no Fourier transform;
 * contrast is normalised after filtering, in each block; and each block's colour is appended.
 * Cost: 16,000 pixels of 400 multiply-adds, whatever the image's size. */
#include <math.h>
#include <stdlib.h>

#include "core/base/numbers.h"
#include "core/image/color.h"
#include "core/image/resize.h"
#include "core/transfer/gist_kernels.h"
#include "core/transfer/scene.h"

enum {
    WIDTH = 128,
    HEIGHT = 96,
    SCALES = 4,
    BLOCKS = 4, /* along each side */
    FILTERS = SCALES * SEG_GABOR_ORIENTATIONS,
    COLORS = 3,
    BLOCK_SIZE = FILTERS + COLORS + 1,
    STRIDE = WIDTH + 2 * SEG_GABOR_RADIUS,
};
static_assert(SEG_GIST_SIZE == BLOCKS * BLOCKS * BLOCK_SIZE, "the blocks fill the descriptor");

constexpr float frequency = 1.7F;        /* radians to a pixel */
constexpr float envelope = 1.7F;         /* its sigma, in pixels */
constexpr float faint_amplitude = 0.02F; /* below which a block counts as flat */
/* The gains bring each part to the range of a byte, and weigh it against the others. */
constexpr float amplitude_gain = 100;
constexpr float contrast_gain = 200;
constexpr float brightness_gain = 0.5F;
constexpr float chroma_gain = 2;

typedef float block_amplitudes[BLOCKS * BLOCKS][FILTERS];

static void make_bank(seg_gabor_bank *bank)
{
    const float variance = envelope * envelope;
    for (int angle = 0; angle < SEG_GABOR_ORIENTATIONS; angle++) {
        const float direction = (float)M_PI * (float)angle / SEG_GABOR_ORIENTATIONS;
        for (int pair = 0; pair < SEG_GABOR_PAIRS; pair++) {
            const int x = pair % SEG_GABOR_SIDE - SEG_GABOR_RADIUS;
            const int y = pair / SEG_GABOR_SIDE - SEG_GABOR_RADIUS;
            const float weight =
                expf((float)(x * x + y * y) / (-2 * variance)) / ((float)M_PI * variance);
            const float phase =
                frequency * ((float)x * cosf(direction) + (float)y * sinf(direction));
            bank->even[pair][angle] = weight * cosf(phase);
            bank->odd[pair][angle] = weight * sinf(phase);
        }
    }
}

/* Square roots even out the contrast of shade and light. The border repeats the edge. */
static void pad_roots(const seg_field *grey, float *padded)
{
    for (int y = -SEG_GABOR_RADIUS; y < grey->height + SEG_GABOR_RADIUS; y++, padded += STRIDE) {
        const float *row =
            grey->values + (ptrdiff_t)SEG_CLAMP(y, 0, grey->height - 1) * grey->width;
        for (int x = -SEG_GABOR_RADIUS; x < grey->width + SEG_GABOR_RADIUS; x++) {
            padded[x + SEG_GABOR_RADIUS] = sqrtf(row[SEG_CLAMP(x, 0, grey->width - 1)]);
        }
    }
}

static void measure_scale(const seg_gabor_bank *bank, const float *padded, int scale,
                          block_amplitudes amplitudes)
{
    const int width = WIDTH >> scale, across = width / BLOCKS, down = (HEIGHT >> scale) / BLOCKS;
    const float *row = padded + (ptrdiff_t)SEG_GABOR_RADIUS * (STRIDE + 1);
    for (int band = 0; band < BLOCKS; band++) {
        float sums[SEG_GABOR_ORIENTATIONS * WIDTH] = {0};
        for (int y = 0; y < down; y++, row += STRIDE) {
            SEG_PICK_VARIANT(seg_gist)->add_amplitudes(bank, row, width, STRIDE, sums);
        }
        for (int run = 0; run < SEG_GABOR_ORIENTATIONS * BLOCKS; run++) {
            float sum = 0;
            for (int x = 0; x < across; x++) {
                sum += sums[run * across + x];
            }
            const int filter = scale * SEG_GABOR_ORIENTATIONS + run / BLOCKS;
            amplitudes[band * BLOCKS + run % BLOCKS][filter] = sum / (float)(across * down);
        }
    }
}

static void describe_block(const float *amplitudes, const float *rgb, uint8_t *bytes)
{
    float contrast = 0;
    for (int filter = 0; filter < FILTERS; filter++) {
        contrast += amplitudes[filter] / FILTERS;
    }
    for (int filter = 0; filter < FILTERS; filter++) {
        *bytes++ =
            seg_to_byte(amplitude_gain * sqrtf(amplitudes[filter] / (contrast + faint_amplitude)));
    }
    *bytes++ = seg_to_byte(contrast_gain * sqrtf(contrast));
    seg_describe_color(rgb, brightness_gain, chroma_gain, bytes);
}

seg_status seg_describe_gist(seg_context *context, const seg_image *thumbnail,
                             uint8_t gist[SEG_GIST_SIZE])
{
    const size_t mark = seg_arena_used(context->arena);
    seg_image small;
    seg_field colors;
    SEG_TRY(seg_resize_image(context, thumbnail, WIDTH, HEIGHT, &small));
    SEG_TRY(seg_image_to_field(context, &small, BLOCKS, BLOCKS, &colors));
    SEG_TRY(seg_convert_image(context, &small, seg_image_range(&small), SEG_FLOAT32, 1, &small));
    float *padded = seg_allocate(context, HEIGHT + 2 * SEG_GABOR_RADIUS, sizeof(float[STRIDE]));
    if (!padded) {
        return SEG_NO_MEMORY;
    }
    seg_gabor_bank bank;
    make_bank(&bank);
    block_amplitudes amplitudes;
    for (int scale = 0; scale < SCALES; scale++) {
        seg_field grey;
        SEG_TRY(seg_image_to_field(context, &small, WIDTH >> scale, HEIGHT >> scale, &grey));
        pad_roots(&grey, padded);
        measure_scale(&bank, padded, scale, amplitudes);
    }
    for (size_t block = 0; block < SEG_COUNT(amplitudes); block++) {
        describe_block(amplitudes[block], colors.values + block * COLORS,
                       gist + block * BLOCK_SIZE);
    }
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}
