/* Transposition and conversions. Results must be sorted. MKL's belong to the library and cuSPARSE's to
 * the caller, so Plait's are its own on the CPU, and when it transposes on a GPU the caller's. */
#include <string.h>

#include "race.h"

typedef struct outcome {
    const matrix *m; /* The result is this, or with `transposed` its transposition, in CSR or BSR. */
    bool transposed, in_any_order;
    plait_storage got;
} outcome;

static int64_t index_bytes(const bench *b)
{
    return b->wide ? 8 : 4;
}

static int64_t integer_at(const bench *b, const void *array, int64_t i)
{
    return b->wide ? ((const int64_t *)array)[i] : ((const int32_t *)array)[i];
}

/* Or -1. Bisection finds every entry of a row only if the row is sorted. */
static int64_t position_of(const bench *b, const void *offsets, const void *columns, int64_t count,
                           int64_t row, int64_t col, bool in_any_order)
{
    int64_t begin = integer_at(b, offsets, row), end = integer_at(b, offsets, row + 1);
    while (begin >= 0 && begin < end && end <= count) {
        const int64_t middle = in_any_order ? begin : (begin + end) / 2,
                      seen = integer_at(b, columns, middle);
        if (seen == col)
            return middle;
        if (in_any_order || seen < col)
            begin = middle + 1;
        else
            end = middle;
    }
    return -1;
}

static bool is_right(bench *b, const void *context)
{
    const outcome *o = context;
    const matrix *m = o->m;
    const int64_t side = o->got.block, rows = o->transposed ? m->cols : m->rows,
                  size = (int64_t)plait_type_size(b->type);
    const void *offsets =
        o->got.offsets ? on_host(b, o->got.offsets, (rows / side + 1) * index_bytes(b)) : NULL;
    if (!offsets || integer_at(b, offsets, rows / side) * side * side != m->entries)
        return false;
    const void *columns = on_host(b, o->got.col_indices, m->entries / side / side * index_bytes(b));
    const char *values = on_host(b, o->got.values, m->entries * size);
    const int64_t count = m->entries / side / side;
    bool right = true;
#pragma omp parallel for schedule(dynamic, 256) reduction(&& : right)
    for (int64_t i = 0; i < m->rows; i++)
        for (int64_t k = m->offsets[i]; k < m->offsets[i + 1] && right; k++) {
            const int64_t row = o->transposed ? m->columns[k] : i, col = o->transposed ? i : m->columns[k];
            const int64_t at =
                position_of(b, offsets, columns, count, row / side, col / side, o->in_any_order);
            right = at >= 0 && memcmp(values + ((at * side + row % side) * side + col % side) * size,
                                      (char *)m->values + k * size, (size_t)size) == 0;
        }
    return right;
}

/* Gives the outcome arrays of the caller's, filled with ones. */
static void provide_arrays(bench *b, outcome *o, int64_t side)
{
    const matrix *m = o->m;
    const int64_t rows = o->transposed ? m->cols : m->rows, entries = m->entries / side / side;
    const int64_t bytes[] = {(rows / side + 1) * index_bytes(b), entries * index_bytes(b),
                             m->entries * (int64_t)plait_type_size(b->type)};
    void *arrays[3];
    for (int i = 0; i < 3; i++) {
        arrays[i] = device_memory(b, bytes[i], 1);
        ok(b, plait_memset(b->q, arrays[i], 0xff, (size_t)bytes[i]));
    }
    o->got = plait_compressed(side > 1 ? PLAIT_FORMAT_BSR : PLAIT_FORMAT_CSR, rows, m->rows + m->cols - rows,
                              entries, side, arrays[0], m->storage.index_type, arrays[1],
                              m->storage.index_type, arrays[2], b->type);
    o->got.flags = PLAIT_SORTED;
}

/* Converts `x`, or without it `a`, into results of Plait's own. */
static void plait_owning(bench *b, outcome *o, plait_sparse_view a, const dense *x, plait_target target)
{
    plait_sparse *made = NULL;
    target.offset_type = target.index_type = o->m->storage.index_type;
    while (lap(b)) {
        plait_sparse_destroy(made);
        made = NULL;
        ok(b, x ? plait_from_dense(b->q, &made, x->view, target) : plait_convert(b->q, &made, a, target));
        o->got = plait_sparse_storage(made);
    }
    plait_sparse_destroy(made);
}

