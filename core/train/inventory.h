/* One look at every sample, for the decisions that come before training. */
#ifndef SEG_TRAIN_INVENTORY_H
#define SEG_TRAIN_INVENTORY_H

#include "core/base/progress.h"
#include "core/base/samples.h"

enum { SEG_LAYOUT_SIDE = 4, SEG_LAYOUT_CELLS = SEG_LAYOUT_SIDE * SEG_LAYOUT_SIDE };

typedef struct {
    seg_image shape;      /* without pixels */
    float *layout;        /* for each cell of a coarse grid, the share of each class */
    uint64_t fingerprint; /* of its pixels and labels */
} seg_sample_facts;

typedef struct {
    const seg_samples *samples;
    int classes;
    seg_sample_facts *facts;
} seg_inventory;

/* The inventory lives in the context's arena. `progress` may be nullptr. */
seg_status seg_take_inventory(seg_context *context, const seg_samples *samples, int classes,
                              const seg_progress *progress, seg_inventory *inventory);

bool seg_sample_has_class(const seg_inventory *inventory, size_t index, int class_id);
bool seg_sample_is_labelled(const seg_inventory *inventory, size_t index);
size_t seg_count_samples_with(const seg_inventory *inventory, int class_id);

/* The share of a sample's pixels that are labelled, on average over those that have any. */
double seg_labelled_share(const seg_inventory *inventory);

/* Continues `hash` over the bytes. It tells accidents apart, not forgeries. */
uint64_t seg_fingerprint(uint64_t hash, const void *data, size_t size);

/* Changes if any pixel or label does. */
uint64_t seg_inventory_fingerprint(const seg_inventory *inventory);

#endif
