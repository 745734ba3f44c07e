/* Whole files. Each error names the path. */
#ifndef SEG_FILES_FILE_H
#define SEG_FILES_FILE_H

#include "core/base/array.h"
#include "core/base/context.h"

/* Into the arena, aligned. A pipe works too. SEG_NOT_FOUND if there is no such file. */
seg_status seg_read_file(seg_context *context, const char *path, seg_bytes *contents);

/* Writes a temporary file beside `path`, syncs it and renames it, so that `path` never holds half
 * a file. A device or pipe, such as /dev/stdout, is written directly. */
seg_status seg_write_file(seg_context *context, const char *path, seg_bytes contents);

/* The same for what is quickly made again: it waits for the disk only when it replaces a file. */
seg_status seg_write_answer(seg_context *context, const char *path, seg_bytes contents);

/* Fails now if seg_write_file could not create `path`, to spare the work that comes before. */
seg_status seg_check_writable(seg_context *context, const char *path);

/* Creates the folder and its parents, unless they exist. */
seg_status seg_make_folder(seg_context *context, const char *path);

bool seg_is_folder(const char *path);

/* Whether both paths exist and lead to one file or folder. */
bool seg_is_same_file(const char *path, const char *other);

/* The end of `path` from its name's last dot, or "". */
const char *seg_extension(const char *path);

#endif
