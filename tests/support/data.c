#include "support/data.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef DATA_FOLDER
#define DATA_FOLDER "."
#endif

enum { MAX_PATH = 4096, MAX_INDEX_BYTES = 1 << 16 };

static const char *path_in(const char *folder, const char *name)
{
    const char *root = getenv("PLAIT_TEST_DATA");
    char *path = host_array(MAX_PATH, 1);
    snprintf(path, MAX_PATH, "%s/%s/%s", root ? root : DATA_FOLDER, folder, name);
    return path;
}

data_index read_index(const char *folder)
{
    data_index index = {.folder = folder, .files = -1, .cells = host_array(MAX_INDEX_BYTES, sizeof(char *))};
    char *text = host_array(MAX_INDEX_BYTES, 1);
    FILE *file = fopen(path_in(folder, "INDEX.tsv"), "r");
    if (!file) {
        print_message("%s is absent\n", path_in(folder, "INDEX.tsv"));
        skip();
        return index;
    }
    const size_t bytes = fread(text, 1, MAX_INDEX_BYTES - 1, file);
    fclose(file);
    assert_true(bytes > 0 && bytes < MAX_INDEX_BYTES - 1);
    int cells = 0;
    for (char *line; (line = strsep(&text, "\n")) && *line; index.files++) {
        while (line)
            index.cells[cells++] = strsep(&line, "\t");
        index.columns = index.columns ? index.columns : cells;
        assert_int_equal(cells, (index.files + 2) * index.columns);
    }
    return index;
}

const char *index_cell(data_index index, int file, const char *heading)
{
    for (int c = 0; c < index.columns; c++)
        if (strcmp(index.cells[c], heading) == 0)
            return index.cells[(file + 1) * index.columns + c];
    fail_test("the index of %s has no column %s", index.folder, heading);
}

const char *index_path(data_index index, int file)
{
    return path_in(index.folder, index_cell(index, file, "file"));
}

triplets real_matrix(data_index index, int file)
{
    describe_case("%s", index_cell(index, file, "file"));
    plait_sparse *a;
    assert_ok(plait_read(queue, &a, index_path(index, file), PLAIT_NO_TYPE, NULL));
    return triplets_download(keep_matrix(a));
}
