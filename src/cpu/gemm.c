/* The dense product on the CPU, blocked for the caches after Goto: a panel of b stays in L1 while a block of
 * a streams from L2. Threads own blocks of c. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cpu/batch.h"
#include "cpu/blas.h"
#include "cpu/kernels/gemm.h"
#include "cpu/threads.h"
#include "cpu/variants.h"

KERNEL_VARIANTS(gemm_kernels, BY_TYPE, ANY_INDEX, BY_ISA);
KERNEL_VARIANTS(gemm_packers, BY_TYPE, ANY_INDEX, BY_ISA);

enum {
    DEPTH_BYTES = 4096,       /* Of one column of b's panel, six of which fit a small L1. */
    PACKED_B_BYTES = 8 << 20, /* What threads share in L3. */
    THREAD_WORK = 1 << 17,    /* Multiply-adds that repay a thread. */
    HEAVY_BLOCK = 1 << 22,    /* And those beside which moving a block between caches is nothing. */
    SMALL_BYTES = 96 << 10,   /* An operand that spans no more is read as fast in place as packed. */
    FEW_STREAMS = 32,         /* Columns that the hardware can prefetch at once. */
    VENDOR_SIDE = 192         /* Below it in any dimension, packing and threads cost a vendor dear. */
};

const gemm_kernels *gemm_kernels_for(const plait_queue *q, plait_type type)
{
    return KERNELS(gemm_kernels, q, type, false);
}

const gemm_packers *gemm_packers_for(const plait_queue *q, plait_type type)
{
    return KERNELS(gemm_packers, q, type, false);
}

/* Two thirds of L2, for a's block. */
static int64_t block_bytes(void)
{
    static _Atomic int64_t known;
    int64_t bytes = atomic_load_explicit(&known, memory_order_relaxed);
    if (bytes == 0) {
#ifdef _SC_LEVEL2_CACHE_SIZE
        bytes = sysconf(_SC_LEVEL2_CACHE_SIZE) / 3 * 2;
#endif
        bytes = bytes > 0 ? min_of(max_of(bytes, 128 << 10), 1 << 20) : 256 << 10;
        atomic_store_explicit(&known, bytes, memory_order_relaxed);
    }
    return bytes;
}

typedef struct gemm_job {
    const gemm_problem *p;
    const gemm_kernels *kernels;
    const gemm_packers *packers;
    int64_t size; /* Of an element. */
    int64_t block_depth, row_blocks, row_unit, col_blocks;
    char *a_buffers; /* One for each thread. */
    int64_t a_bytes;

    /* What the threads are working on now. */
    range cols, depth;
    char *packed_b; /* Null if b is read in place. */
    char *partials; /* Null unless each thread sums a slice of the depth. */
    _Atomic int64_t ticket;
} gemm_job;

/* The part-th of `parts` pieces of `whole`, cut at multiples of `unit`. */
static range share_in_units(range whole, int64_t unit, int64_t part, int64_t parts)
{
    if (parts == 1)
        return whole;
    const range units = share_of(divide_up(whole.end - whole.begin, unit), part, parts);
    return (range){min_of(whole.begin + units.begin * unit, whole.end),
                   min_of(whole.begin + units.end * unit, whole.end)};
}

static const void *element_of(const plait_view *v, int64_t row, int64_t col, int64_t size)
{
    return (const char *)v->data + (row * v->row_stride + col * v->col_stride) * size;
}

static gemm_panels panels_of_a(const gemm_job *job, range rows, range depth, int64_t cols, int thread)
{
    const plait_view *a = &job->p->a;
    const int64_t width = job->kernels->tile_rows, length = depth.end - depth.begin;
    const bool streams = length * llabs(a->col_stride) * job->size <= SMALL_BYTES ||
                         (length <= FEW_STREAMS && cols <= FEW_STREAMS);
    if (streams && a->row_stride == 1 && !is_mirrored(a) &&
        ((rows.end - rows.begin) & (job->kernels->lanes - 1)) == 0)
        return (gemm_panels){element_of(a, rows.begin, depth.begin, job->size), width, 1, a->col_stride,
                             is_conjugated(a)};
    const gemm_packing packing = {a, rows, depth, job->a_buffers + thread * job->a_bytes};
    job->packers->pack_a(&packing);
    return (gemm_panels){packing.to, width * length, 1, width, is_conjugated(a)};
}

