/* Hints are collected on the handle until mkl_sparse_optimize hands them to Plait. */
#include <stdlib.h>

#include "dropin.h"

sparse_status_t add_hint(flavour f, described a, plait_use use, int64_t calls)
{
    plait_sparse_view view;
    const sparse_status_t status = view_of(f, a, use.purpose, &view);
    MKL_TRY(status == SPARSE_STATUS_NOT_SUPPORTED ? SPARSE_STATUS_INVALID_VALUE : status);
    if (calls < 1 || use.columns < 1)
        return refuse(INVALID_VALUE, "a hint needs one call and one column or more");
    if (!use.purpose || is_by_blocks(a))
        return SPARSE_STATUS_SUCCESS;
    hint **link = &a.handle->hints;
    while (*link && ((*link)->flags != view.flags || (*link)->use.purpose != use.purpose ||
                     (*link)->use.columns != use.columns))
        link = &(*link)->next;
    if (!*link && !(*link = calloc(1, sizeof **link)))
        return refuse(ALLOC_FAILED, "out of memory for a hint");
    **link = (hint){(*link)->next, view.flags, use, calls};
    return SPARSE_STATUS_SUCCESS;
}

sparse_status_t set_memory_policy(flavour f, sparse_matrix_t a, sparse_memory_usage_t policy)
{
    MKL_TRY(check_handle(f, a));
    if (policy != SPARSE_MEMORY_NONE && policy != SPARSE_MEMORY_AGGRESSIVE)
        return refuse(INVALID_VALUE, "the memory policy is unknown");
    a->saves_memory = policy == SPARSE_MEMORY_NONE;
    return SPARSE_STATUS_SUCCESS;
}

sparse_status_t act_on_hints(flavour f, sparse_matrix_t a)
{
    MKL_TRY(check_handle(f, a));
    plait_queue *q = thread_queue();
    if (a->optimized)
        MKL_TRY(translate(plait_values_changed(q, a->matrix)));
    for (const hint *h = a->hints; h; h = h->next) {
        const plait_sparse_view view = {a->matrix, h->flags, 0};
        MKL_TRY(translate(a->saves_memory ? plait_analyse(q, view, h->use)
                                          : plait_optimize(q, view, h->use, h->calls)));
        a->optimized = a->optimized || !a->saves_memory;
    }
    return SPARSE_STATUS_SUCCESS;
}
