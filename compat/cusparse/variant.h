/* The precision that a typed file is being compiled for. PRECISION counts s, d, c and z from 1, as plait_type
 * does. */
#ifndef CUSPARSE_VARIANT_H
#define CUSPARSE_VARIANT_H

#include "helper.h"

#define TYPE ((plait_type)PRECISION)
#define IS_COMPLEX (PRECISION > 2)

#if PRECISION == 1
typedef float T, R;
#define TYPED(family, name) family##S##name
#define TO_REAL(name) plait_blas_S##name
#define TO_INDEX(name) plait_blas_Is##name
#elif PRECISION == 2
typedef double T, R;
#define TYPED(family, name) family##D##name
#define TO_REAL(name) plait_blas_D##name
#define TO_INDEX(name) plait_blas_Id##name
#elif PRECISION == 3
typedef plait_rt_Complex T;
typedef float R;
#define TYPED(family, name) family##C##name
#define TO_REAL(name) plait_blas_Sc##name
#define TO_INDEX(name) plait_blas_Ic##name
#define BY_REAL(name) plait_blas_Cs##name
#else
typedef plait_rt_DoubleComplex T;
typedef double R;
#define TYPED(family, name) family##Z##name
#define TO_REAL(name) plait_blas_Dz##name
#define TO_INDEX(name) plait_blas_Iz##name
#define BY_REAL(name) plait_blas_Zd##name
#endif

#endif
