/* What cuBLAS's calls of one precision share. */
#ifndef CUSPARSE_TYPED_BLAS_H
#define CUSPARSE_TYPED_BLAS_H

#include "variant.h"

#define ENTRY(name) blas_status TYPED(plait_blas_, name)
#define REAL_TYPE (IS_COMPLEX ? (plait_type)(PRECISION - 2) : TYPE)

/* Makes a call of Plait's, whose arguments may use the handle. */
#define RUN(call) (handle ? as_blas(translate(call)) : PLAIT_BLAS_STATUS_NOT_INITIALIZED)
#define Q (handle->q)
#define AT(place) moded_scalar(handle, place, TYPE)

/* BLAS points at the lowest element of a vector that runs backwards. */
static inline plait_view vector(const T *x, int n, int stride)
{
    return plait_vector(n > 0 && stride < 0 ? x + (int64_t)(1 - n) * stride : x, TYPE, n > 0 ? n : 0, stride);
}

#endif
