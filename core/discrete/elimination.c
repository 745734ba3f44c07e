/* Variable elimination (Dechter 1999, Bucket Elimination): a node is minimised out into a table
 * over its neighbours, which become each other's. It is exact, and costs the sum of the tables'
 * sizes, so it is planned first, smallest table first, and given up if that passes a budget.
 *
 * Labels that an earlier solver's bound rules out are dropped beforehand. Where that bound is
 * nearly tight, most nodes are left with one label, and the rest fall into small pieces. It first
 * hopes that the minimum is much nearer to the bound than the best labels are, which drops many
 * more. */
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/discrete/solvers.h"

enum {
    MOST_NODES = 1 << 16,   /* that keep several labels */
    MOST_NEIGHBOURS = 48,   /* at any time */
    MOST_ENTRIES = 1 << 22, /* of all tables */
    MOST_WORK = 1 << 25,    /* entries times the labels minimised over */
    FIRST_SHRINK = 256,     /* of the gap */
    GAP_GROWTH = 4,
    NONE = -1,
};

typedef struct {
    int32_t node;
    int label_count, state; /* the index of its present label */
    uint16_t *labels;
    int scope_size;
    int32_t scope[MOST_NEIGHBOURS]; /* its neighbours when it is eliminated */
    int32_t turn;                   /* or NONE */
    int32_t first_child, sibling;   /* the buckets whose tables are minimised out here */
    size_t entries;
    double *table;
} bucket;

typedef struct {
    seg_solving *run;
    bucket *buckets;
    int32_t count;
    int32_t *places; /* of each node's bucket, or NONE */
    int32_t *order;
    uint16_t *labels; /* of all nodes */
} eliminator;

size_t seg_elimination_bytes(const seg_energy *energy)
{
    const size_t nodes = energy->graph.node_count;
    const size_t each = sizeof(bucket) + 2 * sizeof(int32_t) + energy->labels * sizeof(uint16_t);
    const double entries = fmin(MOST_ENTRIES, (double)nodes * pow(energy->labels, (double)nodes));
    return nodes * (sizeof(int32_t) + sizeof(uint16_t)) + SEG_MIN(nodes, MOST_NODES) * each +
           (size_t)entries * sizeof(double);
}

/* Lists the best labelling's label, and those whose slack is within `gap`. */
static int list_labels(const seg_solving *run, double gap, int32_t node, uint16_t *labels)
{
    int count = 0;
    for (int label = 0; label < seg_label_count(run->energy, node); label++) {
        if (!run->slacks || run->slacks[(size_t)node * run->energy->labels + label] <= gap ||
            label == run->best.labels[node]) {
            labels[count++] = (uint16_t)label;
        }
    }
    return count;
}

/* Each of these returns false if the problem is too large. */
static bool add_neighbour(bucket *own, int32_t other)
{
    for (int at = 0; at < own->scope_size; at++) {
        if (own->scope[at] == other) {
            return true;
        }
    }
    if (own->scope_size == MOST_NEIGHBOURS) {
        return false;
    }
    own->scope[own->scope_size++] = other;
    return true;
}

static bool fill_buckets(eliminator *work, double gap, uint16_t *label_room)
{
    const seg_graph *graph = &work->run->energy->graph;
    for (int32_t node = 0; node < (int32_t)graph->node_count; node++) {
        const int count = list_labels(work->run, gap, node, label_room);
        work->places[node] = count > 1 ? work->count : NONE;
        if (count > 1 && work->count == MOST_NODES) {
            return false;
        }
        if (count > 1) {
            work->buckets[work->count++] =
                (bucket){node, count, .labels = label_room, .turn = NONE, .first_child = NONE};
            label_room += count;
        }
    }
    bool fits = true;
    for (int32_t place = 0; place < work->count && fits; place++) {
        seg_neighbours near;
        seg_find_neighbours(graph, work->buckets[place].node, &near);
        for (int link = 0; link < near.count && fits; link++) {
            const int32_t other = work->places[near.links[link].node];
            fits = other == NONE || add_neighbour(&work->buckets[place], other);
        }
    }
    return fits;
}

static bool join_neighbours(eliminator *work, int32_t place)
{
    const bucket *own = &work->buckets[place];
    bool fits = true;
    for (int at = 0; at < own->scope_size; at++) {
        bucket *other = &work->buckets[own->scope[at]];
        int slot = 0;
        while (other->scope[slot] != place) {
            slot++;
        }
        other->scope[slot] = other->scope[--other->scope_size];
        for (int next = 0; next < own->scope_size; next++) {
            fits &= next == at || add_neighbour(other, own->scope[next]);
        }
    }
    return fits;
}

static double table_size(const eliminator *work, const bucket *own)
{
    double size = 1;
    for (int at = 0; at < own->scope_size; at++) {
        size *= work->buckets[own->scope[at]].label_count;
    }
    return size;
}

/* Takes, in repeated passes, every node whose table is under a limit that doubles when none is. */
static bool plan(eliminator *work, size_t *entries)
{
    double limit = 1;
    double effort = 0;
    for (int32_t turn = 0; turn < work->count;) {
        const int32_t before = turn;
        for (int32_t place = 0; place < work->count; place++) {
            bucket *own = &work->buckets[place];
            if (own->turn != NONE || table_size(work, own) > limit) {
                continue;
            }
            own->entries = (size_t)table_size(work, own);
            *entries += own->entries;
            effort += (double)own->entries * own->label_count;
            if (*entries > MOST_ENTRIES || effort > MOST_WORK || !join_neighbours(work, place)) {
                return false;
            }
            own->turn = turn;
            work->order[turn++] = place;
        }
        limit *= turn == before ? 2 : 1;
        if (limit > MOST_ENTRIES || seg_should_stop(work->run)) {
            return false;
        }
    }
    return true;
}

