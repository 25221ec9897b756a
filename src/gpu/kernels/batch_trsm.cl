/* Batches of small solves with lower triangles. A block brings several members to shared memory, reading
 * along whichever direction is contiguous. Then each thread solves one column, BAND rows at a time in
 * registers.
 * Compiled per: type.
 * Variants: BAND = 4 8. */
#include "dialect.h"

#include "batch.h"

enum { IN_FLIGHT = 64 / sizeof(scalar) > 8 ? 8 : 64 / sizeof(scalar) };

/* A block's work. A triangle is held band by band, each by columns, with the reciprocals of its diagonal, or
 * zero for one that is not safe. Row i of all the right sides starts at sides[i * pitch]. */
typedef struct piece {
    int64_t first_member, first_col;
    int members, n, cols, triangle_size, pitch;
    LOCAL scalar *triangles, *sides;
} piece;

typedef struct place {
    int member, row, col;
} place;

/* The at-th of a series of grids, walked along the shorter stride. */
ALWAYS_INLINE place place_of(int at, int row_bits, int col_bits, batch_layout l)
{
    const bool by_rows = max_of(l.across, -l.across) < max_of(l.down, -l.down);
    place p;
    p.member = at >> (row_bits + col_bits);
    p.row = (at >> (by_rows ? col_bits : 0)) & ((1 << row_bits) - 1);
    p.col = (at >> (by_rows ? 0 : row_bits)) & ((1 << col_bits) - 1);
    return p;
}

ALWAYS_INLINE int in_triangle(int row, int col)
{
    const int band = (int)((uint32_t)row / BAND);
    return BAND * BAND / 2 * band * (band + 1) + col * BAND + (int)((uint32_t)row % BAND);
}

ALWAYS_INLINE GLOBAL scalar *element_of(GLOBAL const address *pointer, batch_layout l, int64_t member,
                                        int row, int64_t col)
{
    return member_of(pointer, l, member) + row * l.down + col * l.across;
}

/* Loads the right sides, or what lies below the diagonals. */
ALWAYS_INLINE void load_members(bool sides, batch_job job, piece w, GLOBAL const address *from)
{
    const batch_layout l = sides ? job.c : job.a;
    const int col_bits = sides ? job.col_bits : job.row_bits, end = w.members << (job.row_bits + col_bits);
    for (int first = thread_id(); first < end; first += IN_FLIGHT * BATCH_THREADS) {
        scalar held[IN_FLIGHT];
        int to[IN_FLIGHT];
        UNROLL
        for (int e = 0; e < IN_FLIGHT; e++) {
            const place p = place_of(first + e * BATCH_THREADS, job.row_bits, col_bits, l);
            const bool live = p.member < w.members && p.row < w.n && p.col < (sides ? w.cols : p.row);
            held[e] = live ? *element_of(from, l, w.first_member + p.member, p.row,
                                         (sides ? w.first_col : 0) + p.col)
                           : ZERO;
            to[e] = !live   ? -1
                    : sides ? p.row * w.pitch + (p.member << col_bits) + p.col
                            : p.member * w.triangle_size + in_triangle(p.row, p.col);
        }
        UNROLL
        for (int e = 0; e < IN_FLIGHT; e++)
            if (to[e] >= 0) /* Triangles are negated, so that substitution only adds. */
                (sides ? w.sides : w.triangles)[to[e]] =
                    sides ? held[e] : mul_real(-1, conj_if(IS_COMPLEX && l.conjugated, held[e]));
    }
}

ALWAYS_INLINE scalar pivot_of(batch_job job, GLOBAL const address *a, int64_t member, int row)
{
    return conj_if(IS_COMPLEX && job.a.conjugated, *element_of(a, job.a, member, row, row));
}

ALWAYS_INLINE void load_diagonals(batch_job job, piece w, GLOBAL const address *a)
{
    for (int at = thread_id(); at < w.members << job.row_bits; at += BATCH_THREADS) {
        const int member = at >> job.row_bits, row = at - (member << job.row_bits);
        scalar inverse = ONE;
        if (row >= w.n)
            continue;
        if (!job.unit && !find_reciprocal(pivot_of(job, a, w.first_member + member, row), &inverse))
            inverse = ZERO;
        w.triangles[member * w.triangle_size + in_triangle(row, row)] = inverse;
    }
}

