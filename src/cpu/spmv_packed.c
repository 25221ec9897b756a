/* Fills, refreshes and runs the packed layout, which kernels/spmv_packed.h describes. */
#include <string.h>

#include "cpu/spmv_layout.h"
#include "cpu/variants.h"
#include "ops/form.h"
#include "ops/inspect.h"
#include "ops/regroup.h"

KERNEL_VARIANTS(spmv_pack_kernels, BY_TYPE, ANY_INDEX, ANY_ISA);
KERNEL_VARIANTS(spmv_compress_kernels, BY_TYPE, ANY_INDEX, ANY_ISA);
KERNEL_VARIANTS(spmv_packed_kernels, BY_TYPE, ANY_INDEX, BY_ISA);

/* Smaller layouts stay in the second-level cache, whichever way they are swept and whatever their
 * values take. */
enum { SWEPT_BYTES = 256 << 10 };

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

typedef struct compress_job {
    const spmv_compress_kernels *kernels;
    const packed *layout;
} compress_job;

static void summarize_part(void *context, int part, int parts)
{
    const compress_job *job = context;
    const range windows = windows_of(job->layout, part, parts);
    for (int64_t n = windows.begin; n < windows.end; n++)
        job->kernels->summarize(job->layout, job->layout->windows + n);
}

static void narrow_part(void *context, int part, int parts)
{
    const compress_job *job = context;
    const packed *p = job->layout;
    for (int64_t n = first_panel(p, part, parts), end = first_panel(p, part + 1, parts); n < end; n++)
        p->panels[n].has_floats = job->kernels->narrow(p, n);
}

static bool is_swept(const packed_plan *k, int parts)
{
    return k->plan.bytes > (int64_t)SWEPT_BYTES * parts;
}

/* Follows each packing. */
static void compress(plait_queue *q, const packed_plan *k)
{
    compress_job job = {KERNELS(spmv_compress_kernels, q, k->type, false), &k->layout};
    const int parts = threads_of(q, &k->layout, GRAIN);
    if (k->layout.summaries)
        run_parts(parts, summarize_part, &job);
    else if (k->may_narrow)
        run_parts(parts, narrow_part, &job);
}

/* If most pieces in a sample of the windows hold one value each, and there is room. */
static plait_status add_summaries(plait_queue *q, packed_plan *k)
{
    enum { SAMPLES = 8 };
    packed *p = &k->layout;
    const int64_t pieces = p->windows[p->window_count].first_piece, size = summary_bytes(size_of(k->type));
    int64_t sampled = 0, constant = 0;
    for (int64_t step = divide_up(p->window_count, SAMPLES), n = step / 2; n < p->window_count; n += step) {
        constant += KERNELS(spmv_compress_kernels, q, k->type, false)->summarize(p, p->windows + n);
        sampled += p->windows[n + 1].first_piece - p->windows[n].first_piece;
    }
    if (2 * constant <= sampled || k->plan.bytes + pieces * size > k->most_bytes)
        return PLAIT_OK;
    return plan_alloc(q, &k->plan, &p->summaries, pieces, size);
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
    TRY(pack(q, matrix, k, &rows));
    compress(q, k);
    return PLAIT_OK;
}

/* ---- The plan ---- */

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
    if (!k->layout.windows)
        return PLAIT_OK;
    TRY(pack(q, a.matrix, k, &rows));
    TRY(add_summaries(q, k));
    k->may_narrow = real_type_of(a.type) == PLAIT_DOUBLE &&
                    takes(q, "floats", is_swept(k, threads_of(q, &k->layout, GRAIN)));
    compress(q, k);
    return PLAIT_OK;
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
                        is_swept(k, parts) && next_sweep(a.matrix) % 2,
                        p->is_uncached && p->panel_count >= 8 * parts,
                        0};
    run_small_job(parts, multiply_part, &job, sizeof job);
}
