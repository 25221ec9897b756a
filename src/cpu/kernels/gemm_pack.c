/* Copies blocks of a product's factors into panels that its tiles read in order.
 *
 * Compiled per: type, isa. */
#include "cpu/kernels/gemm.h"
#include "cpu/kernels/gemm_shape.h"

ALWAYS_INLINE void transpose_square(const scalar *from, int64_t from_pitch, scalar *to, int64_t to_pitch,
                                    int64_t lines, int64_t length)
{
    vec x[LANES];
    UNROLLED
    for (int i = 0; i < LANES; i++)
        x[i] = i >= lines        ? VEC_ZERO
               : length == LANES ? vec_load(from + i * from_pitch)
                                 : vec_load_first(from + i * from_pitch, length);
    vec_transpose(x);
    UNROLLED
    for (int i = 0; i < LANES; i++)
        if (i < length && lines == LANES)
            vec_store(to + i * to_pitch, x[i]);
        else if (i < length)
            vec_store_first(to + i * to_pitch, x[i], lines);
}

__attribute__((noinline)) static void transpose(const scalar *from, int64_t from_pitch, scalar *to,
                                                int64_t to_pitch, int64_t lines, int64_t length)
{
    for (int64_t i = 0; i < lines; i += LANES)
        for (int64_t j = 0; j < length; j += LANES) {
            const scalar *square = from + i * from_pitch + j;
            if (i + LANES <= lines && j + LANES <= length)
                transpose_square(square, from_pitch, to + j * to_pitch + i, to_pitch, LANES, LANES);
            else
                transpose_square(square, from_pitch, to + j * to_pitch + i, to_pitch,
                                 min_of(LANES, lines - i), min_of(LANES, length - j));
        }
}

/* One depth of one panel, from adjacent elements. Missing lanes become zero. */
ALWAYS_INLINE void copy_lanes(int width, const scalar *from, int64_t count, scalar *to)
{
    if (count == width) {
        memcpy(to, from, width * sizeof(scalar));
        return;
    }
    for (int l = 0; l < width; l += LANES)
        vec_store_first(to + l, l < count ? vec_load_first(from + l, min_of(count - l, LANES)) : VEC_ZERO,
                        min_of(width - l, LANES));
}

/* Packs `count` lanes of a plain matrix into panels that lie `panel_step` apart. */
ALWAYS_INLINE void pack_plain(int width, const scalar *from, int64_t lane_stride, int64_t depth_stride,
                              int64_t count, int64_t depth, scalar *to, int64_t panel_step)
{
    /* A few depths at a time: reads run along several columns at once, and writes fill whole lines. */
    enum { DEPTHS = 8 };
    if (lane_stride == 1) {
        for (int64_t first = 0; first < depth; first += DEPTHS)
            for (int64_t l = 0; l < count; l += width)
                for (int64_t k = first; k < min_of(first + DEPTHS, depth); k++)
                    copy_lanes(width, from + l + k * depth_stride, min_of(width, count - l),
                               to + l / width * panel_step + k * width);
        return;
    }
    for (int64_t first = 0; first < count; first += width, to += panel_step) {
        const int64_t lanes = min_of(width, count - first);
        /* Tiles read no further than the vector that holds the last lane. */
        for (int64_t k = 0, last = lanes / LANES * LANES; k < depth && last < lanes && lanes < width; k++)
            vec_store_first(to + k * width + last, VEC_ZERO, min_of(width - last, LANES));
        if (depth_stride == 1)
            transpose(from + first * lane_stride, lane_stride, to, width, lanes, depth);
        else
            for (int64_t k = 0; k < depth; k++)
                for (int64_t l = 0; l < lanes; l++)
                    to[k * width + l] = from[(first + l) * lane_stride + k * depth_stride];
    }
}

typedef void plain_packer(const scalar *from, int64_t lane_stride, int64_t depth_stride, int64_t count,
                          int64_t depth, scalar *to, int64_t panel_step);

static void pack_rows(const scalar *from, int64_t lane_stride, int64_t depth_stride, int64_t count,
                      int64_t depth, scalar *to, int64_t panel_step)
{
    pack_plain(TILE_ROWS, from, lane_stride, depth_stride, count, depth, to, panel_step);
}

static void pack_cols(const scalar *from, int64_t lane_stride, int64_t depth_stride, int64_t count,
                      int64_t depth, scalar *to, int64_t panel_step)
{
    pack_plain(TILE_COLS, from, lane_stride, depth_stride, count, depth, to, panel_step);
}

