#include "core/tune/evaluation.h"

#include <math.h>
#include <string.h>

#include "core/base/parallel.h"

enum { SCOUT_PERIOD = 3 };

constexpr double LONE_SAMPLE_ERROR = 2; /* IoU points, where there is no spread to measure */

seg_status seg_evaluation_create(seg_context *context, const seg_labeller *labeller,
                                 seg_evaluation *evaluation)
{
    evaluation->sample_count = labeller->sample_count;
    evaluation->overlaps =
        seg_allocate(context, labeller->sample_count * labeller->classes, sizeof(seg_overlap));
    if (!evaluation->overlaps) {
        return SEG_NO_MEMORY;
    }
    return seg_confusion_create(context, labeller->classes, &evaluation->confusion);
}

typedef struct {
    const seg_labeller *labeller;
    const seg_options *options;
    seg_sample_choice choice;
    seg_evaluation *evaluation;
    seg_probes *probes;
} evaluation_pass;

static seg_status evaluate_sample(seg_context *context, void *data, size_t index)
{
    const evaluation_pass *pass = data;
    const seg_labeller *labeller = pass->labeller;
    if (pass->choice == (index % SCOUT_PERIOD == 0 ? SEG_ALL_BUT_SCOUTS : SEG_SCOUTS)) {
        return SEG_OK;
    }
    seg_options options;
    SEG_TRY(seg_options_copy(context, pass->options, &options));
    seg_trial trial = {0};
    SEG_TRY(labeller->label(context, labeller->data, index, &options, pass->probes, &trial));

    seg_confusion confusion;
    SEG_TRY(seg_confusion_create(context, labeller->classes, &confusion));
    SEG_TRY(seg_confusion_add(context, &confusion, &trial.truth, &trial.predicted));
    seg_confusion_merge(&pass->evaluation->confusion, &confusion);
    for (int class_id = 0; class_id < labeller->classes; class_id++) {
        pass->evaluation->overlaps[index * labeller->classes + class_id] =
            seg_class_overlap(&confusion, class_id);
    }
    if (pass->probes) {
        seg_take_probes(pass->probes, index, &trial.truth, &trial.marginals);
    }
    return SEG_OK;
}

seg_status seg_run_evaluation(seg_context *context, const seg_labeller *labeller,
                              const seg_options *options, seg_sample_choice choice,
                              seg_evaluation *evaluation, seg_probes *probes)
{
    const size_t classes = labeller->classes;
    if (choice != SEG_ALL_BUT_SCOUTS) {
        memset(evaluation->confusion.counts, 0, classes * (classes + 1) * sizeof(uint64_t));
    }
    return seg_parallel_each(context, labeller->sample_count, evaluate_sample,
                             &(evaluation_pass){labeller, options, choice, evaluation, probes});
}

seg_status seg_evaluate(seg_context *context, const seg_labeller *labeller,
                        const seg_options *options, seg_confusion *confusion)
{
    seg_evaluation evaluation;
    SEG_TRY(seg_evaluation_create(context, labeller, &evaluation));
    *confusion = evaluation.confusion;
    return seg_run_evaluation(context, labeller, options, SEG_ALL_SAMPLES, &evaluation, nullptr);
}

double seg_objective(const seg_evaluation *evaluation, bool scouts_only)
{
    const int classes = evaluation->confusion.classes;
    const size_t step = scouts_only ? SCOUT_PERIOD : 1;
    seg_overlap totals[SEG_MAX_CLASSES] = {0};
    for (size_t sample = 0; sample < evaluation->sample_count; sample += step) {
        for (int class_id = 0; class_id < classes; class_id++) {
            seg_add_overlap(&totals[class_id], evaluation->overlaps[sample * classes + class_id],
                            1);
        }
    }
    return seg_mean_overlap(totals, classes);
}

static double mean_iou_without(const seg_evaluation *evaluation, const seg_overlap *totals,
                               size_t sample)
{
    const int classes = evaluation->confusion.classes;
    const seg_overlap *own = evaluation->overlaps + sample * classes;
    seg_overlap rest[SEG_MAX_CLASSES];
    for (int class_id = 0; class_id < classes; class_id++) {
        rest[class_id] = totals[class_id];
        seg_add_overlap(&rest[class_id], own[class_id], -1);
    }
    return seg_mean_overlap(rest, classes);
}

double seg_gain_error(const seg_evaluation *before, const seg_evaluation *after)
{
    const size_t count = before->sample_count;
    if (count < 2) {
        return LONE_SAMPLE_ERROR;
    }
    seg_overlap totals_before[SEG_MAX_CLASSES] = {0}, totals_after[SEG_MAX_CLASSES] = {0};
    for (int class_id = 0; class_id < before->confusion.classes; class_id++) {
        totals_before[class_id] = seg_class_overlap(&before->confusion, class_id);
        totals_after[class_id] = seg_class_overlap(&after->confusion, class_id);
    }
    double sum = 0, squares = 0;
    for (size_t sample = 0; sample < count; sample++) {
        const double gain = mean_iou_without(after, totals_after, sample) -
                            mean_iou_without(before, totals_before, sample);
        sum += gain;
        squares += gain * gain;
    }
    const double samples = (double)count;
    return sqrt(fmax(squares - sum * sum / samples, 0) * (samples - 1) / samples);
}
