/* Two passes: the first finds the outputs that an earlier run made from the same inputs, options,
 * model and program, and the second makes the rest. */
#include "clients/cli/folder_job.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clients/cli/journal.h"
#include "proto/blame.h"
#include "proto/files/batch.h"
#include "proto/files/file.h"
#include "proto/json.h"
#include "proto/options/options_json.h"
#include "proto/results/result.h"

typedef enum {
    UNKNOWN, /* there is no output, or not one that a folder job wrote */
    STALE,
    CURRENT,
} output_state;

typedef struct {
    seg_job_plan *plan;
    seg_folder folders[SEG_MAX_PARTS]; /* paired */
    int parts[SEG_MAX_PARTS];          /* that each folder supplies */
    size_t folder_count, count;
    uint64_t settings; /* a digest of all that the files have in common */
    seg_journal journal;
    const char **outputs;
    output_state *states;
    size_t *pending;
} folder_job;

seg_status seg_name_input(seg_context *context, const seg_job *job, const char *const *paths,
                          seg_status status)
{
    const char *path = paths[0];
    for (int part = 0; status != SEG_OK && part < SEG_MAX_PARTS; part++) {
        const char *name = job->parts[part].name;
        if (paths[part] && !strncmp(context->error, name, strlen(name))) {
            path = paths[part];
            if (context->error[strlen(name)] == ':') {
                return seg_fail(context, status, "%s%s", path, context->error + strlen(name));
            }
        }
    }
    return path ? seg_blame(context, path, status) : status;
}

static seg_status pair_inputs(seg_context *context, folder_job *work)
{
    for (int part = 0; part < SEG_MAX_PARTS; part++) {
        if (work->plan->paths[part]) {
            work->parts[work->folder_count] = part;
            SEG_TRY(seg_list_folder(context, work->plan->paths[part], stderr,
                                    &work->folders[work->folder_count++]));
        }
    }
    SEG_TRY(seg_pair_folders(context, work->folders, work->folder_count, stderr));
    work->count = work->folders[0].count;
    work->outputs = seg_allocate(context, work->count, sizeof *work->outputs);
    work->states = seg_allocate_zeroed(context, work->count, sizeof *work->states);
    work->pending = seg_allocate(context, work->count, sizeof *work->pending);
    if (!work->outputs || !work->states || !work->pending) {
        return SEG_NO_MEMORY;
    }
    for (size_t index = 0; index < work->count; index++) {
        work->outputs[index] =
            seg_format(context, "%s/%s%s", work->plan->out, work->folders[0].files[index].stem,
                       seg_format_extension(&work->plan->request.options));
        if (!work->outputs[index]) {
            return SEG_NO_MEMORY;
        }
    }
    return SEG_OK;
}

/* The job sees one mask at a time, so it is told what the folder decided about colours and 255. */
static seg_status decide_masks(seg_context *context, const seg_folder *masks,
                               const seg_progress *progress, seg_request *request)
{
    const seg_value *ignore = seg_options_get(&request->options, &seg_option_ignore);
    const seg_folder_settings settings = {request->classes, ignore, request->limits, progress,
                                          stderr};
    seg_label_folder labels;
    SEG_TRY(seg_open_label_folder(context, masks, &settings, &labels));
    request->classes = labels.settings.classes;
    request->classes.colored = labels.color_coded;
    if (labels.rule.binary || seg_is_ignored(ignore, SEG_UNLABELLED)) {
        return SEG_OK;
    }
    double *values = seg_allocate(context, ignore->count + 1, sizeof *values);
    if (!values) {
        return SEG_NO_MEMORY;
    }
    for (size_t index = 0; index <= ignore->count; index++) {
        values[index] = index < ignore->count ? ignore->numbers[index] : SEG_UNLABELLED;
    }
    return seg_options_set_numbers(context, &request->options, &seg_option_ignore, values,
                                   ignore->count + 1, 1);
}

static seg_status digest_settings(seg_context *context, folder_job *work)
{
    const seg_job_plan *plan = work->plan;
    const seg_classes *classes = &plan->request.classes;
    struct stat program = {0};
    stat("/proc/self/exe", &program);
    json_t *settings =
        json_pack("[s, o, o, b, I, I]", plan->job->name,
                  seg_options_to_json(&plan->request.options, SEG_OPTIONS_GIVEN),
                  seg_classes_to_json(classes->items, classes->count), classes->colored,
                  (json_int_t)program.st_size, (json_int_t)program.st_mtime);
    seg_bytes text;
    SEG_TRY(seg_json_adopt(context, settings));
    SEG_TRY(seg_json_dump(context, settings, 0, &text));
    work->settings =
        seg_digest(seg_digest(0, text.data, text.size), work->parts, sizeof work->parts);
    if (plan->model_path) {
        seg_bytes model;
        SEG_TRY(seg_read_file(context, plan->model_path, &model));
        work->settings = seg_digest(work->settings, model.data, model.size);
    }
    return SEG_OK;
}

