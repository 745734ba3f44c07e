/* Numbers as text, for lists of millions, on which strtod and printf would outlast the job. */
#ifndef SEG_WIRE_DECIMAL_H
#define SEG_WIRE_DECIMAL_H

#include <stdint.h>

enum { SEG_WIDEST_WHOLE = sizeof "65535" - 1, SEG_WIDEST_FLOAT = sizeof "-1.23456789e-38" - 1 };

/* As strtod, but that the last two bits may differ unless the number is whole. */
double seg_parse_decimal(const char *text, const char **end);

/* These return the end of what they wrote. */
static inline char *seg_write_digits(char *out, uint32_t number, int count)
{
    for (int place = count - 1; place >= 0; place--, number /= 10) {
        out[place] = (char)('0' + number % 10);
    }
    return out + count;
}

static inline char *seg_write_whole(char *out, uint16_t number)
{
    if (number < 10) {
        return seg_write_digits(out, number, 1); /* as most labels are */
    }
    int count = 1;
    for (unsigned bound = 10; number >= bound; bound *= 10) {
        count++;
    }
    return seg_write_digits(out, number, count);
}

/* As JSON that reads back exactly, or null if it is not finite. */
char *seg_write_float(char *out, float number);

#endif
