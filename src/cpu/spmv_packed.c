/* Builds, refreshes and runs the packed layout, which kernels/spmv_packed.h describes. */
#include "cpu/kernels/spmv_packed.h"

#include <string.h>

#include "cpu/spmv.h"
#include "cpu/variants.h"
#include "ops/form.h"
#include "ops/indices.h"
#include "ops/inspect.h"
#include "ops/regroup.h"

KERNEL_VARIANTS(spmv_shape_kernels, ANY_TYPE, BY_INDEX, ANY_ISA);
KERNEL_VARIANTS(spmv_pack_kernels, BY_TYPE, ANY_INDEX, ANY_ISA);
KERNEL_VARIANTS(spmv_packed_kernels, BY_TYPE, ANY_INDEX, BY_ISA);

enum {
    /* A window ends early at this many entries, so that long rows still make many windows. */
    WINDOW_ENTRIES = 1 << 16,
    /* A panel's part of y, which its far entries update at random, stays in the second-level cache. */
    PANEL_BYTES = 256 << 10,
    /* Elements past the end of `places` that kernels may read. */
    SLACK = DIAGONAL_LINES * LINE_BYTES / 4,
    /* Work that repays a thread. A unit is about one gathered entry. */
    GRAIN = 4096,
    /* Smaller layouts stay in the second-level cache, whichever way they are swept. */
    SWEPT_BYTES = 256 << 10,

    /* With more values than this for each thread, they take panels as they come free, and prefetch. */
    CACHED_BYTES = 4 << 20
};

struct packed_plan {
    plan plan;
    packed layout; /* Without windows if the layout does not suit. */
    plait_type type;
};

static int threads_of(const plait_queue *q, const packed *p, int64_t grain)
{
    return (int)min_of(threads_for(q, p->panels[p->panel_count].work_before, grain), p->panel_count);
}

/* The panel at which the part-th of `parts` shares of the work starts. */
static int64_t first_panel(const packed *p, int part, int parts)
{
    if (part == 0 || part == parts)
        return part ? p->panel_count : 0;
    const int64_t work = share_of(p->panels[p->panel_count].work_before, part, parts).begin;
    int64_t n = 0;
    for (int64_t count = p->panel_count; count > 1; count -= count / 2)
        n += p->panels[n + count / 2].work_before <= work ? count / 2 : 0;
    return n + (work - p->panels[n].work_before > p->panels[n + 1].work_before - work);
}

static range windows_of(const packed *p, int part, int parts)
{
    return (range){p->panels[first_panel(p, part, parts)].first_window,
                   p->panels[first_panel(p, part + 1, parts)].first_window};
}

/* ---- Values ---- */

typedef struct pack_job {
    const spmv_pack_kernels *kernels;
    packing packing;
} pack_job;

static void pack_part(void *context, int part, int parts)
{
    const pack_job *job = context;
    job->kernels->pack(&job->packing, windows_of(job->packing.layout, part, parts));
}

/* Finds the rows that a view of CSR consists of. Any other view has none. */
static plait_status find_rows(plait_queue *q, plait_sparse *matrix, uint32_t flags, view_rows *rows)
{
    csr s;
    *rows = (view_rows){0};
    if (!stored_csr(matrix, &s) || s.entries == 0 || !is_whole_or_mirrored(flags) ||
        ((flags & MIRRORED) && !s.wide && s.entries > INT32_MAX / 2))
        return PLAIT_OK;
    if (!(flags & PLAIT_TRANSPOSED))
        rows->stored = s;
    if (!(flags & (PLAIT_TRANSPOSED | MIRRORED)))
        return PLAIT_OK;
    regrouping r = {.a = s, .item_size = size_of(s.type)};
    TRY(scratch(q, &r.offsets, s.cols + 1, index_size(s.wide)));
    TRY(scratch(q, &r.indices, s.entries, index_size(s.wide)));
    TRY(scratch(q, &r.items, s.entries, r.item_size));
    rows->transposed = (csr){.rows = s.cols,
                             .cols = s.rows,
                             .entries = s.entries,
                             .offsets = r.offsets,
                             .columns = r.indices,
                             .values = r.items,
                             .type = s.type,
                             .wide = s.wide};
    return cpu_regroup(q, &r);
}

