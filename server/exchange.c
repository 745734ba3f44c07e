#include "server/exchange.h"

#include <inttypes.h>
#include <math.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "core/base/numbers.h"
#include "proto/json.h"
#include "server/log.h"

enum { LONGEST_LOGGED = 256 };

static const char request_id_header[] = "X-Request-Id";

const char *seg_exchange_header(const seg_exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

/* The client's, so that it can be traced through a proxy, if it is harmless wherever it goes. */
static void choose_id(seg_exchange *exchange)
{
    static const char allowed[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_.:=/+@";
    const char *offered = seg_exchange_header(exchange, request_id_header);
    const size_t length = offered ? strspn(offered, allowed) : 0;
    if (length > 0 && length < sizeof exchange->id && !offered[length]) {
        memcpy(exchange->id, offered, length + 1);
        return;
    }
    uint64_t bits[2] = {0};
    if (getrandom(bits, sizeof bits, 0) < 0) {
        bits[0] = (uint64_t)(exchange->started * 1e6);
    }
    snprintf(exchange->id, sizeof exchange->id, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
}

seg_exchange *seg_exchange_begin(seg_server *server, struct MHD_Connection *connection,
                                 const char *method, const char *path)
{
    seg_exchange *exchange = malloc(sizeof *exchange);
    seg_arena *arena = seg_arena_create(0);
    if (!exchange || !arena) {
        free(exchange);
        seg_arena_destroy(arena);
        return nullptr;
    }
    *exchange = (seg_exchange){.server = server,
                               .connection = connection,
                               .context.arena = arena,
                               .method = method,
                               .path = path,
                               .started = seg_now(),
                               .route = "other"};
    choose_id(exchange);
    const char *length = seg_exchange_header(exchange, MHD_HTTP_HEADER_CONTENT_LENGTH);
    if (seg_exchange_header(exchange, MHD_HTTP_HEADER_TRANSFER_ENCODING)) {
        exchange->declared_size = SEG_UNKNOWN_SIZE;
    } else if (length) {
        exchange->declared_size = strtoull(length, nullptr, 10);
    }
    return exchange;
}

static json_t *clipped_text(const char *text)
{
    char clipped[LONGEST_LOGGED];
    snprintf(clipped, sizeof clipped, "%s", text);
    return seg_json_text(clipped);
}

static json_t *peer_address(const seg_exchange *exchange)
{
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS);
    char host[NI_MAXHOST] = "";
    const socklen_t size = info->client_addr->sa_family == AF_INET ? sizeof(struct sockaddr_in)
                                                                   : sizeof(struct sockaddr_in6);
    getnameinfo(info->client_addr, size, host, sizeof host, nullptr, 0, NI_NUMERICHOST);
    return json_string(host);
}

void seg_exchange_end(seg_exchange *exchange, int status)
{
    const double milliseconds = seg_now() - exchange->started;
    const seg_context *context = &exchange->context;
    seg_metrics *metrics = exchange->server->metrics;
    seg_metrics_count_request(metrics, exchange->route, status, milliseconds);
    for (int stage = 0; status == MHD_HTTP_OK && stage < context->stage_count; stage++) {
        seg_metrics_count_stage(metrics, exchange->job->name, &context->stages[stage]);
    }
    exchange->server->unlogged += !seg_log_event(
        status == MHD_HTTP_INTERNAL_SERVER_ERROR ? "error" : "info", "request",
        json_pack("{ss,so,so,so,si,sf,sI,sI,so*,so*}", "request_id", exchange->id, "client",
                  peer_address(exchange), "method", clipped_text(exchange->method), "path",
                  clipped_text(exchange->path), "status", status, "duration_ms",
                  round(milliseconds * 1e3) / 1e3, "bytes_in", (json_int_t)exchange->received,
                  "bytes_out", (json_int_t)exchange->reply.body.size, "model",
                  exchange->model ? seg_json_text(exchange->model) : nullptr, "error",
                  status != MHD_HTTP_OK ? seg_json_text(context->error) : nullptr));
    seg_arena_destroy(context->arena);
    free(exchange);
}

void seg_exchange_fail(seg_exchange *exchange, seg_status status)
{
    static const int http_statuses[] = {
        [SEG_INVALID] = MHD_HTTP_BAD_REQUEST,
        [SEG_NOT_FOUND] = MHD_HTTP_NOT_FOUND,
        [SEG_TOO_LARGE] = MHD_HTTP_CONTENT_TOO_LARGE,
        [SEG_NO_MEMORY] = MHD_HTTP_SERVICE_UNAVAILABLE,
        [SEG_CANCELLED] = MHD_HTTP_SERVICE_UNAVAILABLE,
        [SEG_FAILED] = MHD_HTTP_INTERNAL_SERVER_ERROR,
    };
    if (exchange->reply.status == 0) {
        exchange->reply.status = http_statuses[status];
    }
}

seg_status seg_check_verdict(seg_exchange *exchange, seg_verdict verdict, size_t bytes)
{
    const seg_server *server = exchange->server;
    const size_t mebibytes = bytes / SEG_MEBIBYTE + 1;
    switch (verdict) {
    case SEG_QUEUE_FULL:
        return seg_refuse(exchange, MHD_HTTP_TOO_MANY_REQUESTS,
                          "every worker is busy and the queue of %d is full; try again shortly",
                          server->settings.queue);
    case SEG_MEMORY_FULL:
        return seg_refuse(exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
                          "the request needs %zu MiB of memory, which other requests are using; "
                          "try again shortly",
                          mebibytes);
    case SEG_NEVER_FITS:
        return seg_fail(
            &exchange->context, SEG_TOO_LARGE,
            "the request, estimated at %zu MiB, does not fit in the memory budget of %zu "
            "MiB, of which requests share %zu: send a smaller input, or raise --memory",
            mebibytes, server->settings.memory / SEG_MEBIBYTE,
            server->admission.capacity / SEG_MEBIBYTE);
    default: return SEG_OK;
    }
}

void seg_reply_header(seg_exchange *exchange, const char *name, const char *value)
{
    const int index = exchange->reply.headers[0].name != nullptr;
    exchange->reply.headers[index].name = name;
    exchange->reply.headers[index].value = value;
}

seg_status seg_reply_with(seg_exchange *exchange, const char *content_type, seg_bytes body)
{
    exchange->reply.status = MHD_HTTP_OK;
    exchange->reply.content_type = content_type;
    exchange->reply.body = body;
    return SEG_OK;
}

static seg_status dump(seg_context *context, json_t *value, seg_bytes *text)
{
    SEG_TRY(seg_json_adopt(context, value));
    return seg_json_dump(context, value, JSON_COMPACT | JSON_REAL_PRECISION(15), text);
}

seg_status seg_reply_json(seg_exchange *exchange, json_t *value)
{
    seg_bytes text;
    SEG_TRY(dump(&exchange->context, value, &text));
    return seg_reply_with(exchange, "application/json", text);
}

/* RFC 9457's problem document or, under /v2, the Open Inference Protocol's error. */
static void write_error(seg_exchange *exchange)
{
    seg_reply *reply = &exchange->reply;
    const bool inference = strncmp(exchange->path, "/v2", strlen("/v2")) == 0;
    json_t *words = seg_json_text(exchange->context.error);
    json_t *document = inference
                           ? json_pack("{so}", "error", words)
                           : json_pack("{ss,ss,si,so,ss}", "type", "about:blank", "title",
                                       MHD_get_reason_phrase_for((unsigned)reply->status), "status",
                                       reply->status, "detail", words, "request_id", exchange->id);
    reply->content_type = inference ? "application/json" : "application/problem+json";
    if (dump(&exchange->context, document, &reply->body) != SEG_OK) {
        const char *text = inference
                               ? "{\"error\":\"out of memory\"}"
                               : "{\"type\":\"about:blank\",\"title\":\"Service Unavailable\","
                                 "\"status\":503,\"detail\":\"out of memory\"}";
        reply->status = MHD_HTTP_SERVICE_UNAVAILABLE;
        reply->body = (seg_bytes){(const uint8_t *)text, strlen(text)};
    }
}

enum MHD_Result seg_exchange_send(seg_exchange *exchange)
{
    const seg_reply *reply = &exchange->reply;
    if (!reply->content_type) {
        write_error(exchange);
    }
    struct MHD_Response *response = MHD_create_response_from_buffer(
        reply->body.size, (void *)reply->body.data, MHD_RESPMEM_PERSISTENT);
    if (!response) {
        return MHD_NO;
    }
    const bool busy = reply->status == MHD_HTTP_TOO_MANY_REQUESTS ||
                      reply->status == MHD_HTTP_SERVICE_UNAVAILABLE;
    const char *const headers[][2] = {
        {MHD_HTTP_HEADER_CONTENT_TYPE, reply->content_type},
        {request_id_header, exchange->id},
        {"X-Content-Type-Options", "nosniff"},
        {MHD_HTTP_HEADER_RETRY_AFTER, busy ? "1" : nullptr},
        {MHD_HTTP_HEADER_CONNECTION, atomic_load(&exchange->server->draining) ? "close" : nullptr},
        {reply->headers[0].name, reply->headers[0].value},
        {reply->headers[1].name, reply->headers[1].value},
    };
    enum MHD_Result result = MHD_YES;
    for (size_t index = 0; result == MHD_YES && index < SEG_COUNT(headers); index++) {
        if (headers[index][1]) {
            result = MHD_add_response_header(response, headers[index][0], headers[index][1]);
        }
    }
    if (result == MHD_YES) {
        result = MHD_queue_response(exchange->connection, (unsigned)reply->status, response);
    }
    MHD_destroy_response(response);
    return result;
}
