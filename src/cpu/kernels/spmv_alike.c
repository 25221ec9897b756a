/* y = alpha a x + beta y from CSR arrays in place, where adjacent rows are often alike: they have one length,
 * and each has the columns of the one above plus a `shift`. Unknowns of one node have shift 0, and share
 * their gathers of x. Points on a line of a grid have shift 1, and load x as a vector.
 *
 * Compiled per: type, index, isa. */
#include "cpu/kernels/spmv_entries.h"

enum {
    /* Entries that are compared at once, and then used from the cache. */
    RUN_ENTRIES = 1024,
    LONGEST_RUN = 240,
    IDX_LANES = VEC_BYTES / sizeof(idx)
};

/* Keeps the compiler from loading a vector again for each shuffle, and from holding a pointer for each row.
 */
#if VEC_BYTES >= 32
#define LOAD_ONCE(v, from) __asm__("" : "+v"(v), "+r"(from))
#else
#define LOAD_ONCE(v, from) ((void)0)
#endif

/* The first k below `count` for which b[k] - a[k] is not `difference`, or `count`. */
ALWAYS_INLINE int64_t first_other(const idx *a, const idx *b, int64_t count, idx difference)
{
    int64_t k = 0;
#if VEC_BYTES >= 32
    typedef idx indices __attribute__((vector_size(VEC_BYTES)));
    for (; k < count && count >= IDX_LANES; k += IDX_LANES) {
        const int64_t at = min_of(k, count - IDX_LANES);
        const indices wrong = (indices)vec_load(b + at) - (indices)vec_load(a + at) - difference;
#if VEC_BYTES == 64
        const uint64_t bytes = _mm512_test_epi8_mask((__m512i)wrong, (__m512i)wrong);
#else
        const uint64_t bytes = (uint32_t)_mm256_movemask_epi8((__m256i)(wrong != 0));
#endif
        if (bytes)
            return at + __builtin_ctzll(bytes) / (int)sizeof(idx);
    }
#endif
    while (k < count && b[k] - a[k] == difference)
        k++;
    return min_of(k, count);
}

/* How many rows are alike from the first, of at most `most`. `columns` is indexed by offsets. */
ALWAYS_INLINE int64_t count_alike(const idx *offsets, const idx *columns, int64_t most, int shift)
{
    const idx length = offsets[1] - offsets[0], *first = columns + offsets[0];
    if (most == 1 || length == 0 || length > RUN_ENTRIES || offsets[2] - offsets[1] != length ||
        first[length] - first[0] != shift)
        return 1;
    int64_t below = 1 + (most > 2 && offsets[3] - offsets[2] == length);
    if (shift) {
        const int64_t vectors = max_of(1, RUN_ENTRIES / LANES / (uint32_t)length);
        below =
            first_other(offsets, offsets + 1, min_of(most, min_of(vectors * LANES, LONGEST_RUN)), length) - 1;
    }
    const int64_t matched = first_other(first, first + length, below * length, shift);
    return 1 + (matched == below * length ? below : (uint32_t)matched / (uint32_t)length);
}

/* Without a plan, comparing the rows costs as much as it saves, except for short ones. */
static int find_shift(const csr *a, bool is_planned)
{
    enum { SAMPLES = 9, LEAST_HITS_0 = 4, LEAST_HITS_1 = 5 };
    const idx *offsets = a->offsets, *columns = (const idx *)a->columns - a->base;
    /* Three rows at once read memory out of order, which pays only from a cache. */
    const bool may_share = is_planned && a->entries <= (int64_t)((16 << 20) / sizeof(scalar));
    int hits[2] = {0, 0};
    if (!is_planned && a->entries > 2 * LANES * a->rows)
        return NO_SHIFT;
    for (uint32_t n = 0; LANES >= 4 && n < SAMPLES && (n < SAMPLES / 3 || hits[0] + hits[1] > 0); n++) {
        /* Steps of the golden ratio do not fall in with the period of a grid. */
        const idx *at = offsets + ((uint64_t)((n + 1) * 0x9e3779b9U) * min_of(a->rows - 1, UINT32_MAX) >> 32);
        const idx length = at[1] - at[0];
        if (length < 3 || at[2] - at[1] != length)
            continue;
        const idx shift = columns[at[1]] - columns[at[0]];
        if ((shift == 1 ? is_planned || length <= 2 * LANES
                        : shift == 0 && may_share && length >= 3 * LANES) &&
            columns[at[2] - 1] - columns[at[1] - 1] == shift)
            hits[shift]++;
    }
    return hits[1] >= LEAST_HITS_1 ? 1 : hits[0] >= LEAST_HITS_0 ? 0 : NO_SHIFT;
}

