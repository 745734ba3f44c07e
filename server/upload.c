#include "server/upload.h"

#include <string.h>
#include <strings.h>

#include "core/base/numbers.h"

enum { HUGE_PAGE = 2 * SEG_MEBIBYTE };

static seg_status admit(seg_upload *upload, size_t size)
{
    seg_exchange *exchange = upload->exchange;
    const size_t limit = exchange->server->settings.max_body;
    if (size > limit) {
        return seg_fail(&exchange->context, SEG_TOO_LARGE,
                        "the body has %s%zu bytes, but the limit is %zu MiB (--max-body)",
                        upload->is_chunked ? "at least " : "", size, limit / SEG_MEBIBYTE);
    }
    const size_t bytes = upload->is_chunked ? SEG_ROUND_UP(size + SEG_MULTIPART_SLACK, HUGE_PAGE)
                                            : seg_buffer_capacity(size + SEG_MULTIPART_SLACK);
    if (bytes <= upload->ticket.held) {
        return SEG_OK;
    }
    return seg_check_verdict(
        exchange, seg_admit_upload(&exchange->server->admission, &upload->ticket, bytes), bytes);
}

seg_status seg_upload_begin(seg_exchange *exchange, bool has_tensors, seg_upload *upload)
{
    seg_server *server = exchange->server;
    const char *encoding = seg_exchange_header(exchange, MHD_HTTP_HEADER_CONTENT_ENCODING);
    const char *type = seg_exchange_header(exchange, MHD_HTTP_HEADER_CONTENT_TYPE);
    upload->exchange = exchange;
    upload->is_chunked = exchange->declared_size == SEG_UNKNOWN_SIZE;
    upload->is_form = !has_tensors && seg_is_multipart(type);
    if (encoding && strcasecmp(encoding, "identity") != 0) {
        return seg_refuse(exchange, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
                          "the body has the Content-Encoding '%.20s'; send it uncompressed",
                          encoding);
    }
    const size_t size = upload->is_chunked ? 0 : exchange->declared_size;
    SEG_TRY(admit(upload, size));
    upload->buffer = upload->is_chunked
                         ? seg_buffer_fresh(server->settings.max_body + SEG_MULTIPART_SLACK)
                         : seg_buffers_take(&server->buffers, size + SEG_MULTIPART_SLACK);
    if (!upload->buffer.data) {
        return seg_fail(&exchange->context, SEG_NO_MEMORY, "out of memory for the upload");
    }
    upload->body.data = upload->buffer.data + (has_tensors ? -size % SEG_ALIGNMENT : 0);
    return upload->is_form
               ? seg_multipart_begin(&exchange->context, type, upload->buffer.data, &upload->form)
               : SEG_OK;
}

seg_status seg_upload_append(seg_upload *upload, seg_bytes chunk)
{
    if (upload->is_chunked) {
        SEG_TRY(admit(upload, upload->exchange->received));
    } else if (upload->exchange->received > upload->exchange->declared_size) {
        return seg_fail(&upload->exchange->context, SEG_INVALID,
                        "the body is longer than its Content-Length");
    }
    if (upload->is_form) {
        return seg_multipart_append(&upload->exchange->context, &upload->form, chunk);
    }
    memcpy(upload->body.data + upload->body.size, chunk.data, chunk.size);
    upload->body.size += chunk.size;
    return SEG_OK;
}

void seg_upload_drop(seg_upload *upload)
{
    if (upload->is_chunked) {
        seg_buffer_free(&upload->buffer);
    } else {
        seg_buffers_give_back(&upload->exchange->server->buffers, &upload->buffer);
    }
}
