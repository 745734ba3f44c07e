#include "server/server.h"

#include "core/base/numbers.h"
#include "proto/openapi/openapi.h"

/* Memory that is kept between requests comes out of the budget: these fractions of it, at most. */
enum { ARENAS_SHARE = 8, BUFFERS_SHARE = 16 };
enum { MOST_KEPT = 1024 * SEG_MEBIBYTE, WORKERS_PER_INTAKE_THREAD = 4 };

/* For code that is not yet paged in, stacks, and what libraries take from malloc. */
enum { FIXED_OVERHEAD = 12 * SEG_MEBIBYTE, WORKER_OVERHEAD = 2 * SEG_MEBIBYTE };

static void destroy_pool(void *pool)
{
    seg_pool_destroy(pool);
}

static void empty_buffers(void *buffers)
{
    seg_buffers_empty(buffers);
}

static seg_status divide_memory(seg_context *context, seg_server *server)
{
    const seg_settings *settings = &server->settings;
    const size_t workers = (size_t)settings->workers;
    const size_t arena_share = SEG_MIN(settings->memory / ARENAS_SHARE / workers, MOST_KEPT);
    const size_t arena_keep = arena_share > SEG_ARENA_BLOCK ? arena_share : SEG_MEBIBYTE;
    const size_t buffers_keep = SEG_MIN(settings->memory / BUFFERS_SHARE, MOST_KEPT);
    const size_t reserved = seg_resident_memory() + FIXED_OVERHEAD + buffers_keep +
                            workers * (arena_keep + WORKER_OVERHEAD);
    if (reserved + SEG_MEBIBYTE > settings->memory) {
        return seg_fail(context, SEG_INVALID,
                        "a budget of %zu MiB leaves nothing for requests, as the program, its "
                        "models and workers take %zu MiB: raise --memory",
                        settings->memory / SEG_MEBIBYTE, reserved / SEG_MEBIBYTE);
    }
    server->admission = (seg_admission){settings->memory - reserved, settings->workers,
                                        settings->queue, .mutex = PTHREAD_MUTEX_INITIALIZER};
    server->buffers = (seg_buffers){buffers_keep, .mutex = PTHREAD_MUTEX_INITIALIZER};
    SEG_TRY(seg_adopt(context, &server->buffers, empty_buffers));

    server->arenas = seg_allocate(context, workers, sizeof(seg_arena *));
    if (!server->arenas) {
        return SEG_NO_MEMORY;
    }
    for (size_t worker = 0; worker < workers; worker++) {
        SEG_TRY(seg_make_arena(context, arena_keep, &server->arenas[worker]));
    }
    return SEG_OK;
}

static seg_status start_pool(seg_context *context, int threads, seg_pool **pool)
{
    *pool = seg_pool_create(threads);
    return *pool ? seg_adopt(context, *pool, destroy_pool)
                 : seg_fail(context, SEG_FAILED, "cannot start %d threads", threads);
}

seg_status seg_server_open(seg_context *context, seg_server *server)
{
    const seg_settings *settings = &server->settings;
    SEG_TRY(seg_read_token(context, settings->token_file, &server->token));
    SEG_TRY(seg_openapi_document(context, server->token.required, &server->openapi));
    server->metrics = seg_metrics_create(context);
    if (!server->metrics) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(
        seg_registry_open(context, settings->models, settings->default_model, &server->registry));
    SEG_TRY(divide_memory(context, server));
    SEG_TRY(start_pool(context, settings->workers, &server->workers));
    SEG_TRY(start_pool(context, SEG_DIVIDE_UP(settings->workers, WORKERS_PER_INTAKE_THREAD),
                       &server->intake));
    return seg_watch_start(context, settings->max_connections, &server->watch);
}

void seg_server_write_metrics(seg_server *server, FILE *stream)
{
    const seg_load load = seg_admission_load(&server->admission);
    const seg_registry_counts models = seg_registry_count(server->registry);
    const int running = atomic_load(&server->running);
    const struct {
        const char *name;
        double value;
        const char *help;
    } metrics[] = {
        {"segd_ready", !atomic_load(&server->draining), "1, or 0 while shutting down."},
        {"segd_workers", server->settings.workers, "Compute threads."},
        {"segd_requests_running", running, "Requests that a worker is running."},
        {"segd_requests_queued", SEG_MAX(load.places - running, 0), "Requests that wait for one."},
        {"segd_queue_capacity", server->settings.queue, "Requests that may wait."},
        {"segd_connections", load.connections, "Open connections."},
        {"segd_memory_budget_bytes", (double)server->settings.memory, "The process's budget."},
        {"segd_memory_capacity_bytes", (double)server->admission.capacity,
         "The part of the budget that is for requests and connections."},
        {"segd_memory_reserved_bytes", (double)load.promised, "The part of that now promised."},
        {"segd_log_dropped_total", (double)server->unlogged, "Requests whose log lines were lost."},
        {"segd_models", (double)models.models, "Models that are being served."},
        {"segd_model_reloads_total", (double)models.reloads, "Reloads of the folder of models."},
        {"segd_model_load_failures_total", (double)models.failures,
         "Model files, or whole folders, that could not be read."},
    };
    for (size_t index = 0; index < SEG_COUNT(metrics); index++) {
        seg_write_metric(stream, metrics[index].name, metrics[index].value, metrics[index].help);
    }
    seg_metrics_write(server->metrics, stream);
}
