#include "proto/wire/rest.h"

#include <stdio.h>
#include <string.h>

#include "proto/options/options_json.h"
#include "proto/wire/base64.h"

enum { LONGEST_VALUE = 4 * SEG_MEBIBYTE, NAMES_SIZE = 128 };

/* The options of a body, before they join the query's. */
typedef struct {
    seg_options fields, file;
} body_options;

seg_status seg_claim_part(seg_context *context, const seg_job *job, const char *name,
                          seg_request *request, seg_part **part)
{
    const int index = seg_find_part(job, name);
    if (index < 0) {
        char names[NAMES_SIZE] = "";
        for (int known = 0; known < SEG_MAX_PARTS && job->parts[known].name; known++) {
            snprintf(strchr(names, 0), sizeof names - strlen(names), "%s'%s'", known ? ", " : "",
                     job->parts[known].name);
        }
        return seg_fail(context, SEG_INVALID, "there is no part '%.60s'; %s takes %s", name,
                        job->name, names);
    }
    *part = &request->parts[index];
    if (seg_part_is_present(*part)) {
        return seg_fail(context, SEG_INVALID, "the part '%s' was sent twice; send one a request",
                        name);
    }
    return SEG_OK;
}

seg_status seg_rest_read_option(seg_context *context, const char *name, seg_bytes value,
                                seg_options *options)
{
    if (value.size > LONGEST_VALUE || (value.size > 0 && memchr(value.data, 0, value.size))) {
        return seg_fail(context, SEG_INVALID,
                        "'%.60s' is not a part, and an option must be text of at most %d MiB", name,
                        LONGEST_VALUE / SEG_MEBIBYTE);
    }
    const char *text = seg_format(context, "%.*s", (int)value.size,
                                  value.size > 0 ? (const char *)value.data : "");
    return text ? seg_options_set(context, options, name, text) : SEG_NO_MEMORY;
}

static seg_status begin_options(seg_context *context, const seg_job *job, body_options *options)
{
    SEG_TRY(seg_options_create(context, job->options, &options->fields));
    return seg_options_copy(context, &options->fields, &options->file);
}

static void end_options(const body_options *options, seg_request *request)
{
    seg_options_inherit(&request->options, &options->fields);
    seg_options_inherit(&request->options, &options->file);
}

seg_status seg_rest_read_options_file(seg_context *context, seg_bytes text, seg_options *options)
{
    seg_outline outline;
    const seg_status status =
        seg_outline_parse(context, (seg_span){(uint8_t *)text.data, text.size},
                          (const char *[]){nullptr}, 0, &outline);
    if (status != SEG_OK) {
        return seg_fail(context, status, "'" SEG_OPTIONS_FIELD "': %s", context->error);
    }
    return seg_options_from_json(context, outline.root, options);
}

seg_status seg_rest_read_form(seg_context *context, const seg_job *job, const seg_multipart *form,
                              seg_request *request)
{
    SEG_TRY(seg_multipart_end(context, form));
    body_options options;
    SEG_TRY(begin_options(context, job, &options));
    bool has_file = false;
    for (const seg_form_field *field = form->fields; field < form->fields + form->count; field++) {
        if (strcmp(field->name, SEG_OPTIONS_FIELD) == 0) {
            if (has_file) {
                return seg_fail(context, SEG_INVALID, "'" SEG_OPTIONS_FIELD "' was sent twice");
            }
            has_file = true;
            SEG_TRY(seg_rest_read_options_file(context, field->value, &options.file));
        } else if (seg_find_part(job, field->name) >= 0 ||
                   (field->is_file && !seg_options_find(&options.fields, field->name))) {
            seg_part *part = nullptr;
            SEG_TRY(seg_claim_part(context, job, field->name, request, &part));
            part->bytes = field->value;
        } else {
            SEG_TRY(seg_rest_read_option(context, field->name, field->value, &options.fields));
        }
    }
    end_options(&options, request);
    return SEG_OK;
}

static seg_status read_json(seg_context *context, const seg_job *job, seg_span body,
                            seg_request *request)
{
    const char *part_names[SEG_MAX_PARTS + 1] = {0};
    for (int part = 0; part < SEG_MAX_PARTS; part++) {
        part_names[part] = job->parts[part].name;
    }
    seg_outline outline;
    SEG_TRY(seg_outline_parse(context, body, part_names, 1, &outline));
    body_options options;
    SEG_TRY(begin_options(context, job, &options));

    for (int part = 0; part_names[part]; part++) {
        const char *name = part_names[part];
        const seg_span span = seg_outline_span(&outline, json_object_get(outline.root, name));
        if (span.data) {
            SEG_TRY(seg_decode_base64(context, name, span, &request->parts[part].bytes));
        }
        json_object_del(outline.root, name);
    }
    const json_t *file = json_object_get(outline.root, SEG_OPTIONS_FIELD);
    if (file && !json_is_null(file)) {
        SEG_TRY(seg_options_from_json(context, file, &options.file));
    }
    json_object_del(outline.root, SEG_OPTIONS_FIELD);
    SEG_TRY(seg_options_from_json(context, outline.root, &options.fields));
    end_options(&options, request);
    return SEG_OK;
}

seg_status seg_rest_read_body(seg_context *context, const seg_job *job, seg_span body,
                              seg_request *request)
{
    if (seg_looks_like_json(body)) {
        return read_json(context, job, body, request);
    }
    if (body.size >= 2 && memcmp(body.data, "--", 2) == 0) {
        return seg_fail(context, SEG_INVALID,
                        "the body looks like a form, but its Content-Type is not "
                        "multipart/form-data with a boundary; let the HTTP library set it");
    }
    if (body.size > 0) {
        request->parts[0].bytes = (seg_bytes){body.data, body.size};
    }
    return SEG_OK;
}