static plait_status pack(plait_queue *q, plait_sparse *matrix, const packed_plan *k, const view_rows *rows)
{
    const packed *p = &k->layout;
    pack_job job = {KERNELS(spmv_pack_kernels, q, k->type, false),
                    {p, &matrix->stored, *rows, (uint32_t)k->plan.key, NULL, NULL}};
    if (!rows->stored.offsets && !rows->transposed.offsets)
        TRY(scratch(q, &job.packing.cursors, p->rows, sizeof(row_cursor)));
    if (p->bucket_starts) {
        TRY(scratch(q, &job.packing.far_cursors, p->panel_count * p->buckets, sizeof(int64_t)));
        memcpy(job.packing.far_cursors, p->bucket_starts, p->panel_count * p->buckets * sizeof(int64_t));
    }
    run_parts(threads_of(q, p, GRAIN / 4), pack_part, &job);
    return PLAIT_OK;
}

static plait_status refresh(plait_queue *q, plait_sparse *matrix, plan *built)
{
    const packed_plan *k = (const packed_plan *)built;
    view_rows rows;
    if (!k->layout.windows)
        return PLAIT_OK;
    TRY(find_rows(q, matrix, (uint32_t)built->key, &rows));
    return pack(q, matrix, k, &rows);
}

/* ---- Structure ---- */

/* Counts the windows and panels of equal shares of the rows, and lists them if there are arrays for it. */
static void divide_rows(packed *p, const csr *a, int shares)
{
    const index_array offsets = {(void *)a->offsets, a->wide, a->base};
    const int64_t most_rows =
        a->cols > NARROW_SPAN ? min_of(NARROW_SPAN, PANEL_BYTES / (LINE_BYTES / p->lanes)) : 0;
    p->window_count = p->panel_count = 0;
    for (int share = 0; share < shares; share++) {
        const range rows = whole_rows(a, share, shares);
        for (int64_t i = rows.begin, end, panel_start = i; i < rows.end; i = end, p->window_count++) {
            const range most = {i + 1, min_of(i + WINDOW_ROWS, rows.end)};
            end = first_at_least(offsets, most, read_index(offsets, i) + WINDOW_ENTRIES);
            if (i == rows.begin || end - panel_start > most_rows) {
                if (p->panels)
                    p->panels[p->panel_count] =
                        (panel){p->window_count, read_index(offsets, i) + ROW_COST * i};
                p->panel_count++;
                panel_start = i;
            }
            if (p->windows)
                p->windows[p->window_count] = (window){.first_row = (int32_t)i,
                                                       .rows = (int32_t)(end - i),
                                                       .panel = (int32_t)p->panel_count - 1};
        }
    }
    if (p->windows && p->panels) {
        p->windows[p->window_count] = (window){.first_row = (int32_t)a->rows};
        p->panels[p->panel_count] = (panel){p->window_count, a->entries + ROW_COST * a->rows};
    }
}

static plait_status alloc_zeros(plait_queue *q, packed_plan *k, void *pointer, int64_t count, int64_t size)
{
    TRY(plan_alloc(q, &k->plan, pointer, count, size));
    memset(*(void **)pointer, 0, count * size);
    return PLAIT_OK;
}

static plait_status make_windows(plait_queue *q, packed_plan *k, const csr *a)
{
    packed *p = &k->layout;
    const int64_t size = max_of(size_of(a->type), 1);
    const int shares = threads_for(q, a->entries + ROW_COST * a->rows, GRAIN);
    *p = (packed){.rows = a->rows, .cols = a->cols, .lanes = (int)(LINE_BYTES / size)};
    divide_rows(p, a, shares);
    TRY(plan_alloc(q, &k->plan, &p->windows, p->window_count + 1, sizeof(window)));
    TRY(plan_alloc(q, &k->plan, &p->panels, p->panel_count + 1, sizeof(panel)));
    TRY(plan_alloc(q, &k->plan, &p->places, p->rows + SLACK, sizeof *p->places));
    memset(p->places + p->rows, 0, SLACK * sizeof *p->places);
    divide_rows(p, a, shares);
    int32_t *diagonals;
    TRY(scratch(q, &diagonals, p->window_count * WINDOW_DIAGONALS, sizeof *diagonals));
    for (int64_t n = 0; n < p->window_count; n++)
        p->windows[n].diagonals = diagonals + n * WINDOW_DIAGONALS;
    p->is_uncached = a->entries * size_of(a->type) > (int64_t)CACHED_BYTES * shares;
    if (p->cols <= NARROW_SPAN)
        return PLAIT_OK;
    if (p->is_uncached)
        TRY(alloc_zeros(q, k, &p->busy_chunks, (p->window_count + 1) * CHUNK_WORDS, sizeof(uint64_t)));
    /* Narrow buckets keep x in the first-level cache, but their table must stay small beside the entries. */
    p->bucket_bits = 8;
    while (p->bucket_bits < NARROW_BITS && p->panel_count * (p->cols >> p->bucket_bits) > a->entries / 128)
        p->bucket_bits++;
    p->buckets = (p->cols >> p->bucket_bits) + 1;
    return alloc_zeros(q, k, &p->bucket_starts, p->panel_count * p->buckets + 1, sizeof(int64_t));
}

