/* Sparse times dense on the CPU. The kernel wants b's rows contiguous, and the methods differ in how they get
 * them. Threads take pieces of equal cost; a piece may end inside a long row, and then carries its part of
 * that row over to a last, serial step. */
#include "ops/spmm.h"

#include "cpu/kernels/spmm.h"
#include "cpu/spmm_pack.h"
#include "cpu/spmv.h"
#include "cpu/variants.h"
#include "cpu/waiting.h"
#include "ops/level1.h"
#include "ops/levels.h"

KERNEL_VARIANTS(spmm_kernels, BY_TYPE, BY_INDEX, BY_ISA);

enum {
    THREAD_WORK = 3500, /* Entries times cache lines in a row of b. */

    SMALL_WORK = 1 << 15,     /* Up to this, starting threads matters more than sharing out long rows. */
    PIECE_WORK = 1 << 18,     /* Some 200 us: enough to hide a ticket, and little to wait for at the end. */
    LONG_ROW = 512,           /* Shorter ones are never cut. */
    PANEL_BYTES = 128,        /* Of a packed row. */
    WINDOW_BYTES = 256 << 10, /* Packed rows that stay in the second cache while they are used, */
    WINDOW_BANDS = 4,         /* unless they must be more to span this many widths of the band. */
    PRIVATE_BYTES = 8 << 20,  /* Each thread packs a smaller panel for itself. */

    FETCHED_BYTES = 32 << 20, /* Larger operands are prefetched. */
    CACHED_BYTES = 16 << 20,  /* With larger ones the result is written past the caches. */
};

/* ---- The band: how far a's columns lie from its diagonal, stretched if a is not square. ---- */

typedef struct band {
    plan plan;
    double slope;
    int64_t below, above;
} band;

static plait_status build_band(plait_queue *q, plan *p, const void *context)
{
    (void)q;
    const csr *a = context;
    band *b = (band *)p;
    b->slope = (double)a->cols / (double)a->rows;
    for (int64_t i = 0; i < a->rows; i++) {
        const range row = row_range(a, i);
        const int64_t middle = (int64_t)((double)i * b->slope);
        const int64_t step = a->sorted ? max_of(row.end - row.begin - 1, 1) : 1;
        for (int64_t k = row.begin; k < row.end; k += step) {
            b->below = max_of(b->below, middle - column_at(a, k));
            b->above = max_of(b->above, column_at(a, k) - middle);
        }
    }
    return PLAIT_OK;
}

static const plan_kind band_kind = {sizeof(band), build_band, NULL};

/* ---- Pieces ---- */

typedef struct cut {
    int64_t row, entry;
} cut;

typedef struct schedule {
    const plait_queue *q;
    const spmm_kernels *kernels;
    spmm_job job;
    int threads;
    int64_t pieces;

    char *carries; /* A row of c for each piece. */
    _Atomic bool carried;

    /* If `band` is set, a task is one panel of one piece, and packs the rows of `b` that it needs. */
    const band *band;
    plait_view b;
    int64_t panel, panels, window_bytes;
    char *windows;

    milestone tickets;
} schedule;

static int64_t start_of(const csr *a, int64_t row)
{
    return index_at(a->offsets, a->wide, row) - a->base;
}

/* Where a piece starts. */
static cut cut_at(const schedule *s, int64_t piece)
{
    const csr *a = &s->job.a;
    if (piece == 0 || piece == s->pieces)
        return piece == 0 ? (cut){0, 0} : (cut){a->rows, a->entries};
    const int64_t cost = share_of(a->entries + ROW_COST * a->rows, piece, s->pieces).begin;
    int64_t row = 0;
    for (int64_t length = a->rows; length > 1; length -= length / 2)
        row += start_of(a, row + length / 2) + ROW_COST * (row + length / 2) <= cost ? length / 2 : 0;
    const range r = row_range(a, row);
    return (cut){row, r.end - r.begin < LONG_ROW ? r.begin : min_of(cost - ROW_COST * row, r.end)};
}

/* Multiplies some entries of one row into `c`. */
static void multiply_stretch(const schedule *s, spmm_job job, range entries, plait_view c)
{
    const int64_t wide[] = {entries.begin + job.a.base, entries.end + job.a.base};
    const int32_t narrow[] = {(int32_t)wide[0], (int32_t)wide[1]};
    job.a.offsets = job.a.wide ? (const void *)wide : narrow;
    job.c = c;
    s->kernels->multiply(&job, (range){0, 1});
}

static plait_view carry_of(const schedule *s, int64_t piece)
{
    const int64_t cols = s->job.c.cols;
    const plait_type type = s->job.c.type;
    return plait_matrix(s->carries + piece * cols * size_of(type), type, 1, cols, cols, 1);
}

