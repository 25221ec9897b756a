/* Making, exporting and changing handles. */
#include <stdlib.h>
#include <string.h>

#include "dropin.h"

static int64_t index_in(const plait_storage *s, const void *array, int64_t i)
{
    return (s->index_type == PLAIT_INT64 ? ((const int64_t *)array)[i] : ((const int32_t *)array)[i]) -
           s->base;
}

static void *after_first(const plait_storage *s, void *array)
{
    return array ? (char *)array + plait_type_size(s->index_type) : NULL;
}

static sparse_status_t wrap(plait_sparse *matrix, bool is_result, sparse_matrix_t *a)
{
    sparse_matrix_t made = calloc(1, sizeof *made);
    if (!made) {
        plait_sparse_destroy(matrix);
        return refuse(ALLOC_FAILED, "out of memory for a handle");
    }
    made->matrix = matrix;
    made->storage = plait_sparse_storage(matrix);
    made->is_result = is_result;
    *a = made;
    return SPARSE_STATUS_SUCCESS;
}

sparse_status_t wrap_result(plait_status status, plait_sparse *const *result, sparse_matrix_t *c)
{
    MKL_TRY(translate(status));
    return wrap(*result, true, c);
}

/* Finds the length of the arrays, and whether the rows are packed. */
static sparse_status_t measure_lines(plait_storage *s)
{
    const int64_t lines = s->format == PLAIT_FORMAT_CSC ? s->cols : s->rows;
    if (lines == 0) {
        s->offsets = s->ends = NULL;
    } else if (!s->offsets || !s->ends) {
        return refuse(NOT_INITIALIZED, "the starts or ends are null");
    } else if (s->ends == after_first(s, s->offsets) && index_in(s, s->offsets, 0) == 0) {
        s->entries = index_in(s, s->offsets, lines);
        s->ends = NULL;
    }
    for (int64_t i = 0; s->ends && i < lines; i++)
        if (index_in(s, s->ends, i) > s->entries)
            s->entries = index_in(s, s->ends, i);
    return SPARSE_STATUS_SUCCESS;
}

sparse_status_t create_handle(sparse_matrix_t *a, plait_storage s, sparse_layout_t block_layout)
{
    if (!a)
        return refuse(NOT_INITIALIZED, "the handle's address is null");
    if (s.rows < 0 || s.cols < 0 || s.block < 1)
        return refuse(INVALID_VALUE, "a size is negative, or the block size is below 1");
    MKL_TRY(check_layout(block_layout));
    if (s.format != PLAIT_FORMAT_COO)
        MKL_TRY(measure_lines(&s));
    if (s.entries > 0 && !s.values)
        return refuse(INVALID_VALUE, "the values are null");
    if (__builtin_mul_overflow(s.rows, s.block, &s.rows) || __builtin_mul_overflow(s.cols, s.block, &s.cols))
        return refuse(INVALID_VALUE, "the matrix is larger than any memory");
    s.flags = PLAIT_TRUSTED | (block_layout == SPARSE_LAYOUT_COLUMN_MAJOR ? PLAIT_BLOCKS_BY_COLUMN : 0);
    plait_sparse *matrix;
    MKL_TRY(translate(plait_sparse_create(thread_queue(), &matrix, s)));
    return wrap(matrix, false, a);
}

sparse_status_t export_handle(flavour f, sparse_matrix_t a, plait_format format, plait_storage *s)
{
    MKL_TRY(check_handle(f, a));
    *s = a->storage;
    if (s->format != format && !(s->format == PLAIT_FORMAT_CSR && format == PLAIT_FORMAT_BSR))
        return refuse(INVALID_VALUE, "the handle has another format");
    s->rows /= s->block;
    s->cols /= s->block;
    s->ends = s->ends ? s->ends : after_first(s, s->offsets);
    if (a->stage == COUNTED || (a->is_result && s->entries == 0))
        s->row_indices = s->col_indices = s->values = NULL;
    return SPARSE_STATUS_SUCCESS;
}

