/* A .npy or image file, read in each way that a job reads a part. */
#include <string.h>

#include "core/base/label_values.h"
#include "proto/parts.h"
#include "tests/fuzz/harness.h"

enum { MOST_PIXELS = 1 << 16 };

static seg_status read_labels(seg_context *context, const seg_part *part, const seg_limits *limits)
{
    seg_array values;
    SEG_TRY(seg_part_label_values(context, "mask", part, limits, &(seg_classes){0}, &values));
    uint8_t *classes = seg_allocate(context, seg_array_count(&values), 1);
    return classes ? seg_interpret_mask(context, &values, nullptr, classes, &(int){0})
                   : SEG_NO_MEMORY;
}

seg_status fuzz_one(seg_context *context, seg_bytes input)
{
    const seg_part part = {.bytes = input};
    const seg_limits limits = {MOST_PIXELS};
    seg_part_header header;
    seg_array array;
    SEG_TRY(seg_part_probe(context, "part", &part, &limits, &header));
    SEG_TRY(seg_part_array(context, "part", &part, &limits, &array));
    fuzz_require(array.type == header.array.type && array.rank == header.array.rank &&
                 !memcmp(array.shape, header.array.shape, sizeof array.shape));
    /* A copy reads every element, which shows the sanitizer any that lies outside the file. */
    if (!seg_duplicate(context, array.data, seg_array_count(&array), seg_type_size(array.type))) {
        return SEG_NO_MEMORY;
    }
    const seg_status as_image = seg_part_image(context, "image", &part, &limits, &(seg_image){0});
    SEG_TRY(read_labels(context, &part, &limits));
    return as_image;
}
