#include "cpu/kernels/indices.h"
#include "cpu/ranges.h"
#include "cpu/variants.h"

KERNEL_VARIANTS(index_kernels, ANY_TYPE, BY_INDEX, BY_ISA);

/* Elements that repay a thread, when they stream and when each takes a few cycles. */
enum { STREAM_GRAIN = 1 << 15, STEP_GRAIN = 1 << 13 };

const index_kernels *index_kernels_for(const plait_queue *q, bool wide)
{
    return KERNELS(index_kernels, q, PLAIT_FLOAT, wide);
}

typedef struct index_pass {
    const index_kernels *kernels;
    index_array from, to;
    int64_t length; /* Of `from`, less one if it holds offsets. */
    const permutation *permutation;
} index_pass;

static void copy_piece(void *context, range piece)
{
    const index_pass *p = context;
    p->kernels->copy(p->from, p->to, piece);
}

plait_status cpu_copy_indices(plait_queue *q, index_array from, index_array to, int64_t count)
{
    index_pass p = {index_kernels_for(q, to.wide), from, to, count, NULL};
    for_ranges(q, count, STREAM_GRAIN, copy_piece, &p);
    return PLAIT_OK;
}

static void expand_piece(void *context, range piece)
{
    const index_pass *p = context;
    if (piece.begin < piece.end)
        p->kernels->expand(p->from, row_holding(p->from, p->length, piece.begin), piece,
                           (char *)p->to.data + piece.begin * index_size(p->to.wide), p->to.base);
}

plait_status cpu_expand_offsets(plait_queue *q, index_array offsets, int64_t rows, index_array to,
                                int64_t count)
{
    index_pass p = {index_kernels_for(q, to.wide), offsets, to, rows, NULL};
    for_ranges(q, count, STREAM_GRAIN, expand_piece, &p);
    return PLAIT_OK;
}

static void compress_piece(void *context, range rows)
{
    const index_pass *p = context;
    p->kernels->compress(p->from, p->length, p->to, rows);
}

plait_status cpu_compress_indices(plait_queue *q, index_array from, int64_t count, index_array offsets,
                                  int64_t rows)
{
    index_pass p = {index_kernels_for(q, from.wide), from, offsets, count, NULL};
    for_ranges(q, rows + 1, STEP_GRAIN / 4, compress_piece, &p);
    return PLAIT_OK;
}

static void permute_piece(void *context, range piece)
{
    const index_pass *p = context;
    p->kernels->permute(p->permutation, piece);
}

plait_status cpu_permute(plait_queue *q, const permutation *p)
{
    index_pass pass = {.kernels = index_kernels_for(q, p->order.wide), .permutation = p};
    for_ranges(q, p->count, STEP_GRAIN, permute_piece, &pass);
    return PLAIT_OK;
}

plait_status cpu_is_identity(plait_queue *q, index_array a, int64_t count, bool *identity)
{
    (void)q;
    int64_t k = 0;
    while (k < count && read_index(a, k) == k)
        k++;
    *identity = k == count;
    return PLAIT_OK;
}
