/* Batches on a GPU. Small members go to Plait's kernels, all groups in one launch. Larger products go to the
 * vendor's batched gemm, and larger solves are built on products. */
#include "ops/batch.h"

#include <stdlib.h>
#include <string.h>

#include "gpu/blas.h"
#include "gpu/gpu.h"
#include "gpu/kernels/batch_job.h"

enum {
    FILLING_WORK = 1 << 27, /* Multiply-adds of a member that fills the device alone. */
    BRIEF_WORK = 1 << 24,
    BRIEF_DEPTH = 128,
    CALL_DEPTH = 512, /* A thread sums this many terms in the time of a call that would cut the depth. */
    LARGEST_LEAF = 64,
    BLOCK_BYTES = 40 << 10, /* Of shared memory for a solve, if a member allows it. */
    FEWEST_GROUPS = 4       /* That repay sending a table. */
};

static const void *pointer_of(const batch *m)
{
    return m->list ? (const void *)m->list : m->view.data;
}

static batch_layout layout_of(const batch *m)
{
    return (batch_layout){m->view.row_stride, m->view.col_stride, m->list ? list_offset(m) : m->stride,
                          m->list != NULL, is_conjugated(&m->view)};
}

/* ---- Plait's kernels ---- */

/* The rows of a product's tile, or of a solve's band. */
static int height_for(const batch_problem *p)
{
    const plait_view *c = &p->c.view;
    if (p->solves)
        return c->rows > 12 ? 8 : 4;
    return c->rows > 8 ? 2 : 1;
}

static int64_t solve_bytes(const batch_job *job, int band, plait_type type)
{
    const int64_t triangle = TRIANGLE_SIZE(divide_up(job->rows, band), band, 16 / max_of(size_of(type), 4));
    return (job->groups * triangle + job->rows * ((job->groups * job->width) | 1)) * size_of(type);
}

/* Less what the dialect keeps for its collectives. */
static int64_t shared_bytes(const plait_queue *q)
{
    return gpu_facts_of(q)->shared_bytes - 4096;
}

static void plan_solve(const plait_queue *q, int band, plait_type type, batch_job *job)
{
    job->lanes = (int)max_of(job->rows, min_of(job->cols, 4));
    job->width = (int)min_of(job->cols, job->lanes);
    job->groups = 1;
    while (job->width > 1 && solve_bytes(job, band, type) > shared_bytes(q))
        job->width /= 2;
    const int64_t fitting = min_of(BLOCK_BYTES, shared_bytes(q)) / max_of(solve_bytes(job, band, type), 1);
    job->groups = (int)max_of(1, min_of(fitting, BATCH_THREADS / job->lanes));
    job->tiles = divide_up(job->cols, job->width);
    job->blocks = divide_up(job->count * job->tiles, job->groups);
}

/* A solve's triangle is lower, and a leaf. Each field is written once, since a table has thousands of jobs.
 */
static inline void describe_job(const plait_queue *q, const batch_problem *p, int height, batch_job *job)
{
    job->count = p->count;
    job->rows = p->c.view.rows;
    job->cols = p->c.view.cols;
    job->depth = p->a.view.cols;
    job->a = layout_of(&p->a);
    job->b = layout_of(&p->b);
    job->c = layout_of(&p->c);
    job->unit = (p->a.view.flags & PLAIT_UNIT) != 0;
    if (p->solves) {
        plan_solve(q, height, p->c.view.type, job);
    } else {
        job->tiles_down = height == 1 ? job->rows : divide_up(job->rows, 2);
        job->tiles = job->tiles_down * divide_up(job->cols, TILE_COLS);
        job->blocks = divide_up(job->tiles * job->count, BATCH_THREADS);
    }
}

static plait_status launch_batch(plait_queue *q, const batch_problem *given)
{
    batch_problem p = *given;
    batch_job job = {0};
    const plait_type type = p.c.view.type;
    const int height = height_for(&p);
    make_lower(&p);
    describe_job(q, &p, height, &job);
    chose(q, "registers", "the members are small");
    if (p.solves)
        return gpu_launch(
            q, GPU_KERNEL("batch_trsm", "solve_batch", type, false, height),
            ((gpu_grid){job.blocks, (int)round_up(job.groups * job.lanes, gpu_facts_of(q)->warp),
                        (int)solve_bytes(&job, height, type), true}),
            BY_VALUE(job), p.alpha, pointer_of(&p.a), pointer_of(&p.c));
    return gpu_launch(q, GPU_KERNEL("batch_gemm", "multiply_batch", type, false, height),
                      BLOCKS_UP_TO(job.blocks, BATCH_THREADS), BY_VALUE(job), p.alpha, pointer_of(&p.a),
                      pointer_of(&p.b), p.beta, pointer_of(&p.c));
}

