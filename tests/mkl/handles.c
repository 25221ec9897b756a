/* The life of handles, and the statuses of bad arguments. */
#include "library.h"

static void check_product(sparse_matrix_t a, triplets model)
{
    const dense x = dense_random(VALUE_TYPE, model.cols, 1, BY_COLUMNS),
                y = dense_filled(VALUE_TYPE, model.rows, 1, BY_COLUMNS, NAN);
    assert_mkl(MKL_T(mv)(PLAIN, element(1), a, GENERAL, x.view.data, element(0), y.view.data), SUCCESS);
    assert_dense(y, expect_sparse_product(1, model, x, 0, y));
}

static void check_and_destroy(sparse_matrix_t a, triplets model)
{
    check_product(a, model);
    assert_mkl(MKL(destroy)(a), SUCCESS);
}

void handles_borrow_copy_sort_and_convert(void **state)
{
    (void)state;
    use_drop_in();
    for (int serial = 0; serial < 16; serial++) {
        describe_case("storing %d", serial);
        const triplets t = triplets_jumbled(triplets_random(VALUE_TYPE, 18, 24, 5, SCATTERED));
        const sparse stored =
            stored_for_mkl(t, PLAIT_FORMAT_CSR + serial % 4, serial / 4 % 2, 0, serial >= 8);
        const sparse_operation_t op = random_operation();
        sparse_matrix_t a = handle_on(stored), copy, csr, bsr;
        int base;
        assert_mkl(MKL(copy)(a, GENERAL, &copy), SUCCESS);
        assert_mkl(MKL(convert_csr)(a, op, &csr), SUCCESS);
        assert_mkl(MKL(convert_bsr)(a, 5, SPARSE_LAYOUT_ROW_MAJOR, op, &bsr), INVALID_VALUE);
        assert_mkl(MKL(convert_bsr)(a, 2, SPARSE_LAYOUT_COLUMN_MAJOR, op, &bsr), SUCCESS);
        assert_int_equal(exported(csr, PLAIT_FORMAT_CSR, &base).count, triplets_merged(stored.model).count);
        assert_int_equal(base, stored.storage.base);
        assert_mkl(MKL(order)(a), SUCCESS);
        if (serial == 0) {
            const triplets sorted = exported(a, PLAIT_FORMAT_CSR, &base);
            for (int64_t k = 1; k < sorted.count; k++)
                assert_true(sorted.at[k].row > sorted.at[k - 1].row ||
                            sorted.at[k].col >= sorted.at[k - 1].col);
        }
        check_and_destroy(a, stored.model);
        check_and_destroy(copy, stored.model);
        check_and_destroy(csr, triplets_viewed(stored.model, under(op, 0)));
        check_and_destroy(bsr, triplets_viewed(stored.model, under(op, 0)));
    }
    const sparse coo =
        stored_for_mkl(triplets_random(VALUE_TYPE, 6, 9, 2, BANDED), PLAIT_FORMAT_COO, 1, 0, false);
    sparse_matrix_t a = handle_on(coo);
    sparse_index_base_t base;
    Int rows, cols, entries, *row_indices, *col_indices;
    T *values;
    assert_mkl(MKL_T(export_coo)(a, &base, &rows, &cols, &entries, &row_indices, &col_indices, &values),
               SUCCESS);
    assert_true(base == 1 && rows == 6 && cols == 9 && entries == coo.model.count &&
                values == coo.storage.values && row_indices == coo.storage.row_indices &&
                col_indices == coo.storage.col_indices);
    assert_mkl(MKL(destroy)(a), SUCCESS);
    for (int size = 0; size < 4; size += 3) {
        const triplets empty = triplets_empty(VALUE_TYPE, size, 3 - size);
        check_and_destroy(handle_on(stored_for_mkl(empty, PLAIT_FORMAT_CSR, 0, 0, false)), empty);
    }
}

