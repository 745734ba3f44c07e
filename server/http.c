#include "server/http.h"

#include <string.h>
#include <unistd.h>

#include "proto/files/file.h"
#include "server/call.h"
#include "server/routes.h"

/* For a client that connected just before the listener closed, to send its headers. */
enum { LAST_CALL_MICROSECONDS = 50000 };

struct seg_http {
    seg_server *server;
    struct MHD_Daemon *daemon;
    char complaint[SEG_ERROR_SIZE]; /* libmicrohttpd's first, which says why it did not start */

    pthread_mutex_t mutex;
    pthread_cond_t none_open;
    int open_exchanges;
    bool stopped;
};

static seg_phase phase_of(int kind, double milliseconds)
{
    return (seg_phase){.kind = kind, .milliseconds = milliseconds};
}

static void on_connection(void *data, struct MHD_Connection *connection, void **client,
                          enum MHD_ConnectionNotificationCode code)
{
    seg_server *server = ((seg_http *)data)->server;
    const bool started = code == MHD_CONNECTION_NOTIFY_STARTED;
    seg_admission_count_connection(&server->admission, started ? 1 : -1);
    if (started) {
        const int socket =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        *client = seg_watch_add(server->watch, socket,
                                phase_of(SEG_CLIENT_IDLE, server->settings.upload_timeout));
        if (!*client) {
            shutdown(socket, SHUT_RDWR);
        }
    } else if (*client) {
        seg_watch_remove(server->watch, *client);
    }
}

/* False once the daemon has stopped, when no connection may be suspended any more. */
static bool count_exchange(seg_http *http, int change)
{
    pthread_mutex_lock(&http->mutex);
    const bool serving = !http->stopped;
    http->open_exchanges += change;
    if (http->open_exchanges == 0) {
        pthread_cond_signal(&http->none_open);
    }
    pthread_mutex_unlock(&http->mutex);
    return serving;
}

static void begin_transfer(seg_exchange *exchange)
{
    const seg_server *server = exchange->server;
    seg_watch_enter(server->watch, exchange->client,
                    phase_of(SEG_CLIENT_TRANSFER, server->settings.upload_timeout));
}

static void note(seg_exchange *exchange, seg_status status)
{
    seg_exchange_fail(exchange, status);
    if (status != SEG_OK && exchange->call) {
        seg_call_abandon(exchange->call);
    }
}

static enum MHD_Result send_reply(seg_exchange *exchange)
{
    begin_transfer(exchange);
    return seg_exchange_send(exchange);
}

static enum MHD_Result on_headers(seg_http *http, seg_exchange *exchange)
{
    begin_transfer(exchange);
    note(exchange, count_exchange(http, 1) ? seg_route(exchange)
                                           : seg_refuse(exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
                                                        "the daemon is shutting down"));
    /* Replying now spares the upload, but ends the connection. */
    exchange->body_unread = exchange->reply.status != 0 && exchange->declared_size > 0;
    return exchange->body_unread ? send_reply(exchange) : MHD_YES;
}

/* Called with the headers, with each chunk of the body, at its end, and after a resumption. */
static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *method, [[maybe_unused]] const char *version,
                                  const char *chunk, size_t *size, void **state)
{
    seg_http *http = data;
    seg_exchange *exchange = *state;
    if (!exchange) {
        seg_client *client =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
        *state = exchange =
            client ? seg_exchange_begin(http->server, connection, method, path) : nullptr;
        if (!exchange) {
            return MHD_NO;
        }
        exchange->client = client;
        return on_headers(http, exchange);
    }
    if (*size > 0) {
        /* No reply can be queued within a body, so after a failure the rest is dropped. */
        exchange->received += *size;
        if (exchange->reply.status == 0) {
            note(exchange,
                 seg_call_receive(exchange->call, (seg_bytes){(const uint8_t *)chunk, *size}));
        }
        *size = 0;
        return MHD_YES;
    }
    if (exchange->reply.status == 0) {
        const seg_status status = seg_call_submit(exchange->call);
        if (status == SEG_OK) {
            return MHD_YES;
        }
        note(exchange, status);
    }
    return send_reply(exchange);
}

