/* Builds sparse matrices from functions that list a row, and puts them on the device. */
#include <stdlib.h>
#include <string.h>

#include "harness.h"

/* Counting the smaller keys has no branches to mispredict. Equal keys share a place, and leave gaps. */
static int64_t sort_few(int32_t *keys, int n)
{
    typedef int32_t four __attribute__((vector_size(16)));
    four padded[16];
    int32_t sorted[64];
    const int vectors = (n + 3) / 4;
    padded[vectors - 1] = INT32_MAX - (four){0};
    memcpy(padded, keys, n * sizeof *keys);
    memset(sorted, 0xff, sizeof sorted);
    for (int i = 0; i < n; i++) {
        four smaller = {0};
        for (int v = 0; v < vectors; v++)
            smaller -= padded[v] < keys[i];
        sorted[smaller[0] + smaller[1] + smaller[2] + smaller[3]] = keys[i];
    }
    int kept = 0;
    for (int i = 0; i < n; i++) {
        keys[kept] = sorted[i];
        kept += sorted[i] >= 0;
    }
    return kept;
}

static int64_t sort_many(int32_t *keys, int64_t n, int32_t *spare)
{
    int32_t *from = keys, *to = spare;
    for (int shift = 0; shift < 32; shift += 8) {
        int64_t starts[257] = {0};
        for (int64_t i = 0; i < n; i++)
            starts[(from[i] >> shift & 255) + 1]++;
        for (int digit = 1; digit < 256; digit++)
            starts[digit] += starts[digit - 1];
        for (int64_t i = 0; i < n; i++)
            to[starts[from[i] >> shift & 255]++] = from[i];
        to = from;
        from = from == keys ? spare : keys;
    }
    int64_t kept = 1;
    for (int64_t i = 1; i < n; i++)
        if (keys[i] != keys[kept - 1])
            keys[kept++] = keys[i];
    return kept;
}

int64_t sort_row(int32_t *keys, int64_t n, int32_t *spare)
{
    int64_t i = 1;
    while (i < n && keys[i - 1] < keys[i])
        i++;
    return i >= n ? n : n <= 64 ? sort_few(keys, (int)n) : sort_many(keys, n, spare);
}

typedef struct piece {
    int32_t *columns;
    int64_t count, capacity;
} piece;

/* Lists rows [begin, end) in the piece, and puts their lengths in the offsets. False if memory ran out. */
static bool list_rows(piece *p, matrix *m, int64_t begin, int64_t end, row_function *row_of,
                      const void *context)
{
    const int64_t longest = 2 * m->cols + 256;
    int32_t *keys = malloc(2 * longest * sizeof *keys);
    int64_t i = begin;
    for (; keys && i < end; i++) {
        const int64_t n = sort_row(keys, row_of(context, i, keys), keys + longest);
        if (!p->columns || p->count + n > p->capacity) {
            p->capacity = 2 * (p->count + n) + 4 * (end - begin);
            int32_t *grown = realloc(p->columns, p->capacity * sizeof *grown);
            if (!grown)
                break;
            p->columns = grown;
        }
        memcpy(p->columns + p->count, keys, n * sizeof *keys);
        p->count += n;
        m->offsets[i + 1] = n;
    }
    free(keys);
    return i == end;
}

typedef struct pieces {
    int count;
    piece each[];
} pieces;

static void free_pieces(bench *b, void *object)
{
    pieces *all = object;
    (void)b;
    for (; all->count > 0; all->count--)
        free(all->each[all->count - 1].columns);
}

static void build_pattern(bench *b, matrix *m, row_function *row_of, const void *context)
{
    const int count = 4 * thread_count();
    pieces *all = host_memory(b, 1, sizeof *all + count * sizeof(piece));
    all->count = count;
    memset(all->each, 0, count * sizeof(piece));
    defer(b, free_pieces, all);
    bool listed = true;
#pragma omp parallel for schedule(dynamic) reduction(&& : listed)
    for (int p = 0; p < count; p++) {
        piece own = {0};
        listed =
            list_rows(&own, m, m->rows * p / count, m->rows * (p + 1) / count, row_of, context) && listed;
        all->each[p] = own;
    }
    if (!listed)
        abandon(b, "the host has no room for a matrix of %" PRId64 " rows", m->rows);
    m->offsets[0] = 0;
    for (int64_t i = 0; i < m->rows; i++)
        m->offsets[i + 1] += m->offsets[i];
    m->entries = m->offsets[m->rows];
    m->columns = host_memory(b, m->entries, sizeof *m->columns);
#pragma omp parallel for
    for (int p = 0; p < count; p++) {
        piece *own = &all->each[p];
        if (own->count > 0)
            memcpy(m->columns + m->offsets[m->rows * p / count], own->columns, own->count * sizeof(int32_t));
        free(own->columns);
        own->columns = NULL;
    }
}

matrix *build_matrix(bench *b, int64_t rows, int64_t cols, row_function *row_of, const void *context)
{
    if (rows > INT32_MAX || cols > INT32_MAX)
        abandon(b, "a %" PRId64 " x %" PRId64 " matrix has a side past the benchmark's 2^31 - 1", rows, cols);
    matrix *m = host_memory(b, 1, sizeof *m);
    *m = (matrix){.rows = rows, .cols = cols, .block = 1};
    m->offsets = host_memory(b, rows + 1, sizeof *m->offsets);
    build_pattern(b, m, row_of, context);
    m->values = host_memory(b, m->entries, (int64_t)plait_type_size(b->type));
    const uint64_t seed = random_bits(b->seed, ~(uint64_t)m->entries);
#pragma omp parallel for
    for (int64_t k = 0; k < m->entries; k++)
        store(m->values, b->type, k, random_number(b->type, seed, k));
    return m;
}

