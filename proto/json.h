/* Jansson, tied to the context's arena and errors. */
#ifndef SEG_PROTO_JSON_H
#define SEG_PROTO_JSON_H

#include <jansson.h>

#include "core/base/array.h"
#include "core/base/context.h"

/* The arena takes over the reference. nullptr counts as a failed allocation. */
seg_status seg_json_adopt(seg_context *context, json_t *value);

/* The value belongs to the arena. Duplicate keys are refused. */
seg_status seg_json_parse(seg_context *context, seg_bytes text, json_t **value);

seg_status seg_read_json_file(seg_context *context, const char *path, json_t **value);

/* Text in the arena, ended by a newline and, beyond its size, a NUL. `flags` are Jansson's, such
 * as JSON_INDENT(2), JSON_COMPACT or JSON_REAL_PRECISION(7). */
seg_status seg_json_dump(seg_context *context, const json_t *value, size_t flags, seg_bytes *text);

/* These return a new reference, or nullptr when out of memory, which json_pack's "o",
 * json_object_set_new and json_array_append_new all turn into their own failure. */
json_t *seg_json_text(const char *text); /* any bytes: unless UTF-8, non-ASCII becomes '?' */
json_t *seg_json_number(double number);  /* an integer if whole, null if not finite */

/* For building in one expression. Each takes over both references, and returns the container, or
 * nullptr if either was nullptr or memory ran out. */
json_t *seg_json_append(json_t *list, json_t *value);
json_t *seg_json_with(json_t *object, const char *key, json_t *value);

/* Sets `key`, taking over the reference to `value`, which is nullptr if allocation failed. */
seg_status seg_json_set(seg_context *context, json_t *object, const char *key, json_t *value);

#endif
