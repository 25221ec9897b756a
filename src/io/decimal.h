/* Decimal text to doubles: correctly rounded, in any locale, and several times faster than strtod. */
#ifndef IO_DECIMAL_H
#define IO_DECIMAL_H

#include <locale.h>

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

#endif
