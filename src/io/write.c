/* plait_write and plait_write_dense. */
#include <stdlib.h>

#include "api/call.h"
#include "api/check.h"
#include "io/market.h"
#include "io/sink.h"
#include "ops/form.h"
#include "ops/level1.h"

/* Ends a line with values[k]. Nine digits tell all floats apart, and seventeen all doubles. */
static void write_value(gzFile file, const void *values, plait_type type, int64_t k)
{
    const int parts = is_complex(type) ? 2 : 1;
    const bool single = real_type_of(type) == PLAIT_FLOAT;
    for (int64_t i = parts * k; i < parts * (k + 1); i++)
        gzprintf(file, "%.*g%c", single ? 9 : 17,
                 single ? ((const float *)values)[i] : ((const double *)values)[i],
                 i + 1 < parts * (k + 1) ? ' ' : '\n');
}

static void write_banner(gzFile file, const char *format, plait_type type, bool has_values, uint32_t flags)
{
    const plait_field field = !has_values        ? PLAIT_FIELD_PATTERN
                              : is_complex(type) ? PLAIT_FIELD_COMPLEX
                                                 : PLAIT_FIELD_REAL;
    const plait_symmetry symmetry = !(flags & MIRRORED)                     ? PLAIT_SYMMETRY_GENERAL
                                    : flags & PLAIT_HERMITIAN && has_values ? PLAIT_SYMMETRY_HERMITIAN
                                                                            : PLAIT_SYMMETRY_SYMMETRIC;
    gzprintf(file, "%%%%MatrixMarket matrix %s %s %s\n", format, field_words[field],
             symmetry_words[symmetry]);
}

/* Points *array at a host copy of its bytes, which goes into *copy to be freed. The CPU needs none. */
static plait_status bring_to_host(plait_queue *q, const void **array, int64_t bytes, void **copy)
{
    if (q->on_cpu || !*array)
        return PLAIT_OK;
    TRY(host_alloc(copy, (size_t)bytes));
    TRY(copy_bytes(q, *copy, *array, bytes));
    *array = *copy;
    return PLAIT_OK;
}

/* Writes the entries of m, or of its lower triangle, if `file` is not null. Returns how many there are. */
static int64_t write_entries(gzFile file, const csr *m, bool lower)
{
    int64_t count = 0;
    for (int64_t i = 0, k = 0; k < m->entries; i++)
        for (; k < index_at(m->offsets, m->wide, i + 1) - m->base; k++) {
            const int64_t j = index_at(m->columns, m->wide, k) - m->base;
            if (lower && j > i)
                continue;
            count++;
            if (file)
                gzprintf(file, "%" PRId64 " %" PRId64 "%c", i + 1, j + 1, m->values ? ' ' : '\n');
            if (file && m->values)
                write_value(file, m->values, m->type, k);
        }
    return count;
}

static plait_status write_sparse(plait_queue *q, plait_sparse_view view, const char *path, void *copies[3])
{
    operand a;
    csr m;
    TRY(check_pattern(q, "a", view, &a));
    const bool has_values = a.matrix->stored.values || a.matrix->stored.entries == 0;
    TRY(plain_csr(q, a, NEED_SORTED | (has_values ? 0 : NEED_PATTERN), &m));
    if (!has_values)
        m.values = NULL;
    TRY(bring_to_host(q, &m.offsets, (m.rows + 1) * index_size(m.wide), &copies[0]));
    TRY(bring_to_host(q, &m.columns, m.entries * index_size(m.wide), &copies[1]));
    TRY(bring_to_host(q, &m.values, m.entries * size_of(m.type), &copies[2]));
    sink s;
    TRY(open_sink(&s, path));
    const bool lower = a.flags & MIRRORED;
    write_banner(s.file, "coordinate", a.type, has_values, a.flags);
    gzprintf(s.file, "%" PRId64 " %" PRId64 " %" PRId64 "\n", m.rows, m.cols, write_entries(NULL, &m, lower));
    write_entries(s.file, &m, lower);
    return close_sink(&s, PLAIT_OK);
}

plait_status plait_write(plait_queue *q, plait_sparse_view a, const char *path)
{
    call c;
    TRY(begin_call(&c, q, "write"));
    void *copies[3] = {NULL};
    const plait_status status = write_sparse(q, a, path, copies);
    for (int i = 0; i < COUNT_OF(copies); i++)
        free(copies[i]);
    return end_call(&c, status);
}

static plait_status write_dense(plait_queue *q, plait_view *a, const char *path, void **copy)
{
    TRY(check_type(q, "a", a->type));
    TRY(check_input(q, "a", a, a->type, PLAIT_CONJUGATED));
    const int64_t count = a->rows * a->cols;
    const void *values;
    TRY(scratch(q, &values, count, size_of(a->type)));
    const plait_view packed = plait_matrix(values, a->type, a->rows, a->cols, 1, a->rows);
    TRY(map_views(q, MAP_COPY, real_factor(1), a, real_factor(0), &packed));
    TRY(bring_to_host(q, &values, count * size_of(a->type), copy));
    sink s;
    TRY(open_sink(&s, path));
    write_banner(s.file, "array", a->type, true, 0);
    gzprintf(s.file, "%" PRId64 " %" PRId64 "\n", a->rows, a->cols);
    for (int64_t k = 0; k < count; k++)
        write_value(s.file, values, a->type, k);
    return close_sink(&s, PLAIT_OK);
}

plait_status plait_write_dense(plait_queue *q, plait_view a, const char *path)
{
    call c;
    TRY(begin_call(&c, q, "write_dense"));
    void *copy = NULL;
    const plait_status status = write_dense(q, &a, path, &copy);
    free(copy);
    return end_call(&c, status);
}
