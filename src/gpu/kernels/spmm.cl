/* c = alpha a b + beta c. A block stages one tile of a in shared memory and multiplies it by one panel of b's
 * columns. Its threads form groups that lie across the panel. Where the tile's rows are about equally long,
 * the groups take whole rows in turn; elsewhere each takes an equal stretch of entries and row ends.
 *
 * Compiled per: type, index.
 * Variants: EVEN = 0 1; PACKED = 0 1; SLOTS = 1 2 4.
 *
 * A thread holds SLOTS pieces of a row, each one element or, if PACKED, 16 aligned bytes. */
#include "dialect.h"
#include "spmm_shape.h"

enum {
    PIECE = PACKED ? PACK : 1,
    HELD = SLOTS * PIECE,
    IN_FLIGHT = SLOTS == 4 ? 2 : 4 /* Rows of b that a thread loads before it uses the first. */
};

typedef struct slice {
    scalar at[HELD];
} slice;

typedef struct tile {
    LOCAL scalar *values;
    LOCAL idx *columns;
    LOCAL uint16_t
        *starts; /* Of the rows that end in the tile and of the next, then the number of entries. */
    int rows, entries;
} tile;

typedef struct worker {
    GLOBAL const scalar *b[SLOTS]; /* A slot past the last column reads the first, and stores nothing. */
    GLOBAL scalar *c;              /* At the tile's first row. */
    int64_t column;
    int group, groups;
    scalar alpha, beta;
} worker;

ALWAYS_INLINE slice zero_slice(void)
{
    slice x;
    UNROLL
    for (int h = 0; h < HELD; h++)
        x.at[h] = ZERO;
    return x;
}

ALWAYS_INLINE int64_t column_of(const spmm_shape *s, const worker *w, int slot)
{
    return w->column + slot * PIECE * s->lanes;
}

ALWAYS_INLINE slice load_slice(const spmm_shape *s, const worker *w, idx row)
{
    const int64_t offset = row * s->b_row_stride;
    slice x;
    UNROLL
    for (int slot = 0; slot < SLOTS; slot++) {
#if PACKED
        const pack v = load_pack(w->b[slot] + offset);
        UNROLL
        for (int h = 0; h < PIECE; h++)
            x.at[slot * PIECE + h] = v.at[h];
#else
        x.at[slot] = w->b[slot][offset];
#endif
    }
    return x;
}

ALWAYS_INLINE void add_product(slice *sum, scalar a, const slice *x)
{
    UNROLL
    for (int h = 0; h < HELD; h++)
        sum->at[h] = mul_add(a, x->at[h], sum->at[h]);
}

ALWAYS_INLINE void store_row(const spmm_shape *s, const worker *w, int row, const slice *sum)
{
    GLOBAL scalar *c = w->c + row * s->c_row_stride;
    UNROLL
    for (int slot = 0; slot < SLOTS; slot++) {
        const int64_t column = column_of(s, w, slot);
        if (column >= s->columns)
            continue;
        pack v;
        UNROLL
        for (int h = 0; h < PIECE; h++)
            v.at[h] = blend(w->alpha, conj_if(s->conjugate_b, sum->at[slot * PIECE + h]), w->beta,
                            c + (column + h) * s->c_col_stride);
        if (PACKED && s->c_is_packed) {
            store_pack_streaming(c + column, v);
        } else {
            UNROLL
            for (int h = 0; h < PIECE; h++)
                c[(column + h) * s->c_col_stride] = v.at[h];
        }
    }
}

ALWAYS_INLINE void multiply_rows(const spmm_shape *s, const worker *w, const tile *a)
{
    for (int row = w->group; row < a->rows && w->group < w->groups; row += w->groups) {
        const int end = is_zero(w->alpha) ? 0 : a->starts[row + 1];
        slice sum = zero_slice();
        NO_UNROLL
        for (int k = a->starts[row]; k < end; k += IN_FLIGHT) {
            slice x[IN_FLIGHT];
            UNROLL
            for (int u = 0; u < IN_FLIGHT; u++)
                if (k + u < end)
                    x[u] = load_slice(s, w, a->columns[k + u]);
            UNROLL
            for (int u = 0; u < IN_FLIGHT; u++)
                if (k + u < end)
                    add_product(&sum, a->values[k + u], &x[u]);
        }
        store_row(s, w, row, &sum);
    }
}

/* The row reached after this many steps, each of which is an entry or the end of a row. */
ALWAYS_INLINE int row_after(const tile *a, int steps)
{
    int row = 0;
    for (int count = a->rows + 1; count > 1; count -= count / 2)
        row += a->starts[row + count / 2] + row + count / 2 <= steps ? count / 2 : 0;
    return row;
}

/* One group's way through a tile. Its first row may have begun in earlier groups, so that sum is kept back.
 */
typedef struct walk {
    slice sum, first_sum;
    int first_row, row, row_end;
} walk;

ALWAYS_INLINE void end_row(const spmm_shape *s, const worker *w, const tile *a, walk *at)
{
    if (at->row == at->first_row)
        at->first_sum = at->sum;
    else
        store_row(s, w, at->row, &at->sum);
    at->sum = zero_slice();
    at->row_end = a->starts[++at->row + 1];
}

