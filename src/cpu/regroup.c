/* Transposition as a counting sort. Threads take equal pieces of the entries, whatever the rows' lengths, and
 * each has its own cursor in every group that it meets, so the sort is stable and needs no atomics.
 *
 * "scatter" sends entries straight to their columns. When that would miss the cache at every entry, "buckets"
 * first sends them to a few hundred ranges of columns, and then sorts each range within the cache.
 * When a few threads would write to the same columns, and so to the same lines of cache, "owners" gives each
 * a range of columns, whose entries it picks from all. */
#include <string.h>

#include "cpu/kernels/indices.h"
#include "cpu/kernels/regroup.h"
#include "cpu/ranges.h"
#include "cpu/variants.h"
#include "ops/regroup.h"

KERNEL_VARIANTS(regroup_kernels, ANY_TYPE, BY_INDEX, BY_ISA);

enum {
    GRAIN = 1 << 13,         /* Entries that repay a thread over the four passes. */
    MAX_OWNERS = 4,          /* Each reads every column index. */
    MAX_BUCKETS = 512,       /* Their open lines stay in the second-level cache. */
    CACHED_BYTES = 8 << 20,  /* A larger result repays prefetching, */
    SPILLED_BYTES = 32 << 20 /* and one past this a second pass. */
};

typedef struct part_state {
    range span; /* The groups that the part's entries fall in. */
    char *cursors;
    int64_t start; /* Of the part's share of the groups, in the result. */
    range own;     /* The groups that it sorts: buckets, or an owner's columns. */
    char *buffer;
} part_state;

typedef struct job {
    const regrouping *r;
    const regroup_kernels *kernels;
    const index_kernels *index_kernels;
    int64_t size; /* Of an index. */
    int parts, shift;
    bool uncached, by_owners;
    int64_t group_count;
    char *ends; /* Where each group ends, once its cursors are placed. */
    entry_arrays to;
    part_state *part;
} job;

static char *at(const void *array, int64_t i, int64_t size)
{
    return array ? (char *)array + i * size : NULL;
}

static groups groups_of(const job *j, int part)
{
    return (groups){j->part[part].cursors, j->r->a.base + j->part[part].span.begin, j->shift, j->uncached};
}

static void find_span(void *context, int part, int parts)
{
    const job *j = context;
    const csr *a = &j->r->a;
    const index_survey s = j->index_kernels->survey(a->columns, share_of(a->entries, part, parts));
    j->part[part].span = (range){s.least - a->base, s.most - a->base + 1};
}

static void count_part(void *context, int part, int parts)
{
    const job *j = context;
    const range piece = share_of(j->r->a.entries, part, parts), span = j->part[part].span;
    memset(j->part[part].cursors, 0, (size_t)((span.end - span.begin) * j->size));
    j->kernels->count(at(j->r->a.columns, piece.begin, j->size), piece.end - piece.begin, groups_of(j, part));
}

/* Adds every part's counts to `ends`, over some groups. */
static int64_t add_counts(const job *j, range own, bool hands_out)
{
    int64_t sum = 0;
    for (const part_state *p = j->part; p < j->part + j->parts; p++) {
        const int64_t begin = max_of(own.begin, p->span.begin), end = min_of(own.end, p->span.end);
        if (begin < end)
            sum += j->kernels->add(at(j->ends, begin, j->size),
                                   at(p->cursors, begin - p->span.begin, j->size), end - begin, hands_out);
    }
    return sum;
}

static void total_groups(void *context, int part, int parts)
{
    const job *j = context;
    const range own = share_of(j->group_count, part, parts);
    memset(at(j->ends, own.begin, j->size), 0, (size_t)((own.end - own.begin) * j->size));
    j->part[part].start = add_counts(j, own, false);
}

static void place_cursors(void *context, int part, int parts)
{
    const job *j = context;
    const range own = share_of(j->group_count, part, parts);
    j->kernels->scan(at(j->ends, own.begin, j->size), own.end - own.begin, j->part[part].start);
    if (!j->by_owners)
        add_counts(j, own, true);
}

