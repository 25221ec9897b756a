#include "arguments.h"

#define AS_TEXT(constant, name) #name,
static const char *const names[PARAMETER_COUNT] = {"", PARAMETERS(AS_TEXT)};
static PyObject *interned[PARAMETER_COUNT];

bool start_arguments(void)
{
    for (int p = 0; p < PARAMETER_COUNT; p++) {
        interned[p] = PyUnicode_InternFromString(names[p]);
        if (!interned[p])
            return false;
    }
    return true;
}

const char *parameter_name(parameter p)
{
    return names[p];
}

/* Keywords that were written in the source are interned, and need no comparison of text. */
static parameter parameter_called(const signature *s, PyObject *keyword)
{
    for (int i = 0; i < MAX_PARAMETERS; i++)
        if (interned[s->parameters[i]] == keyword)
            return s->parameters[i];
    for (int i = 0; i < MAX_PARAMETERS; i++)
        if (PyUnicode_CompareWithASCIIString(keyword, names[s->parameters[i]]) == 0)
            return s->parameters[i];
    return ARG_NONE;
}

bool sort_arguments(const signature *s, PyObject *const *given, Py_ssize_t count, PyObject *keywords,
                    PyObject **found)
{
    if (count > s->positional)
        return PyErr_Format(PyExc_TypeError, "%s() takes at most %d positional arguments, but was given %zd",
                            s->name, s->positional, count);
    for (Py_ssize_t i = 0; i < count; i++)
        found[s->parameters[i]] = given[i];
    for (Py_ssize_t i = 0, named = keywords ? PyTuple_Size(keywords) : 0; i < named; i++) {
        PyObject *keyword = PyTuple_GetItem(keywords, i);
        const parameter p = parameter_called(s, keyword);
        if (p == ARG_NONE || found[p])
            return PyErr_Format(PyExc_TypeError, "%s() got %s argument %R", s->name,
                                p == ARG_NONE ? "the unknown" : "a second", keyword);
        found[p] = given[count + i];
    }
    for (int i = 0; i < MAX_PARAMETERS; i++) {
        const parameter p = s->parameters[i];
        if (i < s->required && !found[p])
            return PyErr_Format(PyExc_TypeError, "%s() needs the argument '%s'", s->name, names[p]);
        if (i >= s->required && found[p] == Py_None)
            found[p] = NULL;
    }
    return true;
}
