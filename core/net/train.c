/* The run around the trainer's steps: the learning curve, validation and checkpoints. */
#include "core/net/train.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/parallel.h"
#include "core/image/resize.h"
#include "core/net/net.h"
#include "core/net/trainer.h"
#include "core/tune/confusion.h"

enum {
    CURVE_POINTS = 100,
    VALIDATIONS = 10,
    CHECKPOINTS = 20,
    LEAST_INTERVAL = 25, /* steps between validations, or between checkpoints */
    MOST_VALIDATION_SAMPLES = 48,
    VALIDATION_PIXELS = 10 * 1000 * 1000,
    DETAIL_SIZE = 64,
};

typedef struct {
    seg_trainer trainer;
    int point_count;
    float losses[CURVE_POINTS], scores[CURVE_POINTS];
} training_run;

typedef struct {
    const seg_samples *samples;
    size_t count;
    const seg_net *net;
    seg_confusion confusion;
} validation;

static seg_status score_sample(seg_context *context, void *data, size_t index)
{
    validation *job = data;
    seg_sample sample;
    SEG_TRY(job->samples->load(context, job->samples->data,
                               index * job->samples->count / job->count, &sample));
    seg_field logits;
    SEG_TRY(seg_net_predict(context, job->net, &sample.image, &logits));
    /* At the logits' own resolution, which is enough for a curve. */
    seg_labels truth, predicted = {nullptr, logits.width, logits.height};
    SEG_TRY(seg_resize_labels(context, &sample.labels, logits.width, logits.height, &truth));
    const size_t cells = (size_t)logits.width * logits.height;
    predicted.classes = seg_allocate_zeroed(context, cells, sizeof *predicted.classes);
    if (!predicted.classes) {
        return SEG_NO_MEMORY;
    }
    for (size_t cell = 0; cell < cells; cell++) {
        const float *own = logits.values + cell * logits.channels;
        for (int label = 1; label < logits.channels; label++) {
            if (own[label] > own[predicted.classes[cell]]) {
                predicted.classes[cell] = label;
            }
        }
    }
    return seg_confusion_add(context, &job->confusion, &truth, &predicted);
}

static seg_status validate(seg_context *context, const seg_trainer *trainer, float *mean_iou)
{
    const seg_samples *samples = trainer->training->validation;
    if (!samples || samples->count == 0) {
        return SEG_OK;
    }
    const size_t affordable =
        SEG_DIVIDE_UP(VALIDATION_PIXELS * trainer->survey.count, trainer->survey.pixels);
    const size_t most = SEG_MIN(affordable, MOST_VALIDATION_SAMPLES);
    validation job = {samples, .count = SEG_MIN(samples->count, most)};
    seg_tensors tensors = {0};
    SEG_TRY(seg_network_write(context, &trainer->network, &tensors));
    SEG_TRY(seg_net_open(context, &tensors, &job.net));
    SEG_TRY(seg_confusion_create(context, trainer->network.classes, &job.confusion));
    SEG_TRY(seg_parallel_each(context, job.count, score_sample, &job));
    const double score = seg_score_set(&job.confusion).mean_iou;
    *mean_iou = isnan(score) ? -1 : score;
    return SEG_OK;
}

/* The float arrays of a checkpoint. With its position, they are all that a run carries along. */
typedef struct {
    const char *name;
    float *values;
    size_t count;
} carried_array;

enum { CARRIED_ARRAYS = 5 };
static const char position_name[] = "checkpoint.position"; /* steps taken, and steps in all */

static void list_carried(training_run *run, carried_array arrays[CARRIED_ARRAYS])
{
    const seg_trainer *trainer = &run->trainer;
    const size_t count = trainer->network.parameter_count;
    arrays[0] = (carried_array){"checkpoint.parameters", trainer->network.parameters, count};
    arrays[1] = (carried_array){"checkpoint.momenta", trainer->optimiser.momenta, count};
    arrays[2] = (carried_array){"checkpoint.squares", trainer->optimiser.squares, count};
    arrays[3] = (carried_array){"checkpoint.losses", run->losses, CURVE_POINTS};
    arrays[4] = (carried_array){"checkpoint.scores", run->scores, CURVE_POINTS};
}

static seg_status save_checkpoint(seg_context *context, training_run *run)
{
    const seg_net_checkpoints *checkpoints = &run->trainer.training->checkpoints;
    const int32_t position[] = {run->trainer.optimiser.step, run->trainer.training->steps};
    seg_tensors tensors = {0};
    SEG_TRY(seg_tensors_add(context, &tensors, position_name,
                            seg_array_of(position, SEG_INT32, 1, (size_t[]){SEG_COUNT(position)})));
    carried_array arrays[CARRIED_ARRAYS];
    list_carried(run, arrays);
    for (carried_array *array = arrays; array < arrays + CARRIED_ARRAYS; array++) {
        SEG_TRY(seg_tensors_add(context, &tensors, array->name,
                                seg_array_of(array->values, SEG_FLOAT32, 1, &array->count)));
    }
    return checkpoints->save(context, checkpoints->data, &tensors);
}

