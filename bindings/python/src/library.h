/* Libraries of arrays. plait/_libraries.py knows them, and describes each field. */
#ifndef PYTHON_LIBRARY_H
#define PYTHON_LIBRARY_H

#include "module.h"

enum { MAX_DOUBTS = 2 };

/* One lasts as long as the process. What a library lacks is null. */
typedef struct library {
    PyObject *convert, *screen, *doubts[MAX_DOUBTS], *is_conjugated, *export, *empty, *adopt, *stream,
        *written;
    const dl_exchange *exchange;
    int32_t attributes_device;

    PyObject *description;
    struct library *next;
} library;

/* Sets *found to the library of an object's type, or to null if that is no array. */
bool find_library(PyObject *object, const library **found);

#endif
