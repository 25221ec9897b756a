/* Assertions on Plait's declarations of a vendor's API, which hold if the file compiles. */
#ifndef TESTS_GPU_DECLARATIONS_MATCHES_H
#define TESTS_GPU_DECLARATIONS_MATCHES_H

#include <stddef.h>

/* Under -Werror=cast-function-type, a cast compiles only between functions that are called alike: as many
 * parameters, with pointers for pointers and integers for integers of the same width. */
#define SAME_CALL(api, field, function) _Static_assert(sizeof((__typeof__(((api *)0)->field))function), "");
#define SAME_VALUE(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours " is not " #theirs);
#define SAME_PLACE(our_type, ours, their_type, theirs) \
    SAME_VALUE(offsetof(our_type, ours), offsetof(their_type, theirs))

#ifdef PLANT_MISMATCH
typedef struct planted {
    int (*narrow)(int);
} planted;
int wide(long);
SAME_CALL(planted, narrow, wide)
#endif

#endif
