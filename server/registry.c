#include "server/registry.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/files/file.h"
#include "proto/json.h"
#include "proto/model/model_file.h"
#include "server/log.h"

enum { NAMES_SIZE = 400 };

/* Each of these lives in its own arena, which its last user destroys. */
typedef struct {
    seg_arena *arena;
    atomic_int users;
} shared;

typedef struct {
    shared owner;
    const seg_model *model;
} entry;

typedef struct {
    shared owner;
    entry **entries; /* in the order of their names */
    size_t count, damaged;
    const char *default_name;
} snapshot;

struct seg_registry {
    const char *folder, *default_name;
    pthread_mutex_t mutex;
    snapshot *current;
    size_t reloads, failures;
};

static void release(void *object)
{
    shared *owner = object;
    if (atomic_fetch_sub(&owner->users, 1) == 1) {
        seg_arena_destroy(owner->arena);
    }
}

/* Gives the context a new arena, and returns the struct of `size` bytes that owns it. */
static void *create_shared(seg_context *context, size_t size)
{
    *context = (seg_context){.arena = seg_arena_create(0), .error = "out of memory"};
    shared *owner = context->arena ? seg_allocate_zeroed(context, 1, size) : nullptr;
    if (!owner) {
        seg_arena_destroy(context->arena);
        return nullptr;
    }
    *owner = (shared){context->arena, 1};
    return owner;
}

static entry *find(const snapshot *models, const char *name)
{
    for (size_t index = 0; models && name && index < models->count; index++) {
        if (strcmp(models->entries[index]->model->name, name) == 0) {
            return models->entries[index];
        }
    }
    return nullptr;
}

static seg_status add_model(seg_context *context, const seg_registry *registry, const char *file,
                            snapshot *next)
{
    const char *path = seg_format(context, "%s/%s", registry->folder, file);
    const char *name = seg_format(context, "%.*s", (int)(seg_extension(file) - file), file);
    if (!path || !name) {
        return SEG_NO_MEMORY;
    }
    seg_context own;
    entry *loaded = create_shared(&own, sizeof *loaded);
    if (!loaded || seg_model_load(&own, path, &loaded->model) != SEG_OK) {
        if (loaded) {
            release(loaded);
        }
        next->damaged++;
        loaded = find(registry->current, name);
        seg_log_event("error", "model_rejected",
                      json_pack("{so,so,sb}", "model", seg_json_text(name), "message",
                                seg_json_text(own.error), "kept_previous", loaded != nullptr));
        if (!loaded) {
            return SEG_OK;
        }
        atomic_fetch_add(&loaded->owner.users, 1);
    }
    next->entries[next->count++] = loaded;
    return seg_adopt(context, loaded, release);
}

static int is_model_file(const struct dirent *file)
{
    return file->d_name[0] != '.' && strcmp(seg_extension(file->d_name), SEG_MODEL_EXTENSION) == 0;
}

static seg_status read_folder(seg_context *context, const seg_registry *registry, snapshot *next)
{
    struct dirent **files = nullptr;
    const int count = scandir(registry->folder, &files, is_model_file, alphasort);
    if (count < 0) {
        return seg_fail(context, SEG_FAILED, "cannot read the folder of models %s: %s",
                        registry->folder, strerror(errno));
    }
    next->entries = seg_allocate(context, (size_t)count, sizeof(entry *));
    seg_status status = next->entries ? SEG_OK : SEG_NO_MEMORY;
    for (int index = 0; index < count; index++) {
        if (status == SEG_OK) {
            status = add_model(context, registry, files[index]->d_name, next);
        }
        free(files[index]);
    }
    free(files);
    return status;
}

/* Adding a model must not change the answers of clients that name none. */
static seg_status choose_default(seg_context *context, const seg_registry *registry, snapshot *next)
{
    const char *wanted = registry->current ? registry->current->default_name : nullptr;
    const entry *chosen = find(next, registry->default_name ? registry->default_name : wanted);
    if (!chosen && registry->default_name) {
        return seg_fail(context, SEG_NOT_FOUND, "the --default-model '%s' is not among the models",
                        registry->default_name);
    }
    if (next->count > 0) {
        next->default_name = (chosen ? chosen : next->entries[0])->model->name;
    }
    return SEG_OK;
}

