/* From a device's name to its runtime. */
#ifndef API_DEVICE_H
#define API_DEVICE_H

#include "core/queue.h"

/* Opens q on the device that `name` stands for. `stream` is as for the runtime's open_queue. */
plait_status open_named_device(plait_queue *q, const char *name, void *const *stream);

#endif
