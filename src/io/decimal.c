/* The first 19 digits, as an integer, are multiplied by a 64-bit approximation of the power of ten. That
 * leaves 11 bits more than a double holds, with a known error. Where the error could change the rounding,
 * which is about one number in 200, the C library decides. */
#include "io/decimal.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

__extension__ typedef unsigned __int128 uint128;

enum {
    MAX_DIGITS = 19,
    /* Between these powers, any such integer gives a normal double. */
    LEAST_POWER = -300,
    GREATEST_POWER = 285,
    MAX_LENGTH = 1100 /* Of a number: the exact expansion of any double is shorter. */
};

/* 10^k is bits * 2^exponent, less than one unit of `bits` too low. */
static struct {
    uint64_t bits;
    int exponent;
} powers[GREATEST_POWER - LEAST_POWER + 1];

static locale_t locale;

static void tabulate(int direction)
{
    uint128 bits = (uint128)1 << 123;
    for (int k = 0, exponent = -123; k >= LEAST_POWER && k <= GREATEST_POWER; k += direction) {
        powers[k - LEAST_POWER].bits = (uint64_t)(bits >> 60);
        powers[k - LEAST_POWER].exponent = exponent + 60;
        bits = direction > 0 ? bits * 10 : (bits << 4) / 10;
        exponent -= direction > 0 ? 0 : 4;
        for (; bits >> 124; bits >>= 1)
            exponent++;
    }
}

static void prepare(void)
{
    tabulate(1);
    tabulate(-1);
    locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

plait_status prepare_decimals(locale_t *c_locale)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare);
    *c_locale = locale;
    return locale ? PLAIT_OK : fail(PLAIT_NO_MEMORY, "out of host memory for the C locale");
}

/* digits * 10^power, or false if that is too close to call. `cut` says that further digits were dropped. */
static bool scale_by_ten(uint64_t digits, int64_t power, bool cut, double *value)
{
    if (digits == 0) {
        *value = 0;
        return true;
    }
    if (power < LEAST_POWER || power > GREATEST_POWER)
        return false;
    const int shift = __builtin_clzll(digits);
    const uint128 product = (uint128)(digits << shift) * powers[power - LEAST_POWER].bits;
    const int short_by = !(product >> 127);
    const uint64_t top = (uint64_t)(product >> (64 - short_by));
    const int from_half = (int)(top & 0x7ff) - 0x400;
    if (abs(from_half) <= (cut ? 32 : 4))
        return false;
    const int64_t exponent = powers[power - LEAST_POWER].exponent - shift - short_by + 127;
    /* The leading one, and a carry out of the rounding, spill into the exponent's field. */
    const uint64_t bits = ((uint64_t)(exponent + 1022) << 52) + (top >> 11) + (from_half > 0);
    memcpy(value, &bits, sizeof bits);
    return true;
}

static bool convert_slowly(const char *text, const char *end, double *value)
{
    char copy[MAX_LENGTH + 1];
    if (end - text > MAX_LENGTH)
        return false;
    for (int i = 0; i < end - text; i++)
        copy[i] = (text[i] | 0x20) == 'd' ? 'e' : text[i];
    copy[end - text] = '\0';
    *value = strtod_l(copy, NULL, locale);
    return !isinf(*value);
}

/* Appends a run of digits to *digits, which wraps past 19 of them. */
static inline const char *take_digits(const char *p, uint64_t *digits)
{
    uint64_t d = *digits;
    for (; is_digit(*p); p++)
        d = 10 * d + (uint64_t)(*p - '0');
    *digits = d;
    return p;
}

/* The same, eight at a time. */
static inline const char *take_many_digits(const char *p, uint64_t *digits)
{
    for (; !other_bytes(load_digits(p)); p += 8)
        *digits = *digits * 100000000 + join_digits(load_digits(p));
    return take_digits(p, digits);
}

/* The first 19 significant digits of a long mantissa. Returns how many others follow. */
static int64_t take_leading_digits(const char *p, const char *end, uint64_t *digits)
{
    int64_t significant = 0;
    for (*digits = 0; p < end; p++)
        if (*p != '.' && (significant > 0 || *p != '0') && significant++ < MAX_DIGITS)
            *digits = 10 * *digits + (uint64_t)(*p - '0');
    return max_of(significant - MAX_DIGITS, 0);
}

static const char *take_exponent(const char *p, int64_t *power)
{
    if ((*p | 0x20) != 'e' && (*p | 0x20) != 'd')
        return p;
    const bool negative = p[1] == '-';
    p += 1 + (negative || p[1] == '+');
    if (!is_digit(*p))
        return NULL;
    int64_t exponent = 0;
    for (; is_digit(*p); p++)
        exponent = min_of(10 * exponent + (*p - '0'), INT32_MAX);
    *power += negative ? -exponent : exponent;
    return p;
}

static const char *parse_word(const char *p, double *value)
{
    static const char *const words[] = {"nan", "infinity", "inf"};
    for (int i = 0; i < COUNT_OF(words); i++)
        if (strncasecmp_l(p, words[i], strlen(words[i]), locale) == 0) {
            *value = i == 0 ? NAN : INFINITY;
            return p + strlen(words[i]);
        }
    return NULL;
}

static const char *parse_unsigned(const char *text, double *value)
{
    uint64_t digits = 0;
    const char *p = take_digits(text, &digits);
    int64_t count = p - text, power = 0;
    if (*p == '.') {
        const char *fraction = p + 1;
        p = take_many_digits(fraction, &digits);
        power = fraction - p;
        count -= power;
    }
    if (count == 0)
        return parse_word(text, value);
    const int64_t dropped = count > MAX_DIGITS ? take_leading_digits(text, p, &digits) : 0;
    p = take_exponent(p, &power);
    return p && (scale_by_ten(digits, power + dropped, dropped > 0, value) || convert_slowly(text, p, value))
               ? p
               : NULL;
}

const char *parse_decimal(const char *text, double *value)
{
    const bool negative = *text == '-';
    double size = 0;
    const char *end = parse_unsigned(text + (negative || *text == '+'), &size);
    *value = copysign(size, 0.5 - negative);
    return end;
}
