/* Threads for the products that read the caller's CSR or BSR arrays in place. None of them builds anything.
 */
#include <string.h>

#include "cpu/spmv.h"
#include "cpu/variants.h"

KERNEL_VARIANTS(spmv_rows_kernels, BY_TYPE, BY_INDEX, BY_ISA);
KERNEL_VARIANTS(spmv_blocks_kernels, BY_TYPE, ANY_INDEX, BY_ISA);
KERNEL_VARIANTS(spmv_view_kernels, BY_TYPE, BY_INDEX, BY_ISA);

/* Entries, and rows by their cost, that repay a thread. */
enum { SPMV_GRAIN = 4096 };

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

range whole_rows(const csr *a, int part, int parts)
{
    return (range){find_waypoint(a, part, parts).row, find_waypoint(a, part + 1, parts).row};
}

static int threads_for_blocks(const plait_queue *q, const block_rows *a)
{
    return threads_for(q, (a->grid.entries * a->block + ROW_COST * a->grid.rows) * a->block, SPMV_GRAIN);
}

/* ---- CSR as it is stored. A thread may start and end inside a row; those pieces are joined in order. ----
 */

/* Jobs hold their operands by value, since each pointer that another thread follows is a miss in its cache.
 */
typedef struct rows_job {
    const spmv_rows_kernels *kernels;
    csr a;
    spmv_vectors v;
    row_piece *pieces; /* Two for each part, written only if rows are cut. */
} rows_job;

static void rows_part(void *context, int part, int parts)
{
    const rows_job *job = context;
    const csr *a = &job->a;
    const waypoint from = find_waypoint(a, part, parts), to = find_waypoint(a, part + 1, parts);
    row_piece *head = job->pieces + 2 * part, *tail = head + 1;
    range rows = {from.row, to.row};
    if (from.row < to.row && from.position > start_of(a, from.row)) {
        head->row = rows.begin++;
        job->kernels->sum_piece(a, (range){from.position, start_of(a, rows.begin)}, job->v.x, head);
    }
    job->kernels->multiply(a, rows, &job->v);
    if (to.position > start_of(a, to.row)) {
        tail->row = to.row;
        job->kernels->sum_piece(a, (range){max_of(from.position, start_of(a, to.row)), to.position}, job->v.x,
                                tail);
    }
}

int64_t rows_workspace(const plait_queue *q)
{
    return 2 * thread_limit(q) * (int64_t)sizeof(row_piece);
}

plait_status multiply_rows(plait_queue *q, const csr *a, const spmv_vectors *v)
{
    const spmv_rows_kernels *kernels = KERNELS(spmv_rows_kernels, q, a->type, a->wide);
    const int parts = threads_for(q, walk_length(a), SPMV_GRAIN);
    if (parts == 1) {
        kernels->multiply(a, (range){0, a->rows}, v);
        return PLAIT_OK;
    }
    _Alignas(64) rows_job job = {kernels, *a, *v, NULL};
    TRY(scratch(q, &job.pieces, 2 * parts, sizeof(row_piece)));
    for (int n = 0; n < 2 * parts; n++)
        job.pieces[n] = (row_piece){.row = -1};
    run_threads(parts, rows_part, &job);
    kernels->join_pieces(job.pieces, 2 * parts, v);
    return PLAIT_OK;
}

/* ---- BSR as it is stored. ---- */

typedef struct blocks_job {
    const spmv_blocks_kernels *kernels;
    block_rows a;
    spmv_vectors v;
} blocks_job;

static void blocks_part(void *context, int part, int parts)
{
    const blocks_job *job = context;
    job->kernels->multiply(&job->a, whole_rows(&job->a.grid, part, parts), &job->v);
}

void multiply_blocks(plait_queue *q, const block_rows *a, const spmv_vectors *v)
{
    blocks_job job = {KERNELS(spmv_blocks_kernels, q, a->grid.type, false), *a, *v};
    run_parts(threads_for_blocks(q, a), blocks_part, &job);
}

/* ---- Any other view. Where entries scatter, each thread adds into a copy of y, and the copies are summed in
 * order, so the bits repeat. A thread clears only as much of its copy as it reaches, which is little more
 * than its own rows if the matrix is banded. ---- */

