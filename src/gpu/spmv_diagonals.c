/* The layout by diagonals, which kernels/spmv_diagonals.cl describes. All views of one triangle share a copy.
 */
#include "gpu/spmv.h"

/* Lines start on a multiple of this many elements, so that a warp's loads are aligned. */
enum { LINE_ALIGNMENT = 32 };

struct diagonals_plan {
    plan plan;
    diagonal_list list; /* Empty if the layout does not suit. */
    int64_t pitch;
    void *lines;
    uint32_t *marks; /* Null unless most rows were like the typical one. */
    int32_t typical_row;
};

static uint32_t key_of(operand a)
{
    return a.flags & (PLAIT_DIAGONAL | PLAIT_UNIT | PLAIT_HERMITIAN);
}

/* Terms in flight. The usual stencils have 5, 7, 9 or 27, and a small batch leaves room for more warps. */
enum { SMALL_BATCH = 5, LARGE_BATCH = 9 };

static int batch_of(const diagonals_plan *d, plait_type type)
{
    return d->list.count <= SMALL_BATCH || size_of(type) > 8 ? SMALL_BATCH : LARGE_BATCH;
}

static plait_status fill(plait_queue *q, const diagonals_plan *d, const csr *s)
{
    return gpu_launch(q,
                      GPU_KERNEL("spmv_diagonals", "fill_diagonals", s->type, s->wide, batch_of(d, s->type)),
                      THREADS_FOR(s->rows, SPMV_THREADS), s->rows, s->offsets, s->columns, s->values, s->base,
                      d->plan.key, BY_VALUE(d->list), d->lines, d->pitch);
}

static plait_status mark(plait_queue *q, const diagonals_plan *d, const csr *s)
{
    return gpu_launch(q, GPU_KERNEL("spmv_marks", "mark_rows", s->type, false),
                      THREADS_FOR(s->rows, SPMV_THREADS), s->rows, d->list.count, d->lines, d->pitch,
                      d->typical_row, d->marks);
}

static plait_status refresh(plait_queue *q, plait_sparse *matrix, plan *p)
{
    const diagonals_plan *d = (const diagonals_plan *)p;
    csr s;
    if (!d->lines || !stored_csr(matrix, &s))
        return PLAIT_OK;
    TRY(fill(q, d, &s));
    return d->marks ? mark(q, d, &s) : PLAIT_OK;
}

static plait_status add_marks(plait_queue *q, diagonals_plan *d, const csr *s)
{
    const bool has_room = d->plan.bytes + 2 * d->pitch * (int64_t)sizeof *d->marks <= csr_bytes(s);
    /* Lines that fit the cache come from it faster than marks would spare them. */
    if (!takes(q, "marked", d->plan.bytes > gpu_facts_of(q)->cache_bytes && has_room))
        return PLAIT_OK;
    TRY(gpu_launch(q, GPU_KERNEL("spmv_marks", "find_typical_row", s->type, false), BLOCKS(1, SPMV_THREADS),
                   s->rows, d->list.count, d->lines, d->pitch, gpu_mailbox(q)));
    TRY(gpu_collect(q, &d->typical_row, sizeof d->typical_row));
    if (d->typical_row < 0)
        return PLAIT_OK;
    TRY(plan_alloc(q, &d->plan, &d->marks, 2 * d->pitch, sizeof *d->marks));
    return mark(q, d, s);
}

static plait_status build(plait_queue *q, plan *p, const void *context)
{
    diagonals_plan *d = (diagonals_plan *)p;
    plait_sparse *matrix = ((const operand *)context)->matrix;
    csr s = {0};
    stored_csr(matrix, &s);
    const int64_t blocks = min_of(divide_up(s.rows, SPMV_THREADS), resident_blocks(q, SPMV_THREADS));
    TRY(gpu_launch(q, GPU_KERNEL("spmv_diagonals", "find_diagonals", s.type, s.wide, SMALL_BATCH),
                   BLOCKS(blocks, SPMV_THREADS), s.rows, s.offsets, s.columns, s.base, p->key,
                   gpu_counters(q)));
    TRY(gpu_launch(q, GPU_KERNEL("spmv_diagonals", "post_diagonals", s.type, s.wide, SMALL_BATCH),
                   BLOCKS(1, 64), gpu_counters(q), gpu_mailbox(q)));
    TRY(gpu_collect(q, &d->list, (1 + MAX_DIAGONALS) * sizeof(int32_t)));
    d->pitch = round_up(s.rows, LINE_ALIGNMENT);
    const bool is_compact = d->list.count * d->pitch * size_of(s.type) <= csr_bytes(&s);
    if (d->list.count == 0 || !takes(q, "diagonals", is_compact))
        return PLAIT_OK;
    TRY(plan_alloc(q, p, &d->lines, d->list.count * d->pitch, size_of(s.type)));
    TRY(fill(q, d, &s));
    return add_marks(q, d, &s);
}

static const plan_kind diagonals_kind = {sizeof(diagonals_plan), build, refresh};

const diagonals_plan *find_diagonals(operand a)
{
    const diagonals_plan *d = find_plan(a.matrix, &diagonals_kind, key_of(a));
    return d && d->lines ? d : NULL;
}

plait_status plan_diagonals(plait_queue *q, operand a)
{
    const int64_t widest_row = a.flags & PLAIT_DIAGONAL ? 2 * MAX_DIAGONALS : MAX_DIAGONALS;
    const diagonals_plan *d;
    csr s;
    if (!stored_csr(a.matrix, &s) || s.entries == 0 || s.entries / widest_row > s.rows ||
        max_of(s.rows, s.cols) > INT32_MAX || !takes(q, "diagonals", true))
        return PLAIT_OK;
    return obtain_plan(q, a.matrix, &diagonals_kind, key_of(a), &a, &d);
}

static plait_status multiply_marked(plait_queue *q, const spmv_problem *p, const diagonals_plan *d)
{
    const int threads = spreading_threads(q, p->a.rows / MARKED_ROWS);
    chose(q, "marked", "the entries lie on a few diagonals, and most repeat one row's");
    return gpu_launch(q, GPU_KERNEL("spmv_marks", "multiply_marked", p->a.type, false),
                      BLOCKS(divide_up(p->a.rows, threads * MARKED_ROWS), threads), p->a.rows, p->a.cols,
                      BY_VALUE(d->list), d->lines, d->pitch, d->marks, d->typical_row, p->x.data, p->y.data,
                      p->y.stride, p->alpha, p->beta, sweep_options(q, p, d->lines, d->plan.bytes));
}

plait_status multiply_diagonals(plait_queue *q, const spmv_problem *p, const diagonals_plan *d)
{
    const operand a = p->a;
    if (d->marks && !(a.flags & (PLAIT_TRANSPOSED | PLAIT_SYMMETRIC | PLAIT_HERMITIAN | PLAIT_UNIT)) &&
        p->x.stride == 1)
        return multiply_marked(q, p, d);
    const int threads = spreading_threads(q, a.rows);
    const bool wide = a.matrix->stored.index_type == PLAIT_INT64;
    chose(q, "diagonals", "the entries lie on a few diagonals, copied with no indices");
    return gpu_launch(q,
                      GPU_KERNEL("spmv_diagonals", "multiply_diagonals", a.type, wide, batch_of(d, a.type)),
                      BLOCKS(divide_up(a.rows, threads), threads), a.rows, a.cols, BY_VALUE(d->list), a.flags,
                      d->lines, d->pitch, p->x.data, p->x.stride, p->y.data, p->y.stride, p->alpha, p->beta,
                      sweep_options(q, p, d->lines, d->plan.bytes));
}
