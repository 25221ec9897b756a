/* Descriptors of sparse matrices. They only hold arguments: a Plait matrix is made when a call needs one. */
#include "helper.h"

typedef plait_sp_IndexType_t index_kind;

static plait_type integer_type(index_kind type)
{
    return type == PLAIT_SP_INDEX_32I   ? PLAIT_INT32
           : type == PLAIT_SP_INDEX_64I ? PLAIT_INT64
                                        : PLAIT_NO_TYPE;
}

static index_kind kind_of(plait_type type)
{
    return type == PLAIT_INT64 ? PLAIT_SP_INDEX_64I : PLAIT_SP_INDEX_32I;
}

static sp_status describe(const sparse_descr **a, plait_storage s, plait_sp_IndexBase_t base,
                          plait_rt_DataType type)
{
    REQUIRE(a && s.rows >= 0 && s.cols >= 0 && s.entries >= 0 && base <= PLAIT_SP_INDEX_BASE_ONE);
    if (!s.offset_type || !s.index_type)
        return refuse(NOT_SUPPORTED, "indices must have 32 or 64 bits");
    sparse_descr *made = calloc(1, sizeof *made);
    if (!made)
        return refuse(ALLOC_FAILED, "out of memory for a descriptor");
    s.value_type = type_from_cuda(type);
    s.base = (int32_t)base;
    s.flags |= PLAIT_TRUSTED;
    *made = (sparse_descr){.storage = s, .type = type};
    *a = made;
    return SP_OK;
}

sp_status plait_sp_CreateConstCsr(const sparse_descr **a, int64_t rows, int64_t cols, int64_t entries,
                                  const void *offsets, const void *indices, const void *values,
                                  index_kind offset_type, index_kind index_type, plait_sp_IndexBase_t base,
                                  plait_rt_DataType type)
{
    return describe(a,
                    plait_compressed(PLAIT_FORMAT_CSR, rows, cols, entries, 1, offsets,
                                     integer_type(offset_type), indices, integer_type(index_type), values,
                                     PLAIT_NO_TYPE),
                    base, type);
}

sp_status plait_sp_CreateCsr(sparse_descr **a, int64_t rows, int64_t cols, int64_t entries, void *offsets,
                             void *indices, void *values, index_kind offset_type, index_kind index_type,
                             plait_sp_IndexBase_t base, plait_rt_DataType type)
{
    return plait_sp_CreateConstCsr((const sparse_descr **)a, rows, cols, entries, offsets, indices, values,
                                   offset_type, index_type, base, type);
}

sp_status plait_sp_CreateConstCsc(const sparse_descr **a, int64_t rows, int64_t cols, int64_t entries,
                                  const void *offsets, const void *indices, const void *values,
                                  index_kind offset_type, index_kind index_type, plait_sp_IndexBase_t base,
                                  plait_rt_DataType type)
{
    return describe(a,
                    plait_compressed(PLAIT_FORMAT_CSC, rows, cols, entries, 1, offsets,
                                     integer_type(offset_type), indices, integer_type(index_type), values,
                                     PLAIT_NO_TYPE),
                    base, type);
}

sp_status plait_sp_CreateCsc(sparse_descr **a, int64_t rows, int64_t cols, int64_t entries, void *offsets,
                             void *indices, void *values, index_kind offset_type, index_kind index_type,
                             plait_sp_IndexBase_t base, plait_rt_DataType type)
{
    return plait_sp_CreateConstCsc((const sparse_descr **)a, rows, cols, entries, offsets, indices, values,
                                   offset_type, index_type, base, type);
}

sp_status plait_sp_CreateConstCoo(const sparse_descr **a, int64_t rows, int64_t cols, int64_t entries,
                                  const void *row_indices, const void *col_indices, const void *values,
                                  index_kind index_type, plait_sp_IndexBase_t base, plait_rt_DataType type)
{
    return describe(a,
                    plait_coordinates(rows, cols, entries, row_indices, col_indices, integer_type(index_type),
                                      values, PLAIT_NO_TYPE),
                    base, type);
}

sp_status plait_sp_CreateCoo(sparse_descr **a, int64_t rows, int64_t cols, int64_t entries, void *row_indices,
                             void *col_indices, void *values, index_kind index_type,
                             plait_sp_IndexBase_t base, plait_rt_DataType type)
{
    return plait_sp_CreateConstCoo((const sparse_descr **)a, rows, cols, entries, row_indices, col_indices,
                                   values, index_type, base, type);
}

