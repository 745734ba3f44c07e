/* The solve job: the labels of least energy, for a UAI model or a grid's cost volume. */
#include <math.h>

#include "core/base/numbers.h"
#include "core/discrete/solve.h"
#include "core/discrete/volume.h"
#include "proto/arrays/npy.h"
#include "proto/parts.h"
#include "proto/results/solution.h"
#include "proto/uai/uai.h"

enum { MODEL, COSTS, MATRIX, EDGE_WEIGHTS };

static const seg_option solver = {
    .name = "solver",
    .type = SEG_OPTION_CHOICE,
    .choices = seg_solver_names,
    .fallback = "auto",
    .help = "The method; auto picks from the energy's structure.",
};
static const seg_option time_limit = {
    .name = "time_limit",
    .type = SEG_OPTION_NUMBER,
    .minimum = 0.001,
    .maximum = 3600,
    .fallback = "10",
    .help = "Seconds of solving, after which the best labels so far are the answer.",
};
static const seg_option iterations = {
    .name = "iterations",
    .type = SEG_OPTION_INTEGER,
    .minimum = 1,
    .maximum = 1e6,
    .help = "The most sweeps or cycles of moves; by default a solver runs until it stops gaining.",
};
static const seg_option seed = {
    .name = "seed",
    .type = SEG_OPTION_INTEGER,
    .minimum = 0,
    .maximum = INT32_MAX,
    .fallback = "0",
    .help = "For annealing, and for improving after QPBO.",
};
static const seg_option label_cost = {
    .name = "label_cost",
    .type = SEG_OPTION_NUMBER,
    .minimum = 0,
    .maximum = SEG_MAX_WEIGHT,
    .fallback = "0",
    .help = "Paid once for each label in use; needs solver auto or expansion.",
};
static const seg_option smoothness = {
    .name = "smoothness",
    .type = SEG_OPTION_CHOICE,
    .choices = (const char *const[]){"potts", "linear", "quadratic", "matrix", nullptr},
    .help =
        "What neighbours with labels a and b pay: [a != b], |a - b|, (a - b)^2, or the entry of "
        "the part matrix. By default potts, or matrix if that part is there.",
};
static const seg_option weight = {
    .name = "weight",
    .type = SEG_OPTION_NUMBER,
    .minimum = 0,
    .maximum = SEG_MAX_WEIGHT,
    .help = "Multiplies the smoothness; 1 by default.",
};
static const seg_option truncation = {
    .name = "truncation",
    .type = SEG_OPTION_NUMBER,
    .minimum = 0,
    .maximum = SEG_MAX_WEIGHT,
    .help = "Caps the smoothness before it is weighted; by default nothing does.",
};
static const seg_option connectivity = {
    .name = "connectivity",
    .type = SEG_OPTION_INTEGER,
    .minimum = 4,
    .maximum = 8,
    .help = "A pixel's neighbours, 4 or 8. By default 4, or what the part edge_weights implies.",
};

#define GRID_OPTIONS &smoothness, &weight, &truncation, &connectivity

static const seg_option *const options[] = {&solver,
                                            &time_limit,
                                            GRID_OPTIONS,
                                            &label_cost,
                                            &iterations,
                                            &seed,
                                            &seg_option_solution_format,
                                            nullptr};

/* A raw body, or the command's first file, comes as `model` whatever it holds. */
static bool is_uai(const seg_request *request)
{
    const seg_bytes bytes = request->parts[MODEL].bytes;
    return bytes.data && !seg_is_npy(bytes);
}

static seg_status check_request(seg_context *context, const seg_request *request)
{
    const bool has_model = seg_part_is_present(&request->parts[MODEL]);
    if (has_model == seg_part_is_present(&request->parts[COSTS])) {
        return seg_fail(context, SEG_INVALID,
                        "found %s; send either the part 'model' (UAI) or the part 'costs' (.npy)",
                        has_model ? "both a model and costs" : "nothing to solve");
    }
    const char *for_grids = nullptr;
    const seg_option *const grid_options[] = {GRID_OPTIONS, nullptr};
    for (size_t index = 0; grid_options[index]; index++) {
        const bool given = seg_options_get(&request->options, grid_options[index])->given;
        for_grids = given ? grid_options[index]->name : for_grids;
    }
    for (int part = MATRIX; part <= EDGE_WEIGHTS; part++) {
        const bool given = seg_part_is_present(&request->parts[part]);
        for_grids = given ? seg_solve_job.parts[part].name : for_grids;
    }
    if (for_grids && is_uai(request)) {
        return seg_fail(context, SEG_INVALID,
                        "'%s' applies only to costs; a UAI model holds all its own terms",
                        for_grids);
    }
    return SEG_OK;
}

static double number_or(const seg_options *values, const seg_option *option, double otherwise)
{
    return seg_options_get(values, option)->known ? seg_options_number(values, option) : otherwise;
}

