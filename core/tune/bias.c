/* Coordinate ascent. For one class, a probe switches to it once its bias passes the probe's margin
 * to its best rival, so a histogram of margins gives the mean IoU at every bias in one pass. A
 * sweep costs probes x classes^2. */
#include "core/tune/bias.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/random.h"

enum { LOGIT_BUDGET = 1 << 22, SWEEPS = 3, STEPS_PER_LOGIT = 8, REACH = 6 * STEPS_PER_LOGIT };
enum { LEVELS = 2 * REACH + 1 };

/* IoU points of one class for each squared logit: of biases that score alike, the least wins. The
 * second is divided by the squared number of samples that show the class, as what suits one or two
 * images says little about the next. */
constexpr double SHRINKAGE = 0.05;
constexpr double LONE_SHRINKAGE = 3;

seg_status seg_probes_create(seg_context *context, size_t sample_count, int classes,
                             seg_probes *probes)
{
    const size_t per_sample = SEG_DIVIDE_UP(LOGIT_BUDGET / SEG_MAX(classes, 8), sample_count);
    const size_t count = sample_count * per_sample;
    *probes = (seg_probes){.classes = classes,
                           .sample_count = sample_count,
                           .per_sample = per_sample,
                           .weights = seg_allocate(context, sample_count, sizeof(double)),
                           .truth = seg_allocate(context, count, 1),
                           .logits = seg_allocate(context, count * classes, sizeof(float))};
    return probes->weights && probes->truth && probes->logits ? SEG_OK : SEG_NO_MEMORY;
}

void seg_take_probes(seg_probes *probes, size_t sample, const seg_labels *truth,
                     const seg_field *marginals)
{
    const size_t pixels = (size_t)truth->width * truth->height, classes = probes->classes;
    const size_t first = sample * probes->per_sample;
    /* Whole strata keep the sums of weights exact. */
    const size_t stratum = SEG_DIVIDE_UP(pixels, probes->per_sample);
    seg_random random = seg_random_stream(0, sample);
    probes->weights[sample] = (double)stratum;
    for (size_t probe = 0; probe < probes->per_sample; probe++) {
        const size_t pixel = probe * stratum + seg_random_below(&random, stratum);
        probes->truth[first + probe] = pixel < pixels ? truth->classes[pixel] : SEG_UNLABELLED;
        for (size_t class_id = 0; pixel < pixels && class_id < classes; class_id++) {
            probes->logits[(first + probe) * classes + class_id] =
                logf(SEG_MAX(marginals->values[pixel * classes + class_id], FLT_MIN));
        }
    }
}

static double bias_at(int level)
{
    return (double)(level - REACH) / STEPS_PER_LOGIT;
}

static void add_prediction(seg_overlap *overlaps, int predicted, int truth, double weight)
{
    *(predicted == truth ? &overlaps[predicted].both : &overlaps[predicted].either) += weight;
}

/* Row `level` gets how the overlaps change from the level below; row 0 starts from nothing. */
static void tabulate(const seg_probes *probes, const double *bias, int moved, seg_overlap *table)
{
    const size_t classes = probes->classes;
    memset(table, 0, LEVELS * classes * sizeof *table);
    for (size_t probe = 0; probe < probes->sample_count * probes->per_sample; probe++) {
        const int truth = probes->truth[probe];
        if (truth == SEG_UNLABELLED) {
            continue;
        }
        const float *logits = probes->logits + probe * classes;
        int rival = 0;
        double best = -INFINITY;
        for (int class_id = 0; class_id < probes->classes; class_id++) {
            const double logit = logits[class_id] + bias[class_id];
            if (class_id != moved && logit > best) {
                best = logit;
                rival = class_id;
            }
        }
        const double weight = probes->weights[probe / probes->per_sample];
        table[truth].either += weight;
        table[truth].truth += weight;
        add_prediction(table, rival, truth, weight);
        const double level = floor((best - logits[moved]) * STEPS_PER_LOGIT) + REACH + 1;
        if (level < LEVELS) {
            seg_overlap *row = table + (size_t)SEG_MAX(level, 0) * classes;
            add_prediction(row, rival, truth, -weight);
            add_prediction(row, moved, truth, weight);
        }
    }
}

/* How many samples show a class; those with little of it count as a part of one (Kish 1965). */
static double count_evidence(const seg_probes *probes, int class_id)
{
    double sum = 0, squares = 0;
    for (size_t sample = 0; sample < probes->sample_count; sample++) {
        const uint8_t *truth = probes->truth + sample * probes->per_sample;
        double pixels = 0;
        for (size_t probe = 0; probe < probes->per_sample; probe++) {
            pixels += truth[probe] == class_id ? probes->weights[sample] : 0;
        }
        sum += pixels;
        squares += pixels * pixels;
    }
    return sum > 0 ? sum * sum / squares : 0;
}

static double best_bias(const seg_overlap *table, int classes, double start, double evidence)
{
    seg_overlap overlaps[SEG_MAX_CLASSES] = {0};
    const double shrinkage = SHRINKAGE + LONE_SHRINKAGE / (evidence * evidence);
    double best = 0, best_score = -INFINITY;
    for (int level = 0; level < LEVELS; level++) {
        for (int class_id = 0; class_id < classes; class_id++, table++) {
            seg_add_overlap(&overlaps[class_id], *table, 1);
        }
        const double bias = bias_at(level);
        const double score =
            seg_mean_overlap(overlaps, classes) - shrinkage * pow(start + bias, 2) / classes;
        if (score > best_score) {
            best_score = score;
            best = bias;
        }
    }
    return best;
}

seg_status seg_fit_bias(seg_context *context, const seg_probes *probes, const double *start,
                        double *bias)
{
    const int classes = probes->classes;
    seg_overlap *table = seg_allocate(context, (size_t)LEVELS * classes, sizeof *table);
    if (!table) {
        return SEG_NO_MEMORY;
    }
    memset(bias, 0, classes * sizeof *bias);
    /* Of two classes only the difference counts, and one pass finds it. */
    for (int step = 0; step < (classes == 2 ? 1 : SWEEPS * classes); step++) {
        SEG_TRY(seg_check_cancel(context));
        const int moved = classes - 1 - step % classes;
        const double evidence = count_evidence(probes, moved);
        /* Samples that lack a class cannot tell what suppressing it would lose. */
        if (evidence > 0) {
            tabulate(probes, bias, moved, table);
            bias[moved] = best_bias(table, classes, start ? start[moved] : 0, evidence);
        }
    }
    return SEG_OK;
}