/* A new matrix of MKL's replaces the last lap's. */
static void take_from_mkl(bench *b, outcome *o, void **last, void *made, int64_t side)
{
    int64_t unused[5];
    void *ends = NULL;
    plait_storage *s = &o->got;
    *s = (plait_storage){.block = side};
    if (*last)
        PEER(b, "mkl_sparse_destroy", *last);
    *last = made;
    if (made && side > 1)
        PEER(b, "mkl_sparse_?_export_bsr", made, &unused[0], &unused[1], &unused[2], &unused[3], &unused[4],
             &s->offsets, &ends, &s->col_indices, &s->values);
    else if (made)
        PEER(b, "mkl_sparse_?_export_csr", made, &unused[0], &unused[1], &unused[2], &s->offsets, &ends,
             &s->col_indices, &s->values);
}

static void mkl_converting(bench *b, outcome *o, plait_storage from, int64_t side)
{
    const int operation = mkl_operation(o->transposed ? PLAIT_TRANSPOSED : 0);
    void *a = mkl_handle(b, from), *last = NULL;
    while (lap(b)) {
        void *made = NULL;
        take_from_mkl(b, o, &last, NULL, side);
        if (side > 1)
            PEER(b, "mkl_sparse_convert_bsr", a, side, MKL_ROW_MAJOR, operation, &made);
        else if (PEER(b, "mkl_sparse_convert_csr", a, operation, &made) && from.format == PLAIT_FORMAT_COO)
            PEER(b, "mkl_sparse_order", made);
        take_from_mkl(b, o, &last, made, side);
    }
    take_from_mkl(b, o, &last, NULL, side);
}

/* ---- Transposition ---- */

#define CSR_TO_CSC(b, name, from, to, ...)                                                              \
    PEER(b, name, (b)->handle, (from).rows, (from).cols, (from).entries, (from).values, (from).offsets, \
         (from).col_indices, (to).values, (to).offsets, (to).col_indices, cuda_type((b)->type), __VA_ARGS__)

static void cusparse_transposing(bench *b, outcome *o)
{
    enum { NUMERIC = 1, ALG1 = 1 };
    size_t bytes = 0;
    provide_arrays(b, o, 1);
    CSR_TO_CSC(b, "cusparseCsr2cscEx2_bufferSize", o->m->storage, o->got, NUMERIC, 0, ALG1, &bytes);
    void *buffer = work_buffer(b, bytes);
    while (lap(b))
        CSR_TO_CSC(b, "cusparseCsr2cscEx2", o->m->storage, o->got, NUMERIC, 0, ALG1, buffer);
}

static void transposition(bench *b)
{
    outcome o = {.m = input_matrix(b, GENERAL, 1), .transposed = true};
    expect_that(b, is_right, &o);
    set_work(b, 2.0 * (double)o.m->bytes, 0);
    while (plait_turn(b, "fresh")) {
        const plait_sparse_view a = plait_trans(plait_handle(b, o.m->storage));
        if (b->on_cpu) {
            plait_owning(b, &o, a, NULL, PLAIT_AS_CSR);
            continue;
        }
        provide_arrays(b, &o, 1);
        while (lap(b))
            ok(b, plait_convert_fill(b->q, a, o.got));
    }
    while (plait_turn(b, "new values")) {
        plait_sparse_view a = {0};
        plait_storage counted;
        provide_arrays(b, &o, 1);
        while (analysing(b)) {
            a = plait_trans(plait_handle(b, o.m->storage));
            ok(b, plait_convert_count(b->q, a, PLAIT_AS_CSR, &counted));
        }
        plait_storage pattern = o.got;
        pattern.values = NULL;
        ok(b, plait_convert_fill(b->q, a, pattern));
        while (lap(b))
            ok(b, plait_convert_values(b->q, a, o.got));
    }
    while (peer_turn(b, MKL, "convert_csr"))
        mkl_converting(b, &o, o.m->storage, 1);
    while (!b->wide && peer_turn(b, CUSPARSE, "csr2csc"))
        cusparse_transposing(b, &o);
}

/* ---- From triplets in a random order ---- */

