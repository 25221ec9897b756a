/* The disk cache of compiled programs. */
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "support/files.h"

#undef fail /* cmocka has one too. */
#include "gpu/runtime/disk_cache.h"

enum { SIZE = 100000, PATH_SIZE = 4400 };

typedef enum mishap { NO_MISHAP, DISK_FULL, SIZE_LIMIT, KILLED } mishap;
static mishap next_mishap;

/* It takes the place of the C library's for the cache, and may stop halfway through a program. */
ssize_t own_write(int file, const void *data, size_t bytes) __asm__("write");
ssize_t own_write(int file, const void *data, size_t bytes)
{
    const bool stops = bytes == SIZE && (next_mishap == DISK_FULL || next_mishap == KILLED);
    const ssize_t done = syscall(SYS_write, file, data, stops ? bytes / 2 : bytes);
    if (stops && next_mishap == KILLED)
        raise(SIGKILL);
    return done;
}

static const char *use_folder(const char *name)
{
    const char *folder = temporary_path(name);
    setenv("PLAIT_CACHE_DIR", folder, 1);
    return folder;
}

static cache_key key_number(int n)
{
    char text[16];
    snprintf(text, sizeof text, "%d", n);
    return cache_key_of("compiler", text);
}

static const char *path_of(const char *folder, int n)
{
    char *path = host_array(PATH_SIZE, 1);
    snprintf(path, PATH_SIZE, "%s/%016" PRIx64 "%016" PRIx64 ".plait", folder, key_number(n).words[0],
             key_number(n).words[1]);
    return path;
}

static void store(int n)
{
    static unsigned char bytes[SIZE];
    memset(bytes, n, SIZE);
    cache_write(key_number(n), (binary){bytes, SIZE});
}

/* A hit with the wrong contents ends the process. */
static bool holds(int n)
{
    binary b;
    if (!cache_read(key_number(n), &b))
        return false;
    for (size_t i = 0; i < SIZE; i++)
        if (b.size != SIZE || ((unsigned char *)b.data)[i] != n)
            abort();
    free(b.data);
    return true;
}

static int mode_of(const char *path)
{
    struct stat s;
    return stat(path, &s) == 0 ? (int)(s.st_mode & 0777) : -1;
}

static int file_count(const char *folder)
{
    int count = 0;
    DIR *listing = opendir(folder);
    for (const struct dirent *e; listing && (e = readdir(listing));)
        count += e->d_name[0] != '.';
    if (listing)
        closedir(listing);
    return count;
}

DEFINE_TEST(programs_come_back_from_a_private_folder)
{
    const char *folder = use_folder("made/on/demand");
    const mode_t mask = umask(0);
    assert_false(holds(1));
    store(1);
    umask(mask);
    assert_true(holds(1));
    assert_false(holds(2));
    assert_int_equal(mode_of(folder), 0700);
    assert_int_equal(mode_of(path_of(folder, 1)), 0600);
    assert_int_not_equal(cache_key_of("ab", "c").words[1], cache_key_of("a", "bc").words[1]);
}

DEFINE_TEST(the_default_folder_follows_xdg)
{
    unsetenv("PLAIT_CACHE_DIR");
    setenv("HOME", temporary_path("home"), 1);
    setenv("XDG_CACHE_HOME", "relative/paths/do/not/count", 1);
    store(1);
    setenv("XDG_CACHE_HOME", temporary_path("xdg"), 1);
    store(2);
    assert_int_equal(mode_of(path_of(temporary_path("home/.cache/plait"), 1)), 0600);
    assert_int_equal(mode_of(path_of(temporary_path("xdg/plait"), 2)), 0600);
}

DEFINE_TEST(root_makes_nothing_in_another_users_home)
{
    const char *home = temporary_path("theirs");
    if (geteuid() != 0 || mkdir(home, 0755) != 0 || chown(home, 1, (gid_t)-1) != 0)
        skip();
    unsetenv("PLAIT_CACHE_DIR");
    unsetenv("XDG_CACHE_HOME");
    setenv("HOME", home, 1);
    store(1);
    assert_int_equal(mode_of(temporary_path("theirs/.cache")), -1);
}

DEFINE_TEST(damaged_files_miss_and_are_replaced)
{
    const char *folder = use_folder("damaged"), *path = path_of(folder, 1);
    const off_t lengths[] = {0, 10, 32, SIZE, 2 * SIZE}, places[] = {0, 16, 24, 32, SIZE};
    for (int i = 0; i < COUNT(lengths); i++) {
        store(1);
        assert_true(holds(1));
        assert_int_equal(truncate(path, lengths[i]), 0);
        assert_false(holds(1));

        store(1);
        unsigned char byte = 0;
        const int file = open(path, O_RDWR | O_CLOEXEC);
        assert_int_equal(pread(file, &byte, 1, places[i]), 1);
        byte ^= 4;
        assert_int_equal(pwrite(file, &byte, 1, places[i]), 1);
        close(file);
        assert_false(holds(1));
    }
    store(2);
    assert_int_equal(rename(path_of(folder, 2), path), 0);
    assert_false(holds(1));
    assert_int_equal(unlink(path) || mkfifo(path, 0600), 0);
    assert_false(holds(1));
}