static bool is_inside_row(const schedule *s, cut at)
{
    return at.entry > start_of(&s->job.a, at.row);
}

/* `job` covers the columns of c from `first` on. */
static void multiply_piece(schedule *s, spmm_job *job, int64_t piece, cut from, cut to, int64_t first)
{
    if (from.row < to.row && is_inside_row(s, from)) {
        const range rest = {from.entry, start_of(&job->a, from.row + 1)};
        multiply_stretch(s, *job, rest, plait_row(job->c, from.row++));
    }
    s->kernels->multiply(job, (range){from.row, to.row});
    if (is_inside_row(s, to)) {
        job->beta = real_factor(0);
        multiply_stretch(s, *job, (range){max_of(from.entry, start_of(&job->a, to.row)), to.entry},
                         plait_block(carry_of(s, piece), 0, first, 1, job->c.cols));
        s->carried = true;
    }
}

/* The rows of b that a piece may refer to. */
static range window_of(const schedule *s, cut from, cut to)
{
    const band *b = s->band;
    const int64_t begin = (int64_t)((double)from.row * b->slope) - b->below;
    const int64_t end = (int64_t)((double)to.row * b->slope) + b->above + 1;
    return (range){max_of(begin, 0), min_of(end, s->job.a.cols)};
}

static void run_task(schedule *s, int64_t task, int part)
{
    const int64_t piece = task / s->panels, first = task % s->panels * s->panel;
    const cut from = cut_at(s, piece), to = cut_at(s, piece + 1);
    spmm_job job = s->job;
    if (s->band) {
        const int64_t cols = min_of(s->panel, job.c.cols - first);
        const range window = window_of(s, from, to);
        const plait_view b = plait_block(s->b, 0, first, s->b.rows, cols);
        char *packed = s->windows + part * s->window_bytes;
        job.b = packed;
        job.b_first = window.begin;
        job.b_stride = packed_stride(cols, b.type);
        job.c = plait_block(job.c, 0, first, job.c.rows, cols);
        pack_rows(s->q, &b, window, packed, job.b_stride);
    }
    multiply_piece(s, &job, piece, from, to, first);
}

/* A thread's first task is fixed, so that a small product finds its data in the same core's cache each time.
 */
static void run_tasks(void *context, int part, int parts)
{
    schedule *s = context;
    /* Another core has just written these lines. Asked for together, they cost one trip. */
    for (size_t line = 0; line < offsetof(schedule, tickets); line += 64)
        __builtin_prefetch((char *)s + line);
    const int64_t tasks = s->pieces * s->panels;
    for (int64_t task = part; task < tasks;) {
        run_task(s, task, part);
        task += tasks <= 4 * parts ? parts : parts + take_ticket(&s->tickets) - task;
    }
}

static plait_status run_schedule(plait_queue *q, schedule *s)
{
    announce(&s->tickets, 0);
    run_parts(s->threads, run_tasks, s);
    for (int64_t piece = 0; s->carried && piece + 1 < s->pieces; piece++) {
        const cut end = cut_at(s, piece + 1);
        const plait_view carry = carry_of(s, piece), row = plait_row(s->job.c, end.row);
        if (is_inside_row(s, end))
            TRY(map_views(q, MAP_AXPBY, real_factor(1), &carry, real_factor(1), &row));
    }
    return PLAIT_OK;
}

static plait_status cut_pieces(plait_queue *q, schedule *s, int64_t pieces)
{
    s->pieces = pieces;

    return scratch(q, &s->carries, pieces - 1, s->job.c.cols * size_of(s->job.c.type));
}

/* ---- Methods. Given operands with no data, they only take their workspace. ---- */

static int64_t work_of(const csr *a, int64_t cols)
{
    return (a->entries + ROW_COST * a->rows) * divide_up(cols * size_of(a->type), 64);
}

static schedule schedule_of(const plait_queue *q, const spmm_problem *p)
{
    const int64_t row_bytes = p->c.cols * size_of(p->c.type);
    const int64_t bytes =
        (p->b.rows + p->c.rows) * row_bytes + p->a.entries * (size_of(p->a.type) + index_size(p->a.wide));
    return (schedule){
        .q = q,
        .kernels = KERNELS(spmm_kernels, q, p->a.type, p->a.wide),
        .job = {.a = p->a,
                .b = p->b.data,
                .b_stride = p->b.row_stride,
                .c = p->c,
                .alpha = p->alpha,
                .beta = p->beta,
                .conjugate_a = p->conjugate_a,
                .conjugate_b = p->b.flags & PLAIT_CONJUGATED,
                .prefetch = bytes > FETCHED_BYTES,
                .stream = is_known(p->beta, 0) && bytes > CACHED_BYTES},
        .threads = threads_for(q, work_of(&p->a, p->c.cols), THREAD_WORK),
        .panels = 1,
    };
}

