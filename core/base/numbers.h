/* Small arithmetic that every family needs. The macros evaluate their arguments twice. */
#ifndef SEG_BASE_NUMBERS_H
#define SEG_BASE_NUMBERS_H

#include <stddef.h>

#define SEG_COUNT(array) (sizeof(array) / sizeof *(array))
#define SEG_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SEG_MAX(a, b) ((a) > (b) ? (a) : (b))
#define SEG_CLAMP(value, low, high) SEG_MIN(SEG_MAX(value, low), high)
#define SEG_DIVIDE_UP(count, divisor) (((count) + (divisor) - 1) / (divisor))
#define SEG_ROUND_UP(count, multiple) (SEG_DIVIDE_UP(count, multiple) * (multiple))

/* Smallest first. None may be NaN. */
void seg_sort_floats(float *values, size_t count);

#endif
