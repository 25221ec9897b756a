#include "support/files.h"

#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_PATH = 4096, MAX_WORDS = 32 };

static char folder[MAX_PATH / 2];

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *walk)
{
    (void)about, (void)kind, (void)walk;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *temporary_path(const char *name)
{
    if (!folder[0]) {
        const char *root = getenv("TMPDIR");
        snprintf(folder, sizeof folder, "%s/plait-test-XXXXXX", root ? root : "/tmp");
        assert_non_null(mkdtemp(folder));
        atexit(remove_folder);
    }
    char *path = host_array(MAX_PATH, 1);
    snprintf(path, MAX_PATH, "%s/%s", folder, name);
    return path;
}

const char *temporary_bytes(const char *name, const void *bytes, size_t count)
{
    const char *path = temporary_path(name);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(bytes, 1, count, file) != count || fclose(file) != 0)
        fail_test("cannot write %s", path);
    return path;
}

const char *temporary_file(const char *name, const char *text)
{
    return temporary_bytes(name, text, strlen(text));
}

char *file_contents(const char *path, size_t *count)
{
    struct stat about;
    FILE *file = stat(path, &about) == 0 ? fopen(path, "rb") : NULL;
    if (!file)
        fail_test("cannot read %s", path);
    char *text = host_array(about.st_size + 1, 1);
    const size_t got = fread(text, 1, (size_t)about.st_size, file);
    fclose(file);
    if (count)
        *count = got;
    return text;
}

program_run run_program(const char *const *words)
{
    const char *arguments[MAX_WORDS] = {"env"}, *out = temporary_path("stdout"),
               *err = temporary_path("stderr");
    for (int i = 0; words[i]; i++) {
        assert_true(i + 2 < MAX_WORDS);
        arguments[i + 1] = words[i];
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t child;
    int status = posix_spawnp(&child, "env", &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (status != 0 || waitpid(child, &status, 0) != child)
        fail_test("cannot run %s", words[0]);
    return (program_run){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                         file_contents(out, NULL), file_contents(err, NULL)};
}

const char *command_path(void)
{
    char *path = host_array(MAX_PATH + sizeof "/plait", 1);
    char *slash = readlink("/proc/self/exe", path, MAX_PATH) > 0 ? strrchr(path, '/') : NULL;
    if (!slash)
        fail_test("cannot tell where this program is");
    memcpy(slash, "/plait", sizeof "/plait");
    return path;
}

void assert_says(const char *text, const char *words)
{
    if (!strstr(text, words))
        fail_test("\"%s\" is not in: %s", words, text);
}

void assert_exits(program_run run, int status, const char *words)
{
    if (run.status != status)
        fail_test("the exit status is %d, not %d: %s%s", run.status, status, run.out, run.err);
    assert_says(status == 0 ? run.out : run.err, words);
}
