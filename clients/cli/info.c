#include "clients/cli/command.h"
#include "proto/model/model_file.h"

static seg_status run(seg_context *context, seg_invocation *invocation)
{
    const seg_model *model = nullptr;
    json_t *description = nullptr;
    SEG_TRY(seg_model_load(context, invocation->operand, &model));
    SEG_TRY(seg_model_describe(context, model, &description));
    return seg_print_json(context, description);
}

const seg_command seg_info_command = {
    .name = "info",
    .usage = "NAME.segm",
    .summary = "Check a model, and print its classes, input, options and validation scores.",
    .operand = "NAME.segm",
    .options = (const seg_option *const[]){nullptr},
    .run = run,
};
