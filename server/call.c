#include "server/call.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/segment/model.h"
#include "proto/inference/inference.h"
#include "proto/wire/rest.h"
#include "server/upload.h"

enum {
    /* Beyond an estimate, for the small things that it leaves out. */
    GRANT_MARGIN = 2 * SEG_MEBIBYTE,
    /* What intake may always use, for options and headers. */
    INTAKE_MARGIN = 8 * SEG_MEBIBYTE,
    TIMING_SIZE = 1024,
};

struct seg_call {
    seg_work work; /* first, so that a pool's pointer is also the call's */
    seg_exchange *exchange;
    seg_protocol protocol;
    seg_upload upload;
    seg_request request;
    seg_inference_call inference;
    size_t json_size; /* before an inference's binary tensors, or SEG_UNKNOWN_SIZE */
    seg_status query_status;
    size_t estimate; /* of its working memory */
    double since;    /* the start of the present stage */

    atomic_bool cancel;
    _Atomic seg_interruption interruption;

    seg_buffer answer;
    char timing[TIMING_SIZE], answer_json_size[sizeof "18446744073709551615"];
};

void seg_call_abandon(seg_call *call)
{
    seg_server *server = call->exchange->server;
    seg_upload_drop(&call->upload);
    seg_buffers_give_back(&server->buffers, &call->answer);
    seg_admission_release(&server->admission, &call->upload.ticket);
}

static void release(void *call)
{
    seg_call_abandon(call);
}

static enum MHD_Result read_query(void *data, [[maybe_unused]] enum MHD_ValueKind kind,
                                  const char *name, size_t name_size, const char *value,
                                  size_t value_size)
{
    seg_call *call = data;
    seg_context *context = &call->exchange->context;
    if (name_size > 0 || value_size > 0) {
        call->query_status = seg_rest_read_option(
            context, name, (seg_bytes){(const uint8_t *)value, value_size}, &call->request.options);
    }
    return call->query_status == SEG_OK ? MHD_YES : MHD_NO;
}

static seg_status read_json_size(seg_call *call)
{
    const char *text = seg_exchange_header(call->exchange, SEG_INFERENCE_HEADER);
    if (text && (!text[0] || text[strspn(text, "0123456789")])) {
        return seg_fail(&call->exchange->context, SEG_INVALID,
                        SEG_INFERENCE_HEADER " is '%.20s', but must be a number of bytes", text);
    }
    call->json_size = text ? (size_t)strtoll(text, nullptr, 10) : SEG_UNKNOWN_SIZE;
    return SEG_OK;
}

seg_status seg_call_begin(seg_exchange *exchange, seg_protocol protocol, const seg_model *model)
{
    seg_context *context = &exchange->context;
    seg_call *call = seg_allocate(context, 1, sizeof *call);
    if (!call) {
        return SEG_NO_MEMORY;
    }
    *call = (seg_call){.exchange = exchange,
                       .protocol = protocol,
                       .upload.exchange = exchange,
                       .request = {.model = model, .limits = exchange->server->settings.limits},
                       .inference.model_name = exchange->name,
                       .since = exchange->started};
    SEG_TRY(seg_adopt(context, call, release));
    exchange->call = call;
    SEG_TRY(seg_options_create(context, exchange->job->options, &call->request.options));
    MHD_get_connection_values_n(exchange->connection, MHD_GET_ARGUMENT_KIND, read_query, call);
    SEG_TRY(call->query_status);
    SEG_TRY(protocol == SEG_OPEN_INFERENCE ? read_json_size(call) : SEG_OK);
    return seg_upload_begin(exchange, protocol == SEG_OPEN_INFERENCE, &call->upload);
}

seg_status seg_call_receive(seg_call *call, seg_bytes chunk)
{
    return seg_upload_append(&call->upload, chunk);
}

/* The caller's last use of the call: the HTTP thread may free it at once. */
static void finish(seg_call *call, seg_status status)
{
    seg_exchange *exchange = call->exchange;
    if (status == SEG_CANCELLED && atomic_load(&call->interruption) == SEG_CLIENT_LEFT) {
        status = seg_refuse(exchange, SEG_HTTP_CLIENT_LEFT, "the client left, so the work stopped");
    } else if (status == SEG_CANCELLED) {
        status = seg_refuse(exchange, MHD_HTTP_GATEWAY_TIMEOUT,
                            "the request passed its deadline of %g s (--request-timeout)",
                            exchange->server->settings.request_timeout / 1e3);
    }
    if (status != SEG_OK) {
        seg_exchange_fail(exchange, status);
        seg_call_abandon(call);
    }
    MHD_resume_connection(exchange->connection);
}

static void interrupt(void *data, seg_interruption why)
{
    seg_call *call = data;
    atomic_compare_exchange_strong(&call->interruption, &(seg_interruption){SEG_UNDISTURBED}, why);
    atomic_store(&call->cancel, true);
    if (seg_pool_withdraw(call->exchange->server->workers, &call->work)) {
        finish(call, SEG_CANCELLED);
    }
}

