#include "server/buffers.h"

#include <string.h>
#include <sys/mman.h>

#include "core/base/numbers.h"

enum { SMALLEST = 64 * 1024, MOST_STEPS = 16 };

size_t seg_buffer_capacity(size_t bytes)
{
    size_t step = SMALLEST;
    while (bytes / step >= MOST_STEPS) {
        step *= 2;
    }
    return SEG_ROUND_UP(SEG_MAX(bytes, 1), step);
}

seg_buffer seg_buffer_fresh(size_t bytes)
{
    const size_t capacity = seg_buffer_capacity(bytes);
    void *data = mmap(nullptr, capacity, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (data == MAP_FAILED) {
        return (seg_buffer){0};
    }
    madvise(data, capacity, MADV_HUGEPAGE);
    return (seg_buffer){data, capacity};
}

void seg_buffer_free(seg_buffer *buffer)
{
    if (buffer->data) {
        munmap(buffer->data, buffer->capacity);
    }
    *buffer = (seg_buffer){0};
}

static seg_buffer remove_spare(seg_buffers *buffers, int index)
{
    const seg_buffer spare = buffers->spares[index];
    buffers->kept -= spare.capacity;
    buffers->count--;
    memmove(buffers->spares + index, buffers->spares + index + 1,
            (size_t)(buffers->count - index) * sizeof spare);
    return spare;
}

seg_buffer seg_buffers_take(seg_buffers *buffers, size_t bytes)
{
    const size_t capacity = seg_buffer_capacity(bytes);
    pthread_mutex_lock(&buffers->mutex);
    int index = buffers->count - 1;
    while (index >= 0 && buffers->spares[index].capacity != capacity) {
        index--;
    }
    const seg_buffer spare = index >= 0 ? remove_spare(buffers, index) : (seg_buffer){0};
    pthread_mutex_unlock(&buffers->mutex);
    return spare.data ? spare : seg_buffer_fresh(bytes);
}

void seg_buffers_give_back(seg_buffers *buffers, seg_buffer *buffer)
{
    if (!buffer->data || buffer->capacity > buffers->keep) {
        seg_buffer_free(buffer);
        return;
    }
    seg_buffer evicted[SEG_MAX_SPARE_BUFFERS];
    int count = 0;
    pthread_mutex_lock(&buffers->mutex);
    while (buffers->count == SEG_MAX_SPARE_BUFFERS ||
           buffers->kept + buffer->capacity > buffers->keep) {
        evicted[count++] = remove_spare(buffers, 0);
    }
    buffers->spares[buffers->count++] = *buffer;
    buffers->kept += buffer->capacity;
    pthread_mutex_unlock(&buffers->mutex);
    *buffer = (seg_buffer){0};
    while (count > 0) {
        seg_buffer_free(&evicted[--count]);
    }
}

void seg_buffers_empty(seg_buffers *buffers)
{
    while (buffers->count > 0) {
        seg_buffer_free(&buffers->spares[--buffers->count]);
    }
}
