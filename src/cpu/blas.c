/* Finds a CBLAS, and calls it. The library is opened privately, so a program's own BLAS stays as it is, and
 * none of its process-wide settings is ever changed. */
#include "cpu/blas.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "cpu/threads.h"

typedef void any_function(void);

typedef struct cblas {
    const char *name; /* Null if there is none. */
    any_function *routines[BLAS_ROUTINES][4];
    bool wide;
    bool outdated; /* It does not know this CPU, and runs kernels for narrower vectors than it has. */
    int (*set_own_threads)(int); /* For the calling thread alone; returns the previous count. */
    int (*threads)(void);
    char problem[640]; /* Why the library that PLAIT_BLAS names cannot be used. */
} cblas;

static cblas vendor;

/* Sizes are always passed as 64 bits. These ABIs give every integer argument a register or stack slot of that
 * size, so a library with 32-bit sizes reads the same numbers. Elsewhere such a library is not used. */
#if defined(__linux__) && defined(__LP64__) && (defined(__x86_64__) || defined(__AARCH64EL__))
enum { NARROW_SIZES_WORK = 1 };
#else
enum { NARROW_SIZES_WORK = 0 };
#endif

/* ---- Finding it ---- */

static any_function *function_in(void *library, const char *name)
{
    void *address = dlsym(library, name);
    any_function *function;
    memcpy(&function, &address, sizeof function);
    return function;
}

/* 2 for AVX-512, 1 for AVX2, else 0. */
static int cpu_vector_level(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx512dq") ? 2 : __builtin_cpu_supports("avx2") ? 1 : 0;
#else
    return 0;
#endif
}

/* The same for the kernels that OpenBLAS or BLIS names. A name not listed is taken to be a newer one. */
static int kernel_vector_level(const char *name)
{
    static const char *const sse[] = {"Katmai",  "Prescott",    "Core2",     "Penryn", "Atom",
                                      "Nehalem", "Sandybridge", "Barcelona", "generic"};
    static const char *const avx2[] = {"Haswell", "Zen", "Zen2", "Zen3", "Excavator"};
    for (int i = 0; i < COUNT_OF(sse); i++)
        if (strcasecmp(name, sse[i]) == 0)
            return 0;
    for (int i = 0; i < COUNT_OF(avx2); i++)
        if (strcasecmp(name, avx2[i]) == 0)
            return 1;
    return 2;
}

/* MKL's plain names change width with a process-wide setting; those that end in _64 never do. */
static bool is_mkl(void *library, cblas *v)
{
    v->set_own_threads = (int (*)(int))function_in(library, "MKL_Set_Num_Threads_Local");
    if (!v->set_own_threads)
        return false;
    v->name = "MKL";
    v->wide = true;
#ifdef __x86_64__
    v->outdated = !__builtin_cpu_is("intel") && cpu_vector_level() == 2;
#endif
    return true;
}

static bool is_openblas(void *library, cblas *v)
{
    const char *(*config)(void) = (const char *(*)(void))function_in(library, "openblas_get_config");
    const char *(*core)(void) = (const char *(*)(void))function_in(library, "openblas_get_corename");
    v->threads = (int (*)(void))function_in(library, "openblas_get_num_threads");
    if (!config || !core || !v->threads)
        return false;
    v->name = "OpenBLAS";
    v->wide = strstr(config(), "USE64BITINT") != NULL;
    v->outdated = kernel_vector_level(core()) < cpu_vector_level();
    return true;
}

/* Its integers may have either width, but these are small, so their low halves say all. */
static bool is_blis(void *library, cblas *v)
{
    int (*bits)(void) = (int (*)(void))function_in(library, "bli_info_get_blas_int_type_size");
    int (*arch)(void) = (int (*)(void))function_in(library, "bli_arch_query_id");
    const char *(*arch_name)(int) = (const char *(*)(int))function_in(library, "bli_arch_string");
    any_function *start = function_in(library, "bli_init");
    v->threads = (int (*)(void))function_in(library, "bli_thread_get_num_threads");
    if (!bits || !start || !v->threads)
        return false;
    start();
    v->name = "BLIS";
    v->wide = bits() == 64;
    v->outdated = arch && arch_name && kernel_vector_level(arch_name(arch())) < cpu_vector_level();
    return true;
}

static bool find_routines(void *library, cblas *v)
{
    for (blas_routine routine = 0; routine < BLAS_GEMV; routine++)
        for (plait_type type = PLAIT_FLOAT; type <= PLAIT_COMPLEX_DOUBLE; type++) {
            char name[32];
            if (!blas_name(routine, type))
                continue;
            snprintf(name, sizeof name, "cblas_%c%s%s", "sdcz"[type - PLAIT_FLOAT], blas_name(routine, type),
                     v -> set_own_threads ? "_64" : "");
            v->routines[routine][type - PLAIT_FLOAT] = function_in(library, name);
            if (!v->routines[routine][type - PLAIT_FLOAT])
                return false;
        }
    return true;
}

