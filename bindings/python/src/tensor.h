/* PyTorch's tensors on the CPU, read for the length of one call, and Plait's matrices lent to PyTorch. */
#ifndef PYTHON_TENSOR_H
#define PYTHON_TENSOR_H

#include "module.h"

enum { HELD_ARRAYS = 3 };

typedef struct tensor {
    /* Where a dense tensor has fewer than two dimensions it is a column. A sparse one has no data. */
    plait_view view;
    int ndim;
    bool is_sparse;
    plait_storage storage; /* CSR or BSR: of the transpose, if `flags` says so. */
    uint32_t flags;
    PyObject *held[HELD_ARRAYS];
} tensor;

typedef enum reading { FAILED = -1, DECLINED, SERVED } reading;

/* Takes whether to have indices validated, DLPack's exchange capsule for tensors, and the layouts strided,
 * CSR, CSC, BSR and BSC. */
bool start_tensors(PyObject *arguments);

/* Describes a scalar, vector or matrix of one of Plait's four types, and declines any other. It checks the
 * lengths of a sparse tensor's arrays, but not what they hold. `t` starts zeroed. */
reading read_tensor(PyObject *object, const char *name, bool is_output, tensor *t);

void release_tensor(tensor *t);

/* A tuple of three tensors on the offsets, indices and values of a CSR or BSR matrix. It takes the matrix
 * over, even on failure. */
PyObject *lend_arrays(plait_sparse *matrix);

#endif
