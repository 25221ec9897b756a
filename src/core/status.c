/* Statuses, the thread's message, and the names of things. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base.h"

#define QUOTED(x) #x
#define VERSION_TEXT(major, minor, patch) QUOTED(major) "." QUOTED(minor) "." QUOTED(patch)

static _Thread_local char message[1024];

void set_message(const char *format, ...)
{
    char text[sizeof message]; /* An argument may be the old message. */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
}

const char *plait_message(void)
{
    return message;
}

const char *plait_status_name(plait_status status)
{
    static const char *const names[] = {
        "PLAIT_OK",         "PLAIT_BAD_ARGUMENT",  "PLAIT_BAD_SHAPE",    "PLAIT_BAD_TYPE",
        "PLAIT_BAD_DEVICE", "PLAIT_BAD_STRUCTURE", "PLAIT_BAD_FILE",     "PLAIT_OVERLAP",
        "PLAIT_OVERFLOW",   "PLAIT_SINGULAR",      "PLAIT_STALE_VALUES", "PLAIT_NO_MEMORY",
        "PLAIT_NO_DEVICE",  "PLAIT_DEVICE_FAULT",  "PLAIT_IO_ERROR",     "PLAIT_UNSUPPORTED"};
    return (unsigned)status < COUNT_OF(names) ? names[status] : "an unknown status";
}

const char *plait_version(void)
{
    return VERSION_TEXT(PLAIT_VERSION_MAJOR, PLAIT_VERSION_MINOR, PLAIT_VERSION_PATCH);
}

const char *type_name(plait_type type)
{
    switch (type) {
    case PLAIT_NO_TYPE:
        return "untyped";
    case PLAIT_FLOAT:
        return "float";
    case PLAIT_DOUBLE:
        return "double";
    case PLAIT_COMPLEX_FLOAT:
        return "complex float";
    case PLAIT_COMPLEX_DOUBLE:
        return "complex double";
    case PLAIT_INT32:
        return "int32";
    case PLAIT_INT64:
        return "int64";
    default:
        return "of an unknown type";
    }
}
