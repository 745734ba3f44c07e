/* Gaussian-mixture pairwise terms: what the labels elsewhere in an image say about each part of
 * it, given how far away they are, in which direction, and how their colour differs. */
#ifndef SEG_MIXTURE_PAIRWISE_H
#define SEG_MIXTURE_PAIRWISE_H

#include "core/base/progress.h"
#include "core/base/samples.h"
#include "core/base/tensors.h"

typedef struct {
    int classes;
    bool same_label_only; /* the paper's variant, which cannot learn that sky lies above road */
    uint64_t seed;
    const seg_progress *progress; /* optional */
} seg_mixture_training;

/* Adds the tensors "mixture.*", which live in the context's arena. Memory does not grow with the
 * number of samples. All images must have the same number of bands. */
seg_status seg_mixture_fit(seg_context *context, const seg_samples *samples,
                           const seg_mixture_training *training, seg_tensors *tensors);

/* Read-only, so that threads may share it. */
typedef struct seg_mixture seg_mixture;

/* Checks the tensors, which must outlive the mixture. It lives in the context's arena. */
seg_status seg_mixture_open(seg_context *context, const seg_tensors *tensors, int bands,
                            int classes, const seg_mixture **mixture);

/* The mixture laid over one image. One thread uses it at a time. */
typedef struct seg_mixture_filter seg_mixture_filter;

/* The side, in pixels, of the smallest cells that are worth filtering: a power of two that leaves
 * a few thousand cells, whatever the image's size. */
int seg_mixture_cell_size(int width, int height);

/* Once for each image, which has the mixture's bands, under a grid of `columns` x `rows` cells. */
seg_status seg_mixture_prepare(seg_context *context, const seg_mixture *mixture,
                               const seg_image *image, int columns, int rows,
                               seg_mixture_filter **filter);

/* From the cells' marginals, fills `messages` with what to add to their
 * logits. Both fields are columns x rows x classes. `weight` is the paper's lambda; its useful
 * range, about 0 to 2, is the same for any image and number of classes. */
void seg_mixture_messages(seg_mixture_filter *filter, const seg_field *marginals, float weight,
                          seg_field *messages);

/* A bound on what seg_mixture_prepare allocates. */
size_t seg_mixture_memory(const seg_mixture *mixture, int columns, int rows);

#endif