static plait_storage shuffled_triplets(bench *b, const matrix *m)
{
    int64_t *rows = host_memory(b, m->entries, sizeof *rows),
            *cols = host_memory(b, m->entries, sizeof *cols);
    void *values = host_memory(b, m->entries, (int64_t)plait_type_size(b->type));
    for (int64_t i = 0; i < m->rows; i++)
        for (int64_t k = m->offsets[i]; k < m->offsets[i + 1]; k++) {
            const int64_t other = (int64_t)(random_bits(b->seed, (uint64_t)k) % (uint64_t)(k + 1));
            if (other < k) {
                rows[k] = rows[other];
                cols[k] = cols[other];
                store(values, b->type, k, load(values, b->type, other));
            }
            rows[other] = i;
            cols[other] = m->columns[k];
            store(values, b->type, other, load(m->values, b->type, k));
        }
    plait_storage s =
        plait_coordinates(m->rows, m->cols, m->entries, device_indices(b, rows, m->entries),
                          device_indices(b, cols, m->entries), m->storage.index_type,
                          on_device(b, values, m->entries * (int64_t)plait_type_size(b->type)), b->type);
    s.flags = PLAIT_TRUSTED;
    return s;
}

/* It sorts in place, so it works on copies of the indices. It does not look for duplicates. */
static void cusparse_sorting(bench *b, outcome *o, plait_storage from)
{
    enum { INDEX_32I = 2 };
    const size_t length = (size_t)from.entries * sizeof(int32_t);
    size_t bytes = 0;
    void *rows = work_buffer(b, length), *order = work_buffer(b, length), *all = NULL, *picked = NULL;
    provide_arrays(b, o, 1);
    PEER(b, "cusparseXcoosort_bufferSizeExt", b->handle, from.rows, from.cols, from.entries, rows,
         o->got.col_indices, &bytes);
    void *buffer = work_buffer(b, bytes);
    if (PEER(b, "cusparseCreateDnVec", &all, from.entries, from.values, cuda_type(b->type)))
        defer_peer(b, "cusparseDestroyDnVec", all);
    if (PEER(b, "cusparseCreateSpVec", &picked, from.entries, from.entries, order, o->got.values, INDEX_32I,
             0, cuda_type(b->type)))
        defer_peer(b, "cusparseDestroySpVec", picked);
    while (lap(b)) {
        ok(b, plait_memcpy(b->q, rows, from.row_indices, length));
        ok(b, plait_memcpy(b->q, o->got.col_indices, from.col_indices, length));
        PEER(b, "cusparseCreateIdentityPermutation", b->handle, from.entries, order);
        PEER(b, "cusparseXcoosortByRow", b->handle, from.rows, from.cols, from.entries, rows,
             o->got.col_indices, order, buffer);
        PEER(b, "cusparseGather", b->handle, all, picked);
        PEER(b, "cusparseXcoo2csr", b->handle, rows, from.entries, from.rows, o->got.offsets, 0);
    }
}

static void from_triplets(bench *b)
{
    outcome o = {.m = input_matrix(b, GENERAL, 1)};
    const plait_storage from = shuffled_triplets(b, o.m);
    expect_that(b, is_right, &o);
    set_work(b, (double)(2 * o.m->bytes + o.m->entries * index_bytes(b)), 0);
    while (plait_turn(b, ""))
        plait_owning(b, &o, plait_whole(plait_handle(b, from)), NULL, PLAIT_AS_CSR);
    while (peer_turn(b, MKL, "convert_csr, order"))
        mkl_converting(b, &o, from, 1);
    while (!b->wide && peer_turn(b, CUSPARSE, "coosort"))
        cusparse_sorting(b, &o, from);
}

/* ---- To blocks ---- */

static void cusparse_blocking(bench *b, outcome *o)
{
    const plait_storage from = o->m->storage;
    void *general = NULL;
    int blocks = 0;
    provide_arrays(b, o, o->m->block);
    if (PEER(b, "cusparseCreateMatDescr", &general))
        defer_peer(b, "cusparseDestroyMatDescr", general);
    while (lap(b)) {
        PEER(b, "cusparseXcsr2bsrNnz", b->handle, 0, from.rows, from.cols, general, from.offsets,
             from.col_indices, o->got.block, general, o->got.offsets, &blocks);
        PEER(b, "cusparse{S,D,C,Z}csr2bsr", b->handle, 0, from.rows, from.cols, general, from.values,
             from.offsets, from.col_indices, o->got.block, general, o->got.values, o->got.offsets,
             o->got.col_indices);
    }
}

