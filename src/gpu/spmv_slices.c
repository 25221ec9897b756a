/* A private copy of any view in slices, which kernels/spmv_shapes.h describes. */
#include "core/block_rows.h"
#include "gpu/spmv.h"
#include "ops/form.h"
#include "ops/inspect.h"

/* Columns in a slice have 16 bits, and 8 more if they need them. */
enum { NARROW_SPAN = 1 << 16, WIDE_SPAN = 1 << 24 };

/* A smaller product takes the time of its launch, whatever it reads. */
enum { FEWEST_IN_RUNS = 1 << 18 };

struct slices_plan {
    plan plan;
    operand a;
    bool looks_up; /* Whether a refresh searches the stored rows, in place of reading the view as CSR. */
    int most_steps, run;
    uint32_t counts[SLICING_COUNTS];
    slice *slices;   /* Null if the layout does not suit. */
    int32_t *cut_of; /* For each piece, the number of its row among `cuts`. */
    cut_row *cuts;
    uint16_t *order, *low;
    uint8_t *high;
    void *values;
};

static gpu_grid warp_per_slice(const plait_queue *q, const slices_plan *s)
{
    return BLOCKS(divide_up((int64_t)s->counts[SLICE_COUNT] * gpu_facts_of(q)->warp, SPMV_THREADS),
                  SPMV_THREADS);
}

static plait_status fill(plait_queue *q, const slices_plan *s, const csr *a, bool with_columns)
{
    return gpu_launch(q, GPU_KERNEL("spmv_fill", "fill_slices", a->type, a->wide), warp_per_slice(q, s),
                      s->counts[SLICE_COUNT], s->run, s->slices, s->cut_of, s->cuts, s->order, a->offsets,
                      a->columns, a->values, a->base, with_columns ? s->low : NULL, s->high, s->values,
                      gpu_counters(q));
}

static plait_status refill(plait_queue *q, const void *built)
{
    const slices_plan *s = built;
    if (!s->slices)
        return PLAIT_OK;
    block_rows stored;
    if (!s->looks_up || !stored_blocks(s->a.matrix, &stored)) {
        csr plain;
        TRY(plain_csr(q, s->a, 0, &plain));
        return fill(q, s, &plain, false);
    }
    const csr *a = &stored.grid;
    return gpu_launch(q, GPU_KERNEL("spmv_fill", "look_up_values", a->type, a->wide), warp_per_slice(q, s),
                      s->counts[SLICE_COUNT], s->run, s->slices, s->order, s->low, s->high, s->values,
                      s->a.flags, stored.block, stored.by_column, a->offsets, a->columns, a->values, a->base);
}

static plait_status refresh(plait_queue *q, plait_sparse *matrix, plan *p)
{
    (void)matrix;
    return refill(q, p);
}

static plait_status deal_rows(plait_queue *q, const slices_plan *s, const csr *a, uint32_t *starts)
{
    return gpu_launch(q, GPU_KERNEL("spmv_slicing", "deal_rows", a->type, a->wide),
                      BLOCKS(divide_up(a->rows, WINDOW_ROWS), SPMV_THREADS), a->rows, a->offsets,
                      s->most_steps, s->run, s->order, gpu_counters(q), starts, s->slices, s->cut_of,
                      s->cuts);
}

static void give_up(plait_queue *q, slices_plan *s)
{
    const void *const arrays[] = {s->slices, s->cut_of, s->cuts, s->order, s->low, s->high, s->values};
    for (int n = 0; n < COUNT_OF(arrays); n++)
        plan_free(q, &s->plan, arrays[n]);
    s->slices = NULL;
}

static plait_status alloc_slices(plait_queue *q, slices_plan *s, const csr *a, int64_t slots)
{
    TRY(plan_alloc(q, &s->plan, &s->slices, s->counts[SLICE_COUNT], sizeof(slice)));
    TRY(plan_alloc(q, &s->plan, &s->cut_of, s->counts[SLICE_COUNT], sizeof *s->cut_of));
    TRY(plan_alloc(q, &s->plan, &s->cuts, s->counts[CUT_ROW_COUNT], sizeof *s->cuts));
    TRY(plan_alloc(q, &s->plan, &s->low, slots, sizeof *s->low));
    TRY(plan_alloc(q, &s->plan, &s->high, a->cols > NARROW_SPAN ? slots : 0, sizeof *s->high));
    return plan_alloc(q, &s->plan, &s->values, slots * s->run, size_of(a->type));
}

/* A row with one lane gathers best, but a small matrix needs more lanes than it has rows to fill the device.
 */
static int most_steps_for(const plait_queue *q, int64_t entries)
{
    const int64_t resident = resident_blocks(q, SPMV_THREADS) * SPMV_THREADS;
    return entries < 2 * resident ? 8 : entries < 32 * resident ? 20 : 32;
}

/* The longest run of adjacent columns that all rows consist of. */
static plait_status find_run(plait_queue *q, const csr *a, int *run)
{
    uint32_t broken;
    *run = 1;
    if (!takes(q, "runs", a->entries >= FEWEST_IN_RUNS))
        return PLAIT_OK;
    TRY(prepare_to_collect_counts(q));
    TRY(gpu_launch(
        q, GPU_KERNEL("spmv_slicing", "check_runs", a->type, a->wide),
        BLOCKS(min_of(divide_up(a->rows, SPMV_THREADS), resident_blocks(q, SPMV_THREADS)), SPMV_THREADS),
        a->rows, a->offsets, a->columns, a->base, gpu_counters(q)));
    TRY(collect_counts(q, &broken, 1));
    for (*run = LONGEST_RUN; broken >> *run & 1;)
        --*run;
    return PLAIT_OK;
}

