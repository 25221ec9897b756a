#include "support/contract.h"

#include <omp.h>

#include "support/converting.h"

#define LIST(...) ((const number[]){__VA_ARGS__})
#define MATRIX(rows, cols, ...) triplets_of(at.calls->type, rows, cols, LIST(__VA_ARGS__))

/* The interface, and the way in which the examples now run. */
static struct {
    const interface *calls;
    int64_t copies, columns;
    bool analysed;
} at;

void double_values(sparse a)
{
    for (int64_t k = 0; k < a.model.count; k++)
        a.model.at[k].value *= 2;
    sparse_upload(a);
}

dense spelled_out(sparse a)
{
    return dense_of(a.model.type, a.model.rows, a.model.cols, BY_COLUMNS, densified(a.model, 0).values);
}

static sparse stored(triplets t)
{
    return sparse_store(triplets_repeated(t, at.copies),
                        (storing){.wide_offsets = at.calls->wide, .wide_indices = at.calls->wide});
}

static dense repeated(int64_t length, const number *values)
{
    const dense d = dense_filled(at.calls->type, length * at.copies, at.columns, BY_COLUMNS, 0);
    for (int64_t k = 0; k < d.rows * d.cols; k++)
        d.values[k] = values[k / d.cols % length];
    dense_upload(d);
    return d;
}

static void name_example(const char *rule)
{
    describe_case("%s: %c, %d copies, %d columns, analysed %d", rule, type_letter(at.calls->type),
                  (int)at.copies, (int)at.columns, at.analysed);
}

static triplets stored_twice(void)
{
    triplets t = MATRIX(1, 1, 2);
    triplets_add(&t, 0, 0, 3);
    return t;
}

/* ---- Products with dense operands ---- */

static void assert_product(const char *rule, triplets t, bool transposed, number alpha, const number *x,
                           number beta, const number *y, const number *wanted)
{
    name_example(rule);
    const int64_t rows = transposed ? t.cols : t.rows, cols = transposed ? t.rows : t.cols;
    const dense b = repeated(cols, x), c = repeated(rows, y);
    at.calls->multiply((call_on){stored(t), 0, transposed, at.analysed, false}, alpha, b, beta, c);
    assert_dense(c, expect_exactly(repeated(rows, wanted)));
    assert_unchanged(b);
    free_fixtures(0);
}

static void check_products(void)
{
    const plait_type type = at.calls->type;
    const number *ones = LIST(1, 1, 1), *wild = LIST(NAN, INFINITY, NAN), *zeros = LIST(0, 0, 0);
    assert_product("zero beta", MATRIX(2, 2, 1, 2, 0, 3), false, 1, ones, 0, wild, LIST(3, 3));
    assert_product("zero beta", MATRIX(2, 2, 1, 2, 0, 3), true, 1, ones, 0, wild, LIST(1, 5));
    assert_product("zero alpha", MATRIX(1, 1, NAN), false, 0, wild, 2, LIST(3), LIST(6));
    assert_product("duplicates", stored_twice(), false, 1, ones, 0, wild, LIST(5));
    assert_product("no entries", triplets_empty(type, 2, 2), false, 1, ones, 2, LIST(7, 8), LIST(14, 16));
    if (at.calls->is_dense)
        return;
    assert_product("padding", MATRIX(2, 2, 1, 2, 0, 3), false, 1, LIST(INFINITY, 1), 0, wild,
                   LIST(INFINITY, 3));
    assert_product("padding", MATRIX(2, 2, 1, 2, 0, 3), true, 1, LIST(1, NAN), 0, zeros, LIST(1, NAN));
    assert_product("no rows", triplets_empty(type, 0, 3), false, 1, ones, 0, wild, zeros);
    assert_product("no columns", triplets_empty(type, 3, 0), false, 1, ones, 0, wild, zeros);
    assert_product("no sides", triplets_empty(type, 0, 0), true, 1, ones, 0, wild, zeros);
}

/* ---- Solves ---- */

static void assert_solution(const char *rule, triplets t, call_on how, const number *b, const number *wanted)
{
    name_example(rule);
    how.a = stored(t);
    how.analysed = at.analysed;
    const dense x = repeated(t.rows, b ? b : LIST(0, 0));
    if (!b)
        assert_ok(
            plait_memset(queue, x.view.data, 0xff, (size_t)(x.rows * x.cols) * plait_type_size(x.type)));
    at.calls->solve_in_place(how, x);
    const expectation e = expect_exactly(repeated(t.rows, wanted));
    for (int64_t k = 0; k < e.rows * e.cols; k++)
        e.bounds[k] = 4 * type_epsilon(x.type) * magnitude(e.values[k]);
    assert_dense(x, e);
    free_fixtures(0);
}

