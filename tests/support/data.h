/* Test data that is not part of the project. It lies in the folder that PLAIT_TEST_DATA names, when the tests
 * run or when they are configured: matrices/ holds real matrices and mtx-forms/ small files of every form,
 * each with an INDEX.tsv of the right answers. */
#ifndef SUPPORT_DATA_H
#define SUPPORT_DATA_H

#include "support/sparse.h"

typedef struct data_index {
    const char *folder;
    int files, columns;
    char **cells; /* By rows, the headings first. */
} data_index;

/* Skips the test if the folder is absent. */
data_index read_index(const char *folder);
/* A cell of the file-th row, by its column's heading. */
const char *index_cell(data_index index, int file, const char *heading);
const char *index_path(data_index index, int file);

/* The file-th of read_index("matrices") with its own values, in double or double complex. It names the case.
 */
triplets real_matrix(data_index index, int file);

#endif
