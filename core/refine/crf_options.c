#include "core/refine/crf_options.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/image/color.h"

#define LEAST_SIGMA 1e-6
#define GREATEST_SIGMA 1e9
#define GREATEST_WEIGHT 1000

const seg_option seg_option_iterations = {
    "iterations", SEG_OPTION_INTEGER, 0, 100,
    .help = "Mean-field iterations. 0 turns the CRF off, whatever the solver."};
const seg_option seg_option_gaussian_sxy = {
    "gaussian_sxy", SEG_OPTION_NUMBER, LEAST_SIGMA, GREATEST_SIGMA,
    .help = "Sigma, in pixels, of the kernel that smooths regardless of colour."};
const seg_option seg_option_gaussian_weight = {
    "gaussian_weight", SEG_OPTION_NUMBER, 0, GREATEST_WEIGHT,
    .help = "Weight of the kernel that smooths regardless of colour."};
const seg_option seg_option_bilateral_sxy = {
    "bilateral_sxy", SEG_OPTION_NUMBER, LEAST_SIGMA, GREATEST_SIGMA,
    .help = "Sigma, in pixels, of the kernel that joins pixels of like colour."};
const seg_option seg_option_bilateral_srgb = {
    "bilateral_srgb", SEG_OPTION_NUMBERS, LEAST_SIGMA, GREATEST_SIGMA,
    .help = "That kernel's sigma in the image's own values: one for all bands, or one for each."};
const seg_option seg_option_bilateral_shading = {
    "bilateral_shading",
    SEG_OPTION_NUMBER,
    1,
    100,
    .fallback = "1",
    .help = "How many times wider that sigma is for a change that all bands share, as from light "
            "to shade."};
const seg_option seg_option_bilateral_weight = {
    "bilateral_weight", SEG_OPTION_NUMBER, 0, GREATEST_WEIGHT,
    .help = "Weight of the kernel that joins pixels of like colour."};
const seg_option seg_option_class_bias = {"class_bias", SEG_OPTION_NUMBERS, -GREATEST_WEIGHT,
                                          GREATEST_WEIGHT,
                                          .help = "A logit to add to each class's scores."};
const seg_option seg_option_compatibility = {
    "compatibility", SEG_OPTION_NUMBERS, -GREATEST_WEIGHT, GREATEST_WEIGHT,
    .help = "What similar pixels pay for their classes, times each kernel's weight: a matrix, or "
            "its diagonal. Negative costs attract; without it the diagonal is -1."};
const seg_option seg_option_crf_solver = {
    "solver", SEG_OPTION_CHOICE,
    .choices = (const char *const[]){"meanfield", "expansion", "swap", "trws", nullptr},
    .fallback = "meanfield",
    .help = "Mean field on the dense CRF, or a solver for a CRF of each pixel's 8 neighbours."};
const seg_option seg_option_grid_weight = {
    "grid_weight",
    SEG_OPTION_NUMBER,
    0,
    GREATEST_WEIGHT,
    .fallback = "2",
    .help = "What neighbours of like colour pay to differ, with expansion, swap or trws."};
const seg_option seg_option_label_cost = {
    "label_cost",
    SEG_OPTION_NUMBER,
    0,
    1e9,
    .fallback = "0",
    .help = "Paid once for each class in the answer. Needs solver=expansion."};
const seg_option seg_option_superpixel_weight = {
    "superpixel_weight",
    SEG_OPTION_NUMBER,
    0,
    GREATEST_WEIGHT,
    .fallback = "0",
    .help = "What a pixel pays to leave its superpixel's main class. Needs solver=expansion."};
const seg_option seg_option_superpixel_size = {"superpixel_size",
                                               SEG_OPTION_INTEGER,
                                               2,
                                               1024,
                                               .fallback = "16",
                                               .help =
                                                   "The side of a typical superpixel, in pixels."};

/* How many of each band's units make one level of an 8-bit image. Bands that use a fair part of a
 * usual scale, such as 0 to 1 or 12 bits, share it. Any other band is measured by its own range. */
static void measure_levels(const seg_image *guide, double *levels)
{
    enum { SAMPLES = 1 << 16, FAIR_PART = 16 };
    const size_t pixels = (size_t)guide->width * guide->height, step = pixels / SAMPLES | 1;
    double least = 0, greatest = 0;
    for (int band = 0; band < guide->bands; band++) {
        double low = INFINITY, high = -INFINITY;
        for (size_t pixel = 0; pixel < pixels; pixel += step) {
            const double value =
                seg_element(guide->pixels, guide->type, (ptrdiff_t)(pixel * guide->bands + band));
            low = SEG_MIN(low, value);
            high = SEG_MAX(high, value);
        }
        levels[band] = high - low;
        least = SEG_MIN(least, low);
        greatest = SEG_MAX(greatest, high);
    }
    const double white = seg_usual_white(greatest);
    const bool usual = least == 0 && greatest <= white;
    for (int band = 0; band < guide->bands; band++) {
        const bool shares = levels[band] == 0 || (usual && levels[band] * FAIR_PART >= white);
        levels[band] = (shares ? white : levels[band]) / UINT8_MAX;
    }
}

static seg_status suggest_band_sigmas(seg_context *context, seg_options *options, double sigma,
                                      const seg_image *guide)
{
    const seg_option *option = &seg_option_bilateral_srgb;
    if (guide->type == SEG_UINT8 || !guide->pixels || seg_options_get(options, option)->given) {
        const double level = guide->type == SEG_UINT16 ? (double)UINT16_MAX / UINT8_MAX : 1;
        return seg_options_suggest(context, options, option, sigma * level);
    }
    double sigmas[SEG_MAX_BANDS] = {0};
    measure_levels(guide, sigmas);
    bool equal = true;
    for (int band = 0; band < guide->bands; band++) {
        sigmas[band] = SEG_CLAMP(sigmas[band] * sigma, LEAST_SIGMA, GREATEST_SIGMA);
        equal = equal && sigmas[band] == sigmas[0];
    }
    return seg_options_set_numbers(context, options, option, sigmas, equal ? 1 : guide->bands, 1);
}

seg_status seg_suggest_preset(seg_context *context, seg_options *options,
                              const seg_crf_preset *preset, const seg_image *guide)
{
    const struct {
        const seg_option *option;
        double number;
    } suggestions[] = {
        {&seg_option_iterations, preset->iterations},
        {&seg_option_gaussian_sxy, preset->gaussian_sxy},
        {&seg_option_gaussian_weight, preset->gaussian_weight},
        {&seg_option_bilateral_sxy, preset->bilateral_sxy},
        {&seg_option_bilateral_weight, preset->bilateral_weight},
    };
    for (size_t index = 0; index < SEG_COUNT(suggestions); index++) {
        SEG_TRY(seg_options_suggest(context, options, suggestions[index].option,
                                    suggestions[index].number));
    }
    return suggest_band_sigmas(context, options, preset->bilateral_srgb, guide);
}

seg_crf_preset seg_gentle_preset(double size)
{
    return (seg_crf_preset){.iterations = 5,
                            .gaussian_sxy = fmax(size / 400, 1),
                            .gaussian_weight = 1,
                            .bilateral_sxy = size / 20,
                            .bilateral_weight = 3,
                            .bilateral_srgb = 5};
}

seg_status seg_suggest_crf_options(seg_context *context, seg_options *options,
                                   const seg_image *guide)
{
    const seg_crf_preset preset = seg_gentle_preset(sqrt((double)guide->width * guide->height));
    return seg_suggest_preset(context, options, &preset, guide);
}
