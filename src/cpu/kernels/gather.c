/* Values by a form's recipe. Single loads beat the vector gather instructions here.
 * Compiled per: type, index. */
#include "cpu/kernels/gather.h"
#include "cpu/kernels/scalar.h"

#include "core/recipe.h"

static void gather(const gathering *g, range piece)
{
    const recipe r = {g->runs, g->sources, g->takes, g->from, g->conjugated};
    scalar *to = g->to;
    if (r.sources && !r.runs && !r.takes) {
#pragma GCC unroll 4
        for (int64_t k = piece.begin; k < piece.end; k++)
            to[k] = conj_if(r.conjugated, r.stored[r.sources[k]]);
    } else {
        for (int64_t k = piece.begin; k < piece.end; k++)
            to[k] = recipe_value(r, k);
    }
}

KERNEL_TABLE(gather_kernels) = {gather};
