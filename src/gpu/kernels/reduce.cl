/* Reductions in one launch and one pass. Each block leaves a partial result. The block that started last
 * knows that the others are running, so it may wait for them; it joins the results in a fixed order, so the
 * bits do not depend on which block it is.
 * Compiled per: type.
 * Variants: KIND = 0..3. */
#include "dialect.h"

#include "level1.h"

/* As reduce_kind. */
enum { DOT, NRM2, ASUM, IAMAX };

/* Blue's norm: numbers above BIG and below SMALL are squared after scaling, in sums of their own. The bounds
 * leave room for 2^47 terms. */
#if REAL_BITS == 64
#define BIG 0x1p480
#define SHRINK 0x1p-544
#define SMALL 0x1p-384
#define ENLARGE 0x1p600
#define EXPONENT_UNIT ((real_bits)1 << 52)
#else
#define BIG 0x1p40f
#define SHRINK 0x1p-88f
#define SMALL 0x1p-48f
#define ENLARGE 0x1p88f
#define EXPONENT_UNIT ((real_bits)1 << 23)
#endif

typedef struct partial {
    real sums[3];
    real_bits rank; /* 0 until iamax has seen an element. */
    int64_t index;
} partial;

enum { SUMS = KIND == DOT ? (int)REALS_PER_SCALAR : KIND == NRM2 ? 3 : KIND == ASUM ? 1 : 0 };

/* Orders as |re| + |im| would with one more bit of exponent, and puts every NaN at the top. */
ALWAYS_INLINE real_bits rank_of(scalar x)
{
    const real size = abs1(x);
    if (is_nan(size))
        return ~(real_bits)0;
    if (IS_COMPLEX && size > REAL_MAX)
        return bits_of(abs1(mul_real((real)0.5f, x))) + EXPONENT_UNIT + 1;
    return bits_of(size) + 1;
}

ALWAYS_INLINE void add_square(partial *p, real x)
{
    const real size = real_abs(x);
    if (size > BIG)
        p->sums[1] += (size * SHRINK) * (size * SHRINK);
    else if (size < SMALL)
        p->sums[2] += (size * ENLARGE) * (size * ENLARGE);
    else
        p->sums[0] += size * size;
}

ALWAYS_INLINE real norm_of(partial p)
{
    if (p.sums[1] != 0)
        return real_sqrt(p.sums[1] + p.sums[0] * SHRINK * SHRINK) * (1 / SHRINK);
    if (p.sums[0] != 0)
        return real_sqrt(p.sums[0] + p.sums[2] * (1 / ENLARGE) * (1 / ENLARGE));
    return real_sqrt(p.sums[2]) * (1 / ENLARGE);
}

/* A thread takes its elements in rising order. Only x is conjugated here; see `deliver`. */
ALWAYS_INLINE void take_in(partial *p, reduce_shape s, int64_t i, scalar x, scalar y)
{
    if (KIND == DOT) {
        const scalar sum = mul_add(conj_if(IS_COMPLEX && s.x_conjugated != s.y_conjugated, x), y,
                                   make_scalar(p->sums[0], p->sums[1]));
        p->sums[0] = real_part(sum);
        p->sums[1] = imag_part(sum);
    } else if (KIND == NRM2) {
        add_square(p, real_part(x));
        if (IS_COMPLEX)
            add_square(p, imag_part(x));
    } else if (KIND == ASUM) {
        p->sums[0] += abs1(x);
    } else if (rank_of(x) > p->rank) {
        p->rank = rank_of(x);
        p->index = i;
    }
}

ALWAYS_INLINE void take_strided(partial *p, reduce_shape s, GLOBAL const scalar *x, GLOBAL const scalar *y)
{
    const int64_t tile = LEVEL1_THREADS * REDUCE_LOADS;
    for (int64_t i = block_id() * tile + thread_id(); i < s.length; i += block_count() * tile) {
        scalar xs[REDUCE_LOADS], ys[REDUCE_LOADS];
        UNROLL
        for (int k = 0; k < REDUCE_LOADS; k++) {
            const int64_t at = min_of(i + k * LEVEL1_THREADS, s.length - 1);
            xs[k] = x[at * s.x_stride];
            ys[k] = KIND == DOT ? y[at * s.y_stride] : ZERO;
        }
        UNROLL
        for (int k = 0; k < REDUCE_LOADS; k++)
            if (i + k * LEVEL1_THREADS < s.length)
                take_in(p, s, i + k * LEVEL1_THREADS, xs[k], ys[k]);
    }
}

