/* A store is a sparse matrix's handle with what makes it safe to share among views and threads. */
#ifndef PYTHON_STORE_H
#define PYTHON_STORE_H

#include <pthread.h>
#include <stdatomic.h>

#include "library.h"

typedef struct store {
    plait_sparse *handle;
    plait_storage storage; /* It never changes: new values are written over the old. */
    dl_device device;
    const library *library; /* The one whose stream to follow when no dense operand says. May be null. */
    PyObject *pins;         /* Null unless the arrays are borrowed, and so may change unseen. */
    bool is_read_only;

    /* Guarded by the GIL. */
    Py_ssize_t references;
    struct store *promoted[PLAIT_COMPLEX_DOUBLE + 1]; /* Copies in other types. */
    uint64_t source_version;                          /* In such a copy: the version that it holds. */

    pthread_rwlock_t lock;            /* Taken only without the GIL. */
    _Atomic uint64_t version;         /* Counts changes of the values, from 1. */
    _Atomic uint64_t regular_version; /* The last one found to have no zero on its diagonal. */
} store;

/* Takes over the handle, even on failure. `owner` may be null. */
store *new_store(plait_sparse *handle, dl_device device, const library *owner);
store *share_store(store *s);
void drop_store(store *s);

static inline int64_t value_count(const plait_storage *s)
{
    return s->entries * s->block * s->block;
}

static inline plait_view values_of(const plait_storage *s)
{
    return plait_vector(s->values, s->value_type, value_count(s), 1);
}

/* Without the GIL: takes the locks of up to MAX_LOCKS stores, in any order and with repeats. A fork waits for
 * them to be given back, so that the child finds no lock held and no matrix half written. */
enum { MAX_LOCKS = 4 };

typedef struct locks {
    int count;
    store *stores[MAX_LOCKS]; /* By address, which is the order that they are taken in. */
    store *exclusive;         /* One of them, or null. */
    bool holds_gate;
} locks;

void want_lock(locks *l, store *s, bool exclusive);
void take_locks(locks *l);
void return_locks(const locks *l);
bool start_stores(void);

#endif
