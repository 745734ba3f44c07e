#include "core/train/train_unary.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"

#define RUN_TENSOR "train.run"

/* The most keeps a whole training within ten minutes on two cores of a busy host. */
enum { LEAST_DEFAULT_STEPS = 200, MOST_DEFAULT_STEPS = 7000 };

constexpr double steps_per_root_pixel = 1.4;

/* All that decides a run's course. A checkpoint carries it, and serves only an equal run. */
typedef struct {
    uint64_t data, initial, seed, steps, classes, width, height, held_out;
} run_identity;

typedef struct {
    run_identity identity;
    seg_net_checkpoints target;
} checkpoint_stamp;

static seg_status save_stamped(seg_context *context, void *data, const seg_tensors *checkpoint)
{
    const checkpoint_stamp *stamp = data;
    seg_tensor identity = {
        .next = checkpoint->first,
        .name = RUN_TENSOR,
        .array = seg_array_of(&stamp->identity, SEG_UINT8, 1, (size_t[]){sizeof stamp->identity}),
    };
    return stamp->target.save(context, stamp->target.data,
                              &(seg_tensors){&identity, checkpoint->last});
}

static bool continues_run(const seg_tensors *checkpoint, const run_identity *identity)
{
    const seg_array *stamp = seg_tensors_find(checkpoint, RUN_TENSOR);
    return stamp && seg_array_count(stamp) == sizeof *identity &&
           memcmp(stamp->data, identity, sizeof *identity) == 0;
}

static int class_named(const seg_model *model, const char *name)
{
    int label = model->class_count - 1;
    while (label >= 0 && strcmp(model->classes[label].name, name) != 0) {
        label--;
    }
    return label;
}

static seg_status keep_initial_unaries(seg_context *context, const seg_model *initial,
                                       seg_model *model)
{
    bool same = initial && initial->class_count == model->class_count;
    for (int label = 0; same && label < model->class_count; label++) {
        same = class_named(initial, model->classes[label].name) == label;
    }
    if (!same) {
        return seg_fail(context, SEG_INVALID,
                        "--steps 0 keeps the unaries of --init, a model of the same classes");
    }
    model->unary_kind = initial->unary_kind;
    const char *prefix = seg_unary_names[initial->unary_kind];
    for (const seg_tensor *tensor = initial->tensors.first; tensor; tensor = tensor->next) {
        if (strncmp(tensor->name, prefix, strlen(prefix)) == 0) {
            SEG_TRY(seg_tensors_add(context, &model->tensors, tensor->name, tensor->array));
        }
    }
    return SEG_OK;
}

static int default_steps(const seg_inventory *inventory, const seg_input *input)
{
    size_t pixels = 0;
    for (size_t index = 0; index < inventory->samples->count; index++) {
        const seg_image *shape = &inventory->facts[index].shape;
        const seg_image working = seg_working_shape(input, shape->width, shape->height);
        pixels += (size_t)working.width * working.height;
    }
    const double steps = steps_per_root_pixel * sqrt((double)pixels);
    return (int)SEG_CLAMP(steps, LEAST_DEFAULT_STEPS, MOST_DEFAULT_STEPS);
}

static seg_status train_net(seg_context *context, const seg_training *training,
                            const seg_inventory *inventory, seg_model *model,
                            seg_training_record *record)
{
    const seg_model *initial = training->initial;
    record->steps = training->steps > 0 ? training->steps : default_steps(inventory, &model->input);
    checkpoint_stamp stamp = {
        .identity = {seg_inventory_fingerprint(inventory),
                     initial ? seg_fingerprint(0, initial->manifest.data, initial->manifest.size)
                             : 0,
                     training->seed, record->steps, model->class_count, model->input.width,
                     model->input.height, record->split.held_out},
        .target = training->checkpoints,
    };
    int initial_classes[SEG_MAX_CLASSES];
    for (int label = 0; initial && label < model->class_count; label++) {
        initial_classes[label] = class_named(initial, model->classes[label].name);
    }
    const seg_net_training net = {
        .samples = &record->split.training,
        .validation = &record->split.validation,
        .classes = model->class_count,
        .steps = record->steps,
        .seed = training->seed,
        .initial = initial ? &initial->tensors : nullptr,
        .initial_classes = initial ? initial_classes : nullptr,
        /* Only at 8 bits do all images have their values on one scale. */
        .keeps_scaling =
            initial && initial->input.type == SEG_UINT8 && model->input.type == SEG_UINT8,
        .resume =
            continues_run(&training->checkpoint, &stamp.identity) ? &training->checkpoint : nullptr,
        .checkpoints = {stamp.target.save ? save_stamped : nullptr, &stamp},
        .progress = training->progress,
    };
    return seg_net_train(context, &net, &model->tensors, &record->curve);
}

static seg_status train_textonboost(seg_context *context, const seg_training *training,
                                    seg_model *model, seg_training_record *record)
{
    if (training->initial) {
        return seg_fail(context, SEG_INVALID, "TextonBoost cannot be fine-tuned: leave out --init");
    }
    const seg_textonboost_training boosting = {
        .samples = &record->split.training,
        .classes = model->class_count,
        .rounds = SEG_MAX(training->steps, 0),
        .seed = training->seed,
        .progress = training->progress,
    };
    SEG_TRY(seg_textonboost_train(context, &boosting, &model->tensors, &record->curve));
    record->steps = record->curve.points[record->curve.count - 1].step;
    return SEG_OK;
}

seg_status seg_train_unary(seg_context *context, const seg_training *training,
                           const seg_inventory *inventory, seg_model *model,
                           seg_training_record *record)
{
    if (training->steps == 0) {
        return keep_initial_unaries(context, training->initial, model);
    }
    if (training->unary_kind == SEG_UNARY_TEXTONBOOST) {
        return train_textonboost(context, training, model, record);
    }
    if (training->initial && training->initial->unary_kind != SEG_UNARY_NET) {
        return seg_fail(context, SEG_INVALID, "--init needs a model whose unaries are a net");
    }
    return train_net(context, training, inventory, model, record);
}
