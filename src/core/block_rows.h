/* CSR and BSR as one, for kernels that read either in place. */
#ifndef CORE_BLOCK_ROWS_H
#define CORE_BLOCK_ROWS_H

#include "core/matrix.h"

/* Compressed rows of square blocks, which `grid` counts. CSR has blocks of 1. */
typedef struct block_rows {
    csr grid;
    int64_t block;
    bool by_column;
} block_rows;

/* Whether the stored matrix has entries, packed offsets and one index width. If so, `out` gets its arrays. */
static inline bool stored_blocks(const plait_sparse *a, block_rows *out)
{
    const plait_storage *s = &a->stored;
    if (s->format == PLAIT_FORMAT_COO || s->ends || s->entries == 0 || s->offset_type != s->index_type)
        return false;
    out->grid = stored_arrays(a);
    if (s->block > 1) {
        out->grid.rows /= s->block;
        out->grid.cols /= s->block;
    }
    out->block = s->block;
    out->by_column = s->flags & PLAIT_BLOCKS_BY_COLUMN;
    return true;
}

#endif
