/* Values by a form's recipe. Single loads beat the vector gather instructions here.
 * Compiled per: type, index. */
#include "cpu/kernels/gather.h"
#include "cpu/kernels/scalar.h"

static inline scalar term(const gathering *g, int64_t t)
{
    const int take = g->takes ? g->takes[t] : TAKE_VALUE;
    if (take == TAKE_ONE)
        return ONE;
    const scalar value = ((const scalar *)g->from)[g->sources ? ((const idx *)g->sources)[t] : t];
    return take == TAKE_REAL_PART ? make_scalar(real_part(value), 0)
                                  : conj_if(g->conjugated != (take == TAKE_CONJUGATE), value);
}

static void gather(const gathering *problem, range piece)
{
    const gathering g = *problem;
    const idx *runs = g.runs, *sources = g.sources;
    scalar *to = g.to;
    if (runs) {
        for (int64_t k = piece.begin; k < piece.end; k++) {
            scalar sum = runs[k] < runs[k + 1] ? term(&g, runs[k]) : ZERO;
            for (int64_t t = (int64_t)runs[k] + 1; t < runs[k + 1]; t++)
                sum = add(sum, term(&g, t));
            to[k] = sum;
        }
    } else if (sources && !g.takes) {
#pragma GCC unroll 4
        for (int64_t k = piece.begin; k < piece.end; k++)
            to[k] = conj_if(g.conjugated, ((const scalar *)g.from)[sources[k]]);
    } else {
        for (int64_t k = piece.begin; k < piece.end; k++)
            to[k] = term(&g, k);
    }
}

KERNEL_TABLE(gather_kernels) = {gather};
