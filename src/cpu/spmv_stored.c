/* Threads for the products that read the caller's CSR or BSR arrays in place. None of them builds anything.
 */
#include <string.h>

#include "cpu/spmv.h"
#include "cpu/variants.h"

KERNEL_VARIANTS(spmv_rows_kernels, BY_TYPE, BY_INDEX, BY_ISA);
KERNEL_VARIANTS(spmv_blocks_kernels, BY_TYPE, ANY_INDEX, BY_ISA);
KERNEL_VARIANTS(spmv_view_kernels, BY_TYPE, BY_INDEX, ANY_ISA);

/* Ending a row costs about as much as this many entries. */
enum { ROW_COST = 4 };

static int64_t start_of(const csr *a, int64_t row)
{
    return index_at(a->offsets, a->wide, row) - a->base;
}

static int64_t walk_length(const csr *a)
{
    return a->entries + ROW_COST * a->rows;
}

/* A place in the walk through a matrix that takes each row's entries and then ends the row. */
typedef struct waypoint {
    int64_t row, position;
} waypoint;

/* Where the part-th of `parts` equal pieces of that walk starts. It cuts only a row that is much of a piece.
 */
static waypoint find_waypoint(const csr *a, int part, int parts)
{
    if (part == 0 || part == parts)
        return part ? (waypoint){a->rows, a->entries} : (waypoint){0, 0};
    const range piece = share_of(walk_length(a), part, parts);
    int64_t row = 0;
    for (int64_t count = a->rows; count > 1; count -= count / 2) {
        const int64_t middle = row + count / 2;
        row = start_of(a, middle) + ROW_COST * middle <= piece.begin ? middle : row;
    }
    const int64_t start = start_of(a, row), end = start_of(a, row + 1);
    const bool is_long = end - start > walk_length(a) / parts / 16;
    return (waypoint){row, is_long ? min_of(piece.begin - ROW_COST * row, end - 1) : start};
}

static range whole_rows(const csr *a, int part, int parts)
{
    return (range){find_waypoint(a, part, parts).row, find_waypoint(a, part + 1, parts).row};
}

static int threads_for_blocks(const plait_queue *q, const block_rows *a)
{
    return threads_for(q, (a->grid.entries * a->block + ROW_COST * a->grid.rows) * a->block, SPMV_GRAIN);
}

bool stored_blocks(const plait_sparse *a, block_rows *out)
{
    const plait_storage *s = &a->stored;
    if (s->format == PLAIT_FORMAT_COO || s->ends || s->offset_type != s->index_type)
        return false;
    out->grid = (csr){.rows = s->block == 1 ? s->rows : s->rows / s->block,
                      .cols = s->block == 1 ? s->cols : s->cols / s->block,
                      .entries = s->entries,
                      .offsets = s->offsets,
                      .columns = s->col_indices,
                      .values = s->values,
                      .type = s->value_type,
                      .base = s->base,
                      .wide = s->index_type == PLAIT_INT64};
    out->block = s->block;
    out->by_column = s->flags & PLAIT_BLOCKS_BY_COLUMN;
    return true;
}

/* ---- CSR as it is stored. A thread may start and end inside a row; those pieces are joined in order. ----
 */

typedef struct rows_job {
    const spmv_rows_kernels *kernels;
    const csr *a;
    const spmv_vectors *v;
    row_piece *pieces; /* Two for each part. */
} rows_job;

static void rows_part(void *context, int part, int parts)
{
    const rows_job *job = context;
    const csr *a = job->a;
    const waypoint from = find_waypoint(a, part, parts), to = find_waypoint(a, part + 1, parts);
    row_piece *head = job->pieces + 2 * part, *tail = head + 1;
    range rows = {from.row, to.row};
    *head = *tail = (row_piece){.row = -1};
    if (from.row < to.row && from.position > start_of(a, from.row)) {
        head->row = rows.begin++;
        job->kernels->sum_piece(a, (range){from.position, start_of(a, rows.begin)}, job->v->x, head);
    }
    job->kernels->multiply(a, rows, job->v);
    if (to.position > start_of(a, to.row)) {
        tail->row = to.row;
        job->kernels->sum_piece(a, (range){max_of(from.position, start_of(a, to.row)), to.position},
                                job->v->x, tail);
    }
}

