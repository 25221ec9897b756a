/* Values by a form's recipe.
 *
 * Compiled per: type, index. */
#include "dialect.h"
#include "index_arrays.h"

#include "core/recipe.h"

KERNEL(INDEX_THREADS)
void gather(int64_t count, GLOBAL const idx *runs, GLOBAL const idx *sources, GLOBAL const uint8_t *takes,
            GLOBAL const scalar *from, int conjugated, GLOBAL scalar *to)
{
    const recipe r = {runs, sources, takes, from, conjugated != 0};
    if (runs || takes || !sources) {
        FOR_EACH_THREAD(k, count)
            to[k] = recipe_value(r, k);
        return;
    }
    FOR_EACH_BLOCK(tile, divide_up(count, INDEX_THREADS * INDEX_ITEMS)) {
        const int64_t first = tile * INDEX_THREADS * INDEX_ITEMS + thread_id();
        scalar values[INDEX_ITEMS];
        UNROLL
        for (int u = 0; u < INDEX_ITEMS; u++)
            values[u] = from[load_streaming(sources + min_of(first + u * INDEX_THREADS, count - 1))];
        UNROLL
        for (int u = 0; u < INDEX_ITEMS; u++)
            if (first + u * INDEX_THREADS < count)
                store_streaming(to + first + u * INDEX_THREADS, conj_if(r.conjugated, values[u]));
    }
}
