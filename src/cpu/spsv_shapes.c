/* Finds which entries of each row form spans. Meshes with several unknowns a node, wide stencils and complete
 * factors consist mostly of them. */
#include "cpu/spsv_planner.h"

enum {
    MOST_LANES = 4,
    SAMPLED_ROWS = 128,
    MIN_SPAN_GAIN = 6 /* Loads of x that a row's spans must save, to repay the sum across a vector. */
};

/* The width that would save the most loads on a sample of rows. */
static int choose_span_width(const planner *p)
{
    const csr *a = &p->a;
    int64_t gains[MOST_LANES + 1] = {0};
    for (int64_t i = a->rows / SAMPLED_ROWS / 2; i < a->rows; i += (a->rows / SAMPLED_ROWS) | 1) {
        const range row = row_range(a, i);
        for (int64_t k = row.begin, length; k < row.end; k += length) {
            const int64_t j = column_at(a, k);
            for (length = 1; k + length < row.end && column_at(a, k + length) == j + length;)
                length++;
            for (int width = 2; length > 1 && width <= p->kernels->lanes; width++)
                gains[width] += length / width * (width - 1);
        }
    }
    int best = p->kernels->lanes;
    for (int width = best - 1; width > 1; width--)
        best = gains[width] > gains[best] ? width : best;
    return best;
}

static row_shape shape_of(const planner *p, int64_t i, int64_t entries)
{
    const range row = row_range(&p->a, i);
    int64_t spans = 0, covered = 0;
    for (int64_t k = row.begin; k < row.end && spans < UINT16_MAX;) {
        const int width = width_at(p, i, k, row.end);
        spans += width > 1;
        covered += width > 1 ? width : 0;
        k += width;
    }
    /* Sparse rows have a few neighbours by chance, whose spans would only add branches. */
    const bool pays = covered - spans >= max_of(MIN_SPAN_GAIN, entries / 4);
    return pays ? (row_shape){entries, spans, entries - covered} : (row_shape){entries, 0, entries};
}

plait_status find_shapes(plait_queue *q, planner *p)
{
    const csr a = p->a;
    p->span_width = choose_span_width(p);
    p->has_plain_pivots = true;
    TRY(scratch(q, &p->shapes, a.rows, sizeof *p->shapes));
    for (int64_t i = 0; i < a.rows; i++) {
        const range row = row_range(&a, i);
        int64_t entries = 0, terms = 0, neighbours = 0;
        for (int64_t k = row.begin, before = -2; k < row.end; k++) {
            const int64_t j = column_at(&a, k), distance = (j - i) * p->side;
            entries += distance > 0;
            terms += j == i;
            neighbours += j == before + 1;
            before = j;
        }
        if (entries > UINT32_MAX)
            return fail(PLAIT_UNSUPPORTED,
                        "row %" PRId64 " of a has %" PRId64 " entries, too many to analyse", i, entries);
        const bool may_span = neighbours >= max_of(MIN_SPAN_GAIN, entries / 4);
        p->shapes[i] = may_span ? shape_of(p, i, entries) : (row_shape){entries, 0, entries};
        p->entries += entries;
        p->pivot_terms += terms;
        p->has_plain_pivots &= terms == 1;
    }
    return PLAIT_OK;
}
