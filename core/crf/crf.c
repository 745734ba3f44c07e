/* Krähenbühl and Koltun, "Efficient inference in fully connected CRFs with Gaussian edge
 * potentials", 2011. Each iteration filters Q with every kernel, and updates all pixels at once.
 *
 * It deviates in four ways. Unaries and Q are stored as halves. A narrow spatial kernel is a
 * separable blur. A label whose Q is negligible throughout a block of pixels counts as 0 there. And
 * a block that one label leads by far skips some iterations. So after the first iteration the cost
 * follows the pixels and labels in contention. Time and memory are linear in the pixels. */
#include "core/crf/crf.h"

#include <math.h>
#include <string.h>

#include "core/crf/mean_field.h"
#include "core/crf/problem.h"
#include "core/crf/sweep.h"

/* The most, in logits, by which a label's message may fall short for being absent from blocks. */
constexpr float message_tolerance = 0.03F;
/* A generous guess at how much of the kernels' weight one iteration moves between two labels. */
constexpr float drift_share = 0.2F;
/* A label that comes close to winning nowhere may fall short by ten times as much. */
constexpr float contention_margin = 2.3F;
constexpr float no_cutoff = 20; /* past the smallest half */

struct seg_crf_filters {
    seg_grid grid;
    int count;
    struct {
        seg_lattice lattice;
        seg_stencil stencil;
    } of[SEG_CRF_MAX_KERNELS];
};

static seg_status build_filters(seg_context *context, const seg_crf *crf, bool weightless_too,
                                const seg_crf_filters **built)
{
    seg_crf_filters *filters = seg_allocate_zeroed(context, 1, sizeof *filters);
    if (!filters) {
        return SEG_NO_MEMORY;
    }
    filters->grid = seg_crf_grid(crf);
    filters->count = crf->kernel_count;
    for (int index = 0; index < crf->kernel_count; index++) {
        const seg_crf_kernel *kernel = &crf->kernels[index];
        if (seg_stencil_suits(kernel, &filters->grid)) {
            SEG_TRY(
                seg_stencil_build(context, &filters->grid, kernel, &filters->of[index].stencil));
        } else if (weightless_too || kernel->weight != 0) {
            SEG_TRY(
                seg_lattice_build(context, &filters->grid, kernel, &filters->of[index].lattice));
        }
    }
    *built = filters;
    return SEG_OK;
}

seg_status seg_crf_build_filters(seg_context *context, const seg_crf *crf,
                                 const seg_crf_filters **filters)
{
    SEG_TRY(seg_crf_check_features(context, crf));
    return build_filters(context, crf, true, filters);
}

/* Returns the largest gain. */
static float set_gains(const seg_crf_kernel *kernel, int classes, seg_pairwise_term *term)
{
    float largest = 0;
    for (int index = 0; index < (term->mixes_labels ? classes * classes : classes); index++) {
        float cost = kernel->compatibility == SEG_COMPATIBILITY_POTTS ? -1 : kernel->costs[index];
        if (term->mixes_labels) {
            cost = (cost + kernel->costs[index % classes * classes + index / classes]) / 2;
        }
        term->gains[index] = -kernel->weight * cost;
        largest = fmaxf(largest, fabsf(term->gains[index]));
    }
    return largest;
}

static seg_status add_terms(seg_context *context, seg_mean_field *field)
{
    const seg_crf *crf = field->crf;
    const seg_crf_filters *filters = crf->filters;
    if (!filters) {
        SEG_TRY(build_filters(context, crf, false, &filters));
    }
    const seg_grid *grid = field->grid, *built = &filters->grid;
    if (filters->count != crf->kernel_count || built->width != grid->width ||
        built->height != grid->height || built->blocks != grid->blocks ||
        built->lanes != grid->lanes) {
        return seg_fail(context, SEG_INVALID, "the filters were built for another CRF");
    }
    const size_t classes = field->classes;
    float strength = 0;
    for (int index = 0; index < crf->kernel_count; index++) {
        const seg_crf_kernel *kernel = &crf->kernels[index];
        if (kernel->weight == 0) {
            continue;
        }
        seg_pairwise_term *term = &field->terms[field->term_count++];
        term->mixes_labels = kernel->compatibility == SEG_COMPATIBILITY_MATRIX;
        term->gains =
            seg_allocate(context, term->mixes_labels ? classes * classes : classes, sizeof(float));
        if (filters->of[index].stencil.grid) {
            term->cursors =
                seg_stencil_cursors(context, &filters->of[index].stencil, field->classes);
        } else {
            term->lattice = &filters->of[index].lattice;
            term->values = seg_lattice_values_create(context, term->lattice, field->classes);
        }
        if (!term->gains || !(term->cursors || term->values)) {
            return SEG_NO_MEMORY;
        }
        const float gain = set_gains(kernel, field->classes, term);
        strength += kernel->normalization == SEG_NORMALIZE_NONE ? INFINITY : gain;
    }
    field->drift = strength * drift_share;
    /* The second bound keeps many small labels from adding up. */
    field->cutoff =
        fminf(logf(fmaxf(strength / message_tolerance, 8.F * (float)classes + 64)), no_cutoff);
    return SEG_OK;
}

