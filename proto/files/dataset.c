#include "proto/files/dataset.h"

#include "core/segment/input.h"
#include "proto/files/batch.h"
#include "proto/images/raster.h"
#include "proto/parts.h"

static bool is_stored_transposed(seg_context *context, const seg_file *file)
{
    seg_part part;
    seg_raster raster;
    return seg_read_part(context, file, &part) == SEG_OK &&
           seg_probe_raster(context, part.bytes, SIZE_MAX, &raster) == SEG_OK &&
           raster.orientation >= SEG_TRANSPOSED;
}

seg_status seg_check_label_size(seg_context *context, const seg_file *image_file,
                                const seg_image *image, const seg_file *label_file,
                                const seg_labels *labels)
{
    if (labels->width == image->width && labels->height == image->height) {
        return SEG_OK;
    }
    const bool fits_stored = labels->width == image->height && labels->height == image->width &&
                             is_stored_transposed(context, image_file);
    return seg_fail(context, SEG_INVALID, "%s is %dx%d, but %s is %dx%d%s", label_file->path,
                    labels->width, labels->height, image_file->path, image->width, image->height,
                    fits_stored ? " once its EXIF orientation is applied: the labels fit only the "
                                  "stored frame, so turn them upright or remove the orientation"
                                : "");
}

static seg_status load_pair(seg_context *context, const seg_dataset *dataset, size_t pair,
                            seg_image *image, const seg_labels *labels)
{
    const seg_file *file = &dataset->images.files[pair];
    seg_part part;
    SEG_TRY(seg_read_part(context, file, &part));
    SEG_TRY(seg_part_image(context, file->path, &part, &dataset->labels.settings.limits, image));
    return seg_check_label_size(context, file, image, &dataset->labels.folder.files[pair], labels);
}

static seg_status check_pair(seg_context *context, void *data, size_t pair)
{
    const seg_dataset *dataset = data;
    seg_image image;
    SEG_TRY(load_pair(context, dataset, pair, &image, &dataset->labels.sizes[pair]));
    dataset->bands[pair] = image.bands;
    return SEG_OK;
}

static seg_status list_good_pairs(seg_context *context, seg_dataset *dataset)
{
    const size_t count = dataset->images.count;
    dataset->samples.count = 0;
    for (size_t pair = 0; pair < count; pair++) {
        if (dataset->bands[pair] > 0) {
            dataset->pairs[dataset->samples.count++] = pair;
        }
    }
    dataset->bad_count = count - dataset->samples.count;
    return dataset->samples.count > 0 ? SEG_OK : seg_fail_for_faults(context, count, count);
}

static seg_status load_sample(seg_context *context, void *data, size_t index, seg_sample *sample)
{
    const seg_dataset *dataset = data;
    const size_t pair = dataset->pairs[index];
    sample->name = dataset->images.files[pair].stem;
    SEG_TRY(seg_load_labels(context, &dataset->labels, pair, &sample->labels));
    return load_pair(context, dataset, pair, &sample->image, &sample->labels);
}

seg_status seg_open_dataset(seg_context *context, const char *images, const char *labels,
                            const seg_folder_settings *settings, seg_dataset *dataset)
{
    seg_folder folders[2];
    SEG_TRY(seg_list_folder(context, images, settings->log, &folders[0]));
    SEG_TRY(seg_list_folder(context, labels, settings->log, &folders[1]));
    SEG_TRY(seg_pair_folders(context, folders, 2, settings->log));
    const size_t count = folders[0].count;
    *dataset = (seg_dataset){.samples = {.load = load_sample, .data = dataset},
                             .bands = seg_allocate_zeroed(context, count, sizeof *dataset->bands),
                             .images = folders[0],
                             .pairs = seg_allocate(context, count, sizeof *dataset->pairs)};
    if (!dataset->bands || !dataset->pairs) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(seg_open_label_folder(context, &folders[1], settings, &dataset->labels));
    dataset->classes = dataset->labels.settings.classes;
    dataset->classes.count = dataset->labels.rule.class_count;

    seg_batch batch = {.stage = "checking images",
                       .progress = settings->progress,
                       .operation = check_pair,
                       .data = dataset,
                       .count = count,
                       .faults = dataset->labels.faults};
    SEG_TRY(seg_run_batch(context, &batch));
    seg_report_faults(&batch, settings->log);
    return list_good_pairs(context, dataset);
}

static int commonest_bands(const seg_dataset *dataset)
{
    size_t votes[SEG_MAX_BANDS + 1] = {0};
    int commonest = 0;
    for (size_t index = 0; index < dataset->samples.count; index++) {
        const int bands = dataset->bands[dataset->pairs[index]];
        votes[bands]++;
        commonest = votes[bands] > votes[commonest] ? bands : commonest;
    }
    return commonest;
}

seg_status seg_settle_bands(seg_context *context, seg_dataset *dataset, int *bands)
{
    const char *reason = *bands ? "the model takes" : "most of the images have";
    *bands = *bands ? *bands : commonest_bands(dataset);
    for (size_t index = 0; index < dataset->samples.count; index++) {
        const size_t pair = dataset->pairs[index];
        if (!seg_bands_convert(dataset->bands[pair], *bands)) {
            seg_say(dataset->labels.settings.log, "%s has %d bands, but %s %d",
                    dataset->images.files[pair].path, dataset->bands[pair], reason, *bands);
            dataset->bands[pair] = 0;
        }
    }
    return list_good_pairs(context, dataset);
}
