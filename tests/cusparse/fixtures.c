#include "fixtures.h"

#include "compat/cusparse/helper.h"

plait_sp_Handle_t sp;
static plait_location location;

void assert_is_at(const char *file, int line, int actual, int expected)
{
    if (actual != expected)
        fail_at(file, line, "the status is %d, not %d (%s)", actual, expected, plait_message());
}

int start_with_handle(void **state)
{
    location = PLAIT_ON_HOST;
    return start_test(state) || plait_sp_Create(&sp) || plait_queue_rebind(queue, plait_queue_stream(sp->q));
}

int finish_with_handle(void **state)
{
    return plait_sp_Destroy(sp) | finish_test(state);
}

plait_location draw_pointer_mode(void)
{
    const bool on_device = random_below(2);
    assert_fine(
        plait_sp_SetPointerMode(sp, on_device ? PLAIT_SP_POINTER_MODE_DEVICE : PLAIT_SP_POINTER_MODE_HOST));
    return location = on_device ? PLAIT_ON_DEVICE : PLAIT_ON_HOST;
}

void *place(plait_type type, number z)
{
    return scalar_at(location, type, z).place;
}

plait_sp_Operation_t draw_operation(void)
{
    return (plait_sp_Operation_t)random_below(3);
}

uint32_t under(plait_sp_Operation_t op, uint32_t flags)
{
    return plait_compose(
        flags,
        op == PLAIN ? 0 : PLAIT_TRANSPOSED | (op == PLAIT_SP_OPERATION_TRANSPOSE ? 0 : PLAIT_CONJUGATED));
}

plait_rt_DataType cuda_type(plait_type type)
{
    static const plait_rt_DataType types[] = {PLAIT_RT_R_32F, PLAIT_RT_R_64F, PLAIT_RT_C_32F, PLAIT_RT_C_64F};
    return types[type - PLAIT_FLOAT];
}

sparse draw_csr(plait_type type, int rows, int cols, plait_sp_Operation_t op)
{
    const triplets t =
        triplets_random(type, op == PLAIN ? rows : cols, op == PLAIN ? cols : rows, 3, SCATTERED);
    return sparse_store(triplets_dominant(t),
                        (storing){.base = (int)random_below(2), .flags = PLAIT_TRUSTED});
}

dense draw_dense(plait_type type, int rows, int cols, plait_sp_Operation_t op)
{
    return dense_random(type, op == PLAIN ? rows : cols, op == PLAIN ? cols : rows, BY_PADDED_COLUMNS);
}

void assert_sparse(plait_storage s, expectation e)
{
    plait_sparse *a;
    s.flags = PLAIT_SORTED;
    assert_ok(plait_sparse_create(queue, &a, s));
    assert_dense(dense_of(s.value_type, s.rows, s.cols, BY_ROWS,
                          densified(triplets_download(keep_matrix(a)), 0).values),
                 e);
}

void assert_solved(triplets a, dense x, number alpha, dense b)
{
    const expectation residual = expect_sparse_product(1, a, x, -alpha, b);
    for (int64_t k = 0; k < b.rows * b.cols; k++)
        if (!is_close(b.type, residual.values[k], 0, 8 * residual.bounds[k]))
            fail_test("a residual is %g", cabs(residual.values[k]));
}
