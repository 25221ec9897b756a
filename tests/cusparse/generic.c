/* The generic calls. */
#include "fixtures.h"

enum { M = 12, N = 4, K = 6, TRIALS = 24 };

static char buffer[1];

static plait_sp_IndexType_t index_kind(plait_type type)
{
    return type == PLAIT_INT64 ? PLAIT_SP_INDEX_64I : PLAIT_SP_INDEX_32I;
}

/* Descriptors of one trial, destroyed by the next call of forget. */
static plait_sp_SpMatDescr_t sparse_made[4];
static plait_sp_DnMatDescr_t dense_made[4];
static int sparse_count, dense_count;

static void forget(void)
{
    while (sparse_count > 0)
        assert_fine(plait_sp_DestroySpMat(sparse_made[--sparse_count]));
    while (dense_count > 0)
        assert_fine(plait_sp_DestroyDnMat(dense_made[--dense_count]));
    free_fixtures(0);
}

static plait_sp_SpMatDescr_t sparse_descr(plait_storage s)
{
    plait_sp_SpMatDescr_t *a = &sparse_made[sparse_count++];
    const plait_sp_IndexType_t offsets = index_kind(s.offset_type), indices = index_kind(s.index_type);
    const plait_sp_IndexBase_t base = (plait_sp_IndexBase_t)s.base;
    const plait_rt_DataType type = cuda_type(s.value_type);
    if (s.format == PLAIT_FORMAT_CSR)
        assert_fine(plait_sp_CreateCsr(a, s.rows, s.cols, s.entries, s.offsets, s.col_indices, s.values,
                                       offsets, indices, base, type));
    else if (s.format == PLAIT_FORMAT_CSC)
        assert_fine(plait_sp_CreateCsc(a, s.rows, s.cols, s.entries, s.offsets, s.row_indices, s.values,
                                       offsets, indices, base, type));
    else if (s.format == PLAIT_FORMAT_COO)
        assert_fine(plait_sp_CreateCoo(a, s.rows, s.cols, s.entries, s.row_indices, s.col_indices, s.values,
                                       indices, base, type));
    else
        assert_fine(plait_sp_CreateBsr(a, s.rows / s.block, s.cols / s.block, s.entries, s.block, s.block,
                                       s.offsets, s.col_indices, s.values, offsets, indices, base, type,
                                       PLAIT_SP_ORDER_ROW));
    return *a;
}

static plait_sp_DnMatDescr_t dense_descr(dense x)
{
    plait_sp_DnMatDescr_t *d = &dense_made[dense_count++];
    const bool by_rows = x.view.row_stride != 1;
    if (x.cols == 1 && !by_rows)
        assert_fine(plait_sp_CreateDnVec(d, x.rows, x.view.data, cuda_type(x.type)));
    else
        assert_fine(plait_sp_CreateDnMat(d, x.rows, x.cols, by_rows ? x.view.row_stride : x.view.col_stride,
                                         x.view.data, cuda_type(x.type),
                                         by_rows ? PLAIT_SP_ORDER_ROW : PLAIT_SP_ORDER_COL));
    return *d;
}

static dense either_layout(plait_type type, int rows, int cols, plait_sp_Operation_t op)
{
    return dense_random(type, op == PLAIN ? rows : cols, op == PLAIN ? cols : rows,
                        cols > 1 && random_below(2) ? BY_PADDED_ROWS : BY_PADDED_COLUMNS);
}

/* OpenCL on a CPU compiles slowly, so it keeps to one type. */
static plait_type draw_type(void)
{
    return all_types[is_emulated_gpu() ? 3 : random_below(4)];
}

static sparse any_format(plait_type type, int rows, int cols, plait_sp_Operation_t op)
{
    return sparse_store(draw_csr(type, rows, cols, op).model,
                        all_storings[is_emulated_gpu() ? 2 * random_below(2) : random_below(6)]);
}

