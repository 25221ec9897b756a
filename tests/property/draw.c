/* Shapes, patterns, ways of storing and views. */
#include "property.h"

int64_t draw_between(int64_t least, int64_t most)
{
    const double share = (double)random_below(1 << 20) / (1 << 20);
    return most <= least ? least : (int64_t)((double)least * pow((double)(most + 1) / (double)least, share));
}

int64_t draw_side(int64_t most)
{
    const int64_t side = draw_between(at_least_1(most / 3), most);
    if (one_in(50))
        return 0;
    return side > 3 && one_in(3) ? (INT64_C(1) << ilogb((double)side)) + random_below(3) - 1 : side;
}

void draw_sides(int64_t work, int count, int64_t *sides)
{
    const bool even = one_in(2);
    const int first = (int)random_below(count);
    for (int left = count; left > 0; left--) {
        const int64_t fair = (int64_t)ceil(pow((double)work, 1.0 / left));
        const int64_t side = draw_side(left == 1 ? work : even ? 2 * fair : draw_between(1, 2 * fair));
        sides[(first + left) % count] = side;
        work = at_least_1(work / at_least_1(side));
    }
}

dense draw_input(plait_type type, int64_t rows, int64_t cols)
{
    const dense d = dense_random(type, rows, cols, random_layout());
    return one_in(16) ? dense_repeating(d, one_in(2)) : d;
}

/* ---- Sparse matrices ---- */

void draw_sparse_sides(int64_t work, int count, int64_t *sides)
{
    const int64_t root = (int64_t)sqrt((double)work);
    const int64_t factor = one_in(2) ? 1 : draw_between(2, one_in(8) ? 2 + root : 8);
    const int64_t usual = draw_side(work / draw_between(1, one_in(4) ? root : 12) + 1);
    const bool square = one_in(2);
    for (int i = 0; i < count; i++) {
        const int64_t side = square ? usual : draw_side(one_in(4) ? draw_between(1, 2 * work) : 2 * usual);
        sides[i] = (side + factor - 1) / factor * factor;
    }
}

static void add_inside(triplets *t, int64_t row, int64_t col)
{
    if (row >= 0 && row < t->rows && col >= 0 && col < t->cols)
        triplets_add(t, row, col, 0);
}

/* As on a mesh: points with a few unknowns each, coupled along diagonals, near and far. */
static void add_mesh(triplets *t, int64_t per_row)
{
    const int64_t unknowns = one_in(2) ? 1 : draw_between(1, per_row < 8 ? per_row : 8);
    const int64_t line = draw_between(2, t->cols / unknowns + 2),
                  holes = one_in(2) ? 0 : draw_between(2, 5000);
    const int64_t reach = random_below(3), diagonals = at_least_1(per_row / unknowns);
    for (int64_t d = 0, centre = 0; d < diagonals; d++) {
        const int64_t step = d % (2 * reach + 1) - reach;
        if (d > 0 && step == -reach)
            centre = centre > 0 ? -centre : line * (1 + random_below(3)) - centre;
        for (int64_t i = 0; i < t->rows; i++) {
            const int64_t point = i / unknowns, along = point % line + step;
            for (int64_t u = 0; u < unknowns && along >= 0 && along < line && !(holes && one_in(holes)); u++)
                add_inside(t, i, (point + centre + step) * unknowns + u);
        }
    }
}

/* Runs of rows of very different lengths, empty ones among them, each within a window of the columns. */
static void add_runs(triplets *t, int64_t work)
{
    for (int64_t i = 0; i < t->rows;) {
        const int64_t end = i + draw_between(1, t->rows), window = draw_between(1, t->cols);
        const int64_t length = one_in(3) ? 0 : draw_between(1, at_least_1((work - t->count) / (end - i)));
        const bool follows = one_in(2), exact = one_in(2);
        for (const int64_t first = random_below(t->cols); i < end; i++)
            for (int64_t k = 0; k < length && k < 2 * window; k++)
                add_inside(t, i, (follows ? i - window / 2 : first) + (exact ? k : random_below(window)));
    }
}

