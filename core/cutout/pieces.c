/* The connectivity prior of Vicente, Kolmogorov and Rother 2008: no labelling is allowed whose
 * foreground is not 4-connected. That problem is NP-hard. Its decomposition has two subproblems, a
 * graph cut and shortest paths; the deviation is to solve each once, in that order, which gives a
 * connected answer but no lower bound. Prices are bytes, so Dijkstra's queue is a ring of buckets
 * (Dial 1969) and the cost is linear in the cells. */
#include "core/cutout/pieces.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/cutout/hints.h"

enum { BUCKETS = UINT8_MAX + 1, NO_CELL = -1, CANCEL_INTERVAL = 1 << 20 };
enum { UNSEEN, FROM_LEFT, FROM_RIGHT, FROM_ABOVE, FROM_BELOW };

/* An unmarked piece is worth a bridge over clear background of an eighth of its diameter. */
constexpr float WORTH_OF_DIAMETER = SEG_BACKGROUND_PRICE / 8.F;

typedef struct {
    int32_t area;
    bool marked, kept;
} piece;

typedef struct {
    const seg_graph *grid;
    int32_t *piece_of; /* each cell; piece 0 is the background */
    piece *pieces;
    int32_t count;
    int32_t *links; /* one for each cell: the flood's queue, then the buckets' lists */
} piece_map;

size_t seg_pieces_memory(size_t cells)
{
    return cells * (2 * sizeof(int32_t) + sizeof(piece) / 2 + 1) + SEG_MEBIBYTE;
}

static void flood(piece_map *map, const uint8_t *labels, const uint8_t *marks, int32_t seed)
{
    const int32_t number = map->count++;
    piece found = {.area = 1};
    map->links[0] = seed;
    map->piece_of[seed] = number;
    for (int32_t next = 0; next < found.area; next++) {
        const int32_t cell = map->links[next];
        found.marked |= marks[cell] == SEG_FOREGROUND;
        seg_neighbours neighbours;
        seg_find_neighbours(map->grid, cell, &neighbours);
        for (int index = 0; index < neighbours.count; index++) {
            const int32_t other = neighbours.links[index].node;
            if (labels[other] && !map->piece_of[other]) {
                map->piece_of[other] = number;
                map->links[found.area++] = other;
            }
        }
    }
    map->pieces[number] = found;
}

static seg_status find_pieces(seg_context *context, const seg_graph *grid, const uint8_t *labels,
                              const uint8_t *marks, piece_map *map)
{
    const size_t cells = grid->node_count;
    *map = (piece_map){.grid = grid,
                       .piece_of = seg_allocate_zeroed(context, cells, sizeof(int32_t)),
                       .pieces = seg_allocate(context, cells / 2 + 2, sizeof(piece)),
                       .count = 1,
                       .links = seg_allocate(context, cells, sizeof(int32_t))};
    if (!map->piece_of || !map->pieces || !map->links) {
        return SEG_NO_MEMORY;
    }
    map->pieces[0] = (piece){0};
    for (size_t cell = 0; cell < cells; cell++) {
        if (labels[cell] && !map->piece_of[cell]) {
            flood(map, labels, marks, (int32_t)cell);
        }
    }
    return SEG_OK;
}

static void label_kept_pieces(const piece_map *map, uint8_t *labels)
{
    for (size_t cell = 0; cell < map->grid->node_count; cell++) {
        const piece *own = &map->pieces[map->piece_of[cell]];
        labels[cell] = own->kept || own->marked;
    }
}

seg_status seg_drop_small_pieces(seg_context *context, const seg_graph *grid, const uint8_t *marks,
                                 float share, uint8_t *labels)
{
    const size_t mark = seg_arena_used(context->arena);
    piece_map map;
    SEG_TRY(find_pieces(context, grid, labels, marks, &map));
    int32_t largest = 0;
    for (int32_t number = 1; number < map.count; number++) {
        largest = SEG_MAX(largest, map.pieces[number].area);
    }
    for (int32_t number = 1; number < map.count; number++) {
        map.pieces[number].kept = (float)map.pieces[number].area >= share * (float)largest;
    }
    label_kept_pieces(&map, labels);
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}

static float worth(const piece *candidate)
{
    return candidate->marked ? INFINITY : WORTH_OF_DIAMETER * sqrtf((float)candidate->area);
}

/* The tree of shortest paths from the main piece. */
typedef struct {
    piece_map map;
    int32_t main;
    uint8_t *arrivals;    /* how the search came to each cell */
    int32_t marked_left;  /* pieces that must still be reached */
    float unmarked_worth; /* the most that any other piece is worth */
} path_search;

