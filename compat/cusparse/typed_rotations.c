/* cuBLAS's plane rotations for migrated programs, compiled for each precision. The host makes them, so in
 * device pointer mode that waits.
 * Lint with: -DPRECISION=4 */
#include <complex.h>

#include "typed_blas.h"

/* Copies a scalar argument to or from where the pointer mode says. */
static sp_status move(context *handle, void *to, const void *from, size_t bytes)
{
    REQUIRE_HANDLE(handle);
    REQUIRE(to && from);
    if (handle->scalars_on_device)
        return translate(plait_memcpy(Q, to, from, bytes));
    memcpy(to, from, bytes);
    return SP_OK;
}

static sp_status spare_vector(context *handle, int64_t length, plait_view *v)
{
    REQUIRE_HANDLE(handle);
    SP_TRY(reserve(Q, &handle->spare, (size_t)length * sizeof(T)));
    *v = plait_vector(handle->spare.memory, TYPE, length, 1);
    return SP_OK;
}

/* x, y = c x + s y, c y - conj(s) x, where conj(s) x is the conjugate of s conj(x). */
static sp_status rotate(context *handle, plait_view x, plait_view y, const R *cosine, const void *sine,
                        plait_type sine_type)
{
    plait_view turned;
    SP_TRY(spare_vector(handle, x.rows, &turned));
    const plait_scalar c = moded_scalar(handle, cosine, REAL_TYPE), s = moded_scalar(handle, sine, sine_type);
    SP_TRY(translate(plait_axpby(Q, s, plait_conj(x), plait_real(0), turned)));
    SP_TRY(translate(plait_axpby(Q, s, y, c, x)));
    return translate(plait_axpby(Q, plait_real(-1), plait_conj(turned), c, y));
}

ENTRY(rot)(context *handle, int n, T *x, int incx, T *y, int incy, const R *cosine, const T *sine)
{
    return as_blas(rotate(handle, vector(x, n, incx), vector(y, n, incy), cosine, sine, TYPE));
}

#if IS_COMPLEX

blas_status BY_REAL(rot)(context *handle, int n, T *x, int incx, T *y, int incy, const R *cosine,
                         const R *sine)
{
    return as_blas(rotate(handle, vector(x, n, incx), vector(y, n, incy), cosine, sine, REAL_TYPE));
}

/* The rotation that takes (a, b) to (r, 0), where r has a's phase. r replaces a. */
static void find_rotation(T *a, T *b, R *cosine, T *sine)
{
    const double size = hypot(a->x, a->y), length = hypot(size, hypot(b->x, b->y));
    if (size == 0) {
        *cosine = 0;
        *sine = (T){1, 0};
        *a = *b;
        return;
    }
    const double complex phase = a->x / size + a->y / size * I,
                         s = phase * (b->x / length - b->y / length * I);
    *cosine = (R)(size / length);
    *sine = (T){(R)creal(s), (R)cimag(s)};
    *a = (T){(R)(creal(phase) * length), (R)(cimag(phase) * length)};
}

#else

/* The rotation that takes (a, b) to (r, 0), where r has the sign of the larger. r replaces a, and b becomes
 * the one number from which BLAS recovers both cosine and sine. */
static void find_rotation(T *a, T *b, R *cosine, T *sine)
{
    const bool a_is_larger = fabs(*a) > fabs(*b);
    const double r = copysign(hypot(*a, *b), a_is_larger ? *a : *b);
    *cosine = r == 0 ? 1 : (R)(*a / r);
    *sine = r == 0 ? 0 : (R)(*b / r);
    *b = a_is_larger || r == 0 ? *sine : *cosine == 0 ? 1 : 1 / *cosine;
    *a = (R)r;
}

#endif

static sp_status make_rotation(context *handle, T *a, T *b, R *cosine, T *sine)
{
    T first, second, s;
    R c;
    SP_TRY(move(handle, &first, a, sizeof first));
    SP_TRY(move(handle, &second, b, sizeof second));
    find_rotation(&first, &second, &c, &s);
    SP_TRY(move(handle, a, &first, sizeof first));
    SP_TRY(move(handle, b, &second, sizeof second));
    SP_TRY(move(handle, cosine, &c, sizeof c));
    return move(handle, sine, &s, sizeof s);
}

ENTRY(rotg)(context *handle, T *a, T *b, R *cosine, T *sine)
{
    return as_blas(make_rotation(handle, a, b, cosine, sine));
}

