/* The type Matrix: its life, its methods and its properties. */
#include "call.h"

enum { USUAL_CALLS = 1000 }; /* Enough to repay any preparation. */

PyTypeObject *matrix_type;

static const char *const format_names[] = {[PLAIT_FORMAT_CSR] = "csr", "csc", "coo", "bsr"};

bool format_named(PyObject *name, plait_format *format)
{
    for (*format = PLAIT_FORMAT_CSR; *format <= PLAIT_FORMAT_BSR; ++*format)
        if (PyUnicode_Check(name) && PyUnicode_CompareWithASCIIString(name, format_names[*format]) == 0)
            return true;
    return PyErr_Format(PyExc_ValueError, "the format %R is not 'csr', 'csc', 'coo' or 'bsr'", name);
}

plait_view first_of(const plait_storage *s)
{
    if (s->format == PLAIT_FORMAT_COO)
        return plait_vector(s->row_indices, s->index_type, s->entries, 1);
    const int64_t lines = (s->format == PLAIT_FORMAT_CSC ? s->cols : s->rows) / s->block;
    return plait_vector(s->offsets, s->offset_type, lines + 1, 1);
}

plait_view second_of(const plait_storage *s)
{
    return plait_vector(s->format == PLAIT_FORMAT_CSC ? s->row_indices : s->col_indices, s->index_type,
                        s->entries, 1);
}

/* ---- Life ---- */

static PyObject *new_view(PyTypeObject *type, store *s, uint32_t flags)
{
    matrix *m = (matrix *)PyType_GenericAlloc(type, 0);
    if (m) {
        m->store = share_store(s);
        m->flags = traits_of(s->storage.value_type) & NEEDS_COMPLEX ? flags : flags & PLAIT_TRANSPOSED;
    }
    return (PyObject *)m;
}

PyObject *new_matrix(store *s)
{
    if (!s)
        return NULL;
    PyObject *m = new_view((PyTypeObject *)package.sparse_class, s, 0);
    drop_store(s);
    return m;
}

/* Every matrix has a store from its start, however it was made. */
static PyObject *construct(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    matrix *m;
    int transposed = 0, conjugated = 0;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O!|$pp:Sparse",
                                     (char *[]){"", "transposed", "conjugated", NULL}, matrix_type, &m,
                                     &transposed, &conjugated))
        return NULL;
    return new_view(type, m->store,
                    m->flags ^ (transposed ? PLAIT_TRANSPOSED : 0) ^ (conjugated ? PLAIT_CONJUGATED : 0));
}

