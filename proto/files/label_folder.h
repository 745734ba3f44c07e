/* A folder of label images, whose values and colours mean the same in every file. */
#ifndef SEG_FILES_LABEL_FOLDER_H
#define SEG_FILES_LABEL_FOLDER_H

#include "core/base/label_values.h"
#include "core/base/progress.h"
#include "proto/classes.h"
#include "proto/files/folder.h"

typedef struct {
    seg_classes classes;     /* zeroed, to find them in the labels */
    const seg_value *ignore; /* of seg_option_ignore, or nullptr */
    seg_limits limits;
    const seg_progress *progress; /* may be nullptr */
    FILE *log;                    /* for skipped and bad files */
} seg_folder_settings;

typedef struct {
    seg_folder folder;
    seg_folder_settings settings; /* with the classes as given or found */
    seg_label_rule rule;
    bool color_coded;
    int palette_size;    /* the largest, if every readable file has a palette; else 0 */
    const char **faults; /* for each file, what is wrong with it, or nullptr */
    seg_labels *sizes;   /* of each file that has no fault, without its classes */
} seg_label_folder;

/* Reads every file, in parallel, and decides what the values mean. A file that cannot be read gets
 * a fault, and does not fail the call. Classes that are last in the list and ignored, such as
 * "void", are left out of the rule's count. */
seg_status seg_open_label_folder(seg_context *context, const seg_folder *folder,
                                 const seg_folder_settings *settings, seg_label_folder *labels);

/* Threads may call it at once. A file that has a fault fails with it. A volume comes as one tall
 * image. */
seg_status seg_load_labels(seg_context *context, const seg_label_folder *folder, size_t index,
                           seg_labels *labels);

#endif