static uint8_t arrival(int32_t from, int32_t to, int width)
{
    if (abs(to - from) == width) {
        return from < to ? FROM_ABOVE : FROM_BELOW;
    }
    return from < to ? FROM_LEFT : FROM_RIGHT;
}

static void build_bridge(path_search *search, int32_t cell)
{
    piece_map *map = &search->map;
    const int32_t steps[] = {[FROM_LEFT] = -1,
                             [FROM_RIGHT] = 1,
                             [FROM_ABOVE] = -map->grid->width,
                             [FROM_BELOW] = map->grid->width};
    /* Cells on a bridge join the main piece, so that no path is walked twice. */
    for (; map->piece_of[cell] != search->main; cell += steps[search->arrivals[cell]]) {
        piece *crossed = &map->pieces[map->piece_of[cell]];
        search->marked_left -= crossed->marked && !crossed->kept;
        crossed->kept = map->piece_of[cell] != 0;
        map->piece_of[cell] = search->main;
    }
}

static seg_status search_paths(seg_context *context, path_search *search, const uint8_t *prices,
                               int32_t seed)
{
    piece_map *map = &search->map;
    int32_t buckets[BUCKETS];
    memset(buckets, NO_CELL, sizeof buckets);
    buckets[0] = seed;
    map->links[seed] = NO_CELL;
    search->arrivals[seed] = FROM_LEFT;
    size_t distance = 0;
    for (size_t queued = 1, done = 0; done < queued; done++) {
        while (buckets[distance % BUCKETS] == NO_CELL) {
            distance++;
        }
        if (!search->marked_left && (float)distance > search->unmarked_worth) {
            break;
        }
        if (done % CANCEL_INTERVAL == 0) {
            SEG_TRY(seg_check_cancel(context));
        }
        const int32_t cell = buckets[distance % BUCKETS];
        buckets[distance % BUCKETS] = map->links[cell];
        const piece *reached = &map->pieces[map->piece_of[cell]];
        if (map->piece_of[cell] && !reached->kept && worth(reached) >= (float)distance) {
            build_bridge(search, cell);
        }
        seg_neighbours neighbours;
        seg_find_neighbours(map->grid, cell, &neighbours);
        for (int index = 0; index < neighbours.count; index++) {
            const int32_t other = neighbours.links[index].node;
            if (search->arrivals[other] == UNSEEN &&
                (map->piece_of[other] || prices[other] != SEG_IMPASSABLE)) {
                const size_t bucket =
                    (distance + (map->piece_of[other] ? 0 : prices[other])) % BUCKETS;
                search->arrivals[other] = arrival(cell, other, map->grid->width);
                map->links[other] = buckets[bucket];
                buckets[bucket] = other;
                queued++;
            }
        }
    }
    return SEG_OK;
}

/* The largest piece with a mark, or else the largest of all. */
static void choose_main_piece(path_search *search)
{
    piece *pieces = search->map.pieces;
    for (int32_t number = 1; number < search->map.count; number++) {
        const piece *best = &pieces[search->main];
        if (pieces[number].marked == best->marked ? pieces[number].area > best->area
                                                  : pieces[number].marked) {
            search->main = number;
        }
    }
    pieces[search->main].kept = true;
    for (int32_t number = 1; number < search->map.count; number++) {
        if (number != search->main && pieces[number].marked) {
            search->marked_left++;
        } else if (number != search->main) {
            search->unmarked_worth = fmaxf(search->unmarked_worth, worth(&pieces[number]));
        }
    }
}

seg_status seg_connect_pieces(seg_context *context, int width, int height, const uint8_t *marks,
                              const uint8_t *prices, uint8_t *labels)
{
    const size_t mark = seg_arena_used(context->arena);
    const seg_graph grid = seg_grid_graph(width, height, 4);
    path_search search = {0};
    SEG_TRY(find_pieces(context, &grid, labels, marks, &search.map));
    if (search.map.count > 2) {
        search.arrivals = seg_allocate_zeroed(context, grid.node_count, 1);
        if (!search.arrivals) {
            return SEG_NO_MEMORY;
        }
        choose_main_piece(&search);
        int32_t seed = 0;
        while (search.map.piece_of[seed] != search.main) {
            seed++;
        }
        SEG_TRY(search_paths(context, &search, prices, seed));
        label_kept_pieces(&search.map, labels);
    }
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}
