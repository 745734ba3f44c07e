#include "proto/model/shipped.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "core/base/numbers.h"

seg_status seg_shipped_folder(seg_context *context, const char **folder)
{
    /* From PREFIX/bin, and from the build folder. */
    static const char *const places[] = {"../share/segd/models", "../models"};
    char program[PATH_MAX] = "";
    const char *slash = readlink("/proc/self/exe", program, sizeof program - 1) > 0
                            ? strrchr(program, '/')
                            : nullptr;
    *folder = nullptr;
    for (size_t index = 0; slash && !*folder && index < SEG_COUNT(places); index++) {
        char *path = seg_format(context, "%.*s/%s/" SEG_SHIPPED_MODEL, (int)(slash - program),
                                program, places[index]);
        if (!path) {
            return SEG_NO_MEMORY;
        }
        if (access(path, F_OK) == 0) {
            *strrchr(path, '/') = '\0';
            *folder = path;
        }
    }
    return SEG_OK;
}
