#include "core/base/parallel.h"

typedef struct {
    seg_context context;
    seg_status status;
    size_t index;
} slot_state;

typedef struct {
    seg_operation *operation;
    void *data;
    slot_state *slots;
    atomic_bool failed;
} batch_state;

seg_status seg_parallel_for(seg_context *context, size_t count, seg_task *task, void *data)
{
    seg_pool_loop(context->pool, count, task, data, context->cancel);
    return seg_check_cancel(context);
}

static void run_operation(void *data, size_t index, int slot)
{
    batch_state *batch = data;
    slot_state *state = &batch->slots[slot];
    state->index = index;
    state->context.stage_count = 0;
    state->status = seg_check_cancel(&state->context);
    if (state->status == SEG_OK) {
        state->status = batch->operation(&state->context, batch->data, index);
    }
    seg_arena_rewind(state->context.arena, 0);
    if (state->status != SEG_OK) {
        atomic_store(&batch->failed, true);
    }
}

static seg_status run_batch(seg_context *context, size_t count, batch_state *batch)
{
    const int slot_count = seg_pool_slots(context->pool);
    batch->slots = seg_allocate_zeroed(context, slot_count, sizeof *batch->slots);
    if (!batch->slots) {
        return SEG_NO_MEMORY;
    }
    for (int slot = 0; slot < slot_count; slot++) {
        seg_arena *arena;
        SEG_TRY(seg_make_arena(context, SEG_ARENA_DEFAULT_KEEP, &arena));
        seg_arena_set_limit(arena,
                            seg_arena_limit(context->arena) - seg_arena_used(context->arena));
        batch->slots[slot].context =
            (seg_context){.arena = arena, .pool = context->pool, .cancel = context->cancel};
    }

    seg_pool_loop(context->pool, count, run_operation, batch, &batch->failed);

    const slot_state *first = nullptr;
    for (int slot = 0; slot < slot_count; slot++) {
        const slot_state *state = &batch->slots[slot];
        if (state->status != SEG_OK && (!first || state->index < first->index)) {
            first = state;
        }
    }
    return first ? seg_fail(context, first->status, "%s", first->context.error) : SEG_OK;
}

seg_status seg_parallel_each(seg_context *context, size_t count, seg_operation *operation,
                             void *data)
{
    const size_t mark = seg_arena_used(context->arena);
    const seg_status status =
        run_batch(context, count, &(batch_state){.operation = operation, .data = data});
    seg_arena_rewind(context->arena, mark);
    return status;
}