/* Rows past the end take in whatever shared memory holds, and give nothing out. */
ALWAYS_INLINE void solve_column(batch_job job, piece w, int member, scalar alpha, GLOBAL const address *a)
{
    LOCAL scalar *x = w.sides + thread_id();
    LOCAL const scalar *column = w.triangles + member * w.triangle_size;
    for (int first = 0; first < w.n; first += BAND) {
        scalar sums[BAND];
        UNROLL
        for (int r = 0; r < BAND; r++)
            sums[r] = first + r < w.n ? scaled(alpha, x[(first + r) * w.pitch]) : ZERO;
        UNROLL_BY(4)
        for (int k = 0; k < first; k++, column += BAND) {
            const scalar known = x[k * w.pitch];
            UNROLL
            for (int r = 0; r < BAND; r++)
                sums[r] = fused(column[r], known, sums[r]);
        }
        UNROLL
        for (int k = 0; k < BAND; k++, column += BAND) {
            if (first + k >= w.n)
                break;
            const scalar known = is_zero(column[k])
                                     ? divide(sums[k], pivot_of(job, a, w.first_member + member, first + k))
                                     : scaled(column[k], sums[k]);
            x[(first + k) * w.pitch] = known;
            UNROLL
            for (int r = k + 1; r < BAND; r++)
                sums[r] = fused(column[r], known, sums[r]);
        }
    }
}

ALWAYS_INLINE void solve_piece(LOCAL void *shared, batch_job job, int64_t block, scalar alpha,
                               GLOBAL const address *a, GLOBAL const address *b)
{
    const int64_t turn = quotient(block, job.tiles);
    piece w;
    w.first_member = turn * job.members;
    w.first_col = (block - turn * job.tiles) << job.col_bits;
    w.members = (int)min_of(job.count - w.first_member, job.members);
    w.n = (int)job.rows;
    w.cols = (int)min_of(job.cols - w.first_col, 1 << job.col_bits);
    w.triangle_size = TRIANGLE_SIZE(divide_up(w.n, BAND), BAND);
    w.pitch = (job.members << job.col_bits) | 1;
    w.triangles = (LOCAL scalar *)shared;
    w.sides = w.triangles + job.members * w.triangle_size;
    const int member = thread_id() >> job.col_bits;
    load_members(true, job, w, b);
    load_members(false, job, w, a);
    load_diagonals(job, w, a);
    block_sync();
    if (member < w.members && thread_id() - (member << job.col_bits) < w.cols)
        solve_column(job, w, member, alpha, a);
    block_sync();
    UNROLL_BY(4)
    for (int at = thread_id(); at < w.members << (job.row_bits + job.col_bits); at += BATCH_THREADS) {
        const place p = place_of(at, job.row_bits, job.col_bits, job.c);
        if (p.row < w.n && p.col < w.cols)
            *element_of(b, job.c, w.first_member + p.member, p.row, w.first_col + p.col) =
                is_zero(alpha) ? ZERO : w.sides[p.row * w.pitch + (p.member << job.col_bits) + p.col];
    }
    block_sync();
}

KERNEL(BATCH_THREADS)
void solve_batch(team t, batch_job job, FACTOR(alpha), GLOBAL const address *a, GLOBAL const address *b)
{
    FOR_EACH_BLOCK(block, job.blocks)
        solve_piece(dynamic_shared(t), job, block, FACTOR_VALUE(alpha), a, b);
}

KERNEL(BATCH_THREADS) void solve_groups(team t, GLOBAL const address *table, int64_t count, int64_t blocks)
{
    FOR_EACH_BLOCK(block, blocks) {
        GLOBAL const batch_entry *e = entry_for(table, count, block);
        solve_piece(dynamic_shared(t), e->job, block - e->first_block, factor_in(e->alpha),
                    (GLOBAL const address *)e->a, (GLOBAL const address *)e->c);
    }
}
