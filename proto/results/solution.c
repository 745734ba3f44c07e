#include "proto/results/solution.h"

#include <math.h>
#include <string.h>

#include "proto/arrays/npy.h"
#include "proto/json.h"
#include "proto/results/pictures.h"
#include "proto/results/result.h"
#include "proto/wire/answer.h"
#include "proto/wire/base64.h"

enum { JSON, NPY, PNG };

const seg_option seg_option_solution_format = {
    "format", SEG_OPTION_CHOICE, .choices = (const char *const[]){"json", "npy", "png", nullptr},
    .fallback = "json",
    .help = "json has the labels, energy and bound; npy, and for a grid png, only the labels."};

static bool fits_png(const seg_energy *energy)
{
    return energy->graph.directions && energy->labels <= SEG_MAX_CLASSES;
}

seg_status seg_check_solution_format(seg_context *context, const seg_energy *energy,
                                     const seg_options *options)
{
    if (seg_options_integer(options, &seg_option_solution_format) == PNG && !fits_png(energy)) {
        return seg_fail(context, SEG_INVALID,
                        "format=png needs a grid of at most %d labels; use npy or json",
                        SEG_MAX_CLASSES);
    }
    return SEG_OK;
}

size_t seg_solution_memory(const seg_energy *energy, seg_solver solver)
{
    /* Of a number in a list: Jansson's, and its text in a buffer that grows by doubling. */
    const size_t whole = 48;
    const size_t real = 128;
    const size_t details = solver == SEG_SOLVER_QPBO          ? whole
                           : solver == SEG_SOLVER_SUM_PRODUCT ? (energy->labels + 1) * real
                                                              : 0;
    const size_t label = 24; /* in the list and the mask, when that does not compress */
    return energy->graph.node_count * (label + details) + SEG_MEBIBYTE;
}

static json_t *list_marginals(const seg_energy *energy, const float *marginals)
{
    json_t *rows = json_array();
    for (int32_t node = 0; node < (int32_t)energy->graph.node_count; node++) {
        json_t *row = json_array();
        for (int label = 0; label < seg_label_count(energy, node); label++) {
            row = seg_json_append(row, json_real(marginals[(size_t)node * energy->labels + label]));
        }
        rows = seg_json_append(rows, row);
    }
    return rows;
}

static seg_status add_details(seg_context *context, const seg_energy *energy,
                              const seg_solution *solution, json_t *answer)
{
    json_t *used = json_array();
    for (int solver = 0; solver < SEG_SOLVER_COUNT; solver++) {
        if (solution->used[solver]) {
            used = seg_json_append(used, json_string(seg_solver_names[solver]));
        }
    }
    SEG_TRY(seg_json_set(context, answer, "solvers", used));
    if (solution->persistent) {
        json_t *flags = json_array();
        for (size_t node = 0; node < energy->graph.node_count; node++) {
            flags = seg_json_append(flags, json_boolean(solution->persistent[node]));
        }
        SEG_TRY(seg_json_set(context, answer, "persistent", flags));
    }
    return solution->marginals ? seg_json_set(context, answer, "marginals",
                                              list_marginals(energy, solution->marginals))
                               : SEG_OK;
}

static seg_status encode_png(seg_context *context, const seg_energy *energy, const uint16_t *labels,
                             seg_bytes *png)
{
    const seg_graph *graph = &energy->graph;
    uint8_t *classes = seg_allocate(context, graph->node_count, 1);
    if (!classes) {
        return SEG_NO_MEMORY;
    }
    for (size_t node = 0; node < graph->node_count; node++) {
        classes[node] = (uint8_t)labels[node];
    }
    const seg_result result = {{classes, graph->width, graph->height},
                               .class_count = energy->labels};
    return seg_encode_mask(context, &result, png);
}

/* Jansson would take longer over this list than a quick solver over the labels. */
static seg_status append_labels(seg_context *context, seg_response *response)
{
    static const char opening[] = ",\"labels\":[", closing[] = "]}\n";
    const seg_answer whole = {
        .pieces = {{.bytes = {response->body.data, response->body.size - strlen("}\n")}},
                   {.bytes = {(const uint8_t *)opening, strlen(opening)}},
                   {.numbers = response->labels},
                   {.bytes = {(const uint8_t *)closing, strlen(closing)}}},
        .count = 4};
    uint8_t *text = seg_allocate(context, seg_answer_bound(&whole), 1);
    if (!text) {
        return SEG_NO_MEMORY;
    }
    response->body = (seg_bytes){text, seg_answer_write(&whole, text, &(size_t){0})};
    return SEG_OK;
}

static seg_status encode_json(seg_context *context, const seg_energy *energy,
                              const seg_solution *solution, const seg_options *options,
                              seg_response *response)
{
    const seg_graph *graph = &energy->graph;
    json_t *answer = json_pack("{so sb sb}", "energy", seg_json_number(solution->energy), "optimal",
                               solution->optimal, "timed_out", solution->timed_out);
    SEG_TRY(seg_json_adopt(context, answer));
    if (isfinite(solution->lower_bound)) {
        SEG_TRY(
            seg_json_set(context, answer, "lower_bound", seg_json_number(solution->lower_bound)));
    }
    if (graph->directions) {
        SEG_TRY(seg_json_set(context, answer, "width", json_integer(graph->width)));
        SEG_TRY(seg_json_set(context, answer, "height", json_integer(graph->height)));
    }
    if (fits_png(energy)) {
        SEG_TRY(encode_png(context, energy, solution->labels, &response->mask));
        SEG_TRY(seg_json_set(context, answer, "mask", seg_json_base64(response->mask)));
    }
    SEG_TRY(add_details(context, energy, solution, answer));
    SEG_TRY(seg_respond_json(context, answer, options, response));
    return append_labels(context, response);
}

seg_status seg_encode_solution(seg_context *context, const seg_energy *energy,
                               const seg_solution *solution, const seg_options *options,
                               seg_response *response)
{
    const seg_graph *graph = &energy->graph;
    const size_t grid[] = {graph->height, graph->width};
    response->labels = seg_array_of(solution->labels, SEG_UINT16, graph->directions ? 2 : 1,
                                    graph->directions ? grid : &graph->node_count);
    switch (seg_options_integer(options, &seg_option_solution_format)) {
    case NPY:
        response->content_type = "application/octet-stream";
        return seg_encode_npy(context, &response->labels, &response->body);
    case PNG:
        response->content_type = "image/png";
        return encode_png(context, energy, solution->labels, &response->body);
    default: return encode_json(context, energy, solution, options, response);
    }
}
