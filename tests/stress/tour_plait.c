/* Every call of plait.h. */
#include "tour.h"

#define ONE plait_real(1)
#define HALF plait_real(0.5)
#define A plait_whole(v->a)
#define X0 plait_column(v->x, 0)
#define Y0 plait_column(v->y, 0)

enum { MANY_CALLS = 10000 };

/* Adds c x to y, so that y shows whether c is right, and destroys c. */
static void show(visitor *v, plait_sparse *c)
{
    const bool is_small = plait_sparse_storage(c).rows == SIDE;
    UPDATE(plait_spmv(v->q, ONE, plait_whole(c), plait_column(is_small ? v->g : v->x, 0), ONE,
                      plait_column(is_small ? v->w : v->y, 0)));
    plait_sparse_destroy(c);
}

static plait_sparse *converted(visitor *v, plait_sparse_view a, plait_target target)
{
    plait_sparse *c = NULL;
    STEP(plait_convert(v->q, &c, a, target));
    return c;
}

static void memory_and_events(visitor *v)
{
    const size_t bytes = SIDE * plait_type_size(v->w.type);
    char *memory, *pinned;
    plait_event *start, *stop_event;
    plait_queue *other;
    plait_device_info devices[4];
    double seconds;
    int count;
    STEP(plait_devices(devices, COUNT(devices), &count));
    STEP(plait_alloc(v->q, &memory, bytes));
    STEP(plait_alloc_pinned(v->q, &pinned, bytes));
    STEP(plait_event_create(v->q, &start));
    STEP(plait_event_create(v->q, &stop_event));
    STEP(plait_queue_adopt(&other, plait_queue_device(v->q)->name, plait_queue_stream(queue)));
    STEP(plait_queue_rebind(other, plait_queue_stream(v->q)));
    STEP(plait_event_record(v->q, start));
    STEP(plait_memcpy(v->q, pinned, v->x.data, bytes));
    STEP(plait_memcpy_2d(v->q, memory, 16, pinned, 16, 16, bytes / 16));
    STEP(plait_memset(v->q, memory, count, 16));
    STEP(plait_event_record(v->q, stop_event));
    STEP(plait_queue_after(other, stop_event));
    STEP(plait_memcpy(other, v->w.data, memory, bytes));
    STEP(plait_event_seconds(start, stop_event, &seconds));
    STEP(plait_wait(other));
    STEP(plait_free(v->q, memory));
    STEP(plait_free(other, pinned));
    plait_event_destroy(start);
    plait_event_destroy(stop_event);
    plait_queue_destroy(other);
}

/* ---- Dense ---- */

static void level1(visitor *v)
{
    const plait_view all = plait_vector(v->x.data, v->x.type, v->x.rows * COLUMNS, 1);
    double sum[2] = {0}, norm = 0, size = 0;
    int64_t index = 0;
    const plait_scalar sum_place = v->x.type == PLAIT_DOUBLE ? PLAIT_HOST(sum) : PLAIT_HOST((number *)sum);
    STEP(plait_dot(v->q, all, all, sum_place));
    UPDATE(plait_axpy(v->q, plait_real(1 / sum[0]), v->x, v->y));
    STEP(plait_dotu(v->q, all, all, sum_place));
    STEP(plait_nrm2(v->q, all, PLAIT_HOST(&norm)));
    STEP(plait_asum(v->q, all, PLAIT_HOST(&size)));
    STEP(plait_iamax(v->q, all, PLAIT_HOST(&index)));
    UPDATE(plait_axpby(v->q, plait_real(sum[0]), v->x, plait_real(norm), v->y));
    UPDATE(plait_scal(v->q, plait_real((double)index + 1), v->y));
    UPDATE(plait_rscal(v->q, plait_real(size), v->y));
    UPDATE(plait_swap(v->q, Y0, plait_column(v->y, 1)));
    STEP(plait_fill(v->q, HALF, plait_column(v->y, 2)));
    STEP(plait_copy(v->q, plait_trans(v->g), v->w));
}

static void dense_products(visitor *v)
{
    UPDATE(plait_gemm(v->q, HALF, v->g, plait_adjoint(v->g), HALF, v->w));
    UPDATE(plait_gemm(v->q, HALF, plait_trans(v->x), v->x, HALF, plait_block(v->w, 0, 0, COLUMNS, COLUMNS)));
    UPDATE(plait_gemv(v->q, HALF, plait_trans(v->x), X0, HALF, plait_block(v->w, 0, 0, COLUMNS, 1)));
    UPDATE(plait_gemv(v->q, HALF, v->x, plait_block(v->g, 0, 0, COLUMNS, 1), HALF, Y0));
    UPDATE(plait_symm(v->q, HALF, plait_symmetric(plait_upper(v->g)), v->g, HALF, v->w));
    UPDATE(plait_hemm(v->q, HALF, v->g, plait_hermitian(plait_lower(v->g)), HALF, v->w));
}

