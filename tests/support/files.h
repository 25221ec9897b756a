/* Files and programs for tests. Files lie in a temporary folder that goes when the program exits. */
#ifndef SUPPORT_FILES_H
#define SUPPORT_FILES_H

#include "support/harness.h"

const char *temporary_path(const char *name);

/* Returns the new file's path. */
const char *temporary_file(const char *name, const char *text);
const char *temporary_bytes(const char *name, const void *bytes, size_t count);

/* The whole file, with a zero after it. `count` may be null. */
char *file_contents(const char *path, size_t *count);

typedef struct program_run {
    int status; /* 128 and more for a signal. */
    const char *out, *err;
} program_run;

/* Words of the form NAME=value that come first are its environment's; the list ends with null. */
program_run run_program(const char *const *words);

/* Runs the `plait` command, which is built beside the tests. */
#define PLAIT(...) run_program((const char *[]){command_path(), __VA_ARGS__, NULL})
const char *command_path(void);

void assert_says(const char *text, const char *words);
/* The words are on standard output after success, and on standard error otherwise. */
void assert_exits(program_run run, int status, const char *words);

#endif
