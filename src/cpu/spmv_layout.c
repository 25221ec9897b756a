/* Divides a pattern into the windows and panels of the packed layout, and allocates what their entries need.
 */
#include "cpu/spmv_layout.h"

#include <string.h>

#include "cpu/variants.h"
#include "ops/indices.h"

KERNEL_VARIANTS(spmv_shape_kernels, ANY_TYPE, BY_INDEX, ANY_ISA);

enum {
    /* A window ends early at this many entries, so that long rows still make many windows. */
    WINDOW_ENTRIES = 1 << 16,
    SHORT_WINDOW_ROWS = 192,
    /* A panel's part of y, which its far entries update at random, stays in the second-level cache. */
    PANEL_BYTES = 256 << 10,
    /* Elements past the end of `places` that kernels may read. */
    SLACK = DIAGONAL_LINES * LINE_BYTES / 4,
    /* A layout is no larger than CSR and this, which pads the diagonals of a small grid. */
    SPARE_BYTES = 32 << 10,
    /* With more values than this for each thread, they take panels as they come free, and prefetch. A larger
     * x is not gathered at random. */
    CACHED_BYTES = 4 << 20
};

/* Shares of many rows start on a line of x and y, and between nodes of any common height. */
static int64_t start_of_share(const csr *a, int share, int shares)
{
    enum { MULTIPLE = 48, MANY_ROWS = 32 * MULTIPLE };
    if (share == shares)
        return a->rows;
    const range rows = whole_rows(a, share, shares);
    return rows.end - rows.begin >= MANY_ROWS ? round_up(rows.begin, MULTIPLE) : rows.begin;
}

