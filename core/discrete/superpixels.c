/* SLIC (Achanta et al. 2012, SLIC Superpixels Compared to State-of-the-Art Superpixel Methods):
 * k-means on colour and position, from centres on a grid.
 *
 * Deviations: colours stay in the image's own bands, as it may have any number; a pixel chooses
 * among the centres of the nine cells around it; and stray pieces stay with their centre, since a
 * clique need not be connected. It is linear in the pixels. */
#include "core/discrete/superpixels.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/parallel.h"
#include "core/simd/lanes.h"

enum { ITERATIONS = 5 };
enum { ACROSS, DOWN, FIRST_BAND, MOST_FEATURES = FIRST_BAND + SEG_MAX_BANDS };

/* The difference in every band that counts as much as a cell's side. */
constexpr float compactness = 0.08F;

typedef struct {
    double sums[MOST_FEATURES];
    float means[MOST_FEATURES];
    int32_t pixels;
} centre;

typedef struct {
    const seg_field *colors;
    int size, columns, rows;
    float step; /* between neighbouring pixels, as a difference of colour */
    centre *centres;
    int32_t *owners;
} clustering;

size_t seg_superpixel_count(int width, int height, int size)
{
    return (size_t)SEG_DIVIDE_UP(width, size) * SEG_DIVIDE_UP(height, size);
}

size_t seg_superpixel_bytes(int width, int height, int size)
{
    return (seg_superpixel_count(width, height, size) + 2) * (sizeof(centre) + sizeof(int32_t)) +
           (size_t)width * height * 2 * sizeof(int32_t);
}

static void move_centres(const clustering *work)
{
    const seg_field *colors = work->colors;
    const size_t count = (size_t)work->columns * work->rows;
    memset(work->centres, 0, count * sizeof(centre));
    const float *color = colors->values;
    for (int y = 0; y < colors->height; y++) {
        for (int x = 0; x < colors->width; x++) {
            centre *owner = &work->centres[work->owners[(size_t)y * colors->width + x]];
            owner->sums[ACROSS] += (float)x * work->step;
            owner->sums[DOWN] += (float)y * work->step;
            for (int band = 0; band < colors->channels; band++) {
                owner->sums[FIRST_BAND + band] += *color++;
            }
            owner->pixels++;
        }
    }
    for (size_t index = 0; index < count; index++) {
        centre *own = &work->centres[index];
        for (int feature = 0; feature < MOST_FEATURES; feature++) {
            own->means[feature] =
                own->pixels ? (float)(own->sums[feature] / own->pixels) : INFINITY;
        }
    }
}

/* For the `count` pixels from `x` on, which share a cell and fit a vector. */
static void assign_pixels(const clustering *work, int x, int y, int count)
{
    const int bands = work->colors->channels;
    const size_t first = (size_t)y * work->colors->width + x;
    seg_floats features[MOST_FEATURES];
    features[ACROSS] = __builtin_convertvector(x + seg_lane_numbers(), seg_floats) * work->step;
    features[DOWN] = seg_broadcast((float)y * work->step);
    for (int band = 0; band < bands; band++) {
        seg_floats values = {0};
#pragma GCC unroll 4
        for (int lane = 0; lane < SEG_LANES; lane++) {
            values[lane] = work->colors->values[(first + SEG_MIN(lane, count - 1)) * bands + band];
        }
        features[FIRST_BAND + band] = values;
    }
    const int own_row = y / work->size, own_column = x / work->size;
    seg_floats least = seg_broadcast(INFINITY);
    seg_ints best = {0};
    for (int row = SEG_MAX(own_row - 1, 0); row < SEG_MIN(own_row + 2, work->rows); row++) {
        for (int column = SEG_MAX(own_column - 1, 0);
             column < SEG_MIN(own_column + 2, work->columns); column++) {
            const int32_t index = row * work->columns + column;
            seg_floats distance = {0};
            for (int feature = 0; feature < FIRST_BAND + bands; feature++) {
                const seg_floats gap = features[feature] - work->centres[index].means[feature];
                distance += gap * gap;
            }
            best ^= (best ^ index) & (distance < least);
            least = seg_minimum(distance, least);
        }
    }
    for (int lane = 0; lane < count; lane++) {
        work->owners[first + lane] = best[lane];
    }
}

static void assign_row(void *data, size_t y, [[maybe_unused]] int slot)
{
    const clustering *work = data;
    for (int left = 0; left < work->colors->width; left += work->size) {
        const int right = SEG_MIN(left + work->size, work->colors->width);
        for (int x = left; x < right; x += SEG_LANES) {
            assign_pixels(work, x, (int)y, SEG_MIN(right - x, SEG_LANES));
        }
    }
}

seg_status seg_find_superpixels(seg_context *context, const seg_field *colors, int size,
                                seg_cliques *cliques)
{
    const size_t pixels = (size_t)colors->width * colors->height;
    const size_t count = seg_superpixel_count(colors->width, colors->height, size);
    int32_t *starts = seg_allocate_zeroed(context, count + 2, sizeof *starts);
    int32_t *members = seg_allocate(context, pixels, sizeof *members);
    const size_t mark = seg_arena_used(context->arena);
    clustering work = {colors,
                       size,
                       SEG_DIVIDE_UP(colors->width, size),
                       SEG_DIVIDE_UP(colors->height, size),
                       compactness * sqrtf((float)colors->channels) / (float)size,
                       seg_allocate(context, count, sizeof(centre)),
                       seg_allocate(context, pixels, sizeof(int32_t))};
    if (!starts || !members || !work.centres || !work.owners) {
        return SEG_NO_MEMORY;
    }
    for (int y = 0; y < colors->height; y++) {
        for (int x = 0; x < colors->width; x++) {
            work.owners[(size_t)y * colors->width + x] = y / size * work.columns + x / size;
        }
    }
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        move_centres(&work);
        SEG_TRY(seg_parallel_for(context, colors->height, assign_row, &work));
    }
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        starts[work.owners[pixel] + 2]++;
    }
    for (size_t clique = 0; clique < count; clique++) {
        starts[clique + 2] += starts[clique + 1];
    }
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        members[starts[work.owners[pixel] + 1]++] = (int32_t)pixel;
    }
    seg_arena_rewind(context->arena, mark);
    cliques->count = count;
    cliques->starts = starts;
    cliques->members = members;
    return SEG_OK;
}
