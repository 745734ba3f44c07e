#include "proto/model/model_file.h"

#include <float.h>
#include <string.h>

#include "core/segment/segment_options.h"
#include "proto/arrays/safetensors.h"
#include "proto/classes.h"
#include "proto/files/file.h"
#include "proto/json.h"
#include "proto/options/options_json.h"

/* Files of every released version must keep opening: tests/fixtures holds one of each. A file has
 * the lowest version that holds it, so that older releases open all that they can read rightly. */
enum { FIRST_VERSION = 1, VERSION_WITH_RANGES = 2 };

static seg_status read_ranges(seg_context *context, json_t *ranges, seg_input *input)
{
    const double least = input->type == SEG_UINT16 ? 0 : -FLT_MAX;
    const double greatest = input->type == SEG_UINT16 ? UINT16_MAX : FLT_MAX;
    input->has_ranges = input->type != SEG_UINT8 && json_array_size(ranges) == (size_t)input->bands;
    for (int band = 0; input->has_ranges && band < input->bands; band++) {
        double low = 0, high = 0;
        input->has_ranges = json_unpack(json_array_get(ranges, band), "[FF!]", &low, &high) == 0 &&
                            least <= low && low <= high && high <= greatest;
        input->ranges[band] = (seg_range){(float)low, (float)high};
    }
    return input->has_ranges ? SEG_OK
                             : seg_fail(context, SEG_INVALID, "the manifest's ranges are damaged");
}

static seg_status read_input(seg_context *context, json_t *description, seg_input *input)
{
    const char *type = nullptr;
    const char *scaling = nullptr;
    json_error_t error;
    if (json_unpack_ex(description, &error, 0, "{s:i, s:s, s:s, s?i, s?i}", "bands", &input->bands,
                       "type", &type, "scaling", &scaling, "width", &input->width, "height",
                       &input->height) != 0) {
        return seg_fail(context, SEG_INVALID, "the manifest's input is damaged: %s", error.text);
    }
    input->type = strcmp(type, seg_type_name(SEG_UINT8)) == 0    ? SEG_UINT8
                  : strcmp(type, seg_type_name(SEG_UINT16)) == 0 ? SEG_UINT16
                                                                 : SEG_FLOAT32;
    const bool sized = input->width >= 1 && input->width <= SEG_MAX_TRAINING_SIDE &&
                       input->height >= 1 && input->height <= SEG_MAX_TRAINING_SIDE;
    const bool unsized = input->width == 0 && input->height == 0;
    if (strcmp(type, seg_type_name(input->type)) != 0 || input->bands < 1 ||
        input->bands > SEG_MAX_BANDS || !(sized || unsized) ||
        strcmp(scaling, sized ? "rescale" : "keep") != 0) {
        return seg_fail(context, SEG_INVALID, "the manifest's input is out of range");
    }
    json_t *ranges = json_object_get(description, "ranges");
    return ranges ? read_ranges(context, ranges, input) : SEG_OK;
}

static json_t *describe_input(const seg_input *input)
{
    const bool rescales = seg_input_rescales(input);
    json_t *ranges = input->has_ranges ? json_array() : nullptr;
    for (int band = 0; ranges && band < input->bands; band++) {
        json_array_append_new(ranges,
                              json_pack("[o, o]", seg_json_number(input->ranges[band].black),
                                        seg_json_number(input->ranges[band].white)));
    }
    return json_pack("{s:i, s:s, s:s, s:o*, s:o*, s:o*}", "bands", input->bands, "type",
                     seg_type_name(input->type), "scaling", rescales ? "rescale" : "keep", "width",
                     rescales ? json_integer(input->width) : nullptr, "height",
                     rescales ? json_integer(input->height) : nullptr, "ranges", ranges);
}

static seg_status read_unary_kind(seg_context *context, const char *name, seg_unary_kind *kind)
{
    for (*kind = 0; *kind < SEG_UNARY_KIND_COUNT; ++*kind) {
        if (strcmp(name, seg_unary_names[*kind]) == 0) {
            return SEG_OK;
        }
    }
    return seg_fail(context, SEG_INVALID, "its unaries are of an unknown kind, '%.40s'", name);
}

