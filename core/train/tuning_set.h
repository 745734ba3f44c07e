/* The images that a model's options are chosen on, with their evidence gathered once, so that a
 * trial runs only the CRF. */
#ifndef SEG_TRAIN_TUNING_SET_H
#define SEG_TRAIN_TUNING_SET_H

#include "core/base/samples.h"
#include "core/segment/model.h"
#include "core/tune/evaluation.h"

typedef struct {
    seg_labeller all;
    seg_labeller unseen; /* without the training images, for scores that may be reported */
    seg_image guide;     /* the first image, as the CRF sees it */
} seg_tuning_set;

/* Takes an even spread of `validation`, into the context's arena. If most repeat a scene, up to
 * half give way to images of `training`, which may be nullptr. All are at the working size. */
seg_status seg_gather_tuning_set(seg_context *context, const seg_model *model,
                                 const seg_samples *validation, const seg_samples *training,
                                 const seg_progress *progress, seg_tuning_set *set);

#endif
