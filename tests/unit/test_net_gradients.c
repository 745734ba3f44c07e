/* The net's arithmetic against plain references, on every instruction set. */
#include "core/base/numbers.h"
#include "core/net/architecture.h"
#include "core/net/input_kernels.h"
#include "core/net/loss.h"
#include "core/net/optimiser.h"
#include "tests/unit/harness.h"

enum {
    BATCH = 2,
    HEIGHT = 64,
    WIDTH = 96,
    PIXELS = BATCH * HEIGHT * WIDTH,
    BANDS = 3,
    CLASSES = 5
};

static const float class_weights[CLASSES] = {1, 2, 0.5F, 3, 1};

typedef struct {
    seg_network network;
    seg_plan plan;
    seg_pass pass;
    seg_lesson lesson;
    uint8_t labels[PIXELS];
} problem;

static float *random_floats(seg_random *random, size_t count, double low, double high)
{
    float *values = test_allocate(count + SEG_CHANNEL_MULTIPLE, sizeof *values);
    for (size_t index = 0; index < count; index++) {
        values[index] = seg_random_uniform(random, low, high);
    }
    return values;
}

static size_t output_count(const problem *task, int layer)
{
    const seg_extent extent = seg_plan_extent(&task->plan, layer);
    return seg_extent_cells(extent) * extent.channels;
}

static problem *make_problem(bool narrow, bool batch_statistics)
{
    problem *task = test_allocate(1, sizeof *task);
    seg_random random = {7};
    assert_ok(seg_network_create(context, BANDS, CLASSES, 1, &task->network));
    for (int index = 0; index < task->network.layer_count; index++) {
        const seg_layer *layer = &task->network.layers[index];
        for (int entry = 0; seg_layer_convolves(layer) && entry < SEG_NORM_ROWS * layer->channels;
             entry++) {
            task->network.parameters[layer->norm + entry] += seg_random_uniform(&random, -0.2, 0.2);
        }
    }
    task->plan = (seg_plan){&task->network, BATCH, HEIGHT, WIDTH, narrow, .trains = true};
    assert_ok(seg_plan_prepare(context, &task->plan, nullptr));
    assert_ok(seg_pass_create(context, &task->plan, &task->pass));
    assert_ok(seg_lesson_create(context, &task->plan, &task->lesson));
    task->lesson.batch_statistics = batch_statistics;
    for (int layer = 0; layer < SEG_INPUT_LAYERS; layer++) {
        const size_t count = output_count(task, layer);
        SEG_PICK_VARIANT(seg_layer_kernels)
            ->from_floats(count, random_floats(&random, count, -2, 2), narrow,
                          task->pass.outputs[layer]);
    }
    for (int pixel = 0; pixel < PIXELS; pixel++) { /* blocks, a class left out, and gaps */
        const int block = (pixel % WIDTH / 20 + pixel / WIDTH / 24) % CLASSES;
        task->labels[pixel] = block == CLASSES - 1 ? SEG_UNLABELLED : block;
    }
    return task;
}

static float loss_of(problem *task)
{
    float loss;
    ck_assert(seg_pass_forward(&task->plan, &task->pass, &task->lesson));
    assert_ok(seg_take_loss(context, &task->plan, &task->pass, task->labels, class_weights,
                            &(seg_random){3}, &loss));
    return loss;
}

/* Laid out as the parameters are. */
static float *gradient_of(problem *task)
{
    loss_of(task);
    ck_assert(seg_pass_backward(&task->plan, &task->pass, &task->lesson));
    float *gradient = test_allocate(task->network.parameter_count, sizeof *gradient);
    for (int index = 0; index < task->network.layer_count; index++) {
        const seg_layer *layer = &task->network.layers[index];
        if (seg_layer_convolves(layer)) {
            ck_assert(seg_convolution_repack(task->plan.convolutions[index][SEG_TOWARDS_WEIGHTS],
                                             task->lesson.weights[index],
                                             gradient + layer->weights));
            memcpy(gradient + layer->norm, task->lesson.norms[index],
                   sizeof(float) * SEG_MEAN * layer->channels);
        }
    }
    return gradient;
}

