#include "core/cutout/colors.h"

#include "core/base/numbers.h"
#include "core/mixture/gaussians.h"

enum { COMPONENTS = 6, MOST_SAMPLES = 1024, STEPS = 2 };

constexpr float COLOR_NOISE = 4;

seg_status seg_score_colors(seg_context *context, const seg_field *features, const uint8_t *labels,
                            uint8_t label, float *scores)
{
    const size_t cells = (size_t)features->width * features->height;
    const size_t channels = features->channels;
    size_t members = 0;
    for (size_t cell = 0; cell < cells; cell++) {
        members += labels[cell] == label;
    }
    if (!members) {
        for (size_t cell = 0; cell < cells; cell++) {
            scores[cell] = SEG_UNSEEN_COLOR;
        }
        return SEG_OK;
    }
    const size_t mark = seg_arena_used(context->arena);
    const size_t count = SEG_MIN(members, MOST_SAMPLES);
    float *values = seg_allocate(context, count * channels, sizeof *values);
    if (!values) {
        return SEG_NO_MEMORY;
    }
    /* Each member adds `count` to the credit, and each sample costs `members`. */
    for (size_t cell = 0, credit = 0, taken = 0; cell < cells; cell++) {
        credit += labels[cell] == label ? count : 0;
        if (credit >= members) {
            credit -= members;
            for (size_t channel = 0; channel < channels; channel++) {
                values[taken++] = features->values[cell * channels + channel];
            }
        }
    }
    const seg_points samples = {.values = values, .count = count};
    seg_gaussians model = {.components = COMPONENTS,
                           .dimensions = features->channels,
                           .groups = 1,
                           .noise = COLOR_NOISE};
    SEG_TRY(seg_gaussians_start(context, &samples, &model));
    for (int step = 0; step < STEPS; step++) {
        SEG_TRY(seg_gaussians_improve(context, &samples, &model, nullptr));
    }
    seg_gaussians_score(&model, &(seg_points){.values = features->values, .count = cells}, scores);
    seg_arena_rewind(context->arena, mark);
    return SEG_OK;
}