/* The buffer counts towards the grant, as it would in the arena. */
static void *take_answer_buffer(seg_context *context, void *owner, size_t bytes)
{
    seg_call *call = owner;
    const size_t limit = seg_arena_limit(context->arena);
    if (seg_arena_used(context->arena) + seg_buffer_capacity(bytes) > limit) {
        return seg_allocate(context, bytes, 1);
    }
    seg_arena_set_limit(context->arena, limit - seg_buffer_capacity(bytes));
    call->answer = seg_buffers_take(&call->exchange->server->buffers, bytes);
    if (!call->answer.data) {
        seg_set_error(context, "out of memory for the answer");
    }
    return call->answer.data;
}

static seg_status compute(seg_context *context, seg_call *call, seg_answer *answer)
{
    const seg_job *job = call->exchange->job;
    SEG_TRY(seg_check_cancel(context));
    if (call->protocol == SEG_OPEN_INFERENCE) {
        return seg_inference_run(context, job, &call->inference, &call->request, answer);
    }
    seg_response response = {0};
    seg_request request = call->request; /* a job adds to its options, and may run again */
    request.room = (seg_body_room){take_answer_buffer, call};
    SEG_TRY(seg_options_copy(context, &call->request.options, &request.options));
    SEG_TRY(job->run(context, &request, &response));
    *answer = (seg_answer){response.content_type, {{.bytes = response.body}}, .count = 1};
    return SEG_OK;
}

/* A job that outgrows its grant, as one on a noisy image can, starts again with twice as much. */
static seg_status compute_within_grant(seg_context *context, seg_call *call, seg_answer *answer)
{
    seg_exchange *exchange = call->exchange;
    seg_admission *admission = &exchange->server->admission;
    seg_ticket *ticket = &call->upload.ticket;
    for (;;) {
        seg_arena_set_limit(context->arena, ticket->work);
        const seg_status status = compute(context, call, answer);
        if (status != SEG_NO_MEMORY || !seg_arena_met_limit(context->arena)) {
            return status == SEG_OK ? SEG_OK
                                    : seg_fail(&exchange->context, status, "%s", context->error);
        }
        seg_arena_rewind(context->arena, 0);
        seg_buffers_give_back(&exchange->server->buffers, &call->answer);
        const size_t work = seg_work_grant(admission, ticket->held, 2 * ticket->work);
        const seg_verdict verdict = work > ticket->work
                                        ? seg_admit_work(admission, ticket, ticket->held, work)
                                        : SEG_NEVER_FITS;
        SEG_TRY(seg_check_verdict(exchange, verdict, SEG_MAX(call->estimate, 2 * ticket->work)));
    }
}

/* The answer leaves the worker's arena, unless the job wrote it in the buffer, so that a slow
 * reader keeps no more than that. */
static seg_status keep_answer(seg_call *call, const seg_answer *answer)
{
    seg_exchange *exchange = call->exchange;
    seg_server *server = exchange->server;
    const size_t bound = seg_answer_bound(answer);
    const size_t held = seg_buffer_capacity(bound) + seg_arena_used(exchange->context.arena);
    seg_upload_drop(&call->upload);
    SEG_TRY(seg_check_verdict(
        exchange, seg_admit_answer(&server->admission, &call->upload.ticket, held), held));
    if (call->answer.data) {
        return seg_reply_with(exchange, answer->content_type, answer->pieces[0].bytes);
    }
    call->answer = seg_buffers_take(&server->buffers, bound);
    if (!call->answer.data) {
        return seg_fail(&exchange->context, SEG_NO_MEMORY, "out of memory for the answer");
    }
    size_t json_size = 0;
    const size_t size = seg_answer_write(answer, call->answer.data, &json_size);
    if (json_size > 0) {
        snprintf(call->answer_json_size, sizeof call->answer_json_size, "%zu", json_size);
        seg_reply_header(exchange, SEG_INFERENCE_HEADER, call->answer_json_size);
    }
    return seg_reply_with(exchange, answer->content_type, (seg_bytes){call->answer.data, size});
}

/* Puts the job's stages after the daemon's own. */
static void report_timings(seg_call *call, const seg_context *job)
{
    seg_context *context = &call->exchange->context;
    for (int stage = 0; stage < job->stage_count && context->stage_count < SEG_MAX_STAGES;
         stage++) {
        context->stages[context->stage_count++] = job->stages[stage];
    }
    for (int stage = 0; stage < context->stage_count; stage++) {
        snprintf(strchr(call->timing, 0), sizeof call->timing - strlen(call->timing),
                 "%s%s;dur=%.3f", stage ? ", " : "", context->stages[stage].name,
                 context->stages[stage].milliseconds);
    }
    seg_reply_header(call->exchange, "Server-Timing", call->timing);
}

