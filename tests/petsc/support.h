/* What the plug-in's tests and its benchmark share. They know it only as any PETSc program would. */
#ifndef TESTS_PETSC_SUPPORT_H
#define TESTS_PETSC_SUPPORT_H

#include <petscsnes.h>

#define EXPECT(condition, ...) PetscCheck(condition, PETSC_COMM_SELF, PETSC_ERR_PLIB, __VA_ARGS__)

/* A diffusion operator with random coefficients: Hermitian and positive definite. */
typedef struct family {
    const char *name;
    int dimensions, unknowns;
    bool has_corners;  /* A node meets all of the cube around it, not only the faces. */
    bool is_irregular; /* Half of the edges are missing, and the nodes are shuffled among their neighbours. */
} family;

enum { GRID_2D, GRID_3D, BOX_3D, BOX_3D_VECTOR, MESH, MESH_VECTOR, FAMILY_COUNT };
extern const family families[FAMILY_COUNT];

/* An AIJ matrix with roughly that many entries. */
PetscErrorCode create_problem(MPI_Comm comm, int kind, double entries, Mat *a);

/* The same on any number of ranks. */
PetscErrorCode fill_vector(Vec v, int seed);

/* Whether matrices made from now on are seqaijplait. */
PetscErrorCode use_plait(bool yes);

/* How often this rank has logged the event. Logging must be on. */
int times_logged(const char *event);

#endif
