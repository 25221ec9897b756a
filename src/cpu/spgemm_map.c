#include "cpu/spgemm_map.h"

#include "cpu/ranges.h"
#include "cpu/variants.h"

KERNEL_VARIANTS(spgemm_map_kernels, BY_TYPE, BY_INDEX, BY_ISA);

enum { THREAD_GRAIN = 6000 }; /* Products. */

/* Piece k has the rows from rows[k] and the slots from starts[k]. With no slots, the map was not made. */
typedef struct map_plan {
    plan plan;
    int64_t pieces, longest;
    int64_t *rows, *starts;
    slot_array slots;
    bool *joins;
} map_plan;

typedef struct map_job {
    const terms *terms;
    const sparse_result *c;
    term_counter *count_products;
    bool joins_spans;
    const spgemm_map_kernels *kernels;
    const map_plan *map;
    char *buffers; /* Null while the map is made. */
    int64_t buffer_bytes;
} map_job;

static range rows_of(const map_plan *map, int64_t piece)
{
    return (range){map->rows[piece], map->rows[piece + 1]};
}

static void run_pieces(void *context, int part, int parts)
{
    const map_job *job = context;
    const map_plan *map = job->map;
    const range mine = rows_by_entries((index_array){map->starts, true, 0}, map->pieces, part, parts);
    for (int64_t k = mine.begin; k < mine.end; k++)
        if (job->buffers)
            job->kernels->follow_piece(job->terms, rows_of(map, k), job->c,
                                       slots_from(map->slots, map->starts[k]), map->joins,
                                       job->buffers + part * job->buffer_bytes);
        else
            job->kernels->map_piece(job->terms, rows_of(map, k), job->c,
                                    slots_from(map->slots, map->starts[k]), map->joins);
}

static void cut_pieces(const map_job *job, map_plan *map)
{
    const index_array offsets = job->c->offsets;
    const int64_t rows = job->terms->rows;
    map->rows[0] = map->starts[0] = 0;
    for (int64_t row = 0, k = 0; row < rows; row = map->rows[++k]) {
        const int64_t first = read_index(offsets, row);
        const int64_t end =
            max_of(first_at_least(offsets, (range){row, rows + 1}, first + PIECE_ENTRIES + 1) - 1, row + 1);
        map->rows[k + 1] = end;
        map->starts[k + 1] = map->starts[k] + job->count_products(job->terms, (range){row, end});
        map->longest = max_of(map->longest, read_index(offsets, end) - first);
        map->pieces = k + 1;
    }
}

static plait_status make_map(plait_queue *q, plan *p, const void *context)
{
    map_plan *map = (map_plan *)p;
    map_job job = *(const map_job *)context;
    const int64_t most_pieces = 2 * (job.c->entries / PIECE_ENTRIES) + 2; /* Any two in a row overfill one. */
    TRY(plan_alloc(q, p, &map->rows, most_pieces + 1, sizeof(int64_t)));
    TRY(plan_alloc(q, p, &map->starts, most_pieces + 1, sizeof(int64_t)));
    cut_pieces(&job, map);
    const int64_t products = map->starts[map->pieces];
    map->slots.wide = map->longest > UINT16_MAX;
    const int64_t slot_size = map->slots.wide ? 4 : 2;
    if (map->longest > UINT32_MAX || products > workspace_budget(q) / slot_size)
        return PLAIT_OK;
    TRY(plan_alloc(q, p, &map->slots.data, products, slot_size));
    if (job.joins_spans)
        TRY(plan_alloc(q, p, &map->joins, job.terms->a.entries, sizeof(bool)));
    job.map = map;
    run_parts(threads_for(q, products, THREAD_GRAIN), run_pieces, &job);
    return PLAIT_OK;
}

static const plan_kind map_kind = {sizeof(map_plan), make_map, NULL};

plait_status cpu_map_products(plait_queue *q, const terms *t, const sparse_result *c,
                              term_counter *count_products, bool joins_spans)
{
    const map_job job = {
        t, c, count_products, joins_spans, KERNELS(spgemm_map_kernels, q, t->type, t->wide), NULL, NULL, 0};
    const map_plan *map;
    TRY(obtain_plan(q, c->matrix, &map_kind, t->structure, &job, &map));
    chose(q, map->slots.data ? "mapped" : "rows", map->slots.data ? "" : "a map would be too large");
    return PLAIT_OK;
}

plait_status cpu_follow_map(plait_queue *q, const terms *t, const sparse_result *c, bool *followed)
{
    const map_plan *map = c->matrix ? find_plan(c->matrix, &map_kind, t->structure) : NULL;
    const int64_t buffer_bytes = map ? max_of(round_up((map->longest + 1) * size_of(t->type), 64), 64) : 64;
    *followed = map && map->slots.data && buffer_bytes <= workspace_budget(q) && takes(q, "mapped", true);
    if (!*followed)
        return PLAIT_OK;
    map_job job = {t,   c,    NULL,        false, KERNELS(spgemm_map_kernels, q, t->type, t->wide),
                   map, NULL, buffer_bytes};
    const int threads = (int)min_of(threads_for(q, map->starts[map->pieces], THREAD_GRAIN),
                                    workspace_budget(q) / buffer_bytes);
    TRY(scratch(q, &job.buffers, threads, buffer_bytes));
    run_parts(threads, run_pieces, &job);
    chose(q, "mapped", "the terms were analysed");
    return PLAIT_OK;
}
