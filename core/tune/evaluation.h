/* One labelling of every sample, kept in enough detail to compare it with another. */
#ifndef SEG_TUNE_EVALUATION_H
#define SEG_TUNE_EVALUATION_H

#include "core/base/options.h"
#include "core/tune/bias.h"
#include "core/tune/confusion.h"

/* What labelling one sample gave. All three have the same size. */
typedef struct {
    seg_labels truth, predicted;
    seg_field marginals; /* only when asked for */
} seg_trial;

/* Whatever is being tuned, together with its samples. */
typedef struct {
    size_t sample_count;
    int classes;
    /* Threads call it at once. `options` is its own copy, and the arena is emptied after it. */
    seg_status (*label)(seg_context *context, void *data, size_t index, seg_options *options,
                        bool wants_marginals, seg_trial *trial);
    void *data;
} seg_labeller;

/* Labels every sample once, in parallel. `confusion` is made in the context's arena. */
seg_status seg_evaluate(seg_context *context, const seg_labeller *labeller,
                        const seg_options *options, seg_confusion *confusion);

typedef struct {
    seg_confusion confusion;
    size_t sample_count;
    seg_overlap *overlaps; /* of each class, sample after sample */
} seg_evaluation;

seg_status seg_evaluation_create(seg_context *context, const seg_labeller *labeller,
                                 seg_evaluation *evaluation);

/* Every third sample scouts, so that a poor candidate can be dropped at a third of the cost. */
typedef enum { SEG_ALL_SAMPLES, SEG_SCOUTS, SEG_ALL_BUT_SCOUTS } seg_sample_choice;

/* Replaces what `evaluation` held, but SEG_ALL_BUT_SCOUTS adds to the scouts'. With `probes`, also
 * asks for marginals, and fills them. */
seg_status seg_run_evaluation(seg_context *context, const seg_labeller *labeller,
                              const seg_options *options, seg_sample_choice choice,
                              seg_evaluation *evaluation, seg_probes *probes);

/* By seg_mean_overlap. */
double seg_objective(const seg_evaluation *evaluation, bool scouts_only);

/* The standard error of the difference between two mean IoUs, by the jackknife over samples. */
double seg_gain_error(const seg_evaluation *before, const seg_evaluation *after);

#endif
