/* Keeps a mirror up to date, and decides when a private copy of the values is worth its price.
 *
 * Nobody says how long a matrix will live, so it is read in place until its products would have paid for the
 * copy. Then the copy can at worst double their cost. */
#include "mirror.h"

#include <string.h>

static const char attachment[] = "PlaitMirror";

/* Prices, in products that would have been faster from a copy. */
enum { OPTIMIZE_PRICE = 24, REFRESH_PRICE = 8, MOST_CREDIT = 2 * OPTIMIZE_PRICE };

static PetscErrorCode clear(mirror *m)
{
    PetscFunctionBegin;
    plait_sparse_destroy(m->handle);
    m->handle = NULL;
    m->is_optimized[0] = m->is_optimized[1] = false;
    PetscCall(PetscFree3(m->short_vector, m->rows, m->offsets));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode destroy(void *place)
{
    PetscFunctionBegin;
    PetscCall(clear(*(mirror **)place));
    PetscCall(PetscFree(*(mirror **)place));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode attach(Mat a, mirror **m)
{
    PetscBool copies = PETSC_TRUE;
    PetscFunctionBegin;
    PetscCall(PetscOptionsGetBool(NULL, NULL, "-plait_copy_values", &copies, NULL));
    PetscCall(PetscNew(m));
    (*m)->may_optimize = copies;
    PetscCall(PetscObjectContainerCompose((PetscObject)a, attachment, *m, (PetscCtxDestroyFn *)destroy));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* Empty rows take no room among the entries, so leaving them out needs only other offsets. */
static PetscErrorCode drop_empty_rows(mirror *m, plait_storage *arrays)
{
    const PetscInt *offsets = arrays->offsets, count = m->row_count;
    PetscFunctionBegin;
    PetscCall(PetscMalloc3(count + 1, &m->short_vector, count + 1, &m->rows, count + 1, &m->offsets));
    for (PetscInt i = 0, n = 0; n < count; i++) {
        m->rows[n] = i;
        m->offsets[n] = offsets[i];
        n += offsets[i + 1] > offsets[i];
    }
    m->offsets[count] = (PetscInt)arrays->entries;
    arrays->rows = count;
    arrays->offsets = m->offsets;
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode borrow(plait_queue *q, mirror *m, plait_storage arrays)
{
    const PetscInt *offsets = arrays.offsets;
    PetscInt count = 0;
    PetscFunctionBegin;
    PetscCall(clear(m));
    for (int64_t i = 0; i < arrays.rows; i++)
        count += offsets[i + 1] > offsets[i];
    m->row_count = count;
    if (count < arrays.rows / 2)
        PetscCall(drop_empty_rows(m, &arrays));
    CALL_PLAIT(plait_sparse_create(q, &m->handle, arrays));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* A program that lent PETSc its arrays can write to them unseen. A few runs of values show most such writes.
 * Returns whether they differ from the last sample. */
static bool resample(mirror *m, const plait_storage *arrays)
{
    bool differs = false;
    for (int n = 0; n < SAMPLED_RUNS && arrays->entries >= SAMPLED_LENGTH; n++) {
        const PetscScalar *run =
            (const PetscScalar *)arrays->values + (arrays->entries - SAMPLED_LENGTH) * n / (SAMPLED_RUNS - 1);
        differs |= memcmp((const char *)m->sample[n], (const char *)run, sizeof m->sample[n]) != 0;
        memcpy(m->sample[n], run, sizeof m->sample[n]);
    }
    return differs;
}

static bool has_copy(const mirror *m)
{
    return m->is_optimized[0] || m->is_optimized[1];
}

/* Charges for a change of values, and returns whether the copies still earn their keep. */
static bool affords_refresh(mirror *m)
{
    bool affords = has_copy(m);
    for (int t = 0; t < 2; t++) {
        m->credit[t] = PetscMax(0, m->credit[t] - REFRESH_PRICE);
        affords &= m->credit[t] > 0 || !m->is_optimized[t];
    }
    return affords;
}

static PetscErrorCode follow(plait_queue *q, mirror *m, const snapshot *now)
{
    PetscFunctionBegin;
    if (!m->handle || !counts_as_same_pattern(&m->seen, now)) {
        m->credit[0] = m->credit[1] = 0;
        PetscCall(borrow(q, m, now->arrays));
    } else if ((has_copy(m) && resample(m, &now->arrays)) || m->has_new_values ||
               m->seen.state != now->state) {
        m->has_new_values = true; /* In case of an error below. */
        if (affords_refresh(m) && m->digest == pattern_digest(&now->arrays)) {
            PetscCall(PetscLogEventBegin(events.refresh, 0, 0, 0, 0));
            CALL_PLAIT(plait_values_changed(q, m->handle));
            PetscCall(PetscLogEventEnd(events.refresh, 0, 0, 0, 0));
        } else {
            PetscCall(borrow(q, m, now->arrays));
        }
    }
    m->seen = *now;
    m->has_new_values = false;
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode count_product(plait_queue *q, mirror *m, bool transposed)
{
    PetscFunctionBegin;
    m->credit[transposed] = PetscMin(m->credit[transposed] + 1, MOST_CREDIT);
    if (!m->may_optimize || m->is_optimized[transposed] || m->credit[transposed] <= OPTIMIZE_PRICE)
        PetscFunctionReturn(PETSC_SUCCESS);
    m->digest = pattern_digest(&m->seen.arrays);
    resample(m, &m->seen.arrays);
    m->is_optimized[transposed] = true;
    PetscCall(optimize_view(q, transposed ? plait_trans(m->handle) : plait_whole(m->handle), PLAIT_FOR_SPMV));
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode prepare_product(plait_queue *q, Mat a, bool transposed, mirror **m)
{
    snapshot now;
    PetscFunctionBegin;
    PetscCall(find_attached(a, attachment, m));
    if (!*m)
        PetscCall(attach(a, m));
    PetscCall(take_snapshot(a, &now));
    PetscCall(follow(q, *m, &now));
    PetscCall(count_product(q, *m, transposed));
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode note_new_values(Mat a)
{
    mirror *m;
    PetscFunctionBegin;
    PetscCall(find_attached(a, attachment, &m));
    if (m)
        m->has_new_values = true;
    PetscFunctionReturn(PETSC_SUCCESS);
}
