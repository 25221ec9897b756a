/* The preconditioner plait: ILU(0) in the matrix's own order. It is built on PCSHELL, the one way to give a
 * PC methods through the public API. */
#include "plugin.h"

static const char attachment[] = "PlaitILU";

/* Right sides that a factor solves in place before it is optimized. A Krylov method that takes this many
 * mostly takes many more. */
enum { SOLVES_IN_PLACE = 2 };

typedef struct ilu {
    plait_sparse *factor; /* It shares nothing with the matrix, so it can be reused while that changes. */
    snapshot source;
    uint64_t digest;
    bool has_failed;
    PetscInt solves[2]; /* Plain and transposed, counted until they are optimized. */
} ilu;

/* ---- Factoring ---- */

static PetscErrorCode find_matrix(PC pc, Mat *a)
{
    PetscBool is_sequential, is_parallel;
    PetscMPIInt ranks;
    MatType type;
    PetscFunctionBegin;
    const MPI_Comm comm = PetscObjectComm((PetscObject)pc);
    PetscCallMPI(MPI_Comm_size(comm, &ranks));
    PetscCheck(ranks == 1, comm, PETSC_ERR_SUP,
               "Plait's ILU(0) runs on one rank, not %d: use -pc_type bjacobi or asm with -sub_pc_type plait",
               ranks);
    PetscCall(PCGetOperators(pc, NULL, a));
    PetscCall(MatGetType(*a, &type));
    PetscCall(PetscObjectBaseTypeCompare((PetscObject)*a, MATSEQAIJ, &is_sequential));
    PetscCall(PetscObjectBaseTypeCompare((PetscObject)*a, MATMPIAIJ, &is_parallel));
    PetscCheck(is_sequential || is_parallel, comm, PETSC_ERR_SUP,
               "Plait's ILU(0) needs an AIJ matrix, not %s", type);
    if (is_parallel)
        PetscCall(MatGetDiagonalBlock(*a, a));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* Every row of the factor is sorted, and has its pivot. */
static bool has_tiny_pivot(const plait_sparse *factor, PetscReal tolerance)
{
    const plait_storage f = plait_sparse_storage(factor);
    const PetscInt *offsets = f.offsets, *columns = f.col_indices;
    for (PetscInt i = 0; i < f.rows; i++) {
        PetscInt k = offsets[i];
        while (columns[k] < i)
            k++;
        if (PetscAbsScalar(((const PetscScalar *)f.values)[k]) <= tolerance)
            return true;
    }
    return false;
}

/* PETSc's own ILU(0) meets the same pivot, and knows whether the program wants that to be an error. */
static PetscErrorCode let_petsc_report(Mat a, const MatFactorInfo *info)
{
    Mat factor;
    IS rows, cols;
    PetscFunctionBegin;
    PetscCall(MatGetOrdering(a, MATORDERINGNATURAL, &rows, &cols));
    PetscCall(MatGetFactor(a, MATSOLVERPETSC, MAT_FACTOR_ILU, &factor));
    PetscErrorCode error = MatILUFactorSymbolic(factor, a, rows, cols, info);
    if (!error)
        error = MatLUFactorNumeric(factor, a, info);
    PetscCall(MatDestroy(&factor));
    PetscCall(ISDestroy(&rows));
    PetscCall(ISDestroy(&cols));
    PetscFunctionReturn(error);
}

static PetscErrorCode factor(ilu *p, const snapshot *now, int64_t *breakdown)
{
    const plait_pivoting pivoting = {.breakdown = PLAIT_HOST(breakdown)};
    const uint64_t digest = pattern_digest(&now->arrays);
    const bool is_same = p->factor && counts_as_same_pattern(&p->source, now) && digest == p->digest;
    plait_queue *q;
    plait_sparse *a;
    PetscFunctionBegin;
    if (!is_same) {
        plait_sparse_destroy(p->factor);
        *p = (ilu){.source = *now, .digest = digest, .has_failed = true};
    }
    PetscCall(get_queue(&q));
    PetscCall(PetscLogEventBegin(is_same ? events.refactor : events.factor, 0, 0, 0, 0));
    CALL_PLAIT(plait_sparse_create(q, &a, now->arrays));
    const plait_status status = is_same ? plait_refactor(q, p->factor, plait_whole(a), &pivoting)
                                        : plait_ilu0(q, &p->factor, plait_whole(a), &pivoting);
    plait_sparse_destroy(a);
    PetscCall(PetscLogEventEnd(is_same ? events.refactor : events.factor, 0, 0, 0, 0));
    CALL_PLAIT(status);
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode set_up(PC pc)
{
    MatFactorInfo info = {.fill = 1, .zeropivot = 100 * PETSC_MACHINE_EPSILON}; /* PCILU's defaults. */
    const char *prefix;
    int64_t breakdown = -1;
    snapshot now;
    ilu *p;
    Mat a;
    PetscFunctionBegin;
    PetscCall(find_attached(pc, attachment, &p));
    p->has_failed = true;
    PetscCall(PCGetOptionsPrefix(pc, &prefix));
    PetscCall(PetscOptionsGetReal(NULL, prefix, "-pc_factor_zeropivot", &info.zeropivot, NULL));
    PetscCall(find_matrix(pc, &a));
    PetscCall(take_snapshot(a, &now));
    PetscCall(factor(p, &now, &breakdown));
    p->has_failed = breakdown >= 0 || has_tiny_pivot(p->factor, info.zeropivot);
    PetscCall(PCSetFailedReason(pc, p->has_failed ? PC_FACTOR_NUMERIC_ZEROPIVOT : PC_NOERROR));
    if (p->has_failed)
        PetscCall(let_petsc_report(a, &info));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Solving ---- */

/* After a failure the result is infinite, which is how the other ranks learn of it. */
static PetscErrorCode solve(ilu *p, bool transposed, plait_view b, plait_view x)
{
    const plait_sparse_view l = plait_unit(plait_lower(p->factor)), u = plait_upper(p->factor);
    const plait_sparse_view first = transposed ? plait_trans(u) : l, second = transposed ? plait_trans(l) : u;
    plait_queue *q;
    PetscFunctionBegin;
    PetscCall(get_queue(&q));
    if (p->has_failed) {
        CALL_PLAIT(plait_fill(q, plait_real(INFINITY), x));
        PetscFunctionReturn(PETSC_SUCCESS);
    }
    if (p->solves[transposed] <= SOLVES_IN_PLACE && (p->solves[transposed] += b.cols) > SOLVES_IN_PLACE) {
        PetscCall(optimize_view(q, first, PLAIT_FOR_SPSM(b.cols)));
        PetscCall(optimize_view(q, second, PLAIT_FOR_SPSM(b.cols)));
    }
    PetscCall(PetscLogEventBegin(events.solve, 0, 0, 0, 0));
    CALL_PLAIT(plait_spsm(q, plait_real(1), first, b, x));
    CALL_PLAIT(plait_spsm(q, plait_real(1), second, x, x));
    PetscCall(PetscLogFlops((2.0 * p->source.arrays.entries - b.rows) * b.cols));
    PetscCall(PetscLogEventEnd(events.solve, 0, 0, 0, 0));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode solve_vector(PC pc, bool transposed, Vec b, Vec x)
{
    const PetscScalar *input;
    PetscScalar *output;
    PetscInt rows;
    ilu *p;
    PetscFunctionBegin;
    PetscCall(find_attached(pc, attachment, &p));
    PetscCall(VecGetLocalSize(b, &rows));
    PetscCall(VecGetArrayRead(b, &input));
    PetscCall(VecGetArrayWrite(x, &output));
    PetscCall(solve(p, transposed, PLAIT_VEC(input, rows), PLAIT_VEC(output, rows)));
    PetscCall(VecRestoreArrayWrite(x, &output));
    PetscCall(VecRestoreArrayRead(b, &input));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode solve_matrix(PC pc, bool transposed, Mat b, Mat x)
{
    const PetscScalar *input;
    PetscScalar *output;
    PetscInt rows, cols, b_pitch, x_pitch;
    ilu *p;
    PetscFunctionBegin;
    PetscCall(find_attached(pc, attachment, &p));
    PetscCall(MatGetSize(b, &rows, &cols));
    PetscCall(MatDenseGetLDA(b, &b_pitch));
    PetscCall(MatDenseGetLDA(x, &x_pitch));
    PetscCall(MatDenseGetArrayRead(b, &input));
    PetscCall(MatDenseGetArrayWrite(x, &output));
    PetscCall(solve(p, transposed, PLAIT_COLMAJOR(input, rows, cols, b_pitch),
                    PLAIT_COLMAJOR(output, rows, cols, x_pitch)));
    PetscCall(MatDenseRestoreArrayWrite(x, &output));
    PetscCall(MatDenseRestoreArrayRead(b, &input));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode apply(PC pc, Vec b, Vec x)
{
    return solve_vector(pc, false, b, x);
}

static PetscErrorCode apply_transposed(PC pc, Vec b, Vec x)
{
    return solve_vector(pc, true, b, x);
}

static PetscErrorCode apply_to_matrix(PC pc, Mat b, Mat x)
{
    return solve_matrix(pc, false, b, x);
}

static PetscErrorCode apply_transposed_to_matrix(PC pc, Mat b, Mat x)
{
    return solve_matrix(pc, true, b, x);
}

/* ---- The type ---- */

static PetscErrorCode destroy(void *place)
{
    PetscFunctionBegin;
    plait_sparse_destroy((*(ilu **)place)->factor);
    PetscCall(PetscFree(*(ilu **)place));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode detach(PC pc)
{
    return PetscObjectCompose((PetscObject)pc, attachment, NULL);
}

PetscErrorCode create_ilu(PC pc)
{
    ilu *p;
    PetscFunctionBegin;
    PetscCall(PCSetType(pc, PCSHELL));
    PetscCall(PetscNew(&p));
    PetscCall(PetscObjectContainerCompose((PetscObject)pc, attachment, p, (PetscCtxDestroyFn *)destroy));
    PetscCall(PCShellSetName(pc, "Plait's ILU(0)"));
    PetscCall(PCShellSetDestroy(pc, detach));
    PetscCall(PCShellSetSetUp(pc, set_up));
    PetscCall(PCShellSetApply(pc, apply));
    PetscCall(PCShellSetApplyTranspose(pc, apply_transposed));
    PetscCall(PCShellSetMatApply(pc, apply_to_matrix));
    PetscCall(PCShellSetMatApplyTranspose(pc, apply_transposed_to_matrix));
    PetscCall(PetscObjectChangeTypeName((PetscObject)pc, "plait"));
    PetscFunctionReturn(PETSC_SUCCESS);
}
