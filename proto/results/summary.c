#include "proto/results/summary.h"

#include <math.h>

#include "core/base/numbers.h"
#include "proto/classes.h"
#include "proto/json.h"
#include "proto/results/rle.h"
#include "proto/wire/base64.h"

enum { CONFIDENCE_STEPS = 10000 };

typedef struct {
    size_t pixels;
    int left, top, right, bottom; /* the right and the bottom lie just outside */
    double confidence;            /* summed */
} region;

static void add_run(region *area, int start, int end, int y)
{
    if (area->pixels == 0) {
        *area = (region){.left = start, .top = y};
    }
    area->pixels += end - start;
    area->left = SEG_MIN(area->left, start);
    area->top = SEG_MIN(area->top, y);
    area->right = SEG_MAX(area->right, end);
    area->bottom = SEG_MAX(area->bottom, y + 1);
}

/* A volume's boxes hold the class in every slice. */
static void measure_regions(const seg_result *result, region *regions)
{
    const int width = result->labels.width;
    for (size_t line = 0; line < seg_result_pixels(result) / width; line++) {
        const uint8_t *row = result->labels.classes + line * width;
        const float *confidence = result->confidence ? result->confidence + line * width : nullptr;
        for (int start = 0, end = 0; start < width; start = end) {
            float sum = 0;
            for (; end < width && row[end] == row[start]; end++) {
                sum += confidence ? confidence[end] : 0;
            }
            add_run(&regions[row[start]], start, end, (int)(line % result->labels.height));
            regions[row[start]].confidence += sum;
        }
    }
}

static seg_status describe_class(seg_context *context, const seg_result *result, int class_id,
                                 const region *area, json_t **entry)
{
    *entry = json_pack("{s:i}", "id", class_id);
    SEG_TRY(seg_json_adopt(context, *entry));
    if (json_object_update_new(*entry, seg_class_to_json(&result->classes[class_id])) != 0) {
        return seg_fail(context, SEG_NO_MEMORY, "out of memory");
    }
    SEG_TRY(seg_json_set(context, *entry, "pixels", json_integer((json_int_t)area->pixels)));
    SEG_TRY(seg_json_set(context, *entry, "box",
                         json_pack("[iiii]", area->left, area->top, area->right - area->left,
                                   area->bottom - area->top)));
    if (!result->confidence) {
        return SEG_OK;
    }
    const double mean = area->confidence / (double)area->pixels;
    return seg_json_set(context, *entry, "confidence",
                        seg_json_number(round(mean * CONFIDENCE_STEPS) / CONFIDENCE_STEPS));
}

static seg_status list_classes(seg_context *context, const seg_result *result, bool rle,
                               json_t *list)
{
    region regions[UINT8_MAX + 1] = {0};
    seg_bytes counts[SEG_MAX_CLASSES];
    measure_regions(result, regions);
    if (rle) {
        SEG_TRY(seg_encode_rle(context, &result->labels, result->class_count, counts));
    }
    for (int class_id = 0; class_id < result->class_count; class_id++) {
        if (regions[class_id].pixels == 0) {
            continue;
        }
        json_t *entry = nullptr;
        SEG_TRY(describe_class(context, result, class_id, &regions[class_id], &entry));
        if (rle) {
            SEG_TRY(seg_json_set(context, entry, "rle",
                                 json_pack("{s:[ii], s:s%}", "size", result->labels.height,
                                           result->labels.width, "counts", counts[class_id].data,
                                           counts[class_id].size)));
        }
        if (json_array_append(list, entry) != 0) {
            return seg_fail(context, SEG_NO_MEMORY, "out of memory");
        }
    }
    return SEG_OK;
}

seg_status seg_summarize_result(seg_context *context, const seg_result *result, seg_bytes mask,
                                json_t **answer)
{
    const bool rle = mask.size == 0;
    if (rle && result->depth > 1) {
        return seg_fail(context, SEG_INVALID, "'rle' is for images; for a volume, ask for 'npy'");
    }
    *answer =
        json_pack("{s:i, s:i}", "width", result->labels.width, "height", result->labels.height);
    SEG_TRY(seg_json_adopt(context, *answer));
    if (result->depth > 0) {
        SEG_TRY(seg_json_set(context, *answer, "depth", json_integer(result->depth)));
    }
    if (!rle) {
        SEG_TRY(seg_json_set(context, *answer, "mask", seg_json_base64(mask)));
    }
    json_t *list = json_array();
    SEG_TRY(seg_json_set(context, *answer, "classes", list));
    SEG_TRY(list_classes(context, result, rle, list));
    if (result->extra && json_object_update(*answer, result->extra) != 0) {
        return seg_fail(context, SEG_NO_MEMORY, "out of memory");
    }
    return SEG_OK;
}