/* Leaves the error in `context`, whose arena is the new snapshot's. */
static seg_status load(seg_context *context, seg_registry *registry)
{
    snapshot *next = create_shared(context, sizeof *next);
    seg_status status = next ? SEG_OK : SEG_NO_MEMORY;
    if (status == SEG_OK && registry->folder) {
        status = read_folder(context, registry, next);
    }
    if (status == SEG_OK) {
        status = choose_default(context, registry, next);
    }
    pthread_mutex_lock(&registry->mutex);
    registry->failures += status == SEG_OK ? next->damaged : 1;
    registry->reloads += registry->current != nullptr;
    snapshot *unwanted = status == SEG_OK ? registry->current : next;
    registry->current = status == SEG_OK ? next : registry->current;
    pthread_mutex_unlock(&registry->mutex);
    if (unwanted) {
        release(unwanted);
    }
    return status;
}

static void close_registry(void *registry)
{
    release(((seg_registry *)registry)->current);
}

seg_status seg_registry_open(seg_context *context, const char *folder, const char *default_name,
                             seg_registry **registry)
{
    const seg_registry empty = {folder, default_name, .mutex = PTHREAD_MUTEX_INITIALIZER};
    *registry = seg_duplicate(context, &empty, 1, sizeof empty);
    if (!*registry) {
        return SEG_NO_MEMORY;
    }
    seg_context own;
    const seg_status status = load(&own, *registry);
    if (status != SEG_OK) {
        return seg_fail(context, status, "%s", own.error);
    }
    SEG_TRY(seg_adopt(context, *registry, close_registry));
    const snapshot *first = (*registry)->current;
    return first->count > 0 || first->damaged == 0
               ? SEG_OK
               : seg_fail(context, SEG_INVALID, "none of the models in %s can be read", folder);
}

void seg_registry_reload(seg_registry *registry)
{
    seg_context own;
    if (load(&own, registry) == SEG_OK) {
        seg_log_event("info", "reloaded",
                      json_pack("{sI}", "models", (json_int_t)registry->current->count));
    } else {
        seg_log_message("error", "reload_failed", own.error);
    }
}

static seg_status hold_snapshot(seg_context *context, seg_registry *registry, snapshot **held)
{
    pthread_mutex_lock(&registry->mutex);
    *held = registry->current;
    atomic_fetch_add(&(*held)->owner.users, 1);
    pthread_mutex_unlock(&registry->mutex);
    return seg_adopt(context, *held, release);
}

static seg_status refuse_name(seg_context *context, const snapshot *models, const char *name)
{
    if (models->count == 0) {
        return seg_fail(context, SEG_NOT_FOUND,
                        "no model is loaded: start segd with --models, a folder of "
                        "NAME" SEG_MODEL_EXTENSION " files");
    }
    char names[NAMES_SIZE] = "";
    for (size_t index = 0; index < models->count; index++) {
        snprintf(strchr(names, 0), sizeof names - strlen(names), "%s'%s'", index ? ", " : "",
                 models->entries[index]->model->name);
    }
    return seg_fail(context, SEG_NOT_FOUND, "there is no model '%.60s'; the models are %s", name,
                    names);
}

seg_status seg_registry_acquire(seg_context *context, seg_registry *registry, const char *name,
                                const seg_model **model)
{
    snapshot *models = nullptr;
    SEG_TRY(hold_snapshot(context, registry, &models));
    const entry *found = find(models, name ? name : models->default_name);
    if (!found) {
        return refuse_name(context, models, name);
    }
    *model = found->model;
    return SEG_OK;
}

seg_status seg_registry_describe(seg_context *context, seg_registry *registry, const char *name,
                                 json_t **list)
{
    snapshot *models = nullptr;
    SEG_TRY(hold_snapshot(context, registry, &models));
    if (name && !find(models, name)) {
        return refuse_name(context, models, name);
    }
    *list = json_array();
    SEG_TRY(seg_json_adopt(context, *list));
    for (size_t index = 0; index < models->count; index++) {
        const seg_model *model = models->entries[index]->model;
        if (name && strcmp(model->name, name) != 0) {
            continue;
        }
        json_t *description = nullptr;
        SEG_TRY(seg_model_describe(context, model, &description));
        SEG_TRY(seg_json_set(context, description, "default",
                             json_boolean(model->name == models->default_name)));
        if (json_array_append(*list, description) != 0) {
            return seg_fail(context, SEG_NO_MEMORY, "out of memory");
        }
    }
    return SEG_OK;
}

seg_registry_counts seg_registry_count(seg_registry *registry)
{
    pthread_mutex_lock(&registry->mutex);
    const seg_registry_counts counts = {registry->current->count, registry->reloads,
                                        registry->failures};
    pthread_mutex_unlock(&registry->mutex);
    return counts;
}
