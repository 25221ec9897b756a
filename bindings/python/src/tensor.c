#include "tensor.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { STRIDED, CSR, CSC, BSR, BSC, LAYOUT_COUNT };
enum {
    LAYOUT,
    SHAPE,
    ROW_OFFSETS,
    COLUMNS,
    COLUMN_OFFSETS,
    ROWS,
    VALUES,
    IS_NEGATED,
    IS_CONJUGATED,
    CLONE,
    CONTIGUOUS,
    NAME_COUNT
};

static const dl_exchange *exchange;
static int validates;
static PyObject *layouts[LAYOUT_COUNT], *names[NAME_COUNT];

bool start_tensors(PyObject *arguments)
{
    static const char *const texts[NAME_COUNT] = {
        "layout", "shape",  "crow_indices", "col_indices", "ccol_indices", "row_indices",
        "values", "is_neg", "is_conj",      "clone",       "contiguous"};
    PyObject *capsule;
    if (!PyArg_ParseTuple(arguments, "pOOOOOO", &validates, &capsule, &layouts[STRIDED], &layouts[CSR],
                          &layouts[CSC], &layouts[BSR], &layouts[BSC]))
        return false;
    Py_INCREF(arguments);
    for (int i = 0; i < NAME_COUNT; i++)
        if (!(names[i] = PyUnicode_InternFromString(texts[i])))
            return false;
    const dl_exchange *offered = PyCapsule_GetPointer(capsule, DL_EXCHANGE_CAPSULE);
    if (offered && offered->major == 1 && offered->describe)
        exchange = offered;
    else if (offered)
        PyErr_Format(PyExc_RuntimeError, "PyTorch exchanges tensors by DLPack %u, not 1", offered->major);
    return !PyErr_Occurred();
}

/* ---- Reading ---- */

static PyObject *call_method(PyObject *object, int name)
{
    return PyObject_CallMethodObjArgs(object, names[name], NULL);
}

/* 1, 0, or -1 for a failure. */
static int ask(PyObject *object, int name)
{
    PyObject *answer = call_method(object, name);
    Py_XDECREF(answer);
    return answer ? answer == Py_True : -1;
}

static plait_type type_of(const dl_tensor *d)
{
    if (d->device.type != DL_CPU)
        return PLAIT_NO_TYPE;
    if (d->code == DL_COMPLEX)
        return d->bits == 64 ? PLAIT_COMPLEX_FLOAT : d->bits == 128 ? PLAIT_COMPLEX_DOUBLE : PLAIT_NO_TYPE;
    if (d->code == DL_FLOAT)
        return d->bits == 32 ? PLAIT_FLOAT : d->bits == 64 ? PLAIT_DOUBLE : PLAIT_NO_TYPE;
    if (d->code == DL_INT)
        return d->bits == 32 ? PLAIT_INT32 : d->bits == 64 ? PLAIT_INT64 : PLAIT_NO_TYPE;
    return PLAIT_NO_TYPE;
}

static bool is_floating(plait_type type)
{
    return type >= PLAIT_FLOAT && type <= PLAIT_COMPLEX_DOUBLE;
}

static void *data_of(const dl_tensor *d)
{
    return (void *)((uintptr_t)d->data + d->byte_offset);
}

/* Replaces *array by the result of one of its methods, and describes that. */
static bool replace(PyObject **array, int method, dl_tensor *d)
{
    PyObject *copy = call_method(*array, method);
    if (!copy)
        return false;
    Py_DECREF(*array);
    *array = copy;
    return exchange->describe(copy, d) == 0;
}

/* PyTorch can mark a tensor as negated or conjugated and leave its memory alone, which DLPack does not show.
 * An input is then replaced by a plain copy. */
static reading read_numbers(PyObject **array, bool is_output, dl_tensor *d)
{
    if (exchange->describe(*array, d) != 0)
        return FAILED;
    if (!is_floating(type_of(d)))
        return DECLINED;
    int marked = ask(*array, IS_NEGATED);
    if (marked == 0 && d->code == DL_COMPLEX)
        marked = ask(*array, IS_CONJUGATED);
    if (marked <= 0)
        return marked < 0 ? FAILED : SERVED;
    return is_output ? DECLINED : replace(array, CLONE, d) ? SERVED : FAILED;
}

