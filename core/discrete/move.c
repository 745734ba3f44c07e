#include "core/discrete/move.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"

size_t seg_auxiliary_nodes(const seg_energy *energy)
{
    return 2 * energy->cliques.count + (energy->label_cost > 0 ? energy->labels : 0);
}

size_t seg_auxiliary_edges(const seg_energy *energy)
{
    return energy->graph.node_count * (2 * (energy->cliques.count > 0) + (energy->label_cost > 0));
}

size_t seg_choices_bytes(const seg_energy *energy)
{
    return energy->graph.node_count * (sizeof(seg_choice) + sizeof(int32_t) + 1 + sizeof(float)) +
           seg_auxiliary_nodes(energy);
}

size_t seg_move_bytes(const seg_energy *energy)
{
    return seg_choices_bytes(energy) +
           seg_binary_bytes(energy->graph.node_count + seg_auxiliary_nodes(energy),
                            energy->graph.edge_count + seg_auxiliary_edges(energy));
}

seg_status seg_move_create(const seg_solving *run, seg_move *move)
{
    const seg_energy *energy = run->energy;
    const size_t nodes = energy->graph.node_count;
    *move = (seg_move){.choices = seg_allocate(run->context, nodes, sizeof(seg_choice)),
                       .places = seg_allocate(run->context, nodes, sizeof(int32_t)),
                       .picks = seg_allocate(run->context, nodes + seg_auxiliary_nodes(energy), 1),
                       .leeway = seg_allocate(run->context, nodes, sizeof(float)),
                       .higher_order = seg_higher_order_value(energy, run->best.labels)};
    if (!move->choices || !move->places || !move->picks || !move->leeway) {
        return SEG_NO_MEMORY;
    }
    for (int32_t node = 0; node < (int32_t)nodes; node++) {
        seg_neighbours near;
        seg_find_neighbours(&energy->graph, node, &near);
        double weight = 0;
        for (int link = 0; link < near.count; link++) {
            weight += energy->weights[near.links[link].edge];
        }
        move->places[node] = -1;
        move->leeway[node] = (float)(weight * run->traits.range + energy->cliques.weight);
    }
    return SEG_OK;
}

void seg_move_add_all(const seg_energy *energy, seg_move *move)
{
    for (int32_t node = 0; node < (int32_t)energy->graph.node_count; node++) {
        seg_move_add(move, node, 0, seg_label_count(energy, node) - 1);
    }
}

void seg_move_clear(seg_move *move)
{
    while (move->count > 0) {
        move->places[move->choices[--move->count].node] = -1;
    }
}

static void add_choice(const seg_solving *run, const seg_move *move, int32_t place,
                       seg_binary *binary)
{
    const seg_energy *energy = run->energy;
    const int32_t node = move->choices[place].node;
    const uint16_t *own = move->choices[place].labels;
    double cost =
        (double)seg_node_costs(energy, node)[own[1]] - seg_node_costs(energy, node)[own[0]];
    seg_neighbours near;
    seg_find_neighbours(&energy->graph, node, &near);
    for (int index = 0; index < near.count; index++) {
        const seg_link link = near.links[index];
        const int32_t other_place = move->places[link.node];
        if (other_place < 0) {
            const int fixed = run->best.labels[link.node];
            cost += seg_link_cost(energy, node, link, own[1], fixed) -
                    seg_link_cost(energy, node, link, own[0], fixed);
        } else if (node < link.node) {
            const uint16_t *other = move->choices[other_place].labels;
            const double weight =
                seg_split_table(seg_link_cost(energy, node, link, own[0], other[0]),
                                seg_link_cost(energy, node, link, own[0], other[1]),
                                seg_link_cost(energy, node, link, own[1], other[0]),
                                seg_link_cost(energy, node, link, own[1], other[1]), &cost,
                                &binary->costs[other_place]);
            seg_binary_join(binary, place, other_place, weight);
        }
    }
    binary->costs[place] += cost;
}

seg_status seg_move_energy(const seg_solving *run, const seg_move *move, seg_binary *binary)
{
    const seg_energy *energy = run->energy;
    SEG_TRY(seg_binary_create(run->context, move->count + seg_auxiliary_nodes(energy),
                              energy->graph.edge_count + seg_auxiliary_edges(energy), binary));
    binary->node_count = move->count;
    for (int32_t place = 0; place < (int32_t)move->count; place++) {
        add_choice(run, move, place, binary);
    }
    return SEG_OK;
}

bool seg_move_apply(seg_solving *run, seg_move *move)
{
    const double noise = 1e-14; /* a gain below this share of the terms summed may be rounding */
    uint16_t *labels = run->best.labels;
    const double before = move->higher_order;
    double gain = 0;
    double size = before;
    size_t changed = 0;
    for (size_t place = 0; place < move->count; place++) {
        const int32_t node = move->choices[place].node;
        const uint16_t label = move->choices[place].labels[move->picks[place]];
        move->places[node] = -1;
        if (label != labels[node]) {
            seg_neighbours near;
            seg_find_neighbours(&run->energy->graph, node, &near);
            const double old_cost = seg_cost_around(run, node, &near, labels[node]);
            const double new_cost = seg_cost_around(run, node, &near, label);
            gain += old_cost - new_cost;
            size += fabs(old_cost) + fabs(new_cost);
            move->choices[changed++] = (seg_choice){node, {labels[node], label}};
            labels[node] = label;
        }
    }
    move->count = 0;
    move->changed = changed;
    const double after = changed ? seg_higher_order_value(run->energy, labels) : before;
    gain += before - after;
    if (gain > noise * size) {
        run->best.energy -= gain;
        move->higher_order = after;
        return true;
    }
    for (size_t place = 0; place < changed; place++) {
        labels[move->choices[place].node] = move->choices[place].labels[0];
    }
    return false;
}

/* Offers the connected patch around `seed` its `labels`. False if the run stopped first. */
static bool add_patch(seg_solving *run, seg_move *move, const uint16_t *labels, int32_t seed,
                      size_t *steps)
{
    const uint16_t *best = run->best.labels;
    seg_move_add(move, seed, best[seed], labels[seed]);
    for (size_t next = 0; next < move->count; next++) {
        if (seg_should_stop_at(run, (*steps)++)) {
            return false;
        }
        seg_neighbours near;
        seg_find_neighbours(&run->energy->graph, move->choices[next].node, &near);
        for (int link = 0; link < near.count; link++) {
            const int32_t node = near.links[link].node;
            if (labels[node] != best[node] && move->places[node] < 0) {
                seg_move_add(move, node, best[node], labels[node]);
            }
        }
    }
    return true;
}

void seg_transcribe(seg_solving *run, seg_move *move, uint16_t *labels)
{
    const uint16_t *best = run->best.labels;
    size_t steps = 0;
    for (int32_t seed = 0; seed < (int32_t)run->energy->graph.node_count; seed++) {
        if (labels[seed] == best[seed]) {
            continue;
        }
        if (!add_patch(run, move, labels, seed, &steps)) {
            seg_move_clear(move);
            seg_offer_labels(run, labels);
            return;
        }
        memset(move->picks, 1, move->count);
        seg_move_apply(run, move);
        for (size_t at = 0; at < move->changed; at++) {
            labels[move->choices[at].node] = best[move->choices[at].node];
        }
    }
}