static void check_product(plait_sp_SpMatDescr_t a, triplets model, plait_type type, int columns,
                          plait_sp_Operation_t op, bool preprocess)
{
    const plait_sp_Operation_t op_b = columns > 1 ? draw_operation() : PLAIN;
    model = triplets_viewed(model, under(op, 0));
    const dense x = either_layout(type, (int)model.cols, columns, op_b),
                y = either_layout(type, (int)model.rows, columns, PLAIN);
    const number alpha = random_number(type), beta = random_number(type);
    plait_sp_DnMatDescr_t dx = dense_descr(x), dy = dense_descr(y);
    size_t bytes = 0;
    draw_pointer_mode();
#define VECTORS sp, op, place(type, alpha), a, dx, place(type, beta), dy, cuda_type(type), PLAIT_SP_CSRMV_ALG1
#define MATRICES \
    sp, op, op_b, place(type, alpha), a, dx, place(type, beta), dy, cuda_type(type), PLAIT_SP_SPMM_CSR_ALG2
    if (columns == 1)
        assert_fine(plait_sp_SpMV_bufferSize(VECTORS, &bytes) ||
                    (preprocess && plait_sp_SpMV_preprocess(VECTORS, buffer)) ||
                    plait_sp_SpMV(VECTORS, buffer));
    else
        assert_fine(plait_sp_SpMM_bufferSize(MATRICES, &bytes) ||
                    (preprocess && plait_sp_SpMM_preprocess(MATRICES, buffer)) ||
                    plait_sp_SpMM(MATRICES, buffer));
    assert_true(bytes > 0);
    assert_dense(y, expect_sparse_product(alpha, model, dense_viewed(x, under(op_b, 0)), beta, y));
    assert_fine(plait_sp_DestroyDnVec(dense_made[--dense_count]) ||
                plait_sp_DestroyDnVec(dense_made[--dense_count]));
}

static void check_sddmm(plait_type type, bool preprocess)
{
    const plait_sp_Operation_t op_a = draw_operation(), op_b = draw_operation();
    const dense a = either_layout(type, M, N, op_a), b = either_layout(type, N, K, op_b);
    const sparse c = draw_csr(type, M, K, PLAIN);
    plait_sp_DnMatDescr_t da = dense_descr(a), db = dense_descr(b);
    plait_sp_SpMatDescr_t dc = sparse_descr(c.storage);
    size_t bytes;
#define SAMPLED \
    sp, op_a, op_b, place(type, 2), da, db, place(type, -1), dc, cuda_type(type), PLAIT_SP_SDDMM_ALG_DEFAULT
    assert_fine(plait_sp_SDDMM_bufferSize(SAMPLED, &bytes) ||
                (preprocess && plait_sp_SDDMM_preprocess(SAMPLED, buffer)) ||
                plait_sp_SDDMM(SAMPLED, buffer));
    const dense old = densified(c.model, 0);
    const expectation e =
        expect_dense_product(2, dense_viewed(a, under(op_a, 0)), dense_viewed(b, under(op_b, 0)), -1, old);
    for (int k = 0; k < M * K; k++)
        e.values[k] = old.values[k] == 0 ? 0 : e.values[k];
    assert_sparse(c.storage, e);
}

void generic_products_match_the_oracle(void **state)
{
    (void)state;
    for (int trial = 0; trial < TRIALS; trial++, forget()) {
        describe_case("trial %d", trial);
        const plait_type type = draw_type();
        const sparse a = any_format(type, M, K, PLAIN);
        check_product(sparse_descr(a.storage), a.model, type, trial % 2 ? N : 1, draw_operation(),
                      trial / 2 % 2);
        check_sddmm(type, trial % 2);
    }
}

