/* The drop-in for cuSPARSE, with the runtime and BLAS of migrated programs. */
#include "compat/cusparse/include/plait_migrated.h"
#include "tour.h"

#define SP(call) REPEAT(#call, call, PLAIT_SP_STATUS_ALLOC_FAILED, false)
#define SP_UPDATE(call) REPEAT(#call, call, PLAIT_SP_STATUS_ALLOC_FAILED, true)
#define RT(call) REPEAT(#call, call, plait_rt_ErrorMemoryAllocation, false)
#define BLAS(call) REPEAT(#call, call, PLAIT_BLAS_STATUS_ALLOC_FAILED, true)
#define PLAIN PLAIT_SP_OPERATION_NON_TRANSPOSE
#define TRANSPOSED PLAIT_SP_OPERATION_TRANSPOSE
#define DOUBLE PLAIT_RT_R_64F
#define N ((int)v->x.rows)

static const double one = 1, half = 0.5;

typedef struct arrays {
    int entries, *offsets, *columns;
    double *values;
} arrays;

/* What every stop uses. */
typedef struct kit {
    plait_sp_Handle_t handle;
    plait_sp_MatDescr_t descr;
    plait_sp_SpMatDescr_t a;
    plait_sp_DnVecDescr_t x0, y0;
    plait_sp_DnMatDescr_t x, y;
    arrays m;
    void *buffer;
} kit;

static plait_sp_SpMatDescr_t describe(visitor *v, int side, arrays m)
{
    plait_sp_SpMatDescr_t a = NULL;
    SP(plait_sp_CreateCsr(&a, side, side, m.entries, m.offsets, m.columns, m.values, PLAIT_SP_INDEX_32I,
                          PLAIT_SP_INDEX_32I, PLAIT_SP_INDEX_BASE_ZERO, DOUBLE));
    return a;
}

static kit open_kit(visitor *v)
{
    const plait_storage *s = &v->scene->a.storage;
    kit k = {.m = {(int)s->entries, s->offsets, s->col_indices, s->values}};
    RT(plait_rt_Malloc(&k.buffer, 128));
    SP(plait_sp_Create(&k.handle));
    SP(plait_sp_CreateMatDescr(&k.descr));
    k.a = describe(v, N, k.m);
    SP(plait_sp_CreateDnVec(&k.x0, N, v->x.data, DOUBLE));
    SP(plait_sp_CreateDnVec(&k.y0, N, v->y.data, DOUBLE));
    SP(plait_sp_CreateDnMat(&k.x, N, COLUMNS, N, v->x.data, DOUBLE, PLAIT_SP_ORDER_COL));
    SP(plait_sp_CreateDnMat(&k.y, N, COLUMNS, N, v->y.data, DOUBLE, PLAIT_SP_ORDER_COL));
    return k;
}

static void close_kit(visitor *v, const kit *k)
{
    RT(plait_rt_DeviceSynchronize());
    SP(plait_sp_DestroyDnMat(k->x));
    SP(plait_sp_DestroyDnMat(k->y));
    SP(plait_sp_DestroyDnVec(k->x0));
    SP(plait_sp_DestroyDnVec(k->y0));
    SP(plait_sp_DestroySpMat(k->a));
    SP(plait_sp_DestroyMatDescr(k->descr));
    SP(plait_sp_Destroy(k->handle));
    RT(plait_rt_Free(k->buffer));
}

static arrays new_offsets(visitor *v)
{
    arrays c = {0};
    RT(plait_rt_Malloc(&c.offsets, (size_t)(N + 1) * sizeof *c.offsets));
    return c;
}

static void add_entries(visitor *v, arrays *c, int64_t entries)
{
    c->entries = (int)entries;
    RT(plait_rt_Malloc(&c->columns, (size_t)entries * sizeof *c->columns));
    RT(plait_rt_Malloc(&c->values, (size_t)entries * sizeof *c->values));
}

/* Adds c x to y, so that y shows whether c is right, and frees c. */
static void show(visitor *v, const kit *k, int side, arrays c)
{
    SP_UPDATE(plait_sp_Dcsrmv(k->handle, PLAIN, side, side, c.entries, &one, k->descr, c.values, c.offsets,
                              c.columns, v->x.data, &one, v->y.data));
    RT(plait_rt_Free(c.offsets));
    RT(plait_rt_Free(c.columns));
    RT(plait_rt_Free(c.values));
}

