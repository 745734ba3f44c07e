/* Searches refine's options on the user's labelled examples. To tell what they will gain on other
 * images, each half of the samples is also scored with options that were tuned on the other half.
 */
#include <string.h>

#include "clients/cli/command.h"
#include "clients/cli/tune_set.h"
#include "core/base/numbers.h"
#include "core/tune/search.h"
#include "proto/files/file.h"
#include "proto/json.h"
#include "proto/options/options_json.h"

enum { FOLDS = 2, MAX_EVALUATIONS = 44, DIGITS = 7 };

static const seg_option probabilities_flag = {"probabilities", SEG_OPTION_TEXT,
                                              .help = "A folder of each image's probabilities."};
static const seg_option logits_flag = {"logits", SEG_OPTION_TEXT,
                                       .help = "A folder of each image's logits."};
static const seg_option mask_flag = {"mask", SEG_OPTION_TEXT,
                                     .help = "A folder of each image's rough mask."};
static const seg_option max_samples_flag = {
    "max_samples",
    SEG_OPTION_INTEGER,
    FOLDS,
    1e6,
    .fallback = "100",
    .help = "Of larger folders, this many samples are taken, evenly."};

typedef struct {
    const seg_tune_sample *samples;
    const seg_options *start; /* of the search: the first sample's defaults */
} tune_view;

/* A sigma that the search did not move goes on following each image's size and range. */
static void release_unmoved_sigmas(seg_options *options, const seg_options *start)
{
    for (size_t index = 0; index < options->count; index++) {
        seg_value *value = &options->values[index];
        const seg_option *option = value->option;
        if ((option == &seg_option_gaussian_sxy || option == &seg_option_bilateral_sxy ||
             option == &seg_option_bilateral_srgb) &&
            value->numbers == seg_options_get(start, option)->numbers) {
            value->given = false;
        }
    }
}

static seg_status label(seg_context *context, void *data, size_t index, seg_options *options,
                        bool wants_marginals, seg_trial *trial)
{
    const tune_view *view = data;
    const seg_tune_sample *sample = &view->samples[index];
    release_unmoved_sigmas(options, view->start);
    seg_options_inherit(options, &sample->defaults);

    const int width = sample->truth.width, height = sample->truth.height;
    const int classes = seg_score_classes(&sample->inference.scores);
    const size_t pixels = (size_t)width * height;
    const seg_crf_result result = {
        .labels = seg_allocate(context, pixels, 1),
        .marginals =
            wants_marginals ? seg_allocate(context, pixels * classes, sizeof(float)) : nullptr};
    if (!result.labels || (wants_marginals && !result.marginals)) {
        return SEG_NO_MEMORY;
    }
    *trial = (seg_trial){
        sample->truth, {result.labels, width, height}, {result.marginals, width, height, classes}};
    return seg_infer(context, options, &sample->inference, &result);
}

typedef struct {
    const seg_tune_set *set;
    const seg_options *given;
    seg_options start;
    const seg_progress *progress;
} tuning;

/* Samples `first` to before `end`. */
typedef struct {
    size_t first, end;
} span;

static seg_labeller labeller_of(const tuning *run, span samples, tune_view *view)
{
    *view = (tune_view){run->set->samples + samples.first, &run->start};
    return (seg_labeller){samples.end - samples.first, run->set->classes, label, view};
}

typedef struct {
    const seg_progress *progress;
    const char *stage;
} renamed_progress;

static void report_renamed(void *data, [[maybe_unused]] const char *stage, size_t done,
                           size_t total, const char *detail)
{
    const renamed_progress *renamed = data;
    seg_report(renamed->progress, renamed->stage, done, total, detail);
}