static void to_blocks(bench *b)
{
    outcome o = {.m = input_matrix(b, GENERAL, 1)};
    if (o.m->block == 1)
        return;
    expect_that(b, is_right, &o);
    set_work(b, (double)(2 * o.m->bytes - o.m->entries * index_bytes(b)), 0);
    while (plait_turn(b, ""))
        plait_owning(b, &o, plait_whole(plait_handle(b, o.m->storage)), NULL, PLAIT_AS_BSR(o.m->block));
    while (peer_turn(b, MKL, "convert_bsr"))
        mkl_converting(b, &o, o.m->storage, o.m->block);
    while (!b->wide && peer_turn(b, CUSPARSE, "csr2bsr"))
        cusparse_blocking(b, &o);
}

/* ---- From a dense matrix, a tenth of which is not zero ---- */

static int64_t tenth_of_row(const void *context, int64_t row, int32_t *columns)
{
    const int64_t side = *(const int64_t *)context;
    for (int64_t k = 0; k <= side / 10; k++)
        columns[k] = (int32_t)(random_bits((uint64_t)(row * side), (uint64_t)k) % (uint64_t)side);
    return side / 10 + 1;
}

static void cusparse_sifting(bench *b, outcome *o, const dense *x)
{
    size_t bytes = 0;
    provide_arrays(b, o, 1);
    o->in_any_order = true; /* Its rows come out unsorted. */
    plait_storage empty = o->got;
    empty.entries = 0;
    empty.col_indices = empty.values = NULL;

    void *from = cusparse_dense(b, x), *to = cusparse_sparse(b, empty, 0);
    PEER(b, "cusparseDenseToSparse_bufferSize", b->handle, from, to, 0, &bytes);
    void *buffer = work_buffer(b, bytes);
    while (lap(b)) {
        PEER(b, "cusparseDenseToSparse_analysis", b->handle, from, to, 0, buffer);
        PEER(b, "cusparseCsrSetPointers", to, o->got.offsets, o->got.col_indices, o->got.values);
        PEER(b, "cusparseDenseToSparse_convert", b->handle, from, to, 0, buffer);
    }
    o->in_any_order = false;
}

static void from_dense(bench *b)
{
    const int64_t side = (int64_t)sqrt((double)b->entries) + 1;
    matrix *m = build_matrix(b, side, side, tenth_of_row, &side);
    const dense *x = input(b, side, side, (layout)b->variant);
    place_matrix(b, m);
    memset(x->host, 0, (size_t)x->bytes);
    for (int64_t i = 0; i < side; i++)
        for (int64_t k = m->offsets[i]; k < m->offsets[i + 1]; k++)
            store(x->host, b->type, i * x->view.row_stride + m->columns[k] * x->view.col_stride,
                  load(m->values, b->type, k));
    upload(b, x);
    outcome o = {.m = m};
    expect_that(b, is_right, &o);
    set_work(b, (double)(x->bytes + m->bytes), 0);
    while (plait_turn(b, ""))
        plait_owning(b, &o, plait_whole(NULL), x, PLAIT_AS_CSR);
    while (peer_turn(b, MKL, "dense2csr")) {
        void *last = NULL;
        while (lap(b)) {
            void *made = NULL;
            PEER(b, "mkl_sparse_?_dense2csr", side, side,
                 x->order == BY_ROW ? MKL_ROW_MAJOR : MKL_COLUMN_MAJOR, x->ld, x->data, 0, mkl_description(0),
                 &made);
            take_from_mkl(b, &o, &last, made, 1);
        }
        take_from_mkl(b, &o, &last, NULL, 1);
    }
    while (peer_turn(b, CUSPARSE, "DenseToSparse"))
        cusparse_sifting(b, &o, x);
}

RACES({"csr2csc", "sparse transposition, and new values through its permutation", transposition,
       ON_MATRICES | HEADLINE, 0},
      {"coo2csr", "shuffled triplets to sorted CSR", from_triplets, ON_MATRICES, 0},
      {"csr2bsr", "CSR to BSR, on matrices of blocks", to_blocks, ON_MATRICES, 0},
      {"dense2csr", "a dense matrix, nine tenths zero, to CSR", from_dense, 0, BY_ROW},
      {"dense2csr-columns", "the same from a column-major one", from_dense, 0, BY_COLUMN});
