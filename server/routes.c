#include "server/routes.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/version.h"
#include "proto/inference/inference.h"
#include "proto/json.h"
#include "server/call.h"
#include "server/page.h"

static seg_status get_health(seg_exchange *exchange)
{
    return seg_reply_json(exchange, json_pack("{sb}", "live", true));
}

static seg_status get_readiness(seg_exchange *exchange)
{
    if (atomic_load(&exchange->server->draining)) {
        return seg_refuse(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, "the daemon is shutting down");
    }
    return seg_reply_json(exchange, json_pack("{sb}", "ready", true));
}

static seg_status get_metrics(seg_exchange *exchange)
{
    char *text = nullptr;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (stream) {
        seg_server_write_metrics(exchange->server, stream);
        fclose(stream);
    }
    SEG_TRY(seg_adopt(&exchange->context, text, free));
    return seg_reply_with(exchange, "text/plain; version=0.0.4; charset=utf-8",
                          (seg_bytes){(const uint8_t *)text, size});
}

static seg_status get_openapi(seg_exchange *exchange)
{
    return seg_reply_with(exchange, "application/json", exchange->server->openapi);
}

static seg_status get_models(seg_exchange *exchange)
{
    json_t *list = nullptr;
    SEG_TRY(seg_registry_describe(&exchange->context, exchange->server->registry, exchange->name,
                                  &list));
    return seg_reply_json(exchange, exchange->name ? json_incref(json_array_get(list, 0))
                                                   : json_pack("{sO}", "models", list));
}

static seg_status post_job(seg_exchange *exchange)
{
    return seg_call_begin(exchange, SEG_REST, nullptr);
}

static seg_status get_inference_server(seg_exchange *exchange)
{
    return seg_reply_json(exchange, json_pack("{ss,ss,s[s]}", "name", "segd", "version",
                                              SEG_VERSION, "extensions", "binary_tensor_data"));
}

/* The protocol's models are the jobs, and each model file as the job that needs one. */
static seg_status find_inference_model(seg_exchange *exchange, const seg_model **model)
{
    const seg_job *named = seg_find_job(exchange->name);
    exchange->job = named ? named : seg_find_job("segment");
    if (named && !named->needs_model) {
        return SEG_OK;
    }
    return seg_registry_acquire(&exchange->context, exchange->server->registry,
                                named ? nullptr : exchange->name, model);
}

static seg_status get_inference_model(seg_exchange *exchange)
{
    const seg_model *model = nullptr;
    SEG_TRY(find_inference_model(exchange, &model));
    return seg_reply_json(exchange, seg_inference_metadata(exchange->job, exchange->name));
}

static seg_status get_inference_readiness(seg_exchange *exchange)
{
    const seg_model *model = nullptr;
    SEG_TRY(find_inference_model(exchange, &model));
    if (atomic_load(&exchange->server->draining)) {
        return get_readiness(exchange);
    }
    return seg_reply_json(
        exchange, json_pack("{so,sb}", "name", seg_json_text(exchange->name), "ready", true));
}

static seg_status post_inference(seg_exchange *exchange)
{
    const seg_model *model = nullptr;
    SEG_TRY(find_inference_model(exchange, &model));
    return seg_call_begin(exchange, SEG_OPEN_INFERENCE, model);
}

typedef struct {
    const char *method;
    const char *pattern; /* one segment may be {job}, or any other name in braces */
    seg_status (*handle)(seg_exchange *exchange);
    bool needs_no_token;
} route;

#define VERSIONED "/v2/models/{model}/versions/" SEG_INFERENCE_VERSION

static const route routes[] = {
    {"GET", "/", seg_get_page, true},
    {"GET", "/page/{file}", seg_get_page, true},
    {"GET", "/healthz", get_health, true},
    {"GET", "/readyz", get_readiness, true},
    {"GET", "/metrics", get_metrics, false},
    {"GET", "/openapi.json", get_openapi, false},
    {"GET", "/v1/models", get_models, false},
    {"GET", "/v1/models/{model}", get_models, false},
    {"POST", "/v1/{job}", post_job, false},
    {"GET", "/v2", get_inference_server, false},
    {"GET", "/v2/health/live", get_health, true},
    {"GET", "/v2/health/ready", get_readiness, true},
    {"GET", "/v2/models/{model}", get_inference_model, false},
    {"GET", "/v2/models/{model}/ready", get_inference_readiness, false},
    {"POST", "/v2/models/{model}/infer", post_inference, false},
    {"GET", VERSIONED, get_inference_model, false},
    {"GET", VERSIONED "/ready", get_inference_readiness, false},
    {"POST", VERSIONED "/infer", post_inference, false},
};

/* Gives the segment of the path that stands for the pattern's braces, or "" if it has none. */
static bool matches(const char *pattern, const char *path, char name[NAME_MAX + 1])
{
    const size_t prefix = strcspn(pattern, "{");
    if (!pattern[prefix] || strncmp(pattern, path, prefix) != 0) {
        name[0] = '\0';
        return strcmp(pattern, path) == 0 && !pattern[prefix];
    }
    const size_t length = strcspn(path + prefix, "/");
    snprintf(name, NAME_MAX + 1, "%.*s", (int)length, path + prefix);
    return length > 0 && strcmp(strchr(pattern, '}') + 1, path + prefix + length) == 0 &&
           (!strstr(pattern, "{job}") || seg_find_job(name));
}

static seg_status check_method(seg_exchange *exchange, const route *found)
{
    const bool reads = strcmp(found->method, "GET") == 0;
    if (strcmp(exchange->method, found->method) == 0 ||
        (reads && strcmp(exchange->method, "HEAD") == 0)) {
        return SEG_OK;
    }
    seg_reply_header(exchange, MHD_HTTP_HEADER_ALLOW, reads ? "GET, HEAD" : found->method);
    return seg_refuse(exchange, MHD_HTTP_METHOD_NOT_ALLOWED, "%s takes %s, not %.20s",
                      exchange->route, found->method, exchange->method);
}

seg_status seg_route(seg_exchange *exchange)
{
    char name[NAME_MAX + 1];
    const route *found = nullptr;
    for (size_t index = 0; !found && index < SEG_COUNT(routes); index++) {
        found = matches(routes[index].pattern, exchange->path, name) ? &routes[index] : nullptr;
    }
    if (found) {
        exchange->job = strstr(found->pattern, "{job}") ? seg_find_job(name) : nullptr;
        exchange->route = exchange->job ? exchange->path : found->pattern;
    }
    if (!(found && found->needs_no_token) &&
        !seg_token_accepts(&exchange->server->token,
                           seg_exchange_header(exchange, MHD_HTTP_HEADER_AUTHORIZATION))) {
        seg_reply_header(exchange, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
        return seg_refuse(exchange, MHD_HTTP_UNAUTHORIZED,
                          "the token is missing or wrong: send Authorization: Bearer TOKEN");
    }
    if (!found) {
        return seg_fail(&exchange->context, SEG_NOT_FOUND,
                        "there is no route '%.100s'; /openapi.json lists them", exchange->path);
    }
    SEG_TRY(check_method(exchange, found));
    if (name[0]) {
        exchange->name = seg_format(&exchange->context, "%s", name);
        SEG_TRY(exchange->name ? SEG_OK : SEG_NO_MEMORY);
    }
    return found->handle(exchange);
}
