/* The libraries that Plait is raced against. They are opened at run time, and need no headers. */
#ifndef BENCH_PEERS_H
#define BENCH_PEERS_H

#include "dense.h"

typedef enum peer { MKL, OPENBLAS, CUSPARSE, CUBLAS, CUDA_DRIVER, PEER_COUNT } peer;

/* Loop on it. The body does not run if the peer is absent, unwanted or made for another device. A CPU peer's
 * body runs in a child process, so its writes are lost and it must not call Plait's operations; MKL's runs
 * twice on processors of other makers, with and without its check of the maker. The fastest right turn of all
 * peers is the one that counts. */
bool peer_turn(bench *b, peer who, const char *variant);

/* The same on cuSPARSE's drop-in alone, for the calls that CUDA has removed. They take 32-bit indices. */
bool drop_in_turn(bench *b, const char *variant);

/* Calls the function of the turn's peer that a string literal names, and fails the turn unless it returns 0.
 *
 * In the name, "?" stands for the type's letter and "{s,d,sc,dz}" for the type's choice of four. With 64-bit
 * indices, a twin that ends in "_64" is taken if there is one. The arguments give the prototype: integers
 * pass as 64 bits, which suits both twins, but floating-point values must have the parameter's very type. */
#define PEER(b, name, ...) peer_ok(b, name, PEER_AS(int, b, name, __VA_ARGS__))

/* The same for a function that returns something else, or void. */
#define PEER_AS(result, b, name, ...) \
    ((result(*)(PARAMETERS(__VA_ARGS__)))peer_function_named(b, name))(__VA_ARGS__)

/* Runs a statement in which `scalar` and `real` are the race's types. */
#define TYPED(b, ...)                                        \
    do {                                                     \
        if ((b)->type == PLAIT_DOUBLE)                       \
            WITH_TYPES(double, double, __VA_ARGS__);         \
        else if ((b)->type == PLAIT_FLOAT)                   \
            WITH_TYPES(float, float, __VA_ARGS__);           \
        else if ((b)->type == PLAIT_COMPLEX_FLOAT)           \
            WITH_TYPES(float complex, float, __VA_ARGS__);   \
        else                                                 \
            WITH_TYPES(double complex, double, __VA_ARGS__); \
    } while (0)

/* Inside TYPED: a factor as CBLAS takes it, which is by value if real and by address if complex. */
#define CBLAS_SCALAR(value) \
    _Generic((scalar)0, float : (scalar)(value), double : (scalar)(value), default : &(scalar){value})

enum { CBLAS_ROW_MAJOR = 101, CBLAS_COL_MAJOR, CBLAS_NO_TRANS = 111, CBLAS_TRANS, CBLAS_CONJ_TRANS };
enum { CBLAS_UPPER = 121, CBLAS_LOWER, CBLAS_NON_UNIT = 131, CBLAS_UNIT, CBLAS_LEFT = 141, CBLAS_RIGHT };

/* ---- MKL. `flags` are those of a sparse view. ---- */

enum { MKL_ROW_MAJOR = 101, MKL_COLUMN_MAJOR };

typedef struct mkl_descr {
    int type, mode, diag;
} mkl_descr;

/* A sparse_matrix_t on CSR, CSC, COO or BSR arrays. */
void *mkl_handle(bench *b, plait_storage storage);
int mkl_operation(uint32_t flags);
mkl_descr mkl_description(uint32_t flags);

/* ---- cuSPARSE and cuBLAS ---- */

/* In a turn of cuSPARSE: a handle for cuBLAS, whose functions PEER then finds too. */
void *cublas_handle(bench *b);

/* A cudaDataType. */
int cuda_type(plait_type type);

/* A cusparseOperation_t or cublasOperation_t. */
int cuda_operation(uint32_t flags);

/* A descriptor of CSR, CSC, COO or BSR arrays, with the triangle and diagonal that the flags name. */
void *cusparse_sparse(bench *b, plait_storage storage, uint32_t flags);
void *cusparse_vector(bench *b, const dense *x);
void *cusparse_dense(bench *b, const dense *x);

/* ---- What the macros above expand to. ---- */

/* Calls the peer's function `destroy` on the object when the turn, or the pass of `analysing`, ends. */
void defer_peer(bench *b, const char *destroy, void *object);

peer_function *find_peer_function(bench *b, const char *name);

static inline peer_function *peer_function_named(bench *b, const char *name)
{
    const uintptr_t slot = (uintptr_t)name % KNOWN_FUNCTIONS;
    if (b->known[slot].name != name) {
        b->known[slot].address = find_peer_function(b, name);
        b->known[slot].name = name;
    }
    return b->known[slot].address;
}

static inline bool peer_ok(bench *b, const char *name, int status)
{
    if (status != 0)
        give_up(b, "%s returned %d", name, status);
    return status == 0;
}

/* clang-format off */
#define WITH_TYPES(scalar_type, real_type, ...)             \
    do {                                                    \
        typedef scalar_type scalar __attribute__((unused)); \
        typedef real_type real __attribute__((unused));     \
        __VA_ARGS__;                                        \
    } while (0)

#define PARAMETER(x) __typeof__(_Generic((x), int: (int64_t)0, unsigned: (int64_t)0, default: (x)))
#define PARAMETERS(...) \
    PICK_21ST(__VA_ARGS__, P20, P19, P18, P17, P16, P15, P14, P13, P12, P11, P10, P9, P8, P7, P6, P5, P4, P3, \
              P2, PARAMETER, none)(__VA_ARGS__)
#define PICK_21ST(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, picked, ...) picked
#define P2(x, ...) PARAMETER(x), PARAMETER(__VA_ARGS__)
#define P3(x, ...) PARAMETER(x), P2(__VA_ARGS__)
#define P4(x, ...) PARAMETER(x), P3(__VA_ARGS__)
#define P5(x, ...) PARAMETER(x), P4(__VA_ARGS__)
#define P6(x, ...) PARAMETER(x), P5(__VA_ARGS__)
#define P7(x, ...) PARAMETER(x), P6(__VA_ARGS__)
#define P8(x, ...) PARAMETER(x), P7(__VA_ARGS__)
#define P9(x, ...) PARAMETER(x), P8(__VA_ARGS__)
#define P10(x, ...) PARAMETER(x), P9(__VA_ARGS__)
#define P11(x, ...) PARAMETER(x), P10(__VA_ARGS__)
#define P12(x, ...) PARAMETER(x), P11(__VA_ARGS__)
#define P13(x, ...) PARAMETER(x), P12(__VA_ARGS__)
#define P14(x, ...) PARAMETER(x), P13(__VA_ARGS__)
#define P15(x, ...) PARAMETER(x), P14(__VA_ARGS__)
#define P16(x, ...) PARAMETER(x), P15(__VA_ARGS__)
#define P17(x, ...) PARAMETER(x), P16(__VA_ARGS__)
#define P18(x, ...) PARAMETER(x), P17(__VA_ARGS__)
#define P19(x, ...) PARAMETER(x), P18(__VA_ARGS__)
#define P20(x, ...) PARAMETER(x), P19(__VA_ARGS__)
/* clang-format on */

#endif
