/* b = alpha inverse(a) b, or alpha a b, for a lower triangle with no more rows than a block has threads. A
 * block owns COLS right sides, and goes down them SIZE rows a step: it finishes those rows in shared memory,
 * and then all rows below add what they take from them.
 *
 * A squad of 32 threads owns 32 rows. Each thread sums a quarter of the terms for four of them, so a value
 * from shared memory is used four times, and whole sectors of a are read whichever way it lies. conj(a) x = b
 * is served as a conj(x) = conj(b).
 *
 * Compiled per: type.
 * Variants: MULTIPLY = 0 1; COLS = 4 8 16. */
#include "trsm_shape.h"
#define SIZE PANEL_STEP(IS_COMPLEX &&REAL_BITS == 64)
#include "trsm.h"

#if COLS <= SIZE

/* Tensor cores take the terms in just this arrangement, and add up the quarters themselves. */
#define TENSOR_CORES (CUDA_ARCH >= 900 && REAL_BITS == 64 && COLS >= 8)
#define BLOCKS_FITTING (TENSOR_CORES || (REAL_BITS == 32 && COLS <= 16 - 8 * IS_COMPLEX) ? 2 : 1)

enum {
    SQUAD = 32,
    SHARERS = 4,                        /* Threads that share a row. */
    SLAB = SQUAD / SHARERS,             /* A thread's rows lie this far apart. */
    SLABS = SQUAD / SLAB,               /* Its rows, */
    STEP_SLABS = SIZE / SLAB,           /* and those of them that one step finishes. */
    TERMS = SIZE / SHARERS,             /* A thread's columns of a in a step. */
    MOVES = divide_up(SIZE * COLS, 64), /* Elements of b that it moves, in the smallest block. */
    PARTS = TENSOR_CORES ? 1 : SHARERS, /* Partial sums of an element. */
    SUMS = COLS * PARTS / SHARERS,      /* A thread's, for each of its rows. */
    PITCH = COLS + (TENSOR_CORES ? 32 : 16) / sizeof(scalar),
    ROWS_SIZE = SIZE * PITCH
};

/* Where a thread stands: its first unfinished row, that row's place in a slab, and its place among the row's
 * sharers. */
typedef struct seat {
    int row, lane, rank;
} seat;

/* PoCL miscompiles the loop of steps unless barriers part it from the branches around it. */
ALWAYS_INLINE void sync_if_emulated(void)
{
    if (EMULATED_WARPS)
        block_sync();
}

/* Thread i stores row i of the step's triangle that holds it. */
ALWAYS_INLINE void stash_triangles(LOCAL scalar *triangles, GLOBAL const scalar *a, dense_layout l, int n)
{
    const int i = thread_id(), within = i % SIZE, first = i - within;
    GLOBAL const scalar *from = a + i * l.down + first * l.across;
    const int count = i < n ? within + !l.unit : 0;
    scalar row[SIZE];
    UNROLL
    for (int k = 0; k < SIZE; k++, from += l.across)
        row[k] = k < count ? *from : ONE;
    UNROLL
    for (int k = 0; k < SIZE; k++)
        triangles[(first + k) * SIZE + within] = row[k];
}

/* A thread moves elements (i + n i_step, j + n j_step) of each step's rows of b. Neighbours take neighbours
 * in memory. */
typedef struct load {
    int i, j, i_step, j_step;
} load;

ALWAYS_INLINE load load_of(dense_layout l)
{
    const bool by_rows = l.across == 1;
    load e;
    e.i = by_rows ? thread_id() / COLS : thread_id() % SIZE;
    e.j = by_rows ? thread_id() % COLS : thread_id() / SIZE;
    e.i_step = by_rows ? block_size() / COLS : 0;
    e.j_step = by_rows ? 0 : block_size() / SIZE;
    return e;
}

/* b points at the step's first row, of which `rows` remain. */
ALWAYS_INLINE void fetch_sides(scalar *held, GLOBAL const scalar *b, dense_layout l, load e, int rows,
                               int cols)
{
    UNROLL
    for (int n = 0; n < MOVES; n++)
        held[n] = ZERO;
    UNROLL
    for (int n = 0; n < MOVES; n++, e.i += e.i_step, e.j += e.j_step) {
        if (e.i >= min_of(rows, SIZE) || e.j >= cols)
            break;
        held[n] = b[e.i * l.down + e.j * l.across];
    }
}