sparse_status_t copy_handle(flavour f, sparse_matrix_t a, sparse_matrix_t *copy)
{
    MKL_TRY(check_handle(f, a));
    if (!copy)
        return refuse(NOT_INITIALIZED, "the copy's address is null");
    plait_sparse *result;
    return wrap_result(plait_sparse_copy(thread_queue(), &result, thread_queue(), a->matrix), &result, copy);
}

sparse_status_t destroy_handle(flavour f, sparse_matrix_t a)
{
    MKL_TRY(check_handle(f, a));
    for (hint *h = a->hints, *next; h; h = next) {
        next = h->next;
        free(h);
    }
    plait_sparse_destroy(a->matrix);
    if (a->staged_values)
        plait_free(thread_queue(), a->staged_values);
    free(a);
    return SPARSE_STATUS_SUCCESS;
}

sparse_status_t order_handle(flavour f, sparse_matrix_t a)
{
    MKL_TRY(check_handle(f, a));
    MKL_TRY(translate(plait_sparse_sort(thread_queue(), a->matrix)));
    return a->optimized ? act_on_hints(f, a) : SPARSE_STATUS_SUCCESS;
}

sparse_status_t convert_handle(flavour f, described a, plait_format format, int64_t block,
                               sparse_layout_t block_layout, sparse_matrix_t *b)
{
    plait_sparse_view view;
    MKL_TRY(view_of(f, a, PLAIT_MULTIPLY, &view));
    if (!b)
        return refuse(NOT_INITIALIZED, "the result's address is null");
    if (block < 1)
        return refuse(INVALID_VALUE, "the block size is below 1");
    MKL_TRY(check_layout(block_layout));
    plait_target target = plait_target_of(format, block);
    target.base = a.handle->storage.base;
    target.flags = block_layout == SPARSE_LAYOUT_COLUMN_MAJOR ? PLAIT_BLOCKS_BY_COLUMN : 0;
    plait_sparse *result;
    return wrap_result(plait_convert(thread_queue(), &result, view, target), &result, b);
}

/* Sets the first stored copy of an element, and clears the others. Returns whether there is one. */
static bool store_element(const plait_storage *s, int64_t row, int64_t col, const void *value)
{
    const int64_t b = s->block, line = (s->format == PLAIT_FORMAT_CSC ? col : row) / b;
    const int64_t within = s->flags & PLAIT_BLOCKS_BY_COLUMN ? col % b * b + row % b : row % b * b + col % b;
    const int64_t begin = s->offsets ? index_in(s, s->offsets, line) : 0;
    const int64_t end = s->ends      ? index_in(s, s->ends, line)
                        : s->offsets ? index_in(s, s->offsets, line + 1)
                                     : s->entries;
    const size_t size = plait_type_size(s->value_type);
    bool found = false;
    for (int64_t k = begin; k < end; k++) {
        if ((s->row_indices && index_in(s, s->row_indices, k) != row) ||
            (s->col_indices && index_in(s, s->col_indices, k) != col / b))
            continue;
        char *place = (char *)s->values + (size_t)(k * b * b + within) * size;
        if (found)
            memset(place, 0, size);
        else
            memcpy(place, value, size);
        found = true;
    }
    return found;
}

sparse_status_t set_value(flavour f, sparse_matrix_t a, int64_t row, int64_t col, const void *value)
{
    MKL_TRY(check_handle(f, a));
    const plait_storage *s = &a->storage;
    if (row < s->base || row - s->base >= s->rows || col < s->base || col - s->base >= s->cols ||
        !s->values || !store_element(s, row - s->base, col - s->base, value))
        return refuse(INVALID_VALUE, "that entry is not stored");
    a->stale = a->optimized;
    return SPARSE_STATUS_SUCCESS;
}

sparse_status_t update_values(flavour f, sparse_matrix_t a, bool has_indices, void *values)
{
    MKL_TRY(check_handle(f, a));
    if (!values)
        return refuse(NOT_INITIALIZED, "the values are null");
    if (has_indices)
        return refuse(NOT_SUPPORTED, "update_values replaces all values, and takes no indices");
    MKL_TRY(translate(plait_sparse_set_values(thread_queue(), a->matrix, values)));
    a->storage.values = values;
    a->stale = false;
    return SPARSE_STATUS_SUCCESS;
}
