#include "operand.h"

#include <string.h>

#include "matrix.h"
#include "queue.h"

/* What a Library's `screen` finds. */
enum { PLAIN, INDIRECT, SPARSE };

/* Programs can make types without end, as ctypes does for each length of array. */
enum { MAX_KNOWN_TYPES = 256 };

static PyObject *libraries; /* By type. */

bool start_operands(void)
{
    libraries = PyDict_New();
    return libraries;
}

/* ---- Libraries ---- */

static PyObject *learn_library(PyObject *type, bool has_buffer)
{
    PyObject *library =
        PyObject_CallFunctionObjArgs(package.library_of, type, has_buffer ? Py_True : Py_False, NULL);
    if (!library)
        return NULL;
    if (PyDict_Size(libraries) >= MAX_KNOWN_TYPES)
        PyDict_Clear(libraries);
    if (library != Py_None && PyTuple_Size(library) != HOOK_COUNT)
        PyErr_Format(PyExc_TypeError, "%R is not a Library", library);
    else if (PyDict_SetItem(libraries, type, library) == 0)
        return library;
    Py_DECREF(library);
    return NULL;
}

/* A new reference, to None for what is no array. */
static PyObject *library_of(PyObject *object)
{
    PyObject *type = (PyObject *)Py_TYPE(object), *library = PyDict_GetItem(libraries, type);
    return library ? Py_NewRef(library) : learn_library(type, PyObject_CheckBuffer(object));
}

int is_operand(PyObject *object)
{
    if (is_matrix(object))
        return true;
    PyObject *library = library_of(object);
    const int answer = library ? library != Py_None : -1;
    Py_XDECREF(library);
    return answer;
}

PyObject *hook_of(PyObject *library, hook which)
{
    PyObject *field = library ? PyTuple_GetItem(library, which) : Py_None;
    return field == Py_None ? NULL : field;
}

const dl_exchange *exchange_of(PyObject *library)
{
    PyObject *capsule = hook_of(library, HOOK_EXCHANGE);
    const dl_exchange *exchange = capsule && PyCapsule_IsValid(capsule, DL_EXCHANGE_CAPSULE)
                                      ? PyCapsule_GetPointer(capsule, DL_EXCHANGE_CAPSULE)
                                      : NULL;
    return exchange && exchange->major == 1 && exchange->describe ? exchange : NULL;
}

/* ---- Elements ---- */

unsigned traits_of(plait_type type)
{
    return IS_FLOATING | (type == PLAIT_DOUBLE || type == PLAIT_COMPLEX_DOUBLE ? NEEDS_DOUBLE : 0) |
           (type == PLAIT_COMPLEX_FLOAT || type == PLAIT_COMPLEX_DOUBLE ? NEEDS_COMPLEX : 0);
}

/* Integers alone are computed in double. */
plait_type promoted_type(unsigned traits)
{
    const bool wide = traits & NEEDS_DOUBLE || !(traits & IS_FLOATING);
    if (traits & NEEDS_COMPLEX)
        return wide ? PLAIT_COMPLEX_DOUBLE : PLAIT_COMPLEX_FLOAT;
    return wide ? PLAIT_DOUBLE : PLAIT_FLOAT;
}

/* Sets the type and traits from DLPack's code and a size in bytes. False, with no exception, if they make no
 * number that a type of ours holds. */
static bool set_element(operand *o, int code, int64_t size)
{
    o->type = PLAIT_NO_TYPE;
    if (code == DL_INT || code == DL_UINT || code == DL_BOOL) {
        if (code == DL_INT && size >= 4)
            o->type = size == 4 ? PLAIT_INT32 : PLAIT_INT64;
        o->traits = size > 2 ? NEEDS_DOUBLE : 0;
        return size >= 1 && size <= 8;
    }
    const int64_t part = code == DL_COMPLEX ? size / 2 : size;
    o->traits = IS_FLOATING | (part == 8 ? NEEDS_DOUBLE : 0) | (code == DL_COMPLEX ? NEEDS_COMPLEX : 0);
    if (part > 2)
        o->type = promoted_type(o->traits);
    return (code == DL_FLOAT || code == DL_BFLOAT || code == DL_COMPLEX) &&
           (part == 2 || part == 4 || part == 8);
}