/* Full rows and columns, and chains beside the diagonal. */
static void add_lines(triplets *t)
{
    for (int64_t n = 1 + random_below(3); n > 0; n--) {
        const int64_t kind = random_below(4), side = kind == 0 ? t->rows : t->cols;
        const int64_t at = one_in(2) ? random_below(2) * (side - 1) : random_below(side);
        for (int64_t k = 0; k < (kind == 0 ? t->cols : t->rows); k++)
            add_inside(t, kind == 0 ? at : k, kind == 0 ? k : kind == 1 ? at : k + 2 * kind - 5);
    }
}

triplets draw_pattern(plait_type type, int64_t rows, int64_t cols, int64_t work)
{
    const int64_t kind = random_below(PATTERN_KINDS + 6), fair = at_least_1(work / at_least_1(rows));
    const int64_t per_row = fair < 2 * cols ? fair : 2 * cols;
    triplets t = kind < PATTERN_KINDS ? triplets_random(type, rows, cols, per_row, (pattern_kind)kind)
                                      : triplets_empty(type, rows, cols);
    if (kind >= PATTERN_KINDS + 3)
        add_mesh(&t, per_row);
    else if (kind > PATTERN_KINDS)
        add_runs(&t, work);
    if (one_in(kind == PATTERN_KINDS ? 2 : 8))
        add_lines(&t);
    if (rows == cols && one_in(8))
        t = triplets_viewed(t, PLAIT_SYMMETRIC | PLAIT_LOWER);
    t = triplets_merged(t);
    for (int64_t k = 0; k < t.count; k++)
        t.at[k].value = one_in(200) ? 0 : random_number(type);
    return t;
}

int64_t draw_block(int64_t rows, int64_t cols)
{
    int64_t block = one_in(8) && rows * cols < 40000 ? 40 : 2 + random_below(8);
    while (rows % block != 0 || cols % block != 0)
        block--;
    return block;
}

storing draw_storing(int64_t rows, int64_t cols)
{
    storing s = {.format = one_in(3) ? PLAIT_FORMAT_CSR : (plait_format)(PLAIT_FORMAT_CSR + random_below(4))};
    s.base = (int)random_below(2);
    s.wide_indices = one_in(2);
    s.wide_offsets = s.wide_indices != one_in(6);
    s.with_ends = s.format != PLAIT_FORMAT_COO && one_in(8);
    s.flags = one_in(3) ? PLAIT_TRUSTED : 0;
    if (s.format == PLAIT_FORMAT_BSR) {
        s.block = draw_block(rows, cols);
        s.flags |= one_in(2) ? PLAIT_BLOCKS_BY_COLUMN : 0;
    }
    return s;
}

uint32_t draw_view(bool is_square)
{
    uint32_t flags = one_in(3) ? PLAIT_TRANSPOSED : 0;
    flags |= one_in(4) ? PLAIT_CONJUGATED : 0;
    if (!one_in(3))
        return flags;
    flags |= one_in(4) ? PLAIT_UNIT : 0;
    if (one_in(10))
        return flags | PLAIT_DIAGONAL;
    flags |= one_in(2) ? PLAIT_LOWER : PLAIT_UPPER;
    return !is_square || one_in(3) ? flags : flags | (one_in(2) ? PLAIT_SYMMETRIC : PLAIT_HERMITIAN);
}

operand_view draw_stored(triplets t, uint32_t flags)
{
    t = triplets_viewed(t, 0);
    for (int64_t k = 0; k < t.count; k++)
        if (is_outside(flags, t.at[k].row, t.at[k].col) || (flags & PLAIT_UNIT && t.at[k].row == t.at[k].col))
            t.at[k].value = NAN;
    if (flags & PLAIT_TRANSPOSED)
        t = triplets_merged(triplets_viewed(t, PLAIT_TRANSPOSED));
    storing s = draw_storing(t.rows, t.cols);
    const bool jumbled = one_in(3);
    s.jumbled_blocks = jumbled && s.block > 1;
    s.flags |= !jumbled && s.flags & PLAIT_TRUSTED && one_in(2) ? PLAIT_SORTED : 0;
    const sparse a = sparse_store(jumbled ? triplets_jumbled(t) : t, s);
    describe_case("%d x %d, %d entries, view %#x, format %d, block %d, widths %d %d, base %d, ends %d, flags "
                  "%#x, jumbled %d",
                  (int)t.rows, (int)t.cols, (int)t.count, flags, s.format, (int)s.block, s.wide_offsets,
                  s.wide_indices, s.base, s.with_ends, s.flags, jumbled);
    return (operand_view){a, flags, sparse_view(a, flags)};
}
