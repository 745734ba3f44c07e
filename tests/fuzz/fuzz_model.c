/* A model file, and a small photo through any model that loads.
 *
 * Most of a model is weights, whose values decide little. So an input is the file's size, in three
 * bytes, and then only its start; the rest is filled in, and the checksum is made right. */
#include <string.h>

#include "core/base/numbers.h"
#include "core/segment/segment.h"
#include "proto/arrays/safetensors.h"
#include "proto/model/model_file.h"
#include "tests/fuzz/harness.h"

enum {
    SIZE_BYTES = 3,
    FILLER = 0x3c, /* a small positive number in every float type */
    WIDTH = 24,
    HEIGHT = 16,
};

static seg_status segment_photo(seg_context *context, const seg_model *model)
{
    static const seg_option *const table[] = {SEG_SEGMENT_OPTIONS, nullptr};
    uint8_t pixels[HEIGHT * WIDTH * 3];
    uint8_t labels[HEIGHT * WIDTH];
    for (size_t index = 0; index < sizeof pixels; index++) {
        pixels[index] = index * index / WIDTH;
    }
    seg_options options;
    SEG_TRY(seg_options_create(context, table, &options));
    SEG_TRY(seg_segment(context, model, &(seg_image){pixels, SEG_UINT8, WIDTH, HEIGHT, 3}, &options,
                        &(seg_crf_result){.labels = labels}, nullptr, nullptr));
    for (size_t index = 0; index < sizeof labels; index++) {
        fuzz_require(labels[index] < model->class_count);
    }
    return SEG_OK;
}

seg_status fuzz_one(seg_context *context, seg_bytes input)
{
    if (input.size < SIZE_BYTES) {
        return SEG_OK;
    }
    size_t size = 0;
    memcpy(&size, input.data, SIZE_BYTES);
    uint8_t *file = seg_allocate(context, size, 1);
    if (!file) {
        return SEG_NO_MEMORY;
    }
    memcpy(memset(file, FILLER, size), input.data + SIZE_BYTES,
           SEG_MIN(size, input.size - SIZE_BYTES));
    seg_seal_safetensors(file, size);
    const seg_model *model = nullptr;
    SEG_TRY(seg_model_decode(context, (seg_bytes){file, size}, "fuzzed", &model));
    SEG_TRY(seg_model_describe(context, model, &(json_t *){nullptr}));
    return segment_photo(context, model);
}
