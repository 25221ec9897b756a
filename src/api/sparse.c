/* Sparse handles. */
#include <stdlib.h>

#include "api/call.h"
#include "api/check.h"
#include "ops/inspect.h"

/* Checks the storage, and sets up `a`, which starts zeroed, to borrow it. */
static plait_status borrow(plait_queue *q, plait_sparse *a, const plait_storage *storage)
{
    TRY(check_storage(q, storage));
    a->device = q->device;
    hold_storage(a, storage);
    if (storage->flags & PLAIT_TRUSTED && (!checks_enabled() || is_capturing(q))) {
        chose(q, "trusted", "the caller vouches for the arrays");
        return PLAIT_OK;
    }
    a->order = ORDER_UNKNOWN;
    TRY(inspect(q, a));
    chose(q, "validated", "");
    if (storage->flags & PLAIT_SORTED && a->order != ORDER_SORTED)
        return fail(PLAIT_BAD_STRUCTURE, "PLAIT_SORTED is set, but the indices do not strictly increase");
    return PLAIT_OK;
}

static plait_status create(plait_queue *q, plait_sparse **a, const plait_storage *storage)
{
    if (!a)
        return fail(PLAIT_BAD_ARGUMENT, "a is null");
    plait_sparse *made;
    TRY(host_alloc(&made, sizeof *made));
    const plait_status status = borrow(q, made, storage);
    if (status == PLAIT_OK)
        *a = made;
    else
        free(made);
    return status;
}

plait_status plait_sparse_create(plait_queue *q, plait_sparse **a, plait_storage storage)
{
    call c;
    TRY(begin_call(&c, q, "sparse_create"));
    return end_call(&c, create(q, a, &storage));
}

void plait_sparse_destroy(plait_sparse *a)
{
    if (a)
        clear_matrix(a);
    free(a);
}

plait_storage plait_sparse_storage(const plait_sparse *a)
{
    if (!a)
        return (plait_storage){0};
    plait_storage s = a->stored;
    s.format = a->given_format;
    s.flags = (s.flags & PLAIT_BLOCKS_BY_COLUMN) | (a->order == ORDER_SORTED ? PLAIT_SORTED : 0);
    if (s.format == PLAIT_FORMAT_CSC) {
        s.rows = a->stored.cols;
        s.cols = a->stored.rows;
        s.row_indices = a->stored.col_indices;
        s.col_indices = NULL;
    }
    return s;
}

int64_t plait_sparse_plan_bytes(const plait_sparse *a)
{
    int64_t bytes = 0;
    for (const plan *p = a ? atomic_load(&a->plans) : NULL; p; p = p->next)
        bytes += p->bytes;
    return bytes;
}

static plait_status replace(plait_queue *q, plait_sparse *a, const plait_storage *storage)
{
    if (!a)
        return fail(PLAIT_BAD_ARGUMENT, "a is null");
    plait_sparse fresh = {0};
    TRY(borrow(q, &fresh, storage));
    /* An array that Plait made stays the handle's if the new storage names it again. */
    const void *const kept[] = {storage->offsets, storage->row_indices, storage->col_indices,
                                storage->values};
    for (int i = 0; i < MAX_OWNED_ARRAYS; i++)
        for (int k = 0; k < COUNT_OF(kept); k++)
            if (a->owned[i] && a->owned[i] == kept[k]) {
                fresh.owned[i] = a->owned[i];
                a->owned[i] = NULL;
            }
    clear_matrix(a);
    *a = fresh;
    return PLAIT_OK;
}

plait_status plait_sparse_replace(plait_queue *q, plait_sparse *a, plait_storage storage)
{
    call c;
    TRY(begin_call(&c, q, "sparse_replace"));
    return end_call(&c, replace(q, a, &storage));
}

static plait_status set_values(plait_queue *q, plait_sparse *a, const void *values)
{
    operand whole;
    if (!a)
        return fail(PLAIT_BAD_ARGUMENT, "a is null");
    TRY(check_pattern(q, "a", plait_whole(a), &whole));
    if (a->stored.entries > 0)
        TRY(check_array(q, "values", values, whole.type));
    a->stored.values = (void *)values;
    return refresh_plans(q, a);
}

plait_status plait_sparse_set_values(plait_queue *q, plait_sparse *a, const void *values)
{
    call c;
    TRY(begin_call(&c, q, "sparse_set_values"));
    return end_call(&c, set_values(q, a, values));
}

plait_status plait_values_changed(plait_queue *q, plait_sparse *a)
{
    call c;
    TRY(begin_call(&c, q, "values_changed"));
    return end_call(&c, set_values(q, a, a ? a->stored.values : NULL));
}
