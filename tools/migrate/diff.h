#ifndef MIGRATE_DIFF_H
#define MIGRATE_DIFF_H

#include "rewrite.h"

/* A unified diff of a file and what `rewrite` made of it, under the paths that each has. */
void print_diff(FILE *out, source_file before, source_file after);

#endif
