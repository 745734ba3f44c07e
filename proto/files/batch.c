#include "proto/files/batch.h"

#include <stdlib.h>
#include <string.h>

#include "proto/files/folder.h"

typedef struct {
    const seg_batch *batch;
    char **errors; /* from malloc, since an operation's arena is emptied when it ends */
    atomic_size_t done;
} batch_run;

static seg_status run_one(seg_context *context, void *data, size_t index)
{
    batch_run *run = data;
    const seg_batch *batch = run->batch;
    if (!batch->faults[index] && batch->operation(context, batch->data, index) != SEG_OK) {
        SEG_TRY(seg_check_cancel(context));
        run->errors[index] = strdup(context->error);
        if (!run->errors[index]) {
            return seg_fail(context, SEG_NO_MEMORY, "out of memory");
        }
    }
    seg_report(batch->progress, batch->stage, atomic_fetch_add(&run->done, 1) + 1, batch->count,
               nullptr);
    return SEG_OK;
}

seg_status seg_run_batch(seg_context *context, seg_batch *batch)
{
    if (!batch->faults) {
        batch->faults = seg_allocate_zeroed(context, batch->count, sizeof *batch->faults);
    }
    batch_run run = {.batch = batch,
                     .errors = seg_allocate_zeroed(context, batch->count, sizeof *run.errors)};
    if (!batch->faults || !run.errors) {
        return SEG_NO_MEMORY;
    }
    seg_report(batch->progress, batch->stage, 0, batch->count, nullptr);
    seg_status status = seg_parallel_each(context, batch->count, run_one, &run);
    for (size_t index = 0; index < batch->count; index++) {
        if (run.errors[index]) {
            batch->faults[index] = seg_format(context, "%s", run.errors[index]);
            status = batch->faults[index] ? status : SEG_NO_MEMORY;
            free(run.errors[index]);
        }
    }
    return status;
}

size_t seg_report_faults(const seg_batch *batch, FILE *log)
{
    size_t count = 0;
    for (size_t index = 0; index < batch->count; index++) {
        if (batch->faults[index]) {
            seg_say(log, "%s", batch->faults[index]);
            count++;
        }
    }
    return count;
}

seg_status seg_fail_for_faults(seg_context *context, size_t bad, size_t count)
{
    if (bad > 0) {
        return seg_fail(context, SEG_INVALID, "%zu of %zu files could not be used, as listed above",
                        bad, count);
    }
    return SEG_OK;
}
