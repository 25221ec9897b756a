/* Each of these sets a dense operand's device, elements and layout. */
#ifndef PYTHON_LAYOUT_H
#define PYTHON_LAYOUT_H

#include "operand.h"

/* From o->array's buffer, which it holds. */
bool read_buffer(operand *o);

bool read_dl_tensor(operand *o, const dl_tensor *t);

/* From o->capsule. */
bool read_capsule(operand *o);

/* From what a Library's `attributes` gave. It may fail with no exception set. */
bool read_attributes(operand *o, PyObject *attributes, int32_t device_type);

#endif
