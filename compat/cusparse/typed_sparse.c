/* cuSPARSE's older calls, compiled for each precision.
 * Lint with: -DPRECISION=4 */
#include "variant.h"

#define ENTRY(name) sp_status TYPED(plait_sp_, name)
#define PLAIN PLAIT_SP_OPERATION_NON_TRANSPOSE
#define VALUES(qualifier) descr *a_descr, qualifier T *a_values, PLAIT_SP_ARRAYS(a)

typedef plait_sp_Operation_t operation;
typedef plait_sp_SolvePolicy_t solve_policy;

static sp_status give_int_size(const context *handle, int *bytes)
{
    REQUIRE_HANDLE(handle);
    REQUIRE(bytes);
    *bytes = TOKEN_BYTES;
    return SP_OK;
}

/* ---- Products ---- */

ENTRY(csrmm2)
(context *handle, operation op_a, operation op_b, int m, int n, int k, int a_entries, const T *alpha,
 VALUES(const), const T *x, int ldx, const T *beta, T *y, int ldy)
{
    product p = {.alpha = alpha, .beta = beta};
    SP_TRY(column_major(TYPE, x, op_b, COLS_BEFORE(op_a, m, k), n, ldx, &p.x));
    SP_TRY(column_major(TYPE, y, PLAIN, ROWS_BEFORE(op_a, m, k), n, ldy, &p.y));
    return legacy_product(handle, op_a, CSR(a, m, k, TYPE), p);
}

ENTRY(csrmm)
(context *handle, operation op_a, int m, int n, int k, int a_entries, const T *alpha, VALUES(const),
 const T *x, int ldx, const T *beta, T *y, int ldy)
{
    return TYPED(plait_sp_, csrmm2)(handle, op_a, PLAIN, m, n, k, a_entries, alpha, a_descr, a_values,
                                    a_offsets, a_columns, x, ldx, beta, y, ldy);
}

ENTRY(csrmv)
(context *handle, operation op, int m, int n, int a_entries, const T *alpha, VALUES(const), const T *x,
 const T *beta, T *y)
{
    const product p = {.alpha = alpha,
                       .beta = beta,
                       .x = plait_vector(x, TYPE, COLS_BEFORE(op, m, n), 1),
                       .y = plait_vector(y, TYPE, ROWS_BEFORE(op, m, n), 1)};
    return legacy_product(handle, op, CSR(a, m, n, TYPE), p);
}

ENTRY(csrmv_mp)
(context *handle, operation op, int m, int n, int a_entries, const T *alpha, VALUES(const), const T *x,
 const T *beta, T *y)
{
    return TYPED(plait_sp_, csrmv)(handle, op, m, n, a_entries, alpha, a_descr, a_values, a_offsets,
                                   a_columns, x, beta, y);
}

/* ---- Solves ---- */

ENTRY(csrsv_analysis)(context *handle, operation op, int m, int a_entries, VALUES(const), analysis_info *info)
{
    return legacy_analysis(handle, op, CSR(a, m, m, TYPE), info, 1);
}

ENTRY(csrsv_solve)
(context *handle, operation op, int m, const T *alpha, VALUES(const), analysis_info *info, const T *b, T *x)
{
    return TYPED(plait_sp_, csrsv2_solve)(handle, op, m, -1, alpha, a_descr, a_values, a_offsets, a_columns,
                                          info, b, x, PLAIT_SP_SOLVE_POLICY_USE_LEVEL, NULL);
}

ENTRY(csrsv2_bufferSize)
(context *handle, operation op, int m, int a_entries, VALUES(const), analysis_info *info, int *bytes)
{
    return give_int_size(handle, bytes);
}

ENTRY(csrsv2_bufferSizeExt)
(context *handle, operation op, int m, int a_entries, VALUES(const), analysis_info *info, size_t *bytes)
{
    return give_size(handle, bytes);
}

ENTRY(csrsv2_analysis)
(context *handle, operation op, int m, int a_entries, VALUES(const), analysis_info *info, solve_policy policy,
 void *buffer)
{
    return legacy_analysis(handle, op, CSR(a, m, m, TYPE), info, 1);
}

ENTRY(csrsv2_solve)
(context *handle, operation op, int m, int a_entries, const T *alpha, VALUES(const), analysis_info *info,
 const T *b, T *x, solve_policy policy, void *buffer)
{
    return legacy_solve(handle, op, CSR(a, m, m, TYPE), info, alpha, plait_vector(b, TYPE, m, 1),
                        plait_vector(x, TYPE, m, 1));
}

#define CSRSM2_ARGUMENTS(qualifier)                                                                  \
    context *handle, int algorithm, operation op_a, operation op_b, int m, int sides, int a_entries, \
        const T *alpha, VALUES(const), qualifier T *b, int ldb, analysis_info *info, solve_policy policy

ENTRY(csrsm2_bufferSizeExt)(CSRSM2_ARGUMENTS(const), size_t *bytes)
{
    return give_size(handle, bytes);
}

ENTRY(csrsm2_analysis)(CSRSM2_ARGUMENTS(const), void *buffer)
{
    return legacy_analysis(handle, op_a, CSR(a, m, m, TYPE), info, sides);
}

/* op_b applies to the right sides and to the solution. */
ENTRY(csrsm2_solve)(CSRSM2_ARGUMENTS(), void *buffer)
{
    plait_view x;
    SP_TRY(column_major(TYPE, b, op_b, m, sides, ldb, &x));
    const plait_view right_sides = x;
    x.flags = 0;
    SP_TRY(legacy_solve(handle, op_a, CSR(a, m, m, TYPE), info, alpha, right_sides, x));
    return right_sides.flags ? translate(plait_copy(handle->q, right_sides, x)) : SP_OK;
}

