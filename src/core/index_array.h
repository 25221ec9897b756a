/* Arrays of offsets and indices whose width and base are run-time data. The CPU's code and the GPU's kernels
 * both include this, so it is also C++ and OpenCL C; a kernel includes gpu/kernels/index_arrays.h. */
#ifndef CORE_INDEX_ARRAY_H
#define CORE_INDEX_ARRAY_H

/* Marks a pointer to the memory of the device that the code runs on. */
#ifndef DEVICE_MEMORY
#define DEVICE_MEMORY
#endif

/* Element i stands for data[i] - base. */
typedef struct index_array {
    DEVICE_MEMORY void *data;
    bool wide;
    int base;
} index_array;

static inline int64_t read_index(index_array a, int64_t i)
{
    return (a.wide ? ((DEVICE_MEMORY int64_t *)a.data)[i] : ((DEVICE_MEMORY int32_t *)a.data)[i]) - a.base;
}

static inline void write_index(index_array a, int64_t i, int64_t value)
{
    if (a.wide)
        ((DEVICE_MEMORY int64_t *)a.data)[i] = value + a.base;
    else
        ((DEVICE_MEMORY int32_t *)a.data)[i] = (int32_t)(value + a.base);
}

/* The first place in an ascending stretch that holds `value` or more, or its end. */
static inline int64_t first_at_least(index_array a, range stretch, int64_t value)
{
    int64_t at = stretch.begin, left = stretch.end - stretch.begin;
    for (; left > 1; left -= left >> 1)
        at += read_index(a, at + (left >> 1) - 1) < value ? left >> 1 : 0;
    return at + (left == 1 && read_index(a, at) < value);
}

/* The row that holds a position, by packed offsets. */
static inline int64_t row_holding(index_array offsets, int64_t rows, int64_t position)
{
    const range later_rows = {1, rows};
    return first_at_least(offsets, later_rows, position + 1) - 1;
}

#endif
