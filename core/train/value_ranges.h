/* The range of each band's measurements, without the markers that sensors put among them: values
 * for no data, and hot or dead pixels. */
#ifndef SEG_TRAIN_VALUE_RANGES_H
#define SEG_TRAIN_VALUE_RANGES_H

#include "core/segment/input.h"
#include "core/train/inventory.h"

/* Sets the ranges of an input that has its type and bands, from the samples of that type. */
seg_status seg_measure_ranges(seg_context *context, const seg_inventory *inventory,
                              seg_input *input);

#endif
