#include "core/train/inventory.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/image/resize.h"

typedef struct {
    const seg_inventory *inventory;
    const seg_progress *progress;
    atomic_size_t done;
} inventory_pass;

uint64_t seg_fingerprint(uint64_t hash, const void *data, size_t size)
{
    for (size_t offset = 0; offset < size; offset += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)data + offset, SEG_MIN(sizeof word, size - offset));
        hash = seg_random_bits(&(seg_random){hash ^ word});
    }
    return hash;
}

static seg_status inspect_sample(seg_context *context, void *data, size_t index)
{
    inventory_pass *pass = data;
    const seg_inventory *inventory = pass->inventory;
    seg_sample sample;
    seg_field layout;
    SEG_TRY(inventory->samples->load(context, inventory->samples->data, index, &sample));
    SEG_TRY(seg_label_frequencies(context, &sample.labels, inventory->classes, SEG_LAYOUT_SIDE,
                                  SEG_LAYOUT_SIDE, &layout));

    seg_sample_facts *facts = &inventory->facts[index];
    memcpy(facts->layout, layout.values, sizeof(float) * SEG_LAYOUT_CELLS * inventory->classes);
    facts->shape = sample.image;
    facts->shape.pixels = nullptr;
    const size_t pixels = (size_t)sample.image.width * sample.image.height;
    facts->fingerprint =
        seg_fingerprint(seg_fingerprint(0, sample.labels.classes, pixels), sample.image.pixels,
                        pixels * sample.image.bands * seg_type_size(sample.image.type));
    seg_report(pass->progress, "inspecting", ++pass->done, inventory->samples->count, nullptr);
    return SEG_OK;
}

seg_status seg_take_inventory(seg_context *context, const seg_samples *samples, int classes,
                              const seg_progress *progress, seg_inventory *inventory)
{
    const size_t layout_size = (size_t)SEG_LAYOUT_CELLS * classes;
    *inventory = (seg_inventory){samples, classes,
                                 seg_allocate(context, samples->count, sizeof *inventory->facts)};
    float *layouts = seg_allocate(context, samples->count, layout_size * sizeof *layouts);
    inventory_pass pass = {inventory, progress, 0};
    if (!inventory->facts || !layouts) {
        return SEG_NO_MEMORY;
    }
    for (size_t index = 0; index < samples->count; index++) {
        inventory->facts[index].layout = layouts + index * layout_size;
    }
    return seg_parallel_each(context, samples->count, inspect_sample, &pass);
}

bool seg_sample_has_class(const seg_inventory *inventory, size_t index, int class_id)
{
    for (int cell = 0; cell < SEG_LAYOUT_CELLS; cell++) {
        if (inventory->facts[index].layout[cell * inventory->classes + class_id] > 0) {
            return true;
        }
    }
    return false;
}

bool seg_sample_is_labelled(const seg_inventory *inventory, size_t index)
{
    bool labelled = false;
    for (int class_id = 0; !labelled && class_id < inventory->classes; class_id++) {
        labelled = seg_sample_has_class(inventory, index, class_id);
    }
    return labelled;
}

size_t seg_count_samples_with(const seg_inventory *inventory, int class_id)
{
    size_t count = 0;
    for (size_t index = 0; index < inventory->samples->count; index++) {
        count += seg_sample_has_class(inventory, index, class_id);
    }
    return count;
}

double seg_labelled_share(const seg_inventory *inventory)
{
    double sum = 0, labelled = 0;
    for (size_t index = 0; index < inventory->samples->count; index++) {
        labelled += seg_sample_is_labelled(inventory, index);
        for (int entry = 0; entry < SEG_LAYOUT_CELLS * inventory->classes; entry++) {
            sum += inventory->facts[index].layout[entry];
        }
    }
    return sum / SEG_LAYOUT_CELLS / labelled;
}

uint64_t seg_inventory_fingerprint(const seg_inventory *inventory)
{
    uint64_t hash = 0;
    for (size_t index = 0; index < inventory->samples->count; index++) {
        hash = seg_fingerprint(hash, &inventory->facts[index].fingerprint, sizeof hash);
    }
    return hash;
}
