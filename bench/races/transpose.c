/* Dense transposition, against MKL's and OpenBLAS's matcopy and cuBLAS's geam. cuBLAS cannot work in place,
 * so there a copy of the same bytes stands beside Plait. */
#include "race.h"

enum { OUT_OF_PLACE, SQUARE_IN_PLACE, RECTANGLE_IN_PLACE };

typedef struct transposition {
    const dense *a, *b;
    int64_t rows, cols; /* Of a, which is row-major. */
} transposition;

/* b is held as one long column. */
static expected transposed(const void *context, int64_t at, int64_t col)
{
    const transposition *t = context;
    return (expected){element(t->a, at % t->rows * t->cols + at / t->rows, col), 0};
}

static expected copied(const void *context, int64_t at, int64_t col)
{
    return (expected){element(context, at, col), 0};
}

static void cpu_peers(bench *b, const transposition *t)
{
    const int64_t m = t->rows, n = t->cols;
    void *from = t->a->data, *to = t->b->data;
    while (peer_turn(b, MKL, "")) {
        expect_elements(b, t->b, transposed, t, 1);
        while (lap(b))
            if (from == to)
                TYPED(b, PEER_AS(void, b, "MKL_{S,D,C,Z}imatcopy", 'R', 'T', m, n, (scalar)1, to, n, m));
            else
                TYPED(b,
                      PEER_AS(void, b, "MKL_{S,D,C,Z}omatcopy", 'R', 'T', m, n, (scalar)1, from, n, to, m));
    }
    while (peer_turn(b, OPENBLAS, "")) {
        expect_elements(b, t->b, transposed, t, 1);
        while (lap(b))
            if (from == to)
                TYPED(b, PEER_AS(void, b, "cblas_?imatcopy", CBLAS_ROW_MAJOR, CBLAS_TRANS, m, n,
                                 CBLAS_SCALAR(1), to, n, m));
            else
                TYPED(b, PEER_AS(void, b, "cblas_?omatcopy", CBLAS_ROW_MAJOR, CBLAS_TRANS, m, n,
                                 CBLAS_SCALAR(1), from, n, to, m));
    }
}

static void gpu_peers(bench *b, const transposition *t)
{
    const int64_t m = t->rows, n = t->cols;
    while (t->a != t->b && peer_turn(b, CUBLAS, "geam")) {
        expect_elements(b, t->b, transposed, t, 1);
        while (lap(b))
            PEER(b, "cublas?geam", b->handle, cuda_operation(PLAIT_TRANSPOSED), 0, m, n, b->one, t->a->data,
                 n, b->zero, t->b->data, m, t->b->data, m);
    }
    while (t->a == t->b && peer_turn(b, CUDA_DRIVER, "copy")) {
        const dense *copy = output(b, m * n, 1, BY_COLUMN);
        void *stream = plait_queue_stream(b->q);
        expect_elements(b, copy, copied, t->a, 1);
        while (lap(b))
            PEER(b, "cuMemcpyDtoDAsync_v2", copy->data, t->a->data, copy->bytes, stream);
    }
}

static void transpose_row(bench *b, int64_t m, int64_t n)
{
    const bool in_place = b->variant != OUT_OF_PLACE;
    next_row(b, "%" PRId64 "x%" PRId64, m, n);
    const dense *a = (in_place ? updated : input)(b, m * n, 1, BY_COLUMN);
    const transposition t = {a, in_place ? a : output(b, m * n, 1, BY_COLUMN), m, n};
    set_work(b, (in_place && b->on_cpu ? 1 : 2) * (double)a->bytes, 0);
    while (plait_turn(b, "")) {
        expect_elements(b, t.b, transposed, &t, 1);
        while (lap(b))
            ok(b, plait_transpose(b->q, plait_real(1), plait_matrix(a->data, b->type, m, n, n, 1),
                                  plait_matrix(t.b->data, b->type, n, m, m, 1)));
    }
    cpu_peers(b, &t);
    gpu_peers(b, &t);
}

/* Sides that share no factor with a vector, and powers of two, which crowd the sets of a cache. */
static void transpose(bench *b)
{
    const int64_t side = (int64_t)sqrt((double)b->entries), power = (int64_t)exp2(round(log2((double)side)));
    if (b->variant != RECTANGLE_IN_PLACE) {
        transpose_row(b, side | 1, side | 1);
        transpose_row(b, power, power);
    }
    if (b->variant != SQUARE_IN_PLACE) {
        transpose_row(b, side * 3 / 2 | 1, side * 2 / 3);
        transpose_row(b, power / 2, power * 2);
        transpose_row(b, b->entries / 12, 12);
        transpose_row(b, 5, b->entries / 5);
    }
}

RACES({"transpose", "B = A', dense", transpose, 0, OUT_OF_PLACE},
      {"transpose-square", "A = A' in place, square", transpose, 0, SQUARE_IN_PLACE},
      {"transpose-rectangle", "A = A' in place, not square", transpose, 0, RECTANGLE_IN_PLACE});
