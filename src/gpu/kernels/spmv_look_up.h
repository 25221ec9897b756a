/* How a private copy finds its values again, with no map back to them. */
#ifndef SPMV_LOOK_UP_H
#define SPMV_LOOK_UP_H

#include "spmv_common.h"

/* Element (i, j), which a view of sorted CSR or BSR has, by a search in one stored row. */
ALWAYS_INLINE scalar look_up(int view, int side, bool by_column, GLOBAL const idx *offsets,
                             GLOBAL const idx *columns, GLOBAL const scalar *from, int base, int i, int j)
{
    if (i == j && (view & VIEW_UNIT))
        return ONE;
    const bool is_mirror = (view & VIEW_TRANSPOSED) || !is_in_view(view, j - i);
    const int r = is_mirror ? j : i, c = is_mirror ? i : j;
    const idx row = r / side, column = c / side + (idx)base;
    idx k = offsets[row] - base;
    for (idx left = offsets[row + 1] - base - k; left > 1; left -= left / 2)
        k += columns[k + left / 2] <= column ? left / 2 : 0;
    scalar v = from[((int64_t)k * side + (by_column ? c : r) % side) * side + (by_column ? r : c) % side];
    if (view & VIEW_HERMITIAN)
        v = i == j ? make_scalar(real_part(v), 0) : conj_if(is_mirror, v);
    return v;
}

#endif
