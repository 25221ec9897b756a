#include "host_matrix.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

host_matrix read_host_matrix(const char *path, plait_type type)
{
    host_matrix m;
    must(plait_queue_create(&m.q, "cpu"));
    must(plait_read(m.q, &m.handle, strcmp(path, "-") == 0 ? "/dev/stdin" : path, type, &m.info));
    m.s = plait_sparse_storage(m.handle);
    return m;
}

static double conductivity(const int cell[3], int side)
{
    const double turn = 2 * M_PI / side;
    return pow(10, sin(turn * cell[0]) * sin(2 * turn * cell[1]) * cos(turn * cell[2]));
}

host_matrix diffusion_matrix(int side)
{
    const int n = side * side * side, steps[3] = {1, side, side * side};
    int *offsets = must_alloc(n + 1, sizeof *offsets), *columns = must_alloc(7 * (int64_t)n, sizeof *columns);
    double *values = must_alloc(7 * (int64_t)n, sizeof *values), *own = must_alloc(n, sizeof *own);
    for (int i = 0; i < n; i++)
        own[i] = conductivity((int[]){i % side, i / side % side, i / side / side}, side);
    int k = 0;
    for (int i = 0; i < n; offsets[++i] = k) {
        const int diagonal = k++;
        columns[diagonal] = i;
        for (int face = 0; face < 6; face++) {
            const int step = steps[face / 2], direction = face % 2 ? 1 : -1,
                      next = i / step % side + direction;
            const bool inside = next >= 0 && next < side;
            const double flow = inside ? 2 / (1 / own[i] + 1 / own[i + direction * step]) : 2 * own[i];
            values[diagonal] += flow;
            if (inside) {
                columns[k] = i + direction * step;
                values[k++] = -flow;
            }
        }
    }
    host_matrix m = {.info = {PLAIT_FIELD_REAL, PLAIT_SYMMETRY_SYMMETRIC, false, n, n, k, {0}}};
    plait_sparse *unsorted;
    must(plait_queue_create(&m.q, "cpu"));
    must(plait_sparse_create(m.q, &unsorted, PLAIT_CSR(n, n, k, offsets, columns, values)));
    must(plait_convert(m.q, &m.handle, plait_whole(unsorted), PLAIT_AS_CSR));
    m.s = plait_sparse_storage(m.handle);
    plait_sparse_destroy(unsorted);
    free(offsets);
    free(columns);
    free(values);
    free(own);
    return m;
}

void free_host_matrix(host_matrix *m)
{
    plait_sparse_destroy(m->handle);
    plait_queue_destroy(m->q);
}

double complex element_of(const host_matrix *m, int64_t row, int64_t col)
{
    for (int64_t low = row_start(m, row), high = row_start(m, row + 1); low < high;) {
        const int64_t middle = low + (high - low) / 2;
        if (column_of(m, middle) == col)
            return value_of(m, middle);
        if (column_of(m, middle) < col)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

int64_t zeros_on_diagonal(const host_matrix *m)
{
    int64_t zeros = 0;
    for (int64_t i = 0; i < m->s.rows && i < m->s.cols; i++)
        zeros += element_of(m, i, i) == 0;
    return zeros;
}

bool equals_its_transpose(const host_matrix *m, bool conjugate)
{
    const double rounding = 1e-14; /* The two halves are often assembled in different orders. */
    for (int64_t i = 0; i < m->s.rows; i++)
        for (int64_t k = row_start(m, i); k < row_start(m, i + 1); k++) {
            const double complex z = value_of(m, k), mirror = element_of(m, column_of(m, k), i);
            const double complex gap = z - (conjugate ? conj(mirror) : mirror);
            if (gap != 0 && !(cabs(gap) <= rounding * cabs(z)))
                return false;
        }
    return true;
}

plait_sparse *send_matrix(plait_queue *q, const host_matrix *m, plait_sparse *a, plait_type type)
{
    plait_target target = PLAIT_AS_CSR;
    target.value_type = type;
    target.offset_type = target.index_type = m->s.index_type;
    plait_sparse *converted, *sent;
    must(plait_convert(m->q, &converted, plait_whole(a), target));
    if (plait_queue_device(q) == plait_queue_device(m->q))
        return converted;
    must(plait_sparse_copy(q, &sent, m->q, converted));
    plait_sparse_destroy(converted);
    return sent;
}
