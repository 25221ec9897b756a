#include "cpu/kernels/convert.h"
#include "cpu/ranges.h"
#include "cpu/variants.h"
#include "ops/inspect.h"

KERNEL_VARIANTS(convert_kernels, BY_TYPE, ANY_INDEX, BY_ISA);

enum { GRAIN = 1 << 14 }; /* Elements that repay a thread. */

typedef struct job {
    const convert_kernels *kernels;
    const sifting *sift;
    const csr *a;
    const plait_view *x, *y;
} job;

static range elements_of(const sifting *s, int64_t piece)
{
    return (range){piece * DENSE_PIECE, min_of((piece + 1) * DENSE_PIECE, s->x.rows * s->x.cols)};
}

static void count_pieces(void *context, range pieces)
{
    const job *j = context;
    for (int64_t p = pieces.begin; p < pieces.end; p++)
        j->sift->starts[p + 1] = j->kernels->count_nonzeros(&j->sift->x, elements_of(j->sift, p));
}

plait_status cpu_count_nonzeros(plait_queue *q, sifting *s)
{
    job j = {KERNELS(convert_kernels, q, s->x.type, false), .sift = s};
    for_ranges(q, s->pieces, GRAIN / DENSE_PIECE, count_pieces, &j);
    s->starts[0] = 0;
    for (int64_t p = 0; p < s->pieces; p++)
        s->starts[p + 1] += s->starts[p];
    s->entries = s->starts[s->pieces];
    return PLAIT_OK;
}

static void collect_pieces(void *context, range pieces)
{
    const job *j = context;
    for (int64_t p = pieces.begin; p < pieces.end; p++)
        j->kernels->collect_nonzeros(j->sift, elements_of(j->sift, p), j->sift->starts[p]);
}

plait_status cpu_collect_nonzeros(plait_queue *q, const sifting *s)
{
    job j = {KERNELS(convert_kernels, q, s->x.type, false), .sift = s};
    for_ranges(q, s->pieces, GRAIN / DENSE_PIECE, collect_pieces, &j);
    write_index(s->offsets, s->x.rows, s->entries);
    return PLAIT_OK;
}

static void spread_rows(void *context, range rows)
{
    const job *j = context;
    j->kernels->spread(j->a, rows, j->y);
}

plait_status cpu_spread(plait_queue *q, const csr *a, const plait_view *y)
{
    job j = {KERNELS(convert_kernels, q, y->type, false), .a = a, .y = y};
    for_rows(q, part_of(a, a->offsets), a->rows, GRAIN / 2, spread_rows, &j);
    return PLAIT_OK;
}

static void cast_numbers(void *context, range piece)
{
    const job *j = context;
    j->kernels->cast(j->x, j->y, piece);
}

static void cast_integers(void *context, range piece)
{
    const plait_view x = *((const job *)context)->x, y = *((const job *)context)->y;
    const index_array from = from_zero(x.data, x.type == PLAIT_INT64),
                      to = from_zero(y.data, y.type == PLAIT_INT64);
    for (stretch s = first_stretch(&y, piece); s.left > 0; s = next_stretch(&y, s))
        for (int64_t j = 0; j < s.length; j++)
            write_index(to, start_of(&y, s) + j * y.col_stride,
                        read_index(from, start_of(&x, s) + j * x.col_stride));
}

plait_status cpu_cast(plait_queue *q, const plait_view *x, const plait_view *y)
{
    job j = {is_integer(y->type) ? NULL : KERNELS(convert_kernels, q, y->type, false), .x = x, .y = y};
    for_ranges(q, y->rows * y->cols, GRAIN, j.kernels ? cast_numbers : cast_integers, &j);
    return PLAIT_OK;
}

plait_status cpu_find_too_wide(plait_queue *q, const plait_view *x, int64_t *first)
{
    (void)q;
    *first = NO_FAULT;
    for (int64_t i = 0; i < x->rows && *first == NO_FAULT; i++)
        for (int64_t j = 0; j < x->cols && *first == NO_FAULT; j++) {
            const int64_t value = index_at(x->data, true, i * x->row_stride + j * x->col_stride);
            if (value < INT32_MIN || value > INT32_MAX)
                *first = i * x->cols + j;
        }
    return PLAIT_OK;
}
