/* The cases of dense operations. A product is a few times cheaper for the oracle than an element. */
#include "property.h"
#include "support/batches.h"
#include "support/level1.h"
#include "support/level3.h"
#include "support/transposing.h"
#include "support/triangles.h"

enum { PRODUCTS_PER_WORK = 16, TURNS = 30 };

void map_case(plait_type type, int64_t work)
{
    int64_t s[2] = {draw_side(work), 1};
    if (one_in(2))
        draw_sides(work, 2, s);
    const map_call which = (map_call)random_below(MAP_CALLS);
    describe_case("call %d, %d x %d", which, (int)s[0], (int)s[1]);
    const dense y = dense_random(type, s[0], s[1], random_layout());
    const bool same = one_in(10), conjugate = one_in(3) && !same;
    const dense x = same            ? y
                    : which == SWAP ? dense_random(type, s[0], s[1], random_layout())
                                    : draw_input(type, s[0], s[1]);
    check_map(which, x, y, (plait_location)random_below(3), conjugate);
}

void reduction_case(plait_type type, int64_t work)
{
    const dense x = draw_input(type, draw_side(work), 1), y = one_in(8) ? x : draw_input(type, x.rows, 1);
    describe_case("length %d", (int)x.rows);
    check_reductions(x, y, one_in(2) ? PLAIT_ON_HOST : PLAIT_ON_DEVICE);
}

void gemv_case(plait_type type, int64_t work)
{
    int64_t s[2];
    draw_sides(2 * work, 2, s);
    const product p = random_product(GEMM, type, s[0], 1, s[1]);
    const int64_t as_rows = random_below(4);
    check_gemv(&p, as_rows & 1, as_rows & 2);
}

/* The side of a square, and the columns that it acts on. */
static void draw_square_and_columns(int64_t products, int64_t *side, int64_t *columns)
{
    *side =
        draw_side(draw_between(1 + (int64_t)cbrt((double)products) / 4, (int64_t)sqrt((double)products / 4)));
    *columns =
        draw_side(at_least_1(products / (*side * *side + PRODUCTS_PER_WORK * *side + PRODUCTS_PER_WORK)));
}

/* The sides of a product, none of whose matrices is much larger than `work`. */
static void draw_product_sides(int64_t work, int64_t *s)
{
    draw_sides(PRODUCTS_PER_WORK * work, 3, s);
    for (int i = 0; i < 3; i++)
        while (s[i] * at_least_1(s[(i + 1) % 3] + s[(i + 2) % 3]) > 4 * work + 200 && s[i] >= s[(i + 1) % 3])
            s[i] /= 2;
}

void product_case(plait_type type, int64_t work)
{
    const routine which = one_in(4) ? GEMM : (routine)random_below(ROUTINES);
    int64_t s[3];
    if (which == GEMM) {
        draw_product_sides(work, s);
    } else {
        draw_square_and_columns(PRODUCTS_PER_WORK * work, &s[0], &s[2]);
        s[1] = s[2];
    }
    product p = random_product(which, type, s[0], s[1], s[2]);
    if (p.b_flags & PLAIT_DIAGONAL) { /* The square is on the right. */
        p.m = s[1];
        p.n = p.k = s[0];
    }
    check_dense_product(&p);
}

void triangle_case(plait_type type, int64_t work)
{
    int64_t side, columns;
    draw_square_and_columns(PRODUCTS_PER_WORK * work, &side, &columns);
    check_triangle(type, side, columns, one_in(3));
}

void laswp_case(plait_type type, int64_t work)
{
    int64_t s[2];
    draw_sides(work, 2, s);
    const dense a = dense_random(type, s[0], s[1], random_layout());
    check_laswp(a, random_below(s[0] + 1));
}

static group draw_group(plait_type type, int64_t work, bool solves)
{
    const int64_t count = draw_side(draw_between(1, at_least_1(work / 16))),
                  each = at_least_1(work / at_least_1(count));
    int64_t s[3];
    if (solves) {
        draw_square_and_columns(PRODUCTS_PER_WORK * each, &s[0], &s[1]);
        return random_solves(type, s[0], s[1], count);
    }
    draw_product_sides(each / 2 + 1, s);
    return random_products(type, s[0], s[1], s[2], count);
}

void batch_case(plait_type type, int64_t work)
{
    const bool solves = one_in(2);
    const int count = one_in(4) ? (int)draw_between(2, 2 + (work < 1000 ? work / 20 : 50)) : 1;
    group *groups = host_array(count, sizeof *groups);
    for (int i = 0; i < count; i++)
        groups[i] = draw_group(type, work / count, solves);
    check_groups(groups, count, solves);
}

void transposition_case(plait_type type, int64_t work)
{
    int64_t s[2];
    draw_sides(2 * work, 2, s);
    const layout from = random_layout(), to = one_in(2) ? from : random_layout();
    check_apart(type, s[0], s[1], from, to, (int)random_below(TURNS));
}

static void draw_strides(int64_t rows, int64_t cols, bool by_rows, int64_t step, int64_t strides[2])
{
    const int64_t line = step * (by_rows ? cols : rows);
    strides[by_rows] = step;
    strides[!by_rows] = line + (one_in(2) ? 0 : draw_between(1, line));
}

void in_place_case(plait_type type, int64_t work)
{
    int64_t s[2];
    draw_sides(2 * work, 2, s);
    if (one_in(4))
        s[0] = s[1] = draw_side((int64_t)sqrt((double)(2 * work)));
    sharing both = {.rows = at_least_1(s[0]), .cols = at_least_1(s[1])};
    const bool by_rows = one_in(2), backwards = one_in(12);
    draw_strides(both.rows, both.cols, by_rows, 1 + one_in(12), both.a_strides);
    const bool b_by_rows = by_rows != one_in(6);
    draw_strides(both.cols, both.rows, b_by_rows, 1 + one_in(12), both.b_strides);
    if (b_by_rows == by_rows && both.a_strides[by_rows] == both.b_strides[by_rows] && one_in(2) &&
        both.a_strides[!by_rows] > both.b_strides[!by_rows] && both.rows < 4 * both.cols &&
        both.cols < 4 * both.rows)
        both.b_strides[!by_rows] = both.a_strides[!by_rows];
    for (int i = 0; backwards && i < 2; i++) {
        both.a_strides[i] *= -1;
        both.b_strides[i] *= -1;
    }
    check_in_place(type, both, (int)random_below(TURNS));
}
