/* The command for a job: its first part is the operand, and the others are flags. */
#ifndef SEG_CLI_JOB_COMMAND_H
#define SEG_CLI_JOB_COMMAND_H

#include "clients/cli/command.h"

/* A job, ready to run but for reading its parts. */
typedef struct {
    const seg_job *job;
    seg_request request;
    const char *paths[SEG_MAX_PARTS]; /* of each part's file or folder, or nullptr */
    const char *model_path;           /* nullptr if the job needs no model */
    const char *out;
} seg_job_plan;

/* The part that holds class numbers, whose meaning a folder decides once. */
#define SEG_MASK_PART "mask"

seg_status seg_describe_job_command(seg_context *context, const seg_job *job, seg_command *command);

#endif
