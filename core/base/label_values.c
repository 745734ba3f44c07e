#include "core/base/label_values.h"

#include <stdio.h>
#include <string.h>

#include "core/base/array_runs.h"

enum {
    VALUE_COUNT = UINT8_MAX + 1,
    SMALL_CLASS_LIMIT = 64,  /* below the grey levels that people paint with */
    DENSE_CLASS_LIMIT = 224, /* soft edges reach beyond this */
    SOFT_VALUES = 16,        /* the fewest that can make a soft edge */
    LISTED_VALUES = 8,
    LIST_SIZE = 64,
};

const seg_option seg_option_ignore = {
    .name = "ignore",
    .type = SEG_OPTION_NUMBERS,
    .minimum = INT32_MIN,
    .maximum = UINT32_MAX,
    .help = "The value, or values, of unlabelled pixels in a mask.",
};

bool seg_is_ignored(const seg_value *ignore, double value)
{
    for (size_t index = 0; ignore && index < ignore->count; index++) {
        if (ignore->numbers[index] == value) {
            return true;
        }
    }
    return false;
}

static bool is_byte(double value)
{
    return value >= 0 && value <= UINT8_MAX && value == (int)value;
}

static seg_status refuse_value(seg_context *context, double value)
{
    if (value >= INT32_MIN && value <= UINT32_MAX && value == (double)(int64_t)value) {
        return seg_fail(context, SEG_INVALID,
                        "the label %.0f is outside 0 to 255; if it marks unlabelled pixels, give "
                        "it as the option 'ignore' (--ignore %.0f); a 16-bit mask of the "
                        "foreground goes in 'probabilities'",
                        value, value);
    }
    return seg_fail(context, SEG_INVALID,
                    "the label %g is not a whole number; a soft mask goes in 'probabilities'",
                    value);
}

/* The usual case of scan_values, a word at a time. */
static void scan_bytes(const uint8_t *bytes, size_t count, bool *seen, const uint8_t *table,
                       uint8_t *classes)
{
    const uint64_t every_byte = UINT64_MAX / UINT8_MAX;
    for (size_t at = 0; at < count; at += sizeof every_byte) {
        const uint64_t same = bytes[at] * every_byte;
        if (count - at >= sizeof same && !memcmp(bytes + at, &same, sizeof same)) {
            seen[bytes[at]] = true;
            if (classes) {
                memset(classes + at, table[bytes[at]], sizeof same);
            }
            continue;
        }
        for (size_t index = at; index < count && index < at + sizeof same; index++) {
            seen[bytes[index]] = true;
            if (classes) {
                classes[index] = table[bytes[index]];
            }
        }
    }
}

/* Marks in `seen` each value from 0 to 255 that occurs and, unless `classes` is nullptr, writes its
 * entry in `table` there. */
static seg_status scan_values(seg_context *context, const seg_array *values,
                              const seg_value *ignore, bool *seen, const uint8_t *table,
                              uint8_t *classes)
{
    const seg_runs runs = seg_array_runs(values);
    if (values->type == SEG_UINT8 && runs.count == 1 && runs.stride == 1) {
        scan_bytes(values->data, runs.length, seen, table, classes);
        return SEG_OK;
    }
    double last_ignored = 0; /* spares most searches of a long list */
    for (size_t run = 0; run < runs.count; run++) {
        ptrdiff_t offset = seg_run_start(values, &runs, run);
        for (size_t step = 0; step < runs.length; step++, offset += runs.stride) {
            const double value = seg_element(values->data, values->type, offset);
            if (is_byte(value)) {
                seen[(int)value] = true;
            } else if (value == last_ignored || seg_is_ignored(ignore, value)) {
                last_ignored = value;
            } else {
                return refuse_value(context, value);
            }
            if (classes) {
                *classes++ = is_byte(value) ? table[(int)value] : SEG_UNLABELLED;
            }
        }
    }
    return SEG_OK;
}

/* Where classes meet, the value changes once. Across a soft edge it goes on changing the same way
 * from pixel to pixel, which in noise only a third of the changes do. */
static bool has_ramps(const seg_array *values)
{
    const seg_runs runs = seg_array_runs(values);
    size_t changes = 0, rises = 0, falls = 0;
    for (size_t run = 0; run < runs.count; run++) {
        ptrdiff_t offset = seg_run_start(values, &runs, run);
        double last = seg_element(values->data, values->type, offset), last_change = 0;
        for (size_t step = 0; step < runs.length; step++, offset += runs.stride) {
            const double value = seg_element(values->data, values->type, offset);
            changes += value != last;
            rises += value > last && last_change > 0;
            falls += value < last && last_change < 0;
            last_change = value - last;
            last = value;
        }
    }
    return rises > 0 && falls > 0 && 2 * (rises + falls) > changes;
}