static void set_state(eliminator *work, bucket *own, int state)
{
    own->state = state;
    work->labels[own->node] = own->labels[state];
}

/* The bucket's terms, at the present labels of its node and scope. */
static double bucket_cost(const eliminator *work, const bucket *own, const seg_neighbours *near)
{
    const seg_energy *energy = work->run->energy;
    const int label = work->labels[own->node];
    double cost = seg_node_costs(energy, own->node)[label];
    for (int index = 0; index < near->count; index++) {
        const seg_link link = near->links[index];
        const int32_t other = work->places[link.node];
        if (other == NONE || work->buckets[other].turn > own->turn) {
            cost += seg_link_cost(energy, own->node, link, label, work->labels[link.node]);
        }
    }
    for (int32_t next = own->first_child; next != NONE; next = work->buckets[next].sibling) {
        const bucket *child = &work->buckets[next];
        size_t entry = 0;
        for (int at = child->scope_size - 1; at >= 0; at--) {
            const bucket *member = &work->buckets[child->scope[at]];
            entry = entry * member->label_count + member->state;
        }
        cost += child->table[entry];
    }
    return cost;
}

/* Leaves the node at its best label for those of its scope, and returns the cost. */
static double minimise(eliminator *work, bucket *own)
{
    seg_neighbours near;
    seg_find_neighbours(&work->run->energy->graph, own->node, &near);
    double least = INFINITY;
    int best = 0;
    for (int state = 0; state < own->label_count; state++) {
        set_state(work, own, state);
        const double cost = bucket_cost(work, own, &near);
        best = cost < least ? state : best;
        least = SEG_MIN(cost, least);
    }
    set_state(work, own, best);
    return least;
}

/* Fills the bucket's table, and hands it to the next of its scope to go. False if stopped. */
static bool eliminate(eliminator *work, int32_t place)
{
    bucket *own = &work->buckets[place];
    bucket *heir = nullptr;
    for (int at = 0; at < own->scope_size; at++) {
        bucket *member = &work->buckets[own->scope[at]];
        set_state(work, member, 0);
        heir = !heir || member->turn < heir->turn ? member : heir;
    }
    for (size_t entry = 0; entry < own->entries; entry++) {
        if (seg_should_stop_at(work->run, entry)) {
            return false;
        }
        own->table[entry] = minimise(work, own);
        bool carry = true;
        for (int at = 0; at < own->scope_size && carry; at++) {
            bucket *member = &work->buckets[own->scope[at]];
            carry = member->state + 1 == member->label_count;
            set_state(work, member, carry ? 0 : member->state + 1);
        }
    }
    if (heir) {
        own->sibling = heir->first_child;
        heir->first_child = place;
    }
    return true;
}

/* Offers the best labelling within `gap`, unless the tables are too large or time runs out. */
static seg_status solve_within(seg_solving *run, double gap, bool *solved)
{
    seg_context *context = run->context;
    const size_t nodes = run->energy->graph.node_count;
    const size_t most = SEG_MIN(nodes, MOST_NODES);
    eliminator work = {.run = run,
                       .buckets = seg_allocate(context, most, sizeof(bucket)),
                       .places = seg_allocate(context, nodes, sizeof(int32_t)),
                       .order = seg_allocate(context, most, sizeof(int32_t)),
                       .labels = seg_duplicate(context, run->best.labels, nodes, sizeof(uint16_t))};
    uint16_t *label_room =
        seg_allocate(context, (most + 1) * run->energy->labels, sizeof(uint16_t));
    if (!work.buckets || !work.places || !work.order || !work.labels || !label_room) {
        return SEG_NO_MEMORY;
    }
    size_t entries = 0;
    if (!fill_buckets(&work, gap, label_room) || !plan(&work, &entries)) {
        return SEG_OK;
    }
    double *tables = seg_allocate(context, entries, sizeof *tables);
    if (!tables) {
        return SEG_NO_MEMORY;
    }
    for (int32_t turn = 0; turn < work.count; turn++) {
        work.buckets[work.order[turn]].table = tables;
        tables += work.buckets[work.order[turn]].entries;
        if (!eliminate(&work, work.order[turn])) {
            return SEG_OK;
        }
    }
    for (int32_t turn = work.count - 1; turn >= 0; turn--) {
        minimise(&work, &work.buckets[work.order[turn]]);
    }
    seg_offer_labels(run, work.labels);
    /* A labelling that was left out costs more than the second. */
    seg_offer_bound(run, fmin(run->best.energy, isinf(gap) ? gap : run->slack_base + gap));
    *solved = true;
    return SEG_OK;
}

seg_status seg_run_elimination(seg_solving *run)
{
    const size_t mark = seg_arena_used(run->context->arena);
    bool solved = true;
    run->best.used[SEG_SOLVER_ELIMINATION] = false;
    for (int shrink = FIRST_SHRINK; shrink > 0 && solved && !run->best.optimal;
         shrink /= GAP_GROWTH) {
        const double whole = run->best.energy - run->slack_base + seg_rounding(run);
        solved = false;
        SEG_TRY(solve_within(run, run->slacks ? whole / shrink : INFINITY, &solved));
        seg_arena_rewind(run->context->arena, mark);
        run->best.used[SEG_SOLVER_ELIMINATION] |= solved;
    }
    return SEG_OK;
}
