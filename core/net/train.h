/* Training of the convolutional net, from scratch or from an earlier one. */
#ifndef SEG_NET_TRAIN_H
#define SEG_NET_TRAIN_H

#include "core/base/curve.h"
#include "core/base/progress.h"
#include "core/base/samples.h"
#include "core/base/tensors.h"

typedef struct {
    /* Called now and then, between steps. The tensors last only for the call. */
    seg_status (*save)(seg_context *context, void *data, const seg_tensors *checkpoint);
    void *data;
} seg_net_checkpoints;

typedef struct {
    const seg_samples *samples;    /* at working scale, all with the same bands; loaded often */
    const seg_samples *validation; /* optional; only scored, for the curve */
    int classes;
    int steps;
    uint64_t seed;
    const seg_tensors *initial; /* optional: a net to fine-tune, with the same bands */
    /* With `initial`: each class's number in that net, or -1 if new; nullptr if all are new. */
    const int *initial_classes;
    bool keeps_scaling;        /* with `initial`: its band means and deviations suit these images */
    const seg_tensors *resume; /* optional: a checkpoint of a run with these same settings */
    seg_net_checkpoints checkpoints; /* optional */
    const seg_progress *progress;    /* optional */
} seg_net_training;

/* Adds the tensors that seg_net_open reads. They and the curve live in the context's arena. Neither
 * depends on the number of threads, or on whether the run was resumed. */
seg_status seg_net_train(seg_context *context, const seg_net_training *training,
                         seg_tensors *tensors, seg_curve *curve);

#endif