static seg_status read_manifest(seg_context *context, seg_model *model)
{
    json_t *manifest = nullptr;
    SEG_TRY(seg_json_parse(context, model->manifest, &manifest));
    const json_int_t version = json_integer_value(json_object_get(manifest, "format_version"));
    if (version < FIRST_VERSION || version > VERSION_WITH_RANGES) {
        return seg_fail(context, SEG_INVALID,
                        "it has format version %lld, and this segd reads up to version %d", version,
                        VERSION_WITH_RANGES);
    }
    json_t *class_list = nullptr;
    json_t *input = nullptr;
    json_t *options = nullptr;
    const char *unary = nullptr;
    json_error_t error;
    if (json_unpack_ex(manifest, &error, 0, "{s:o, s:o, s:s, s:o}", "classes", &class_list, "input",
                       &input, "unary", &unary, "options", &options) != 0) {
        return seg_fail(context, SEG_INVALID, "the manifest is damaged: %s", error.text);
    }
    seg_classes classes;
    SEG_TRY(seg_classes_from_json(context, class_list, &classes));
    model->classes = classes.items;
    model->class_count = classes.count;
    SEG_TRY(read_input(context, input, &model->input));
    SEG_TRY(read_unary_kind(context, unary, &model->unary_kind));
    SEG_TRY(seg_options_create(context, seg_segment_options, &model->options));
    return seg_options_from_json(context, options, &model->options);
}

seg_status seg_model_decode(seg_context *context, seg_bytes bytes, const char *name,
                            const seg_model **model)
{
    seg_model *decoded = seg_allocate_zeroed(context, 1, sizeof *decoded);
    const char *own_name = seg_format(context, "%s", name);
    if (!decoded || !own_name) {
        return SEG_NO_MEMORY;
    }
    decoded->name = own_name;
    json_t *metadata = nullptr;
    SEG_TRY(seg_decode_safetensors(context, bytes, &decoded->tensors, &metadata));
    const char *manifest = json_string_value(json_object_get(metadata, "manifest"));
    if (!manifest) {
        return seg_fail(context, SEG_INVALID, "it has no manifest, so seg train did not write it");
    }
    decoded->manifest = (seg_bytes){(const uint8_t *)manifest, strlen(manifest)};
    SEG_TRY(read_manifest(context, decoded));
    SEG_TRY(seg_model_open(context, decoded));
    *model = decoded;
    return SEG_OK;
}

seg_status seg_model_load(seg_context *context, const char *path, const seg_model **model)
{
    const char *slash = strrchr(path, '/');
    const char *file = slash ? slash + 1 : path;
    const char *name = seg_format(context, "%.*s", (int)(seg_extension(file) - file), file);
    if (!name) {
        return SEG_NO_MEMORY;
    }
    seg_bytes bytes;
    SEG_TRY(seg_read_file(context, path, &bytes));
    const seg_status status = seg_model_decode(context, bytes, name, model);
    if (status != SEG_OK) {
        return seg_fail(context, status, "%s is not a usable model: %s", path, context->error);
    }
    return SEG_OK;
}

seg_status seg_model_describe(seg_context *context, const seg_model *model, json_t **description)
{
    json_t *manifest = nullptr;
    SEG_TRY(seg_json_parse(context, model->manifest, &manifest));
    *description = json_pack("{s:o}", "name", seg_json_text(model->name));
    SEG_TRY(seg_json_adopt(context, *description));
    if (json_object_update_missing(*description, manifest) != 0) {
        return seg_fail(context, SEG_NO_MEMORY, "out of memory");
    }
    return SEG_OK;
}

static json_t *describe_index(const seg_transfer_index *index)
{
    size_t fewest = SIZE_MAX;
    for (size_t entry = 0; entry < seg_transfer_size(index); entry++) {
        const size_t images = seg_transfer_entry_at(index, entry).image_count;
        fewest = images < fewest ? images : fewest;
    }
    return json_pack("{s:I, s:I}", "entries", (json_int_t)seg_transfer_size(index),
                     "fewest_images_in_an_entry", (json_int_t)fewest);
}

seg_status seg_model_save(seg_context *context, const seg_model *model, json_t *training,
                          json_t *validation, const char *path)
{
    enum { DIGITS = 7 };
    json_t *manifest =
        json_pack("{s:i, s:o, s:o, s:s, s:o, s:o, s:O, s:O}", "format_version",
                  model->input.has_ranges ? VERSION_WITH_RANGES : FIRST_VERSION, "classes",
                  seg_classes_to_json(model->classes, model->class_count), "input",
                  describe_input(&model->input), "unary", seg_unary_names[model->unary_kind],
                  "index", describe_index(model->index), "options",
                  seg_options_to_json(&model->options, SEG_OPTIONS_KNOWN), "training", training,
                  "validation", validation);
    SEG_TRY(seg_json_adopt(context, manifest));
    seg_bytes text;
    SEG_TRY(seg_json_dump(context, manifest, JSON_COMPACT | JSON_REAL_PRECISION(DIGITS), &text));
    json_t *metadata = json_pack("{s:s}", "manifest", (const char *)text.data);
    SEG_TRY(seg_json_adopt(context, metadata));
    seg_bytes file;
    SEG_TRY(seg_encode_safetensors(context, &model->tensors, metadata, &file));
    return seg_write_file(context, path, file);
}
