#include "support/level3.h"

#include <inttypes.h>

static bool is_update(routine which)
{
    return which >= SYRK;
}

static bool is_hermitian(routine which)
{
    return which == HEMM || which == HERK || which == HER2K;
}

/* Whatever a view with these flags must not use is NaN. With `unread`, that is everything. */
static dense operand(plait_type type, int64_t rows, int64_t cols, layout l, uint32_t flags, bool unread)
{
    const dense d = dense_random(type, rows, cols, l);
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < cols; j++)
            if (unread || is_outside(flags, i, j))
                AT(d, i, j) = number_of(NAN, NAN);
            else if (i == j && (flags & PLAIT_HERMITIAN))
                AT(d, i, j) = number_of(creal(AT(d, i, j)), NAN);
    dense_upload(d);
    return d;
}

static plait_status call_product(const product *p, plait_view a, plait_view b, plait_view c)
{
    const plait_type real = type_real_part(p->type);
    const plait_scalar alpha = scalar_at(p->alpha_at, p->which == HERK ? real : p->type, p->alpha);
    const plait_scalar beta = scalar_at(p->beta_at, cimag(p->beta) == 0 ? real : p->type, p->beta);
    switch (p->which) {
    case SYMM:
        return plait_symm(queue, alpha, a, b, beta, c);
    case HEMM:
        return plait_hemm(queue, alpha, a, b, beta, c);
    case SYRK:
        return plait_syrk(queue, alpha, a, beta, c);
    case HERK:
        return plait_herk(queue, alpha, a, beta, c);
    case SYR2K:
        return plait_syr2k(queue, alpha, a, b, beta, c);
    case HER2K:
        return plait_her2k(queue, alpha, a, b, beta, c);
    default:
        return plait_gemm(queue, alpha, a, b, beta, c);
    }
}

static expectation expect_update(const product *p, dense a, dense b, dense c)
{
    const bool hermitian = is_hermitian(p->which);
    const uint32_t mirror = PLAIT_TRANSPOSED | (hermitian ? PLAIT_CONJUGATED : 0);
    const dense before = dense_viewed(c, hermitian ? p->c_flags | PLAIT_HERMITIAN : 0);
    const expectation e =
        expect_dense_product(p->alpha, a, dense_viewed(p->which < SYR2K ? a : b, mirror), p->beta, before);
    if (p->which >= SYR2K) {
        const expectation other = expect_dense_product(hermitian ? conj(p->alpha) : p->alpha, b,
                                                       dense_viewed(a, mirror), 0, before);
        for (int64_t at = 0; at < e.rows * e.cols; at++) {
            e.values[at] += other.values[at];
            e.bounds[at] = 2 * (e.bounds[at] + other.bounds[at]);
        }
    }
    return e;
}

void check_dense_product(const product *p)
{
    describe_case(
        "routine %d, %c, %" PRId64 " x %" PRId64 " x %" PRId64 ", layouts %d %d %d, flags %x %x %x, "
        "alpha %g at %d, beta %g at %d",
        p->which, type_letter(p->type), p->m, p->n, p->k, p->layouts[0], p->layouts[1], p->layouts[2],
        p->a_flags, p->b_flags, p->c_flags, creal(p->alpha), p->alpha_at, creal(p->beta), p->beta_at);
    const bool update = is_update(p->which), idle = (p->alpha == 0 || p->k == 0) && p->beta == 1;
    const bool real_diagonal = update && is_hermitian(p->which) && !idle;
    const dense a = operand(p->type, p->m, p->k, p->layouts[0], p->a_flags, p->alpha == 0);
    const dense b = operand(p->type, update ? p->m : p->k, update ? p->k : p->n, p->layouts[1], p->b_flags,
                            p->alpha == 0);
    const dense c =
        operand(p->type, p->m, p->n, p->layouts[2], real_diagonal ? PLAIT_HERMITIAN : 0, p->beta == 0);
    const dense x = dense_viewed(a, p->a_flags), y = dense_viewed(b, p->b_flags);
    const expectation e =
        update ? expect_update(p, x, y, c) : expect_dense_product(p->alpha, x, y, p->beta, c);
    for (int64_t at = 0; at < e.rows * e.cols; at++)
        if (idle || is_outside(p->c_flags, at / e.cols, at % e.cols)) {
            e.values[at] = c.values[at];
            e.bounds[at] = 0;
        }
    for (method_walk w = {0}; next_method(&w);) {
        dense_upload(c);
        assert_ok(call_product(p, plait_view_as(a.view, p->a_flags), plait_view_as(b.view, p->b_flags),
                               plait_view_as(c.view, p->c_flags)));
        assert_dense(c, e);
        const dense after = real_diagonal ? dense_download(c) : c;
        for (int64_t i = 0; real_diagonal && i < p->m; i++)
            assert_true(cimag(AT(after, i, i)) == 0);
    }
    free_fixtures(0);
}