static void run(seg_work *work, int thread)
{
    seg_call *call = (seg_call *)work;
    seg_context *outer = &call->exchange->context;
    seg_server *server = call->exchange->server;
    seg_end_stage(outer, "queue", &call->since);
    atomic_fetch_add(&server->running, 1);

    seg_context context = {server->arenas[thread], server->workers, .cancel = &call->cancel};
    seg_answer answer;
    seg_status status = compute_within_grant(&context, call, &answer);
    if (status == SEG_OK) {
        report_timings(call, &context);
        status = keep_answer(call, &answer);
    }
    seg_arena_rewind(context.arena, 0);
    atomic_fetch_sub(&server->running, 1);
    finish(call, status);
}

static seg_status read_request(seg_context *context, seg_call *call)
{
    const seg_job *job = call->exchange->job;
    const seg_upload *upload = &call->upload;
    if (call->protocol == SEG_OPEN_INFERENCE) {
        const size_t json_size =
            call->json_size == SEG_UNKNOWN_SIZE ? upload->body.size : call->json_size;
        return seg_inference_read(context, job, upload->body, json_size, &call->inference,
                                  &call->request);
    }
    return upload->is_form ? seg_rest_read_form(context, job, &upload->form, &call->request)
                           : seg_rest_read_body(context, job, upload->body, &call->request);
}

static seg_status choose_model(seg_context *context, seg_call *call)
{
    seg_request *request = &call->request;
    const char *name =
        seg_options_text(&request->options, seg_options_find(&request->options, "model"));
    if (!request->model) {
        SEG_TRY(
            seg_registry_acquire(context, call->exchange->server->registry, name, &request->model));
    } else if (name && strcmp(name, request->model->name) != 0) {
        return seg_fail(context, SEG_INVALID, "the path chooses the model, so leave out 'model'");
    }
    call->exchange->model = request->model->name;
    return seg_options_set(context, &request->options, "model", request->model->name);
}

static seg_status estimate(seg_context *context, seg_call *call)
{
    const seg_job *job = call->exchange->job;
    SEG_TRY(read_request(context, call));
    SEG_TRY(seg_check_parts(context, job, &call->request));
    SEG_TRY(job->needs_model ? choose_model(context, call) : SEG_OK);
    size_t bytes = 0;
    SEG_TRY(call->protocol == SEG_OPEN_INFERENCE
                ? seg_inference_estimate(context, job, &call->inference, &call->request, &bytes)
                : job->estimate(context, &call->request, &bytes));
    call->estimate = SEG_MIN(bytes, SIZE_MAX / 2) + GRANT_MARGIN;
    return SEG_OK;
}

static seg_status admit(seg_call *call)
{
    seg_exchange *exchange = call->exchange;
    seg_context *context = &exchange->context;
    seg_admission *admission = &exchange->server->admission;
    seg_ticket *ticket = &call->upload.ticket;
    const size_t promised = SEG_MIN(seg_admission_load(admission).promised, admission->capacity);
    const size_t room = admission->capacity - promised + INTAKE_MARGIN;
    seg_arena_set_limit(context->arena, room);
    context->pool = exchange->server->workers; /* estimates count its threads */

    const seg_status status = estimate(context, call);
    if (seg_arena_met_limit(context->arena) && ticket->held + room >= admission->capacity) {
        return seg_check_verdict(exchange, SEG_NEVER_FITS, ticket->held + room);
    }
    SEG_TRY(status);
    const size_t held = ticket->held + seg_arena_peak(context->arena);
    const size_t work = seg_work_grant(admission, held, call->estimate);
    return seg_check_verdict(exchange, seg_admit_work(admission, ticket, held, work), held + work);
}

static void take_in(seg_work *work, [[maybe_unused]] int thread)
{
    seg_call *call = (seg_call *)work;
    const seg_status status = atomic_load(&call->cancel) ? SEG_CANCELLED : admit(call);
    if (status != SEG_OK) {
        finish(call, status);
        return;
    }
    seg_end_stage(&call->exchange->context, "intake", &call->since);
    work->run = run;
    seg_pool_submit(call->exchange->server->workers, work);
}

seg_status seg_call_submit(seg_call *call)
{
    seg_exchange *exchange = call->exchange;
    seg_server *server = exchange->server;
    SEG_TRY(seg_check_verdict(exchange,
                              seg_admit_to_queue(&server->admission, &call->upload.ticket), 0));
    seg_end_stage(&exchange->context, "upload", &call->since);
    seg_watch_enter(
        server->watch, exchange->client,
        (seg_phase){SEG_CLIENT_WAITING, server->settings.request_timeout, interrupt, call});
    MHD_suspend_connection(exchange->connection);
    call->work.run = take_in;
    seg_pool_submit(server->intake, &call->work);
    return SEG_OK;
}
