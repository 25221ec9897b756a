/* What plait.torch registers with PyTorch. Each function takes tensors, and returns None, having changed
 * nothing, unless their types, shapes and layouts fit as they are.
 *
 * Nothing tells us when a tensor's indices change, so each call makes its own handles and plans. */
#include <string.h>

#include "queue.h"
#include "tensor.h"

enum { OUT, A, B, C, MAX_TENSORS };

typedef struct job {
    tensor tensors[MAX_TENSORS]; /* One that is None stays zeroed. */
    plait_sparse *handles[MAX_TENSORS];
    plait_scalar alpha, beta;
    uint32_t flags;
    plait_target target;
    plait_sparse *result;
} job;

typedef struct task {
    int arguments; /* The tensors, alpha and beta, and then any that `prepare` reads. */
    reading (*prepare)(job *j, PyObject *const *more);
    plait_status (*run)(plait_queue *q, job *j);
} task;

static plait_sparse_view sparse_of(const job *j, int which)
{
    return plait_sparse_as(j->handles[which], j->tensors[which].flags);
}

static bool is_absent(const tensor *t)
{
    return t->view.type == PLAIT_NO_TYPE;
}

static bool has_shape(const tensor *t, int64_t rows, int64_t cols)
{
    return t->view.rows == rows && t->view.cols == cols;
}

/* ---- Dense results ---- */

typedef struct span {
    uintptr_t begin, end;
} span;

/* PyTorch's strides are never negative. */
static span span_of(plait_view v)
{
    const int64_t last = (v.rows - 1) * v.row_stride + (v.cols - 1) * v.col_stride;
    const size_t bytes = v.rows > 0 && v.cols > 0 ? (size_t)(last + 1) * plait_type_size(v.type) : 0;
    return (span){(uintptr_t)v.data, (uintptr_t)v.data + bytes};
}

static bool may_overlap(const tensor *out, const tensor *t)
{
    const plait_storage *s = &t->storage;
    const span x = span_of(out->view),
               y = span_of(t->is_sparse
                               ? plait_vector(s->values, s->value_type, s->entries * s->block * s->block, 1)
                               : t->view);
    return x.begin < y.end && y.begin < x.end;
}

static bool is_same_view(const tensor *a, const tensor *b)
{
    return memcmp(&a->view, &b->view, sizeof a->view) == 0;
}

/* Stretches c to the shape of out, by PyTorch's rule. */
static bool broadcast(tensor *c, const tensor *out)
{
    plait_view *v = &c->view;
    if (c->is_sparse || c->ndim > out->ndim)
        return false;
    if (c->ndim < out->ndim)
        *v = plait_trans(*v);
    if (v->rows == 1 && out->view.rows != 1)
        *v = plait_matrix(v->data, v->type, out->view.rows, v->cols, 0, v->col_stride);
    if (v->cols == 1 && out->view.cols != 1)
        *v = plait_matrix(v->data, v->type, v->rows, out->view.cols, v->row_stride, 0);
    return has_shape(c, out->view.rows, out->view.cols);
}

static reading prepare_product(job *j, PyObject *const *more)
{
    const tensor *out = &j->tensors[OUT], *a = &j->tensors[A], *b = &j->tensors[B];
    tensor *c = &j->tensors[C];
    const long ndim = PyLong_AsLong(more[0]);
    if (PyErr_Occurred())
        return FAILED;
    return (a->is_sparse || b->is_sparse) && a->ndim == 2 && b->ndim == ndim && out->ndim == ndim &&
           a->view.cols == b->view.rows && has_shape(out, a->view.rows, b->view.cols) &&
           !may_overlap(out, a) && !may_overlap(out, b) &&
           (is_absent(c) || (broadcast(c, out) && (is_same_view(c, out) || !may_overlap(out, c))));
}