static int64_t pieces_for(const schedule *s, int64_t cols)
{
    const int64_t by_work = min_of(work_of(&s->job.a, cols) / PIECE_WORK / s->threads, 32);
    return s->threads == 1 ? 1 : s->threads * max_of(by_work, 1);
}

typedef struct small_job {
    const spmm_kernels *kernels;
    spmm_job job;
} small_job;

static void multiply_share(void *context, int part, int parts)
{
    const small_job *small = context;
    small->kernels->multiply(&small->job, whole_rows(&small->job.a, part, parts));
}

static plait_status multiply_in_place(plait_queue *q, schedule *s)
{
    const bool is_small = s->threads == 1 || work_of(&s->job.a, s->job.c.cols) <= SMALL_WORK;
    if (!is_small)
        TRY(cut_pieces(q, s, pieces_for(s, s->job.c.cols)));
    if (!s->job.c.data)
        return PLAIT_OK;
    if (!is_small)
        return run_schedule(q, s);
    small_job small = {s->kernels, s->job};
    _Static_assert(sizeof small <= MAX_COPIED_CONTEXT, "threads get a copy");
    run_small_job(s->threads, multiply_share, &small, sizeof small);
    return PLAIT_OK;
}

static plait_status multiply_windows(plait_queue *q, schedule *s, const band *b)
{
    const int64_t row_bytes = packed_stride(s->panel, s->b.type) * size_of(s->b.type);
    /* Neighbouring windows both pack the band's width. */
    const int64_t height = max_of(WINDOW_BYTES / max_of(row_bytes, 1), WINDOW_BANDS * (b->below + b->above));
    s->band = b;
    s->panels = divide_up(s->b.cols, s->panel);
    int64_t pieces = divide_up(s->b.rows, height);
    while (pieces * s->panels % s->threads != 0 && pieces * s->panels < 8 * s->threads)
        pieces++;
    TRY(cut_pieces(q, s, pieces));
    for (int64_t piece = 0; piece < pieces; piece++) {
        const range window = window_of(s, cut_at(s, piece), cut_at(s, piece + 1));
        s->window_bytes = max_of(s->window_bytes, round_up((window.end - window.begin) * row_bytes, 64));
    }

    TRY(scratch(q, &s->windows, s->threads, s->window_bytes));
    return s->job.c.data ? run_schedule(q, s) : PLAIT_OK;
}

static plait_status multiply_panels(plait_queue *q, schedule *s)
{
    const plait_view c = s->job.c;
    void *packed;
    TRY(scratch(q, &packed, s->b.rows, packed_stride(s->panel, c.type) * size_of(c.type)));
    TRY(cut_pieces(q, s, pieces_for(s, s->panel)));
    for (int64_t first = 0; c.data && first < c.cols; first += s->panel) {
        const int64_t cols = min_of(s->panel, c.cols - first);
        const plait_view b = plait_block(s->b, 0, first, s->b.rows, cols);
        s->job.b = packed;
        s->job.b_stride = packed_stride(cols, c.type);
        s->job.c = plait_block(c, 0, first, c.rows, cols);
        pack_view(q, &b, packed, s->job.b_stride);
        TRY(run_schedule(q, s));
    }
    return PLAIT_OK;
}

static plait_status pack_and_multiply(plait_queue *q, schedule *s, const spmm_problem *p)
{
    const band *b;
    TRY(obtain_plan(q, p->source.matrix, &band_kind, p->source.flags, &p->a, &b));
    const int64_t size = size_of(p->b.type), most = max_of(elements_in(PANEL_BYTES, p->b.type), 1);
    s->b = p->b;
    s->panel = p->b.cols <= most + most / 2 ? p->b.cols : most;
    const bool narrow = (b->below + b->above) * 2 * s->threads <= p->a.cols;
    /* Rows that another core packed come slowly, so each thread packs its own while that is the lesser work.
     */
    const bool small = p->a.cols * s->panel * size <= PRIVATE_BYTES &&
                       p->a.cols * s->threads <= p->a.entries * divide_up(p->b.cols, s->panel);
    if (takes(q, "windows", narrow || small)) {
        chose(q, "windows", narrow ? "a is banded" : "b is small");
        return multiply_windows(q, s, b);
    }
    chose(q, "panels", "b's rows are not contiguous");
    return multiply_panels(q, s);
}

plait_status cpu_spmm(plait_queue *q, const spmm_problem *p)
{
    schedule s = schedule_of(q, p);
    if (p->b.col_stride != 1 || !takes(q, "rows", true))
        return pack_and_multiply(q, &s, p);
    chose(q, "rows", "b's rows are contiguous");
    return multiply_in_place(q, &s);
}
