/* MKL's scaled copies and transpositions, served by Plait: b = alpha op(a). `ordering` is 'R' or 'C'. `trans`
 * is 'N', 'T', 'C' for the adjoint, or 'R' for the conjugate. `rows` and `cols` are a's. */
#ifndef PLAIT_MKL_TRANS_H
#define PLAIT_MKL_TRANS_H

#include "mkl_types.h"

#define PLAIT_MKL_MATCOPY(letter, T)                                                                        \
    PLAIT_MKL_API void MKL_##letter##omatcopy(char ordering, char trans, size_t rows, size_t cols, T alpha, \
                                              const T *a, size_t lda, T *b, size_t ldb);                    \
    PLAIT_MKL_API void MKL_##letter##imatcopy(char ordering, char trans, size_t rows, size_t cols, T alpha, \
                                              T *ab, size_t lda, size_t ldb)

PLAIT_MKL_MATCOPY(S, float);
PLAIT_MKL_MATCOPY(D, double);
PLAIT_MKL_MATCOPY(C, MKL_Complex8);
PLAIT_MKL_MATCOPY(Z, MKL_Complex16);

#define mkl_somatcopy MKL_Somatcopy
#define mkl_domatcopy MKL_Domatcopy
#define mkl_comatcopy MKL_Comatcopy
#define mkl_zomatcopy MKL_Zomatcopy
#define mkl_simatcopy MKL_Simatcopy
#define mkl_dimatcopy MKL_Dimatcopy
#define mkl_cimatcopy MKL_Cimatcopy
#define mkl_zimatcopy MKL_Zimatcopy

#endif