void only_preprocessing_keeps_a_structure(void **state)
{
    (void)state;
    const plait_type type = PLAIT_COMPLEX_DOUBLE;
    const plait_sp_Operation_t op = PLAIT_SP_OPERATION_TRANSPOSE;
    sparse a = sparse_store(triplets_of(type, 2, 3, (number[]){1, 2, 0, 0, 0, 3}), (storing){0});
    const sparse b = sparse_store(triplets_of(type, 2, 3, (number[]){0, 1, 2, 3, 0, 0}), (storing){0});
    plait_sp_SpMatDescr_t d = sparse_descr(a.storage);
    check_product(d, a.model, type, 1, op, false);
    /* New columns in place, with no word to the library. */
    assert_ok(plait_memcpy(queue, a.storage.col_indices, b.storage.col_indices, 3 * sizeof(int)));
    a.model = triplets_repeated(b.model, 1);
    check_product(d, a.model, type, 1, op, false);
    check_product(d, a.model, type, 1, op, true);

    a.model.at[0].value = 7;
    sparse_upload(a);
    check_product(d, a.model, type, 1, op, false);
    assert_fine(plait_sp_SpMatSetValues(d, b.storage.values));
    check_product(d, b.model, type, 1, op, false);
    const sparse c = sparse_store(triplets_of(type, 2, 3, (number[]){0, 0, 0, 4, 5, 6}), (storing){0});
    assert_fine(plait_sp_CsrSetPointers(d, c.storage.offsets, c.storage.col_indices, c.storage.values));
    check_product(d, c.model, type, 1, op, false);
    forget();
}

void mixed_types_are_served_or_refused(void **state)
{
    (void)state;
    static const plait_type pairs[][2] = {{PLAIT_FLOAT, PLAIT_DOUBLE},
                                          {PLAIT_FLOAT, PLAIT_COMPLEX_FLOAT},
                                          {PLAIT_DOUBLE, PLAIT_COMPLEX_DOUBLE},
                                          {PLAIT_COMPLEX_FLOAT, PLAIT_COMPLEX_DOUBLE}};
    for (int p = 0; p < COUNT(pairs); p++, forget()) {
        const sparse a = draw_csr(pairs[p][0], M, K, PLAIN), wide = draw_csr(pairs[p][1], M, K, PLAIN);
        check_product(sparse_descr(a.storage), a.model, pairs[p][1], 1, PLAIN, p % 2);
        plait_sp_DnVecDescr_t x = dense_descr(either_layout(pairs[p][0], K, 1, PLAIN)),
                              y = dense_descr(either_layout(pairs[p][0], M, 1, PLAIN));
        const void *one = place(pairs[p][0], 1);
        assert_is(plait_sp_SpMV(sp, PLAIN, one, sparse_descr(wide.storage), x, one, y, cuda_type(pairs[p][0]),
                                PLAIT_SP_MV_ALG_DEFAULT, buffer),
                  PLAIT_SP_STATUS_NOT_SUPPORTED);
    }
}

