/* A result as a PNG to look at. Its `classes` is not nullptr. */
#ifndef SEG_RESULTS_PICTURES_H
#define SEG_RESULTS_PICTURES_H

#include "proto/results/result.h"

/* The palette PNG, whose indices are the classes. Reads only the labels and classes,
 * which here may be nullptr. */
seg_status seg_encode_mask(seg_context *context, const seg_result *result, seg_bytes *png);

/* The image, half covered by the classes' colours. */
seg_status seg_encode_overlay(seg_context *context, const seg_result *result, seg_bytes *png);

/* Black where the class is certain, and white where it is no likelier than chance. */
seg_status seg_encode_uncertainty(seg_context *context, const seg_result *result, seg_bytes *png);

/* The image with the result's alpha. */
seg_status seg_encode_rgba(seg_context *context, const seg_result *result, seg_bytes *png);

#endif
