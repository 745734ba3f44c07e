/* Decoded samples, kept for training to load again and again: in memory up to a budget, and past
 * it in a scratch file, of which a load reads only the pages that it uses. */
#ifndef SEG_FILES_SAMPLE_STORE_H
#define SEG_FILES_SAMPLE_STORE_H

#include "core/base/progress.h"
#include "core/base/samples.h"

typedef struct seg_sample_store seg_sample_store;

/* The scratch file is on the disk of the path `beside`, which may be nullptr. It has no name, so it
 * goes when the process does, and takes at most half of the free space. The store lives in the
 * context's arena. `progress` may be nullptr. */
seg_status seg_sample_store_create(seg_context *context, size_t memory_bytes, const char *beside,
                                   const seg_progress *progress, seg_sample_store **store);

/* Replaces `samples` by an equal set. Those for which there is no room are loaded as before. */
seg_status seg_store_samples(seg_context *context, void *store, seg_samples *samples);

#endif