/* Depth k of a panel that the diagonal of a mirrored view crosses there. */
static void pack_crossed(int width, const plait_view *v, range lanes, int64_t k, scalar *to)
{
    const bool lower = v->flags & PLAIT_LOWER, hermitian = IS_COMPLEX && (v->flags & PLAIT_HERMITIAN);
    const scalar *diagonal = (const scalar *)v->data + k * (v->row_stride + v->col_stride);
    const int64_t up = lower ? v->col_stride : v->row_stride, down = lower ? v->row_stride : v->col_stride;
    const int64_t above = k - lanes.begin, count = lanes.end - lanes.begin;
    for (int64_t l = 0; l < above; l++)
        to[l] = conj_if(hermitian && lower, diagonal[(l - above) * up]);
    to[above] = hermitian ? make_scalar(real_part(*diagonal), 0) : *diagonal;
    for (int64_t l = above + 1; l < count; l++)
        to[l] = conj_if(hermitian && !lower, diagonal[(l - above) * down]);
    memset(to + count, 0, (width - count) * sizeof(scalar));
}

/* A stretch of one panel that lies wholly on one side of a mirrored view's diagonal. */
static void pack_side(plain_packer *packer, int width, const plait_view *v, range lanes, range depth,
                      scalar *to)
{
    const int64_t length = depth.end - depth.begin;
    if (length == 0)
        return;
    const bool stored = (depth.begin < lanes.begin) == ((v->flags & PLAIT_LOWER) != 0);
    const int64_t down = stored ? v->row_stride : v->col_stride,
                  across = stored ? v->col_stride : v->row_stride;
    packer((const scalar *)v->data + lanes.begin * down + depth.begin * across, down, across,
           lanes.end - lanes.begin, length, to, 0);
    if (IS_COMPLEX && !stored && (v->flags & PLAIT_HERMITIAN))
        for (int64_t i = 0; i < length * width; i++)
            to[i] = conj_if(true, to[i]);
}

static void pack(plain_packer *packer, int width, const gemm_packing *p)
{
    const plait_view *v = p->from;
    const int64_t start = p->depth.begin, depth = p->depth.end - start;
    scalar *to = p->to;
    if (!is_mirrored(v)) {
        packer((const scalar *)v->data + p->lanes.begin * v->row_stride + start * v->col_stride,
               v->row_stride, v->col_stride, p->lanes.end - p->lanes.begin, depth, to, width * depth);
        return;
    }
    for (int64_t first = p->lanes.begin; first < p->lanes.end; first += width, to += width * depth) {
        const range lanes = {first, min_of(first + width, p->lanes.end)};
        const int64_t enters = min_of(max_of(lanes.begin, start), p->depth.end);
        const int64_t leaves = min_of(max_of(lanes.end, start), p->depth.end);
        pack_side(packer, width, v, lanes, (range){start, enters}, to);
        for (int64_t k = enters; k < leaves; k++)
            pack_crossed(width, v, lanes, k, to + (k - start) * width);
        pack_side(packer, width, v, lanes, (range){leaves, p->depth.end}, to + (leaves - start) * width);
    }
}

static void pack_a(const gemm_packing *p)
{
    pack(pack_rows, TILE_ROWS, p);
}

static void pack_b(const gemm_packing *p)
{
    pack(pack_cols, TILE_COLS, p);
}

static void unpack_a(const gemm_packing *p)
{
    const plait_view *v = p->from;
    const int64_t lanes = p->lanes.end - p->lanes.begin, depth = p->depth.end - p->depth.begin;
    const int64_t down = v->row_stride, across = v->col_stride;
    const scalar *panel = p->to;
    scalar *to = (scalar *)v->data + p->lanes.begin * down + p->depth.begin * across;
    if (across == 1 && down != 1) {
        transpose(panel, TILE_ROWS, to, down, depth, lanes);
        return;
    }
    for (int64_t k = 0; k < depth; k++, panel += TILE_ROWS, to += across)
        if (down == 1 && lanes == TILE_ROWS)
            memcpy(to, panel, TILE_ROWS * sizeof(scalar));
        else
            for (int64_t l = 0; l < lanes; l++)
                to[l * down] = panel[l];
}

KERNEL_TABLE(gemm_packers) = {pack_a, pack_b, unpack_a};