sp_status plait_sp_CreateConstBsr(const sparse_descr **a, int64_t block_rows, int64_t block_cols,
                                  int64_t blocks, int64_t height, int64_t width, const void *offsets,
                                  const void *indices, const void *values, index_kind offset_type,
                                  index_kind index_type, plait_sp_IndexBase_t base, plait_rt_DataType type,
                                  plait_sp_Order_t order)
{
    int64_t rows, cols;
    REQUIRE(height > 0 && width > 0 && (order == PLAIT_SP_ORDER_ROW || order == PLAIT_SP_ORDER_COL));
    REQUIRE(!__builtin_mul_overflow(block_rows, height, &rows) &&
            !__builtin_mul_overflow(block_cols, width, &cols));
    if (height != width)
        return refuse(NOT_SUPPORTED, "blocks must be square");
    plait_storage s =
        plait_compressed(PLAIT_FORMAT_BSR, rows, cols, blocks, height, offsets, integer_type(offset_type),
                         indices, integer_type(index_type), values, PLAIT_NO_TYPE);
    s.flags = order == PLAIT_SP_ORDER_COL ? PLAIT_BLOCKS_BY_COLUMN : 0;
    return describe(a, s, base, type);
}

sp_status plait_sp_CreateBsr(sparse_descr **a, int64_t block_rows, int64_t block_cols, int64_t blocks,
                             int64_t height, int64_t width, void *offsets, void *indices, void *values,
                             index_kind offset_type, index_kind index_type, plait_sp_IndexBase_t base,
                             plait_rt_DataType type, plait_sp_Order_t order)
{
    return plait_sp_CreateConstBsr((const sparse_descr **)a, block_rows, block_cols, blocks, height, width,
                                   offsets, indices, values, offset_type, index_type, base, type, order);
}

sp_status plait_sp_DestroySpMat(const sparse_descr *a)
{
    if (a)
        plait_sparse_destroy(a->preprocessed);
    free((void *)a);
    return SP_OK;
}

/* The places of the two index arrays, in the order of the format's arguments. */
static void **first_array(const plait_storage *s)
{
    return (void **)(s->format == PLAIT_FORMAT_COO ? &s->row_indices : &s->offsets);
}

static void **second_array(const plait_storage *s)
{
    return (void **)(s->format == PLAIT_FORMAT_CSC ? &s->row_indices : &s->col_indices);
}

static sp_status get_all(const sparse_descr *a, plait_format format, int64_t *rows, int64_t *cols,
                         int64_t *entries, const void **first, const void **second, const void **values,
                         index_kind *offset_type, index_kind *index_type, plait_sp_IndexBase_t *base,
                         plait_rt_DataType *type)
{
    REQUIRE(a && a->storage.format == format && first && second && offset_type && index_type && type);
    SP_TRY(plait_sp_SpMatGetSize(a, rows, cols, entries));
    SP_TRY(plait_sp_SpMatGetIndexBase(a, base));
    *first = *first_array(&a->storage);
    *second = *second_array(&a->storage);
    *offset_type = kind_of(a->storage.offset_type);
    *index_type = kind_of(a->storage.index_type);
    *type = a->type;
    return plait_sp_ConstSpMatGetValues(a, values);
}

sp_status plait_sp_ConstCsrGet(const sparse_descr *a, int64_t *rows, int64_t *cols, int64_t *entries,
                               const void **offsets, const void **indices, const void **values,
                               index_kind *offset_type, index_kind *index_type, plait_sp_IndexBase_t *base,
                               plait_rt_DataType *type)
{
    return get_all(a, PLAIT_FORMAT_CSR, rows, cols, entries, offsets, indices, values, offset_type,
                   index_type, base, type);
}

sp_status plait_sp_CsrGet(sparse_descr *a, int64_t *rows, int64_t *cols, int64_t *entries, void **offsets,
                          void **indices, void **values, index_kind *offset_type, index_kind *index_type,
                          plait_sp_IndexBase_t *base, plait_rt_DataType *type)
{
    return plait_sp_ConstCsrGet(a, rows, cols, entries, (const void **)offsets, (const void **)indices,
                                (const void **)values, offset_type, index_type, base, type);
}

sp_status plait_sp_ConstCscGet(const sparse_descr *a, int64_t *rows, int64_t *cols, int64_t *entries,
                               const void **offsets, const void **indices, const void **values,
                               index_kind *offset_type, index_kind *index_type, plait_sp_IndexBase_t *base,
                               plait_rt_DataType *type)
{
    return get_all(a, PLAIT_FORMAT_CSC, rows, cols, entries, offsets, indices, values, offset_type,
                   index_type, base, type);
}

sp_status plait_sp_CscGet(sparse_descr *a, int64_t *rows, int64_t *cols, int64_t *entries, void **offsets,
                          void **indices, void **values, index_kind *offset_type, index_kind *index_type,
                          plait_sp_IndexBase_t *base, plait_rt_DataType *type)
{
    return plait_sp_ConstCscGet(a, rows, cols, entries, (const void **)offsets, (const void **)indices,
                                (const void **)values, offset_type, index_type, base, type);
}

