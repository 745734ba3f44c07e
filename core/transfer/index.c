#include "core/transfer/index.h"

#include <string.h>

enum { MAX_GRID_SIDE = 64 };

seg_status seg_transfer_save(seg_context *context, const seg_transfer_index *index,
                             seg_tensors *tensors)
{
    const size_t size = index->size, height = index->grid.height, width = index->grid.width;
    const seg_tensor_row rows[] = {
        {"transfer.gist", index->gists, SEG_UINT8, 2, {size, SEG_GIST_SIZE}},
        {"transfer.sift", index->sifts, SEG_UINT8, 4, {size, height, width, SEG_SIFT_SIZE}},
        {"transfer.frequencies",
         index->frequencies,
         SEG_UINT8,
         4,
         {size, height, width, index->class_count}},
        {"transfer.image_counts", index->image_counts, SEG_UINT32, 1, {size}},
        {"transfer.names", index->names.data, SEG_UINT8, 1, {index->names.size}},
        {"transfer.thresholds", index->thresholds, SEG_FLOAT32, 1, {SEG_THRESHOLD_COUNT}},
    };
    return seg_tensors_add_rows(context, tensors, rows, SEG_COUNT(rows));
}

static bool is_grid_side(size_t cells)
{
    return cells > 0 && cells <= MAX_GRID_SIDE && cells % SEG_GRID_MULTIPLE == 0;
}

static seg_status read_tensors(seg_context *context, const seg_tensors *tensors,
                               seg_transfer_index *index)
{
    size_t shape[] = {0, 0, 0, SEG_SIFT_SIZE};
    SEG_TRY(seg_tensors_require(context, tensors, "transfer.sift", SEG_UINT8, 4, shape,
                                (const void **)&index->sifts));
    if (shape[0] == 0 || !is_grid_side(shape[1]) || !is_grid_side(shape[2])) {
        return seg_fail(
            context, SEG_INVALID,
            "transfer.sift has %zu entries of %zux%zu cells; it needs at least one, with "
            "sides that are multiples of %d up to %d",
            shape[0], shape[1], shape[2], SEG_GRID_MULTIPLE, MAX_GRID_SIDE);
    }
    index->size = shape[0];
    index->grid = (seg_cell_grid){(int)shape[2], (int)shape[1]};
    shape[3] = index->class_count;
    SEG_TRY(seg_tensors_require(context, tensors, "transfer.frequencies", SEG_UINT8, 4, shape,
                                (const void **)&index->frequencies));
    SEG_TRY(seg_tensors_require(context, tensors, "transfer.gist", SEG_UINT8, 2,
                                (size_t[]){index->size, SEG_GIST_SIZE},
                                (const void **)&index->gists));
    SEG_TRY(seg_tensors_require(context, tensors, "transfer.image_counts", SEG_UINT32, 1, shape,
                                (const void **)&index->image_counts));
    SEG_TRY(seg_tensors_require(context, tensors, "transfer.names", SEG_UINT8, 1,
                                &index->names.size, (const void **)&index->names.data));
    return seg_tensors_require(context, tensors, "transfer.thresholds", SEG_FLOAT32, 1,
                               (size_t[]){SEG_THRESHOLD_COUNT}, (const void **)&index->thresholds);
}

/* False unless every entry has an image, and every image a name. */
static bool find_names(seg_transfer_index *index)
{
    const char *name = (const char *)index->names.data, *end = name + index->names.size;
    for (size_t entry = 0; entry < index->size; entry++) {
        index->first_names[entry] = name;
        if (index->image_counts[entry] == 0) {
            return false;
        }
        for (uint32_t image = 0; image < index->image_counts[entry]; image++) {
            const char *terminator = memchr(name, 0, end - name);
            if (!terminator) {
                return false;
            }
            name = terminator + 1;
        }
    }
    return name == end;
}

seg_status seg_transfer_open(seg_context *context, const seg_tensors *tensors, int class_count,
                             const seg_transfer_index **index)
{
    seg_transfer_index *opened = seg_allocate_zeroed(context, 1, sizeof *opened);
    if (!opened) {
        return SEG_NO_MEMORY;
    }
    opened->class_count = class_count;
    SEG_TRY(read_tensors(context, tensors, opened));
    opened->first_names = seg_allocate(context, opened->size, sizeof *opened->first_names);
    opened->pyramids = seg_allocate(context, opened->size, sizeof *opened->pyramids);
    if (!opened->first_names || !opened->pyramids) {
        return SEG_NO_MEMORY;
    }
    if (!find_names(opened)) {
        return seg_fail(context, SEG_INVALID, "transfer.names does not fit transfer.image_counts");
    }
    for (size_t entry = 0; entry < opened->size; entry++) {
        const uint8_t *sift = opened->sifts + entry * seg_cell_count(opened->grid) * SEG_SIFT_SIZE;
        SEG_TRY(seg_build_sift_pyramid(context, sift, opened->grid, &opened->pyramids[entry]));
    }
    *index = opened;
    return SEG_OK;
}

size_t seg_transfer_size(const seg_transfer_index *index)
{
    return index->size;
}

seg_transfer_entry seg_transfer_entry_at(const seg_transfer_index *index, size_t entry)
{
    return (seg_transfer_entry){index->first_names[entry], index->image_counts[entry]};
}
