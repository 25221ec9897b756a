/* Generated matrices. Each row is a function of the seed alone, so threads make them in any order. Every
 * family stores its whole diagonal. */
#include "harness.h"

struct family {
    const char *name;
    matrix *(*make)(bench *b, const family *f, int64_t nodes);
    double row_length; /* The mean, roughly. */
    int dimensions;    /* Of a grid. */
    int corners;       /* Of 256: the chance of a link to a grid neighbour that shares no face. */
    int unknowns;      /* A node. */
    bool symmetric, by_default;
};

static double uniform(uint64_t bits)
{
    return (double)(bits >> 11) * 0x1p-53;
}

/* Below n, from 32 random bits. */
static int64_t below(uint32_t bits, int64_t n)
{
    return (int64_t)((uint64_t)bits * (uint64_t)n >> 32);
}

/* True, `odds` times in 256, for both (i, j) and (j, i). */
static bool are_linked(uint64_t seed, int64_t i, int64_t j, int odds)
{
    return (int)(random_bits(seed, i < j ? i << 32 | j : j << 32 | i) & 255) < odds;
}

/* ---- Stencils, and meshes: grids with random diagonal links, numbered with only rough locality, as a
 * bandwidth-reducing order leaves a mesh of tetrahedra. ---- */

typedef struct grid {
    const family *family;
    uint64_t seed;
    int64_t nx, ny, nz;
    int32_t *node_at, *place_of; /* Null for a stencil. */
} grid;

static int64_t grid_row(const void *context, int64_t i, int32_t *columns)
{
    const grid *g = context;
    const int unknowns = g->family->unknowns, corners = g->family->corners;
    const int64_t place = g->place_of ? g->place_of[i / unknowns] : i;
    const int64_t x = place % g->nx, y = place / g->nx % g->ny, z = place / g->nx / g->ny;
    int32_t nodes[28];
    int n = 0;
    for (int dz = -(z > 0); dz <= (z + 1 < g->nz); dz++)
        for (int dy = -(y > 0); dy <= (y + 1 < g->ny); dy++)
            for (int dx = -(x > 0); dx <= (x + 1 < g->nx); dx++) {
                const int64_t other = place + (dz * g->ny + dy) * g->nx + dx;
                nodes[n] = g->node_at ? g->node_at[other] : (int32_t)other;
                n += dx * dx + dy * dy + dz * dz <= 1 ||
                     (g->node_at ? are_linked(g->seed, place, other, corners) : corners > 0);
            }
    n = (int)sort_row(nodes, n, NULL);
    for (int k = 0; k < n; k++)
        for (int u = 0; u < unknowns; u++)
            columns[k * unknowns + u] = nodes[k] * unknowns + u;
    return n * unknowns;
}

/* Its sides differ, and move a little with the seed. */
static grid grid_of(bench *b, const family *f, int64_t nodes)
{
    const double side = pow((double)nodes, 1.0 / f->dimensions), stretch = 1.05 + uniform(b->seed) / 5;
    grid g = {.family = f, .seed = b->seed, .nx = (int64_t)ceil(side * stretch)};
    g.nz = f->dimensions == 3 ? (int64_t)ceil(side / stretch) : 1;
    g.ny = (nodes + g.nx * g.nz - 1) / (g.nx * g.nz);
    return g;
}

static matrix *make_stencil(bench *b, const family *f, int64_t nodes)
{
    const grid g = grid_of(b, f, nodes);
    return build_matrix(b, g.nx * g.ny * g.nz, g.nx * g.ny * g.nz, grid_row, &g);
}

static matrix *make_mesh(bench *b, const family *f, int64_t nodes)
{
    grid g = grid_of(b, f, nodes);
    const int64_t n = g.nx * g.ny * g.nz, window = 3 * g.nx + 1;
    g.node_at = host_memory(b, n, sizeof *g.node_at);
    g.place_of = host_memory(b, n, sizeof *g.place_of);
#pragma omp parallel for
    for (int64_t first = 0; first < n; first += window) {
        const int64_t end = first + window < n ? first + window : n;
        for (int64_t i = first; i < end; i++) {
            const int64_t other = first + below((uint32_t)random_bits(b->seed, i), i - first + 1);
            g.node_at[i] = other < i ? g.node_at[other] : 0;
            g.node_at[other] = (int32_t)i;
        }
        for (int64_t i = first; i < end; i++)
            g.place_of[g.node_at[i]] = (int32_t)i;
    }
    matrix *m = build_matrix(b, n * f->unknowns, n * f->unknowns, grid_row, &g);
    m->block = f->unknowns;
    return m;
}

/* ---- Graphs ---- */

typedef struct graph {
    uint64_t seed;
    int64_t n;
    int64_t step, inverse; /* The node of rank r is (r + 1) step, modulo n. */
} graph;

/* Degrees in and out fall with a node's rank, with exponent 2.5, and the hubs are scattered. A third of the
 * links stay near home, at distances of every order up to 4096. */
static int64_t power_law_row(const void *context, int64_t i, int32_t *columns)
{
    const graph *g = context;
    const uint64_t seed = random_bits(g->seed, i);
    const int64_t rank = (i * g->inverse + g->n - 1) % g->n;
    const double fame = cbrt((double)g->n / (double)(rank + 1));
    const int64_t links = (int64_t)fmin(8 * fame * fame * uniform(seed), (double)g->n / 2);
    for (int64_t k = 0; k < links; k++) {
        const uint64_t bits = random_bits(seed, k);
        const double u = uniform(bits);
        const int64_t reach = INT64_C(8) << below((uint32_t)bits << 16, 10);
        const int64_t near = i + reach * (g->n - 1) + below((uint32_t)(bits >> 32), 2 * reach + 1);
        const int64_t famous = ((int64_t)(u * u * u * (double)g->n) + 1) * g->step;
        columns[k] = (int32_t)(((bits >> 16 & 255) < 85 ? near : famous) % g->n);
    }
    columns[links] = (int32_t)i;
    return links + 1;
}

