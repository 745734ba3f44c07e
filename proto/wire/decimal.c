#include "proto/wire/decimal.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_DIGITS = 19, /* that fit 64 bits */
    EXACT_POWER = 22, /* the last that a double holds */
    MOST_POWER = 3 * EXACT_POWER,
    EXPONENT_DIGITS = 2,
};

static double times_power_of_ten(double number, int power)
{
    static const double powers[EXACT_POWER + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                   1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                   1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    for (; power < -EXACT_POWER; power += EXACT_POWER) {
        number /= powers[EXACT_POWER];
    }
    for (; power > EXACT_POWER; power -= EXACT_POWER) {
        number *= powers[EXACT_POWER];
    }
    return power < 0 ? number / powers[-power] : number * powers[power];
}

/* Appends digits to `number`, and returns how many. */
static inline long read_digits(const char **text, uint64_t *number)
{
    const char *start = *text, *next = start;
    for (; *next >= '0' && *next <= '9'; next++) {
        *number = *number * 10 + (*next - '0');
    }
    *text = next;
    return next - start;
}

double seg_parse_decimal(const char *text, const char **end)
{
    const char *next = text + (*text == '-');
    uint64_t digits = 0;
    long count = read_digits(&next, &digits), power = 0;
    bool usual = count > 0 && count <= MOST_DIGITS;
    if (*next == '.') {
        const char *fraction = ++next;
        while (digits == 0 && *next == '0') {
            next++;
        }
        count = (digits ? count : 0) + read_digits(&next, &digits);
        power = fraction - next;
    }
    if (*next == 'e' || *next == 'E') {
        const bool negative = *++next == '-';
        next += negative || *next == '+';
        uint64_t exponent = 0;
        const long length = read_digits(&next, &exponent);
        usual = usual && length > 0 && length <= EXPONENT_DIGITS;
        power += !usual ? 0 : negative ? -(long)exponent : (long)exponent;
    }
    if (!usual || count > MOST_DIGITS || labs(power) > MOST_POWER || *next == 'x' || *next == 'X') {
        return strtod(text, (char **)end);
    }
    *end = next;
    const double number = power ? times_power_of_ten((double)digits, (int)power) : (double)digits;
    return *text == '-' ? -number : number;
}

char *seg_write_float(char *out, float number)
{
    if (!isfinite(number)) {
        return mempcpy(out, "null", strlen("null"));
    }
    *out = '-';
    out += number < 0;
    const double size = fabsf(number);
    if (size <= UINT16_MAX && size == (uint16_t)size) {
        return seg_write_whole(out, (uint16_t)size);
    }
    /* The binary exponent tells the decimal one, or one less. */
    const int places = FLT_DECIMAL_DIG - 1;
    const double unit = times_power_of_ten(1, places);
    int power = (int)floor(ilogb(size) * (M_LN2 / M_LN10));
    power += times_power_of_ten(size, places - power) + 0.5 >= 10 * unit;
    const uint32_t digits = (uint32_t)(times_power_of_ten(size, places - power) + 0.5);
    char *end = seg_write_digits(out + 1, digits, FLT_DECIMAL_DIG);
    out[0] = out[1];
    out[1] = '.';
    *end++ = 'e';
    *end++ = power < 0 ? '-' : '+';
    return seg_write_digits(end, abs(power), EXPONENT_DIGITS);
}
