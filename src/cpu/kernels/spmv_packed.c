/* y = alpha a x + beta y from the packed layout, which spmv_packed.h describes.
 *
 * Compiled per: type, isa. */
#include "cpu/kernels/spmv_packed.h"

#include "cpu/kernels/spmv_present.h"

enum {
    WIDTH = LINE_BYTES / sizeof(scalar),
    LINE_VECS = WIDTH / LANES,
    PIECE = DIAGONAL_LINES * WIDTH,
    PIECE_VECS = PIECE / LANES,
    MAY_HAVE_FLOATS = REAL_BITS == 64,
    /* The vectors of a piece whose sums fit the registers at once. */
    PART_VECS =
        PIECE_VECS < VEC_REGISTERS / 2 / REALS_PER_SCALAR ? PIECE_VECS : VEC_REGISTERS / 2 / REALS_PER_SCALAR
};

/* Packed values. Whether they are floats is a constant in every loop. */
typedef struct stream {
    const char *at;
    bool has_floats;
} stream;

ALWAYS_INLINE stream after(stream s, int64_t count)
{
    return (stream){s.at + count * ((int64_t)sizeof(scalar) >> s.has_floats), s.has_floats};
}

ALWAYS_INLINE scalar scalar_at(stream s, int64_t k)
{
    float parts[2] = {0};
    if (!s.has_floats)
        return ((const scalar *)s.at)[k];
    memcpy(parts, after(s, k).at, REALS_PER_SCALAR * sizeof *parts);
    return make_scalar(parts[0], parts[1]);
}

ALWAYS_INLINE vec vec_at(stream s, int64_t k)
{
    return in_register(s.has_floats ? vec_load_floats(after(s, k).at) : vec_load(after(s, k).at));
}

ALWAYS_INLINE void ask_ahead(stream s, int64_t k)
{
    __builtin_prefetch(after(s, k).at + AHEAD * sizeof(scalar));
}

ALWAYS_INLINE void sum_slice(const uint16_t *columns, int words, stream values, int64_t steps, int height,
                             bool is_straight, bool fetches, const scalar *x, scalar *sums)
{
    lane_sums sum[MAX_HEIGHT * LINE_VECS] = {0};
    for (; steps > 0; steps--, columns += words * WIDTH, values = after(values, height * WIDTH)) {
#pragma GCC unroll 4
        for (int h = 0; h < height && fetches; h += 1 + values.has_floats)
            ask_ahead(values, h * WIDTH);
        if (fetches)
            __builtin_prefetch(columns + words * AHEAD);
#pragma GCC unroll 4
        for (int n = 0; n < LINE_VECS; n++) {
            const vec gathered = is_straight ? vec_load(x + columns[0] + n * LANES)
                                             : vec_gather(x, columns + n * words * LANES, 2 * words);
#pragma GCC unroll 4
            for (int h = 0, at = n; h < height; h++, at += LINE_VECS)
                sum[at] = add_present(vec_at(values, at * LANES), gathered, sum[at]);
        }
    }
#pragma GCC unroll 16
    for (int at = 0; at < height * LINE_VECS; at++)
        vec_store(sums + at * LANES, total_of(sum[at]));
}

ALWAYS_INLINE scalar sum_long_row(const uint16_t *columns, stream values, int64_t slots, const scalar *x)
{
    lane_sums even = {0}, odd = {0};
    for (int64_t k = 0; k < slots; k += LANES) {
        ask_ahead(values, k);
        const vec gathered = vec_gather(x, columns + 2 * k, 4);
        const lane_sums sum = add_present(vec_at(values, k), gathered, even);
        even = odd;
        odd = sum;
    }
    return vec_sum(total_of(even) + total_of(odd));
}

/* The busy chunks of x of the next window. Slices gather in no order that the processor could foresee. */
typedef struct chunk_walk {
    const uint64_t *words;
    const scalar *x;
    uint64_t left;
    int word;
} chunk_walk;

