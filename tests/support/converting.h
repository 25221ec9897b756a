/* Checks of conversions, which are exact. */
#ifndef SUPPORT_CONVERTING_H
#define SUPPORT_CONVERTING_H

#include "support/sparse.h"

/* Gives t random multiples of 1/64, so that sums of duplicates are exact. */
triplets with_exact_values(triplets t);
/* Stably sorted into the order in which the storage holds its values. */
triplets in_stored_order(triplets t, plait_storage s);

plait_sparse *converted(plait_sparse_view a, plait_target target);
plait_sparse *borrowing(plait_storage s);
/* The storage with new, poisoned arrays. */
plait_storage with_arrays(plait_storage s);

void assert_same_entries(triplets got, triplets want, bool with_values);
/* b is sorted and packed, and holds the model. */
void assert_holds(const plait_sparse *b, triplets viewed, bool keeps_duplicates);
void assert_described(plait_storage got, plait_target t, plait_storage source);

/* Counts and fills, then gives `a` new values and moves those. */
void check_staged_conversion(sparse a, uint32_t flags, plait_target target);
void check_to_dense(sparse a, uint32_t flags, layout l);
void check_from_dense(dense x, uint32_t flags, plait_target target);
void check_cast(dense x, bool conjugated, plait_type type, layout l);

#endif
