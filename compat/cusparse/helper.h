/* What the files of libplait_cusparse share. It is compiled under the names of plait_migrated.h. */
#ifndef CUSPARSE_HELPER_H
#define CUSPARSE_HELPER_H

#include <plait.h>

#include "include/plait_migrated.h"

typedef plait_sp_Status_t sp_status;

#define SP_OK PLAIT_SP_STATUS_SUCCESS
#define SP_TRY(call)                   \
    do {                               \
        const sp_status try_ = (call); \
        if (try_ != SP_OK)             \
            return try_;               \
    } while (0)

/* Defines a call as another name for one in the same file. */
#define SAME_AS(name) __attribute__((alias("plait_sp_" #name)))

/* Plait keeps its own workspace. A size of 0 would give the caller a null buffer, which asks for the size
 * again. */
enum { TOKEN_BYTES = 128 };

/* A growing array on the device. */
typedef struct device_array {
    void *memory;
    size_t bytes;
} device_array;

/* A handle of cuSPARSE or of cuBLAS. */
typedef struct plait_sp_context {
    plait_queue *q;
    bool on_cuda_streams; /* A recompiled program's. A migrated one's streams all share one order. */
    bool scalars_on_device;
    plait_rt_Stream_t stream;
    plait_blas_Math_t math; /* Only remembered. */
    device_array spare;     /* Within one call. */
    plait_storage counted;  /* The latest result of an older sum or product: a guess, never a fact. */
} context;

/* Laid out as cuSPARSE's own, since programs also hand it to cuSOLVER. */
typedef struct plait_sp_descr {
    plait_sp_MatrixType_t type;
    plait_sp_FillMode_t fill;
    plait_sp_DiagType_t diag;
    plait_sp_IndexBase_t base;
} descr;

typedef struct plait_sp_dense {
    plait_view view;
    int64_t ld;
    plait_sp_Order_t order;
    plait_rt_DataType type;
} dense_descr;

enum { REMEMBERED_BUFFERS = 4 };

typedef struct plait_sp_sparse {
    plait_storage storage;
    plait_rt_DataType type;
    plait_sp_FillMode_t fill;
    plait_sp_DiagType_t diag;
    /* Only a preprocessing call promises that the structure stays, and only to calls that pass its buffer. */
    plait_sparse *preprocessed;
    const void *buffers[REMEMBERED_BUFFERS];
    unsigned buffer_count;
} sparse_descr;

/* Every kind of info and analysis descriptor. */
typedef struct plait_sp_info {
    const char *cuda_device;      /* Its handle's, or null in a migrated program. */
    plait_queue *q;               /* Made when needed, for calls without a handle. */
    plait_sparse *matrix;         /* The analysed one, or SpGEMM's product. */
    uint32_t flags;               /* The view last analysed or solved with. */
    bool has_numbers;             /* A solve or factorization has run since the analysis. */
    bool factored;                /* Then `array` holds the row of its breakdown. */
    bool has_product, has_addend; /* csrgemm2's terms. */
    plait_pivoting pivoting;
    device_array array;           /* A solve's updated values. */
    plait_sparse_view factors[3]; /* SpGEMM's, with no addend, */
    plait_storage described[2];   /* and what they were made from. */
    plait_sp_Operation_t operations[2];
} analysis_info;

/* ---- context.c ---- */