/* Makes `file` the vendor and returns null, or says why not. */
static const char *open_vendor(const char *file, int mode)
{
    void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL | mode);
    if (!library)
        return mode == RTLD_NOLOAD ? "it is not loaded" : dlerror();
    cblas v = {0};
    const char *problem = NULL;
    if (!is_mkl(library, &v) && !is_openblas(library, &v) && !is_blis(library, &v))
        problem = "it is not MKL, OpenBLAS or BLIS, so the width of its integers is unknown";
    else if (!find_routines(library, &v))
        problem = "it lacks some of CBLAS's level 3";
    else if (!v.wide && !NARROW_SIZES_WORK)
        problem = "only a library with 64-bit integers serves on this platform";
    if (problem)
        dlclose(library);
    else
        vendor = v;
    return problem;
}

/* MKL makes its own symbols global, so unless it is named it serves only a program that has it already. */
static void find_vendor(void)
{
    static const struct {
        const char *name, *file;
        int unasked; /* How to open it unless it is named. */
    } known[] = {{"mkl", "libmkl_rt.so.2", RTLD_NOLOAD},
                 {"openblas", "libopenblas.so.0", 0},
                 {"blis", "libblis.so.4", 0}};
    const char *setting = blas_setting(), *file = setting;
    if (!*setting) {
        for (int i = 0; i < COUNT_OF(known) && (!vendor.name || vendor.outdated); i++)
            open_vendor(known[i].file, known[i].unasked);
        return;
    }
    if (strcmp(setting, "none") == 0)
        return;
    for (int i = 0; i < COUNT_OF(known); i++)
        if (strcmp(setting, known[i].name) == 0)
            file = known[i].file;
    const char *problem = open_vendor(file, 0);
    if (problem)
        snprintf(vendor.problem, sizeof vendor.problem,
                 "PLAIT_BLAS is \"%.200s\", but %.300s: install OpenBLAS, BLIS or MKL on the library path, "
                 "or unset it",
                 setting, problem);
    vendor.outdated = false; /* Whoever names a library wants it. */
}

plait_status takes_cblas(plait_queue *q, const blas_call *call, bool large, bool *taken)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    *taken = false;
    if ((!large && !q->preferred) || is_forked_child())
        return PLAIT_OK;
    pthread_once(&once, find_vendor);
    if (*vendor.problem)
        return fail(PLAIT_BAD_ARGUMENT, "%s", vendor.problem);
    if (!vendor.name || (!vendor.wide && !fits_32_bits(call)))
        return PLAIT_OK;
    /* A library whose thread count is the whole process's serves only a queue that allows as many. */
    const int allowed = thread_limit(q);
    const int used = vendor.set_own_threads ? allowed : (int)max_of(vendor.threads(), 1);
    const bool suited = *blas_setting() || (used == allowed && !vendor.outdated);
    *taken = used <= allowed && takes(q, "vendor", suited);
    return PLAIT_OK;
}

/* ---- Calling it. Real factors go by value and complex ones by address, so each shape of call has several
 * types. ---- */

enum { COLUMN_MAJOR = 102, NO_TRANS = 111, UPPER = 121, NON_UNIT = 131, LEFT = 141 };

#define SIZE int64_t
#define MATRIX void *, SIZE
#define GEMM(S) void (*)(int, int, int, SIZE, SIZE, SIZE, S, MATRIX, MATRIX, S, MATRIX)
#define SYMM(S, T) void (*)(int, int, int, SIZE, SIZE, S, MATRIX, MATRIX, T, MATRIX)
#define SYRK(S) void (*)(int, int, int, SIZE, SIZE, S, MATRIX, S, MATRIX)
#define TRSM(S) void (*)(int, int, int, int, int, SIZE, SIZE, S, MATRIX, MATRIX)
#define PASS(matrix) c->matrix.data, c->matrix.ld

typedef struct invocation {
    any_function *f;
    blas_scalar alpha, beta;
    int side, uplo, op;
} invocation;

static void call_gemm(const blas_call *c, const invocation *i)
{
    const int op_b = NO_TRANS + (int)c->b.op;
    if (c->type == PLAIT_FLOAT)
        ((GEMM(float))i->f)(COLUMN_MAJOR, i->op, op_b, c->m, c->n, c->k, *i->alpha.single, PASS(a), PASS(b),
                            *i->beta.single, PASS(c));
    else if (c->type == PLAIT_DOUBLE)
        ((GEMM(double))i->f)(COLUMN_MAJOR, i->op, op_b, c->m, c->n, c->k, *i->alpha.twice, PASS(a), PASS(b),
                             *i->beta.twice, PASS(c));
    else
        ((GEMM(const void *))i->f)(COLUMN_MAJOR, i->op, op_b, c->m, c->n, c->k, &i->alpha, PASS(a), PASS(b),
                                   &i->beta, PASS(c));
}

