/* An option is declared once, beside the code that reads it. A table is a nullptr-ended list of
 * declarations, and drives validation, --help and the OpenAPI document for every interface. */
#ifndef SEG_BASE_OPTIONS_H
#define SEG_BASE_OPTIONS_H

#include "core/base/context.h"

typedef enum {
    SEG_OPTION_BOOLEAN,
    SEG_OPTION_INTEGER,
    SEG_OPTION_NUMBER,
    SEG_OPTION_NUMBERS, /* "1,2,3", or rows of equal length: "1,2;3,4" */
    SEG_OPTION_CHOICE,
    SEG_OPTION_TEXT,
} seg_option_type;

typedef struct {
    const char *name;
    seg_option_type type;
    double minimum, maximum;    /* of every number, inclusive */
    const char *const *choices; /* nullptr-ended */
    const char *fallback; /* the default as text; nullptr if there is none, or it is computed */
    const char *help;
} seg_option;

typedef struct {
    const seg_option *option;
    bool known;    /* it has a value, if only the fallback */
    bool given;    /* it was set, by the user or by a default computed for them */
    double number; /* a boolean's 0 or 1, a choice's index, the first of several numbers */
    const double *numbers;
    size_t count, rows; /* of `numbers` */
    const char *text;   /* of a choice or text */
} seg_value;

/* One value for each option of a table, in its order. */
typedef struct {
    seg_value *values;
    size_t count;
} seg_options;

/* Every option starts at its fallback. The values live in the context's arena. */
seg_status seg_options_create(seg_context *context, const seg_option *const *table,
                              seg_options *options);

/* A copy that can be changed without changing `source`. */
seg_status seg_options_copy(seg_context *context, const seg_options *source, seg_options *copy);

/* Parses and checks a user's value. Dashes in `name` count as underscores, and an unknown name
 * fails with the nearest known one. A later value replaces an earlier one. */
seg_status seg_options_set(seg_context *context, seg_options *options, const char *name,
                           const char *text);

/* Sets a computed value, copying `numbers`. It is not checked against the option's range. */
seg_status seg_options_set_numbers(seg_context *context, seg_options *options,
                                   const seg_option *option, const double *numbers, size_t count,
                                   size_t rows);

/* Sets a computed number unless a value was given, so that answers list what was in effect. */
seg_status seg_options_suggest(seg_context *context, seg_options *options, const seg_option *option,
                               double number);

/* Takes from `defaults`, which must outlive `options`, each value given there but not here. */
void seg_options_inherit(seg_options *options, const seg_options *defaults);

/* nullptr if the table has no option of this name. */
const seg_option *seg_options_find(const seg_options *options, const char *name);

/* Never nullptr: an option outside the table has a value that is not known, and reads as 0. */
const seg_value *seg_options_get(const seg_options *options, const seg_option *option);

static inline double seg_options_number(const seg_options *options, const seg_option *option)
{
    return seg_options_get(options, option)->number;
}

/* Also reads a boolean, or a choice's index. */
static inline int seg_options_integer(const seg_options *options, const seg_option *option)
{
    return (int)seg_options_number(options, option);
}

/* nullptr when it has no value. */
static inline const char *seg_options_text(const seg_options *options, const seg_option *option)
{
    return seg_options_get(options, option)->text;
}

#endif
