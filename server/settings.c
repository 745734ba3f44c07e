#include "server/settings.h"

#include <stdio.h>

#include "core/base/numbers.h"
#include "core/base/resources.h"
#include "core/base/version.h"
#include "proto/model/shipped.h"
#include "proto/options/command_line.h"
#include "proto/parts.h"
#include "server/admission.h"

enum { DAY = 86400, MOST_MEBIBYTES = 1 << 24, LEAST_QUEUE = 64, QUEUE_PER_WORKER = 4 };
enum { MOST_DEFAULT_CONNECTIONS = 4096, CONNECTIONS_SHARE = 4, MEBIBYTES_PER_WORKER = 64 };
constexpr double default_memory_share = 0.8;

#define TEXT(key, ...)                                                                             \
    static const seg_option key = {.name = #key, .type = SEG_OPTION_TEXT, __VA_ARGS__}
#define SWITCH(key, ...)                                                                           \
    static const seg_option key = {.name = #key, .type = SEG_OPTION_BOOLEAN, __VA_ARGS__}
#define RANGE(key, kind, least, most, ...)                                                         \
    static const seg_option key = {                                                                \
        .name = #key, .type = (kind), .minimum = (least), .maximum = (most), __VA_ARGS__}

TEXT(host, .fallback = "127.0.0.1",
     .help = "The address to listen on; 0.0.0.0 or :: lets other machines in.");
RANGE(port, SEG_OPTION_INTEGER, 0, UINT16_MAX, .fallback = "8080",
      .help = "The port to listen on; 0 picks a free one, which the log names.");
TEXT(models, .help = "A folder of NAME.segm files, read again on SIGHUP. By default, the folder "
                     "of the shipped model.");
TEXT(default_model, .help = "The model for requests that name none. By default the first by name "
                            "at start, for as long as it is there.");
RANGE(workers, SEG_OPTION_INTEGER, 1, 1024,
      .help = "Compute threads. By default, the processors that affinity and the cgroup allow, "
              "but at most one for each 64 MiB of the budget.");
RANGE(queue, SEG_OPTION_INTEGER, 0, 65536,
      .help = "Requests that may wait for a worker; more get 429. By default 64, or 4 for each "
              "worker if that is more.");
RANGE(memory, SEG_OPTION_INTEGER, 32, MOST_MEBIBYTES,
      .help = "The process's memory budget in MiB, uploads included. By default 80 % of the "
              "cgroup's limit, or of the machine's memory.");
RANGE(max_body, SEG_OPTION_INTEGER, 1, MOST_MEBIBYTES, .fallback = "512",
      .help = "The largest request body, in MiB.");
RANGE(max_connections, SEG_OPTION_INTEGER, 2, 65536,
      .help = "Open connections. By default one for each MiB of the budget, up to 4096.");
RANGE(request_timeout, SEG_OPTION_NUMBER, 0.01, DAY, .fallback = "120",
      .help = "Seconds from the end of an upload to its answer, waiting included; then 504.");
RANGE(upload_timeout, SEG_OPTION_NUMBER, 0.01, DAY, .fallback = "120",
      .help = "Seconds for a client to send its first headers, to send a body, or to take an "
              "answer, however steadily it does so.");
RANGE(idle_timeout, SEG_OPTION_NUMBER, 0.01, DAY, .fallback = "120",
      .help = "Seconds from an answer to the end of the connection's next headers. Keep it above "
              "the load balancer's.");
RANGE(drain_delay, SEG_OPTION_NUMBER, 0, DAY, .fallback = "5",
      .help = "Seconds to go on serving after SIGTERM, while /readyz fails.");
TEXT(token_file, .help = "A file with the bearer token that all routes but the probes and the "
                         "page then require. SEGD_TOKEN may hold the token instead.");
TEXT(tls_cert, .help = "A PEM certificate chain, to serve HTTPS.");
TEXT(tls_key, .help = "The certificate's PEM private key.");
SWITCH(check_health,
       .help = "Ask the daemon at --host and --port for /healthz, and exit 0 if it is well.");

static const seg_option *const table[] = {
    &host,
    &port,
    &models,
    &default_model,
    &workers,
    &queue,
    &memory,
    &max_body,
    &seg_option_max_pixels,
    &max_connections,
    &request_timeout,
    &upload_timeout,
    &idle_timeout,
    &drain_delay,
    &token_file,
    &tls_cert,
    &tls_key,
    &check_health,
    nullptr,
};

static seg_status suggest_from_resources(seg_context *context, seg_options *options)
{
    SEG_TRY(
        seg_options_suggest(context, options, &memory,
                            default_memory_share * (double)seg_available_memory() / SEG_MEBIBYTE));
    const int fed = SEG_MAX(seg_options_integer(options, &memory) / MEBIBYTES_PER_WORKER, 1);
    SEG_TRY(
        seg_options_suggest(context, options, &workers, SEG_MIN(seg_available_processors(), fed)));
    SEG_TRY(seg_options_suggest(
        context, options, &queue,
        SEG_MAX(LEAST_QUEUE, QUEUE_PER_WORKER * seg_options_integer(options, &workers))));
    const double affordable = seg_options_number(options, &memory) * SEG_MEBIBYTE /
                              CONNECTIONS_SHARE / SEG_CONNECTION_MEMORY;
    return seg_options_suggest(context, options, &max_connections,
                               SEG_MIN(affordable, MOST_DEFAULT_CONNECTIONS));
}

seg_status seg_read_settings(seg_context *context, char *const *words, seg_settings *settings)
{
    seg_options options;
    seg_arguments arguments;
    SEG_TRY(seg_options_create(context, table, &options));
    SEG_TRY(seg_parse_environment(context, "SEGD_", &options));
    SEG_TRY(seg_parse_arguments(context, words, &options, &arguments));
    SEG_TRY(suggest_from_resources(context, &options));
    *settings = (seg_settings){
        .host = seg_options_text(&options, &host),
        .port = seg_options_integer(&options, &port),
        .models = seg_options_text(&options, &models),
        .default_model = seg_options_text(&options, &default_model),
        .workers = seg_options_integer(&options, &workers),
        .queue = seg_options_integer(&options, &queue),
        .max_connections = seg_options_integer(&options, &max_connections),
        .memory = (size_t)seg_options_number(&options, &memory) * SEG_MEBIBYTE,
        .max_body = (size_t)seg_options_number(&options, &max_body) * SEG_MEBIBYTE,
        .limits.max_pixels = (size_t)seg_options_number(&options, &seg_option_max_pixels),
        .request_timeout = 1e3 * seg_options_number(&options, &request_timeout),
        .upload_timeout = 1e3 * seg_options_number(&options, &upload_timeout),
        .idle_timeout = 1e3 * seg_options_number(&options, &idle_timeout),
        .drain_delay = 1e3 * seg_options_number(&options, &drain_delay),
        .token_file = seg_options_text(&options, &token_file),
        .tls_cert = seg_options_text(&options, &tls_cert),
        .tls_key = seg_options_text(&options, &tls_key),
        .check_health = seg_options_integer(&options, &check_health),
        .help = arguments.help,
    };
    if (arguments.operand) {
        return seg_fail(context, SEG_INVALID, "'%.60s' is not a flag; see --help",
                        arguments.operand);
    }
    if (!settings->tls_cert != !settings->tls_key) {
        return seg_fail(context, SEG_INVALID, "--tls-cert and --tls-key go together");
    }
    return settings->models ? SEG_OK : seg_shipped_folder(context, &settings->models);
}

void seg_print_usage(void)
{
    puts("segd " SEG_VERSION "\nUsage: segd [FLAGS], or segd --version\n\n"
         "Serves image segmentation over HTTP; /openapi.json describes the routes. Each flag can\n"
         "also be a variable, as in SEGD_MAX_BODY=64.\n");
    seg_print_options(stdout, table);
}
