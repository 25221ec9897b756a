/* Arrays of offsets and indices whose width and base are run-time data, and the steps among them. */
#ifndef OPS_INDICES_H
#define OPS_INDICES_H

#include "core/matrix.h"

/* Calls cpu_STEP or gpu_STEP. */
#define ON_BACKEND(step, q, ...) ((q)->on_cpu ? cpu_##step(q, __VA_ARGS__) : gpu_##step(q, __VA_ARGS__))

/* Element i stands for data[i] - base. */
typedef struct index_array {
    void *data;
    bool wide;
    int base;
} index_array;

static inline index_array offsets_in(const plait_storage *s, void *array)
{
    return (index_array){array, s->offset_type == PLAIT_INT64, s->base};
}

static inline index_array indices_in(const plait_storage *s, void *array)
{
    return (index_array){array, s->index_type == PLAIT_INT64, s->base};
}

/* These three are for host memory. */
static inline int64_t read_index(index_array a, int64_t i)
{
    return index_at(a.data, a.wide, i) - a.base;
}

static inline void write_index(index_array a, int64_t i, int64_t value)
{
    if (a.wide)
        ((int64_t *)a.data)[i] = value + a.base;
    else
        ((int32_t *)a.data)[i] = (int32_t)(value + a.base);
}

/* The first place in an ascending stretch that holds `value` or more, or its end. */
static inline int64_t first_at_least(index_array a, range stretch, int64_t value)
{
    int64_t at = stretch.begin, length = stretch.end - stretch.begin;
    for (; length > 1; length -= length / 2)
        at += read_index(a, at + length / 2 - 1) < value ? length / 2 : 0;
    return at + (length == 1 && read_index(a, at) < value);
}

/* to[k] = from[k], which must fit. */
plait_status cpu_copy_indices(plait_queue *q, index_array from, index_array to, int64_t count);
plait_status gpu_copy_indices(plait_queue *q, index_array from, index_array to, int64_t count);

/* The row of each of `count` positions, from rows + 1 packed offsets. */
plait_status cpu_expand_offsets(plait_queue *q, index_array offsets, int64_t rows, index_array to,
                                int64_t count);
plait_status gpu_expand_offsets(plait_queue *q, index_array offsets, int64_t rows, index_array to,
                                int64_t count);

/* The reverse, from ascending rows. With no positions, `from` may be null. */
plait_status cpu_compress_indices(plait_queue *q, index_array from, int64_t count, index_array offsets,
                                  int64_t rows);
plait_status gpu_compress_indices(plait_queue *q, index_array from, int64_t count, index_array offsets,
                                  int64_t rows);

/* to[k] = from[order[k]], or with `scatters` to[order[k]] = from[k], for items of 1 byte or of a multiple of
 * 4 bytes. */
typedef struct permutation {
    index_array order;
    int64_t count, size;
    const void *from;
    void *to;
    bool scatters;
} permutation;

plait_status cpu_permute(plait_queue *q, const permutation *p);
plait_status gpu_permute(plait_queue *q, const permutation *p);

/* Whether a[k] is k throughout. It waits. */
plait_status cpu_is_identity(plait_queue *q, index_array a, int64_t count, bool *identity);
plait_status gpu_is_identity(plait_queue *q, index_array a, int64_t count, bool *identity);

#endif
