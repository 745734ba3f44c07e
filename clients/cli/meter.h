/* Progress with the time left, on standard error: one line that is redrawn on a terminal, and a
 * line now and then in a log. A stage that is quick shows nothing. */
#ifndef SEG_CLI_METER_H
#define SEG_CLI_METER_H

#include <pthread.h>

#include "core/base/progress.h"

enum { SEG_STAGE_NAME_SIZE = 64 };

typedef struct {
    seg_progress progress; /* refers to this struct, which must stay put */
    pthread_mutex_t lock;
    bool terminal, shown;
    char stage[SEG_STAGE_NAME_SIZE];
    size_t first_done, done, total;
    double started, next_line;
} seg_meter;

void seg_meter_start(seg_meter *meter);

/* Ends a line that an unfinished stage left on the terminal. */
void seg_meter_stop(seg_meter *meter);

#endif
