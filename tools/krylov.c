/* Each method runs until its own estimate of the residual is small. That estimate drifts from the truth, so
 * the residual is then recomputed from x, and the method starts again from there for as long as that helps.
 */
#include "krylov.h"

#include <complex.h>
#include <math.h>

typedef double complex number;

enum {
    MAX_VECTORS = 6,
    MAX_IDLE_RESTARTS = 3 /* In a row that do not halve the true residual. */
};

/* A residual this many times that of x = 0 has no digits left to recover from. */
static const double DIVERGED = 1e16;

typedef struct solver {
    plait_queue *q;
    const krylov_problem *p;
    plait_status status; /* The first failure. Later calls are harmless, and loops end on it. */
    plait_view r, work[MAX_VECTORS - 1];
    double scale, b_norm; /* b and x are multiplied by `scale` while it iterates. */
    int64_t iterations;
    const char *trouble;
    double mark; /* The residual at `marked_iteration`, when it last halved. */
    int64_t marked_iteration;
    bool curved_up, curved_down; /* Along some direction of CG's. Both show the matrix to be indefinite. */
    bool stalled;
} solver;

static void note(solver *s, plait_status status)
{
    if (s->status == PLAIT_OK)
        s->status = status;
}

static bool is_single(plait_type type)
{
    return type == PLAIT_FLOAT || type == PLAIT_COMPLEX_FLOAT;
}

static number dot(solver *s, plait_view x, plait_view y)
{
    float singles[2] = {0};
    double doubles[2] = {0};
    const plait_scalar result =
        plait_place(is_single(x.type) ? (void *)singles : doubles, x.type, PLAIT_ON_HOST);
    note(s, (s->p->method == KRYLOV_COCG ? plait_dotu : plait_dot)(s->q, x, y, result));
    return (singles[0] + doubles[0]) + (singles[1] + doubles[1]) * I;
}

static double norm(solver *s, plait_view x)
{
    float single = 0;
    double wide = 0;
    note(s, plait_nrm2(s->q, x, is_single(x.type) ? PLAIT_HOST(&single) : PLAIT_HOST(&wide)));
    return single + wide;
}

/* y = alpha x + beta y */
static void combine(solver *s, number alpha, plait_view x, number beta, plait_view y)
{
    note(s, plait_axpby(s->q, plait_complex(creal(alpha), cimag(alpha)), x,
                        plait_complex(creal(beta), cimag(beta)), y));
}

static void multiply(solver *s, plait_sparse_view a, plait_view x, plait_view y)
{
    note(s, plait_spmv(s->q, plait_real(1), a, x, plait_real(0), y));
}

/* The preconditioned r: in z, or r itself if there is no preconditioner. */
static plait_view precondition(solver *s, plait_view r, plait_view z)
{
    const preconditioner *m = &s->p->m;
    if (!m->first.matrix)
        return r;
    if (m->first_is_inverse)
        multiply(s, m->first, r, z);
    else
        note(s, plait_spsv(s->q, plait_real(1), m->first, r, z));
    if (m->second.matrix)
        note(s, plait_spsv(s->q, plait_real(1), m->second, z, z));
    return z;
}

/* a / b, or false with the trouble noted if the method cannot go on with that. */
static bool ratio(solver *s, number a, number b, number *result)
{
    *result = a / b;
    if (*result != 0 && isfinite(creal(*result)) && isfinite(cimag(*result)))
        return true;
    s->trouble =
        a == 0 || b == 0 ? "the method broke down on a zero inner product" : "a value became Inf or NaN";
    return false;
}

/* On a definite matrix CG's error falls even while its residual rests, so it is left to finish. */
static void watch_for_stall(solver *s, double residual)
{
    if (residual < s->mark / 2) {
        s->mark = residual;
        s->marked_iteration = s->iterations;
    }
    const bool is_definite = s->p->method == KRYLOV_CG && !(s->curved_up && s->curved_down);
    s->stalled = s->p->patience > 0 && !is_definite && s->iterations - s->marked_iteration >= s->p->patience;
}

/* Counts an iteration, and says whether to make another. */
static bool goes_on(solver *s)
{
    const double residual = norm(s, s->r) / s->b_norm;
    s->iterations++;
    if (s->p->progress)
        s->p->progress(s->iterations, residual);
    if (!(residual < DIVERGED))
        s->trouble = isfinite(residual) ? "the residual grew without bound" : "a value became Inf or NaN";
    watch_for_stall(s, residual);
    return s->status == PLAIT_OK && !s->trouble && !s->stalled && residual > s->p->tolerance &&
           s->iterations < s->p->max_iterations;
}

