/* What every operation needs from its caller: memory, threads, a way to be stopped, and
 * somewhere to put its error and its timings. One thread uses a context at a time. */
#ifndef SEG_BASE_CONTEXT_H
#define SEG_BASE_CONTEXT_H

#include <stdatomic.h>
#include <stddef.h>

#include "core/base/arena.h"
#include "core/base/clock.h"
#include "core/base/pool.h"

typedef enum [[nodiscard]] {
    SEG_OK,
    SEG_INVALID,   /* the input or an option is wrong */
    SEG_NOT_FOUND, /* no such model or file */
    SEG_TOO_LARGE, /* the input is past a stated limit */
    SEG_NO_MEMORY,
    SEG_CANCELLED,
    SEG_FAILED, /* the system or a library failed */
} seg_status;

enum { SEG_ERROR_SIZE = 768, SEG_MAX_STAGES = 16 };

typedef struct {
    const char *name; /* a literal */
    double milliseconds;
} seg_stage_time;

typedef struct {
    seg_arena *arena;          /* holds temporaries and results alike */
    seg_pool *pool;            /* nullptr keeps all work on the calling thread */
    const atomic_bool *cancel; /* optional; any thread may raise it */
    char error[SEG_ERROR_SIZE];
    seg_stage_time stages[SEG_MAX_STAGES];
    int stage_count;
} seg_context;

/* Returns from the calling function if `call` fails. */
#define SEG_TRY(call)                                                                              \
    do {                                                                                           \
        const seg_status seg_tried = (call);                                                       \
        if (seg_tried != SEG_OK) {                                                                 \
            return seg_tried;                                                                      \
        }                                                                                          \
    } while (0)

/* Sets the context's error, in words a user can act on, and evaluates to `status`. The arguments
 * may include the current error, to say where it arose. A macro so that analysers see the value. */
#define seg_fail(context, status, ...) (seg_set_error((context), __VA_ARGS__), (status))

[[gnu::format(printf, 2, 3)]] void seg_set_error(seg_context *context, const char *format, ...);

/* Arena memory for `count` items, aligned for any vector. nullptr, with the error set, when there
 * is none: the caller returns SEG_NO_MEMORY. */
void *seg_allocate(seg_context *context, size_t count, size_t size);
void *seg_allocate_zeroed(seg_context *context, size_t count, size_t size);
void *seg_duplicate(seg_context *context, const void *items, size_t count, size_t size);
[[gnu::format(printf, 2, 3)]] char *seg_format(seg_context *context, const char *format, ...);

/* Ties a library's object to the arena, which calls `release` when it rewinds past this point.
 * A nullptr `object` counts as a failed allocation. On failure the object is released at once. */
seg_status seg_adopt(seg_context *context, void *object, void (*release)(void *));

/* Another arena, as of seg_arena_create, which the context's own has adopted. */
seg_status seg_make_arena(seg_context *context, size_t keep, seg_arena **arena);

/* SEG_CANCELLED once the cancel flag is up. Long serial loops poll it. */
seg_status seg_check_cancel(seg_context *context);

/* Adds the time since `*since` to the stage `name`, and moves `*since` to now. */
void seg_end_stage(seg_context *context, const char *name, double *since);

#endif
