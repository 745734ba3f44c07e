/* The HTML page that seg train writes about its validation data. */
#ifndef SEG_CLI_TRAIN_REPORT_H
#define SEG_CLI_TRAIN_REPORT_H

#include "clients/cli/command.h"
#include "core/train/train.h"

/* Checks that it can be written. nullptr if --report is not given, and `beside` is nullptr too. */
seg_status seg_choose_training_report(seg_context *context, const seg_invocation *invocation,
                                      const char *beside, const char **path);

seg_status seg_write_training_report(seg_context *context, const seg_invocation *invocation,
                                     const seg_model *model, const seg_training_record *record,
                                     const char *path);

#endif
