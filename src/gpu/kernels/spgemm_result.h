/* The index arrays of a sparse product or sum, whose widths are run-time data. */
#ifndef GPU_KERNELS_SPGEMM_RESULT_H
#define GPU_KERNELS_SPGEMM_RESULT_H

#include "dialect.h"
#include "spgemm_shape.h"

#include "index_arrays.h"

ALWAYS_INLINE index_array index_array_of(GLOBAL const void *data, bool wide, int base)
{
    const index_array a = {(GLOBAL void *)data, wide, base};
    return a;
}

#define result_offsets(shape, offsets) index_array_of(offsets, (shape).wide_offsets, (shape).c_base)
#define result_columns(shape, columns) index_array_of(columns, (shape).wide_columns, (shape).c_base)
#define offset_of(shape, offsets, row) read_index(result_offsets(shape, offsets), row)
#define column_of(shape, columns, at) read_index(result_columns(shape, columns), at)
#define put_column(shape, columns, at, column) write_index(result_columns(shape, columns), at, column)
#define put_count(shape, counts, row, count) \
    write_index(index_array_of(counts, (shape).wide_offsets, 0), (row) - (shape).counted_from, count)

/* first_at_least in the arithmetic of `idx`, which takes half the instructions when that has 32 bits. */
ALWAYS_INLINE idx first_index_from(GLOBAL const idx *sorted, idx begin, idx end, idx value)
{
    while (begin < end) {
        const idx middle = begin + (end - begin) / 2;
        if (sorted[middle] < value)
            begin = middle + 1;
        else
            end = middle;
    }
    return begin;
}

#endif