/* symm, hemm, syr2k and her2k all take two options and two sizes. */
static void call_symm(const blas_call *c, const invocation *i, int x, int y, int64_t m, int64_t n)
{
    if (c->type == PLAIT_FLOAT)
        ((SYMM(float, float))i->f)(COLUMN_MAJOR, x, y, m, n, *i->alpha.single, PASS(a), PASS(b),
                                   *i->beta.single, PASS(c));
    else if (c->type == PLAIT_DOUBLE)
        ((SYMM(double, double))i->f)(COLUMN_MAJOR, x, y, m, n, *i->alpha.twice, PASS(a), PASS(b),
                                     *i->beta.twice, PASS(c));
    else if (c->routine != BLAS_HER2K)
        ((SYMM(const void *, const void *))i->f)(COLUMN_MAJOR, x, y, m, n, &i->alpha, PASS(a), PASS(b),
                                                 &i->beta, PASS(c));
    else if (c->type == PLAIT_COMPLEX_FLOAT)
        ((SYMM(const void *, float))i->f)(COLUMN_MAJOR, x, y, m, n, &i->alpha, PASS(a), PASS(b),
                                          *i->beta.single, PASS(c));
    else
        ((SYMM(const void *, double))i->f)(COLUMN_MAJOR, x, y, m, n, &i->alpha, PASS(a), PASS(b),
                                           *i->beta.twice, PASS(c));
}

static void call_syrk(const blas_call *c, const invocation *i)
{
    const plait_type factors = c->routine == BLAS_HERK ? real_type_of(c->type) : c->type;
    if (factors == PLAIT_FLOAT)
        ((SYRK(float))i->f)(COLUMN_MAJOR, i->uplo, i->op, c->n, c->k, *i->alpha.single, PASS(a),
                            *i->beta.single, PASS(c));
    else if (factors == PLAIT_DOUBLE)
        ((SYRK(double))i->f)(COLUMN_MAJOR, i->uplo, i->op, c->n, c->k, *i->alpha.twice, PASS(a),
                             *i->beta.twice, PASS(c));
    else
        ((SYRK(const void *))i->f)(COLUMN_MAJOR, i->uplo, i->op, c->n, c->k, &i->alpha, PASS(a), &i->beta,
                                   PASS(c));
}

static void call_trsm(const blas_call *c, const invocation *i)
{
    const int diagonal = NON_UNIT + c->unit;
    if (c->type == PLAIT_FLOAT)
        ((TRSM(float))i->f)(COLUMN_MAJOR, i->side, i->uplo, i->op, diagonal, c->m, c->n, *i->alpha.single,
                            PASS(a), PASS(b));
    else if (c->type == PLAIT_DOUBLE)
        ((TRSM(double))i->f)(COLUMN_MAJOR, i->side, i->uplo, i->op, diagonal, c->m, c->n, *i->alpha.twice,
                             PASS(a), PASS(b));
    else
        ((TRSM(const void *))i->f)(COLUMN_MAJOR, i->side, i->uplo, i->op, diagonal, c->m, c->n, &i->alpha,
                                   PASS(a), PASS(b));
}

void run_cblas(plait_queue *q, const blas_call *call)
{
    const invocation i = {.f = vendor.routines[call->routine][call->type - PLAIT_FLOAT],
                          .alpha = blas_scalar_of(call->alpha, call->type),
                          .beta = blas_scalar_of(call->beta, call->type),
                          .side = LEFT + call->right,
                          .uplo = UPPER + call->lower,
                          .op = NO_TRANS + (int)call->a.op};
    const int previous = vendor.set_own_threads ? vendor.set_own_threads(thread_limit(q)) : 0;
    switch (call->routine) {
    case BLAS_GEMM:
        call_gemm(call, &i);
        break;
    case BLAS_SYMM:
    case BLAS_HEMM:
        call_symm(call, &i, i.side, i.uplo, call->m, call->n);
        break;
    case BLAS_SYR2K:
    case BLAS_HER2K:
        call_symm(call, &i, i.uplo, i.op, call->n, call->k);
        break;
    case BLAS_SYRK:
    case BLAS_HERK:
        call_syrk(call, &i);
        break;
    default:
        call_trsm(call, &i);
    }
    if (vendor.set_own_threads)
        vendor.set_own_threads(previous);
    chose(q, "vendor", vendor.name);
}