/* DLPack's code for a format of the module `struct`, without its byte order. */
static int code_of_format(const char *format)
{
    const bool pair = format[0] == 'Z';
    const char letter = format[pair];
    if (!letter || format[pair + 1])
        return DL_OPAQUE;
    if (letter == 'd' || letter == 'f' || letter == 'e')
        return pair ? DL_COMPLEX : DL_FLOAT;
    if (letter == 'D' || letter == 'F')
        return DL_COMPLEX;
    return strchr("bhilqn", letter) ? DL_INT : strchr("?BHILQN", letter) ? DL_UINT : DL_OPAQUE;
}

/* ---- Layouts ---- */

int64_t size_of(const operand *o)
{
    int64_t size = 1;
    for (int i = 0; i < o->ndim; i++)
        size *= o->shape[i];
    return size;
}

bool is_packed(const operand *o)
{
    int64_t step = 1;
    bool packed = true;
    for (int i = o->ndim - 1; i >= 0; step *= o->shape[i--])
        packed &= o->shape[i] == 1 || o->strides[i] == step;
    return packed || step == 0;
}

static bool set_rank(operand *o, int ndim)
{
    o->ndim = ndim >= 0 && ndim <= MAX_DIMS ? ndim : 0;
    if (o->ndim != ndim)
        PyErr_Format(PyExc_ValueError, "%s has %d dimensions, and the most is %d", o->name, ndim, MAX_DIMS);
    return o->ndim == ndim;
}

/* Turns strides in bytes into elements. An array whose elements lie astride those loses its type. */
static void settle_strides(operand *o, bool packed, int64_t size)
{
    const int shift = __builtin_ctzll((uint64_t)size);
    const int64_t alignment = o->traits & NEEDS_COMPLEX ? size / 2 : size;
    bool astride = (uintptr_t)o->data & (uintptr_t)(alignment - 1);
    int64_t step = 1;
    for (int i = o->ndim - 1; i >= 0; step *= o->shape[i--]) {
        astride |= !packed && o->shape[i] > 1 && o->strides[i] & (size - 1);
        o->strides[i] = packed ? step : o->strides[i] >> shift;
    }
    if (astride && step > 0)
        o->type = PLAIT_NO_TYPE;
}

static bool read_buffer(operand *o)
{
    Py_buffer *b = &o->buffer;
    if (PyObject_GetBuffer(o->array, b, PyBUF_RECORDS_RO) < 0 || !set_rank(o, b->ndim))
        return false;
    const char *format = b->format ? b->format : "B";
    const bool big = *format == '>' || *format == '!', little = *format == '<';
    const bool ordered = big || little || *format == '=' || *format == '@';
    if (!set_element(o, code_of_format(format + ordered), b->itemsize)) {
        PyErr_Format(PyExc_TypeError, "%s has elements of the format '%s', which no type of Plait's holds",
                     o->name, format);
        return false;
    }
    if (PY_LITTLE_ENDIAN ? big : little)
        o->type = PLAIT_NO_TYPE;
    o->data = b->buf;
    o->device = (dl_device){DL_CPU, 0};
    o->is_read_only = b->readonly;
    for (int i = 0; i < o->ndim; i++) {
        o->shape[i] = b->shape[i];
        o->strides[i] = b->strides ? b->strides[i] : 0;
    }
    settle_strides(o, !b->strides, b->itemsize);
    return true;
}

