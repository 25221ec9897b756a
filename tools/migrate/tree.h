/* The files to migrate, and the folder that they go to. Every failure here quits. */
#ifndef MIGRATE_TREE_H
#define MIGRATE_TREE_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>

typedef struct entry {
    char *path;           /* As the user would type it. */
    const char *relative; /* Its end, below the source folder. */
    char *target;         /* Below the output folder. */
    struct stat about;
} entry;

typedef struct tree {
    entry *entries; /* Files and links, sorted by path. */
    size_t count, capacity;
} tree;

/* Lists `source`, a file or a folder, leaving out `out`, which may be null, and version control. */
tree list_tree(const char *source, const char *out);
void free_tree(tree *t);

/* Refuses, before anything is written, if a target is one of the inputs. Returns the opened output folder. */
int open_output(const tree *t, const char *out);

char *read_entry(const entry *e);

/* Writes the entry's target with these bytes, or as a copy if they are null. No link is followed, so nothing
 * outside the folder is touched, and an old file stays whole until the new one is. */
void write_entry(int folder, const entry *e, const char *text, size_t bytes);

#endif
