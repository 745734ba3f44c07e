/* Most nodes' labels are never in doubt, so an expansion is solved on a few, and still exactly.
 *
 * Each edge's present cost is credited to its ends, as the most that they could save on it. A node
 * whose credits do not pay for alpha cannot start a gain; the others are the first candidates.
 * Their cut waives what they would pay to their other neighbours, so its minimum is a lower bound
 * for the whole graph, and is attained unless a node took alpha on a waiver. Around those that did,
 * more nodes join for another cut.
 *
 * It costs a glance at each node, and a few cuts of the band that the flow needs. */
#include "core/discrete/candidates.h"

#include <math.h>

#include "core/base/numbers.h"

size_t seg_candidates_bytes(const seg_energy *energy)
{
    return energy->graph.node_count * 2 * sizeof(float);
}

seg_status seg_candidates_create(const seg_solving *run, seg_move *move, size_t most,
                                 seg_candidates *candidates)
{
    const size_t nodes = run->energy->graph.node_count;
    *candidates = (seg_candidates){.run = run,
                                   .move = move,
                                   .most = most,
                                   .burdens = seg_allocate(run->context, nodes, sizeof(float)),
                                   .rims = seg_allocate(run->context, nodes, sizeof(float))};
    if (!candidates->burdens || !candidates->rims) {
        return SEG_NO_MEMORY;
    }
    for (size_t node = 0; node < nodes; node++) {
        candidates->burdens[node] = INFINITY;
    }
    return SEG_OK;
}

void seg_candidates_update(const seg_candidates *candidates)
{
    const seg_move *move = candidates->move;
    for (size_t place = 0; place < move->changed; place++) {
        seg_neighbours near;
        seg_find_neighbours(&candidates->run->energy->graph, move->choices[place].node, &near);
        candidates->burdens[move->choices[place].node] = INFINITY;
        for (int link = 0; link < near.count; link++) {
            candidates->burdens[near.links[link].node] = INFINITY;
        }
    }
}

static float weigh_burden(const seg_solving *run, int32_t node)
{
    const seg_energy *energy = run->energy;
    const int own = run->best.labels[node];
    seg_neighbours near;
    seg_find_neighbours(&energy->graph, node, &near);
    const float burden = (float)(seg_cost_around(run, node, &near, own) + energy->cliques.weight);
    bool in_doubt = false;
    for (int label = 0; label < seg_label_count(energy, node); label++) {
        in_doubt |= (label != own) & (seg_node_costs(energy, node)[label] < burden);
    }
    return in_doubt ? burden : -INFINITY;
}

static inline bool could_join(const seg_candidates *candidates, int32_t node, int alpha)
{
    return candidates->move->places[node] < 0 && candidates->run->best.labels[node] != alpha &&
           alpha < seg_label_count(candidates->run->energy, node);
}

/* An end's share of what an edge costs now: half, or what it saves if that end alone changes. */
static double credit(double now, double alone)
{
    return SEG_MAX(now / 2, now - alone);
}

/* What alpha costs the node, less its credits. */
static double least_loss(const seg_solving *run, int32_t node, int alpha)
{
    const seg_energy *energy = run->energy;
    const uint16_t *labels = run->best.labels;
    const float *costs = seg_node_costs(energy, node);
    double loss = (double)costs[alpha] - costs[labels[node]] - energy->cliques.weight;
    seg_neighbours near;
    seg_find_neighbours(&energy->graph, node, &near);
    for (int index = 0; index < near.count; index++) {
        const seg_link link = near.links[index];
        loss -= credit(seg_link_cost(energy, node, link, labels[node], labels[link.node]),
                       seg_link_cost(energy, node, link, alpha, labels[link.node]));
    }
    return loss;
}

void seg_seed_candidates(const seg_candidates *candidates, int alpha)
{
    const seg_solving *run = candidates->run;
    const int32_t nodes = (int32_t)run->energy->graph.node_count;
    float *burdens = candidates->burdens;
    for (int32_t node = 0; node < nodes; node++) {
        if (burdens[node] == -INFINITY || !could_join(candidates, node, alpha)) {
            continue;
        }
        if (candidates->move->count >= candidates->most) {
            return;
        }
        burdens[node] = burdens[node] == INFINITY ? weigh_burden(run, node) : burdens[node];
        if (seg_node_costs(run->energy, node)[alpha] < burdens[node] &&
            least_loss(run, node, alpha) < 0) {
            seg_move_add(candidates->move, node, run->best.labels[node], alpha);
        }
    }
}

void seg_admit_all_candidates(const seg_candidates *candidates, int alpha)
{
    const seg_solving *run = candidates->run;
    for (int32_t node = 0; node < (int32_t)run->energy->graph.node_count; node++) {
        if (could_join(candidates, node, alpha) &&
            seg_certain_loss(run, candidates->move, node, alpha) <= 0) {
            seg_move_add(candidates->move, node, run->best.labels[node], alpha);
        }
    }
}

static double weigh_rim(const seg_candidates *candidates, int32_t node, int alpha)
{
    const seg_energy *energy = candidates->run->energy;
    const uint16_t *labels = candidates->run->best.labels;
    double rim = 0;
    seg_neighbours near;
    seg_find_neighbours(&energy->graph, node, &near);
    for (int index = 0; index < near.count; index++) {
        const seg_link link = near.links[index];
        if (could_join(candidates, link.node, alpha)) {
            /* The neighbour could follow only by giving up its credit. */
            const double rise =
                seg_link_cost(energy, node, link, alpha, labels[link.node]) -
                credit(seg_link_cost(energy, node, link, labels[node], labels[link.node]),
                       seg_link_cost(energy, node, link, labels[node], alpha));
            rim += SEG_MAX(rise, 0);
        }
    }
    return rim;
}

void seg_waive_rims(const seg_candidates *candidates, int alpha, size_t known, seg_binary *binary)
{
    const seg_move *move = candidates->move;
    for (size_t place = 0; place < move->count; place++) {
        if (place >= known || candidates->rims[place] > 0) {
            const double rim = weigh_rim(candidates, move->choices[place].node, alpha);
            candidates->rims[place] = (float)rim;
            binary->costs[place] -= rim;
        }
    }
}

/* Until it is weighed, a newcomer's rim holds what is left of the `budget`. */
static void add_neighbours(const seg_candidates *candidates, int32_t node, int alpha, float budget)
{
    const seg_solving *run = candidates->run;
    seg_neighbours near;
    seg_find_neighbours(&run->energy->graph, node, &near);
    for (int index = 0; index < near.count; index++) {
        const int32_t other = near.links[index].node;
        if (could_join(candidates, other, alpha)) {
            const float *costs = seg_node_costs(run->energy, other);
            const int own = run->best.labels[other];
            candidates->rims[candidates->move->count] =
                budget - (costs[alpha] - costs[own] - run->energy->cliques.weight);
            seg_move_add(candidates->move, other, own, alpha);
        }
    }
}

void seg_widen_candidates(const seg_candidates *candidates, int alpha, float reach)
{
    const seg_move *move = candidates->move;
    const size_t known = move->count;
    for (size_t place = 0; place < move->count && move->count < candidates->most; place++) {
        const float rim = candidates->rims[place];
        if (rim > 0 && (place >= known || move->picks[place])) {
            add_neighbours(candidates, move->choices[place].node, alpha,
                           place < known ? reach * rim : rim);
        }
    }
}