static seg_status read_grid_options(seg_context *context, const seg_options *values,
                                    seg_volume *volume)
{
    const bool has_matrix = volume->matrix.rank > 0;
    const bool has_diagonals = volume->edge_weights.shape[2] == SEG_MAX_DIRECTIONS;
    volume->connectivity = (int)number_or(values, &connectivity, has_diagonals ? 8 : 4);
    volume->smoothness = (seg_smoothness)number_or(
        values, &smoothness, has_matrix ? SEG_SMOOTH_MATRIX : SEG_SMOOTH_POTTS);
    volume->weight = number_or(values, &weight, 1);
    volume->truncation = number_or(values, &truncation, INFINITY);
    volume->label_cost = seg_options_number(values, &label_cost);
    if (volume->connectivity != 4 && volume->connectivity != 8) {
        return seg_fail(context, SEG_INVALID, "connectivity is %d; use 4 or 8",
                        volume->connectivity);
    }
    if (!has_matrix && volume->smoothness == SEG_SMOOTH_MATRIX) {
        return seg_fail(context, SEG_INVALID, "smoothness=matrix needs the part 'matrix'");
    }
    if (has_matrix && (volume->smoothness != SEG_SMOOTH_MATRIX || isfinite(volume->truncation))) {
        return seg_fail(
            context, SEG_INVALID,
            "the part 'matrix' is the whole smoothness; leave out smoothness and truncation");
    }
    return SEG_OK;
}

/* With `memory`, it reads only headers and adds what decoding will need. */
static seg_status read_volume(seg_context *context, const seg_request *request, size_t *memory,
                              seg_volume *volume)
{
    *volume = (seg_volume){0};
    seg_array *const arrays[] = {&volume->costs, &volume->costs, &volume->matrix,
                                 &volume->edge_weights};
    for (int index = MODEL; index <= EDGE_WEIGHTS; index++) {
        const seg_part *part = &request->parts[index];
        const char *name = seg_solve_job.parts[SEG_MAX(index, COSTS)].name;
        if (!seg_part_is_present(part)) {
            continue;
        }
        seg_part_header header;
        SEG_TRY(seg_part_probe(context, name, part, &request->limits, &header));
        if (header.array.rank == 0) {
            return seg_fail(context, SEG_INVALID, "%s: found a single number in place of an array",
                            name);
        }
        if (memory) {
            *arrays[index] = header.array;
            *memory += header.memory;
        } else {
            SEG_TRY(seg_part_array(context, name, part, &request->limits, arrays[index]));
        }
    }
    return read_grid_options(context, &request->options, volume);
}

static seg_status estimate(seg_context *context, const seg_request *request, size_t *bytes)
{
    SEG_TRY(check_request(context, request));
    seg_uai_header sizes = {0};
    if (is_uai(request)) {
        SEG_TRY(seg_probe_uai(context, request->parts[MODEL].bytes, &sizes));
        sizes.energy.label_cost = (float)seg_options_number(&request->options, &label_cost);
    } else {
        seg_volume volume;
        SEG_TRY(read_volume(context, request, &sizes.memory, &volume));
        SEG_TRY(seg_volume_sizes(context, &volume, &sizes.energy));
        sizes.memory += seg_volume_bytes(&sizes.energy);
    }
    const seg_solver chosen = (seg_solver)seg_options_integer(&request->options, &solver);
    *bytes = sizes.memory + seg_solve_bytes(&sizes.energy, sizes.table_entries, chosen) +
             seg_solution_memory(&sizes.energy, chosen);
    return SEG_OK;
}

static seg_status read_energy(seg_context *context, seg_request *request, seg_energy *energy)
{
    seg_options *values = &request->options;
    if (is_uai(request)) {
        return seg_decode_uai(context, request->parts[MODEL].bytes,
                              (float)seg_options_number(values, &label_cost), energy);
    }
    seg_volume volume;
    SEG_TRY(read_volume(context, request, nullptr, &volume));
    SEG_TRY(
        seg_options_set(context, values, smoothness.name, smoothness.choices[volume.smoothness]));
    SEG_TRY(seg_options_suggest(context, values, &weight, volume.weight));
    SEG_TRY(seg_options_suggest(context, values, &connectivity, volume.connectivity));
    return seg_volume_energy(context, &volume, energy);
}

static seg_status run(seg_context *context, seg_request *request, seg_response *response)
{
    double since = seg_now();
    const seg_options *values = &request->options;
    seg_energy energy;
    SEG_TRY(check_request(context, request));
    SEG_TRY(read_energy(context, request, &energy));
    SEG_TRY(seg_check_solution_format(context, &energy, values));
    seg_end_stage(context, "decode", &since);

    const seg_solve_settings settings = {.solver = (seg_solver)seg_options_integer(values, &solver),
                                         .time_limit = seg_options_number(values, &time_limit),
                                         .iterations = seg_options_integer(values, &iterations),
                                         .seed = seg_options_integer(values, &seed)};
    seg_solution solution;
    SEG_TRY(seg_solve(context, &energy, &settings, &solution));
    seg_end_stage(context, "solve", &since);
    return seg_encode_solution(context, &energy, &solution, values, response);
}

const seg_job seg_solve_job = {
    .name = "solve",
    .summary = "Find the labels of least energy, for a UAI model or a grid's costs.",
    .parts =
        {
            [MODEL] = {"model", .help = "A UAI model with unary and pairwise factors."},
            [COSTS] = {"costs",
                       .help = "In place of a model, a height x width x labels .npy array."},
            [MATRIX] = {"matrix", .help = "A labels x labels .npy array to use as the smoothness."},
            [EDGE_WEIGHTS] =
                {"edge_weights",
                 .help = "A height x width x 2 or 4 .npy array that multiplies the smoothness "
                         "to the right, down, down-right and down-left."},
        },
    .options = options,
    .estimate = estimate,
    .run = run,
};
