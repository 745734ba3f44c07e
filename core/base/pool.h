/* The one set of compute threads. They run submitted work in order and, when none is waiting,
 * help with the loops of work that is running. */
#ifndef SEG_BASE_POOL_H
#define SEG_BASE_POOL_H

#include <stdatomic.h>
#include <stddef.h>

typedef struct seg_pool seg_pool;

/* The submitter owns it, and may free it from the moment that `run` starts. */
typedef struct seg_work {
    /* `thread` numbers the pool's thread, from 0. */
    void (*run)(struct seg_work *work, int thread);
    struct seg_work *next; /* the pool's */
} seg_work;

/* One step of a loop. No two steps run at once with the same `slot`, so it can index scratch
 * memory; which slot a step gets is chance, so results must not depend on it. */
typedef void seg_task(void *data, size_t index, int slot);

/* Starts `threads` threads, which may be 0. A thread that runs a loop works on it too, so a program
 * that computes on its main thread asks for one fewer than its workers. nullptr on failure. */
seg_pool *seg_pool_create(int threads);

/* Finishes the submitted work first. */
void seg_pool_destroy(seg_pool *pool);

/* Needs a pool with threads. The queue has no bound of its own: admission is the caller's. */
void seg_pool_submit(seg_pool *pool, seg_work *work);

/* Takes back work that is waiting. False if it has started, or was not submitted here. */
bool seg_pool_withdraw(seg_pool *pool, seg_work *work);

/* One more than the highest slot. `pool` may be nullptr. */
int seg_pool_slots(const seg_pool *pool);

/* Runs steps 0 to count - 1, started in order, skipping those not begun when `cancel` rises.
 * Loops may nest. `pool` and `cancel` may be nullptr. Most code wants seg_parallel_for. */
void seg_pool_loop(seg_pool *pool, size_t count, seg_task *task, void *data,
                   const atomic_bool *cancel);

#endif
