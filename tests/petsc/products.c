/* Products on each kind of matrix, and when the plug-in makes and drops its copies. */
#include "oracle.h"

#include <dirent.h>

static PetscErrorCode check_both_ways(Mat *a)
{
    PetscFunctionBegin;
    PetscCall(check_products(*a));
    PetscCall(repeat_products(*a, false, MANY_PRODUCTS));
    PetscCall(repeat_products(*a, true, MANY_PRODUCTS));
    PetscCall(check_products(*a));
    PetscCall(MatDestroy(a));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* Every `step`-th row has three entries. All rows lie on the first rank if `is_lopsided`. */
static PetscErrorCode check_shape(PetscInt rows, PetscInt cols, PetscInt step, bool is_lopsided)
{
    PetscInt first, end;
    PetscMPIInt rank;
    Mat a;
    PetscFunctionBegin;
    PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
    PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, is_lopsided ? (rank ? 0 : rows) : PETSC_DECIDE, PETSC_DECIDE,
                           rows, cols, 3, NULL, 3, NULL, &a));
    PetscCall(MatGetOwnershipRange(a, &first, &end));
    for (PetscInt k = 3 * first; k < 3 * end; k++)
        if (cols > 0 && k / 3 % step == step - 1)
            PetscCall(MatSetValue(a, k / 3, k * 37 % cols, k + 1, ADD_VALUES));
    PetscCall(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
    PetscCall(check_both_ways(&a));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* Changes the values ten times, with this many products after each, and counts what Plait did. */
static PetscErrorCode expect_work(Mat a, int products, int optimized, int refreshed)
{
    PetscFunctionBegin;
    optimized += times_logged("PlaitOptimize");
    refreshed += times_logged("PlaitRefresh");
    for (int n = 0; n < 10; n++) {
        PetscCall(MatShift(a, 1));
        PetscCall(repeat_products(a, false, products));
    }
    EXPECT(times_logged("PlaitOptimize") == optimized && times_logged("PlaitRefresh") == refreshed,
           "With %d products a change: %d optimized, not %d; %d refreshed, not %d", products,
           times_logged("PlaitOptimize"), optimized, times_logged("PlaitRefresh"), refreshed);
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode check_economy(void)
{
    Mat a;
    PetscFunctionBegin;
    PetscCall(create_problem(PETSC_COMM_SELF, GRID_2D, 2000, &a));
    PetscCall(expect_work(a, 3, 0, 0));
    PetscCall(expect_work(a, MANY_PRODUCTS, 1, 9));
    PetscCall(expect_work(a, 1, 0, 6));
    PetscCall(expect_work(a, 1, 0, 0));
    PetscCall(MatDestroy(&a));

    PetscCall(PetscOptionsSetValue(NULL, "-plait_copy_values", "false"));
    PetscCall(create_problem(PETSC_COMM_SELF, GRID_2D, 2000, &a));
    PetscCall(expect_work(a, MANY_PRODUCTS, 0, 0));
    PetscCall(MatDestroy(&a));
    PetscCall(PetscOptionsClearValue(NULL, "-plait_copy_values"));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode check_without_option(void)
{
    const int before = times_logged("PlaitMult");
    Mat a, copy;
    PetscFunctionBegin;
    PetscCall(use_plait(false));
    PetscCall(create_problem(PETSC_COMM_SELF, MESH, 2000, &a));
    PetscCall(repeat_products(a, false, 1));
    EXPECT(times_logged("PlaitMult") == before, "Plait took a matrix that did not ask for it");
    PetscCall(MatSeqAIJSetType(a, "seqaijplait"));
    PetscCall(MatDuplicate(a, MAT_COPY_VALUES, &copy));
    PetscCall(check_both_ways(&a));
    PetscCall(check_both_ways(&copy));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static int count_threads(void)
{
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (const struct dirent *task; tasks && (task = readdir(tasks));)
        count += task->d_name[0] != '.';
    if (tasks)
        closedir(tasks);
    return count;
}

static PetscErrorCode check_threads(void)
{
    PetscInt wanted = 1;
    Mat a;
    PetscFunctionBegin;
    PetscCall(PetscOptionsGetInt(NULL, NULL, "-plait_threads", &wanted, NULL));
    PetscCall(create_problem(PETSC_COMM_SELF, GRID_3D, 1e5, &a));
    const int before = count_threads();
    PetscCall(repeat_products(a, false, MANY_PRODUCTS));
    EXPECT(count_threads() - before == wanted - 1, "%d threads started", count_threads() - before);
    PetscCall(MatDestroy(&a));
    PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
    Mat a;
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(PetscLogDefaultBegin());
    PetscCall(use_plait(true));
    PetscCall(check_threads());
    for (int kind = 0; kind < FAMILY_COUNT; kind++) {
        PetscCall(create_problem(PETSC_COMM_WORLD, kind, 2e4, &a));
        PetscCall(check_both_ways(&a));
    }
    PetscCall(check_shape(900, 200, 1, false));
    PetscCall(check_shape(2000, 3000, 7, false));
    PetscCall(check_shape(300, 300, 1, true));
    PetscCall(check_shape(5, 5, 9, false));
    PetscCall(check_shape(0, 4, 1, false));
    PetscCall(check_shape(4, 0, 1, false));
    PetscCall(check_economy());
    PetscCall(check_without_option());
    PetscCall(PetscFinalize());
    return 0;
}
