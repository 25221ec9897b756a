/* Values that are their own ready flags: memory starts as all ones, and no result is stored as a NaN whose
 * leading 32 bits are all ones. */
#ifndef RESERVED_H
#define RESERVED_H

#include "dialect.h"

#define AWAITED make_scalar(real_from_bits(~(real_bits)0), real_from_bits(~(real_bits)0))

ALWAYS_INLINE bool is_reserved(real x)
{
#if defined(ON_CUDA) && REAL_BITS == 64
    return __double2hiint(x) == -1; /* The compiler makes the twin a comparison of both words. */
#else
    return (uint32_t)(bits_of(x) >> (REAL_BITS - 32)) == UINT32_MAX;
#endif
}

ALWAYS_INLINE bool is_awaited(scalar x)
{
    return is_reserved(real_part(x)) || (IS_COMPLEX && is_reserved(imag_part(x)));
}

/* A reserved NaN becomes another. */
ALWAYS_INLINE real unreserved(real x)
{
    return real_from_bits(bits_of(x) & ~((real_bits)is_reserved(x) << (REAL_BITS - 1)));
}

ALWAYS_INLINE scalar unreserved_scalar(scalar x)
{
    return make_scalar(unreserved(real_part(x)), unreserved(imag_part(x)));
}

#endif
