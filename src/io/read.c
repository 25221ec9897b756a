/* plait_read: from the listed entries of a file to a whole CSR matrix. */
#include <string.h>

#include "api/call.h"
#include "api/check.h"
#include "cpu/memory.h"
#include "io/market.h"
#include "plait/convert.h"

static plait_status choose_type(plait_queue *q, const plait_file_info *info, plait_type *type)
{
    const bool complex_file = info->field == PLAIT_FIELD_COMPLEX;
    if (*type == PLAIT_NO_TYPE)
        *type = complex_file ? PLAIT_COMPLEX_DOUBLE : PLAIT_DOUBLE;
    TRY(check_type(q, "type", *type));
    if (complex_file && !is_complex(*type))
        return fail(PLAIT_BAD_TYPE, "the file is complex but type is %s", type_name(*type));
    return PLAIT_OK;
}

/* Refuses a header that the file or the machine cannot live up to, then makes room for its entries. */
static plait_status make_room(plait_queue *host, market_file *f, plait_type type)
{
    const plait_file_info *info = &f->info;
    const int64_t shortest_line = info->is_array || f->is_vector ? 2 : 4;
    if (info->listed > f->source.most_bytes / shortest_line) {
        f->line--;
        return fail(PLAIT_BAD_FILE,
                    "there are fewer entries than declared: the file is too small for %" PRId64,
                    info->listed);
    }
    const int64_t room = info->is_array ? info->rows * info->cols
                                        : info->listed * (info->symmetry == PLAIT_SYMMETRY_GENERAL ? 1 : 2);
    const bool wide = max_of(room, max_of(info->rows, info->cols)) > INT32_MAX;
    /* The list, the matrix made from it, and the indices that sort the one into the other. */
    const double bytes = (double)room * (double)(4 * index_size(wide) + 2 * size_of(type)) +
                         2 * (double)info->rows * (double)index_size(wide);
    if (bytes > (double)physical_memory())
        return fail(PLAIT_NO_MEMORY,
                    "%" PRId64 " x %" PRId64 " with %" PRId64 " entries needs %.1f GB to read, but "
                    "this machine has %.1f GB",
                    info->rows, info->cols, info->listed, bytes / 1e9, (double)physical_memory() / 1e9);
    plait_storage *s = &f->entries;
    *s = plait_coordinates(info->rows, info->cols, 0, NULL, NULL, wide ? PLAIT_INT64 : PLAIT_INT32, NULL,
                           type);
    s->flags = PLAIT_TRUSTED;
    TRY(device_alloc(host, &s->row_indices, room, index_size(wide)));
    TRY(device_alloc(host, &s->col_indices, room, index_size(wide)));
    return device_alloc(host, &s->values, room, size_of(type));
}

static inline void set_position(const plait_storage *s, int64_t k, int64_t row, int64_t col)
{
    if (s->index_type == PLAIT_INT64) {
        ((int64_t *)s->row_indices)[k] = row;
        ((int64_t *)s->col_indices)[k] = col;
    } else {
        ((int32_t *)s->row_indices)[k] = (int32_t)row;
        ((int32_t *)s->col_indices)[k] = (int32_t)col;
    }
}

/* An array runs down its columns: whole ones, or from the diagonal, or from below it. */
static void place_array(plait_storage *s, plait_symmetry symmetry)
{
    const bool skew = symmetry == PLAIT_SYMMETRY_SKEW;
    for (int64_t j = 0, k = 0; k < s->entries; j++)
        for (int64_t i = symmetry == PLAIT_SYMMETRY_GENERAL ? 0 : j + skew; i < s->rows; i++)
            set_position(s, k++, i, j);
    for (int64_t i = 0; skew && i < s->rows; i++) {
        memset((char *)s->values + s->entries * size_of(s->value_type), 0, plait_type_size(s->value_type));
        set_position(s, s->entries++, i, i);
    }
}

/* Appends the mirror image of each entry off the diagonal. Returns which triangles were listed. */
static uint32_t mirror(plait_storage *s, plait_symmetry symmetry)
{
    const bool wide = s->index_type == PLAIT_INT64, single = real_type_of(s->value_type) == PLAIT_FLOAT;
    const int parts = is_complex(s->value_type) ? 2 : 1;
    const float signs[2] = {symmetry == PLAIT_SYMMETRY_SKEW ? -1 : 1,
                            symmetry == PLAIT_SYMMETRY_SYMMETRIC ? 1 : -1};
    uint32_t triangles = 0;
    int64_t to = s->entries;
    for (int64_t k = 0; k < s->entries; k++) {
        const int64_t row = index_at(s->row_indices, wide, k), col = index_at(s->col_indices, wide, k);
        if (row == col)
            continue;
        triangles |= row > col ? PLAIT_LOWER : PLAIT_UPPER;
        for (int p = 0; p < parts; p++)
            if (single)
                ((float *)s->values)[parts * to + p] = signs[p] * ((float *)s->values)[parts * k + p];
            else
                ((double *)s->values)[parts * to + p] = signs[p] * ((double *)s->values)[parts * k + p];
        set_position(s, to++, col, row);
    }
    s->entries = to;
    return triangles;
}

