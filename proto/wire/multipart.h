/* multipart/form-data (RFC 7578), parsed as it arrives. Each byte is copied once, is scanned while
 * it is in the cache, and lands so that its field is aligned: an array is then used in place. */
#ifndef SEG_WIRE_MULTIPART_H
#define SEG_WIRE_MULTIPART_H

#include "core/base/array.h"
#include "core/base/context.h"

enum {
    SEG_MAX_FORM_FIELDS = 64,
    SEG_LONGEST_BOUNDARY = 70,
    /* What the buffer needs beyond the size of the body. */
    SEG_MULTIPART_SLACK = (SEG_MAX_FORM_FIELDS + 1) * SEG_ALIGNMENT,
};

typedef struct {
    const char *name;
    seg_bytes value;
    bool is_file;
} seg_form_field;

typedef struct {
    seg_form_field fields[SEG_MAX_FORM_FIELDS];
    int count;

    enum { SEG_MULTIPART_CONTENT, SEG_MULTIPART_HEADERS, SEG_MULTIPART_ENDED } state;
    char delimiter[sizeof "\r\n--" + SEG_LONGEST_BOUNDARY];
    uint8_t *cursor, *end; /* of the bytes that are not yet parsed */
} seg_multipart;

/* Whether the Content-Type, which may be nullptr, is multipart and names a boundary. */
bool seg_is_multipart(const char *content_type);

/* `buffer` is aligned to SEG_ALIGNMENT, and will hold the fields' values. */
seg_status seg_multipart_begin(seg_context *context, const char *content_type, uint8_t *buffer,
                               seg_multipart *form);

/* The result does not depend on how the body is cut into chunks. */
seg_status seg_multipart_append(seg_context *context, seg_multipart *form, seg_bytes chunk);

/* Fails if the body stopped short. */
seg_status seg_multipart_end(seg_context *context, const seg_multipart *form);

#endif
