/* Runs: rows of a product that each have the pattern of the row above, as it is or shifted by one column. The
 * first come from several unknowns at a node, and the second from stencils. */
#ifndef CPU_KERNELS_SPGEMM_RUNS_H
#define CPU_KERNELS_SPGEMM_RUNS_H

#include "cpu/kernels/spgemm_listing.h"

enum {
    RUN_HEIGHT = 4, /* Rows that are summed at once. Fewer shifts do not repay their search. */
    LONGEST_RUN = 512
};

/* The `count` rows after some row each have the columns of the one before, plus `shift`. */
typedef struct run {
    int64_t count, shift;
} run;

/* Cuts a run to what holds in m after `row`. */
static int64_t repeats_in(const csr *m, int64_t row, run r)
{
    const idx *offsets = (const idx *)m->offsets + row, length = offsets[1] - offsets[0],
              shift = (idx)r.shift;
    const idx *columns = (const idx *)m->columns + (offsets[0] - m->base);
    const int64_t limit = min_of(r.count, m->rows - 1 - row);
    if (limit < 1 || offsets[2] - offsets[1] != length || (length && columns[length] - columns[0] != shift))
        return 0;
    const int64_t count = matching_indices(offsets + 1, 1, limit, length);
    const int64_t matching = matching_indices(columns, length, count * length, shift);
    return length && matching < count * length ? matching / length : count;
}

static run long_run_from(const factors *f, int64_t row, run r)
{
    const range at = positions_of(&f->a, row);
    const int64_t shortest = r.shift ? RUN_HEIGHT : 1;
    /* The first span is looked at first, so that a's runs are not followed far where b has none. */
    if (r.shift)
        r.count = repeats_in(&f->b, ((const idx *)f->a.columns)[at.begin] - f->a.base, r);
    if (r.count < shortest)
        return (run){0, 0};
    r.count = repeats_in(&f->a, row, r);
    if (f->d.entries)
        r.count = repeats_in(&f->d, row, r);
    for (int64_t p = at.begin + 1; r.shift && p < at.end && r.count >= shortest; p++)
        r.count = repeats_in(&f->b, ((const idx *)f->a.columns)[p] - f->a.base, r);
    return r.count >= shortest ? r : (run){0, 0};
}

/* The run that starts at `row` and ends before `end`. Most rows are ruled out by one branch. */
static inline run run_from(const factors *f, int64_t row, int64_t end)
{
    const range at = positions_of(&f->a, row);
    const idx *columns = f->a.columns;
    const int64_t length = at.end - at.begin;
    if (row + 1 == end || !length || at.end + length > f->a.entries)
        return (run){0, 0};
    const int64_t shift = columns[at.end] - columns[at.begin], last = at.end - 1;
    if (((uint64_t)shift > 1) | (columns[last + length] - columns[last] != shift) |
        (positions_of(&f->a, row + 1).end != at.end + length))
        return (run){0, 0};
    return long_run_from(f, row, (run){min_of(end - row - 1, LONGEST_RUN), shift});
}

/* ---- Values. make_recipe reads the run's first row, and fails if that has too many products or its keys
 * lack one. follow_recipe then sums RUN_HEIGHT rows of the run, from its row number `first` on. ---- */

enum {
    MOST_RUN_SPANS = 128,
    MOST_RUN_KEYS = 3072 / sizeof(scalar),
    MOST_STEPS = 1024,
    ROWS_AHEAD = 4 * RUN_HEIGHT
};

/* A row's columns are origin + keys[k], and places[keys[k]] is k. */
typedef struct key_places {
    const int32_t *keys, *places;
    int count;
    int64_t origin;
} key_places;

/* -1 if the row lacks the column. */
static inline int place_of(const key_places *row, int64_t column)
{
    const int64_t key = column - row->origin;
    const uint32_t k = key >= 0 && key <= row->keys[row->count - 1] ? (uint32_t)row->places[key] : UINT32_MAX;
    return k < (uint32_t)row->count && row->keys[k] == key ? (int)k : -1;
}

/* How far the values of a row's n-th span lie from those of the next row's. */
static inline int32_t stride_in(run r, const span_list *list, int n, const span *s)
{
    return r.shift || list->begin + n >= list->addend ? (int32_t)s->length : 0;
}

