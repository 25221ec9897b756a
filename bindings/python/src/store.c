#include "store.h"

#include <stdlib.h>

static pthread_rwlock_t fork_gate;

/* A stream of products must not starve set_values. */
static void prepare_lock(pthread_rwlock_t *lock)
{
    *lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

store *new_store(plait_sparse *handle, dl_device device, const library *owner)
{
    store *s = calloc(1, sizeof *s);
    if (!s) {
        plait_sparse_destroy(handle);
        PyErr_NoMemory();
        return NULL;
    }
    s->handle = handle;
    s->storage = plait_sparse_storage(handle);
    s->device = device;
    s->library = owner;
    s->references = 1;
    s->version = 1;
    prepare_lock(&s->lock);
    return s;
}

store *share_store(store *s)
{
    s->references++;
    return s;
}

void drop_store(store *s)
{
    if (--s->references > 0)
        return;
    for (int i = 0; i < COUNT_OF(s->promoted); i++)
        if (s->promoted[i])
            drop_store(s->promoted[i]);
    PyThreadState *thread = s->device.type == DL_CPU ? NULL : PyEval_SaveThread(); /* A GPU is waited for. */
    plait_sparse_destroy(s->handle);
    if (thread)
        PyEval_RestoreThread(thread);
    Py_XDECREF(s->pins);
    pthread_rwlock_destroy(&s->lock);
    free(s);
}

/* ---- Locks ---- */

void want_lock(locks *l, store *s, bool exclusive)
{
    if (exclusive)
        l->exclusive = s;
    for (int i = 0; i < l->count; i++)
        if (l->stores[i] == s)
            return;
    int at = l->count++;
    for (; at > 0 && (uintptr_t)l->stores[at - 1] > (uintptr_t)s; at--)
        l->stores[at] = l->stores[at - 1];
    l->stores[at] = s;
}

/* The gate is refused only to the thread that has closed it, when a hook of its fork makes a call. */
void take_locks(locks *l)
{
    l->holds_gate = l->count > 0 && pthread_rwlock_rdlock(&fork_gate) == 0;
    for (int i = 0; i < l->count; i++)
        (l->stores[i] == l->exclusive ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&l->stores[i]->lock);
}

void return_locks(const locks *l)
{
    for (int i = 0; i < l->count; i++)
        pthread_rwlock_unlock(&l->stores[i]->lock);
    if (l->holds_gate)
        pthread_rwlock_unlock(&fork_gate);
}

/* ---- Forks. These are hooks of os.register_at_fork, which run before those of pthread_atfork. Among those
 * LLVM's OpenMP takes a lock that the calls being waited for need. ---- */

static PyObject *close_gate(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    PyThreadState *thread = PyEval_SaveThread();
    pthread_rwlock_wrlock(&fork_gate);
    PyEval_RestoreThread(thread);
    return Py_NewRef(Py_None);
}

static PyObject *open_gate(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    pthread_rwlock_unlock(&fork_gate);
    return Py_NewRef(Py_None);
}

static PyObject *renew_gate(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    prepare_lock(&fork_gate);
    return Py_NewRef(Py_None);
}

bool start_stores(void)
{
    static PyMethodDef hooks[] = {{"before", close_gate, METH_NOARGS, NULL},
                                  {"after_in_parent", open_gate, METH_NOARGS, NULL},
                                  {"after_in_child", renew_gate, METH_NOARGS, NULL}};
    prepare_lock(&fork_gate);
    PyObject *os = PyImport_ImportModule("os");
    PyObject *enlist = os ? PyObject_GetAttrString(os, "register_at_fork") : NULL;
    PyObject *nothing = enlist ? PyTuple_New(0) : NULL, *keywords = nothing ? PyDict_New() : NULL;
    for (int i = 0; keywords && i < COUNT_OF(hooks); i++) {
        PyObject *function = PyCFunction_New(&hooks[i], NULL);
        if (!function || PyDict_SetItemString(keywords, hooks[i].ml_name, function) < 0)
            Py_CLEAR(keywords);
        Py_XDECREF(function);
    }
    PyObject *reply = keywords ? PyObject_Call(enlist, nothing, keywords) : NULL;
    PyObject *const held[] = {reply, keywords, nothing, enlist, os};
    for (int i = 0; i < COUNT_OF(held); i++)
        Py_XDECREF(held[i]);
    return reply;
}
