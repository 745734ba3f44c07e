/* An operation on each of many files, where a bad file is noted and the rest go on. */
#ifndef SEG_FILES_BATCH_H
#define SEG_FILES_BATCH_H

#include <stdio.h>

#include "core/base/parallel.h"
#include "core/base/progress.h"

typedef struct {
    const char *stage; /* for `progress`, which may be nullptr */
    const seg_progress *progress;
    seg_operation *operation; /* its errors name the file */
    void *data;
    size_t count;
    const char **faults; /* for each file, nullptr or the error for which it is passed over */
} seg_batch;

/* Runs in parallel. Allocates `faults` if need be. Fails only if cancelled or out of memory. */
seg_status seg_run_batch(seg_context *context, seg_batch *batch);

/* Writes each fault to `log`, and returns how many there are. */
size_t seg_report_faults(const seg_batch *batch, FILE *log);

/* The error that ends a command when `bad` of `count` files were left out; SEG_OK if none was. */
seg_status seg_fail_for_faults(seg_context *context, size_t bad, size_t count);

#endif