/* The weights of the spans of RUN_HEIGHT rows. */
ALWAYS_INLINE void list_weights(const factors *f, int64_t row,
                                scalar weights[RUN_HEIGHT][MOST_RUN_SPANS + LANES])
{
    const range at = positions_of(&f->a, row);
    const int64_t length = at.end - at.begin;
    for (int h = 0; h < RUN_HEIGHT; h++) {
        const scalar *from = (const scalar *)f->a.values + at.begin + h * length;
        for (int64_t n = 0; n < length; n += LANES)
            vec_store(&weights[h][n],
                      vec_scaled(f->alpha, vec_load_first(from + n, min_of(length - n, LANES))));
        weights[h][length] = f->beta;
    }
}

#if VEC_BYTES == 64

/* Some values of a span, spread over one vector of the result. Those of the next row lie `stride` further. */
typedef struct run_step {
    const scalar *values;
    int32_t stride;
    uint16_t span, reals;
} run_step;

/* Vector v of a row is the sum of the steps before ends[v]. */
typedef struct run_recipe {
    int vectors, ends[MOST_RUN_KEYS / LANES];
    run_step steps[MOST_STEPS];
} run_recipe;

static bool make_recipe(const factors *f, int64_t row, run r, const key_places *known, run_recipe *recipe)
{
    const span_list list = spans_of(f, row);
    const int spans = (int)(list.end - list.begin);
    uint16_t lanes[MOST_RUN_KEYS / LANES][MOST_RUN_SPANS];
    run_step next[MOST_RUN_SPANS];
    recipe->vectors = (int)divide_up(known->count, LANES);
    for (int v = 0; v < recipe->vectors; v++)
        memset(lanes[v], 0, round_up(spans, 32) * sizeof **lanes);
    for (int n = 0; n < spans; n++) {
        const span s = span_at(f, &list, list.begin + n);
        next[n] = (run_step){s.values, stride_in(r, &list, n, &s), (uint16_t)n, 0};
        for (int64_t p = 0; p < s.length; p++) {
            const int k = place_of(known, s.columns[p] - s.base);
            if (k < 0)
                return false;
            lanes[k / LANES][n] |= 1U << k % LANES;
        }
    }
    int steps = 0;
    for (int v = 0; v < recipe->vectors; v++) {
        if (steps + spans > MOST_STEPS)
            return false;
        for (int first = 0; first < spans; first += 32) {
            const __m512i some = _mm512_loadu_si512(&lanes[v][first]);
            for (uint32_t used = _mm512_test_epi16_mask(some, some); used; used &= used - 1) {
                const int n = first + __builtin_ctz(used);
                recipe->steps[steps] = next[n];
                recipe->steps[steps++].reals = (uint16_t)reals_of_lanes(lanes[v][n]);
                next[n].values += __builtin_popcount(lanes[v][n]);
            }
        }
        recipe->ends[v] = steps;
    }
    return true;
}

static void follow_recipe(const factors *f, int64_t row, int64_t first, const run_recipe *recipe, int count,
                          scalar *values)
{
    scalar weights[RUN_HEIGHT][MOST_RUN_SPANS + LANES];
    list_weights(f, row + first, weights);
    const run_step *step = recipe->steps;
    for (int v = 0; v < recipe->vectors; v++) {
        vec sums[RUN_HEIGHT] = {0};
        for (; step < recipe->steps + recipe->ends[v]; step++) {
#pragma GCC unroll 4
            for (int h = 0; h < RUN_HEIGHT; h++) {
                const vec weight = vec_of(weights[h][step->span]);
                const scalar *from = step->values + (first + h) * step->stride;
                const vec sum = vec_mul_add(
                    weight, INTRINSIC(_mm512_mask_expandloadu)(weight, step->reals, from), sums[h]);
                sums[h] = INTRINSIC(_mm512_mask_mov)(sums[h], step->reals, sum);
            }
        }
#pragma GCC unroll 4
        for (int h = 0; h < RUN_HEIGHT; h++)
            vec_store_first(values + (first + h) * count + v * LANES, sums[h],
                            min_of(count - v * LANES, LANES));
    }
}

#else

/* The values of a span. Those of the next row lie `stride` further. */
typedef struct run_span {
    const scalar *values;
    int32_t length, stride;
} run_span;

