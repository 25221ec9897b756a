/* The list of methods that a queue prefers, and the record of those that it was offered. */
#include <string.h>

#include "core/queue.h"

static void note_offer(plait_queue *q, const char *method)
{
    for (int i = 0; i < q->offered_count; i++)
        if (strcmp(q->offered[i], method) == 0)
            return;
    if (q->offered_count < MAX_OFFERED)
        q->offered[q->offered_count++] = method;
}

bool is_preferred(plait_queue *q, const char *method)
{
    note_offer(q, method);
    for (const char *name = q->preferred; *name; name += strspn(name, ",")) {
        const size_t length = strcspn(name, ",");
        if (strncmp(name, method, length) == 0 && method[length] == '\0')
            return true;
        name += length;
    }
    return false;
}
