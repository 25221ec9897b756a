/* Arithmetic on `scalar`, for the kernels of CPUs and GPUs alike, so it is also C++ and OpenCL C. It comes
 * after `real`, its limits and IS_COMPLEX: include cpu/kernels/scalar.h or the GPU's dialect.h instead. */
#ifndef CORE_ARITHMETIC_H
#define CORE_ARITHMETIC_H

/* Complex numbers are a struct, because multiplying _Complex values calls into the C library. */
#if IS_COMPLEX
typedef struct scalar {
    real re, im;
} scalar;

static inline scalar make_scalar(real re, real im)
{
    const scalar z = {re, im};
    return z;
}

static inline real real_part(scalar a)
{
    return a.re;
}

static inline real imag_part(scalar a)
{
    return a.im;
}

static inline scalar mul(scalar a, scalar b)
{
    return make_scalar(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}
#else
typedef real scalar;

static inline scalar make_scalar(real re, real im)
{
    (void)im;
    return re;
}

static inline real real_part(scalar a)
{
    return a;
}

static inline real imag_part(scalar a)
{
    (void)a;
    return 0;
}

static inline scalar mul(scalar a, scalar b)
{
    return a * b;
}
#endif

enum { REALS_PER_SCALAR = IS_COMPLEX ? 2 : 1 };

#define ZERO make_scalar(0, 0)
#define ONE make_scalar(1, 0)

static inline scalar add(scalar a, scalar b)
{
    return make_scalar(real_part(a) + real_part(b), imag_part(a) + imag_part(b));
}

static inline scalar sub(scalar a, scalar b)
{
    return make_scalar(real_part(a) - real_part(b), imag_part(a) - imag_part(b));
}

/* a b + c */
static inline scalar mul_add(scalar a, scalar b, scalar c)
{
    return add(mul(a, b), c);
}

static inline scalar mul_real(real a, scalar b)
{
    return make_scalar(a * real_part(b), a * imag_part(b));
}

static inline scalar conj_if(bool conjugate, scalar a)
{
    return make_scalar(real_part(a), conjugate ? -imag_part(a) : imag_part(a));
}

static inline bool is_zero(scalar a)
{
    return real_part(a) == 0 && imag_part(a) == 0;
}

static inline bool is_one(scalar a)
{
    return real_part(a) == 1 && imag_part(a) == 0;
}

/* |re| + |im| */
static inline real abs1(scalar a)
{
    return IS_COMPLEX ? real_abs(real_part(a)) + real_abs(imag_part(a)) : real_abs(real_part(a));
}

/* alpha x. A real alpha scales each part alone, so that Inf does not turn its neighbour into NaN. */
static inline scalar scaled(scalar alpha, scalar x)
{
    return imag_part(alpha) == 0 ? mul_real(real_part(alpha), x) : mul(alpha, x);
}

/* alpha sum + beta *y, where *y is not read if beta is zero. */
static inline scalar blend(scalar alpha, scalar sum, scalar beta, GLOBAL const scalar *y)
{
    return is_zero(beta) ? scaled(alpha, sum) : add(scaled(alpha, sum), scaled(beta, *y));
}

/* a / b by Smith's method, which never squares b. Operands at either end of the range are scaled first, so
 * that no intermediate sum overflows or goes subnormal. */
static inline scalar divide(scalar a, scalar b)
{
    if (imag_part(b) == 0)
        return make_scalar(real_part(a) / real_part(b), IS_COMPLEX ? imag_part(a) / real_part(b) : 0);
    const real huge = REAL_MAX / 2, tiny = REAL_MIN / REAL_EPSILON, lift = 1 / (REAL_EPSILON * REAL_EPSILON);
    const real a_scale = abs1(a) > huge ? (real)0.25f : abs1(a) < tiny ? lift : 1;
    const real b_scale = abs1(b) > huge ? (real)0.25f : abs1(b) < tiny ? lift : 1;
    a = mul_real(a_scale, a);
    b = mul_real(b_scale, b);
    if (real_abs(imag_part(b)) > real_abs(real_part(b))) { /* Multiply both by -i. */
        a = make_scalar(imag_part(a), -real_part(a));
        b = make_scalar(imag_part(b), -real_part(b));
    }
    const real ratio = imag_part(b) / real_part(b), size = real_part(b) + imag_part(b) * ratio;
    return mul_real(b_scale / a_scale, make_scalar((real_part(a) + imag_part(a) * ratio) / size,
                                                   (imag_part(a) - real_part(a) * ratio) / size));
}

/* Whether multiplying by 1 / a may stand for dividing by a: the reciprocal is finite and normal. */
static inline bool has_safe_reciprocal(scalar a)
{
    return abs1(a) >= 4 * REAL_MIN && abs1(a) <= (real)0.25f / REAL_MIN;
}

/* c - a b */
static inline scalar mul_sub(scalar a, scalar b, scalar c)
{
    return sub(c, mul(a, b));
}

/* Sets 1 / a, and returns whether multiplying by it may stand for dividing. A complex one is taken only where
 * |a|^2 is far inside the range, which spares it the scaling of a general division. */
static inline bool find_reciprocal(scalar a, scalar *reciprocal)
{
    if (!IS_COMPLEX) {
        *reciprocal = divide(ONE, a);
        return has_safe_reciprocal(a);
    }
    const real square = real_part(a) * real_part(a) + imag_part(a) * imag_part(a);
    *reciprocal = mul_real(1 / square, conj_if(true, a));
    return square >= REAL_MIN / REAL_EPSILON && square <= REAL_EPSILON / REAL_MIN;
}

#endif
