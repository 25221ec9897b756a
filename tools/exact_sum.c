#include "exact_sum.h"

#include <math.h>

enum { LOWEST_BIT = -1074 - 52, TERMS_PER_CARRY = 1 << 28 };

/* Leaves every digit but the highest between 0 and 2^32. */
static void carry(exact_sum *sum)
{
    for (int i = 0; i + 1 < SUM_DIGITS; i++) {
        sum->digits[i + 1] += sum->digits[i] >> 32;
        sum->digits[i] &= UINT32_MAX;
    }
}

void add_exactly(exact_sum *sum, double term)
{
    if (!isfinite(term)) {
        sum->non_finite += term;
        return;
    }
    int exponent;
    const uint64_t bits = (uint64_t)(fabs(frexp(term, &exponent)) * 0x1p53);
    const int place = exponent - 53 - LOWEST_BIT, shift = place % 32, sign = term < 0 ? -1 : 1;
    const uint64_t above = bits >> (32 - shift);
    int64_t *digit = &sum->digits[place / 32];
    digit[0] += sign * (int64_t)(bits << shift & UINT32_MAX);
    digit[1] += sign * (int64_t)(above & UINT32_MAX);
    digit[2] += sign * (int64_t)(above >> 32);
    if (++sum->terms % TERMS_PER_CARRY == 0)
        carry(sum);
}

double rounded_sum(exact_sum sum)
{
    if (sum.non_finite != 0)
        return sum.non_finite;
    carry(&sum);
    const int sign = sum.digits[SUM_DIGITS - 1] < 0 ? -1 : 1;
    for (int i = 0; i < SUM_DIGITS; i++)
        sum.digits[i] *= sign;
    carry(&sum);
    /* The leading 64 bits, of which the last also stands for all that follow, round as the whole would. */
    uint64_t leading = 0;
    int bit = 32 * SUM_DIGITS - 1;
    for (; bit >= 0 && !(leading >> 63); bit--)
        leading = leading << 1 | (uint64_t)(sum.digits[bit / 32] >> bit % 32 & 1);
    const int exponent = bit + 1 + LOWEST_BIT;
    for (; bit >= 0; bit--)
        leading |= (uint64_t)(sum.digits[bit / 32] >> bit % 32 & 1);
    return sign * ldexp((double)leading, exponent);
}