/* Counts the windows and panels of equal shares of the rows, and lists them if there are arrays for it. */
static void divide_rows(packed *p, const csr *a, int shares, int window_rows)
{
    const index_array offsets = {(void *)a->offsets, a->wide, a->base};
    const int64_t most_rows =
        a->cols > NARROW_SPAN ? min_of(NARROW_SPAN, PANEL_BYTES / (LINE_BYTES / p->lanes)) : 0;
    p->window_count = p->panel_count = 0;
    for (int share = 0; share < shares; share++) {
        const range rows = {start_of_share(a, share, shares), start_of_share(a, share + 1, shares)};
        for (int64_t i = rows.begin, end, panel_start = i; i < rows.end; i = end, p->window_count++) {
            const range most = {i + 1, min_of(i + window_rows, rows.end)};
            end = first_at_least(offsets, most, read_index(offsets, i) + WINDOW_ENTRIES);
            if (i == rows.begin || end - panel_start > most_rows) {
                if (p->panels)
                    p->panels[p->panel_count] =
                        (panel){p->window_count, read_index(offsets, i) + ROW_COST * i, false};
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
        p->panels[p->panel_count] = (panel){p->window_count, a->entries + ROW_COST * a->rows, false};
    }
}

static plait_status alloc_zeros(plait_queue *q, packed_plan *k, void *pointer, int64_t count, int64_t size)
{
    TRY(plan_alloc(q, &k->plan, pointer, count, size));
    memset(*(void **)pointer, 0, count * size);
    return PLAIT_OK;
}

typedef struct attempt {
    int window_rows;
    bool may_widen, may_share;
} attempt;

static plait_status make_windows(plait_queue *q, packed_plan *k, const csr *a, attempt how)
{
    packed *p = &k->layout;
    const int64_t size = max_of(size_of(a->type), 1);
    const int shares = threads_for(q, a->entries + ROW_COST * a->rows, GRAIN);
    *p = (packed){
        .rows = a->rows, .cols = a->cols, .lanes = (int)(LINE_BYTES / size), .may_widen = how.may_widen};
    divide_rows(p, a, shares, how.window_rows);
    TRY(plan_alloc(q, &k->plan, &p->windows, p->window_count + 1, sizeof(window)));
    TRY(plan_alloc(q, &k->plan, &p->panels, p->panel_count + 1, sizeof(panel)));
    TRY(plan_alloc(q, &k->plan, &p->places, p->rows + SLACK, sizeof *p->places));
    memset(p->places + p->rows, 0, SLACK * sizeof *p->places);
    divide_rows(p, a, shares, how.window_rows);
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

/* Turns the sizes that shaping left into starts, and weighs the panels. */
static void add_up(packed *p)
{
    int64_t values = 0, columns = 0, slices = 0, pieces = 0;
    for (window *w = p->windows; w <= p->windows + p->window_count; w++) {
        const window sizes = *w;
        w->first_value = values;
        w->first_column = columns;
        w->first_slice = slices;
        w->first_piece = pieces;
        pieces += diagonal_slots(p, w) / (DIAGONAL_LINES * p->lanes);
        values += sizes.first_value;
        columns += sizes.first_column;
        slices += sizes.slice_count;
    }
    for (int64_t b = 0; b < p->panel_count * p->buckets; b++)
        p->bucket_starts[b + 1] += p->bucket_starts[b];
    for (int64_t n = 0; n <= p->panel_count; n++) {
        const window *w = p->windows + p->panels[n].first_window;
        p->panels[n].work_before = (w->first_value * (p->lanes < 8 ? 3 : 1) + 3 * w->first_column) / 4 +
                                   3 * far_before(p, n) + w->first_row;
    }
}

static int64_t count_diagonals(const packed *p)
{
    int64_t count = 0;
    for (int64_t n = 0; n < p->window_count; n++)
        count += p->windows[n].diagonal_count;
    return count;
}

static plait_status alloc_entries(plait_queue *q, packed_plan *k, const slice *slices)
{
    packed *p = &k->layout;
    const int64_t far = far_before(p, p->panel_count);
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
static bool suits(const plait_queue *q, const packed_plan *k)
{
    const packed *p = &k->layout;
    const window *end = p->windows + p->window_count;
    const int64_t size = size_of(k->type);
    const int64_t bytes = k->plan.bytes + end->first_slice * (int64_t)sizeof(slice) +
                          end->first_value * size + end->first_column * 2 + count_diagonals(p) * 4 +
                          far_before(p, p->panel_count) * (size + 4);
    const int64_t work = p->panels[p->panel_count].work_before, share = work / threads_for(q, work, GRAIN);
    bool is_even = true;
    for (const window *w = p->windows; w < end; w++)
        is_even &= w[1].first_value - w->first_value <= max_of(share / 2, 2 * WINDOW_ENTRIES);
    return is_even && bytes <= k->most_bytes;
}

static void discard_windows(plait_queue *q, packed_plan *k)
{
    packed *p = &k->layout;
    const void *const arrays[] = {p->windows, p->panels, p->places, p->busy_chunks, p->bucket_starts};
    for (int n = 0; n < COUNT_OF(arrays); n++)
        plan_free(q, &k->plan, arrays[n]);
    *p = (packed){0};
}

static plait_status shape(plait_queue *q, packed_plan *k, const csr *pattern, attempt how, slice *slices)
{
    shape_job job = {KERNELS(spmv_shape_kernels, q, k->type, pattern->wide), &k->layout, pattern,
                     how.may_share, slices};
    discard_windows(q, k);
    TRY(make_windows(q, k, pattern, how));
    run_parts(threads_of(q, &k->layout, GRAIN / 4), shape_part, &job);
    add_up(&k->layout);
    return PLAIT_OK;
}

/* Whether rows shift along diagonals too short for the windows, as in a grid that is numbered field by field.
 */
static bool misses_diagonals(const plait_queue *q, const packed *p, const csr *pattern)
{
    const window *end = p->windows + p->window_count;
    return 4 * end->first_column > end->first_value &&
           4 * end->first_piece * DIAGONAL_LINES * p->lanes > end->first_value &&
           find_shift(q, pattern, GATHER_BY_PLAN) == 1;
}

plait_status lay_out(plait_queue *q, packed_plan *k, const csr *pattern, bool may_share)
{
    attempt how = {WINDOW_ROWS,
                   pattern->cols > NARROW_SPAN && pattern->cols * size_of(k->type) <= CACHED_BYTES,
                   may_share};
    slice *slices;
    if (pattern->entries == 0)
        return PLAIT_OK;
    k->most_bytes = csr_bytes(pattern) + SPARE_BYTES;
    TRY(scratch(q, &slices, pattern->rows, sizeof *slices));
    TRY(shape(q, k, pattern, how, slices));
    if (misses_diagonals(q, &k->layout, pattern)) {
        how.window_rows = SHORT_WINDOW_ROWS;
        TRY(shape(q, k, pattern, how, slices));
    }
    if (how.may_widen && !suits(q, k)) {
        how.may_widen = false;
        TRY(shape(q, k, pattern, how, slices));
    }
    if (takes(q, "packed", suits(q, k)))
        return alloc_entries(q, k, slices);
    discard_windows(q, k);
    return PLAIT_OK;
}

plait_status lay_out_mirrored(plait_queue *q, packed_plan *k, const view_rows *rows)
{
    csr pattern = rows->transposed;
    TRY(scratch(q, &pattern.offsets, pattern.rows + 1, index_size(pattern.wide)));
    TRY(scratch(q, &pattern.columns, 2 * pattern.entries, index_size(pattern.wide)));
    pattern.entries =
        KERNELS(spmv_shape_kernels, q, k->type, pattern.wide)
            ->mirror(rows, (uint32_t)k->plan.key, (void *)pattern.offsets, (void *)pattern.columns);
    return lay_out(q, k, &pattern, true);
}
