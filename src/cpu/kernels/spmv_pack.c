/* Copies a view's entries into the packed layout, in one pass. A row's entries take
 * its slots in the order of their arrival, so the layout keeps no map back to the stored values.
 *
 * Compiled per: type. */
#include <string.h>

#include "cpu/kernels/scalar.h"
#include "cpu/kernels/spmv_packed.h"
#include "ops/indices.h"

enum { WIDTH = LINE_BYTES / sizeof(scalar), PIECE = DIAGONAL_LINES * WIDTH };

/* Empties the window, and points a cursor at the first slot of each of its rows. */
static void open_window(const packed *p, int64_t number, row_cursor *cursors)
{
    const window *w = p->windows + number;
    scalar *values = p->values;
    for (int64_t k = w->first_value, end = w[1].first_value; k < end; k++)
        values[k] = make_scalar((real)-0.0, (real)-0.0);
    memset(p->columns + w->first_column, 0, (w[1].first_column - w->first_column) * sizeof *p->columns);

    row_cursor of_sum[WINDOW_SUMS], *next = of_sum + WIDTH;
    row_cursor at = {w->first_value + diagonal_slots(p, w), w->first_column, (int32_t)number, 1, 0};
    of_sum[0] = at;
    for (const slice *s = p->slices + w->first_slice, *end = s + w->slice_count; s < end; s++) {
        for (int n = 0; n < max_of(s->height * WIDTH, 1); n++)
            *next++ =
                (row_cursor){at.value + n, at.column + n % WIDTH * column_words(w), at.window, s->height, 0};
        at.value += (int64_t)s->steps * WIDTH * max_of(s->height, 1);
        at.column += (int64_t)s->steps * WIDTH * (s->height ? column_words(w) : 2);
    }
    for (int r = 0; r < w->rows; r++)
        cursors[r] = of_sum[p->places[w->first_row + r]];
}

/* The same number, but never -0. */
static inline scalar present(scalar v)
{
    return make_scalar(real_part(v) == 0 ? 0 : real_part(v), imag_part(v) == 0 ? 0 : imag_part(v));
}

static inline scalar *diagonal_slot(const packed *p, const window *w, int64_t i, int d)
{
    const uint64_t r = i - w->first_row;
    return (scalar *)p->values + w->first_value + (r / PIECE * w->diagonal_count + d) * PIECE + r % PIECE;
}

ALWAYS_INLINE void place_in_slice(const packed *p, const window *w, row_cursor *c, int64_t j, scalar v)
{
    const uint32_t column = (uint32_t)(j - w->origin);
    if (column_words(w) == 2)
        memcpy(p->columns + c->column, &column, sizeof column);
    else
        p->columns[c->column] = (uint16_t)column;
    ((scalar *)p->values)[c->value] = present(v);
    c->column += WIDTH * column_words(w);
    c->value += c->height * WIDTH;
}

ALWAYS_INLINE void place(const packed *p, int64_t *far_cursors, const window *w, row_cursor *c, int64_t i,
                         int64_t j, scalar v)
{
    scalar *values = p->values;
    if (c->height == 0) {
        const uint32_t column = (uint32_t)j;
        memcpy(p->columns + c->column, &column, sizeof column);
        values[c->value++] = present(v);
        c->column += 2;
        return;
    }
    int hint = c->hint;
    const int d = w->diagonal_count ? find_diagonal(w, j - i, &hint) : -1;
    if (d >= 0) {
        scalar *slot = diagonal_slot(p, w, i, d);
        *slot = present(add(*slot, v));
        c->hint = (int16_t)hint;
    } else if (is_near(w, j)) {
        place_in_slice(p, w, c, j, v);
    } else {
        const int64_t k = far_cursors[w->panel * p->buckets + (j >> p->bucket_bits)]++;
        const int64_t r = i - p->windows[p->panels[w->panel].first_window].first_row;
        p->far_indices[k] = (uint32_t)(r << NARROW_BITS | (j & (NARROW_SPAN - 1)));
        ((scalar *)p->far_values)[k] = v;
    }
}

/* Two shortcuts for the entries at the start of a row. Each returns the position at which it stopped. */
typedef struct row_rest {
    index_array columns;
    const scalar *values;
    bool conjugated;
    int64_t i, k, end;
} row_rest;

