#include "tests/unit/exact_crf.h"

#include <math.h>

#include "core/base/numbers.h"
#include "tests/unit/harness.h"

static size_t count_pixels(const seg_crf *crf)
{
    return (size_t)crf->width * crf->height * crf->depth;
}

static double coordinate(const seg_crf *crf, size_t pixel, int axis)
{
    const size_t position[] = {pixel % crf->width, pixel / crf->width % crf->height,
                               pixel / crf->width / crf->height};
    return (double)position[axis];
}

/* The weight of sample `index` of `count`, each `step` pixels wide, in linear interpolation. */
static double tent(double pixel, double step, int count, int index)
{
    return fmax(0, 1 - fabs(SEG_CLAMP((pixel + 0.5) / step - 0.5, 0, count - 1) - index));
}

static double source_score(const seg_scores *scores, ptrdiff_t offset, int label)
{
    if (scores->kind == SEG_MASK) {
        const double given = seg_element(scores->data, scores->type, offset);
        return given == SEG_UNLABELLED ? 1.0 / scores->channels
               : given == label        ? scores->mask_confidence
                                       : (1.0 - scores->mask_confidence) / (scores->channels - 1);
    }
    const ptrdiff_t channel = scores->channels == 1 ? 0 : label;
    double value =
        seg_element(scores->data, scores->type, offset + channel * scores->channel_stride);
    const bool is_background = scores->channels == 1 && label == 0;
    if (scores->kind == SEG_PROBABILITIES) {
        value /= scores->type == SEG_UINT8    ? UINT8_MAX
                 : scores->type == SEG_UINT16 ? UINT16_MAX
                                              : 1;
        return is_background ? 1 - value : value;
    }
    return is_background ? 0 : scores->kind == SEG_ENERGIES ? -value : value;
}

static double logit_at(const seg_crf *crf, const seg_scores *scores, size_t pixel, int label)
{
    double sum = 0;
    for (int z = 0; z < scores->depth; z++) {
        for (int y = 0; y < scores->height; y++) {
            const double share = tent(coordinate(crf, pixel, 2), (double)crf->depth / scores->depth,
                                      scores->depth, z) *
                                 tent(coordinate(crf, pixel, 1),
                                      (double)crf->height / scores->height, scores->height, y);
            for (int x = 0; share > 0 && x < scores->width; x++) {
                const double across = tent(coordinate(crf, pixel, 0),
                                           (double)crf->width / scores->width, scores->width, x);
                const ptrdiff_t offset =
                    x * scores->x_stride + y * scores->y_stride + z * scores->z_stride;
                sum += across > 0 ? share * across * source_score(scores, offset, label) : 0;
            }
        }
    }
    return scores->kind == SEG_LOGITS || scores->kind == SEG_ENERGIES ? sum : log(fmax(sum, 1e-5));
}

static double *read_logits(const seg_crf *crf, const seg_scores *scores, const float *bias)
{
    const int classes = seg_score_classes(scores);
    double *logits = test_allocate(count_pixels(crf) * classes, sizeof *logits);
    for (size_t pixel = 0; pixel < count_pixels(crf); pixel++) {
        for (int label = 0; label < classes; label++) {
            logits[pixel * classes + label] =
                logit_at(crf, scores, pixel, label) + (bias ? bias[label] : 0);
        }
    }
    return logits;
}

static double *softmax(double *values, size_t pixels, int classes)
{
    for (double *row = values; row < values + pixels * classes; row += classes) {
        double best = -INFINITY, sum = 0;
        for (int label = 0; label < classes; label++) {
            best = fmax(best, row[label]);
        }
        for (int label = 0; label < classes; label++) {
            sum += row[label] = exp(row[label] - best);
        }
        for (int label = 0; label < classes; label++) {
            row[label] /= sum;
        }
    }
    return values;
}

