#include "proto/options/options_json.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/json.h"

#define VERSION_KEY "format_version"

enum { FORMAT_VERSION = 1, NUMBER_SIZE = 32 };

/* The shortest of the usual precisions that reads back exactly, since messages quote it. */
static char *write_number(char *text, double number)
{
    int length = snprintf(text, NUMBER_SIZE, "%.15g", number);
    if (strtod(text, nullptr) != number) {
        length = snprintf(text, NUMBER_SIZE, "%.17g", number);
    }
    return text + length;
}

/* Writes a number, or a list of them, and then `end`. nullptr if `row` is neither. */
static char *write_row(char *text, const json_t *row, char end)
{
    const size_t count = json_is_array(row) ? json_array_size(row) : 1;
    for (size_t index = 0; index < count; index++) {
        const json_t *number = json_is_array(row) ? json_array_get(row, index) : row;
        if (!json_is_number(number)) {
            return nullptr;
        }
        text = write_number(text, json_number_value(number));
        *text++ = index + 1 < count ? ',' : end;
    }
    return count > 0 ? text : nullptr;
}

static seg_status numbers_as_text(seg_context *context, const char *name, const json_t *value,
                                  const char **text)
{
    const bool matrix = json_is_array(json_array_get(value, 0));
    const size_t rows = matrix ? json_array_size(value) : 1;
    size_t count = json_array_size(value) + 1;
    for (size_t row = 0; matrix && row < rows; row++) {
        count += json_array_size(json_array_get(value, row));
    }
    char *end = seg_allocate(context, count, NUMBER_SIZE);
    if (!end) {
        return SEG_NO_MEMORY;
    }
    *text = end;
    for (size_t row = 0; end && row < rows; row++) {
        end = write_row(end, matrix ? json_array_get(value, row) : value, row + 1 < rows ? ';' : 0);
    }
    if (!end) {
        return seg_fail(context, SEG_INVALID,
                        "option '%.60s' must be a string, a boolean, a number, or a list or matrix "
                        "of numbers",
                        name);
    }
    return SEG_OK;
}

/* Sets one option, with the checks of seg_options_set. A null leaves it as it is. */
static seg_status set_option(seg_context *context, seg_options *options, const char *name,
                             const json_t *value)
{
    if (json_is_null(value) && seg_options_find(options, name)) {
        return SEG_OK;
    }
    const char *text = json_is_true(value)    ? "true"
                       : json_is_false(value) ? "false"
                       : json_is_null(value)  ? "null"
                                              : json_string_value(value);
    if (!text) {
        SEG_TRY(numbers_as_text(context, name, value, &text));
    }
    return seg_options_set(context, options, name, text);
}

seg_status seg_options_from_json(seg_context *context, const json_t *object, seg_options *options)
{
    if (!json_is_object(object)) {
        return seg_fail(context, SEG_INVALID, "options must be a JSON object of names and values");
    }
    const json_t *version = json_object_get(object, VERSION_KEY);
    if (version && json_number_value(version) != FORMAT_VERSION) {
        return seg_fail(context, SEG_INVALID, "this release reads options whose \"%s\" is %d",
                        VERSION_KEY, FORMAT_VERSION);
    }
    const char *name = nullptr;
    json_t *value = nullptr;
    json_object_foreach((json_t *)object, name, value)
    {
        if (strcmp(name, VERSION_KEY) != 0) {
            SEG_TRY(set_option(context, options, name, value));
        }
    }
    return SEG_OK;
}

/* A list of `count` numbers or, when `columns` is not 0, of as many lists of that length. */
static json_t *list_numbers(const double *numbers, size_t count, size_t columns)
{
    json_t *list = json_array();
    for (size_t index = 0; index < count; index++) {
        json_t *item = columns ? list_numbers(numbers + index * columns, columns, 0)
                               : seg_json_number(numbers[index]);
        list = seg_json_append(list, item);
    }
    return list;
}

json_t *seg_value_to_json(const seg_value *value)
{
    if (value->text) {
        return seg_json_text(value->text);
    }
    if (value->option->type == SEG_OPTION_BOOLEAN) {
        return json_boolean(value->number != 0);
    }
    if (value->rows > 1) {
        return list_numbers(value->numbers, value->rows, value->count / value->rows);
    }
    return value->count > 1 ? list_numbers(value->numbers, value->count, 0)
                            : seg_json_number(value->number);
}

json_t *seg_options_to_json(const seg_options *options, seg_options_selection selection)
{
    json_t *object = json_object();
    for (size_t index = 0; index < options->count; index++) {
        const seg_value *value = &options->values[index];
        if (selection == SEG_OPTIONS_GIVEN ? value->given : value->known) {
            object = seg_json_with(object, value->option->name, seg_value_to_json(value));
        }
    }
    return object;
}
