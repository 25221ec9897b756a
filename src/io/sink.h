/* A text file being written, plain or gzipped. It takes the place of an old file only once it is whole. */
#ifndef IO_SINK_H
#define IO_SINK_H

#include <limits.h>
#include <locale.h>
#include <zlib.h>

#include "core/base.h"

typedef struct sink {
    gzFile
        file; /* Write with gzprintf, which sees the "C" locale meanwhile. Errors are noticed at the end. */
    int descriptor;
    locale_t old_locale;
    const char *path;
    char target[PATH_MAX];
    char temporary[PATH_MAX + 32]; /* Empty when writing straight to a device or pipe. */
} sink;

plait_status open_sink(sink *s, const char *path);

/* Follows a successful open_sink. It keeps the file only if `status` is PLAIT_OK and all was written. */
plait_status close_sink(sink *s, plait_status status);

#endif
