/* Who runs what: a loop's caller opens it, takes steps as slot 0, closes it, and waits for its
 * helpers to leave. A pool thread takes submitted work first. Failing that it joins the oldest
 * open loop, and leaves it between steps when work is submitted. One mutex guards both lists;
 * steps are handed out by an atomic counter. */
#include "core/base/pool.h"

#include <pthread.h>
#include <stdlib.h>

#include "core/base/clock.h"

constexpr double linger_milliseconds = 0.2;

typedef struct loop {
    struct loop *next;
    seg_task *task;
    void *data;
    const atomic_bool *cancel;
    size_t count;
    atomic_size_t next_step;
    int helpers;
} loop;

struct seg_pool {
    pthread_mutex_t mutex;
    pthread_cond_t work_arrived, helper_left;
    seg_work *first_work, *last_work;
    atomic_bool work_waits;
    loop *loops;
    atomic_uint changes; /* counts loops opened, helpers gone and work submitted */
    bool stopping;
    int numbered_threads, thread_count;
    pthread_t threads[];
};

static bool run_step(loop *open, int slot)
{
    if (open->cancel && atomic_load_explicit(open->cancel, memory_order_relaxed)) {
        atomic_store(&open->next_step, open->count);
        return false;
    }
    const size_t step = atomic_fetch_add(&open->next_step, 1);
    if (step < open->count) {
        open->task(open->data, step, slot);
    }
    return step < open->count;
}

/* Lets go of the mutex until something changes, but only briefly. A job's loops follow each other
 * sooner than a sleeping thread wakes. */
static void linger(seg_pool *pool)
{
    const unsigned seen = pool->changes;
    pthread_mutex_unlock(&pool->mutex);
    const double end = seg_now() + linger_milliseconds;
    while (pool->changes == seen && seg_now() < end) {
    }
    while (pthread_mutex_trylock(&pool->mutex) != 0) {
        if (seg_now() >= end) {
            pthread_mutex_lock(&pool->mutex);
            return;
        }
    }
}

/* Like help_a_loop, it is called with the mutex held and lets go of it while it works. */
static bool run_submitted_work(seg_pool *pool, int thread)
{
    seg_work *work = pool->first_work;
    if (!work) {
        return false;
    }
    pool->first_work = work->next;
    atomic_store(&pool->work_waits, pool->first_work != nullptr);
    pthread_mutex_unlock(&pool->mutex);
    work->run(work, thread);
    pthread_mutex_lock(&pool->mutex);
    return true;
}

static bool help_a_loop(seg_pool *pool, int thread)
{
    loop *open = pool->loops;
    while (open && atomic_load(&open->next_step) >= open->count) {
        open = open->next;
    }
    if (!open) {
        return false;
    }
    open->helpers++;
    pthread_mutex_unlock(&pool->mutex);
    while (!atomic_load(&pool->work_waits) && run_step(open, thread + 1)) {
    }
    pthread_mutex_lock(&pool->mutex);
    if (--open->helpers == 0) {
        pool->changes++;
        pthread_cond_broadcast(&pool->helper_left);
    }
    if (!pool->first_work && !(pool->loops && pool->loops != open)) {
        linger(pool);
    }
    return true;
}

static void *serve(void *argument)
{
    seg_pool *pool = argument;
    pthread_mutex_lock(&pool->mutex);
    const int thread = pool->numbered_threads++;
    while (pool->first_work || !pool->stopping) {
        if (!run_submitted_work(pool, thread) && !help_a_loop(pool, thread)) {
            pthread_cond_wait(&pool->work_arrived, &pool->mutex);
        }
    }
    pthread_mutex_unlock(&pool->mutex);
    return nullptr;
}

seg_pool *seg_pool_create(int threads)
{
    seg_pool *pool = calloc(1, sizeof *pool + (size_t)threads * sizeof(pthread_t));
    if (!pool) {
        return nullptr;
    }
    pthread_mutex_init(&pool->mutex, nullptr);
    pthread_cond_init(&pool->work_arrived, nullptr);
    pthread_cond_init(&pool->helper_left, nullptr);
    for (; pool->thread_count < threads; pool->thread_count++) {
        if (pthread_create(&pool->threads[pool->thread_count], nullptr, serve, pool) != 0) {
            seg_pool_destroy(pool);
            return nullptr;
        }
    }
    return pool;
}

void seg_pool_destroy(seg_pool *pool)
{
    if (!pool) {
        return;
    }
    pthread_mutex_lock(&pool->mutex);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->work_arrived);
    pthread_mutex_unlock(&pool->mutex);
    for (int thread = 0; thread < pool->thread_count; thread++) {
        pthread_join(pool->threads[thread], nullptr);
    }
    pthread_cond_destroy(&pool->helper_left);
    pthread_cond_destroy(&pool->work_arrived);
    pthread_mutex_destroy(&pool->mutex);
    free(pool);
}

void seg_pool_submit(seg_pool *pool, seg_work *work)
{
    work->next = nullptr;
    pthread_mutex_lock(&pool->mutex);
    *(pool->first_work ? &pool->last_work->next : &pool->first_work) = work;
    pool->last_work = work;
    atomic_store(&pool->work_waits, true);
    pool->changes++;
    pthread_cond_signal(&pool->work_arrived);
    pthread_mutex_unlock(&pool->mutex);
}

bool seg_pool_withdraw(seg_pool *pool, seg_work *work)
{
    pthread_mutex_lock(&pool->mutex);
    seg_work *previous = nullptr;
    seg_work **link = &pool->first_work;
    for (; *link && *link != work; link = &previous->next) {
        previous = *link;
    }
    const bool waiting = *link != nullptr;
    if (waiting) {
        *link = work->next;
        pool->last_work = work->next ? pool->last_work : previous;
        atomic_store(&pool->work_waits, pool->first_work != nullptr);
    }
    pthread_mutex_unlock(&pool->mutex);
    return waiting;
}

int seg_pool_slots(const seg_pool *pool)
{
    return pool ? pool->thread_count + 1 : 1;
}

static loop **link_to(seg_pool *pool, const loop *target)
{
    loop **link = &pool->loops;
    while (*link != target) {
        link = &(*link)->next;
    }
    return link;
}

void seg_pool_loop(seg_pool *pool, size_t count, seg_task *task, void *data,
                   const atomic_bool *cancel)
{
    loop own = {.task = task, .data = data, .cancel = cancel, .count = count};
    const bool shared = pool && pool->thread_count > 0 && count > 1;
    if (shared) {
        pthread_mutex_lock(&pool->mutex);
        *link_to(pool, nullptr) = &own;
        pool->changes++;
        pthread_cond_broadcast(&pool->work_arrived);
        pthread_mutex_unlock(&pool->mutex);
    }
    while (run_step(&own, 0)) {
    }
    if (shared) {
        pthread_mutex_lock(&pool->mutex);
        *link_to(pool, &own) = own.next;
        if (own.helpers > 0) {
            linger(pool);
        }
        while (own.helpers > 0) {
            pthread_cond_wait(&pool->helper_left, &pool->mutex);
        }
        pthread_mutex_unlock(&pool->mutex);
    }
}