typedef struct shape_job {
    const spmv_shape_kernels *kernels;
    const packed *layout;
    const csr *pattern;
    bool may_share;
    slice *slices;
} shape_job;

static void shape_part(void *context, int part, int parts)
{
    const shape_job *job = context;
    const range windows = windows_of(job->layout, part, parts);
    for (int64_t n = windows.begin; n < windows.end; n++)
        job->kernels->shape(job->layout, job->layout->windows + n, job->pattern, job->may_share, job->slices);
}

/* Turns the sizes that shaping left into starts, weighs the panels, and returns the count of far entries. */
static int64_t add_up(packed *p)
{
    int64_t values = 0, columns = 0, slices = 0;
    for (window *w = p->windows; w <= p->windows + p->window_count; w++) {
        const window sizes = *w;
        w->first_value = values;
        w->first_column = columns;
        w->first_slice = slices;
        values += sizes.first_value;
        columns += sizes.first_column;
        slices += sizes.slice_count;
    }
    for (int64_t b = 0; b < p->panel_count * p->buckets; b++)
        p->bucket_starts[b + 1] += p->bucket_starts[b];
    int64_t far = 0;
    for (int64_t n = 0; n <= p->panel_count; n++) {
        const window *w = p->windows + p->panels[n].first_window;
        far = p->bucket_starts ? p->bucket_starts[n * p->buckets] : 0;
        p->panels[n].work_before = (w->first_value + 3 * w->first_column) / 4 + 3 * far + w->first_row;
    }
    return far;
}

static int64_t count_diagonals(const packed *p)
{
    int64_t count = 0;
    for (int64_t n = 0; n < p->window_count; n++)
        count += p->windows[n].diagonal_count;
    return count;
}

static plait_status alloc_entries(plait_queue *q, packed_plan *k, const slice *slices, int64_t far)
{
    packed *p = &k->layout;
    const window *end = p->windows + p->window_count;
    TRY(plan_alloc(q, &k->plan, &p->slices, end->first_slice, sizeof(slice)));
    for (const window *w = p->windows; w < end; w++)
        memcpy(p->slices + w->first_slice, slices + w->first_row, w->slice_count * sizeof(slice));
    int32_t *diagonals;
    TRY(plan_alloc(q, &k->plan, &diagonals, count_diagonals(p), sizeof *diagonals));
    for (window *w = p->windows; w < end; diagonals += w->diagonal_count, w++)
        w->diagonals = memcpy(diagonals, w->diagonals, w->diagonal_count * sizeof *diagonals);
    TRY(plan_alloc(q, &k->plan, &p->columns, end->first_column, sizeof *p->columns));
    TRY(plan_alloc(q, &k->plan, &p->values, end->first_value, size_of(k->type)));
    if (far == 0) {
        plan_free(q, &k->plan, p->bucket_starts);
        p->bucket_starts = NULL;
        return PLAIT_OK;
    }
    TRY(plan_alloc(q, &k->plan, &p->far_indices, far, sizeof *p->far_indices));
    return plan_alloc(q, &k->plan, &p->far_values, far, size_of(k->type));
}

/* Whether the layout is no larger than the view as CSR, and no row would keep the other threads waiting. */
static bool suits(const plait_queue *q, const packed_plan *k, const csr *a, int64_t far)
{
    const packed *p = &k->layout;
    const window *end = p->windows + p->window_count;
    const int64_t size = size_of(a->type);
    const int64_t bytes = k->plan.bytes + end->first_slice * (int64_t)sizeof(slice) +
                          end->first_value * size + end->first_column * 2 + count_diagonals(p) * 4 +
                          far * (size + 4);
    const int64_t work = p->panels[p->panel_count].work_before, share = work / threads_for(q, work, GRAIN);
    bool is_even = true;
    for (const window *w = p->windows; w < end; w++)
        is_even &= w[1].first_value - w->first_value <= max_of(share / 2, 2 * WINDOW_ENTRIES);
    return is_even && bytes <= csr_bytes(a);
}

