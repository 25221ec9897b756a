/* Multiplies a sparse matrix by a vector on the best device present, then again with new values.
 *
 *     cc spmv.c $(pkg-config --cflags --libs plait)
 */
#include <plait.h>
#include <stdio.h>
#include <stdlib.h>

static void check(plait_status status)
{
    if (status != PLAIT_OK) {
        fprintf(stderr, "%s\n", plait_message());
        exit(EXIT_FAILURE);
    }
}

/* Plait copies nothing for you. On the CPU you could pass your own arrays as they are. */
static void *on_device(plait_queue *q, const void *host, size_t bytes)
{
    void *copy;
    check(plait_alloc(q, &copy, bytes));
    check(plait_memcpy(q, copy, host, bytes));
    return copy;
}

int main(void)
{
    plait_queue *q;
    check(plait_queue_create(&q, "auto"));

    /* A = [1 2; 0 3] */
    const int host_offsets[] = {0, 2, 3}, host_columns[] = {0, 1, 1};
    const double host_values[] = {1, 2, 3}, host_x[] = {1, 1};
    double result[4] = {0};
    int *offsets = (int *)on_device(q, host_offsets, sizeof host_offsets);
    int *columns = (int *)on_device(q, host_columns, sizeof host_columns);
    double *values = (double *)on_device(q, host_values, sizeof host_values);
    double *x = (double *)on_device(q, host_x, sizeof host_x),
           *y = (double *)on_device(q, result, sizeof result);

    plait_sparse *a;
    check(plait_sparse_create(q, &a, PLAIT_CSR(2, 2, 3, offsets, columns, values)));
    check(plait_optimize(q, plait_whole(a), PLAIT_FOR_SPMV, 1000));
    check(plait_spmv(q, plait_real(1), plait_whole(a), PLAIT_VEC(x, 2), plait_real(0), PLAIT_VEC(y, 2)));

    /* An optimized matrix must be told of new values. Transposing is a view, and moves nothing. */
    check(plait_scal(q, plait_real(10), PLAIT_VEC(values, 3)));
    check(plait_values_changed(q, a));
    check(plait_spmv(q, plait_real(1), plait_trans(a), PLAIT_VEC(x, 2), plait_real(0), PLAIT_VEC(y + 2, 2)));

    check(plait_memcpy(q, result, y, sizeof result));
    printf("on %s, A x = [%g, %g] and 10 A' x = [%g, %g]\n", plait_queue_device(q)->name, result[0],
           result[1], result[2], result[3]);

    plait_sparse_destroy(a);
    void *arrays[] = {offsets, columns, values, x, y};
    for (int i = 0; i < 5; i++)
        check(plait_free(q, arrays[i]));
    plait_queue_destroy(q);
    return result[0] == 3 && result[1] == 3 && result[2] == 10 && result[3] == 50 ? EXIT_SUCCESS
                                                                                  : EXIT_FAILURE;
}
