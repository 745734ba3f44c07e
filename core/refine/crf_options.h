/* The options of the CRF, which refine and segment share. */
#ifndef SEG_REFINE_CRF_OPTIONS_H
#define SEG_REFINE_CRF_OPTIONS_H

#include "core/base/array.h"
#include "core/base/options.h"

/* The choices of `solver`, in order. */
typedef enum { SEG_CRF_MEAN_FIELD, SEG_CRF_EXPANSION, SEG_CRF_SWAP, SEG_CRF_TRWS } seg_crf_solver;

extern const seg_option seg_option_iterations, seg_option_gaussian_sxy, seg_option_gaussian_weight,
    seg_option_bilateral_sxy, seg_option_bilateral_srgb, seg_option_bilateral_shading,
    seg_option_bilateral_weight, seg_option_class_bias, seg_option_compatibility,
    seg_option_crf_solver, seg_option_grid_weight, seg_option_label_cost,
    seg_option_superpixel_weight, seg_option_superpixel_size;

#define SEG_CRF_OPTIONS                                                                            \
    &seg_option_iterations, &seg_option_gaussian_sxy, &seg_option_gaussian_weight,                 \
        &seg_option_bilateral_sxy, &seg_option_bilateral_srgb, &seg_option_bilateral_shading,      \
        &seg_option_bilateral_weight, &seg_option_class_bias, &seg_option_compatibility,           \
        &seg_option_crf_solver, &seg_option_grid_weight, &seg_option_label_cost,                   \
        &seg_option_superpixel_weight, &seg_option_superpixel_size

typedef struct {
    int iterations;
    double gaussian_sxy, gaussian_weight;
    double bilateral_sxy, bilateral_weight;
    double bilateral_srgb; /* as for an 8-bit guide */
} seg_crf_preset;

/* Gives the preset's value to each option that was not given. The colour sigma is scaled to the
 * guide's range of values. */
seg_status seg_suggest_preset(seg_context *context, seg_options *options,
                              const seg_crf_preset *preset, const seg_image *guide);

/* Gentle kernels, which suit a network's scores, for an image whose area is `size` squared. */
seg_crf_preset seg_gentle_preset(double size);

/* Suggests the gentle preset for this image. */
seg_status seg_suggest_crf_options(seg_context *context, seg_options *options,
                                   const seg_image *guide);

#endif