void changed_values_reach_an_optimized_handle(void **state)
{
    (void)state;
    use_drop_in();
    for (int serial = 0; serial < 8; serial++) {
        const int base = serial / 4;
        sparse stored =
            stored_for_mkl(triplets_random(VALUE_TYPE, 900, 900, 5, BANDED), PLAIT_FORMAT_CSR + serial % 4,
                           base, base ? PLAIT_BLOCKS_BY_COLUMN : 0, false);
        sparse_matrix_t a = handle_on(stored);
        assert_mkl(MKL(set_memory_hint)(a, serial == 4 ? SPARSE_MEMORY_NONE : SPARSE_MEMORY_AGGRESSIVE),
                   SUCCESS);
        assert_mkl(MKL(set_mv_hint)(a, PLAIN, GENERAL, 100000), SUCCESS);
        assert_mkl(MKL(optimize)(a), SUCCESS);
        triplet *e = &stored.model.at[101];
        e->value = 42;
        assert_mkl(MKL_T(set_value)(a, (Int)e->row + base, (Int)e->col + base, element(42)), SUCCESS);
        assert_mkl(MKL_T(set_value)(a, base, 800, element(1)), INVALID_VALUE);
        assert_mkl(MKL_T(set_value)(a, 900 + base, base, element(1)), INVALID_VALUE);
        check_product(a, stored.model);

        e->value = -7;
        stored.storage.values = host_array(stored.model.count, sizeof(T));
        sparse_upload(stored);
        assert_mkl(MKL_T(update_values)(a, (Int)stored.model.count, NULL, NULL, stored.storage.values),
                   SUCCESS);
        check_and_destroy(a, stored.model);
    }
}

static void check_statuses(void)
{
    const sparse wide =
        stored_for_mkl(triplets_random(VALUE_TYPE, 3, 6, 3, BANDED), PLAIT_FORMAT_CSR, 0, 0, false);
    const sparse_matrix_type_t triangular = SPARSE_MATRIX_TYPE_TRIANGULAR;
    const struct matrix_descr lower = {triangular, SPARSE_FILL_MODE_LOWER, SPARSE_DIAG_UNIT};
    Int *starts = wide.storage.offsets, *indices = wide.storage.col_indices, count;
    T *values = wide.storage.values, x[36] = {0}, y[36], one = element(1);
    sparse_matrix_t a = handle_on(wide), square = NULL, c = NULL;
    sparse_index_base_t base;

    assert_mkl(MKL_T(create_csr)(NULL, 0, 3, 6, starts, starts + 1, indices, values), NOT_INITIALIZED);
    assert_mkl(MKL_T(create_csr)(&c, 0, 3, 6, NULL, starts + 1, indices, values), NOT_INITIALIZED);
    assert_mkl(MKL_T(create_csr)(&c, 0, -3, 6, starts, starts + 1, indices, values), INVALID_VALUE);
    assert_mkl(MKL_T(create_csr)(&c, 2, 3, 6, starts, starts + 1, indices, values), INVALID_VALUE);
    assert_mkl(
        MKL_T(create_bsr)(&c, 0, SPARSE_LAYOUT_ROW_MAJOR, 3, 6, 0, starts, starts + 1, indices, values),
        INVALID_VALUE);
    assert_null(c);
    assert_mkl(
        MKL_T(create_csr)(&square, 0, 3, 3, (Int[]){0, 1, 2}, (Int[]){1, 2, 3}, (Int[]){0, 1, 2}, values),
        SUCCESS);

    assert_mkl(MKL(destroy)(NULL), NOT_INITIALIZED);
    assert_mkl(MKL_T(mv)(PLAIN, one, NULL, GENERAL, x, one, y), NOT_INITIALIZED);
    assert_mkl(MKL_T(mv)(PLAIN, one, a, GENERAL, NULL, one, y), NOT_INITIALIZED);
    assert_mkl(MKL_T(mv)(13, one, a, GENERAL, x, one, y), INVALID_VALUE);
    assert_mkl(MKL_T(mv)(PLAIN, one, a, (struct matrix_descr){0}, x, one, y), INVALID_VALUE);
    assert_mkl(
        MKL_T(mv)(PLAIN, one, square, (struct matrix_descr){triangular, 0, SPARSE_DIAG_UNIT}, x, one, y),
        INVALID_VALUE);
    assert_mkl(MKL_T(mv)(PLAIN, one, square, (struct matrix_descr){triangular, SPARSE_FILL_MODE_LOWER, 0}, x,
                         one, y),
               INVALID_VALUE);
    assert_mkl(MKL_T(mm)(PLAIN, one, a, GENERAL, 0, x, 2, 6, one, y, 6), INVALID_VALUE);
    assert_mkl(MKL_T(mm)(PLAIN, one, a, GENERAL, SPARSE_LAYOUT_ROW_MAJOR, x, 0, 6, one, y, 6), INVALID_VALUE);
    assert_mkl(MKL_T(mm)(PLAIN, one, a, GENERAL, SPARSE_LAYOUT_ROW_MAJOR, x, 2, -1, one, y, 6),
               INVALID_VALUE);
    assert_mkl(MKL_T(trsv)(PLAIN, one, a, lower, x, y), INVALID_VALUE);
    assert_mkl(MKL_T(trsv)(PLAIN, one, square, GENERAL, x, y), NOT_SUPPORTED);
    assert_mkl(MKL_T(trsv)(PLAIN, one, square,
                           (struct matrix_descr){triangular, SPARSE_FILL_MODE_FULL, SPARSE_DIAG_UNIT}, x, y),
               INVALID_VALUE);
    assert_mkl(MKL_T(add)(PLAIN, a, one, square, &c), INVALID_VALUE);
    assert_mkl(MKL(spmm)(PLAIN, a, a, &c), INVALID_VALUE);
    assert_mkl(MKL_T(spmmd)(PLAIN, a, a, SPARSE_LAYOUT_ROW_MAJOR, y, 6), INVALID_VALUE);
    assert_mkl(MKL_T(export_csc)(a, &base, &count, &count, &starts, &starts, &indices, &values),
               INVALID_VALUE);
    assert_mkl(MKL_T(update_values)(a, 1, indices, indices, values), NOT_SUPPORTED);
    assert_mkl(MKL(set_mv_hint)(a, PLAIN, GENERAL, 0), INVALID_VALUE);
    assert_mkl(MKL(set_sv_hint)(square, PLAIN, GENERAL, 9), INVALID_VALUE);
    assert_mkl(MKL(destroy)(a), SUCCESS);
    assert_mkl(MKL(destroy)(square), SUCCESS);
}