/* Moves a random half of some parameters uphill, far enough to rise above rounding. */
static void check_slope(problem *task, int layer, const float *gradient, size_t first, size_t count)
{
    const double rise = 3e-5, longest = 2e-3;
    float *parameters = task->network.parameters + first;
    const float *original = seg_duplicate(context, parameters, count, sizeof *parameters);
    float *direction = random_floats(&(seg_random){first}, count, -1, 1);
    double slope = 0;
    for (size_t index = 0; index < count; index++) {
        direction[index] = direction[index] > 0 ? copysignf(1, gradient[first + index]) : 0;
        slope += direction[index] * gradient[first + index];
    }
    const double step = fmin(rise / slope, longest);
    double losses[3];
    for (int side = 0; side < 3; side++) { /* up, down, and back */
        for (size_t index = 0; index < count; index++) {
            parameters[index] =
                original[index] + (double[]){step, -step, 0}[side] * direction[index];
        }
        ck_assert(seg_plan_repack(&task->plan, layer));
        losses[side] = side < 2 ? loss_of(task) : 0;
    }
    const double measured = (losses[0] - losses[1]) / 2;
    ck_assert_msg(fabs(measured - slope * step) < 0.03 * slope * step + 1e-6,
                  "layer %d, from %zu: %g by differences, %g by the gradient", layer, first,
                  measured / step, slope);
}

START_TEST(gradients_match_finite_differences)
{
    if (!seg_use_isa(_i / 2)) {
        return;
    }
    problem *task = make_problem(false, _i % 2);
    const float *gradient = gradient_of(task);
    for (int index = 0; index < task->network.layer_count; index++) {
        const seg_layer *layer = &task->network.layers[index];
        if (seg_layer_convolves(layer)) {
            check_slope(task, index, gradient, layer->weights, layer->weight_count);
            check_slope(task, index, gradient, layer->norm, layer->channels);
            check_slope(task, index, gradient, layer->norm + layer->channels, layer->channels);
        }
    }
}
END_TEST

START_TEST(bfloat16_gradients_point_the_same_way)
{
    if (!seg_narrow_is_native()) {
        return;
    }
    problem *task = make_problem(false, true);
    const float *wide = gradient_of(task), *narrow = gradient_of(make_problem(true, true));
    for (int index = 0; index < task->network.layer_count; index++) {
        const seg_layer *layer = &task->network.layers[index];
        double error = 0, length = 0;
        for (size_t entry = layer->weights; entry < layer->weights + layer->weight_count; entry++) {
            error += pow(wide[entry] - narrow[entry], 2);
            length += pow(wide[entry], 2);
        }
        ck_assert_double_le(error, 0.1 * length);
    }
}
END_TEST

static double cell_of(const problem *task, int layer, int image, int y, int x, int channel)
{
    const seg_extent extent = seg_plan_extent(&task->plan, layer);
    const bool inside = y >= 0 && y < extent.height && x >= 0 && x < extent.width;
    const float *values = task->pass.outputs[layer];
    return inside ? values[((image * extent.height + y) * extent.width + x) * extent.channels +
                           channel]
                  : 0;
}

static double plain_interpolation(const problem *task, int layer, int image, double y, double x,
                                  int channel)
{
    const seg_extent extent = seg_plan_extent(&task->plan, layer);
    y = SEG_CLAMP(y, 0, extent.height - 1);
    x = SEG_CLAMP(x, 0, extent.width - 1);
    double sum = 0;
    for (int row = (int)y; row <= (int)y + 1; row++) {
        for (int column = (int)x; column <= (int)x + 1; column++) {
            sum += (1 - fabs(y - row)) * (1 - fabs(x - column)) *
                   cell_of(task, layer, image, row, column, channel);
        }
    }
    return sum;
}

