/* A step's batch is split into shards, each taken through the net by one thread and normalised by
 * its own statistics (ghost batch norm, Hoffer et al. 2017). Then threads share out the layers to
 * update. So threads meet twice a step, and their number changes no sum.
 *
 * For the last steps the statistics are frozen, so that the net settles on what it will meet in
 * use. */
#include "core/net/trainer.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/parallel.h"
#include "core/net/architecture.h"
#include "core/net/loss.h"

enum { SHARD_CROPS = 2 };

constexpr double warming_share = 0.04;
constexpr double settling_share = 0.3;
/* Longer runs take smaller steps, and need more mixing to keep them from learning by heart. */
constexpr double usual_rate = 0.004;
constexpr double usual_steps = 8000;
constexpr double rate_power = -0.25;
constexpr double greatest_rate = 0.01;
constexpr double fine_tuning_rate = 0.5; /* of the usual */
constexpr double greatest_mixing = 0.6;
constexpr double epochs_for_greatest_mixing = 150;

struct seg_trainer_slot {
    seg_context context;
    seg_status status;
};

static seg_status start_network(seg_context *context, seg_trainer *trainer)
{
    const seg_net_training *training = trainer->training;
    const seg_survey *survey = &trainer->survey;
    seg_network *network = &trainer->network;
    if (training->initial) {
        seg_network initial;
        SEG_TRY(seg_network_read(context, training->initial, &initial));
        if (initial.bands != survey->bands) {
            return seg_fail(context, SEG_INVALID,
                            "the initial model takes %d bands, but the images have %d",
                            initial.bands, survey->bands);
        }
        SEG_TRY(seg_network_adapt(context, &initial, survey->classes, training->initial_classes,
                                  training->seed, network));
    } else {
        SEG_TRY(
            seg_network_create(context, survey->bands, survey->classes, training->seed, network));
    }
    if (!training->keeps_scaling) {
        memcpy(network->means, survey->means, sizeof network->means);
        memcpy(network->deviations, survey->deviations, sizeof network->deviations);
    }
    return SEG_OK;
}

static int crop_side(int image_side)
{
    return SEG_MIN(SEG_ROUND_UP(image_side, SEG_COARSEST_STRIDE), SEG_MAX_CROP_SIDE);
}

/* Slots keep their arenas from step to step, where seg_parallel_each would map them anew. */
static seg_status start_slots(seg_context *context, seg_trainer *trainer)
{
    const int count = seg_pool_slots(context->pool);
    trainer->slots = seg_allocate_zeroed(context, count, sizeof *trainer->slots);
    if (!trainer->slots) {
        return SEG_NO_MEMORY;
    }
    for (int slot = 0; slot < count; slot++) {
        seg_arena *arena;
        SEG_TRY(seg_make_arena(context, SEG_ARENA_DEFAULT_KEEP, &arena));
        trainer->slots[slot].context = (seg_context){.arena = arena, .cancel = context->cancel};
    }
    return SEG_OK;
}

seg_status seg_trainer_start(seg_context *context, const seg_net_training *training,
                             seg_trainer *trainer)
{
    *trainer = (seg_trainer){.training = training};
    const seg_survey *survey = &trainer->survey;
    SEG_TRY(seg_survey_samples(context, training->samples, training->classes, &trainer->survey));
    seg_weigh_classes(survey->totals, survey->classes, trainer->class_weights);
    SEG_TRY(start_network(context, trainer));
    trainer->plan = (seg_plan){
        .network = &trainer->network,
        .batch = SHARD_CROPS,
        .height = crop_side(survey->mean_height),
        .width = crop_side(survey->mean_width),
        .narrow = seg_narrow_is_native(),
        .trains = true,
    };
    SEG_TRY(seg_plan_prepare(context, &trainer->plan, nullptr));
    for (int shard = 0; shard < SEG_SHARDS; shard++) {
        SEG_TRY(seg_lesson_create(context, &trainer->plan, &trainer->lessons[shard]));
    }
    trainer->cropping = (seg_cropping){training->samples, survey, .plan = &trainer->plan};
    trainer->optimiser = (seg_optimiser){
        .plan = &trainer->plan,
        .momenta = seg_allocate_zeroed(context, trainer->network.parameter_count, sizeof(float)),
        .squares = seg_allocate_zeroed(context, trainer->network.parameter_count, sizeof(float)),
        .lessons = trainer->lessons,
        .lesson_count = SEG_SHARDS,
    };
    if (!trainer->optimiser.momenta || !trainer->optimiser.squares) {
        return SEG_NO_MEMORY;
    }
    return start_slots(context, trainer);
}