static seg_status tune(seg_context *context, const tuning *run, const char *stage, span samples,
                       seg_options *tuned)
{
    static const double iterations[] = {5, 10};
    tune_view view;
    const seg_search search = {
        .labeller = labeller_of(run, samples, &view),
        .knobs = &(seg_knob){&seg_option_iterations, iterations, SEG_COUNT(iterations)},
        .knob_count = 1,
        .fixed = run->given,
        .max_evaluations = MAX_EVALUATIONS,
        .progress = &(seg_progress){report_renamed, &(renamed_progress){run->progress, stage}}};
    SEG_TRY(seg_options_copy(context, &run->start, tuned));
    return seg_search_options(context, &search, tuned, &(seg_search_result){0});
}

static seg_status evaluate(seg_context *context, const tuning *run, span samples,
                           const seg_options *options, seg_confusion *confusion)
{
    tune_view view;
    const seg_labeller labeller = labeller_of(run, samples, &view);
    return seg_evaluate(context, &labeller, options, confusion);
}

typedef struct {
    double before, defaults, after;
} held_out_scores;

static seg_status score_held_out(seg_context *context, const tuning *run, held_out_scores *scores)
{
    /* Unbroken halves, since neighbours by name are often frames of one video. */
    const size_t count = run->set->count;
    const span all = {0, count}, halves[FOLDS] = {{0, count / 2}, {count / 2, count}};
    static const char *const stages[FOLDS] = {"tuning on one half", "tuning on the other"};
    seg_options options;
    seg_confusion confusions[FOLDS];
    SEG_TRY(evaluate(context, run, all, &run->start, confusions));
    scores->defaults = seg_score_set(confusions).mean_iou;

    SEG_TRY(seg_options_copy(context, &run->start, &options));
    SEG_TRY(seg_options_set(context, &options, seg_option_iterations.name, "0"));
    SEG_TRY(evaluate(context, run, all, &options, confusions));
    scores->before = seg_score_set(confusions).mean_iou;

    for (int fold = 0; fold < FOLDS; fold++) {
        SEG_TRY(tune(context, run, stages[fold], halves[fold], &options));
        SEG_TRY(evaluate(context, run, halves[!fold], &options, &confusions[fold]));
    }
    seg_confusion_merge(&confusions[0], &confusions[1]);
    scores->after = seg_score_set(confusions).mean_iou;
    return SEG_OK;
}

static seg_status find_source(seg_context *context, const seg_invocation *invocation,
                              seg_tune_source *source)
{
    const seg_option *const flags[] = {&probabilities_flag, &logits_flag, &mask_flag};
    static const seg_score_kind kinds[] = {SEG_PROBABILITIES, SEG_LOGITS, SEG_MASK};
    int given = 0;
    for (size_t index = 0; index < SEG_COUNT(kinds); index++) {
        const char *path = seg_options_text(&invocation->options, flags[index]);
        if (path) {
            source->scores = path;
            source->kind = kinds[index];
            given++;
        }
    }
    if (given != 1) {
        return seg_fail(context, SEG_INVALID, "give one of --probabilities, --logits and --mask");
    }
    source->max_samples = seg_options_integer(&invocation->options, &max_samples_flag);
    SEG_TRY(seg_require_flag(context, invocation, &seg_flag_images, &source->images));
    SEG_TRY(seg_require_flag(context, invocation, &seg_flag_labels, &source->labels));
    return seg_folder_settings_from_flags(context, invocation, &source->settings);
}

/* What a request needs to repeat the tuned labelling. */
static seg_status describe_options(seg_context *context, const tuning *run, seg_options *tuned,
                                   json_t **object)
{
    release_unmoved_sigmas(tuned, &run->start);
    seg_options_inherit(tuned, run->given);
    *object = seg_options_to_json(tuned, SEG_OPTIONS_GIVEN);
    SEG_TRY(seg_json_adopt(context, *object));

    /* These two describe masks, and follow each one unless they were given. */
    const seg_option *const of_masks[] = {&seg_option_ignore, &seg_option_mask_confidence, nullptr};
    const bool has_masks = run->set->samples->inference.scores.kind == SEG_MASK;
    for (size_t index = 0; of_masks[index]; index++) {
        const seg_value *given = seg_options_get(run->given, of_masks[index]);
        json_object_del(*object, of_masks[index]->name);
        if (has_masks && given->given) {
            SEG_TRY(
                seg_json_set(context, *object, of_masks[index]->name, seg_value_to_json(given)));
        }
    }
    return SEG_OK;
}

