#include "support.h"

const family families[FAMILY_COUNT] = {
    {"grid-5", 2, 1, false, false},   {"grid-7", 3, 1, false, false}, {"grid-27", 3, 1, true, false},
    {"grid-27x3", 3, 3, true, false}, {"mesh", 3, 1, true, true},     {"mesh-x3", 3, 3, true, true},
};

enum { MOST_NEIGHBOURS = 27, MOST_UNKNOWNS = 3, SHUFFLED_NODES = 256 };

/* Between 0 and 1. */
static double uniform(uint64_t a, uint64_t b)
{
    uint64_t x = (a * 0x9e3779b97f4a7c15U + b + 1) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 29) * 0x94d049bb133111ebU;
    return (double)((x ^ x >> 32) >> 11) * 0x1p-53;
}

static double of_edge(PetscInt i, PetscInt j, int seed)
{
    return uniform(PetscMin(i, j), 4 * (uint64_t)PetscMax(i, j) + seed);
}

static PetscScalar turned(double real, double angle)
{
#if PetscDefined(USE_COMPLEX)
    return PetscCMPLX(real * cos(angle), real * sin(angle));
#else
    (void)angle;
    return real;
#endif
}

/* From a node's number to its place in the grid, and back. */
static PetscInt shuffled(const family *f, PetscInt nodes, PetscInt n)
{
    if (!f->is_irregular || n >= nodes / SHUFFLED_NODES * SHUFFLED_NODES)
        return n;
    const PetscInt group = n / SHUFFLED_NODES, low = n % 16, high = n / 16 % 16;
    const PetscInt key = (PetscInt)(16 * uniform(group, 0));
    return group * SHUFFLED_NODES + (low ^ key) * 16 + (high ^ key);
}

static int list_neighbours(const family *f, PetscInt side, PetscInt nodes, PetscInt node, PetscInt *list)
{
    const PetscInt at = shuffled(f, nodes, node), depth = nodes / side / side;
    int count = 0;
    for (int n = 0; n < MOST_NEIGHBOURS; n++) {
        const int dx = n % 3 - 1, dy = n / 3 % 3 - 1, dz = n / 9 - 1, distance = abs(dx) + abs(dy) + abs(dz);
        const PetscInt x = at % side + dx, y = at / side % side + dy, z = at / side / side + dz;
        if (x < 0 || x >= side || y < 0 || y >= side || z < 0 || z >= depth ||
            (distance > 1 && !f->has_corners))
            continue;
        const PetscInt other = shuffled(f, nodes, (z * side + y) * side + x);
        if (!f->is_irregular || other == node || of_edge(node, other, 1) < 0.5)
            list[count++] = other;
    }
    return count;
}

static PetscErrorCode set_row(Mat a, const family *f, PetscInt i, const PetscInt *neighbours, int count)
{
    PetscInt columns[MOST_NEIGHBOURS * MOST_UNKNOWNS], length = 0, diagonal = 0;
    PetscScalar values[MOST_NEIGHBOURS * MOST_UNKNOWNS];
    double sum = 0;
    for (; length < count * f->unknowns; length++) {
        const PetscInt j = columns[length] =
            neighbours[length / f->unknowns] * f->unknowns + length % f->unknowns;
        const double weight = (0.5 + of_edge(i, j, 0)) * ((i - j) % f->unknowns ? 0.1 : 1);
        values[length] = turned(-weight, (i < j ? 0.1 : -0.1) * of_edge(i, j, 2));
        diagonal = i == j ? length : diagonal;
        sum += i == j ? 0 : weight;
    }
    values[diagonal] = 1.0005 * sum + 0.0005;
    return MatSetValues(a, 1, &i, length, columns, values, INSERT_VALUES);
}

PetscErrorCode create_problem(MPI_Comm comm, int kind, double entries, Mat *a)
{
    const family *f = families + kind;
    const int most = f->has_corners ? MOST_NEIGHBOURS : 2 * f->dimensions + 1;
    const double per_node = (f->is_irregular ? 0.5 : 1) * most * f->unknowns * f->unknowns;
    const PetscInt side = (PetscInt)(pow(entries / per_node, 1.0 / f->dimensions) + 0.5);
    const PetscInt nodes = side * side * (f->dimensions == 3 ? side : 1), rows = nodes * f->unknowns;
    PetscInt first, end, neighbours[MOST_NEIGHBOURS];
    PetscFunctionBegin;
    PetscCall(MatCreate(comm, a));
    PetscCall(MatSetSizes(*a, PETSC_DECIDE, PETSC_DECIDE, rows, rows));
    PetscCall(MatSetBlockSize(*a, f->unknowns));
    PetscCall(MatSetType(*a, MATAIJ));
    PetscCall(MatSeqAIJSetPreallocation(*a, most * f->unknowns, NULL));
    PetscCall(MatMPIAIJSetPreallocation(*a, most * f->unknowns, NULL, most * f->unknowns, NULL));
    PetscCall(MatSetOption(*a, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
    PetscCall(MatGetOwnershipRange(*a, &first, &end));
    for (PetscInt i = first; i < end; i++)
        PetscCall(
            set_row(*a, f, i, neighbours, list_neighbours(f, side, nodes, i / f->unknowns, neighbours)));
    PetscCall(MatAssemblyBegin(*a, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(*a, MAT_FINAL_ASSEMBLY));
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode fill_vector(Vec v, int seed)
{
    PetscScalar *elements;
    PetscInt first, end;
    PetscFunctionBegin;
    PetscCall(VecGetOwnershipRange(v, &first, &end));
    PetscCall(VecGetArrayWrite(v, &elements));
    for (PetscInt i = first; i < end; i++)
        elements[i - first] = turned(0.5 + uniform(i, seed), uniform(seed, i));
    PetscCall(VecRestoreArrayWrite(v, &elements));
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode use_plait(bool yes)
{
    return yes ? PetscOptionsSetValue(NULL, "-mat_seqaij_type", "seqaijplait")
               : PetscOptionsClearValue(NULL, "-mat_seqaij_type");
}

int times_logged(const char *event)
{
    PetscLogEvent id;
    PetscEventPerfInfo info;
    PetscCallAbort(PETSC_COMM_SELF, PetscLogEventGetId(event, &id));
    PetscCallAbort(PETSC_COMM_SELF, PetscLogEventGetPerfInfo(0, id, &info));
    return info.count;
}
