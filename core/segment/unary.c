#include "core/segment/unary.h"

const char *const seg_unary_names[] = {"net", "textonboost", nullptr};

seg_status seg_unary_open(seg_context *context, const seg_tensors *tensors, seg_unary_kind kind,
                          int bands, int classes, seg_unary *unary)
{
    *unary = (seg_unary){.kind = kind};
    bool fits = false;
    if (kind == SEG_UNARY_NET) {
        SEG_TRY(seg_net_open(context, tensors, &unary->net));
        fits = seg_net_bands(unary->net) == bands && seg_net_classes(unary->net) == classes;
    } else {
        SEG_TRY(seg_textonboost_open(context, tensors, &unary->textonboost));
        fits = seg_textonboost_bands(unary->textonboost) == bands &&
               seg_textonboost_classes(unary->textonboost) == classes;
    }
    if (!fits) {
        return seg_fail(context, SEG_INVALID, "the unaries are not for %d bands and %d classes",
                        bands, classes);
    }
    return SEG_OK;
}

seg_status seg_unary_predict(seg_context *context, const seg_unary *unary, const seg_image *image,
                             seg_field *logits)
{
    return unary->kind == SEG_UNARY_NET
               ? seg_net_predict(context, unary->net, image, logits)
               : seg_textonboost_predict(context, unary->textonboost, image, logits);
}

size_t seg_unary_memory(const seg_unary *unary, int width, int height, int slots)
{
    return unary->kind == SEG_UNARY_NET
               ? seg_net_memory(unary->net, width, height, slots)
               : seg_textonboost_memory(unary->textonboost, width, height, slots);
}
