#include "proto/files/sample_store.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "core/base/numbers.h"
#include "core/base/parallel.h"

struct seg_sample_store {
    const seg_progress *progress;
    pthread_mutex_t lock; /* of all below */
    seg_arena *memory;    /* its limit is the budget */
    int file;
    size_t file_used, file_room;
};

/* A sample's pixels, labels and name lie one after another. */
typedef struct {
    seg_image shape;
    size_t bytes; /* 0 if it is not kept */
    const uint8_t *memory;
    off_t offset; /* in the file, if it is not in memory */
} entry;

typedef struct {
    seg_sample_store *store;
    seg_samples source;
    entry *entries;
    atomic_size_t done;
} stored_set;

static void close_store(void *object)
{
    const seg_sample_store *store = object;
    seg_arena_destroy(store->memory);
    if (store->file >= 0) {
        close(store->file);
    }
}

/* A folder that is itself held in memory has no room to offer. */
static void open_scratch_file(char *template, seg_sample_store *store)
{
    struct statfs disk;
    store->file = mkostemp(template, O_CLOEXEC);
    if (store->file >= 0 && unlink(template) == 0 && fstatfs(store->file, &disk) == 0 &&
        disk.f_type != TMPFS_MAGIC) {
        store->file_room = disk.f_bavail / 2 * disk.f_bsize;
    }
}

seg_status seg_sample_store_create(seg_context *context, size_t memory_bytes, const char *beside,
                                   const seg_progress *progress, seg_sample_store **store)
{
    seg_sample_store *self = seg_allocate(context, 1, sizeof *self);
    char *template = seg_format(context, "%s.XXXXXX", beside ? beside : "");
    if (!self || !template) {
        return SEG_NO_MEMORY;
    }
    *self =
        (seg_sample_store){progress, PTHREAD_MUTEX_INITIALIZER, seg_arena_create(0), .file = -1};
    SEG_TRY(seg_adopt(context, self, close_store));
    if (!self->memory) {
        return seg_fail(context, SEG_NO_MEMORY, "out of memory");
    }
    seg_arena_set_limit(self->memory, memory_bytes);
    if (beside) {
        open_scratch_file(template, self);
    }
    *store = self;
    return SEG_OK;
}

static size_t label_bytes(const seg_image *image)
{
    return (size_t)image->width * image->height;
}

static size_t image_bytes(const seg_image *image)
{
    return label_bytes(image) * image->bands * seg_type_size(image->type);
}

/* Returns memory, or else nullptr and an offset in the file, which is -1 if that is full too. */
static uint8_t *reserve(seg_sample_store *store, size_t bytes, off_t *offset)
{
    const size_t page = sysconf(_SC_PAGESIZE);
    *offset = -1;
    pthread_mutex_lock(&store->lock);
    uint8_t *memory = seg_arena_allocate(store->memory, bytes);
    if (!memory && store->file_used + bytes <= store->file_room) {
        *offset = (off_t)store->file_used;
        store->file_used += SEG_ROUND_UP(bytes, page);
    }
    pthread_mutex_unlock(&store->lock);
    return memory;
}

static seg_status keep_sample(seg_context *context, void *data, size_t index)
{
    stored_set *set = data;
    seg_sample sample;
    SEG_TRY(set->source.load(context, set->source.data, index, &sample));
    const struct iovec pieces[] = {{(void *)sample.image.pixels, image_bytes(&sample.image)},
                                   {sample.labels.classes, label_bytes(&sample.image)},
                                   {(void *)sample.name, strlen(sample.name) + 1}};
    entry kept = {sample.image, .bytes = pieces[0].iov_len + pieces[1].iov_len + pieces[2].iov_len};
    uint8_t *memory = reserve(set->store, kept.bytes, &kept.offset);
    kept.memory = memory;
    for (size_t piece = 0; memory && piece < SEG_COUNT(pieces); piece++) {
        memory = mempcpy(memory, pieces[piece].iov_base, pieces[piece].iov_len);
    }
    if (memory || (kept.offset >= 0 && pwritev(set->store->file, pieces, SEG_COUNT(pieces),
                                               kept.offset) == (ssize_t)kept.bytes)) {
        set->entries[index] = kept;
    }
    seg_report(set->store->progress, "loading", ++set->done, set->source.count, nullptr);
    return SEG_OK;
}

static void unmap(void *mapping)
{
    const seg_bytes *bytes = mapping;
    munmap((void *)bytes->data, bytes->size);
}

static seg_status map_entry(seg_context *context, int file, const entry *kept,
                            const uint8_t **memory)
{
    seg_bytes *mapping = seg_allocate(context, 1, sizeof *mapping);
    if (!mapping) {
        return SEG_NO_MEMORY;
    }
    *memory = mmap(nullptr, kept->bytes, PROT_READ, MAP_SHARED, file, kept->offset);
    if (*memory == MAP_FAILED) {
        return seg_fail(context, SEG_FAILED, "cannot read the scratch file: %s", strerror(errno));
    }
    *mapping = (seg_bytes){*memory, kept->bytes};
    return seg_adopt(context, mapping, unmap);
}

static seg_status load_sample(seg_context *context, void *data, size_t index, seg_sample *sample)
{
    const stored_set *set = data;
    const entry *kept = &set->entries[index];
    if (kept->bytes == 0) {
        return set->source.load(context, set->source.data, index, sample);
    }
    const uint8_t *memory = kept->memory;
    SEG_TRY(memory ? SEG_OK : map_entry(context, set->store->file, kept, &memory));
    const uint8_t *labels = memory + image_bytes(&kept->shape);
    *sample = (seg_sample){(const char *)labels + label_bytes(&kept->shape),
                           kept->shape,
                           {(uint8_t *)labels, kept->shape.width, kept->shape.height}};
    sample->image.pixels = memory;
    return SEG_OK;
}

seg_status seg_store_samples(seg_context *context, void *store, seg_samples *samples)
{
    stored_set *set = seg_allocate(context, 1, sizeof *set);
    entry *entries = seg_allocate_zeroed(context, samples->count, sizeof *entries);
    if (!set || !entries) {
        return SEG_NO_MEMORY;
    }
    *set = (stored_set){store, *samples, .entries = entries};
    *samples = (seg_samples){samples->count, load_sample, set};
    seg_report(set->store->progress, "loading", 0, samples->count, nullptr);
    return seg_parallel_each(context, samples->count, keep_sample, set);
}
