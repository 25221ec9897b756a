/* Transposition by square tiles in registers. Compiled per: type, isa. */
#include "cpu/kernels/transpose.h"

#include "cpu/kernels/tile_io.h"

enum {
    STRIP_LINES = 128, /* A strip of tiles, whose cache lines the next strip finishes. */
    BLOCK_ELEMENTS = 4096,
    STREAM_LINES = 32, /* Read at once while streaming; half as many if they share cache sets. */
    STREAM_WIDTH = 1024,
    AHEAD = 256 / sizeof(scalar) /* The hardware does not prefetch for so many lines at once. */
};

/* What happens to each element on its way. */
typedef struct change {
    scalar alpha;
    bool conjugated, any;
} change;

static change change_of(const transpose_problem *p)
{
    const bool conjugated = IS_COMPLEX && p->conjugated;
    return (change){scalar_of(p->alpha), conjugated, conjugated || !is_known(p->alpha, 1)};
}

ALWAYS_INLINE void load_changed(vec x[LANES], change c, const scalar *from, int64_t pitch, int64_t lines,
                                int64_t length)
{
    load_transposed(x, from, pitch, lines, length);
    if (!c.any)
        return;
    UNROLLED
    for (int i = 0; i < LANES; i++)
        x[i] = vec_conj_if(c.conjugated, x[i]);
    if (is_one(c.alpha))
        return;
    UNROLLED
    for (int i = 0; i < LANES; i++)
        x[i] = vec_scaled(c.alpha, x[i]);
}

ALWAYS_INLINE void copy_tile(change c, const scalar *from, int64_t from_pitch, scalar *to, int64_t to_pitch,
                             int64_t lines, int64_t length)
{
    vec x[LANES];
    load_changed(x, c, from, from_pitch, lines, length);
    store_lines(to, to_pitch, length, lines, x);
}

static __attribute__((noinline)) void copy_block(change c, const scalar *from, int64_t from_pitch, scalar *to,
                                                 int64_t to_pitch, int64_t lines, int64_t length)
{
    for (int64_t j = 0; j < length; j += LANES) {
        int64_t i = 0;
        for (; j + LANES <= length && i + LANES <= lines; i += LANES)
            copy_tile(c, from + i * from_pitch + j, from_pitch, to + j * to_pitch + i, to_pitch, LANES,
                      LANES);
        for (; i < lines; i += LANES)
            copy_tile(c, from + i * from_pitch + j, from_pitch, to + j * to_pitch + i, to_pitch,
                      min_of(LANES, lines - i), min_of(LANES, length - j));
    }
}

/* Streams must be aligned, and each line of the result is aligned differently. So a vector's worth more than
 * `count` of each goes to a small buffer, from which it takes `count` from its first aligned element on. */
static void stream_block(change c, const scalar *from, int64_t from_pitch, scalar *to, int64_t to_pitch,
                         int64_t count, int64_t length)
{
    enum { PITCH = STREAM_LINES + LANES };
    _Alignas(VEC_BYTES) scalar buffer[LANES * PITCH];
    const bool aligned = (uintptr_t)to % VEC_BYTES == 0 && to_pitch % LANES == 0;
    for (int64_t j = 0; j < length; j += LANES) {
        const int64_t width = min_of(LANES, length - j);
        for (int64_t i = 0; i < count + (aligned ? 0 : LANES); i++)
            __builtin_prefetch(from + i * from_pitch + j + AHEAD);
        copy_block(c, from + j, from_pitch, buffer, PITCH, count + (aligned ? 0 : LANES), width);
        for (int64_t k = 0; k < width; k++) {
            scalar *line = to + (j + k) * to_pitch;
            const int64_t skip = (int64_t)(-(uintptr_t)line % VEC_BYTES / sizeof(scalar));
            for (int64_t i = skip; i < skip + count; i += LANES)
                vec_stream(line + i, vec_load(buffer + k * PITCH + i));
        }
    }
}

