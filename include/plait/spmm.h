/* Products between sparse and dense matrices. The dense operands may have any strides and any number of
 * columns. */
#ifndef PLAIT_SPMM_H
#define PLAIT_SPMM_H

#include "sparse.h"

/** c = alpha a b + beta c, for any view of a sparse matrix. b may be conjugated. Row-major b and c are read
 * and written in place, and are the fastest; a b in another layout may be packed into workspace. */
PLAIT_API plait_status plait_spmm(plait_queue *q, plait_scalar alpha, plait_sparse_view a, plait_view b,
                                  plait_scalar beta, plait_view c);

/** c = alpha a b + beta c at c's stored entries alone. a and b may be conjugated. A row-major a and a
 * column-major b are read in place, and are the fastest; other layouts may be packed into workspace.
 *
 * It writes the array of values that c's matrix was given, and refreshes the matrix's private copies. Each
 * stored value is updated by itself, so every copy of a duplicate receives the whole product. Values that the
 * view never reads stay as they are: those outside its triangle, and those on a unit diagonal. A mirrored
 * view samples the product in the triangle that it names.
 *
 * On a GPU the first call for a view makes a plan, which waits; later ones like it may be captured in a
 * graph. */
PLAIT_API plait_status plait_sddmm(plait_queue *q, plait_scalar alpha, plait_view a, plait_view b,
                                   plait_scalar beta, plait_sparse_view c);

#endif
