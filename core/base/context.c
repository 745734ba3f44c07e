#include "core/base/context.h"

#include <stdarg.h>
#include <stdckdint.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

void seg_set_error(seg_context *context, const char *format, ...)
{
    /* The arguments may point into context->error. */
    char message[SEG_ERROR_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(context->error, message, strlen(message) + 1);
}

void *seg_allocate(seg_context *context, size_t count, size_t size)
{
    size_t bytes = 0;
    if (ckd_mul(&bytes, count, size)) {
        bytes = SIZE_MAX;
    }
    void *memory = seg_arena_allocate(context->arena, bytes);
    if (!memory) {
        seg_set_error(context, "out of memory: %.1f MiB more was needed, with %.1f MiB in use",
                      (double)bytes / SEG_MEBIBYTE,
                      (double)seg_arena_used(context->arena) / SEG_MEBIBYTE);
    }
    return memory;
}

void *seg_allocate_zeroed(seg_context *context, size_t count, size_t size)
{
    void *memory = seg_allocate(context, count, size);
    return memory ? memset(memory, 0, count * size) : nullptr;
}

void *seg_duplicate(seg_context *context, const void *items, size_t count, size_t size)
{
    void *copy = seg_allocate(context, count, size);
    return copy && count > 0 ? memcpy(copy, items, count * size) : copy;
}

char *seg_format(seg_context *context, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const size_t size = (size_t)vsnprintf(nullptr, 0, format, arguments) + 1;
    va_end(arguments);

    char *text = seg_allocate(context, size, 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    return text;
}

seg_status seg_adopt(seg_context *context, void *object, void (*release)(void *))
{
    if (object && seg_arena_defer(context->arena, release, object)) {
        return SEG_OK;
    }
    if (object) {
        release(object);
    }
    return seg_fail(context, SEG_NO_MEMORY, "out of memory");
}

static void destroy_arena(void *arena)
{
    seg_arena_destroy(arena);
}

seg_status seg_make_arena(seg_context *context, size_t keep, seg_arena **arena)
{
    *arena = seg_arena_create(keep);
    return seg_adopt(context, *arena, destroy_arena);
}

seg_status seg_check_cancel(seg_context *context)
{
    if (context->cancel && atomic_load_explicit(context->cancel, memory_order_relaxed)) {
        return seg_fail(context, SEG_CANCELLED, "the work was cancelled");
    }
    return SEG_OK;
}

void seg_end_stage(seg_context *context, const char *name, double *since)
{
    const double now = seg_now();
    int stage = 0;
    while (stage < context->stage_count && strcmp(context->stages[stage].name, name) != 0) {
        stage++;
    }
    if (stage == context->stage_count && stage < SEG_MAX_STAGES) {
        context->stages[context->stage_count++] = (seg_stage_time){.name = name};
    }
    if (stage < context->stage_count) {
        context->stages[stage].milliseconds += now - *since;
    }
    *since = now;
}