ALWAYS_INLINE walk take_steps(const spmm_shape *s, const worker *w, const tile *a, int from, int to)
{
    const int last_row = row_after(a, to), end = is_zero(w->alpha) ? 0 : to - last_row;
    walk at;
    at.sum = at.first_sum = zero_slice();
    at.first_row = at.row = row_after(a, from);
    at.row_end = a->starts[at.row + 1];
    NO_UNROLL
    for (int k = from - at.row; k < end; k += IN_FLIGHT) {
        slice x[IN_FLIGHT];
        UNROLL
        for (int u = 0; u < IN_FLIGHT; u++)
            if (k + u < end)
                x[u] = load_slice(s, w, a->columns[k + u]);
        UNROLL
        for (int u = 0; u < IN_FLIGHT; u++)
            if (k + u < end) {
                NO_UNROLL
                while (k + u == at.row_end)
                    end_row(s, w, a, &at);
                add_product(&at.sum, a->values[k + u], &x[u]);
            }
    }
    NO_UNROLL
    while (at.row < last_row)
        end_row(s, w, a, &at);
    return at;
}

/* Adds what the groups from `first` to the one before this left unfinished. */
ALWAYS_INLINE void add_leftovers(const spmm_shape *s, const worker *w, LOCAL const scalar *leftovers,
                                 int first, slice *sum)
{
    for (int back = w->group - first; back > 0; back--) {
        UNROLL
        for (int h = 0; h < HELD; h++)
            sum->at[h] = add(sum->at[h], leftovers[h * block_size() + thread_id() - back * s->lanes]);
    }
}

/* `carry`, unless null, gets the tile's part of the row that goes on in the next one. */
ALWAYS_INLINE void multiply_stretches(const spmm_shape *s, const worker *w, const tile *a,
                                      GLOBAL scalar *carry)
{
    /* An odd share spreads the groups over the banks of shared memory. */
    const int steps = a->rows + a->entries, share = divide_up(steps, w->groups) | 1;
    walk at = take_steps(s, w, a, min_of(w->group * share, steps), min_of((w->group + 1) * share, steps));
    const int first_group = (a->starts[at.first_row] + at.first_row) / share;
    const int carry_group = (a->starts[a->rows] + a->rows) / share;

    LOCAL scalar *leftovers = a->values;
    block_sync();
    UNROLL
    for (int h = 0; h < HELD; h++)
        leftovers[h * block_size() + thread_id()] = at.sum.at[h];
    block_sync();
    if (at.row > at.first_row) {
        add_leftovers(s, w, leftovers, first_group, &at.first_sum);
        store_row(s, w, at.first_row, &at.first_sum);
    }
    if (carry && w->group == w->groups - 1) {
        add_leftovers(s, w, leftovers, carry_group, &at.sum);
        UNROLL
        for (int h = 0; h < HELD; h++)
            if (column_of(s, w, h / PIECE) < s->columns)
                carry[column_of(s, w, h / PIECE) + h % PIECE] = conj_if(s->conjugate_b, at.sum.at[h]);
    }
}

ALWAYS_INLINE void stage(const spmm_shape *s, const tile *a, GLOBAL const idx *RESTRICT offsets, idx origin,
                         GLOBAL const idx *RESTRICT columns, GLOBAL const scalar *RESTRICT values)
{
    UNROLL_BY(4)
    for (int k = thread_id(); k < a->entries; k += block_size()) {
        a->columns[k] = load_streaming(columns + k) - s->base;
        a->values[k] = conj_if(s->conjugate_a != s->conjugate_b, load_streaming(values + k));
    }
    NO_UNROLL
    for (int row = thread_id(); row <= a->rows + 1; row += block_size())
        a->starts[row] = row > a->rows ? a->entries : (int)max_of(offsets[row] - origin, 0);
}

/* `cuts` holds the row and the entry at which each tile starts, and `carries` a row of c for each tile. */
KERNEL(256)
void multiply_tiles(team t, spmm_shape s, GLOBAL const idx *RESTRICT cuts, GLOBAL const idx *RESTRICT offsets,
                    GLOBAL const idx *RESTRICT columns, GLOBAL const scalar *RESTRICT values, FACTOR(alpha),
                    GLOBAL const scalar *RESTRICT b, FACTOR(beta), GLOBAL scalar *RESTRICT c,
                    GLOBAL scalar *RESTRICT carries)
{
    const uint32_t block = (uint32_t)block_id(), inner = (uint32_t)(s.panel_major ? s.tiles : s.panels);
    const int64_t number = s.panel_major ? block % inner : block / inner;
    const int64_t panel = s.panel_major ? block / inner : block % inner;
    const idx row = cuts[2 * number], entry = cuts[2 * number + 1];
    tile a;
    a.rows = (int)(cuts[2 * number + 2] - row);
    a.entries = (int)(cuts[2 * number + 3] - entry);
    a.values = (LOCAL scalar *)dynamic_shared(t);
    a.columns = (LOCAL idx *)(a.values + s.capacity);
    a.starts = (LOCAL uint16_t *)(a.columns + s.capacity);

    worker w;
    w.group = thread_id() / s.lanes;
    w.groups = block_size() / s.lanes;
    w.column = (panel * s.lanes * SLOTS + thread_id() % s.lanes) * PIECE;
    UNROLL
    for (int slot = 0; slot < SLOTS; slot++)
        w.b[slot] = b + (column_of(&s, &w, slot) < s.columns ? column_of(&s, &w, slot) : 0) * s.b_col_stride;
    w.c = c + row * s.c_row_stride;
    w.alpha = FACTOR_VALUE(alpha);
    w.beta = FACTOR_VALUE(beta);

    stage(&s, &a, offsets + row, entry + s.base, columns + entry, values + entry);
    block_sync();
#if EVEN
    multiply_rows(&s, &w, &a);
#else
    multiply_stretches(&s, &w, &a, a.starts[a.rows] < a.entries ? carries + number * s.columns : 0);
#endif
}
