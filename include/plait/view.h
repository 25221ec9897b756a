/* Views and scalars: small structs, passed by value, that say how to read memory which the caller owns.
 * Their layout is part of the binary interface. Fields named `reserved` must be zero. */
#ifndef PLAIT_VIEW_H
#define PLAIT_VIEW_H

#include <stddef.h>
#include <stdint.h>

typedef enum plait_type {
    PLAIT_NO_TYPE = 0,
    PLAIT_FLOAT = 1,
    PLAIT_DOUBLE = 2,
    PLAIT_COMPLEX_FLOAT = 3, /**< The real part, then the imaginary one. */
    PLAIT_COMPLEX_DOUBLE = 4,
    PLAIT_INT32 = 32,
    PLAIT_INT64 = 33
} plait_type;

/** How a view reads its matrix. The functions under "Derived views" set these. */
enum {
    PLAIT_TRANSPOSED = 1 << 0, /**< Sparse views only: a dense view swaps its strides. */
    PLAIT_CONJUGATED = 1 << 1,
    PLAIT_LOWER = 1 << 2, /**< Of the matrix as viewed, diagonal included. */
    PLAIT_UPPER = 1 << 3,
    PLAIT_DIAGONAL = PLAIT_LOWER | PLAIT_UPPER,
    PLAIT_UNIT = 1 << 4,
    PLAIT_SYMMETRIC = 1 << 5,
    PLAIT_HERMITIAN = 1 << 6,
    PLAIT_MISCOMPOSED = 1 << 7 /**< A mirrored view was cut or mirrored again. Every call refuses it. */
};

/** A dense matrix whose element (i, j) is data[i * row_stride + j * col_stride]. Strides count elements and
 * are signed; 0 repeats an input. A vector is a view with one column or one row. */
typedef struct plait_view {
    void *data;
    int64_t rows, cols;
    int64_t row_stride, col_stride;
    plait_type type;
    uint32_t flags;
    int64_t reserved[2];
} plait_view;

typedef struct plait_sparse plait_sparse;

typedef struct plait_sparse_view {
    plait_sparse *matrix;
    uint32_t flags;
    uint32_t reserved;
} plait_sparse_view;

typedef enum plait_location { PLAIT_BY_VALUE = 0, PLAIT_ON_HOST = 1, PLAIT_ON_DEVICE = 2 } plait_location;

/** A number, or the place of one. An input on the host is read before the call returns, and one on the device
 * when the operation runs; it has the operation's type or, for a complex one, that type's real part. A result
 * on the host makes the call wait; one on the device does not. */
typedef struct plait_scalar {
    double re, im;
    void *place;
    plait_type type;
    plait_location location;
} plait_scalar;

/* ---- Constructors. The macros take the element type from the pointer. ---- */

#define PLAIT_VEC(p, n) plait_vector(p, PLAIT_TYPE_OF(p), n, 1)
/** p points at element 0, also when the stride is negative. */
#define PLAIT_STRIDED(p, n, stride) plait_vector(p, PLAIT_TYPE_OF(p), n, stride)
#define PLAIT_COLMAJOR(p, rows, cols, ld) plait_matrix(p, PLAIT_TYPE_OF(p), rows, cols, 1, ld)
#define PLAIT_ROWMAJOR(p, rows, cols, ld) plait_matrix(p, PLAIT_TYPE_OF(p), rows, cols, ld, 1)
#define PLAIT_HOST(p) plait_place(p, PLAIT_TYPE_OF(p), PLAIT_ON_HOST)
#define PLAIT_DEVICE(p) plait_place(p, PLAIT_TYPE_OF(p), PLAIT_ON_DEVICE)

static inline plait_view plait_matrix(const void *data, plait_type type, int64_t rows, int64_t cols,
                                      int64_t row_stride, int64_t col_stride)
{
    plait_view v = {(void *)data, rows, cols, row_stride, col_stride, type, 0, {0, 0}};
    return v;
}

static inline plait_view plait_vector(const void *data, plait_type type, int64_t length, int64_t stride)
{
    return plait_matrix(data, type, length, 1, stride, 0);
}

static inline plait_sparse_view plait_whole(plait_sparse *a)
{
    plait_sparse_view v = {a, 0, 0};
    return v;
}

static inline plait_scalar plait_complex(double re, double im)
{
    plait_scalar s = {re, im, NULL, PLAIT_NO_TYPE, PLAIT_BY_VALUE};
    return s;
}

static inline plait_scalar plait_real(double value)
{
    return plait_complex(value, 0);
}

static inline plait_scalar plait_place(const void *place, plait_type type, plait_location location)
{
    plait_scalar s = {0, 0, (void *)place, type, location};
    return s;
}

/** Bytes in one element; 0 for an unknown type. */
static inline size_t plait_type_size(plait_type type)
{
    switch (type) {
    case PLAIT_FLOAT:
    case PLAIT_INT32:
        return 4;
    case PLAIT_DOUBLE:
    case PLAIT_COMPLEX_FLOAT:
    case PLAIT_INT64:
        return 8;
    case PLAIT_COMPLEX_DOUBLE:
        return 16;
    default:
        return 0;
    }
}

/* ---- Derived views. Each takes a dense view, a sparse view or a sparse matrix, and they compose outwards:
 * plait_lower(plait_trans(a)) is the lower triangle of the transposed matrix. What lies outside a triangle
 * counts as zero and is never used. ---- */