/* Solves after the analysis, after new values, and after a new diagonal. */
static void check_solves(plait_type type, int columns)
{
    const plait_sp_Operation_t op = draw_operation(), op_b = columns > 1 ? draw_operation() : PLAIN;
    sparse a = sparse_store(draw_csr(type, M, M, PLAIN).model, all_storings[3 * random_below(2)]);
    const dense b = either_layout(type, M, columns, op_b), x = either_layout(type, M, columns, PLAIN);
    plait_sp_FillMode_t fill = (plait_sp_FillMode_t)random_below(2);
    plait_sp_SpMatDescr_t da = sparse_descr(a.storage);
    plait_sp_DnMatDescr_t db = dense_descr(b), dx = dense_descr(x);
    plait_sp_SpSVDescr_t info;
    size_t bytes;
    draw_pointer_mode();
    assert_fine(plait_sp_SpMatSetAttribute(da, PLAIT_SP_SPMAT_FILL_MODE, &fill, sizeof fill));
#define ONE_SIDE sp, op, place(type, 2), da, db, dx, cuda_type(type), PLAIT_SP_SPSV_ALG_DEFAULT, info
#define MANY_SIDES sp, op, op_b, place(type, 2), da, db, dx, cuda_type(type), PLAIT_SP_SPSM_ALG_DEFAULT, info
    assert_fine(columns == 1
                    ? plait_sp_SpSV_createDescr(&info) || plait_sp_SpSV_bufferSize(ONE_SIDE, &bytes) ||
                          plait_sp_SpSV_analysis(ONE_SIDE, buffer)
                    : plait_sp_SpSM_createDescr(&info) || plait_sp_SpSM_bufferSize(MANY_SIDES, &bytes) ||
                          plait_sp_SpSM_analysis(MANY_SIDES, buffer));
    for (int step = 0; step < 3; step++) {
        const dense news = dense_filled(type, step == 1 ? a.model.count : M, 1, BY_COLUMNS, 0);
        for (int64_t k = 0; step > 0 && k < a.model.count; k++) {
            triplet *e = &a.model.at[k];
            if (step == 1 || e->row == e->col)
                news.values[step == 1 ? a.places[k] : e->row] = e->value *= 2;
        }
        dense_upload(news);
        if (step > 0)
            assert_fine(columns == 1 ? plait_sp_SpSV_updateMatrix(sp, info, news.view.data,
                                                                  (plait_sp_SpSVUpdate_t)(step - 1))
                                     : plait_sp_SpSM_updateMatrix(sp, info, news.view.data,
                                                                  (plait_sp_SpSMUpdate_t)(step - 1)));
        assert_ok(plait_fill(queue, plait_real(NAN), news.view));
        assert_fine(columns == 1 ? plait_sp_SpSV_solve(ONE_SIDE) : plait_sp_SpSM_solve(MANY_SIDES));
        assert_solved(triplets_viewed(a.model, under(op, fill ? PLAIT_UPPER : PLAIT_LOWER)),
                      dense_download(x), 2, dense_viewed(b, under(op_b, 0)));
    }
    assert_fine((columns == 1 ? plait_sp_SpSV_destroyDescr : plait_sp_SpSM_destroyDescr)(info));
}

void generic_solves_follow_updates(void **state)
{
    (void)state;
    for (int trial = 0; trial < TRIALS / 2; trial++, forget())
        check_solves(draw_type(), trial % 2 ? N : 1);
}

static void *room(int64_t count, size_t size)
{
    return device_copy(host_array(count + 1, size), count + 1, size);
}

/* Gives a descriptor arrays for the count of entries that it now has. */
static plait_storage allocate_result(plait_sp_SpMatDescr_t d, plait_storage s)
{
    assert_fine(plait_sp_SpMatGetSize(d, &s.rows, &s.cols, &s.entries));
    s.values = room(s.entries, plait_type_size(s.value_type));
    s.row_indices = s.format == PLAIT_FORMAT_CSR ? NULL : room(s.entries, sizeof(int));
    s.col_indices = s.format == PLAIT_FORMAT_CSC ? NULL : room(s.entries, sizeof(int));
    if (s.format != PLAIT_FORMAT_COO && !s.offsets)
        s.offsets = room(M, sizeof(int));
    assert_fine(s.format == PLAIT_FORMAT_CSR ? plait_sp_CsrSetPointers(d, s.offsets, s.col_indices, s.values)
                : s.format == PLAIT_FORMAT_CSC
                    ? plait_sp_CscSetPointers(d, s.offsets, s.row_indices, s.values)
                    : plait_sp_CooSetPointers(d, s.row_indices, s.col_indices, s.values));
    return s;
}

static plait_storage no_arrays(plait_format format, plait_type type, int rows, int cols)
{
    plait_storage s =
        plait_compressed(format, rows, cols, 0, 1, NULL, PLAIT_INT32, NULL, PLAIT_INT32, NULL, type);
    s.base = (int)random_below(2);
    return s;
}