static void dense_updates(visitor *v)
{
    UPDATE(plait_syrk(v->q, HALF, v->g, HALF, plait_lower(v->w)));
    UPDATE(plait_herk(v->q, HALF, plait_adjoint(v->g), HALF, plait_upper(v->w)));
    UPDATE(plait_syr2k(v->q, HALF, v->g, plait_trans(v->g), HALF, plait_lower(v->w)));
    UPDATE(plait_her2k(v->q, HALF, v->g, plait_trans(v->g), HALF, plait_upper(v->w)));
}

static void dense_triangles(visitor *v)
{
    UPDATE(plait_trmm(v->q, HALF, plait_lower(v->g), v->w));
    UPDATE(plait_trsm(v->q, HALF, plait_upper(v->g), v->w));
    UPDATE(plait_trsm(v->q, HALF, plait_conj(plait_lower(v->g)), plait_trans(v->w)));
    UPDATE(plait_laswp(v->q, v->w, v->scene->pivots, PLAIT_PIVOTS_RELATIVE));
}

/* Square blocks down the first columns. */
static plait_batch blocks_of(plait_view m, int64_t first, int64_t side)
{
    return plait_spaced(plait_block(m, first, 0, side, side), side);
}

static void batches(visitor *v)
{
    const plait_batch triangles = plait_spaced(plait_lower(plait_block(v->g, 0, 0, 4, 4)), 4 * SIDE + 4),
                      large = plait_spaced(plait_upper(plait_block(v->g, 0, 0, 36, 36)), 0);
    const plait_gemm_group products[] = {
        {9, HALF, blocks_of(v->g, 0, 4), blocks_of(v->g, 0, 4), HALF, blocks_of(v->w, 0, 4)},
        {1, HALF, blocks_of(v->g, 0, 36), blocks_of(v->g, 0, 36), HALF, blocks_of(v->w, 36, 36)}};
    const plait_trsm_group solves[] = {{9, HALF, triangles, blocks_of(v->w, 0, 4)},
                                       {1, HALF, large, blocks_of(v->w, 36, 36)}};
    UPDATE(plait_gemm_batch(v->q, 18, HALF, blocks_of(v->g, 0, 4), blocks_of(v->g, 0, 4), HALF,
                            blocks_of(v->w, 0, 4)));
    UPDATE(plait_trsm_batch(v->q, 18, HALF, triangles, blocks_of(v->w, 0, 4)));
    UPDATE(plait_gemm_groups(v->q, COUNT(products), products));
    UPDATE(plait_trsm_groups(v->q, COUNT(solves), solves));
}

static void transpositions(visitor *v)
{
    UPDATE(plait_transpose(v->q, HALF, v->g, v->w));
    UPDATE(plait_transpose(v->q, HALF, v->w, v->w));
    UPDATE(plait_transpose(v->q, HALF, v->y,
                           plait_matrix(v->y.data, v->y.type, COLUMNS, v->y.rows, 1, COLUMNS)));
}

/* ---- Sparse by dense ---- */

static void first_products(visitor *v)
{
    for (int use = 0; use < 2; use++) /* Some plans are made on second use. */
        UPDATE(plait_spmv(v->q, HALF, A, X0, HALF, Y0));
    UPDATE(plait_spmv(v->q, HALF, plait_trans(A), X0, HALF, Y0));
    UPDATE(plait_spmv(v->q, HALF, plait_hermitian(plait_lower(A)), X0, HALF, Y0));
}

static void optimized_products(visitor *v)
{
    const plait_sparse_view views[] = {A, plait_symmetric(plait_upper(A))};
    STEP(plait_analyse(v->q, plait_trans(A), PLAIT_FOR_SPMV));
    UPDATE(plait_spmv(v->q, HALF, plait_trans(A), X0, HALF, Y0));
    for (int i = 0; i < COUNT(views); i++) {
        STEP(plait_optimize(v->q, views[i], PLAIT_FOR_SPMV, MANY_CALLS));
        UPDATE(plait_spmv(v->q, HALF, views[i], X0, HALF, Y0));
    }
}

