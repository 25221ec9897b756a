/* Matrix Market files, plain or gzipped. Numbers are read and written alike in every locale. A message about
 * a file's contents gives the path and the line. */
#ifndef PLAIT_IO_H
#define PLAIT_IO_H

#include "sparse.h"

typedef enum plait_field {
    PLAIT_FIELD_REAL = 1,
    PLAIT_FIELD_COMPLEX = 2,
    PLAIT_FIELD_INTEGER = 3,
    PLAIT_FIELD_PATTERN = 4
} plait_field;

typedef enum plait_symmetry {
    PLAIT_SYMMETRY_GENERAL = 1,
    PLAIT_SYMMETRY_SYMMETRIC = 2,
    PLAIT_SYMMETRY_SKEW = 3,
    PLAIT_SYMMETRY_HERMITIAN = 4
} plait_symmetry;

/** What a file's header declares. */
typedef struct plait_file_info {
    plait_field field;
    plait_symmetry symmetry;
    bool is_array;      /**< Every element is listed, without indices. */
    int64_t rows, cols; /**< A vector is one column. */
    int64_t listed;     /**< Entries in the file, before mirroring. */
    int64_t reserved[4];
} plait_file_info;

/** Reads a file into a new CSR matrix on q's device, which owns its arrays: base 0, sorted, with both
 * triangles of a symmetric file, duplicates summed and stored zeros kept. Indices have 32 bits if those
 * suffice. An entry of a pattern is 1. PLAIT_NO_TYPE picks double or double complex; a complex file needs a
 * complex type. `info` may be null. A header that promises more than the file or the machine's memory holds
 * is refused at once. */
PLAIT_API plait_status plait_read(plait_queue *q, plait_sparse **a, const char *path, plait_type type,
                                  plait_file_info *info);

/** Writes the matrix as viewed, with digits enough to read back the same bits. A symmetric or Hermitian view
 * is written as one triangle, and a matrix without values as a pattern. A path that ends in ".gz" is
 * compressed. If writing fails, a file that was there stays whole. */
PLAIT_API plait_status plait_write(plait_queue *q, plait_sparse_view a, const char *path);

/** The same for a general dense matrix or a vector, which becomes an array file. */
PLAIT_API plait_status plait_write_dense(plait_queue *q, plait_view a, const char *path);

#endif
