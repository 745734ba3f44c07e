/* One iteration's update of each block, doing only the labels and blocks that can change. */
#include "core/crf/messages.h"

enum { LONGEST_REST = 8 };

constexpr float confidence_cutoff = 9;
constexpr float watched_message = 0.25F;
constexpr float sum_rounding = 1.004F; /* for Q and the links' totals in 16 bits */

/* The labels of a block whose logits are complete. */
typedef struct {
    uint8_t labels[SEG_MAX_CLASSES + 1];
    int count;
    seg_floats best, message_sum;
} candidates;

/* Takes in the `count` labels that are listed after the others. */
static inline void add_candidates(const place *at, candidates *tried, int count)
{
    seg_floats *messages = (seg_floats *)at->field->scratch[at->slot].messages + tried->count;
    const uint8_t *labels = tried->labels + tried->count;
    gather_messages(at, labels, count, messages);
    seg_floats best = tried->best, sum = tried->message_sum;
    for (int index = 0; index < count; index++) {
        best = seg_maximum(best, at->logits[labels[index]] += messages[index]);
        sum += messages[index];
    }
    tried->best = best;
    tried->message_sum = sum;
    tried->count += count;
}

static inline seg_floats messages_left(const place *at, const candidates *tried)
{
    return seg_load(at->field->message_sums + at->block * SEG_LANES) * sum_rounding -
           tried->message_sum;
}

/* Tries the watched labels, then any other that would come within `cutoff` of the best if it had
 * all the messages that are left. */
static inline void try_likely_labels(const place *at, float cutoff, candidates *tried)
{
    const seg_mean_field *field = at->field;
    const int words = field->beliefs.words;
    const uint64_t *watched = field->watched + at->block * words;
    add_candidates(at, tried, seg_set_list(watched, words, tried->labels));
    if (tried->count == field->classes) {
        return;
    }

    const seg_floats floor = tried->best - cutoff - messages_left(at, tried);
    uint64_t others[SEG_MAX_SET_WORDS];
    for (int word = 0; word < words; word++) {
        uint64_t bits = 0;
        for (int label = SEG_MIN(field->classes, (word + 1) * SEG_SET_BITS) - 1;
             label >= word * SEG_SET_BITS; label--) {
            bits = 2 * bits + reaches(at, at->logits[label], floor);
        }
        others[word] = bits & ~watched[word];
    }
    const int count = seg_set_list(others, words, tried->labels + tried->count);
    if (count > 0) {
        add_candidates(at, tried, count);
    }
}

/* For how many iterations a block that only `leader` is present in can go without an update. */
static inline int rest_of(const place *at, const candidates *tried, int leader)
{
    const seg_mean_field *field = at->field;
    const seg_floats left = messages_left(at, tried);
    for (int index = 0; index < tried->count; index++) {
        at->logits[tried->labels[index]] -= left;
    }
    at->logits[leader] = seg_broadcast(-INFINITY);
    seg_floats rival = at->logits[0];
    for (int label = 1; label < field->classes; label++) {
        rival = seg_maximum(rival, at->logits[label]);
    }
    const seg_floats excess = tried->best - field->cutoff - (rival + left);
    int rest = 0;
    for (int step = 1; step <= LONGEST_REST; step++) {
        rest += !reaches(at, seg_broadcast((float)step * field->drift), excess);
    }
    return rest;
}

/* Records what lets the next iterations do less. `kept` of the labels tried are present. */
static inline void remember(const place *at, const candidates *tried, int kept)
{
    const seg_mean_field *field = at->field;
    const int words = field->beliefs.words;
    const uint64_t *present = field->next_beliefs.present + at->block * words;
    uint64_t *watched = field->watched + at->block * words;
    for (int word = 0; word < words; word++) {
        watched[word] = present[word];
    }
    if (kept < tried->count) {
        add_reaching(at, tried->labels, tried->count,
                     (const seg_floats *)field->scratch[at->slot].messages, false,
                     seg_broadcast(watched_message), watched);
    }
    if (!field->bounded) {
        seg_store(field->message_sums + at->block * SEG_LANES, tried->message_sum);
    }
    const int leader = seg_set_only(present, words);
    field->rests[at->block] = leader >= 0 ? rest_of(at, tried, leader) : 0;
}

static inline bool is_resting(const seg_mean_field *field, size_t block)
{
    return field->bounded && field->rests[block] > 0 &&
           !(field->last && (field->result->confidence || field->result->marginals));
}

static inline void rest_block(const place *at)
{
    const seg_mean_field *field = at->field;
    const int words = field->beliefs.words;
    const uint64_t *present = field->beliefs.present + at->block * words;
    const uint8_t leader[] = {seg_set_only(present, words)};
    if (field->last) {
        at->logits[*leader] = (seg_floats){0};
        write_result(at, leader, 1, (seg_floats){0});
        return;
    }
    field->rests[at->block]--;
    seg_set_add_if(field->scratch[at->slot].contenders, *leader, true);
    store_beliefs(at, present, leader, 1, (seg_floats){0});
}

static inline void prefetch_block(const seg_mean_field *field, size_t block)
{
    const size_t halves = (size_t)field->classes * SEG_LANES;
    seg_prefetch(field->unaries + block * halves, halves * sizeof(uint16_t));
    if (field->bounded) {
        __builtin_prefetch(field->message_sums + block * SEG_LANES);
        __builtin_prefetch(field->watched + block * field->beliefs.words);
    }
    for (int index = 0; index < field->term_count; index++) {
        if (field->terms[index].lattice) {
            seg_lattice_prefetch(field->terms[index].lattice, block, SEG_LANES);
        }
    }
}

static inline void update_block(const place *at)
{
    const seg_mean_field *field = at->field;
    const int classes = field->classes;
    const uint16_t *unaries = field->unaries + at->block * classes * SEG_LANES;
    for (ptrdiff_t label = 0; label < classes; label++) {
        at->logits[label] = seg_load_halves(unaries + label * SEG_LANES);
    }

    candidates tried;
    tried.count = 0;
    tried.best = seg_broadcast(-INFINITY);
    tried.message_sum = (seg_floats){0};
    if (field->bounded && !(field->last && field->result->marginals)) {
        const float last_cutoff = field->result->confidence ? confidence_cutoff : 0;
        try_likely_labels(at, field->last ? last_cutoff : field->cutoff, &tried);
    } else {
        list_all(classes, tried.labels);
        add_candidates(at, &tried, classes);
    }
    if (field->last) {
        write_result(at, tried.labels, tried.count, tried.best);
        return;
    }
    const int kept = write_beliefs(at, tried.labels, tried.count, tried.best);
    if (field->watched) {
        remember(at, &tried, kept);
    }
}

static void update(void *data, size_t index, int slot)
{
    const seg_mean_field *field = data;
    const seg_tile tile = seg_grid_tile(field->grid, index);
    for (int row = tile.top; row < tile.bottom; row++) {
        start_row(field, slot, tile.left, row);
        for (int column = tile.left; column < tile.right; column++) {
            const place at = place_at(field, slot, column, row, tile.z);
            const size_t below = at.block + field->grid->columns;
            if (row + 1 < tile.bottom && !is_resting(field, below)) {
                prefetch_block(field, below);
            }
            if (is_resting(field, at.block)) {
                rest_block(&at);
            } else {
                update_block(&at);
            }
        }
    }
}

const seg_update_kernels SEG_VARIANT(seg_update_kernels) = {SEG_LANES, update};
