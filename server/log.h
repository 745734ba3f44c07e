/* One JSON object a line, on standard error. A line that would have to wait for the reader is
 * dropped, so that a stalled log collector does not stall the daemon. */
#ifndef SEG_SERVER_LOG_H
#define SEG_SERVER_LOG_H

#include <jansson.h>

/* If standard error is a pipe, gives its reader room to fall behind. */
void seg_log_widen(void);

/* `level` is "info", "warning" or "error". Takes over `fields`, an object or nullptr. False if the
 * line was dropped. */
bool seg_log_event(const char *level, const char *event, json_t *fields);

/* An event whose one field is a message. */
void seg_log_message(const char *level, const char *event, const char *message);

#endif
