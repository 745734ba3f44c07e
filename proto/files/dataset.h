/* A folder of images and a folder of their labels, as samples. */
#ifndef SEG_FILES_DATASET_H
#define SEG_FILES_DATASET_H

#include "core/base/samples.h"
#include "proto/files/label_folder.h"

typedef struct {
    seg_samples samples; /* each named by its stem; refers to this struct, which must stay put */
    seg_classes classes; /* as given, or as found */
    seg_folder images;
    seg_label_folder labels;
    size_t *pairs;    /* the index of each sample in both folders */
    int *bands;       /* of each pair's image; 0 if the pair was left out */
    size_t bad_count; /* pairs that were left out, each named in the log with its cause */
} seg_dataset;

/* Pairs the folders and checks every file, in parallel. Fails if no pair is good; the caller
 * decides whether to go on when `bad_count` is not 0, and then exits with a failure. */
seg_status seg_open_dataset(seg_context *context, const char *images, const char *labels,
                            const seg_folder_settings *settings, seg_dataset *dataset);

/* Also leaves out the images that do not convert to `*bands`. If that is 0, it first becomes the
 * commonest number. */
seg_status seg_settle_bands(seg_context *context, seg_dataset *dataset, int *bands);

/* Fails unless the labels have the image's size. `image_file` is read again only to explain labels
 * that fit the frame in which it is stored. */
seg_status seg_check_label_size(seg_context *context, const seg_file *image_file,
                                const seg_image *image, const seg_file *label_file,
                                const seg_labels *labels);

#endif
