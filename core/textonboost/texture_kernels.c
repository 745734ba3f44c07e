#include "core/textonboost/texture_kernels.h"

#include <math.h>

#include "core/base/specialised.h"
#include "core/simd/vector.h"

enum { RGB = 3 };

constexpr float outlier = 4; /* in standard deviations */

SEG_SPECIALISED void extract_from(const float *restrict pixels, size_t width, int bands,
                                  int channel, float *restrict values)
{
    float weights[SEG_MAX_BANDS];
    for (int band = 0; band < bands; band++) {
        weights[band] =
            channel ? (float)(band == channel) - 1.F / (float)bands : 1.F / (float)bands;
    }
    for (size_t x = 0; x < width; x++) {
        float sum = 0;
        for (int band = 0; band < bands; band++) {
            sum += weights[band] * pixels[x * bands + band];
        }
        values[x] = sum;
    }
}

static void extract_channel(const float *pixels, int width, int bands, int channel, float *values)
{
    switch (bands) {
    case 1: extract_from(pixels, width, 1, channel, values); break;
    case RGB: extract_from(pixels, width, RGB, channel, values); break;
    default: extract_from(pixels, width, bands, channel, values); break;
    }
}

/* Whole vectors are quicker to convolve than to thin out first. */
static void add_convolution(const float *values, const float *taps, int tap_count, int sites,
                            float *sums)
{
    for (size_t site = 0; site < (size_t)sites; site += SEG_LANES) {
        seg_floats run[SEG_SITE_SPACING] = {0};
        for (int tap = 0; tap < tap_count; tap++) {
            for (size_t part = 0; part < SEG_SITE_SPACING; part++) {
                run[part] +=
                    taps[tap] * seg_load(values + site * SEG_SITE_SPACING + part * SEG_LANES + tap);
            }
        }
        float pixels[SEG_SITE_SPACING * SEG_LANES];
        memcpy(pixels, run, sizeof pixels);
        for (size_t lane = 0; lane < SEG_LANES; lane++) {
            sums[site + lane] += pixels[lane * SEG_SITE_SPACING];
        }
    }
}

static void standardise(const seg_textons *textons, float *responses, size_t stride)
{
    for (int filter = 0; filter < textons->filters; filter++, responses += stride) {
        const seg_standard standard = textons->standards[filter];
        for (size_t site = 0; site < stride; site += SEG_LANES) {
            const seg_floats score = (seg_load(responses + site) - standard.mean) * standard.gain;
            /* In this order, NaN becomes the lower bound. */
            const seg_floats raised = seg_maximum(score, seg_broadcast(-outlier));
            seg_store(responses + site, seg_minimum(raised, seg_broadcast(outlier)));
        }
    }
}

static void find_nearest(const seg_textons *textons, const float *responses, size_t stride,
                         uint8_t *nearest)
{
    enum { AT_ONCE = SEG_TEXTON_MULTIPLE };
    for (size_t site = 0; site < stride; site += SEG_LANES) {
        seg_floats least = seg_broadcast(INFINITY), best = {0};
        for (int first = 0; first < textons->count; first += AT_ONCE) {
            const float *centres = textons->centres + (size_t)first * textons->filters;
            seg_floats distances[AT_ONCE] = {0};
            for (int filter = 0; filter < textons->filters; filter++) {
                const seg_floats response = seg_load(responses + filter * stride + site);
                for (int i = 0; i < AT_ONCE; i++) {
                    const seg_floats difference = response - centres[i * textons->filters + filter];
                    distances[i] += difference * difference;
                }
            }
            for (int i = 0; i < AT_ONCE; i++) {
                best = seg_select(distances[i] < least, seg_broadcast((float)(first + i)), best);
                least = seg_minimum(distances[i], least);
            }
        }
        for (int lane = 0; lane < SEG_LANES; lane++) {
            nearest[site + lane] = (uint8_t)best[lane];
        }
    }
}

const seg_texture_kernels SEG_VARIANT(seg_texture) = {extract_channel, add_convolution, standardise,
                                                      find_nearest};
