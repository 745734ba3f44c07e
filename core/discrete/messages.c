/* Messages in linear time, after Felzenszwalb and Huttenlocher 2006, Efficient Belief Propagation
 * for Early Vision: two scans for a linear smoothness, and the lower envelope of parabolas for a
 * quadratic one. Deviation: when truncation leaves only a few distances, as Potts leaves none, each
 * is tried with vectors instead. */
#include "core/discrete/messages.h"

#include <float.h>
#include <math.h>

#include "core/base/numbers.h"

static void scan_both_ways(int count, float weight, const float *costs, float *message)
{
    float best = costs[0];
    for (int label = 0; label < count; label++) {
        best = SEG_MIN(best + weight, costs[label]);
        message[label] = best;
    }
    for (int label = count - 1; label >= 0; label--) {
        best = SEG_MIN(best + weight, message[label]);
        message[label] = best;
    }
}

/* Labels that cost `hopeless` or more are left out, as the truncation hides them. */
static void lower_envelope(int count, double weight, const float *costs, float hopeless,
                           float *message)
{
    int apexes[SEG_MAX_LABELS];
    double starts[SEG_MAX_LABELS];
    int top = -1;
    for (int label = 0; label < count; label++) {
        if (costs[label] > hopeless) {
            continue;
        }
        double start = -INFINITY;
        for (; top >= 0; top--) {
            const int apex = apexes[top];
            start =
                (((double)costs[label] - costs[apex]) / (weight * (label - apex)) + label + apex) /
                2;
            if (start > starts[top]) {
                break;
            }
        }
        apexes[++top] = label;
        starts[top] = start;
    }
    for (int label = count - 1; label >= 0 && top >= 0; label--) {
        while (top > 0 && starts[top] > label) {
            top--;
        }
        const int gap = label - apexes[top];
        message[label] = (float)(costs[apexes[top]] + weight * gap * gap);
    }
}

static float normalise(float *message, int count)
{
    const float least = message[seg_cheapest(message, count)];
    for (int label = 0; label < count; label++) {
        message[label] -= least;
    }
    return least;
}

/* The least of costs + weight * row. */
static float cheapest_in_row(const float *costs, float weight, const float *row, int count)
{
    seg_floats lanes = seg_broadcast(FLT_MAX);
    int label = 0;
    for (; label + SEG_LANES <= count; label += SEG_LANES) {
        lanes = seg_minimum(lanes, seg_load(costs + label) + weight * seg_load(row + label));
    }
    float best = seg_least_lane(lanes);
    for (; label < count; label++) {
        best = SEG_MIN(best, costs[label] + weight * row[label]);
    }
    return best;
}

/* Lowers `message` to cost + weight * row. */
static void offer_row(float cost, float weight, const float *row, int count, float *message)
{
    int label = 0;
    for (; label + SEG_LANES <= count; label += SEG_LANES) {
        seg_store(message + label,
                  seg_minimum(seg_load(message + label), cost + weight * seg_load(row + label)));
    }
    for (; label < count; label++) {
        message[label] = SEG_MIN(message[label], cost + weight * row[label]);
    }
}

static float try_table(const seg_energy *energy, int32_t node, seg_link link, const float *costs,
                       float *message)
{
    const seg_table table = seg_edge_table(energy, link.edge);
    const float weight = energy->weights[link.edge];
    const int count = seg_label_count(energy, link.node);
    for (int label = 0; label < count; label++) {
        message[label] = FLT_MAX;
    }
    for (int row = 0; row < table.rows; row++) {
        const float *values = table.values + (size_t)row * table.columns;
        if (node < link.node) {
            offer_row(costs[row], weight, values, table.columns, message);
        } else {
            message[row] = cheapest_in_row(costs, weight, values, table.columns);
        }
    }
    return normalise(message, count);
}

float seg_distant_message(const seg_energy *energy, int32_t node, seg_link link, const float *costs,
                          float least, float *message)
{
    if (energy->smoothness >= SEG_SMOOTH_MATRIX) {
        return try_table(energy, node, link, costs, message);
    }
    const float weight = energy->weights[link.edge];
    if (energy->smoothness == SEG_SMOOTH_LINEAR) {
        scan_both_ways(energy->labels, weight, costs, message);
    } else {
        const float hopeless = least + weight * energy->tables[energy->labels - 1];
        lower_envelope(energy->labels, weight, costs, hopeless, message);
    }
    seg_try_window(energy, weight, 0, message, least, message);
    return least;
}

/* Terms that are this much above the least add nothing in single precision. */
constexpr float negligible = 24;

static float soft_minimum(const float *terms, int count)
{
    const float least = terms[seg_cheapest(terms, count)];
    float total = 0;
    for (int index = 0; index < count; index++) {
        total += terms[index] - least < negligible ? expf(least - terms[index]) : 0;
    }
    return least - logf(total);
}

/* The kernel is a constant floor, which one total serves, plus a narrow bump. */
static void sum_window(const seg_energy *energy, double weight, const float *costs, float least,
                       float *message)
{
    const int count = energy->labels;
    const int reach = seg_reach(energy, count);
    const double floor = exp(-weight * energy->tables[count - 1]);
    double shares[SEG_MAX_LABELS];
    double bump[SEG_MAX_LABELS];
    double total = 0;
    for (int label = 0; label < count; label++) {
        shares[label] = exp((double)least - costs[label]);
        total += shares[label];
        bump[label] = label <= reach ? exp(-weight * energy->tables[label]) - floor : 0;
    }
    for (int label = 0; label < count; label++) {
        double sum = floor * total;
        for (int other = SEG_MAX(label - reach, 0); other < count && other <= label + reach;
             other++) {
            sum += shares[other] * bump[other < label ? label - other : other - label];
        }
        message[label] = (float)(least - log(sum));
    }
}

float seg_sum_message(const seg_energy *energy, int32_t node, seg_link link, const float *costs,
                      float least, float *message)
{
    const double underflow = 700; /* e^-700 is near the smallest double */
    const double weight = energy->weights[link.edge];
    const int count = seg_label_count(energy, link.node);
    if (energy->smoothness < SEG_SMOOTH_MATRIX && weight * energy->tables[count - 1] < underflow) {
        sum_window(energy, weight, costs, least, message);
        return normalise(message, count);
    }
    float terms[SEG_MAX_LABELS];
    const int own_count = seg_label_count(energy, node);
    for (int label = 0; label < count; label++) {
        memcpy(terms, costs, own_count * sizeof *terms);
        seg_add_link_costs(energy, node, link, label, terms);
        message[label] = soft_minimum(terms, own_count);
    }
    return normalise(message, count);
}
