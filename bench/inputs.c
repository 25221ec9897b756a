/* The matrices that races ask for: a file or a family, as it is or made dominant or definite. */
#include <string.h>

#include "harness.h"

static int64_t index_in(const void *array, plait_type type, int64_t i)
{
    return type == PLAIT_INT64 ? ((const int64_t *)array)[i] : ((const int32_t *)array)[i];
}

static int64_t stored_row(const void *context, int64_t i, int32_t *columns)
{
    const plait_storage *s = context;
    const int64_t begin = index_in(s->offsets, s->offset_type, i),
                  end = index_in(s->offsets, s->offset_type, i + 1);
    for (int64_t k = begin; k < end; k++)
        columns[k - begin] = (int32_t)index_in(s->col_indices, s->index_type, k);
    return end - begin;
}

static void destroy_queue(bench *b, void *q)
{
    (void)b;
    plait_queue_destroy(q);
}

static void destroy_file(bench *b, void *a)
{
    (void)b;
    plait_sparse_destroy(a);
}

matrix *read_matrix(bench *b, const char *path)
{
    plait_queue *host;
    plait_sparse *a = NULL;
    ok(b, plait_queue_create(&host, "cpu"));
    defer(b, destroy_queue, host);
    ok(b, plait_read(host, &a, path, PLAIT_NO_TYPE, NULL));
    defer(b, destroy_file, a);
    const plait_storage s = plait_sparse_storage(a);
    matrix *m = build_matrix(b, s.rows, s.cols, stored_row, &s);
    for (int64_t k = 0; k < m->entries && s.values && harness_of(b)->options.file_values; k++)
        store(m->values, b->type, k, load(s.values, s.value_type, k));
    return m;
}

static int64_t row_with_diagonal(const void *context, int64_t i, int32_t *columns)
{
    const matrix *m = context;
    int64_t n = 0;
    for (int64_t k = m->offsets[i]; k < m->offsets[i + 1] && m->columns[k] < m->rows; k++)
        columns[n++] = m->columns[k];
    columns[n] = (int32_t)i;
    return n + 1;
}

/* The rows below the diagonal that store each column. */
typedef struct mirror {
    const matrix *m;
    int64_t *ends;
    int32_t *rows;
} mirror;

static int64_t mirrored_row(const void *context, int64_t i, int32_t *columns)
{
    const mirror *t = context;
    int64_t n = 0;
    for (int64_t k = t->m->offsets[i]; k < t->m->offsets[i + 1] && t->m->columns[k] < i; k++)
        columns[n++] = t->m->columns[k];
    columns[n++] = (int32_t)i;
    for (int64_t k = i ? t->ends[i - 1] : 0; k < t->ends[i]; k++)
        columns[n++] = t->rows[k];
    return n;
}

/* Counts each column's rows in `ends`, or once there is room lists them. Each thread owns some columns. */
static void visit_columns(const mirror *t)
{
    const matrix *m = t->m;
    const int64_t pieces = thread_count();
#pragma omp parallel for
    for (int64_t piece = 0; piece < pieces; piece++) {
        const int64_t begin = m->rows * piece / pieces, end = m->rows * (piece + 1) / pieces;
        for (int64_t i = begin; i < m->rows; i++)
            for (int64_t k = m->offsets[i]; k < m->offsets[i + 1] && m->columns[k] < (i < end ? i : end);
                 k++) {
                if (m->columns[k] < begin)
                    continue;
                const int64_t at = t->ends[m->columns[k]]++;
                if (t->rows)
                    t->rows[at] = (int32_t)i;
            }
    }
}

static matrix *mirror_lower(bench *b, const matrix *m)
{
    mirror t = {m, host_memory(b, m->rows, sizeof *t.ends), NULL};
    memset(t.ends, 0, m->rows * sizeof *t.ends);
    visit_columns(&t);
    int64_t total = 0;
    for (int64_t j = 0; j < m->rows; j++) {
        total += t.ends[j];
        t.ends[j] = total - t.ends[j];
    }
    t.rows = host_memory(b, total, sizeof *t.rows);
    visit_columns(&t);
    return build_matrix(b, m->rows, m->rows, mirrored_row, &t);
}

static matrix *same_pattern(bench *b, const matrix *m)
{
    matrix *copy = host_memory(b, 1, sizeof *copy);
    *copy = *m;
    copy->values = host_memory(b, m->entries, (int64_t)plait_type_size(b->type));
    return copy;
}

static void set_dominant_values(bench *b, matrix *m, bool hermitian)
{
#pragma omp parallel for schedule(dynamic, 1024)
    for (int64_t i = 0; i < m->rows; i++) {
        double sum = 1;
        int64_t diagonal = 0;
        for (int64_t k = m->offsets[i]; k < m->offsets[i + 1]; k++) {
            const int64_t j = m->columns[k];
            const bool image = hermitian && j > i;
            const number a = random_number(b->type, b->seed, image ? j * m->rows + i : i * m->rows + j);
            store(m->values, b->type, k, image ? conj(a) : a);
            sum += magnitude(a);
            diagonal = j == i ? k : diagonal;
        }
        const number own = load(m->values, b->type, diagonal);
        store(m->values, b->type, diagonal, number_of(sum, hermitian ? 0 : cimag(own)));
    }
}

static matrix *find_input(harness *h, matrix_kind kind, double scale);

static matrix *make_input(harness *h, matrix_kind kind, double scale)
{
    bench *b = &h->b;
    const family *f = h->source.family;
    if (kind == GENERAL)
        return f ? generate(b, f, scale * (double)b->entries) : h->source.file;
    const matrix *general = find_input(h, GENERAL, scale);
    matrix *m = f && (kind == DOMINANT || is_symmetric_family(f)) ? same_pattern(b, general)
                : kind == DEFINITE
                    ? mirror_lower(b, general)
                    : build_matrix(b, general->rows, general->rows, row_with_diagonal, general);
    m->storage = (plait_storage){0};
    set_dominant_values(b, m, kind == DEFINITE);
    return m;
}

static matrix *find_input(harness *h, matrix_kind kind, double scale)
{
    source *s = &h->source;
    for (int i = 0; i < s->made_count; i++)
        if (s->made[i].kind == kind && (s->file || s->made[i].scale == scale))
            return s->made[i].matrix;
    matrix *m = make_input(h, kind, scale);
    if (s->made_count < MAX_INPUTS)
        s->made[s->made_count++] = (made_input){kind, scale, m};
    return m;
}

const matrix *input_matrix(bench *b, matrix_kind kind, double scale)
{
    harness *h = harness_of(b);
    h->stack = &h->source_stack;
    matrix *m = find_input(h, kind, scale);
    if (!m->storage.format)
        place_matrix(b, m);
    h->stack = &h->run_stack;
    h->row.entries = m->entries;
    return m;
}