static plait_status to_rows(plait_queue *host, plait_storage list, plait_sparse **a)
{
    plait_sparse listed = {.device = host->device};
    hold_storage(&listed, &list);
    const plait_status status = plait_convert(host, a, plait_whole(&listed), PLAIT_AS_CSR);
    clear_matrix(&listed);
    return status;
}

static bool has_entry(const csr *m, int64_t row, int64_t col)
{
    int64_t low = index_at(m->offsets, m->wide, row), high = index_at(m->offsets, m->wide, row + 1);
    while (low < high) {
        const int64_t middle = low + (high - low) / 2, found = index_at(m->columns, m->wide, middle);
        if (found == col)
            return true;
        *(found < col ? &low : &high) = middle + (found < col);
    }
    return false;
}

/* An entry listed with its own mirror image could mean their sum or either one. */
static plait_status refuse_mirrored_pairs(plait_queue *host, plait_storage list, plait_symmetry symmetry)
{
    plait_sparse *a;
    TRY(to_rows(host, list, &a));
    plait_status status = PLAIT_OK;
    const plait_storage rows = plait_sparse_storage(a);
    const csr m = {
        .offsets = rows.offsets, .columns = rows.col_indices, .wide = rows.index_type == PLAIT_INT64};
    for (int64_t k = 0; k < list.entries && status == PLAIT_OK; k++) {
        const int64_t row = index_at(list.row_indices, m.wide, k),
                      col = index_at(list.col_indices, m.wide, k);
        if (row != col && has_entry(&m, col, row))
            status = fail(PLAIT_BAD_FILE,
                          "the banner says %s, but both (%" PRId64 ", %" PRId64 ") and (%" PRId64 ", %" PRId64
                          ") are listed: list one triangle, or say general",
                          symmetry_words[symmetry], row + 1, col + 1, col + 1, row + 1);
    }
    plait_sparse_destroy(a);
    return status;
}

static plait_status read_to_host(plait_queue *q, plait_queue *host, market_file *f, plait_type type,
                                 plait_sparse **a)
{
    TRY(read_header(f));
    TRY(choose_type(q, &f->info, &type));
    TRY(make_room(host, f, type));
    TRY(read_entries(host, f));
    const plait_symmetry symmetry = f->info.symmetry;
    if (f->info.is_array)
        place_array(&f->entries, symmetry);
    const plait_storage listed = f->entries;
    f->line = 1;
    if (symmetry != PLAIT_SYMMETRY_GENERAL && mirror(&f->entries, symmetry) == PLAIT_DIAGONAL)
        TRY(refuse_mirrored_pairs(host, listed, symmetry));
    return to_rows(host, f->entries, a);
}

static plait_status read_through(plait_queue *q, plait_queue *host, plait_sparse **a, const char *path,
                                 plait_type type, plait_file_info *info)
{
    market_file f = {0};
    plait_sparse *on_host = NULL;
    plait_status status = open_source(&f.source, path);
    if (status == PLAIT_OK)
        status = read_to_host(q, host, &f, type, &on_host);
    close_source(&f.source);
    device_free(host, f.entries.row_indices);
    device_free(host, f.entries.col_indices);
    device_free(host, f.entries.values);
    if (status == PLAIT_BAD_FILE)
        return fail(status, "%.600s, line %" PRId64 ": %s", path, f.line, plait_message());
    if (status != PLAIT_OK)
        return fail(status, "%.600s: %s", path, plait_message());
    if (q == host) {
        *a = on_host;
    } else {
        status = plait_sparse_copy(q, a, host, on_host);
        plait_sparse_destroy(on_host);
    }
    if (status == PLAIT_OK && info)
        *info = f.info;
    return status;
}

static plait_status read_file(plait_queue *q, plait_sparse **a, const char *path, plait_type type,
                              plait_file_info *info)
{
    if (!a || !path)
        return fail(PLAIT_BAD_ARGUMENT, "%s is null", a ? "path" : "a");
    locale_t c_locale;
    TRY(prepare_decimals(&c_locale));
    chose(q, "matrix market", "");
    if (q->on_cpu)
        return read_through(q, q, a, path, type, info);
    plait_queue *host;
    TRY(plait_queue_create(&host, "cpu"));
    host->threads = q->threads;
    host->watched = false;
    const plait_status status = read_through(q, host, a, path, type, info);
    plait_queue_destroy(host);
    return status;
}

plait_status plait_read(plait_queue *q, plait_sparse **a, const char *path, plait_type type,
                        plait_file_info *info)
{
    call c;
    TRY(begin_call(&c, q, "read"));
    return end_call(&c, read_file(q, a, path, type, info));
}