typedef struct view_job {
    const spmv_view_kernels *kernels;
    block_rows a;
    operand view;
    spmv_vectors v;
    char *copies;
    range *reached; /* In each copy. */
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
    /* Together the copies stay smaller than the matrix. */
    return (int)max_of(1, min_of(wanted, value_count(&view.matrix->stored) / view.rows));
}

int64_t view_workspace(const plait_queue *q, const block_rows *a, operand view)
{
    const int parts = view_threads(q, a, view);
    return parts > 1 && scatters(view) ? parts * (view.rows * size_of(view.type) + (int64_t)sizeof(range))
                                       : 0;
}

static char *copy_of(const view_job *job, int part)
{
    return job->copies + part * job->view.rows * size_of(job->view.type);
}

static void direct_part(void *context, int part, int parts)
{
    const view_job *job = context;
    const range rows = whole_rows(&job->a.grid, part, parts),
                own = {rows.begin * job->a.block, rows.end * job->a.block};
    job->kernels->scale(parts == 1 ? (range){0, job->view.rows} : own, job->v.beta, job->v.y);
    job->kernels->add(&job->a, job->view.flags, rows, &job->v);
}

/* Extends *cleared, which may be empty, over the elements that these rows add to. */
static void clear_for(const view_job *job, range rows, void *copy, range *cleared)
{
    const int64_t side = job->a.block;
    range wanted = job->kernels->columns_of(&job->a.grid, rows);
    if (job->view.flags & PLAIT_DIAGONAL)
        wanted = (range){min_of(wanted.begin, rows.begin), max_of(wanted.end, rows.end)};
    wanted.end = min_of(wanted.end, job->a.grid.cols);
    if (wanted.begin >= wanted.end)
        return;
    wanted = (range){wanted.begin * side, wanted.end * side};
    const range old = cleared->begin < cleared->end ? *cleared : (range){wanted.begin, wanted.begin};
    *cleared = (range){min_of(old.begin, wanted.begin), max_of(old.end, wanted.end)};
    job->kernels->scale((range){cleared->begin, old.begin}, real_factor(0), copy);
    job->kernels->scale((range){old.end, cleared->end}, real_factor(0), copy);
}

static void scatter_part(void *context, int part, int parts)
{
    /* Entries whose columns are looked over at once, and then used from the cache. */
    enum { BATCH = 4096 };
    const view_job *job = context;
    const csr *grid = &job->a.grid;
    const range rows = whole_rows(grid, part, parts);
    const int64_t step = divide_up(grid->rows, divide_up(grid->entries, BATCH));
    range cleared = {0, 0};
    spmv_vectors v = job->v;
    v.y = copy_of(job, part);
    for (int64_t i = rows.begin; i < rows.end; i += step) {
        const range batch = {i, min_of(i + step, rows.end)};
        if (cleared.end - cleared.begin < job->view.rows)
            clear_for(job, batch, v.y, &cleared);
        job->kernels->add(&job->a, job->view.flags, batch, &v);
    }
    job->reached[part] = cleared;
}

static void merge_part(void *context, int part, int parts)
{
    /* Elements of y that stay in the cache while the copies are added. */
    enum { BATCH = 1024 };
    const view_job *job = context;
    const range own = share_of(job->view.rows, part, parts);
    for (int64_t i = own.begin; i < own.end; i += BATCH) {
        const range batch = {i, min_of(i + BATCH, own.end)};
        job->kernels->scale(batch, job->v.beta, job->v.y);
        for (int n = 0; n < parts; n++) {
            const range shared = {max_of(batch.begin, job->reached[n].begin),
                                  min_of(batch.end, job->reached[n].end)};
            job->kernels->merge(shared, copy_of(job, n), job->v.y);
        }
    }
}

plait_status multiply_view(plait_queue *q, const block_rows *a, operand view, const spmv_vectors *v)
{
    view_job job = {KERNELS(spmv_view_kernels, q, view.type, a->grid.wide), *a, view, *v, NULL, NULL};
    const int parts = view_threads(q, a, view);
    if (parts == 1 || !scatters(view)) {
        run_parts(parts, direct_part, &job);
        return PLAIT_OK;
    }
    TRY(scratch(q, &job.copies, parts * view.rows, size_of(view.type)));
    TRY(scratch(q, &job.reached, parts, sizeof(range)));
    run_threads(parts, scatter_part, &job);
    run_threads(parts, merge_part, &job);
    return PLAIT_OK;
}
