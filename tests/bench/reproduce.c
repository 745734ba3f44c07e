/* reproduce SETUP, which reproduce.py drives.
 * Gathers a model's evidence once, and then answers each line of JSON on standard input, a row of a
 * table: it tunes the row's options as training does, and scores them on the test images. It
 * keeps to one thread and reports that thread's CPU time, which a busy machine hardly changes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "core/base/numbers.h"
#include "core/base/option_value.h"
#include "core/image/resize.h"
#include "core/segment/hierarchy.h"
#include "core/segment/segment.h"
#include "core/train/fitting.h"
#include "core/train/split.h"
#include "core/train/tuning_set.h"
#include "core/tune/search.h"
#include "proto/files/dataset.h"
#include "proto/json.h"
#include "proto/model/model_file.h"
#include "proto/options/options_json.h"

typedef struct {
    seg_sample sample;
    seg_evidence evidence;
} test_image;

typedef struct {
    seg_model model;
    const seg_mixture *own_mixture;
    seg_dataset training, given_validation, test;
    seg_value ignore;
    seg_inventory inventory;
    seg_split split;
    seg_tuning_set tuning;
    test_image *images;
    const char *subset; /* the start of the names that are also scored apart */
    double gathering_milliseconds;
} experiment;

static double cpu_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static int integer_of(const json_t *object, const char *key)
{
    return (int)json_integer_value(json_object_get(object, key));
}

static seg_status read_options(seg_context *context, const json_t *row, const char *key,
                               seg_options *options)
{
    SEG_TRY(seg_options_create(context, seg_segment_options, options));
    return seg_options_from_json(context, json_object_get(row, key), options);
}

static seg_status open_part(seg_context *context, const json_t *setup, const char *part,
                            const seg_folder_settings *settings, seg_dataset *dataset)
{
    const json_t *folders = json_object_get(setup, part);
    return seg_open_dataset(context, json_string_value(json_array_get(folders, 0)),
                            json_string_value(json_array_get(folders, 1)), settings, dataset);
}

/* As training did: without "val", some of the training images are held out. */
static seg_status split_data(seg_context *context, const json_t *setup,
                             const seg_folder_settings *settings, experiment *work)
{
    const seg_samples *all = &work->training.samples;
    SEG_TRY(open_part(context, setup, "train", settings, &work->training));
    if (json_object_get(setup, "val")) {
        SEG_TRY(open_part(context, setup, "val", settings, &work->given_validation));
        work->split = (seg_split){.training = *all, .validation = work->given_validation.samples};
        return SEG_OK;
    }
    SEG_TRY(seg_take_inventory(context, all, work->model.class_count, nullptr, &work->inventory));
    return seg_split_samples(context, all, &work->inventory, &work->split);
}

static seg_status gather_test(seg_context *context, experiment *work)
{
    const seg_samples *samples = &work->test.samples;
    work->images = seg_allocate(context, samples->count, sizeof *work->images);
    if (!work->images) {
        return SEG_NO_MEMORY;
    }
    for (size_t index = 0; index < samples->count; index++) {
        test_image *image = &work->images[index];
        seg_options options;
        SEG_TRY(samples->load(context, samples->data, index, &image->sample));
        SEG_TRY(seg_options_create(context, seg_segment_options, &options));
        const double start = cpu_milliseconds();
        SEG_TRY(seg_gather_evidence(context, &work->model, &image->sample.image, &options, nullptr,
                                    &image->evidence));
        work->gathering_milliseconds += cpu_milliseconds() - start;
    }
    return SEG_OK;
}

static seg_status prepare(seg_context *context, const json_t *setup, experiment *work)
{
    const seg_model *model = nullptr;
    SEG_TRY(seg_model_load(context, text_of(setup, "model"), &model));
    work->model = *model;
    work->own_mixture = model->mixture;
    work->subset = text_of(setup, "subset");
    SEG_TRY(read_options(context, setup, "evidence", &work->model.options));
    seg_options_inherit(&work->model.options, &model->options);
    SEG_TRY(seg_parse_value(context, &seg_option_ignore, text_of(setup, "ignore"), &work->ignore));
    const seg_folder_settings settings = {.classes = {model->classes, model->class_count, false},
                                          .ignore = &work->ignore,
                                          .limits = {SIZE_MAX},
                                          .log = stderr};
    SEG_TRY(split_data(context, setup, &settings, work));
    SEG_TRY(open_part(context, setup, "test", &settings, &work->test));
    SEG_TRY(seg_gather_tuning_set(context, &work->model, &work->split.validation,
                                  &work->split.training, nullptr, &work->tuning));
    return gather_test(context, work);
}