DEFINE_TEST(what_others_can_write_is_not_trusted)
{
    const char *folder = use_folder("shared");
    store(1);
    assert_int_equal(chmod(path_of(folder, 1), 0666), 0);
    assert_false(holds(1));
    assert_int_equal(chmod(path_of(folder, 1), 0644), 0);
    assert_true(holds(1));
    assert_int_equal(chmod(folder, 0777), 0);
    assert_false(holds(1));
    store(2);
    assert_int_equal(file_count(folder), 1);
    assert_int_equal(chmod(folder, 0700), 0);
    if (chown(folder, geteuid() + 1, (gid_t)-1) == 0) /* Only root can give it away. */
        assert_false(holds(1));
}

DEFINE_TEST(a_folder_that_cannot_be_written_is_only_read)
{
    const char *folder = use_folder("read-only");
    store(1);
    assert_int_equal(chmod(folder, 0500), 0);
    store(2);
    assert_true(holds(1));
    assert_true(holds(2) == (geteuid() == 0));
    assert_int_equal(chmod(folder, 0700), 0);

    temporary_file("plain", "");
    use_folder("plain/below");
    store(1);
    assert_false(holds(1));
}

DEFINE_TEST(the_least_recently_used_go_when_it_is_full)
{
    enum { FILES = 16 };
    const char *folder = use_folder("full");
    store(0);
    const char *foreign = temporary_file("full/notes.txt", "keep");
    assert_int_equal(utimensat(AT_FDCWD, foreign, (struct timespec[]){{1, 0}, {1, 0}}, 0), 0);
    for (int n = 1; n <= FILES; n++)
        store(n);
    for (int n = 0; n <= FILES; n++) {
        const struct timespec used = {time(NULL) - 1000 * (FILES + 1 - n), 0};
        assert_int_equal(n ? truncate(path_of(folder, n), CACHE_LIMIT_BYTES / FILES) : 0, 0);
        assert_int_equal(utimensat(AT_FDCWD, path_of(folder, n), (struct timespec[]){used, used}, 0), 0);
    }
    assert_true(holds(0));
    store(99);
    assert_true(holds(99) && holds(0));
    assert_int_equal(mode_of(path_of(folder, 1)), -1);
    assert_int_equal(mode_of(path_of(folder, FILES)), 0600);
    assert_string_equal(file_contents(foreign, NULL), "keep");
}

static void store_in_a_child(int n, mishap what)
{
    int status;
    if (fork() == 0) {
        next_mishap = what;
        if (what == SIZE_LIMIT)
            setrlimit(RLIMIT_FSIZE, &(struct rlimit){16, 16});
        store(n);
        _exit(0);
    }
    assert_true(wait(&status) > 0);
    assert_int_equal(status, what == KILLED ? SIGKILL : 0);
}

DEFINE_TEST(a_writer_that_fails_or_dies_spoils_nothing)
{
    const char *folder = use_folder("mishaps");
    store(1);
    for (mishap what = DISK_FULL; what <= KILLED; what++) {
        store_in_a_child(1, what);
        store_in_a_child(2, what);
        assert_true(holds(1) && !holds(2));
        assert_int_equal(file_count(folder), what == KILLED ? 3 : 1);
    }
    /* What the dead left counts towards the limit, and being older goes first. */
    const struct timespec later = {time(NULL) + 1000, 0};
    assert_int_equal(truncate(path_of(folder, 1), CACHE_LIMIT_BYTES - 3 * SIZE / 2), 0);
    assert_int_equal(utimensat(AT_FDCWD, path_of(folder, 1), (struct timespec[]){later, later}, 0), 0);
    store(2);
    assert_true(holds(2));
    assert_int_equal(file_count(folder), 2);
}

DEFINE_TEST(many_processes_share_it)
{
    enum { PROCESSES = 8, KEYS = 3 };
    const char *folder = use_folder("busy");
    for (int p = 0; p < PROCESSES; p++)
        if (fork() == 0) {
            bool whole = true;
            for (int i = 0; i < 50; i++) {
                store((p + i) % KEYS);
                whole = whole && holds((p + i) % KEYS);
            }
            _exit(!whole);
        }
    for (int p = 0, status = 1; p < PROCESSES; p++) {
        assert_true(wait(&status) > 0);
        assert_int_equal(status, 0);
    }
    assert_int_equal(file_count(folder), KEYS);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(programs_come_back_from_a_private_folder),
        TEST(the_default_folder_follows_xdg),
        TEST(root_makes_nothing_in_another_users_home),
        TEST(damaged_files_miss_and_are_replaced),
        TEST(what_others_can_write_is_not_trusted),
        TEST(a_folder_that_cannot_be_written_is_only_read),
        TEST(the_least_recently_used_go_when_it_is_full),
        TEST(a_writer_that_fails_or_dies_spoils_nothing),
        TEST(many_processes_share_it),
    };
    return RUN_TESTS(tests, argc, argv);
}
