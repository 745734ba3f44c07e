/* JSON with its bulky values left as text. Jansson would read a large base64 string or list of
 * numbers slowly, and into many times its size of memory that no budget counts. */
#ifndef SEG_WIRE_OUTLINE_H
#define SEG_WIRE_OUTLINE_H

#include <jansson.h>

#include "core/base/array.h"
#include "core/base/context.h"
#include "proto/wire/span.h"

enum { SEG_MAX_BULKY_VALUES = 16 };

typedef struct {
    json_t *root; /* an object, owned by the arena; a bulky value is an index into `spans` */
    seg_span spans[SEG_MAX_BULKY_VALUES];
    int count;
} seg_outline;

/* Whether the text starts as a JSON object or list does. */
bool seg_looks_like_json(seg_span text);

/* The bulky values are those of the nullptr-ended `keys`, in objects at `depth`; the root is at 1.
 * They are not checked. What remains must be small. */
seg_status seg_outline_parse(seg_context *context, seg_span text, const char *const *keys,
                             int depth, seg_outline *outline);

/* The text of a bulky member, with its quotes or brackets. Empty if `member` is nullptr or null. */
seg_span seg_outline_span(const seg_outline *outline, const json_t *member);

#endif
