/* Registers the plug-in when PETSc loads it, and keeps its queues. */
#include "plugin.h"

#include <pthread.h>

log_events events;

/* A PETSc that was built for thread safety may be called from many threads, so each has its own queue. */
static pthread_key_t queue_key;

static void destroy_queue(void *q)
{
    plait_queue_destroy(q);
}

/* Programs place one rank on each core, so a rank starts no threads unless it is told to. */
static PetscErrorCode create_queue(plait_queue **q)
{
    PetscInt threads = 1;
    PetscFunctionBegin;
    PetscCall(PetscOptionsGetInt(NULL, NULL, "-plait_threads", &threads, NULL));
    PetscCheck(threads >= 1, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
               "-plait_threads is %" PetscInt_FMT " but should be 1 or more", threads);
    CALL_PLAIT(plait_queue_create(q, "cpu"));
    if (pthread_setspecific(queue_key, *q) != 0) {
        plait_queue_destroy(*q);
        SETERRQ(PETSC_COMM_SELF, PETSC_ERR_MEM, "No memory to keep Plait's queue");
    }
    CALL_PLAIT(plait_queue_set(*q, PLAIT_THREADS, threads));
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode get_queue(plait_queue **q)
{
    *q = pthread_getspecific(queue_key);
    return *q ? PETSC_SUCCESS : create_queue(q);
}

PetscErrorCode optimize_view(plait_queue *q, plait_sparse_view a, plait_use use)
{
    enum { EXPECTED_CALLS = 1000 };
    PetscFunctionBegin;
    PetscCall(PetscLogEventBegin(events.optimize, 0, 0, 0, 0));
    const plait_status status = plait_optimize(q, a, use, EXPECTED_CALLS);
    PetscCall(PetscLogEventEnd(events.optimize, 0, 0, 0, 0));
    if (status != PLAIT_NO_MEMORY)
        CALL_PLAIT(status);
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode find_attached(void *object, const char *name, void *pointer)
{
    PetscObject container;
    PetscFunctionBegin;
    *(void **)pointer = NULL;
    PetscCall(PetscObjectQuery(object, name, &container));
    if (container)
        PetscCall(PetscContainerGetPointer((PetscContainer)container, pointer));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode finalize(void)
{
    destroy_queue(pthread_getspecific(queue_key));
    pthread_key_delete(queue_key);
    return PETSC_SUCCESS;
}

/* PETSc makes this name from the library's. */
PETSC_EXTERN PetscErrorCode PetscDLLibraryRegister_plait_petsc(void);

PetscErrorCode PetscDLLibraryRegister_plait_petsc(void)
{
    PetscFunctionBegin;
    PetscCheck(pthread_key_create(&queue_key, destroy_queue) == 0, PETSC_COMM_SELF, PETSC_ERR_SYS,
               "No thread-specific key is left for Plait's queues");
    PetscCall(PetscRegisterFinalize(finalize));
    PetscCall(MatSeqAIJRegister("seqaijplait", convert_to_plait));
    PetscCall(PCRegister("plait", create_ilu));
    PetscCall(PetscLogEventRegister("PlaitMult", MAT_CLASSID, &events.multiply));
    PetscCall(PetscLogEventRegister("PlaitOptimize", MAT_CLASSID, &events.optimize));
    PetscCall(PetscLogEventRegister("PlaitRefresh", MAT_CLASSID, &events.refresh));
    PetscCall(PetscLogEventRegister("PlaitFactor", MAT_CLASSID, &events.factor));
    PetscCall(PetscLogEventRegister("PlaitRefactor", MAT_CLASSID, &events.refactor));
    PetscCall(PetscLogEventRegister("PlaitSolve", MAT_CLASSID, &events.solve));
    PetscFunctionReturn(PETSC_SUCCESS);
}
