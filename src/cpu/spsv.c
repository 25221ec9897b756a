/* Triangular solves on the CPU: the choice of method, the passes over the right sides, and their threads. */
#include "cpu/spsv.h"

#include "cpu/threads.h"
#include "cpu/variants.h"
#include "cpu/waiting.h"
#include "ops/form.h"
#include "ops/indices.h"
#include "ops/inspect.h"

KERNEL_VARIANTS(spsv_scalar_kernels, BY_TYPE, ANY_INDEX, BY_ISA);
KERNEL_VARIANTS(spsv_panel_kernels, BY_TYPE, ANY_INDEX, BY_ISA);
KERNEL_VARIANTS(spsv_rows_kernels, BY_TYPE, BY_INDEX, BY_ISA);

enum {
    ROWS_PER_LOAD = 512, /* With no schedule, cells are loaded this many ahead, and so stay in cache. */
    LONG_ROW = 10,
    COPY_GRAIN = 1 << 14,
    CALLS_TO_REPAY_COPY = 4
};

const spsv_scalar_kernels *scalar_kernels_for(const plait_queue *q, plait_type type)
{
    return KERNELS(spsv_scalar_kernels, q, type, false);
}

/* One pass of substitution, for one column or one panel of them. The kernels never conjugate the matrix:
 * conj(a) x = b is solved as a conj(x) = conj(b). */
typedef struct sweep {
    substitution s;
    const spsv_cell_kernels *kernels;
    const spsv_rows_kernels *rows_kernels;
    factor alpha;
    plait_view b, x;
    bool conjugate;
    int threads;
    milestone *progress; /* The time that each window has passed, and after them the tickets. */
} sweep;

static int64_t panel_width(plait_type type)
{
    return PANEL_BYTES / max_of(size_of(type), 1);
}

static void load_cells(const sweep *w, range rows)
{
    w->kernels->load(&w->s.cells, w->alpha, &w->b, w->conjugate, rows);
}

static void store_cells(const sweep *w, range rows)
{
    if (w->s.cells.data != w->x.data)
        w->kernels->store(&w->x, &w->s.cells, w->conjugate, rows);
}

static void sweep_rows(sweep *w)
{
    const int64_t n = w->x.rows;
    for (int64_t done = 0; done < n; done += ROWS_PER_LOAD) {
        const int64_t next = min_of(done + ROWS_PER_LOAD, n);
        const range rows = w->s.side == ABOVE ? (range){n - next, n - done} : (range){done, next};
        load_cells(w, rows);
        w->rows_kernels->by_rows(&w->s, rows);
        store_cells(w, rows);
    }
}

static void sweep_columns(sweep *w)
{
    const range all = {0, w->x.rows};
    load_cells(w, all);
    w->rows_kernels->by_columns(&w->s);
    store_cells(w, all);
}

/* `before` and `own` are null if no other thread is at work. */
static void solve_window(const sweep *w, const window *part, const milestone *before, milestone *own)
{
    const stage *stages = w->s.schedule->stages;
    int64_t passed = before ? -1 : INT64_MAX;
    load_cells(w, part->rows);
    for (int64_t s = part->stages.begin; s < part->stages.end; s++) {
        if (passed < stages[s].until)
            passed = await(before, stages[s].until);
        w->kernels->solve_stage(&w->s, &stages[s]);
        if (own)
            announce(own, stages[s].until);
    }
    if (passed < INT64_MAX)
        await(before, INT64_MAX);
    if (own)
        announce(own, INT64_MAX);
    store_cells(w, part->rows);
}

static void claim_windows(void *context, int part, int parts)
{
    (void)part, (void)parts;
    const sweep *w = context;
    const schedule *order = w->s.schedule;
    for (int64_t n; (n = take_ticket(&w->progress[order->window_count])) < order->window_count;)
        solve_window(w, &order->windows[n], n > 0 ? &w->progress[n - 1] : NULL, &w->progress[n]);
}

static void sweep_windows(sweep *w)
{
    const schedule *order = w->s.schedule;
    for (int64_t n = 0; n < order->window_count; n++) {
        if (w->threads > 1)
            announce(&w->progress[n], -1);
        else
            solve_window(w, &order->windows[n], NULL, NULL);
    }
    if (w->threads > 1) {
        announce(&w->progress[order->window_count], 0);
        run_threads(w->threads, claim_windows, w);
    }
}

