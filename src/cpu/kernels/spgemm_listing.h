/* Lists the products of a row side by side, a vector at a time. Loops over such a list mispredict once, where
 * loops over short spans would at the end of each. */
#ifndef CPU_KERNELS_SPGEMM_LISTING_H
#define CPU_KERNELS_SPGEMM_LISTING_H

#include "cpu/kernels/simd.h"
#include "cpu/kernels/spgemm_keys.h"
#include "cpu/kernels/spgemm_spans.h"

enum { LISTED = 768 };

/* Keeps a loop scalar. Compilers would use gathers and scatters, which are slower. */
static inline int64_t opaque(int64_t x)
{
    __asm__("" : "+r"(x));
    return x;
}

/* How many of the first `count` indices are `shift` less than those `distance` further on. */
static inline int64_t matching_indices(const idx *from, int64_t distance, int64_t count, idx shift)
{
    typedef idx indices __attribute__((vector_size(sizeof(keyvec))));
    const int64_t lanes = sizeof(indices) / sizeof(idx);
    int64_t p = 0;
    while (count >= lanes) {
        indices x, y;
        memcpy(&x, from + p, sizeof x);
        memcpy(&y, from + p + distance, sizeof y);
        if (keys_differ((keyvec)(y - shift), (keyvec)x))
            break;
        if (p == count - lanes)
            return count;
        p = min_of(p + lanes, count - lanes);
    }
    while (p < count && from[p + distance] - shift == from[p])
        p++;
    return p;
}

/* The vector from scalar `first` on, of which those before `count` are loaded. All of them share one mask. */
static inline vec vec_load_part(const scalar *from, int64_t count, int first)
{
#if VEC_BYTES == 64
    return INTRINSIC(_mm512_maskz_loadu)(reals_of_lanes(first_lanes(count) >> first), from + first);
#else
    return vec_load_first(from + first, max_of(min_of(count - first, LANES), 0));
#endif
}

/* Writes a span's products and keys from slot `at` on, and up to two vectors of keys more. With `tags`, each key
 * has its slot in its low bits. */
ALWAYS_INLINE void list_span(const factors *f, span s, int64_t origin, bool tags, int at, int32_t *keys,
                             scalar *products)
{
    const int64_t end = max_of(s.length, f->least_listed);
    int p = 0;
    do {
        const int64_t left = max_of(s.length - p, 0);
        const unsigned_keyvec own = (unsigned_keyvec)keys_load_first(s.columns + p, left) - (uint32_t)(origin + s.base);
        keys_store(keys + at + p, tags ? (keyvec)(own << TAG_BITS) | (KEY_NUMBERS + (at + p)) : (keyvec)own);
        for (int l = 0; f->has_values && l < KEY_LANES; l += LANES)
            vec_store(products + at + p + l, vec_mul(vec_of(s.weight), vec_load_part(s.values + p, left, l)));
        p += KEY_LANES;
    } while (p < end);
}

/* What is left of a row's products within a window. */
typedef struct row_reader {
    span_list list;
    span rest;
    range window;
    bool is_cut;
} row_reader;

typedef struct product_list {
    _Alignas(64) int32_t keys[LISTED + 2 * KEY_LANES];
    scalar products[LISTED + 2 * KEY_LANES];
} product_list;

/* Adds to the products of a span that has the same columns, as the rows of one node do. */
static inline bool join_span(const factors *f, span s, span listed, scalar *products)
{
    if (s.length != listed.length || !s.length || s.columns[0] != listed.columns[0] ||
        matching_indices(listed.columns, s.columns - listed.columns, s.length, 0) < s.length)
        return false;
    for (int64_t p = 0; f->has_values && p < s.length; p += LANES) {
        const vec v = vec_load_first(s.values + p, min_of(s.length - p, LANES));
        vec_store(products + p, vec_mul_add(vec_of(s.weight), v, vec_load(products + p)));
    }
    return true;
}

/* Lists the next products, and returns their number, which is zero only at the end. */
static int list_more(const factors *shared, row_reader *r, product_list *out)
{
    const factors f = *shared;
    const span_list list = r->list;
    const int64_t origin = r->window.begin;
    const bool is_cut = r->is_cut;
    int64_t n = list.begin;
    int count = 0;
    span previous = {0};
    for (; !r->rest.length && n < list.end; n++) {
        const span whole = span_at(&f, &list, n), s = is_cut ? clipped(whole, r->window) : whole;
        if (f.joins && n < list.addend && join_span(&f, s, previous, out->products + count - previous.length))
            continue;
        if (s.length > LISTED - count && count)
            break;
        if (s.length > LISTED) {
            r->rest = s;
            continue;
        }
        list_span(&f, s, origin, false, count, out->keys, out->products);
        count += (int)s.length;
        previous = s;
    }
    r->list.begin = n;
    if (r->rest.length) {
        span part = r->rest;
        count = (int)(part.length = min_of(part.length, LISTED));
        list_span(&f, part, origin, false, 0, out->keys, out->products);
        advance(&r->rest, count);
    }
    return count;
}

#endif
