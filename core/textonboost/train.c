/* TextonBoost (Shotton, Winn, Rother and Criminisi 2009): boosting picks, from random boxes around
 * a pixel, those in which the share of some texton tells its class.
 *
 * Deviations: colour, filter strength and location are channels beside the textons, instead of
 * potentials of their own; and in place of shared stumps, the weak learners are shallow trees whose
 * leaves score every class, fitted to the softmax loss, so that their sum is a logit.
 * Cost: one pass over the images, then boosting on a table of bounded size. */
#include "core/textonboost/textonboost.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/base/random.h"
#include "core/textonboost/boost_kernels.h"
#include "core/textonboost/examples.h"

enum { FEATURES = 1536, DEPTH = 5 };
enum { MIN_ROUNDS = 250, USUAL_ROUNDS = 800, EXAMPLES_PER_ROUND = 128 };
enum { MAX_TEXTON_SIDE = 48, MAX_STRENGTH_SIDE = 16 }; /* in cells; sums stay below 2^16 */

/* Of the features. The rest are filter strengths. */
constexpr double location_share = 0.02;
constexpr double texton_share = 0.38;
constexpr double centred_share = 0.6; /* of the boxes */

/* Every octave of sizes is as likely as any other. */
static int draw_length(seg_random *random, int most)
{
    return (int)exp(seg_random_uniform(random, 0, log(most + 1)));
}

static void draw_span(seg_random *random, int most, int reach, int32_t *start, int32_t *end)
{
    const int length = draw_length(random, most);
    const int distance = draw_length(random, reach + 1) - 1;
    const int offset = (seg_random_bits(random) & 1 ? distance : -distance) - length / 2;
    *start = SEG_CLAMP(offset, -SEG_LAYOUT_REACH, SEG_LAYOUT_REACH - length);
    *end = *start + length;
}

static seg_feature draw_feature(seg_random *random, const seg_textons *textons)
{
    const double kind = seg_random_uniform(random, 0, 1);
    if (kind < location_share) {
        const int axis = (int)seg_random_below(random, SEG_LOCATION_CHANNELS);
        return (seg_feature){textons->count + textons->filters + axis, 0, 0, 1, 1};
    }
    const bool is_texton = kind < location_share + texton_share;
    seg_feature feature = {.channel = is_texton ? 0 : textons->count};
    feature.channel +=
        (int32_t)seg_random_below(random, is_texton ? textons->count : textons->filters);
    const int most = is_texton ? MAX_TEXTON_SIDE : MAX_STRENGTH_SIDE;
    const int reach = seg_random_uniform(random, 0, 1) < centred_share ? 0 : SEG_LAYOUT_REACH;
    draw_span(random, most, reach, &feature.left, &feature.right);
    draw_span(random, most, reach, &feature.top, &feature.bottom);
    return feature;
}

static seg_status save(seg_context *context, const seg_textons *textons, const seg_trees *trees,
                       const seg_split *splits, seg_tensors *tensors)
{
    const size_t filters = textons->filters, count = trees->count, depth = trees->depth;
    const size_t split_fields = sizeof *splits / sizeof(int32_t), leaves = (size_t)1 << depth;
    const seg_tensor_row rows[] = {
        {"textonboost.standards", textons->standards, SEG_FLOAT32, 2, {filters, 2}},
        {"textonboost.textons", textons->centres, SEG_FLOAT32, 2, {textons->count, filters}},
        {"textonboost.splits", splits, SEG_INT32, 3, {count, depth, split_fields}},
        {"textonboost.leaves", trees->leaves, SEG_FLOAT32, 3, {count, leaves, trees->classes}},
    };
    return seg_tensors_add_rows(context, tensors, rows, SEG_COUNT(rows));
}

seg_status seg_textonboost_train(seg_context *context, const seg_textonboost_training *training,
                                 seg_tensors *tensors, seg_curve *curve)
{
    if (training->samples->count == 0) {
        return seg_fail(context, SEG_INVALID, "TextonBoost needs at least one training image");
    }
    if (training->rounds < 0 || training->rounds > SEG_TEXTONBOOST_MAX_ROUNDS) {
        return seg_fail(context, SEG_INVALID, "TextonBoost takes at most %d rounds, not %d",
                        SEG_TEXTONBOOST_MAX_ROUNDS, training->rounds);
    }
    seg_textons textons;
    SEG_TRY(seg_learn_textons(context, training, &textons));
    seg_trees trees = {.count = training->rounds ? training->rounds : USUAL_ROUNDS,
                       .depth = DEPTH,
                       .classes = training->classes};
    const size_t split_count = (size_t)trees.count * trees.depth;
    seg_split *splits = seg_allocate(context, split_count, sizeof *splits);
    trees.leaves =
        seg_allocate(context, (size_t)trees.count << trees.depth, trees.classes * sizeof(float));
    seg_curve_point *points = seg_allocate(context, SEG_BOOST_CURVE_POINTS, sizeof *points);
    const size_t mark = seg_arena_used(context->arena);
    trees.questions = seg_allocate(context, split_count, sizeof *trees.questions);
    seg_feature *features = seg_allocate(context, FEATURES, sizeof *features);
    if (!splits || !trees.leaves || !points || !trees.questions || !features) {
        return SEG_NO_MEMORY;
    }
    seg_random random = seg_random_stream(training->seed, UINT64_MAX);
    for (int i = 0; i < FEATURES; i++) {
        features[i] = draw_feature(&random, &textons);
    }
    seg_examples examples;
    SEG_TRY(seg_gather_examples(context, training,
                                &(seg_feature_pool){&textons, features, FEATURES}, &examples));
    if (!training->rounds) {
        trees.count = SEG_CLAMP((int)examples.count / EXAMPLES_PER_ROUND, MIN_ROUNDS, USUAL_ROUNDS);
    }
    SEG_TRY(seg_boost(context, &examples, training, &trees, points));
    *curve = (seg_curve){points, SEG_MIN(trees.count, SEG_BOOST_CURVE_POINTS)};
    for (int i = 0; i < trees.count * DEPTH; i++) {
        const seg_feature feature = features[trees.questions[i].feature];
        splits[i] =
            (seg_split){feature, seg_bin_threshold(&textons, feature, trees.questions[i].bin)};
    }
    seg_arena_rewind(context->arena, mark);
    return save(context, &textons, &trees, splits, tensors);
}
