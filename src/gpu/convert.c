#include "ops/convert.h"
#include "gpu/indices.h"
#include "gpu/scan.h"

_Static_assert(DENSE_PIECE == INDEX_THREADS * SIFTED_ITEMS, "a block takes a piece");
_Static_assert(SIFTED_ITEMS == 8, "a thread's marks are a byte");

static plait_status mark_entries(plait_queue *q, sifting *s, int64_t *total)
{
    const plait_view *x = &s->x;
    TRY(scratch(q, &s->marks, s->pieces, INDEX_THREADS));
    TRY(gpu_launch(q, GPU_KERNEL("convert", "count_nonzeros", x->type, false),
                   BLOCKS_UP_TO(s->pieces, INDEX_THREADS), x->data, x->rows * x->cols, x->cols, x->row_stride,
                   x->col_stride, s->marks, s->starts));
    return gpu_scan(q, s->starts, true, s->pieces, from_zero(s->starts, true), total);
}

static plait_status collect_marked(plait_queue *q, const sifting *s, int64_t room, uint64_t *mailbox)
{
    const plait_view *x = &s->x;
    return gpu_launch(q, GPU_KERNEL("convert", "collect_nonzeros", x->type, false),
                      BLOCKS_UP_TO(s->pieces, INDEX_THREADS), x->data, x->rows * x->cols, x->cols,
                      x->row_stride, x->col_stride, s->marks, s->starts, INDICES(s->offsets),
                      INDICES(s->columns), s->values, room, mailbox);
}

plait_status gpu_count_nonzeros(plait_queue *q, sifting *s)
{
    return mark_entries(q, s, &s->entries);
}

plait_status gpu_collect_nonzeros(plait_queue *q, const sifting *s)
{
    return collect_marked(q, s, s->entries, NULL);
}

plait_status gpu_count_and_collect(plait_queue *q, sifting *s, int64_t room)
{
    TRY(mark_entries(q, s, NULL));
    TRY(collect_marked(q, s, room, gpu_mailbox(q)));
    return gpu_collect(q, &s->entries, sizeof s->entries);
}

plait_status gpu_spread(plait_queue *q, const csr *a, const plait_view *y)
{
    index_array rows = part_of(a, NULL);
    TRY(scratch(q, &rows.data, a->entries, index_size(a->wide)));
    TRY(gpu_expand_offsets(q, part_of(a, a->offsets), a->rows, rows, a->entries));
    return gpu_launch(q, GPU_KERNEL("convert", "spread", y->type, false), grid_over(q, a->entries),
                      a->entries, INDICES(rows), a->columns, a->values, y->data, y->row_stride,
                      y->col_stride);
}

static int parts_of(plait_type type)
{
    return is_integer(type) ? 0 : is_complex(type) ? 2 : 1;
}

plait_status gpu_cast(plait_queue *q, const plait_view *x, const plait_view *y)
{
    const plait_type from = real_type_of(x->type), to = real_type_of(y->type);
    const plait_type precision = from == PLAIT_DOUBLE || to == PLAIT_DOUBLE ? PLAIT_DOUBLE : PLAIT_FLOAT;
    const int64_t count = y->rows * y->cols;
    return gpu_launch(q, GPU_KERNEL("convert", "cast", precision, false), grid_over(q, count), count, y->cols,
                      x->data, x->row_stride, x->col_stride, parts_of(x->type), size_of(from),
                      x->flags & PLAIT_CONJUGATED, y->data, y->row_stride, y->col_stride, parts_of(y->type),
                      size_of(to));
}