static seg_status choose_mixture(seg_context *context, experiment *work, const json_t *row)
{
    seg_model *model = &work->model;
    model->mixture = work->own_mixture;
    if (!json_is_true(json_object_get(row, "same_label_pairs"))) {
        return SEG_OK;
    }
    seg_samples samples;
    seg_tensors tensors = {0};
    const seg_mixture_training training = {.classes = model->class_count, .same_label_only = true};
    SEG_TRY(seg_fit_samples(context, &work->split.training, &model->input, &samples));
    SEG_TRY(seg_mixture_fit(context, &samples, &training, &tensors));
    return seg_mixture_open(context, &tensors, model->input.bands, model->class_count,
                            &model->mixture);
}

static seg_status tune(seg_context *context, const experiment *work, const json_t *row,
                       seg_options *options)
{
    static const double weights[] = {0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.6, 1, 1.6, 2.5};
    enum { MOST_KNOBS = 2 };
    const json_t *names = json_object_get(row, "knobs");
    seg_knob knobs[MOST_KNOBS];
    seg_options fixed;
    SEG_TRY(read_options(context, row, "fixed", &fixed));
    seg_search search = {.labeller = work->tuning.all,
                         .knobs = knobs,
                         .knob_count = SEG_MIN(json_array_size(names), MOST_KNOBS),
                         .fixed = &fixed,
                         .max_evaluations = integer_of(row, "evaluations")};
    for (size_t index = 0; index < search.knob_count; index++) {
        const char *name = json_string_value(json_array_get(names, index));
        knobs[index] = (seg_knob){seg_options_find(options, name), weights, SEG_COUNT(weights)};
    }
    search.labeller.sample_count =
        SEG_MIN(search.labeller.sample_count, (size_t)integer_of(row, "images"));
    seg_search_result result;
    return search.max_evaluations ? seg_search_options(context, &search, options, &result) : SEG_OK;
}

/* Adds the time that inference takes to `*milliseconds`. */
static seg_status label_image(seg_context *context, const seg_model *model, const test_image *image,
                              const seg_options *options, bool from_truth, seg_labels *predicted,
                              double *milliseconds)
{
    const seg_labels *truth = &image->sample.labels;
    seg_field certainty = {0};
    if (from_truth) {
        SEG_TRY(seg_label_frequencies(context, truth, model->class_count, truth->width,
                                      truth->height, &certainty));
    }
    const seg_scores start = seg_scores_of_field(&certainty, SEG_PROBABILITIES);
    *predicted = (seg_labels){seg_allocate(context, truth->width, truth->height), truth->width,
                              truth->height};
    if (!predicted->classes) {
        return SEG_NO_MEMORY;
    }
    const double began = cpu_milliseconds();
    SEG_TRY(seg_weigh_evidence(context, model, &image->evidence, options,
                               from_truth ? &start : nullptr,
                               &(seg_crf_result){.labels = predicted->classes}, nullptr));
    *milliseconds += cpu_milliseconds() - began;
    return SEG_OK;
}

/* Of the labelled pixels where the transferred labels and the unaries differ, who is right. */
typedef struct {
    json_int_t all, transfer, unaries;
} disputes;

static seg_status count_disputes(seg_context *context, const test_image *image, disputes *counts)
{
    const seg_labels *truth = &image->sample.labels;
    const seg_scores scores[] = {
        seg_scores_of_field(&image->evidence.match.probabilities, SEG_PROBABILITIES),
        seg_scores_of_field(&image->evidence.logits, SEG_LOGITS)};
    uint8_t *labels[SEG_COUNT(scores)];
    for (size_t side = 0; side < SEG_COUNT(scores); side++) {
        labels[side] = seg_allocate(context, truth->width, truth->height);
        if (!labels[side]) {
            return SEG_NO_MEMORY;
        }
        SEG_TRY(seg_resample_scores(context, &scores[side], truth->width, truth->height,
                                    &(seg_crf_result){.labels = labels[side]}));
    }
    for (size_t pixel = 0; pixel < (size_t)truth->width * truth->height; pixel++) {
        if (labels[0][pixel] != labels[1][pixel] && truth->classes[pixel] != SEG_UNLABELLED) {
            counts->all++;
            counts->transfer += labels[0][pixel] == truth->classes[pixel];
            counts->unaries += labels[1][pixel] == truth->classes[pixel];
        }
    }
    return SEG_OK;
}

