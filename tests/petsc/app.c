/* A PETSc program that knows nothing of Plait. It solves a u + u^3 = b by Newton's method, and prints the
 * linear iterations of each step. -family picks a, and -singular empties a row of each Jacobian. */
#include "support.h"

typedef struct problem {
    Mat a;
    Vec work;
    PetscBool is_singular;
} problem;

static const PetscReal reaction = 0.001;

static PetscErrorCode residual(SNES snes, Vec u, Vec f, void *context)
{
    const problem *p = context;
    (void)snes;
    PetscFunctionBegin;
    PetscCall(VecPointwiseMult(f, u, u));
    PetscCall(VecPointwiseMult(f, f, u));
    PetscCall(VecScale(f, reaction));
    PetscCall(MatMultAdd(p->a, u, f, f));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode jacobian(SNES snes, Vec u, Mat j, Mat preconditioned, void *context)
{
    const problem *p = context;
    const PetscInt first_row = 0;
    (void)snes, (void)preconditioned;
    PetscFunctionBegin;
    PetscCall(VecPointwiseMult(p->work, u, u));
    PetscCall(VecScale(p->work, 3 * reaction));
    PetscCall(MatCopy(p->a, j, SAME_NONZERO_PATTERN));
    PetscCall(MatDiagonalSet(j, p->work, ADD_VALUES));
    if (p->is_singular) {
        PetscCall(MatSetOption(j, MAT_KEEP_NONZERO_PATTERN, PETSC_TRUE));
        PetscCall(MatZeroRows(j, 1, &first_row, 0, NULL, NULL));
    }
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode report_step(SNES snes, PetscInt step, PetscReal norm, void *context)
{
    PetscInt iterations;
    (void)norm, (void)context;
    PetscFunctionBegin;
    PetscCall(SNESGetLinearSolveIterations(snes, &iterations));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "result: step %" PetscInt_FMT ", %" PetscInt_FMT " iterations\n",
                          step, iterations));
    PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
    problem p = {0};
    PetscInt kind = GRID_2D;
    const char *reason;
    SNES snes;
    Mat j;
    Vec u, b;
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(PetscOptionsGetInt(NULL, NULL, "-family", &kind, NULL));
    PetscCall(PetscOptionsGetBool(NULL, NULL, "-singular", &p.is_singular, NULL));
    EXPECT(kind >= 0 && kind < FAMILY_COUNT, "There is no family %" PetscInt_FMT, kind);
    PetscCall(create_problem(PETSC_COMM_WORLD, (int)kind, 2e4, &p.a));
    PetscCall(MatDuplicate(p.a, MAT_COPY_VALUES, &j));
    PetscCall(MatCreateVecs(p.a, &u, &b));
    PetscCall(VecDuplicate(u, &p.work));
    PetscCall(fill_vector(b, 1));
    PetscCall(VecSet(u, 12));
    PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
    PetscCall(SNESSetFunction(snes, NULL, residual, &p));
    PetscCall(SNESSetJacobian(snes, j, j, jacobian, &p));
    PetscCall(SNESMonitorSet(snes, report_step, NULL, NULL));
    PetscCall(SNESSetFromOptions(snes));
    PetscCall(SNESSolve(snes, b, u));
    PetscCall(SNESGetConvergedReasonString(snes, &reason));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "result: %s\n", reason));
    PetscCall(SNESDestroy(&snes));
    PetscCall(VecDestroy(&u));
    PetscCall(VecDestroy(&b));
    PetscCall(VecDestroy(&p.work));
    PetscCall(MatDestroy(&j));
    PetscCall(MatDestroy(&p.a));
    PetscCall(PetscFinalize());
    return 0;
}
