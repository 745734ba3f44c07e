/* Calls into a shared library that is loaded only at the first of them. Loading oneDNN and libtiff
 * takes longer than a small job, and most runs of seg need neither. */
#ifndef SEG_BASE_LATE_H
#define SEG_BASE_LATE_H

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* A missing library ends the process, as it would have at the start if it were linked. */
static inline void *seg_find_late(void *_Atomic *found, const char *library, const char *name)
{
    enum { LOADER_FAILURE = 127 };
    if (!*found) {
        void *loaded = dlopen(library, RTLD_LAZY);
        void *function = loaded ? dlsym(loaded, name) : nullptr;
        if (!function) {
            fprintf(stderr, "error while loading shared libraries: %s\n", dlerror());
            _Exit(LOADER_FAILURE);
        }
        *found = function;
    }
    return *found;
}

/* Stands for `function`, with the type that its header declares. */
#define SEG_LATE(library, function)                                                                \
    ({                                                                                             \
        static void *_Atomic seg_found;                                                            \
        (typeof(&(function)))seg_find_late(&seg_found, library, #function);                        \
    })

#endif