#define plait_trans(a) PLAIT_READ_AS(a, PLAIT_TRANSPOSED)
#define plait_conj(a) PLAIT_READ_AS(a, PLAIT_CONJUGATED)
#define plait_adjoint(a) PLAIT_READ_AS(a, PLAIT_TRANSPOSED | PLAIT_CONJUGATED)
#define plait_lower(a) PLAIT_READ_AS(a, PLAIT_LOWER)
#define plait_upper(a) PLAIT_READ_AS(a, PLAIT_UPPER)
#define plait_diagonal(a) PLAIT_READ_AS(a, PLAIT_DIAGONAL)
/** A triangle with ones on its diagonal, whatever is stored there. */
#define plait_unit(triangle) PLAIT_READ_AS(triangle, PLAIT_UNIT)
/** A triangle and its mirror image, as in plait_symmetric(plait_lower(a)). */
#define plait_symmetric(triangle) PLAIT_READ_AS(triangle, PLAIT_SYMMETRIC)
/** A triangle and its conjugated mirror image. Imaginary parts on the diagonal count as zero. */
#define plait_hermitian(triangle) PLAIT_READ_AS(triangle, PLAIT_HERMITIAN)

/** The rows x cols block of a dense view that starts at (row, col). It keeps the view's conjugation alone.
 * A block that leaves the view has a negative size, which every call refuses. */
static inline plait_view plait_block(plait_view a, int64_t row, int64_t col, int64_t rows, int64_t cols)
{
    int inside = row >= 0 && col >= 0 && rows <= a.rows - row && cols <= a.cols - col;
    if (inside && rows > 0 && cols > 0 && a.data)
        a.data =
            (char *)a.data + (row * a.row_stride + col * a.col_stride) * (int64_t)plait_type_size(a.type);
    a.rows = inside ? rows : -1;
    a.cols = inside ? cols : -1;
    a.flags &= PLAIT_CONJUGATED;
    return a;
}

static inline plait_view plait_row(plait_view a, int64_t row)
{
    return plait_block(a, row, 0, 1, a.cols);
}

static inline plait_view plait_column(plait_view a, int64_t col)
{
    return plait_block(a, 0, col, a.rows, 1);
}

/* ---- What the macros above expand to. `change` is any set of flags, applied in the order of their bits. */

static inline uint32_t plait_compose(uint32_t flags, uint32_t change)
{
    const uint32_t mirrored = PLAIT_SYMMETRIC | PLAIT_HERMITIAN, flips = PLAIT_TRANSPOSED | PLAIT_CONJUGATED;
    const uint32_t triangle = flags & PLAIT_DIAGONAL;
    if ((change & PLAIT_TRANSPOSED) && (triangle == PLAIT_LOWER || triangle == PLAIT_UPPER))
        flags ^= PLAIT_DIAGONAL;
    if ((flags & mirrored) && (change & (PLAIT_DIAGONAL | mirrored)))
        flags |= PLAIT_MISCOMPOSED;
    return (flags ^ (change & flips)) | (change & ~flips);
}

static inline plait_view plait_view_as(plait_view a, uint32_t change)
{
    plait_view v = change & PLAIT_TRANSPOSED
                       ? plait_matrix(a.data, a.type, a.cols, a.rows, a.col_stride, a.row_stride)
                       : a;
    v.flags = plait_compose(a.flags, change) & ~(uint32_t)PLAIT_TRANSPOSED;
    return v;
}

static inline plait_sparse_view plait_sparse_view_as(plait_sparse_view a, uint32_t change)
{
    a.flags = plait_compose(a.flags, change);
    return a;
}

static inline plait_sparse_view plait_sparse_as(plait_sparse *a, uint32_t change)
{
    return plait_sparse_view_as(plait_whole(a), change);
}

/* clang-format off */
#ifdef __cplusplus
extern "C++" {
#include <complex>
inline plait_type plait_type_of(const float *) { return PLAIT_FLOAT; }
inline plait_type plait_type_of(const double *) { return PLAIT_DOUBLE; }
inline plait_type plait_type_of(const std::complex<float> *) { return PLAIT_COMPLEX_FLOAT; }
inline plait_type plait_type_of(const std::complex<double> *) { return PLAIT_COMPLEX_DOUBLE; }
inline plait_type plait_type_of(const int *) { return PLAIT_INT32; }
inline plait_type plait_type_of(const long *) { return sizeof(long) == 8 ? PLAIT_INT64 : PLAIT_INT32; }
inline plait_type plait_type_of(const long long *) { return PLAIT_INT64; }
inline plait_view plait_read_as(plait_view a, uint32_t c) { return plait_view_as(a, c); }
inline plait_sparse_view plait_read_as(plait_sparse_view a, uint32_t c) { return plait_sparse_view_as(a, c); }
inline plait_sparse_view plait_read_as(plait_sparse *a, uint32_t c) { return plait_sparse_as(a, c); }
}
#define PLAIT_TYPE_OF(p) plait_type_of(p)
#define PLAIT_READ_AS(a, change) plait_read_as(a, change)
#else
#define PLAIT_TYPE_OF(p) _Generic(*(p),                    \
    float: PLAIT_FLOAT,                                    \
    double: PLAIT_DOUBLE,                                  \
    float _Complex: PLAIT_COMPLEX_FLOAT,                   \
    double _Complex: PLAIT_COMPLEX_DOUBLE,                 \
    int: PLAIT_INT32,                                      \
    long: (sizeof(long) == 8 ? PLAIT_INT64 : PLAIT_INT32), \
    long long: PLAIT_INT64)
#define PLAIT_READ_AS(a, change) _Generic((a),             \
    plait_view: plait_view_as,                             \
    plait_sparse_view: plait_sparse_view_as,               \
    plait_sparse *: plait_sparse_as)(a, change)
#endif
/* clang-format on */

#endif
