/* The index arrays of a sparse product or sum, whose widths are run-time data. */
#ifndef GPU_KERNELS_SPGEMM_RESULT_H
#define GPU_KERNELS_SPGEMM_RESULT_H

#include "dialect.h"
#include "spgemm_shape.h"

ALWAYS_INLINE int64_t index_in(GLOBAL const int *array, bool wide, int64_t i)
{
    return wide ? ((GLOBAL const int64_t *)array)[i] : array[i];
}

ALWAYS_INLINE void put_index(GLOBAL int *array, bool wide, int64_t i, int64_t value)
{
    if (wide)
        ((GLOBAL int64_t *)array)[i] = value;
    else
        array[i] = (int)value;
}

#define offset_of(shape, offsets, row) (index_in(offsets, (shape).wide_offsets, row) - (shape).c_base)
#define column_of(shape, columns, at) (index_in(columns, (shape).wide_columns, at) - (shape).c_base)
#define put_column(shape, columns, at, column) \
    put_index(columns, (shape).wide_columns, at, (int64_t)(column) + (shape).c_base)

/* The first position from `begin` to `end` that holds `value` or more, or `end`. */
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