/* out = alpha a b + beta c. */
static plait_status run_product(plait_queue *q, job *j)
{
    const tensor *a = &j->tensors[A], *b = &j->tensors[B], *c = &j->tensors[C];
    const plait_view out = j->tensors[OUT].view;
    if ((j->beta.re != 0 || j->beta.im != 0) && !is_same_view(c, &j->tensors[OUT]))
        TRY(plait_copy(q, c->view, out));
    if (a->is_sparse && b->is_sparse)
        return plait_spgemm_dense(q, j->alpha, sparse_of(j, A), sparse_of(j, B), j->beta, out);
    if (a->is_sparse)
        return (out.cols == 1 ? plait_spmv : plait_spmm)(q, j->alpha, sparse_of(j, A), b->view, j->beta, out);
    return (out.rows == 1 ? plait_spmv : plait_spmm)(q, j->alpha, plait_trans(sparse_of(j, B)),
                                                     plait_trans(a->view), j->beta, plait_trans(out));
}

static reading prepare_solve(job *j, PyObject *const *more)
{
    const tensor *out = &j->tensors[OUT], *a = &j->tensors[A], *b = &j->tensors[B];
    const uint32_t triangle = plait_compose(0, more[0] == Py_True ? PLAIT_UPPER : PLAIT_LOWER);
    j->flags = plait_compose(triangle, (more[1] == Py_True ? PLAIT_TRANSPOSED : 0) |
                                           (more[2] == Py_True ? PLAIT_UNIT : 0));
    return a->is_sparse && !b->is_sparse && b->ndim == 2 && out->ndim == 2 &&
           has_shape(a, b->view.rows, b->view.rows) && has_shape(out, b->view.rows, b->view.cols) &&
           !may_overlap(out, a) && (is_same_view(out, b) || !may_overlap(out, b));
}

static plait_status run_solve(plait_queue *q, job *j)
{
    const plait_view out = j->tensors[OUT].view;
    return (out.cols == 1 ? plait_spsv : plait_spsm)(
        q, j->alpha, plait_sparse_view_as(sparse_of(j, A), j->flags), j->tensors[B].view, out);
}

/* ---- Sparse results ---- */

static reading prepare_terms(job *j, PyObject *const *more)
{
    const tensor *a = &j->tensors[A], *b = &j->tensors[B], *c = &j->tensors[C];
    const int64_t block = PyLong_AsLongLong(more[0]), cols = (is_absent(b) ? a : b)->view.cols;
    if (PyErr_Occurred())
        return FAILED;
    j->flags = more[1] == Py_True ? PLAIT_TRANSPOSED : 0;
    j->target = block > 1 ? PLAIT_AS_BSR(block) : PLAIT_AS_CSR;
    j->target.index_type = PLAIT_INT32;
    for (int i = A; i <= C; i++)
        if (j->tensors[i].storage.index_type == PLAIT_INT64)
            j->target.index_type = PLAIT_INT64;
    j->target.offset_type = j->target.index_type;
    return a->is_sparse && (is_absent(b) || (b->is_sparse && b->view.rows == a->view.cols)) &&
           (is_absent(c) || (c->is_sparse && has_shape(c, a->view.rows, cols)));
}

/* alpha a b + beta c, or alpha a + beta c, or the transpose of either. */
static plait_status run_terms(plait_queue *q, job *j)
{
    const plait_sparse_view a = plait_sparse_view_as(sparse_of(j, A), j->flags),
                            b = plait_sparse_view_as(sparse_of(j, B), j->flags),
                            c = j->handles[C] ? plait_sparse_view_as(sparse_of(j, C), j->flags)
                                              : PLAIT_ABSENT;
    if (!b.matrix)
        return plait_spadd(q, &j->result, j->alpha, a, j->beta, c, j->target);
    return plait_spgemm(q, &j->result, j->alpha, j->flags ? b : a, j->flags ? a : b, j->beta, c, j->target);
}

/* ---- What they share ---- */

static plait_status run_on_matrices(plait_queue *q, const task *t, job *j)
{
    plait_status status = PLAIT_OK;
    for (int i = A; i <= C && status == PLAIT_OK; i++)
        if (j->tensors[i].is_sparse)
            status = plait_sparse_create(q, &j->handles[i], j->tensors[i].storage);
    if (status == PLAIT_OK && t->run)
        status = t->run(q, j);
    for (int i = A; i <= C; i++)
        plait_sparse_destroy(j->handles[i]);
    return status;
}

