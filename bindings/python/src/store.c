#include "store.h"

#include <stdlib.h>

static pthread_rwlock_t fork_gate;

/* A stream of products must not starve set_values. */
static void prepare_lock(pthread_rwlock_t *lock)
{
    *lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

store *new_store(plait_sparse *handle, dl_device device, PyObject *library)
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
    s->library = Py_XNewRef(library);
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
    Py_XDECREF(s->library);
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

void take_locks(const locks *l)
{
    if (l->count > 0)
        pthread_rwlock_rdlock(&fork_gate);
    for (int i = 0; i < l->count; i++)
        (l->stores[i] == l->exclusive ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&l->stores[i]->lock);
}

void return_locks(const locks *l)
{
    for (int i = 0; i < l->count; i++)
        pthread_rwlock_unlock(&l->stores[i]->lock);
    if (l->count > 0)
        pthread_rwlock_unlock(&fork_gate);
}

static void close_gate(void)
{
    pthread_rwlock_wrlock(&fork_gate);
}

static void open_gate(void)
{
    pthread_rwlock_unlock(&fork_gate);
}

static void renew_gate(void)
{
    prepare_lock(&fork_gate);
}

bool start_stores(void)
{
    static bool started;
    if (!started) {
        renew_gate();
        started = pthread_atfork(close_gate, open_gate, renew_gate) == 0;
    }
    return started || PyErr_NoMemory();
}
