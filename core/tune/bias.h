/* The logit to add to each class for the highest mean IoU, fitted to a fixed draw of pixels, so
 * that it costs one labelling of the samples however many classes there are. */
#ifndef SEG_TUNE_BIAS_H
#define SEG_TUNE_BIAS_H

#include "core/tune/confusion.h"

/* Pixels drawn evenly from each sample. */
typedef struct {
    int classes;
    size_t sample_count, per_sample;
    double *weights; /* how many pixels each probe of a sample stands for */
    uint8_t *truth;
    float *logits; /* classes interleaved */
} seg_probes;

seg_status seg_probes_create(seg_context *context, size_t sample_count, int classes,
                             seg_probes *probes);

/* Threads may take those of different samples at once. */
void seg_take_probes(seg_probes *probes, size_t sample, const seg_labels *truth,
                     const seg_field *marginals);

/* Fills `bias`, one for each class, with what to add to the probes' logits. These already hold
 * the bias `start`, which may be nullptr; the fewer samples show a class, the nearer to 0 the sum
 * stays. */
seg_status seg_fit_bias(seg_context *context, const seg_probes *probes, const double *start,
                        double *bias);

#endif
