/* Geometric means over the rows of each race, variant, type and index width. */
#include <string.h>

#include "harness.h"

typedef struct mean {
    double logs;
    int count;
} mean;

static void include(mean *m, double value)
{
    if (value > 0 && isfinite(value)) {
        m->logs += log(value);
        m->count++;
    }
}

static double value_of(mean m)
{
    return m.count ? exp(m.logs / m.count) : 0;
}

typedef struct summary {
    char name[LINE_NAME];
    mean by_size[SIZE_CLASSES], all, over_floor, analysis_calls, analysis_ratio;
    double most_calls;
    const line *worst;
    int rows, failures;
} summary;

static bool are_alike(const line *a, const line *b)
{
    return a->row.race == b->row.race && a->row.type == b->row.type && a->row.wide == b->row.wide &&
           !strcmp(a->own.variant, b->own.variant) && !strcmp(a->own.asked, b->own.asked);
}

/* False unless line `first` is the first of its kind. */
static bool summarise(const harness *h, int first, summary *s)
{
    *s = (summary){0};
    name_line(&h->lines[first], s->name, sizeof s->name);
    for (int i = 0; i < h->line_count; i++) {
        const line *l = &h->lines[i];
        if (!are_alike(l, &h->lines[first]))
            continue;
        if (i < first)
            return false;
        s->rows++;
        s->failures += l->own.outcome != RIGHT;
        if (l->own.outcome != RIGHT)
            continue;
        const double calls = l->own.analysis_seconds / l->own.seconds;
        include(&s->all, ratio_of(l));
        include(&s->by_size[l->row.size], ratio_of(l));
        include(&s->over_floor, l->own.seconds / l->row.floor);
        include(&s->analysis_calls, calls);
        include(&s->analysis_ratio, l->peer.analysis_seconds / l->own.analysis_seconds);
        s->most_calls = fmax(s->most_calls, calls);
        if (ratio_of(l) > 0 && (!s->worst || ratio_of(l) < ratio_of(s->worst)))
            s->worst = l;
    }
    return true;
}

static void print_cell(FILE *out, int digits, double value)
{
    if (value > 0)
        fprintf(out, " %6.*f |", digits, value);
    else
        fprintf(out, " %6s |", "-");
}

void print_summary(const harness *h, FILE *markdown)
{
    summary s;
    fprintf(markdown,
            "\n| %-32s |  small | middle |  large |   mean | over floor | analysis, calls | most calls | "
            "analysis ratio | worst row |\n",
            "race");
    fputs("|---|--:|--:|--:|--:|--:|--:|--:|--:|---|\n", markdown);
    for (int i = 0; i < h->line_count; i++) {
        if (!summarise(h, i, &s))
            continue;
        fprintf(markdown, "| %-32s |", s.name);
        for (size_class size = SMALL; size < SIZE_CLASSES; size++)
            print_cell(markdown, 2, value_of(s.by_size[size]));
        print_cell(markdown, 2, value_of(s.all));
        print_cell(markdown, 2, value_of(s.over_floor));
        print_cell(markdown, 1, value_of(s.analysis_calls));
        print_cell(markdown, 1, s.most_calls);
        print_cell(markdown, 2, value_of(s.analysis_ratio));
        if (s.worst)
            fprintf(markdown, " %.2f: %s, %s", ratio_of(s.worst), s.worst->row.label,
                    size_name(s.worst->row.size));
        if (s.failures)
            fprintf(markdown, " **%d of %d rows wrong or failed**", s.failures, s.rows);
        fputs(" |\n", markdown);
    }
}

void print_json_summary(const harness *h)
{
    summary s;
    for (int i = 0; i < h->line_count; i++) {
        if (!summarise(h, i, &s))
            continue;
        fputs(i ? ",\n{" : "\n{", stdout);
        print_json_string("name", s.name);
        for (size_class size = SMALL; size < SIZE_CLASSES; size++)
            print_json_number(size_name(size), value_of(s.by_size[size]), ", ");
        print_json_number("mean", value_of(s.all), ", ");
        print_json_number("over_floor", value_of(s.over_floor), ", ");
        print_json_number("analysis_calls", value_of(s.analysis_calls), ", ");
        print_json_number("most_analysis_calls", s.most_calls, ", ");
        print_json_number("analysis_ratio", value_of(s.analysis_ratio), ", ");
        print_json_number("worst", s.worst ? ratio_of(s.worst) : 0, ", ");
        print_json_string("worst_row", s.worst ? s.worst->row.label : "");
        print_json_string("worst_size", s.worst ? size_name(s.worst->row.size) : "");
        printf("\"rows\": %d, \"failures\": %d}", s.rows, s.failures);
    }
}
