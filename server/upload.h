/* A request's body, in memory that admission has granted. */
#ifndef SEG_SERVER_UPLOAD_H
#define SEG_SERVER_UPLOAD_H

#include "proto/wire/multipart.h"
#include "proto/wire/span.h"
#include "server/exchange.h"

typedef struct {
    seg_exchange *exchange;
    seg_ticket ticket;
    seg_buffer buffer;
    bool is_chunked; /* its size was not declared, so it is admitted as it grows */
    bool is_form;
    seg_multipart form;
    seg_span body; /* if it is not a form */
} seg_upload;

/* A body of tensors is placed so that the last of them, as a rule the largest, is aligned. */
seg_status seg_upload_begin(seg_exchange *exchange, bool has_tensors, seg_upload *upload);

seg_status seg_upload_append(seg_upload *upload, seg_bytes chunk);

/* Gives back the buffer, but not the ticket. */
void seg_upload_drop(seg_upload *upload);

#endif
