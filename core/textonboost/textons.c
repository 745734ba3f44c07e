/* Textons (Malik, Belongie, Leung and Shi 2001): k-means on standardised filter responses.
 * Cost: filters x textons for each site. */
#include "core/textonboost/textons.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/textonboost/texture_kernels.h"

enum { TEXTONS = 64, VISITS = 64, ROWS_PER_VISIT = 16, POINTS_PER_ROW = 32, LLOYD_STEPS = 12 };
enum { POINTS = VISITS * ROWS_PER_VISIT * POINTS_PER_ROW };

/* From standard deviations to bytes. */
constexpr float color_middle = 128;
constexpr float color_gain = 40;
constexpr float texture_gain = 127;

typedef struct {
    const seg_textonboost_training *training;
    int bands;
    float *points; /* filters x POINTS */
} collection;

typedef struct {
    const seg_textons *textons;
    seg_filtering filtering;
    seg_texture_maps maps;
    uint8_t *nearest; /* a row for each slot */
    float *strengths; /* filters x cells across, for each slot */
} mapping;

/* Visits are spread evenly over the images, and return to them when they are few. */
static seg_status collect_points(seg_context *context, void *data, size_t visit)
{
    const collection *job = data;
    const seg_samples *samples = job->training->samples;
    seg_random random = seg_random_stream(job->training->seed, visit);
    seg_sample sample;
    seg_filtering filtering;
    SEG_TRY(samples->load(context, samples->data, visit * samples->count / VISITS, &sample));
    SEG_TRY(seg_start_filtering(context, &sample.image, job->bands, &filtering));
    float *point = job->points + visit * ROWS_PER_VISIT * POINTS_PER_ROW;
    for (int row = 0; row < ROWS_PER_VISIT; row++) {
        const float *responses =
            seg_filter_row(&filtering, (int)seg_random_below(&random, filtering.height), 0);
        for (int i = 0; i < POINTS_PER_ROW; i++, point++) {
            const size_t site = seg_random_below(&random, filtering.width);
            for (size_t filter = 0; filter < (size_t)seg_filter_count(job->bands); filter++) {
                const float response = responses[filter * filtering.stride + site];
                point[filter * POINTS] = isfinite(response) ? response : 0;
            }
        }
    }
    return SEG_OK;
}

/* The deviation below which a filter's responses are only rounding error. */
static double rounding_error(const float *brightnesses)
{
    const double relative_error = 1e-6;
    double mean = 0;
    for (int i = 0; i < POINTS; i++) {
        mean += fabs((double)brightnesses[i]) / POINTS;
    }
    return fmax(relative_error * mean, FLT_MIN);
}

static seg_standard standard_of(const float *values, double least_deviation)
{
    double mean = 0, variance = 0;
    for (int i = 0; i < POINTS; i++) {
        mean += (double)values[i] / POINTS;
    }
    for (int i = 0; i < POINTS; i++) {
        variance += (values[i] - mean) * (values[i] - mean) / POINTS;
    }
    return (seg_standard){(float)mean, (float)(1 / fmax(sqrt(variance), least_deviation))};
}

/* A centre with no points stays where it is. */
static void move_centres(const seg_textons *textons, const float *points, const uint8_t *nearest,
                         float *centres)
{
    for (size_t filter = 0; filter < (size_t)textons->filters; filter++) {
        float sums[SEG_MAX_TEXTONS] = {0}, counts[SEG_MAX_TEXTONS] = {0};
        for (int i = 0; i < POINTS; i++) {
            sums[nearest[i]] += points[filter * POINTS + i];
            counts[nearest[i]]++;
        }
        for (size_t texton = 0; texton < (size_t)textons->count; texton++) {
            if (counts[texton] > 0) {
                centres[texton * textons->filters + filter] = sums[texton] / counts[texton];
            }
        }
    }
}

seg_status seg_learn_textons(seg_context *context, const seg_textonboost_training *training,
                             seg_textons *textons)
{
    size_t mark = seg_arena_used(context->arena);
    seg_sample first;
    SEG_TRY(training->samples->load(context, training->samples->data, 0, &first));
    const int bands = first.image.bands, filters = seg_filter_count(bands);
    seg_arena_rewind(context->arena, mark);

    seg_standard *standards = seg_allocate(context, filters, sizeof *standards);
    float *centres = seg_allocate(context, TEXTONS, filters * sizeof *centres);
    mark = seg_arena_used(context->arena);
    collection job = {training, bands, seg_allocate(context, POINTS, filters * sizeof(float))};
    uint8_t *nearest = seg_allocate(context, POINTS, 1);
    if (!standards || !centres || !job.points || !nearest) {
        return SEG_NO_MEMORY;
    }
    *textons = (seg_textons){bands, filters, TEXTONS, standards, centres};
    SEG_TRY(seg_parallel_each(context, VISITS, collect_points, &job));
    const double least_deviation =
        rounding_error(job.points + (size_t)SEG_TEXTURE_FILTERS * POINTS);
    for (size_t filter = 0; filter < (size_t)filters; filter++) {
        standards[filter] = standard_of(job.points + filter * POINTS, least_deviation);
    }
    const seg_texture_kernels *kernels = SEG_PICK_VARIANT(seg_texture);
    kernels->standardise(textons, job.points, POINTS);
    for (int i = 0; i < TEXTONS * filters; i++) {
        centres[i] = job.points[i % filters * POINTS + i / filters * (POINTS / TEXTONS)];
    }
    for (int step = 0; step < LLOYD_STEPS; step++) {
        kernels->find_nearest(textons, job.points, POINTS, nearest);
        move_centres(textons, job.points, nearest, centres);
    }
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}

