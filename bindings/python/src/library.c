#include "library.h"

#include <stdlib.h>

/* The fields of the tuple Library, in its order. */
enum {
    CONVERT,
    SCREEN,
    DOUBTS,
    IS_CONJUGATED,
    EXPORT,
    EXCHANGE,
    ATTRIBUTES_DEVICE,
    EMPTY,
    ADOPT,
    STREAM,
    WRITTEN,
    FIELDS
};

/* Programs use few types at a time, but can make them without end, as ctypes does for each length. */
enum { RECENT_TYPES = 16 };

static struct {
    PyObject *type;
    const library *library;
} recent[RECENT_TYPES];

static PyObject *field(PyObject *description, int index)
{
    PyObject *value = PyTuple_GetItem(description, index);
    return value == Py_None ? NULL : value;
}

static const dl_exchange *open_exchange(PyObject *capsule)
{
    if (!PyCapsule_IsValid(capsule, DL_EXCHANGE_CAPSULE))
        return NULL;
    const dl_exchange *table = PyCapsule_GetPointer(capsule, DL_EXCHANGE_CAPSULE);
    return table->major == 1 && table->describe ? table : NULL;
}

static bool unpack(PyObject *d, library *l)
{
    if (PyTuple_Size(d) != FIELDS || PyTuple_Size(PyTuple_GetItem(d, DOUBTS)) > MAX_DOUBTS)
        return PyErr_Format(PyExc_TypeError, "%R is not a Library", d);
    *l = (library){.convert = PyTuple_GetItem(d, CONVERT),
                   .screen = field(d, SCREEN),
                   .is_conjugated = field(d, IS_CONJUGATED),
                   .export = field(d, EXPORT),
                   .empty = field(d, EMPTY),
                   .adopt = field(d, ADOPT),
                   .stream = field(d, STREAM),
                   .written = field(d, WRITTEN),
                   .exchange = open_exchange(field(d, EXCHANGE)),
                   .attributes_device = (int32_t)PyLong_AsLong(PyTuple_GetItem(d, ATTRIBUTES_DEVICE))};
    PyObject *doubts = PyTuple_GetItem(d, DOUBTS);
    for (Py_ssize_t i = 0; i < PyTuple_Size(doubts); i++)
        l->doubts[i] = PyTuple_GetItem(doubts, i);
    return !PyErr_Occurred();
}

static const library *library_for(PyObject *description)
{
    static library *all;
    for (const library *l = all; l; l = l->next)
        if (l->description == description)
            return l;
    library *l = malloc(sizeof *l);
    if (!l)
        return (library *)PyErr_NoMemory();
    if (!unpack(description, l)) {
        free(l);
        return NULL;
    }
    l->description = Py_NewRef(description);
    l->next = all;
    return all = l;
}

static bool learn_library(PyObject *object, const library **found)
{
    static int turn;
    PyObject *type = Py_NewRef((PyObject *)Py_TYPE(object));
    PyObject *description = PyObject_CallFunctionObjArgs(
        package.library_of, type, PyObject_CheckBuffer(object) ? Py_True : Py_False, NULL);
    *found = description && description != Py_None ? library_for(description) : NULL;
    const bool known = *found || description == Py_None;
    if (known) {
        PyObject *forgotten = recent[turn].type;
        recent[turn].type = type;
        recent[turn].library = *found;
        turn = (turn + 1) % RECENT_TYPES;
        type = forgotten;
    }
    Py_XDECREF(description);
    Py_XDECREF(type);
    return known;
}

bool find_library(PyObject *object, const library **found)
{
    for (int i = 0; i < RECENT_TYPES; i++)
        if (recent[i].type == (PyObject *)Py_TYPE(object)) {
            *found = recent[i].library;
            return true;
        }
    return learn_library(object, found);
}
