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

/* Keeps a loop scalar. Compilers would use gathers and scatters, which are slower. */
static inline int64_t opaque(int64_t x)
{
    __asm__("" : "+r"(x));
    return x;
}

/* Starts to fetch the spans of a's entries a little after position n. */
ALWAYS_INLINE void prefetch_span(const factors *f, int64_t n)
{
    enum { NEAR = 8, FAR = 2 * NEAR, LINE = 64 / sizeof(scalar) };
    const idx *columns = f->a.columns, *offsets = f->b.offsets;
    if (!f->prefetches || n + FAR >= f->a.entries)
        return;
    const int64_t at = offsets[columns[n + NEAR] - f->a.base];
    __builtin_prefetch(offsets + columns[n + FAR]);
    __builtin_prefetch((const idx *)f->b.columns + at);
    for (int line = 0; f->has_values && line < 3; line++)
        __builtin_prefetch((const scalar *)f->b.values + at + line * LINE);
}

#if IS_COMPLEX
/* Both parts in one register, which compilers do not find for a struct. */
typedef real parts __attribute__((vector_size(sizeof(scalar)), aligned(sizeof(real)), may_alias));

ALWAYS_INLINE parts plus_product(const scalar *sum, scalar weight, const scalar *value)
{
    const parts x = *(const parts *)value;
    return *(const parts *)sum + (weight.re * x + (parts){-weight.im, weight.im} * (parts){x[1], x[0]});
}
#else
typedef real parts;

ALWAYS_INLINE parts plus_product(const scalar *sum, scalar weight, const scalar *value)
{
    return *sum + weight * *value;
}
#endif

ALWAYS_INLINE void add_term_to_line(span s, int64_t p, scalar *line, int64_t stride)
{
    scalar *sum = line + opaque(s.columns[p]) * stride;
    *(parts *)sum = plus_product(sum, s.weight, &s.values[p]);
}

/* line[column * stride] += the span, by fours unless spans are too narrow to repay a second loop. */
ALWAYS_INLINE void add_to_line(span s, scalar *line, int64_t stride, bool is_narrow)
{
    int64_t p = 0;
    line -= s.base * stride;
    __asm__("" : "+r"(line)); /* Compilers would take the base from each column. */
    for (; !is_narrow && p + 4 <= s.length; p += 4) {
#pragma GCC unroll 4
        for (int u = 0; u < 4; u++)
            add_term_to_line(s, p + u, line, stride);
    }
    for (; p < s.length; p++)
        add_term_to_line(s, p, line, stride);
}

ALWAYS_INLINE void add_spans_of_b(const factors *f, span_list list, scalar *line, bool is_narrow)
{
    const idx *a_columns = f->a.columns, *offsets = (const idx *)f->b.offsets - f->a.base;
    const idx *columns = (const idx *)f->b.columns - f->b.base;
    const scalar *a_values = f->a.values, *values = (const scalar *)f->b.values - f->b.base, alpha = f->alpha;
    const int64_t base = f->b.base;
    const bool prefetches = f->prefetches && !is_narrow;
    for (int64_t n = list.begin; n < list.addend; n++) {
        const int64_t at = offsets[a_columns[n]], length = offsets[a_columns[n] + 1] - at;
        if (prefetches)
            prefetch_span(f, n);
        add_to_line((span){columns + at, values + at, length, base, scaled(alpha, a_values[n])}, line, 1,
                    is_narrow);
    }
}

/* line[column] += a whole row. With no keys to find, this beats listing the products. */
ALWAYS_INLINE void add_row_to_line(const factors *f, int64_t row, scalar *line)
{
    const span_list list = spans_of(f, row);
    if (f->is_narrow)
        add_spans_of_b(f, list, line, true);
    else
        add_spans_of_b(f, list, line, false);
    if (list.addend < list.end)
        add_to_line(span_at(f, &list, list.addend), line, 1, true);
}

#endif