int64_t rows_workspace(const plait_queue *q)
{
    return 2 * thread_limit(q) * (int64_t)sizeof(row_piece);
}

plait_status multiply_rows(plait_queue *q, const csr *a, const spmv_vectors *v)
{
    rows_job job = {KERNELS(spmv_rows_kernels, q, a->type, a->wide), a, v, NULL};
    const int parts = threads_for(q, walk_length(a), SPMV_GRAIN);
    if (parts == 1) {
        job.kernels->multiply(a, (range){0, a->rows}, v);
        return PLAIT_OK;
    }
    TRY(scratch(q, &job.pieces, 2 * parts, sizeof(row_piece)));
    run_threads(parts, rows_part, &job);
    job.kernels->join_pieces(job.pieces, 2 * parts, v);
    return PLAIT_OK;
}

/* ---- BSR as it is stored. ---- */

typedef struct blocks_job {
    const spmv_blocks_kernels *kernels;
    const block_rows *a;
    const spmv_vectors *v;
} blocks_job;

static void blocks_part(void *context, int part, int parts)
{
    const blocks_job *job = context;
    job->kernels->multiply(job->a, whole_rows(&job->a->grid, part, parts), job->v);
}

void multiply_blocks(plait_queue *q, const block_rows *a, const spmv_vectors *v)
{
    blocks_job job = {KERNELS(spmv_blocks_kernels, q, a->grid.type, false), a, v};
    run_parts(threads_for_blocks(q, a), blocks_part, &job);
}

/* ---- Any other view. Where entries scatter, each thread but the first adds into a vector of its own, and
 * those are added to y in order, so the bits repeat. ---- */

typedef struct view_job {
    const spmv_view_kernels *kernels;
    const block_rows *a;
    operand view;
    const spmv_vectors *v;
    char *copies;
} view_job;

static bool scatters(operand view)
{
    return view.flags & (PLAIT_TRANSPOSED | MIRRORED);
}

static int view_threads(const plait_queue *q, const block_rows *a, operand view)
{
    const int wanted = threads_for_blocks(q, a);
    if (wanted == 1 || !scatters(view))
        return wanted;
    /* A copy of y has to be cleared and added, so together they stay smaller than the matrix. */
    return (int)min_of(wanted, 1 + value_count(&view.matrix->stored) / view.rows / 2);
}

int64_t view_workspace(const plait_queue *q, const block_rows *a, operand view)
{
    return scatters(view) ? (view_threads(q, a, view) - 1) * view.rows * size_of(view.type) : 0;
}

static void view_part(void *context, int part, int parts)
{
    const view_job *job = context;
    const int64_t length = job->view.rows;
    const range rows = whole_rows(&job->a->grid, part, parts);
    spmv_vectors v = *job->v;
    if (!scatters(job->view)) {
        job->kernels->scale((range){rows.begin * job->a->block, rows.end * job->a->block}, &v);
    } else if (part == 0) {
        job->kernels->scale((range){0, length}, &v);
    } else {
        v.y = job->copies + (part - 1) * length * size_of(job->view.type);
        memset(v.y, 0, length * size_of(job->view.type));
    }
    job->kernels->add(job->a, job->view.flags, rows, &v);
}

static void merge_part(void *context, int part, int parts)
{
    const view_job *job = context;
    const int64_t length = job->view.rows;
    for (int copy = 0; copy < parts - 1; copy++)
        job->kernels->merge(job->copies + copy * length * size_of(job->view.type),
                            share_of(length, part, parts), job->v->y);
}

plait_status multiply_view(plait_queue *q, const block_rows *a, operand view, const spmv_vectors *v)
{
    view_job job = {KERNELS(spmv_view_kernels, q, view.type, a->grid.wide), a, view, v, NULL};
    const int parts = view_threads(q, a, view);
    if (parts > 1 && scatters(view))
        TRY(scratch(q, &job.copies, (parts - 1) * view.rows, size_of(view.type)));
    run_parts(parts, view_part, &job);
    if (job.copies)
        run_threads(parts, merge_part, &job);
    return PLAIT_OK;
}