/* ---- Incomplete factors ---- */

ENTRY(csrilu0)(context *handle, operation op, int m, VALUES(), analysis_info *info)
{
    const int a_entries = -1;
    if (op != PLAIN)
        return refuse(NOT_SUPPORTED, "csrilu0 factors the matrix as it is stored");
    return legacy_factor(handle, CSR(a, m, m, TYPE), info, false);
}

#define FACTOR_ARGUMENTS(qualifier) \
    context *handle, int m, int a_entries, VALUES(qualifier), analysis_info *info

ENTRY(csrilu02_bufferSize)(FACTOR_ARGUMENTS(const), int *bytes)
{
    return give_int_size(handle, bytes);
}

ENTRY(csrilu02_bufferSizeExt)(FACTOR_ARGUMENTS(const), size_t *bytes)
{
    return give_size(handle, bytes);
}

ENTRY(csrilu02_analysis)(FACTOR_ARGUMENTS(const), solve_policy policy, void *buffer)
{
    return factor_analysis(handle, CSR(a, m, m, TYPE), info);
}

ENTRY(csrilu02)(FACTOR_ARGUMENTS(), solve_policy policy, void *buffer)
{
    return legacy_factor(handle, CSR(a, m, m, TYPE), info, false);
}

ENTRY(csrilu02_numericBoost)
(context *handle, analysis_info *info, int enable, const double *tolerance, const T *boost)
{
    REQUIRE_HANDLE(handle);
    REQUIRE(!enable || (tolerance && boost));
    return set_boost(handle, info, enable ? tolerance : NULL, moded_scalar(handle, boost, TYPE));
}

ENTRY(csric02_bufferSize)(FACTOR_ARGUMENTS(const), int *bytes)
{
    return give_int_size(handle, bytes);
}

ENTRY(csric02_bufferSizeExt)(FACTOR_ARGUMENTS(const), size_t *bytes)
{
    return give_size(handle, bytes);
}

ENTRY(csric02_analysis)(FACTOR_ARGUMENTS(const), solve_policy policy, void *buffer)
{
    return factor_analysis(handle, CSR(a, m, m, TYPE), info);
}

ENTRY(csric02)(FACTOR_ARGUMENTS(), solve_policy policy, void *buffer)
{
    return legacy_factor(handle, CSR(a, m, m, TYPE), info, true);
}

/* ---- Sparse results ---- */

#define RESULT descr *c_descr, T *c_values, const int *c_offsets, int *c_columns
#define RESULT_OF(rows, cols)                                        \
    (csr_arguments)                                                  \
    {                                                                \
        c_descr, rows, cols, 0, TYPE, c_values, c_offsets, c_columns \
    }

ENTRY(csrgemm)
(context *handle, operation op_a, operation op_b, int m, int n, int k, PLAIT_SP_MATRIX(T, a),
 PLAIT_SP_MATRIX(T, b), RESULT)
{
    const legacy_terms t = {.op_a = op_a,
                            .op_b = op_b,
                            .a = CSR(a, ROWS_BEFORE(op_a, m, k), COLS_BEFORE(op_a, m, k), TYPE),
                            .b = CSR(b, ROWS_BEFORE(op_b, k, n), COLS_BEFORE(op_b, k, n), TYPE)};
    return legacy_fill(handle, t, RESULT_OF(m, n));
}

ENTRY(csrgemm2_bufferSizeExt)
(context *handle, int m, int n, int k, const T *alpha, PLAIT_SP_PATTERN(a), PLAIT_SP_PATTERN(b),
 const T *beta, PLAIT_SP_PATTERN(d), analysis_info *info, size_t *bytes)
{
    REQUIRE(info && (alpha || beta));
    info->has_product = alpha;
    info->has_addend = beta;
    return give_size(handle, bytes);
}

ENTRY(csrgemm2)
(context *handle, int m, int n, int k, const T *alpha, PLAIT_SP_MATRIX(T, a), PLAIT_SP_MATRIX(T, b),
 const T *beta, PLAIT_SP_MATRIX(T, d), RESULT, analysis_info *info, void *buffer)
{
    REQUIRE(alpha || beta);
    const plait_type product_type = alpha ? TYPE : PLAIT_NO_TYPE;
    const legacy_terms t = {alpha, beta, .a = CSR(a, m, k, product_type), .b = CSR(b, k, n, product_type),
                            .d = CSR(d, m, n, beta ? TYPE : PLAIT_NO_TYPE)};
    return legacy_fill(handle, t, RESULT_OF(m, n));
}

ENTRY(csrgeam2_bufferSizeExt)
(context *handle, int m, int n, const T *alpha, PLAIT_SP_MATRIX(T, a), const T *beta, PLAIT_SP_MATRIX(T, b),
 descr *c_descr, const T *c_values, const int *c_offsets, const int *c_columns, size_t *bytes)
{
    return give_size(handle, bytes);
}

ENTRY(csrgeam2)
(context *handle, int m, int n, const T *alpha, PLAIT_SP_MATRIX(T, a), const T *beta, PLAIT_SP_MATRIX(T, b),
 RESULT, void *buffer)
{
    REQUIRE(alpha && beta);
    return legacy_fill(handle, (legacy_terms){alpha, beta, .a = CSR(a, m, n, TYPE), .d = CSR(b, m, n, TYPE)},
                       RESULT_OF(m, n));
}

ENTRY(csr2csc)
(context *handle, int m, int n, int a_entries, const T *a_values, PLAIT_SP_ARRAYS(a), T *values, int *rows,
 int *offsets, plait_sp_Action_t action, plait_sp_IndexBase_t base)
{
    const descr *a_descr = NULL;
    return legacy_transpose(handle, CSR(a, m, n, TYPE), base, action, values, offsets, rows);
}