static void on_completion(void *data, [[maybe_unused]] struct MHD_Connection *connection,
                          void **state, enum MHD_RequestTerminationCode code)
{
    seg_http *http = data;
    seg_exchange *exchange = *state;
    if (!exchange) {
        return;
    }
    const seg_settings *settings = &http->server->settings;
    const bool too_slow = seg_watch_enter(http->server->watch, exchange->client,
                                          phase_of(SEG_CLIENT_IDLE, settings->idle_timeout));
    int status = exchange->reply.status;
    if (too_slow) {
        status = MHD_HTTP_REQUEST_TIMEOUT;
        seg_set_error(&exchange->context, "the transfer took more than %g s (--upload-timeout)",
                      settings->upload_timeout / 1e3);
    } else if (code != MHD_REQUEST_TERMINATED_COMPLETED_OK && status <= MHD_HTTP_OK) {
        status = SEG_HTTP_CLIENT_LEFT;
        seg_set_error(&exchange->context, "the connection ended before the answer was sent");
    } else if (exchange->body_unread) {
        seg_watch_linger(http->server->watch, exchange->client);
    }
    seg_exchange_end(exchange, status);
    *state = nullptr;
    count_exchange(http, -1);
}

/* Its later complaints are about clients, whose requests have their own lines in the log. */
[[gnu::format(printf, 2, 0)]] static void on_complaint(void *data, const char *format,
                                                       va_list arguments)
{
    seg_http *http = data;
    pthread_mutex_lock(&http->mutex);
    if (!http->complaint[0]) {
        vsnprintf(http->complaint, sizeof http->complaint, format, arguments);
        http->complaint[strcspn(http->complaint, "\n")] = '\0';
    }
    pthread_mutex_unlock(&http->mutex);
}

static seg_status read_text(seg_context *context, const char *path, char **text)
{
    seg_bytes bytes;
    SEG_TRY(seg_read_file(context, path, &bytes));
    *text = seg_format(context, "%.*s", (int)bytes.size, (const char *)bytes.data);
    return *text ? SEG_OK : SEG_NO_MEMORY;
}

seg_status seg_http_start(seg_context *context, seg_server *server, const seg_listener *listener,
                          seg_http **http)
{
    const seg_settings *settings = &server->settings;
    const seg_http fresh = {.server = server,
                            .mutex = PTHREAD_MUTEX_INITIALIZER,
                            .none_open = PTHREAD_COND_INITIALIZER};
    seg_http *own = *http = seg_duplicate(context, &fresh, 1, sizeof fresh);
    if (!own) {
        return SEG_NO_MEMORY;
    }
    char *certificate = nullptr;
    char *key = nullptr;
    if (settings->tls_cert) {
        SEG_TRY(read_text(context, settings->tls_cert, &certificate));
        SEG_TRY(read_text(context, settings->tls_key, &key));
    }
    const struct MHD_OptionItem tls[] = {
        {key ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, nullptr},
    };
    /* Under epoll, libmicrohttpd 0.9.75 does not notice an upload that was broken off. */
    const unsigned flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_ITC |
                           MHD_USE_ERROR_LOG | (key ? MHD_USE_TLS : 0);
    // clang-format off
    own->daemon = MHD_start_daemon(flags, 0, nullptr, nullptr, on_request, own,
        MHD_OPTION_EXTERNAL_LOGGER, on_complaint, own,
        MHD_OPTION_LISTEN_SOCKET, listener->socket,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, own,
        MHD_OPTION_NOTIFY_COMPLETED, on_completion, own,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)settings->max_connections,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)SEG_CONNECTION_MEMORY,
        MHD_OPTION_ARRAY, tls,
        MHD_OPTION_END);
    // clang-format on
    if (!own->daemon) {
        return seg_fail(context, SEG_FAILED, "cannot start serving%s: %s",
                        key ? " with this --tls-cert and --tls-key" : "", own->complaint);
    }
    return SEG_OK;
}

void seg_http_stop(seg_http *http)
{
    /* Without the shutdown, new clients would wait in the backlog instead of being refused. */
    const int listener = MHD_quiesce_daemon(http->daemon);
    shutdown(listener, SHUT_RDWR);
    usleep(LAST_CALL_MICROSECONDS);

    pthread_mutex_lock(&http->mutex);
    while (http->open_exchanges > 0) {
        pthread_cond_wait(&http->none_open, &http->mutex);
    }
    http->stopped = true;
    pthread_mutex_unlock(&http->mutex);
    MHD_stop_daemon(http->daemon);
    close(listener);
}
