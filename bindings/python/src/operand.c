#include "operand.h"

#include <string.h>

#include "layout.h"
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

/* Opening a capsule compares its name, so the last one is remembered. */
const dl_exchange *exchange_of(PyObject *library)
{
    static PyObject *last;
    static const dl_exchange *table;
    PyObject *capsule = hook_of(library, HOOK_EXCHANGE);
    if (capsule && capsule != last) {
        if (!PyCapsule_IsValid(capsule, DL_EXCHANGE_CAPSULE))
            return NULL;
        table = PyCapsule_GetPointer(capsule, DL_EXCHANGE_CAPSULE);
        Py_XDECREF(last);
        last = Py_NewRef(capsule);
    }
    return capsule && table->major == 1 && table->describe ? table : NULL;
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
    if (exchange ? exchange->describe(o->array, &tensor) != 0 || !read_dl_tensor(o, &tensor)
                 : !o->capsule || !read_capsule(o))
        return false;
    const long conjugated = o->traits & NEEDS_COMPLEX ? ask(hook_of(library, HOOK_CONJUGATED), o->array) : 0;
    o->flags = conjugated > 0 ? PLAIT_CONJUGATED : 0;
    return conjugated >= 0;
}

static bool raises_no_doubt(PyObject *doubts, PyObject *array)
{
    bool plain = true;
    for (Py_ssize_t i = PyTuple_Size(doubts) - 1; i >= 0 && plain; i--)
        plain = ask(PyTuple_GetItem(doubts, i), array) == 0;
    return plain;
}

static bool read_by_attributes(operand *o, PyObject *library, PyObject *getter)
{
    PyObject *attributes = PyObject_CallFunctionObjArgs(getter, o->array, NULL);
    const bool done =
        attributes &&
        read_attributes(o, attributes, (int32_t)PyLong_AsLong(PyTuple_GetItem(library, HOOK_DEVICE_TYPE)));
    Py_XDECREF(attributes);
    return done;
}

/* The shortcuts that serve most arrays of a library. It sets no exception. */
static bool read_quickly(operand *o, PyObject *library)
{
    PyObject *doubts = hook_of(library, HOOK_DOUBTS), *getter = hook_of(library, HOOK_ATTRIBUTES);
    if (!doubts && !getter)
        return false;
    if (getter ? read_by_attributes(o, library, getter)
               : raises_no_doubt(doubts, o->array) && read_dense(o, library))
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
