/* Files inside JSON. */
#ifndef SEG_WIRE_BASE64_H
#define SEG_WIRE_BASE64_H

#include "proto/wire/outline.h"

/* A new reference to a string, or nullptr when out of memory. */
json_t *seg_json_base64(seg_bytes bytes);

/* Decodes a bulky JSON string, or a list of one, in place. It may be a data: URL, use either
 * alphabet, and have line breaks or no padding. So that the bytes are aligned for any element, they
 * may start on the seven before the span: its key, which must have at least four letters. */
seg_status seg_decode_base64(seg_context *context, const char *name, seg_span span,
                             seg_bytes *bytes);

#endif
