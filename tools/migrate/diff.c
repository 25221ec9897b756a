/* Rewriting keeps lines where they are, apart from one that it may add at the top, so nothing has to be
 * matched. */
#include "diff.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/command.h"

enum { CONTEXT = 3 };

typedef struct lines {
    const char **starts; /* And one more, at the end. */
    int64_t count;
} lines;

static lines split(source_file f)
{
    lines l = {0};
    for (size_t i = 0; i < f.bytes; i++)
        l.count += f.text[i] == '\n' || i + 1 == f.bytes;
    l.starts = must_alloc(l.count + 1, sizeof *l.starts);
    l.starts[0] = f.text;
    for (size_t i = 0, next = 1; i < f.bytes; i++)
        if (f.text[i] == '\n' || i + 1 == f.bytes)
            l.starts[next++] = f.text + i + 1;
    return l;
}

static size_t length_of(lines l, int64_t i)
{
    return (size_t)(l.starts[i + 1] - l.starts[i]);
}

static void print_line(FILE *out, char mark, lines l, int64_t i)
{
    fputc(mark, out);
    fwrite(l.starts[i], 1, length_of(l, i), out);
    if (l.starts[i + 1][-1] != '\n')
        fputs("\n\\ No newline at end of file\n", out);
}

/* Whether old line i is not simply the new one at its place. The first line stands for any added before it.
 */
static bool differs(lines before, lines after, int64_t i)
{
    const int64_t added = after.count - before.count;
    return (i == 0 && added) || length_of(before, i) != length_of(after, i + added) ||
           memcmp(before.starts[i], after.starts[i + added], length_of(before, i)) != 0;
}

static void print_hunk(FILE *out, lines before, lines after, int64_t begin, int64_t end)
{
    const int64_t added = after.count - before.count, within = begin == 0 ? added : 0;
    fprintf(out, "@@ -%" PRId64 ",%" PRId64 " +%" PRId64 ",%" PRId64 " @@\n", begin + 1, end - begin,
            begin + 1 + added - within, end - begin + within);
    for (int64_t i = begin; i < end; i++) {
        const bool changed = differs(before, after, i);
        print_line(out, changed ? '-' : ' ', before, i);
        for (int64_t k = i == 0 ? 0 : i + added; changed && k <= i + added; k++)
            print_line(out, '+', after, k);
    }
}

void print_diff(FILE *out, source_file before, source_file after)
{
    const lines old = split(before), new = split(after);
    fprintf(out, "--- a/%s\n+++ b/%s\n", before.path, after.path);
    for (int64_t i = 0; i < old.count; i++) {
        if (!differs(old, new, i))
            continue;
        const int64_t begin = i > CONTEXT ? i - CONTEXT : 0;
        for (int64_t k = i + 1; k < old.count && k <= i + 2 * CONTEXT; k++)
            i = differs(old, new, k) ? k : i;
        print_hunk(out, old, new, begin, i + CONTEXT < old.count ? i + CONTEXT + 1 : old.count);
    }
    free(old.starts);
    free(new.starts);
}
