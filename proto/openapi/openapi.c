#include "proto/openapi/openapi.h"

#include "core/base/version.h"
#include "proto/jobs/job.h"
#include "proto/json.h"
#include "proto/options/options_json.h"
#include "proto/wire/rest.h"

static const uint8_t fixed_document[] = {
#embed "proto/openapi/fixed.json"
};

static json_t *reference(const char *section, const char *name)
{
    return json_pack("{so}", "$ref", json_sprintf("#/components/%s/%s", section, name));
}

static json_t *range_schema(const char *type, const seg_option *option)
{
    return json_pack("{ss,so,so}", "type", type, "minimum", seg_json_number(option->minimum),
                     "maximum", seg_json_number(option->maximum));
}

static json_t *list_schema(json_t *items)
{
    return json_pack("{ss,si,so}", "type", "array", "minItems", 1, "items", items);
}

/* Of the option in a query or a form or, with `in_json`, in JSON. */
static json_t *value_schema(const seg_option *option, bool in_json)
{
    switch (option->type) {
    case SEG_OPTION_BOOLEAN: return json_pack("{ss}", "type", "boolean");
    case SEG_OPTION_INTEGER: return range_schema("integer", option);
    case SEG_OPTION_NUMBER: return range_schema("number", option);
    case SEG_OPTION_TEXT: return json_pack("{ss}", "type", "string");
    case SEG_OPTION_NUMBERS:
        return in_json ? json_pack("{s[oooo]}", "anyOf", range_schema("number", option),
                                   list_schema(range_schema("number", option)),
                                   list_schema(list_schema(range_schema("number", option))),
                                   reference("schemas", "Numbers"))
                       : reference("schemas", "Numbers");
    default: break;
    }
    json_t *choices = json_array();
    for (const char *const *choice = option->choices; *choice; choice++) {
        choices = seg_json_append(choices, json_string(*choice));
    }
    return json_pack("{ss,so}", "type", "string", "enum", choices);
}

static json_t *option_schema(const seg_value *value, bool in_json)
{
    const seg_option *option = value->option;
    json_t *schema =
        seg_json_with(value_schema(option, in_json), "description", json_string(option->help));
    if (!value->known) {
        return schema;
    }
    return seg_json_with(schema, "default",
                         option->type == SEG_OPTION_NUMBERS ? json_string(option->fallback)
                                                            : seg_value_to_json(value));
}

static json_t *query_parameters(const seg_options *options)
{
    json_t *parameters = json_array();
    for (const seg_value *value = options->values; value < options->values + options->count;
         value++) {
        parameters =
            seg_json_append(parameters, json_pack("{ss,ss,ss,so}", "name", value->option->name,
                                                  "in", "query", "description", value->option->help,
                                                  "schema", option_schema(value, false)));
    }
    return parameters;
}

static json_t *body_schema(const seg_job *job, const seg_options *options, bool in_json)
{
    json_t *members = json_object();
    json_t *required = json_array();
    for (int index = 0; index < SEG_MAX_PARTS && job->parts[index].name; index++) {
        const seg_part_declaration *part = &job->parts[index];
        members = seg_json_with(members, part->name,
                                seg_json_with(reference("schemas", in_json ? "Base64File" : "File"),
                                              "description", json_string(part->help)));
        required = part->required ? seg_json_append(required, json_string(part->name)) : required;
    }
    members = seg_json_with(members, SEG_OPTIONS_FIELD,
                            reference("schemas", in_json ? "Options" : "OptionsFile"));
    for (size_t index = 0; index < options->count; index++) {
        const seg_value *value = &options->values[index];
        members = seg_json_with(members, value->option->name, option_schema(value, in_json));
    }
    return json_pack("{s{ss,so,so,sb}}", "schema", "type", "object", "properties", members,
                     "required", required, "additionalProperties", false);
}

/* `errors` holds the responses that every job has. */
static json_t *job_path(const seg_job *job, const seg_options *options, json_t *errors)
{
    json_t *content = json_pack(
        "{so,so,s{so}}", "multipart/form-data", body_schema(job, options, false),
        "application/json", body_schema(job, options, true), "application/octet-stream", "schema",
        seg_json_with(reference("schemas", "File"), "description",
                      json_sprintf("The part '%s' alone.", job->parts[0].name)));
    json_t *answer = reference("responses", job == &seg_solve_job ? "Solution" : "Labelling");
    return json_pack("{s{ss,ss,so,s{sb,so},so}}", "post", "operationId", job->name, "summary",
                     job->summary, "parameters", query_parameters(options), "requestBody",
                     "required", true, "content", content, "responses",
                     seg_json_with(json_copy(errors), "200", answer));
}

seg_status seg_openapi_document(seg_context *context, bool needs_token, seg_bytes *text)
{
    json_t *document = nullptr;
    SEG_TRY(seg_json_parse(context, (seg_bytes){fixed_document, sizeof fixed_document}, &document));
    SEG_TRY(seg_json_set(context, json_object_get(document, "info"), "version",
                         json_string(SEG_VERSION)));
    for (const seg_job *const *job = seg_jobs; *job; job++) {
        seg_options options;
        SEG_TRY(seg_options_create(context, (*job)->options, &options));
        const char *path = seg_format(context, "/v1/%s", (*job)->name);
        SEG_TRY(seg_json_set(context, json_object_get(document, "paths"), path,
                             job_path(*job, &options, json_object_get(document, "x-job-errors"))));
    }
    json_object_del(document, "x-job-errors");
    if (!needs_token) {
        json_object_del(document, "security");
    }
    return seg_json_dump(context, document, JSON_INDENT(2) | JSON_REAL_PRECISION(15), text);
}
