/* The C side of the Python package, which segd/_native.py calls through ctypes. It uses no Python
 * header, so it builds with a compiler alone, and one wheel serves every version of Python. */
#ifndef SEG_PYTHON_SESSION_H
#define SEG_PYTHON_SESSION_H

#include "core/refine/changes.h"
#include "core/refine/refine.h"

#define SEG_EXPORT [[gnu::visibility("default")]]

/* Memory and threads that last from call to call. One thread uses a session at a time. */
typedef struct {
    seg_context context;
    seg_options options;     /* from seg_python_prepare_refine */
    seg_inference inference; /* likewise */
} seg_session;

/* 0 workers are as many as the process has processors. nullptr on failure. */
SEG_EXPORT seg_session *seg_python_open(int workers);
SEG_EXPORT void seg_python_close(seg_session *session);
SEG_EXPORT const char *seg_python_error(const seg_session *session);

/* Frees what earlier calls left in the session. */
SEG_EXPORT void seg_python_clear(seg_session *session);

/* `settings` holds names and values in turn, and is nullptr-ended. `shape` gets the answer's depth
 * (0 for an image), height, width and classes. The arrays must last until seg_python_refine. */
SEG_EXPORT seg_status seg_python_prepare_refine(seg_session *session, const seg_refine_input *input,
                                                const char *const *settings, int *shape);

/* Each output is optional, but `changes` needs `labels`. */
SEG_EXPORT seg_status seg_python_refine(seg_session *session, uint8_t *labels, float *marginals,
                                        seg_changes *changes);

#endif
