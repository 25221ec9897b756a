#include "cpu/kernels/gather.h"
#include "cpu/kernels/indices.h"
#include "cpu/ranges.h"
#include "cpu/variants.h"
#include "ops/regroup.h"

KERNEL_VARIANTS(gather_kernels, BY_TYPE, BY_INDEX, ANY_ISA);

enum { GRAIN = 1 << 12 }; /* Entries that repay a thread, at a few cycles each. */

static index_array from_zero(const void *array, bool wide)
{
    return (index_array){(void *)array, wide, 0};
}

plait_status cpu_pack_rows(plait_queue *q, const plait_storage *s, int64_t *packed, int64_t *total)
{
    (void)q;
    const int64_t rows = s->rows / s->block;
    packed[0] = 0;
    for (int64_t i = 0; i < rows; i++)
        packed[i + 1] =
            packed[i] + read_index(offsets_in(s, s->ends), i) - read_index(offsets_in(s, s->offsets), i);
    *total = packed[rows];
    return PLAIT_OK;
}

/* ---- Listing and sorting ---- */

static inline void put_slot(const entry_list *l, int64_t slot, bool used, int64_t i, int64_t j,
                            int64_t source, int take)
{
    const int64_t b = l->block;
    if (b > 1) {
        j = j / b * b * b + (l->blocks_by_column ? j % b * b + i % b : i % b * b + j % b);
        i /= b;
    }
    write_index(from_zero(l->row_of, l->wide), slot, used ? i : l->rows);
    write_index(from_zero(l->col_of, l->wide), slot, j);
    if (l->source_of)
        write_index(from_zero(l->source_of, l->wide), slot, source);
    if (l->take_of)
        l->take_of[slot] = (uint8_t)take;
}

/* Lists the t-th stored value, which lies at (i, j) and at `source` in its array. */
static inline void list_value(const entry_list *l, int64_t t, int64_t i, int64_t j, int64_t source)
{
    const uint32_t cut_by = (j > i ? PLAIT_LOWER : 0) | (j < i ? PLAIT_UPPER : 0) | (j == i ? PLAIT_UNIT : 0);
    const bool used = !(l->flags & cut_by), hermitian = l->flags & PLAIT_HERMITIAN;
    const int64_t row = l->flags & PLAIT_TRANSPOSED ? j : i, col = l->flags & PLAIT_TRANSPOSED ? i : j;
    put_slot(l, l->stored_at + t, used, row, col, source, hermitian && i == j ? TAKE_REAL_PART : TAKE_VALUE);
    if (l->flags & MIRRORED)
        put_slot(l, l->mirrored_at + t, used && i != j, col, row, source,
                 hermitian ? TAKE_CONJUGATE : TAKE_VALUE);
}

static void list_stored(void *context, range piece)
{
    const entry_list l = *(const entry_list *)context;
    const plait_storage s = *l.s;
    const int64_t b = s.block;
    const bool by_column = s.flags & PLAIT_BLOCKS_BY_COLUMN;
    for (int64_t p = piece.begin; p < piece.end; p++) {
        const int64_t row = read_index(l.stored_rows, p);
        const int64_t k = l.packed ? read_index(offsets_in(&s, s.offsets), row) + p - l.packed[row] : p;
        const int64_t col = read_index(indices_in(&s, s.col_indices), k);
        if (b == 1) {
            list_value(&l, p, row, col, k);
            continue;
        }
        for (int64_t outer = 0, e = 0; outer < b; outer++)
            for (int64_t inner = 0; inner < b; inner++, e++)
                list_value(&l, p * b * b + e, row * b + (by_column ? inner : outer),
                           col * b + (by_column ? outer : inner), k * b * b + e);
    }
}

plait_status cpu_list_entries(plait_queue *q, const entry_list *l)
{
    const int64_t area = l->s->block * l->s->block;
    for_ranges(q, l->stored / area, divide_up(GRAIN, area), list_stored, (void *)l);
    for (int64_t i = 0; i < l->units; i++)
        put_slot(l, l->units_at + i, true, i, i, 0, TAKE_ONE);
    return PLAIT_OK;
}

typedef struct row_sort {
    const index_kernels *kernels;
    const entry_list *l;
    const regrouping *by_row;
} row_sort;

static void sort_piece(void *context, range rows)
{
    const row_sort *s = context;
    s->kernels->sort_rows(s->by_row->offsets, rows, s->by_row->indices, s->by_row->items, s->l->col_of,
                          s->l->row_of);
}

/* Grouping the list by row is transposing the matrix whose rows are the list's columns. */
plait_status cpu_sort_entries(plait_queue *q, const entry_list *l, void *offsets, void *columns, void *order)
{
    const regrouping r = {
        .a = {.cols = l->rows + 1, .entries = l->slots, .columns = l->row_of, .wide = l->wide},
        .rows = l->col_of,
        .item_size = index_size(l->wide),
        .offsets = offsets,
        .indices = columns,
        .items = order};
    TRY(cpu_regroup(q, &r));
    row_sort s = {index_kernels_for(q, l->wide), l, &r};
    if (!l->in_order)
        for_rows(q, from_zero(offsets, l->wide), l->rows, GRAIN, sort_piece, &s);
    return PLAIT_OK;
}

/* ---- Merging. `numbers` holds the new offsets. ---- */

static inline int64_t merged_column(const merging *m, int64_t column)
{
    return m->area == 1 ? column : column / m->area;
}

/* Replaces the length of row i, at i + 1, with where it ends. */
static int64_t sum_lengths(index_array offsets, int64_t rows)
{
    int64_t total = 0;
    write_index(offsets, 0, 0);
    for (int64_t i = 1; i <= rows; i++) {
        total += read_index(offsets, i);
        write_index(offsets, i, total);
    }
    return total;
}

