#include "proto/files/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FIRST_PIPE_READ = 1 << 16,
    LONGEST_NAME_KEPT = 200, /* so that a temporary name fits NAME_MAX */
    NEW_FILE_MODE = 0666,
    NEW_FOLDER_MODE = 0777,
};

static seg_status fail_on(seg_context *context, const char *action, const char *path)
{
    const seg_status status = errno == ENOENT ? SEG_NOT_FOUND : SEG_FAILED;
    return seg_fail(context, status, "cannot %s %s: %s", action, path, strerror(errno));
}

static seg_status read_all(seg_context *context, const char *path, int file, seg_bytes *contents)
{
    struct stat facts;
    if (fstat(file, &facts) != 0) {
        return fail_on(context, "read", path);
    }
    /* One spare byte lets the read that finds the end do so without growing. */
    size_t room = facts.st_size > 0 ? (size_t)facts.st_size + 1 : FIRST_PIPE_READ;
    uint8_t *bytes = seg_allocate(context, room, 1);
    for (size_t size = 0; bytes;) {
        const ssize_t count = read(file, bytes + size, room - size);
        if (count == 0) {
            *contents = (seg_bytes){bytes, size};
            return SEG_OK;
        }
        if (count < 0) {
            return fail_on(context, "read", path);
        }
        size += count;
        if (size == room) {
            uint8_t *larger = seg_allocate(context, room *= 2, 1);
            bytes = larger ? memcpy(larger, bytes, size) : nullptr;
        }
    }
    return SEG_NO_MEMORY;
}

seg_status seg_read_file(seg_context *context, const char *path, seg_bytes *contents)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return fail_on(context, "read", path);
    }
    const seg_status status = read_all(context, path, file, contents);
    close(file);
    return status;
}

static bool write_and_close(int file, seg_bytes contents, bool sync)
{
    bool written = true;
    for (size_t at = 0; written && at < contents.size;) {
        const ssize_t count = write(file, contents.data + at, contents.size - at);
        written = count > 0;
        at += count;
    }
    written = written && (!sync || fsync(file) == 0);
    const int cause = errno;
    const bool closed = close(file) == 0;
    errno = written ? errno : cause;
    return written && closed;
}

static const char *name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* A hidden file beside `target`, which folder listings therefore skip. Returns its descriptor. */
static int create_temporary(const char *target, char temporary[PATH_MAX])
{
    const char *name = name_of(target);
    if (snprintf(temporary, PATH_MAX, "%.*s.%.*s.%d.tmp", (int)(name - target), target,
                 LONGEST_NAME_KEPT, name, gettid()) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return -1;
    }
    unlink(temporary); /* a killed run with the same process number may have left it */
    return open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, NEW_FILE_MODE);
}

static seg_status write_file(seg_context *context, const char *path, seg_bytes contents,
                             bool precious)
{
    struct stat facts;
    const bool exists = stat(path, &facts) == 0;
    if (exists && !S_ISREG(facts.st_mode)) {
        const int device = open(path, O_WRONLY | O_CLOEXEC);
        return device >= 0 && write_and_close(device, contents, false)
                   ? SEG_OK
                   : fail_on(context, "write", path);
    }
    /* Replaces the file that a link leads to, not the link, and keeps its permissions. */
    char resolved[PATH_MAX];
    const char *target = exists && realpath(path, resolved) ? resolved : path;
    char temporary[PATH_MAX];
    const int file = create_temporary(target, temporary);
    if (file < 0) {
        return fail_on(context, "write", path);
    }
    if (exists) {
        fchmod(file, facts.st_mode & ACCESSPERMS);
    }
    if (!write_and_close(file, contents, precious || exists) || rename(temporary, target) != 0) {
        const seg_status status = fail_on(context, "write", path);
        unlink(temporary);
        return status;
    }
    return SEG_OK;
}

seg_status seg_write_file(seg_context *context, const char *path, seg_bytes contents)
{
    return write_file(context, path, contents, true);
}

seg_status seg_write_answer(seg_context *context, const char *path, seg_bytes contents)
{
    return write_file(context, path, contents, false);
}

seg_status seg_check_writable(seg_context *context, const char *path)
{
    struct stat facts;
    if (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode)) {
        errno = EISDIR;
        return S_ISDIR(facts.st_mode) ? fail_on(context, "write", path) : SEG_OK;
    }
    char temporary[PATH_MAX];
    const int file = create_temporary(path, temporary);
    if (file < 0) {
        return fail_on(context, "write", path);
    }
    close(file);
    unlink(temporary);
    return SEG_OK;
}

seg_status seg_make_folder(seg_context *context, const char *path)
{
    char *prefix = seg_format(context, "%s/", path);
    if (!prefix) {
        return SEG_NO_MEMORY;
    }
    for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(prefix, NEW_FOLDER_MODE) != 0) {
            const int cause = errno;
            if (!seg_is_folder(prefix)) {
                errno = cause;
                return fail_on(context, "create the folder", prefix);
            }
        }
        *slash = '/';
    }
    return SEG_OK;
}

bool seg_is_folder(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

bool seg_is_same_file(const char *path, const char *other)
{
    struct stat first;
    struct stat second;
    return stat(path, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

const char *seg_extension(const char *path)
{
    const char *dot = strrchr(name_of(path), '.');
    return dot ? dot : path + strlen(path);
}
