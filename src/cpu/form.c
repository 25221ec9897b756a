#include "cpu/kernels/gather.h"
#include "cpu/kernels/indices.h"
#include "cpu/ranges.h"
#include "cpu/variants.h"
#include "ops/regroup.h"

KERNEL_VARIANTS(gather_kernels, BY_TYPE, BY_INDEX, ANY_ISA);

enum { GRAIN = 1 << 12 }; /* Entries that repay a thread, at a few cycles each. */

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

/* The usual case is stated as constants, so that its loop has no branches on widths or blocks. */
__attribute__((flatten)) static void list_piece(void *context, range piece)
{
    const entry_list *l = context;
    list_shape shape = l->shape;
    list_arrays a = l->arrays;
    if (l->wide || shape.block > 1 || a.packed.data) {
        for (int64_t t = piece.begin; t < piece.end; t++)
            list_stored(&shape, &a, t);
        return;
    }
    shape.block = 1;
    a.stored_rows.wide = a.stored_columns.wide = false;
    a.row_of = from_zero(a.row_of.data, false);
    a.col_of = from_zero(a.col_of.data, false);
    a.source_of = from_zero(a.source_of.data, false);
    for (int64_t t = piece.begin; t < piece.end; t++)
        list_stored(&shape, &a, t);
}

plait_status cpu_list_entries(plait_queue *q, const entry_list *l)
{
    for_ranges(q, l->shape.stored, GRAIN, list_piece, (void *)l);
    for (int64_t i = 0; i < l->shape.units; i++)
        list_unit(&l->shape, &l->arrays, i);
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
    s->kernels->sort_rows(s->by_row->offsets, rows, s->by_row->indices, s->by_row->items,
                          s->l->arrays.col_of.data, s->l->arrays.row_of.data);
}

/* Grouping the list by row is transposing the matrix whose rows are the list's columns. */
plait_status cpu_sort_entries(plait_queue *q, const entry_list *l, void *offsets, void *columns, void *order)
{
    const regrouping r = {.a = {.cols = l->shape.rows + 1,
                                .entries = l->shape.slots,
                                .columns = l->arrays.row_of.data,
                                .wide = l->wide},
                          .rows = l->arrays.col_of.data,
                          .item_size = index_size(l->wide),
                          .offsets = offsets,
                          .indices = columns,
                          .items = order};
    TRY(cpu_regroup(q, &r));
    row_sort s = {index_kernels_for(q, l->wide), l, &r};
    if (!l->in_order)
        for_rows(q, from_zero(offsets, l->wide), l->shape.rows, GRAIN, sort_piece, &s);
    return PLAIT_OK;
}

/* ---- Merging. `numbers` holds the new offsets. ---- */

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
            const int64_t column = index_at(m.from.columns, m.from.wide, t);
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
            const int64_t column = index_at(m.from.columns, wide, t);
            write_index(from_zero(m.columns, wide), k, column);
            write_index(from_zero(m.runs, wide), k, t);
            while (t < end && index_at(m.from.columns, wide, t) == column)
                t++;
        }
    }
}

plait_status cpu_merge_entries(plait_queue *q, const merging *m)
{
    const bool wide = m->from.wide;
    for_rows(q, from_zero(m->from.offsets, wide), m->from.rows, GRAIN, merge_rows, (void *)m);
    write_index(from_zero(m->runs, wide), m->merged, m->from.entries);
    return cpu_copy_indices(q, from_zero(m->numbers, wide), from_zero(m->offsets, wide), m->from.rows + 1);
}

/* ---- Cutting ---- */

static inline bool has_unit(const cutting *c, int64_t row)
{
    return c->view.unit && row < c->from.cols;
}

static void count_cut_rows(void *context, range rows)
{
    const cutting c = *(const cutting *)context;
    const index_array offsets = part_of(&c.from, c.from.offsets), columns = part_of(&c.from, c.from.columns);
    for (int64_t i = rows.begin; i < rows.end; i++) {
        const range kept = kept_stretch(c.view, offsets, columns, i);
        write_index(from_zero(c.firsts, c.from.wide), i, kept.begin);
        write_index(from_zero(c.offsets, c.from.wide), i + 1, kept.end - kept.begin + has_unit(&c, i));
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
            const int64_t k = c.view.upper ? to.begin++ : --to.end;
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

/* ---- Blocks. The rows of a block are merged; `notes` holds where each has come to. ---- */

/* Counts the blocks of a row of blocks. With `places` it also writes them, and its entries' places. */
static inline __attribute__((always_inline)) int64_t walk_blocks(const blocking *b, int64_t row, bool places)
{
    const bool wide = b->from.wide;
    const int64_t side = b->side, first = places ? index_at(b->offsets, wide, row) : 0;
    int64_t *cursors = (int64_t *)b->notes + row * side, least = INT64_MAX, k = first;
    for (int64_t i = 0; i < side; i++) {
        cursors[i] = index_at(b->from.offsets, wide, row * side + i);
        if (cursors[i] < index_at(b->from.offsets, wide, row * side + i + 1))
            least = min_of(least, index_at(b->from.columns, wide, cursors[i]));
    }
    for (; least != INT64_MAX; k++) {
        const int64_t column = least / side, left = column * side;
        if (places)
            write_index(from_zero(b->columns, wide), k, column);
        least = INT64_MAX;
        for (int64_t i = 0; i < side; i++) {
            const int64_t end = index_at(b->from.offsets, wide, row * side + i + 1);
            int64_t t = cursors[i];
            for (; t < end; t++) {
                const int64_t j = index_at(b->from.columns, wide, t);
                if (j - left >= side) {
                    least = min_of(least, j);
                    break;
                }
                if (places)
                    write_index(b->places, t,
                                k * side * side + place_in_block(side, b->by_column, i, j - left));
            }
            cursors[i] = t;
        }
    }
    return k - first;
}

static void count_block_rows(void *context, range rows)
{
    const blocking b = *(const blocking *)context;
    for (int64_t i = rows.begin; i < rows.end; i++)
        write_index(from_zero(b.offsets, b.from.wide), i + 1, walk_blocks(&b, i, false));
}

static void place_block_rows(void *context, range rows)
{
    const blocking b = *(const blocking *)context;
    for (int64_t i = rows.begin; i < rows.end; i++)
        walk_blocks(&b, i, true);
}

plait_status cpu_count_blocks(plait_queue *q, blocking *b)
{
    const int64_t rows = b->from.rows / b->side;
    TRY(scratch(q, &b->notes, b->from.rows, sizeof(int64_t)));
    for_ranges(q, rows, divide_up(GRAIN / 2, divide_up(b->from.entries, rows)), count_block_rows, b);
    b->blocks = sum_lengths(from_zero(b->offsets, b->from.wide), rows);
    return PLAIT_OK;
}

plait_status cpu_place_entries(plait_queue *q, const blocking *b)
{
    for_rows(q, from_zero(b->offsets, b->from.wide), b->from.rows / b->side,
             divide_up(GRAIN / 2, b->side * b->side), place_block_rows, (void *)b);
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