static void count_merged_rows(void *context, range rows)
{
    const merging m = *(const merging *)context;
    for (int64_t i = rows.begin; i < rows.end; i++) {
        const int64_t end = index_at(m.from.offsets, m.from.wide, i + 1);
        int64_t count = 0, last = -1;
        for (int64_t t = index_at(m.from.offsets, m.from.wide, i); t < end; t++) {
            const int64_t column = merged_column(&m, index_at(m.from.columns, m.from.wide, t));
            count += column != last;
            last = column;
        }
        write_index(from_zero(m.numbers, m.from.wide), i + 1, count);
    }
}

plait_status cpu_count_merged(plait_queue *q, merging *m)
{
    TRY(scratch(q, &m->numbers, m->from.rows + 1, index_size(m->from.wide)));
    for_rows(q, from_zero(m->from.offsets, m->from.wide), m->from.rows, GRAIN, count_merged_rows, m);
    m->merged = sum_lengths(from_zero(m->numbers, m->from.wide), m->from.rows);
    return PLAIT_OK;
}

static void merge_rows(void *context, range rows)
{
    const merging m = *(const merging *)context;
    const bool wide = m.from.wide;
    for (int64_t i = rows.begin; i < rows.end; i++) {
        const int64_t end = index_at(m.from.offsets, wide, i + 1);
        int64_t k = index_at(m.numbers, wide, i);
        for (int64_t t = index_at(m.from.offsets, wide, i); t < end; k++) {
            const int64_t column = merged_column(&m, index_at(m.from.columns, wide, t));
            write_index(from_zero(m.columns, wide), k, column);
            for (int64_t e = 0; e < m.area; e++) {
                write_index(from_zero(m.runs, wide), k * m.area + e, t);
                while (t < end && index_at(m.from.columns, wide, t) == column * m.area + e)
                    t++;
            }
        }
    }
}

plait_status cpu_merge_entries(plait_queue *q, const merging *m)
{
    const bool wide = m->from.wide;
    for_rows(q, from_zero(m->from.offsets, wide), m->from.rows, GRAIN, merge_rows, (void *)m);
    write_index(from_zero(m->runs, wide), m->merged * m->area, m->from.entries);
    return cpu_copy_indices(q, from_zero(m->numbers, wide), from_zero(m->offsets, wide), m->from.rows + 1);
}

/* ---- Cutting ---- */

static inline bool has_unit(const cutting *c, int64_t row)
{
    return (c->flags & PLAIT_UNIT) && row < c->from.cols;
}

static void count_cut_rows(void *context, range rows)
{
    const cutting c = *(const cutting *)context;
    const index_array offsets = {(void *)c.from.offsets, c.from.wide, c.from.base};
    const index_array columns = {(void *)c.from.columns, c.from.wide, c.from.base};
    for (int64_t i = rows.begin; i < rows.end; i++) {
        const range row = {read_index(offsets, i), read_index(offsets, i + 1)};
        const int64_t on = first_at_least(columns, row, i);
        const int64_t past = on + (on < row.end && read_index(columns, on) == i);
        const int64_t first = !(c.flags & PLAIT_UPPER) ? row.begin : c.flags & PLAIT_UNIT ? past : on;
        const int64_t end = !(c.flags & PLAIT_LOWER) ? row.end : c.flags & PLAIT_UNIT ? on : past;
        write_index(from_zero(c.firsts, c.from.wide), i, first);
        write_index(from_zero(c.offsets, c.from.wide), i + 1, max_of(end - first, 0) + has_unit(&c, i));
    }
}

plait_status cpu_count_cut(plait_queue *q, cutting *c)
{
    for_ranges(q, c->from.rows, GRAIN / 4, count_cut_rows, c);
    c->entries = sum_lengths(from_zero(c->offsets, c->from.wide), c->from.rows);
    return PLAIT_OK;
}

static void cut_rows(void *context, range rows)
{
    const cutting c = *(const cutting *)context;
    const bool wide = c.from.wide;
    const index_array columns = from_zero(c.columns, wide), sources = from_zero(c.sources, wide);
    for (int64_t i = rows.begin; i < rows.end; i++) {
        range to = {index_at(c.offsets, wide, i), index_at(c.offsets, wide, i + 1)};
        if (has_unit(&c, i)) {
            const int64_t k = c.flags & PLAIT_UPPER ? to.begin++ : --to.end;
            write_index(columns, k, i);
            write_index(sources, k, 0);
            c.takes[k] = TAKE_ONE;
        }
        for (int64_t k = to.begin, t = index_at(c.firsts, wide, i); k < to.end; k++, t++) {
            write_index(columns, k, index_at(c.from.columns, wide, t) - c.from.base);
            write_index(sources, k, t);
        }
    }
}

plait_status cpu_cut_entries(plait_queue *q, const cutting *c)
{
    if (c->takes)
        TRY(set_bytes(q, c->takes, TAKE_VALUE, c->entries));
    for_rows(q, from_zero(c->offsets, c->from.wide), c->from.rows, GRAIN, cut_rows, (void *)c);
    return PLAIT_OK;
}

/* ---- Values ---- */

typedef struct gather_job {
    const gather_kernels *kernels;
    const gathering *g;
} gather_job;

static void gather_piece(void *context, range piece)
{
    const gather_job *j = context;
    j->kernels->gather(j->g, piece);
}

plait_status cpu_gather(plait_queue *q, const gathering *g)
{
    gather_job j = {KERNELS(gather_kernels, q, g->type, g->wide), g};
    for_ranges(q, g->count, 2 * GRAIN, gather_piece, &j);
    return PLAIT_OK;
}
