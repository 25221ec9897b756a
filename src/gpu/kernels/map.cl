/* Element-by-element operations. They are bound by memory, so their kind is data, except for division, whose
 * registers would leave room for fewer threads.
 * Compiled per: type.
 * Variants: DIVIDES = 0 1. */
#include "dialect.h"

#include "level1.h"

typedef struct recipe {
    int kind;
    scalar alpha, beta;
    bool conjugated, reads_x, reads_y;
} recipe;

/* Kinds that have no x are given y in its place. */
ALWAYS_INLINE recipe recipe_of(int kind, scalar alpha, scalar beta, int conjugated)
{
    recipe r;
    r.kind = kind;
    r.alpha = alpha;
    r.beta = beta;
    r.conjugated = IS_COMPLEX && conjugated;
    r.reads_x = kind != STEP_FILL && !(kind == STEP_AXPBY && is_zero(alpha));
    r.reads_y = kind == STEP_SWAP || (kind == STEP_AXPBY && !is_zero(beta));
    return r;
}

ALWAYS_INLINE scalar result_of(recipe r, scalar x, scalar y)
{
    x = conj_if(r.conjugated, x);
    if (r.kind == STEP_AXPBY) {
        const scalar kept = r.reads_y ? scaled(r.beta, y) : ZERO;
        return !r.reads_x ? kept : r.reads_y ? add(scaled(r.alpha, x), kept) : scaled(r.alpha, x);
    }
    if (r.kind == STEP_SCALE)
        return scaled(r.alpha, x);
    if (DIVIDES)
        return divide(x, r.alpha);
    return r.kind == STEP_FILL ? r.alpha : x;
}

ALWAYS_INLINE void map_one(recipe r, GLOBAL scalar *x, GLOBAL scalar *y)
{
    const scalar from = r.reads_x ? *x : ZERO, old = r.reads_y ? *y : ZERO;
    if (r.kind == STEP_SWAP)
        *x = old;
    *y = result_of(r, from, old);
}

/* Unit strides, with x + head and y + head aligned for packs. */
KERNEL(LEVEL1_THREADS)
void map_packed(int kind, FACTOR(alpha), FACTOR(beta), int conjugated, GLOBAL scalar *x, GLOBAL scalar *y,
                int64_t n, int head)
{
    const recipe r = recipe_of(kind, FACTOR_VALUE(alpha), FACTOR_VALUE(beta), conjugated);
    const int64_t end = n - (int64_t)((uint64_t)(n - head) % PACK);
    for (int64_t i = head + global_id() * PACK; i < end; i += global_size() * PACK) {
        pack from = {0}, old = {0}, result;
        if (r.reads_x)
            from = load_pack(x + i);
        if (r.reads_y)
            old = load_pack(y + i);
        UNROLL
        for (int e = 0; e < PACK; e++)
            result.at[e] = result_of(r, from.at[e], old.at[e]);
        if (r.kind == STEP_SWAP)
            store_pack(x + i, old);
        store_pack(y + i, result);
    }
    const int64_t loose = global_id() < head ? global_id() : end + global_id() - head;
    if (PACK > 1 && loose < n)
        map_one(r, x + loose, y + loose);
}

KERNEL(LEVEL1_THREADS)
void map_strided(int kind, FACTOR(alpha), FACTOR(beta), int conjugated, GLOBAL scalar *x, GLOBAL scalar *y,
                 map_shape s)
{
    const recipe r = recipe_of(kind, FACTOR_VALUE(alpha), FACTOR_VALUE(beta), conjugated);
    const int bits = (int)s.width_bits;
    FOR_EACH_BLOCK(tile, s.tiles) {
        const int64_t band = s.lines > 1 ? tile / s.tiles_across : 0;
        const int64_t first = (tile - band * s.tiles_across) << bits;
        const int64_t first_line = band * ((LEVEL1_THREADS * MAP_ELEMENTS) >> bits);
        int64_t x_at[MAP_ELEMENTS], y_at[MAP_ELEMENTS];
        scalar from[MAP_ELEMENTS], old[MAP_ELEMENTS];
        bool live[MAP_ELEMENTS];
        UNROLL
        for (int k = 0; k < MAP_ELEMENTS; k++) {
            const int e = k * LEVEL1_THREADS + thread_id();
            const int64_t i = first + (e & ((1 << bits) - 1)), line = first_line + (e >> bits);
            live[k] = i < s.length && line < s.lines;
            x_at[k] = i * s.x_stride + line * s.x_step;
            y_at[k] = i * s.y_stride + line * s.y_step;
            from[k] = live[k] && r.reads_x ? x[x_at[k]] : ZERO;
            old[k] = live[k] && r.reads_y ? y[y_at[k]] : ZERO;
        }
        UNROLL
        for (int k = 0; k < MAP_ELEMENTS; k++) {
            if (live[k] && r.kind == STEP_SWAP)
                x[x_at[k]] = old[k];
            if (live[k])
                y[y_at[k]] = result_of(r, from[k], old[k]);
        }
    }
}
