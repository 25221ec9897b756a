#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "bench/text.h"
#include "command.h"

static bool as_json, at_start, in_item;

static void begin_field(const char *key)
{
    if (as_json) {
        printf("%s\"%s\": ", at_start ? "" : ", ", key);
    } else {
        int width = 0;
        for (; key[width]; width++)
            putchar(key[width] == '_' ? ' ' : key[width]);
        printf("%*s", 20 - width, "");
    }
    at_start = false;
}

static void end_field(void)
{
    if (!as_json)
        putchar('\n');
}

void begin_report(bool json)
{
    as_json = json;
    at_start = true;
    if (json)
        putchar('{');
}

void report_text(const char *key, const char *text)
{
    begin_field(key);
    if (as_json)
        print_json_text(stdout, text);
    else
        print_plain_text(stdout, text);
    end_field();
}

void report_count(const char *key, int64_t count)
{
    begin_field(key);
    printf("%" PRId64, count);
    end_field();
}

void report_flag(const char *key, bool flag)
{
    begin_field(key);
    fputs(as_json ? (flag ? "true" : "false") : (flag ? "yes" : "no"), stdout);
    end_field();
}

void report_number(const char *key, double number, int digits)
{
    if (!isfinite(number)) {
        report_text(key, isnan(number) ? "nan" : number > 0 ? "inf" : "-inf");
        return;
    }
    begin_field(key);
    printf("%.*g", as_json ? 17 : digits, number);
    end_field();
}

void report_list(const char *key)
{
    if (as_json) {
        begin_field(key);
        putchar('[');
    }
    in_item = false;
}

void report_item(void)
{
    fputs(!as_json ? "\n" : in_item ? "}, {" : "{", stdout);
    in_item = at_start = true;
}

void end_list(void)
{
    if (as_json)
        fputs(in_item ? "}]" : "]", stdout);
    at_start = false;
}

void end_report(void)
{
    if (as_json)
        puts("}");
}
