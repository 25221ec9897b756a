#include "cpu/spmm_pack.h"

#include "cpu/kernels/spmm.h"
#include "cpu/threads.h"
#include "cpu/variants.h"

KERNEL_VARIANTS(spmm_pack_kernels, BY_TYPE, ANY_INDEX, BY_ISA);

enum { LINE_BYTES = 64, THREAD_BYTES = 64 << 10 };

int64_t packed_stride(int64_t cols, plait_type type)
{
    const int64_t line = elements_in(LINE_BYTES, type);
    int64_t stride = 1;
    while (stride < min_of(cols, line))
        stride *= 2;
    return round_up(cols, stride);
}

void pack_rows(const plait_queue *q, const plait_view *v, range rows, void *packed, int64_t stride)
{
    KERNELS(spmm_pack_kernels, q, v->type, false)->pack(v, rows, packed, stride);
}

typedef struct packing {
    const plait_queue *q;
    const plait_view *v;
    char *packed;
    int64_t stride;
} packing;

static void pack_share(void *context, int part, int parts)
{
    const packing *p = context;
    const range rows = share_of(p->v->rows, part, parts);
    pack_rows(p->q, p->v, rows, p->packed + rows.begin * p->stride * size_of(p->v->type), p->stride);
}

void pack_view(const plait_queue *q, const plait_view *v, void *packed, int64_t stride)
{
    packing p = {q, v, packed, stride};
    run_parts(threads_for(q, v->rows * stride * size_of(v->type), THREAD_BYTES), pack_share, &p);
}