product random_product(routine which, plait_type type, int64_t m, int64_t n, int64_t k)
{
    const bool like_blas = random_below(2), left = random_below(2);
    const uint32_t triangle = random_below(2) ? PLAIT_LOWER : PLAIT_UPPER;
    product p = {.which = which, .type = type, .m = m, .n = n, .k = k};
    p.alpha = random_factor(which == HERK ? type_real_part(type) : type);
    p.beta = random_factor(which == HERK || which == HER2K ? type_real_part(type) : type);
    const layout shared = (layout)random_below(BY_STRIDES);
    for (int i = 0; i < 3; i++)
        p.layouts[i] = like_blas ? shared : (layout)random_below(LAYOUT_COUNT);
    if (like_blas && random_below(2)) { /* Transposed factors, which BLAS can also conjugate. */
        p.layouts[0] = (layout)(shared ^ 1);
        p.layouts[1] = which == SYMM || which == HEMM ? shared : p.layouts[0];
        p.a_flags = p.b_flags =
            which == HERK || which == HER2K || (which == GEMM && left) ? PLAIT_CONJUGATED : 0;
    } else if (!like_blas) {
        p.a_flags = random_below(2) ? PLAIT_CONJUGATED : 0;
        p.b_flags = random_below(2) ? PLAIT_CONJUGATED : 0;
        p.alpha_at = (plait_location)random_below(3);
        p.beta_at = (plait_location)random_below(3);
    }
    if (which == SYMM || which == HEMM) {
        *(left ? &p.a_flags : &p.b_flags) |= triangle | (which == HEMM ? PLAIT_HERMITIAN : PLAIT_SYMMETRIC);
        p.k = left ? m : n;
    } else if (which != GEMM) {
        p.c_flags = triangle;
        p.n = m;
    }
    return p;
}

void check_gemv(const product *p, bool x_is_row, bool y_is_row)
{
    const int64_t m = p->m, n = p->k;
    describe_case("%c, %" PRId64 " x %" PRId64 ", layout %d", type_letter(p->type), m, n, p->layouts[0]);
    const dense a = operand(p->type, m, n, p->layouts[0], 0, p->alpha == 0);
    const dense x = operand(p->type, n, 1, p->layouts[1], 0, p->alpha == 0);
    const dense y = operand(p->type, m, 1, p->layouts[2], 0, p->beta == 0);
    const expectation e =
        expect_dense_product(p->alpha, dense_viewed(a, p->a_flags), dense_viewed(x, p->b_flags), p->beta, y);
    for (method_walk w = {0}; next_method(&w);) {
        dense_upload(y);
        assert_ok(
            plait_gemv(queue, scalar_at(p->alpha_at, p->type, p->alpha), plait_view_as(a.view, p->a_flags),
                       plait_view_as(x.view, p->b_flags | (x_is_row ? PLAIT_TRANSPOSED : 0)),
                       scalar_at(p->beta_at, p->type, p->beta), y_is_row ? plait_trans(y.view) : y.view));
        assert_dense(y, e);
    }
}
