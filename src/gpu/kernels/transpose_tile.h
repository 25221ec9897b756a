/* Tiles of a matrix on their way through shared memory. */
#include "staging.h"
#include "transpose_sizes.h"

enum { TILE_SIZE = TILE_ROOM(sizeof(scalar)) };

/* What happens to each element on its way. An alpha of one keeps the bits, and one of zero keeps the input
 * out of the result. */
typedef struct change {
    scalar alpha;
    bool conjugated, any;
} change;

ALWAYS_INLINE change change_of(scalar alpha, int conjugated)
{
    change c;
    c.alpha = alpha;
    c.conjugated = IS_COMPLEX && conjugated;
    c.any = c.conjugated || !is_one(alpha);
    return c;
}

ALWAYS_INLINE void apply(change c, scalar *x, int count)
{
    if (!c.any)
        return;
    UNROLL
    for (int e = 0; e < count; e++) {
        x[e] = conj_if(c.conjugated, x[e]);
        x[e] = is_one(c.alpha) ? x[e] : is_zero(c.alpha) ? ZERO : scaled(c.alpha, x[e]);
    }
}

/* Lines `pitch` apart, with a gap after each bunch of them. The first has `phase` lines before it in its
 * bunch. */
typedef struct spacing {
    GLOBAL scalar *first;
    int64_t pitch, gap;
    divisor bunch;
    int phase;
} spacing;

ALWAYS_INLINE spacing evenly(GLOBAL const scalar *first, int64_t pitch)
{
    const spacing s = {(GLOBAL scalar *)first, pitch, 0, {0, 0, 0}, 0};
    return s;
}

/* Some lines of a tile, and how far apart their lines and elements lie in shared memory. `span` threads go
 * along a line, and `skip` lines are taken at once. */
typedef struct patch {
    LOCAL scalar *tile;
    int down, across, count, width, skip;
    divisor span;
} patch;

enum { LOAD, STORE, STORE_CHANGED };

/* Each thread steps over the lines by constant amounts, so that an element costs few instructions. */
ALWAYS_INLINE void walk_patch(int task, patch p, spacing s, change c)
{
    const int y = divided(thread_id(), p.span), count = y < p.skip ? p.count : 0;
    const int bunches = divided(s.phase + y, s.bunch), passed = divided(p.skip, s.bunch);
    const int64_t step = p.skip * s.pitch + passed * s.gap;
    GLOBAL scalar *start = s.first + y * s.pitch + bunches * s.gap;
    NO_UNROLL
    for (int x = thread_id() - y * p.span.value; x < p.width; x += p.span.value) {
        GLOBAL scalar *far = start + x;
        LOCAL scalar *near = p.tile + y * p.down + x * p.across;
        int phase = s.phase + y - bunches * s.bunch.value;
        UNROLL_BY(4)
        for (int line = y; line < count; line += p.skip, far += step, near += p.skip * p.down) {
            if (task == LOAD) {
                stage(near, far);
            } else {
                whole e = *(LOCAL whole *)near;
                apply(c, &e.value, task == STORE_CHANGED);
                *(GLOBAL whole *)far = e;
            }
            phase += p.skip - passed * s.bunch.value;
            if (phase >= s.bunch.value) {
                phase -= s.bunch.value;
                far += s.gap;
            }
        }
    }
}

/* The first `rows` and `cols` of a tile, by rows. */
ALWAYS_INLINE patch rows_of(LOCAL scalar *tile, tile_shape s, int rows, int cols)
{
    const patch p = {tile, s.cols | 1, 1, rows, cols, divided(block_size(), s.row_span), s.row_span};
    return p;
}

ALWAYS_INLINE patch columns_of(LOCAL scalar *tile, tile_shape s, int rows, int cols)
{
    const patch p = {tile, 1, s.cols | 1, cols, rows, divided(block_size(), s.column_span), s.column_span};
    return p;
}

/* The whole block has read the source when this returns. */
ALWAYS_INLINE void load_patch(patch p, spacing from)
{
    walk_patch(LOAD, p, from, change_of(ONE, false));
    finish_staging();
    block_sync();
}

ALWAYS_INLINE void write_patch(patch p, spacing to, change c)
{
    if (c.any)
        walk_patch(STORE_CHANGED, p, to, c);
    else
        walk_patch(STORE, p, to, c);
}

/* Shared memory is free again when this returns. */
ALWAYS_INLINE void store_patch(patch p, spacing to, change c)
{
    write_patch(p, to, c);
    block_sync();
}

/* Element (i, j) of the matrix is the tile's first. */
typedef struct corner {
    int64_t i, j;
} corner;

/* Tiles that follow each other are neighbours in the result's lines. */
ALWAYS_INLINE corner corner_of(tile_shape s, int64_t number)
{
    const int64_t across = quotient(number, s.down);
    const corner c = {(number - across * s.down) * s.rows, across * s.cols};
    return c;
}