static void check_solves(void)
{
    const bool single = type_real_part(at.calls->type) == PLAIT_FLOAT;
    const double huge = single ? 1e30 : 1e200, tiny = single ? 1e-40 : 1e-310;
    const call_on lower = {.triangle = PLAIT_LOWER}, unit = {.triangle = PLAIT_LOWER | PLAIT_UNIT};
    assert_solution("other triangle", MATRIX(2, 2, 2, 7, 3, 4), unit, LIST(9, 31), LIST(9, 4));
    assert_solution("other triangle", MATRIX(2, 2, 2, 7, 3, 4), (call_on){.triangle = PLAIT_UPPER},
                    LIST(9, 4), LIST(1, 1));
    assert_solution("absent diagonal", MATRIX(2, 2, 0, 0, 2, 0),
                    (call_on){.triangle = unit.triangle, .transposed = true}, LIST(5, 1), LIST(3, 1));
    assert_solution("duplicates", stored_twice(), lower, LIST(10), LIST(2));
    assert_solution("tiny pivot", MATRIX(1, 1, tiny), lower, LIST(tiny), LIST(1));
    if (type_is_complex(at.calls->type))
        assert_solution("scaled division", MATRIX(1, 1, number_of(huge, huge)), lower, LIST(huge),
                        LIST(0.5 - 0.5 * I));
    else
        assert_solution("infinite pivot", MATRIX(2, 2, 2, 0, 1, INFINITY), lower, LIST(2, 9), LIST(1, 0));
    assert_solution("every bit set", MATRIX(2, 2, 2, 0, 1, 4), lower, NULL, LIST(NAN, NAN));
    const int levels = omp_get_max_active_levels();
    omp_set_max_active_levels(0);
    assert_solution("one thread granted", MATRIX(2, 2, 2, 0, 1, 4), lower, LIST(2, 9), LIST(1, 2));
    omp_set_max_active_levels(levels);
    if (at.calls->is_dense)
        return;
    assert_solution("absent pivot", MATRIX(2, 2, 2, 0, 1, 0), lower, LIST(2, 9), LIST(1, INFINITY));
    assert_solution("new values", MATRIX(2, 2, 2, 0, 1, 4),
                    (call_on){.triangle = PLAIT_LOWER, .doubled = true}, LIST(2, 9), LIST(0.5, 1));
}

/* ---- Sparse results ---- */

static void assert_entries(const char *rule, triplets got, triplets t)
{
    name_example(rule);
    assert_same_entries(got, triplets_repeated(t, at.copies), true);
}

static void check_sparse_results(void)
{
    const interface *calls = at.calls;
    const sparse a = stored(MATRIX(2, 2, 1, 2, 0, 3)), j = stored(MATRIX(3, 2, 1, 0, 2, 3, 0, 4));
    triplets backwards = MATRIX(2, 2, 1, 2, 0, 3), zeros = MATRIX(2, 2, 1, 2, 0, 3);
    backwards.at[0] = zeros.at[1];
    backwards.at[1] = zeros.at[0];
    for (int k = 0; k < 3; k++)
        zeros.at[k].value = 0;
    const sparse unsorted = stored(backwards);
    assert_entries("unsorted rows", calls->product((call_on){.a = unsorted}, unsorted),
                   MATRIX(2, 2, 1, 8, 0, 9));
    assert_entries("inputs unchanged", triplets_download(unsorted.handle), backwards);
    assert_entries(
        "sorted result",
        calls->product((call_on){.a = stored(MATRIX(1, 2, 1, 1))}, stored(MATRIX(2, 3, 0, 0, 5, 7, 0, 0))),
        MATRIX(1, 3, 7, 0, 5));
    assert_entries("duplicates",
                   calls->product((call_on){.a = stored(stored_twice())}, stored(MATRIX(1, 1, 1))),
                   MATRIX(1, 1, 5));
    assert_entries("transposed factor", calls->product((call_on){.a = j, .transposed = true}, j),
                   MATRIX(2, 2, 5, 6, 6, 25));
    assert_entries("no entries", calls->product((call_on){.a = stored(MATRIX(2, 2, 0, 0, 0, 0))}, a),
                   MATRIX(2, 2, 0, 0, 0, 0));
    if (calls->difference)
        assert_entries("cancelling", calls->difference(a, a), zeros);
    if (calls->product_plus)
        assert_entries("another pattern", calls->product_plus(a, a, stored(MATRIX(2, 2, 0, 0, 5, 0))),
                       MATRIX(2, 2, 1, 8, 5, 9));
    free_fixtures(0);
}

/* ---- Repeatable bits ---- */

static void check_bits(void)
{
    const plait_type type = at.calls->type;
    const double large = type_real_part(type) == PLAIT_FLOAT ? 1e8 : 1e17;
    const int64_t side = at.calls->is_dense ? 100 : 2000;
    const triplets t = triplets_random(type, side, side, 9, SKEWED);
    for (int64_t k = 0; k < t.count; k++)
        t.at[k].value = LIST(large, 1, -large)[k % 3];
    at.copies = 1;
    const sparse a = stored(t), b = stored(triplets_random(type, side, 40, 2, SCATTERED));
    const dense x = dense_random(type, side, 1, BY_COLUMNS), y = dense_random(type, side, 1, BY_COLUMNS);
    name_example("the same bits");
    dense first[3];
    for (int run = 0; run < (is_emulated_gpu() ? 6 : 300); run++) {
        const int mark = fixture_mark(), way = run % 3;
        if ((way == 1 && at.calls->scatters) || (way == 2 && !at.calls->product))
            continue;
        if (way < 2)
            at.calls->multiply((call_on){a, 0, way, true, false}, 1, x, 0, y);
        const dense result =
            way < 2 ? dense_download(y) : densified(at.calls->product((call_on){.a = a}, b), 0);
        if (run < 3) {
            first[way] = result;
            continue;
        }
        assert_true(same_bits(first[way], result));
        free_fixtures(mark);
    }
    free_fixtures(0);
}

void check_contract(const interface *calls)
{
    at.calls = calls;
    for (int way = 0; way < 8; way++) {
        at.copies = way % 2 == 0 ? 1 : calls->is_dense ? 70 : 5000;
        at.columns = way / 2 % 2 ? 3 : 1;
        at.analysed = way / 4;
        check_products();
        check_solves();
        if (calls->product && way < 2)
            check_sparse_results();
    }
    check_bits();
}
