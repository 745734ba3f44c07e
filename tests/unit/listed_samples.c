#include "tests/unit/listed_samples.h"

#include "tests/unit/harness.h"

static seg_status load_listed([[maybe_unused]] seg_context *unused, void *data, size_t index,
                              seg_sample *sample)
{
    *sample = ((const seg_sample *)data)[index];
    return SEG_OK;
}

seg_samples listed_samples(seg_sample *samples, size_t count)
{
    return (seg_samples){count, load_listed, samples};
}

void assert_same_tensors(const seg_tensors *expected, const seg_tensors *actual)
{
    ck_assert_ptr_nonnull(expected->first);
    for (const seg_tensor *tensor = expected->first; tensor; tensor = tensor->next) {
        ck_assert_mem_eq(tensor->array.data, seg_tensors_find(actual, tensor->name)->data,
                         seg_array_count(&tensor->array) * seg_type_size(tensor->array.type));
    }
}
