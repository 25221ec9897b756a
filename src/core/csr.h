/* Compressed rows, as kernels see them. */
#ifndef CORE_CSR_H
#define CORE_CSR_H

#include "core/base.h"

/* Row i holds positions offsets[i] - base to offsets[i + 1] - base, which together are 0 to `entries`. The
 * arrays may be null if the matrix has no entries. */
typedef struct csr {
    int64_t rows, cols, entries;
    const void *offsets, *columns, *values;
    plait_type type;
    int base;
    bool wide;   /* Offsets and columns have 64 bits. */
    bool sorted; /* Known to have strictly increasing columns in each row. */
} csr;

/* The size of the three arrays, which is the most that an optimized copy may take. */
static inline int64_t csr_bytes(const csr *a)
{
    return a->entries * size_of(a->type) + (a->entries + a->rows + 1) * index_size(a->wide);
}

#endif
