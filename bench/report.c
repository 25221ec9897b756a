/* Prints each row as it ends, as text or JSON. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"
#include "text.h"

void print_json_string(const char *key, const char *value)
{
    printf("\"%s\": ", key);
    print_json_text(stdout, value);
    fputs(", ", stdout);
}

void print_json_number(const char *key, double value, const char *after)
{
    if (value > 0 && isfinite(value))
        printf("\"%s\": %.6g%s", key, value, after);
    else
        printf("\"%s\": null%s", key, after);
}

typedef struct text {
    char s[24];
} text;

/* Three digits and a unit; `units` go up in thousands. */
static text in_units(double value, const char *const *units, int count)
{
    text t = {"-"};
    int unit = 0;
    for (; value >= 999.5 && unit + 1 < count; unit++)
        value /= 1000;
    if (value > 0 && isfinite(value))
        snprintf(t.s, sizeof t.s, "%.*f%s", (value < 9.995) + (value < 99.95), value, units[unit]);
    return t;
}

static text as_time(double seconds)
{
    return in_units(seconds * 1e9, (const char *[]){"ns", "us", "ms", "s"}, 4);
}

static text as_count(double count)
{
    return in_units(count, (const char *[]){"", "k", "M", "G"}, 4);
}

static text as_bytes(int64_t bytes)
{
    return in_units((double)bytes, (const char *[]){"B", "kB", "MB", "GB"}, 4);
}

static const char *outcome_name(outcome o)
{
    return o == RIGHT ? "right" : o == WRONG ? "wrong" : "failed";
}

#define COLUMNS "%-30s %-22s %-6s %7s %8s %8s %6s %8s %8s %7s  %s"

void report_start(harness *h)
{
    const plait_device_info *d = plait_queue_device(h->b.q);
    if (h->b.on_cpu && thread_count() > 1 && omp_get_proc_bind() == omp_proc_bind_false)
        fputs("plait bench: set OMP_PROC_BIND=true for steadier times\n", stderr);
    if (h->options.json) {
        putchar('{');
        print_json_string("version", plait_version());
        print_json_string("device", d->name);
        print_json_string("model", d->model);
        print_json_string("detail", d->detail);
        printf("\"units\": %d, \"seed\": %" PRIu64 ",\n\"rows\": [", d->units, h->options.seed);
    } else {
        printf("Plait %s on %s: %s, %s, %d units. A ratio is the best peer's time over Plait's; analysis "
               "counts calls.\n",
               plait_version(), d->name, d->model, d->detail, d->units);
        printf(COLUMNS "\n", "race", "row", "size", "entries", "Plait", "peer", "ratio", "floor", "analysis",
               "extra", "method");
    }
    fflush(stdout);
}

static result best_peer(const row *r, const result *own)
{
    result best = {0};
    for (int i = 0; i < r->turn_count; i++) {
        const result *t = &r->turns[i];
        const bool counts = *own->against ? !strcmp(own->against, t->variant) : !t->aside;
        if (t->is_peer && t->outcome == RIGHT && counts &&
            (best.outcome != RIGHT || t->seconds < best.seconds))
            best = *t;
    }
    return best;
}

void name_line(const line *l, char *name, size_t capacity)
{
    const result *own = &l->own;
    char suffix[8] = "";
    if (l->row.type != PLAIT_DOUBLE || l->row.wide)
        snprintf(suffix, sizeof suffix, " (%c%s)", type_letter(l->row.type), l->row.wide ? "64" : "");
    snprintf(name, capacity, "%s%s%s%s%s%s", l->row.race->name, *own->variant ? " " : "", own->variant,
             *own->asked ? " =" : "", own->asked, suffix);
}

static void print_line(const line *l)
{
    const result *own = &l->own;
    char name[LINE_NAME];
    text ratio = {"-"};
    name_line(l, name, sizeof name);
    if (ratio_of(l) > 0)
        snprintf(ratio.s, sizeof ratio.s, "%.2f", ratio_of(l));
    printf(COLUMNS, name, l->row.label, size_name(l->row.size), as_count((double)l->row.entries).s,
           own->outcome == RIGHT   ? as_time(own->seconds).s
           : own->outcome == WRONG ? "WRONG"
                                   : "FAILED",
           as_time(l->peer.seconds).s, ratio.s, as_time(l->row.floor).s,
           as_count(own->analysis_seconds / own->seconds).s, as_bytes(own->extra_bytes).s,
           own->outcome == FAILED ? own->note : own->method);
    putchar('\n');
}

