#include <string.h>

#include "core/base/numbers.h"
#include "proto/inference/inference.h"
#include "proto/json.h"

/* The usual form of a tensor, since metadata can give only one. Any other is a file. */
static const struct {
    const char *name, *datatype;
    int rank;
} usual_forms[] = {
    {"image", "UINT8", 3},  {"probabilities", "FP32", 3}, {"logits", "FP32", 3},
    {"costs", "FP32", 3},   {"mask", "UINT8", 2},         {"scribbles", "UINT8", 2},
    {"labels", "UINT8", 2},
};

int seg_inference_outputs(const seg_job *job, seg_output outputs[SEG_MAX_OUTPUTS])
{
    const seg_option *const *option = job->options;
    while (strcmp((*option)->name, "format") != 0) {
        option++;
    }
    int count = 0;
    for (; count < SEG_MAX_OUTPUTS && (*option)->choices[count]; count++) {
        const char *format = (*option)->choices[count];
        outputs[count] =
            (seg_output){strcmp(format, "npy") == 0 ? "labels" : format, format, false};
    }
    return count;
}

static json_t *describe_tensor(const char *name)
{
    for (size_t index = 0; index < SEG_COUNT(usual_forms); index++) {
        if (strcmp(name, usual_forms[index].name) == 0) {
            return json_pack("{ss,ss,so}", "name", name, "datatype", usual_forms[index].datatype,
                             "shape",
                             usual_forms[index].rank == 2 ? json_pack("[ii]", -1, -1)
                                                          : json_pack("[iii]", -1, -1, -1));
        }
    }
    return json_pack("{ss,ss,s[i]}", "name", name, "datatype", "BYTES", "shape", 1);
}

json_t *seg_inference_metadata(const seg_job *job, const char *model_name)
{
    json_t *inputs = json_array();
    for (int part = 0; part < SEG_MAX_PARTS && job->parts[part].name; part++) {
        inputs = seg_json_append(inputs, describe_tensor(job->parts[part].name));
    }
    seg_output offered[SEG_MAX_OUTPUTS];
    const int count = seg_inference_outputs(job, offered);
    json_t *outputs = json_array();
    for (int output = 0; output < count; output++) {
        outputs = seg_json_append(outputs, describe_tensor(offered[output].name));
    }
    return json_pack("{so,s[s],ss,so,so}", "name", seg_json_text(model_name), "versions",
                     SEG_INFERENCE_VERSION, "platform", "segd", "inputs", inputs, "outputs",
                     outputs);
}
