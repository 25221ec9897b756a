/* Finds each row's strict triangle, which rows form bundles, and which entries of the others form spans. */
#include "cpu/spsv_planner.h"

enum {
    SAMPLED_ROWS = 64,
    MIN_SPAN_GAIN = 6,  /* Loads of x that a row's spans must save, to repay the sum across a vector. */
    MIN_BUNDLE_GAIN = 3 /* And that a bundle must save, since sparse rows are alike by chance now and then. */
};

/* ---- Rows as the planner reads them ---- */

/* Sorted rows with 32-bit columns from 0 serve as they are. Others are copied, less the other triangle. */
static plait_status copy_rows(plait_queue *q, planner *p, const triangle *t)
{
    const csr *a = &t->pattern;
    int32_t *columns;
    p->offsets.wide = p->sources.wide = t->wide_positions;
    TRY(scratch(q, &p->offsets.data, a->rows + 1, index_size(t->wide_positions)));
    TRY(scratch(q, &p->sources.data, a->entries, index_size(t->wide_positions)));
    TRY(scratch(q, &columns, a->entries, sizeof *columns));
    int64_t to = 0;
    for (int64_t i = 0; i < a->rows; i++) {
        const range row = row_range(a, i);
        write_index(p->offsets, i, to);
        if (row.end - row.begin > UINT32_MAX)
            return fail(PLAIT_UNSUPPORTED,
                        "row %" PRId64 " of a has %" PRId64 " entries, too many to analyse", i,
                        row.end - row.begin);
        for (int pass = 0; pass < 2; pass++)
            for (int64_t k = row.begin; k < row.end; k++) {
                const int64_t j = column_at(a, k);
                if (pass == (p->step > 0) ? j != i : !is_beside(p->side, i, j))
                    continue;
                write_index(p->sources, to, t->sources ? index_at(t->sources, a->wide, k) : k);
                columns[to++] = j;
            }
    }
    write_index(p->offsets, a->rows, to);
    p->columns = columns;
    return PLAIT_OK;
}

/* The length of row i's strict triangle. Its pivot's terms are counted in `terms`. */
static inline int64_t split_row(const planner *p, int64_t i, int64_t *terms)
{
    const int64_t length = read_index(p->offsets, i + 1) - read_index(p->offsets, i), step = p->step;
    *terms = 0;
    if (length == 0)
        return 0;
    const int32_t *column = p->columns + first_position(p, i);
    int64_t n = length - 1;
    if (column[n * step] != i || (n > 0 && column[(n - 1) * step] == i)) {
        n = 0;
        for (int64_t left = length; left > 1; left -= left / 2)
            n += (left / 2) & -(int64_t)((column[(n + left / 2) * step] - i) * step < 0);
        n += (column[n * step] - i) * step < 0;
    }
    while (n + *terms < length && column[(n + *terms) * step] == i)
        ++*terms;
    return n;
}

/* ---- Spans ---- */

static inline bool spans_pay(int64_t saved, int64_t entries)
{
    return saved >= max_of(MIN_SPAN_GAIN, entries / 4);
}

/* The width that would save the most loads on a sample of rows, or 0 if few rows would have spans. */
static int choose_span_width(const planner *p)
{
    int64_t gains[MOST_LANES + 1] = {0}, entries = 0, terms;
    for (int64_t i = p->rows / SAMPLED_ROWS / 2; i < p->rows; i += (p->rows / SAMPLED_ROWS) | 1) {
        const range row = first_entries(p, i, split_row(p, i, &terms));
        int64_t saved[MOST_LANES + 1] = {0};
        for (int64_t k = row.begin, length; row.end - row.begin > MIN_SPAN_GAIN && k < row.end; k += length) {
            for (length = 1; k + length < row.end && p->columns[k + length] == p->columns[k] + length;)
                length++;
            for (int width = 2; length > 1 && width <= MOST_LANES; width++)
                saved[width] += length / width * (width - 1);
        }
        for (int width = 2; width <= MOST_LANES; width++)
            gains[width] += spans_pay(saved[width], row.end - row.begin) ? saved[width] : 0;
        entries += row.end - row.begin;
    }
    int best = 0;
    for (int width = p->kernels->lanes; width > 1; width--)
        best = gains[width] > max_of(gains[best], entries / 16) ? width : best;
    return best;
}

static void find_spans(const planner *p, bundle *b)
{
    const range row = first_entries(p, b->row, b->entries);
    int64_t spans = 0;
    for (int64_t k = row.begin, width; k < row.end && spans < UINT16_MAX; k += width) {
        width = width_at(p, b->row, k, row.end);
        spans += width > 1;
    }
    if (spans_pay(spans * (p->span_width - 1), b->entries)) {
        b->spans = spans;
        b->singles -= spans * p->span_width;
    }
}

/* ---- Bundles ---- */