static void destroy(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    drop_store(((matrix *)self)->store);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

static store *convert_store(store *s, plait_type type)
{
    plait_target target = PLAIT_AS_SOURCE;
    target.value_type = type;
    target.flags = PLAIT_KEEP_DUPLICATES;
    plait_sparse *handle = NULL;
    uint64_t version = 0;
    call c;
    open_call(&c, "astype");
    c.operands[c.count++] = (operand){.matrix = share_store(s)};
    c.device = s->device;
    c.waits = true;
    if (enter(&c)) {
        version = s->version;
        leave(&c, plait_convert(c.q, &handle, plait_whole(s->handle), target));
    }
    close_call(&c);
    if (c.failed)
        plait_sparse_destroy(handle);
    store *copy = c.failed ? NULL : new_store(handle, s->device, s->library);
    if (copy)
        copy->source_version = version;
    return copy;
}

store *promoted_store(store *s, plait_type type)
{
    if (s->promoted[type] && s->promoted[type]->source_version == s->version)
        return share_store(s->promoted[type]);
    store *copy = convert_store(s, type);
    if (copy && !s->pins) {
        store *stale = s->promoted[type];
        s->promoted[type] = share_store(copy);
        if (stale)
            drop_store(stale);
    }
    return copy;
}

/* ---- Methods ---- */

/* A private copy that could not be refreshed must not be used again. */
plait_status after_new_values(plait_queue *q, store *s, plait_status status)
{
    s->version++;
    if (status == PLAIT_NO_MEMORY) {
        plait_storage same = s->storage;
        same.flags |= PLAIT_TRUSTED;
        TRY(plait_sparse_replace(q, s->handle, same));
    }
    return status;
}

static plait_status overwrite_values(plait_queue *q, store *s, plait_view values)
{
    TRY(plait_copy(q, values, values_of(&s->storage)));
    return after_new_values(q, s, plait_values_changed(q, s->handle));
}

static PyObject *set_values(call *c)
{
    const operand *a = take_sparse_output(c, ARG_SELF);
    operand *values = take_input(c, ARG_VALUES, 1, 3);
    if (c->failed)
        return NULL;
    const plait_storage *s = &a->matrix->storage;
    const bool blocks = values->ndim == 3 && values->shape[1] == s->block && values->shape[2] == s->block;
    if (a->flags)
        refuse(c, PyExc_ValueError, "this is a transposed or conjugated view: set the matrix's own values");
    else if (values->traits & NEEDS_COMPLEX & ~a->traits)
        refuse(c, PyExc_TypeError, "the values are complex but the matrix is %s", type_name(a->type));
    else if (size_of(values) != value_count(s))
        refuse(c, PyExc_ValueError, "there are %" PRId64 " values but the matrix stores %" PRId64,
               size_of(values), value_count(s));
    else if (!blocks)
        has_dims(c, values, 1, 1);
    if (!c->failed && (values->type != a->type || (blocks && !is_packed(values))))
        require(c, convert_operand(values, a->type));
    if (blocks && !is_packed(values))
        refuse(c, PyExc_ValueError, "the blocks are not packed");
    plait_view flat = plait_vector(values->data, a->type, value_count(s), blocks ? 1 : values->strides[0]);
    flat.flags = values->flags;
    if (enter(c))
        leave(c, overwrite_values(c->q, a->matrix, flat));
    return c->failed ? NULL : Py_NewRef(Py_None);
}

static uint32_t take_side(call *c)
{
    PyObject *side = c->arguments[ARG_SOLVE];
    if (!side || c->failed)
        return 0;
    if (PyUnicode_Check(side) && PyUnicode_CompareWithASCIIString(side, "lower") == 0)
        return PLAIT_LOWER;
    if (PyUnicode_Check(side) && PyUnicode_CompareWithASCIIString(side, "upper") == 0)
        return PLAIT_UPPER;
    return require(c, PyErr_Format(PyExc_ValueError, "optimize: solve is %R, not 'lower' or 'upper'", side));
}

/* Borrowed values may change unseen, so they get no private copy. */
static plait_status prepare(plait_queue *q, store *s, plait_sparse_view a, plait_use use, int64_t calls)
{
    TRY(s->pins ? plait_analyse(q, a, use) : plait_optimize(q, a, use, calls));
    const plait_status status = use.purpose == PLAIT_SOLVE ? check_diagonal(q, s) : PLAIT_OK;
    return status == PLAIT_SINGULAR ? PLAIT_OK : status;
}

static PyObject *optimize(call *c)
{
    const int64_t columns = take_integer(c, ARG_COLUMNS, 1), calls = take_integer(c, ARG_CALLS, USUAL_CALLS);
    const uint32_t side = take_side(c);
    const operand *a = take_sparse(c, ARG_SELF);
    if (c->failed)
        return NULL;
    want_lock(&c->locks, a->matrix, true);
    if (enter(c))
        leave(c, prepare(c->q, a->matrix, plait_sparse_view_as(sparse_view_of(a), side),
                         plait_use_for(side ? PLAIT_SOLVE : PLAIT_MULTIPLY, columns), calls));
    return result_of(c, a);
}

DEFINE_ENTRY(set_values, 1, 1, ARG_VALUES)
DEFINE_ENTRY(optimize, 0, 0, ARG_COLUMNS, ARG_CALLS, ARG_SOLVE)

/* ---- Properties ---- */

static PyObject *get_shape(PyObject *self, void *unused)
{
    (void)unused;
    const matrix *m = (matrix *)self;
    const int64_t sides[] = {m->store->storage.rows, m->store->storage.cols, m->store->storage.rows};
    return tuple_of(2, m->flags & PLAIT_TRANSPOSED ? sides + 1 : sides);
}

static PyObject *get_nnz(PyObject *self, void *unused)
{
    (void)unused;
    return PyLong_FromLongLong(value_count(&((matrix *)self)->store->storage));
}

static PyObject *get_device(PyObject *self, void *unused)
{
    (void)unused;
    return PyUnicode_FromString(name_of(((matrix *)self)->store->device).text);
}

static PyObject *get_layout(PyObject *self, void *unused)
{
    (void)unused;
    const matrix *m = (matrix *)self;
    const plait_storage *s = &m->store->storage;
    return Py_BuildValue("sssLLLNN", format_names[s->format], type_name(s->value_type),
                         type_name(s->index_type), (long long)s->block, (long long)first_of(s).rows,
                         (long long)s->entries, PyBool_FromLong(s->flags & PLAIT_SORTED),
                         PyBool_FromLong(m->flags));
}

bool start_matrices(PyObject *module)
{
    static PyMethodDef methods[] = {
        ENTRY(set_values, "$self, /, values",
              "Copies in new values, in the order of the source's own, or of to_scipy().data. Views see\n"
              "them, and what optimize() prepared stays valid."),
        ENTRY(optimize, "$self, /, *, columns=1, calls=1000, solve=None",
              "Prepares this view for about `calls` products with `columns` columns or, if `solve` is\n"
              "'lower' or 'upper', for solves with that triangle. Returns the matrix."),
        {0}};
    static PyGetSetDef properties[] = {
        {.name = "shape", .get = get_shape, .doc = "Rows and columns."},
        {.name = "nnz", .get = get_nnz, .doc = "The number of stored values, zeros and duplicates included."},
        {.name = "device", .get = get_device, .doc = "'cpu', 'cuda:N' or 'hip:N'."},
        {.name = "_layout", .get = get_layout},
        {0}};
    static PyType_Slot slots[] = {{Py_tp_new, construct},
                                  {Py_tp_dealloc, destroy},
                                  {Py_tp_methods, methods},
                                  {Py_tp_getset, properties},
                                  {Py_nb_matrix_multiply, multiply_operator},
                                  {0}};
    static PyType_Spec spec = {"plait._core.Matrix", sizeof(matrix), 0,
                               Py_TPFLAGS_BASETYPE | Py_TPFLAGS_IMMUTABLETYPE, slots};
    matrix_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return matrix_type && PyModule_AddType(module, matrix_type) == 0 && start_stores();
}
