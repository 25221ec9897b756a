#include "support/spgemm.h"

#include <inttypes.h>

/* Row i is the triplets numbered order[starts[i]] to order[starts[i + 1] - 1]. */
typedef struct row_index {
    const triplet *at;
    int64_t *starts, *order;
} row_index;

static row_index index_rows(const triplets *t, int64_t rows)
{
    const int64_t count = t ? t->count : 0;
    const row_index r = {t ? t->at : NULL, host_array(rows + 2, sizeof(int64_t)),
                         host_array(count, sizeof(int64_t))};
    for (int64_t k = 0; k < count; k++)
        r.starts[t->at[k].row + 2]++;
    for (int64_t i = 0; i < rows; i++)
        r.starts[i + 2] += r.starts[i + 1];
    for (int64_t k = 0; k < count; k++)
        r.order[r.starts[t->at[k].row + 1]++] = k;
    return r;
}

typedef struct cell {
    int64_t row_after, terms; /* One more than the row that last reached it. */
    number sum;
    double size;
} cell;

/* Adds factor * weight * a row to the cells, and returns how many it is the first to reach. */
static int64_t add_row(cell *cells, int64_t row, number factor, number weight, row_index from,
                       int64_t from_row)
{
    int64_t reached = 0;
    const number scale = times(factor, weight);
    const double size = magnitude(factor) * magnitude(weight);
    for (int64_t k = from.starts[from_row]; k < from.starts[from_row + 1]; k++) {
        const triplet *t = &from.at[from.order[k]];
        cell *c = &cells[t->col];
        if (c->row_after != row + 1) {
            *c = (cell){.row_after = row + 1};
            reached++;
        }
        if (factor != 0) {
            c->sum += times(scale, t->value);
            c->size += size * magnitude(t->value);
            c->terms++;
        }
    }
    return reached;
}

static void assert_sorted(const char *file, int line, triplets t, plait_storage s)
{
    if (s.ends)
        fail_at(file, line, "the result is not packed");
    const bool by_columns = s.format == PLAIT_FORMAT_CSC;
    for (int64_t k = 1; k < t.count; k++) {
        const int64_t down = t.at[k].row - t.at[k - 1].row, across = t.at[k].col - t.at[k - 1].col;
        if ((by_columns ? (across ? across : down) : (down ? down : across)) <= 0)
            fail_at(file, line, "entry %" PRId64 " is out of order", k);
    }
}

void assert_terms_at(const char *file, int line, const plait_sparse *c, terms_model m)
{
    const int mark = fixture_mark();
    const plait_storage s = plait_sparse_storage(c);
    const triplets got = triplets_download(c);
    const int64_t rows = (m.a ? m.a : m.d)->rows, cols = (m.b ? m.b : m.a ? m.a : m.d)->cols;
    const int64_t spread = m.spread ? m.spread : 1;
    if (got.rows != rows || got.cols != cols * spread)
        fail_at(file, line, "the result is %" PRId64 " x %" PRId64, got.rows, got.cols);
    assert_sorted(file, line, got, s);
    const row_index a = index_rows(m.a, rows), b = index_rows(m.b, m.b ? m.b->rows : 0);
    const row_index d = index_rows(m.d, rows), result = index_rows(&got, rows);
    cell *cells = host_array(cols, sizeof(cell));
    for (int64_t i = 0; i < rows; i++) {
        int64_t reached =
            add_row(cells, i, m.beta, 1, d, i) + (m.b ? 0 : add_row(cells, i, m.alpha, 1, a, i));
        for (int64_t k = a.starts[i]; m.b && k < a.starts[i + 1]; k++)
            reached += add_row(cells, i, m.alpha, a.at[a.order[k]].value, b, a.at[a.order[k]].col);
        if (!m.masked && result.starts[i + 1] - result.starts[i] != reached)
            fail_at(file, line, "row %" PRId64 " has %" PRId64 " entries, not %" PRId64, i,
                    result.starts[i + 1] - result.starts[i], reached);
        for (int64_t k = result.starts[i]; k < result.starts[i + 1]; k++) {
            const triplet t = got.at[result.order[k]];
            const bool is_reached = t.col % spread == 0 && cells[t.col / spread].row_after == i + 1;
            const cell want = is_reached ? cells[t.col / spread] : (cell){0};
            if (!is_reached && !m.masked)
                fail_at(file, line, "(%" PRId64 ", %" PRId64 ") should not be stored", i, t.col);
            if (s.values &&
                !is_close(got.type, t.value, want.sum, rounding_bound(got.type, want.terms + 2, want.size)))
                fail_at(file, line, "(%" PRId64 ", %" PRId64 ") is %.17g%+.17gi, not %.17g%+.17gi", i, t.col,
                        creal(t.value), cimag(t.value), creal(want.sum), cimag(want.sum));
        }
    }
    free_fixtures(mark);
}

static void *poisoned_array(int64_t count, plait_type type)
{
    const size_t size = plait_type_size(type);
    void *array = device_copy(host_array(count, size), count, size);
    assert_ok(plait_memset(queue, array, 0xff, count * size));
    return array;
}

plait_sparse *make_in_stages(plait_terms terms, plait_type type, storing kind, bool has_values)
{
    plait_storage c = plait_compressed(kind.format ? kind.format : PLAIT_FORMAT_CSR, 0, 0, 0, 1, NULL,
                                       kind.wide_offsets ? PLAIT_INT64 : PLAIT_INT32, NULL,
                                       kind.wide_indices ? PLAIT_INT64 : PLAIT_INT32, NULL, type);
    c.base = kind.base;
    assert_ok(plait_terms_count(queue, terms, &c));
    const int64_t entries = c.entries;
    c.offsets = poisoned_array((c.format == PLAIT_FORMAT_CSC ? c.cols : c.rows) + 1, c.offset_type);
    assert_ok(plait_terms_count(queue, terms, &c));
    assert_int_equal(c.entries, entries);
    *(c.format == PLAIT_FORMAT_CSC ? &c.row_indices : &c.col_indices) = poisoned_array(entries, c.index_type);
    c.values = has_values ? poisoned_array(entries, type) : NULL;
    assert_ok(plait_terms_fill(queue, terms, c));
    plait_sparse *made;
    assert_ok(plait_sparse_create(queue, &made, c));
    return keep_matrix(made);
}

void poison_values(const plait_sparse *c)
{
    const plait_storage s = plait_sparse_storage(c);
    assert_ok(plait_memset(queue, s.values, 0xff, s.entries * plait_type_size(s.value_type)));
}
