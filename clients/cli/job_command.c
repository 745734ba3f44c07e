#include "clients/cli/job_command.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "clients/cli/folder_job.h"
#include "core/base/numbers.h"
#include "proto/files/file.h"
#include "proto/json.h"
#include "proto/model/model_file.h"
#include "proto/options/command_line.h"
#include "proto/results/result.h"
#include "proto/wire/outline.h"

enum { SHOWN_LENGTH = 2000, SHOWN_DIGITS = 12 };

static const seg_option out_flag = {
    .name = "out",
    .type = SEG_OPTION_TEXT,
    .help = "The file to write, whose extension picks the format unless --format does; or - for "
            "standard output. Or the folder to write NAME.png in.",
};

static seg_status plan_job(seg_context *context, const seg_invocation *invocation,
                           seg_job_plan *plan)
{
    const seg_job *job = seg_find_job(invocation->command->name);
    const seg_options *flags = &invocation->options;
    seg_folder_settings settings;
    SEG_TRY(seg_folder_settings_from_flags(context, invocation, &settings));
    *plan = (seg_job_plan){.job = job,
                           .request = {.classes = settings.classes, .limits = invocation->limits},
                           .paths = {invocation->operand},
                           .out = seg_options_text(flags, &out_flag)};
    for (int part = 1; part < SEG_MAX_PARTS && job->parts[part].name; part++) {
        plan->paths[part] = seg_options_text(flags, seg_options_find(flags, job->parts[part].name));
    }
    SEG_TRY(seg_options_create(context, job->options, &plan->request.options));
    seg_options_inherit(&plan->request.options, flags);
    if (job->needs_model) {
        SEG_TRY(seg_model_path(context, invocation, &plan->model_path));
        SEG_TRY(seg_model_load(context, plan->model_path, &plan->request.model));
    }
    return SEG_OK;
}

static seg_status choose_format(seg_context *context, const char *out, seg_options *options)
{
    static const char *const extensions[] = {".png", ".npy", ".json"};
    const bool given = seg_options_get(options, seg_options_find(options, "format"))->given;
    const char *extension = seg_extension(out);
    for (size_t index = 0; index < SEG_COUNT(extensions); index++) {
        if (strcasecmp(extension, extensions[index]) != 0) {
            continue;
        }
        if (given && strcmp(seg_format_extension(options), extensions[index]) != 0) {
            return seg_fail(context, SEG_INVALID, "--out ends in %s, but --format gives a %s file",
                            extension, seg_format_extension(options));
        }
        return given ? SEG_OK : seg_options_set(context, options, "format", extensions[index] + 1);
    }
    if (!given && *extension) {
        return seg_fail(context, SEG_INVALID,
                        "seg writes no %s files: end --out in .png, .npy or .json", extension);
    }
    return given ? SEG_OK : seg_options_set(context, options, "format", "png");
}

/* One file's answer in a folder is named as a folder job would name it. */
static seg_status name_output_in_folder(seg_context *context, seg_job_plan *plan)
{
    const char *slash = strrchr(plan->paths[0], '/');
    const char *name = slash ? slash + 1 : plan->paths[0];
    SEG_TRY(choose_format(context, "", &plan->request.options));
    SEG_TRY(seg_make_folder(context, plan->out));
    plan->out = seg_format(context, "%s/%.*s%s", plan->out, (int)(seg_extension(name) - name), name,
                           seg_format_extension(&plan->request.options));
    return plan->out ? SEG_OK : SEG_NO_MEMORY;
}

static bool names_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    return (slash && !slash[1]) || seg_is_folder(path);
}

static seg_status check_output(seg_context *context, const seg_invocation *invocation,
                               const seg_job_plan *plan)
{
    const char *inputs[SEG_MAX_PARTS + 3] = {
        plan->model_path, seg_options_text(&invocation->options, &seg_flag_options),
        seg_options_text(&invocation->options, &seg_flag_classes)};
    memcpy(inputs + SEG_COUNT(inputs) - SEG_MAX_PARTS, plan->paths, sizeof plan->paths);
    for (size_t index = 0; index < SEG_COUNT(inputs); index++) {
        if (inputs[index] && seg_is_same_file(inputs[index], plan->out)) {
            return seg_fail(context, SEG_INVALID, "--out is the input %s; choose another place",
                            inputs[index]);
        }
    }
    return SEG_OK;
}

/* A line for each member of a JSON answer, but for those that only programs want. */
static seg_status print_members(seg_context *context, seg_bytes text)
{
    static const char *const lists[] = {"labels", "persistent", "marginals", nullptr};
    seg_outline answer;
    SEG_TRY(
        seg_outline_parse(context, (seg_span){(uint8_t *)text.data, text.size}, lists, 1, &answer));
    json_object_del(answer.root, "mask");
    json_object_del(answer.root, "options");
    json_object_del(answer.root, "timings_ms");
    const char *name = nullptr;
    json_t *value = nullptr;
    json_object_foreach(answer.root, name, value)
    {
        const char *const *list = lists;
        while (*list && strcmp(*list, name) != 0) {
            list++;
        }
        const seg_span span = *list ? seg_outline_span(&answer, value) : (seg_span){0};
        if (span.size > SHOWN_LENGTH) {
            printf("%s: too long to show; use --json or --out\n", name);
            continue;
        }
        seg_bytes line;
        SEG_TRY(span.data ? seg_json_parse(context, (seg_bytes){span.data, span.size}, &value)
                          : SEG_OK);
        SEG_TRY(seg_json_dump(context, value, JSON_REAL_PRECISION(SHOWN_DIGITS), &line));
        printf("%s: %s", name, line.data);
    }
    return SEG_OK;
}

