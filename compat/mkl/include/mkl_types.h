/* The integer and complex types of Plait's drop-in for MKL. As with MKL, a program may define them itself. */
#ifndef PLAIT_MKL_TYPES_H
#define PLAIT_MKL_TYPES_H

#include <stddef.h>

#ifndef MKL_INT64
#define MKL_INT64 long long
#endif

#ifndef MKL_INT
#ifdef MKL_ILP64
#define MKL_INT MKL_INT64
#else
#define MKL_INT int
#endif
#endif

#ifndef MKL_Complex8
typedef struct _MKL_Complex8 {
    float real, imag;
} MKL_Complex8;
#endif

#ifndef MKL_Complex16
typedef struct _MKL_Complex16 {
    double real, imag;
} MKL_Complex16;
#endif

/* Declares `name` with MKL_INT, and `name`_64 with 64-bit integers. `parameters` is a macro that takes the
 * element type and the integer type. Under MKL_ILP64 the first links to the second. */
#define PLAIT_MKL_TWINS(result, name, parameters, T)                                  \
    PLAIT_MKL_API result name parameters(T, MKL_INT) __asm__(#name PLAIT_MKL_SUFFIX); \
    PLAIT_MKL_API result name##_64 parameters(T, MKL_INT64)

#ifdef MKL_ILP64
#define PLAIT_MKL_SUFFIX "_64"
#else
#define PLAIT_MKL_SUFFIX ""
#endif

#ifdef __cplusplus
#define PLAIT_MKL_API extern "C" __attribute__((visibility("default")))
#else
#define PLAIT_MKL_API __attribute__((visibility("default")))
#endif

#endif