static json_t *describe(const seg_confusion *confusion)
{
    const seg_set_score score = seg_score_set(confusion);
    return json_pack("[o, o, o]", seg_json_number(score.accuracy),
                     seg_json_number(score.mean_recall), seg_json_number(score.mean_iou));
}

static seg_status answer_row(seg_context *context, experiment *work, const json_t *row)
{
    seg_options options;
    SEG_TRY(read_options(context, row, "options", &options));
    SEG_TRY(choose_mixture(context, work, row));
    SEG_TRY(tune(context, work, row, &options));

    const bool from_truth = json_is_true(json_object_get(row, "from_truth"));
    const size_t count = work->test.samples.count;
    const size_t stride = SEG_MAX(integer_of(row, "stride"), 1);
    double milliseconds = 0;
    seg_confusion all, subset;
    disputes disputed = {0};
    SEG_TRY(seg_confusion_create(context, work->model.class_count, &all));
    SEG_TRY(seg_confusion_create(context, work->model.class_count, &subset));
    const size_t mark = seg_arena_used(context->arena);
    for (size_t index = 0; index < count; index += stride) {
        const test_image *image = &work->images[index];
        seg_labels predicted;
        SEG_TRY(label_image(context, &work->model, image, &options, from_truth, &predicted,
                            &milliseconds));
        SEG_TRY(seg_confusion_add(context, &all, &image->sample.labels, &predicted));
        if (work->subset && strncmp(image->sample.name, work->subset, strlen(work->subset)) == 0) {
            SEG_TRY(seg_confusion_add(context, &subset, &image->sample.labels, &predicted));
        }
        if (image->evidence.match.probabilities.values) {
            SEG_TRY(count_disputes(context, image, &disputed));
        }
        seg_arena_rewind(context->arena, mark);
    }
    const size_t scored = SEG_DIVIDE_UP(count, stride);
    milliseconds = milliseconds / (double)scored + work->gathering_milliseconds / (double)count;
    json_t *answer =
        json_pack("{s:o, s:o, s:o, s:f, s:[I, I, I]}", "options",
                  seg_options_to_json(&options, SEG_OPTIONS_GIVEN), "test", describe(&all),
                  "subset", describe(&subset), "milliseconds", milliseconds, "disputes",
                  disputed.all, disputed.transfer, disputed.unaries);
    seg_bytes line;
    SEG_TRY(seg_json_adopt(context, answer));
    SEG_TRY(seg_json_dump(context, answer, JSON_COMPACT, &line));
    fwrite(line.data, 1, line.size, stdout);
    fflush(stdout);
    return SEG_OK;
}

static seg_status run(seg_context *context, const char *setup_text)
{
    experiment work = {0};
    json_t *setup = nullptr;
    SEG_TRY(seg_json_parse(context, (seg_bytes){(const uint8_t *)setup_text, strlen(setup_text)},
                           &setup));
    SEG_TRY(prepare(context, setup, &work));
    const size_t mark = seg_arena_used(context->arena);
    for (json_t *row; (row = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, nullptr));) {
        SEG_TRY(seg_json_adopt(context, row));
        SEG_TRY(answer_row(context, &work, row));
        seg_arena_rewind(context->arena, mark);
    }
    return SEG_OK;
}

int main(int count, char **arguments)
{
    seg_context context = {.arena = seg_arena_create(SEG_ARENA_DEFAULT_KEEP)};
    if (count != 2 || !context.arena) {
        fputs("usage: reproduce SETUP\n", stderr);
        return EXIT_FAILURE;
    }
    const seg_status status = run(&context, arguments[1]);
    if (status != SEG_OK) {
        fprintf(stderr, "%s\n", context.error);
    }
    seg_arena_destroy(context.arena);
    return status == SEG_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
