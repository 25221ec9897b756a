/* The `plait` command. */
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/bench.h"
#include "bench/text.h"
#include "command.h"

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"info", info_command, "list the devices"},
    {"stat", stat_command, "describe a Matrix Market file"},
    {"spy", spy_command, "draw a matrix's pattern, and name the methods that would serve it"},
    {"solve", solve_command, "solve a sparse linear system"},
    {"bench", bench_command, "race Plait against the vendor libraries on this machine"},
    {"migrate", migrate_command, "rewrite a cuSPARSE program so that it needs no CUDA"},
};

enum { COMMAND_COUNT = sizeof commands / sizeof commands[0] };

void quit(int status, const char *format, ...)
{
    static char text[1 << 17]; /* The cause may follow the longest path. */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fflush(stdout);
    fputs("plait: ", stderr);
    print_plain_text(stderr, text);
    fputc('\n', stderr);
    _Exit(status);
}

void must(plait_status status)
{
    if (status != PLAIT_OK)
        quit(EXIT_FAILURE, "%s", plait_message());
}

void *must_alloc(int64_t count, size_t size)
{
    void *memory = calloc(count > 0 ? (size_t)count : 1, size);
    if (!memory)
        quit(EXIT_FAILURE, "out of memory");
    return memory;
}

static int usage(FILE *out, int status)
{
    fputs("usage: plait COMMAND [OPTION...] [FILE]\n\n", out);
    for (int i = 0; i < COMMAND_COUNT; i++)
        fprintf(out, "  %-8s %s\n", commands[i].name, commands[i].summary);
    fputs("\n`plait COMMAND --help` lists a command's options, and `plait --version` gives the version.\n",
          out);
    return status;
}

/* Moves the command's name in front of any --json and --device that were given before it. */
static void put_command_first(int argc, char **argv)
{
    int at = 1;
    while (at < argc && (strcmp(argv[at], "--json") == 0 || strncmp(argv[at], "--device", 8) == 0))
        at += strcmp(argv[at], "--device") == 0 ? 2 : 1;
    if (at < argc) {
        char *name = argv[at];
        memmove(argv + 2, argv + 1, (size_t)(at - 1) * sizeof *argv);
        argv[1] = name;
    }
}

static int run(int argc, char **argv)
{
    if (argc < 2)
        return usage(stderr, EXIT_USAGE);
    if (argc == 3 && strcmp(argv[1], "help") == 0) {
        argv[1] = argv[2];
        argv[2] = "--help";
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0)
        return usage(stdout, EXIT_SUCCESS);
    if (strcmp(argv[1], "--version") == 0)
        return printf("plait %s\n", plait_version()) < 0;
    put_command_first(argc, argv);
    for (int i = 0; i < COMMAND_COUNT; i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    quit(EXIT_USAGE, "there is no command \"%s\": see `plait --help`", argv[1]);
}

int main(int argc, char **argv)
{
    signal(SIGXFSZ, SIG_IGN); /* A write past the limit on size then fails, and is cleaned up. */
    const int status = run(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        quit(EXIT_FAILURE, "cannot write to standard output: %s", strerror(errno));
    return status;
}