/* Under PLAIT_CHECK=1, prints why a call is refused. */
void explain(const char *cause);
#define refuse(status, cause) (explain(cause), PLAIT_SP_STATUS_##status)
#define REQUIRE(condition) \
    SP_TRY((condition) ? SP_OK : refuse(INVALID_VALUE, "this does not hold: " #condition))
#define REQUIRE_HANDLE(handle) SP_TRY((handle) ? SP_OK : refuse(NOT_INITIALIZED, "the handle is null"))

sp_status translate(plait_status status);
sp_status reserve(plait_queue *q, device_array *b, size_t bytes);
sp_status give_size(const context *handle, size_t *bytes);
/* Stores a result where the pointer mode says. */
sp_status give_int(context *handle, int *place, int value);
/* Notes the handle's device, on which open_info_queue makes the info's queue. */
void settle_info(const context *handle, analysis_info *info);
sp_status open_info_queue(analysis_info *info);
/* The info's array, of at least this size. */
sp_status reserve_in_info(const context *handle, analysis_info *info, size_t bytes);

static inline plait_scalar moded_scalar(const context *handle, const void *place, plait_type type)
{
    return plait_place(place, type, handle->scalars_on_device ? PLAIT_ON_DEVICE : PLAIT_ON_HOST);
}

/* ---- blas.c ---- */

typedef plait_blas_Status_t blas_status;
blas_status as_blas(sp_status status);

/* ---- runtime.c ---- */

/* A new queue on the default stream of the migrated program's device. */
plait_status join_default_stream(plait_queue **q);

/* ---- operand.c ---- */

/* PLAIT_NO_TYPE if Plait has no such type. */
plait_type type_from_cuda(plait_rt_DataType type);
sp_status flags_of_operation(plait_sp_Operation_t op, uint32_t *flags);
uint32_t triangle_of(plait_sp_FillMode_t fill, plait_sp_DiagType_t diag);

/* One matrix of the older calls. */
typedef struct csr_arguments {
    const descr *descr;
    int rows, cols, entries;
    plait_type type;
    const void *values;
    const int *offsets, *columns;
} csr_arguments;

#define CSR(a, rows, cols, type)                                                       \
    (csr_arguments)                                                                    \
    {                                                                                  \
        a##_descr, rows, cols, a##_entries, type, a##_values, a##_offsets, a##_columns \
    }
#define PATTERN(a, rows, cols)                                                          \
    (csr_arguments)                                                                     \
    {                                                                                   \
        a##_descr, rows, cols, a##_entries, PLAIT_FLOAT, NULL, a##_offsets, a##_columns \
    }

sp_status storage_of(csr_arguments a, plait_storage *s);
/* Sets a CSR matrix's entries from its offsets: cuSPARSE forgives a wrong count, and programs give one. It
 * waits. */
sp_status count_entries(context *handle, plait_storage *s);
/* A handle on checked arrays, whose count of entries may be wrong. It waits. */
sp_status open_validated(context *handle, plait_storage s, plait_sparse **a);
/* A column-major matrix that is rows x cols once `op` is applied, and that view of it. */
sp_status column_major(plait_type type, const void *data, plait_sp_Operation_t op, int rows, int cols, int ld,
                       plait_view *view);

/* ---- multiply.c ---- */

typedef struct product {
    plait_storage a;
    uint32_t flags;
    const void *alpha, *beta;
    plait_view x, y;
    /* Otherwise it may take the methods that need no analysis. Like cuSPARSE's, those repeat their bits only
     * for plain CSR. */
    bool repeats;
} product;

/* With no analysis, since the caller may change any array between calls. */
sp_status multiply(context *handle, product p);
sp_status legacy_product(context *handle, plait_sp_Operation_t op, csr_arguments a, product p);

/* ---- solve.c ---- */

sp_status legacy_analysis(context *handle, plait_sp_Operation_t op, csr_arguments a, analysis_info *info,
                          int sides);
/* These take a's count of entries from the analysis. */
sp_status legacy_solve(context *handle, plait_sp_Operation_t op, csr_arguments a, analysis_info *info,
                       const void *alpha, plait_view b, plait_view x);
sp_status factor_analysis(context *handle, csr_arguments a, analysis_info *info);
sp_status legacy_factor(context *handle, csr_arguments a, analysis_info *info, bool cholesky);
sp_status set_boost(context *handle, analysis_info *info, const double *tolerance, plait_scalar boost);

/* ---- algebra.c ---- */

/* alpha op(a) op(b) + beta d, where a matrix with no type is absent. */
typedef struct legacy_terms {
    const void *alpha, *beta; /* Null is one. */
    plait_sp_Operation_t op_a, op_b;
    csr_arguments a, b, d;
} legacy_terms;

void forget_factors(analysis_info *info);
sp_status legacy_fill(context *handle, legacy_terms t, csr_arguments c);
sp_status legacy_transpose(context *handle, csr_arguments a, plait_sp_IndexBase_t base,
                           plait_sp_Action_t action, void *values, int *offsets, int *rows);

/* The stored shape of a matrix that is rows x cols after `op`. */
#define ROWS_BEFORE(op, rows, cols) ((op) == PLAIT_SP_OPERATION_NON_TRANSPOSE ? (rows) : (cols))
#define COLS_BEFORE(op, rows, cols) ROWS_BEFORE(op, cols, rows)

#endif