static double plain_layer(const problem *task, const seg_layer *layer, int image, int y, int x,
                          int channel)
{
    const double skip =
        layer->skip == SEG_NO_SKIP ? 0 : cell_of(task, layer->skip, image, y, x, channel);
    if (layer->kind == SEG_LAYER_UPSAMPLE) {
        return skip + plain_interpolation(task, layer->input, image, y / 2. - 0.25, x / 2. - 0.25,
                                          channel);
    }
    const int inputs = task->network.layers[layer->input].channels;
    const int before = ((layer->kernel - 1) * layer->dilation + 2 - layer->stride) / 2;
    const float *weight = task->network.parameters + layer->weights + channel;
    double sum = 0;
    for (int tap = 0; tap < layer->kernel * layer->kernel; tap++) {
        const int row = y * layer->stride + tap / layer->kernel * layer->dilation - before;
        const int column = x * layer->stride + tap % layer->kernel * layer->dilation - before;
        for (int input = 0; input < inputs; input++, weight += layer->channels) {
            sum += *weight * cell_of(task, layer->input, image, row, column, input);
        }
    }
    const float *norm = task->network.parameters + layer->norm + channel;
    const size_t pitch = layer->channels;
    sum = (sum - norm[SEG_MEAN * pitch]) / sqrt(norm[SEG_VARIANCE * pitch] + 1e-3);
    sum = sum * norm[SEG_GAIN * pitch] + norm[SEG_BIAS * pitch];
    return skip + (layer->kind == SEG_LAYER_RECTIFIED ? fmax(sum, 0) : sum);
}

START_TEST(each_layer_matches_its_formula)
{
    if (!seg_use_isa(_i)) {
        return;
    }
    problem *task = make_problem(false, false);
    loss_of(task);
    seg_random random = {5};
    for (int index = SEG_INPUT_LAYERS; index < task->network.layer_count; index++) {
        const seg_extent extent = seg_plan_extent(&task->plan, index);
        double worst = 0;
        for (int trial = 0; trial < 300; trial++) {
            const int y = seg_random_below(&random, extent.height), image = trial % BATCH;
            const int x = seg_random_below(&random, extent.width),
                      channel = trial % extent.channels;
            worst = fmax(
                worst, fabs(cell_of(task, index, image, y, x, channel) -
                            plain_layer(task, &task->network.layers[index], image, y, x, channel)));
        }
        ck_assert_double_lt(worst, 1e-4);
    }
}
END_TEST

/* Over every pixel that lies between cells. */
static double plain_loss(const problem *task, int head)
{
    const int scale = task->network.layers[head].scale, border = scale / 2;
    double entropy = 0, weight = 0, both[CLASSES] = {0}, shared[CLASSES] = {0};
    for (int pixel = 0; pixel < PIXELS; pixel++) {
        const int x = pixel % WIDTH, y = pixel / WIDTH % HEIGHT, truth = task->labels[pixel];
        if (truth == SEG_UNLABELLED || x < border || y < border || x >= WIDTH - border ||
            y >= HEIGHT - border) {
            continue;
        }
        double odds[CLASSES], total = 0;
        for (int label = 0; label < CLASSES; label++) {
            odds[label] =
                exp(plain_interpolation(task, head, pixel / (WIDTH * HEIGHT),
                                        (y + 0.5) / scale - 0.5, (x + 0.5) / scale - 0.5, label));
            total += odds[label];
        }
        for (int label = 0; label < CLASSES; label++) {
            both[label] += odds[label] / total + (label == truth);
        }
        shared[truth] += odds[truth] / total;
        entropy -= class_weights[truth] * log(odds[truth] / total);
        weight += class_weights[truth];
    }
    double dice = 0;
    for (int label = 0; label < CLASSES - 1; label++) {
        dice += (1 - 2 * shared[label] / both[label]) / (CLASSES - 1);
    }
    return entropy / weight + 0.5 * dice;
}

START_TEST(the_sampled_loss_is_near_that_of_all_pixels)
{
    if (!seg_use_isa(_i)) {
        return;
    }
    problem *task = make_problem(false, true);
    const float loss = loss_of(task);
    const int head = task->network.head;
    ck_assert_double_eq_tol(loss, plain_loss(task, head) + 0.3 * plain_loss(task, head + 1), 0.01);
}
END_TEST