/* By Euclid's algorithm; 0 if there is none. */
static int64_t inverse_modulo(int64_t a, int64_t n)
{
    int64_t r = n, t = 0;
    for (int64_t next_r = a, next_t = 1; next_r != 0;) {
        const int64_t quotient = r / next_r, new_r = r - quotient * next_r, new_t = t - quotient * next_t;
        r = next_r;
        t = next_t;
        next_r = new_r;
        next_t = new_t;
    }
    return r == 1 ? (t + n) % n : 0;
}

static matrix *make_power_law(bench *b, const family *f, int64_t n)
{
    graph g = {b->seed, n, (int64_t)((0.58 + uniform(b->seed) / 20) * (double)n), 0};
    (void)f;
    while (!(g.inverse = inverse_modulo(g.step, n)))
        g.step++;
    return build_matrix(b, n, n, power_law_row, &g);
}

enum { RAILS = 6 };

/* Supply rails reach a quarter of all nodes, an eighth, and so on; RAILS or more means none. */
static int rail_of(const graph *g, int64_t i)
{
    return __builtin_ctzll(random_bits(~g->seed, i) | 1 << 20) - 1;
}

static int64_t rail_node(const graph *g, int rail)
{
    return below((uint32_t)random_bits(g->seed + 1, rail), g->n);
}

/* Pairs the nodes of each aligned group of 2^bits at random: a partner's partner is the node itself. */
static int64_t partner(uint64_t seed, int64_t i, int bits)
{
    const uint32_t mask = (UINT32_C(1) << bits) - 1, odd = 0x9e3779b1U, inverse = 0x0e8b2f51U;
    const uint32_t flip = (uint32_t)random_bits(seed + bits, i >> bits);
    return (i & ~(int64_t)mask) | ((((uint32_t)i * odd) ^ flip) * inverse & mask);
}

/* Wires inside cells, blocks and the whole chip, ever fewer as they get longer. */
static int64_t circuit_row(const void *context, int64_t i, int32_t *columns)
{
    static const int group_bits[] = {2, 3, 5, 8, 12}, odds[] = {220, 200, 180, 150, 90, 40};
    const graph *g = context;
    int64_t n = 0;
    columns[n++] = (int32_t)i;
    for (int64_t j = i - 1; j <= i + 1; j += 2)
        if (j >= 0 && j < g->n && are_linked(g->seed, i, j, 180))
            columns[n++] = (int32_t)j;
    for (int level = 0; level < COUNT_OF(odds); level++) {
        const int bits = level < COUNT_OF(group_bits) ? group_bits[level] : 64 - __builtin_clzll(g->n);
        const int64_t j = partner(g->seed, i, bits);
        columns[n] = (int32_t)j;
        n += j < g->n && are_linked(g->seed + level, i, j, odds[level]);
    }
    const int own = rail_of(g, i);
    for (int rail = 0; rail < RAILS; rail++) {
        const int64_t node = rail_node(g, rail);
        columns[n] = (int32_t)node;
        n += rail == own;
        for (int64_t j = 0; node == i && j < g->n; j++)
            if (rail_of(g, j) == rail)
                columns[n++] = (int32_t)j;
    }
    return n;
}

static matrix *make_circuit(bench *b, const family *f, int64_t n)
{
    (void)f;
    return build_matrix(b, n, n, circuit_row, &(graph){.seed = b->seed, .n = n});
}

/* The count of 30 coin tosses is close to the binomial length of a row with independent entries. */
static int64_t random_row(const void *context, int64_t i, int32_t *columns)
{
    const graph *g = context;
    const uint64_t seed = random_bits(g->seed, i);
    const int links = __builtin_popcountll(seed >> 34);
    for (int k = 0; k < links; k++)
        columns[k] = (int32_t)below((uint32_t)random_bits(seed, k), g->n);
    columns[links] = (int32_t)i;
    return links + 1;
}

static matrix *make_random(bench *b, const family *f, int64_t n)
{
    (void)f;
    return build_matrix(b, n, n, random_row, &(graph){.seed = b->seed, .n = n});
}

static const family families[] = {
    {"stencil-2d", make_stencil, 5, 2, 0, 1, true, true},
    {"stencil-3d", make_stencil, 26.5, 3, 256, 1, true, true},
    {"mesh", make_mesh, 14.7, 3, 102, 1, true, true},
    {"mesh-3dof", make_mesh, 44, 3, 102, 3, true, true},
    {"power-law", make_power_law, 12, 0, 0, 1, false, true},
    {"circuit", make_circuit, 6.3, 0, 0, 1, true, true},
    {"random", make_random, 16, 0, 0, 1, false, true},
    {"9-point-2d", make_stencil, 9, 2, 256, 1, true, false},
    {"7-point-3d", make_stencil, 7, 3, 0, 1, true, false},
    {"surface-2dof", make_mesh, 14, 2, 128, 2, true, false},
    {"shell-6dof", make_mesh, 42, 2, 128, 6, true, false},
};

const char *family_name(int index)
{
    return index < COUNT_OF(families) ? families[index].name : NULL;
}

const family *find_family(int index, const char *patterns)
{
    const family *f = &families[index];
    return (patterns ? matches(patterns, f->name) : f->by_default) ? f : NULL;
}

bool is_symmetric_family(const family *f)
{
    return f->symmetric;
}

matrix *generate(bench *b, const family *f, double entries)
{
    return f->make(b, f, (int64_t)fmax(8, entries / f->row_length / f->unknowns));
}