/* x serves as the cells where its layout is theirs. Else they lie in `spare`, which is taken on first need.
 */
static plait_status place_cells(plait_queue *q, sweep *w, bool are_panels, void **spare)
{
    const int64_t size = size_of(w->x.type), width = are_panels ? panel_width(w->x.type) : 1;
    const bool fits = are_panels ? w->x.col_stride == 1 && w->x.cols == width : w->x.row_stride == 1;
    if (fits && !w->conjugate) {
        w->s.cells = (cells){w->x.data, w->x.row_stride, are_panels};
        return PLAIT_OK;
    }
    if (!*spare)
        TRY(scratch(q, spare, w->x.rows, width * size));
    w->s.cells = (cells){*spare, width, are_panels};
    return PLAIT_OK;
}

/* The narrow last pass goes first: if any pass needs spare cells, that one does, so x is not yet touched when
 * there is no memory for them. */
static plait_status sweep_all(plait_queue *q, const solve_problem *p, sweep *w, void (*method)(sweep *))
{
    const int64_t width = panel_width(p->a.type);
    void *spare = NULL;
    for (int64_t first = (p->x.cols - 1) / width * width; first >= 0; first -= width) {
        const int64_t count = min_of(width, p->x.cols - first);
        w->b = plait_block(p->b, 0, first, p->b.rows, count);
        w->x = plait_block(p->x, 0, first, p->x.rows, count);
        TRY(place_cells(q, w, p->x.cols > 1, &spare));
        method(w);
    }
    return PLAIT_OK;
}

/* ---- The copy of the values ---- */

typedef struct copy_job {
    const spsv_scalar_kernels *kernels;
    const scheduled_values *copy;
    const void *stored;
    _Atomic bool safe;
} copy_job;

static void copy_windows(void *context, int part, int parts)
{
    copy_job *job = context;
    const schedule *order = job->copy->schedule;
    for (int64_t n = part; n < order->window_count; n += parts)
        if (!job->kernels->copy_values(job->copy, job->stored, &order->windows[n]))
            job->safe = false;
}

static plait_status refresh_copy(plait_queue *q, plait_sparse *a, plan *p)
{
    scheduled_values *copy = (scheduled_values *)p;
    copy_job job = {scalar_kernels_for(q, a->stored.value_type), copy, a->stored.values, true};
    run_parts(threads_for(q, copy->schedule->entries + copy->schedule->rows, COPY_GRAIN), copy_windows, &job);
    copy->has_safe_reciprocals = job.safe;
    return PLAIT_OK;
}

static plait_status build_copy(plait_queue *q, plan *p, const void *context)
{
    const operand *a = context;
    scheduled_values *copy = (scheduled_values *)p;
    copy->schedule = find_plan(a->matrix, &schedule_kind, schedule_key(q, *a));
    TRY(plan_alloc(q, p, &copy->values, copy->schedule->entries + LOOKAHEAD, size_of(a->type)));
    TRY(set_bytes(q, (char *)copy->values + copy->schedule->entries * size_of(a->type), 0,
                  LOOKAHEAD * size_of(a->type)));
    TRY(plan_alloc(q, p, &copy->reciprocals, a->rows, size_of(a->type)));
    return refresh_copy(q, a->matrix, p);
}

static const plan_kind copy_kind = {sizeof(scheduled_values), build_copy, refresh_copy};

/* ---- Methods ---- */

static bool can_schedule(operand a)
{
    return a.rows <= MOST_PLANNED_ROWS;
}

static bool is_in_place(operand a, csr *stored)
{
    return stored_csr(a.matrix, stored) && stored->entries > 0;
}

/* The operand with its own diagonal, and not conjugated. */
static operand triangle_in(operand a)
{
    a.flags = solve_key(a);
    return a;
}

/* Whether a schedule with live values is quicker than the stored rows in their own order. Long rows have work
 * enough to hide their waits, and reading them through a schedule costs a further load for each entry. */
static bool beats_rows(const solve_problem *p, const schedule *order)
{
    if (!order)
        return false;
    const bool is_lone_triangle = p->a.matrix->stored.entries <= order->entries + order->rows;
    return p->x.cols > 1 || (p->a.flags & PLAIT_TRANSPOSED) || order->has_bundles || !is_lone_triangle ||
           order->entries < LONG_ROW * order->rows;
}

