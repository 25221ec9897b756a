/* The command line. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"

void print_usage(void)
{
    puts(
        "usage: plait bench [FILE...] [options]\n"
        "Races Plait against the MKL, OpenBLAS, cuSPARSE and cuBLAS that it finds, and checks every result.\n"
        "FILEs are Matrix Market files; with none it generates matrices. A LIST is shell patterns with "
        "commas.\n\n"
        "  --device SPEC    cpu, cuda:0, hip, opencl:1 or auto (the default)\n"
        "  --list           name the races and families\n"
        "  --race LIST      such as 'spmv*,dot', or all; the default is the headline races\n"
        "  --family LIST    such as 'mesh*,circuit'; with FILEs, none unless named.\n"
        "                   With neither list, only three families are made at the large size\n"
        "  --row LIST       only rows whose own label matches\n"
        "  --size LIST      small, middle, large (the default is all three), or entries such as 5e6\n"
        "  --type LETTERS   any of s, d, c, z; the default is d\n"
        "  --index LIST     32 (the default), 64\n"
        "  --peers LIST     mkl, openblas, cusparse, cublas, cuda, or none; the default is all\n"
        "  --method NAMES   prefer these methods; auto is Plait's choice and all is each alternative.\n"
        "                   Repeat it to see several side by side\n"
        "  --budget S       seconds of timing for each contestant in each row\n"
        "  --seed N         for matrices and values\n"
        "  --file-values    use a file's own values, not random ones, in products\n"
        "  --drop-in        also run MKL's and cuSPARSE's turns on Plait's drop-ins for them\n"
        "  --brief          leave out the line that lists every peer's time\n"
        "  --json           print JSON\n"
        "  --markdown FILE  also write the summary there");
}

/* Copies the next item of a list with commas; false at the end. */
static bool next_item(const char **list, char *item, size_t capacity)
{
    const size_t length = strcspn(*list, ",");
    if (!**list)
        return false;
    snprintf(item, capacity, "%.*s", (int)length, *list);
    *list += length + ((*list)[length] == ',');
    return true;
}

bool matches(const char *patterns, const char *name)
{
    for (char item[128]; next_item(&patterns, item, sizeof item);)
        if (!strcmp(item, "all") || fnmatch(item, name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

const char *size_name(size_class size)
{
    return size == SMALL ? "small" : size == MIDDLE ? "middle" : "large";
}

static const char type_letters[] = "sdcz";

char type_letter(plait_type type)
{
    return type_letters[type - PLAIT_FLOAT];
}

static bool parse_number(const char *text, double least, double most, double *value)
{
    char *end;
    *value = strtod(text, &end);
    return end != text && !*end && *value >= least && *value <= most;
}

static bool parse_sizes(options *o, const char *list)
{
    o->size_count = 0;
    for (char item[32]; next_item(&list, item, sizeof item); o->size_count++) {
        size_class size = SMALL;
        while (size < SIZE_CLASSES && strcmp(item, size_name(size)) != 0)
            size++;
        if (o->size_count == MAX_CHOICES)
            return false;
        o->sizes[o->size_count] = size;
        if (size == SIZE_CLASSES && !parse_number(item, 100, 8e9, &o->sizes[o->size_count]))
            return false;
    }
    return o->size_count > 0;
}

static bool parse_types(options *o, const char *letters)
{
    o->type_count = 0;
    for (plait_type type = PLAIT_FLOAT; type <= PLAIT_COMPLEX_DOUBLE; type++)
        if (strchr(letters, type_letter(type)))
            o->types[o->type_count++] = type;
    return o->type_count > 0 && !letters[strspn(letters, "sdcz,")];
}

static bool parse_widths(options *o, const char *list)
{
    o->widths[0] = o->widths[1] = false;
    for (char item[8]; next_item(&list, item, sizeof item);) {
        if (strcmp(item, "32") != 0 && strcmp(item, "64") != 0)
            return false;
        o->widths[item[0] == '6'] = true;
    }
    return o->widths[0] || o->widths[1];
}

static bool parse_peers(options *o, const char *list)
{
    o->peers = list;
    for (char item[32]; next_item(&list, item, sizeof item);) {
        bool known = !strcmp(item, "none");
        for (peer who = 0; who < PEER_COUNT; who++)
            known |= matches(item, peer_name(who));
        if (!known)
            return false;
    }
    return true;
}

static bool parse_method(options *o, const char *names)
{
    if (o->method_count == MAX_METHODS / 2)
        return false;
    o->methods[o->method_count++] = names;
    return true;
}

static bool parse_budget(options *o, const char *text)
{
    return parse_number(text, 1e-6, 3600, &o->budget);
}

static bool parse_seed(options *o, const char *text)
{
    char *end;
    o->seed = strtoull(text, &end, 10);
    return end != text && !*end;
}

/* Reads argv[*at] and any value, which follows it or an equals sign. */
static bool parse_option(options *o, int argc, char **argv, int *at)
{
    const struct {
        const char *name;
        bool *flag;
        const char **text;
        bool (*parse)(options *, const char *);
    } table[] = {
        {"--json", .flag = &o->json},
        {"--brief", .flag = &o->brief},
        {"--drop-in", .flag = &o->drop_in},
        {"--list", .flag = &o->list},
        {"--file-values", .flag = &o->file_values},
        {"--help", .flag = &o->help},
        {"-h", .flag = &o->help},
        {"--device", .text = &o->device},
        {"--race", .text = &o->races},
        {"--family", .text = &o->families},
        {"--row", .text = &o->rows},
        {"--markdown", .text = &o->markdown},
        {"--size", .parse = parse_sizes},
        {"--type", .parse = parse_types},
        {"--index", .parse = parse_widths},
        {"--peers", .parse = parse_peers},
        {"--method", .parse = parse_method},
        {"--budget", .parse = parse_budget},
        {"--seed", .parse = parse_seed},
    };
    const char *word = argv[*at];
    const size_t length = strcspn(word, "=");
    for (int i = 0; i < COUNT_OF(table); i++) {
        if (strncmp(word, table[i].name, length) != 0 || table[i].name[length] ||
            (table[i].flag && word[length]))
            continue;
        if (table[i].flag)
            return *table[i].flag = true;
        const char *value = word[length] ? word + length + 1 : ++*at < argc ? argv[*at] : NULL;
        if (value && table[i].text)
            *table[i].text = value;
        if (value && (table[i].text || table[i].parse(o, value)))
            return true;
        if (value)
            fprintf(stderr, "plait bench: %s cannot be '%s'; see --help\n", table[i].name, value);
        else
            fprintf(stderr, "plait bench: %s needs a value\n", word);
        return false;
    }
    fprintf(stderr, "plait bench: unknown option %s; see --help\n", word);
    return false;
}

bool parse_options(options *o, int argc, char **argv)
{
    *o = (options){.types = {PLAIT_DOUBLE},
                   .type_count = 1,
                   .widths = {true, false},
                   .sizes = {SMALL, MIDDLE, LARGE},
                   .size_count = SIZE_CLASSES,
                   .seed = 1,
                   .files = calloc(argc, sizeof *o->files)};
    if (!o->files)
        return false;
    for (int at = 1; at < argc; at++) {
        if (argv[at][0] != '-')
            o->files[o->file_count++] = argv[at];
        else if (!parse_option(o, argc, argv, &at))
            return false;
    }
    return true;
}
