#include "library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static void *current;

void use_drop_in(void)
{
    current = dlopen(DROP_IN, RTLD_LAZY | RTLD_LOCAL);
    if (!current)
        fail_test("%s", dlerror());
}

void use_real_mkl(void)
{
    static void *real;
    const char *root = getenv("MKLROOT");
    char path[4096];
    snprintf(path, sizeof path, "%s%slibmkl_rt.so.2", root ? root : "", root ? "/lib/" : "");
    setenv("MKL_THREADING_LAYER", "SEQUENTIAL", 1);
    if (!real && !(real = dlopen(path, RTLD_LAZY | RTLD_LOCAL)))
        skip();
    current = real;
}

void *symbol(const char *name)
{
    void *found = dlsym(current, name);
    if (!found)
        fail_test("%s is not exported", name);
    return found;
}

void *copy_symbol(char letter)
{
    char name[] = "MKL_??matcopy";
    name[4] = (char)(type_letter(VALUE_TYPE) - 'a' + 'A');
    name[5] = letter;
    return symbol(name);
}

void assert_mkl_at(const char *file, int line, sparse_status_t actual, sparse_status_t expected)
{
    if (actual != expected)
        fail_at(file, line, "the status is %d, not %d (%s)", actual, expected, plait_message());
}

T element(number z)
{
    T value;
    store_element(&value, VALUE_TYPE, 0, z);
    return value;
}

sparse stored_for_mkl(triplets t, plait_format format, int base, uint32_t flags, bool with_ends)
{
    const bool wide = INT_BITS == 64;
    return sparse_store(t, (storing){format, base, wide, wide, 3, with_ends && format != PLAIT_FORMAT_COO,
                                     .flags = format == PLAIT_FORMAT_BSR ? flags : 0});
}

sparse_matrix_t handle_on(sparse a)
{
    const plait_storage s = a.storage;
    const sparse_index_base_t base = (sparse_index_base_t)s.base;
    const sparse_layout_t order =
        s.flags & PLAIT_BLOCKS_BY_COLUMN ? SPARSE_LAYOUT_COLUMN_MAJOR : SPARSE_LAYOUT_ROW_MAJOR;
    const Int rows = (Int)(s.rows / s.block), cols = (Int)(s.cols / s.block);
    Int *starts = s.offsets, *ends = s.ends || !starts ? s.ends : starts + 1;
    sparse_matrix_t h = NULL;
    if (s.format == PLAIT_FORMAT_CSR)
        assert_mkl(MKL_T(create_csr)(&h, base, rows, cols, starts, ends, s.col_indices, s.values), SUCCESS);
    else if (s.format == PLAIT_FORMAT_CSC)
        assert_mkl(MKL_T(create_csc)(&h, base, rows, cols, starts, ends, s.row_indices, s.values), SUCCESS);
    else if (s.format == PLAIT_FORMAT_COO)
        assert_mkl(
            MKL_T(create_coo)(&h, base, rows, cols, (Int)s.entries, s.row_indices, s.col_indices, s.values),
            SUCCESS);
    else
        assert_mkl(MKL_T(create_bsr)(&h, base, order, rows, cols, (Int)s.block, starts, ends, s.col_indices,
                                     s.values),
                   SUCCESS);
    return h;
}

triplets exported(sparse_matrix_t a, plait_format format, int *base)
{
    sparse_index_base_t from;
    sparse_layout_t order = SPARSE_LAYOUT_ROW_MAJOR;
    Int rows, cols, block = 1, *starts, *ends, *indices;
    T *values;
    if (format == PLAIT_FORMAT_BSR)
        assert_mkl(
            MKL_T(export_bsr)(a, &from, &order, &rows, &cols, &block, &starts, &ends, &indices, &values),
            SUCCESS);
    else
        assert_mkl((format == PLAIT_FORMAT_CSR ? MKL_T(export_csr) : MKL_T(export_csc))(
                       a, &from, &rows, &cols, &starts, &ends, &indices, &values),
                   SUCCESS);
    assert_ptr_equal(ends, starts + 1);
    plait_storage s = plait_compressed(format, rows * block, cols * block,
                                       starts[format == PLAIT_FORMAT_CSC ? cols : rows] - (Int)from, block,
                                       starts, INDEX_TYPE, indices, INDEX_TYPE, values, VALUE_TYPE);
    s.base = *base = (int)from;
    s.flags = order == SPARSE_LAYOUT_COLUMN_MAJOR ? PLAIT_BLOCKS_BY_COLUMN : 0;
    plait_sparse *borrowed;
    assert_ok(plait_sparse_create(queue, &borrowed, s));
    return triplets_download(keep_matrix(borrowed));
}

uint32_t under(sparse_operation_t op, uint32_t flags)
{
    return plait_compose(flags, op == PLAIN ? 0
                                            : PLAIT_TRANSPOSED |
                                                  (op == SPARSE_OPERATION_TRANSPOSE ? 0 : PLAIT_CONJUGATED));
}

sparse_operation_t random_operation(void)
{
    return (sparse_operation_t)(PLAIN + random_below(3));
}
