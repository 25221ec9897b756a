/* A file holds code that will run, so only a folder and files that no other user can write are trusted. Files
 * appear by renaming, and carry their key, size and checksum, so a torn or cut one is never loaded. */
#include "gpu/runtime/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "core/trace.h"

enum { KEY_DIGITS = 32, NAME_SIZE = 80 };
static const char ending[] = ".plait";

typedef struct header {
    cache_key key;
    uint64_t size, checksum;
} header;

/* FNV-1a, of 128 bits. */
cache_key cache_key_of(const char *compiler, const char *text)
{
    const unsigned __int128 prime = (unsigned __int128)1 << 88 | 0x13b;
    unsigned __int128 hash = (unsigned __int128)0x6c62272e07bb0142 << 64 | 0x62b821756295c58d;
    const char *const parts[] = {compiler, "\n", text};
    for (int i = 0; i < COUNT_OF(parts); i++)
        for (const char *c = parts[i]; *c; c++)
            hash = (hash ^ (unsigned char)*c) * prime;
    return (cache_key){{(uint64_t)(hash >> 64), (uint64_t)hash}};
}

static void name_file(cache_key key, char name[NAME_SIZE])
{
    snprintf(name, NAME_SIZE, "%016" PRIx64 "%016" PRIx64 "%s", key.words[0], key.words[1], ending);
}

/* Also true of a file still being written, or left by a writer that died. */
static bool is_cache_file(const char *name)
{
    return strspn(name, "0123456789abcdef") == KEY_DIGITS &&
           strncmp(name + KEY_DIGITS, ending, sizeof ending - 1) == 0;
}

static bool find_folder(char path[PATH_MAX])
{
    const char *own = secure_getenv("PLAIT_CACHE_DIR"), *xdg = secure_getenv("XDG_CACHE_HOME");
    const char *home = secure_getenv("HOME");
    int length = PATH_MAX;
    if (own && own[0])
        length = snprintf(path, PATH_MAX, "%s", own);
    else if (xdg && xdg[0] == '/')
        length = snprintf(path, PATH_MAX, "%s/plait", xdg);
    else if (home && home[0] == '/')
        length = snprintf(path, PATH_MAX, "%s/.cache/plait", home);
    return length < PATH_MAX;
}

/* Under sudo, HOME may be another user's, who would be locked out of any folder that root made there. */
static void make_folders(char *path)
{
    const char *named = secure_getenv("PLAIT_CACHE_DIR");
    const bool is_wary = geteuid() == 0 && !(named && named[0]);
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        struct stat s;
        *slash = '\0';
        mkdir(path, S_IRWXU);
        const bool intrudes = is_wary && stat(path, &s) == 0 && s.st_uid != 0;
        *slash = '/';
        if (intrudes)
            return;
    }
    mkdir(path, S_IRWXU);
}

/* Root may have filled the cache, as when building an image. */
static bool is_trusted(const struct stat *s)
{
    return (s->st_uid == geteuid() || s->st_uid == 0) && !(s->st_mode & S_IWOTH) &&
           (!(s->st_mode & S_IWGRP) || s->st_gid == getegid());
}

/* A descriptor, or -1. */
static int open_folder(bool create)
{
    char path[PATH_MAX];
    if (!find_folder(path))
        return -1;
    if (create)
        make_folders(path);
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat s;
    if (folder < 0 || (fstat(folder, &s) == 0 && is_trusted(&s)))
        return folder;
    trace("the cache %s is not used, since other users can write to it", path);
    close(folder);
    return -1;
}

static uint64_t checksum_of(binary b)
{
    return crc32_z(0, b.data, b.size);
}

static bool read_file(int file, cache_key key, binary *b)
{
    struct stat s;
    header h;
    if (fstat(file, &s) != 0 || !S_ISREG(s.st_mode) || !is_trusted(&s) || (s.st_mode & S_IWGRP) ||
        read(file, &h, sizeof h) != sizeof h || memcmp(&h.key, &key, sizeof key) != 0 || h.size == 0 ||
        h.size > CACHE_LIMIT_BYTES || h.size != (uint64_t)s.st_size - sizeof h)
        return false;
    const binary found = {malloc(h.size), h.size};
    if (!found.data || read(file, found.data, found.size) != (ssize_t)found.size ||
        checksum_of(found) != h.checksum) {
        free(found.data);
        return false;
    }
    futimens(file, NULL); /* It was used now. */
    *b = found;
    return true;
}

bool cache_read(cache_key key, binary *b)
{
    const int folder = open_folder(false);
    if (folder < 0)
        return false;
    char name[NAME_SIZE];
    name_file(key, name);
    const int file = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    close(folder);
    if (file < 0)
        return false;
    const bool found = read_file(file, key, b);
    close(file);
    return found;
}

/* Removes the cache's files last used before `cutoff`. Gives the bytes that remain, and their mean time of
 * use. */
static int64_t sweep(DIR *listing, double cutoff, double *mean_time)
{
    int64_t bytes = 0, count = 0;
    double times = 0;
    rewinddir(listing);
    for (const struct dirent *e; (e = readdir(listing));) {
        struct stat s;
        if (!is_cache_file(e->d_name) || fstatat(dirfd(listing), e->d_name, &s, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        const double used = (double)s.st_mtim.tv_sec + 1e-9 * (double)s.st_mtim.tv_nsec;
        if (used <= cutoff && unlinkat(dirfd(listing), e->d_name, 0) == 0)
            continue;
        bytes += s.st_size;
        times += used;
        count++;
    }
    *mean_time = count ? times / (double)count : 0;
    return bytes;
}

/* Drops about the older half until `needed` more bytes fit, and says whether they do. */
static bool make_room(int folder, int64_t needed)
{
    const int copy = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = copy < 0 ? NULL : fdopendir(copy);
    if (!listing) {
        if (copy >= 0)
            close(copy);
        return false;
    }
    const double rounding = 1e-3;
    double mean_time;
    int64_t bytes = sweep(listing, -1, &mean_time), before = INT64_MAX;
    while (bytes + needed > CACHE_LIMIT_BYTES && bytes < before) {
        before = bytes;
        bytes = sweep(listing, mean_time + rounding, &mean_time);
    }
    closedir(listing);
    return bytes + needed <= CACHE_LIMIT_BYTES;
}

static void write_file(int folder, cache_key key, binary b)
{
    static _Atomic unsigned serial;
    char name[NAME_SIZE], temporary[2 * NAME_SIZE];
    name_file(key, name);
    snprintf(temporary, sizeof temporary, "%s.%ld.%u", name, (long)getpid(), serial++);
    const int file = openat(folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return;
    const header h = {key, b.size, checksum_of(b)};
    const bool written =
        write(file, &h, sizeof h) == sizeof h && write(file, b.data, b.size) == (ssize_t)b.size;
    if (close(file) != 0 || !written || renameat(folder, temporary, folder, name) != 0)
        unlinkat(folder, temporary, 0);
}

void cache_write(cache_key key, binary b)
{
    const size_t bytes = sizeof(header) + b.size;
    struct rlimit limit; /* Writing past it would end the process. */
    if (bytes > CACHE_LIMIT_BYTES / 2 || (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur))
        return;
    const int folder = open_folder(true);
    if (folder < 0)
        return;
    if (make_room(folder, (int64_t)bytes))
        write_file(folder, key, b);
    close(folder);
}
