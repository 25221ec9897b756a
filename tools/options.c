#include <errno.h>
#include <getopt.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command.h"

enum { MAX_OPTIONS = 16, FIRST_RULE = 256 /* getopt's code for it: past every short option. */ };

static void print_help(const char *command, const char *summary, const option_rule *rules, file_rule file)
{
    static const char *const files[] = {"", " [FILE]", " FILE"};
    printf("usage: plait %s [OPTION...]%s\n\n%s\n\n", command, files[file], summary);
    for (const option_rule *r = rules; r->name; r++)
        printf("  --%s %-*s %s\n", r->name, 19 - (int)strlen(r->name), r->placeholder ? r->placeholder : "",
               r->help);
    exit(EXIT_SUCCESS);
}

const char *parse_arguments(int argc, char **argv, const char *summary, const option_rule *rules,
                            file_rule file)
{
    struct option options[MAX_OPTIONS + 2] = {{"help", no_argument, NULL, 'h'}};
    for (int i = 0; i < MAX_OPTIONS && rules[i].name; i++)
        options[i + 1] = (struct option){rules[i].name, rules[i].placeholder != NULL, NULL, FIRST_RULE + i};
    for (int code; (code = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (code == 'h')
            print_help(argv[0], summary, rules, file);
        if (code < FIRST_RULE)
            quit(EXIT_USAGE, "%s %s: see `plait %s --help`", argv[optind - 1],
                 code == ':' ? "needs a value" : "is not an option", argv[0]);
        *rules[code - FIRST_RULE].value = optarg ? optarg : "";
    }
    const int most = file != NO_FILE;
    if (argc - optind > most)
        quit(EXIT_USAGE, "%s takes %s, so \"%s\" is one too many", argv[0], most ? "one file" : "no file",
             argv[optind + most]);
    if (file == REQUIRED_FILE && optind == argc)
        quit(EXIT_USAGE, "%s needs a Matrix Market file", argv[0]);
    return optind < argc ? argv[optind] : NULL;
}

double number_option(const char *name, const char *text, double least, double most)
{
    char *end;
    const double number = strtod(text, &end);
    if (end == text || *end || !(number >= least && number <= most))
        quit(EXIT_USAGE, "--%s is \"%s\", not a number from %g to %g", name, text, least, most);
    return number;
}

int choice_option(const char *name, const char *text, const char *const *choices)
{
    char list[256] = "";
    for (int i = 0; choices[i]; i++) {
        if (strcmp(text, choices[i]) == 0)
            return i;
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s", i ? ", " : "", choices[i]);
    }
    quit(EXIT_USAGE, "--%s is \"%s\", not one of %s", name, text, list);
}

void check_output(const char *out, const char *input)
{
    struct stat a, b;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", out ? out : "");
    if (out && access(out, F_OK) != 0 && access(dirname(folder), W_OK) != 0)
        quit(EXIT_FAILURE, "--out %s: %s", out, strerror(errno));
    if (out && input && stat(out, &a) == 0 && stat(input, &b) == 0 && S_ISREG(a.st_mode) &&
        a.st_dev == b.st_dev && a.st_ino == b.st_ino)
        quit(EXIT_USAGE, "--out %s would replace an input", out);
}
