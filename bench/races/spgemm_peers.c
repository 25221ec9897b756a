/* Sparse products and sums by MKL and cuSPARSE. */
#include "removed.h"
#include "spgemm.h"

enum { MKL_FULL_PRODUCT = 90, MKL_FINISH_PRODUCT = 92, CUSPARSE_ANY_ORDER = 2 };

/* ---- MKL ---- */

static void mkl_export(bench *b, void *c, plait_storage *s)
{
    int64_t base, rows, cols;
    void *ends;
    PEER(b, "mkl_sparse_?_export_csr", c, &base, &rows, &cols, &s->offsets, &ends, &s->col_indices,
         &s->values);
}

void mkl_sparse_laps(bench *b, problem *p, bool values_only, bool sorts)
{
    void *x = mkl_handle(b, p->left->storage), *y = mkl_handle(b, p->right->storage), *c = NULL;
    const int plain = mkl_operation(0);
    const mkl_descr general = mkl_description(0);
    p->may_be_unsorted = !sorts && !p->is_sum;
    if (values_only)
        PEER(b, "mkl_sparse_sp2m", plain, general, x, plain, general, y, MKL_FULL_PRODUCT, &c);
    while (lap(b)) {
        if (c && !values_only)
            PEER(b, "mkl_sparse_destroy", c);
        if (values_only)
            PEER(b, "mkl_sparse_sp2m", plain, general, x, plain, general, y, MKL_FINISH_PRODUCT, &c);
        else if (p->is_sum)
            TYPED(b, PEER(b, "mkl_sparse_?_add", plain, x, (scalar)1, y, &c));
        else
            PEER(b, "mkl_sparse_spmm", plain, x, y, &c);
        if (sorts)
            PEER(b, "mkl_sparse_order", c);
        mkl_export(b, c, &p->result);
    }
}

/* ---- cuSPARSE ---- */

typedef struct cusparse_product {
    void *x, *y, *c, *plan, *buffers[5];
    size_t sizes[5];
    int algorithm;
} cusparse_product;

static void allocate_result(bench *b, problem *p)
{
    const int64_t width = b->wide ? 8 : 4, value_size = (int64_t)plait_type_size(b->type);
    p->result = p->left->storage;
    p->result.cols = p->right->cols;
    p->result.offsets = device_memory(b, p->left->rows + 1, width);
    p->result.col_indices = device_memory(b, p->entries, width);
    p->result.values = device_memory(b, p->entries, value_size);
    ok(b, plait_memset(b->q, p->result.values, 0, p->entries * value_size));
}

static cusparse_product cusparse_operands(bench *b, problem *p, int algorithm)
{
    allocate_result(b, p);
    plait_storage empty = p->result;
    empty.entries = 0;
    empty.col_indices = empty.values = NULL;
    return (cusparse_product){cusparse_sparse(b, p->left->storage, 0),
                              cusparse_sparse(b, p->right->storage, 0), cusparse_sparse(b, empty, 0),
                              .algorithm = algorithm};
}

#define NUMERIC(b, s)                                                                                     \
    (b)->handle, 0, 0, (b)->one, (s)->x, (s)->y, (b)->zero, (s)->c, cuda_type((b)->type), (s)->algorithm, \
        (s)->plan
#define SYMBOLIC(b, s) (b)->handle, 0, 0, (s)->x, (s)->y, (s)->c, (s)->algorithm, (s)->plan

/* Made on first use, at the size last asked for. */
static void *buffer(bench *b, cusparse_product *s, int which)
{
    if (!s->buffers[which])
        s->buffers[which] = work_buffer(b, s->sizes[which]);
    return s->buffers[which];
}

static bool set_pointers(bench *b, const cusparse_product *s, const plait_storage *c)
{
    return PEER(b, "cusparseCsrSetPointers", s->c, c->offsets, c->col_indices, c->values);
}

