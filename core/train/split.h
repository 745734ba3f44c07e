/* Validation data, for those who give none. */
#ifndef SEG_TRAIN_SPLIT_H
#define SEG_TRAIN_SPLIT_H

#include "core/train/inventory.h"

typedef enum { SEG_VALIDATION_GIVEN, SEG_VALIDATION_IMAGES, SEG_VALIDATION_TILES } seg_held_out;

extern const char *const seg_held_out_names[];

typedef struct {
    seg_samples training, validation;
    seg_held_out held_out;
} seg_split;

/* Holds out some of `all`, which are the inventory's samples and must outlive the split: runs of
 * images, so that video frames stay together, or tiles of each image when there are too few to
 * spare one. No class is lost to training, and images without any label are left out. */
seg_status seg_split_samples(seg_context *context, const seg_samples *all,
                             const seg_inventory *inventory, seg_split *split);

#endif
