/* A job's way through the daemon: upload, intake, queue, run. Each step is admitted first. */
#ifndef SEG_SERVER_CALL_H
#define SEG_SERVER_CALL_H

#include "server/exchange.h"

typedef enum { SEG_REST, SEG_OPEN_INFERENCE } seg_protocol;

/* Checks what the headers and query allow, and makes exchange->call, which its arena owns.
 * `model` is the one that the path names, or nullptr. */
seg_status seg_call_begin(seg_exchange *exchange, seg_protocol protocol, const seg_model *model);

seg_status seg_call_receive(seg_call *call, seg_bytes chunk);

/* Suspends the connection, unless it fails. Another thread resumes it once there is a reply. */
seg_status seg_call_submit(seg_call *call);

/* Frees the call's memory and place at once, for one that has failed. */
void seg_call_abandon(seg_call *call);

#endif
