/* Groups of products whose sizes all differ, against MKL's and cuBLAS's grouped gemm. */
#include "race.h"

enum { LARGEST = 24 };

/* The members' operands follow each other in three long columns. */
typedef struct groups {
    int64_t count, each;     /* Groups, and members in one. */
    int64_t *sides, *starts; /* Of each group. */
    const dense *operands[3];
} groups;

static groups random_groups(bench *b, int64_t each)
{
    groups g = {.count = 1 + b->entries / (each * LARGEST * LARGEST / 3), .each = each};
    g.sides = host_memory(b, g.count, sizeof *g.sides);
    g.starts = host_memory(b, g.count + 1, sizeof *g.starts);
    g.starts[0] = 0;
    for (int64_t i = 0; i < g.count; i++) {
        g.sides[i] = 2 + (int64_t)(random_bits(b->seed, i) % (LARGEST - 1));
        g.starts[i + 1] = g.starts[i] + each * g.sides[i] * g.sides[i];
    }
    for (int x = 0; x < 3; x++)
        g.operands[x] = (x < 2 ? input : output)(b, g.starts[g.count], 1, BY_COLUMN);
    return g;
}

static expected grouped_element(const void *context, int64_t at, int64_t col)
{
    const groups *g = context;
    int64_t group = 0;
    for (int64_t step = INT64_C(1) << 32; step > 0; step /= 2)
        group += group + step < g->count && g->starts[group + step] <= at ? step : 0;
    const int64_t n = g->sides[group], place = (at - g->starts[group]) % (n * n), row = place % n;
    expected sum = {0, (double)n};
    for (int64_t k = 0; k < n; k++)
        sum.value += element(g->operands[0], at - place + k * n + row, col) *
                     element(g->operands[1], at - row + k, col);
    return sum;
}

/* Pointers to every member of an operand, on the device. */
static char **member_list(bench *b, const groups *g, const dense *x)
{
    char **list = host_memory(b, g->count * g->each, sizeof *list);
    for (int64_t i = 0; i < g->count * g->each; i++) {
        const int64_t n = g->sides[i / g->each];
        list[i] = plait_row(x->view, g->starts[i / g->each] + i % g->each * n * n).data;
    }
    return on_device(b, list, g->count * g->each * (int64_t)sizeof *list);
}

/* An integer for each group: the given one, or its side if that is negative. */
static void *integers(bench *b, const groups *g, int64_t value, bool wide)
{
    void *array = host_memory(b, g->count, 8);
    for (int64_t i = 0; i < g->count; i++)
        if (wide)
            ((int64_t *)array)[i] = value < 0 ? g->sides[i] : value;
        else
            ((int32_t *)array)[i] = (int32_t)(value < 0 ? g->sides[i] : value);
    return array;
}

static void *factors(bench *b, const groups *g, number value)
{
    void *array = host_memory(b, g->count, sizeof value);
    for (int64_t i = 0; i < g->count; i++)
        store(array, b->type, i, value);
    return array;
}

static void groups_row(bench *b, int64_t each)
{
    next_row(b, "%" PRId64 " in each", each);
    const groups g = random_groups(b, each);
    char **lists[] = {member_list(b, &g, g.operands[0]), member_list(b, &g, g.operands[1]),
                      member_list(b, &g, g.operands[2])};
    void *n = integers(b, &g, -1, b->wide), *counts = integers(b, &g, each, b->wide);
    void *plain = integers(b, &g, b->on_cpu ? CBLAS_NO_TRANS : 0, false), *ones = factors(b, &g, 1),
         *zeros = factors(b, &g, 0);
    plait_gemm_group *own = host_memory(b, g.count, sizeof *own);
    for (int64_t i = 0; i < g.count; i++) {
        const plait_view v = plait_matrix(NULL, b->type, g.sides[i], g.sides[i], 1, g.sides[i]);
        own[i] = (plait_gemm_group){each,
                                    plait_real(1),
                                    plait_listed(v, lists[0] + i * each),
                                    plait_listed(v, lists[1] + i * each),
                                    plait_real(0),
                                    plait_listed(v, lists[2] + i * each)};
    }
    expect_elements(b, g.operands[2], grouped_element, &g, 2 * LARGEST);
    set_work(b, 3 * (double)g.operands[2]->bytes, 0);

    while (plait_turn(b, ""))
        while (lap(b))
            ok(b, plait_gemm_groups(b->q, g.count, own));
    while (peer_turn(b, MKL, ""))
        while (lap(b))
            PEER_AS(void, b, "cblas_?gemm_batch", CBLAS_COL_MAJOR, plain, plain, n, n, n, ones, lists[0], n,
                    lists[1], n, zeros, lists[2], n, g.count, counts);
    while (!is_complex_type(b->type) && peer_turn(b, CUBLAS, ""))
        while (lap(b))
            PEER(b, "cublas?gemmGroupedBatched", b->handle, plain, plain, n, n, n, ones, lists[0], n,
                 lists[1], n, zeros, lists[2], n, g.count, counts);
}

static void grouped_products(bench *b)
{
    groups_row(b, 1);
    groups_row(b, 32);
}

RACES({"batch-gemm-groups", "C = A B for groups with sides from 2 to 24", grouped_products, 0, 0});
