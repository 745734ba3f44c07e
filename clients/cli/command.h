/* A command of `seg`. main.c parses its flags, prints its help and its error, and gives it a
 * context with threads, whose cancel flag SIGINT and SIGTERM raise. */
#ifndef SEG_CLI_COMMAND_H
#define SEG_CLI_COMMAND_H

#include "proto/files/label_folder.h"
#include "proto/jobs/job.h"

typedef struct seg_command seg_command;

typedef struct {
    const seg_command *command;
    const char *operand; /* there if the command names one, unless it is optional */
    seg_options options; /* of the command's table, from flags and then from --options */
    seg_limits limits;
    const seg_progress *progress; /* to standard error */
} seg_invocation;

struct seg_command {
    const char *name;
    const char *usage;   /* what follows "seg NAME " */
    const char *summary; /* one sentence */
    const char *operand; /* such as "NAME.segm", if it takes an argument that is not a flag */
    const seg_option *const *options; /* --workers, --max-pixels and --options are added */
    seg_status (*run)(seg_context *context, seg_invocation *invocation);
    bool operand_is_optional;
};

extern const seg_command seg_train_command, seg_eval_command, seg_tune_command, seg_info_command;

/* Flags that several commands list in their tables. */
extern const seg_option seg_flag_options; /* main.c adds and reads it */
extern const seg_option seg_flag_out, seg_flag_json, seg_flag_model;
extern const seg_option seg_flag_images, seg_flag_labels, seg_flag_classes;

/* A table with the options of `first` and then those of `second`, or nullptr when out of memory. */
const seg_option *const *seg_join_tables(seg_context *context, const seg_option *const *first,
                                         const seg_option *const *second);

/* The text of a flag that must be given. */
seg_status seg_require_flag(seg_context *context, const seg_invocation *invocation,
                            const seg_option *flag, const char **text);

/* From --classes and --ignore (seg_option_ignore), where the table has them. */
seg_status seg_folder_settings_from_flags(seg_context *context, const seg_invocation *invocation,
                                          seg_folder_settings *settings);

/* The path that --model gives, or else the shipped model's. */
seg_status seg_model_path(seg_context *context, const seg_invocation *invocation,
                          const char **path);

/* To standard output; a failed write is an error. */
seg_status seg_print(seg_context *context, seg_bytes bytes);
seg_status seg_print_json(seg_context *context, const json_t *value);

#endif
