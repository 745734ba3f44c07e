/* The input that a set of samples calls for, and the samples as that input makes them. */
#ifndef SEG_TRAIN_FITTING_H
#define SEG_TRAIN_FITTING_H

#include "core/segment/input.h"
#include "core/train/inventory.h"

typedef enum { SEG_SCALE_AUTO, SEG_SCALE_RESCALE, SEG_SCALE_KEEP } seg_scale;

/* Whether position says something about the label. */
bool seg_holds_scenes(const seg_inventory *inventory);

/* The input that suits all the samples. Left to itself it rescales scenes. `bands` is 0 for the
 * most that a sample has. */
seg_status seg_choose_input(seg_context *context, const seg_inventory *inventory, seg_scale scale,
                            int bands, seg_input *input);

/* Each load of `fitted` loads from `source`, and converts. Both arguments must outlive it. */
seg_status seg_fit_samples(seg_context *context, const seg_samples *source, const seg_input *input,
                           seg_samples *fitted);

#endif