static plait_status solve_scheduled(plait_queue *q, const solve_problem *p, sweep *w)
{
    w->threads = w->s.schedule->threads > 1 ? (int)min_of(w->s.schedule->threads, thread_limit(q)) : 1;
    if (w->threads > 1)
        TRY(scratch(q, &w->progress, w->s.schedule->window_count + 1, sizeof(milestone)));
    w->s.stored.values = p->a.matrix->stored.values;
    return sweep_all(q, p, w, sweep_windows);
}

static plait_status solve_unscheduled(plait_queue *q, const solve_problem *p, sweep *w, bool in_place)
{
    const bool by_columns = in_place && (p->a.flags & PLAIT_TRANSPOSED);
    w->s.side = by_columns ? -side_of(p->a) : side_of(p->a);
    if (!in_place)
        TRY(plain_csr(q, triangle_in(p->a), 0, &w->s.stored));
    else if (!w->s.stored.sorted && next_sweep(p->a.matrix) > 0) /* A trusted matrix that is used again. */
        TRY(is_sorted(q, p->a.matrix, &w->s.stored.sorted));
    w->rows_kernels = KERNELS(spsv_rows_kernels, q, p->a.type, w->s.stored.wide);
    chose(q, by_columns ? "columns" : "rows", in_place ? "the stored arrays serve" : "no schedule serves");
    return sweep_all(q, p, w, by_columns ? sweep_columns : sweep_rows);
}

plait_status cpu_spsv(plait_queue *q, const solve_problem *p)
{
    const operand a = p->a;
    sweep w = {.s = {.unit = a.flags & PLAIT_UNIT},
               .kernels = p->x.cols > 1 ? KERNELS(spsv_panel_kernels, q, a.type, false)
                                        : &scalar_kernels_for(q, a.type)->cells,
               .alpha = p->alpha,
               .conjugate = a.flags & PLAIT_CONJUGATED};

    const scheduled_values *copy = find_plan(a.matrix, &copy_kind, schedule_key(q, a));
    if (copy && (w.s.unit || copy->has_safe_reciprocals) && takes(q, "reordered", true)) {
        chose(q, "reordered", "a copy in level order lets rows that are independent overlap");
        w.s.copy = copy;
        w.s.schedule = copy->schedule;
        return solve_scheduled(q, p, &w);
    }
    const bool in_place = is_in_place(a, &w.s.stored);
    w.s.schedule = find_plan(a.matrix, &schedule_kind, schedule_key(q, a));
    if (can_schedule(a) && takes(q, "scheduled", !in_place || beats_rows(p, w.s.schedule))) {
        if (!w.s.schedule)
            TRY(obtain_plan(q, a.matrix, &schedule_kind, schedule_key(q, a), &a, &w.s.schedule));
        if (!w.s.schedule->wide_positions) {
            chose(q, "scheduled", in_place ? "the view is analysed" : "the stored arrays are not plain rows");
            return solve_scheduled(q, p, &w);
        }
    }
    return solve_unscheduled(q, p, &w, in_place);
}

plait_status cpu_analyse_solve(plait_queue *q, const analysis *request)
{
    const operand a = request->a;
    const schedule *order = NULL;
    const scheduled_values *copy;
    if (can_schedule(a))
        TRY(obtain_plan(q, a.matrix, &schedule_kind, schedule_key(q, a), &a, &order));
    if (order && request->calls >= CALLS_TO_REPAY_COPY)
        TRY(obtain_plan(q, a.matrix, &copy_kind, schedule_key(q, a), &a, &copy));
    const int64_t cell = request->columns > 1 ? PANEL_BYTES : size_of(a.type);
    int64_t bytes = a.rows * cell + (order ? (order->window_count + 1) * (int64_t)sizeof(milestone) : 0);
    csr rows;
    if ((!order || order->wide_positions) &&
        !is_in_place(a, &rows)) { /* Live values then come by the form. */
        TRY(plain_csr(q, triangle_in(a), NEED_PATTERN, &rows));
        bytes += rows.entries * size_of(a.type);
    }
    return scratch_reserve(q, bytes);
}

plait_status cpu_zero_pivot(plait_queue *q, const pivot_problem *p)
{
    const int64_t row = KERNELS(spsv_rows_kernels, q, p->a.type, p->a.wide)->first_zero_pivot(&p->a);
    write_index((index_array){p->result, p->wide_result, 0}, 0, row);
    return PLAIT_OK;
}