static inline void prefetch_chunk(chunk_walk *c)
{
    while (!c->left && c->word + 1 < CHUNK_WORDS)
        c->left = c->words[++c->word];
    if (!c->left)
        return;
    const scalar *chunk = c->x + (c->word * 64 + __builtin_ctzll(c->left)) * CHUNK_COLUMNS;
    for (int k = 0; k < CHUNK_COLUMNS; k += WIDTH)
        __builtin_prefetch(chunk + k, 0, 2);
    c->left &= c->left - 1;
}

/* Slices are bound by their loads, so they prefetch only what is not in the cache. */
ALWAYS_INLINE void sum_slices_as(const packed *p, const window *w, int words, stream values, bool fetches,
                                 const scalar *x, scalar *sums)
{
    const uint16_t *columns = p->columns + w->first_column;
    const scalar *near = rebased(x, -w->origin, sizeof *x);
    chunk_walk next = {p->busy_chunks ? p->busy_chunks + (w + 1 - p->windows) * CHUNK_WORDS : NULL,
                       x + w[1].origin, 0, p->busy_chunks ? -1 : CHUNK_WORDS};
    sums[0] = ZERO;
    sums += WIDTH;
    for (const slice *s = p->slices + w->first_slice, *end = s + w->slice_count; s < end; s++) {
        const int64_t steps = s->steps, height = s->height;
        for (int64_t n = 0; fetches && n <= steps * height / 16; n++)
            prefetch_chunk(&next);
        if (words == 1 && s->is_straight)
            sum_slice(columns, words, values, steps, 1, true, fetches, near, sums);
        else if (height == 1)
            sum_slice(columns, words, values, steps, 1, false, fetches, near, sums);
        else if (height == 2)
            sum_slice(columns, words, values, steps, 2, false, fetches, near, sums);
        else if (height == 3)
            sum_slice(columns, words, values, steps, 3, false, fetches, near, sums);
        else if (height == 4)
            sum_slice(columns, words, values, steps, 4, false, fetches, near, sums);
        else
            *sums = sum_long_row(columns, values, steps * WIDTH, x);
        sums += max_of(height * WIDTH, 1);
        values = after(values, steps * WIDTH * max_of(height, 1));
        columns += steps * WIDTH * (height ? words : 2);
    }
}

ALWAYS_INLINE void sum_slices_of(const packed *p, const window *w, stream values, const scalar *x,
                                 scalar *sums)
{
    if (column_words(w) == 2)
        sum_slices_as(p, w, 2, values, p->is_uncached, x, sums);
    else if (p->is_uncached)
        sum_slices_as(p, w, 1, values, true, x, sums);
    else
        sum_slices_as(p, w, 1, values, false, x, sums);
}

__attribute__((noinline)) static void sum_slices(const packed *p, const window *w, stream values,
                                                 const scalar *x, scalar *sums)
{
    if (MAY_HAVE_FLOATS && values.has_floats)
        sum_slices_of(p, w, (stream){values.at, true}, x, sums);
    else
        sum_slices_of(p, w, (stream){values.at, false}, x, sums);
}

/* The pieces of a window's diagonals for some of its rows, and their summaries if there are any. */
typedef struct pieces {
    stream values;
    const scalar *x;
    const summary *summaries;
    const int32_t *offsets;
    int64_t count, cols;
    bool is_uncached;
} pieces;

/* Each of these adds one part of a piece, whose first column is j. */
ALWAYS_INLINE void add_stored(stream values, const scalar *x, int64_t j, int64_t cols, bool at_edge,
                              bool fetches, int64_t ahead, lane_sums sum[PART_VECS])
{
    if (VEC_BYTES < 64)
        __asm__("" : "+r"(x)); /* Compilers would keep an index for each vector. */
#pragma GCC unroll 16
    for (int n = 0; n < PART_VECS; n++, j += LANES) {
        if (fetches && n % (LINE_VECS << values.has_floats) == 0)
            __builtin_prefetch(after(values, n * LANES).at + ahead * sizeof(scalar));
        const vec value = vec_at(values, n * LANES);
        const presence lanes = presence_in(value);
        sum[n] = add_where(lanes, value, at_edge ? load_at_edge(lanes, x, j, cols) : vec_load(x + j), sum[n]);
    }
}

