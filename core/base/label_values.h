/* What the numbers in label images mean, decided once for a whole set of them. After the ignored
 * values are removed: only 0 and 255 are classes 0 and 1; beside small class numbers, 255 is
 * unlabelled; anything else, such as 0/128/255 or soft edges, is refused. */
#ifndef SEG_BASE_LABEL_VALUES_H
#define SEG_BASE_LABEL_VALUES_H

#include "core/base/array.h"
#include "core/base/options.h"

extern const seg_option seg_option_ignore;

/* The values that occur, but for the ignored ones. It starts zeroed. */
typedef struct {
    bool seen[UINT8_MAX + 1];
    bool soft; /* many values, which rise and fall in ramps rather than in steps */
} seg_label_census;

typedef struct {
    bool binary;     /* 255 is class 1, not unlabelled */
    int class_count; /* as given, or else one more than the highest class that occurs */
} seg_label_rule;

/* In all of these, `values` has any type, shape and order, and `ignore` is the value of
 * seg_option_ignore, or nullptr. */

/* Fails on a value that is neither ignored nor a whole number from 0 to 255. */
seg_status seg_count_label_values(seg_context *context, const seg_array *values,
                                  const seg_value *ignore, seg_label_census *census);

/* `class_count` is 0 when the classes are not known beforehand. */
seg_status seg_decide_label_rule(seg_context *context, const seg_label_census *census,
                                 int class_count, seg_label_rule *rule);

/* Fills `classes`, row-major, with a class below the rule's count or SEG_UNLABELLED. */
seg_status seg_apply_label_rule(seg_context *context, const seg_array *values,
                                const seg_value *ignore, seg_label_rule rule, uint8_t *classes);

/* All three steps, for a mask that stands alone. */
seg_status seg_interpret_mask(seg_context *context, const seg_array *values,
                              const seg_value *ignore, uint8_t *classes, int *class_count);

bool seg_is_ignored(const seg_value *ignore, double value);

#endif
