/* Options from a program's flags and environment, and their --help. */
#ifndef SEG_OPTIONS_COMMAND_LINE_H
#define SEG_OPTIONS_COMMAND_LINE_H

#include <stdio.h>

#include "core/base/options.h"

typedef struct {
    const char *operand; /* the one argument that is not a flag, or nullptr */
    bool help;           /* --help or -h was there, and the rest was not read */
} seg_arguments;

/* Reads `--name VALUE` and `--name=VALUE`; a boolean may stand alone. `words` is nullptr-ended, and
 * starts after the name of the program or command. */
seg_status seg_parse_arguments(seg_context *context, char *const *words, seg_options *options,
                               seg_arguments *arguments);

/* Sets each option whose name, in capitals after `prefix` (such as "SEGD_"), is a variable that
 * is not empty. Call it before seg_parse_arguments, so that flags win. */
seg_status seg_parse_environment(seg_context *context, const char *prefix, seg_options *options);

enum { SEG_FLAG_SIZE = 64 };

/* Writes an option's name as a flag, such as "--max-pixels". Returns `flag`. */
const char *seg_flag_name(const char *name, char flag[SEG_FLAG_SIZE]);

/* Breaks `text` into indented lines that fit a terminal. */
void seg_print_wrapped(FILE *stream, int indent, const char *text);

/* A paragraph for each option: its flag, values, help and default. */
void seg_print_options(FILE *stream, const seg_option *const *table);

#endif
