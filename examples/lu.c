/* LU with partial pivoting, P A = L U, of a matrix with padded columns, on two queues.
 *
 * One queue factors a panel of columns while the other still applies the previous panel to the rest. Pivots
 * and divisors stay on the device, so the host waits only once, for the result.
 *
 *     PLAIT_DEVICE=cuda ./lu [size]
 */
#include <math.h>
#include <plait.h>
#include <stdio.h>
#include <stdlib.h>

enum { PANEL = 32, PADDING = 5 };

static void check(plait_status status)
{
    if (status != PLAIT_OK) {
        fprintf(stderr, "%s\n", plait_message());
        exit(EXIT_FAILURE);
    }
}

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* Factors a tall panel a column at a time. pivots[j] counts from row j, as plait_iamax leaves it. */
static void factor_panel(plait_queue *q, plait_view panel, int *pivots)
{
    for (int64_t j = 0; j < panel.cols; j++) {
        const plait_view rest = plait_block(panel, j, 0, panel.rows - j, panel.cols);
        const int64_t below = rest.rows - 1, right = rest.cols - j - 1;
        const plait_view multipliers = plait_block(rest, 1, j, below, 1);
        const double *diagonal = plait_column(rest, j).data;
        check(plait_iamax(q, plait_column(rest, j), PLAIT_DEVICE(pivots + j)));
        check(plait_laswp(q, rest, PLAIT_VEC(pivots + j, 1), PLAIT_PIVOTS_RELATIVE));
        check(plait_rscal(q, PLAIT_DEVICE(diagonal), multipliers));
        check(plait_gemm(q, plait_real(-1), multipliers, plait_block(rest, 0, j + 1, 1, right), plait_real(1),
                         plait_block(rest, 1, j + 1, below, right)));
    }
}

/* Applies a factored panel to columns on its right, which have the same rows. */
static void apply_panel(plait_queue *q, plait_view panel, const int *pivots, plait_view columns)
{
    const int64_t width = panel.cols, below = panel.rows - width;
    const plait_view top = plait_block(columns, 0, 0, width, columns.cols);
    check(plait_laswp(q, columns, PLAIT_VEC(pivots, width), PLAIT_PIVOTS_RELATIVE));
    check(plait_trsm(q, plait_real(1), plait_unit(plait_lower(plait_block(panel, 0, 0, width, width))), top));
    check(plait_gemm(q, plait_real(-1), plait_block(panel, width, 0, below, width), top, plait_real(1),
                     plait_block(columns, width, 0, below, columns.cols)));
}

/* `ahead` owns the present panel and the next; `behind` owns all other columns, and finishes last. */
static void factor(plait_queue *ahead, plait_queue *behind, plait_view a, int *pivots)
{
    plait_event *factored, *updated;
    check(plait_event_create(ahead, &factored));
    check(plait_event_create(behind, &updated));
    for (int64_t k = 0; k < a.cols; k += PANEL) {
        const int64_t rows = a.rows - k, width = smaller(PANEL, rows), next = smaller(PANEL, rows - width);
        const plait_view panel = plait_block(a, k, k, rows, width);
        factor_panel(ahead, panel, pivots + k);
        check(plait_event_record(ahead, factored));

        check(plait_queue_after(ahead, updated));
        apply_panel(ahead, panel, pivots + k, plait_block(a, k, k + width, rows, next));

        check(plait_queue_after(behind, factored));
        apply_panel(behind, panel, pivots + k,
                    plait_block(a, k, k + width + next, rows, rows - width - next));
        check(plait_laswp(behind, plait_block(a, k, 0, rows, k), PLAIT_VEC(pivots + k, width),
                          PLAIT_PIVOTS_RELATIVE));
        check(plait_event_record(behind, updated));
    }
    plait_event_destroy(factored);
    plait_event_destroy(updated);
}

/* A random A with NaN for padding, and in one more column b = A [1 ... 1]'. */
static void make_system(double *a, int64_t n, int64_t ld)
{
    uint32_t state = 1;
    for (int64_t i = 0; i < ld; i++) {
        a[i + n * ld] = 0;
        for (int64_t j = 0; j < n; j++) {
            state = state * 1664525 + 1013904223;
            a[i + j * ld] = i < n ? state / 4294967296.0 - 0.5 : NAN;
            a[i + n * ld] += a[i + j * ld];
        }
    }
}

int main(int argc, char **argv)
{
    const int64_t n = argc > 1 ? strtol(argv[1], NULL, 10) : 200, ld = n + PADDING;
    if (n < 1 || n > 100000) {
        fprintf(stderr, "the size must be from 1 to 100000\n");
        return EXIT_FAILURE;
    }
    plait_queue *ahead, *behind;
    check(plait_queue_create(&ahead, "auto"));
    check(plait_queue_create(&behind, plait_queue_device(ahead)->name));

    const size_t bytes = (size_t)(ld * (n + 1)) * sizeof(double);
    double *host, *data;
    int *pivots;
    check(plait_alloc_pinned(ahead, &host, bytes));
    check(plait_alloc(ahead, &data, bytes));
    check(plait_alloc(ahead, &pivots, (size_t)n * sizeof *pivots));
    make_system(host, n, ld);
    check(plait_memcpy(ahead, data, host, bytes));

    const plait_view a = PLAIT_COLMAJOR(data, n, n, ld), x = PLAIT_VEC(data + n * ld, n);
    factor(ahead, behind, a, pivots);
    check(plait_laswp(behind, x, PLAIT_VEC(pivots, n), PLAIT_PIVOTS_RELATIVE));
    check(plait_trsm(behind, plait_real(1), plait_unit(plait_lower(a)), x));
    check(plait_trsm(behind, plait_real(1), plait_upper(a), x));
    check(plait_memcpy(behind, host, x.data, (size_t)n * sizeof(double)));
    check(plait_wait(behind));

    double error = 0;
    for (int64_t i = 0; i < n; i++)
        error += fabs(host[i] - 1) / (double)n;
    printf("Solved a system of %ld on %s; the mean error is %.1e.\n", (long)n,
           plait_queue_device(ahead)->name, error);
    check(plait_free(ahead, pivots));
    check(plait_free(ahead, data));
    check(plait_free(ahead, host));
    plait_queue_destroy(behind);
    plait_queue_destroy(ahead);
    return error < 1e-8 ? EXIT_SUCCESS : EXIT_FAILURE;
}