static seg_status print_scores(seg_context *context, const seg_invocation *invocation,
                               size_t samples, held_out_scores scores, json_t *options)
{
    if (seg_options_integer(&invocation->options, &seg_flag_json)) {
        json_t *report =
            json_pack("{s:I, s:o, s:o, s:o, s:O}", "samples", (json_int_t)samples, "before",
                      seg_json_number(scores.before), "defaults", seg_json_number(scores.defaults),
                      "after", seg_json_number(scores.after), "options", options);
        SEG_TRY(seg_json_adopt(context, report));
        return seg_print_json(context, report);
    }
    const char *text = seg_format(context,
                                  "Held-out mean IoU over %zu samples\n"
                                  "  before, with no CRF   %6.2f\n"
                                  "  with untuned options  %6.2f\n"
                                  "  after tuning          %6.2f\n",
                                  samples, scores.before, scores.defaults, scores.after);
    return text ? seg_print(context, (seg_bytes){(const uint8_t *)text, strlen(text)})
                : SEG_NO_MEMORY;
}

static seg_status check_output(seg_context *context, const seg_invocation *invocation,
                               const char *out)
{
    const char *classes = seg_options_text(&invocation->options, &seg_flag_classes);
    if (classes && seg_is_same_file(classes, out)) {
        return seg_fail(context, SEG_INVALID, "--out is the input %s; choose another place", out);
    }
    return seg_check_writable(context, out);
}

static seg_status run_tune(seg_context *context, seg_invocation *invocation)
{
    const char *out = nullptr;
    seg_options given;
    seg_tune_source source = {.options = &given};
    SEG_TRY(find_source(context, invocation, &source));
    SEG_TRY(seg_require_flag(context, invocation, &seg_flag_out, &out));
    SEG_TRY(check_output(context, invocation, out));
    SEG_TRY(seg_options_create(context, (const seg_option *const[]){SEG_REFINE_OPTIONS, nullptr},
                               &given));
    seg_options_inherit(&given, &invocation->options);

    seg_tune_set set;
    SEG_TRY(seg_load_tune_set(context, &source, &set));
    if (set.count < FOLDS) {
        return seg_fail(context, SEG_INVALID,
                        "tuning needs %d good samples, so that it can hold one out, but has %zu",
                        FOLDS, set.count);
    }
    const tuning run = {&set, &given, set.samples->defaults, invocation->progress};
    held_out_scores scores;
    seg_options tuned;
    SEG_TRY(score_held_out(context, &run, &scores));
    SEG_TRY(tune(context, &run, "tuning on all", (span){0, set.count}, &tuned));

    json_t *object = nullptr;
    seg_bytes text;
    SEG_TRY(describe_options(context, &run, &tuned, &object));
    SEG_TRY(seg_json_dump(context, object, JSON_REAL_PRECISION(DIGITS), &text));
    SEG_TRY(seg_write_file(context, out, text));
    SEG_TRY(print_scores(context, invocation, set.count, scores, object));
    return set.bad_count == 0
               ? SEG_OK
               : seg_fail(context, SEG_INVALID, "%zu bad samples were left out", set.bad_count);
}

const seg_command seg_tune_command = {
    .name = "tune",
    .usage = "--images DIR --labels DIR (--probabilities|--logits|--mask) DIR --out OPTIONS.json",
    .summary = "Search refine's options on labelled examples; options that are given stay fixed.",
    .options =
        (const seg_option *const[]){&seg_flag_images, &seg_flag_labels, &probabilities_flag,
                                    &logits_flag, &mask_flag, &seg_flag_out, &seg_flag_classes,
                                    &seg_flag_json, &max_samples_flag, SEG_REFINE_OPTIONS, nullptr},
    .run = run_tune,
};