static seg_status allocate_beliefs(seg_context *context, const seg_mean_field *field,
                                   seg_beliefs *beliefs)
{
    const size_t blocks = field->grid->blocks;
    /* Less than a block's room goes unused in each claim, except in each thread's last. */
    const size_t claims = blocks / (SEG_CLAIMED_BLOCKS - 1) + seg_pool_slots(context->pool);
    beliefs->words = SEG_DIVIDE_UP(field->classes, SEG_SET_BITS);
    beliefs->present = seg_allocate(context, blocks, beliefs->words * sizeof(uint64_t));
    beliefs->shares = seg_allocate(context, blocks, sizeof *beliefs->shares);
    beliefs->storage = seg_allocate(context, claims * SEG_CLAIMED_BLOCKS * field->grid->lanes,
                                    field->classes * sizeof(uint16_t));
    return beliefs->present && beliefs->shares && beliefs->storage ? SEG_OK : SEG_NO_MEMORY;
}

static seg_status allocate_scratch(seg_context *context, seg_mean_field *field)
{
    const int slots = seg_pool_slots(context->pool);
    const size_t floats = (size_t)field->classes * field->grid->lanes;
    field->scratch = seg_allocate_zeroed(context, slots, sizeof *field->scratch);
    for (int slot = 0; field->scratch && slot < slots; slot++) {
        seg_mean_field_scratch *scratch = &field->scratch[slot];
        scratch->logits = seg_allocate(context, 3 * floats, sizeof(float));
        if (!scratch->logits) {
            return SEG_NO_MEMORY;
        }
        scratch->messages = scratch->logits + floats;
        scratch->filtered = scratch->messages + floats;
    }
    field->claimed = seg_allocate_zeroed(context, 1, sizeof *field->claimed);
    return field->scratch && field->claimed ? SEG_OK : SEG_NO_MEMORY;
}

static seg_status allocate_bounds(seg_context *context, seg_mean_field *field)
{
    for (int index = 0; index < field->crf->kernel_count; index++) {
        const seg_crf_kernel *kernel = &field->crf->kernels[index];
        if (kernel->compatibility != SEG_COMPATIBILITY_POTTS || kernel->weight < 0) {
            return SEG_OK;
        }
    }
    const size_t blocks = field->grid->blocks;
    field->message_sums = seg_allocate(context, blocks, field->grid->lanes * sizeof(float));
    field->watched = seg_allocate(context, blocks, field->beliefs.words * sizeof(uint64_t));
    field->rests = seg_allocate(context, blocks, 1);
    return field->message_sums && field->watched && field->rests ? SEG_OK : SEG_NO_MEMORY;
}

static seg_status read_tiles(seg_context *context, seg_mean_field *field, const seg_scores *scores,
                             seg_task *task)
{
    static const char *const names[] = {"probabilities", "logits", "energies", "mask"};
    const size_t mark = seg_arena_used(context->arena);
    field->readers = seg_readers_create(context, field->grid, scores);
    if (!field->readers) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(seg_sweep(context, field->grid->tiles, task, field));
    SEG_TRY(seg_readers_check(context, field->readers, names[scores->kind]));
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}

