/* The other calls of MKL that take or make a sparse handle. They are exported so that, with the drop-in
 * preloaded, no handle ever crosses between it and the real library. Whatever their arguments, they refuse.
 */
#include "dropin.h"

static sparse_status_t not_supported(void)
{
    return refuse(NOT_SUPPORTED, "the drop-in lacks this call");
}

#define LACKING(name) \
    PLAIT_MKL_API sparse_status_t mkl_sparse_##name(void) __attribute__((alias("not_supported")));
#define LACKING_TWINS(name) LACKING(name) LACKING(name##_64)
#define REAL(each, name) each(s_##name) each(d_##name)
#define TYPED(each, name) REAL(each, name) each(c_##name) each(z_##name)

/* clang-format off */
LACKING_TWINS(get_error_info)
LACKING_TWINS(convert_csc)
LACKING_TWINS(convert_coo)
TYPED(LACKING_TWINS, convert_dense)
TYPED(LACKING_TWINS, dense2csr)
TYPED(LACKING_TWINS, dense2csc)
TYPED(LACKING_TWINS, dense2coo)
TYPED(LACKING_TWINS, dense2bsr)
TYPED(LACKING_TWINS, syprd)
TYPED(LACKING_TWINS, symgs)
TYPED(LACKING_TWINS, symgs_mv)
TYPED(LACKING_TWINS, lu_smoother)
REAL(LACKING_TWINS, sorv)
REAL(LACKING, ev)
REAL(LACKING, gv)
REAL(LACKING, svd)
LACKING(set_qr_hint)
LACKING(qr_reorder)
REAL(LACKING, qr)
REAL(LACKING, qr_factorize)
REAL(LACKING, qr_solve)
REAL(LACKING, qr_qmult)
REAL(LACKING, qr_rsolve)
/* clang-format on */
