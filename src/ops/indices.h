/* Passes over arrays of offsets and indices, of either width and base. */
#ifndef OPS_INDICES_H
#define OPS_INDICES_H

#include "core/matrix.h"

#include "core/index_array.h"

/* Calls cpu_STEP or gpu_STEP. */
#define ON_BACKEND(step, q, ...) ((q)->on_cpu ? cpu_##step(q, __VA_ARGS__) : gpu_##step(q, __VA_ARGS__))

static inline index_array from_zero(const void *array, bool wide)
{
    return (index_array){(void *)array, wide, 0};
}

static inline index_array offsets_in(const plait_storage *s, void *array)
{
    return (index_array){array, s->offset_type == PLAIT_INT64, s->base};
}

static inline index_array indices_in(const plait_storage *s, void *array)
{
    return (index_array){array, s->index_type == PLAIT_INT64, s->base};
}

/* A csr's offsets or columns. */
static inline index_array part_of(const csr *a, const void *array)
{
    return (index_array){(void *)array, a->wide, a->base};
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