static void scatter_part(void *context, int part, int parts)
{
    const job *j = context;
    const regrouping *r = j->r;
    const index_array offsets = {(void *)r->a.offsets, r->a.wide, r->a.base};
    const range piece = j->by_owners ? (range){0, r->a.entries} : share_of(r->a.entries, part, parts);
    const range own_keys = {j->part[part].own.begin + r->a.base, j->part[part].own.end + r->a.base};
    _Alignas(64) char rows[CHUNK_ENTRIES * sizeof(int64_t)], positions[CHUNK_ENTRIES * sizeof(int64_t)];
    int64_t row = r->rows ? 0 : row_holding(offsets, r->a.rows, piece.begin);
    for (int64_t k = piece.begin; k < piece.end; k += CHUNK_ENTRIES) {
        const int64_t count = min_of(CHUNK_ENTRIES, piece.end - k);
        const entry_arrays from = {at(r->a.columns, k, j->size), r->rows ? at(r->rows, k, j->size) : rows,
                                   r->a.values ? at(r->a.values, k, r->item_size) : positions};
        if (!r->rows)
            row = j->index_kernels->expand(offsets, row, (range){k, k + count}, rows, r->base);
        if (!r->a.values && r->item_size)
            j->kernels->number(positions, count, k);
        if (j->by_owners)
            j->kernels->scatter_own(&from, count, own_keys, (groups){j->ends, r->a.base, 0, false}, &j->to,
                                    r->item_size);
        else
            j->kernels->scatter(&from, count, groups_of(j, part), &j->to, r->item_size);
    }
}

/* Whether columns that several parts have counted lie all over, and not just where two bands meet. */
static bool parts_share_columns(const job *j)
{
    enum { SAMPLES = 64 };
    int shared = 0, first = SAMPLES, last = 0;
    for (int s = 0; s < SAMPLES; s++) {
        const int64_t column = share_of(j->group_count, s, SAMPLES).begin;
        int users = 0;
        for (const part_state *p = j->part; p < j->part + j->parts; p++)
            users += column >= p->span.begin && column < p->span.end &&
                     index_at(p->cursors, j->r->a.wide, column - p->span.begin) > 0;
        if (users > 1) {
            shared++;
            first = (int)min_of(first, s);
            last = s;
        }
    }
    return shared > SAMPLES / 16 && last - first > SAMPLES / 2 && (j->parts == 2 || shared > SAMPLES / 4);
}

/* By where the columns start, which `ends` holds until entries move. */
static void appoint_owners(job *j)
{
    for (int64_t part = 0, first = 0; part < j->parts; part++) {
        const int64_t end = first_at_least(from_zero(j->ends, j->r->a.wide), (range){0, j->group_count},
                                           share_of(j->r->a.entries, part, j->parts).end);
        j->part[part].own = (range){first, end};
        first = end;
    }
}

/* Sorts the entries into j->to by group, and sets j->ends. */
static plait_status distribute(plait_queue *q, job *j)
{
    if (j->parts == 1) {
        j->part->cursors = j->ends;
        count_part(j, 0, 1);
        j->kernels->scan(j->ends, j->group_count, 0);
        scatter_part(j, 0, 1);
        return PLAIT_OK;
    }
    for (part_state *p = j->part; p < j->part + j->parts; p++)
        TRY(scratch(q, &p->cursors, p->span.end - p->span.begin, j->size));
    run_parts(j->parts, count_part, j);
    j->by_owners =
        !j->shift && takes(q, "owners", j->parts <= MAX_OWNERS && !j->uncached && parts_share_columns(j));
    const int adders = (int)min_of(j->parts, threads_for(q, j->group_count * j->parts, GRAIN));
    run_parts(adders, total_groups, j);
    for (int64_t part = 0, start = 0; part < adders; part++) {
        const int64_t own = j->part[part].start;
        j->part[part].start = start;
        start += own;
    }
    run_parts(adders, place_cursors, j);
    if (j->by_owners)
        appoint_owners(j);
    run_parts(j->parts, scatter_part, j);
    return PLAIT_OK;
}

static void span_all_groups(job *j)
{
    for (int part = 0; part < j->parts; part++)
        j->part[part] = (part_state){.span = {0, j->group_count}};
}

static index_array bucket_offsets(const job *j)
{
    return (index_array){j->ends - j->size, j->r->a.wide, 0};
}

static void sort_buckets(void *context, int part, int parts)
{
    (void)parts;
    const job *j = context;
    const regrouping *r = j->r;
    const part_state *p = &j->part[part];
    for (int64_t b = p->own.begin; b < p->own.end; b++) {
        const int64_t start = read_index(bucket_offsets(j), b),
                      count = read_index(bucket_offsets(j), b + 1) - start;
        const int64_t first = b << j->shift, width = min_of((int64_t)1 << j->shift, r->a.cols - first);
        const groups columns = {at(r->offsets, first + 1, j->size), first + r->a.base, 0, false};
        const entry_arrays from = {at(j->to.keys, start, j->size), p->buffer, at(p->buffer, count, j->size)};
        memset((char *)r->offsets + (first + 1) * j->size, 0, (size_t)(width * j->size));
        j->kernels->count(from.keys, count, columns);
        j->kernels->scan(columns.cursors, width, start);
        memcpy(from.labels, at(r->indices, start, j->size), (size_t)(count * j->size));
        if (r->item_size)
            memcpy(from.items, at(r->items, start, r->item_size), (size_t)(count * r->item_size));
        j->kernels->scatter(&from, count, columns, &j->to, r->item_size);
    }
}

