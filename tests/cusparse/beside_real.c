/* On a CUDA device, through our cusparse.h: the drop-in gives what the real library gives in the same
 * process, and its products can be captured in a graph. Lint with: -Icompat/cusparse/include */
#include <cusparse.h>
#include <dlfcn.h>

#include "support/graph.h"
#include "support/sparse.h"

enum { TRIALS = 240, BUFFER_BYTES = 64 << 20 };

static void *real_library;
static bool use_real;

static void *real_function(const char *name)
{
    void *function = dlsym(real_library, name);
    if (!function)
        fail_test("cuSPARSE lacks %s", name);
    return function;
}

/* Calls either library, and asserts success. */
#define SP(name, ...)                                                                         \
    assert_int_equal((use_real ? (__typeof__(&cusparse##name))real_function("cusparse" #name) \
                               : cusparse##name)(__VA_ARGS__),                                \
                     0)

typedef enum call_kind {
    SPMV,
    SPMM,
    SPSV,
    SPSM,
    SDDMM,
    SPGEMM,
    CSR2CSC,
    ILU0,
    IC0,
    GEAM,
    THROUGH_DENSE,
    THROUGH_COO,
    CALL_KINDS
} call_kind;

typedef struct trial {
    call_kind kind;
    plait_type type;
    cudaDataType cuda_type;
    cusparseOperation_t op;
    cusparseFillMode_t fill;
    cusparseDiagType_t diag;
    sparse a;
    dense x, y;
    const void *alpha, *beta;
    cusparseHandle_t handle;
    char *buffer;
} trial;

static cusparseSpMatDescr_t sparse_descr(const trial *t, plait_storage s)
{
    cusparseSpMatDescr_t a;
    SP(CreateCsr, &a, s.rows, s.cols, s.entries, s.offsets, s.col_indices, s.values, CUSPARSE_INDEX_32I,
       CUSPARSE_INDEX_32I, (cusparseIndexBase_t)s.base, t->cuda_type);
    return a;
}

/* cuSPARSE wants arrays aligned as cudaMalloc aligns them. */
static void *aligned_copy(char **room, const void *array, size_t bytes)
{
    void *copy = *room;
    assert_ok(plait_memcpy(queue, copy, array, bytes));
    *room += (bytes + 255) / 256 * 256;
    return copy;
}

static void run_spgemm(const trial *t, cusparseSpMatDescr_t a, plait_storage *c, char *room)
{
    *c = plait_compressed(PLAIT_FORMAT_CSR, c->rows, c->cols, 0, 1, room, PLAIT_INT32, room + 4096,
                          PLAIT_INT32, room + (1 << 20), t->type);
    c->base = t->a.storage.base;
    cusparseSpMatDescr_t result = sparse_descr(t, *c);
    cusparseSpGEMMDescr_t info;
    size_t bytes;
    const double zero[2] = {0, 0};
#define FACTORS t->handle, 0, 0, t->alpha, a, a, zero, result, t->cuda_type, CUSPARSE_SPGEMM_DEFAULT, info
    SP(SpGEMM_createDescr, &info);
    for (int step = 0; step < 2; step++)
        SP(SpGEMM_workEstimation, FACTORS, &bytes, step ? t->buffer : NULL);
    for (int step = 0; step < 2; step++)
        SP(SpGEMM_compute, FACTORS, &bytes, step ? t->buffer + BUFFER_BYTES / 4 : NULL);
    SP(SpMatGetSize, result, &c->rows, &c->cols, &c->entries);
    SP(CsrSetPointers, result, c->offsets, c->col_indices, c->values);
    SP(SpGEMM_copy, FACTORS);
    SP(SpGEMM_destroyDescr, info);
    SP(DestroySpMat, result);
}

static cusparseMatDescr_t general_descr(plait_storage s)
{
    cusparseMatDescr_t d;
    SP(CreateMatDescr, &d);
    SP(SetMatIndexBase, d, (cusparseIndexBase_t)s.base);
    return d;
}

#define FACTORIZE(Name, name)                                                          \
    do {                                                                               \
        name##Info_t info;                                                             \
        SP(Create##Name##Info, &info);                                                 \
        SP(D##name##_bufferSize, FACTORING, &bytes);                                   \
        SP(D##name##_analysis, FACTORING, CUSPARSE_SOLVE_POLICY_USE_LEVEL, t->buffer); \
        SP(D##name, FACTORING, CUSPARSE_SOLVE_POLICY_USE_LEVEL, t->buffer);            \
        SP(X##name##_zeroPivot, t->handle, info, &row);                                \
        SP(Destroy##Name##Info, info);                                                 \
    } while (0)
#define FACTORING t->handle, (int)s.rows, (int)s.entries, d, s.values, s.offsets, s.col_indices, info

static void run_factor(const trial *t, plait_storage s)
{
    cusparseMatDescr_t d = general_descr(s);
    int bytes, row;
    if (t->kind == ILU0)
        FACTORIZE(Csrilu02, csrilu02);
    else
        FACTORIZE(Csric02, csric02);
    SP(DestroyMatDescr, d);
}

static plait_storage moved_to(plait_storage s, char *room)
{
    s.offsets = room, s.col_indices = room + 4096, s.values = room + (1 << 20);
    return s;
}

static plait_storage run_csr2csc(const trial *t, plait_storage from, char *room)
{
    const plait_storage s = moved_to(from, room);
    SP(Csr2cscEx2, t->handle, (int)s.rows, (int)s.cols, (int)s.entries, from.values, from.offsets,
       from.col_indices, s.values, s.offsets, s.col_indices, t->cuda_type, CUSPARSE_ACTION_NUMERIC,
       (cusparseIndexBase_t)s.base, CUSPARSE_CSR2CSC_ALG1, t->buffer);
    return s;
}

/* alpha a + beta a'. */
static plait_storage run_geam(const trial *t, plait_storage a, char *room)
{
    const plait_storage b = run_csr2csc(t, a, room);
    plait_storage c = moved_to(a, room + (2 << 20));
    cusparseMatDescr_t d = general_descr(a);
    int n = (int)a.rows, entries;
    SP(Xcsrgeam2Nnz, t->handle, n, n, d, (int)a.entries, a.offsets, a.col_indices, d, (int)b.entries,
       b.offsets, b.col_indices, d, c.offsets, &entries, t->buffer);
    SP(Dcsrgeam2, t->handle, n, n, t->alpha, d, (int)a.entries, a.values, a.offsets, a.col_indices, t->beta,
       d, (int)b.entries, b.values, b.offsets, b.col_indices, d, c.values, c.offsets, c.col_indices,
       t->buffer);
    SP(DestroyMatDescr, d);
    c.entries = entries;
    return c;
}

static plait_storage run_through_dense(const trial *t, cusparseSpMatDescr_t a, plait_storage s, char *room)
{
    plait_storage c = moved_to(s, room);
    c.entries = 0;
    cusparseSpMatDescr_t result = sparse_descr(t, c);
    cusparseDnMatDescr_t x;
    SP(CreateDnMat, &x, s.rows, s.cols, s.rows, room + (2 << 20), t->cuda_type,
       t->fill ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL);
    SP(SparseToDense, t->handle, a, x, 0, t->buffer);
    SP(DenseToSparse_analysis, t->handle, x, result, 0, t->buffer);
    SP(SpMatGetSize, result, &c.rows, &c.cols, &c.entries);
    SP(CsrSetPointers, result, c.offsets, c.col_indices, c.values);
    SP(DenseToSparse_convert, t->handle, x, result, 0, t->buffer);
    SP(DestroyDnMat, x);
    SP(DestroySpMat, result);
    return c;
}

static plait_storage run_through_coo(const trial *t, plait_storage s, char *room)
{
    int *rows = (int *)(room + 4096);
    SP(Xcsr2coo, t->handle, s.offsets, (int)s.entries, (int)s.rows, rows, (cusparseIndexBase_t)s.base);
    s.offsets = room;
    SP(Xcoo2csr, t->handle, rows, (int)s.entries, (int)s.rows, s.offsets, (cusparseIndexBase_t)s.base);
    return s;
}

static void run_with_dense(const trial *t, cusparseSpMatDescr_t a, void *x_data, void *y_data)
{
    cusparseDnVecDescr_t u, v;
    cusparseDnMatDescr_t x, y;
    cusparseSpSVDescr_t one;
    cusparseSpSMDescr_t many;
    size_t bytes;
    SP(CreateDnVec, &u, t->x.rows, x_data, t->cuda_type);
    SP(CreateDnVec, &v, t->y.rows, y_data, t->cuda_type);
    SP(CreateDnMat, &x, t->x.rows, t->x.cols, t->x.cols, x_data, t->cuda_type, CUSPARSE_ORDER_ROW);
    SP(CreateDnMat, &y, t->y.rows, t->y.cols, t->y.cols, y_data, t->cuda_type, CUSPARSE_ORDER_ROW);
    SP(SpSV_createDescr, &one);
    SP(SpSM_createDescr, &many);
    if (t->kind == SPMV) {
        SP(SpMV, t->handle, t->op, t->alpha, a, u, t->beta, v, t->cuda_type, 0, t->buffer);
    } else if (t->kind == SPMM) {
        SP(SpMM, t->handle, t->op, 0, t->alpha, a, x, t->beta, y, t->cuda_type, 0, t->buffer);
    } else if (t->kind == SDDMM) {
        SP(SDDMM, t->handle, 0, CUSPARSE_OPERATION_TRANSPOSE, t->alpha, x, y, t->beta, a, t->cuda_type, 0,
           t->buffer);
    } else if (t->kind == SPSV) {
        SP(SpSV_bufferSize, t->handle, t->op, t->alpha, a, u, v, t->cuda_type, 0, one, &bytes);
        SP(SpSV_analysis, t->handle, t->op, t->alpha, a, u, v, t->cuda_type, 0, one, t->buffer);
        SP(SpSV_solve, t->handle, t->op, t->alpha, a, u, v, t->cuda_type, 0, one);
    } else {
        SP(SpSM_bufferSize, t->handle, t->op, 0, t->alpha, a, x, y, t->cuda_type, 0, many, &bytes);
        SP(SpSM_analysis, t->handle, t->op, 0, t->alpha, a, x, y, t->cuda_type, 0, many, t->buffer);
        SP(SpSM_solve, t->handle, t->op, 0, t->alpha, a, x, y, t->cuda_type, 0, many);
    }
    SP(SpSV_destroyDescr, one);
    SP(SpSM_destroyDescr, many);
    SP(DestroyDnVec, u);
    SP(DestroyDnVec, v);
    SP(DestroyDnMat, x);
    SP(DestroyDnMat, y);
}

/* Runs the trial on copies of its operands. It returns the sparse matrix or result, and leaves the dense one
 * in y. */
static triplets run_trial(const trial *t)
{
    const size_t size = plait_type_size(t->type);
    char *room = t->buffer + BUFFER_BYTES / 2;
    plait_storage s = t->a.storage;
    dense_upload(t->y);
    s.offsets = aligned_copy(&room, s.offsets, (size_t)(s.rows + 1) * sizeof(int));
    s.col_indices = aligned_copy(&room, s.col_indices, (size_t)s.entries * sizeof(int));
    s.values = aligned_copy(&room, s.values, (size_t)s.entries * size);
    const size_t dense_bytes = (size_t)(t->x.rows * t->x.cols) * size;
    void *x = aligned_copy(&room, t->x.view.data, dense_bytes),
         *y = aligned_copy(&room, t->y.view.data, dense_bytes);
    cusparseSpMatDescr_t a = sparse_descr(t, s);
    if (t->kind == SPSV || t->kind == SPSM) {
        SP(SpMatSetAttribute, a, CUSPARSE_SPMAT_FILL_MODE, (void *)&t->fill, sizeof t->fill);
        SP(SpMatSetAttribute, a, CUSPARSE_SPMAT_DIAG_TYPE, (void *)&t->diag, sizeof t->diag);
    }
    if (t->kind == SPGEMM) {
        run_spgemm(t, a, &s, room);
    } else if (t->kind == CSR2CSC) {
        s = run_csr2csc(t, s, room);
    } else if (t->kind == ILU0 || t->kind == IC0) {
        run_factor(t, s);
    } else if (t->kind == GEAM) {
        s = run_geam(t, s, room);
    } else if (t->kind == THROUGH_DENSE) {
        s = run_through_dense(t, a, s, room);
    } else if (t->kind == THROUGH_COO) {
        s = run_through_coo(t, s, room);
    } else {
        run_with_dense(t, a, x, y);
    }
    SP(DestroySpMat, a);
    assert_ok(plait_memcpy(queue, t->y.view.data, y, dense_bytes));
    plait_sparse *result;
    assert_ok(plait_sparse_create(queue, &result, s));
    const triplets got = triplets_download(keep_matrix(result));
    return t->kind == THROUGH_DENSE ? triplets_merged(got) : got; /* cuSPARSE leaves those rows unsorted. */
}

static trial draw_trial(int serial)
{
    static const cudaDataType cuda_types[] = {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};
    trial t = {.kind = (call_kind)(serial % CALL_KINDS),
               .fill = (cusparseFillMode_t)random_below(2),
               .diag = (cusparseDiagType_t)random_below(2)};
    const int64_t precision = t.kind == ILU0 || t.kind == IC0 || t.kind == GEAM ? 1 : random_below(4),
                  n = 5 + random_below(100);
    t.type = all_types[precision];
    t.cuda_type = cuda_types[precision];
    t.op = (cusparseOperation_t)random_below(type_is_complex(t.type) ? 3 : 2);
    const triplets a = triplets_dominant(triplets_random(t.type, n, n, 3, SCATTERED));
    for (int64_t k = 0; t.kind == IC0 && k < a.count; k++)
        a.at[k].value = a.at[k].row == a.at[k].col ? 2 * cabs(a.at[k].value) : a.at[k].value;
    t.a = sparse_store(a, (storing){.base = (int)random_below(2)});
    t.x = dense_random(t.type, n, t.kind == SPMV || t.kind == SPSV ? 1 : 1 + random_below(9), BY_ROWS);
    t.y = dense_random(t.type, n, t.x.cols, BY_ROWS);
    t.alpha = scalar_at(PLAIT_ON_HOST, t.type, random_number(t.type)).place;
    t.beta = scalar_at(PLAIT_ON_HOST, t.type, random_number(t.type)).place;
    describe_case("trial %d: call %d, %c, op %d", serial, t.kind, type_letter(t.type), t.op);
    return t;
}

DEFINE_TEST(the_drop_in_agrees_with_the_real_library)
{
    if (!(real_library = dlopen("libcusparse.so.12", RTLD_NOW | RTLD_LOCAL)))
        skip();
    cusparseHandle_t handles[2];
    char *buffer;
    assert_ok(plait_alloc(queue, &buffer, BUFFER_BYTES));
    for (int side = 0; side < 2; side++) {
        use_real = side;
        SP(Create, &handles[side]);
        SP(SetStream, handles[side], plait_queue_stream(queue));
    }
    for (int serial = 0; serial < TRIALS; serial++, free_fixtures(0)) {
        trial t = draw_trial(serial);
        t.buffer = buffer;
        use_real = true, t.handle = handles[1];
        const triplets theirs = run_trial(&t);
        const expectation e = expect_exactly(dense_download(t.y));
        double size = 100;
        for (int64_t k = 0; k < e.rows * e.cols; k++)
            size = fmax(size, magnitude(e.values[k]));
        for (int64_t k = 0; k < e.rows * e.cols; k++)
            e.bounds[k] = rounding_bound(t.type, 16, size);
        use_real = false, t.handle = handles[0];
        const triplets ours = run_trial(&t);
        assert_dense(t.y, e);
        assert_int_equal(ours.count, theirs.count);
        for (int64_t k = 0; k < ours.count; k++)
            assert_true(ours.at[k].row == theirs.at[k].row && ours.at[k].col == theirs.at[k].col &&
                        is_close(t.type, ours.at[k].value, theirs.at[k].value,
                                 rounding_bound(t.type, 16, 100 + magnitude(theirs.at[k].value))));
    }
    for (int side = 0; side < 2; side++) {
        use_real = side;
        SP(Destroy, handles[side]);
    }
    assert_ok(plait_free(queue, buffer));
}

DEFINE_TEST(products_are_captured_in_a_graph)
{
    const sparse a = sparse_store(triplets_random(PLAIT_DOUBLE, 500, 500, 5, SKEWED), (storing){0});
    const dense x = dense_random(PLAIT_DOUBLE, 500, 1, BY_COLUMNS),
                y = dense_random(PLAIT_DOUBLE, 500, 1, BY_COLUMNS);
    const double one = 1, zero = 0;
    cusparseHandle_t handle;
    cusparseMatDescr_t general;
    cusparseDnVecDescr_t u, v;
    use_real = false;
    SP(Create, &handle);
    SP(SetStream, handle, plait_queue_stream(queue));
    SP(CreateMatDescr, &general);
    SP(CreateDnVec, &u, 500, x.view.data, CUDA_R_64F);
    SP(CreateDnVec, &v, 500, y.view.data, CUDA_R_64F);
    cusparseSpMatDescr_t d = sparse_descr(&(trial){.cuda_type = CUDA_R_64F}, a.storage);
    begin_capture();
    SP(Dcsrmv, handle, 0, 500, 500, (int)a.storage.entries, &one, general, a.storage.values,
       a.storage.offsets, a.storage.col_indices, x.view.data, &zero, y.view.data);
    SP(SpMV, handle, CUSPARSE_OPERATION_TRANSPOSE, &one, d, u, &one, v, CUDA_R_64F, 0, NULL);
    const graph g = end_capture();
    triplets both = triplets_viewed(a.model, PLAIT_TRANSPOSED);
    for (int64_t k = 0; k < a.model.count; k++)
        triplets_add(&both, a.model.at[k].row, a.model.at[k].col, a.model.at[k].value);
    for (int run = 0; run < 2; run++) {
        replay(g);
        assert_dense(y, expect_sparse_product(1, both, x, 0, y));
    }
    destroy_graph(g);
    SP(DestroySpMat, d);
    SP(DestroyDnVec, u);
    SP(DestroyDnVec, v);
    SP(DestroyMatDescr, general);
    SP(Destroy, handle);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {TEST(the_drop_in_agrees_with_the_real_library),
                                       TEST(products_are_captured_in_a_graph)};
    return RUN_TESTS(tests, argc, argv);
}
