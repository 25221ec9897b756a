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

#endif