ALWAYS_INLINE void add_summary(scalar value, uint64_t lanes, const scalar *x, lane_sums sum[PART_VECS])
{
    const vec values = vec_of(value);
#pragma GCC unroll 16
    for (int n = 0; n < PART_VECS; n++)
        sum[n] = add_where(presence_of(lanes, n * REAL_LANES), values, vec_load(x + n * LANES), sum[n]);
}

/* The part of the pieces from row i that starts r rows in. */
ALWAYS_INLINE void add_diagonals(const pieces *p, int64_t i, int r, bool has_summaries,
                                 lane_sums sum[PART_VECS])
{
    enum { PART = PART_VECS * LANES };
    /* A diagonal with no summary here is likely to have none further on. */
    const int64_t ahead = has_summaries ? 4 * p->count * PIECE : AHEAD;
    stream values = after(p->values, r);
    const bool is_inside =
        p->count > 0 && i + r + p->offsets[0] >= 0 && i + r + p->offsets[p->count - 1] <= p->cols - PART;
    if (is_inside) {
        const scalar *x = p->x + i + r;
        for (int64_t d = 0; d < p->count; d++, values = after(values, PIECE)) {
            if (has_summaries && __builtin_expect(p->summaries[d].lanes != 0, 1))
                add_summary(p->summaries[d].value, p->summaries[d].lanes >> r * REALS_PER_SCALAR,
                            x + p->offsets[d], sum);
            else if (VEC_BYTES < 64 && !p->is_uncached) /* Narrow vectors leave no load to spare. */
                add_stored(values, x + p->offsets[d], 0, 0, false, false, 0, sum);
            else
                add_stored(values, x + p->offsets[d], 0, 0, false, true, ahead, sum);
        }
        return;
    }
    for (int64_t d = 0; d < p->count; d++, values = after(values, PIECE)) {
        const int64_t j = i + r + p->offsets[d];
        if (j > -PART && j < p->cols)
            add_stored(values, p->x, j, p->cols, true, true, ahead, sum);
    }
}

/* The last diagonal is the first to meet each element of x. The processor's own prefetching falls behind. */
ALWAYS_INLINE void prefetch_vectors(const pieces *p, int64_t i, scalar *y)
{
    for (int64_t r = i + AHEAD; r < i + AHEAD + PIECE; r += WIDTH) {
        __builtin_prefetch(y + r, 1);
        if (p->count > 0)
            __builtin_prefetch(p->x + r + p->offsets[p->count - 1]);
    }
}

/* `sums` is null if the window has no slices. Its last piece may take the places of later rows, which are as
 * valid as any, and drops their sums. */
ALWAYS_INLINE void finish_window(const packed *p, const window *w, stream values, bool has_summaries,
                                 const scalar *sums, const spmv_vectors *v)
{
    const scalar alpha = scalar_of(v->alpha), beta = scalar_of(v->beta);
    const uint16_t *places = p->places;
    const int64_t end = w->first_row + w->rows;
    const bool is_plain = is_one(alpha) && is_zero(beta);
    pieces at = {values,
                 v->x,
                 has_summaries ? (const summary *)p->summaries + w->first_piece : NULL,
                 w->diagonals,
                 w->diagonal_count,
                 p->cols,
                 p->is_uncached};
    scalar *y = v->y;
    for (int64_t i = w->first_row; i < end; i += PIECE) {
        scalar piece[PIECE], *to = is_plain && i + PIECE <= end ? y + i : piece;
        if (p->is_uncached)
            prefetch_vectors(&at, i, y);
        for (int first = 0; first < PIECE_VECS; first += PART_VECS) {
            lane_sums sum[PART_VECS] = {0};
            add_diagonals(&at, i, first * LANES, has_summaries, sum);
#pragma GCC unroll 16
            for (int n = 0; n < PART_VECS; n++) {
                const int r = (first + n) * LANES;
                vec_store(to + r,
                          sums ? total_of(sum[n]) + vec_gather(sums, places + i + r, 2) : total_of(sum[n]));
            }
        }
        for (int64_t r = 0, count = min_of(PIECE, end - i); to == piece && r < count; r += LANES)
            vec_finish(alpha, vec_load(piece + r), beta, y + i + r, count - r);
        at.values = after(at.values, at.count * PIECE);
        if (has_summaries)
            at.summaries += at.count;
    }
}