/* A texture filter's strength is its magnitude; a colour keeps its sign. */
static void add_strengths(const float *scores, bool is_texture, size_t cells, float *strengths)
{
    for (size_t x = 0; x < cells; x++, scores += SEG_SITES_ACROSS_CELL) {
        for (int site = 0; site < SEG_SITES_ACROSS_CELL; site++) {
            strengths[x] += (is_texture ? fabsf(scores[site]) : scores[site]) / SEG_SITES_PER_CELL;
        }
    }
}

static void write_strengths(const mapping *job, int y, const float *strengths)
{
    const int width = job->maps.width, filters = job->textons->filters;
    for (int filter = 0; filter < filters; filter++, strengths += width) {
        uint8_t *row = seg_map_row(&job->maps, SEG_SITES_PER_CELL + filter, y);
        for (int x = 0; x < width; x++) {
            const float level = filter < SEG_TEXTURE_FILTERS
                                    ? texture_gain * sqrtf(strengths[x])
                                    : color_middle + color_gain * strengths[x];
            row[x] = (uint8_t)SEG_CLAMP((int)level, 0, UINT8_MAX);
        }
    }
    uint8_t *across = seg_map_row(&job->maps, SEG_SITES_PER_CELL + filters, y);
    for (int64_t x = 0; x < width; x++) {
        across[x] = (uint8_t)((UINT8_MAX + 1) * x / width);
    }
    memset(seg_map_row(&job->maps, SEG_SITES_PER_CELL + filters + 1, y),
           (int)((UINT8_MAX + 1) * (int64_t)y / job->maps.height), width);
}

static void map_row(void *data, size_t y, int slot)
{
    const mapping *job = data;
    const seg_texture_kernels *kernels = SEG_PICK_VARIANT(seg_texture);
    const size_t stride = job->filtering.stride, width = job->maps.width;
    uint8_t *nearest = job->nearest + slot * stride;
    float *strengths = job->strengths + slot * width * job->textons->filters;
    memset(strengths, 0, width * job->textons->filters * sizeof *strengths);
    for (int down = 0; down < SEG_SITES_ACROSS_CELL; down++) {
        float *scores =
            seg_filter_row(&job->filtering, (int)y * SEG_SITES_ACROSS_CELL + down, slot);
        kernels->standardise(job->textons, scores, stride);
        kernels->find_nearest(job->textons, scores, stride, nearest);
        for (int across = 0; across < SEG_SITES_ACROSS_CELL; across++) {
            uint8_t *row = seg_map_row(&job->maps, down * SEG_SITES_ACROSS_CELL + across, (int)y);
            for (size_t x = 0; x < width; x++) {
                row[x] = nearest[x * SEG_SITES_ACROSS_CELL + across];
            }
        }
        for (int filter = 0; filter < job->textons->filters; filter++) {
            add_strengths(scores + filter * stride, filter < SEG_TEXTURE_FILTERS, width,
                          strengths + filter * width);
        }
    }
    write_strengths(job, (int)y, strengths);
}

static size_t plane_count(const seg_textons *textons)
{
    return SEG_SITES_PER_CELL + textons->filters + SEG_LOCATION_CHANNELS;
}

seg_status seg_map_texture(seg_context *context, const seg_textons *textons, const seg_image *image,
                           seg_texture_maps *maps)
{
    maps->width = SEG_DIVIDE_UP(image->width, SEG_TEXTONBOOST_STRIDE);
    maps->height = SEG_DIVIDE_UP(image->height, SEG_TEXTONBOOST_STRIDE);
    maps->planes = seg_allocate(context, plane_count(textons), (size_t)maps->width * maps->height);
    if (!maps->planes) {
        return SEG_NO_MEMORY;
    }
    const size_t mark = seg_arena_used(context->arena), slots = seg_pool_slots(context->pool);
    mapping job = {.textons = textons, .maps = *maps};
    SEG_TRY(seg_start_filtering(context, image, textons->bands, &job.filtering));
    job.nearest = seg_allocate(context, slots, job.filtering.stride);
    job.strengths = seg_allocate(context, slots * maps->width, textons->filters * sizeof(float));
    if (!job.nearest || !job.strengths) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(seg_parallel_for(context, maps->height, map_row, &job));
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}

size_t seg_texture_memory(const seg_textons *textons, int width, int height, int slots)
{
    const size_t across = SEG_DIVIDE_UP(width, SEG_TEXTONBOOST_STRIDE);
    const size_t rows = SEG_DIVIDE_UP(height, SEG_TEXTONBOOST_STRIDE) + slots * sizeof(float);
    return plane_count(textons) * across * rows +
           seg_filtering_memory(width, height, textons->bands, slots);
}
