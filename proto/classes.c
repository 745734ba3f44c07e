#include "proto/classes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/blame.h"
#include "proto/json.h"

enum { HEX_DIGITS = 6 };

/* The number's bits are dealt to red, green and blue in turn, from each one's highest bit down. */
static void default_color(int class_id, uint8_t color[3])
{
    memset(color, 0, 3);
    for (int bit = 0; bit < 8; bit++) {
        color[bit % 3] |= (class_id >> bit & 1) << (7 - bit / 3);
    }
}

seg_status seg_default_classes(seg_context *context, int count, seg_classes *classes)
{
    seg_class *items = seg_allocate(context, count, sizeof *items);
    for (int class_id = 0; items && class_id < count; class_id++) {
        default_color(class_id, items[class_id].color);
        items[class_id].name = seg_format(context, "%d", class_id);
        if (!items[class_id].name) {
            return SEG_NO_MEMORY;
        }
    }
    *classes = (seg_classes){.items = items, .count = count};
    return items ? SEG_OK : SEG_NO_MEMORY;
}

static bool parse_color(const json_t *value, uint8_t color[3])
{
    const char *text = json_string_value(value);
    if (text && text[0] == '#' && strlen(text + 1) == HEX_DIGITS &&
        strspn(text + 1, "0123456789abcdefABCDEF") == HEX_DIGITS) {
        const unsigned long packed = strtoul(text + 1, nullptr, 16);
        for (int band = 0; band < 3; band++) {
            color[band] = packed >> (16 - 8 * band) & UINT8_MAX;
        }
        return true;
    }
    for (int band = 0; band < 3; band++) {
        const json_t *level = json_array_get(value, band);
        const json_int_t number = json_is_integer(level) ? json_integer_value(level) : -1;
        if (number < 0 || number > UINT8_MAX) {
            return false;
        }
        color[band] = number;
    }
    return json_array_size(value) == 3;
}

static seg_status parse_class(seg_context *context, const json_t *entry, int class_id,
                              seg_class *item)
{
    const char *name =
        json_string_value(json_is_object(entry) ? json_object_get(entry, "name") : entry);
    const json_t *color = json_object_get(entry, "color");
    const json_t *id = json_object_get(entry, "id");
    if (!name) {
        return seg_fail(context, SEG_INVALID,
                        "class %d must be a name, or an object with a \"name\"", class_id);
    }
    if (id && !(json_is_number(id) && json_number_value(id) == class_id)) {
        return seg_fail(context, SEG_INVALID,
                        "a class's number is its place in the list, from 0, but '%.60s' is in "
                        "place %d and has another \"id\"",
                        name, class_id);
    }
    default_color(class_id, item->color);
    if (color && !parse_color(color, item->color)) {
        return seg_fail(context, SEG_INVALID,
                        "the \"color\" of '%.60s' must be \"#rrggbb\", or [r, g, b] from 0 to 255",
                        name);
    }
    item->name = seg_format(context, "%s", name);
    return item->name ? SEG_OK : SEG_NO_MEMORY;
}

seg_status seg_classes_from_json(seg_context *context, const json_t *list, seg_classes *classes)
{
    const size_t count = json_array_size(list);
    if (count < 1 || count > SEG_MAX_CLASSES) {
        return seg_fail(context, SEG_INVALID,
                        "the classes must be a list of 1 to %d names, or of {\"name\", \"color\"}",
                        SEG_MAX_CLASSES);
    }
    seg_class *items = seg_allocate(context, count, sizeof *items);
    if (!items) {
        return SEG_NO_MEMORY;
    }
    *classes = (seg_classes){.items = items, .count = (int)count, .colored = true};
    for (int class_id = 0; class_id < classes->count; class_id++) {
        const json_t *entry = json_array_get(list, class_id);
        SEG_TRY(parse_class(context, entry, class_id, &items[class_id]));
        classes->colored = classes->colored && json_object_get(entry, "color");
    }
    return SEG_OK;
}

json_t *seg_class_to_json(const seg_class *item)
{
    char color[HEX_DIGITS + sizeof "#"];
    snprintf(color, sizeof color, "#%02x%02x%02x", item->color[0], item->color[1], item->color[2]);
    return json_pack("{s:o, s:s}", "name", seg_json_text(item->name), "color", color);
}

json_t *seg_classes_to_json(const seg_class *classes, int count)
{
    json_t *list = json_array();
    for (int class_id = 0; class_id < count; class_id++) {
        list = seg_json_append(list, seg_class_to_json(&classes[class_id]));
    }
    return list;
}

seg_status seg_read_classes(seg_context *context, const char *path, seg_classes *classes)
{
    json_t *list = nullptr;
    SEG_TRY(seg_read_json_file(context, path, &list));
    return seg_blame(context, path, seg_classes_from_json(context, list, classes));
}
