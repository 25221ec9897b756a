/* Packed memory of Plait's own, for the results of callers whose library cannot make one. */
#ifndef PYTHON_ARRAY_H
#define PYTHON_ARRAY_H

#include "module.h"

bool start_arrays(void);

/* Its elements are not set. */
PyObject *new_array(dl_device device, plait_type type, int ndim, const int64_t *shape);

#endif