static size_t shard_pixels(const seg_plan *plan)
{
    return (size_t)plan->batch * plan->height * plan->width;
}

static void follow_schedule(seg_trainer *trainer)
{
    const double steps = trainer->training->steps, done = (trainer->optimiser.step + 0.5) / steps;
    const double peak = fmin(usual_rate * pow(steps / usual_steps, rate_power), greatest_rate) *
                        (trainer->training->initial ? fine_tuning_rate : 1);
    trainer->optimiser.rate = peak * fmin(done / warming_share, (1 - done) / (1 - warming_share));

    const bool settling = trainer->optimiser.step > 0 && done > 1 - settling_share;
    const double epochs =
        steps * SEG_SHARDS * shard_pixels(&trainer->plan) / trainer->survey.pixels;
    trainer->cropping.mixing = greatest_mixing * fmin(epochs / epochs_for_greatest_mixing, 1);
    for (int shard = 0; shard < SEG_SHARDS; shard++) {
        trainer->lessons[shard].batch_statistics = !settling;
    }
}

static seg_status learn_from_shard(seg_context *context, seg_trainer *trainer, size_t shard)
{
    const seg_plan *plan = &trainer->plan;
    seg_pass pass;
    SEG_TRY(seg_pass_create(context, plan, &pass));
    uint8_t *labels = seg_allocate(context, shard_pixels(plan), sizeof *labels);
    if (!labels) {
        return SEG_NO_MEMORY;
    }
    seg_random random = seg_random_stream(trainer->training->seed,
                                          (uint64_t)trainer->optimiser.step * SEG_SHARDS + shard);
    SEG_TRY(seg_draw_crops(context, &trainer->cropping, &random, &pass, labels));
    if (!seg_pass_forward(plan, &pass, &trainer->lessons[shard])) {
        return seg_fail_onednn(context);
    }
    SEG_TRY(seg_take_loss(context, plan, &pass, labels, trainer->class_weights, &random,
                          &trainer->losses[shard]));
    return seg_pass_backward(plan, &pass, &trainer->lessons[shard]) ? SEG_OK
                                                                    : seg_fail_onednn(context);
}

static seg_status update_layer(seg_context *context, seg_trainer *trainer, size_t layer)
{
    return seg_layer_convolves(&trainer->network.layers[layer])
               ? seg_optimise_layer(context, &trainer->optimiser, (int)layer)
               : SEG_OK;
}

typedef struct {
    seg_trainer *trainer;
    seg_status (*operation)(seg_context *context, seg_trainer *trainer, size_t index);
} phase;

static void run_in_slot(void *data, size_t index, int slot)
{
    const phase *current = data;
    seg_trainer_slot *own = &current->trainer->slots[slot];
    if (own->status == SEG_OK) {
        own->status = current->operation(&own->context, current->trainer, index);
        seg_arena_rewind(own->context.arena, 0);
    }
}

static seg_status run_phase(seg_context *context, size_t count, phase current)
{
    SEG_TRY(seg_parallel_for(context, count, run_in_slot, &current));
    for (int slot = 0; slot < seg_pool_slots(context->pool); slot++) {
        const seg_trainer_slot *own = &current.trainer->slots[slot];
        if (own->status != SEG_OK) {
            return seg_fail(context, own->status, "%s", own->context.error);
        }
    }
    return SEG_OK;
}

seg_status seg_trainer_step(seg_context *context, seg_trainer *trainer, float *loss)
{
    follow_schedule(trainer);
    SEG_TRY(
        run_phase(context, trainer->optimiser.lesson_count, (phase){trainer, learn_from_shard}));
    SEG_TRY(run_phase(context, trainer->network.layer_count, (phase){trainer, update_layer}));
    trainer->optimiser.step++;
    *loss = 0;
    for (int shard = 0; shard < SEG_SHARDS; shard++) {
        *loss += trainer->losses[shard] / trainer->optimiser.lesson_count;
    }
    return isfinite(*loss) ? SEG_OK
                           : seg_fail(context, SEG_FAILED, "training diverged at step %d",
                                      trainer->optimiser.step);
}