ALWAYS_INLINE void take_packed(partial *p, reduce_shape s, GLOBAL const scalar *x, GLOBAL const scalar *y)
{
    const int64_t end = s.length - (int64_t)((uint64_t)(s.length - s.head) % PACK), id = global_id();
    const int64_t row = LEVEL1_THREADS * PACK, tile = row * REDUCE_LOADS;
    if (PACK > 1 && id < s.head)
        take_in(p, s, id, x[id], y[id]);
    for (int64_t i = s.head + block_id() * tile + thread_id() * PACK; i < end; i += block_count() * tile) {
        pack xs[REDUCE_LOADS], ys[REDUCE_LOADS];
        UNROLL
        for (int k = 0; k < REDUCE_LOADS; k++) {
            const int64_t at = i + k * row < end ? i + k * row : i;
            xs[k] = load_pack(x + at);
            ys[k] = KIND == DOT ? load_pack(y + at) : xs[k];
        }
        UNROLL
        for (int k = 0; k < REDUCE_LOADS; k++)
            if (i + k * row < end) {
                UNROLL
                for (int e = 0; e < PACK; e++)
                    take_in(p, s, i + k * row + e, xs[k].at[e], ys[k].at[e]);
            }
    }
    if (PACK > 1 && end + id < s.length)
        take_in(p, s, end + id, x[end + id], y[end + id]);
}

ALWAYS_INLINE partial nothing(void)
{
    const partial p = {{0, 0, 0}, 0, -1};
    return p;
}

ALWAYS_INLINE partial joined(partial a, partial b)
{
    UNROLL
    for (int k = 0; k < SUMS; k++)
        a.sums[k] += b.sums[k];
    if (KIND == IAMAX && (b.rank > a.rank || (b.rank == a.rank && b.index < a.index))) {
        a.rank = b.rank;
        a.index = b.index;
    }
    return a;
}

ALWAYS_INLINE partial join_warp(team t, partial p)
{
    if (KIND == IAMAX) {
        const real_bits best = warp_max(t, p.rank);
        p.index = warp_min(t, p.rank == best ? p.index : INT64_MAX);
        p.rank = best;
    }
    if (SUMS > 0)
        p.sums[0] = warp_sum(t, p.sums[0]);
    if (SUMS > 1)
        p.sums[1] = warp_sum(t, p.sums[1]);
    if (SUMS > 2)
        p.sums[2] = warp_sum(t, p.sums[2]);
    return p;
}

/* Only thread 0's result counts. All fields share one barrier, which block_sum would not. */
ALWAYS_INLINE partial join_block(team t, partial p, LOCAL partial *of_warp)
{
    p = join_warp(t, p);
    if (lane_id() == 0)
        of_warp[warp_id()] = p;
    block_sync();
    if (thread_id() == 0) {
        UNROLL
        for (int w = 1; w < LEVEL1_THREADS / WARP; w++)
            p = joined(p, of_warp[w]);
    }
    return p;
}

/* ---- Between blocks. Word w of block b's result lies at notepad[w * parts + b] under a flag, so it is valid
 * as soon as it is seen, and no fence is waited for. ---- */

enum { WORDS = KIND == IAMAX ? 2 + REAL_BITS / 32 : SUMS * REAL_BITS / 32, GATHERED = 2 };

typedef union parcel {
    real sums[3];
    struct {
        int64_t index;
        real_bits rank;
    } best;
    uint32_t words[PARTIAL_WORDS];
} parcel;

ALWAYS_INLINE void publish(partial p, GLOBAL uint64_t *place, int parts)
{
    parcel sent;
    if (KIND == IAMAX) {
        sent.best.index = p.index;
        sent.best.rank = p.rank;
    }
    UNROLL
    for (int k = 0; k < SUMS; k++)
        sent.sums[k] = p.sums[k];
    UNROLL
    for (int w = 0; w < WORDS; w++)
        store_fresh(place + w * parts, (uint64_t)1 << 32 | sent.words[w]);
}

