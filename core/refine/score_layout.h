/* Which axis of a user's scores is which. */
#ifndef SEG_REFINE_SCORE_LAYOUT_H
#define SEG_REFINE_SCORE_LAYOUT_H

#include "core/base/array.h"
#include "core/base/options.h"

extern const seg_option seg_option_layout;

/* Gives `scores` the four axes that `guide` has from seg_arrange_guide, without reading data. The
 * layout that matches the guide's size wins, then the one that matches its aspect ratio to within
 * one score pixel; otherwise the option `layout` must say. Swapped width and height are refused. */
seg_status seg_arrange_scores(seg_context *context, const char *name, const seg_array *scores,
                              const seg_array *guide, bool is_volume, const seg_options *options,
                              seg_array *arranged);

/* Whether either layout has the guide's size or aspect ratio. */
bool seg_scores_fit(const seg_array *scores, const seg_array *guide, bool is_volume);

#endif
