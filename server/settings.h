/* The daemon's flags, each also a variable SEGD_NAME. */
#ifndef SEG_SERVER_SETTINGS_H
#define SEG_SERVER_SETTINGS_H

#include "proto/jobs/job.h"

/* Sizes are in bytes, and times in milliseconds. Text that was not given is nullptr. */
typedef struct {
    const char *host;
    int port;
    const char *models, *default_model;
    int workers, queue, max_connections;
    size_t memory, max_body;
    seg_limits limits;
    double request_timeout, upload_timeout, idle_timeout, drain_delay;
    const char *token_file, *tls_cert, *tls_key;
    bool check_health, help;
} seg_settings;

/* `words` is nullptr-ended, and starts after the program's name. */
seg_status seg_read_settings(seg_context *context, char *const *words, seg_settings *settings);

void seg_print_usage(void);

#endif
