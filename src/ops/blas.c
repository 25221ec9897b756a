/* Turns views back into BLAS's sides, triangles, operations and leading dimensions. */
#include "ops/blas.h"

#include <stdlib.h>

blas_scalar blas_scalar_of(factor f, plait_type type)
{
    if (real_type_of(type) == PLAIT_FLOAT)
        return (blas_scalar){.single = {(float)f.re, (float)f.im}};
    return (blas_scalar){.twice = {f.re, f.im}};
}

const char *blas_name(blas_routine routine, plait_type type)
{
    static const char *const names[BLAS_ROUTINES] = {"gemm",  "symm",  "hemm", "syrk", "herk",
                                                     "syr2k", "her2k", "trmm", "trsm", "gemv"};
    return names[routine][0] == 'h' && !is_complex(type) ? NULL : names[routine];
}

const char *blas_setting(void)
{
    const char *setting = getenv("PLAIT_BLAS");
    return setting ? setting : "";
}

/* The leading dimension if v's columns are contiguous and in order, else 0. */
static int64_t leading_dimension(const plait_view *v)
{
    if (v->rows > 1 && v->row_stride != 1)
        return 0;
    return v->cols == 1 ? v->rows : v->col_stride >= v->rows ? v->col_stride : 0;
}

static bool as_plain(const plait_view *v, blas_matrix *out)
{
    *out = (blas_matrix){v->data, leading_dimension(v), BLAS_PLAIN};
    return out->ld > 0 && !is_conjugated(v);
}

static bool as_transposed(const plait_view *v, blas_matrix *out)
{
    const plait_view stored = plait_trans(*v);
    *out =
        (blas_matrix){v->data, leading_dimension(&stored), is_conjugated(v) ? BLAS_ADJOINT : BLAS_TRANSPOSE};
    return out->ld > 0;
}

bool as_blas_matrix(const plait_view *v, blas_matrix *out)
{
    return as_plain(v, out) || as_transposed(v, out);
}

/* Whether the triangle that v views is the lower one of the array that BLAS sees. */
static bool is_stored_lower(const plait_view *v, const blas_matrix *stored)
{
    return ((v->flags & PLAIT_LOWER) != 0) == (stored->op == BLAS_PLAIN);
}

/* The operation that leaves a matrix with these flags as it is. */
static blas_op mirror_op(uint32_t flags)
{
    return flags & PLAIT_HERMITIAN ? BLAS_ADJOINT : BLAS_TRANSPOSE;
}

static bool as_symm(const gemm_problem *p, blas_call *call)
{
    call->right = is_mirrored(&p->b);
    const plait_view *mirrored = call->right ? &p->b : &p->a;
    call->routine = mirrored->flags & PLAIT_HERMITIAN ? BLAS_HEMM : BLAS_SYMM;
    if (!as_blas_matrix(mirrored, &call->a) || !as_plain(call->right ? &p->a : &p->b, &call->b))
        return false;
    call->lower = is_stored_lower(mirrored, &call->a);
    return call->a.op == BLAS_PLAIN || call->a.op == mirror_op(mirrored->flags);
}

/* One factor must be plain, and the other mirrored in the same way as c. */
static bool as_update(const gemm_problem *p, blas_call *call)
{
    const bool hermitian = p->c.flags & PLAIT_HERMITIAN;
    const blas_op op = mirror_op(p->c.flags);
    call->lower = p->c.flags & PLAIT_LOWER;
    if (p->plus_mirror)
        call->routine = hermitian ? BLAS_HER2K : BLAS_SYR2K;
    else
        call->routine = hermitian ? BLAS_HERK : BLAS_SYRK;
    if (!(as_plain(&p->a, &call->a) && as_transposed(&p->b, &call->b) && call->b.op == op) &&
        !(as_transposed(&p->a, &call->a) && as_plain(&p->b, &call->b) && call->a.op == op))
        return false;
    return p->plus_mirror ||
           (call->a.data == call->b.data && call->a.ld == call->b.ld && (!hermitian || p->alpha.im == 0));
}

static blas_call product_call(blas_routine routine, const gemm_problem *p)
{
    return (blas_call){.routine = routine,
                       .type = p->c.type,
                       .m = p->c.rows,
                       .n = p->c.cols,
                       .k = p->a.cols,
                       .alpha = p->alpha,
                       .beta = p->beta};
}

bool gemm_as_blas(const gemm_problem *p, blas_call *call)
{
    *call = product_call(BLAS_GEMM, p);
    if (call->k == 0 || !as_plain(&p->c, &call->c))
        return false;
    if (is_triangle(&p->c))
        return as_update(p, call);
    if (is_mirrored(&p->a) || is_mirrored(&p->b))
        return as_symm(p, call);
    return as_blas_matrix(&p->a, &call->a) && as_blas_matrix(&p->b, &call->b);
}

static bool as_blas_vector(const plait_view *v, blas_matrix *out)
{
    *out = (blas_matrix){v->data, v->rows == 1 ? 1 : v->row_stride, BLAS_PLAIN};
    return out->ld > 0 && !is_conjugated(v);
}

bool gemv_as_blas(const gemm_problem *p, blas_call *call)
{
    *call = product_call(BLAS_GEMV, p);
    if (!as_blas_matrix(&p->a, &call->a) || !as_blas_vector(&p->b, &call->b) ||
        !as_blas_vector(&p->c, &call->c))
        return false;
    call->m = call->a.op == BLAS_PLAIN ? p->a.rows : p->a.cols;
    call->n = call->a.op == BLAS_PLAIN ? p->a.cols : p->a.rows;
    /* Vendors have been known to index vectors with 32 bits. */
    return p->b.rows * call->b.ld <= INT32_MAX && p->c.rows * call->c.ld <= INT32_MAX;
}

bool trsm_as_blas(const trsm_problem *p, blas_call *call)
{
    const bool right = leading_dimension(&p->b) == 0;
    const plait_view a = right ? plait_trans(p->a) : p->a, b = right ? plait_trans(p->b) : p->b;
    *call = (blas_call){.routine = p->multiply ? BLAS_TRMM : BLAS_TRSM,
                        .type = b.type,
                        .right = right,
                        .unit = a.flags & PLAIT_UNIT,
                        .m = b.rows,
                        .n = b.cols,
                        .alpha = p->alpha};
    if (!as_blas_matrix(&a, &call->a) || !as_plain(&b, &call->b))
        return false;
    call->lower = is_stored_lower(&a, &call->a);
    return true;
}

bool fits_32_bits(const blas_call *call)
{
    return (call->m | call->n | call->k | call->a.ld | call->b.ld | call->c.ld) <= INT32_MAX;
}
