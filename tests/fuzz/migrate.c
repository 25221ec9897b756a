/* The migrator's lexer, rewriter and diff, on any bytes. */
#include <stdarg.h>
#include <string.h>

#include "fuzz.h"
#include "tools/command.h"
#include "tools/migrate/diff.h"

static int64_t lines_in_file;

void diagnose(const char *path, int64_t line, diagnostic_code code, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    require(vsnprintf(text, sizeof text, format, arguments) > 0);
    va_end(arguments);
    require(path && code >= KERNEL_LAUNCH && line >= 1 && line <= lines_in_file);
}

void *must_alloc(int64_t count, size_t size)
{
    return calloc((size_t)count, size);
}

static int64_t count_line_ends(const char *p, const char *end)
{
    int64_t count = 0;
    for (; p < end; p++)
        count += *p == '\n' || (*p == '\r' && (p + 1 == end || p[1] != '\n'));
    return count;
}

/* Between two tokens lies nothing but white space, continuations, and what follows a comment's start. */
static void check_gap(const char *p, const char *end)
{
    while (p < end && ((unsigned char)*p <= ' ' || *p == '\\'))
        p++;
    require(p == end || (end - p >= 2 && p[0] == '/' && (p[1] == '/' || p[1] == '*')));
}

static void check_tokens_tile(source_file f)
{
    lexer l = start_lexer(f.text, f.bytes);
    const char *covered = l.at, *end = f.text + f.bytes;
    for (int64_t line = 1;;) {
        const token t = next_token(&l);
        require(t.text >= covered && t.text + t.length <= end && (t.length == 0) == (t.kind == TOKEN_END));
        check_gap(covered, t.text);
        line += count_line_ends(covered, t.text);
        require(t.line == line);
        line += count_line_ends(t.text, t.text + t.length);
        covered = t.text + t.length;
        if (t.kind == TOKEN_END)
            break;
    }
    require(covered == end);
}

/* The caller frees the result's text. */
static source_file rewritten(source_file f, int64_t *changes)
{
    source_file result = f;
    char *text;
    FILE *out = open_memstream(&text, &result.bytes);
    lines_in_file = 1 + count_line_ends(f.text, f.text + f.bytes);
    learn_own_names(f);
    *changes = rewrite(f, out);
    forget_own_names();
    require(fclose(out) == 0);
    result.text = text;
    require((*changes == 0) == (result.bytes == f.bytes && memcmp(text, f.text, f.bytes) == 0));
    return result;
}

/* Token for token the two agree, comments and spacing included, but for `changes` names and headers. */
static void check_only_names_changed(source_file before, source_file after, int64_t changes)
{
    lexer old = start_lexer(before.text, before.bytes), new = start_lexer(after.text, after.bytes);
    while (old.at < old.end || new.at < new.end) {
        const char *old_gap = old.at, *new_gap = new.at;
        const token a = next_token(&old), b = next_token(&new);
        require(a.kind == b.kind && a.line == b.line && a.text - old_gap == b.text - new_gap);
        require(memcmp(old_gap, new_gap, (size_t)(a.text - old_gap)) == 0);
        const bool same = a.length == b.length && memcmp(a.text, b.text, a.length) == 0;
        require(same || a.kind == TOKEN_NAME || a.kind == TOKEN_HEADER);
        changes -= !same;
    }
    require(changes == 0);
}

static const char *after_line(const char *p, const char *end)
{
    const char *feed = memchr(p, '\n', (size_t)(end - p));
    return feed ? feed + 1 : end;
}

static void take(const char **p, const char *end, const char *text, size_t bytes)
{
    require((size_t)(end - *p) >= bytes && memcmp(*p, text, bytes) == 0);
    *p += bytes;
}

/* Walks both files along the diff, as patch would. */
static void check_diff_applies(source_file before, source_file after)
{
    char *diff;
    size_t bytes;
    FILE *out = open_memstream(&diff, &bytes);
    print_diff(out, before, after);
    require(fclose(out) == 0);
    const char *old = before.text, *old_end = old + before.bytes, *new = after.text,
               *new_end = new + after.bytes, *end = diff + bytes;
    long line = 1;
    for (const char *p = after_line(after_line(diff, end), end), *next; p < end; p = next) {
        next = after_line(p, end);
        const size_t length = (size_t)(next - p) - 1 - (*next == '\\');
        for (; *p == '@' && line < strtol(p + strlen("@@ -"), NULL, 10);
             line++, old = after_line(old, old_end))
            take(&new, new_end, old, (size_t)(after_line(old, old_end) - old));
        if (*p == ' ' || *p == '-') {
            take(&old, old_end, p + 1, length);
            line++;
        }
        if (*p == ' ' || *p == '+')
            take(&new, new_end, p + 1, length);
    }
    take(&new, new_end, old, (size_t)(old_end - old));
    require(new == new_end);
    free(diff);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    source_file before = {"a.c", (const char *)data, size, false};
    check_tokens_tile(before);
    for (int is_cuda = 0; is_cuda < 2; is_cuda++) {
        before.is_cuda = is_cuda;
        int64_t changes, further_changes;
        const source_file once = rewritten(before, &changes), twice = rewritten(once, &further_changes);
        require(further_changes == 0);
        if (!is_cuda) /* Or else a line may be added. */
            check_only_names_changed(before, once, changes);
        if (changes > 0)
            check_diff_applies(before, once);
        free((void *)once.text);
        free((void *)twice.text);
    }
    return 0;
}
