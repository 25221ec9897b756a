/* Rewrites one source file, token by token. */
#ifndef MIGRATE_REWRITE_H
#define MIGRATE_REWRITE_H

#include <stdio.h>

#include "lexer.h"

/* The numbers that users see, and that docs/cusparse.md explains. */
typedef enum diagnostic_code {
    KERNEL_LAUNCH = 1001,
    DEVICE_CODE = 1002,
    UNKNOWN_NAME = 1003,
    UNKNOWN_HEADER = 1004,
    WIDE_TEXT = 1005,
    FIRST_WARNING = 2000,
    BEHAVIOUR_CHANGES = 2001,
    PASTED_NAME = 2002,
    FILE_RENAMED = 2003
} diagnostic_code;

typedef struct source_file {
    const char *path; /* For diagnostics. */
    const char *text;
    size_t bytes;
    bool is_cuda; /* Its compiler included the runtime's header unasked. */
} source_file;

/* Whoever uses rewrite.c defines this. */
__attribute__((format(printf, 4, 5))) void diagnose(const char *path, int64_t line, diagnostic_code code,
                                                    const char *format, ...);

/* Notes which names of CUDA's look, such as cudaCheck, the program defines itself. Call it on every file
 * first. */
void learn_own_names(source_file f);
void forget_own_names(void);

/* Returns how many changes it made. Only the first line may gain a line end. */
int64_t rewrite(source_file f, FILE *out);

/* gcc does not know .cu, so x.cu becomes x.cpp, or x.cu.cpp if that is taken. Given the path of a .cu file,
 * this is how many bytes at its end give way to ".cpp". */
size_t replaced_suffix(const char *path);

#endif