/* Where in its row each product goes, span by span. */
typedef struct run_recipe {
    int spans;
    run_span each[MOST_RUN_SPANS];
    uint16_t places[MOST_STEPS * 4];
} run_recipe;

static bool make_recipe(const factors *f, int64_t row, run r, const key_places *known, run_recipe *recipe)
{
    const span_list list = spans_of(f, row);
    int products = 0;
    recipe->spans = (int)(list.end - list.begin);
    for (int n = 0; n < recipe->spans; n++) {
        const span s = span_at(f, &list, list.begin + n);
        if (s.length > COUNT_OF(recipe->places) - products)
            return false;
        recipe->each[n] = (run_span){s.values, (int32_t)s.length, stride_in(r, &list, n, &s)};
        for (int64_t p = 0; p < s.length; p++) {
            const int k = place_of(known, s.columns[p] - s.base);
            if (k < 0)
                return false;
            recipe->places[products++] = (uint16_t)k;
        }
    }
    return true;
}

static void follow_recipe(const factors *f, int64_t row, int64_t first, const run_recipe *recipe, int count,
                          scalar *values)
{
    scalar weights[RUN_HEIGHT][MOST_RUN_SPANS + LANES], *restrict sums = values + first * count;
    list_weights(f, row + first, weights);
    memset(sums, 0, RUN_HEIGHT * count * sizeof *sums);
    const uint16_t *place = recipe->places;
    for (int n = 0; n < recipe->spans; n++) {
        const run_span s = recipe->each[n];
        const scalar *from = s.values + first * s.stride;
        scalar weight[RUN_HEIGHT];
        for (int h = 0; h < RUN_HEIGHT; h++)
            weight[h] = weights[h][n];
#pragma GCC unroll 1
        for (int64_t p = 0; p < s.length; p++, place++) {
            scalar *sum = sums + opaque(*place);
#pragma GCC unroll 4
            for (int64_t h = 0; h < RUN_HEIGHT; h++)
                sum[h * count] = mul_add(weight[h], from[p + h * s.stride], sum[h * count]);
        }
    }
}

#endif

ALWAYS_INLINE void prefetch_scalars(const scalar *from, int64_t count)
{
    for (int64_t k = 0; k < count; k += 64 / sizeof(scalar))
        __builtin_prefetch(from + k);
}

/* The streams that RUN_HEIGHT rows do not share with earlier ones: a, the last span, and the result. The
 * hardware does not follow them through masked accesses. */
ALWAYS_INLINE void prefetch_rows(const factors *f, int64_t row, const scalar *values, int64_t count)
{
    const span_list list = spans_of(f, row);
    if (list.begin == list.addend)
        return;
    const span last = span_at(f, &list, list.addend - 1);
    prefetch_scalars((const scalar *)f->a.values + list.begin, RUN_HEIGHT * (list.addend - list.begin));
    prefetch_scalars(last.values, RUN_HEIGHT * min_of(last.length, count));
    prefetch_scalars(values, RUN_HEIGHT * count);
}

/* Writes the values of the rows after `row`, whose own start at `values` and have the columns origin + key.
 * It may use the keys' array, which has room for a window. False if this way does not suit the run. */
static bool sum_run(const factors *f, int64_t row, run r, int32_t *keys, int64_t count, int64_t origin,
                    scalar *values)
{
    const span_list list = spans_of(f, row);
    if (r.count < 2 * RUN_HEIGHT || count > MOST_RUN_KEYS || list.end - list.begin > MOST_RUN_SPANS)
        return false;
    int32_t own_keys[MOST_RUN_KEYS];
    run_recipe recipe;
    memcpy(own_keys, keys, count * sizeof *keys);
    for (int k = 0; k < count; k++)
        keys[own_keys[k]] = k;
    const bool suits = make_recipe(f, row, r, &(key_places){own_keys, keys, (int)count, origin}, &recipe);
    memcpy(keys, own_keys, count * sizeof *keys);
    for (int64_t first = 1; suits && first <= r.count; first += RUN_HEIGHT) {
        if (f->prefetches)
            prefetch_rows(f, min_of(row + first + ROWS_AHEAD, f->a.rows - 1),
                          values + (first + ROWS_AHEAD) * count, count);
        follow_recipe(f, row, min_of(first, r.count + 1 - RUN_HEIGHT), &recipe, (int)count, values);
    }
    return suits;
}

#endif
