#include "core/train/windows.h"

#include "core/base/numbers.h"

typedef struct {
    size_t source;
    seg_box box;
} window;

typedef struct {
    seg_samples whole;
    size_t most_pixels;
    int side;
    window *windows; /* nullptr while they are only counted */
    size_t count;
} window_set;

bool seg_has_labels(const seg_labels *labels, seg_box box)
{
    for (int y = box.top; y < box.bottom; y++) {
        for (int x = box.left; x < box.right; x++) {
            if (labels->classes[(size_t)y * labels->width + x] != SEG_UNLABELLED) {
                return true;
            }
        }
    }
    return false;
}

static int edge(int place, int places, int length)
{
    return (int)((int64_t)place * length / places);
}

static void list_windows_of(window_set *set, size_t source, const seg_labels *labels)
{
    const int width = labels->width, height = labels->height;
    const bool large = (size_t)width * height > set->most_pixels;
    const int columns = large ? SEG_DIVIDE_UP(width, set->side) : 1;
    const int rows = large ? SEG_DIVIDE_UP(height, set->side) : 1;
    for (int place = 0; place < rows * columns; place++) {
        const int column = place % columns, row = place / columns;
        const seg_box box = {edge(column, columns, width), edge(row, rows, height),
                             edge(column + 1, columns, width), edge(row + 1, rows, height)};
        if (set->count == 0 || !large || seg_has_labels(labels, box)) {
            if (set->windows) {
                set->windows[set->count] = (window){source, box};
            }
            set->count++;
        }
    }
}

static seg_status list_windows(seg_context *context, window_set *set)
{
    set->count = 0;
    for (size_t index = 0; index < set->whole.count; index++) {
        const size_t mark = seg_arena_used(context->arena);
        seg_sample sample;
        SEG_TRY(set->whole.load(context, set->whole.data, index, &sample));
        list_windows_of(set, index, &sample.labels);
        seg_arena_rewind(context->arena, mark);
    }
    return SEG_OK;
}

static seg_status load_window(seg_context *context, void *data, size_t index, seg_sample *sample)
{
    const window_set *set = data;
    const window *part = &set->windows[index];
    SEG_TRY(set->whole.load(context, set->whole.data, part->source, sample));
    seg_image labels = {sample->labels.classes, SEG_UINT8, sample->labels.width,
                        sample->labels.height, 1};
    SEG_TRY(seg_crop_image(context, &labels, part->box, &labels));
    sample->labels = (seg_labels){(uint8_t *)labels.pixels, labels.width, labels.height};
    return seg_crop_image(context, &sample->image, part->box, &sample->image);
}

seg_status seg_cut_into_windows(seg_context *context, size_t most_pixels, int side,
                                seg_samples *samples)
{
    window_set *set = seg_allocate(context, 1, sizeof *set);
    if (!set) {
        return SEG_NO_MEMORY;
    }
    *set = (window_set){*samples, most_pixels, .side = side};
    SEG_TRY(list_windows(context, set));
    set->windows = seg_allocate(context, set->count, sizeof *set->windows);
    if (!set->windows) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(list_windows(context, set));
    *samples = (seg_samples){set->count, load_window, set};
    return SEG_OK;
}
