/* Stochastic gradient boosting (Friedman 2002) of the softmax cross-entropy, by Newton steps. Each
 * depth of a tree takes the best of a few random features on one batch of examples. Its leaves are
 * fitted on the next batch, which the search has not flattered: each class gets -rate x slope /
 * (curvature + damping). Cost: rounds x depth x candidates x batch x classes. */
#include "core/textonboost/boost.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/simd/vector.h"
#include "core/textonboost/boost_kernels.h"

enum { CANDIDATES = 24, BATCH = 32768, MIN_BATCHES = 4, LOSS_EXAMPLES = 4096 };

constexpr float rate = 0.15F;
constexpr float damping = 10;
constexpr float greatest_step = 3;
constexpr float impossible = -1e3F; /* the logit of padding */

typedef struct {
    seg_question question;
    float gain;
} candidate;

typedef struct {
    const seg_boost_kernels *kernels;
    const seg_examples *examples;
    const seg_trees *trees;
    seg_random random;
    size_t first; /* of the batch */
    seg_batch batch;
    candidate candidates[CANDIDATES];
    float *logits, *derivatives, *values;
    uint8_t *leaves;      /* of every example */
    const uint8_t *zeros; /* a batch of them */
    float *sums;          /* for each slot */
    size_t sums_length;
} booster;

static void take_batch(booster *boost, int round)
{
    const seg_examples *examples = boost->examples;
    seg_batch *batch = &boost->batch;
    const size_t batches = SEG_MAX(SEG_DIVIDE_UP(examples->count, BATCH), MIN_BATCHES);
    const size_t turn = round % batches;
    boost->first = turn * examples->count / batches;
    batch->count = (turn + 1) * examples->count / batches - boost->first;
    batch->leaves = boost->leaves + boost->first;
    for (size_t i = 0; i < batch->count; i++) {
        const size_t example = boost->first + i;
        boost->kernels->differentiate(boost->logits + example * batch->padded, batch->padded,
                                      examples->classes[example], examples->weights[example],
                                      boost->derivatives + 2 * i * batch->padded);
    }
}

static const uint8_t *bins_of(const seg_examples *examples, int feature)
{
    return examples->bins + feature * examples->stride;
}

static void try_candidate(void *data, size_t index, int slot)
{
    booster *boost = data;
    candidate *tried = &boost->candidates[index];
    float *sums = boost->sums + slot * boost->sums_length, gains[SEG_BOOST_BINS];
    const uint8_t *bins = bins_of(boost->examples, tried->question.feature) + boost->first;
    boost->kernels->sum_derivatives(&boost->batch, bins, sums);
    boost->kernels->score_splits(&boost->batch, sums, gains);
    int best = 0, ties = 0;
    for (int bin = 1; bin < SEG_BOOST_BINS; bin++) {
        best = gains[bin] > gains[best] ? bin : best;
    }
    /* Where the classes leave a gap, split it in the middle. */
    while (best + ties + 1 < SEG_BOOST_BINS && gains[best + ties + 1] == gains[best]) {
        ties++;
    }
    tried->question.bin = best + ties / 2;
    tried->gain = gains[best];
}

static seg_status choose_question(seg_context *context, booster *boost, seg_question *question)
{
    for (int i = 0; i < CANDIDATES; i++) {
        boost->candidates[i].question.feature =
            (int)seg_random_below(&boost->random, boost->examples->feature_count);
    }
    SEG_TRY(seg_parallel_for(context, CANDIDATES, try_candidate, boost));
    const candidate *best = boost->candidates;
    for (int i = 1; i < CANDIDATES; i++) {
        best = boost->candidates[i].gain > best->gain ? &boost->candidates[i] : best;
    }
    *question = best->question;
    return SEG_OK;
}