static gemm_panels panels_of_b(const gemm_job *job, range cols, range depth)
{
    const plait_view *b = &job->p->b;
    const int64_t width = job->kernels->tile_cols, length = depth.end - depth.begin;
    if (job->packed_b)
        return (gemm_panels){job->packed_b + (cols.begin - job->cols.begin) * length * job->size,
                             width * length, 1, width, is_conjugated(b)};
    return (gemm_panels){element_of(b, depth.begin, cols.begin, job->size), width * b->col_stride,
                         b->col_stride, b->row_stride, is_conjugated(b)};
}

/* Updates the given rows and columns of whole->c with the given stretch of the depth. */
static void multiply_block(const gemm_job *job, const gemm_target *whole, range rows, range cols, range depth,
                           int thread)
{
    const uint32_t flags = whole->c.flags;
    if (rows.begin == rows.end || cols.begin == cols.end ||
        ((flags & PLAIT_LOWER) && rows.end <= cols.begin) ||
        ((flags & PLAIT_UPPER) && cols.end <= rows.begin))
        return;
    gemm_target t = *whole;
    t.c.data = (void *)element_of(&whole->c, rows.begin, cols.begin, job->size);
    t.c.rows = rows.end - rows.begin;
    t.c.cols = cols.end - cols.begin;
    t.below = rows.begin - cols.begin;
    for (int64_t k = depth.begin; k < depth.end; k += job->block_depth) {
        const range stretch = {k, min_of(k + job->block_depth, depth.end)};
        const gemm_panels a = panels_of_a(job, rows, stretch, t.c.cols, thread),
                          b = panels_of_b(job, cols, stretch);
        job->kernels->multiply(&t, &a, &b, stretch.end - k);
        t.beta = real_factor(1);
    }
}

static range row_block(const gemm_job *job, int64_t block)
{
    return share_in_units((range){0, job->p->c.rows}, job->row_unit, block, job->row_blocks);
}

static void multiply_turn(const gemm_job *job, int64_t turn, int thread)
{
    const gemm_problem *p = job->p;
    const gemm_target whole = {p->alpha, job->depth.begin == 0 ? p->beta : real_factor(1), p->c, 0};
    const int64_t col = turn / job->row_blocks, row = turn % job->row_blocks;
    const range rows =
        row_block(job, p->c.flags & PLAIT_LOWER ? job->row_blocks - 1 - row : row); /* Long ones first. */
    multiply_block(job, &whole, rows,
                   share_in_units(job->cols, job->kernels->tile_cols, col, job->col_blocks), job->depth,
                   thread);
}

/* Tickets even out a triangle and busy cores. Fixed shares keep light blocks in the cache where they were. */
static void multiply_blocks(void *context, int part, int parts)
{
    gemm_job *job = context;
    const int64_t blocks = job->row_blocks * job->col_blocks;
    if (parts > 1 && (is_triangle(&job->p->c) || gemm_work(job->p) / blocks > HEAVY_BLOCK)) {
        for (int64_t turn = part; turn < blocks; turn = parts + atomic_fetch_add(&job->ticket, 1))
            multiply_turn(job, turn, part);
        return;
    }
    const range share = share_of(blocks, part, parts);
    for (int64_t turn = share.begin; turn < share.end; turn++)
        multiply_turn(job, turn, part);
}

/* Where a is used only once or twice, a few of its long columns at a time are streamed in place. */
static bool streams_a(const gemm_problem *p, const gemm_kernels *kernels)
{
    enum { LONG_BYTES = 1536 };
    return p->c.cols <= 2 * kernels->tile_cols && p->a.row_stride == 1 && !is_mirrored(&p->a) &&
           p->a.rows * size_of(p->a.type) >= LONG_BYTES;
}

static int64_t block_depth_of(const gemm_problem *p, const gemm_kernels *kernels)
{
    const int64_t depth = p->a.cols;
    const int64_t most = streams_a(p, kernels) ? FEW_STREAMS : DEPTH_BYTES / size_of(p->c.type);
    return depth <= most ? depth : round_up(divide_up(depth, divide_up(depth, most)), 8);
}