void spgemm_goes_through_its_steps(void **state)
{
    (void)state;
    for (int trial = 0; trial < 6; trial++, forget()) {
        const plait_type type = draw_type();
        const sparse a = draw_csr(type, M, K, PLAIN), b = draw_csr(type, K, N, PLAIN);
        plait_storage c = no_arrays(PLAIT_FORMAT_CSR, type, M, N), overstated = b.storage;
        overstated.entries += trial % 2;
        plait_sp_SpMatDescr_t da = sparse_descr(a.storage), db = sparse_descr(overstated),
                              dc = sparse_descr(c);
        plait_sp_SpGEMMDescr_t info;
        size_t bytes[4] = {0};
        int64_t products, expected = 0;
        draw_pointer_mode();
#define FACTORS(beta)                                                                                       \
    sp, PLAIN, PLAIN, place(type, 2), da, db, place(type, beta), dc, cuda_type(type), PLAIT_SP_SPGEMM_ALG3, \
        info
        assert_fine(plait_sp_SpGEMM_createDescr(&info));
        assert_fine(plait_sp_SpGEMM_workEstimation(FACTORS(0), &bytes[0], NULL) ||
                    plait_sp_SpGEMM_workEstimation(FACTORS(0), &bytes[0], buffer));
        assert_fine(plait_sp_SpGEMM_getNumProducts(info, &products));
        for (int64_t k = 0; k < a.model.count * b.model.count; k++)
            expected += a.model.at[k / b.model.count].col == b.model.at[k % b.model.count].row;
        assert_int_equal(products, expected);
        assert_fine(plait_sp_SpGEMM_estimateMemory(FACTORS(0), 0.2F, &bytes[1], NULL, &bytes[2]));
        assert_fine(plait_sp_SpGEMM_compute(FACTORS(0), &bytes[3], NULL) ||
                    plait_sp_SpGEMM_compute(FACTORS(0), &bytes[3], buffer));
        assert_true(bytes[0] && bytes[1] && bytes[2] && bytes[3]);
        c = allocate_result(dc, c);
        for (int beta = 0; beta < 2; beta++) {
            assert_fine(plait_sp_SpGEMM_copy(FACTORS(beta)));
            assert_sparse(c, expect_dense_product(2 + 2 * beta, densified(a.model, 0), densified(b.model, 0),
                                                  0, densified(triplets_empty(type, M, N), 0)));
        }
        assert_fine(plait_sp_SpGEMM_destroyDescr(info));
    }
}

void conversions_match_the_oracle(void **state)
{
    (void)state;
    for (int trial = 0; trial < 6; trial++, forget()) {
        const plait_type type = draw_type();
        const sparse a = any_format(type, M, K, PLAIN);
        const dense x = either_layout(type, M, K, PLAIN);
        plait_sp_SpMatDescr_t da = sparse_descr(a.storage);
        plait_sp_DnMatDescr_t dx = dense_descr(x);
        size_t bytes;
        assert_fine(plait_sp_SparseToDense_bufferSize(sp, da, dx, 0, &bytes) ||
                    plait_sp_SparseToDense(sp, da, dx, 0, buffer));
        assert_dense(x, expect_exactly(densified(a.model, 0)));

        plait_storage s = no_arrays(PLAIT_FORMAT_CSR + trial % 3, type, M, K);
        s.offsets = s.format == PLAIT_FORMAT_COO ? NULL : room(M, sizeof(int));
        plait_sp_SpMatDescr_t db = sparse_descr(s);
        assert_fine(plait_sp_DenseToSparse_bufferSize(sp, dx, db, 0, &bytes) ||
                    plait_sp_DenseToSparse_analysis(sp, dx, db, 0, buffer));
        s = allocate_result(db, s);
        assert_fine(plait_sp_DenseToSparse_convert(sp, dx, db, 0, buffer));
        assert_sparse(s, expect_exactly(densified(a.model, 0)));
    }
    const int offsets[] = {1, 3, 3, 4}, rows[] = {1, 1, 3};
    int *found = room(4, sizeof(int));
    assert_fine(
        plait_sp_Xcsr2coo(sp, device_copy(offsets, 4, sizeof(int)), 3, 3, found, PLAIT_SP_INDEX_BASE_ONE));
    assert_memory_equal(host_copy(found, 3, sizeof(int)), rows, sizeof rows);
    assert_fine(
        plait_sp_Xcoo2csr(sp, device_copy(rows, 3, sizeof(int)), 3, 3, found, PLAIT_SP_INDEX_BASE_ONE));
    assert_memory_equal(host_copy(found, 4, sizeof(int)), offsets, sizeof offsets);
}