static int64_t bits_in(double x, bool single)
{
    const union {
        float value;
        uint32_t bits;
    } narrow = {(float)x};
    const union {
        double value;
        int64_t bits;
    } wide = {x};
    return single ? narrow.bits : wide.bits;
}

static void encode_factor(const factor *f, bool single, int64_t words[3])
{
    words[0] = bits_in(f->re, single);
    words[1] = bits_in(f->place ? !f->place_is_real : f->im, single);
    words[2] = (int64_t)(uintptr_t)f->place;
}

/* The table takes the list's place, since fresh memory for thousands of groups would cost more than their
 * work. */
static plait_status launch_table(plait_queue *q, batch_problem *list, int64_t count)
{
    _Static_assert(sizeof(batch_entry) <= sizeof *list, "an entry overwrites no later problem");
    const bool solves = list->solves;
    batch_entry entry = {0}, *e = &entry;
    const plait_type type = list->c.view.type;
    const int height = solves ? 4 : 2;
    int64_t blocks = 0, shared = 0;
    for (int64_t i = 0; i < count; i++) {
        batch_problem *p = &list[i];
        make_lower(p);
        describe_job(q, p, height, &e->job);
        e->first_block = blocks;
        e->a = (int64_t)(uintptr_t)pointer_of(&p->a);
        e->b = (int64_t)(uintptr_t)pointer_of(&p->b);
        e->c = (int64_t)(uintptr_t)pointer_of(&p->c);
        encode_factor(&p->alpha, real_type_of(type) == PLAIT_FLOAT, e->alpha);
        encode_factor(&p->beta, real_type_of(type) == PLAIT_FLOAT, e->beta);
        blocks += e->job.blocks;
        shared = p->solves ? max_of(shared, solve_bytes(&e->job, height, type)) : 0;
        memcpy((char *)list + i * sizeof entry, e, sizeof entry);
    }
    void *sent;
    TRY(scratch(q, &sent, count, sizeof entry));
    TRY(copy_bytes(q, sent, list, count * (int64_t)sizeof entry));
    chose(q, "table", "the groups share a launch");
    const gpu_kernel kernel = solves ? GPU_KERNEL("batch_trsm", "solve_groups", type, false, height)
                                     : GPU_KERNEL("batch_gemm", "multiply_groups", type, false, height);
    return gpu_launch(q, kernel, ((gpu_grid){blocks, BATCH_THREADS, (int)shared, true}), sent, count, blocks);
}

/* ---- The vendor's gemm ---- */

/* The vendor takes lists for all three operands or for none, and knows no offsets. */
static plait_status plain_list(plait_queue *q, const batch *m, int64_t count, void **list)
{
    const batch_layout layout = layout_of(m);
    *list = (void *)m->list;
    if (m->list && layout.stride == 0)
        return PLAIT_OK;
    TRY(scratch(q, list, count, sizeof(void *)));
    return gpu_launch(q, GPU_KERNEL("batch_gemm", "list_members", m->view.type, false, 2),
                      THREADS_FOR(count, BATCH_THREADS), count, BY_VALUE(layout), pointer_of(m), *list);
}

/* A listed member's alignment is the caller's promise. */
static bool as_vendor_call(const batch_problem *p, blas_call *call)
{
    if (!gemm_as_blas(&(gemm_problem){p->alpha, p->beta, p->a.view, p->b.view, p->c.view, false}, call))
        return false;
    call->a.data = p->a.list ? NULL : call->a.data;
    call->b.data = p->b.list ? NULL : call->b.data;
    call->c.data = p->c.list ? NULL : call->c.data;
    return suits_gpu_blas(call) && p->count <= INT32_MAX && p->a.stride >= 0 && p->b.stride >= 0 &&
           p->c.stride >= 0;
}

static plait_status run_vendor(plait_queue *q, const batch_problem *p, blas_call *call)
{
    call->batch =
        (blas_batch){p->count, p->a.list || p->b.list || p->c.list, p->a.stride, p->b.stride, p->c.stride};
    if (call->batch.listed) {
        TRY(plain_list(q, &p->a, p->count, &call->a.data));
        TRY(plain_list(q, &p->b, p->count, &call->b.data));
        TRY(plain_list(q, &p->c, p->count, &call->c.data));
    }
    return run_gpu_blas(q, call);
}

/* ---- Choosing ---- */

static int64_t member_work(const batch_problem *p)
{
    return product_work(p->c.view.type, p->c.view.rows, p->c.view.cols, p->a.view.cols);
}

/* Up to this, vendors' tiles are mostly empty. */
static int64_t own_side(plait_type type)
{
    return type == PLAIT_COMPLEX_DOUBLE ? 9 : 20;
}

/* Whether all of it takes Plait's kernel little longer than a launch. */
static bool is_brief(const batch_problem *p)
{
    return p->a.view.cols <= BRIEF_DEPTH && (double)member_work(p) * (double)p->count <= BRIEF_WORK;
}

