/* The preconditioner plait beside PETSc's ilu, on one rank. */
#include "support.h"

enum { THEIRS, OURS, RIGHT_SIDES = 3 };

static PetscErrorCode create_pc(Mat a, int whose, PC *pc)
{
    PetscFunctionBegin;
    PetscCall(PCCreate(PETSC_COMM_SELF, pc));
    PetscCall(PCSetType(*pc, whose == OURS ? "plait" : PCILU));
    PetscCall(PCSetOperators(*pc, a, a));
    PetscCall(PCSetFromOptions(*pc));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode expect_close(Vec got, Vec wanted)
{
    PetscReal size, error;
    PetscFunctionBegin;
    PetscCall(VecNorm(wanted, NORM_INFINITY, &size));
    PetscCall(VecAXPY(got, -1, wanted));
    PetscCall(VecNorm(got, NORM_INFINITY, &error));
    EXPECT(error <= 1000 * PETSC_MACHINE_EPSILON * size, "Off by %g in %g", (double)error, (double)size);
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each column on its own and all at once, against PETSc's. */
static PetscErrorCode compare(PC pc[2], Mat a, bool transposed)
{
    const int before = times_logged("PlaitSolve");
    PetscInt rows;
    Mat b, x;
    Vec side, got, wanted;
    PetscFunctionBegin;
    PetscCall(MatGetSize(a, &rows, NULL));
    PetscCall(MatCreateSeqDense(PETSC_COMM_SELF, rows, RIGHT_SIDES, NULL, &b));
    PetscCall(MatSetRandom(b, NULL));
    PetscCall(MatDuplicate(b, MAT_DO_NOT_COPY_VALUES, &x));
    PetscCall(MatCreateVecs(a, &got, &wanted));
    PetscCall((transposed ? PCMatApplyTranspose : PCMatApply)(pc[OURS], b, x));
    for (PetscInt c = 0; c < RIGHT_SIDES; c++) {
        PetscCall(MatDenseGetColumnVecRead(b, c, &side));
        PetscCall((transposed ? PCApplyTranspose : PCApply)(pc[THEIRS], side, wanted));
        PetscCall((transposed ? PCApplyTranspose : PCApply)(pc[OURS], side, got));
        PetscCall(MatDenseRestoreColumnVecRead(b, c, &side));
        PetscCall(expect_close(got, wanted));
        PetscCall(MatGetColumnVector(x, got, c));
        PetscCall(expect_close(got, wanted));
    }
    EXPECT(times_logged("PlaitSolve") == before + 1 + RIGHT_SIDES, "Plait did not do each solve");
    PetscCall(VecDestroy(&got));
    PetscCall(VecDestroy(&wanted));
    PetscCall(MatDestroy(&b));
    PetscCall(MatDestroy(&x));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode expect_same(PC pc[2], Mat a, int factored, int refactored)
{
    PetscFunctionBegin;
    factored += times_logged("PlaitFactor");
    refactored += times_logged("PlaitRefactor");
    for (int n = 0; n < 4; n++)
        PetscCall(compare(pc, a, n % 2));
    EXPECT(times_logged("PlaitFactor") == factored && times_logged("PlaitRefactor") == refactored,
           "The factor was not made when it should be");
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode set_entry(Mat a, PetscInt i, PetscInt j, PetscScalar value)
{
    PetscFunctionBegin;
    PetscCall(MatSetValue(a, i, j, value, INSERT_VALUES));
    PetscCall(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode add_far_entry(Mat a, PetscInt i)
{
    PetscInt cols;
    PetscFunctionBegin;
    PetscCall(MatGetSize(a, NULL, &cols));
    PetscCall(set_entry(a, i, cols - 1, 0.25));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode check_life(int kind)
{
    Mat a;
    Vec scales;
    PC pc[2];
    PetscFunctionBegin;
    PetscCall(create_problem(PETSC_COMM_SELF, kind, 1e4, &a));
    PetscCall(MatCreateVecs(a, &scales, NULL));
    PetscCall(fill_vector(scales, 1));
    PetscCall(MatDiagonalScale(a, scales, NULL));
    for (int whose = THEIRS; whose <= OURS; whose++)
        PetscCall(create_pc(a, whose, &pc[whose]));
    PetscCall(expect_same(pc, a, 1, 0));
    PetscCall(MatDiagonalScale(a, NULL, scales));
    PetscCall(expect_same(pc, a, 0, 1));
    PetscCall(add_far_entry(a, 0));
    PetscCall(expect_same(pc, a, 1, 0));

    for (int whose = THEIRS; whose <= OURS; whose++)
        PetscCall(PCSetReusePreconditioner(pc[whose], PETSC_TRUE));
    PetscCall(add_far_entry(a, 1));
    PetscCall(expect_same(pc, a, 0, 0));

    PetscCall(MatDestroy(&a));
    PetscCall(create_problem(PETSC_COMM_SELF, kind, 3e3, &a));
    for (int whose = THEIRS; whose <= OURS; whose++) {
        PetscCall(PCReset(pc[whose]));
        PetscCall(PCSetOperators(pc[whose], a, a));
    }
    PetscCall(expect_same(pc, a, 1, 0));
    for (int whose = THEIRS; whose <= OURS; whose++)
        PetscCall(PCDestroy(&pc[whose]));
    PetscCall(VecDestroy(&scales));
    PetscCall(MatDestroy(&a));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode error_of_set_up(PC pc)
{
    PetscCallAbort(PETSC_COMM_SELF, PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
    const PetscErrorCode error = PCSetUp(pc);
    PetscCallAbort(PETSC_COMM_SELF, PetscPopErrorHandler());
    return error;
}

/* [[1, 1], [1, corner]], where a negative corner is not stored. */
static PetscErrorCode check_pivot(int whose, PetscReal corner, PetscBool raises, PetscErrorCode error,
                                  bool fails)
{
    PCFailedReason reason;
    PetscReal norm;
    Mat a;
    Vec b, x;
    PC pc;
    PetscFunctionBegin;
    PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, 2, 2, 2, NULL, &a));
    for (int k = 0; k < 3; k++)
        PetscCall(MatSetValue(a, k / 2, k % 2, 1, INSERT_VALUES));
    PetscCall(set_entry(a, corner < 0 ? 0 : 1, 1, PetscAbsReal(corner)));
    PetscCall(MatCreateVecs(a, &b, &x));
    PetscCall(VecSet(b, 1));
    PetscCall(create_pc(a, whose, &pc));
    PetscCall(PCSetErrorIfFailure(pc, raises));
    EXPECT(error_of_set_up(pc) == error, "Not error %d for %g", (int)error, (double)corner);
    /* PETSc's factor goes on failing once the matrix is mended. */
    for (int is_mended = 0; !error && is_mended <= (whose == OURS); is_mended++, fails = false) {
        PetscCall(PCApply(pc, b, x));
        PetscCall(PCGetFailedReason(pc, &reason));
        PetscCall(VecNorm(x, NORM_1, &norm));
        EXPECT(reason == (fails ? PC_FACTOR_NUMERIC_ZEROPIVOT : PC_NOERROR) &&
                   PetscIsInfOrNanReal(norm) == fails,
               "Reason %d and norm %g for %g", (int)reason, (double)norm, (double)corner);
        PetscCall(set_entry(a, 1, 1, 2));
    }
    PetscCall(PCDestroy(&pc));
    PetscCall(VecDestroy(&b));
    PetscCall(VecDestroy(&x));
    PetscCall(MatDestroy(&a));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode check_pivots(int whose)
{
    PetscFunctionBegin;
    PetscCall(check_pivot(whose, 1, PETSC_FALSE, PETSC_SUCCESS, true));
    PetscCall(check_pivot(whose, 1 + 4 * PETSC_MACHINE_EPSILON, PETSC_FALSE, PETSC_SUCCESS, true));
    PetscCall(check_pivot(whose, 1.01, PETSC_TRUE, PETSC_SUCCESS, false));
    PetscCall(check_pivot(whose, 1, PETSC_TRUE, PETSC_ERR_MAT_LU_ZRPVT, true));
    PetscCall(check_pivot(whose, -1, PETSC_FALSE, PETSC_ERR_ARG_WRONGSTATE, true));
    PetscCall(PetscOptionsSetValue(NULL, "-pc_factor_zeropivot", "0.1"));
    PetscCall(check_pivot(whose, 1.01, PETSC_FALSE, PETSC_SUCCESS, true));
    PetscCall(PetscOptionsClearValue(NULL, "-pc_factor_zeropivot"));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode check_refusal(void)
{
    Mat a;
    PC pc;
    PetscFunctionBegin;
    PetscCall(MatCreateConstantDiagonal(PETSC_COMM_SELF, 4, 4, 4, 4, 1, &a));
    PetscCall(create_pc(a, OURS, &pc));
    EXPECT(error_of_set_up(pc) == PETSC_ERR_SUP, "A matrix that is not AIJ was taken");
    PetscCall(PCSetType(pc, PCJACOBI));
    PetscCall(PCSetUp(pc));
    PetscCall(PCDestroy(&pc));
    PetscCall(MatDestroy(&a));
    PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(PetscLogDefaultBegin());
    for (int kind = 0; kind < FAMILY_COUNT; kind++)
        PetscCall(check_life(kind));
    PetscCall(check_pivots(THEIRS));
    PetscCall(check_pivots(OURS));
    PetscCall(check_refusal());
    PetscCall(PetscFinalize());
    return 0;
}
