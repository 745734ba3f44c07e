/* The state of a training run, and one step of it. */
#ifndef SEG_NET_TRAINER_H
#define SEG_NET_TRAINER_H

#include "core/net/crops.h"
#include "core/net/optimiser.h"
#include "core/net/train.h"

enum { SEG_SHARDS = 4 };

typedef struct seg_trainer_slot seg_trainer_slot;

typedef struct {
    const seg_net_training *training;
    seg_survey survey;
    seg_network network;
    seg_plan plan;
    seg_cropping cropping;
    seg_optimiser optimiser; /* its step is the next to take */
    float class_weights[SEG_MAX_CLASSES];
    seg_lesson lessons[SEG_SHARDS];
    float losses[SEG_SHARDS];
    seg_trainer_slot *slots;
} seg_trainer;

/* It lives in the arena, and points into itself. */
seg_status seg_trainer_start(seg_context *context, const seg_net_training *training,
                             seg_trainer *trainer);

/* A step depends only on the settings, its number, the parameters and the optimiser's arrays. */
seg_status seg_trainer_step(seg_context *context, seg_trainer *trainer, float *loss);

#endif
