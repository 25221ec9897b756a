/* How the threads of a sparse times dense kernel share a row of c. Its columns are cut into panels, and some
 * lanes lie across each. A lane holds SLOTS pieces, which are one element or one pack, as FIT says. */
#ifndef SPMM_SLICES_H
#define SPMM_SLICES_H

#include "dialect.h"
#include "spmm_shape.h"

enum {
    PIECE = FIT == BY_ELEMENTS ? 1 : PACK,
    HELD = SLOTS * PIECE,
    IN_FLIGHT =
        HELD * sizeof(scalar) > 16 ? 2 : 4 /* Rows of b that a thread loads before it uses the first. */
};

typedef struct slice {
    scalar at[HELD];
} slice;

typedef struct worker {
    GLOBAL const scalar *b[SLOTS]; /* A slot past the last column reads the first, and stores nothing. */
    GLOBAL scalar *c;
    int64_t column;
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

ALWAYS_INLINE int lanes_of(const spmm_shape *s)
{
    return FIT == EXACTLY && SLOTS > 1 ? EXACT_LANES : s->lanes;
}

ALWAYS_INLINE int64_t column_of(const spmm_shape *s, const worker *w, int slot)
{
    return w->column + slot * PIECE * lanes_of(s);
}

ALWAYS_INLINE bool has_slot(const spmm_shape *s, const worker *w, int slot)
{
    return FIT == EXACTLY || column_of(s, w, slot) < s->columns;
}

ALWAYS_INLINE worker make_worker(const spmm_shape *s, int64_t panel, int lane, GLOBAL const scalar *b,
                                 GLOBAL scalar *c, scalar alpha, scalar beta)
{
    worker w;
    w.column = (panel * lanes_of(s) * SLOTS + lane) * PIECE;
    UNROLL
    for (int slot = 0; slot < SLOTS; slot++)
        w.b[slot] = b + (has_slot(s, &w, slot) ? column_of(s, &w, slot) : 0) *
                            (FIT == BY_ELEMENTS ? s->b_col_stride : 1);
    w.c = c;
    w.alpha = alpha;
    w.beta = beta;
    return w;
}

/* `row` is a stored column of a, base included. */
ALWAYS_INLINE slice load_slice(const spmm_shape *s, const worker *w, idx row)
{
    const int64_t offset =
        (int64_t)(row - s->base) * (FIT == EXACTLY ? (int)s->b_row_stride : s->b_row_stride);
    slice x;
    UNROLL
    for (int slot = 0; slot < SLOTS; slot++) {
#if FIT == BY_ELEMENTS
        x.at[slot] = w->b[slot][offset];
#else
        const pack v =
            load_pack(FIT == EXACTLY ? w->b[0] + offset + slot * PIECE * EXACT_LANES : w->b[slot] + offset);
        UNROLL
        for (int h = 0; h < PIECE; h++)
            x.at[slot * PIECE + h] = v.at[h];
#endif
    }
    return x;
}

/* Loads under a branch would be issued one at a time. So a thread past the end of its entries loads the last
 * again, and only its sum is conditional. Sums are of a b, or of its conjugate if b is conjugated. */
ALWAYS_INLINE void add_product(const spmm_shape *s, slice *sum, bool counts, scalar a, const slice *x)
{
    UNROLL
    for (int h = 0; h < HELD; h++) {
        const scalar more = mul_add(conj_if(s->conjugate_a != s->conjugate_b, a), x->at[h], sum->at[h]);
        sum->at[h] = counts ? more : sum->at[h];
    }
}

ALWAYS_INLINE void store_row(const spmm_shape *s, const worker *w, int64_t row, const slice *sum)
{
    GLOBAL scalar *c = w->c + row * s->c_row_stride;
    const int64_t across = FIT == EXACTLY ? 1 : s->c_col_stride;
    UNROLL
    for (int slot = 0; slot < SLOTS; slot++) {
        GLOBAL scalar *to = c + column_of(s, w, slot) * across;
        if (!has_slot(s, w, slot))
            continue;
        pack v;
        UNROLL
        for (int h = 0; h < PIECE; h++)
            v.at[h] =
                blend(w->alpha, conj_if(s->conjugate_b, sum->at[slot * PIECE + h]), w->beta, to + h * across);
        if (FIT == EXACTLY || (FIT == BY_PACKS && s->c_is_packed)) {
            store_pack_streaming(to, v);
        } else {
            UNROLL
            for (int h = 0; h < PIECE; h++)
                to[h * across] = v.at[h];
        }
    }
}

#endif