static void count_runs(const csr *a, int shift, range rows, uint8_t *runs)
{
    const idx *offsets = a->offsets, *columns = (const idx *)a->columns - a->base;
    for (int64_t i = rows.begin; i < rows.end;)
        for (int64_t count = count_alike(offsets + i, columns, rows.end - i, shift); count > 0; count--)
            runs[i++] = (uint8_t)count;
}

/* Everything that is the same for all runs. Each kind of run has a function of its own, to have the registers
 * to itself. */
typedef struct product {
    entries e;
    scalar alpha, beta, *y;
} product;

/* Rows with shift 1, one to a lane. It reads values as if LANES more rows followed. */
__attribute__((noinline)) static void multiply_shifted(const product *p, int64_t i, int64_t first,
                                                       int64_t length, int64_t count)
{
    const scalar *values = p->e.values + first, *x = p->e.x;
    const idx *columns = p->e.columns + first;
    for (scalar *y = p->y + i; count > 0; count -= LANES, x += LANES, y += LANES, values += LANES * length) {
        const int64_t rows = min_of(count, LANES);
        vec even = VEC_ZERO, odd = VEC_ZERO;
        for (int64_t k = 0; k < length; k += LANES) {
            const scalar *from = values + k, *ahead = values + k * LANES + AHEAD;
            const int64_t left = length - k;
            vec tile[LANES];
            UNROLLED
            for (int r = 0; r < LANES; r++, from += length) {
                tile[r] = vec_load(from);
                LOAD_ONCE(tile[r], from);
            }
            vec_transpose(tile);
            UNROLLED
            for (int c = 0; c < LANES; c++) {
                if (c >= left)
                    break;
                if (c * VEC_BYTES % 64 == 0)
                    __builtin_prefetch(ahead + c * LANES);
                vec *sum = c % 2 ? &odd : &even;
                *sum = vec_mul_add(tile[c], vec_load_first(x + columns[k + c], rows), *sum);
            }
        }
        vec_finish(p->alpha, even + odd, p->beta, y, rows);
    }
}

/* Two or three rows with shift 0, and at least LANES entries each. */
ALWAYS_INLINE void multiply_same(const product *p, int64_t i, int64_t first, int64_t length, int rows)
{
    const scalar *values = p->e.values + first, *ahead = values + AHEAD;
    const idx *columns = p->e.columns + first;
    const int64_t last = length - LANES;
    /* The last vector overlaps the one before it. */
    const vec_mask is_new = LANE_NUMBERS / REALS_PER_SCALAR >= (real_bits)(-length & (LANES - 1));
    vec x = vec_gather(p->e.x, columns + last, sizeof(idx)), sum[LANES + 3] = {0};
    UNROLLED
    for (int r = 0; r < rows; r++)
        sum[r] = vec_select(is_new, vec_mul(vec_load(values + last + r * length), x), VEC_ZERO);
    for (int64_t k = 0; k < last; k += LANES, ahead += rows * LANES) {
        __builtin_prefetch(columns + k + 12 * length);
        x = vec_gather(p->e.x, columns + k, sizeof(idx));
        UNROLLED
        for (int r = 0; r < rows; r++) {
            __builtin_prefetch(ahead + r * LANES);
            sum[r] = vec_mul_add(vec_load(values + k + r * length), x, sum[r]);
        }
    }
    vec_finish(p->alpha, vec_sums(sum), p->beta, p->y + i, rows);
}

__attribute__((noinline)) static void multiply_same_rows(const product *p, int64_t i, int64_t first,
                                                         int64_t length, int64_t count)
{
    if (count == 3)
        multiply_same(p, i, first, length, 3);
    else
        multiply_same(p, i, first, length, 2);
}

static void multiply(const csr *a, int shift, const uint8_t *runs, range rows, const spmv_vectors *v)
{
    const product p = {entries_of(a, v->x), scalar_of(v->alpha), scalar_of(v->beta), v->y};
    const idx *offsets = a->offsets;
    const int64_t end = a->entries + a->base;
    for (int64_t i = rows.begin, count; LANES >= 4 && i < rows.end; i += count) {
        const int64_t first = offsets[i], length = offsets[i + 1] - first;
        count =
            runs ? min_of(runs[i], rows.end - i) : count_alike(offsets + i, p.e.columns, rows.end - i, shift);
        if (!shift && count > 1 && length >= LANES) {
            multiply_same_rows(&p, i, first, length, count);
        } else if (shift && count > LANES / 4 && first + (count + LANES) * length + LANES <= end) {
            multiply_shifted(&p, i, first, length, count);
        } else {
            for (int64_t r = i; r < i + count; r++)
                p.y[r] = blend(p.alpha, sum_row(p.e, offsets[r], offsets[r + 1], false), p.beta, p.y + r);
        }
    }
}

KERNEL_TABLE(spmv_alike_kernels) = {find_shift, count_runs, multiply};
