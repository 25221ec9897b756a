/* Changes a matrix in each way that PETSc offers, while Plait reads it in place and while it holds a copy. */
#include "oracle.h"

enum { ENTRIES = 3000 };

static PetscErrorCode assemble(Mat a)
{
    PetscFunctionBegin;
    PetscCall(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode wear_in(Mat a, int count)
{
    PetscFunctionBegin;
    PetscCall(repeat_products(a, false, count));
    PetscCall(repeat_products(a, true, count));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* `a` is the matrix to change, `other` has its shape and more entries, and `v` fits both. */
typedef struct scene {
    Mat a, other;
    Vec v;
    PetscInt row, far_column; /* This rank's row, away from the sampled values, and a column it lacks. */
    int products;
} scene;

static PetscErrorCode add_at(scene *s, PetscInt column)
{
    PetscFunctionBegin;
    PetscCall(MatSetValue(s->a, s->row, column, 3, ADD_VALUES));
    PetscCall(assemble(s->a));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode zero_row(scene *s, PetscBool keeps_pattern)
{
    PetscFunctionBegin;
    PetscCall(MatSetOption(s->a, MAT_KEEP_NONZERO_PATTERN, keeps_pattern));
    PetscCall(MatZeroRows(s->a, 1, &s->row, 2, NULL, NULL));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* The change is to one entry, which no sample holds. */
static PetscErrorCode retrieve_values(scene *s)
{
    PetscFunctionBegin;
    PetscCall(MatSetOption(s->a, MAT_NEW_NONZERO_LOCATIONS, PETSC_FALSE));
    PetscCall(MatStoreValues(s->a));
    PetscCall(add_at(s, s->row));
    PetscCall(wear_in(s->a, s->products));
    PetscCall(MatRetrieveValues(s->a));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode write_to_array(scene *s, bool tells_petsc)
{
    PetscScalar *values;
    MatInfo info;
    Mat block;
    PetscFunctionBegin;
    PetscCall(MatGetDiagonalBlock(s->a, &block));
    PetscCall(MatGetInfo(block, MAT_LOCAL, &info));
    PetscCall(MatSeqAIJGetCSRAndMemType(block, NULL, NULL, &values, NULL));
    if (tells_petsc) {
        PetscCall(MatSeqAIJGetArray(block, &values));
        values[(int)info.nz_used / 2] = 7;
        PetscCall(MatSeqAIJRestoreArray(block, &values));
    }
    for (int k = 0; !tells_petsc && k < info.nz_used; k++)
        values[k] *= 2;
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode set_by_coordinates(scene *s)
{
    enum { COUNT = 600 };
    PetscInt rows[COUNT], columns[COUNT], size;
    PetscScalar values[COUNT];
    PetscFunctionBegin;
    PetscCall(MatGetSize(s->a, &size, NULL));
    for (int k = 0; k < COUNT; k++) {
        rows[k] = (s->row + k) % size;
        columns[k] = k * k % 97 % size;
        values[k] = k;
    }
    PetscCall(MatSetPreallocationCOO(s->a, COUNT, rows, columns));
    PetscCall(MatSetValuesCOO(s->a, values, INSERT_VALUES));
    PetscCall(check_products(s->a));
    PetscCall(wear_in(s->a, s->products));
    values[COUNT / 2] = -1;
    PetscCall(MatSetValuesCOO(s->a, values, INSERT_VALUES));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode convert_and_back(scene *s, MatType type)
{
    PetscFunctionBegin;
    PetscCall(MatConvert(s->a, type, MAT_INPLACE_MATRIX, &s->a));
    PetscCall(MatScale(s->a, 3));
    PetscCall(MatConvert(s->a, MATAIJ, MAT_INPLACE_MATRIX, &s->a));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode duplicate_and_outlive(scene *s)
{
    Mat copy;
    PetscFunctionBegin;
    PetscCall(MatDuplicate(s->a, MAT_COPY_VALUES, &copy));
    PetscCall(MatShift(copy, 1));
    PetscCall(check_products(copy));
    PetscCall(check_products(s->a));
    PetscCall(MatDestroy(&s->a));
    s->a = copy;
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode reuse_product(scene *s)
{
    Mat product;
    PetscFunctionBegin;
    PetscCall(MatPtAP(s->a, s->other, MAT_INITIAL_MATRIX, PETSC_DETERMINE, &product));
    PetscCall(wear_in(product, s->products));
    PetscCall(add_at(s, s->row));
    PetscCall(MatPtAP(s->a, s->other, MAT_REUSE_MATRIX, PETSC_DETERMINE, &product));
    PetscCall(check_products(product));
    PetscCall(MatDestroy(&product));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* It rewrites the columns, and raises only the object's state. */
static PetscErrorCode reuse_submatrix(scene *s)
{
    enum { SIDE = 200, LENGTH = 4 };
    Mat tall, part = NULL;
    IS rows, columns;
    PetscFunctionBegin;
    PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, 2 * SIDE, SIDE, LENGTH, NULL, &tall));
    for (int k = 0; k < 2 * SIDE * LENGTH; k++) {
        const int i = k / LENGTH;
        PetscCall(MatSetValue(tall, i, (i + k % LENGTH * (i < SIDE ? 3 : 7)) % SIDE, k, INSERT_VALUES));
    }
    PetscCall(assemble(tall));
    PetscCall(ISCreateStride(PETSC_COMM_SELF, SIDE, 0, 1, &columns));
    for (int half = 0; half < 2; half++) {
        PetscCall(ISCreateStride(PETSC_COMM_SELF, SIDE, half * SIDE, 1, &rows));
        PetscCall(
            MatCreateSubMatrix(tall, rows, columns, half ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, &part));
        PetscCall(check_products(part));
        PetscCall(wear_in(part, s->products));
        PetscCall(ISDestroy(&rows));
    }
    PetscCall(ISDestroy(&columns));
    PetscCall(MatDestroy(&part));
    PetscCall(MatDestroy(&tall));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode refill(scene *s, bool resets)
{
    PetscFunctionBegin;
    if (resets) {
        PetscCall(MatResetPreallocation(s->a));
    } else {
        PetscCall(MatSeqAIJSetPreallocation(s->a, 2, NULL));
        PetscCall(MatMPIAIJSetPreallocation(s->a, 2, NULL, 2, NULL));
    }
    PetscCall(add_at(s, s->far_column));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* Returns PETSC_ERR_ARG_OUTOFRANGE after the last way. */
static PetscErrorCode change(scene *s, int way)
{
    /* clang-format off */
    switch (way) {
    case 0: return add_at(s, s->row);
    case 1: return add_at(s, s->far_column);
    case 2: return MatScale(s->a, 2);
    case 3: return MatShift(s->a, 2);
    case 4: return MatZeroEntries(s->a);
    case 5: return MatDiagonalScale(s->a, s->v, NULL);
    case 6: return MatDiagonalScale(s->a, NULL, s->v);
    case 7: return MatDiagonalSet(s->a, s->v, INSERT_VALUES);
    case 8: return MatConjugate(s->a);
    case 9: return MatRealPart(s->a);
    case 10: return MatImaginaryPart(s->a);
    case 11: return MatSetRandom(s->a, NULL);
    case 12: return MatAXPY(s->a, 2, s->other, DIFFERENT_NONZERO_PATTERN); /* By MatHeaderMerge. */
    case 13: return MatCopy(s->other, s->a, DIFFERENT_NONZERO_PATTERN);
    case 14: return MatHeaderReplace(s->a, &s->other);
    case 15: return MatTranspose(s->a, MAT_INPLACE_MATRIX, &s->a);
    case 16: return MatFilter(s->a, 0.8, PETSC_TRUE, PETSC_FALSE);
    case 17: return MatZeroRowsColumns(s->a, 1, &s->row, 2, NULL, NULL);
    case 18: return zero_row(s, PETSC_TRUE);
    case 19: return zero_row(s, PETSC_FALSE);
    case 20: return retrieve_values(s);
    case 21: return write_to_array(s, true);
    case 22: return write_to_array(s, false);
    case 23: return set_by_coordinates(s);
    case 24: return convert_and_back(s, MATDENSE);
    case 25: return convert_and_back(s, MATBAIJ);
    case 26: return duplicate_and_outlive(s);
    case 27: return reuse_product(s);
    case 28: return reuse_submatrix(s);
    case 29: return refill(s, true);
    case 30: return refill(s, false);
    default: return PETSC_ERR_ARG_OUTOFRANGE;
    }
    /* clang-format on */
}

enum { WAYS = 31 };

static PetscErrorCode try_change(int kind, int way, int products)
{
    scene s = {.products = products};
    PetscInt first, end, size;
    PetscFunctionBegin;
    PetscCall(create_problem(PETSC_COMM_WORLD, kind, ENTRIES, &s.a));
    PetscCall(MatCreateVecs(s.a, &s.v, NULL));
    PetscCall(fill_vector(s.v, 3));
    PetscCall(MatDiagonalScale(s.a, s.v, NULL));
    PetscCall(MatGetOwnershipRange(s.a, &first, &end));
    PetscCall(MatGetSize(s.a, &size, NULL));
    s.row = first + (end - first) / 6;
    s.far_column = s.row < size / 2 ? size - 1 : 0;
    PetscCall(MatDuplicate(s.a, MAT_COPY_VALUES, &s.other));
    PetscCall(MatSetOption(s.other, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
    PetscCall(MatSetValue(s.other, s.row, s.far_column, 1, ADD_VALUES));
    PetscCall(assemble(s.other));

    const int optimized = times_logged("PlaitOptimize");
    PetscCall(wear_in(s.a, products));
    PetscCall(wear_in(s.other, products));
    EXPECT((times_logged("PlaitOptimize") > optimized) == (products == MANY_PRODUCTS), "Wrongly optimized");
    PetscCall(change(&s, way));
    PetscCall(check_products(s.a));
    PetscCall(MatDestroy(&s.a));
    PetscCall(MatDestroy(&s.other));
    PetscCall(VecDestroy(&s.v));
    PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(PetscLogDefaultBegin());
    PetscCall(use_plait(true));
    for (int way = 0; way < WAYS; way++) {
        PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Way %d\n", way));
        PetscCall(try_change(way % 2 ? GRID_2D : BOX_3D_VECTOR, way, 1));
        PetscCall(try_change(way % 2 ? BOX_3D_VECTOR : GRID_2D, way, MANY_PRODUCTS));
    }
    PetscCall(PetscFinalize());
    return 0;
}
