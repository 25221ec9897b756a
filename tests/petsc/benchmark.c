/* Times PETSc with and without the plug-in, in turns, and prints PETSc's time over the plug-in's. The solver
 * is CG with ILU(0) on each rank, and it solves three times:
 *
 *   first        on a matrix that was never used, so it pays for the factor and for all optimizing
 *   new values   as in a Newton step: it factors again, and refreshes each copy
 *   same matrix  with no setup */
#include "support.h"

enum { MOST_SIZES = 8, ROUNDS = 3 };
typedef enum race { MULTIPLY, TRANSPOSED, FIRST, NEW_VALUES, SAME_MATRIX, RACE_COUNT } race;
static const char *const race_names[RACE_COUNT] = {"MatMult", "transposed", "first solve", "new values",
                                                   "same matrix"};

static double now(void)
{
    MPI_Barrier(PETSC_COMM_WORLD);
    return MPI_Wtime();
}

static PetscErrorCode time_products(Mat a, bool transposed, int count, double *seconds)
{
    enum { WARM_UP = 30 };
    double start = 0;
    Vec x, y;
    PetscFunctionBegin;
    PetscCall(MatCreateVecs(a, &x, &y));
    PetscCall(fill_vector(x, 1));
    for (int n = -WARM_UP; n < count; n++) {
        start = n == 0 ? now() : start;
        PetscCall((transposed ? MatMultTranspose : MatMult)(a, x, y));
    }
    *seconds = (now() - start) / count;
    PetscCall(VecDestroy(&x));
    PetscCall(VecDestroy(&y));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode time_solves(Mat a, bool ours, double seconds[RACE_COUNT], PetscInt *iterations)
{
    KSPConvergedReason reason;
    Vec b, x;
    KSP ksp;
    PC pc;
    PetscFunctionBegin;
    PetscCall(MatCreateVecs(a, &x, &b));
    PetscCall(fill_vector(b, 1));
    PetscCall(PetscOptionsSetValue(NULL, "-sub_pc_type", ours ? "plait" : PCILU));
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
    PetscCall(KSPSetOperators(ksp, a, a));
    PetscCall(KSPSetType(ksp, KSPCG));
    PetscCall(KSPSetTolerances(ksp, 1e-8, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
    PetscCall(KSPGetPC(ksp, &pc));
    PetscCall(PCSetType(pc, PCBJACOBI));
    PetscCall(KSPSetFromOptions(ksp));
    for (race r = FIRST; r <= SAME_MATRIX; r++) {
        if (r == NEW_VALUES)
            PetscCall(MatScale(a, 2));
        const double start = now();
        PetscCall(KSPSolve(ksp, b, x));
        seconds[r] = now() - start;
    }
    PetscCall(KSPGetIterationNumber(ksp, iterations));
    PetscCall(KSPGetConvergedReason(ksp, &reason));
    EXPECT(reason > 0, "The solve ended with %s", KSPConvergedReasons[reason]);
    PetscCall(KSPDestroy(&ksp));
    PetscCall(VecDestroy(&x));
    PetscCall(VecDestroy(&b));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds the logarithm of each ratio to `sums`. */
static PetscErrorCode run_row(int kind, double entries, double sums[RACE_COUNT])
{
    const int count = (int)PetscMax(10, 5e6 / entries), rounds = entries > 2e6 ? 1 : ROUNDS;
    double best[RACE_COUNT][2], seconds[RACE_COUNT];
    PetscInt iterations[2];
    Mat original, a;
    PetscFunctionBegin;
    PetscCall(use_plait(false));
    PetscCall(create_problem(PETSC_COMM_WORLD, kind, entries, &original));
    for (int turn = 0; turn < 2 * rounds; turn++) {
        const int ours = turn % 2;
        PetscCall(use_plait(ours));
        PetscCall(MatDuplicate(original, MAT_COPY_VALUES, &a));
        PetscCall(time_solves(a, ours, seconds, &iterations[ours]));
        PetscCall(time_products(a, false, count, &seconds[MULTIPLY]));
        PetscCall(time_products(a, true, count, &seconds[TRANSPOSED]));
        PetscCall(MatDestroy(&a));
        for (race r = 0; r < RACE_COUNT; r++)
            best[r][ours] = turn < 2 ? seconds[r] : PetscMin(seconds[r], best[r][ours]);
    }
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-10s %7.0e", families[kind].name, entries));
    for (race r = 0; r < RACE_COUNT; r++) {
        PetscCall(PetscPrintf(PETSC_COMM_WORLD, " %11.2f", best[r][0] / best[r][1]));
        sums[r] += log(best[r][0] / best[r][1]);
    }
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, " %6d %5d\n", (int)iterations[0], (int)iterations[1]));
    PetscCall(MatDestroy(&original));
    PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
    PetscReal sizes[MOST_SIZES] = {3e4, 6e5, 1e7};
    PetscInt size_count = MOST_SIZES, only = -1;
    int rows = 0;
    PetscBool is_given;
    double sums[RACE_COUNT] = {0};
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(PetscOptionsGetRealArray(NULL, NULL, "-entries", sizes, &size_count, &is_given));
    PetscCall(PetscOptionsGetInt(NULL, NULL, "-family", &only, NULL));
    size_count = is_given ? size_count : 3;
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-10s %7s", "matrix", "entries"));
    for (race r = 0; r < RACE_COUNT; r++)
        PetscCall(PetscPrintf(PETSC_COMM_WORLD, " %11s", race_names[r]));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "   iterations\n"));
    for (int n = 0; n < size_count * FAMILY_COUNT; n++) {
        if (only >= 0 && n % FAMILY_COUNT != only)
            continue;
        PetscCall(run_row(n % FAMILY_COUNT, sizes[n / FAMILY_COUNT], sums));
        rows++;
    }
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-18s", "geometric mean"));
    for (race r = 0; r < RACE_COUNT; r++)
        PetscCall(PetscPrintf(PETSC_COMM_WORLD, " %11.2f", exp(sums[r] / rows)));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "\n"));
    PetscCall(PetscFinalize());
    return 0;
}