static void conjugate_gradients(solver *s)
{
    const bool is_normal = s->p->method == KRYLOV_CGNR;
    const plait_view r = s->r, direction = s->work[0], product = s->work[1],
                     gradient = is_normal ? s->work[2] : r;
    number rho = 0, alpha, beta = 0;
    do {
        if (is_normal)
            multiply(s, plait_adjoint(s->p->a), r, gradient);
        const plait_view z = precondition(s, gradient, product);
        const number next_rho = dot(s, gradient, z);
        if (rho != 0 && !ratio(s, next_rho, rho, &beta))
            return;
        rho = next_rho;
        combine(s, 1, z, beta, direction);
        multiply(s, s->p->a, direction, product);
        const number curvature = dot(s, is_normal ? product : direction, product);
        if (!ratio(s, rho, curvature, &alpha))
            return;
        *(creal(curvature) > 0 ? &s->curved_up : &s->curved_down) = true;
        combine(s, alpha, direction, 1, s->p->x);
        combine(s, -alpha, product, 1, r);
    } while (goes_on(s));
}

/* Preconditioned on the right, so that r is the residual of the system itself. */
static void bicgstab(solver *s)
{
    const plait_view r = s->r, shadow = s->work[0], direction = s->work[1], v = s->work[2], t = s->work[3];
    number rho = 0, alpha = 0, beta = 0, omega = 0;
    combine(s, 1, r, 0, shadow);
    do {
        const number next_rho = dot(s, shadow, r);
        if (rho != 0 && !ratio(s, next_rho / rho * alpha, omega, &beta))
            return;
        if (rho != 0)
            combine(s, -omega, v, 1, direction);
        rho = next_rho;
        combine(s, 1, r, beta, direction);
        plait_view z = precondition(s, direction, s->work[4]);
        multiply(s, s->p->a, z, v);
        if (!ratio(s, rho, dot(s, shadow, v), &alpha))
            return;
        combine(s, alpha, z, 1, s->p->x);
        combine(s, -alpha, v, 1, r);

        z = precondition(s, r, s->work[4]);
        multiply(s, s->p->a, z, t);
        if (ratio(s, dot(s, t, r), dot(s, t, t), &omega)) {
            combine(s, omega, z, 1, s->p->x);
            combine(s, -omega, t, 1, r);
        }
    } while (goes_on(s));
}

static double true_residual(solver *s)
{
    combine(s, s->scale, s->p->b, 0, s->r);
    note(s, plait_spmv(s->q, plait_real(-1), s->p->a, s->p->x, plait_real(1), s->r));
    const double size = norm(s, s->r);
    return s->b_norm == 0 ? size : size / s->b_norm;
}

/* The power of two that brings a norm to where inner products neither overflow nor underflow. */
static double safe_scale(double size, plait_type type)
{
    const int limit = is_single(type) ? 30 : 300, exponent = size > 0 && isfinite(size) ? ilogb(size) : 0;
    return ldexp(1, exponent > limit ? limit - exponent : exponent < -limit ? -limit - exponent : 0);
}

static krylov_result iterate(solver *s)
{
    const krylov_problem *p = s->p;
    note(s, plait_fill(s->q, plait_real(0), p->x));
    s->b_norm = norm(s, p->b);
    s->scale = safe_scale(s->b_norm, p->b.type);
    s->b_norm *= s->scale;
    double residual = true_residual(s), best = residual;
    for (int idle = 0; s->status == PLAIT_OK && !(residual <= p->tolerance);) {
        if (!(residual < DIVERGED))
            return (krylov_result){s->iterations, residual,
                                   s->trouble ? s->trouble : "a value is Inf or NaN"};
        if (s->iterations >= p->max_iterations)
            return (krylov_result){s->iterations, residual, "it reached the limit on iterations"};
        if (s->stalled)
            return (krylov_result){s->iterations, residual, "the residual stopped falling"};
        if (idle == MAX_IDLE_RESTARTS)
            return (krylov_result){s->iterations, residual,
                                   s->trouble ? s->trouble
                                              : "rounding errors keep the residual above the tolerance"};
        s->trouble = NULL;
        (p->method == KRYLOV_BICGSTAB ? bicgstab : conjugate_gradients)(s);
        residual = true_residual(s);
        idle = residual < best / 2 ? 0 : idle + 1;
        best = fmin(best, residual);
    }
    return (krylov_result){s->iterations, residual, NULL};
}

plait_status krylov_solve(plait_queue *q, const krylov_problem *p, krylov_result *result)
{
    const int64_t n = p->b.rows, pitch = (n + 63) / 64 * 64,
                  count = p->method == KRYLOV_BICGSTAB ? MAX_VECTORS : 3 + (p->method == KRYLOV_CGNR);
    void *memory;
    solver s = {.q = q,
                .p = p,
                .mark = 1,
                .status = plait_alloc(q, &memory, (size_t)(count * pitch) * plait_type_size(p->b.type))};
    if (s.status != PLAIT_OK)
        return s.status;
    const plait_view all = plait_matrix(memory, p->b.type, n, count, 1, pitch);
    s.r = plait_column(all, 0);
    for (int i = 1; i < count; i++)
        s.work[i - 1] = plait_column(all, i);
    *result = iterate(&s);
    note(&s, plait_rscal(q, plait_real(s.scale), p->x));
    note(&s, plait_free(q, memory));
    return s.status;
}
