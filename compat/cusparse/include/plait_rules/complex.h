/* CUDA's complex numbers for migrated programs. Single precision computes in double. */
#ifndef PLAIT_RULES_COMPLEX_H
#define PLAIT_RULES_COMPLEX_H

#include <math.h>

typedef struct __attribute__((aligned(8))) plait_rt_Complex {
    float x, y;
} plait_rt_Complex;

typedef struct __attribute__((aligned(16))) plait_rt_DoubleComplex {
    double x, y;
} plait_rt_DoubleComplex;

static inline plait_rt_Complex plait_rt_make_Complex(float re, float im)
{
    plait_rt_Complex z = {re, im};
    return z;
}

static inline plait_rt_DoubleComplex plait_rt_make_DoubleComplex(double re, double im)
{
    plait_rt_DoubleComplex z = {re, im};
    return z;
}

static inline plait_rt_DoubleComplex plait_rt_ComplexFloatToDouble(plait_rt_Complex a)
{
    return plait_rt_make_DoubleComplex(a.x, a.y);
}

static inline plait_rt_Complex plait_rt_ComplexDoubleToFloat(plait_rt_DoubleComplex a)
{
    return plait_rt_make_Complex((float)a.x, (float)a.y);
}

static inline double plait_rt_Creal(plait_rt_DoubleComplex a)
{
    return a.x;
}

static inline double plait_rt_Cimag(plait_rt_DoubleComplex a)
{
    return a.y;
}

static inline double plait_rt_Cabs(plait_rt_DoubleComplex a)
{
    return hypot(a.x, a.y);
}

static inline plait_rt_DoubleComplex plait_rt_Conj(plait_rt_DoubleComplex a)
{
    return plait_rt_make_DoubleComplex(a.x, -a.y);
}

static inline plait_rt_DoubleComplex plait_rt_Cadd(plait_rt_DoubleComplex a, plait_rt_DoubleComplex b)
{
    return plait_rt_make_DoubleComplex(a.x + b.x, a.y + b.y);
}

static inline plait_rt_DoubleComplex plait_rt_Csub(plait_rt_DoubleComplex a, plait_rt_DoubleComplex b)
{
    return plait_rt_make_DoubleComplex(a.x - b.x, a.y - b.y);
}

static inline plait_rt_DoubleComplex plait_rt_Cmul(plait_rt_DoubleComplex a, plait_rt_DoubleComplex b)
{
    return plait_rt_make_DoubleComplex(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

static inline plait_rt_DoubleComplex plait_rt_Cdiv(plait_rt_DoubleComplex a, plait_rt_DoubleComplex b)
{
    const double size = plait_rt_Cabs(b);
    return plait_rt_Cmul(plait_rt_make_DoubleComplex(a.x / size, a.y / size),
                         plait_rt_make_DoubleComplex(b.x / size, -b.y / size));
}

static inline plait_rt_DoubleComplex plait_rt_Cfma(plait_rt_DoubleComplex a, plait_rt_DoubleComplex b,
                                                   plait_rt_DoubleComplex c)
{
    return plait_rt_Cadd(plait_rt_Cmul(a, b), c);
}

static inline float plait_rt_Crealf(plait_rt_Complex a)
{
    return (float)plait_rt_Creal(plait_rt_ComplexFloatToDouble(a));
}

static inline float plait_rt_Cimagf(plait_rt_Complex a)
{
    return (float)plait_rt_Cimag(plait_rt_ComplexFloatToDouble(a));
}

static inline float plait_rt_Cabsf(plait_rt_Complex a)
{
    return (float)plait_rt_Cabs(plait_rt_ComplexFloatToDouble(a));
}

static inline plait_rt_Complex plait_rt_Conjf(plait_rt_Complex a)
{
    return plait_rt_ComplexDoubleToFloat(plait_rt_Conj(plait_rt_ComplexFloatToDouble(a)));
}

static inline plait_rt_Complex plait_rt_Caddf(plait_rt_Complex a, plait_rt_Complex b)
{
    return plait_rt_ComplexDoubleToFloat(
        plait_rt_Cadd(plait_rt_ComplexFloatToDouble(a), plait_rt_ComplexFloatToDouble(b)));
}

static inline plait_rt_Complex plait_rt_Csubf(plait_rt_Complex a, plait_rt_Complex b)
{
    return plait_rt_ComplexDoubleToFloat(
        plait_rt_Csub(plait_rt_ComplexFloatToDouble(a), plait_rt_ComplexFloatToDouble(b)));
}

static inline plait_rt_Complex plait_rt_Cmulf(plait_rt_Complex a, plait_rt_Complex b)
{
    return plait_rt_ComplexDoubleToFloat(
        plait_rt_Cmul(plait_rt_ComplexFloatToDouble(a), plait_rt_ComplexFloatToDouble(b)));
}

static inline plait_rt_Complex plait_rt_Cdivf(plait_rt_Complex a, plait_rt_Complex b)
{
    return plait_rt_ComplexDoubleToFloat(
        plait_rt_Cdiv(plait_rt_ComplexFloatToDouble(a), plait_rt_ComplexFloatToDouble(b)));
}

static inline plait_rt_Complex plait_rt_Cfmaf(plait_rt_Complex a, plait_rt_Complex b, plait_rt_Complex c)
{
    return plait_rt_ComplexDoubleToFloat(plait_rt_Cfma(plait_rt_ComplexFloatToDouble(a),
                                                       plait_rt_ComplexFloatToDouble(b),
                                                       plait_rt_ComplexFloatToDouble(c)));
}

#endif
