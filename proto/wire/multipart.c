#include "proto/wire/multipart.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "core/base/numbers.h"

enum { LONGEST_HEADERS = 8192, LONGEST_NAME = 100, SCAN_BLOCK = 256 };

static bool starts_with(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

/* The value that follows `key`, such as "name=", among the parameters on a header's line. */
static const char *find_parameter(const char *header, const char *key, int *length)
{
    const char *cursor = header + strcspn(header, ";\r");
    while (*cursor == ';') {
        const char *parameter = cursor + 1 + strspn(cursor + 1, " \t");
        const char *value = parameter + strcspn(parameter, "=;\r");
        value += *value == '=';
        const bool quoted = *value == '"';
        value += quoted;
        *length = (int)strcspn(value, quoted ? "\"\r" : "; \t\r");
        if (starts_with(parameter, key)) {
            return value;
        }
        cursor = value + *length + strcspn(value + *length, ";\r");
    }
    return nullptr;
}

bool seg_is_multipart(const char *content_type)
{
    int length = 0;
    return content_type && starts_with(content_type, "multipart/") &&
           find_parameter(content_type, "boundary=", &length);
}

seg_status seg_multipart_begin(seg_context *context, const char *content_type, uint8_t *buffer,
                               seg_multipart *form)
{
    int length = 0;
    const char *boundary = find_parameter(content_type, "boundary=", &length);
    if (!boundary || length == 0 || length > SEG_LONGEST_BOUNDARY) {
        return seg_fail(context, SEG_INVALID,
                        "the multipart boundary in Content-Type must have 1 to %d characters",
                        SEG_LONGEST_BOUNDARY);
    }
    /* With a line break before the body, the first delimiter looks like the others. */
    *form = (seg_multipart){.cursor = buffer, .end = mempcpy(buffer, "\r\n", 2)};
    snprintf(form->delimiter, sizeof form->delimiter, "\r\n--%.*s", length, boundary);
    return SEG_OK;
}

/* A fixed count and no early exit let the compiler use vectors. */
static bool block_may_open_delimiter(const uint8_t *block)
{
    uint8_t found = 0;
    for (size_t index = 0; index < SCAN_BLOCK; index++) {
        found |= (block[index] == '\r') & (block[index + 3] == '-');
    }
    return found;
}

/* memmem alone took a quarter of a large upload's time. */
static uint8_t *find_delimiter(const seg_multipart *form, size_t length)
{
    uint8_t *block = form->cursor;
    for (; (size_t)(form->end - block) >= SCAN_BLOCK + length; block += SCAN_BLOCK) {
        uint8_t *found = block_may_open_delimiter(block)
                             ? memmem(block, SCAN_BLOCK + length, form->delimiter, length)
                             : nullptr;
        if (found) {
            return found;
        }
    }
    return memmem(block, (size_t)(form->end - block), form->delimiter, length);
}

/* Ends the open field, or the preamble, if the next delimiter has arrived. */
static void scan_content(seg_multipart *form)
{
    const size_t length = strlen(form->delimiter);
    const size_t available = (size_t)(form->end - form->cursor);
    uint8_t *delimiter = find_delimiter(form, length);
    if (!delimiter) {
        form->cursor = form->end - SEG_MIN(available, length - 1);
        return;
    }
    if (form->count > 0) {
        seg_bytes *value = &form->fields[form->count - 1].value;
        value->size = (size_t)(delimiter - value->data);
    }
    form->cursor = delimiter + length;
    form->state = SEG_MULTIPART_HEADERS;
}

static seg_status name_field(seg_context *context, const char *headers, seg_form_field *field)
{
    static const char wanted[] = "\r\ncontent-disposition:";
    const char *line = strcasestr(headers, wanted);
    int length = 0;
    const char *name = line ? find_parameter(line + strlen(wanted), "name=", &length) : nullptr;
    if (!name) {
        return seg_fail(context, SEG_INVALID,
                        "a multipart field has no name: it needs a header such as "
                        "Content-Disposition: form-data; name=\"image\"");
    }
    field->name = seg_format(context, "%.*s", SEG_MIN(length, LONGEST_NAME), name);
    field->is_file = find_parameter(line + strlen(wanted), "filename=", &length) != nullptr;
    return field->name ? SEG_OK : SEG_NO_MEMORY;
}

/* Opens a field, if its headers have all arrived. */
static seg_status scan_headers(seg_context *context, seg_multipart *form)
{
    const size_t available = (size_t)(form->end - form->cursor);
    if (available >= 2 && memcmp(form->cursor, "--", 2) == 0) {
        form->state = SEG_MULTIPART_ENDED;
        return SEG_OK;
    }
    uint8_t *blank = memmem(form->cursor, SEG_MIN(available, LONGEST_HEADERS), "\r\n\r\n", 4);
    if (!blank) {
        return available < LONGEST_HEADERS
                   ? SEG_OK
                   : seg_fail(context, SEG_INVALID,
                              "a multipart field's headers do not end within %d bytes",
                              LONGEST_HEADERS);
    }
    if (form->count == SEG_MAX_FORM_FIELDS) {
        return seg_fail(context, SEG_INVALID, "the multipart body has more than %d fields",
                        SEG_MAX_FORM_FIELDS);
    }
    *blank = '\0';
    seg_form_field *field = &form->fields[form->count++];
    SEG_TRY(name_field(context, (const char *)form->cursor, field));

    /* Only the rest of the latest chunk has to move. */
    uint8_t *content = blank + 4;
    const size_t shift = -(uintptr_t)content % SEG_ALIGNMENT;
    field->value.data = form->cursor =
        memmove(content + shift, content, (size_t)(form->end - content));
    form->end += shift;
    form->state = SEG_MULTIPART_CONTENT;
    return SEG_OK;
}

seg_status seg_multipart_append(seg_context *context, seg_multipart *form, seg_bytes chunk)
{
    form->end = mempcpy(form->end, chunk.data, chunk.size);
    while (form->state != SEG_MULTIPART_ENDED) {
        const unsigned before = form->state;
        if (form->state == SEG_MULTIPART_CONTENT) {
            scan_content(form);
        } else {
            SEG_TRY(scan_headers(context, form));
        }
        if (form->state == before) {
            break;
        }
    }
    return SEG_OK;
}

seg_status seg_multipart_end(seg_context *context, const seg_multipart *form)
{
    if (form->state == SEG_MULTIPART_ENDED) {
        return SEG_OK;
    }
    return seg_fail(context, SEG_INVALID,
                    form->count > 0 ? "the multipart body stops before its closing boundary '%s--'"
                                    : "the multipart body has no field after a boundary '%s', "
                                      "which its Content-Type names",
                    form->delimiter + strlen("\r\n"));
}
