/* Triangular solves with a lower triangle: of each input, of its Cholesky factor, and of two extreme shapes.
 */
#include "removed.h"

enum { EXPECTED_CALLS = 1000, MANY_COLUMNS = 8 };

/* A race's variant. With none of these, it solves for one right side with a lower triangle, after an
 * analysis. */
enum {
    MANY = 1 << 0, /* Right sides. */
    ROW_MAJOR = 1 << 1,
    TRANSPOSED = 1 << 2,
    UPPER_OF_BOTH = 1 << 3, /* The matrix holds both triangles, as the factors of ILU(0) do. */
    FIRST_SOLVE = 1 << 4    /* From a new handle to its first solution. */
};

typedef struct linear_system {
    const matrix *m;
    uint32_t flags;
    const dense *rhs, *x;
} linear_system;

static bool plait_solves(bench *b, plait_sparse *a, const linear_system *s)
{
    return ok(b,
              plait_spsm(b->q, plait_real(1), (plait_sparse_view){a, s->flags, 0}, s->rhs->view, s->x->view));
}

static void plait_prepared(bench *b, const linear_system *s, bool copies)
{
    const plait_use use = PLAIT_FOR_SPSM(s->x->view.cols);
    plait_sparse_view a = {NULL, s->flags, 0};
    while (analysing(b)) {
        a.matrix = plait_handle(b, s->m->storage);
        ok(b, copies ? plait_optimize(b->q, a, use, EXPECTED_CALLS) : plait_analyse(b->q, a, use));
    }
    while (lap(b))
        plait_solves(b, a.matrix, s);
}

static void plait_first(bench *b, const linear_system *s)
{
    while (lap(b)) {
        plait_sparse *a;
        if (!ok(b, plait_sparse_create(b->q, &a, s->m->storage)))
            continue;
        plait_solves(b, a, s);
        plait_sparse_destroy(a);
    }
}

/* ---- MKL ---- */

static void mkl_turn(bench *b, const linear_system *s, bool hinted)
{
    const int operation = mkl_operation(s->flags),
              order = s->x->order == BY_ROW ? MKL_ROW_MAJOR : MKL_COLUMN_MAJOR;
    const mkl_descr description = mkl_description(s->flags);
    const int64_t columns = s->x->view.cols;
    void *a = hinted ? NULL : mkl_handle(b, s->m->storage);
    while (hinted && analysing(b)) {
        a = mkl_handle(b, s->m->storage);
        if (columns == 1)
            PEER(b, "mkl_sparse_set_sv_hint", a, operation, description, EXPECTED_CALLS);
        else
            PEER(b, "mkl_sparse_set_sm_hint", a, operation, description, order, columns, EXPECTED_CALLS);
        PEER(b, "mkl_sparse_optimize", a);
    }
    while (lap(b)) {
        if (columns == 1)
            TYPED(b, PEER(b, "mkl_sparse_?_trsv", operation, (scalar)1, a, description, s->rhs->data,
                          s->x->data));
        else
            TYPED(b, PEER(b, "mkl_sparse_?_trsm", operation, (scalar)1, a, description, order, s->rhs->data,
                          columns, s->rhs->ld, s->x->data, s->x->ld));
    }
}

/* ---- cuSPARSE ---- */

typedef struct cusparse_solve {
    void *a, *rhs, *x, *plan, *buffer;
    int operation, type;
    bool many;
} cusparse_solve;

/* Calls a step of SpSV or SpSM, whose arguments differ by one. */
#define CUSPARSE_STEP(b, c, step, ...)                                                                     \
    ((c)->many ? PEER(b, "cusparseSpSM_" step, (b)->handle, (c)->operation, 0, (b)->one, (c)->a, (c)->rhs, \
                      (c)->x, (c)->type, 0, __VA_ARGS__)                                                   \
               : PEER(b, "cusparseSpSV_" step, (b)->handle, (c)->operation, (b)->one, (c)->a, (c)->rhs,    \
                      (c)->x, (c)->type, 0, __VA_ARGS__))

/* Everything but the analysis, so that its buffer is not allocated on the clock. */
static cusparse_solve cusparse_setup(bench *b, const linear_system *s)
{
    cusparse_solve c = {.a = cusparse_sparse(b, s->m->storage, s->flags),
                        .operation = cuda_operation(s->flags),
                        .type = cuda_type(b->type),
                        .many = s->x->view.cols > 1};
    c.rhs = c.many ? cusparse_dense(b, s->rhs) : cusparse_vector(b, s->rhs);
    c.x = c.many ? cusparse_dense(b, s->x) : cusparse_vector(b, s->x);
    size_t bytes = 0;
    if (c.many ? PEER(b, "cusparseSpSM_createDescr", &c.plan)
               : PEER(b, "cusparseSpSV_createDescr", &c.plan)) {
        defer_peer(b, c.many ? "cusparseSpSM_destroyDescr" : "cusparseSpSV_destroyDescr", c.plan);
        CUSPARSE_STEP(b, &c, "bufferSize", c.plan, &bytes);
    }
    c.buffer = work_buffer(b, bytes);
    return c;
}

