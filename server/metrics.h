/* Counters and histograms in Prometheus's text format. Labels come from the program's own tables,
 * never from a client. Only the HTTP thread uses them. */
#ifndef SEG_SERVER_METRICS_H
#define SEG_SERVER_METRICS_H

#include <stdio.h>

#include "core/base/context.h"

typedef struct seg_metrics seg_metrics;

/* In the context's arena. nullptr when out of memory. */
seg_metrics *seg_metrics_create(seg_context *context);

void seg_metrics_count_request(seg_metrics *metrics, const char *route, int status,
                               double milliseconds);
void seg_metrics_count_stage(seg_metrics *metrics, const char *job, const seg_stage_time *stage);

/* Also writes the process's own metrics. */
void seg_metrics_write(const seg_metrics *metrics, FILE *stream);

/* A metric without labels. It is a counter if its name ends in "_total", and else a gauge. */
void seg_write_metric(FILE *stream, const char *name, double value, const char *help);

size_t seg_resident_memory(void);

#endif
