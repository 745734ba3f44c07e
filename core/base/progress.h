/* How long work tells its caller where it is. */
#ifndef SEG_BASE_PROGRESS_H
#define SEG_BASE_PROGRESS_H

#include <stddef.h>

typedef struct {
    /* May be called from several threads at once. `detail`, such as a loss, may be nullptr. */
    void (*report)(void *data, const char *stage, size_t done, size_t total, const char *detail);
    void *data;
} seg_progress;

/* `progress` may be nullptr. */
static inline void seg_report(const seg_progress *progress, const char *stage, size_t done,
                              size_t total, const char *detail)
{
    if (progress) {
        progress->report(progress->data, stage, done, total, detail);
    }
}

#endif