/* Settles the format. `beside_json` says that the file gets the mask of a printed JSON answer. */
static seg_status prepare_output(seg_context *context, const seg_invocation *invocation,
                                 seg_job_plan *plan, bool *beside_json)
{
    seg_options *options = &plan->request.options;
    const bool json = seg_options_integer(&invocation->options, &seg_flag_json);
    if (plan->out) {
        SEG_TRY(strcmp(plan->out, "-") == 0 ? SEG_OK : seg_check_writable(context, plan->out));
        SEG_TRY(choose_format(context, plan->out, options));
    }
    const char *format = seg_options_text(options, seg_options_find(options, "format"));
    *beside_json = json && plan->out && strcmp(format, "png") == 0;
    if (*beside_json) {
        return seg_options_set(context, options, "format", "json");
    }
    if (json && !seg_format_needs(options).extra) {
        return seg_fail(context, SEG_INVALID,
                        "--json goes with the formats json, rle and png only");
    }
    /* A job on an image needs somewhere to put its mask; another prints its answer. */
    if (!json && !plan->out && (plan->job->parts[0].required || !seg_format_needs(options).extra)) {
        return seg_require_flag(context, invocation, &out_flag, &plan->out);
    }
    return SEG_OK;
}

static seg_status run_on_files(seg_context *context, const seg_invocation *invocation,
                               seg_job_plan *plan)
{
    bool beside_json = false;
    SEG_TRY(prepare_output(context, invocation, plan, &beside_json));
    for (int part = 0; part < SEG_MAX_PARTS; part++) {
        if (plan->paths[part]) {
            SEG_TRY(seg_read_file(context, plan->paths[part], &plan->request.parts[part].bytes));
        }
    }
    seg_response response = {0};
    SEG_TRY(seg_check_parts(context, plan->job, &plan->request));
    SEG_TRY(seg_name_input(context, plan->job, plan->paths,
                           plan->job->run(context, &plan->request, &response)));
    if (beside_json && response.mask.size == 0) {
        return seg_fail(context, SEG_INVALID, "give --json or --out for this job, not both");
    }
    if (plan->out && strcmp(plan->out, "-") == 0) {
        return seg_print(context, response.body);
    }
    if (plan->out) {
        SEG_TRY(seg_write_answer(context, plan->out, beside_json ? response.mask : response.body));
    }
    if (seg_options_integer(&invocation->options, &seg_flag_json)) {
        return seg_print(context, response.body);
    }
    return plan->out ? SEG_OK : print_members(context, response.body);
}

static seg_status run(seg_context *context, seg_invocation *invocation)
{
    seg_job_plan plan;
    SEG_TRY(plan_job(context, invocation, &plan));
    const bool on_files = !plan.paths[0] || !seg_is_folder(plan.paths[0]);
    if (on_files && plan.paths[0] && plan.job->parts[0].required && plan.out &&
        names_folder(plan.out)) {
        SEG_TRY(name_output_in_folder(context, &plan));
    }
    if (plan.out) {
        SEG_TRY(check_output(context, invocation, &plan));
    }
    if (on_files) {
        return run_on_files(context, invocation, &plan);
    }
    if (seg_options_integer(&invocation->options, &seg_flag_json)) {
        return seg_fail(context, SEG_INVALID, "--json is for one file; use --format json");
    }
    SEG_TRY(seg_require_flag(context, invocation, &out_flag, &plan.out));
    SEG_TRY(choose_format(context, "", &plan.request.options));
    return seg_run_folder_job(context, &plan, invocation->progress);
}

seg_status seg_describe_job_command(seg_context *context, const seg_job *job, seg_command *command)
{
    const bool on_images = job->parts[0].required;
    seg_option *part_flags = seg_allocate(context, SEG_MAX_PARTS, sizeof *part_flags);
    char *operand = seg_format(context, "%s%s", job->parts[0].name, on_images ? "|DIR" : "");
    if (!part_flags || !operand) {
        return SEG_NO_MEMORY;
    }
    for (char *letter = operand; *letter; letter++) {
        *letter = (char)toupper(*letter);
    }
    const char *usage = operand;
    const seg_option *flags[SEG_MAX_PARTS + 3] = {0};
    int count = 0;
    for (int part = 1; usage && part < SEG_MAX_PARTS && job->parts[part].name; part++) {
        part_flags[part] = (seg_option){
            .name = job->parts[part].name, .type = SEG_OPTION_TEXT, .help = job->parts[part].help};
        flags[count++] = &part_flags[part];
        usage = seg_format(context, "%s [%s FILE]", usage,
                           seg_flag_name(job->parts[part].name, (char[SEG_FLAG_SIZE]){0}));
    }
    flags[count++] = &out_flag;
    flags[count++] = &seg_flag_json;
    flags[count] = seg_find_part(job, SEG_MASK_PART) >= 0 ? &seg_flag_classes : nullptr;
    *command = (seg_command){.name = job->name,
                             .usage = usage ? seg_format(context, "%s %s [FLAGS]", usage,
                                                         on_images ? "--out FILE|DIR" : "[--json]")
                                            : nullptr,
                             .summary = job->summary,
                             .operand = operand,
                             .options = seg_join_tables(context, flags, job->options),
                             .run = run,
                             .operand_is_optional = !on_images};
    return command->usage && command->options ? SEG_OK : SEG_NO_MEMORY;
}