/* Entries that come in the order of the diagonals, up to the `last`. They may leave some out. */
ALWAYS_INLINE int64_t place_on_diagonals(const packed *p, const window *w, row_cursor *c, row_rest r,
                                         int last)
{
    scalar *slots = diagonal_slot(p, w, r.i, 0);
    int64_t d = c->hint;
    for (; r.k < r.end && d < last; d++) {
        const int64_t offset = read_index(r.columns, r.k) - r.i;
        if (__builtin_expect(offset == w->diagonals[d], 1))
            slots[d * PIECE] = present(conj_if(r.conjugated, r.values[r.k++]));
        else if (offset < w->diagonals[d])
            break;
    }
    c->hint = (int16_t)d;
    return r.k;
}

/* Entries among the `wanted` columns that the row's slice reaches. */
ALWAYS_INLINE int64_t place_near(const packed *p, const window *w, row_cursor *c, row_rest r, range wanted)
{
    const int64_t first = max_of(wanted.begin, w->origin);
    const uint64_t count = max_of(0, min_of(wanted.end, (int64_t)w->origin + w->reach) - first);
    for (int64_t j; r.k < r.end && (uint64_t)((j = read_index(r.columns, r.k)) - first) < count; r.k++)
        place_in_slice(p, w, c, j, conj_if(r.conjugated, r.values[r.k]));
    return r.k;
}

/* The view comes by rows, so each window is finished while it is in the cache. */
ALWAYS_INLINE void pack_rows(const packing *job, int64_t number, bool wide, bool mirrored)
{
    const packed p = *job->layout;
    const window w = p.windows[number];
    const bool hermitian = mirrored && (job->flags & PLAIT_HERMITIAN);
    row_cursor cursors[WINDOW_ROWS];
    int first_right = 0;
    while (first_right < w.diagonal_count && (!mirrored || w.diagonals[first_right] <= 0))
        first_right++;
    open_window(&p, number, cursors);
    for (int is_right = 0; is_right <= mirrored; is_right++) {
        const csr *a = side_of(&job->rows, job->flags, is_right);
        const index_array offsets = {(void *)a->offsets, wide, a->base},
                          columns = {(void *)a->columns, wide, a->base};
        const scalar *values = a->values;
        const int last = is_right ? w.diagonal_count : first_right - (IS_COMPLEX && hermitian);
        const bool conjugated =
            ((job->flags & PLAIT_CONJUGATED) != 0) != (hermitian && a == &job->rows.transposed);
        for (int64_t i = w.first_row; i < w.first_row + w.rows; i++) {
            row_cursor c = cursors[i - w.first_row];
            int64_t k = read_index(offsets, i), end = read_index(offsets, i + 1);
            c.hint = (int16_t)(is_right ? first_right : 0);
            k += is_right && k < end && read_index(columns, k) == i;
            const row_rest rest = {columns, values, conjugated, i, k, end};
            if (c.height && w.diagonal_count)
                k = place_on_diagonals(&p, &w, &c, rest, last);
            else if (c.height && !hermitian)
                k = place_near(&p, &w, &c, rest,
                               (range){is_right ? i + 1 : 0, mirrored && !is_right ? i + 1 : p.cols});
            for (; k < end; k++) {
                const int64_t j = read_index(columns, k);
                if (!mirrored || (j > i) == is_right)
                    place(&p, job->far_cursors, &w, &c, i, j,
                          hermitian && j == i ? make_scalar(real_part(values[k]), 0)
                                              : conj_if(conjugated, values[k]));
            }
            if (mirrored)
                cursors[i - w.first_row] = c;
        }
    }
}

/* ---- Any other view. Each thread walks all of the stored matrix, and keeps what falls in its rows. ---- */

typedef struct sink {
    packed layout;
    int64_t *far_cursors;
    row_cursor *cursors;
    uint32_t flags;
    range rows;
} sink;

ALWAYS_INLINE void offer(const sink *to, int64_t i, int64_t j, scalar v)
{
    if ((uint64_t)(i - to->rows.begin) < (uint64_t)(to->rows.end - to->rows.begin))
        place(&to->layout, to->far_cursors, to->layout.windows + to->cursors[i].window, to->cursors + i, i, j,
              v);
}

