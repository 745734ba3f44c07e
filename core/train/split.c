#include "core/train/split.h"

#include <string.h>

#include "core/base/numbers.h"

enum {
    FEWEST_TO_SPARE_IMAGES = 16,
    IMAGES_PER_HELD_OUT = 8,
    MOST_HELD_OUT = 120,
    RUNS = 8,
    FEWEST_TO_LEND_AN_IMAGE = 3, /* images of a class */
    TILES_PER_SIDE = 16,
    TILES_PER_HELD_OUT = 5,
};

const char *const seg_held_out_names[] = {
    [SEG_VALIDATION_GIVEN] = "given",
    [SEG_VALIDATION_IMAGES] = "held-out images",
    [SEG_VALIDATION_TILES] = "held-out tiles",
};

typedef struct {
    const seg_samples *all;
    size_t *indices; /* into `all` */
    size_t count;
    bool held_out;
} part;

static seg_status load_chosen(seg_context *context, void *data, size_t index, seg_sample *sample)
{
    const part *chosen = data;
    return chosen->all->load(context, chosen->all->data, chosen->indices[index], sample);
}

/* A knight's move apart, so that every row and column of tiles has its share. */
static bool in_held_out_tile(const seg_labels *labels, size_t pixel)
{
    const size_t tile = SEG_DIVIDE_UP(SEG_MAX(labels->width, labels->height), TILES_PER_SIDE);
    return (pixel % labels->width / tile + pixel / labels->width / tile * 2) % TILES_PER_HELD_OUT ==
           0;
}

static seg_status load_tiles(seg_context *context, void *data, size_t index, seg_sample *sample)
{
    const part *side = data;
    SEG_TRY(load_chosen(context, data, index, sample));
    const seg_labels whole = sample->labels;
    const size_t pixels = (size_t)whole.width * whole.height;
    sample->labels.classes = seg_allocate(context, pixels, 1);
    if (!sample->labels.classes) {
        return SEG_NO_MEMORY;
    }
    bool outside_tiles[UINT8_MAX + 1] = {false};
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        outside_tiles[whole.classes[pixel]] |= !in_held_out_tile(&whole, pixel);
    }
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        const uint8_t label = whole.classes[pixel];
        const bool held_out = outside_tiles[label] && in_held_out_tile(&whole, pixel);
        sample->labels.classes[pixel] = held_out == side->held_out ? label : SEG_UNLABELLED;
    }
    return SEG_OK;
}

/* `remaining` counts, for each class, the training images that have it. */
static bool spare_image(const seg_inventory *inventory, size_t index, size_t *remaining)
{
    for (int label = 0; label < inventory->classes; label++) {
        if (remaining[label] == 1 && seg_sample_has_class(inventory, index, label)) {
            return false;
        }
    }
    for (int label = 0; label < inventory->classes; label++) {
        remaining[label] -= seg_sample_has_class(inventory, index, label);
    }
    return true;
}

/* Runs may miss a rare class. Tuning could then trade it away, and the report would not show it. */
static void cover_classes(const seg_inventory *inventory, size_t most, size_t *remaining,
                          part *training, part *validation)
{
    for (int label = 0; label < inventory->classes && validation->count < most; label++) {
        if (remaining[label] < FEWEST_TO_LEND_AN_IMAGE ||
            remaining[label] < seg_count_samples_with(inventory, label)) {
            continue;
        }
        for (size_t place = 0; place < training->count; place++) {
            size_t *index = &training->indices[place];
            if (seg_sample_has_class(inventory, *index, label) &&
                spare_image(inventory, *index, remaining)) {
                validation->indices[validation->count++] = *index;
                memmove(index, index + 1, (--training->count - place) * sizeof *index);
                break;
            }
        }
    }
}

/* Moves images from `training`, which starts with all of them. */
static void hold_out_images(const seg_inventory *inventory, part *training, part *validation)
{
    const size_t count = training->count;
    size_t remaining[SEG_MAX_CLASSES] = {0};
    for (int label = 0; label < inventory->classes; label++) {
        remaining[label] = seg_count_samples_with(inventory, label);
    }
    const size_t wanted = SEG_MIN(count / IMAGES_PER_HELD_OUT, MOST_HELD_OUT);
    const size_t runs = SEG_CLAMP(wanted, 1, RUNS);
    training->count = 0;
    for (size_t place = 0; place < count; place++) {
        /* A run starts in the middle of each stretch, and lasts until its quota is met. */
        const size_t runs_begun = (place * runs + count / 2) / count;
        const size_t index = training->indices[place];
        const bool held_out = validation->count < wanted * runs_begun / runs &&
                              spare_image(inventory, index, remaining);
        part *side = held_out ? validation : training;
        side->indices[side->count++] = index;
    }
    cover_classes(inventory, 2 * wanted, remaining, training, validation);
}

seg_status seg_split_samples(seg_context *context, const seg_samples *all,
                             const seg_inventory *inventory, seg_split *split)
{
    part *parts = seg_allocate(context, 2, sizeof *parts);
    size_t *indices = seg_allocate(context, all->count, 2 * sizeof *indices);
    if (!parts || !indices) {
        return SEG_NO_MEMORY;
    }
    part *training = &parts[0], *validation = &parts[1];
    *training = (part){all, indices, .held_out = false};
    *validation = (part){all, indices + all->count, .held_out = true};
    for (size_t index = 0; index < all->count; index++) {
        if (seg_sample_is_labelled(inventory, index)) {
            training->indices[training->count++] = index;
        }
    }
    if (training->count >= FEWEST_TO_SPARE_IMAGES) {
        hold_out_images(inventory, training, validation);
    }
    if (validation->count > 0) {
        *split = (seg_split){{training->count, load_chosen, training},
                             {validation->count, load_chosen, validation},
                             SEG_VALIDATION_IMAGES};
        return SEG_OK;
    }
    validation->indices = training->indices;
    *split = (seg_split){{training->count, load_tiles, training},
                         {training->count, load_tiles, validation},
                         SEG_VALIDATION_TILES};
    return SEG_OK;
}
