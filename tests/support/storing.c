/* From triplets to the arrays of each format on the device, and back. */
#include <string.h>

#include "support/sparse.h"

const storing all_storings[10] = {
    {.format = PLAIT_FORMAT_CSR},
    {.format = PLAIT_FORMAT_CSR, .base = 1, .wide_offsets = true, .wide_indices = true},
    {.format = PLAIT_FORMAT_CSC, .base = 1, .flags = PLAIT_TRUSTED},
    {.format = PLAIT_FORMAT_COO},
    {.format = PLAIT_FORMAT_BSR, .block = 3},
    {.format = PLAIT_FORMAT_CSR, .wide_offsets = true, .flags = PLAIT_TRUSTED},
    {.format = PLAIT_FORMAT_CSR, .base = 1, .with_ends = true},
    {.format = PLAIT_FORMAT_COO, .base = 1, .wide_indices = true, .flags = PLAIT_TRUSTED},
    {.format = PLAIT_FORMAT_BSR,
     .base = 1,
     .wide_offsets = true,
     .wide_indices = true,
     .block = 2,
     .flags = PLAIT_BLOCKS_BY_COLUMN},
    {.format = PLAIT_FORMAT_CSC, .wide_indices = true, .with_ends = true},
};

const uint32_t all_view_flags[14] = {
    0,
    PLAIT_TRANSPOSED,
    PLAIT_CONJUGATED,
    PLAIT_TRANSPOSED | PLAIT_CONJUGATED,
    PLAIT_LOWER,
    PLAIT_UPPER | PLAIT_UNIT,
    PLAIT_TRANSPOSED | PLAIT_CONJUGATED | PLAIT_UPPER,
    PLAIT_TRANSPOSED | PLAIT_LOWER | PLAIT_UNIT,
    PLAIT_DIAGONAL | PLAIT_TRANSPOSED | PLAIT_CONJUGATED,
    PLAIT_DIAGONAL | PLAIT_UNIT,
    PLAIT_SYMMETRIC | PLAIT_LOWER,
    PLAIT_SYMMETRIC | PLAIT_UPPER | PLAIT_UNIT | PLAIT_TRANSPOSED,
    PLAIT_HERMITIAN | PLAIT_UPPER,
    PLAIT_HERMITIAN | PLAIT_LOWER | PLAIT_TRANSPOSED,
};

/* In the gaps between rows. Following it would fault. */
enum { POISON_INDEX = 0x70000000 };

static void *send_indices(const int64_t *indices, int64_t count, int base, plait_type type)
{
    void *host = host_array(count, plait_type_size(type));
    for (int64_t k = 0; k < count; k++)
        store_element(host, type, k, (double)(indices[k] + base));
    return device_copy(host, count, plait_type_size(type));
}

/* The same matrix with whole blocks, each block's triplets together and by rows. */
static triplets fill_blocks(triplets t, int64_t block)
{
    triplets corners = triplets_empty(t.type, t.rows, t.cols), all = corners;
    for (int64_t k = 0; k < t.count; k++) {
        triplets_add(&corners, t.at[k].row / block * block, t.at[k].col / block * block, 0);
        triplets_add(&all, t.at[k].row / block * t.cols + t.at[k].col / block,
                     t.at[k].row % block * block + t.at[k].col % block, t.at[k].value);
    }
    corners = triplets_merged(corners);
    all = triplets_merged(all);
    triplets out = triplets_empty(t.type, t.rows, t.cols);
    for (int64_t b = 0, next = 0; b < corners.count; b++)
        for (int64_t k = 0; k < block * block; k++) {
            const triplet c = corners.at[b];
            const bool stored = next < all.count && all.at[next].col == k &&
                                all.at[next].row == c.row / block * t.cols + c.col / block;
            triplets_add(&out, c.row + k / block, c.col + k % block,
                         stored ? rounded_to(t.type, all.at[next++].value) : 0);
        }
    return out;
}

/* Blocks of `area` triplets in a random order, with some split in two. */
static triplets jumble_blocks(triplets t, int64_t area)
{
    triplets order = triplets_empty(PLAIT_DOUBLE, t.count / area, 1),
             out = triplets_empty(t.type, t.rows, t.cols);
    for (int64_t b = 0; b < order.rows; b++)
        triplets_add(&order, b, 0, 1);
    order = triplets_jumbled(order);
    for (int64_t k = 0; k < order.count * area; k++) {
        const triplet block = order.at[k / area], e = t.at[block.row * area + k % area];
        triplets_add(&out, e.row, e.col, creal(block.value) * e.value);
    }
    return out;
}

static void store_coordinates(sparse *a)
{
    plait_storage *s = &a->storage;
    int64_t *rows = host_array(a->model.count, sizeof *rows),
            *cols = host_array(a->model.count, sizeof *cols);
    for (int64_t k = 0; k < a->model.count; k++) {
        rows[k] = a->model.at[k].row;
        cols[k] = a->model.at[k].col;
        a->places[k] = k;
    }
    s->entries = a->model.count;
    s->row_indices = send_indices(rows, s->entries, s->base, s->index_type);
    s->col_indices = send_indices(cols, s->entries, s->base, s->index_type);
}

