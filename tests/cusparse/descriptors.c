/* Handles and descriptors, which never look at the arrays that they are given. */
#include "fixtures.h"

#define BASE PLAIT_SP_INDEX_BASE_ONE
#define TYPE PLAIT_RT_C_32F
#define NARROW PLAIT_SP_INDEX_32I
#define WIDE PLAIT_SP_INDEX_64I

static char arrays[3];

/* Where the getters write. A pointer has two names, for the plain getters and the const ones. */
typedef struct answers {
    int64_t rows, cols, entries;
    union {
        void *plain[3];
        const void *constant[3];
    };
    plait_sp_IndexType_t offset_type, index_type;
    plait_sp_IndexBase_t base;
    plait_rt_DataType type;
} answers;

#define SIZES &got.rows, &got.cols, &got.entries
#define ALL(pointers) &got.pointers[0], &got.pointers[1], &got.pointers[2]
#define KINDS &got.index_type, &got.base, &got.type

static void check_sparse(plait_sp_ConstSpMatDescr_t a, plait_sp_Format_t format, bool constant)
{
    plait_sp_SpMatDescr_t b = (plait_sp_SpMatDescr_t)a;
    answers got = {.offset_type = WIDE};
    if (format == PLAIT_SP_FORMAT_CSR)
        assert_fine(constant ? plait_sp_ConstCsrGet(a, SIZES, ALL(constant), &got.offset_type, KINDS)
                             : plait_sp_CsrGet(b, SIZES, ALL(plain), &got.offset_type, KINDS));
    else if (format == PLAIT_SP_FORMAT_CSC)
        assert_fine(constant ? plait_sp_ConstCscGet(a, SIZES, ALL(constant), &got.offset_type, KINDS)
                             : plait_sp_CscGet(b, SIZES, ALL(plain), &got.offset_type, KINDS));
    else
        assert_fine(constant ? plait_sp_ConstCooGet(a, SIZES, ALL(constant), KINDS)
                             : plait_sp_CooGet(b, SIZES, ALL(plain), KINDS));
    assert_true(got.rows == 4 && got.cols == 6 && got.entries == 5 && got.offset_type == WIDE &&
                got.index_type == NARROW && got.base == BASE && got.type == TYPE);
    assert_true(got.plain[0] == &arrays[0] && got.plain[1] == &arrays[1] && got.plain[2] == &arrays[2]);

    plait_sp_Format_t found;
    got = (answers){0};
    assert_true(!plait_sp_SpMatGetFormat(a, &found) && found == format &&
                !plait_sp_SpMatGetIndexBase(a, &got.base) && got.base == BASE);
    assert_fine(constant ? plait_sp_ConstSpMatGetValues(a, got.constant)
                         : plait_sp_SpMatGetValues(b, got.plain));
    assert_ptr_equal(got.plain[0], &arrays[2]);
}

static void check_dense(void)
{
    plait_sp_ConstDnMatDescr_t m;
    plait_sp_ConstDnVecDescr_t v;
    plait_sp_Order_t order;
    answers got;
    assert_fine(plait_sp_CreateConstDnMat(&m, 4, 6, 7, arrays, TYPE, PLAIT_SP_ORDER_ROW) ||
                plait_sp_CreateConstDnVec(&v, 9, arrays, TYPE));
    plait_sp_DnMatDescr_t matrix = (plait_sp_DnMatDescr_t)m;
    plait_sp_DnVecDescr_t vector = (plait_sp_DnVecDescr_t)v;
    assert_fine(plait_sp_DnMatSetValues(matrix, &arrays[1]) || plait_sp_DnVecSetValues(vector, &arrays[2]));
    for (int constant = 0; constant < 2; constant++) {
        got = (answers){0};
        assert_fine(constant ? plait_sp_ConstDnMatGet(m, SIZES, got.constant, &got.type, &order) ||
                                   plait_sp_ConstDnMatGetValues(m, got.constant + 1)
                             : plait_sp_DnMatGet(matrix, SIZES, got.plain, &got.type, &order) ||
                                   plait_sp_DnMatGetValues(matrix, got.plain + 1));
        assert_true(got.rows == 4 && got.cols == 6 && got.entries == 7 && got.type == TYPE &&
                    order == PLAIT_SP_ORDER_ROW && got.plain[0] == &arrays[1] && got.plain[1] == &arrays[1]);
        assert_fine(constant ? plait_sp_ConstDnVecGet(v, &got.rows, got.constant, &got.type) ||
                                   plait_sp_ConstDnVecGetValues(v, got.constant + 1)
                             : plait_sp_DnVecGet(vector, &got.rows, got.plain, &got.type) ||
                                   plait_sp_DnVecGetValues(vector, got.plain + 1));
        assert_true(got.rows == 9 && got.plain[0] == &arrays[2] && got.plain[1] == &arrays[2]);
    }
    assert_fine(plait_sp_DestroyDnMat(m) || plait_sp_DestroyDnVec(v));
}