/* Whether all of it had arrived. */
ALWAYS_INLINE bool receive(partial *p, GLOBAL const uint64_t *place, int parts)
{
    parcel got;
    uint32_t flags = 1;
    UNROLL
    for (int w = 0; w < WORDS; w++) {
        const uint64_t word = load_fresh(place + w * parts);
        got.words[w] = (uint32_t)word;
        flags &= (uint32_t)(word >> 32);
    }
    if (KIND == IAMAX) {
        p->index = got.best.index;
        p->rank = got.best.rank;
    }
    UNROLL
    for (int k = 0; k < SUMS; k++)
        p->sums[k] = got.sums[k];
    return flags != 0;
}

/* Waits for the thread's share of the results, and leaves their places zero. */
ALWAYS_INLINE partial gather(GLOBAL uint64_t *notepad, int parts)
{
    partial p = nothing();
    for (int first = thread_id(); first < parts; first += LEVEL1_THREADS * GATHERED) {
        partial got[GATHERED];
        for (bool arrived = false; !arrived;) {
            arrived = true;
            UNROLL
            for (int k = 0; k < GATHERED; k++) {
                const int b = first + k * LEVEL1_THREADS;
                got[k] = nothing();
                arrived &= receive(&got[k], notepad + (b < parts ? b : first), parts);
            }
        }
        UNROLL
        for (int k = 0; k < GATHERED; k++)
            if (first + k * LEVEL1_THREADS < parts) {
                p = joined(p, got[k]);
                UNROLL
                for (int w = 0; w < WORDS; w++)
                    notepad[w * parts + first + k * LEVEL1_THREADS] = 0;
            }
    }
    return p;
}

/* To the mailbox if there is one. x conj(y) is the conjugate of conj(x) y. */
ALWAYS_INLINE void deliver(partial p, reduce_shape s, GLOBAL void *result, GLOBAL uint64_t *mailbox)
{
    const scalar product = conj_if(s.y_conjugated, make_scalar(p.sums[0], p.sums[1]));
    const real size = KIND == NRM2 ? norm_of(p) : p.sums[0];
    if (mailbox && KIND == DOT)
        post(mailbox, product);
    else if (mailbox && KIND != IAMAX)
        post(mailbox, size);
    else if (mailbox && s.wide_result)
        post(mailbox, p.index);
    else if (mailbox)
        post(mailbox, (int32_t)p.index);
    else if (KIND == DOT)
        *(GLOBAL scalar *)result = product;
    else if (KIND != IAMAX)
        *(GLOBAL real *)result = size;
    else if (s.wide_result)
        *(GLOBAL int64_t *)result = p.index;
    else
        *(GLOBAL int32_t *)result = (int32_t)p.index;
}

KERNEL_FITTING(LEVEL1_THREADS, REDUCE_BLOCKS_PER_UNIT)
void reduce(team t, reduce_shape s, GLOBAL const scalar *x, GLOBAL const scalar *y, GLOBAL uint64_t *notepad,
            GLOBAL uint32_t *counter, GLOBAL void *result, GLOBAL uint64_t *mailbox)
{
    SHARED partial of_warp[2][LEVEL1_THREADS / WARP];
    SHARED bool gathers;
    /* The ticket is looked at only after the loads, which hide the time that it takes. */
    const bool competes = s.stage == BOTH_STAGES && s.parts > 1;
    const uint32_t ticket = competes && thread_id() == 0 ? fetch_add(counter, 1) : 0;
    partial p = nothing();
    if (s.stage != SECOND_STAGE && s.head >= 0)
        take_packed(&p, s, x, y);
    else if (s.stage != SECOND_STAGE)
        take_strided(&p, s, x, y);
    if (thread_id() == 0)
        gathers = s.stage == SECOND_STAGE || (competes && ticket == s.parts - 1);
    p = join_block(t, p, of_warp[0]);
    if (thread_id() == 0 && s.parts > 1 && s.stage != SECOND_STAGE)
        publish(p, notepad + block_id(), s.parts);
    if (gathers) {
        block_sync(); /* A CPU runs a block's threads in turn, so none may wait before thread 0 has published.
                       */
        p = join_block(t, gather(notepad, s.parts), of_warp[1]);
    }
    if (thread_id() == 0 && (gathers || s.parts == 1)) {
        deliver(p, s, result, mailbox);
        *counter = 0;
    }
}
