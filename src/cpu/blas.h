/* The CPU vendor's BLAS, if there is one. */
#ifndef CPU_BLAS_H
#define CPU_BLAS_H

#include "ops/blas.h"

/* Sets *taken to whether the method "vendor" serves this call. The library is opened by the first call that
 * is `large`. It is an error if PLAIT_BLAS names one that cannot be used. */
plait_status takes_cblas(plait_queue *q, const blas_call *call, bool large, bool *taken);

void run_cblas(plait_queue *q, const blas_call *call);

#endif