static bool set_device(operand *o, dl_device device)
{
    if (device.type == DL_CPU || device.type == DL_CUDA_HOST || device.type == DL_ROCM_HOST)
        o->device = (dl_device){DL_CPU, 0};
    else if (device.type == DL_CUDA || device.type == DL_CUDA_MANAGED || device.type == DL_ROCM)
        o->device = (dl_device){device.type == DL_ROCM ? DL_ROCM : DL_CUDA, device.id};
    else {
        PyErr_Format(PyExc_ValueError, "%s is on a device of DLPack's type %d, not the CPU, CUDA or ROCm",
                     o->name, (int)device.type);
        return false;
    }
    return true;
}

static bool read_tensor(operand *o, const dl_tensor *t)
{
    const int64_t size = t->bits / 8;
    if (!set_rank(o, t->ndim) || !set_device(o, t->device))
        return false;
    if (t->lanes != 1 || !set_element(o, t->code, size)) {
        PyErr_Format(PyExc_TypeError,
                     "%s has elements of DLPack's code %d with %d bits, which no type of Plait's holds",
                     o->name, t->code, t->bits * t->lanes);
        return false;
    }
    o->data = (void *)((uintptr_t)t->data + t->byte_offset);
    for (int i = 0; i < o->ndim; i++) {
        o->shape[i] = t->shape[i];
        /* Going through bytes restores a negative stride that its library divided as an unsigned number. */
        o->strides[i] = t->strides ? (int64_t)((uint64_t)t->strides[i] * (uint64_t)size) : 0;
    }
    settle_strides(o, !t->strides, size);
    return true;
}

/* The capsule is never marked as used, so it stays the owner and its destructor returns the memory. */
static bool read_capsule(operand *o)
{
    if (PyCapsule_IsValid(o->capsule, DL_CAPSULE))
        return read_tensor(o, &((dl_managed *)PyCapsule_GetPointer(o->capsule, DL_CAPSULE))->tensor);
    const dl_versioned *v = PyCapsule_GetPointer(o->capsule, DL_VERSIONED_CAPSULE);
    if (!v || v->major != 1) {
        PyErr_Clear();
        PyErr_Format(PyExc_TypeError, "%s gave %R, which is no tensor of DLPack 1", o->name, o->capsule);
        return false;
    }
    o->is_read_only = v->flags & (DL_READ_ONLY | DL_COPIED);
    return read_tensor(o, &v->tensor);
}

/* ---- Reading ---- */

static void release_array(operand *o)
{
    if (o->buffer.obj)
        PyBuffer_Release(&o->buffer);
    if (o->matrix)
        drop_store(o->matrix);
    o->matrix = NULL;
    Py_CLEAR(o->capsule);
    Py_CLEAR(o->array);
    o->flags = 0;
    o->is_read_only = false;
}

void release_operand(operand *o)
{
    release_array(o);
    Py_CLEAR(o->library);
}

static void read_matrix(operand *o, const matrix *m)
{
    const plait_storage *s = &m->store->storage;
    const bool transposed = m->flags & PLAIT_TRANSPOSED;
    o->matrix = share_store(m->store);
    o->flags = m->flags;
    o->device = m->store->device;
    o->type = s->value_type;
    o->traits = traits_of(o->type);
    o->is_read_only = m->store->is_read_only;
    o->ndim = 2;
    o->shape[transposed] = s->rows;
    o->shape[!transposed] = s->cols;
}

/* What a hook says of an array: a number, or -1 on failure. A hook that is absent says 0. */
static long ask(PyObject *function, PyObject *array)
{
    if (!function)
        return 0;
    PyObject *reply = PyObject_CallFunctionObjArgs(function, array, NULL);
    const long answer = reply == Py_False ? 0 : reply ? PyLong_AsLong(reply) : -1;
    Py_XDECREF(reply);
    if (answer < 0 && !PyErr_Occurred())
        PyErr_Format(PyExc_TypeError, "%R gave %ld", function, answer);
    return answer;
}