static void fit_leaves(booster *boost, float *leaves)
{
    const seg_batch *batch = &boost->batch;
    const size_t padded = batch->padded, classes = boost->trees->classes;
    /* The leaves take the place of bins. */
    seg_batch whole = *batch;
    whole.leaves = boost->zeros;
    whole.leaf_count = 1;
    boost->kernels->sum_derivatives(&whole, batch->leaves, boost->sums);
    for (size_t leaf = 0; leaf < (size_t)1 << boost->trees->depth; leaf++) {
        const float *slopes = boost->sums + 2 * leaf * padded, *curvatures = slopes + padded;
        for (size_t label = 0; label < classes; label++) {
            const float step = -slopes[label] / (curvatures[label] + batch->damping);
            leaves[leaf * classes + label] = boost->values[leaf * padded + label] =
                rate * SEG_CLAMP(step, -greatest_step, greatest_step);
        }
    }
}

static seg_status grow_tree(seg_context *context, booster *boost, int round)
{
    const seg_trees *trees = boost->trees;
    const size_t count = boost->examples->count;
    take_batch(boost, round);
    memset(boost->leaves, 0, count);
    for (int depth = 0; depth < trees->depth; depth++) {
        seg_question *question = &trees->questions[round * trees->depth + depth];
        boost->batch.leaf_count = 1 << depth;
        SEG_TRY(choose_question(context, boost, question));
        boost->kernels->descend(bins_of(boost->examples, question->feature), question->bin, count,
                                boost->leaves);
    }
    take_batch(boost, round + 1);
    fit_leaves(boost, trees->leaves + ((size_t)round << trees->depth) * trees->classes);
    boost->kernels->add_leaves(boost->values, boost->batch.padded, boost->leaves, count,
                               boost->logits);
    return SEG_OK;
}

/* The weighted cross-entropy of the first examples, which are a random draw. */
static float measure_loss(const booster *boost)
{
    const seg_examples *examples = boost->examples;
    double loss = 0, weight = 0;
    for (size_t example = 0; example < SEG_MIN(examples->count, LOSS_EXAMPLES); example++) {
        const float *logits = boost->logits + example * boost->batch.padded;
        double odds = 0;
        for (int label = 0; label < boost->trees->classes; label++) {
            odds += exp((double)logits[label] - logits[examples->classes[example]]);
        }
        loss += examples->weights[example] * log(odds);
        weight += examples->weights[example];
    }
    return (float)(loss / weight);
}

seg_status seg_boost(seg_context *context, const seg_examples *examples,
                     const seg_textonboost_training *training, const seg_trees *trees,
                     seg_curve_point *points)
{
    const size_t mark = seg_arena_used(context->arena);
    const size_t padded = SEG_ROUND_UP((size_t)trees->classes, SEG_MAX_LANES);
    const size_t sums_length = SEG_BOOST_BINS * padded << trees->depth;
    booster boost = {
        .kernels = SEG_PICK_VARIANT(seg_boosting),
        .examples = examples,
        .trees = trees,
        .random = {training->seed},
        .logits = seg_allocate(context, examples->count, padded * sizeof(float)),
        .derivatives = seg_allocate(context, BATCH, 2 * padded * sizeof(float)),
        .values = seg_allocate_zeroed(context, padded << trees->depth, sizeof(float)),
        .leaves = seg_allocate(context, examples->count, 1),
        .zeros = seg_allocate_zeroed(context, BATCH, 1),
        .sums = seg_allocate(context, seg_pool_slots(context->pool), sums_length * sizeof(float)),
        .sums_length = sums_length,
    };
    if (!boost.logits || !boost.derivatives || !boost.values || !boost.leaves || !boost.zeros ||
        !boost.sums) {
        return SEG_NO_MEMORY;
    }
    boost.batch =
        (seg_batch){.padded = padded, .derivatives = boost.derivatives, .damping = damping};
    for (size_t i = 0; i < examples->count * padded; i++) {
        boost.logits[i] = i % padded < (size_t)trees->classes ? 0 : impossible;
    }
    for (int round = 0; round < trees->count; round++) {
        SEG_TRY(grow_tree(context, &boost, round));
        if ((round + 1) * SEG_BOOST_CURVE_POINTS / trees->count >
            round * SEG_BOOST_CURVE_POINTS / trees->count) {
            *points++ = (seg_curve_point){round + 1, measure_loss(&boost), .mean_iou = -1};
        }
        seg_report(training->progress, "boosting", round + 1, trees->count, nullptr);
    }
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}
