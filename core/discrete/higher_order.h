/* Label costs and cliques in an expansion move. */
#ifndef SEG_DISCRETE_HIGHER_ORDER_H
#define SEG_DISCRETE_HIGHER_ORDER_H

#include "core/discrete/move.h"

typedef struct {
    const seg_solving *run;
    seg_move *move;
    int32_t *cliques; /* the one that each node is in, or -1 */
    int32_t *votes;   /* for each clique, how many members have each label */
    struct seg_clique_terms *terms;
    bool removable[SEG_MAX_LABELS]; /* all nodes of these labels have a choice */
} seg_higher_order;

size_t seg_higher_order_bytes(const seg_energy *energy);
seg_status seg_higher_order_create(const seg_solving *run, seg_move *move, seg_higher_order *work);

/* Adds to the empty move all nodes of each label that `alpha` might replace, to save its cost. */
void seg_offer_removals(seg_higher_order *work, int alpha);

void seg_add_higher_order(const seg_higher_order *work, int alpha, seg_binary *binary);

/* Must follow every move that gains. */
void seg_higher_order_update(const seg_higher_order *work);

#endif
