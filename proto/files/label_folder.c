#include "proto/files/label_folder.h"

#include "core/base/numbers.h"
#include "proto/blame.h"
#include "proto/files/batch.h"
#include "proto/images/blended_colors.h"

/* What one file holds. Whether an RGB file holds colours or numbers is for the folder to say. */
typedef struct {
    seg_label_census census;
    seg_color_set colors, solid_colors;
    int palette_size;
    bool one_bit;
} file_contents;

typedef struct {
    seg_label_folder *labels;
    file_contents *files;
} survey;

static seg_status measure_labels(seg_context *context, const seg_array *values, seg_labels *size)
{
    int last = values->rank - 1;
    last -= last >= 2 && values->shape[last] == 1;
    const size_t count = seg_array_count(values);
    if (last < 1 || count > INT32_MAX) {
        char shape[SEG_SHAPE_TEXT_SIZE];
        return seg_fail(context, SEG_INVALID, "its shape is %s, but labels are height x width",
                        seg_shape_text(values, shape));
    }
    *size = (seg_labels){.width = (int)values->shape[last],
                         .height = (int)(count / values->shape[last])};
    return SEG_OK;
}

static seg_status survey_part(seg_context *context, const seg_part *part,
                              const seg_folder_settings *settings, file_contents *contents,
                              seg_labels *size)
{
    seg_label_image image;
    SEG_TRY(seg_read_label_image(context, part, &settings->limits, &image));
    SEG_TRY(measure_labels(context, &image.values, size));
    SEG_TRY(seg_collect_colors(context, &image, &contents->colors));
    SEG_TRY(seg_collect_solid_colors(context, &image, &contents->solid_colors));
    contents->palette_size = image.palette_size;
    contents->one_bit = image.one_bit;
    return seg_count_label_values(context, &image.values, settings->ignore, &contents->census);
}

static seg_status survey_file(seg_context *context, void *data, size_t index)
{
    const survey *found = data;
    const seg_label_folder *labels = found->labels;
    const seg_file *file = &labels->folder.files[index];
    seg_part part;
    SEG_TRY(seg_read_part(context, file, &part));
    const seg_status status =
        survey_part(context, &part, &labels->settings, &found->files[index], &labels->sizes[index]);
    if (status != SEG_OK) {
        found->files[index] = (file_contents){0};
    }
    return seg_blame(context, file->path, status);
}

static seg_status join_colors(seg_context *context, const seg_color_set *own, seg_color_set *all)
{
    for (int color = 0; color < own->count; color++) {
        SEG_TRY(seg_add_color(context, own->colors[color], all));
    }
    return SEG_OK;
}

static seg_status decide_colors(seg_context *context, const survey *found)
{
    seg_label_folder *labels = found->labels;
    const seg_folder *folder = &labels->folder;
    seg_classes *classes = &labels->settings.classes;
    seg_color_set all = {0}, solid = {0};
    for (size_t index = 0; index < folder->count; index++) {
        const file_contents *contents = &found->files[index];
        SEG_TRY(seg_blame(context, folder->path, join_colors(context, &contents->colors, &all)));
        SEG_TRY(join_colors(context, &contents->solid_colors, &solid));
    }
    labels->color_coded = seg_is_color_coded(&all, classes);
    if (!labels->color_coded) {
        return SEG_OK;
    }
    for (size_t index = 0; classes->count == 0 && index < folder->count; index++) {
        SEG_TRY(seg_blame(context, folder->files[index].path,
                          seg_refuse_blends(context, &found->files[index].colors, &all, &solid)));
    }
    return seg_blame(context, folder->path, seg_classes_for_colors(context, &all, classes));
}

static seg_status load_part(seg_context *context, const seg_label_folder *folder,
                            const seg_part *part, seg_labels *labels)
{
    seg_label_image image;
    SEG_TRY(seg_read_label_image(context, part, &folder->settings.limits, &image));
    if (folder->color_coded) {
        SEG_TRY(seg_map_colors(context, &folder->settings.classes, &image));
    }
    SEG_TRY(measure_labels(context, &image.values, labels));
    labels->classes = seg_allocate(context, labels->height, labels->width);
    return labels->classes ? seg_apply_label_rule(context, &image.values, folder->settings.ignore,
                                                  folder->rule, labels->classes)
                           : SEG_NO_MEMORY;
}

seg_status seg_load_labels(seg_context *context, const seg_label_folder *folder, size_t index,
                           seg_labels *labels)
{
    if (folder->faults[index]) {
        return seg_fail(context, SEG_INVALID, "%s", folder->faults[index]);
    }
    const seg_file *file = &folder->folder.files[index];
    seg_part part;
    SEG_TRY(seg_read_part(context, file, &part));
    return seg_blame(context, file->path, load_part(context, folder, &part, labels));
}

/* Loads a file that has a colour or number beyond the classes, for the error that says where. */
static seg_status check_file(seg_context *context, void *data, size_t index)
{
    const survey *found = data;
    const seg_label_folder *labels = found->labels;
    const file_contents *contents = &found->files[index];
    bool fits = true;
    if (labels->color_coded && contents->colors.count > 0) {
        fits = seg_has_colors(&labels->settings.classes, &contents->colors);
    } else {
        for (int value = labels->rule.class_count; value < UINT8_MAX; value++) {
            fits = fits && !contents->census.seen[value];
        }
    }
    return fits ? SEG_OK : seg_load_labels(context, labels, index, &(seg_labels){0});
}

