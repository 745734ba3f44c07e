/* A stack of memory that is freed by rewinding, so that early returns cannot leak. Its pages stay
 * mapped from one request to the next, which spares each request their faults. Not thread-safe. */
#ifndef SEG_BASE_ARENA_H
#define SEG_BASE_ARENA_H

#include <stddef.h>

enum {
    SEG_ALIGNMENT = 64, /* a cache line, and the widest vector */
    SEG_MEBIBYTE = 1 << 20,
    SEG_ARENA_BLOCK = 32 * SEG_MEBIBYTE, /* mapped at a time, so a smaller `keep` keeps little */
    SEG_ARENA_DEFAULT_KEEP = 256 * SEG_MEBIBYTE,
};

typedef struct seg_arena seg_arena;

/* `keep` is how many bytes may stay mapped while unused. nullptr when out of memory. */
seg_arena *seg_arena_create(size_t keep);
void seg_arena_destroy(seg_arena *arena);

/* Allocations fail once the bytes in use would pass the limit. At first there is none. */
void seg_arena_set_limit(seg_arena *arena, size_t limit);
size_t seg_arena_limit(const seg_arena *arena);

/* Whether the limit has refused an allocation since it was set. */
bool seg_arena_met_limit(const seg_arena *arena);

/* Uninitialised and aligned to SEG_ALIGNMENT, or nullptr. Most code wants seg_allocate. */
void *seg_arena_allocate(seg_arena *arena, size_t bytes);

/* Calls `release(object)` when the arena rewinds past this point, latest first. */
bool seg_arena_defer(seg_arena *arena, void (*release)(void *), void *object);

/* The bytes in use. It is also the mark to rewind to; rewinding to 0 empties the arena. */
size_t seg_arena_used(const seg_arena *arena);
void seg_arena_rewind(seg_arena *arena, size_t mark);

/* The most bytes in use at once since the arena was last emptied. */
size_t seg_arena_peak(const seg_arena *arena);

#endif