static void runtime_and_blas(visitor *v)
{
    plait_rt_Stream_t stream = NULL;
    plait_rt_Event_t event = NULL;
    plait_blas_Handle_t blas = NULL;
    double *pinned = NULL;
    RT(plait_rt_StreamCreate(&stream));
    RT(plait_rt_EventCreate(&event));
    RT(plait_rt_MallocHost(&pinned, sizeof *pinned));
    BLAS(plait_blas_Create(&blas));
    BLAS(plait_blas_Ddot(blas, N, v->x.data, 1, v->x.data, 1, pinned));
    BLAS(plait_blas_Dgemm(blas, PLAIT_BLAS_OP_N, PLAIT_BLAS_OP_T, SIDE, SIDE, SIDE, pinned, v->g.data, SIDE,
                          v->g.data, SIDE, &half, v->w.data, SIDE));
    RT(plait_rt_EventRecord(event, stream));
    RT(plait_rt_EventSynchronize(event));
    BLAS(plait_blas_Destroy(blas));
    RT(plait_rt_FreeHost(pinned));
    RT(plait_rt_EventDestroy(event));
    RT(plait_rt_StreamDestroy(stream));
}

static void generic_products(visitor *v)
{
    const kit k = open_kit(v);
    SP(plait_sp_SpMV_preprocess(k.handle, TRANSPOSED, &one, k.a, k.x0, &half, k.y0, DOUBLE, 0, k.buffer));
    SP_UPDATE(plait_sp_SpMV(k.handle, TRANSPOSED, &one, k.a, k.x0, &half, k.y0, DOUBLE, 0, k.buffer));
    SP_UPDATE(plait_sp_SpMM(k.handle, PLAIN, PLAIN, &one, k.a, k.x, &half, k.y, DOUBLE, 0, NULL));
    arrays c = new_offsets(v);
    add_entries(v, &c, k.m.entries);
    SP(plait_sp_Csr2cscEx2(k.handle, N, N, c.entries, k.m.values, k.m.offsets, k.m.columns, c.values,
                           c.offsets, c.columns, DOUBLE, PLAIT_SP_ACTION_NUMERIC, PLAIT_SP_INDEX_BASE_ZERO,
                           PLAIT_SP_CSR2CSC_ALG1, k.buffer));
    plait_sp_SpMatDescr_t sampled = describe(v, N, c);
    SP_UPDATE(
        plait_sp_SDDMM(k.handle, PLAIN, TRANSPOSED, &one, k.x, k.x, &half, sampled, DOUBLE, 0, k.buffer));
    SP(plait_sp_DestroySpMat(sampled));
    show(v, &k, N, c);
    close_kit(v, &k);
}

static void generic_solves(visitor *v)
{
    const kit k = open_kit(v);
    plait_sp_SpSVDescr_t sv = NULL;
    plait_sp_SpSMDescr_t sm = NULL;
    SP(plait_sp_SpSM_createDescr(&sm));
    SP(plait_sp_SpSV_createDescr(&sv));
    SP(plait_sp_SpSM_analysis(k.handle, TRANSPOSED, PLAIN, &one, k.a, k.x, k.y, DOUBLE, 0, sm, k.buffer));
    SP(plait_sp_SpSM_solve(k.handle, TRANSPOSED, PLAIN, &one, k.a, k.x, k.y, DOUBLE, 0, sm));
    SP(plait_sp_SpSV_analysis(k.handle, PLAIN, &one, k.a, k.x0, k.y0, DOUBLE, 0, sv, k.buffer));
    SP(plait_sp_SpSV_updateMatrix(k.handle, sv, k.m.values, PLAIT_SP_SPSV_UPDATE_GENERAL));
    SP(plait_sp_SpSV_solve(k.handle, PLAIN, &one, k.a, k.x0, k.y0, DOUBLE, 0, sv));
    SP(plait_sp_SpSM_destroyDescr(sm));
    SP(plait_sp_SpSV_destroyDescr(sv));
    close_kit(v, &k);
}

static void take_size(visitor *v, plait_sp_SpMatDescr_t result, arrays *c)
{
    int64_t rows, cols, entries = 0;
    SP(plait_sp_SpMatGetSize(result, &rows, &cols, &entries));
    add_entries(v, c, entries);
    SP(plait_sp_CsrSetPointers(result, c->offsets, c->columns, c->values));
}

