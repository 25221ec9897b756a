#include "tree.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "rewrite.h"
#include "tools/command.h"

static void check(bool succeeded, const char *path)
{
    if (!succeeded)
        quit(EXIT_FAILURE, "%s: %s", path, strerror(errno));
}

static char *joined(const char *first, size_t first_bytes, const char *second)
{
    char *text = must_alloc((int64_t)(first_bytes + strlen(second) + 1), 1);
    memcpy(mempcpy(text, first, first_bytes), second, strlen(second) + 1);
    return text;
}

static int compare_files(const struct stat *a, const struct stat *b)
{
    return a->st_dev != b->st_dev ? (a->st_dev < b->st_dev ? -1 : 1)
                                  : (a->st_ino > b->st_ino) - (a->st_ino < b->st_ino);
}

static char *target_of(const entry *e)
{
    const char *suffix = strrchr(e->relative, '.');
    if (!suffix || strcmp(suffix, ".cu") != 0 || !S_ISREG(e->about.st_mode))
        return joined(e->relative, strlen(e->relative), "");
    return joined(e->relative, strlen(e->relative) - replaced_suffix(e->path), ".cpp");
}

static void add_entry(tree *t, const FTSENT *found, size_t root_bytes)
{
    if (t->count == t->capacity) {
        t->capacity = 2 * t->capacity + 16;
        t->entries = realloc(t->entries, t->capacity * sizeof *t->entries);
        if (!t->entries)
            quit(EXIT_FAILURE, "out of memory");
    }
    entry *e = &t->entries[t->count++];
    *e = (entry){.path = joined(found->fts_path, strlen(found->fts_path), ""), .about = *found->fts_statp};
    const char *slash = strrchr(e->path, '/');
    e->relative = found->fts_level > 0 ? e->path + root_bytes + strspn(e->path + root_bytes, "/")
                  : slash              ? slash + 1
                                       : e->path;
    e->target = target_of(e);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

tree list_tree(const char *source, const char *out)
{
    tree t = {0};
    struct stat output;
    const bool has_output = out && stat(out, &output) == 0;
    FTS *walk =
        fts_open((char *const[]){(char *)source, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
    check(walk, source);
    for (FTSENT *found; (found = fts_read(walk));) {
        errno = found->fts_errno;
        check(found->fts_info != FTS_NS && found->fts_info != FTS_DNR && found->fts_info != FTS_ERR,
              found->fts_path);
        if (found->fts_level > 0 && (strcmp(found->fts_name, ".git") == 0 ||
                                     (has_output && !compare_files(found->fts_statp, &output))))
            fts_set(walk, found, FTS_SKIP);
        else if (found->fts_info == FTS_F || found->fts_info == FTS_SL || found->fts_info == FTS_SLNONE)
            add_entry(&t, found, strlen(source));
        else if (found->fts_level == 0 && found->fts_info == FTS_DEFAULT)
            quit(EXIT_FAILURE, "%s is a pipe or a device, but migrate takes a file or a folder", source);
    }
    fts_close(walk);
    return t;
}

void free_tree(tree *t)
{
    for (size_t i = 0; i < t->count; i++) {
        free(t->entries[i].path);
        free(t->entries[i].target);
    }
    free(t->entries);
}

/* Opens, and makes, each folder of `path` before its last slash. */
static int descend(int start, const char *path, int flags)
{
    char *copy = joined(path, strlen(path), "");
    int folder = openat(start, *path == '/' ? "/" : ".", O_PATH | O_DIRECTORY);
    for (char *name = copy, *slash; (slash = strchr(name, '/')); name = slash + 1) {
        *slash = '\0';
        if (!*name)
            continue;
        check(mkdirat(folder, name, 0777) == 0 || errno == EEXIST, path);
        const int inner = openat(folder, name, O_PATH | O_DIRECTORY | flags);
        check(inner >= 0, path);
        close(folder);
        folder = inner;
    }
    free(copy);
    return folder;
}

static int by_identity(const void *a, const void *b)
{
    return compare_files(a, b);
}

int open_output(const tree *t, const char *out)
{
    char *as_folder = joined(out, strlen(out), "/");
    const int folder = descend(AT_FDCWD, as_folder, 0);
    free(as_folder);
    struct stat *inputs = must_alloc((int64_t)t->count, sizeof *inputs), old;
    for (size_t i = 0; i < t->count; i++)
        inputs[i] = t->entries[i].about;
    qsort(inputs, t->count, sizeof *inputs, by_identity);
    for (size_t i = 0; i < t->count; i++) {
        const char *const names[] = {t->entries[i].target, t->entries[i].relative};
        for (int k = 0; k < 2; k++)
            if (fstatat(folder, names[k], &old, 0) == 0 &&
                bsearch(&old, inputs, t->count, sizeof old, by_identity))
                quit(EXIT_USAGE, "%s in %s is an input: choose another folder for --out", names[k], out);
    }
    free(inputs);
    return folder;
}

char *read_entry(const entry *e)
{
    const size_t bytes = (size_t)e->about.st_size;
    char *text = must_alloc(e->about.st_size + 1, 1);
    FILE *file = fopen(e->path, "rb");
    check(file && fread(text, 1, bytes, file) == bytes && fclose(file) == 0, e->path);
    return text;
}

static bool write_file(int folder, const char *name, const entry *e, const char *text, size_t bytes)
{
    const int from = text ? -1 : open(e->path, O_RDONLY);
    check(text || from >= 0, e->path);
    const int to = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL, (e->about.st_mode & 0777) | S_IWUSR);
    ssize_t done = to < 0 ? -1 : 1;
    for (size_t at = 0; done > 0 && (!text || at < bytes); at += (size_t)done)
        done = text ? write(to, text + at, bytes - at) : sendfile(to, from, NULL, INT_MAX / 2);
    if (from >= 0)
        close(from);
    return to >= 0 && close(to) == 0 && done >= 0;
}

static bool write_link(int folder, const char *name, const entry *e)
{
    char destination[PATH_MAX] = {0};
    return readlink(e->path, destination, sizeof destination - 1) >= 0 &&
           symlinkat(destination, folder, name) == 0;
}

void write_entry(int folder, const entry *e, const char *text, size_t bytes)
{
    const int parent = descend(folder, e->target, O_NOFOLLOW);
    const char *slash = strrchr(e->target, '/');
    char temporary[32];
    snprintf(temporary, sizeof temporary, ".plait-%d", (int)getpid());
    unlinkat(parent, temporary, 0); /* In a container, a run that was killed had the same number. */
    const bool written = S_ISLNK(e->about.st_mode) ? write_link(parent, temporary, e)
                                                   : write_file(parent, temporary, e, text, bytes);
    if (!written || renameat(parent, temporary, parent, slash ? slash + 1 : e->target) != 0) {
        const int cause = errno;
        unlinkat(parent, temporary, 0);
        quit(EXIT_FAILURE, "%s: %s", e->target, strerror(cause));
    }
    close(parent);
}