ALWAYS_INLINE void share_sides(LOCAL scalar *to, const scalar *held, load e, scalar alpha, bool conjugate)
{
    UNROLL
    for (int n = 0; n < MOVES; n++, e.i += e.i_step, e.j += e.j_step)
        if (e.i < SIZE && e.j < COLS)
            to[e.i * PITCH + e.j] = conj_if(conjugate, scaled(alpha, held[n]));
}

ALWAYS_INLINE void store_sides(GLOBAL scalar *b, dense_layout l, LOCAL const scalar *from, load e,
                               bool conjugate, int rows, int cols)
{
    NO_UNROLL
    for (; e.i < min_of(rows, SIZE) && e.j < cols; e.i += e.i_step, e.j += e.j_step)
        b[e.i * l.down + e.j * l.across] = conj_if(conjugate, from[e.i * PITCH + e.j]);
}

/* Hands over the sums of the thread's first rows. Its later rows move up, so that no register is indexed. */
ALWAYS_INLINE void share_sums(LOCAL scalar *partials, scalar *sums, seat *s)
{
    LOCAL scalar *own = partials + s->lane * PARTS * PITCH + s->rank * (TENSOR_CORES ? 2 : PITCH);
    UNROLL
    for (int n = 0; n < STEP_SLABS * SUMS; n++)
        own[n / SUMS * SLAB * PARTS * PITCH + (TENSOR_CORES ? n % SUMS / 2 * 8 + n % 2 : n % SUMS)] = sums[n];
    UNROLL
    for (int n = STEP_SLABS * SUMS; n < SLABS * SUMS; n++)
        sums[n - STEP_SLABS * SUMS] = sums[n];
    s->row += SIZE;
}

/* A product's rows are complete after this. A solve's have only the step's own triangle to go. */
ALWAYS_INLINE void gather_sums(LOCAL scalar *results, LOCAL const scalar *rows, LOCAL const scalar *partials,
                               LOCAL const scalar *triangle)
{
    NO_UNROLL
    for (int at = thread_id(); at < SIZE * COLS; at += block_size()) {
        const int i = at / COLS, j = at % COLS;
        LOCAL const scalar *p = partials + i * PARTS * PITCH + j;
        scalar sum = TENSOR_CORES ? p[0] : add(add(p[0], p[PITCH]), add(p[2 * PITCH], p[3 * PITCH]));
        UNROLL
        for (int k = 0; k < SIZE; k++)
            if (MULTIPLY && k <= i)
                sum = fused(triangle[k * SIZE + i], rows[k * PITCH + j], sum);
        results[i * PITCH + j] = MULTIPLY ? sum : sub(rows[i * PITCH + j], sum);
    }
}

ALWAYS_INLINE void solve_column(LOCAL scalar *x, LOCAL const scalar *triangle, LOCAL const scalar *inverses,
                                bool divides)
{
    scalar column[SIZE];
    UNROLL
    for (int k = 0; k < SIZE; k++)
        column[k] = x[k * PITCH];
    substitute(column, triangle, inverses, divides);
    UNROLL
    for (int k = 0; k < SIZE; k++)
        x[k * PITCH] = column[k];
}

/* Rows past the end repeat the last. Their sums are never used. */
ALWAYS_INLINE void fetch_terms(scalar *terms, GLOBAL const scalar *a, dense_layout l, seat s, int first,
                               int n)
{
    GLOBAL const scalar *column = a + (first + s.rank) * l.across;
    UNROLL
    for (int m = 0; m < TERMS; m++, column += SHARERS * l.across) {
        UNROLL
        for (int r = 0; r < SLABS; r++)
            terms[m * SLABS + r] = column[min_of(s.row + r * SLAB, n - 1) * l.down];
    }
}

#if TENSOR_CORES
/* Two slabs' sums += their 4 terms times 4 x 8 shared values, for one part of each number. A thread brings
 * one term of each slab and one value, and holds two adjacent sums of each slab. */
ALWAYS_INLINE void add_tile(real *sums, real upper_term, real lower_term, real x)
{
    enum { NEXT = sizeof(scalar) / sizeof(real) };
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+d"(sums[0]), "+d"(sums[NEXT]), "+d"(sums[SUMS * NEXT]), "+d"(sums[(SUMS + 1) * NEXT])
        : "d"(upper_term), "d"(lower_term), "d"(x));
}

