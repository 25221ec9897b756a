/* Products and sums of sparse matrices: C = alpha A B + beta D, and C = alpha A + beta B.
 *
 * Operands may be any views of matrices in any format. C's rows are sorted and packed, and it stores every
 * entry that a term reaches, even one that cancels. A zero alpha or beta keeps its term's pattern and reads
 * none of its values; if the host can see that it is zero, those values may be absent.
 *
 * Workspace stays under PLAIT_WORKSPACE_LIMIT, or 256 KiB if that is more. Not counted are the sorted CSR
 * copies of operands that are held in another way, nor, on the CPU, 32 bytes a thread for each entry in the
 * longest row of A. */
#ifndef PLAIT_SPGEMM_H
#define PLAIT_SPGEMM_H

#include "convert.h"

/** The view of no matrix. A term that has it is left out, and its scalar is ignored. */
#define PLAIT_ABSENT plait_whole(NULL)

/* ---- In one call. *c is a new matrix that owns its arrays. What `target` leaves zero is CSR, the operands'
 * value type, and 64-bit offsets or indices only if an operand has them or the shape needs them. A count of
 * entries that the offsets cannot hold is PLAIT_OVERFLOW, found before the result is allocated. These wait
 * for the count. ---- */

/** c = alpha a b + beta d. d may be PLAIT_ABSENT. */
PLAIT_API plait_status plait_spgemm(plait_queue *q, plait_sparse **c, plait_scalar alpha, plait_sparse_view a,
                                    plait_sparse_view b, plait_scalar beta, plait_sparse_view d,
                                    plait_target target);

/** c = alpha a + beta b. */
PLAIT_API plait_status plait_spadd(plait_queue *q, plait_sparse **c, plait_scalar alpha, plait_sparse_view a,
                                   plait_scalar beta, plait_sparse_view b, plait_target target);

/** c = alpha a b + beta c, for a dense c. If c is a triangle, the rest of it is neither read nor written. */
PLAIT_API plait_status plait_spgemm_dense(plait_queue *q, plait_scalar alpha, plait_sparse_view a,
                                          plait_sparse_view b, plait_scalar beta, plait_view c);

/* ---- In stages, for a result in CSR or CSC. No state passes between them but the result itself:
 *
 *     plait_terms ab = plait_product_terms(plait_real(1), a, b, plait_real(0), PLAIT_ABSENT);
 *     plait_storage c = PLAIT_CSR(0, 0, 0, offsets, columns, values);     // columns and values are null
 *     plait_terms_count(q, ab, &c);
 *     ... allocate c.entries of c.col_indices and of c.values ...
 *     plait_terms_fill(q, ab, c);
 * ---- */

/** alpha a b + beta d. With b absent the first term is alpha a; with a or d absent their term is left out. */
typedef struct plait_terms {
    plait_scalar alpha, beta;
    plait_sparse_view a, b, d;
    int64_t reserved[2];
} plait_terms;

static inline plait_terms plait_product_terms(plait_scalar alpha, plait_sparse_view a, plait_sparse_view b,
                                              plait_scalar beta, plait_sparse_view d)
{
    plait_terms t = {alpha, beta, a, b, d, {0, 0}};
    return t;
}

static inline plait_terms plait_sum_terms(plait_scalar alpha, plait_sparse_view a, plait_scalar beta,
                                          plait_sparse_view b)
{
    return plait_product_terms(alpha, a, PLAIT_ABSENT, beta, b);
}

/** Reads c's format, base and offset type, sets its rows, cols and entries, and fills its offsets unless they
 * are null. It reads no values and no scalars, and waits. PLAIT_OVERFLOW sets the sizes too, and leaves the
 * offsets undefined. */
PLAIT_API plait_status plait_terms_count(plait_queue *q, plait_terms terms, plait_storage *c);

/** Given the sizes and offsets from plait_terms_count, fills c's indices, and its values unless they are
 * null. It may wait. Other offsets are PLAIT_BAD_STRUCTURE, and leave both arrays undefined. */
PLAIT_API plait_status plait_terms_fill(plait_queue *q, plait_terms terms, plait_storage c);

/** Recomputes the values of c, a result of any call above or any other packed and sorted matrix, and does
 * plait_values_changed for it. Whatever falls outside c's pattern is dropped. c may not share values with a
 * term that is read. The first call with these matrices may wait. */
PLAIT_API plait_status plait_terms_values(plait_queue *q, plait_terms terms, plait_sparse *c);

/** Optional: makes later calls of plait_terms_values on a product of these same views several times faster.
 * It keeps on c a map of 2 or 4 bytes a scalar product (8 on a GPU, twice while it is made), unless that
 * would pass PLAIT_WORKSPACE_LIMIT. It remembers structure alone, leaves c's values as they are, and waits.
 */
PLAIT_API plait_status plait_terms_analyse(plait_queue *q, plait_terms terms, plait_sparse *c);

#endif
