#include "core/base/options.h"

#include <limits.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/option_value.h"

enum { LONGEST_NAME = 40 };

/* Levenshtein's distance, over the first LONGEST_NAME letters of `typed`. */
static int edit_distance(const char *typed, const char *name)
{
    const int length = (int)strnlen(typed, LONGEST_NAME);
    int row[LONGEST_NAME + 1];
    for (int column = 0; column <= length; column++) {
        row[column] = column;
    }
    for (; *name; name++) {
        int diagonal = row[0]++;
        for (int column = 1; column <= length; column++) {
            const int letter = typed[column - 1] == '-' ? '_' : typed[column - 1];
            const int replaced = diagonal + (letter != *name);
            diagonal = row[column];
            row[column] = SEG_MIN(replaced, SEG_MIN(row[column], row[column - 1]) + 1);
        }
    }
    return row[length];
}

static const seg_option *nearest_option(const seg_options *options, const char *name, int *distance)
{
    const seg_option *nearest = nullptr;
    *distance = INT_MAX;
    for (size_t index = 0; index < options->count; index++) {
        const seg_option *option = options->values[index].option;
        const int candidate = edit_distance(name, option->name);
        if (candidate < *distance) {
            *distance = candidate;
            nearest = option;
        }
    }
    return nearest;
}

static seg_value *value_of(const seg_options *options, const seg_option *option)
{
    for (size_t index = 0; index < options->count; index++) {
        if (options->values[index].option == option) {
            return &options->values[index];
        }
    }
    return nullptr;
}

seg_status seg_options_create(seg_context *context, const seg_option *const *table,
                              seg_options *options)
{
    *options = (seg_options){0};
    while (table[options->count]) {
        options->count++;
    }
    options->values = seg_allocate(context, options->count, sizeof *options->values);
    if (!options->values) {
        return SEG_NO_MEMORY;
    }
    for (size_t index = 0; index < options->count; index++) {
        const seg_option *option = table[index];
        options->values[index] = (seg_value){.option = option};
        if (option->fallback) {
            SEG_TRY(seg_parse_value(context, option, option->fallback, &options->values[index]));
        }
    }
    return SEG_OK;
}

seg_status seg_options_copy(seg_context *context, const seg_options *source, seg_options *copy)
{
    copy->values = seg_duplicate(context, source->values, source->count, sizeof *source->values);
    copy->count = source->count;
    return copy->values ? SEG_OK : SEG_NO_MEMORY;
}

seg_status seg_options_set(seg_context *context, seg_options *options, const char *name,
                           const char *text)
{
    int distance = 0;
    const seg_option *option = nearest_option(options, name, &distance);
    if (distance > 0) {
        return seg_fail(context, SEG_INVALID, "there is no option '%.60s'; the nearest is '%s'",
                        name, option ? option->name : "none");
    }
    seg_value value;
    SEG_TRY(seg_parse_value(context, option, text, &value));
    value.given = true;
    *value_of(options, option) = value;
    return SEG_OK;
}

seg_status seg_options_set_numbers(seg_context *context, seg_options *options,
                                   const seg_option *option, const double *numbers, size_t count,
                                   size_t rows)
{
    seg_value *value = value_of(options, option);
    if (!value) {
        return seg_fail(context, SEG_FAILED, "option '%s' is not in this table", option->name);
    }
    const double *copy = seg_duplicate(context, numbers, count, sizeof *numbers);
    if (!copy) {
        return SEG_NO_MEMORY;
    }
    *value = (seg_value){.option = option,
                         .known = true,
                         .given = true,
                         .number = copy[0],
                         .numbers = copy,
                         .count = count,
                         .rows = rows,
                         .text = option->choices ? option->choices[(int)copy[0]] : nullptr};
    return SEG_OK;
}

seg_status seg_options_suggest(seg_context *context, seg_options *options, const seg_option *option,
                               double number)
{
    if (seg_options_get(options, option)->given) {
        return SEG_OK;
    }
    return seg_options_set_numbers(context, options, option, &number, 1, 1);
}

void seg_options_inherit(seg_options *options, const seg_options *defaults)
{
    for (size_t index = 0; index < options->count; index++) {
        seg_value *value = &options->values[index];
        const seg_value *inherited = seg_options_get(defaults, value->option);
        if (!value->given && inherited->given) {
            *value = *inherited;
        }
    }
}

const seg_option *seg_options_find(const seg_options *options, const char *name)
{
    int distance = 0;
    const seg_option *nearest = nearest_option(options, name, &distance);
    return distance == 0 ? nearest : nullptr;
}

const seg_value *seg_options_get(const seg_options *options, const seg_option *option)
{
    static const seg_value absent;
    const seg_value *value = value_of(options, option);
    return value ? value : &absent;
}
