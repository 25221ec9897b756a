/* plait migrate */
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/text.h"
#include "diff.h"
#include "rules.h"
#include "tools/command.h"
#include "tree.h"

enum { LARGEST_SOURCE = 256 << 20 };

static struct {
    bool json;
    int64_t errors, warnings, sources, changed, changes;
} run;

void diagnose(const char *path, int64_t line, diagnostic_code code, const char *format, ...)
{
    char text[1024], number[16];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *severity = code < FIRST_WARNING ? "error" : "warning";
    ++*(code < FIRST_WARNING ? &run.errors : &run.warnings);
    snprintf(number, sizeof number, "PM%d", (int)code);
    if (run.json) {
        report_item();
        report_text("file", path);
        report_count("line", line);
        report_text("severity", severity);
        report_text("code", number);
        report_text("message", text);
        return;
    }
    print_plain_text(stderr, path);
    fprintf(stderr, ":%" PRId64 ": %s %s: ", line, severity, number);
    print_plain_text(stderr, text);
    fputc('\n', stderr);
}

static bool has_suffix(const entry *e, const char *const *suffixes)
{
    const char *suffix = strrchr(e->relative, '.');
    while (suffix && *suffixes && strcasecmp(suffix, *suffixes) != 0)
        suffixes++;
    return suffix && *suffixes;
}

/* Its text is null unless it is a source file. A file that is named by itself always is. */
static source_file load(const entry *e, bool named)
{
    static const char *const cuda[] = {".cu", ".cuh", NULL};
    static const char *const others[] = {".c",   ".h",   ".cc",  ".cpp", ".cxx", ".c++", ".hh",
                                         ".hpp", ".hxx", ".inl", ".inc", ".ipp", ".tpp", NULL};
    source_file f = {e->path, NULL, (size_t)e->about.st_size, has_suffix(e, cuda)};
    if (!S_ISREG(e->about.st_mode) || !(named || f.is_cuda || has_suffix(e, others)))
        return f;
    if (f.bytes > LARGEST_SOURCE)
        quit(EXIT_FAILURE, "%s is larger than the limit of %d MiB for a source file", e->path,
             LARGEST_SOURCE >> 20);
    f.text = read_entry(e);
    return f;
}

/* With no output folder, which is -1, it prints the difference. */
static void migrate_entry(const entry *e, bool named, int folder, FILE *diff)
{
    source_file before = load(e, named), after = {.path = e->target};
    char *text = NULL;
    if (before.text) {
        FILE *out = open_memstream(&text, &after.bytes);
        const int64_t changes = out ? rewrite(before, out) : 0;
        if (!out || fclose(out) != 0)
            quit(EXIT_FAILURE, "out of memory");
        if (strcmp(e->relative, e->target) != 0)
            diagnose(e->path, 1, FILE_RENAMED,
                     "it is now %s, since gcc does not know .cu: change your build files", e->target);
        run.sources++;
        run.changed += changes > 0;
        run.changes += changes;
        before.path = e->relative;
        after.text = text;
        if (folder < 0 && changes > 0)
            print_diff(diff, before, after);
    }
    if (folder >= 0)
        write_entry(folder, e, text, after.bytes);
    free(text);
    free((void *)before.text);
}

static void summarise(const char *diff)
{
    if (!run.json) {
        fflush(stdout);
        fprintf(stderr,
                "plait migrate: %" PRId64 " changes in %" PRId64 " of %" PRId64 " source files, %" PRId64
                " errors, %" PRId64 " warnings\n",
                run.changes, run.changed, run.sources, run.errors, run.warnings);
        return;
    }
    end_list();
    report_count("sources", run.sources);
    report_count("changed", run.changed);
    report_count("changes", run.changes);
    report_count("errors", run.errors);
    report_count("warnings", run.warnings);
    if (diff)
        report_text("diff", diff);
    end_report();
}

static int migrate(const char *source, const char *out, bool dry)
{
    tree t = list_tree(source, out);
    const bool named = t.count == 1 && strcmp(t.entries[0].path, source) == 0;
    for (size_t i = 0; i < t.count; i++) {
        const source_file f = load(&t.entries[i], named);
        if (f.text)
            learn_own_names(f);
        free((void *)f.text);
    }
    const int folder = dry ? -1 : open_output(&t, out);
    char *diff_text = NULL;
    size_t diff_bytes;
    FILE *diff = run.json ? open_memstream(&diff_text, &diff_bytes) : stdout;
    if (!diff)
        quit(EXIT_FAILURE, "out of memory");
    if (run.json) {
        begin_report(true);
        report_list("diagnostics");
    }
    for (size_t i = 0; i < t.count; i++)
        migrate_entry(&t.entries[i], named, folder, diff);
    if (run.json)
        fclose(diff);
    summarise(dry ? diff_text : NULL);
    if (folder >= 0)
        close(folder);
    free(diff_text);
    forget_own_names();
    free_tree(&t);
    return run.errors > 0;
}

static int query(const char *name)
{
    const rule *r = find_rule(name, strlen(name));
    if (!r || !r->new_name)
        quit(EXIT_FAILURE, "Plait has nothing in place of %s: see `plait migrate --list`", name);
    begin_report(run.json);
    report_text("name", r->old_name);
    report_text("becomes", r->new_name);
    if (r->native)
        report_text("native", r->native);
    if (change_in_behaviour(r))
        report_text("differs", change_in_behaviour(r));
    end_report();
    return EXIT_SUCCESS;
}

int migrate_command(int argc, char **argv)
{
    const char *out = NULL, *dry = NULL, *name = NULL, *list = NULL, *json = NULL;
    const option_rule rules[] = {
        {"out", "DIR", &out, "the folder to write to"},
        {"dry-run", NULL, &dry, "print a diff, and write nothing"},
        {"query", "NAME", &name, "show what one name becomes, and the native call to prefer"},
        {"list", NULL, &list, "list every call"},
        JSON_OPTION(&json),
        {0}};
    const char *source = parse_arguments(
        argc, argv,
        "Rewrites FILE, a source file or a folder, so that it needs Plait and not CUDA. Build the result\n"
        "with `pkg-config --cflags --libs plait-cusparse`. The exit status is 1 if something is left to do.",
        rules, OPTIONAL_FILE);
    run.json = json;
    if (name)
        return query(name);
    if (list) {
        print_coverage();
        return EXIT_SUCCESS;
    }
    if (!source || (!dry && (!out || !*out)))
        quit(EXIT_USAGE, "migrate needs a file or folder, and --out DIR or --dry-run");
    return migrate(source, out, dry);
}