static plait_status lay_out(plait_queue *q, slices_plan *s, const csr *a)
{
    uint32_t *starts, widest;
    if (a->entries == 0)
        return PLAIT_OK;
    TRY(find_run(q, a, &s->run));
    s->most_steps = most_steps_for(q, a->entries) / (s->run > 1 ? 2 : 1);
    TRY(plan_alloc(q, &s->plan, &s->order, a->rows, sizeof *s->order));
    TRY(scratch(q, &starts, divide_up(a->rows, WINDOW_ROWS) * SLICING_COUNTS, sizeof *starts));
    TRY(prepare_to_collect_counts(q));
    TRY(deal_rows(q, s, a, starts));
    TRY(collect_counts(q, s->counts, SLICING_COUNTS));
    TRY(alloc_slices(q, s, a, (int64_t)s->counts[STEP_COUNT] * gpu_facts_of(q)->warp));
    TRY(deal_rows(q, s, a, starts));
    TRY(fill(q, s, a, true));
    TRY(collect_counts(q, &widest, 1));
    if (widest < NARROW_SPAN) {
        plan_free(q, &s->plan, s->high);
        s->high = NULL;
    }
    if (widest >= WIDE_SPAN || !takes(q, "slices", s->plan.bytes <= csr_bytes(a)))
        give_up(q, s);
    return PLAIT_OK;
}

static plait_status lay_out_form(plait_queue *q, slices_plan *s, const form *f)
{
    csr a = f->pattern;
    TRY(scratch(q, &a.values, a.entries, size_of(a.type)));
    TRY(gather_values(q, s->a, f, (void *)a.values));
    return lay_out(q, s, &a);
}

static plait_status build(plait_queue *q, plan *p, const void *context)
{
    slices_plan *s = (slices_plan *)p;
    block_rows stored;
    s->a = unconjugated(*(const operand *)context);
    if (stored_blocks(s->a.matrix, &stored) && (s->a.flags || stored.block > 1))
        TRY(is_sorted(q, s->a.matrix, &s->looks_up));
    if (!s->looks_up) {
        csr a;
        TRY(plain_csr(q, s->a, 0, &a));
        return lay_out(q, s, &a);
    }
    form *f;
    TRY(make_form(q, &(form_request){.a = s->a, .block = 1}, &f));
    const plait_status status = lay_out_form(q, s, f);
    discard_plan(q, &f->plan);
    return status;
}

static const plan_kind slices_kind = {sizeof(slices_plan), build, refresh};

const slices_plan *find_slices(operand a)
{
    const slices_plan *s = find_plan(a.matrix, &slices_kind, shape_flags(a));
    return s && s->slices ? s : NULL;
}

plait_status plan_slices(plait_queue *q, operand a)
{
    const slices_plan *s;
    /* Rows, columns and steps are counted in 32 bits. */
    if (max_of(a.rows, a.cols) > INT32_MAX - WINDOW_ROWS || value_count(&a.matrix->stored) >> 32)
        return PLAIT_OK;
    TRY(obtain_plan(q, a.matrix, &slices_kind, shape_flags(a), &a, &s));
    return rehearse(q, refill, s);
}

plait_status multiply_slices(plait_queue *q, const spmv_problem *p, const slices_plan *s)
{
    const plait_type type = p->a.type;
    const int64_t count = s->counts[SLICE_COUNT], cut_rows = s->counts[CUT_ROW_COUNT];
    void *carries = NULL;
    vector x;
    TRY(with_short_stride(q, p, &x));
    if (cut_rows)
        TRY(scratch(q, &carries, count, size_of(type)));
    const gpu_facts *facts = gpu_facts_of(q);
    const int options = sweep_options(q, p, NULL, s->plan.bytes);
    const bool ends_cuts = cut_rows <= GPU_COUNTERS && facts->blocks_can_wait && !facts->emulated_warps;
    const int threads = spreading_threads(q, count * facts->warp);
    chose(q, "slices", "the view was copied into slices of rows of like length");
    TRY(gpu_launch(q, GPU_KERNEL("spmv_slices", "multiply_slices", type, false, s->run),
                   BLOCKS(divide_up(count * facts->warp, threads), threads), count, s->slices, s->order,
                   s->low, s->high, s->values, x.data, x.stride * size_of(type), p->y.data, p->y.stride,
                   p->alpha, p->beta, cut_rows ? s->cut_of : NULL, cut_rows ? s->cuts : NULL, carries,
                   cut_rows && ends_cuts ? gpu_counters(q) : NULL, options));
    if (ends_cuts || !cut_rows)
        return PLAIT_OK;
    return gpu_launch(q, GPU_KERNEL("spmv_slices", "end_cut_rows", type, false, s->run),
                      BLOCKS(cut_rows, facts->warp), s->cuts, carries, p->y.data, p->y.stride, p->alpha,
                      p->beta, options);
}
