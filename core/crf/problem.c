#include "core/crf/problem.h"

#include <math.h>

#include "core/crf/mean_field.h"

enum { LONGEST_SIDE = 1 << 30 };

/* So that no sum of messages overflows. */
constexpr float largest_logit = 1e9F;

static bool is_side(int pixels)
{
    return pixels >= 1 && pixels <= LONGEST_SIDE;
}

static seg_status check_sigmas(seg_context *context, const float *sigmas, int count)
{
    for (int index = 0; index < count; index++) {
        if (!(sigmas[index] > 0)) {
            return seg_fail(context, SEG_INVALID, "a sigma is %g, but must be above 0",
                            sigmas[index]);
        }
    }
    return SEG_OK;
}

static seg_status check_kernel_features(seg_context *context, const seg_crf *crf,
                                        const seg_crf_kernel *kernel)
{
    if (kernel->kind == SEG_KERNEL_FEATURES) {
        if (kernel->feature_count < 1 || kernel->feature_count > SEG_CRF_MAX_FEATURES) {
            return seg_fail(context, SEG_INVALID, "a kernel has %d features, but takes 1 to %d",
                            kernel->feature_count, SEG_CRF_MAX_FEATURES);
        }
        return SEG_OK;
    }
    SEG_TRY(check_sigmas(context, kernel->sigma, crf->depth > 1 ? 3 : 2));
    if (kernel->kind == SEG_KERNEL_SPATIAL) {
        return SEG_OK;
    }
    const seg_image *guide = &kernel->guide;
    if (guide->width != crf->width || guide->height != (int64_t)crf->height * crf->depth) {
        return seg_fail(context, SEG_INVALID, "the image is %dx%d, but the CRF is %dx%d",
                        guide->width, guide->height, crf->width, crf->height);
    }
    if (guide->bands < 1 || guide->bands > SEG_MAX_BANDS) {
        return seg_fail(context, SEG_INVALID, "the image has %d bands, but may have 1 to %d",
                        guide->bands, SEG_MAX_BANDS);
    }
    return check_sigmas(context, kernel->band_sigma, guide->bands);
}

seg_status seg_crf_check_features(seg_context *context, const seg_crf *crf)
{
    if (!is_side(crf->width) || !is_side(crf->height) || !is_side(crf->depth)) {
        return seg_fail(context, SEG_INVALID, "a CRF cannot be %dx%dx%d", crf->width, crf->height,
                        crf->depth);
    }
    if (crf->kernel_count < 0 || crf->kernel_count > SEG_CRF_MAX_KERNELS) {
        return seg_fail(context, SEG_INVALID, "there are %d kernels, but the limit is %d",
                        crf->kernel_count, SEG_CRF_MAX_KERNELS);
    }
    for (int index = 0; index < crf->kernel_count; index++) {
        SEG_TRY(check_kernel_features(context, crf, &crf->kernels[index]));
    }
    return SEG_OK;
}

static seg_status check_scores(seg_context *context, const seg_scores *scores)
{
    if (!is_side(scores->width) || !is_side(scores->height) || !is_side(scores->depth)) {
        return seg_fail(context, SEG_INVALID, "scores cannot be %dx%dx%d", scores->width,
                        scores->height, scores->depth);
    }
    if (scores->channels < 1 || scores->channels > SEG_MAX_CLASSES) {
        return seg_fail(context, SEG_INVALID, "the scores have %d classes, but may have 1 to %d",
                        scores->channels, SEG_MAX_CLASSES);
    }
    const seg_type type = scores->type;
    if (type != SEG_UINT8 && type != SEG_UINT16 && type != SEG_FLOAT16 && type != SEG_FLOAT32 &&
        type != SEG_FLOAT64) {
        return seg_fail(context, SEG_INVALID,
                        "the scores are %s, but must be floats, uint8 or uint16",
                        seg_type_name(type));
    }
    if (scores->kind == SEG_MASK &&
        !(scores->mask_confidence > 0 && scores->mask_confidence <= 1)) {
        return seg_fail(context, SEG_INVALID, "a mask's confidence is %g, but must be in (0, 1]",
                        scores->mask_confidence);
    }
    return SEG_OK;
}

static seg_status check_logits(seg_context *context, const char *name, const float *values,
                               int count)
{
    for (int index = 0; index < count; index++) {
        if (!(fabsf(values[index]) <= largest_logit)) {
            return seg_fail(context, SEG_INVALID, "a %s is %g, but must be within %g of 0", name,
                            values[index], largest_logit);
        }
    }
    return SEG_OK;
}

seg_status seg_crf_check(seg_context *context, const seg_crf *crf)
{
    SEG_TRY(seg_crf_check_features(context, crf));
    SEG_TRY(check_scores(context, &crf->scores));
    const int classes = seg_score_classes(&crf->scores);
    SEG_TRY(check_logits(context, "bias", crf->bias, crf->bias ? classes : 0));
    for (int index = 0; index < crf->kernel_count; index++) {
        const seg_crf_kernel *kernel = &crf->kernels[index];
        const int costs = kernel->compatibility == SEG_COMPATIBILITY_MATRIX     ? classes * classes
                          : kernel->compatibility == SEG_COMPATIBILITY_DIAGONAL ? classes
                                                                                : 0;
        SEG_TRY(check_logits(context, "weight", &kernel->weight, 1));
        SEG_TRY(check_logits(context, "compatibility", kernel->costs, costs));
    }
    if (crf->start) {
        SEG_TRY(check_scores(context, crf->start));
        if (seg_score_classes(crf->start) != classes) {
            return seg_fail(context, SEG_INVALID,
                            "the start has %d classes, but the scores have %d",
                            seg_score_classes(crf->start), classes);
        }
    }
    return SEG_OK;
}