void cusparse_whole(bench *b, problem *p)
{
    cusparse_product product = cusparse_operands(b, p, 0), *s = &product;
    void *none = NULL;
    while (lap(b) && PEER(b, "cusparseSpGEMM_createDescr", &s->plan)) {
        (void)(PEER(b, "cusparseSpGEMM_workEstimation", NUMERIC(b, s), &s->sizes[0], none) &&
               PEER(b, "cusparseSpGEMM_workEstimation", NUMERIC(b, s), &s->sizes[0], buffer(b, s, 0)) &&
               PEER(b, "cusparseSpGEMM_compute", NUMERIC(b, s), &s->sizes[1], none) &&
               PEER(b, "cusparseSpGEMM_compute", NUMERIC(b, s), &s->sizes[1], buffer(b, s, 1)) &&
               set_pointers(b, s, &p->result) && PEER(b, "cusparseSpGEMM_copy", NUMERIC(b, s)));
        PEER(b, "cusparseSpGEMM_destroyDescr", s->plan);
    }
}

void cusparse_values(bench *b, problem *p, bool in_any_order)
{
    cusparse_product product = cusparse_operands(b, p, in_any_order ? CUSPARSE_ANY_ORDER : 0), *s = &product;
    size_t *sizes = s->sizes;
    void *none = NULL;
    if (!PEER(b, "cusparseSpGEMM_createDescr", &s->plan))
        return;
    defer_peer(b, "cusparseSpGEMM_destroyDescr", s->plan);
    (void)(PEER(b, "cusparseSpGEMMreuse_workEstimation", SYMBOLIC(b, s), &sizes[0], none) &&
           PEER(b, "cusparseSpGEMMreuse_workEstimation", SYMBOLIC(b, s), &sizes[0], buffer(b, s, 0)) &&
           PEER(b, "cusparseSpGEMMreuse_nnz", SYMBOLIC(b, s), &sizes[1], none, &sizes[2], none, &sizes[3],
                none) &&
           PEER(b, "cusparseSpGEMMreuse_nnz", SYMBOLIC(b, s), &sizes[1], buffer(b, s, 1), &sizes[2],
                buffer(b, s, 2), &sizes[3], buffer(b, s, 3)) &&
           set_pointers(b, s, &p->result) &&
           PEER(b, "cusparseSpGEMMreuse_copy", SYMBOLIC(b, s), &sizes[4], none) &&
           PEER(b, "cusparseSpGEMMreuse_copy", SYMBOLIC(b, s), &sizes[4], buffer(b, s, 4)));
    while (lap(b))
        PEER(b, "cusparseSpGEMMreuse_compute", NUMERIC(b, s));
}

#define PATTERN(general, m) general, (m)->entries, (m)->offsets, (m)->col_indices
#define VALUED(general, m) general, (m)->entries, (m)->values, (m)->offsets, (m)->col_indices
#define ADDEND(b, general, m) (b)->one, VALUED(general, m)

void removed_csrgemm(bench *b, problem *p)
{
    allocate_result(b, p);
    const plait_storage *x = &p->left->storage, *y = &p->right->storage, *c = &p->result;
    void *general = cusparse_description(b, 0);
    int entries;
    while (lap(b)) {
        PEER(b, "cusparseXcsrgemmNnz", b->handle, 0, 0, x->rows, y->cols, x->cols, PATTERN(general, x),
             PATTERN(general, y), general, c->offsets, &entries);
        PEER(b, "cusparse?csrgemm", b->handle, 0, 0, x->rows, y->cols, x->cols, VALUED(general, x),
             VALUED(general, y), general, c->values, c->offsets, c->col_indices);
    }
}

void cusparse_sum(bench *b, problem *p)
{
    allocate_result(b, p);
    const plait_storage *x = &p->left->storage, *y = &p->right->storage, *c = &p->result;
    void *general = cusparse_description(b, 0);
    size_t bytes = 0;
    int entries;
    PEER(b, "cusparse{S,D,C,Z}csrgeam2_bufferSizeExt", b->handle, x->rows, x->cols, ADDEND(b, general, x),
         ADDEND(b, general, y), general, c->values, c->offsets, c->col_indices, &bytes);
    void *work = work_buffer(b, bytes);
    while (lap(b)) {
        PEER(b, "cusparseXcsrgeam2Nnz", b->handle, x->rows, x->cols, PATTERN(general, x), PATTERN(general, y),
             general, c->offsets, &entries, work);
        PEER(b, "cusparse{S,D,C,Z}csrgeam2", b->handle, x->rows, x->cols, ADDEND(b, general, x),
             ADDEND(b, general, y), general, c->values, c->offsets, c->col_indices, work);
    }
}
