#include "clients/cli/tune_set.h"

#include "core/base/numbers.h"
#include "core/base/resources.h"
#include "proto/parts.h"

enum { IMAGES, LABELS, SCORES, FOLDER_COUNT };

typedef struct {
    const seg_tune_source *source;
    seg_folder folders[FOLDER_COUNT];
    seg_label_folder labels, masks;
} tune_files;

static seg_status open_files(seg_context *context, const seg_tune_source *source, tune_files *files)
{
    const seg_folder_settings *settings = &source->settings;
    const char *const paths[] = {source->images, source->labels, source->scores};
    *files = (tune_files){.source = source};
    for (int folder = 0; folder < FOLDER_COUNT; folder++) {
        SEG_TRY(seg_list_folder(context, paths[folder], settings->log, &files->folders[folder]));
    }
    SEG_TRY(seg_pair_folders(context, files->folders, FOLDER_COUNT, settings->log));
    SEG_TRY(seg_open_label_folder(context, &files->folders[LABELS], settings, &files->labels));
    return source->kind == SEG_MASK
               ? seg_open_label_folder(context, &files->folders[SCORES], settings, &files->masks)
               : SEG_OK;
}

static seg_status read_array(seg_context *context, const tune_files *files, int folder,
                             size_t index, seg_array *array)
{
    const seg_file *file = &files->folders[folder].files[index];
    seg_part part;
    SEG_TRY(seg_read_part(context, file, &part));
    return (folder == SCORES ? seg_part_scores : seg_part_array)(
        context, file->path, &part, &files->source->settings.limits, array);
}

/* By the rule of its whole folder, and in the shape of its file. */
static seg_status read_mask(seg_context *context, const tune_files *files, size_t index,
                            seg_options *options, seg_array *mask)
{
    const seg_file *file = &files->folders[SCORES].files[index];
    seg_labels labels;
    seg_part part;
    seg_classes classes = files->masks.settings.classes;
    SEG_TRY(seg_load_labels(context, &files->masks, index, &labels));
    SEG_TRY(seg_read_part(context, file, &part));
    SEG_TRY(seg_part_label_values(context, file->path, &part, &files->source->settings.limits,
                                  &classes, mask));
    *mask = seg_array_of(labels.classes, SEG_UINT8, mask->rank, mask->shape);
    return seg_options_set_numbers(context, options, &seg_option_ignore, &(double){SEG_UNLABELLED},
                                   1, 1);
}

/* `classes` is 0 for the first sample. */
static seg_status load_sample(seg_context *context, const tune_files *files, size_t index,
                              int classes, seg_tune_sample *sample)
{
    seg_refine_input input = {
        .kind = files->source->kind,
        .mask_classes = SEG_MAX(files->masks.rule.class_count, files->labels.rule.class_count)};
    SEG_TRY(seg_options_copy(context, files->source->options, &sample->defaults));
    SEG_TRY(seg_load_labels(context, &files->labels, index, &sample->truth));
    SEG_TRY(read_array(context, files, IMAGES, index, &input.guide));
    SEG_TRY(input.kind == SEG_MASK
                ? read_mask(context, files, index, &sample->defaults, &input.scores)
                : read_array(context, files, SCORES, index, &input.scores));
    SEG_TRY(seg_prepare_refine(context, &input, &sample->defaults, &sample->inference));

    const seg_scores *scores = &sample->inference.scores;
    if (classes > 0 && seg_score_classes(scores) != classes) {
        return seg_fail(context, SEG_INVALID, "its scores have %d classes, but the first had %d",
                        seg_score_classes(scores), classes);
    }
    const seg_image *guide = &sample->inference.guide;
    if (guide->width != sample->truth.width || guide->height != sample->truth.height) {
        return seg_fail(context, SEG_INVALID,
                        "the image is %dx%d once any EXIF orientation is applied, but its labels "
                        "are %dx%d",
                        guide->width, guide->height, sample->truth.width, sample->truth.height);
    }
    return SEG_OK;
}

static seg_status load_samples(seg_context *context, const tune_files *files, seg_tune_set *set)
{
    const seg_folder_settings *settings = &files->source->settings;
    const size_t total = files->folders[IMAGES].count, budget = seg_available_memory() / 2;
    const size_t wanted = SEG_MIN(total, files->source->max_samples);
    *set = (seg_tune_set){.samples = seg_allocate(context, wanted, sizeof *set->samples)};
    if (!set->samples) {
        return SEG_NO_MEMORY;
    }
    for (size_t step = 0; step < wanted; step++) {
        const size_t index = step * total / wanted, mark = seg_arena_used(context->arena);
        if (mark > budget / wanted * (step + 1) && set->count > 0) {
            continue;
        }
        seg_tune_sample *sample = &set->samples[set->count];
        const seg_status status = load_sample(context, files, index, set->classes, sample);
        if (status == SEG_OK) {
            set->classes = seg_score_classes(&sample->inference.scores);
            set->count++;
        } else {
            SEG_TRY(seg_check_cancel(context));
            seg_say(settings->log, "%s: %s", files->folders[IMAGES].files[index].stem,
                    context->error);
            seg_arena_rewind(context->arena, mark);
            set->bad_count++;
        }
        seg_report(settings->progress, "loading", step + 1, wanted, nullptr);
    }
    if (set->count + set->bad_count < total) {
        seg_say(settings->log, "tuning on %zu of the %zu samples", set->count, total);
    }
    return SEG_OK;
}

seg_status seg_load_tune_set(seg_context *context, const seg_tune_source *source, seg_tune_set *set)
{
    tune_files files;
    SEG_TRY(open_files(context, source, &files));
    SEG_TRY(load_samples(context, &files, set));
    const int highest = files.labels.rule.class_count - 1;
    if (set->count > 0 && highest >= set->classes) {
        return seg_fail(context, SEG_INVALID,
                        "%s has the label %d, but the scores have %d classes; if it marks "
                        "unlabelled pixels, pass --ignore %d",
                        source->labels, highest, set->classes, highest);
    }
    return SEG_OK;
}