static void cusparse_turn(bench *b, const linear_system *s, bool analyses_each_time)
{
    const cusparse_solve c = cusparse_setup(b, s);
    while (!analyses_each_time && analysing(b))
        CUSPARSE_STEP(b, &c, "analysis", c.plan, c.buffer);
    while (lap(b)) {
        if (analyses_each_time)
            CUSPARSE_STEP(b, &c, "analysis", c.plan, c.buffer);
        CUSPARSE_STEP(b, &c, "solve", c.plan);
    }
}

/* ---- Rows ---- */

static void solve_row(bench *b, const matrix *m)
{
    const int64_t columns = b->variant & MANY ? MANY_COLUMNS : 1;
    const layout order = b->variant & ROW_MAJOR ? BY_ROW : BY_COLUMN;
    const uint32_t flags = b->variant & TRANSPOSED      ? PLAIT_UPPER | PLAIT_TRANSPOSED
                           : b->variant & UPPER_OF_BOTH ? PLAIT_UPPER
                                                        : PLAIT_LOWER;
    const linear_system s = {m, flags, input(b, m->rows, columns, order), output(b, m->rows, columns, order)};
    const double share = b->variant & UPPER_OF_BOTH ? 0.5 : 1;
    expect_solution(b, m, s.flags, s.rhs, s.x);
    set_work(b, share * (double)m->bytes + (double)(s.rhs->bytes + s.x->bytes),
             2 * share * (double)(m->entries * columns));

    const bool first = b->variant & FIRST_SOLVE;
    while (first && plait_turn(b, ""))
        plait_first(b, &s);
    while (!first && plait_turn(b, "optimized"))
        plait_prepared(b, &s, true);
    while (!first && plait_turn(b, "live"))
        plait_prepared(b, &s, false);
    while (peer_turn(b, MKL, "plain"))
        mkl_turn(b, &s, false);
    while (!first && peer_turn(b, MKL, "hinted"))
        mkl_turn(b, &s, true);
    while (peer_turn(b, CUSPARSE, ""))
        cusparse_turn(b, &s, first);
    if (!first)
        removed_solve(b, m, flags, s.rhs, s.x);
}

static void on_triangle(bench *b)
{
    const matrix *m = input_matrix(b, b->variant & TRANSPOSED ? DEFINITE : DOMINANT, 1);
    solve_row(b, b->variant & UPPER_OF_BOTH ? m : triangle_of(b, m, PLAIT_LOWER));
}

/* ---- Shapes of their own ---- */

typedef struct shape {
    int64_t rows, side;
    uint64_t seed;
    const int32_t *places, *nodes; /* Of a grid's nodes in the order of elimination, and the inverse. */
    const int32_t *parents;        /* In the elimination tree. */
} shape;

static int64_t chain_row(const void *context, int64_t row, int32_t *columns)
{
    (void)context;
    columns[0] = (int32_t)row;
    columns[1] = (int32_t)(row - 1);
    return row > 0 ? 2 : 1;
}

static int64_t fifth_full_row(const void *context, int64_t row, int32_t *columns)
{
    const shape *s = context;
    int64_t count = 0;
    for (int64_t j = 0; j <= row; j++)
        if (j == row || random_bits(s->seed, (uint64_t)(row * s->rows + j)) % 5 == 0)
            columns[count++] = (int32_t)j;
    return count;
}

/* The grid neighbours of a place that are eliminated before it. */
static int earlier_neighbours(const shape *s, int64_t place, int32_t *found)
{
    const int64_t node = s->nodes[place], x = node % s->side, y = node / s->side;
    const int64_t around[4] = {x > 0 ? node - 1 : node, x + 1 < s->side ? node + 1 : node,
                               y > 0 ? node - s->side : node, y + 1 < s->side ? node + s->side : node};
    int count = 0;
    for (int k = 0; k < 4; k++)
        if (s->places[around[k]] < place)
            found[count++] = s->places[around[k]];
    return count;
}

/* A row of a Cholesky factor is the union of the tree's paths to it from its earlier neighbours. */
static int64_t cholesky_row(const void *context, int64_t row, int32_t *columns)
{
    const shape *s = context;
    int32_t heads[4];
    const int paths = earlier_neighbours(s, row, heads);
    int64_t count = 0;
    for (int32_t least = -1; least != row; columns[count++] = least) {
        const int32_t done = least;
        least = (int32_t)row;
        for (int p = 0; p < paths; p++) {
            heads[p] = heads[p] == done ? s->parents[done] : heads[p];
            least = heads[p] < least ? heads[p] : least;
        }
    }
    return count;
}

