/* Each pixel's least cost, and the matrix's, go into the energy's constant in double precision, so
 * that a large offset costs the rest none of their digits. */
#include "core/discrete/volume.h"

#include <math.h>

#include "core/base/numbers.h"

static seg_status check_costs(seg_context *context, const seg_array *costs)
{
    char shape[SEG_SHAPE_TEXT_SIZE];
    if (costs->rank != 3 || seg_array_count(costs) == 0) {
        return seg_fail(context, SEG_INVALID,
                        "costs: the shape is %s; send height x width x labels, none of them 0",
                        seg_shape_text(costs, shape));
    }
    if (costs->shape[2] > SEG_MAX_LABELS) {
        return seg_fail(context, SEG_TOO_LARGE,
                        "costs: the shape %s has %zu labels, which come last; the limit is %d",
                        seg_shape_text(costs, shape), costs->shape[2], SEG_MAX_LABELS);
    }
    return seg_graph_check_size(context, costs->shape[0] * costs->shape[1], 0);
}

seg_status seg_volume_sizes(seg_context *context, const seg_volume *volume, seg_energy *energy)
{
    SEG_TRY(check_costs(context, &volume->costs));
    const size_t *size = volume->costs.shape;
    const seg_array *matrix = &volume->matrix;
    const seg_array *weights = &volume->edge_weights;
    char shape[SEG_SHAPE_TEXT_SIZE];
    if (matrix->rank &&
        (matrix->rank != 2 || matrix->shape[0] != size[2] || matrix->shape[1] != size[2])) {
        return seg_fail(context, SEG_INVALID, "matrix: the shape is %s; %zu labels need %zux%zu",
                        seg_shape_text(matrix, shape), size[2], size[2], size[2]);
    }
    if (weights->rank &&
        (weights->rank != 3 || weights->shape[0] != size[0] || weights->shape[1] != size[1] ||
         weights->shape[2] != (size_t)volume->connectivity / 2)) {
        return seg_fail(context, SEG_INVALID,
                        "edge_weights: the shape is %s; send %zux%zux2 (right, down) for "
                        "connectivity=4, or %zux%zux4 (then down-right, down-left) for 8",
                        seg_shape_text(weights, shape), size[0], size[1], size[0], size[1]);
    }
    *energy = (seg_energy){
        .graph = seg_grid_graph((int)size[1], (int)size[0], volume->connectivity),
        .labels = (int)size[2],
        .smoothness = matrix->rank ? SEG_SMOOTH_MATRIX : volume->smoothness,
        .truncation = (float)volume->truncation,
        .label_cost = (float)volume->label_cost,
    };
    return SEG_OK;
}

size_t seg_volume_bytes(const seg_energy *energy)
{
    const seg_graph *graph = &energy->graph;
    return ((graph->node_count + energy->labels) * energy->labels + graph->edge_count) *
           sizeof(float);
}

/* The last axis of a pixel. */
static inline void read_pixel(const seg_array *array, size_t y, size_t x, double *values)
{
    const ptrdiff_t start = (ptrdiff_t)y * array->strides[0] + (ptrdiff_t)x * array->strides[1];
    const ptrdiff_t count = (ptrdiff_t)array->shape[2], stride = array->strides[2];
    if (array->type == SEG_FLOAT32) {
        for (ptrdiff_t at = 0; at < count; at++) {
            values[at] = ((const float *)array->data)[start + at * stride];
        }
        return;
    }
    for (ptrdiff_t at = 0; at < count; at++) {
        values[at] = seg_element(array->data, array->type, start + at * stride);
    }
}

static seg_status read_costs(seg_context *context, const seg_array *array, seg_energy *energy,
                             float *costs, bool *has_infinite)
{
    const int labels = energy->labels;
    double values[SEG_MAX_LABELS] = {0};
    for (size_t y = 0; y < array->shape[0]; y++) {
        SEG_TRY(seg_check_cancel(context));
        for (size_t x = 0; x < array->shape[1]; x++, costs += labels) {
            read_pixel(array, y, x, values);
            double least = INFINITY, greatest = -INFINITY;
            for (int label = 0; label < labels; label++) {
                if (!(values[label] > -SEG_INFINITE_COST)) {
                    return seg_fail(context, SEG_INVALID,
                                    "costs: found %g at row %zu, column %zu, label %d; a cost is a "
                                    "number, or +inf to forbid the label",
                                    values[label], y, x, label);
                }
                least = SEG_MIN(least, values[label]);
                greatest = SEG_MAX(greatest, values[label]);
            }
            if (least >= SEG_INFINITE_COST) {
                return seg_fail(context, SEG_INVALID,
                                "costs: every label is infinite at row %zu, column %zu", y, x);
            }
            energy->constant += least;
            for (int label = 0; label < labels; label++) {
                costs[label] = (float)(values[label] - least);
            }
            *has_infinite |= (float)(greatest - least) >= SEG_INFINITE_COST;
        }
    }
    return SEG_OK;
}

