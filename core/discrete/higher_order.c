/* Higher-order terms in an expansion move, each made pairwise by auxiliary nodes. Label 1 means
 * that a node takes alpha.
 *
 * A label's cost h is saved only if all its nodes leave (Delong et al. 2012, Fast Approximate
 * Energy Minimization with Label Costs): the minimum over y of h (1 - y) + h sum_i y (1 - x_i).
 * The cost of an unused alpha needs no term: it is the same for every move but the empty one.
 *
 * A robust P^n term can be under its ceiling for alpha or for the present majority, never for
 * both, so it is the sum of two truncated counts (Kohli, Ladicky and Torr 2009, Robust Higher Order
 * Potentials for Enforcing Label Consistency). Each takes one auxiliary node. */
#include "core/discrete/higher_order.h"

#include <math.h>

#include "core/base/numbers.h"

enum { NONE = -1 };

/* A clique in the present move. */
typedef struct seg_clique_terms {
    int32_t choosing; /* members */
    int majority;
    /* Auxiliary nodes, or NONE. Label 1 says that alpha has won, and that the majority has lost. */
    int32_t won, lost;
} clique_terms;

size_t seg_higher_order_bytes(const seg_energy *energy)
{
    const size_t each = sizeof(clique_terms) + energy->labels * sizeof(int32_t);
    const size_t count = energy->cliques.count;
    return count ? count * each + energy->graph.node_count * sizeof(int32_t) : 0;
}

static int32_t *votes_of(const seg_higher_order *work, size_t clique)
{
    return work->votes + clique * work->run->energy->labels;
}

seg_status seg_higher_order_create(const seg_solving *run, seg_move *move, seg_higher_order *work)
{
    const seg_energy *energy = run->energy;
    const seg_cliques *cliques = &energy->cliques;
    *work = (seg_higher_order){.run = run, .move = move};
    if (cliques->count == 0) {
        return SEG_OK;
    }
    work->cliques = seg_allocate(run->context, energy->graph.node_count, sizeof(int32_t));
    work->votes =
        seg_allocate_zeroed(run->context, cliques->count * energy->labels, sizeof(int32_t));
    work->terms = seg_allocate_zeroed(run->context, cliques->count, sizeof(clique_terms));
    if (!work->cliques || !work->votes || !work->terms) {
        return SEG_NO_MEMORY;
    }
    memset(work->cliques, NONE, energy->graph.node_count * sizeof(int32_t));
    for (int32_t clique = 0; clique < (int32_t)cliques->count; clique++) {
        for (int32_t at = cliques->starts[clique]; at < cliques->starts[clique + 1]; at++) {
            work->cliques[cliques->members[at]] = clique;
            votes_of(work, clique)[run->best.labels[cliques->members[at]]]++;
        }
    }
    return SEG_OK;
}

void seg_higher_order_update(const seg_higher_order *work)
{
    for (size_t place = 0; work->cliques && place < work->move->changed; place++) {
        const seg_choice change = work->move->choices[place];
        if (work->cliques[change.node] != NONE) {
            int32_t *votes = votes_of(work, work->cliques[change.node]);
            votes[change.labels[0]]--;
            votes[change.labels[1]]++;
        }
    }
}

void seg_offer_removals(seg_higher_order *work, int alpha)
{
    const seg_energy *energy = work->run->energy;
    const uint16_t *labels = work->run->best.labels;
    const int32_t nodes = (int32_t)energy->graph.node_count;
    if (energy->label_cost == 0) {
        return;
    }
    /* A label can vanish only if that saves more than its nodes are certain to lose. */
    double losses[SEG_MAX_LABELS] = {0};
    for (int32_t node = 0; node < nodes; node++) {
        const double loss = alpha < seg_label_count(energy, node)
                                ? seg_certain_loss(work->run, work->move, node, alpha)
                                : INFINITY;
        losses[labels[node]] += SEG_MAX(loss, 0);
    }
    for (int label = 0; label < energy->labels; label++) {
        work->removable[label] = label != alpha && losses[label] < energy->label_cost;
    }
    for (int32_t node = 0; node < nodes; node++) {
        if (work->removable[labels[node]]) {
            seg_move_add(work->move, node, labels[node], alpha);
        }
    }
}

static int32_t add_node(seg_binary *binary, double cost)
{
    binary->costs[binary->node_count] = cost;
    return (int32_t)binary->node_count++;
}

static void add_label_costs(const seg_higher_order *work, seg_binary *binary)
{
    const seg_move *move = work->move;
    const double cost = work->run->energy->label_cost;
    int32_t removal[SEG_MAX_LABELS] = {0};
    for (int32_t place = 0; place < (int32_t)move->count; place++) {
        const int label = move->choices[place].labels[0];
        if (work->removable[label]) {
            removal[label] = removal[label] ? removal[label] : add_node(binary, -cost);
            seg_binary_penalise(binary, removal[label], place, cost);
        }
    }
}

static void add_clique_nodes(const seg_higher_order *work, int alpha, size_t clique,
                             seg_binary *binary)
{
    const seg_cliques *cliques = &work->run->energy->cliques;
    const int32_t *votes = votes_of(work, clique);
    clique_terms *terms = &work->terms[clique];
    int majority = 0;
    for (int label = 1; label < work->run->energy->labels; label++) {
        majority = votes[label] > votes[majority] ? label : majority;
    }
    const int32_t size = cliques->starts[clique + 1] - cliques->starts[clique];
    const double allowed = (double)cliques->share * size;
    const double alpha_room = allowed - (size - votes[alpha] - terms->choosing);
    const double majority_room = majority == alpha ? 0 : allowed - (size - votes[majority]);
    terms->choosing = 0;
    terms->majority = majority;
    terms->won = alpha_room > 0 ? add_node(binary, -cliques->weight * alpha_room) : NONE;
    terms->lost = majority_room > 0 ? add_node(binary, cliques->weight * majority_room) : NONE;
}

static void add_cliques(const seg_higher_order *work, int alpha, seg_binary *binary)
{
    const seg_move *move = work->move;
    const double weight = work->run->energy->cliques.weight;
    for (size_t place = 0; place < move->count; place++) {
        const int32_t clique = work->cliques[move->choices[place].node];
        if (clique != NONE) {
            work->terms[clique].choosing++;
        }
    }
    for (int32_t place = 0; place < (int32_t)move->count; place++) {
        const int32_t clique = work->cliques[move->choices[place].node];
        if (clique == NONE) {
            continue;
        }
        const clique_terms *terms = &work->terms[clique];
        if (terms->choosing > 0) {
            add_clique_nodes(work, alpha, clique, binary);
        }
        if (terms->won != NONE) {
            seg_binary_penalise(binary, terms->won, place, weight);
        }
        if (terms->lost != NONE && move->choices[place].labels[0] == terms->majority) {
            seg_binary_penalise(binary, place, terms->lost, weight);
        }
    }
}

void seg_add_higher_order(const seg_higher_order *work, int alpha, seg_binary *binary)
{
    if (work->run->energy->label_cost > 0) {
        add_label_costs(work, binary);
    }
    if (work->cliques) {
        add_cliques(work, alpha, binary);
    }
}
