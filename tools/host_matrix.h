/* A sorted CSR matrix on the host in double or double complex, for the commands that look at its entries. */
#ifndef TOOLS_HOST_MATRIX_H
#define TOOLS_HOST_MATRIX_H

#include <complex.h>

#include "command.h"

typedef struct host_matrix {
    plait_queue *q; /* On the CPU. */
    plait_sparse *handle;
    plait_storage s;
    plait_file_info info;
} host_matrix;

/* The path "-" is standard input. */
host_matrix read_host_matrix(const char *path, plait_type type);

/* Diffusion on a cube of side^3 cells whose conductivity varies a hundredfold, held at zero on its faces. */
host_matrix diffusion_matrix(int side);

void free_host_matrix(host_matrix *m);

int64_t zeros_on_diagonal(const host_matrix *m);

/* Whether a square matrix equals its transpose, or with `conjugate` its adjoint, to within rounding. */
bool equals_its_transpose(const host_matrix *m, bool conjugate);

/* A CSR copy on q's device of `a`, which is m's handle or another on the host, with m's index width. */
plait_sparse *send_matrix(plait_queue *q, const host_matrix *m, plait_sparse *a, plait_type type);

static inline int64_t host_index(const host_matrix *m, const void *array, int64_t k)
{
    return m->s.index_type == PLAIT_INT64 ? ((const int64_t *)array)[k] : ((const int32_t *)array)[k];
}

static inline int64_t row_start(const host_matrix *m, int64_t row)
{
    return host_index(m, m->s.offsets, row);
}

static inline int64_t column_of(const host_matrix *m, int64_t k)
{
    return host_index(m, m->s.col_indices, k);
}

static inline double complex value_of(const host_matrix *m, int64_t k)
{
    return m->s.value_type == PLAIT_DOUBLE ? ((const double *)m->s.values)[k]
                                           : ((const double complex *)m->s.values)[k];
}

/* Zero if it is not stored. */
double complex element_of(const host_matrix *m, int64_t row, int64_t col);

#endif
