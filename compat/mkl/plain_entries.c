/* The mkl_sparse_* calls that name no element type, compiled for each integer width.
 * Lint with: -DINT_BITS=32 */
#include "variant.h"

ENTRY(copy)(sparse_matrix_t a, struct matrix_descr descr, sparse_matrix_t *copy)
{
    (void)descr;
    return copy_handle(FLAVOUR, a, copy);
}

ENTRY(destroy)(sparse_matrix_t a)
{
    return destroy_handle(FLAVOUR, a);
}

ENTRY(order)(sparse_matrix_t a)
{
    return order_handle(FLAVOUR, a);
}

ENTRY(optimize)(sparse_matrix_t a)
{
    return act_on_hints(FLAVOUR, a);
}

ENTRY(convert_csr)(sparse_matrix_t a, sparse_operation_t op, sparse_matrix_t *b)
{
    return convert_handle(FLAVOUR, general(a, op), PLAIT_FORMAT_CSR, 1, SPARSE_LAYOUT_ROW_MAJOR, b);
}

ENTRY(convert_bsr)
(sparse_matrix_t a, Int block, sparse_layout_t block_layout, sparse_operation_t op, sparse_matrix_t *b)
{
    return convert_handle(FLAVOUR, general(a, op), PLAIT_FORMAT_BSR, block, block_layout, b);
}

ENTRY(set_mv_hint)(sparse_matrix_t a, sparse_operation_t op, struct matrix_descr descr, Int calls)
{
    return add_hint(FLAVOUR, (described){a, op, descr}, PLAIT_FOR_SPMV, calls);
}

ENTRY(set_dotmv_hint)(sparse_matrix_t a, sparse_operation_t op, struct matrix_descr descr, Int calls)
{
    return add_hint(FLAVOUR, (described){a, op, descr}, PLAIT_FOR_SPMV, calls);
}

ENTRY(set_sv_hint)(sparse_matrix_t a, sparse_operation_t op, struct matrix_descr descr, Int calls)
{
    return add_hint(FLAVOUR, (described){a, op, descr}, PLAIT_FOR_SPSV, calls);
}

ENTRY(set_mm_hint)
(sparse_matrix_t a, sparse_operation_t op, struct matrix_descr descr, sparse_layout_t layout, Int columns,
 Int calls)
{
    MKL_TRY(check_layout(layout));
    return add_hint(FLAVOUR, (described){a, op, descr}, PLAIT_FOR_SPMM(columns), calls);
}

ENTRY(set_sm_hint)
(sparse_matrix_t a, sparse_operation_t op, struct matrix_descr descr, sparse_layout_t layout, Int columns,
 Int calls)
{
    MKL_TRY(check_layout(layout));
    return add_hint(FLAVOUR, (described){a, op, descr}, PLAIT_FOR_SPSM(columns), calls);
}

ENTRY(set_symgs_hint)(sparse_matrix_t a, sparse_operation_t op, struct matrix_descr descr, Int calls)
{
    return add_hint(FLAVOUR, (described){a, op, descr}, FOR_NOTHING, calls);
}

ENTRY(set_lu_smoother_hint)(sparse_matrix_t a, sparse_operation_t op, struct matrix_descr descr, Int calls)
{
    return add_hint(FLAVOUR, (described){a, op, descr}, FOR_NOTHING, calls);
}

ENTRY(set_sorv_hint)(sparse_sor_type_t kind, sparse_matrix_t a, struct matrix_descr descr, Int calls)
{
    (void)kind;
    return add_hint(FLAVOUR, (described){a, SPARSE_OPERATION_NON_TRANSPOSE, descr}, FOR_NOTHING, calls);
}

ENTRY(set_memory_hint)(sparse_matrix_t a, sparse_memory_usage_t policy)
{
    return set_memory_policy(FLAVOUR, a, policy);
}

/* PLAIT_TRACE does this job. */
ENTRY(set_verbose_mode)(verbose_mode_t mode)
{
    if (mode < SPARSE_VERBOSE_OFF || mode > SPARSE_VERBOSE_EXTENDED)
        return refuse(INVALID_VALUE, "the verbose mode is unknown");
    return SPARSE_STATUS_SUCCESS;
}

ENTRY(spmm)(sparse_operation_t op, sparse_matrix_t a, sparse_matrix_t b, sparse_matrix_t *c)
{
    return multiply_handles(FLAVOUR, general(a, op), general(b, SPARSE_OPERATION_NON_TRANSPOSE),
                            SPARSE_STAGE_FULL_MULT, c);
}

ENTRY(sp2m)
(sparse_operation_t op_a, struct matrix_descr descr_a, sparse_matrix_t a, sparse_operation_t op_b,
 struct matrix_descr descr_b, sparse_matrix_t b, sparse_request_t stage, sparse_matrix_t *c)
{
    return multiply_handles(FLAVOUR, (described){a, op_a, descr_a}, (described){b, op_b, descr_b}, stage, c);
}

ENTRY(syrk)(sparse_operation_t op, sparse_matrix_t a, sparse_matrix_t *c)
{
    return sandwich(FLAVOUR, general(a, op), NULL, SPARSE_STAGE_FULL_MULT, c);
}

ENTRY(sypr)
(sparse_operation_t op, sparse_matrix_t a, sparse_matrix_t b, struct matrix_descr descr_b, sparse_matrix_t *c,
 sparse_request_t stage)
{
    return sandwich(FLAVOUR, general(a, op), &(described){b, SPARSE_OPERATION_NON_TRANSPOSE, descr_b}, stage,
                    c);
}