/* Whether the r-th row after b's first, with this many entries, continues a bundle of that kind. */
static inline bool continues(const planner *p, const bundle *b, run_kind kind, int64_t r, int64_t entries)
{
    const int64_t step = p->step, shift = kind == NODES ? 0 : r * step;
    if (entries != b->entries + (kind == NODES ? r : 0))
        return false;
    const int32_t *first = p->columns + first_entries(p, b->row, b->entries).begin;
    const int32_t *other = p->columns + first_entries(p, b->row + r * step, b->entries).begin;
    if (other[0] - first[0] != shift)
        return false;
    int32_t differs = 0;
    for (int64_t n = 1; n < b->entries; n++)
        differs |= (other[n] - first[n]) ^ (int32_t)shift;
    const int32_t *rest = p->columns + first_position(p, b->row + r * step) + b->entries * step;
    for (int64_t n = 0; kind == NODES && n < r; n++)
        differs |= rest[n * step] != b->row + n * step;
    return !differs;
}

/* The most rows of a line that b could start: only the entry next to the diagonal may name one of them, and
 * whole vectors of x are loaded. It tells whether there is that entry. */
static inline int64_t longest_line(const planner *p, const bundle *b, bool *is_chained)
{
    const int64_t step = p->step, lanes = p->kernels->lanes;
    *is_chained = p->columns[first_position(p, b->row) + (b->entries - 1) * step] == b->row - step;
    const range row = first_entries(p, b->row, b->entries - *is_chained);
    int32_t least = INT32_MAX, most = 0;
    for (int64_t k = row.begin; k < row.end; k++) {
        least = p->columns[k] < least ? p->columns[k] : least;
        most = p->columns[k] > most ? p->columns[k] : most;
    }
    return most + lanes > p->rows ? 1 : min_of(lanes, step > 0 ? b->row - most : (int64_t)least - b->row);
}

/* Adds to b those of the `left` rows after it that fit. Their strict triangles have these `lengths`. */
static inline void grow(const planner *p, bundle *b, const uint32_t *lengths, int64_t left)
{
    run_kind kind = lengths[1] == b->entries ? LINES : NODES;
    if (b->entries == 0 || !continues(p, b, kind, 1, lengths[1]))
        return;
    bool is_chained = false;
    const int64_t most =
        min_of(left + 1, kind == LINES ? longest_line(p, b, &is_chained) : p->kernels->lanes);
    int64_t height = min_of(most, 2);
    while (height < most && continues(p, b, kind, height, lengths[height]))
        height++;
    /* Six unknowns a node go as two threes, for which there are faster kernels. */
    if (kind == NODES && height == 4 && left >= 4 && continues(p, b, kind, 4, lengths[4]))
        height = 3;
    const int64_t singles = b->entries - is_chained;
    if (singles * (height - 1) >= MIN_BUNDLE_GAIN) {
        b->singles = singles;
        b->height = height;
        b->kind = is_chained ? CHAINED_LINES : kind;
    }
}

/* Measures the rows, in the order of solving. */
static void measure_rows(planner *into, uint32_t *lengths)
{
    planner p = *into;
    p.has_plain_pivots = true;
    for (int64_t n = 0, terms; n < p.rows; n++) {
        p.entries += lengths[n] = split_row(&p, row_at_step(p.side, p.rows, n), &terms);
        p.pivot_terms += terms;
        p.has_plain_pivots &= terms == 1;
    }
    *into = p;
}

static int64_t list_bundles(planner p, const uint32_t *lengths)
{
    bundle *b = p.bundles;
    for (int64_t n = 0; n < p.rows; n += b++->height) {
        *b = (bundle){.row = row_at_step(p.side, p.rows, n),
                      .entries = lengths[n],
                      .singles = lengths[n],
                      .height = 1,
                      .kind = LONG_ROWS};
        if (n + 1 < p.rows)
            grow(&p, b, lengths + n, p.rows - n - 1);
        if (p.span_width && b->height == 1 && b->entries > MIN_SPAN_GAIN)
            find_spans(&p, b);
    }
    return b - p.bundles;
}

plait_status find_shapes(plait_queue *q, planner *p, const triangle *t)
{
    const csr *a = &t->pattern;
    uint32_t *lengths;
    p->offsets.data = (void *)a->offsets;
    p->sources.data = (void *)t->sources;
    p->columns = a->columns;
    if (!a->sorted || a->wide || a->base || t->side == NEITHER)
        TRY(copy_rows(q, p, t));
    TRY(scratch(q, &lengths, p->rows, sizeof *lengths));
    TRY(scratch(q, &p->bundles, p->rows, sizeof *p->bundles));
    measure_rows(p, lengths);
    p->span_width = choose_span_width(p);
    p->bundle_count = list_bundles(*p, lengths);
    return PLAIT_OK;
}
