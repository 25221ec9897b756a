/* What the plug-in's matrix type and its preconditioner share. All of it stands on PETSc's public API. */
#ifndef PETSC_PLUGIN_H
#define PETSC_PLUGIN_H

#include <petscpc.h>

#include <plait.h>

/* As PetscCall, for a call of Plait. */
#define CALL_PLAIT(call)                                                                    \
    do {                                                                                    \
        const plait_status status_ = (call);                                                \
        PetscCheck(status_ == PLAIT_OK, PETSC_COMM_SELF,                                    \
                   status_ == PLAIT_NO_MEMORY ? PETSC_ERR_MEM : PETSC_ERR_LIB, "Plait: %s", \
                   plait_message());                                                        \
    } while (0)

/* The lines that -log_view shows. */
typedef struct log_events {
    PetscLogEvent multiply, optimize, refresh, factor, refactor, solve;
} log_events;

extern log_events events;

/* The calling thread's queue. */
PetscErrorCode get_queue(plait_queue **q);

/* plait_optimize, for a view that has shown itself to be in steady use. Lack of memory is no error. */
PetscErrorCode optimize_view(plait_queue *q, plait_sparse_view a, plait_use use);

/* The pointer that PetscObjectContainerCompose gave an object under this name, or null. */
PetscErrorCode find_attached(void *object, const char *name, void *pointer);

/* A SeqAIJ matrix at one moment. MatHeaderMerge and MatHeaderReplace put another matrix in a header, whose
 * counters may happen to be the same, but they bring its id along. */
typedef struct snapshot {
    PetscObjectId id;
    PetscObjectState state, nonzero_state;
    plait_storage arrays;
} snapshot;

PetscErrorCode take_snapshot(Mat a, snapshot *now);

/* Whether PETSc holds both to be one matrix with one pattern. It can be wrong: MAT_REUSE_MATRIX and
 * MAT_SORTED_FULL rewrite columns and leave the nonzero state alone. So whatever is kept across a change of
 * state also compares digests. */
bool counts_as_same_pattern(const snapshot *a, const snapshot *b);
uint64_t pattern_digest(const plait_storage *arrays);

PetscErrorCode convert_to_plait(Mat a, MatType type, MatReuse reuse, Mat *result);
PetscErrorCode create_ilu(PC pc);

#endif
