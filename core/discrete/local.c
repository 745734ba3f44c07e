/* Solvers that change one node at a time. Iterated conditional modes (Besag 1986) gives each its
 * cheapest label, its neighbours' being fixed. Simulated annealing (Geman and Geman 1984) draws the
 * label from exp(-cost / T), while T falls geometrically.
 *
 * Deviation: a trial reheats its labels again and again, and keeps each connected patch that comes
 * out cheaper (Moebius et al. 1999, Combinatorial Optimization by Iterative Partial Transcription).
 * Trials start from random labels, and give their cheaper patches to the best in the same way.
 * A sweep weighs each node's labels once for each of its edges. */
#include <math.h>

#include "core/base/numbers.h"
#include "core/discrete/move.h"

enum {
    MOST_ICM_SWEEPS = 200,
    ANNEALING_WORK = 1 << 23, /* the most labels weighed in one cooling */
    FEWEST_SWEEPS = 30,
    MOST_SWEEPS = 200,
    IDLE_WORK = 1 << 26, /* labels weighed without a gain, after which annealing ends */
    MOST_IDLE_TRIALS = 30,
    IDLE_COOLINGS = 8, /* in a row, after which a trial ends */
};

/* As shares of the typical range of an edge's costs. */
static const double first_temperatures[] = {1, 0.5, 0.35, 0.25};
constexpr double last_temperature = 0.05;

size_t seg_annealing_bytes(const seg_energy *energy)
{
    return seg_choices_bytes(energy) + energy->graph.node_count * 2 * sizeof(uint16_t);
}

/* Returns the count of the node's labels. */
static int weigh_labels(const seg_energy *energy, const uint16_t *labels, int32_t node,
                        float *costs)
{
    const int count = seg_label_count(energy, node);
    for (int label = 0; label < count; label++) {
        costs[label] = seg_node_costs(energy, node)[label];
    }
    seg_neighbours near;
    seg_find_neighbours(&energy->graph, node, &near);
    for (int link = 0; link < near.count; link++) {
        seg_add_link_costs(energy, node, near.links[link], labels[near.links[link].node], costs);
    }
    return count;
}

static void descend(seg_solving *run, uint16_t *labels, int sweeps)
{
    float costs[SEG_MAX_LABELS] = {0};
    bool changed = true;
    for (int sweep = 0; sweep < sweeps && changed; sweep++) {
        changed = false;
        for (int32_t node = 0; node < (int32_t)run->energy->graph.node_count; node++) {
            if (seg_should_stop_at(run, node)) {
                return;
            }
            const uint16_t best =
                seg_cheapest(costs, weigh_labels(run->energy, labels, node, costs));
            if (costs[best] < costs[labels[node]]) {
                labels[node] = best;
                changed = true;
            }
        }
    }
}

seg_status seg_run_icm(seg_solving *run)
{
    descend(run, run->best.labels, seg_iteration_limit(run, MOST_ICM_SWEEPS));
    return SEG_OK;
}

/* Overwrites `costs`. */
static uint16_t draw_label(seg_random *random, float *costs, int count, float coldness)
{
    const float negligible = 16; /* e^-16 is lost beside the cheapest label's 1 */
    const float least = costs[seg_cheapest(costs, count)];
    float total = 0;
    for (int label = 0; label < count; label++) {
        const float exponent = (costs[label] - least) * coldness;
        total += exponent == 0 ? 1 : exponent < negligible ? expf(-exponent) : 0;
        costs[label] = total;
    }
    const double drawn = seg_random_uniform(random, 0, total);
    int label = 0;
    for (int passed = 0; passed + 1 < count; passed++) {
        label += costs[passed] <= drawn;
    }
    return (uint16_t)label;
}

static void cool(seg_solving *run, uint16_t *labels, double first_temperature, int sweeps)
{
    const double scale = run->traits.typical > 0 ? run->traits.typical : 1;
    float costs[SEG_MAX_LABELS] = {0};
    for (int sweep = 0; sweep < sweeps && !seg_should_stop(run); sweep++) {
        const double fall = pow(last_temperature / first_temperature, (sweep + 1.0) / sweeps);
        const float coldness = (float)(1 / (scale * first_temperature * fall));
        for (int32_t node = 0;
             node < (int32_t)run->energy->graph.node_count && !seg_should_stop_at(run, node);
             node++) {
            const int count = weigh_labels(run->energy, labels, node, costs);
            labels[node] = draw_label(&run->random, costs, count, coldness);
        }
    }
}

/* Fills `found`, and returns how many coolings that took. `labels` is scratch memory. */
static size_t run_trial(seg_solving *run, seg_move *move, int sweeps, uint16_t *found,
                        uint16_t *labels)
{
    seg_solving trial = *run;
    trial.best.labels = found;
    for (int32_t node = 0; node < (int32_t)run->energy->graph.node_count; node++) {
        found[node] = labels[node] =
            seg_random_below(&trial.random, seg_label_count(run->energy, node));
    }
    trial.best.energy = seg_energy_value(run->energy, found);
    size_t cooling = 0;
    for (int idle = 0; idle < IDLE_COOLINGS && !seg_should_stop(&trial); cooling++) {
        const double before = trial.best.energy;
        cool(&trial, labels, first_temperatures[cooling % SEG_COUNT(first_temperatures)], sweeps);
        descend(&trial, labels, MOST_ICM_SWEEPS);
        seg_transcribe(&trial, move, labels);
        idle = before - trial.best.energy > seg_rounding(&trial) ? 0 : idle + 1;
    }
    run->random = trial.random;
    return cooling;
}

seg_status seg_run_annealing(seg_solving *run)
{
    const size_t nodes = run->energy->graph.node_count;
    uint16_t *labels = seg_allocate(run->context, 2 * nodes, sizeof *labels);
    if (!labels) {
        return SEG_NO_MEMORY;
    }
    seg_move move;
    SEG_TRY(seg_move_create(run, &move));
    const size_t states = nodes * run->energy->labels;
    const size_t affordable = SEG_MIN(ANNEALING_WORK / states, nodes);
    const int sweeps = seg_iteration_limit(run, SEG_CLAMP(affordable, FEWEST_SWEEPS, MOST_SWEEPS));
    size_t idle_work = 0;
    for (int idle = 0; !seg_should_stop(run) && idle < MOST_IDLE_TRIALS && idle_work < IDLE_WORK;) {
        const double before = run->best.energy;
        const size_t coolings = run_trial(run, &move, sweeps, labels, labels + nodes);
        seg_transcribe(run, &move, labels);
        const bool gained = before - run->best.energy > seg_rounding(run);
        idle = gained ? 0 : idle + 1;
        idle_work = gained ? 0 : idle_work + coolings * sweeps * states;
    }
    return SEG_OK;
}