static seg_status resume(seg_context *context, const seg_tensors *checkpoint, training_run *run)
{
    seg_trainer *trainer = &run->trainer;
    const void *data;
    SEG_TRY(seg_tensors_require(context, checkpoint, position_name, SEG_INT32, 1, (size_t[]){2},
                                &data));
    const int32_t *position = data;
    if (position[1] != trainer->training->steps || position[0] < 0 ||
        position[0] > trainer->training->steps) {
        return seg_fail(context, SEG_INVALID,
                        "the checkpoint is at step %d of %d, but this run has %d", position[0],
                        position[1], trainer->training->steps);
    }
    trainer->optimiser.step = position[0];
    carried_array arrays[CARRIED_ARRAYS];
    list_carried(run, arrays);
    for (carried_array *array = arrays; array < arrays + CARRIED_ARRAYS; array++) {
        SEG_TRY(seg_tensors_require(context, checkpoint, array->name, SEG_FLOAT32, 1, &array->count,
                                    &data));
        memcpy(array->values, data, array->count * sizeof(float));
    }
    for (int layer = 0; layer < trainer->network.layer_count; layer++) {
        if (!seg_plan_repack(&trainer->plan, layer)) {
            return seg_fail_onednn(context);
        }
    }
    return SEG_OK;
}

/* Which of `parts` equal parts of the run a step falls in. */
static int part_of(const training_run *run, int step, int parts)
{
    return (int)((int64_t)step * parts / run->trainer.training->steps);
}

static int first_step_of(const training_run *run, int point)
{
    return (int)SEG_DIVIDE_UP((int64_t)point * run->trainer.training->steps, run->point_count);
}

static bool ends_a_part(const training_run *run, int step, int most_parts)
{
    const int parts = SEG_CLAMP(run->trainer.training->steps / LEAST_INTERVAL, 1, most_parts);
    return part_of(run, step, parts) != part_of(run, step + 1, parts);
}

static seg_status advance(seg_context *context, training_run *run)
{
    seg_trainer *trainer = &run->trainer;
    const int step = trainer->optimiser.step, point = part_of(run, step, run->point_count);
    float loss;
    SEG_TRY(seg_trainer_step(context, trainer, &loss));
    run->losses[point] += (loss - run->losses[point]) / (step + 1 - first_step_of(run, point));
    if (ends_a_part(run, step, VALIDATIONS)) {
        SEG_TRY(validate(context, trainer, &run->scores[point]));
    }
    if (trainer->training->checkpoints.save && ends_a_part(run, step, CHECKPOINTS)) {
        SEG_TRY(save_checkpoint(context, run));
    }
    int scored = point;
    while (scored > 0 && run->scores[scored] < 0) {
        scored--;
    }
    char detail[DETAIL_SIZE];
    const int length = snprintf(detail, sizeof detail, "loss %.3g", run->losses[point]);
    if (run->scores[scored] >= 0) {
        snprintf(detail + length, sizeof detail - length, ", validation IoU %.1f",
                 run->scores[scored]);
    }
    seg_report(trainer->training->progress, "net", step + 1, trainer->training->steps, detail);
    return SEG_OK;
}

static seg_status run_to_end(seg_context *context, const seg_net_training *training,
                             training_run *run)
{
    SEG_TRY(seg_trainer_start(context, training, &run->trainer));
    run->point_count = SEG_MIN(run->trainer.training->steps, CURVE_POINTS);
    for (int point = 0; point < CURVE_POINTS; point++) {
        run->scores[point] = -1;
    }
    if (training->resume) {
        SEG_TRY(resume(context, training->resume, run));
    }
    const size_t mark = seg_arena_used(context->arena);
    while (run->trainer.optimiser.step < run->trainer.training->steps) {
        SEG_TRY(advance(context, run));
        seg_arena_rewind(context->arena, mark);
    }
    return SEG_OK;
}

seg_status seg_net_train(seg_context *context, const seg_net_training *training,
                         seg_tensors *tensors, seg_curve *curve)
{
    training_run *run = seg_allocate_zeroed(context, 1, sizeof *run);
    seg_curve_point *points = seg_allocate(context, CURVE_POINTS, sizeof *points);
    if (!run || !points) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(run_to_end(context, training, run));
    for (int point = 0; point < run->point_count; point++) {
        points[point] = (seg_curve_point){first_step_of(run, point + 1), run->losses[point],
                                          run->scores[point]};
    }
    *curve = (seg_curve){points, run->point_count};
    return seg_network_write(context, &run->trainer.network, tensors);
}