seg_grid seg_crf_grid(const seg_crf *crf)
{
    return seg_grid_of(crf->width, crf->height, crf->depth,
                       SEG_PICK_VARIANT(seg_update_kernels)->lanes,
                       crf->height == 1 && crf->depth == 1);
}

/* Of vertices or links: as many as pure noise has, up to a size past which a photo is assumed. */
static double at_worst(double pixels, double corners, double in_a_photo)
{
    const double noisy = fmin(pixels, 1 << 16);
    return noisy * corners + (pixels - noisy) * fmin(in_a_photo, corners);
}

/* The vertices that fit in the features' box, for a part of the grid with these sides. */
static double vertices_in_box(const seg_crf_kernel *kernel, const seg_grid *grid, const int *sides)
{
    if (kernel->kind == SEG_KERNEL_FEATURES ||
        (kernel->kind == SEG_KERNEL_BILATERAL && kernel->guide.type != SEG_UINT8)) {
        return INFINITY;
    }
    const double margin = 2.5; /* in sigmas, for the corners around it */
    double vertices = 1.5;     /* for each cubic sigma */
    for (int axis = 0; axis < (grid->depth > 1 ? 3 : 2); axis++) {
        vertices *= (double)sides[axis] / fabsf(kernel->sigma[axis]) + margin;
    }
    for (int band = 0;
         kernel->kind == SEG_KERNEL_BILATERAL && band < SEG_MIN(kernel->guide.bands, SEG_MAX_BANDS);
         band++) {
        vertices *= UINT8_MAX / fabsf(kernel->band_sigma[band]) + margin;
    }
    return vertices;
}

static double lattice_memory(const seg_crf_kernel *kernel, const seg_grid *grid, int classes,
                             int threads)
{
    enum {
        SCRATCH_BYTES = 56, /* a thread's, for each corner of a tile's pixels */
        TABLE_BYTES = 30,   /* for each of a tile's vertices, while building */
        CHAINING_BYTES = 3, /* a thread's, for each vertex */
    };
    const double photo_vertices = 1.25, photo_links = 5; /* for each pixel, with narrow sigmas */
    const double pixels = (double)grid->blocks * grid->lanes;
    const double corners = seg_kernel_dimensions(kernel, grid) + 1;
    const int whole[] = {grid->width, grid->height, grid->depth};
    const int tile[] = {grid->tile_columns * grid->block_width,
                        grid->tile_rows * grid->block_height, 1};
    const double most = at_worst(pixels, corners, photo_vertices);
    const double vertices = fmin(most, vertices_in_box(kernel, grid, whole));
    const double tile_vertices =
        fmin(most, (double)grid->tiles * vertices_in_box(kernel, grid, tile));
    const double building = tile_vertices * fmax(TABLE_BYTES, corners * sizeof(uint32_t)) +
                            vertices * threads * CHAINING_BYTES;
    return pixels * (corners * sizeof(uint16_t) + sizeof(float)) +
           (double)grid->blocks * sizeof(seg_block_links) +
           at_worst(pixels, corners, photo_links) * sizeof(seg_link) +
           threads * corners * tile[0] * tile[1] * SCRATCH_BYTES +
           (tile_vertices * 2 + vertices * corners) * sizeof(uint32_t) +
           fmax(building, vertices * seg_lattice_floats(grid, classes) * sizeof(float));
}

size_t seg_crf_memory(const seg_crf *crf, int threads)
{
    enum { THREAD_BYTES = 256 * 1024 };
    const seg_grid grid = seg_crf_grid(crf);
    const int classes = seg_score_classes(&crf->scores);
    double bytes =
        (double)threads * (double)(THREAD_BYTES + seg_reader_memory(&grid, &crf->scores) +
                                   (crf->start ? seg_reader_memory(&grid, crf->start) : 0));
    if (crf->iterations == 0) {
        return (size_t)bytes;
    }
    const double pixels = (double)grid.blocks * grid.lanes;
    const double set_bytes = ceil((double)classes / SEG_SET_BITS) * sizeof(uint64_t);
    const double belief_blocks =
        (double)grid.blocks / (SEG_CLAIMED_BLOCKS - 1) * SEG_CLAIMED_BLOCKS +
        (double)threads * SEG_CLAIMED_BLOCKS;
    bytes += (pixels + 2 * belief_blocks * grid.lanes) * classes * sizeof(uint16_t) +
             pixels * sizeof(float) +
             (double)grid.blocks * (3 * set_bytes + 2 * sizeof(void *) + 1);
    for (int index = 0; index < crf->kernel_count; index++) {
        const seg_crf_kernel *kernel = &crf->kernels[index];
        if (kernel->weight != 0 && !seg_stencil_suits(kernel, &grid)) {
            bytes += lattice_memory(kernel, &grid, classes, threads);
        }
    }
    return (size_t)fmin(bytes, (double)(SIZE_MAX / 4));
}
