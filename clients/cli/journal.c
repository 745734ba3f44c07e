#include "clients/cli/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/checksum.h"
#include "proto/files/file.h"
#include "proto/files/folder.h"

uint64_t seg_digest(uint64_t digest, const void *bytes, size_t size)
{
    return seg_crc64(seg_crc64(digest, &size, sizeof size), bytes, size);
}

static int compare_outputs(const void *first, const void *second)
{
    const seg_journal_entry *a = first;
    const seg_journal_entry *b = second;
    return (a->output > b->output) - (a->output < b->output);
}

static int compare_entries(const void *first, const void *second)
{
    const seg_journal_entry *a = first;
    const seg_journal_entry *b = second;
    const int order = compare_outputs(a, b);
    return order ? order : (a->source > b->source) - (a->source < b->source);
}

static void close_file(void *file)
{
    close(*(int *)file);
}

seg_status seg_open_journal(seg_context *context, const char *folder, seg_journal *journal)
{
    const char *path = seg_format(context, "%s/" SEG_JOURNAL_NAME, folder);
    int *file = seg_allocate(context, 1, sizeof *file);
    if (!path || !file) {
        return SEG_NO_MEMORY;
    }
    *file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, DEFFILEMODE);
    if (*file < 0) {
        return seg_fail(context, SEG_FAILED, "cannot write in %s: %s", folder, strerror(errno));
    }
    SEG_TRY(seg_adopt(context, file, close_file));
    seg_bytes contents;
    SEG_TRY(seg_read_file(context, path, &contents));
    *journal = (seg_journal){.entries = (const seg_journal_entry *)contents.data,
                             .count = contents.size / sizeof *journal->entries,
                             .file = file};
    /* A full disk may have left part of an entry, which would shift all that follow. */
    const size_t whole = journal->count * sizeof *journal->entries;
    if (whole != contents.size && ftruncate(*file, (off_t)whole) != 0) {
        return seg_fail(context, SEG_FAILED, "cannot repair %s: %s", path, strerror(errno));
    }
    qsort((void *)contents.data, journal->count, sizeof *journal->entries, compare_entries);
    return SEG_OK;
}

bool seg_journal_has_output(const seg_journal *journal, uint64_t output)
{
    return bsearch(&(seg_journal_entry){.output = output}, journal->entries, journal->count,
                   sizeof *journal->entries, compare_outputs);
}

bool seg_journal_has(const seg_journal *journal, seg_journal_entry entry)
{
    return bsearch(&entry, journal->entries, journal->count, sizeof entry, compare_entries);
}

seg_status seg_journal_add(seg_context *context, const seg_journal *journal,
                           seg_journal_entry entry)
{
    if (write(*journal->file, &entry, sizeof entry) != sizeof entry) {
        return seg_fail(context, SEG_FAILED, "cannot write " SEG_JOURNAL_NAME ": %s",
                        strerror(errno));
    }
    return SEG_OK;
}