/* A thread sums this many terms in the time that a vendor takes to start. */
static int64_t quick_depth(plait_type type)
{
    return type == PLAIT_COMPLEX_DOUBLE ? 20 : type == PLAIT_FLOAT ? 48 : 32;
}

static plait_status multiply(plait_queue *q, const batch_problem *p)
{
    const int64_t depth = p->a.view.cols;
    const bool spaced = !p->a.list && !p->b.list && !p->c.list, deep = depth / CALL_DEPTH > p->count;
    const bool own = !deep && (max_of(p->c.view.rows, p->c.view.cols) <= own_side(p->c.view.type) ||
                               depth == 0 || (is_brief(p) && depth <= quick_depth(p->c.view.type)));
    blas_call call;
    if ((!own || q->preferred) && as_vendor_call(p, &call) && has_gpu_blas(q) &&
        takes(q, "vendor", !(deep && spaced)))
        return run_vendor(q, p, &call);
    if (spaced && depth > 0 && takes(q, "one_by_one", deep || member_work(p) >= FILLING_WORK))
        return run_one_by_one(q, p);
    return launch_batch(q, p);
}

/* The largest triangle that shared memory holds beside a few columns. */
static int64_t leaf_size(const plait_queue *q, plait_type type)
{
    const bool fits = LARGEST_LEAF * LARGEST_LEAF * size_of(type) <= shared_bytes(q);
    return fits ? LARGEST_LEAF : LARGEST_LEAF / 2;
}

static batch block_of(const batch *m, range rows, range cols)
{
    batch block = *m;
    block.view = plait_block(m->view, rows.begin, cols.begin, rows.end - rows.begin, cols.end - cols.begin);
    return block;
}

/* As trsm_by_halves, with a batched product between the halves. alpha is on the host. */
static plait_status solve_by_halves(plait_queue *q, const batch_problem *p, int64_t leaf)
{
    const int64_t n = p->c.view.rows, cut = round_up(n / 2, leaf), mark = scratch_mark(q);
    if (n <= leaf)
        return launch_batch(q, p);
    const range halves[] = {{0, cut}, {cut, n}}, cols = {0, p->c.view.cols};
    const bool upper = p->a.view.flags & PLAIT_UPPER;
    const range early = halves[upper], late = halves[!upper];
    const batch known = block_of(&p->c, early, cols), rest = block_of(&p->c, late, cols);
    batch_problem head = {true, p->count, p->alpha, p->beta, block_of(&p->a, early, early), known, known};
    batch_problem tail = {true, p->count, real_factor(1), p->beta, block_of(&p->a, late, late), rest, rest};
    batch_problem link = {false, p->count, real_factor(-1), p->alpha, block_of(&p->a, late, early),
                          known, rest};
    head.a.view.flags = tail.a.view.flags = p->a.view.flags;
    normalise_batch(&link);
    TRY(solve_by_halves(q, &head, leaf));
    TRY(multiply(q, &link));
    scratch_release(q, mark);
    return solve_by_halves(q, &tail, leaf);
}

static plait_status solve(plait_queue *q, const batch_problem *p)
{
    const int64_t leaf = leaf_size(q, p->c.view.type);
    if (p->c.view.rows <= leaf)
        return launch_batch(q, p);
    if (!p->a.list && !p->c.list && takes(q, "one_by_one", p->count == 1))
        return run_one_by_one(q, p);
    /* An alpha that may be zero goes last, where it wipes out whatever the triangle held. */
    const bool scales_last = p->alpha.place || is_known(p->alpha, 0);
    batch_problem unscaled = *p, scaling = {false, p->count, real_factor(0), p->alpha, p->c, p->c, p->c};
    unscaled.alpha = scales_last ? real_factor(1) : p->alpha;
    if (!is_known(p->alpha, 0))
        TRY(solve_by_halves(q, &unscaled, leaf));
    if (scales_last && normalise_batch(&scaling))
        TRY(launch_batch(q, &scaling));
    chose(q, "halves", "the triangles are large");
    return PLAIT_OK;
}

static plait_status run_alone(plait_queue *q, const batch_problem *p)
{
    const int64_t mark = scratch_mark(q);
    TRY(p->solves ? solve(q, p) : multiply(q, p));
    scratch_release(q, mark);
    return PLAIT_OK;
}

plait_status gpu_batches(plait_queue *q, batch_problem *list, int64_t count)
{
    /* A graph would not keep the table. */
    const bool shares = count > 1 && !is_capturing(q) && takes(q, "table", count >= FEWEST_GROUPS);
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        const batch_problem *p = &list[i];
        if (!shares || !is_brief(p) || (p->solves && p->c.view.rows > leaf_size(q, p->c.view.type)))
            TRY(run_alone(q, p));
        else if (kept++ < i)
            list[kept - 1] = *p;
    }
    return kept > 0 ? launch_table(q, list, kept) : PLAIT_OK;
}