START_TEST(orthogonalising_evens_out_singular_values)
{
    enum { ROWS = 144, COLUMNS = 32 };
    if (!seg_use_isa(_i)) {
        return;
    }
    float *matrix = random_floats(&(seg_random){1}, (size_t)ROWS * COLUMNS, -1, 1);
    for (int index = 0; index < ROWS * COLUMNS; index++) {
        matrix[index] *= 1e-4F * (1 + index % COLUMNS);
    }
    float result[ROWS * COLUMNS];
    assert_ok(seg_orthogonalise(context, ROWS, COLUMNS, matrix, result));
    for (int pair = 0; pair < COLUMNS * COLUMNS; pair++) {
        const int one = pair / COLUMNS, other = pair % COLUMNS;
        double product = 0, agreement = 0;
        for (int row = 0; row < ROWS * COLUMNS; row += COLUMNS) {
            product += result[row + one] * result[row + other];
            agreement += result[row + one] * matrix[row + one];
        }
        ck_assert_double_eq_tol(product, one == other ? 0.9 : 0, 0.45);
        ck_assert_double_gt(agreement, 0);
    }
}
END_TEST

START_TEST(input_kernels_match_their_formulas)
{
    enum { COUNT = 37, LABELS = 5000 };
    if (!seg_use_isa(_i)) {
        return;
    }
    const seg_input_kernel_table *kernels = SEG_PICK_VARIANT(seg_input_kernels);
    seg_random random = {2};
    for (int bands = 1; bands <= SEG_MAX_BANDS; bands++) {
        seg_lighting lighting = {.curve = 2, .saturation = 0.5F};
        for (int band = 0; band < bands; band++) {
            seg_band_map_set(&lighting.to_unit, bands, band, 0.1F, 0.1F * band);
            seg_band_map_set(&lighting.exposure, bands, band, 1.5F, -0.1F);
            seg_band_map_set(&lighting.from_unit, bands, band, 2 + band, -1);
        }
        float *row = random_floats(&random, (size_t)COUNT * bands, -3, 6);
        double toned[COUNT * SEG_MAX_BANDS], greys[COUNT] = {0};
        for (int index = 0; index < COUNT * bands; index++) {
            const double unit = SEG_CLAMP(0.1 * row[index] + 0.1 * (index % bands), 0, 1);
            toned[index] = 2 * unit / (1 + unit);
            greys[index / bands] += toned[index] / bands;
        }
        kernels->relight(&lighting, bands, COUNT, row);
        for (int index = 0; index < COUNT * bands; index++) {
            const double mixed =
                bands == 3 ? (toned[index] + greys[index / bands]) / 2 : toned[index];
            ck_assert_double_eq_tol(
                row[index], SEG_CLAMP(1.5 * mixed - 0.1, 0, 1) * (2 + index % bands) - 1, 1e-4);
        }
        memcpy(row, (float[]){10, NAN, -INFINITY}, 3 * sizeof *row);
        kernels->standardise(&lighting.to_unit, bands, COUNT, row);
        ck_assert(row[0] == 1 && row[1] == 0 && row[2] == -32);
    }
    uint8_t labels[LABELS];
    for (int index = 0; index < LABELS; index++) {
        labels[index] = index % 7;
    }
    for (size_t rank = 0; rank < 800; rank++) {
        ck_assert_uint_eq(kernels->find_label(labels, LABELS, 3, rank),
                          SEG_MIN(3 + 7 * rank, LABELS));
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, gradients_match_finite_differences, 0, 2 * SEG_ISA_COUNT);
    tcase_add_test(tests, bfloat16_gradients_point_the_same_way);
    tcase_add_loop_test(tests, each_layer_matches_its_formula, 0, SEG_ISA_COUNT);
    tcase_add_loop_test(tests, the_sampled_loss_is_near_that_of_all_pixels, 0, SEG_ISA_COUNT);
    tcase_add_loop_test(tests, orthogonalising_evens_out_singular_values, 0, SEG_ISA_COUNT);
    tcase_add_loop_test(tests, input_kernels_match_their_formulas, 0, SEG_ISA_COUNT);
}