/* Cuts c into blocks: enough for a's to fit L2, and a number that the threads can share evenly. */
static plait_status start_job(plait_queue *q, const gemm_problem *p, int threads, bool share_c, gemm_job *job)
{
    enum { MOST_TILES = 16 };
    const gemm_kernels *kernels = gemm_kernels_for(q, p->c.type);
    const int64_t size = size_of(p->c.type), tiles = divide_up(p->c.rows, kernels->tile_rows);
    *job = (gemm_job){.p = p,
                      .kernels = kernels,
                      .packers = gemm_packers_for(q, p->c.type),
                      .size = size,
                      .block_depth = block_depth_of(p, kernels),
                      .col_blocks = 1,
                      .cols = {0, p->c.cols},
                      .depth = {0, p->a.cols}};
    const int64_t panel_bytes = kernels->tile_rows * job->block_depth * size;
    job->row_blocks = divide_up(tiles, min_of(max_of(block_bytes() / max_of(panel_bytes, 1), 1), MOST_TILES));
    if (threads > 1 && share_c) {
        const int64_t even = round_up(job->row_blocks, is_triangle(&p->c) ? 2 * threads : threads);
        /* A shallow product is bound by c, whose whole columns threads should not share. */
        if (p->a.cols <= FEW_STREAMS && !is_triangle(&p->c) && p->c.cols >= FEW_STREAMS * threads)
            job->col_blocks = threads;
        else if (tiles >= 2 * even || (tiles >= even && p->c.rows >= p->c.cols))
            job->row_blocks = even;
        else
            job->col_blocks = min_of(divide_up(4 * threads, job->row_blocks), threads);
    }
    /* With few tiles for each thread, whole ones would leave some threads much more than others. */
    const bool uneven = threads > 1 && tiles < 8 * threads && tiles % job->row_blocks != 0;
    job->row_unit = kernels->tile_rows >> uneven;
    job->a_bytes = round_up(divide_up(tiles, job->row_blocks) * panel_bytes, 64);
    return scratch(q, &job->a_buffers, threads, job->a_bytes);
}

/* ---- Methods ---- */

/* b is read in place. */
static plait_status gemm_direct(plait_queue *q, const gemm_problem *p, int threads)
{
    gemm_job job;
    TRY(start_job(q, p, threads, true, &job));
    run_parts(threads, multiply_blocks, &job);
    return PLAIT_OK;
}

static void pack_share_of_b(void *context, int part, int parts)
{
    const gemm_job *job = context;
    const plait_view from = plait_trans(job->p->b);
    const range cols = share_in_units(job->cols, job->kernels->tile_cols, part, parts);
    const int64_t offset = (cols.begin - job->cols.begin) * (job->depth.end - job->depth.begin) * job->size;
    if (cols.begin < cols.end)
        job->packers->pack_b(&(gemm_packing){&from, cols, job->depth, job->packed_b + offset});
}

/* The threads pack a block of b together, and then all use it. */
static plait_status gemm_packed(plait_queue *q, const gemm_problem *p, int threads)
{
    gemm_job job;
    TRY(start_job(q, p, threads, true, &job));
    const int64_t blocks = divide_up(p->c.cols, PACKED_B_BYTES / (job.block_depth * job.size));
    const int64_t width = round_up(divide_up(p->c.cols, blocks), job.kernels->tile_cols);
    TRY(scratch(q, &job.packed_b, width * job.block_depth, job.size));
    for (int64_t j = 0; j < p->c.cols; j += width)
        for (int64_t k = 0; k < p->a.cols; k += job.block_depth) {
            job.cols = (range){j, min_of(j + width, p->c.cols)};
            job.depth = (range){k, min_of(k + job.block_depth, p->a.cols)};
            job.ticket = 0;
            run_parts(threads, pack_share_of_b, &job);
            run_parts(threads, multiply_blocks, &job);
        }
    return PLAIT_OK;
}

static void multiply_slice(void *context, int part, int parts)
{
    const gemm_job *job = context;
    const plait_view *c = &job->p->c;
    gemm_target partial = {.alpha = real_factor(1)};
    partial.c = plait_matrix(job->partials + part * c->rows * c->cols * job->size, c->type, c->rows, c->cols,
                             1, c->rows);
    partial.c.flags = c->flags & PLAIT_DIAGONAL;
    const range depth = share_of(job->depth.end, part, parts);
    for (int64_t block = 0; block < job->row_blocks; block++)
        multiply_block(job, &partial, row_block(job, block), job->cols, depth, part);
}

/* c is too small to share, so each thread sums a slice of the depth. */
static plait_status gemm_deep(plait_queue *q, const gemm_problem *p, int threads)
{
    gemm_job job;
    threads = (int)min_of(threads, p->a.cols);
    TRY(start_job(q, p, threads, false, &job));
    TRY(scratch(q, &job.partials, threads * p->c.rows * p->c.cols, job.size));
    if (is_triangle(&p->c))
        memset(job.partials, 0, (size_t)(threads * p->c.rows * p->c.cols * job.size));
    run_parts(threads, multiply_slice, &job);
    job.kernels->combine(&(gemm_target){p->alpha, p->beta, p->c, 0}, job.partials, threads);
    return PLAIT_OK;
}

