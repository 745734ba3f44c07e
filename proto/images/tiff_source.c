#include "proto/images/tiff_source.h"

#include <stdio.h>
#include <string.h>

#include "core/base/numbers.h"

enum {
    LARGEST_ALLOCATION = 512 * SEG_MEBIBYTE,
    /* Many pages may point at the same large tags, so the bytes that are read are rationed. */
    MOST_REREADS = 8,
    FREE_READING = 64 * SEG_MEBIBYTE,
};

typedef struct {
    seg_bytes file;
    uint64_t position, bytes_read;
} cursor;

static tmsize_t on_read(thandle_t handle, void *target, tmsize_t wanted)
{
    cursor *source = handle;
    if (source->position >= source->file.size ||
        source->bytes_read > FREE_READING + MOST_REREADS * source->file.size) {
        return 0;
    }
    const size_t size = SEG_MIN((size_t)wanted, source->file.size - source->position);
    memcpy(target, source->file.data + source->position, size);
    source->position += size;
    source->bytes_read += size;
    return (tmsize_t)size;
}

static tmsize_t on_write([[maybe_unused]] thandle_t handle, [[maybe_unused]] void *bytes,
                         [[maybe_unused]] tmsize_t size)
{
    return -1;
}

static toff_t on_seek(thandle_t handle, toff_t offset, int whence)
{
    cursor *source = handle;
    const uint64_t origin = whence == SEEK_CUR   ? source->position
                            : whence == SEEK_END ? source->file.size
                                                 : 0;
    return source->position = origin + offset;
}

static int on_close([[maybe_unused]] thandle_t handle)
{
    return 0;
}

static toff_t on_size(thandle_t handle)
{
    return ((cursor *)handle)->file.size;
}

/* `context` is nullptr for a warning. Returning 1 keeps libtiff from printing. */
[[gnu::format(printf, 4, 0)]] static int on_message([[maybe_unused]] TIFF *tiff, void *context,
                                                    [[maybe_unused]] const char *module,
                                                    const char *format, va_list arguments)
{
    if (context) {
        vsnprintf(((seg_context *)context)->error, SEG_ERROR_SIZE, format, arguments);
    }
    return 1;
}

static void close_tiff(void *tiff)
{
    TIFFClose(tiff);
}

seg_status seg_open_tiff(seg_context *context, seg_bytes file, TIFF **tiff)
{
    cursor *source = seg_duplicate(context, &(cursor){.file = file}, 1, sizeof *source);
    TIFFOpenOptions *settings = source ? TIFFOpenOptionsAlloc() : nullptr;
    if (!settings) {
        return seg_fail(context, SEG_NO_MEMORY, "out of memory");
    }
    TIFFOpenOptionsSetErrorHandlerExtR(settings, on_message, context);
    TIFFOpenOptionsSetWarningHandlerExtR(settings, on_message, nullptr);
    TIFFOpenOptionsSetMaxSingleMemAlloc(settings, LARGEST_ALLOCATION);
    seg_set_error(context, "it is damaged"); /* for failures that libtiff does not explain */
    *tiff = TIFFClientOpenExt("TIFF", "r", source, on_read, on_write, on_seek, on_close, on_size,
                              nullptr, nullptr, settings);
    TIFFOpenOptionsFree(settings);
    return *tiff ? seg_adopt(context, *tiff, close_tiff) : SEG_INVALID;
}
