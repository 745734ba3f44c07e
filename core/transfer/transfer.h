/* Label transfer: finds the training scene most like a photo, and warps its labels onto it. */
#ifndef SEG_TRANSFER_TRANSFER_H
#define SEG_TRANSFER_TRANSFER_H

#include "core/base/progress.h"
#include "core/base/samples.h"
#include "core/base/tensors.h"

enum { SEG_TRANSFER_CANDIDATES = 30 };

typedef struct seg_transfer_index seg_transfer_index;

typedef struct {
    int class_count;
    /* The most entries, each the average of a cluster of similar scenes. Their counts differ by at
     * most one. 0 gives an entry for each image, as far as a bound on memory allows. */
    size_t size;
    const seg_progress *progress; /* optional */
} seg_transfer_training;

/* Adds the index to `tensors`, under "transfer.". Images may differ in size, type and bands. */
seg_status seg_transfer_build(seg_context *context, const seg_samples *samples,
                              const seg_transfer_training *training, seg_tensors *tensors);

/* The index lives in the context's arena and points into the tensors. Threads may share it. */
seg_status seg_transfer_open(seg_context *context, const seg_tensors *tensors, int class_count,
                             const seg_transfer_index **index);

typedef struct {
    const char *name;   /* of the most typical of its images */
    size_t image_count; /* that it averages */
} seg_transfer_entry;

size_t seg_transfer_size(const seg_transfer_index *index);
seg_transfer_entry seg_transfer_entry_at(const seg_transfer_index *index, size_t entry);

typedef struct {
    int neighbours; /* how many of the best matches to blend; the paper takes 1 */
    /* For tuning, these two pass over the entry that holds the image of this name (optional), and
     * entries far closer than scenes usually are to each other, such as adjacent video frames. With
     * no entry left, the probabilities are uniform. */
    const char *skip_name;
    bool skip_near_duplicates;
    bool unwarped; /* for comparison: the same matches' labels, left where they are */
} seg_transfer_query;

typedef struct {
    /* On a coarse grid that covers the image. Each cell sums to 1, has no zero, and tends to the
     * uniform where the match is poor or unlabelled. */
    seg_field probabilities;
    size_t entry; /* the best match */
    const char *name;
    float flow_energy; /* for each cell */
    float gist_distance;
    bool unfamiliar; /* the photo is unlike anything in the training set */
} seg_transfer_result;

/* Records the stages "retrieval" and "flow". */
seg_status seg_transfer_labels(seg_context *context, const seg_transfer_index *index,
                               const seg_image *image, const seg_transfer_query *query,
                               seg_transfer_result *result);

/* The distinct scenes among some images. */
typedef struct {
    uint8_t *gists;
    size_t count;
} seg_seen_scenes;

/* Empty, in the context's arena, with room for this many images. */
seg_status seg_seen_scenes_create(seg_context *context, size_t room, seg_seen_scenes *seen);

/* Adds the image, unless it `repeats` one of them as nearly as `skip_near_duplicates` means. */
seg_status seg_see_scene(seg_context *context, const seg_transfer_index *index,
                         const seg_image *image, seg_seen_scenes *seen, bool *repeats);

/* The most bytes that seg_transfer_labels takes from the arena, with this many pool slots. */
size_t seg_transfer_memory(const seg_transfer_index *index, int width, int height, int slots);

/* What can be said without a photo: each class's frequency in each cell, over the training set. */
seg_status seg_transfer_location_prior(seg_context *context, const seg_transfer_index *index,
                                       seg_field *prior);

#endif
