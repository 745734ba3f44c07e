#include "core/crf/chains.h"

#include <string.h>

#include "core/crf/sweep.h"

enum { HEADS_AHEAD = 8 }; /* chains to prefetch */

static void find_neighbours(void *data, size_t direction, [[maybe_unused]] int slot)
{
    const seg_chaining *work = data;
    SEG_PICK_VARIANT(seg_vertex_table_kernels)
        ->find_neighbours(work->table, work->embedding->low_steps[direction],
                          work->embedding->high_steps[direction], work->neighbours[direction]);
}

static void chain_direction(void *data, size_t direction, int slot)
{
    seg_chaining *work = data;
    const uint32_t vertices = work->lattice->vertices, *next = work->neighbours[direction];
    uint32_t *heads = work->scratch[slot].heads;
    bool *follows = work->scratch[slot].follows + 1; /* SEG_NO_VERTEX lands before the first */
    memset(follows, 0, vertices);
    for (uint32_t vertex = 0; vertex < vertices; vertex++) {
        follows[(int32_t)next[vertex]] = true;
    }
    size_t head_count = 0, followers = 0;
    for (uint32_t vertex = 0; vertex < vertices; vertex++) {
        heads[head_count] = vertex;
        head_count += !follows[vertex] & (next[vertex] != SEG_NO_VERTEX);
        followers += follows[vertex];
    }

    seg_chains chains = work->lattice->chains[direction];
    chains.steps = work->steps + atomic_fetch_add(&work->claimed_steps, head_count + followers);
    uint32_t count = 0;
    chains.breaks[0] = 0;
    for (size_t head = 0; head < head_count; head++) {
        __builtin_prefetch(&next[next[heads[SEG_MIN(head + HEADS_AHEAD, head_count - 1)]]]);
        for (uint32_t vertex = heads[head]; vertex != SEG_NO_VERTEX; vertex = next[vertex]) {
            chains.steps[count++] = vertex * 2 + (next[vertex] != SEG_NO_VERTEX);
        }
        if (count - chains.breaks[chains.pieces] >= SEG_PIECE_STEPS || head + 1 == head_count) {
            chains.breaks[++chains.pieces] = count;
        }
    }
    work->lattice->chains[direction] = chains;
}

seg_status seg_chain_vertices(seg_context *context, seg_chaining *work)
{
    SEG_TRY(seg_sweep(context, work->lattice->corners, find_neighbours, work));
    return seg_sweep(context, work->lattice->corners, chain_direction, work);
}
