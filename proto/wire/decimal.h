/* Numbers as text, for lists of millions, on which strtod and printf would outlast the job. */
#ifndef SEG_WIRE_DECIMAL_H
#define SEG_WIRE_DECIMAL_H

#include <stdint.h>

enum { SEG_WIDEST_WHOLE = sizeof "65535" - 1, SEG_WIDEST_FLOAT = sizeof "-1.23456789e-38" - 1 };

/* As strtod, but that the last two bits may differ unless the number is whole. */
double seg_parse_decimal(const char *text, const char **end);

/* These return the end of what they wrote, which is JSON. A float reads back exactly, or is null if
 * it is not finite. */
char *seg_write_whole(char *out, uint16_t number);
char *seg_write_float(char *out, float number);

#endif