#if !IS_COMPLEX

/* A modified rotation is a 2 x 2 matrix by columns, after a flag that says which of its elements are implied.
 */
enum { IDENTITY = -2, NONE_IMPLIED, UNIT_DIAGONAL, UNIT_CORNERS };

typedef struct modified {
    R flag, h11, h21, h12, h22;
} modified;

static modified in_full(modified h)
{
    return h.flag == UNIT_DIAGONAL ? (modified){NONE_IMPLIED, 1, h.h21, h.h12, 1}
           : h.flag > 0            ? (modified){NONE_IMPLIED, h.h11, -1, 1, h.h22}
                                   : h;
}

static sp_status apply_modified(context *handle, plait_view x, plait_view y, const R *parameters)
{
    modified h;
    plait_view old_x;
    SP_TRY(move(handle, &h, parameters, sizeof h));
    if (h.flag == IDENTITY)
        return SP_OK;
    h = in_full(h);
    SP_TRY(spare_vector(handle, x.rows, &old_x));
    SP_TRY(translate(plait_copy(Q, x, old_x)));
    SP_TRY(translate(plait_axpby(Q, plait_real(h.h12), y, plait_real(h.h11), x)));
    return translate(plait_axpby(Q, plait_real(h.h21), old_x, plait_real(h.h22), y));
}

ENTRY(rotm)(context *handle, int n, T *x, int incx, T *y, int incy, const R *parameters)
{
    return as_blas(apply_modified(handle, vector(x, n, incx), vector(y, n, incy), parameters));
}

/* Brings a weight between 2^-24 and 2^24, and returns the factor that its row must take in exchange. */
static R tame(R *weight)
{
    const R step = 4096;
    R factor = 1;
    while (*weight != 0 && isfinite(*weight) &&
           (fabs(*weight) <= 1 / (step * step) || fabs(*weight) >= step * step)) {
        const R by = fabs(*weight) < 1 ? 1 / step : step;
        *weight /= by * by;
        factor *= by;
    }
    return factor;
}

/* The h that clears y in (x, y), whose squares have the weights d1 and d2. It updates those and x. */
static modified find_modified(R *d1, R *d2, R *x, R y)
{
    const R p1 = *d1 * *x, p2 = *d2 * y, q1 = p1 * *x, q2 = p2 * y;
    if (*d1 >= 0 && p2 == 0)
        return (modified){.flag = IDENTITY};
    const bool x_leads = fabs(q1) > fabs(q2);
    modified h = x_leads ? (modified){UNIT_DIAGONAL, 0, -y / *x, p2 / p1, 0}
                         : (modified){UNIT_CORNERS, p1 / p2, 0, 0, *x / y};
    const R growth = 1 + h.h11 * h.h22 - h.h12 * h.h21, old_d1 = *d1;
    if (*d1 < 0 || (x_leads ? growth <= 0 : q2 < 0)) {
        *d1 = *d2 = *x = 0;
        return (modified){.flag = NONE_IMPLIED};
    }
    *d1 = (x_leads ? old_d1 : *d2) / growth;
    *d2 = (x_leads ? *d2 : old_d1) / growth;
    const R first = tame(d1), second = tame(d2);
    *x = (x_leads ? *x : y) * growth * first;
    if (first == 1 && second == 1)
        return h;
    h = in_full(h);
    return (modified){NONE_IMPLIED, h.h11 * first, h.h21 * second, h.h12 * first, h.h22 * second};
}

static sp_status make_modified(context *handle, R *const updated[3], const R *y, R *parameters)
{
    R numbers[3], cleared;
    for (int i = 0; i < 3; i++)
        SP_TRY(move(handle, &numbers[i], updated[i], sizeof(R)));
    SP_TRY(move(handle, &cleared, y, sizeof(R)));
    const modified h = find_modified(&numbers[0], &numbers[1], &numbers[2], cleared);
    for (int i = 0; i < 3; i++)
        SP_TRY(move(handle, updated[i], &numbers[i], sizeof(R)));
    return move(handle, parameters, &h, sizeof h);
}

ENTRY(rotmg)(context *handle, R *d1, R *d2, R *x, const R *y, R *parameters)
{
    return as_blas(make_modified(handle, (R *const[]){d1, d2, x}, y, parameters));
}

#endif
