/* The passes that read scores. */
#include "core/crf/messages.h"

constexpr float least_probability = 1e-5F;
constexpr float lowest_unary = -60000; /* that a half holds */

/* Sets the logits from the strip that the slot's reader holds, and returns the best. */
static inline seg_floats load_scores(const place *at, const seg_tile *tile)
{
    const seg_reader *reader = &at->field->readers[at->slot];
    const float *strip =
        reader->strip + (ptrdiff_t)(at->column - tile->left) * reader->grid->block_width;
    const bool logarithmic = reader->view.kind == SEG_LOGITS || reader->view.kind == SEG_ENERGIES;
    const int classes = at->field->classes, channels = reader->channels;
    const ptrdiff_t plane = reader->plane, quad_stride = reader->quad_stride;
    seg_floats best = seg_broadcast(-INFINITY);
    for (int label = 0; label < classes; label++) {
        seg_floats score = seg_load_quads(strip + (channels > 1 ? label * plane : 0), quad_stride);
        if (channels == 1 && label == 0) {
            score = logarithmic ? (seg_floats){0} : 1 - score;
        }
        if (!logarithmic) {
            score = seg_log(seg_maximum(score, seg_broadcast(least_probability)));
        }
        at->logits[label] = score;
        best = seg_maximum(best, score);
    }
    return best;
}

static inline seg_floats add_bias(const place *at)
{
    seg_floats best = seg_broadcast(-INFINITY);
    for (int label = 0; label < at->field->classes; label++) {
        at->logits[label] += at->field->crf->bias[label];
        best = seg_maximum(best, at->logits[label]);
    }
    return best;
}

static void read_scores(void *data, size_t index, int slot)
{
    const seg_mean_field *field = data;
    const seg_tile tile = seg_grid_tile(field->grid, index);
    const int classes = field->classes;
    uint8_t labels[SEG_MAX_CLASSES];
    list_all(classes, labels);
    for (int row = tile.top; row < tile.bottom; row++) {
        SEG_VARIANT(seg_reader_kernels).read_strip(&field->readers[slot], &tile, row);
        for (int column = tile.left; column < tile.right; column++) {
            const place at = place_at(field, slot, column, row, tile.z);
            seg_floats best = load_scores(&at, &tile);
            if (field->result->score_labels) {
                write_best_labels(&at, labels, classes, best, field->result->score_labels);
            }
            if (field->crf->bias) {
                best = add_bias(&at);
            }
            if (field->last) {
                write_result(&at, labels, classes, best);
                continue;
            }
            uint16_t *unaries = field->unaries + at.block * classes * SEG_LANES;
            for (ptrdiff_t label = 0; label < classes; label++) {
                seg_store_halves(unaries + label * SEG_LANES,
                                 seg_maximum(at.logits[label] - best, seg_broadcast(lowest_unary)));
            }
            if (!field->crf->start) {
                write_beliefs(&at, labels, classes, best);
            }
        }
    }
}

static void read_start(void *data, size_t index, int slot)
{
    const seg_mean_field *field = data;
    const seg_tile tile = seg_grid_tile(field->grid, index);
    uint8_t labels[SEG_MAX_CLASSES];
    list_all(field->classes, labels);
    for (int row = tile.top; row < tile.bottom; row++) {
        SEG_VARIANT(seg_reader_kernels).read_strip(&field->readers[slot], &tile, row);
        for (int column = tile.left; column < tile.right; column++) {
            const place at = place_at(field, slot, column, row, tile.z);
            write_beliefs(&at, labels, field->classes, load_scores(&at, &tile));
        }
    }
}

static void diverge(void *data, size_t index, int slot)
{
    const seg_mean_field *field = data;
    const seg_beliefs *beliefs = &field->beliefs;
    const seg_tile tile = seg_grid_tile(field->grid, index);
    seg_floats *messages = (seg_floats *)field->scratch[slot].messages;
    uint8_t labels[SEG_MAX_CLASSES];
    list_all(field->classes, labels);
    double divergence = 0;
    for (int row = tile.top; row < tile.bottom; row++) {
        SEG_VARIANT(seg_reader_kernels).read_strip(&field->readers[slot], &tile, row);
        start_row(field, slot, tile.left, row);
        for (int column = tile.left; column < tile.right; column++) {
            const place at = place_at(field, slot, column, row, tile.z);
            load_scores(&at, &tile);
            if (field->crf->bias) {
                add_bias(&at);
            }
            gather_messages(&at, labels, field->classes, messages);
            const uint16_t *shares = beliefs->shares[at.block];
            seg_floats sum = {0};
            for (int label = 0; label < field->classes; label++) {
                if (seg_set_has(beliefs->present + at.block * beliefs->words, label)) {
                    const seg_floats share = seg_load_halves(shares);
                    shares += SEG_LANES;
                    sum += share * (seg_log(seg_maximum(share, seg_broadcast(0x1p-100F))) -
                                    at.logits[label] - messages[label]);
                }
            }
            divergence += seg_sum_lanes(seg_keep_lanes(sum, at.inside));
        }
    }
    field->divergences[index] = divergence;
}

const seg_score_kernels SEG_VARIANT(seg_score_kernels) = {read_scores, read_start, diverge};
