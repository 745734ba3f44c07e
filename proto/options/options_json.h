/* Options to and from JSON. A list stands for "1,2,3", and a list of lists for "1,2;3,4". */
#ifndef SEG_OPTIONS_OPTIONS_JSON_H
#define SEG_OPTIONS_OPTIONS_JSON_H

#include <jansson.h>

#include "core/base/array.h"
#include "core/base/options.h"

/* Sets each member of an object, which may also hold a "format_version". */
seg_status seg_options_from_json(seg_context *context, const json_t *object, seg_options *options);

typedef enum {
    SEG_OPTIONS_KNOWN, /* all that are in effect */
    SEG_OPTIONS_GIVEN, /* without the fallbacks */
} seg_options_selection;

/* An object, as a new reference, or nullptr when out of memory. */
json_t *seg_options_to_json(const seg_options *options, seg_options_selection selection);

/* A known value, as a new reference, or nullptr when out of memory. */
json_t *seg_value_to_json(const seg_value *value);

#endif