static void block_products(visitor *v)
{
    UPDATE(plait_spmm(v->q, HALF, plait_adjoint(A), v->x, HALF, v->y));
    STEP(plait_optimize(v->q, A, PLAIT_FOR_SPMM(COLUMNS), MANY_CALLS));
    UPDATE(plait_spmm(v->q, HALF, A, v->x, HALF, v->y));
}

static void changed_values(visitor *v)
{
    plait_sparse *c = NULL;
    STEP(plait_sparse_copy(v->q, &c, v->q, v->a));
    STEP(plait_optimize(v->q, plait_trans(plait_whole(c)), PLAIT_FOR_SPMV, MANY_CALLS));
    STEP(plait_optimize(v->q, plait_lower(plait_whole(c)), PLAIT_FOR_SPSV, MANY_CALLS));
    UPDATE(plait_sddmm(v->q, HALF, v->x, plait_trans(v->x), ONE, plait_whole(c)));
    STEP(plait_values_changed(v->q, c));
    UPDATE(plait_spmv(v->q, HALF, plait_trans(plait_whole(c)), X0, HALF, Y0));
    STEP(plait_sparse_set_values(v->q, c, v->scene->a.storage.values));
    UPDATE(plait_spsv(v->q, HALF, plait_lower(plait_whole(c)), Y0, Y0));
    STEP(plait_sparse_replace(v->q, c, v->scene->a.storage));
    show(v, c);
}

static void first_solves(visitor *v)
{
    int64_t row;
    UPDATE(plait_spsv(v->q, HALF, plait_lower(A), Y0, Y0));
    UPDATE(plait_spsm(v->q, HALF, plait_adjoint(plait_lower(A)), v->y, v->y));
    STEP(plait_zero_pivot(v->q, plait_upper(A), PLAIT_HOST(&row)));
}

static void optimized_solves(visitor *v)
{
    STEP(plait_optimize(v->q, plait_lower(A), PLAIT_FOR_SPSV, MANY_CALLS));
    UPDATE(plait_spsv(v->q, HALF, plait_lower(A), Y0, Y0));
    STEP(plait_analyse(v->q, plait_upper(A), PLAIT_FOR_SPSM(COLUMNS)));
    UPDATE(plait_spsm(v->q, HALF, plait_upper(A), v->y, v->y));
}

/* ---- Sparse results ---- */

static void factors(visitor *v)
{
    plait_sparse *f = NULL;
    STEP(plait_ilu0(v->q, &f, A, NULL));
    STEP(plait_refactor(v->q, f, A, NULL));
    show(v, f);
    STEP(plait_ic0(v->q, &f, A, NULL));
    show(v, f);
}

static void factors_in_place(visitor *v)
{
    for (int i = 0; i < 2; i++) {
        plait_sparse *f = converted(v, A, PLAIT_AS_CSR);
        STEP(plait_optimize(v->q, plait_lower(plait_whole(f)), PLAIT_FOR_SPSV, MANY_CALLS));
        UPDATE((i ? plait_ic0_in_place : plait_ilu0_in_place)(v->q, f, NULL));
        UPDATE(plait_spsv(v->q, HALF, plait_lower(plait_whole(f)), Y0, Y0));
        show(v, f);
    }
}

static void sparse_products(visitor *v)
{
    const plait_terms terms = plait_product_terms(ONE, plait_lower(A), plait_trans(A), HALF, A);
    plait_sparse *c = NULL;
    STEP(plait_spgemm(v->q, &c, HALF, terms.a, terms.b, HALF, A, PLAIT_AS_CSR));
    STEP(plait_terms_values(v->q, terms, c));
    STEP(plait_terms_analyse(v->q, terms, c));
    STEP(plait_terms_values(v->q, terms, c));
    show(v, c);
}

static void sparse_sums(visitor *v)
{
    plait_sparse *c = NULL;
    STEP(plait_spadd(v->q, &c, ONE, A, HALF, plait_trans(A), PLAIT_AS_CSC));
    STEP(plait_terms_values(v->q, plait_sum_terms(HALF, A, ONE, plait_trans(A)), c));
    show(v, c);
}

static void allocate_entries(visitor *v, plait_storage *s)
{
    STEP(plait_alloc(v->q, &s->col_indices, (size_t)s->entries * plait_type_size(s->index_type)));
    STEP(plait_alloc(v->q, &s->values, (size_t)s->entries * plait_type_size(s->value_type)));
}