seg_status seg_count_label_values(seg_context *context, const seg_array *values,
                                  const seg_value *ignore, seg_label_census *census)
{
    SEG_TRY(scan_values(context, values, ignore, census->seen, nullptr, nullptr));
    int grey_levels = 0;
    for (int value = 0; value < VALUE_COUNT; value++) {
        census->seen[value] = census->seen[value] && !seg_is_ignored(ignore, value);
        grey_levels += census->seen[value] && value >= SMALL_CLASS_LIMIT;
    }
    census->soft = census->soft || (grey_levels >= SOFT_VALUES && has_ramps(values));
    return SEG_OK;
}

static seg_status refuse_beyond(seg_context *context, int value, int class_count)
{
    return seg_fail(
        context, SEG_INVALID,
        "the label %d is beyond the %d classes (0 to %d); if it marks unlabelled "
        "pixels, give it as the option 'ignore' (--ignore %d); a soft mask goes in 'probabilities'",
        value, class_count, class_count - 1, value);
}

static seg_status refuse_grey_levels(seg_context *context, const seg_label_census *census)
{
    char list[LIST_SIZE] = "";
    int listed = 0;
    for (int value = 0; value < UINT8_MAX && listed <= LISTED_VALUES; value++) {
        if (census->seen[value]) {
            const size_t length = strlen(list);
            snprintf(list + length, sizeof list - length,
                     listed++ < LISTED_VALUES ? "%d, " : "..., ", value);
        }
    }
    return seg_fail(context, SEG_INVALID,
                    "the labels hold %s255, which look like grey levels, so 255 may be foreground "
                    "or unlabelled; give the value of unlabelled pixels as the option 'ignore' "
                    "(--ignore N), or send a soft mask as 'probabilities'",
                    list);
}

seg_status seg_decide_label_rule(seg_context *context, const seg_label_census *census,
                                 int class_count, seg_label_rule *rule)
{
    int highest = 0;
    int distinct = 0;
    for (int value = 0; value < UINT8_MAX; value++) {
        highest = census->seen[value] ? value : highest;
        distinct += census->seen[value];
    }
    const bool white = census->seen[UINT8_MAX];
    const bool numbered = highest < SMALL_CLASS_LIMIT || highest < class_count ||
                          (highest < DENSE_CLASS_LIMIT && 2 * distinct > highest);
    if (white && !numbered) {
        return refuse_grey_levels(context, census);
    }
    if (census->soft && class_count == 0) {
        return seg_fail(context, SEG_INVALID,
                        "the labels rise smoothly to %d, like a soft mask and not like classes; "
                        "send it as 'probabilities', or threshold it ('ignore' cannot help)",
                        highest);
    }
    rule->binary = white && highest == 0;
    highest += rule->binary;
    rule->class_count = class_count > 0 ? class_count : highest + 1;
    if (highest >= rule->class_count) {
        return refuse_beyond(context, rule->binary ? UINT8_MAX : highest, class_count);
    }
    return SEG_OK;
}

seg_status seg_apply_label_rule(seg_context *context, const seg_array *values,
                                const seg_value *ignore, seg_label_rule rule, uint8_t *classes)
{
    uint8_t table[VALUE_COUNT];
    for (int value = 0; value < VALUE_COUNT; value++) {
        const int class_id = rule.binary && value == UINT8_MAX ? 1 : value;
        table[value] = seg_is_ignored(ignore, value) ? SEG_UNLABELLED : class_id;
    }
    bool seen[VALUE_COUNT] = {0};
    SEG_TRY(scan_values(context, values, ignore, seen, table, classes));
    for (int value = 0; value < VALUE_COUNT; value++) {
        if (seen[value] && table[value] != SEG_UNLABELLED && table[value] >= rule.class_count) {
            return refuse_beyond(context, value, rule.class_count);
        }
    }
    return SEG_OK;
}

seg_status seg_interpret_mask(seg_context *context, const seg_array *values,
                              const seg_value *ignore, uint8_t *classes, int *class_count)
{
    seg_label_census census = {0};
    seg_label_rule rule;
    SEG_TRY(seg_count_label_values(context, values, ignore, &census));
    SEG_TRY(seg_decide_label_rule(context, &census, 0, &rule));
    *class_count = rule.class_count;
    return seg_apply_label_rule(context, values, ignore, rule, classes);
}