sp_status plait_sp_ConstCooGet(const sparse_descr *a, int64_t *rows, int64_t *cols, int64_t *entries,
                               const void **row_indices, const void **col_indices, const void **values,
                               index_kind *index_type, plait_sp_IndexBase_t *base, plait_rt_DataType *type)
{
    return get_all(a, PLAIT_FORMAT_COO, rows, cols, entries, row_indices, col_indices, values, index_type,
                   index_type, base, type);
}

sp_status plait_sp_CooGet(sparse_descr *a, int64_t *rows, int64_t *cols, int64_t *entries, void **row_indices,
                          void **col_indices, void **values, index_kind *index_type,
                          plait_sp_IndexBase_t *base, plait_rt_DataType *type)
{
    return plait_sp_ConstCooGet(a, rows, cols, entries, (const void **)row_indices,
                                (const void **)col_indices, (const void **)values, index_type, base, type);
}

sp_status plait_sp_ConstSpMatGetValues(const sparse_descr *a, const void **values)
{
    REQUIRE(a && values);
    *values = a->storage.values;
    return SP_OK;
}

sp_status plait_sp_SpMatGetValues(sparse_descr *a, void **values)
{
    return plait_sp_ConstSpMatGetValues(a, (const void **)values);
}

sp_status plait_sp_SpMatGetSize(const sparse_descr *a, int64_t *rows, int64_t *cols, int64_t *entries)
{
    REQUIRE(a && rows && cols && entries);
    const plait_storage *s = &a->storage;
    *rows = s->rows;
    *cols = s->cols;
    *entries = s->entries * s->block * s->block;
    return SP_OK;
}

sp_status plait_sp_SpMatGetFormat(const sparse_descr *a, plait_sp_Format_t *format)
{
    static const plait_sp_Format_t formats[] = {[PLAIT_FORMAT_CSR] = PLAIT_SP_FORMAT_CSR,
                                                [PLAIT_FORMAT_CSC] = PLAIT_SP_FORMAT_CSC,
                                                [PLAIT_FORMAT_COO] = PLAIT_SP_FORMAT_COO,
                                                [PLAIT_FORMAT_BSR] = PLAIT_SP_FORMAT_BSR};
    REQUIRE(a && format);
    *format = formats[a->storage.format];
    return SP_OK;
}

sp_status plait_sp_SpMatGetIndexBase(const sparse_descr *a, plait_sp_IndexBase_t *base)
{
    REQUIRE(a && base);
    *base = (plait_sp_IndexBase_t)a->storage.base;
    return SP_OK;
}

sp_status plait_sp_SpMatSetValues(sparse_descr *a, void *values)
{
    REQUIRE(a);
    a->storage.values = values;
    return SP_OK;
}

static sp_status set_pointers(sparse_descr *a, plait_format format, void *first, void *second, void *values)
{
    REQUIRE(a && a->storage.format == format);
    plait_sparse_destroy(a->preprocessed);
    a->preprocessed = NULL;
    a->buffer_count = 0;
    *first_array(&a->storage) = first;
    *second_array(&a->storage) = second;
    a->storage.values = values;
    return SP_OK;
}

sp_status plait_sp_CsrSetPointers(sparse_descr *a, void *offsets, void *indices, void *values)
{
    return set_pointers(a, PLAIT_FORMAT_CSR, offsets, indices, values);
}

sp_status plait_sp_CscSetPointers(sparse_descr *a, void *offsets, void *indices, void *values)
{
    return set_pointers(a, PLAIT_FORMAT_CSC, offsets, indices, values);
}

sp_status plait_sp_CooSetPointers(sparse_descr *a, void *row_indices, void *col_indices, void *values)
{
    return set_pointers(a, PLAIT_FORMAT_COO, row_indices, col_indices, values);
}

sp_status plait_sp_SpMatGetAttribute(const sparse_descr *a, plait_sp_SpMatAttribute_t attribute, void *data,
                                     size_t bytes)
{
    REQUIRE(a && data && attribute <= PLAIT_SP_SPMAT_DIAG_TYPE && bytes == sizeof a->fill);
    memcpy(data, attribute == PLAIT_SP_SPMAT_FILL_MODE ? (const void *)&a->fill : &a->diag, bytes);
    return SP_OK;
}

sp_status plait_sp_SpMatSetAttribute(sparse_descr *a, plait_sp_SpMatAttribute_t attribute, void *data,
                                     size_t bytes)
{
    REQUIRE(a && data && attribute <= PLAIT_SP_SPMAT_DIAG_TYPE && bytes == sizeof a->fill);
    REQUIRE(*(const unsigned *)data <= 1);
    memcpy(attribute == PLAIT_SP_SPMAT_FILL_MODE ? (void *)&a->fill : &a->diag, data, bytes);
    return SP_OK;
}
