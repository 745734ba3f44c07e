/* A move lets some nodes choose between two labels, while the rest keep theirs. Expansion, swap
 * and fusion differ only in the choices that they offer. */
#ifndef SEG_DISCRETE_MOVE_H
#define SEG_DISCRETE_MOVE_H

#include "core/discrete/binary.h"
#include "core/discrete/solvers.h"

typedef struct {
    int32_t node;
    uint16_t labels[2];
} seg_choice;

typedef struct {
    size_t count;
    size_t changed; /* by the last move that was applied: they are the first choices */
    seg_choice *choices;
    int32_t *places; /* for each node of the energy, that of its choice, or -1 */
    uint8_t *picks;  /* which label each choice takes, and room for as many auxiliary nodes */
    /* For each node, the most that its pairwise terms and clique can gain when it alone changes. */
    float *leeway;
    double higher_order; /* the best labels' label costs and cliques */
} seg_move;

/* A bound on the auxiliary nodes and edges of an expansion. */
size_t seg_auxiliary_nodes(const seg_energy *energy);
size_t seg_auxiliary_edges(const seg_energy *energy);

/* Of a move alone, and with its binary energy. */
size_t seg_choices_bytes(const seg_energy *energy);
size_t seg_move_bytes(const seg_energy *energy);

seg_status seg_move_create(const seg_solving *run, seg_move *move);

static inline void seg_move_add(seg_move *move, int32_t node, int zero, int one)
{
    move->places[node] = (int32_t)move->count;
    move->choices[move->count++] = (seg_choice){node, {(uint16_t)zero, (uint16_t)one}};
}

/* Offers each node its first and last labels: all that it has, in a binary energy. */
void seg_move_add_all(const seg_energy *energy, seg_move *move);

void seg_move_clear(seg_move *move);

/* How much a change of label loses whatever the neighbours do. If positive, it is hopeless. */
static inline double seg_certain_loss(const seg_solving *run, const seg_move *move, size_t node,
                                      int label)
{
    const float *costs = seg_node_costs(run->energy, node);
    return (double)costs[label] - costs[run->best.labels[node]] - move->leeway[node];
}

/* The node's own cost and those of its edges. */
static inline double seg_cost_around(const seg_solving *run, int32_t node,
                                     const seg_neighbours *near, int label)
{
    double cost = seg_node_costs(run->energy, node)[label];
    for (int index = 0; index < near->count; index++) {
        const seg_link link = near->links[index];
        cost += seg_link_cost(run->energy, node, link, label, run->best.labels[link.node]);
    }
    return cost;
}

/* The pairwise energy of the picks, less that of all zeros, with room for auxiliary terms. */
seg_status seg_move_energy(const seg_solving *run, const seg_move *move, seg_binary *binary);

/* Makes the picks if they lower the energy, tells whether they did, and empties the move. */
bool seg_move_apply(seg_solving *run, seg_move *move);

/* Tries each connected patch where `labels` differ from the best, and leaves them equal to it.
 * Once the run must stop, it tries all the rest as one, which is much quicker, and they stay. */
void seg_transcribe(seg_solving *run, seg_move *move, uint16_t *labels);

#endif
