#include "clients/python/native/session.h"

#include <stdlib.h>

#include "core/base/numbers.h"
#include "core/base/resources.h"

seg_session *seg_python_open(int workers)
{
    seg_session *session = calloc(1, sizeof *session);
    if (!session) {
        return nullptr;
    }
    session->context.arena = seg_arena_create(SEG_ARENA_DEFAULT_KEEP);
    session->context.pool =
        seg_pool_create((workers > 0 ? workers : seg_available_processors()) - 1);
    if (!session->context.arena || !session->context.pool) {
        seg_python_close(session);
        return nullptr;
    }
    return session;
}

void seg_python_close(seg_session *session)
{
    seg_pool_destroy(session->context.pool);
    seg_arena_destroy(session->context.arena);
    free(session);
}

const char *seg_python_error(const seg_session *session)
{
    return session->context.error;
}

void seg_python_clear(seg_session *session)
{
    seg_arena_rewind(session->context.arena, 0);
    session->context.stage_count = 0;
}

seg_status seg_python_prepare_refine(seg_session *session, const seg_refine_input *input,
                                     const char *const *settings, int *shape)
{
    static const seg_option *const table[] = {SEG_REFINE_OPTIONS, nullptr};
    seg_context *context = &session->context;
    SEG_TRY(seg_options_create(context, table, &session->options));
    for (; *settings; settings += 2) {
        SEG_TRY(seg_options_set(context, &session->options, settings[0], settings[1]));
    }
    seg_inference *inference = &session->inference;
    SEG_TRY(seg_prepare_refine(context, input, &session->options, inference));
    shape[0] = inference->depth;
    shape[1] = inference->guide.height / SEG_MAX(inference->depth, 1);
    shape[2] = inference->guide.width;
    shape[3] = seg_score_classes(&inference->scores);
    return SEG_OK;
}

seg_status seg_python_refine(seg_session *session, uint8_t *labels, float *marginals,
                             seg_changes *changes)
{
    seg_context *context = &session->context;
    const size_t pixels = (size_t)session->inference.guide.width * session->inference.guide.height;
    seg_crf_result result = {.labels = labels, .marginals = marginals};
    if (changes) {
        result.score_labels = seg_allocate(context, pixels, 1);
        if (!result.score_labels) {
            return SEG_NO_MEMORY;
        }
    }
    SEG_TRY(seg_infer(context, &session->options, &session->inference, &result));
    if (changes) {
        *changes = seg_find_changes(result.score_labels, labels, pixels);
    }
    return SEG_OK;
}