static seg_status read_inputs(seg_context *context, const folder_job *work, size_t index,
                              seg_part *parts, uint64_t *source)
{
    *source = work->settings;
    for (size_t folder = 0; folder < work->folder_count; folder++) {
        const seg_file *file = &work->folders[folder].files[index];
        seg_part *part = &parts[work->parts[folder]];
        if (seg_is_same_file(file->path, work->outputs[index])) {
            return seg_fail(context, SEG_INVALID, "%s: its output, %s, is a link to it", file->path,
                            work->outputs[index]);
        }
        SEG_TRY(seg_read_part(context, file, part));
        *source = seg_digest(*source, part->bytes.data, part->bytes.size);
    }
    return SEG_OK;
}

static uint64_t digest_output(const folder_job *work, size_t index, seg_bytes contents)
{
    const char *name = strrchr(work->outputs[index], '/');
    return seg_digest(seg_digest(0, name, strlen(name)), contents.data, contents.size);
}

static seg_status inspect_output(seg_context *context, void *data, size_t index)
{
    const folder_job *work = data;
    seg_bytes contents;
    SEG_TRY(seg_read_file(context, work->outputs[index], &contents));
    seg_journal_entry entry = {.output = digest_output(work, index, contents)};
    if (seg_journal_has_output(&work->journal, entry.output)) {
        seg_part parts[SEG_MAX_PARTS];
        SEG_TRY(read_inputs(context, work, index, parts, &entry.source));
        work->states[index] = seg_journal_has(&work->journal, entry) ? CURRENT : STALE;
    }
    return SEG_OK;
}

static seg_status make_output(seg_context *context, void *data, size_t position)
{
    const folder_job *work = data;
    const seg_job *job = work->plan->job;
    const size_t index = work->pending[position];
    const char *paths[SEG_MAX_PARTS] = {0};
    for (size_t folder = 0; folder < work->folder_count; folder++) {
        paths[work->parts[folder]] = work->folders[folder].files[index].path;
    }
    seg_request request = work->plan->request;
    seg_response response = {0};
    seg_journal_entry entry;
    SEG_TRY(seg_options_copy(context, &work->plan->request.options, &request.options));
    SEG_TRY(read_inputs(context, work, index, request.parts, &entry.source));
    SEG_TRY(seg_check_parts(context, job, &request));
    SEG_TRY(seg_name_input(context, job, paths, job->run(context, &request, &response)));
    /* An entry without its file is harmless, so it goes first. */
    entry.output = digest_output(work, index, response.body);
    SEG_TRY(seg_journal_add(context, &work->journal, entry));
    return seg_write_answer(context, work->outputs[index], response.body);
}

/* An earlier run's output must not pass for that of a file which failed now. But when all failed,
 * the command was probably mistyped, and the earlier results stay. */
static seg_status conclude(seg_context *context, const folder_job *work, const seg_batch *batch)
{
    const size_t bad = seg_report_faults(batch, stderr);
    for (size_t position = 0; bad < work->count && position < batch->count; position++) {
        const size_t index = work->pending[position];
        if (batch->faults[position] && work->states[index] == STALE &&
            unlink(work->outputs[index]) == 0) {
            seg_say(stderr, "%s: removed, as it came from another input or other options",
                    work->outputs[index]);
        }
    }
    seg_say(stderr, "%s: %zu/%zu done, of which %zu were up to date", work->plan->out,
            work->count - bad, work->count, work->count - batch->count);
    return seg_fail_for_faults(context, bad, work->count);
}

seg_status seg_run_folder_job(seg_context *context, seg_job_plan *plan,
                              const seg_progress *progress)
{
    folder_job work = {.plan = plan};
    SEG_TRY(pair_inputs(context, &work));
    for (size_t folder = 0; folder < work.folder_count; folder++) {
        if (work.parts[folder] == seg_find_part(plan->job, SEG_MASK_PART)) {
            SEG_TRY(decide_masks(context, &work.folders[folder], progress, &plan->request));
        }
    }
    SEG_TRY(digest_settings(context, &work));
    SEG_TRY(seg_make_folder(context, plan->out));
    SEG_TRY(seg_open_journal(context, plan->out, &work.journal));
    if (work.journal.count > 0) {
        /* Its faults only mean that the output must be made again. */
        SEG_TRY(seg_run_batch(context, &(seg_batch){"checking earlier results", progress,
                                                    inspect_output, &work, work.count, nullptr}));
    }
    seg_batch batch = {plan->job->name, progress, make_output, &work, 0, nullptr};
    for (size_t index = 0; index < work.count; index++) {
        if (work.states[index] != CURRENT) {
            work.pending[batch.count++] = index;
        }
    }
    const seg_status status = seg_run_batch(context, &batch);
    if (status == SEG_CANCELLED) {
        return seg_fail(context, status, "interrupted; the same command resumes from here");
    }
    return status == SEG_OK ? conclude(context, &work, &batch) : status;
}