/* Lists a rectangle's nodes by nested dissection: both halves, then the line between them. */
static int32_t *dissect(int32_t *nodes, int64_t corner, int64_t along, int64_t across, int64_t step,
                        int64_t line)
{
    if (along < across)
        return dissect(nodes, corner, across, along, line, step);
    if (across == 0)
        return nodes;
    nodes = dissect(nodes, corner, along / 2, across, step, line);
    nodes = dissect(nodes, corner + (along / 2 + 1) * step, along - along / 2 - 1, across, step, line);
    for (int64_t k = 0; k < across; k++)
        *nodes++ = (int32_t)(corner + along / 2 * step + k * line);
    return nodes;
}

/* The factor of a square grid of about this many entries, in its own order (a full band) or dissected. */
static shape grid_factor(bench *b, bool dissected, double entries)
{
    shape s = {.side = 4};
    while ((dissected ? 4 * log2((double)s.side) : (double)s.side) * (double)(s.side * s.side) < entries)
        s.side++;
    s.rows = s.side * s.side;
    int32_t *nodes = host_memory(b, s.rows, sizeof *nodes), *places = host_memory(b, s.rows, sizeof *places);
    int32_t *parents = host_memory(b, s.rows, sizeof *parents),
            *roots = host_memory(b, s.rows, sizeof *roots);
    if (dissected)
        dissect(nodes, 0, s.side, s.side, 1, s.side);
    for (int32_t i = 0; i < s.rows; i++) {
        nodes[i] = dissected ? nodes[i] : i;
        places[nodes[i]] = i;
    }
    s.nodes = nodes, s.places = places, s.parents = parents;
    for (int32_t i = 0; i < s.rows; i++) {
        int32_t heads[4];
        parents[i] = roots[i] = i;
        for (int p = earlier_neighbours(&s, i, heads) - 1; p >= 0; p--)
            for (int32_t j = heads[p], next; j != i; j = next) {
                next = roots[j] == j ? i : roots[j];
                parents[j] = roots[j] == j ? i : parents[j];
                roots[j] = i;
            }
    }
    return s;
}

/* Entries are scaled so that the diagonal dominates the rows. */
static void shaped_row(bench *b, const char *name, row_function *row_of, const shape *s)
{
    next_row(b, "%s %" PRId64, name, s->rows);
    if (!row_is_wanted(b))
        return;
    matrix *m = build_matrix(b, s->rows, s->rows, row_of, s);
    for (int64_t i = 0; i < m->rows; i++) {
        const int64_t last = m->offsets[i + 1] - 1;
        store(m->values, b->type, last, 2.0 * (double)(last - m->offsets[i] + 1));
    }
    place_matrix(b, m);
    solve_row(b, m);
}

static void on_factors(bench *b)
{
    const double entries = (double)b->entries / 2;
    const shape banded = grid_factor(b, false, entries), dissected = grid_factor(b, true, entries);
    shaped_row(b, "band factor", cholesky_row, &banded);
    shaped_row(b, "dissected factor", cholesky_row, &dissected);
    shaped_row(b, "fifth full", fifth_full_row,
               &(shape){.rows = (int64_t)sqrt(10 * entries), .seed = b->seed});
    shaped_row(b, "chain", chain_row, &(shape){.rows = b->size == LARGE ? 1000000 : b->entries / 40});
}

enum { ON_SQUARES = ON_MATRICES | SQUARE_ONLY };

RACES({"spsv", "L x = b", on_triangle, ON_SQUARES | HEADLINE, 0},
      {"spsv-transposed", "L' x = b", on_triangle, ON_SQUARES, TRANSPOSED},
      {"spsv-upper", "U x = b, with L stored beside U", on_triangle, ON_SQUARES, UPPER_OF_BOTH},
      {"spsv-first", "L x = b with no earlier analysis", on_triangle, ON_SQUARES, FIRST_SOLVE},
      {"spsv-first-transposed", "L' x = b likewise", on_triangle, ON_SQUARES, FIRST_SOLVE | TRANSPOSED},
      {"spsv-first-upper", "U x = b likewise", on_triangle, ON_SQUARES, FIRST_SOLVE | UPPER_OF_BOTH},
      {"spsv-factors", "L x = b for complete factors, a dense triangle and a chain", on_factors, 0, 0},
      {"spsv-factors-first", "The same with no earlier analysis", on_factors, 0, FIRST_SOLVE},
      {"spsm-rows", "L X = B, 8 columns, row-major", on_triangle, ON_SQUARES, MANY | ROW_MAJOR},
      {"spsm-columns", "L X = B, 8 columns, column-major", on_triangle, ON_SQUARES, MANY},
      {"spsm-factors", "L X = B, 8 columns, row-major, for the factors", on_factors, 0, MANY | ROW_MAJOR});