static reading read_dense(PyObject *object, bool is_output, tensor *t)
{
    dl_tensor d;
    t->held[0] = Py_NewRef(object);
    const reading r = read_numbers(&t->held[0], is_output, &d);
    if (r != SERVED || d.ndim > 2)
        return r == FAILED ? FAILED : DECLINED;
    t->ndim = d.ndim;
    t->view = plait_matrix(data_of(&d), type_of(&d), d.ndim > 0 ? d.shape[0] : 1, d.ndim > 1 ? d.shape[1] : 1,
                           d.ndim > 0 ? d.strides[0] : 0, d.ndim > 1 ? d.strides[1] : 0);
    return SERVED;
}

static bool read_indices(PyObject *object, int method, PyObject **array, dl_tensor *d)
{
    if (!(*array = call_method(object, method)) || exchange->describe(*array, d) != 0)
        return false;
    return d->ndim != 1 || d->strides[0] == 1 || replace(array, CONTIGUOUS, d);
}

static bool is_packed_as(const dl_tensor *values, int64_t row_stride, int64_t col_stride)
{
    if (values->ndim == 1)
        return values->strides[0] == 1;
    return values->strides[0] == values->shape[1] * values->shape[2] && values->strides[1] == row_stride &&
           values->strides[2] == col_stride;
}

static reading read_shape(PyObject *object, tensor *t)
{
    PyObject *shape = PyObject_GetAttr(object, names[SHAPE]);
    t->ndim = shape ? (int)PyTuple_Size(shape) : -1;
    if (t->ndim == 2) {
        t->view.rows = PyLong_AsLongLong(PyTuple_GetItem(shape, 0));
        t->view.cols = PyLong_AsLongLong(PyTuple_GetItem(shape, 1));
    }
    Py_XDECREF(shape);
    return PyErr_Occurred() ? FAILED : t->ndim == 2 ? SERVED : DECLINED;
}

static reading check_lengths(const char *name, const plait_storage *s, const dl_tensor *offsets,
                             const dl_tensor *indices)
{
    if (offsets->ndim != 1 || indices->ndim != 1)
        PyErr_Format(PyExc_RuntimeError, "%s has offsets of %d dimensions and indices of %d, not 1", name,
                     offsets->ndim, indices->ndim);
    else if (offsets->shape[0] != s->rows / s->block + 1)
        PyErr_Format(PyExc_RuntimeError, "%s has %lld offsets, but its shape needs %lld", name,
                     (long long)offsets->shape[0], (long long)s->rows / s->block + 1);
    else if (indices->shape[0] != s->entries)
        PyErr_Format(PyExc_RuntimeError, "%s has %lld indices but %lld values", name,
                     (long long)indices->shape[0], (long long)s->entries);
    else
        return SERVED;
    return FAILED;
}

static reading read_sparse(PyObject *object, const char *name, int layout, tensor *t)
{
    const bool turned = layout == CSC || layout == BSC, blocked = layout >= BSR;
    dl_tensor offsets, indices, values;
    reading r = read_shape(object, t);
    if (r == SERVED)
        r = (t->held[2] = call_method(object, VALUES)) ? read_numbers(&t->held[2], false, &values) : FAILED;
    if (r != SERVED)
        return r;
    if (values.ndim != (blocked ? 3 : 1) ||
        (blocked && (values.shape[1] != values.shape[2] || values.shape[1] == 0)))
        return DECLINED;
    const int64_t block = blocked ? values.shape[1] : 1;
    const bool by_column = blocked && is_packed_as(&values, 1, block);
    if ((!by_column && !is_packed_as(&values, block, 1) && !replace(&t->held[2], CONTIGUOUS, &values)) ||
        !read_indices(object, turned ? COLUMN_OFFSETS : ROW_OFFSETS, &t->held[0], &offsets) ||
        !read_indices(object, turned ? ROWS : COLUMNS, &t->held[1], &indices))
        return FAILED;
    t->is_sparse = true;
    t->view.type = type_of(&values);
    t->flags = turned ? PLAIT_TRANSPOSED : 0;
    t->storage = plait_compressed(block > 1 ? PLAIT_FORMAT_BSR : PLAIT_FORMAT_CSR,
                                  turned ? t->view.cols : t->view.rows, turned ? t->view.rows : t->view.cols,
                                  values.shape[0], block, data_of(&offsets), type_of(&offsets),
                                  data_of(&indices), type_of(&indices), data_of(&values), t->view.type);
    t->storage.flags = block > 1 && by_column != turned ? PLAIT_BLOCKS_BY_COLUMN : 0;
    t->storage.flags |= validates ? 0 : PLAIT_TRUSTED;
    return check_lengths(name, &t->storage, &offsets, &indices);
}

