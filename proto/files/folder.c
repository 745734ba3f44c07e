#include "proto/files/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/numbers.h"
#include "proto/arrays/npy.h"
#include "proto/files/file.h"
#include "proto/images/raster.h"

enum { SIGNATURE_SIZE = 16, LINE_SIZE = 2 * SEG_ERROR_SIZE, DELETE = 0x7f };

void seg_say(FILE *log, const char *format, ...)
{
    char line[LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *letter = line; *letter; letter++) {
        *letter = (uint8_t)*letter < ' ' || *letter == DELETE ? '?' : *letter;
    }
    fprintf(log, "%s\n", line);
}

static bool has_input_signature(int folder, const char *name)
{
    uint8_t start[SIGNATURE_SIZE];
    const int file = openat(folder, name, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return false;
    }
    const ssize_t count = read(file, start, sizeof start);
    close(file);
    const seg_bytes bytes = {start, SEG_MAX(count, 0)};
    return seg_is_raster(bytes) || seg_is_npy(bytes);
}

/* A file named like an input is one, so that it is reported if it turns out to be damaged. */
static bool is_input(int folder, const char *name)
{
    static const char *const extensions[] = {".png", ".jpg",  ".jpeg", ".webp",
                                             ".tif", ".tiff", ".npy"};
    struct stat facts;
    // NOLINTNEXTLINE(*.StdCLibraryFunctions): dirfd cannot fail on an open stream
    if (name[0] == '.' || (fstatat(folder, name, &facts, 0) == 0 && !S_ISREG(facts.st_mode))) {
        return false;
    }
    for (size_t index = 0; index < SEG_COUNT(extensions); index++) {
        if (strcasecmp(seg_extension(name), extensions[index]) == 0) {
            return true;
        }
    }
    return has_input_signature(folder, name);
}

static int compare_stems(const void *first, const void *second)
{
    return strcmp(((const seg_file *)first)->stem, ((const seg_file *)second)->stem);
}

static int compare_files(const void *first, const void *second)
{
    const int order = compare_stems(first, second);
    return order ? order
                 : strcmp(((const seg_file *)first)->path, ((const seg_file *)second)->path);
}

static void merge_twins(seg_folder *folder)
{
    size_t kept = 0;
    for (size_t index = 0; index < folder->count; index++) {
        if (kept > 0 && compare_stems(&folder->files[kept - 1], &folder->files[index]) == 0) {
            folder->files[kept - 1].twin = folder->files[index].path;
        } else {
            folder->files[kept++] = folder->files[index];
        }
    }
    folder->count = kept;
}

static seg_status add_file(seg_context *context, const char *name, seg_folder *folder)
{
    const char *slash = folder->path[strlen(folder->path) - 1] == '/' ? "" : "/";
    seg_file *file = &folder->files[folder->count++];
    *file =
        (seg_file){.path = seg_format(context, "%s%s%s", folder->path, slash, name),
                   .stem = seg_format(context, "%.*s", (int)(seg_extension(name) - name), name)};
    return file->path && file->stem ? SEG_OK : SEG_NO_MEMORY;
}

static seg_status read_entries(seg_context *context, DIR *stream, FILE *log, seg_folder *folder)
{
    size_t room = 0;
    while (readdir(stream)) {
        room++;
    }
    rewinddir(stream);
    folder->files = seg_allocate(context, room, sizeof *folder->files);
    if (!folder->files) {
        return SEG_NO_MEMORY;
    }
    size_t skipped = 0;
    char example[NAME_MAX + 1] = "";
    for (const struct dirent *entry; folder->count < room && (entry = readdir(stream));) {
        const char *name = entry->d_name;
        if (is_input(dirfd(stream), name)) {
            SEG_TRY(add_file(context, name, folder));
        } else if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
                   strcmp(name, SEG_JOURNAL_NAME) != 0) {
            skipped++;
            snprintf(example, sizeof example, "%s", name);
        }
    }
    if (skipped > 0) {
        seg_say(log, "%s: skipped %zu that %s not PNG, JPEG, WebP, TIFF or .npy, such as %s",
                folder->path, skipped, skipped == 1 ? "is" : "are", example);
    }
    return SEG_OK;
}

seg_status seg_list_folder(seg_context *context, const char *path, FILE *log, seg_folder *folder)
{
    DIR *stream = opendir(path);
    if (!stream) {
        return seg_fail(context, SEG_NOT_FOUND, "cannot open the folder %s: %s", path,
                        strerror(errno));
    }
    *folder = (seg_folder){.path = path};
    const seg_status status = read_entries(context, stream, log, folder);
    closedir(stream);
    SEG_TRY(status);
    if (folder->count == 0) {
        return seg_fail(context, SEG_INVALID,
                        "%s holds no PNG, JPEG, WebP, TIFF or .npy file (sub-folders are not read)",
                        path);
    }
    qsort(folder->files, folder->count, sizeof *folder->files, compare_files);
    merge_twins(folder);
    return SEG_OK;
}

const seg_file *seg_folder_find(const seg_folder *folder, const char *stem)
{
    return bsearch(&(seg_file){.stem = stem}, folder->files, folder->count, sizeof *folder->files,
                   compare_stems);
}

static seg_status keep_partnered(seg_context *context, seg_folder *folder, const seg_folder *other,
                                 FILE *log)
{
    size_t kept = 0;
    const char *example = nullptr;
    for (size_t index = 0; index < folder->count; index++) {
        if (seg_folder_find(other, folder->files[index].stem)) {
            folder->files[kept++] = folder->files[index];
        } else if (!example) {
            example = folder->files[index].path;
        }
    }
    if (kept == 0) {
        return seg_fail(context, SEG_INVALID,
                        "no file in %s has a partner in %s: files pair by name without the "
                        "extension, and these have names such as %s and %s",
                        folder->path, other->path, example, other->files[0].path);
    }
    if (example) {
        seg_say(log, "%s: skipped %zu without a partner in %s, such as %s", folder->path,
                folder->count - kept, other->path, example);
    }
    folder->count = kept;
    return SEG_OK;
}

seg_status seg_pair_folders(seg_context *context, seg_folder *folders, size_t count, FILE *log)
{
    for (size_t other = 1; other < count; other++) {
        SEG_TRY(keep_partnered(context, &folders[0], &folders[other], log));
    }
    for (size_t other = 1; other < count; other++) {
        SEG_TRY(keep_partnered(context, &folders[other], &folders[0], log));
    }
    return SEG_OK;
}

seg_status seg_read_part(seg_context *context, const seg_file *file, seg_part *part)
{
    if (file->twin) {
        return seg_fail(context, SEG_INVALID,
                        "%s and %s have the same name without the extension; rename one",
                        file->path, file->twin);
    }
    *part = (seg_part){0};
    return seg_read_file(context, file->path, &part->bytes);
}
