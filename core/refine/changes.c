#include "core/refine/changes.h"

seg_changes seg_find_changes(const uint8_t *before, const uint8_t *after, size_t count)
{
    bool was[UINT8_MAX + 1] = {0}, is[UINT8_MAX + 1] = {0};
    size_t changed = 0;
    for (size_t pixel = 0; pixel < count; pixel++) {
        was[before[pixel]] = true;
        is[after[pixel]] = true;
        changed += before[pixel] != after[pixel];
    }
    seg_changes changes = {.share = (double)changed / (double)count};
    for (int class_id = 0; class_id < SEG_MAX_CLASSES; class_id++) {
        if (was[class_id] && !is[class_id]) {
            changes.vanished[changes.vanished_count++] = class_id;
        }
    }
    return changes;
}
