#include "io/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/decimal.h"

static plait_status system_failure(const sink *s)
{
    return fail(errno == ENOMEM ? PLAIT_NO_MEMORY : PLAIT_IO_ERROR, "%.600s: %s", s->path, strerror(errno));
}

/* A new file beside the one that the path leads to, with that one's permissions. */
static int open_temporary(sink *s, const struct stat *old)
{
    static atomic_uint serial;
    if (old ? access(s->path, W_OK) != 0 || !realpath(s->path, s->target)
            : snprintf(s->target, sizeof s->target, "%s", s->path) >= (int)sizeof s->target)
        return -1;
    const char *slash = strrchr(s->target, '/');
    const int folder = slash ? (int)(slash + 1 - s->target) : 0;
    int descriptor;
    do {
        snprintf(s->temporary, sizeof s->temporary, "%.*s.plait-%d-%u", folder, s->target, (int)getpid(),
                 serial++);
        descriptor = open(s->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666);
    } while (descriptor < 0 && errno == EEXIST);
    if (descriptor >= 0 && old)
        fchmod(descriptor, old->st_mode & 0777);
    return descriptor;
}

/* A name such as /dev/stdout may lead to a file that the process is already writing, which must not be
 * replaced.
 */
static int open_descriptor(sink *s, const struct stat *old)
{
    struct stat stream;
    for (int d = STDOUT_FILENO; old && d <= STDERR_FILENO; d++)
        if (fstat(d, &stream) == 0 && stream.st_dev == old->st_dev && stream.st_ino == old->st_ino)
            return fcntl(d, F_DUPFD_CLOEXEC, 0);
    return old && !S_ISREG(old->st_mode) ? open(s->path, O_WRONLY | O_CLOEXEC) : open_temporary(s, old);
}

plait_status open_sink(sink *s, const char *path)
{
    if (!path)
        return fail(PLAIT_BAD_ARGUMENT, "path is null");
    *s = (sink){.path = path};
    locale_t c_locale;
    TRY(prepare_decimals(&c_locale));
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (!exists && errno != ENOENT)
        return system_failure(s);
    s->descriptor = open_descriptor(s, exists ? &old : NULL);
    if (s->descriptor < 0)
        return system_failure(s);
    const char *suffix = strrchr(path, '.');
    s->file = gzdopen(s->descriptor, suffix && strcmp(suffix, ".gz") == 0 ? "w" : "wT");
    s->old_locale = uselocale(c_locale);
    return s->file ? PLAIT_OK : close_sink(s, system_failure(s));
}

plait_status close_sink(sink *s, plait_status status)
{
    uselocale(s->old_locale);
    const bool replaces = s->temporary[0];
    if (status == PLAIT_OK && (gzflush(s->file, Z_FINISH) != Z_OK || (replaces && fsync(s->descriptor) != 0)))
        status = system_failure(s);
    if ((s->file ? gzclose_w(s->file) : close(s->descriptor)) != 0 && status == PLAIT_OK)
        status = system_failure(s);
    if (status == PLAIT_OK && replaces && rename(s->temporary, s->target) != 0)
        status = system_failure(s);
    if (status != PLAIT_OK && replaces)
        unlink(s->temporary);
    return status;
}
