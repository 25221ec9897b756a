/* Sparse sums on the CPU. Equal patterns need no merging. */
#include <string.h>

#include "cpu/spgemm.h"
#include "cpu/threads.h"
#include "cpu/variants.h"

KERNEL_VARIANTS(spadd_kernels, BY_TYPE, BY_INDEX, BY_ISA);

enum { COMPARE_GRAIN = 65536, GLANCE = 256 }; /* Bytes. */

static int64_t count_terms(const terms *t, range rows)
{
    return entries_in(&t->a, rows) + entries_in(&t->d, rows);
}

typedef struct comparison {
    const char *x, *y;
    int64_t bytes;
    _Atomic bool differs;
} comparison;

static void compare_part(void *context, int part, int parts)
{
    comparison *c = context;
    const range mine = share_of(c->bytes, part, parts);
    if (memcmp(c->x + mine.begin, c->y + mine.begin, mine.end - mine.begin) != 0)
        c->differs = true;
}

static bool same_indices(const plait_queue *q, const void *x, const void *y, bool wide, int64_t count)
{
    comparison c = {x, y, count * index_size(wide), false};
    if (x == y)
        return true;
    if (memcmp(x, y, min_of(c.bytes, GLANCE)) != 0)
        return false;
    run_parts(threads_for(q, c.bytes, COMPARE_GRAIN), compare_part, &c);
    return !c.differs;
}

static bool same_pattern(const plait_queue *q, const csr *a, const csr *b)
{
    return a->entries && a->entries == b->entries && a->wide == b->wide && a->base == b->base &&
           same_indices(q, a->offsets, b->offsets, a->wide, a->rows + 1) &&
           same_indices(q, a->columns, b->columns, a->wide, a->entries);
}

static bool has_pattern_of(const plait_queue *q, const csr *a, const sparse_result *c)
{
    const csr pattern = {.entries = c->entries,
                         .offsets = c->offsets.data,
                         .columns = c->columns.data,
                         .base = c->columns.base,
                         .wide = c->columns.wide};
    return c->offsets.wide == c->columns.wide && same_pattern(q, a, &pattern);
}

plait_status cpu_spadd(plait_queue *q, result_stage stage, const terms *t, sparse_result *c)
{
    const spadd_kernels *kernels = KERNELS(spadd_kernels, q, t->type, t->wide);
    const bool alike = same_pattern(q, &t->a, &t->d) &&
                       (stage != STAGE_VALUES || has_pattern_of(q, &t->a, c)) && takes(q, "alike", true);
    schedule s;
    TRY(make_schedule(q, t, count_terms, (t->a.entries + t->d.entries) / 8, 0, &s));
    s.prefers_counting = alike;
    TRY(run_schedule(q, &s, stage, alike ? kernels->make_alike_rows : kernels->make_rows, t, c));
    if (alike)
        chose(q, "alike", "the patterns are equal");
    return PLAIT_OK;
}