static void copy(const transpose_problem *p, range lines, range elements, bool streams)
{
    const change c = change_of(p);
    const int64_t from_pitch = p->from_pitch, to_pitch = p->to_pitch, count = lines.end - lines.begin;
    streams = streams && (uintptr_t)p->to % sizeof(scalar) == 0 && count >= 2 * STREAM_LINES;
    /* Lines that are a multiple of a large power of two apart crowd into a few sets of the cache. */
    const int64_t crowding = (from_pitch & -from_pitch) * (int64_t)sizeof(scalar);
    const bool crowded = crowding >= 2048 && (from_pitch & -from_pitch) > (to_pitch & -to_pitch);
    const int64_t height = crowding >= 2048 ? STREAM_LINES / 2 : STREAM_LINES,
                  strip = crowded ? 16 : STRIP_LINES;
    const int64_t width = streams ? STREAM_WIDTH : BLOCK_ELEMENTS / (count < 32 ? 1 : strip);
    for (int64_t j = elements.begin; j < elements.end; j += width) {
        const scalar *from = (const scalar *)p->from + lines.begin * from_pitch + j;
        scalar *to = (scalar *)p->to + j * to_pitch + lines.begin;
        const int64_t length = min_of(width, elements.end - j);
        int64_t i = 0;
        if (streams) { /* Plain stores fill in both ends, and overlap the streams a little. */
            copy_block(c, from, from_pitch, to, to_pitch, LANES, length);
            for (; i + height + LANES <= count; i += height)
                stream_block(c, from + i * from_pitch, from_pitch, to + i, to_pitch, height, length);
        }
        for (; i < count; i += strip)
            copy_block(c, from + i * from_pitch, from_pitch, to + i, to_pitch, min_of(strip, count - i),
                       length);
    }
    if (streams)
        end_streaming();
}

/* On the diagonal, the two tiles are one. */
ALWAYS_INLINE void swap_tiles(change c, scalar *own, scalar *image, int64_t pitch, int64_t lines,
                              int64_t length)
{
    vec x[LANES], y[LANES];
    load_changed(x, c, own, pitch, lines, length);
    load_changed(y, c, image, pitch, length, lines);
    store_lines(image, pitch, length, lines, x);
    store_lines(own, pitch, lines, length, y);
}

ALWAYS_INLINE void prefetch_tile(const scalar *first, int64_t pitch)
{
    for (int i = 0; i < LANES; i++, first += pitch) {
        first = opaque(first);
        __builtin_prefetch(first, 1);
    }
}

static void swap_block(change c, scalar *a, int64_t pitch, range lines, range elements, bool prefetches)
{
    for (int64_t i = lines.begin; i < lines.end; i += LANES) {
        const int64_t count = min_of(LANES, lines.end - i);
        for (int64_t j = elements.begin; j < elements.end && j <= i; j += LANES) {
            if (prefetches) { /* The same tiles of the next block. */
                const int64_t next = j + elements.end - elements.begin;
                prefetch_tile(a + i * pitch + next, pitch);
                prefetch_tile(a + next * pitch + i + LANES - 1, pitch);
            }
            if (count == LANES)
                swap_tiles(c, a + i * pitch + j, a + j * pitch + i, pitch, LANES, LANES);
            else
                swap_tiles(c, a + i * pitch + j, a + j * pitch + i, pitch, count, j == i ? count : LANES);
        }
    }
}

static void swap(const transpose_problem *p, range lines, bool prefetches)
{
    const int64_t height = prefetches ? 64 : 32, width = prefetches ? 16 : 32;
    for (int64_t i = lines.begin; i < lines.end; i += height) {
        const range band = {i, min_of(i + height, lines.end)};
        for (int64_t j = 0; j < band.end; j += width)
            swap_block(change_of(p), p->to, p->to_pitch, band, (range){j, j + width}, prefetches);
    }
}

KERNEL_TABLE(transpose_kernels) = {copy, swap};
