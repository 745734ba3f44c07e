#include "core/crf/sweep.h"

#include "core/base/numbers.h"

enum { MOST_STRETCHES = 64 };

typedef struct {
    alignas(SEG_ALIGNMENT) atomic_size_t next;
    size_t end;
} stretch;

typedef struct {
    seg_task *task;
    void *data;
    int count;
    stretch stretches[MOST_STRETCHES];
} sweep;

/* There are as many calls as steps, so each finds one. */
static void take_step(void *data, [[maybe_unused]] size_t call, int slot)
{
    sweep *work = data;
    for (int owner = slot;; owner++) {
        stretch *steps = &work->stretches[owner % work->count];
        const size_t step = atomic_fetch_add(&steps->next, 1);
        if (step < steps->end) {
            work->task(work->data, step, slot);
            return;
        }
    }
}

seg_status seg_sweep(seg_context *context, size_t count, seg_task *task, void *data)
{
    sweep work = {task, data, .count = SEG_MIN(seg_pool_slots(context->pool), MOST_STRETCHES)};
    for (int owner = 0; owner < work.count; owner++) {
        atomic_init(&work.stretches[owner].next, count * owner / work.count);
        work.stretches[owner].end = count * (owner + 1) / work.count;
    }
    return seg_parallel_for(context, count, take_step, &work);
}