static void print_peers(const row *r)
{
    int printed = 0;
    for (int i = 0; i < r->turn_count; i++) {
        const result *t = &r->turns[i];
        if (!t->is_peer)
            continue;
        printf("%s%s%s%s %s", printed++ ? "; " : "    ", t->library, *t->variant ? " " : "", t->variant,
               t->outcome == RIGHT ? as_time(t->seconds).s : outcome_name(t->outcome));
        if (t->outcome == FAILED)
            printf(" (%s)", t->note);
        else if (t->analysis_seconds > 0)
            printf(" after %s", as_time(t->analysis_seconds).s);
        if (t->extra_bytes >= 100000)
            printf(" +%s", as_bytes(t->extra_bytes).s);
    }
    if (printed)
        putchar('\n');
}

static void print_json_row(const row *r, bool first)
{
    fputs(first ? "\n{" : ",\n{", stdout);
    print_json_string("race", r->race->name);
    print_json_string("row", r->label);
    print_json_string("size", size_name(r->size));
    printf("\"type\": \"%c\", \"index_bits\": %d, \"entries\": %" PRId64 ", ", type_letter(r->type),
           r->wide ? 64 : 32, r->entries);
    print_json_number("floor_seconds", r->floor, ", \"turns\": [");
    for (int i = 0; i < r->turn_count; i++) {
        const result *t = &r->turns[i];
        fputs(i ? ",\n  {" : "\n  {", stdout);
        print_json_string("library", t->library);
        print_json_string("variant", t->variant);
        print_json_string("outcome", outcome_name(t->outcome));
        print_json_string("note", t->note);
        if (!t->is_peer) {
            print_json_string("preferred", t->asked);
            print_json_string("method", t->method);
            print_json_number("ratio", best_peer(r, t).seconds / t->seconds, ", ");
        }
        print_json_number("seconds", t->seconds, ", ");
        print_json_number("analysis_seconds", t->analysis_seconds, ", ");
        printf("\"extra_bytes\": %" PRId64 "}", t->extra_bytes);
    }
    fputs("]}", stdout);
}

static void keep_line(harness *h, const line *l)
{
    line *lines = realloc(h->lines, (h->line_count + 1) * sizeof *lines);
    if (lines) {
        h->lines = lines;
        h->lines[h->line_count++] = *l;
    } else {
        fputs("plait bench: no memory to keep a row for the summary\n", stderr);
        h->failed = true;
    }
}

void report_row(harness *h)
{
    const row *r = &h->row;
    for (int i = 0; i < r->turn_count; i++) {
        if (r->turns[i].is_peer)
            continue;
        const line l = {*r, r->turns[i], best_peer(r, &r->turns[i])};
        h->failed |= l.own.outcome != RIGHT;
        keep_line(h, &l);
        if (!h->options.json)
            print_line(&l);
    }
    if (h->options.json)
        print_json_row(r, h->rows_reported == 0);
    else if (!h->options.brief)
        print_peers(r);
    h->rows_reported++;
    fflush(stdout);
}

static bool write_markdown(const harness *h, const char *path)
{
    const plait_device_info *d = plait_queue_device(h->b.q);
    FILE *file = fopen(path, "w");
    if (file) {
        fprintf(file, "Plait %s on %s (%s, %d units), seed %" PRIu64 ".\n", plait_version(), d->model,
                d->detail, d->units, h->options.seed);
        print_summary(h, file);
        const bool written = !ferror(file);
        if (fclose(file) == 0 && written)
            return true;
    }
    fprintf(stderr, "plait bench: cannot write %s: %s\n", path, strerror(errno));
    return false;
}

bool report_end(harness *h)
{
    if (h->options.json) {
        fputs("],\n\"summary\": [", stdout);
        print_json_summary(h);
        printf("],\n\"ok\": %s}\n", h->failed ? "false" : "true");
    } else {
        print_summary(h, stdout);
    }
    if (h->rows_reported == 0 && !h->failed)
        fputs("plait bench: the choices left no row to run\n", stderr);
    const bool saved = !h->options.markdown || write_markdown(h, h->options.markdown);
    return fflush(stdout) == 0 && saved && h->rows_reported > 0;
}
