#include "oracle.h"

/* sums = a x, and scales = |a| |x|, whole on every rank. */
static PetscErrorCode sum_rows(Mat a, bool transposed, Vec x, PetscInt length, PetscScalar *sums,
                               PetscReal *scales)
{
    const MPI_Comm comm = PetscObjectComm((PetscObject)a);
    const PetscScalar *elements, *values;
    const PetscInt *columns;
    PetscInt first, end, count;
    Vec whole;
    PetscFunctionBegin;
    PetscCall(VecGetSize(x, &count));
    PetscCall(VecCreateSeq(PETSC_COMM_SELF, count, &whole));
    PetscCall(fill_vector(whole, 1));
    PetscCall(VecGetArrayRead(whole, &elements));
    PetscCall(MatGetOwnershipRange(a, &first, &end));
    for (PetscInt i = first; i < end; i++) {
        PetscCall(MatGetRow(a, i, &count, &columns, &values));
        for (PetscInt k = 0; k < count; k++) {
            const PetscScalar term = values[k] * elements[transposed ? i : columns[k]];
            sums[transposed ? columns[k] : i] += term;
            scales[transposed ? columns[k] : i] += PetscAbsScalar(term);
        }
        PetscCall(MatRestoreRow(a, i, &count, &columns, &values));
    }
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sums, (int)length, MPIU_SCALAR, MPIU_SUM, comm));
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, scales, (int)length, MPIU_REAL, MPIU_SUM, comm));
    PetscCall(VecRestoreArrayRead(whole, &elements));
    PetscCall(VecDestroy(&whole));
    PetscFunctionReturn(PETSC_SUCCESS);
}

typedef enum form { PLAIN, ADDS, ADDS_IN_PLACE, ADDS_ITS_INPUT, FORM_COUNT } form;

static PetscErrorCode run_form(Mat a, bool transposed, form f, Vec x, Vec y, Vec z)
{
    const int before = times_logged("PlaitMult");
    PetscBool is_parallel;
    PetscFunctionBegin;
    PetscCall(f == ADDS_IN_PLACE ? VecCopy(y, z) : VecFlag(z, 1));
    if (f == PLAIN)
        PetscCall((transposed ? MatMultTranspose : MatMult)(a, x, z));
    else
        PetscCall((transposed ? MatMultTransposeAdd : MatMultAdd)(a, x, f == ADDS_IN_PLACE ? z : y, z));
    PetscCall(PetscObjectTypeCompare((PetscObject)a, MATMPIAIJ, &is_parallel));
    EXPECT(times_logged("PlaitMult") - before == (is_parallel ? 2 : 1), "Plait did not do each block");
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* `y` is null if nothing was added. */
static PetscErrorCode compare(Vec z, Vec y, const PetscScalar *sums, const PetscReal *scales)
{
    PetscInt first, end;
    PetscFunctionBegin;
    PetscCall(VecGetOwnershipRange(z, &first, &end));
    for (PetscInt i = first; i < end; i++) {
        PetscScalar got, added = 0;
        PetscCall(VecGetValues(z, 1, &i, &got));
        if (y)
            PetscCall(VecGetValues(y, 1, &i, &added));
        const PetscReal error = PetscAbsScalar(got - added - sums[i]);
        EXPECT(error <= 64 * PETSC_MACHINE_EPSILON * (scales[i] + PetscAbsScalar(added)),
               "Row %" PetscInt_FMT " is off by %g", i, (double)error);
    }
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode create_vectors(Mat a, bool transposed, Vec *x, Vec *z)
{
    PetscFunctionBegin;
    PetscCall(MatCreateVecs(a, transposed ? z : x, transposed ? x : z));
    PetscCall(fill_vector(*x, 1));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode check_forms(Mat a, bool transposed)
{
    PetscScalar *sums;
    PetscReal *scales;
    PetscBool is_square;
    PetscInt length;
    Vec x, y, z;
    PetscFunctionBegin;
    PetscCall(create_vectors(a, transposed, &x, &z));
    PetscCall(VecDuplicate(z, &y));
    PetscCall(fill_vector(y, 2));
    PetscCall(VecGetSize(z, &length));
    PetscCall(MatHasCongruentLayouts(a, &is_square));
    PetscCall(PetscCalloc2(length, &sums, length, &scales));
    PetscCall(sum_rows(a, transposed, x, length, sums, scales));
    for (form f = PLAIN; f < (is_square ? FORM_COUNT : ADDS_ITS_INPUT); f++) {
        Vec added = f == PLAIN ? NULL : f == ADDS_ITS_INPUT ? x : y;
        PetscCall(run_form(a, transposed, f, x, added, z));
        PetscCall(compare(z, added, sums, scales));
    }
    PetscCall(PetscFree2(sums, scales));
    PetscCall(VecDestroy(&x));
    PetscCall(VecDestroy(&y));
    PetscCall(VecDestroy(&z));
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode check_products(Mat a)
{
    PetscFunctionBegin;
    PetscCall(check_forms(a, false));
    PetscCall(check_forms(a, true));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* A parallel matrix's blocks multiply on their own, so that ranks on a busy machine need not take turns. */
PetscErrorCode repeat_products(Mat a, bool transposed, int count)
{
    Mat blocks[2] = {a, NULL};
    PetscBool is_parallel;
    Vec x, z;
    PetscFunctionBegin;
    PetscCall(PetscObjectTypeCompare((PetscObject)a, MATMPIAIJ, &is_parallel));
    if (is_parallel)
        PetscCall(MatMPIAIJGetSeqAIJ(a, &blocks[0], &blocks[1], NULL));
    for (int b = 0; b < 2 && blocks[b]; b++) {
        PetscCall(create_vectors(blocks[b], transposed, &x, &z));
        for (int n = 0; n < count; n++)
            PetscCall((transposed ? MatMultTranspose : MatMult)(blocks[b], x, z));
        PetscCall(VecDestroy(&x));
        PetscCall(VecDestroy(&z));
    }
    PetscFunctionReturn(PETSC_SUCCESS);
}
