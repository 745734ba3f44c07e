/* One request and its reply. The HTTP thread owns it, except while its connection is suspended. */
#ifndef SEG_SERVER_EXCHANGE_H
#define SEG_SERVER_EXCHANGE_H

#include <microhttpd.h>

#include "server/server.h"

enum {
    SEG_REQUEST_ID_SIZE = 129,
    SEG_MAX_REPLY_HEADERS = 2,
    SEG_HTTP_CLIENT_LEFT = 499, /* only in logs and metrics, as nginx has it */
};

#define SEG_UNKNOWN_SIZE SIZE_MAX

typedef struct seg_call seg_call;

typedef struct {
    int status;               /* 0 until there is a reply */
    const char *content_type; /* nullptr for an error, whose words are in the context */
    seg_bytes body;
    struct {
        const char *name, *value;
    } headers[SEG_MAX_REPLY_HEADERS];
} seg_reply;

typedef struct {
    seg_server *server;
    struct MHD_Connection *connection;
    seg_client *client;
    seg_context context; /* its arena lasts as long as the exchange */
    const char *method, *path;
    char id[SEG_REQUEST_ID_SIZE];
    double started;
    size_t declared_size, received; /* of the body */

    const char *route; /* its pattern, for metrics */
    const char *name;  /* the part of the path that names a model or job */
    const seg_job *job;
    const char *model; /* the name of the one in use */
    seg_call *call;    /* of a job's route */
    seg_reply reply;
    bool body_unread;
} seg_exchange;

/* nullptr when out of memory. */
seg_exchange *seg_exchange_begin(seg_server *server, struct MHD_Connection *connection,
                                 const char *method, const char *path);

/* Logs and counts the exchange, and frees it. */
void seg_exchange_end(seg_exchange *exchange, int status);

/* nullptr when the request has none. */
const char *seg_exchange_header(const seg_exchange *exchange, const char *name);

/* Makes the reply an error, if `status` is one and the exchange has not failed already. */
void seg_exchange_fail(seg_exchange *exchange, seg_status status);

/* As seg_fail, for an error that has an HTTP status of its own. */
#define seg_refuse(exchange, http_status, ...)                                                     \
    ((exchange)->reply.status = (http_status),                                                     \
     seg_fail(&(exchange)->context, SEG_INVALID, __VA_ARGS__))

/* Turns admission's refusal into the exchange's error. `bytes` is what the request asked for. */
seg_status seg_check_verdict(seg_exchange *exchange, seg_verdict verdict, size_t bytes);

/* At most SEG_MAX_REPLY_HEADERS. `name` and `value` must last as long as the exchange. */
void seg_reply_header(seg_exchange *exchange, const char *name, const char *value);

seg_status seg_reply_with(seg_exchange *exchange, const char *content_type, seg_bytes body);

/* Takes over `value`, which may be nullptr from a failed allocation. */
seg_status seg_reply_json(seg_exchange *exchange, json_t *value);

enum MHD_Result seg_exchange_send(seg_exchange *exchange);

#endif
