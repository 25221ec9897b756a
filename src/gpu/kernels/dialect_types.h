/* The types that a kernel file is compiled over, and their bits. */

#if INDEX_BITS == 64
typedef int64_t idx;
#define IDX_MAX INT64_MAX
#elif INDEX_BITS == 32
typedef int32_t idx;
#define IDX_MAX INT32_MAX
#endif

OVERLOADED int count_bits(uint32_t u)
{
    return (int)COUNT_BITS_32(u);
}

OVERLOADED int count_bits(uint64_t u)
{
    return (int)COUNT_BITS_64(u);
}

OVERLOADED int highest_bit(uint32_t u)
{
    return 31 - (int)LEADING_ZEROS_32(u);
}

OVERLOADED int highest_bit(uint64_t u)
{
    return 63 - (int)LEADING_ZEROS_64(u);
}

OVERLOADED int lowest_bit(uint32_t u)
{
    return highest_bit(u & (0 - u));
}

OVERLOADED int lowest_bit(uint64_t u)
{
    return highest_bit(u & (0 - u));
}

#ifdef REAL_BITS

#if REAL_BITS == 64
typedef double real;
typedef uint64_t real_bits;
#define REAL_MIN 2.2250738585072014e-308
#define REAL_MAX 1.7976931348623157e+308
#define REAL_EPSILON 2.220446049250313e-16
#else
typedef float real;
typedef uint32_t real_bits;
#define REAL_MIN 1.17549435e-38f
#define REAL_MAX 3.40282347e+38f
#define REAL_EPSILON 1.1920929e-07f
#endif

#define real_abs(x) REAL_ABS((real)(x))
#define real_sqrt(x) REAL_SQRT((real)(x))

#include "core/arithmetic.h"

/* a b + c in four fused steps, where mul_add takes six. */
ALWAYS_INLINE scalar fused(scalar a, scalar b, scalar c)
{
    if (!IS_COMPLEX)
        return mul_add(a, b, c);
    return make_scalar(real_part(a) * real_part(b) + (real_part(c) - imag_part(a) * imag_part(b)),
                       real_part(a) * imag_part(b) + (imag_part(c) + imag_part(a) * real_part(b)));
}

typedef union real_or_bits {
    real value;
    real_bits bits;
} real_or_bits;

ALWAYS_INLINE real_bits bits_of(real x)
{
    real_or_bits u;
    u.value = x;
    return u.bits;
}

ALWAYS_INLINE real real_from_bits(real_bits bits)
{
    real_or_bits u;
    u.bits = bits;
    return u.value;
}

ALWAYS_INLINE bool is_nan(real x)
{
    return x != x;
}

/* A factor arrives as a value and a place. With a place, the value says whether it holds an imaginary part.
 */
#define FACTOR(name) real name##_re, real name##_im, GLOBAL const real *name##_place
#define FACTOR_VALUE(name) read_factor(name##_re, name##_im, name##_place)

ALWAYS_INLINE scalar read_factor(real re, real im, GLOBAL const real *place)
{
    return place ? make_scalar(place[0], IS_COMPLEX && im != 0 ? place[1] : 0) : make_scalar(re, im);
}

#endif