static void show_and_free(visitor *v, plait_storage s)
{
    plait_sparse *c = NULL;
    STEP(plait_sparse_create(v->q, &c, s));
    show(v, c);
    void *const arrays[] = {s.offsets, s.row_indices, s.col_indices, s.values};
    for (int i = 0; i < COUNT(arrays); i++)
        STEP(plait_free(v->q, arrays[i]));
}

static void staged_product(visitor *v)
{
    const plait_terms terms = plait_product_terms(HALF, A, A, ONE, PLAIT_ABSENT);
    plait_storage c =
        plait_compressed(PLAIT_FORMAT_CSR, 0, 0, 0, 1, NULL, PLAIT_INT32, NULL, PLAIT_INT32, NULL, v->x.type);
    STEP(plait_alloc(v->q, &c.offsets, (size_t)(v->x.rows + 1) * sizeof(int32_t)));
    STEP(plait_terms_count(v->q, terms, &c));
    allocate_entries(v, &c);
    STEP(plait_terms_fill(v->q, terms, c));
    show_and_free(v, c);
}

static void conversions(visitor *v)
{
    plait_sparse *c = NULL;
    show(v, converted(v, plait_trans(A), PLAIT_AS_BSR(2)));
    show(v, converted(v, plait_hermitian(plait_lower(A)), PLAIT_AS_COO));
    STEP(plait_sparse_copy(v->q, &c, v->q, v->a));
    UPDATE(plait_sparse_sort(v->q, c));
    show(v, c);
}

static void staged_conversion(visitor *v)
{
    plait_storage b = {0};
    void *rows;
    STEP(plait_convert_count(v->q, plait_trans(A), PLAIT_AS_CSR, &b));
    STEP(plait_alloc(v->q, &b.offsets, (size_t)(b.rows + 1) * plait_type_size(b.offset_type)));
    STEP(plait_alloc(v->q, &rows, (size_t)b.entries * sizeof(int64_t)));
    allocate_entries(v, &b);
    STEP(plait_convert_fill(v->q, plait_trans(A), b));
    STEP(plait_convert_values(v->q, plait_trans(A), b));
    const plait_view offsets = plait_vector(b.offsets, b.offset_type, b.rows + 1, 1),
                     indices = plait_vector(rows, PLAIT_INT64, b.entries, 1);
    STEP(plait_expand_offsets(v->q, offsets, indices, 0, 0));
    STEP(plait_compress_indices(v->q, indices, offsets, 0, 0));
    STEP(plait_cast(v->q, plait_block(indices, 0, 0, 1, 1), plait_block(offsets, 0, 0, 1, 1)));
    STEP(plait_free(v->q, rows));
    show_and_free(v, b);
}

static void dense_forms(visitor *v)
{
    plait_sparse *c = NULL;
    STEP(plait_from_dense(v->q, &c, v->g, PLAIT_AS_CSC));
    STEP(plait_to_dense(v->q, plait_lower(plait_whole(c)), v->w));
    UPDATE(plait_spgemm_dense(v->q, HALF, plait_whole(c), plait_whole(c), HALF, v->w));
    show(v, c);
}

static void files(visitor *v)
{
    const plait_view corner = plait_block(v->g, 0, 0, 8, 8);
    plait_sparse *c = NULL, *read = NULL;
    STEP(plait_write_dense(v->q, corner, v->path));
    STEP(plait_read(v->q, &c, v->path, v->x.type, NULL));
    STEP(plait_write(v->q, plait_symmetric(plait_upper(plait_whole(c))), v->path));
    STEP(plait_read(v->q, &read, v->path, v->x.type, NULL));
    STEP(plait_to_dense(v->q, plait_whole(read), plait_block(v->w, 0, 0, 8, 8)));
    plait_sparse_destroy(c);
    plait_sparse_destroy(read);
}

const stop stops[] = {PLAIN_STOP(memory_and_events),
                      PLAIN_STOP(level1),
                      PLAIN_STOP(dense_products),
                      PLAIN_STOP(dense_updates),
                      PLAIN_STOP(dense_triangles),
                      PLAIN_STOP(batches),
                      PLAIN_STOP(transpositions),
                      PLAIN_STOP(dense_forms),
                      PLAIN_STOP(files),
                      STOP(first_products),
                      STOP(optimized_products),
                      STOP(block_products),
                      STOP(changed_values),
                      STOP(first_solves),
                      STOP(optimized_solves),
                      STOP(factors),
                      STOP(factors_in_place),
                      STOP(sparse_products),
                      STOP(sparse_sums),
                      STOP(staged_product),
                      STOP(conversions),
                      STOP(staged_conversion),
                      {0}};