ALWAYS_INLINE void add_terms(scalar *sums, const scalar *terms, LOCAL const scalar *rows, seat s)
{
    UNROLL
    for (int n = 0; n < TERMS * COLS / 8; n++) {
        const int m = n / (COLS / 8), j = n % (COLS / 8);
        const scalar x = rows[(m * SHARERS + s.rank) * PITCH + j * 8 + s.lane];
        UNROLL
        for (int r = 0; r < SLABS; r += 2) {
            const scalar upper = terms[m * SLABS + r], lower = terms[m * SLABS + r + 1];
            real *parts = (real *)(sums + r * SUMS + 2 * j);
            add_tile(parts, real_part(upper), real_part(lower), real_part(x));
            if (IS_COMPLEX) {
                add_tile(parts + 1, real_part(upper), real_part(lower), imag_part(x));
                add_tile(parts, imag_part(upper), imag_part(lower), -imag_part(x));
                add_tile(parts + 1, imag_part(upper), imag_part(lower), real_part(x));
            }
        }
    }
}
#else
ALWAYS_INLINE void add_terms(scalar *sums, const scalar *terms, LOCAL const scalar *rows, seat s)
{
    UNROLL
    for (int m = 0; m < TERMS; m++) {
        UNROLL
        for (int j = 0; j < COLS; j++) {
            const scalar x = rows[(m * SHARERS + s.rank) * PITCH + j];
            UNROLL
            for (int r = 0; r < SLABS; r++)
                sums[r * COLS + j] = fused(terms[m * SLABS + r], x, sums[r * COLS + j]);
        }
    }
}
#endif

/* It needs SIZE + 1 scalars of dynamic shared memory for each thread. */
KERNEL_FITTING(256, BLOCKS_FITTING)
void apply_panel(team t, int n, int64_t cols, FACTOR(alpha), GLOBAL const scalar *a, dense_layout al,
                 GLOBAL scalar *b, dense_layout bl)
{
    /* Steps take turns with two sets of rows, which saves a barrier. A product's results go in a third. */
    SHARED __attribute__((aligned(16))) scalar sets[(2 + MULTIPLY) * ROWS_SIZE], partials[PARTS * ROWS_SIZE];
    LOCAL scalar *triangles = (LOCAL scalar *)dynamic_shared(t), *inverses = triangles + block_size() * SIZE;
    const scalar alpha = FACTOR_VALUE(alpha);
    const int id = thread_id(), used = is_zero(alpha) ? 0 : n;
    const load moves = load_of(bl);
    stash_triangles(triangles, a, al, used);
    inverses[id] = MULTIPLY ? ONE : inverse_or_zero(triangles[id * SIZE + id % SIZE]);
    const bool divides = block_any(t, is_zero(inverses[id]));
    FOR_EACH_BLOCK(block, divide_up(cols, COLS)) {
        GLOBAL scalar *sides = b + block * COLS * bl.across;
        const int count = (int)min_of(cols - block * COLS, COLS);
        seat s = {id / SQUAD * SQUAD + id % SQUAD / SHARERS, id % SQUAD / SHARERS, id % SHARERS};
        scalar sums[SLABS * SUMS], terms[TERMS * SLABS], held[MOVES];
        UNROLL
        for (int j = 0; j < SLABS * SUMS; j++)
            sums[j] = ZERO;
        fetch_sides(held, sides, bl, moves, used, count);
        sync_if_emulated();
        for (int first = 0; first < n; first += SIZE, sides += SIZE * bl.down) {
            LOCAL scalar *rows = sets + first / SIZE % 2 * ROWS_SIZE,
                         *results = MULTIPLY ? sets + 2 * ROWS_SIZE : rows;
            const bool follows = first + SIZE < used && id / SQUAD >= (first + SIZE) / SQUAD;
            if (id / SQUAD == first / SQUAD)
                share_sums(partials, sums, &s);
            share_sides(rows, held, moves, alpha, al.conjugated);
            fetch_sides(held, sides + SIZE * bl.down, bl, moves, used - first - SIZE, count);
            if (follows && (MULTIPLY || id >= SQUAD))
                fetch_terms(terms, a, al, s, first, n);
            block_sync();
            gather_sums(results, rows, partials, triangles + first * SIZE);
            block_sync();
#if !MULTIPLY
            /* The first squad solves, and gets its terms only afterwards, which leaves it registers to read
             * ahead. */
            if (id < SQUAD) {
                if (id < COLS)
                    solve_column(rows + id, triangles + first * SIZE, inverses + first, divides);
                UNROLL
                for (int j = 0; j < TERMS * SLABS; j++)
                    terms[j] = ZERO;
                if (follows)
                    fetch_terms(terms, a, al, s, first, n);
            }
            block_sync();
#endif
            store_sides(sides, bl, results, moves, al.conjugated, n - first, count);
            if (follows)
                add_terms(sums, terms, rows, s);
            sync_if_emulated();
        }
        block_sync();
    }
}

#endif
