/* The types that a kernel file is compiled over, and their arithmetic: `real` and `scalar` if it has the type
 * axis, `idx` if it has the index axis. cpu/variants.h describes the axes. */
#ifndef CPU_KERNELS_SCALAR_H
#define CPU_KERNELS_SCALAR_H

#include <float.h>
#include <math.h>

#include "core/base.h"

#define JOIN_EXPANDED(a, b) a##b
#define JOIN(a, b) JOIN_EXPANDED(a, b)
#define KERNEL_TABLE(table) const table JOIN(table, VARIANT_SUFFIX)

/* For small functions whose callers pass constants that should vanish. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

#if defined(INDEX_BITS) && INDEX_BITS == 64
typedef int64_t idx;
#define IDX_MAX INT64_MAX
#elif defined(INDEX_BITS)
typedef int32_t idx;
#define IDX_MAX INT32_MAX
#endif

#ifdef REAL_BITS

#if REAL_BITS == 64
typedef double real;
#define REAL_MIN DBL_MIN
#define REAL_MAX DBL_MAX
#define REAL_EPSILON DBL_EPSILON
#define real_abs fabs
#define real_sqrt sqrt
#else
typedef float real;
#define REAL_MIN FLT_MIN
#define REAL_MAX FLT_MAX
#define REAL_EPSILON FLT_EPSILON
#define real_abs fabsf
#define real_sqrt sqrtf
#endif

#define GLOBAL /* The CPU has one address space. */
#include "core/arithmetic.h"

static inline scalar scalar_of(factor f)
{
    return make_scalar((real)f.re, (real)f.im);
}

#endif
#endif