/* The files' values, but for those of colour-coded ones. White in a 1-bit file is 1 or 255,
 * whichever the other files use. */
static seg_label_census join_censuses(const survey *found)
{
    seg_label_census all = {0};
    bool white = false;
    for (size_t index = 0; index < found->labels->folder.count; index++) {
        const file_contents *contents = &found->files[index];
        const bool numbered = !found->labels->color_coded || contents->colors.count == 0;
        all.soft = all.soft || (numbered && contents->census.soft);
        white = white || (contents->one_bit && contents->census.seen[1]);
        for (int value = 0; numbered && value <= (contents->one_bit ? 0 : UINT8_MAX); value++) {
            all.seen[value] = all.seen[value] || contents->census.seen[value];
        }
    }
    all.seen[1] = all.seen[1] || (white && !all.seen[UINT8_MAX]);
    return all;
}

/* Masks of 0 and 1 beside masks of 0 and 255 were probably saved by two programs, and reading 255
 * as unlabelled would drop their foreground. */
static seg_status refuse_mixed_masks(seg_context *context, const survey *found)
{
    const seg_folder *folder = &found->labels->folder;
    const char *with_one = nullptr;
    const char *with_white = nullptr;
    for (size_t index = 0; index < folder->count; index++) {
        const bool *seen = found->files[index].census.seen;
        if (seen[1] && seen[UINT8_MAX]) {
            return SEG_OK;
        }
        with_one = seen[1] && !found->files[index].one_bit ? folder->files[index].path : with_one;
        with_white = seen[UINT8_MAX] ? folder->files[index].path : with_white;
    }
    if (!with_one || !with_white) {
        return SEG_OK;
    }
    return seg_fail(context, SEG_INVALID,
                    "%s holds 1 and %s holds 255, but no file holds both; if 255 is unlabelled, "
                    "give --ignore 255, and if it is foreground, save every mask the same way",
                    with_one, with_white);
}

/* A file that has the highest value below 255, which is what makes a folder's values doubtful. */
static const char *find_highest(const survey *found)
{
    const seg_folder *folder = &found->labels->folder;
    for (int value = UINT8_MAX - 1; value > 0; value--) {
        for (size_t index = 0; index < folder->count; index++) {
            if (found->files[index].census.seen[value]) {
                return folder->files[index].path;
            }
        }
    }
    return folder->path;
}

static seg_status decide_rule(seg_context *context, const survey *found)
{
    seg_label_folder *labels = found->labels;
    int known = labels->settings.classes.count;
    while (known > 2 && seg_is_ignored(labels->settings.ignore, known - 1)) {
        known--;
    }
    seg_label_census census = join_censuses(found);
    /* A label beyond known classes is the fault of its file, which check_file names. */
    for (int value = known; known > 0 && value < UINT8_MAX; value++) {
        census.seen[value] = false;
    }
    const seg_status status = seg_decide_label_rule(context, &census, known, &labels->rule);
    if (status != SEG_OK) {
        return seg_fail(context, status, "%s; see for example %s", context->error,
                        find_highest(found));
    }
    if (labels->rule.class_count == 2 && !labels->color_coded) {
        SEG_TRY(refuse_mixed_masks(context, found));
    }
    if (known == 0) {
        labels->rule.class_count = SEG_MAX(labels->rule.class_count, 2);
        return seg_default_classes(context, labels->rule.class_count, &labels->settings.classes);
    }
    return SEG_OK;
}

static int largest_palette(const survey *found)
{
    int largest = 0;
    for (size_t index = 0; index < found->labels->folder.count; index++) {
        if (found->files[index].palette_size == 0 && !found->labels->faults[index]) {
            return 0;
        }
        largest = SEG_MAX(largest, found->files[index].palette_size);
    }
    return largest;
}

seg_status seg_open_label_folder(seg_context *context, const seg_folder *folder,
                                 const seg_folder_settings *settings, seg_label_folder *labels)
{
    *labels = (seg_label_folder){
        .folder = *folder,
        .settings = *settings,
        .sizes = seg_allocate_zeroed(context, folder->count, sizeof *labels->sizes)};
    survey found = {labels, seg_allocate_zeroed(context, folder->count, sizeof *found.files)};
    if (!labels->sizes || !found.files) {
        return SEG_NO_MEMORY;
    }
    seg_batch batch = {.stage = "checking labels",
                       .progress = settings->progress,
                       .operation = survey_file,
                       .data = &found,
                       .count = folder->count};
    SEG_TRY(seg_run_batch(context, &batch));
    labels->faults = batch.faults;
    labels->palette_size = largest_palette(&found);
    SEG_TRY(decide_colors(context, &found));
    SEG_TRY(seg_blame(context, folder->path, decide_rule(context, &found)));
    batch.operation = check_file;
    batch.progress = nullptr;
    return seg_run_batch(context, &batch);
}
