#include "clients/cli/command.h"

#include <errno.h>
#include <string.h>

#include "proto/json.h"
#include "proto/model/shipped.h"
#include "proto/options/command_line.h"

enum { PRINTED_DIGITS = 10 };

#define TEXT_FLAG(flag, description)                                                               \
    const seg_option seg_flag_##flag = {                                                           \
        .name = #flag, .type = SEG_OPTION_TEXT, .help = (description)}

TEXT_FLAG(options, "A JSON file of options, such as seg tune writes. Flags override it.");
TEXT_FLAG(out, "Where to write the result.");
TEXT_FLAG(model, "A model's file.");
TEXT_FLAG(images, "A folder of images.");
TEXT_FLAG(labels, "A folder of label images, each named like its image.");
TEXT_FLAG(classes, "A JSON file that lists the classes: names, or {\"name\", \"color\"} objects.");

const seg_option seg_flag_json = {
    .name = "json",
    .type = SEG_OPTION_BOOLEAN,
    .help = "Print the result as JSON.",
};

static size_t count_options(const seg_option *const *table)
{
    size_t count = 0;
    while (table[count]) {
        count++;
    }
    return count;
}

const seg_option *const *seg_join_tables(seg_context *context, const seg_option *const *first,
                                         const seg_option *const *second)
{
    const size_t split = count_options(first);
    const size_t count = split + count_options(second) + 1;
    const seg_option **table = seg_allocate(context, count, sizeof(const seg_option *));
    for (size_t index = 0; table && index < count; index++) {
        table[index] = index < split ? first[index] : second[index - split];
    }
    return table;
}

seg_status seg_require_flag(seg_context *context, const seg_invocation *invocation,
                            const seg_option *flag, const char **text)
{
    *text = seg_options_text(&invocation->options, flag);
    if (!*text || !**text) {
        return seg_fail(context, SEG_INVALID, "%s is missing; the usage is: seg %s %s",
                        seg_flag_name(flag->name, (char[SEG_FLAG_SIZE]){0}),
                        invocation->command->name, invocation->command->usage);
    }
    return SEG_OK;
}

seg_status seg_folder_settings_from_flags(seg_context *context, const seg_invocation *invocation,
                                          seg_folder_settings *settings)
{
    *settings =
        (seg_folder_settings){.ignore = seg_options_get(&invocation->options, &seg_option_ignore),
                              .limits = invocation->limits,
                              .progress = invocation->progress,
                              .log = stderr};
    const char *path = seg_options_text(&invocation->options, &seg_flag_classes);
    return path ? seg_read_classes(context, path, &settings->classes) : SEG_OK;
}

seg_status seg_model_path(seg_context *context, const seg_invocation *invocation, const char **path)
{
    const seg_options *options = &invocation->options;
    *path = seg_options_text(options, seg_options_find(options, seg_flag_model.name));
    if (*path) {
        return SEG_OK;
    }
    const char *folder = nullptr;
    SEG_TRY(seg_shipped_folder(context, &folder));
    if (!folder) {
        return seg_fail(context, SEG_NOT_FOUND,
                        "the shipped model, " SEG_SHIPPED_MODEL
                        ", is not installed; give --model FILE");
    }
    *path = seg_format(context, "%s/" SEG_SHIPPED_MODEL, folder);
    return *path ? SEG_OK : SEG_NO_MEMORY;
}

seg_status seg_print(seg_context *context, seg_bytes bytes)
{
    if (fwrite(bytes.data, 1, bytes.size, stdout) != bytes.size || fflush(stdout) != 0) {
        return seg_fail(context, SEG_FAILED, "cannot write to standard output: %s",
                        strerror(errno));
    }
    return SEG_OK;
}

seg_status seg_print_json(seg_context *context, const json_t *value)
{
    seg_bytes text;
    SEG_TRY(
        seg_json_dump(context, value, JSON_INDENT(2) | JSON_REAL_PRECISION(PRINTED_DIGITS), &text));
    return seg_print(context, text);
}