static void generic_results(visitor *v)
{
    const kit k = open_kit(v);
    arrays c = new_offsets(v), d = new_offsets(v);
    plait_sp_SpMatDescr_t product = describe(v, N, c), converted = describe(v, SIDE, d);
    plait_sp_SpGEMMDescr_t info = NULL;
    plait_sp_DnMatDescr_t w = NULL;
    const double zero = 0;
    size_t bytes = 128;
    SP(plait_sp_SpGEMM_createDescr(&info));
    SP(plait_sp_SpGEMM_workEstimation(k.handle, PLAIN, PLAIN, &half, k.a, k.a, &zero, product, DOUBLE, 0,
                                      info, &bytes, k.buffer));
    SP(plait_sp_SpGEMM_compute(k.handle, PLAIN, PLAIN, &half, k.a, k.a, &zero, product, DOUBLE, 0, info,
                               &bytes, k.buffer));
    take_size(v, product, &c);
    SP(plait_sp_SpGEMM_copy(k.handle, PLAIN, PLAIN, &half, k.a, k.a, &zero, product, DOUBLE, 0, info));
    SP(plait_sp_SpGEMM_destroyDescr(info));

    SP(plait_sp_CreateDnMat(&w, SIDE, SIDE, SIDE, v->w.data, DOUBLE, PLAIT_SP_ORDER_COL));
    SP(plait_sp_DenseToSparse_analysis(k.handle, w, converted, 0, k.buffer));
    take_size(v, converted, &d);
    SP(plait_sp_DenseToSparse_convert(k.handle, w, converted, 0, k.buffer));
    SP(plait_sp_SparseToDense(k.handle, converted, w, 0, k.buffer));
    SP(plait_sp_DestroyDnMat(w));
    SP(plait_sp_DestroySpMat(product));
    SP(plait_sp_DestroySpMat(converted));
    show(v, &k, N, c);
    show(v, &k, SIDE, d);
    close_kit(v, &k);
}

#define PATTERN(m) k.descr, (m).entries, (m).offsets, (m).columns
#define MATRIX(m) k.descr, (m).entries, (m).values, (m).offsets, (m).columns

static void older_calls(visitor *v)
{
    const kit k = open_kit(v);
    arrays c = new_offsets(v);
    plait_sp_csrgemm2Info_t product = NULL;
    plait_sp_csrilu02Info_t factor = NULL;
    plait_sp_csrsv2Info_t solve = NULL;
    int entries = 0, pivot;
    size_t bytes;
    SP(plait_sp_CreateCsrgemm2Info(&product));
    SP(plait_sp_CreateCsrilu02Info(&factor));
    SP(plait_sp_CreateCsrsv2Info(&solve));
    SP(plait_sp_Dcsrgemm2_bufferSizeExt(k.handle, N, N, N, &half, PATTERN(k.m), PATTERN(k.m), &one,
                                        PATTERN(k.m), product, &bytes));
    SP(plait_sp_Xcsrgemm2Nnz(k.handle, N, N, N, PATTERN(k.m), PATTERN(k.m), PATTERN(k.m), k.descr, c.offsets,
                             &entries, product, k.buffer));
    add_entries(v, &c, entries);
    SP(plait_sp_Dcsrgemm2(k.handle, N, N, N, &half, MATRIX(k.m), MATRIX(k.m), &one, MATRIX(k.m), k.descr,
                          c.values, c.offsets, c.columns, product, k.buffer));
    SP(plait_sp_Dcsrilu02_analysis(k.handle, N, c.entries, k.descr, c.values, c.offsets, c.columns, factor, 0,
                                   k.buffer));
    SP_UPDATE(plait_sp_Dcsrilu02(k.handle, N, c.entries, k.descr, c.values, c.offsets, c.columns, factor, 0,
                                 k.buffer));
    SP(plait_sp_Xcsrilu02_zeroPivot(k.handle, factor, &pivot));
    SP(plait_sp_Dcsrsv2_analysis(k.handle, PLAIN, N, c.entries, k.descr, c.values, c.offsets, c.columns,
                                 solve, 0, k.buffer));
    SP(plait_sp_Dcsrsv2_solve(k.handle, PLAIN, N, c.entries, &one, k.descr, c.values, c.offsets, c.columns,
                              solve, v->x.data, v->y.data, 0, k.buffer));
    SP(plait_sp_Xcsrsv2_zeroPivot(k.handle, solve, &pivot));
    SP(plait_sp_DestroyCsrgemm2Info(product));
    SP(plait_sp_DestroyCsrilu02Info(factor));
    SP(plait_sp_DestroyCsrsv2Info(solve));
    show(v, &k, N, c);
    close_kit(v, &k);
}

const stop stops[] = {PLAIN_STOP(runtime_and_blas), PLAIN_STOP(generic_products), PLAIN_STOP(generic_solves),
                      PLAIN_STOP(generic_results),  PLAIN_STOP(older_calls),      {0}};
