#include "server/metrics.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "core/base/numbers.h"

static const double bucket_seconds[] = {0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,
                                        0.25,   0.5,   1,      2.5,   5,    10,    30,   120};

enum { BUCKETS = SEG_COUNT(bucket_seconds), MOST_SERIES = 256, LABELS_SIZE = 96, LINE_SIZE = 256 };

typedef struct {
    char labels[LABELS_SIZE];
    size_t count, buckets[BUCKETS];
    double sum;
} series;

typedef struct {
    series all[MOST_SERIES];
    int count;
} family;

struct seg_metrics {
    family answers, requests, stages;
    time_t started;
};

seg_metrics *seg_metrics_create(seg_context *context)
{
    seg_metrics *metrics = seg_allocate_zeroed(context, 1, sizeof *metrics);
    if (metrics) {
        metrics->started = time(nullptr);
    }
    return metrics;
}

[[gnu::format(printf, 3, 4)]] static void observe(family *metric, double milliseconds,
                                                  const char *format, ...)
{
    series fresh = {0};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.labels, sizeof fresh.labels, format, arguments);
    va_end(arguments);

    int index = 0;
    while (index < metric->count && strcmp(metric->all[index].labels, fresh.labels) != 0) {
        index++;
    }
    if (index == MOST_SERIES) {
        return;
    }
    if (index == metric->count) {
        metric->all[metric->count++] = fresh;
    }
    series *found = &metric->all[index];
    const double seconds = milliseconds / 1e3;
    found->count++;
    found->sum += seconds;
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
        found->buckets[bucket] += seconds <= bucket_seconds[bucket];
    }
}

void seg_metrics_count_request(seg_metrics *metrics, const char *route, int status,
                               double milliseconds)
{
    observe(&metrics->answers, milliseconds, "route=\"%s\",code=\"%d\"", route, status);
    observe(&metrics->requests, milliseconds, "route=\"%s\"", route);
}

void seg_metrics_count_stage(seg_metrics *metrics, const char *job, const seg_stage_time *stage)
{
    /* Prometheus keeps the label "job" for itself. */
    observe(&metrics->stages, stage->milliseconds, "task=\"%s\",stage=\"%s\"", job, stage->name);
}

static void write_head(FILE *stream, const char *name, const char *type, const char *help)
{
    fprintf(stream, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void seg_write_metric(FILE *stream, const char *name, double value, const char *help)
{
    write_head(stream, name, strcmp(strrchr(name, '_'), "_total") == 0 ? "counter" : "gauge", help);
    fprintf(stream, "%s %.15g\n", name, value);
}

static void write_histogram(FILE *stream, const char *name, const family *metric, const char *help)
{
    write_head(stream, name, "histogram", help);
    for (const series *one = metric->all; one < metric->all + metric->count; one++) {
        for (int bucket = 0; bucket < BUCKETS; bucket++) {
            fprintf(stream, "%s_bucket{%s,le=\"%g\"} %zu\n", name, one->labels,
                    bucket_seconds[bucket], one->buckets[bucket]);
        }
        fprintf(stream, "%s_bucket{%s,le=\"+Inf\"} %zu\n", name, one->labels, one->count);
        fprintf(stream, "%s_sum{%s} %.15g\n", name, one->labels, one->sum);
        fprintf(stream, "%s_count{%s} %zu\n", name, one->labels, one->count);
    }
}

size_t seg_resident_memory(void)
{
    char line[LINE_SIZE];
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file) {
        return 0;
    }
    const char *pages = fgets(line, sizeof line, file) ? strchr(line, ' ') : nullptr;
    fclose(file);
    return pages ? strtoull(pages, nullptr, 10) * (size_t)sysconf(_SC_PAGESIZE) : 0;
}

void seg_metrics_write(const seg_metrics *metrics, FILE *stream)
{
    write_head(stream, "segd_requests_total", "counter", "Requests that have ended, by status.");
    const family *answers = &metrics->answers;
    for (const series *one = answers->all; one < answers->all + answers->count; one++) {
        fprintf(stream, "segd_requests_total{%s} %zu\n", one->labels, one->count);
    }
    write_histogram(stream, "segd_request_duration_seconds", &metrics->requests,
                    "From a request's headers to the last byte of its answer.");
    write_histogram(stream, "segd_stage_duration_seconds", &metrics->stages,
                    "Each stage of the requests that succeeded.");
    seg_write_metric(stream, "process_cpu_seconds_total", (double)clock() / CLOCKS_PER_SEC,
                     "User and system processor time.");
    seg_write_metric(stream, "process_resident_memory_bytes", (double)seg_resident_memory(),
                     "Resident memory.");
    seg_write_metric(stream, "process_start_time_seconds", (double)metrics->started,
                     "When the process started, since the Unix epoch.");
}
