/* All of MKL's interface that Plait serves. */
#ifndef PLAIT_MKL_H
#define PLAIT_MKL_H

#include "mkl_cblas.h"
#include "mkl_spblas.h"
#include "mkl_trans.h"

#endif
