/* Decimal text to doubles: correctly rounded, in any locale, and several times faster than strtod. */
#ifndef IO_DECIMAL_H
#define IO_DECIMAL_H

#include <endian.h>
#include <locale.h>
#include <string.h>

#include "core/base.h"

/* Bytes past a text's end that parsers may load. */
enum { TEXT_SLACK = 16 };

/* Call before parse_decimal. It gives the "C" locale. */
plait_status prepare_decimals(locale_t *c_locale);

/* Reads a number such as -1.5e3, 12., .5, +1D-3, inf or nan, and returns its end; null if there is none, or
 * if it is too large for a double. The text must go on to a character that no number holds. */
const char *parse_decimal(const char *text, double *value);

static inline bool is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

/* Eight characters, the first in the lowest byte, with each digit turned into its value. */
static inline uint64_t load_digits(const char *p)
{
    uint64_t word;
    memcpy(&word, p, sizeof word);
    return le64toh(word) ^ 0x3030303030303030U;
}

/* The lowest bit set is the top one of the first byte that is no digit. */
static inline uint64_t other_bytes(uint64_t digits)
{
    return (digits | (digits + 0x7676767676767676U)) & 0x8080808080808080U;
}

/* The number that eight digits spell: pairs first, then fours, then all. */
static inline uint64_t join_digits(uint64_t digits)
{
    digits = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ffU;
    digits = (digits * 100 + (digits >> 16)) & 0x0000ffff0000ffffU;
    return (digits * 10000 + (digits >> 32)) & 0xffffffffU;
}

#endif