/* Makes the beliefs just written the current ones, and spreads them over the lattices. */
static seg_status spread_beliefs(seg_context *context, seg_mean_field *field)
{
    const seg_beliefs written = field->next_beliefs;
    field->next_beliefs = field->beliefs;
    field->beliefs = written;
    *field->claimed = 0;
    uint64_t present[SEG_MAX_SET_WORDS] = {0};
    for (int slot = 0; slot < seg_pool_slots(context->pool); slot++) {
        field->scratch[slot].room = 0;
        for (int word = 0; word < SEG_MAX_SET_WORDS; word++) {
            present[word] |= field->scratch[slot].contenders[word];
            field->scratch[slot].contenders[word] = 0;
        }
    }
    for (int index = 0; index < field->term_count; index++) {
        const seg_pairwise_term *term = &field->terms[index];
        if (term->lattice) {
            SEG_TRY(seg_lattice_spread(context, term->lattice, &written, present, term->values));
        }
    }
    return SEG_OK;
}

static seg_status iterate(seg_context *context, seg_mean_field *field)
{
    SEG_TRY(spread_beliefs(context, field));
    SEG_TRY(seg_sweep(context, field->grid->tiles, SEG_PICK_VARIANT(seg_update_kernels)->update,
                      field));
    field->bounded = field->watched != nullptr;
    return SEG_OK;
}

static seg_status infer(seg_context *context, seg_mean_field *field)
{
    const seg_crf *crf = field->crf;
    const seg_score_kernels *kernels = SEG_PICK_VARIANT(seg_score_kernels);
    field->last = crf->iterations <= 0;
    if (field->last) {
        return read_tiles(context, field, &crf->scores, kernels->read_scores);
    }

    SEG_TRY(add_terms(context, field));
    SEG_TRY(allocate_beliefs(context, field, &field->next_beliefs));
    if (crf->iterations > 1) {
        SEG_TRY(allocate_beliefs(context, field, &field->beliefs));
        SEG_TRY(allocate_bounds(context, field));
    }
    field->unaries = seg_allocate(context, field->grid->blocks * field->grid->lanes,
                                  field->classes * sizeof(uint16_t));
    if (!field->unaries) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(read_tiles(context, field, &crf->scores, kernels->read_scores));
    if (crf->start) {
        SEG_TRY(read_tiles(context, field, crf->start, kernels->read_start));
    }
    field->contention = field->cutoff - contention_margin;
    for (int iteration = 1; iteration <= crf->iterations; iteration++) {
        field->last = iteration == crf->iterations;
        SEG_TRY(iterate(context, field));
    }
    return SEG_OK;
}

static seg_status diverge(seg_context *context, seg_mean_field *field)
{
    const seg_score_kernels *kernels = SEG_PICK_VARIANT(seg_score_kernels);
    SEG_TRY(add_terms(context, field));
    SEG_TRY(allocate_beliefs(context, field, &field->next_beliefs));
    field->cutoff = no_cutoff;
    field->divergences = seg_allocate(context, field->grid->tiles, sizeof(double));
    if (!field->divergences) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(read_tiles(context, field, field->crf->start, kernels->read_start));
    SEG_TRY(spread_beliefs(context, field));
    SEG_TRY(read_tiles(context, field, &field->crf->scores, kernels->diverge));
    for (size_t tile = 0; tile < field->grid->tiles; tile++) {
        *field->divergence += field->divergences[tile];
    }
    return SEG_OK;
}

static seg_status run(seg_context *context, seg_mean_field field,
                      seg_status (*work)(seg_context *context, seg_mean_field *field))
{
    SEG_TRY(seg_crf_check(context, field.crf));
    const size_t mark = seg_arena_used(context->arena);
    const seg_grid grid = seg_crf_grid(field.crf);
    field.grid = &grid;
    field.classes = seg_score_classes(&field.crf->scores);
    field.contention = no_cutoff;
    seg_status status = allocate_scratch(context, &field);
    if (status == SEG_OK) {
        status = work(context, &field);
    }
    seg_arena_rewind(context->arena, mark);
    return status;
}

seg_status seg_crf_infer(seg_context *context, const seg_crf *crf, const seg_crf_result *result)
{
    return run(context, (seg_mean_field){.crf = crf, .result = result}, infer);
}

seg_status seg_crf_divergence(seg_context *context, const seg_crf *crf, double *divergence)
{
    if (!crf->start) {
        return seg_fail(context, SEG_INVALID, "the divergence needs a start");
    }
    *divergence = 0;
    return run(context, (seg_mean_field){.crf = crf, .divergence = divergence}, diverge);
}
