/* Folders of images or arrays, paired by name without the extension. */
#ifndef SEG_FILES_FOLDER_H
#define SEG_FILES_FOLDER_H

#include <stdio.h>

#include "proto/jobs/job.h"

/* Where a folder job records what it has finished. Listings pass over it in silence. */
#define SEG_JOURNAL_NAME ".seg-journal"

typedef struct {
    const char *path;
    const char *stem; /* the name without its extension */
    const char *twin; /* the path of another file with this stem, which makes it ambiguous */
} seg_file;

typedef struct {
    const char *path;
    seg_file *files; /* in the order of their stems */
    size_t count;
} seg_folder;

/* Lists the images and .npy files, and fails if there are none. Hidden and other files are skipped,
 * and counted in a line to `log`. */
seg_status seg_list_folder(seg_context *context, const char *path, FILE *log, seg_folder *folder);

/* Keeps the stems that all the folders have, so that files[i] of each belong together, and fails
 * if there are none. The rest are counted in lines to `log`. */
seg_status seg_pair_folders(seg_context *context, seg_folder *folders, size_t count, FILE *log);

/* nullptr when there is none. */
const seg_file *seg_folder_find(const seg_folder *folder, const char *stem);

/* Reads the file for the functions of proto/parts.h. Fails if it has a twin. */
seg_status seg_read_part(seg_context *context, const seg_file *file, seg_part *part);

/* Writes a line to `log`, with control characters, which a file's name may hold, made harmless. */
[[gnu::format(printf, 2, 3)]] void seg_say(FILE *log, const char *format, ...);

#endif
