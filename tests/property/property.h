/* The property test: what its cases draw, and the cases themselves. All chance comes from the case's seed. */
#ifndef PROPERTY_PROPERTY_H
#define PROPERTY_PROPERTY_H

#include "support/sparse.h"

static inline bool one_in(int64_t n)
{
    return random_below(n) == 0;
}

static inline int64_t at_least_1(int64_t n)
{
    return n > 1 ? n : 1;
}

/* From `least` to `most`, evenly in the logarithm. */
int64_t draw_between(int64_t least, int64_t most);
/* From 0 to `most`, and often next to a power of two. */
int64_t draw_side(int64_t most);
/* Sides whose product is about `work` at most, from equal to very thin. */
void draw_sides(int64_t work, int count, int64_t *sides);
/* An input of any layout, now and then with a stride of zero. */
dense draw_input(plait_type type, int64_t rows, int64_t cols);

/* Sides for sparse matrices with about `work` entries. They share a factor, so that blocks can divide them.
 */
void draw_sparse_sides(int64_t work, int count, int64_t *sides);
/* Sorted, with no duplicates. */
triplets draw_pattern(plait_type type, int64_t rows, int64_t cols, int64_t work);
/* The side of a block that divides both. */
int64_t draw_block(int64_t rows, int64_t cols);
storing draw_storing(int64_t rows, int64_t cols);
/* Flags of any view, mirrored only if it is square. */
uint32_t draw_view(bool is_square);

/* A stored matrix and a view of it. */
typedef struct operand_view {
    sparse stored;
    uint32_t flags;
    plait_sparse_view view;
} operand_view;

/* Stores t in any way, so that a view with these flags reads it or its triangle. What that view never reads
 * is NaN. */
operand_view draw_stored(triplets t, uint32_t flags);

static inline triplets model_of(operand_view a)
{
    return triplets_viewed(a.stored.model, a.flags);
}

/* `work` is about the number of elements, entries or products that a case should take. */
typedef void property_case(plait_type type, int64_t work);

property_case map_case, reduction_case, gemv_case, product_case, triangle_case, laswp_case, batch_case,
    transposition_case, in_place_case;
property_case spmv_case, spmm_case, sddmm_case, solve_case, pivot_case, factor_case, spgemm_case, spadd_case,
    masked_case, dense_result_case;
property_case conversion_case, sorting_case, to_dense_case, from_dense_case, cast_case;

#endif