reading read_tensor(PyObject *object, const char *name, bool is_output, tensor *t)
{
    if (!exchange) {
        PyErr_SetString(PyExc_RuntimeError, "plait.torch.enable() has not been called");
        return FAILED;
    }
    PyObject *layout = PyObject_GetAttr(object, names[LAYOUT]);
    if (!layout)
        return FAILED;
    int which = 0;
    while (which < LAYOUT_COUNT && layout != layouts[which])
        which++;
    Py_DECREF(layout);
    if (which == STRIDED)
        return read_dense(object, is_output, t);
    return which == LAYOUT_COUNT || is_output ? DECLINED : read_sparse(object, name, which, t);
}

void release_tensor(tensor *t)
{
    for (int i = 0; i < HELD_ARRAYS; i++)
        Py_XDECREF(t->held[i]);
}

/* ---- Lending ---- */

typedef struct loan {
    plait_sparse *matrix;
    atomic_int holders;
    dl_versioned arrays[3];
    int64_t shapes[3][3], strides[3];
} loan;

static void end_loan(loan *l)
{
    if (--l->holders == 0) {
        plait_sparse_destroy(l->matrix);
        free(l);
    }
}

static void return_array(dl_versioned *array)
{
    end_loan(array->context);
}

static PyObject *lend_array(loan *l, int which, void *data, plait_type type, int64_t length, int64_t block)
{
    const bool is_complex = type == PLAIT_COMPLEX_FLOAT || type == PLAIT_COMPLEX_DOUBLE;
    int64_t *shape = l->shapes[which];
    shape[0] = length;
    shape[1] = shape[2] = block;
    const dl_tensor array = {.data = data,
                             .device = {DL_CPU, 0},
                             .ndim = block > 1 ? 3 : 1,
                             .code = is_complex          ? DL_COMPLEX
                                     : is_floating(type) ? DL_FLOAT
                                                         : DL_INT,
                             .bits = (uint8_t)(8 * plait_type_size(type)),
                             .lanes = 1,
                             .shape = shape,
                             .strides = block > 1 ? l->strides : l->strides + 2};
    l->arrays[which] = (dl_versioned){1, 0, l, return_array, 0, array};
    l->holders++;
    void *object;
    return exchange->import_managed(&l->arrays[which], &object) == 0 ? object : NULL;
}

PyObject *lend_arrays(plait_sparse *matrix)
{
    const plait_storage s = plait_sparse_storage(matrix);
    loan *l = malloc(sizeof *l);
    if (!l) {
        plait_sparse_destroy(matrix);
        return PyErr_NoMemory();
    }
    *l = (loan){.matrix = matrix, .holders = 1, .strides = {s.block * s.block, s.block, 1}};
    PyObject *offsets = lend_array(l, 0, s.offsets, s.offset_type, s.rows / s.block + 1, 1);
    PyObject *indices = offsets ? lend_array(l, 1, s.col_indices, s.index_type, s.entries, 1) : NULL;
    PyObject *values = indices ? lend_array(l, 2, s.values, s.value_type, s.entries, s.block) : NULL;
    end_loan(l);
    return Py_BuildValue("NNN", offsets, indices, values);
}
