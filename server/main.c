/* segd. Every thread blocks the signals, and this one waits for them. */
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "core/base/version.h"
#include "core/simd/dispatch.h"
#include "proto/json.h"
#include "server/http.h"
#include "server/log.h"

enum { EXIT_USAGE = 2 };

/* Reloads on each SIGHUP, until the deadline or another of the signals, which it returns. */
static int wait_for_signal(const seg_server *server, const sigset_t *signals, double deadline)
{
    for (double left = 0; (left = deadline - seg_now()) > 0;) {
        const int received = isinf(left)
                                 ? sigwaitinfo(signals, nullptr)
                                 : sigtimedwait(signals, nullptr,
                                                &(struct timespec){(time_t)(left / 1e3),
                                                                   (long)(fmod(left, 1e3) * 1e6)});
        if (received == SIGHUP) {
            seg_registry_reload(server->registry);
        } else if (received > 0) {
            return received;
        }
    }
    return 0;
}

static void allow_many_connections(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static void announce(const seg_server *server, const seg_listener *listener)
{
    const seg_settings *settings = &server->settings;
    const bool is_v6 = strchr(settings->host, ':');
    json_t *url = json_sprintf("%s://%s%s%s:%d", settings->tls_cert ? "https" : "http",
                               is_v6 ? "[" : "", settings->host, is_v6 ? "]" : "", listener->port);
    seg_log_event("info", "listening",
                  json_pack("{so,si,ss,ss,sI,si,si,sI}", "url", url, "port", listener->port,
                            "version", SEG_VERSION, "isa", seg_isa_name(seg_current_isa()),
                            "models", (json_int_t)seg_registry_count(server->registry).models,
                            "workers", settings->workers, "queue", settings->queue, "memory_mib",
                            (json_int_t)(settings->memory / SEG_MEBIBYTE)));
    if (!listener->is_loopback && !server->token.required) {
        seg_log_message("warning", "open", "other machines can connect, and no token is required");
    }
}

static seg_status serve(seg_context *context, seg_server *server)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    allow_many_connections();
    seg_log_widen();

    seg_listener listener;
    seg_http *http = nullptr;
    SEG_TRY(seg_server_open(context, server));
    SEG_TRY(seg_listen(context, &server->settings, &listener));
    SEG_TRY(seg_http_start(context, server, &listener, &http));
    announce(server, &listener);

    /* The delay is for a load balancer to notice, which a person at a terminal has no use for. */
    const bool delayed = wait_for_signal(server, &signals, INFINITY) == SIGTERM;
    atomic_store(&server->draining, true);
    seg_log_event("info", "draining", nullptr);
    wait_for_signal(server, &signals, seg_now() + (delayed ? server->settings.drain_delay : 0));

    /* From here, Ctrl-C ends the process without waiting. */
    sigdelset(&signals, SIGHUP);
    sigdelset(&signals, SIGTERM);
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    seg_http_stop(http);
    seg_log_event("info", "stopped", nullptr);
    return SEG_OK;
}

int main(int argc, char **argv)
{
    /* Not among the settings, or a deployment's own SEGD_VERSION would be read as one. */
    if (argc == 2 && strcmp(argv[1], "--version") == 0) {
        puts("segd " SEG_VERSION);
        return EXIT_SUCCESS;
    }
    signal(SIGPIPE, SIG_IGN);
    json_object_seed(0); /* before there are threads */
    seg_context context = {.arena = seg_arena_create(0), .error = "out of memory"};
    seg_server server = {0};
    int result = EXIT_SUCCESS;
    if (!context.arena ||
        seg_read_settings(&context, argv + (argc > 0), &server.settings) != SEG_OK) {
        result = EXIT_USAGE;
    } else if (server.settings.help) {
        seg_print_usage();
    } else if (server.settings.check_health) {
        result = seg_check_health(&context, &server.settings) != SEG_OK;
    } else {
        result = serve(&context, &server) != SEG_OK;
    }
    if (result != EXIT_SUCCESS) {
        fprintf(stderr, "segd: %s\n", context.error);
    }
    seg_arena_destroy(context.arena);
    return result;
}
