/* Every job's options, from a JSON object or from flags on separate lines, and a classes file. */
#include <string.h>

#include "proto/jobs/job.h"
#include "proto/json.h"
#include "proto/options/command_line.h"
#include "proto/options/options_json.h"
#include "tests/fuzz/harness.h"

enum { MOST_WORDS = 16 };

static seg_status read_flags(seg_context *context, seg_bytes input, seg_options *options)
{
    char *text = seg_format(context, "%.*s", (int)strnlen((const char *)input.data, input.size),
                            (const char *)input.data);
    char *words[MOST_WORDS + 1] = {0};
    for (int count = 0; text && count < MOST_WORDS; count++) {
        words[count] = strsep(&text, "\n");
    }
    return seg_parse_arguments(context, words, options, &(seg_arguments){0});
}

/* Options that were accepted must survive being written and read again. */
static seg_status read_back(seg_context *context, const seg_job *job, const seg_options *options)
{
    json_t *written = seg_options_to_json(options, SEG_OPTIONS_GIVEN);
    seg_options again;
    SEG_TRY(seg_json_adopt(context, written));
    SEG_TRY(seg_options_create(context, job->options, &again));
    fuzz_require(seg_options_from_json(context, written, &again) == SEG_OK);
    json_t *rewritten = seg_options_to_json(&again, SEG_OPTIONS_GIVEN);
    SEG_TRY(seg_json_adopt(context, rewritten));
    fuzz_require(json_equal(written, rewritten));
    return SEG_OK;
}

seg_status fuzz_one(seg_context *context, seg_bytes input)
{
    json_t *value = nullptr;
    const bool is_json = seg_json_parse(context, input, &value) == SEG_OK;
    if (is_json && json_is_array(value)) {
        return seg_classes_from_json(context, value, &(seg_classes){0});
    }
    for (const seg_job *const *job = seg_jobs; *job; job++) {
        seg_options options;
        SEG_TRY(seg_options_create(context, (*job)->options, &options));
        if ((is_json ? seg_options_from_json(context, value, &options)
                     : read_flags(context, input, &options)) == SEG_OK) {
            SEG_TRY(read_back(context, *job, &options));
        }
    }
    return SEG_OK;
}
