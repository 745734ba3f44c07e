#include "core/base/numbers.h"

#include <stdlib.h>

static int compare_floats(const void *first, const void *second)
{
    const float a = *(const float *)first, b = *(const float *)second;
    return (a > b) - (a < b);
}

void seg_sort_floats(float *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_floats);
}