static bool read_dense(operand *o, PyObject *library)
{
    const dl_exchange *exchange = exchange_of(library);
    PyObject *export = hook_of(library, HOOK_EXPORT);
    if (!export)
        return read_buffer(o);
    dl_tensor tensor;
    if (!exchange)
        o->capsule = PyObject_CallFunctionObjArgs(export, o->array, NULL);
    if (exchange ? exchange->describe(o->array, &tensor) != 0 || !read_tensor(o, &tensor)
                 : !o->capsule || !read_capsule(o))
        return false;
    const long conjugated = o->traits & NEEDS_COMPLEX ? ask(hook_of(library, HOOK_CONJUGATED), o->array) : 0;
    o->flags = conjugated > 0 ? PLAIT_CONJUGATED : 0;
    return conjugated >= 0;
}

/* Most arrays raise no doubt, and are read without running any Python. It sets no exception. */
static bool read_quickly(operand *o, PyObject *library)
{
    PyObject *doubts = hook_of(library, HOOK_DOUBTS);
    if (!doubts)
        return false;
    bool plain = true;
    for (Py_ssize_t i = PyTuple_Size(doubts) - 1; i >= 0 && plain; i--)
        plain = ask(PyTuple_GetItem(doubts, i), o->array) == 0;
    if (plain && read_dense(o, library))
        return true;
    PyErr_Clear();
    Py_CLEAR(o->capsule);
    return false;
}

static bool read_with(operand *o, PyObject *library)
{
    if (read_quickly(o, library))
        return true;
    const long finding = ask(hook_of(library, HOOK_SCREEN), o->array);
    if (finding == PLAIN)
        return read_dense(o, library);
    if (finding < 0)
        return false;
    if (o->is_output || o->array != o->given) {
        PyErr_Format(PyExc_TypeError, "%s is a %R that cannot be used in place", o->name, Py_TYPE(o->array));
        return false;
    }
    if (finding == SPARSE)
        return replace_array(o, PyObject_CallFunctionObjArgs(package.sparse, o->array, NULL));
    PyObject *array =
        PyObject_CallFunctionObjArgs(PyTuple_GetItem(library, HOOK_CONVERT), o->array, Py_None, NULL);
    if (array == o->given) {
        PyErr_Format(PyExc_TypeError, "%s is a %R that cannot be read", o->name, Py_TYPE(array));
        Py_CLEAR(array);
    }
    return replace_array(o, array);
}

bool replace_array(operand *o, PyObject *array)
{
    if (!array)
        return false;
    release_array(o);
    o->array = array;
    if (is_matrix(array)) {
        read_matrix(o, (matrix *)array);
        return true;
    }
    PyObject *library = library_of(array);
    if (library == Py_None)
        PyErr_Format(PyExc_TypeError, "%s is a %R, not an array", o->name, Py_TYPE(array));
    else if (library && !o->library)
        o->library = Py_NewRef(library);
    const bool done = library && library != Py_None && read_with(o, library);
    Py_XDECREF(library);
    return done;
}

bool read_operand(operand *o)
{
    return replace_array(o, Py_NewRef(o->given));
}

/* The copy is made by the caller's own code, so it is checked like anything else. */
bool convert_operand(operand *o, plait_type type)
{
    const operand old = *o;
    if (!replace_array(o, PyObject_CallFunction(PyTuple_GetItem(o->library, HOOK_CONVERT), "Os", o->array,
                                                type_name(type))))
        return false;
    const bool right = !o->matrix && o->type == type && o->ndim == old.ndim &&
                       memcmp(o->shape, old.shape, (size_t)o->ndim * sizeof *o->shape) == 0 &&
                       is_same_device(o->device, old.device);
    if (!right)
        PyErr_Format(PyExc_TypeError, "the library of %s gave no copy of it in %s", o->name, type_name(type));
    return right;
}

PyObject *pin_of(const operand *o)
{
    return o->buffer.obj ? PyMemoryView_FromObject(o->array) : Py_NewRef(o->capsule ? o->capsule : o->array);
}
