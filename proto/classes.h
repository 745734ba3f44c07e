/* The names and colours of classes. */
#ifndef SEG_PROTO_CLASSES_H
#define SEG_PROTO_CLASSES_H

#include <jansson.h>

#include "core/base/array.h"
#include "core/base/context.h"

typedef struct {
    const seg_class *items;
    int count;    /* 0 when the classes are not known */
    bool colored; /* the colours are the user's, so colour-coded masks map through them */
} seg_classes;

/* Named by their numbers, in the colours of PASCAL VOC. */
seg_status seg_default_classes(seg_context *context, int count, seg_classes *classes);

/* From a list of names, or of {"name", "color"} with a colour as [r, g, b] or "#rrggbb". */
seg_status seg_classes_from_json(seg_context *context, const json_t *list, seg_classes *classes);

/* The same, with colours. New references, or nullptr when out of memory. */
json_t *seg_class_to_json(const seg_class *item);
json_t *seg_classes_to_json(const seg_class *classes, int count);

seg_status seg_read_classes(seg_context *context, const char *path, seg_classes *classes);

#endif