void bad_arguments_get_the_documented_statuses(void **state)
{
    (void)state;
    use_drop_in();
    check_statuses();
}

void mkl_gives_the_same_statuses(void **state)
{
    (void)state;
    use_real_mkl();
    check_statuses();
}

void what_mkl_lets_pass_is_refused(void **state)
{
    (void)state;
    use_drop_in();
    sparse_matrix_t a = handle_on(
        stored_for_mkl(triplets_random(VALUE_TYPE, 3, 6, 3, BANDED), PLAIT_FORMAT_CSR, 0, 0, false));
    const struct matrix_descr symmetric = {SPARSE_MATRIX_TYPE_SYMMETRIC, SPARSE_FILL_MODE_LOWER,
                                           SPARSE_DIAG_UNIT};
    T x[36] = {0}, y[36], one = element(1);
    assert_mkl(MKL_T(mv)(PLAIN, one, a, symmetric, x, one, y), INVALID_VALUE);
    assert_mkl(MKL_T(mm)(PLAIN, one, a, GENERAL, SPARSE_LAYOUT_COLUMN_MAJOR, x, 2, 5, one, y, 6),
               INVALID_VALUE);
    if (VALUE_TYPE != PLAIT_FLOAT)
        assert_mkl(LOOK_UP(PASTE(mkl_sparse_s_mv, TWIN, , ))(PLAIN, 1, a, GENERAL, (float *)x, 0, (float *)y),
                   INVALID_VALUE);
    assert_mkl((INT_BITS == 64 ? LOOK_UP(mkl_sparse_order) : LOOK_UP(mkl_sparse_order_64))(a),
               INTERNAL_ERROR);
    assert_mkl(((sparse_status_t(*)(void))symbol("mkl_sparse_d_qr_solve"))(), NOT_SUPPORTED);
    assert_mkl(MKL(set_symgs_hint)(a, PLAIN, GENERAL, 9), SUCCESS);
    assert_mkl(MKL(destroy)(a), SUCCESS);
}
