/* Values that are their own ready flags: memory starts as all ones, a NaN that no result is stored as. */
#ifndef RESERVED_H
#define RESERVED_H

#include "dialect.h"

#define AWAITED_BITS (~(real_bits)0)

ALWAYS_INLINE bool is_awaited(scalar x)
{
    return bits_of(real_part(x)) == AWAITED_BITS || (IS_COMPLEX && bits_of(imag_part(x)) == AWAITED_BITS);
}

/* The reserved NaN becomes another. */
ALWAYS_INLINE real unreserved(real x)
{
    return bits_of(x) == AWAITED_BITS ? real_from_bits(AWAITED_BITS >> 1) : x;
}

#endif