ALWAYS_INLINE void take_stored(const sink *to, int64_t i, int64_t j, scalar v)
{
    const uint32_t flags = to->flags;
    if (i == j ? flags & PLAIT_UNIT : flags & (j > i ? PLAIT_LOWER : PLAIT_UPPER))
        return;
    v = conj_if(flags & PLAIT_CONJUGATED,
                i == j && (flags & PLAIT_HERMITIAN) ? make_scalar(real_part(v), 0) : v);
    if (!(flags & PLAIT_TRANSPOSED))
        offer(to, i, j, v);
    if ((flags & PLAIT_TRANSPOSED) || ((flags & MIRRORED) && i != j))
        offer(to, j, i, conj_if(flags & PLAIT_HERMITIAN, v));
}

__attribute__((noinline)) static void take_rarely(const sink *to, int64_t i, int64_t j, scalar v)
{
    take_stored(to, i, j, v);
}

static void walk_compressed(const sink *to, const plait_storage *s)
{
    const index_array offsets = offsets_in(s, s->offsets), columns = indices_in(s, s->col_indices);
    const int64_t side = s->block;
    const bool by_column = s->flags & PLAIT_BLOCKS_BY_COLUMN;
    const scalar *values = s->values;
    for (int64_t line = 0; line * side < s->rows; line++) {
        const int64_t first = read_index(offsets, line);
        const int64_t end =
            s->ends ? read_index(offsets_in(s, s->ends), line) : read_index(offsets, line + 1);
        for (int64_t k = first; side == 1 && k < end; k++)
            take_stored(to, line, read_index(columns, k), values[k]);
        for (int64_t r = 0; side > 1 && r < side; r++)
            for (int64_t k = first; k < end; k++)
                for (int64_t c = 0; c < side; c++)
                    take_rarely(to, line * side + r, read_index(columns, k) * side + c,
                                values[(k * side + (by_column ? c : r)) * side + (by_column ? r : c)]);
    }
}

static void pack_view(const packing *job, range windows)
{
    const packed *p = job->layout;
    const plait_storage *s = job->stored;
    const sink to = {*p,
                     job->far_cursors,
                     job->cursors,
                     job->flags,
                     {p->windows[windows.begin].first_row, p->windows[windows.end].first_row}};
    for (int64_t n = windows.begin; n < windows.end; n++)
        open_window(p, n, job->cursors + p->windows[n].first_row);
    for (int64_t i = to.rows.begin; (job->flags & PLAIT_UNIT) && i < min_of(to.rows.end, p->cols); i++)
        offer(&to, i, i, ONE);
    if (s->format != PLAIT_FORMAT_COO && s->entries > 0)
        walk_compressed(&to, s);
    for (int64_t k = 0; s->format == PLAIT_FORMAT_COO && k < s->entries; k++)
        take_rarely(&to, read_index(indices_in(s, s->row_indices), k),
                    read_index(indices_in(s, s->col_indices), k), ((const scalar *)s->values)[k]);
}

static void find_straight_slices(const packed *p, const window *w)
{
    const uint16_t *columns = p->columns + w->first_column;
    slice *s = p->slices + w->first_slice;
    for (const slice *end = s + w->slice_count; s < end && column_words(w) == 1; s++) {
        const int64_t slots = (int64_t)s->steps * WIDTH;
        int64_t k = 0;
        while (s->height == 1 && k < slots && columns[k] == columns[k - k % WIDTH] + k % WIDTH)
            k++;
        s->is_straight = k == slots;
        columns += s->height ? slots : 2 * slots;
    }
}

static void pack(const packing *job, range windows)
{
    if (job->cursors)
        pack_view(job, windows);
    const bool wide = job->stored->index_type == PLAIT_INT64;
    for (int64_t n = windows.begin; n < windows.end; n++) {
        if (!job->cursors && (job->flags & MIRRORED))
            pack_rows(job, n, wide, true);
        else if (!job->cursors && wide)
            pack_rows(job, n, true, false);
        else if (!job->cursors)
            pack_rows(job, n, false, false);
        find_straight_slices(job->layout, job->layout->windows + n);
    }
}

KERNEL_TABLE(spmv_pack_kernels) = {pack};