void descriptors_give_back_their_arguments(void **state)
{
    (void)state;
    plait_sp_ConstSpMatDescr_t a[4];
    assert_fine(plait_sp_CreateConstCsr(&a[0], 4, 6, 5, &arrays[0], &arrays[1], &arrays[2], WIDE, NARROW,
                                        BASE, TYPE));
    assert_fine(plait_sp_CreateConstCsc(&a[1], 4, 6, 5, &arrays[0], &arrays[1], &arrays[2], WIDE, NARROW,
                                        BASE, TYPE));
    assert_fine(
        plait_sp_CreateConstCoo(&a[2], 4, 6, 5, &arrays[0], &arrays[1], &arrays[2], NARROW, BASE, TYPE));
    assert_fine(plait_sp_CreateConstBsr(&a[3], 2, 3, 5, 2, 2, &arrays[0], &arrays[1], &arrays[2], WIDE,
                                        NARROW, BASE, TYPE, PLAIT_SP_ORDER_COL));
    for (int i = 0; i < 6; i++)
        check_sparse(a[i / 2], (plait_sp_Format_t)(PLAIT_SP_FORMAT_CSR + i / 2), i % 2);
    plait_sp_DiagType_t diag = PLAIT_SP_DIAG_TYPE_UNIT;
    assert_true(!plait_sp_SpMatGetAttribute(a[3], PLAIT_SP_SPMAT_DIAG_TYPE, &diag, sizeof diag) &&
                diag == PLAIT_SP_DIAG_TYPE_NON_UNIT);
    for (int i = 0; i < 4; i++)
        assert_fine(plait_sp_DestroySpMat(a[i]));
    check_dense();

    plait_sp_MatDescr_t d;
    assert_fine(plait_sp_CreateMatDescr(&d));
    assert_true(plait_sp_GetMatType(d) == PLAIT_SP_MATRIX_TYPE_GENERAL &&
                plait_sp_GetMatFillMode(d) == PLAIT_SP_FILL_MODE_LOWER &&
                plait_sp_GetMatDiagType(d) == PLAIT_SP_DIAG_TYPE_NON_UNIT &&
                plait_sp_GetMatIndexBase(d) == PLAIT_SP_INDEX_BASE_ZERO);
    assert_true(!plait_sp_SetMatIndexBase(d, BASE) && plait_sp_GetMatIndexBase(d) == BASE);
    assert_is(plait_sp_SetMatType(d, (plait_sp_MatrixType_t)4), PLAIT_SP_STATUS_INVALID_VALUE);
    assert_fine(plait_sp_DestroyMatDescr(d));
}

void handles_and_bad_arguments(void **state)
{
    (void)state;
    int version, major;
    plait_sp_PointerMode_t mode;
    plait_rt_Stream_t stream;
    assert_true(!plait_sp_GetVersion(sp, &version) && version == 12603 &&
                !plait_sp_GetProperty(PLAIT_RT_MAJOR_VERSION, &major) && major == 12);
    assert_true(!plait_sp_GetPointerMode(sp, &mode) && mode == PLAIT_SP_POINTER_MODE_HOST);
    assert_true(!plait_sp_SetStream(sp, plait_rt_StreamPerThread) && !plait_sp_GetStream(sp, &stream) &&
                stream == plait_rt_StreamPerThread);
    assert_string_equal(plait_sp_GetErrorName(PLAIT_SP_STATUS_ZERO_PIVOT), "CUSPARSE_STATUS_ZERO_PIVOT");
    assert_string_equal(plait_sp_GetErrorString(PLAIT_SP_STATUS_NOT_SUPPORTED), "operation not supported");
    assert_string_equal(plait_sp_GetErrorString((plait_sp_Status_t)99), "unrecognized error code");

    plait_sp_SpMatDescr_t a;
    plait_sp_DnMatDescr_t x;
    assert_is(plait_sp_GetVersion(NULL, &version), PLAIT_SP_STATUS_NOT_INITIALIZED);
    assert_is(plait_sp_CreateDnMat(&x, 4, 6, 3, arrays, TYPE, PLAIT_SP_ORDER_COL),
              PLAIT_SP_STATUS_INVALID_VALUE);
    assert_is(plait_sp_CreateCoo(&a, -4, 6, 5, arrays, arrays, arrays, NARROW, BASE, TYPE),
              PLAIT_SP_STATUS_INVALID_VALUE);
    assert_is(plait_sp_CreateCoo(&a, 4, 6, 5, arrays, arrays, arrays, PLAIT_SP_INDEX_16U, BASE, TYPE),
              PLAIT_SP_STATUS_NOT_SUPPORTED);
    assert_is(plait_sp_CreateBsr(&a, 2, 3, 5, 2, 4, arrays, arrays, arrays, WIDE, NARROW, BASE, TYPE,
                                 PLAIT_SP_ORDER_COL),
              PLAIT_SP_STATUS_NOT_SUPPORTED);
}