static void store_compressed(sparse *a, bool with_ends)
{
    plait_storage *s = &a->storage;
    const bool by_columns = s->format == PLAIT_FORMAT_CSC;
    const int64_t b = s->block, area = b * b, lines = (by_columns ? s->cols : s->rows) / b;
    const triplet *at = a->model.at;
    int64_t *starts = host_array(lines + 1, sizeof *starts), *ends = host_array(lines, sizeof *ends);
    for (int64_t k = 0; k < a->model.count; k += area)
        ends[(by_columns ? at[k].col : at[k].row) / b]++;
    for (int64_t n = 0; n < lines; n++) {
        const int64_t line = with_ends ? lines - 1 - n : n, length = ends[line];
        starts[line] = ends[line] = s->entries + (with_ends && n % 3 == 0 && length > 0);
        s->entries = starts[line] + length;
    }
    starts[lines] = s->entries;
    int64_t *indices = host_array(s->entries, sizeof *indices);
    for (int64_t k = 0; k < s->entries; k++)
        indices[k] = POISON_INDEX;
    for (int64_t k = 0; k < a->model.count; k += area) {
        const int64_t place = ends[(by_columns ? at[k].col : at[k].row) / b]++;
        indices[place] = (by_columns ? at[k].row : at[k].col) / b;
        for (int64_t e = 0; e < area; e++)
            a->places[k + e] = place * area + (s->flags & PLAIT_BLOCKS_BY_COLUMN ? e % b * b + e / b : e);
    }
    s->offsets = send_indices(starts, lines + !with_ends, s->base, s->offset_type);
    s->ends = with_ends ? send_indices(ends, lines, s->base, s->offset_type) : NULL;
    *(by_columns ? &s->row_indices : &s->col_indices) =
        send_indices(indices, s->entries, s->base, s->index_type);
}

static void *host_values(sparse a)
{
    const size_t bytes =
        (size_t)(a.storage.entries * a.storage.block * a.storage.block) * plait_type_size(a.model.type);
    void *values = memset(host_array(1, bytes + 1), 0xff, bytes);
    for (int64_t k = 0; k < a.model.count; k++) {
        a.model.at[k].value = rounded_to(a.model.type, a.model.at[k].value);
        store_element(values, a.model.type, a.places[k], a.model.at[k].value);
    }
    return values;
}

sparse sparse_store(triplets t, storing s)
{
    const int64_t block = s.format == PLAIT_FORMAT_BSR ? s.block : 1;
    sparse a = {.model = block > 1 ? fill_blocks(t, block) : triplets_repeated(t, 1)};
    if (s.jumbled_blocks)
        a.model = jumble_blocks(a.model, block * block);
    a.places = host_array(a.model.count, sizeof *a.places);
    a.storage = (plait_storage){.format = s.format ? s.format : PLAIT_FORMAT_CSR,
                                .value_type = t.type,
                                .offset_type = s.wide_offsets ? PLAIT_INT64 : PLAIT_INT32,
                                .index_type = s.wide_indices ? PLAIT_INT64 : PLAIT_INT32,
                                .base = s.base,
                                .flags = s.flags,
                                .rows = t.rows,
                                .cols = t.cols,
                                .block = block};
    if (s.format == PLAIT_FORMAT_COO)
        store_coordinates(&a);
    else
        store_compressed(&a, s.with_ends);
    a.storage.values =
        device_copy(host_values(a), a.storage.entries * block * block, plait_type_size(t.type));
    assert_ok(plait_sparse_create(queue, &a.handle, a.storage));
    keep_matrix(a.handle);
    return a;
}

void sparse_upload(sparse a)
{
    const int64_t count = a.storage.entries * a.storage.block * a.storage.block;
    assert_ok(
        plait_memcpy(queue, a.storage.values, host_values(a), (size_t)count * plait_type_size(a.model.type)));
}

static int64_t *fetch_indices(const void *array, int64_t count, int base, plait_type type)
{
    int64_t *indices = host_array(count, sizeof *indices);
    const void *host = array ? host_copy(array, count, plait_type_size(type)) : NULL;
    for (int64_t k = 0; host && k < count; k++)
        indices[k] = (int64_t)creal(load_element(host, type, k)) - base;
    return indices;
}

triplets triplets_download(const plait_sparse *a)
{
    const plait_storage s = plait_sparse_storage(a);
    const bool coo = s.format == PLAIT_FORMAT_COO, csc = s.format == PLAIT_FORMAT_CSC;
    const int64_t b = s.block, lines = coo ? 1 : (csc ? s.cols : s.rows) / b;
    const int64_t *starts = fetch_indices(s.offsets, lines + !s.ends, s.base, s.offset_type);
    const int64_t *ends = s.ends ? fetch_indices(s.ends, lines, s.base, s.offset_type)
                          : coo  ? &s.entries
                                 : starts + 1;
    const int64_t *rows = fetch_indices(s.row_indices, s.entries, s.base, s.index_type);
    const int64_t *cols = fetch_indices(s.col_indices, s.entries, s.base, s.index_type);
    const void *values =
        s.values ? host_copy(s.values, s.entries * b * b, plait_type_size(s.value_type)) : NULL;
    assert_true(coo || s.ends || (starts[0] == 0 && starts[lines] == s.entries));
    triplets t = triplets_empty(s.value_type, s.rows, s.cols);
    for (int64_t line = 0; line < lines; line++) {
        assert_true(0 <= starts[line] && starts[line] <= ends[line] && ends[line] <= s.entries);
        for (int64_t k = starts[line] * b * b; k < ends[line] * b * b; k++) {
            const int64_t place = k / (b * b), slow = k / b % b, fast = k % b;
            const bool by_column = s.flags & PLAIT_BLOCKS_BY_COLUMN;
            triplets_add(&t, (coo || csc ? rows[place] : line) * b + (by_column ? fast : slow),
                         (csc ? line : cols[place]) * b + (by_column ? slow : fast),
                         values ? load_element(values, s.value_type, k) : 1);
        }
    }
    return t;
}