/* The first pass writes to the result's own arrays, so only the keys and a bucket a thread need workspace. */
static plait_status by_buckets(plait_queue *q, job *j)
{
    const regrouping *r = j->r;
    int64_t offsets[MAX_BUCKETS + 1] = {0};
    for (j->shift = 1; (r->a.cols - 1) >> j->shift >= MAX_BUCKETS;)
        j->shift++;
    j->group_count = ((r->a.cols - 1) >> j->shift) + 1;
    j->ends = at(offsets, 1, j->size);
    span_all_groups(j);
    TRY(scratch(q, &j->to.keys, r->a.entries, j->size));
    TRY(distribute(q, j));
    for (int part = 0; part < j->parts; part++) {
        part_state *p = &j->part[part];
        int64_t largest = 0;
        p->own = rows_by_entries(bucket_offsets(j), j->group_count, part, j->parts);
        for (int64_t b = p->own.begin; b < p->own.end; b++)
            largest =
                max_of(largest, read_index(bucket_offsets(j), b + 1) - read_index(bucket_offsets(j), b));
        TRY(scratch(q, &p->buffer, largest + 1, j->size + r->item_size));
    }
    run_parts(j->parts, sort_buckets, j);
    return PLAIT_OK;
}

/* Whether most entries go to a column that no recent entry came near, judged from a few stretches. */
static bool is_scattered(const csr *a)
{
    enum { STRETCHES = 4, LENGTH = 2048, SEEN = 4096, NEAR_BITS = 4 };
    const int64_t length = min_of(LENGTH, a->entries / STRETCHES);
    int64_t misses = 0;
    for (int s = 0; s < STRETCHES; s++) {
        uint8_t seen[SEEN] = {0};
        const range share = share_of(a->entries, s, STRETCHES);
        const int64_t begin = (share.begin + share.end - length) / 2;
        for (int64_t k = begin; k < begin + length; k++) {
            const uint64_t near = (uint64_t)index_at(a->columns, a->wide, k) >> NEAR_BITS;
            const uint8_t tag = (uint8_t)(near / SEEN % UINT8_MAX + 1);
            misses += seen[near % SEEN] != tag;
            seen[near % SEEN] = tag;
        }
    }
    return misses > STRETCHES * length / 4;
}

/* Narrows each part's span if cursors for all columns would outweigh its entries, and says whether they fit.
 */
static bool spans_fit(job *j)
{
    const csr *a = &j->r->a;
    span_all_groups(j);
    if (j->parts == 1 || j->parts * a->cols <= a->entries / 2)
        return true;
    run_parts(j->parts, find_span, j);
    int64_t cursors = 0;
    for (int part = 0; part < j->parts; part++)
        cursors += j->part[part].span.end - j->part[part].span.begin;
    return cursors <= 2 * (a->entries + a->cols);
}

static plait_status regroup(plait_queue *q, job *j)
{
    const regrouping *r = j->r;
    TRY(scratch(q, &j->part, j->parts, sizeof *j->part));
    const int64_t bytes = r->a.entries * (j->size + r->item_size);
    j->uncached = bytes > CACHED_BYTES;
    const bool spills = bytes > SPILLED_BYTES && is_scattered(&r->a);
    const bool buckets = takes(q, "buckets", spills) || !spans_fit(j);
    TRY(buckets ? by_buckets(q, j) : distribute(q, j));
    if (r->names_method && buckets)
        chose(q, "buckets", "columns are scattered beyond the cache");
    else if (r->names_method)
        chose(q, j->by_owners ? "owners" : "scatter", j->by_owners ? "threads would share columns" : "");
    const index_array offsets = {r->offsets, r->a.wide, 0};
    write_index(offsets, 0, 0);
    return r->base ? cpu_copy_indices(q, offsets, (index_array){r->offsets, r->a.wide, 1}, r->a.cols + 1)
                   : PLAIT_OK;
}

plait_status cpu_regroup(plait_queue *q, const regrouping *r)
{
    job j = {.r = r,
             .kernels = KERNELS(regroup_kernels, q, PLAIT_FLOAT, r->a.wide),
             .index_kernels = index_kernels_for(q, r->a.wide),
             .size = index_size(r->a.wide),
             .parts = threads_for(q, r->a.entries, GRAIN),
             .group_count = r->a.cols,
             .ends = at(r->offsets, 1, index_size(r->a.wide)),
             .to = {NULL, r->indices, r->items}};
    const int64_t mark = scratch_mark(q);
    const plait_status status = regroup(q, &j);
    scratch_release(q, mark);
    return status;
}
