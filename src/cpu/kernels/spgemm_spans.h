/* A row of alpha a b + beta d as a sum of spans: sorted rows of b, and last one of d, each with a weight. */
#ifndef CPU_KERNELS_SPGEMM_SPANS_H
#define CPU_KERNELS_SPGEMM_SPANS_H

#include "cpu/kernels/scalar.h"
#include "cpu/spgemm.h"

enum { PREFETCHED_FROM = 100000 }; /* Entries of b. */

typedef struct span {
    const idx *columns;
    const scalar *values; /* Null if only the pattern is wanted. */
    int64_t length, base;
    scalar weight;
} span;

/* A copy of the terms in a kernel's own frame, which no store to an array can change. */
typedef struct factors {
    csr a, b, d;
    scalar alpha, beta;
    bool has_values;
    bool joins;       /* Spans with equal columns are common. */
    bool prefetches;  /* b outgrows the nearer caches. */
    bool is_narrow;   /* Values are wanted, and few spans pass 8 entries. */
    bool lists_twice; /* Spans often need a second vector of keys, so taking it always saves a branch. */
} factors;

static inline factors factors_of(const terms *t, bool has_values)
{
    return (factors){t->a,
                     t->b,
                     t->d,
                     scalar_of(t->alpha),
                     scalar_of(t->beta),
                     has_values,
                     false,
                     t->b.entries > PREFETCHED_FROM,
                     has_values && (t->b.entries < NARROW_MEAN * t->b.rows),
                     t->b.entries > 12 * t->b.rows};
}

static inline range positions_of(const csr *m, int64_t row)
{
    const idx *offsets = m->offsets;
    return (range){offsets[row] - m->base, offsets[row + 1] - m->base};
}

static inline span span_of_row(const csr *m, int64_t row, bool has_values, scalar weight)
{
    const range at = positions_of(m, row);
    return (span){(const idx *)m->columns + at.begin,
                  has_values ? (const scalar *)m->values + at.begin : NULL, at.end - at.begin, m->base,
                  weight};
}

/* A row's spans are numbered from `begin` to `end`. Before `addend`, that is a position in a. */
typedef struct span_list {
    int64_t row, begin, addend, end;
} span_list;

static inline span_list spans_of(const factors *f, int64_t row)
{
    const range at = positions_of(&f->a, row);
    return (span_list){row, at.begin, at.end, at.end + (f->d.entries > 0)};
}

ALWAYS_INLINE span span_at(const factors *f, const span_list *list, int64_t number)
{
    if (__builtin_expect(number >= list->addend, 0))
        return span_of_row(&f->d, list->row, f->has_values, f->beta);
    const scalar weight = f->has_values ? scaled(f->alpha, ((const scalar *)f->a.values)[number]) : ZERO;
    return span_of_row(&f->b, ((const idx *)f->a.columns)[number] - f->a.base, f->has_values, weight);
}

static inline void advance(span *s, int64_t count)
{
    s->columns += count;
    s->length -= count;
    if (s->values)
        s->values += count;
}

/* The part of a span within these columns. */
static inline span clipped(span s, range columns)
{
    const index_array sorted = {(void *)s.columns, INDEX_BITS == 64, (int)s.base};
    const int64_t skipped = first_at_least(sorted, (range){0, s.length}, columns.begin);
    s.length = first_at_least(sorted, (range){skipped, s.length}, columns.end);
    advance(&s, skipped);
    return s;
}

#endif