static reading run_job(const task *t, job *j)
{
    lane *l = claim_lane((dl_device){DL_CPU, 0});
    if (!l)
        return FAILED;
    PyThreadState *thread = PyEval_SaveThread();
    plait_queue *q;
    plait_status status = open_lane(l, NULL, &q);
    if (status == PLAIT_OK)
        status = run_on_matrices(q, t, j);
    PyEval_RestoreThread(thread);
    leave_lane(l, &(stream){0});
    if (status != PLAIT_OK)
        PyErr_Format(PyExc_RuntimeError, "plait: %s", plait_message());
    return status == PLAIT_OK ? SERVED : FAILED;
}

static plait_scalar scalar_of(PyObject *number)
{
    return plait_complex(PyComplex_RealAsDouble(number), PyComplex_ImagAsDouble(number));
}

static reading read_job(job *j, PyObject *const *given)
{
    static const char *const names[] = {"out", "the first operand", "the second operand", "the addend"};
    j->alpha = scalar_of(given[MAX_TENSORS]);
    j->beta = scalar_of(given[MAX_TENSORS + 1]);
    if (PyErr_Occurred())
        return FAILED;
    for (int i = 0; i < MAX_TENSORS; i++) {
        const reading r =
            given[i] == Py_None ? SERVED : read_tensor(given[i], names[i], i == OUT, &j->tensors[i]);
        if (r != SERVED)
            return r;
    }
    for (int i = 0; i < MAX_TENSORS; i++)
        if (!is_absent(&j->tensors[i]) && j->tensors[i].view.type != j->tensors[A].view.type)
            return DECLINED;
    return SERVED;
}

static PyObject *perform(const task *t, PyObject *const *given, Py_ssize_t count)
{
    if (count != t->arguments)
        return PyErr_Format(PyExc_TypeError, "%zd arguments were given, not %d", count, t->arguments);
    job j = {0};
    reading r = read_job(&j, given);
    if (r == SERVED && t->prepare)
        r = t->prepare(&j, given + MAX_TENSORS + 2);
    if (r == SERVED)
        r = run_job(t, &j);
    for (int i = 0; i < MAX_TENSORS; i++)
        release_tensor(&j.tensors[i]);
    if (r != SERVED)
        return r == FAILED ? NULL : Py_NewRef(Py_None);
    return j.result ? lend_arrays(j.result) : Py_NewRef(Py_True);
}

static PyObject *torch_product(PyObject *module, PyObject *const *given, Py_ssize_t count)
{
    (void)module;
    return perform(&(const task){7, prepare_product, run_product}, given, count);
}

static PyObject *torch_solve(PyObject *module, PyObject *const *given, Py_ssize_t count)
{
    (void)module;
    return perform(&(const task){9, prepare_solve, run_solve}, given, count);
}

static PyObject *torch_terms(PyObject *module, PyObject *const *given, Py_ssize_t count)
{
    (void)module;
    return perform(&(const task){8, prepare_terms, run_terms}, given, count);
}

static PyObject *torch_check(PyObject *module, PyObject *const *given, Py_ssize_t count)
{
    (void)module;
    return perform(&(const task){6, NULL, NULL}, given, count);
}

static PyObject *torch_connect(PyObject *module, PyObject *arguments)
{
    (void)module;
    return start_tensors(arguments) ? Py_NewRef(Py_None) : NULL;
}

#define FAST(function) #function, (PyCFunction)(void (*)(void))function, METH_FASTCALL

PyMethodDef torch_functions[] = {
    {"torch_connect", torch_connect, METH_VARARGS,
     "torch_connect($module, validate, exchange, strided, csr, csc, bsr, bsc, /)\n--\n\nSays how to read "
     "tensors."},
    {FAST(torch_product),
     "torch_product($module, out, a, b, c, alpha, beta, ndim, /)\n--\n\n"
     "out = alpha a b + beta c, where b and out have `ndim` dimensions, and c and out are dense."},
    {FAST(torch_solve), "torch_solve($module, out, a, b, c, alpha, beta, upper, transpose, unit, /)\n--\n\n"
                        "Solves a triangle of a for alpha b."},
    {FAST(torch_terms),
     "torch_terms($module, out, a, b, c, alpha, beta, block, transposed, /)\n--\n\n"
     "The offsets, indices and values of alpha a b + beta c, all sparse. b or c may be None."},
    {FAST(torch_check),
     "torch_check($module, out, a, b, c, alpha, beta, /)\n--\n\nValidates the sparse tensors."},
    {0}};
