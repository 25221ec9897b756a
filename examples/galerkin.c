/* The coarse operator of a multigrid method, R A P with R = P', and then its values again after A has
 * changed.
 *
 * A is the second difference on a line and P interpolates linearly, so R A P is half of the same difference
 * on the coarse line. It runs on the device that PLAIT_DEVICE names. */
#include <plait.h>
#include <stdio.h>
#include <stdlib.h>

enum { COARSE = 1000, FINE = 2 * COARSE + 1 };

static void check(plait_status status)
{
    if (status != PLAIT_OK) {
        fprintf(stderr, "%s\n", plait_message());
        exit(EXIT_FAILURE);
    }
}

static void *upload(plait_queue *q, const void *host, size_t bytes)
{
    void *device;
    check(plait_alloc(q, &device, bytes));
    check(plait_memcpy(q, device, host, bytes));
    return device;
}

/* Column j holds `weights` around row first + step * j. */
static plait_sparse *three_point(plait_queue *q, int cols, int first, int step, const double weights[3])
{
    static int offsets[FINE + 1], rows[3 * FINE];
    static double values[3 * FINE];
    int entries = 0;
    for (int j = 0; j < cols; j++) {
        for (int k = 0; k < 3; k++) {
            rows[entries] = first + step * j + k - 1;
            values[entries] = weights[k];
            entries += rows[entries] >= 0 && rows[entries] < FINE;
        }
        offsets[j + 1] = entries;
    }
    int *device_offsets = upload(q, offsets, sizeof offsets), *device_rows = upload(q, rows, sizeof rows);
    double *device_values = upload(q, values, sizeof values);
    plait_sparse *a;
    check(plait_sparse_create(q, &a,
                              PLAIT_CSC(FINE, cols, entries, device_offsets, device_rows, device_values)));
    return a;
}

static void release(plait_queue *q, plait_sparse *borrower)
{
    const plait_storage s = plait_sparse_storage(borrower);
    plait_sparse_destroy(borrower);
    check(plait_free(q, s.offsets));
    check(plait_free(q, s.row_indices));
    check(plait_free(q, s.values));
}

/* Whether c is `scale` times the second difference. Its rows are sorted, so every third entry is diagonal. */
static int is_difference(plait_queue *q, const plait_sparse *c, double scale)
{
    static double values[3 * COARSE - 2];
    const plait_storage s = plait_sparse_storage(c);
    if (s.entries != 3 * COARSE - 2)
        return 0;
    check(plait_memcpy(q, values, s.values, sizeof values));
    printf("R A P has %d entries; row 1 is %g %g %g\n", (int)s.entries, values[2], values[3], values[4]);
    for (int k = 0; k < s.entries; k++)
        if (values[k] != (k % 3 ? -scale : 2 * scale))
            return 0;
    return 1;
}

int main(void)
{
    plait_queue *q;
    check(plait_queue_create(&q, "auto"));
    plait_sparse *a = three_point(q, FINE, 0, 1, (const double[]){-1, 2, -1});
    plait_sparse *p = three_point(q, COARSE, 1, 2, (const double[]){0.5, 1, 0.5});
    const plait_scalar one = plait_real(1), zero = plait_real(0);

    plait_sparse *ap, *rap;
    check(plait_spgemm(q, &ap, one, plait_whole(a), plait_whole(p), zero, PLAIT_ABSENT, PLAIT_AS_CSR));
    check(plait_spgemm(q, &rap, one, plait_trans(p), plait_whole(ap), zero, PLAIT_ABSENT, PLAIT_AS_CSR));
    int right = is_difference(q, rap, 0.5);

    /* New values on the same patterns need no counting, sorting or allocation. The analysis is optional. */
    const plait_terms first = plait_product_terms(one, plait_whole(a), plait_whole(p), zero, PLAIT_ABSENT);
    const plait_terms second = plait_product_terms(one, plait_trans(p), plait_whole(ap), zero, PLAIT_ABSENT);
    check(plait_terms_analyse(q, first, ap));
    check(plait_terms_analyse(q, second, rap));

    const plait_storage stored = plait_sparse_storage(a);
    check(plait_scal(q, plait_real(6), PLAIT_VEC((double *)stored.values, stored.entries)));
    check(plait_terms_values(q, first, ap));
    check(plait_terms_values(q, second, rap));
    right &= is_difference(q, rap, 3);

    plait_sparse_destroy(rap);
    plait_sparse_destroy(ap);
    release(q, p);
    release(q, a);
    plait_queue_destroy(q);
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
