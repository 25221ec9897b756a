/* Devices, and the queue that each thread has on each. */
#ifndef PYTHON_QUEUE_H
#define PYTHON_QUEUE_H

#include "module.h"

typedef struct device_name {
    char text[24];
} device_name;

device_name name_of(dl_device device);
bool device_named(PyObject *name, dl_device *device);

static inline bool is_same_device(dl_device a, dl_device b)
{
    return a.type == b.type && a.id == b.id;
}

/* A library's stream. `owner`, if not null, is a reference that keeps it in existence. */
typedef struct stream {
    void *handle;
    PyObject *owner;
} stream;

typedef struct lane lane;

bool start_queues(void);

/* This thread's lane to a device. It runs no Python code, and must be followed by leave_lane. */
lane *claim_lane(dl_device device);

/* Without the GIL: the lane's queue, on that stream. */
plait_status open_lane(lane *l, void *stream_handle, plait_queue **q);

/* A queue needs its last stream until it has moved to the next. So the lane swaps owners with `s`. */
void leave_lane(lane *l, stream *s);

#endif
