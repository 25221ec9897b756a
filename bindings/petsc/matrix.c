/* The matrix type seqaijplait. It replaces the four products of a SeqAIJ matrix and keeps the name "seqaij",
 * so that PETSc takes the same paths with it as without it. */
#include "mirror.h"

/* y = a x, or y += a x, where the mirror has only the rows with entries. */
static plait_status multiply_short(plait_queue *q, const mirror *m, const PetscScalar *x, bool adds,
                                   PetscScalar *y)
{
    const plait_status status =
        plait_spmv(q, plait_real(1), plait_whole(m->handle), PLAIT_VEC(x, m->seen.arrays.cols), plait_real(0),
                   PLAIT_VEC(m->short_vector, m->row_count));
    for (int64_t i = 0; !adds && i < m->seen.arrays.rows; i++)
        y[i] = 0;
    for (PetscInt n = 0; n < m->row_count; n++)
        y[m->rows[n]] += m->short_vector[n];
    return status;
}

static plait_status multiply_arrays(plait_queue *q, const mirror *m, bool transposed, const PetscScalar *x,
                                    bool adds, PetscScalar *y)
{
    const int64_t rows = m->rows ? m->row_count : m->seen.arrays.rows, cols = m->seen.arrays.cols;
    if (m->rows && !transposed)
        return multiply_short(q, m, x, adds, y);
    for (PetscInt n = 0; m->rows && n < m->row_count; n++)
        m->short_vector[n] = x[m->rows[n]];
    return plait_spmv(q, plait_real(1), transposed ? plait_trans(m->handle) : plait_whole(m->handle),
                      PLAIT_VEC(m->rows ? m->short_vector : x, transposed ? rows : cols), plait_real(adds),
                      PLAIT_VEC(y, transposed ? cols : rows));
}

/* The blocks of a parallel matrix get its parallel vectors, so nothing here may be collective. */
static PetscErrorCode copy_local(Vec from, PetscScalar *to)
{
    const PetscScalar *elements;
    PetscInt length;
    PetscFunctionBegin;
    PetscCall(VecGetLocalSize(from, &length));
    PetscCall(VecGetArrayRead(from, &elements));
    PetscCall(PetscArraycpy(to, elements, length));
    PetscCall(VecRestoreArrayRead(from, &elements));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* z = a x + y. y may be null, or z, or x. */
static PetscErrorCode product(Mat a, bool transposed, Vec x, Vec y, Vec z)
{
    plait_queue *q;
    mirror *m;
    const PetscScalar *input;
    PetscScalar *output;
    PetscFunctionBegin;
    PetscCall(get_queue(&q));
    PetscCall(prepare_product(q, a, transposed, &m));
    PetscCall(PetscLogEventBegin(events.multiply, a, x, z, 0));
    PetscCall(VecGetArrayRead(x, &input));
    PetscCall(y == z ? VecGetArray(z, &output) : VecGetArrayWrite(z, &output));
    if (y && y != z)
        PetscCall(copy_local(y, output));
    CALL_PLAIT(multiply_arrays(q, m, transposed, input, y, output));
    PetscCall(y == z ? VecRestoreArray(z, &output) : VecRestoreArrayWrite(z, &output));
    PetscCall(VecRestoreArrayRead(x, &input));
    PetscCall(PetscLogFlops(2.0 * m->seen.arrays.entries - (y || transposed ? 0 : m->row_count)));
    PetscCall(PetscLogEventEnd(events.multiply, a, x, z, 0));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode multiply(Mat a, Vec x, Vec z)
{
    return product(a, false, x, NULL, z);
}

static PetscErrorCode multiply_add(Mat a, Vec x, Vec y, Vec z)
{
    return product(a, false, x, y, z);
}

static PetscErrorCode multiply_transposed(Mat a, Vec x, Vec z)
{
    return product(a, true, x, NULL, z);
}

static PetscErrorCode multiply_transposed_add(Mat a, Vec x, Vec y, Vec z)
{
    return product(a, true, x, y, z);
}

/* SeqAIJ's own methods, which are the same for every matrix. */
static PetscErrorCode (*seqaij_duplicate)(Mat, MatDuplicateOption, Mat *);
static PetscErrorCode (*seqaij_retrieve_values)(Mat);

static PetscErrorCode duplicate(Mat a, MatDuplicateOption option, Mat *copy)
{
    PetscBool is_plain;
    PetscFunctionBegin;
    PetscCall(seqaij_duplicate(a, option, copy));
    PetscCall(PetscObjectTypeCompare((PetscObject)*copy, MATSEQAIJ, &is_plain));
    if (is_plain)
        PetscCall(convert_to_plait(*copy, NULL, MAT_INPLACE_MATRIX, copy));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* Before PETSc 3.26, MatRetrieveValues raises no counter. */
static PetscErrorCode retrieve_values(Mat a)
{
    PetscFunctionBegin;
    PetscCall(seqaij_retrieve_values(a));
    PetscCall(note_new_values(a));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* MatSeqAIJSetType always converts in place. */
PetscErrorCode convert_to_plait(Mat a, MatType type, MatReuse reuse, Mat *result)
{
    PetscBool is_plain;
    (void)type, (void)reuse, (void)result;
    PetscFunctionBegin;
    PetscCall(PetscObjectTypeCompare((PetscObject)a, MATSEQAIJ, &is_plain));
    PetscCall(MatGetType(a, &type));
    PetscCheck(is_plain, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
               "A matrix of type %s cannot become seqaijplait", type ? type : "none");
    if (!seqaij_duplicate) {
        PetscCall(PetscObjectQueryFunction((PetscObject)a, "MatRetrieveValues_C", &seqaij_retrieve_values));
        PetscCall(MatGetOperation(a, MATOP_DUPLICATE, (PetscErrorCodeFn **)&seqaij_duplicate));
    }
    PetscCall(PetscObjectComposeFunction((PetscObject)a, "MatRetrieveValues_C", retrieve_values));
    PetscCall(MatSetOperation(a, MATOP_DUPLICATE, (PetscErrorCodeFn *)duplicate));
    PetscCall(MatSetOperation(a, MATOP_MULT, (PetscErrorCodeFn *)multiply));
    PetscCall(MatSetOperation(a, MATOP_MULT_ADD, (PetscErrorCodeFn *)multiply_add));
    PetscCall(MatSetOperation(a, MATOP_MULT_TRANSPOSE, (PetscErrorCodeFn *)multiply_transposed));
    PetscCall(MatSetOperation(a, MATOP_MULT_TRANSPOSE_ADD, (PetscErrorCodeFn *)multiply_transposed_add));
    PetscFunctionReturn(PETSC_SUCCESS);
}
