/* From labelled images to a model. */
#ifndef SEG_TRAIN_TRAIN_H
#define SEG_TRAIN_TRAIN_H

#include "core/net/train.h"
#include "core/train/fitting.h"
#include "core/train/split.h"
#include "core/train/tuning.h"

typedef struct {
    /* Replaces `samples` by an equal set that is quick to load again and again. */
    seg_status (*keep)(seg_context *context, void *data, seg_samples *samples);
    void *data;
} seg_sample_keeper;

typedef struct {
    const seg_samples *samples;
    const seg_samples *validation; /* nullptr to split some off */
    seg_sample_keeper keeper;
    const seg_class *classes;
    int class_count;
    seg_scale scale;
    seg_unary_kind unary_kind;
    int steps; /* or boosting rounds; negative for the default; 0 keeps those of `initial` */
    uint64_t seed;
    size_t index_size;        /* 0 for an entry for each image */
    int trials;               /* the most settings that tuning tries */
    const seg_model *initial; /* optional: to fine-tune; classes carry over by name */

    /* Optional. A checkpoint of other data or settings is passed over. */
    seg_tensors checkpoint;
    seg_net_checkpoints checkpoints;
    const seg_progress *progress;
} seg_training;

typedef struct {
    seg_split split; /* at the working size */
    int steps;
    seg_curve curve;
    seg_validation_scores scores;
} seg_training_record;

/* The model comes back opened. It and the record live in the context's arena, and depend on neither
 * the number of threads nor any interruption. */
seg_status seg_train(seg_context *context, const seg_training *training, seg_model *model,
                     seg_training_record *record);

#endif
