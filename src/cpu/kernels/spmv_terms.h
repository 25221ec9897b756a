/* Adding one term to an element of y in memory, with both parts of a complex number in one register. */
#ifndef CPU_KERNELS_SPMV_TERMS_H
#define CPU_KERNELS_SPMV_TERMS_H

#include <string.h>

#include "cpu/kernels/scalar.h"

#if IS_COMPLEX

/* Floats fill half of it, since GCC handles vectors of 8 bytes poorly. */
typedef real parts __attribute__((vector_size(16)));
typedef double words __attribute__((vector_size(16)));

static inline parts load_parts(const scalar *from)
{
    double both[2] = {0};
    memcpy(both, from, sizeof *from);
    return (parts)(words){both[0], both[1]};
}

static inline void store_parts(scalar *to, parts value)
{
    memcpy(to, (const double[]){((words)value)[0], ((words)value)[1]}, sizeof *to);
}

/* A factor x that many values meet. A product is re(value) x + im(value) (i x), so conjugating the values
 * costs nothing. */
typedef struct multiplier {
    parts plain, turned;
} multiplier;

static inline multiplier multiplier_of(scalar x, bool conjugates_values)
{
    const parts turned = {-x.im, x.re};
    return (multiplier){{x.re, x.im}, conjugates_values ? -turned : turned};
}

static inline void add_product(scalar *y, scalar value, multiplier x)
{
    store_parts(y, load_parts(y) + value.re * x.plain + value.im * x.turned);
}

static inline void add_term(scalar *y, const scalar *term)
{
    store_parts(y, load_parts(y) + load_parts(term));
}

#else

typedef scalar multiplier;

static inline multiplier multiplier_of(scalar x, bool conjugates_values)
{
    (void)conjugates_values;
    return x;
}

static inline void add_product(scalar *y, scalar value, multiplier x)
{
    *y += value * x;
}

static inline void add_term(scalar *y, const scalar *term)
{
    *y += *term; /* NOLINT(*.Assign): the analyser cannot see that vectors filled it. */
}

#endif
#endif