static plait_status lay_out(plait_queue *q, packed_plan *k, const csr *pattern, bool may_share)
{
    packed *p = &k->layout;
    shape_job job = {KERNELS(spmv_shape_kernels, q, k->type, pattern->wide), p, pattern, may_share, NULL};
    if (pattern->entries == 0)
        return PLAIT_OK;
    TRY(make_windows(q, k, pattern));
    TRY(scratch(q, &job.slices, p->rows, sizeof(slice)));
    run_parts(threads_of(q, p, GRAIN / 4), shape_part, &job);
    const int64_t far = add_up(p);
    if (takes(q, "packed", suits(q, k, pattern, far)))
        return alloc_entries(q, k, job.slices, far);
    const void *const arrays[] = {p->windows, p->panels, p->places, p->busy_chunks, p->bucket_starts};
    for (int n = 0; n < COUNT_OF(arrays); n++)
        plan_free(q, &k->plan, arrays[n]);
    *p = (packed){0};
    return PLAIT_OK;
}

static plait_status lay_out_mirrored(plait_queue *q, packed_plan *k, const view_rows *rows)
{
    csr pattern = rows->transposed;
    TRY(scratch(q, &pattern.offsets, pattern.rows + 1, index_size(pattern.wide)));
    TRY(scratch(q, &pattern.columns, 2 * pattern.entries, index_size(pattern.wide)));
    pattern.entries =
        KERNELS(spmv_shape_kernels, q, k->type, pattern.wide)
            ->mirror(rows, (uint32_t)k->plan.key, (void *)pattern.offsets, (void *)pattern.columns);
    return lay_out(q, k, &pattern, true);
}

/* The form is only counted. Rows may share lanes if their entries will arrive in the form's order. */
static plait_status lay_out_form(plait_queue *q, packed_plan *k, operand a)
{
    bool sorted;
    form *f;
    TRY(is_sorted(q, a.matrix, &sorted));
    TRY(make_form(q, &(form_request){.a = a, .block = 1, .keeps_duplicates = true}, &f));
    const plait_status status = lay_out(q, k, &f->pattern, sorted && !(a.flags & PLAIT_UNIT));
    discard_plan(q, &f->plan);
    return status;
}

static plait_status build(plait_queue *q, plan *built, const void *context)
{
    packed_plan *k = (packed_plan *)built;
    const operand a = *(const operand *)context;
    view_rows rows;
    k->type = a.type;
    TRY(find_rows(q, a.matrix, a.flags, &rows));
    const csr *own = rows.stored.offsets ? &rows.stored : &rows.transposed;
    TRY(!own->offsets        ? lay_out_form(q, k, a)
        : a.flags & MIRRORED ? lay_out_mirrored(q, k, &rows)
                             : lay_out(q, k, own, true));
    return k->layout.windows ? pack(q, a.matrix, k, &rows) : PLAIT_OK;
}

static const plan_kind packed_kind = {sizeof(packed_plan), build, refresh};

const packed_plan *find_packed(operand a)
{
    const packed_plan *k = find_plan(a.matrix, &packed_kind, a.flags);
    return k && k->layout.windows ? k : NULL;
}

plait_status plan_packed(plait_queue *q, operand a)
{
    const packed_plan *k;
    if (max_of(a.rows, a.cols) > INT32_MAX - WINDOW_ROWS || value_count(&a.matrix->stored) >> 40)
        return PLAIT_OK;
    return obtain_plan(q, a.matrix, &packed_kind, a.flags, &a, &k);
}

/* ---- The product ---- */

typedef struct multiply_job {
    const spmv_packed_kernels *kernels;
    const packed *layout;
    spmv_vectors v;
    bool backwards, by_ticket;
    _Atomic int64_t tickets;
} multiply_job;

static void multiply_part(void *context, int part, int parts)
{
    multiply_job *job = context;
    const packed *p = job->layout;
    const range own = job->by_ticket ? (range){0, p->panel_count}
                                     : (range){first_panel(p, part, parts), first_panel(p, part + 1, parts)};
    for (int64_t done = 0;; done++) {
        const int64_t n = job->by_ticket ? job->tickets++ : done;
        if (n >= own.end - own.begin)
            return;
        job->kernels->multiply_panel(p, job->backwards ? own.end - 1 - n : own.begin + n, job->backwards,
                                     &job->v);
    }
}

/* Calls sweep in alternate directions, so that each starts on what the last one left in the caches. */
void multiply_packed(plait_queue *q, operand a, const packed_plan *k, const spmv_vectors *v)
{
    const packed *p = &k->layout;
    const int parts = threads_of(q, p, GRAIN);
    multiply_job job = {KERNELS(spmv_packed_kernels, q, k->type, false),
                        p,
                        *v,
                        k->plan.bytes > (int64_t)SWEPT_BYTES * parts && next_sweep(a.matrix) % 2,
                        p->is_uncached && p->panel_count >= 8 * parts,
                        0};
    run_small_job(parts, multiply_part, &job, sizeof job);
}