void *device_indices(bench *b, const int64_t *indices, int64_t count)
{
    if (b->wide)
        return on_device(b, indices, count * 8);
    int32_t *narrow = host_memory(b, count, sizeof *narrow);
    bool fit = true;
#pragma omp parallel for reduction(&& : fit)
    for (int64_t i = 0; i < count; i++) {
        narrow[i] = (int32_t)indices[i];
        fit = fit && narrow[i] == indices[i];
    }
    if (!fit)
        abandon(b, "the matrix needs --index 64");
    return on_device(b, narrow, count * 4);
}

static void *device_columns(bench *b, const matrix *m)
{
    if (!b->wide)
        return on_device(b, m->columns, m->entries * 4);
    int64_t *wide = host_memory(b, m->entries, sizeof *wide);
#pragma omp parallel for
    for (int64_t k = 0; k < m->entries; k++)
        wide[k] = m->columns[k];
    return on_device(b, wide, m->entries * 8);
}

/* `m` counts blocks, each with block^2 values. */
static plait_storage place_blocks(bench *b, const matrix *m, plait_format format, int64_t block)
{
    const plait_type index_type = b->wide ? PLAIT_INT64 : PLAIT_INT32;
    const int64_t value_bytes = m->entries * block * block * (int64_t)plait_type_size(b->type);
    const void *offsets = device_indices(b, m->offsets, m->rows + 1), *columns = device_columns(b, m);
    plait_storage s =
        plait_compressed(format, m->rows * block, m->cols * block, m->entries, block, offsets, index_type,
                         columns, index_type, on_device(b, m->values, value_bytes), b->type);
    s.flags = PLAIT_TRUSTED | PLAIT_SORTED;
    return s;
}

void place_matrix(bench *b, matrix *m)
{
    m->storage = place_blocks(b, m, PLAIT_FORMAT_CSR, 1);
    m->bytes =
        m->entries * (int64_t)plait_type_size(b->type) + (m->entries + m->rows + 1) * (b->wide ? 8 : 4);
}

typedef struct cut {
    const matrix *m;
    uint32_t triangle;
} cut;

static int64_t triangle_row(const void *context, int64_t i, int32_t *columns)
{
    const cut *c = context;
    int64_t n = 0;
    for (int64_t k = c->m->offsets[i]; k < c->m->offsets[i + 1]; k++) {
        columns[n] = c->m->columns[k];
        n += c->triangle == PLAIT_LOWER ? columns[n] <= i : columns[n] >= i;
    }
    return n;
}

const matrix *triangle_of(bench *b, const matrix *m, uint32_t triangle)
{
    matrix *t = build_matrix(b, m->rows, m->cols, triangle_row, &(cut){m, triangle});
#pragma omp parallel for
    for (int64_t i = 0; i < m->rows; i++) {
        const int64_t shift =
            triangle == PLAIT_LOWER ? m->offsets[i] - t->offsets[i] : m->offsets[i + 1] - t->offsets[i + 1];
        for (int64_t k = t->offsets[i]; k < t->offsets[i + 1]; k++)
            store(t->values, b->type, k, load(m->values, b->type, k + shift));
    }
    place_matrix(b, t);
    return t;
}

static int64_t block_row(const void *context, int64_t i, int32_t *columns)
{
    const matrix *m = context;
    int64_t n = 0;
    for (int64_t k = m->offsets[i * m->block]; k < m->offsets[i * m->block + 1]; k += m->block)
        columns[n++] = m->columns[k] / m->block;
    return n;
}

plait_storage blocks_of(bench *b, const matrix *m)
{
    const int side = m->block;
    matrix *blocks = build_matrix(b, m->rows / side, m->cols / side, block_row, m);
    blocks->values = host_memory(b, m->entries, (int64_t)plait_type_size(b->type));
#pragma omp parallel for
    for (int64_t i = 0; i < m->rows; i++) {
        int64_t to = (blocks->offsets[i / side] * side + i % side) * side;
        for (int64_t k = m->offsets[i]; k < m->offsets[i + 1]; k += side, to += side * side)
            for (int j = 0; j < side; j++)
                store(blocks->values, b->type, to + j, load(m->values, b->type, k + j));
    }
    return place_blocks(b, blocks, PLAIT_FORMAT_BSR, side);
}

static void destroy_handle(bench *b, void *a)
{
    (void)b;
    plait_sparse_destroy(a);
}

plait_sparse *plait_handle(bench *b, plait_storage storage)
{
    plait_sparse *a = NULL;
    if (ok(b, plait_sparse_create(b->q, &a, storage)))
        defer(b, destroy_handle, a);
    return a;
}

int64_t plan_bytes(const harness *h)
{
    int64_t bytes = 0;
    for (int i = h->turn.mark; i < h->stack->count; i++)
        if (h->stack->items[i].release == destroy_handle)
            bytes += plait_sparse_plan_bytes(h->stack->items[i].object);
    return bytes;
}