/* `weights` start at 0, where edges that leave the grid stay. */
static seg_status read_weights(seg_context *context, const seg_volume *volume,
                               const seg_graph *graph, float *weights)
{
    double values[SEG_MAX_DIRECTIONS] = {1, 1, 1, 1};
    for (int y = 0; y < graph->height; y++) {
        for (int x = 0; x < graph->width; x++, weights += graph->directions) {
            if (volume->edge_weights.rank) {
                read_pixel(&volume->edge_weights, y, x, values);
            }
            for (int way = 0; way < SEG_MIN(graph->directions, SEG_MAX_DIRECTIONS); way++) {
                if (!seg_grid_holds(graph, x + seg_direction_x[way], y + seg_direction_y[way])) {
                    continue;
                }
                if (!(values[way] >= 0 && values[way] <= SEG_MAX_WEIGHT)) {
                    return seg_fail(context, SEG_INVALID,
                                    "edge_weights: found %g at row %d, column %d, direction %d; a "
                                    "weight is from 0 to %g",
                                    values[way], y, x, way, SEG_MAX_WEIGHT);
                }
                weights[way] = (float)(volume->weight * values[way]);
            }
        }
    }
    return SEG_OK;
}

static double matrix_entry(const seg_array *matrix, int entry)
{
    const int labels = (int)matrix->shape[0];
    return seg_element(matrix->data, matrix->type,
                       entry / labels * matrix->strides[0] + entry % labels * matrix->strides[1]);
}

static seg_status read_matrix(seg_context *context, const seg_array *matrix, seg_energy *energy)
{
    const int entries = energy->labels * energy->labels;
    float *table = seg_allocate(context, entries, sizeof *table);
    if (!table) {
        return SEG_NO_MEMORY;
    }
    double least = INFINITY;
    for (int entry = 0; entry < entries; entry++) {
        const double value = matrix_entry(matrix, entry);
        if (!(fabs(value) <= SEG_MAX_WEIGHT)) {
            return seg_fail(context, SEG_INVALID,
                            "matrix: found %g at row %d, column %d; an entry is from %g to %g",
                            value, entry / energy->labels, entry % energy->labels, -SEG_MAX_WEIGHT,
                            SEG_MAX_WEIGHT);
        }
        least = SEG_MIN(least, value);
    }
    for (int entry = 0; entry < entries; entry++) {
        table[entry] = (float)(matrix_entry(matrix, entry) - least);
    }
    for (size_t edge = 0; edge < energy->graph.edge_count; edge++) {
        energy->constant += least * energy->weights[edge];
    }
    energy->tables = table;
    return SEG_OK;
}

seg_status seg_volume_energy(seg_context *context, const seg_volume *volume, seg_energy *energy)
{
    SEG_TRY(seg_volume_sizes(context, volume, energy));
    float *costs = seg_allocate(context, energy->graph.node_count * energy->labels, sizeof *costs);
    float *weights = seg_allocate_zeroed(context, energy->graph.edge_count, sizeof *weights);
    if (!costs || !weights) {
        return SEG_NO_MEMORY;
    }
    energy->costs = costs;
    energy->weights = weights;
    bool has_infinite = false;
    SEG_TRY(read_costs(context, &volume->costs, energy, costs, &has_infinite));
    SEG_TRY(read_weights(context, volume, &energy->graph, weights));
    SEG_TRY(volume->matrix.rank ? read_matrix(context, &volume->matrix, energy)
                                : seg_energy_fill_table(context, energy));
    if (has_infinite) {
        seg_energy_forbid(energy, costs, nullptr);
    }
    return SEG_OK;
}