/* c = beta c on a triangle: a product of no depth. */
static void scale_triangle(const plait_queue *q, const gemm_problem *p)
{
    const gemm_panels nothing = {.data = p->c.data};
    gemm_kernels_for(q, p->c.type)
        ->multiply(&(gemm_target){p->alpha, p->beta, p->c, 0}, &nothing, &nothing, 0);
}

/* Whether a panel of b in place is a few streams, or lines that stay in L2 and do not fight over a few sets.
 */
static bool streams_in_place(const plait_view *b)
{
    const int64_t size = size_of(b->type), pitch = llabs(b->row_stride) * size;
    const int64_t span = min_of(b->rows * size, DEPTH_BYTES) * llabs(b->row_stride);
    return pitch == size || b->rows <= FEW_STREAMS || span <= (pitch % 1024 == 0 ? 2 : 10) * SMALL_BYTES;
}

/* Whether both factors stay in the cache while tiles read them in place. A shallow a may also stream by. */
static bool suits_registers(const plait_queue *q, const gemm_problem *p)
{
    const int64_t m = p->c.rows, n = p->c.cols, k = p->a.cols, room = elements_in(block_bytes(), p->c.type);
    if (p->c.row_stride != 1 || k > room || n > room / k / 2)
        return false;
    if (p->a.row_stride != 1)
        return m <= room / k / 8;
    const int64_t sharers = m > 2 * n ? threads_for(q, gemm_work(p), THREAD_WORK) : 1;
    return k <= FEW_STREAMS || (m / sharers <= room / k && k < 16 * max_of(max_of(m, n), 16));
}

static plait_status own_gemm(plait_queue *q, const gemm_problem *p)
{
    enum { SMALL_SIDE = 64, FEW_THREADS = 4, DEEP_ELEMENTS = 1 << 16 };
    const int64_t m = p->c.rows, n = p->c.cols, k = p->a.cols, longer = max_of(m, n);
    const int threads = threads_for(q, gemm_work(p), THREAD_WORK);
    const bool streams = streams_in_place(&p->b);
    /* Streaming rewrites c so often that threads would fight over the lines where their rows meet. */
    const bool deep = streams_a(p, gemm_kernels_for(q, p->c.type))
                          ? k >= 4 * FEW_STREAMS * threads
                          : longer <= SMALL_SIDE * threads && k >= 16 * longer;
    if (!is_mirrored(&p->b) && m * n <= DEEP_ELEMENTS && takes(q, "deep", threads > 1 && streams && deep)) {
        chose(q, "deep", "c is small and the factors are long");
        return gemm_deep(q, p, threads);
    }
    /* In place, every block of rows reads all of b from memory, which only a few threads can afford. */
    const bool affordable =
        m <= 8 * SMALL_SIDE || n <= SMALL_SIDE || (threads <= FEW_THREADS && p->b.row_stride == 1);
    if (!is_mirrored(&p->b) && takes(q, "direct", streams && affordable)) {
        chose(q, "direct", "packing b would not pay");
        return gemm_direct(q, p, threads);
    }
    chose(q, "packed", "");
    return gemm_packed(q, p, threads);
}

plait_status cpu_gemm(plait_queue *q, const gemm_problem *p)
{
    if (p->a.cols == 0) {
        scale_triangle(q, p);
        return PLAIT_OK;
    }
    if (is_gemv(p) && takes(q, "gemv", true))
        return cpu_gemv(q, p);
    const bool large = min_of(min_of(p->c.rows, p->c.cols), p->a.cols) >= VENDOR_SIDE;
    bool taken = false;
    blas_call call;
    if ((large || q->preferred) && gemm_as_blas(p, &call))
        TRY(takes_cblas(q, &call, large, &taken));
    if (taken) {
        TRY(clean_diagonal(q, p));
        run_cblas(q, &call);
        return PLAIT_OK;
    }
    if (p->plus_mirror)
        return gemm_twice(q, p);
    if (!p->c.flags && !is_mirrored(&p->a) && !is_mirrored(&p->b) &&
        takes(q, "registers", suits_registers(q, p)))
        return cpu_as_batch(q, false, &p->alpha, &p->beta, &p->a, &p->b, &p->c);
    const int64_t mark = scratch_mark(q);
    const plait_status status = own_gemm(q, p);
    scratch_release(q, mark);
    return status;
}
