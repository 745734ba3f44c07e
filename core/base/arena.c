#include "core/base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "core/base/numbers.h"

#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
enum { RED_ZONE = SEG_ALIGNMENT };
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
enum { RED_ZONE = 0 };
#endif

enum {
    FIRST_BLOCK_SIZE = 256 * 1024, /* so that an arena of a few strings costs no huge page */
    HUGE_PAGE_SIZE = 2 * SEG_MEBIBYTE,
};

/* The head of one mapping. */
typedef struct block {
    alignas(SEG_ALIGNMENT) struct block *next;
    size_t size; /* of the whole mapping */
    size_t base; /* the arena's bytes in use when this block was taken */
} block;

typedef struct deferred {
    struct deferred *next;
    void (*release)(void *);
    void *object;
    size_t mark;
} deferred;

struct seg_arena {
    block *active; /* newest first */
    block *spare;
    deferred *deferred;
    size_t used, peak, limit, keep;
    bool met_limit;
};

static size_t capacity(const block *head)
{
    return head->size - sizeof *head;
}

static char *storage(block *head)
{
    return (char *)(head + 1);
}

static block *map_block(size_t size)
{
    block *mapped = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) {
        return nullptr;
    }
#ifdef MADV_HUGEPAGE
    madvise(mapped, size, MADV_HUGEPAGE);
#endif
    mapped->size = size;
    ASAN_POISON_MEMORY_REGION(storage(mapped), capacity(mapped));
    return mapped;
}

static void trim_spares(seg_arena *arena, size_t keep)
{
    for (block **link = &arena->spare; *link;) {
        block *spare = *link;
        if (spare->size <= keep) {
            keep -= spare->size;
            link = &spare->next;
        } else {
            *link = spare->next;
            ASAN_UNPOISON_MEMORY_REGION(spare, spare->size);
            munmap(spare, spare->size);
        }
    }
}

/* The first spare block that holds `bytes`, or else a new one. */
static block *take_block(seg_arena *arena, size_t bytes)
{
    for (block **link = &arena->spare; *link; link = &(*link)->next) {
        block *spare = *link;
        if (capacity(spare) >= bytes) {
            *link = spare->next;
            return spare;
        }
    }
    const size_t needed = bytes + sizeof(block);
    if (!arena->active && needed <= FIRST_BLOCK_SIZE) {
        return map_block(FIRST_BLOCK_SIZE);
    }
    return map_block(needed < SEG_ARENA_BLOCK ? SEG_ARENA_BLOCK
                                              : SEG_ROUND_UP(needed, HUGE_PAGE_SIZE));
}

seg_arena *seg_arena_create(size_t keep)
{
    seg_arena *arena = malloc(sizeof *arena);
    if (arena) {
        *arena = (seg_arena){.limit = SIZE_MAX, .keep = keep};
    }
    return arena;
}

void seg_arena_destroy(seg_arena *arena)
{
    if (arena) {
        arena->keep = 0;
        seg_arena_rewind(arena, 0);
        free(arena);
    }
}

void seg_arena_set_limit(seg_arena *arena, size_t limit)
{
    arena->limit = limit;
    arena->met_limit = false;
}

size_t seg_arena_limit(const seg_arena *arena)
{
    return arena->limit;
}

bool seg_arena_met_limit(const seg_arena *arena)
{
    return arena->met_limit;
}

void *seg_arena_allocate(seg_arena *arena, size_t bytes)
{
    if (bytes > PTRDIFF_MAX / 2) {
        return nullptr;
    }
    const size_t padded = SEG_ROUND_UP(SEG_MAX(bytes, 1), SEG_ALIGNMENT) + RED_ZONE;
    if (arena->used + padded > arena->limit) {
        arena->met_limit = true;
        return nullptr;
    }
    if (!arena->active || arena->used - arena->active->base + padded > capacity(arena->active)) {
        block *taken = take_block(arena, padded);
        if (!taken) {
            return nullptr;
        }
        taken->next = arena->active;
        taken->base = arena->used;
        arena->active = taken;
    }
    char *memory = storage(arena->active) + (arena->used - arena->active->base);
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    arena->used += padded;
    arena->peak = SEG_MAX(arena->peak, arena->used);
    return memory;
}

bool seg_arena_defer(seg_arena *arena, void (*release)(void *), void *object)
{
    const size_t mark = arena->used;
    deferred *entry = seg_arena_allocate(arena, sizeof *entry);
    if (entry) {
        *entry = (deferred){arena->deferred, release, object, mark};
        arena->deferred = entry;
    }
    return entry != nullptr;
}

size_t seg_arena_used(const seg_arena *arena)
{
    return arena->used;
}

void seg_arena_rewind(seg_arena *arena, size_t mark)
{
    for (; arena->deferred && arena->deferred->mark >= mark;
         arena->deferred = arena->deferred->next) {
        arena->deferred->release(arena->deferred->object);
    }
    while (arena->active && arena->active->base >= mark) {
        block *emptied = arena->active;
        ASAN_POISON_MEMORY_REGION(storage(emptied), arena->used - emptied->base);
        arena->used = emptied->base;
        arena->active = emptied->next;
        emptied->next = arena->spare;
        arena->spare = emptied;
    }
    if (arena->active) {
        ASAN_POISON_MEMORY_REGION(storage(arena->active) + (mark - arena->active->base),
                                  arena->used - mark);
    }
    arena->used = mark;
    if (mark == 0) {
        arena->peak = 0;
    }
    trim_spares(arena, arena->keep);
}

size_t seg_arena_peak(const seg_arena *arena)
{
    return arena->peak;
}
