/* The models of a folder. A reload replaces them all at one instant, and a request keeps the model
 * that it started with. One thread reloads; any thread may do the rest. */
#ifndef SEG_SERVER_REGISTRY_H
#define SEG_SERVER_REGISTRY_H

#include <jansson.h>

#include "proto/jobs/job.h"

typedef struct seg_registry seg_registry;

typedef struct {
    size_t models, reloads, failures;
} seg_registry_counts;

/* It lives in the context's arena. `folder` and `default_name` may be nullptr. A damaged model is
 * logged and left out, but opening fails if there is no other, or the default is missing. */
seg_status seg_registry_open(seg_context *context, const char *folder, const char *default_name,
                             seg_registry **registry);

/* Logs what went wrong. A model whose file is damaged stays as it was. */
void seg_registry_reload(seg_registry *registry);

/* A nullptr `name` asks for the default. The model lasts until the context's arena is emptied. */
seg_status seg_registry_acquire(seg_context *context, seg_registry *registry, const char *name,
                                const seg_model **model);

/* A list of the descriptions of all models, or of the one called `name`. The arena owns it. */
seg_status seg_registry_describe(seg_context *context, seg_registry *registry, const char *name,
                                 json_t **list);

seg_registry_counts seg_registry_count(seg_registry *registry);

#endif
