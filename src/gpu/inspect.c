#include "ops/inspect.h"
#include "gpu/indices.h"
#include "gpu/sort.h"
#include "ops/convert.h"

typedef struct search {
    int64_t mark;
    gpu_grid grid;
    findings *of_blocks;
} search;

static plait_status begin_search(plait_queue *q, int64_t threads, search *s)
{
    s->mark = scratch_mark(q);
    s->grid = BLOCKS(min_of(divide_up(max_of(threads, 1), INDEX_THREADS), resident_blocks(q, INDEX_THREADS)),
                     INDEX_THREADS);
    return scratch(q, &s->of_blocks, s->grid.blocks, sizeof *s->of_blocks);
}

static plait_status end_search(plait_queue *q, const search *s, findings *found)
{
    TRY(gpu_launch(q, PLAIN_KERNEL("inspect", "report"), BLOCKS(1, INDEX_THREADS), s->of_blocks,
                   s->grid.blocks, gpu_mailbox(q)));
    scratch_release(q, s->mark);
    return gpu_collect(q, found, sizeof *found);
}

plait_status gpu_inspect(plait_queue *q, const plait_storage *s, findings *found)
{
    /* Rows with separate ends get about a lane for each entry of the mean row, and at least 8. */
    const int64_t rows = s->rows / s->block;
    const int lane_bits = (int)min_of(bits_for(max_of(s->entries / max_of(rows, 1), 7)), 16);
    const index_array offsets = offsets_in(s, s->format == PLAIT_FORMAT_COO ? NULL : s->offsets);
    search pass;
    TRY(begin_search(q, max_of(s->entries, offsets.data ? rows : 0), &pass));
    TRY(gpu_launch(q, PLAIN_KERNEL("inspect", "inspect"), pass.grid, INDICES(offsets), s->ends,
                   s->row_indices, INDICES(indices_in(s, s->col_indices)), rows, s->cols / s->block,
                   s->entries, lane_bits, pass.of_blocks));
    return end_search(q, &pass, found);
}

static plait_status survey(plait_queue *q, const plait_view *x, findings *found)
{
    search pass;
    TRY(begin_search(q, x->rows * x->cols, &pass));
    TRY(gpu_launch(q, PLAIN_KERNEL("inspect", "survey"), pass.grid,
                   INDICES(from_zero(x->data, x->type == PLAIT_INT64)), x->rows, x->cols, x->row_stride,
                   x->col_stride, pass.of_blocks));
    return end_search(q, &pass, found);
}

plait_status gpu_is_identity(plait_queue *q, index_array a, int64_t count, bool *identity)
{
    const plait_view x = plait_matrix(a.data, a.wide ? PLAIT_INT64 : PLAIT_INT32, 1, count, 0, 1);
    findings found;
    TRY(survey(q, &x, &found));
    *identity = found.disorder == 0;
    return PLAIT_OK;
}

plait_status gpu_find_too_wide(plait_queue *q, const plait_view *x, int64_t *first)
{
    findings found;
    TRY(survey(q, x, &found));
    *first = found.bad_row;
    return PLAIT_OK;
}