static void multiply_window(const packed *p, const window *w, stream values, const spmv_vectors *v)
{
    _Alignas(LINE_BYTES) scalar slice_sums[WINDOW_SUMS];
    const scalar *sums = w->slice_count ? slice_sums : NULL;
    if (sums)
        sum_slices(p, w, after(values, diagonal_slots(p, w)), v->x, slice_sums);
    if (p->summaries)
        finish_window(p, w, (stream){values.at, false}, true, sums, v);
    else if (MAY_HAVE_FLOATS && values.has_floats)
        finish_window(p, w, (stream){values.at, true}, false, sums, v);
    else
        finish_window(p, w, (stream){values.at, false}, false, sums, v);
}

ALWAYS_INLINE void add_far_entry(uint32_t index, scalar value, const scalar *x, scalar *y)
{
    y[index / NARROW_SPAN] = mul_add(value, x[index % NARROW_SPAN], y[index / NARROW_SPAN]);
}

/* Eight at a time is nearly twice as fast as one: more misses of the cache fit in the processor's window. */
ALWAYS_INLINE void add_far(const packed *p, int64_t number, bool has_floats, const spmv_vectors *v)
{
    const int64_t *starts = p->bucket_starts + number * p->buckets, span = NARROW_SPAN >> p->bucket_bits;
    const scalar alpha = scalar_of(v->alpha), *x = v->x;
    const stream values =
        after((stream){(const char *)((const scalar *)p->far_values + *starts), has_floats}, -*starts);
    const uint32_t *indices = p->far_indices;
    scalar *y = (scalar *)v->y + p->windows[p->panels[number].first_window].first_row;
    for (int64_t b = 0; b < p->buckets; b += span, x += NARROW_SPAN) {
        const int64_t end = starts[min_of(b + span, p->buckets)];
        int64_t k = starts[b];
        for (; k + 8 <= end; k += 8) {
            ask_ahead(values, k);
            __builtin_prefetch(indices + k + AHEAD);
            __builtin_prefetch(x + indices[k] % NARROW_SPAN + AHEAD);
            __builtin_prefetch(x + indices[k + 4] % NARROW_SPAN + AHEAD);
#pragma GCC unroll 8
            for (int n = 0; n < 8; n++)
                add_far_entry(indices[k + n], scaled(alpha, scalar_at(values, k + n)), x, y);
        }
#pragma GCC unroll 1
        for (; k < end; k++)
            add_far_entry(indices[k], scaled(alpha, scalar_at(values, k)), x, y);
    }
}

static void multiply_panel(const packed *p, int64_t number, bool backwards, const spmv_vectors *v)
{
    const int64_t first = p->panels[number].first_window, end = p->panels[number + 1].first_window;
    const int64_t start = p->windows[first].first_value;
    const stream values = {(const char *)((const scalar *)p->values + start), p->panels[number].has_floats};
    for (int64_t n = 0; n < end - first; n++) {
        const window *w = p->windows + (backwards && !p->is_uncached ? end - 1 - n : first + n);
        multiply_window(p, w, after(values, w->first_value - start), v);
    }
    if (p->bucket_starts && MAY_HAVE_FLOATS && values.has_floats)
        add_far(p, number, true, v);
    else if (p->bucket_starts)
        add_far(p, number, false, v);
}

KERNEL_TABLE(spmv_packed_kernels) = {multiply_panel};
