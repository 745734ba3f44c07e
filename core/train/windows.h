/* Large images as windows, so that validating on them takes little memory and sees them all. */
#ifndef SEG_TRAIN_WINDOWS_H
#define SEG_TRAIN_WINDOWS_H

#include "core/base/samples.h"
#include "core/image/box.h"

/* Whether any pixel inside the box is labelled. */
bool seg_has_labels(const seg_labels *labels, seg_box box);

/* Replaces each sample of more than `most_pixels` by those of its windows that have labels. They
 * tile it, at most `side` pixels each way, and keep its name. The very first is always kept, so
 * that the set is never empty. */
seg_status seg_cut_into_windows(seg_context *context, size_t most_pixels, int side,
                                seg_samples *samples);

#endif
