/* Memory for uploads and answers. Buffers that come back are kept, up to a bound, because faulting
 * in fresh pages costs more than receiving into them. Any thread may call these. */
#ifndef SEG_SERVER_BUFFERS_H
#define SEG_SERVER_BUFFERS_H

#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint8_t *data; /* page-aligned; nullptr for no buffer */
    size_t capacity;
} seg_buffer;

enum { SEG_MAX_SPARE_BUFFERS = 64 };

typedef struct {
    size_t keep; /* the bound on the bytes of spare buffers */

    pthread_mutex_t mutex;
    seg_buffer spares[SEG_MAX_SPARE_BUFFERS]; /* oldest first */
    int count;
    size_t kept;
} seg_buffers;

/* Sizes are rounded up by at most an eighth, so that similar requests can share buffers. */
size_t seg_buffer_capacity(size_t bytes);

/* Both give no buffer when out of memory. A fresh one costs only the pages that are written. */
seg_buffer seg_buffers_take(seg_buffers *buffers, size_t bytes);
seg_buffer seg_buffer_fresh(size_t bytes);

/* Both accept no buffer, and leave none. */
void seg_buffers_give_back(seg_buffers *buffers, seg_buffer *buffer);
void seg_buffer_free(seg_buffer *buffer);

void seg_buffers_empty(seg_buffers *buffers);

#endif
