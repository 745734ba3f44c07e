/* Choosing a model's options on validation images. */
#ifndef SEG_TRAIN_TUNING_H
#define SEG_TRAIN_TUNING_H

#include "core/base/samples.h"
#include "core/segment/model.h"
#include "core/tune/search.h"

typedef struct {
    size_t sample_count; /* that these were measured on */
    size_t tuned_count;  /* with the training images that stood in */
    seg_set_score unaries, tuned;
} seg_validation_scores;

/* Searches the CRF's options, the transfer's and lambda, and leaves the best in the opened model.
 * The samples are those of seg_gather_tuning_set. */
seg_status seg_tune_model(seg_context *context, seg_model *model, const seg_samples *validation,
                          const seg_samples *training, int trials, const seg_progress *progress,
                          seg_validation_scores *scores);

#endif