static double gaussian(const seg_crf *crf, const seg_crf_kernel *kernel, size_t a, size_t b)
{
    double square = 0;
    for (int axis = 0; kernel->kind != SEG_KERNEL_FEATURES && axis < 2 + (crf->depth > 1); axis++) {
        square +=
            pow((coordinate(crf, a, axis) - coordinate(crf, b, axis)) / kernel->sigma[axis], 2);
    }
    const seg_image *guide = &kernel->guide;
    double sum = 0;
    for (int band = 0; kernel->kind == SEG_KERNEL_BILATERAL && band < guide->bands; band++) {
        const double difference =
            seg_element(guide->pixels, guide->type, (ptrdiff_t)a * guide->bands + band) -
            seg_element(guide->pixels, guide->type, (ptrdiff_t)b * guide->bands + band);
        square += pow(difference / kernel->band_sigma[band], 2);
        sum += difference / kernel->band_sigma[band];
    }
    if (kernel->kind == SEG_KERNEL_BILATERAL) {
        square -= (1 - pow(1 - kernel->shading_discount, 2)) * sum * sum / guide->bands;
    }
    for (int index = 0; kernel->kind == SEG_KERNEL_FEATURES && index < kernel->feature_count;
         index++) {
        const float *feature = kernel->features + index * kernel->feature_stride;
        square += pow(feature[a * kernel->pixel_stride] - feature[b * kernel->pixel_stride], 2);
    }
    return exp(-square / 2);
}

/* Unnormalised, pydensecrf's kernel has this share of a Gaussian's mass: the gain of the blur,
 * times the volume for each vertex. */
static double lattice_gain(const seg_crf *crf, const seg_crf_kernel *kernel)
{
    const double d = kernel->kind == SEG_KERNEL_FEATURES
                         ? kernel->feature_count
                         : 2 + (crf->depth > 1) + kernel->guide.bands;
    return exp2(d + 1) / (1 + exp2(-d)) * pow(1.5 / (2 * M_PI), d / 2) / sqrt(d + 1);
}

static double *kernel_matrix(const seg_crf *crf, const seg_crf_kernel *kernel)
{
    const size_t pixels = count_pixels(crf);
    double *matrix = test_allocate(pixels * pixels, sizeof *matrix);
    double *sums = test_allocate(pixels, sizeof *sums);
    for (size_t pair = 0; pair < pixels * pixels; pair++) {
        sums[pair / pixels] += matrix[pair] = gaussian(crf, kernel, pair / pixels, pair % pixels);
    }
    for (size_t pair = 0; pair < pixels * pixels; pair++) {
        const double after = sums[pair / pixels], before = sums[pair % pixels];
        const double divisors[] = {sqrt(before * after), before, after,
                                   1 / lattice_gain(crf, kernel)};
        matrix[pair] /= divisors[kernel->normalization];
    }
    return matrix;
}

static double cost(const seg_crf_kernel *kernel, int classes, int a, int b)
{
    if (kernel->compatibility == SEG_COMPATIBILITY_MATRIX) {
        return (kernel->costs[a * classes + b] + kernel->costs[b * classes + a]) / 2;
    }
    return a != b ? 0 : kernel->compatibility == SEG_COMPATIBILITY_POTTS ? -1 : kernel->costs[a];
}

static void add_kernel(const seg_crf *crf, const seg_crf_kernel *kernel, const double *matrix,
                       const double *beliefs, double *logits)
{
    const size_t pixels = count_pixels(crf);
    const int classes = seg_score_classes(&crf->scores);
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        for (int other = 0; other < classes; other++) {
            double filtered = 0;
            for (size_t source = 0; source < pixels; source++) {
                filtered += matrix[pixel * pixels + source] * beliefs[source * classes + other];
            }
            for (int label = 0; label < classes; label++) {
                logits[pixel * classes + label] -=
                    kernel->weight * cost(kernel, classes, label, other) * filtered;
            }
        }
    }
}

double *exact_marginals(const seg_crf *crf)
{
    const size_t pixels = count_pixels(crf);
    const int classes = seg_score_classes(&crf->scores);
    const double *unaries = read_logits(crf, &crf->scores, crf->bias);
    double *beliefs = softmax(crf->start ? read_logits(crf, crf->start, nullptr)
                                         : read_logits(crf, &crf->scores, crf->bias),
                              pixels, classes);
    const double *matrices[SEG_CRF_MAX_KERNELS];
    for (int index = 0; index < crf->kernel_count; index++) {
        matrices[index] = kernel_matrix(crf, &crf->kernels[index]);
    }
    for (int iteration = 0; iteration < crf->iterations; iteration++) {
        double *logits = seg_duplicate(context, unaries, pixels * classes, sizeof *logits);
        for (int index = 0; index < crf->kernel_count; index++) {
            add_kernel(crf, &crf->kernels[index], matrices[index], beliefs, logits);
        }
        beliefs = softmax(logits, pixels, classes);
    }
    return beliefs;
}
