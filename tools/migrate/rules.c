#include "rules.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */
static const rule rules[] = {
#define PLAIT_ROW_TYPE(old, new, definition) {RULE_TYPE, #old, #new, NULL},
#define PLAIT_ROW_ENUM(old, new, ...) {RULE_TYPE, #old, #new, NULL}, __VA_ARGS__
#define PLAIT_ROW_CONSTANT(old, new, value) {RULE_CONSTANT, #old, #new, NULL},
#define PLAIT_ROW_CALL(old, new, native, result, parameters) {RULE_CALL, #old, #new, #native},
#define PLAIT_ROW_NAME(old, new) {RULE_NAME, #old, #new, NULL},
#define PLAIT_ROW_LACKING(old) {RULE_LACKING, #old, NULL, NULL},
#define PLAIT_ROWS_OF_RUNTIME
#include "compat/cusparse/include/plait_rules/table.h"
    {RULE_CALL, "cusparseCreate", "plait_sp_Create", "plait_queue_create"},
};
/* clang-format on */

enum { RULE_COUNT = sizeof rules / sizeof rules[0], LONGEST_NAME = 63 };

static int by_name(const void *a, const void *b)
{
    return strcmp(((const rule *)a)->old_name, ((const rule *)b)->old_name);
}

static const rule *sorted_rules(void)
{
    static rule sorted[RULE_COUNT];
    if (!sorted[0].old_name) {
        memcpy(sorted, rules, sizeof rules);
        qsort(sorted, RULE_COUNT, sizeof *sorted, by_name);
    }
    return sorted;
}

const rule *find_rule(const char *name, size_t length)
{
    char copy[LONGEST_NAME + 1] = {0};
    if (length > LONGEST_NAME)
        return NULL;
    if (length > 9 && memcmp(name, "cublas", 6) == 0 && memcmp(name + length - 3, "_v2", 3) == 0)
        length -= 3;
    memcpy(copy, name, length);
    return bsearch(&(rule){.old_name = copy}, sorted_rules(), RULE_COUNT, sizeof(rule), by_name);
}

const char *change_in_behaviour(const rule *r)
{
    static const char *const changes[][2] = {
        {"cudaStreamCreate", "all streams share one order, so their work no longer overlaps"},
        {"cudaStreamQuery", "it now waits, and never answers that work is pending"},
        {"cudaEventQuery", "it now waits, and never answers that work is pending"},
        {"cudaMallocManaged",
         "it now gives pinned host memory, which is slow on a GPU and out of OpenCL's reach"},
        {"cudaGetDeviceCount", "there is now one device, the one that PLAIT_DEVICE names"},
        {"cudaGetDeviceProperties",
         "only the name, memory and multiprocessor count describe the real device"},
        {"cudaDeviceGetAttribute", "only the multiprocessor count describes the real device"},
        {"cudaHostRegister", "the memory now stays ordinary, so copies of it wait"},
        {"cublasSetMathMode", "it is now ignored, and arithmetic keeps its full precision"},
        {"cudaMemGetInfo", "it now reports all memory as free"},
        {"cudaDeviceReset", "it now only waits, and frees nothing"},
    };
    for (size_t i = 0; i < sizeof changes / sizeof changes[0]; i++)
        if (strncmp(r->old_name, changes[i][0], strlen(changes[i][0])) == 0)
            return changes[i][1];
    return NULL;
}

/* Spells a name with "?" for its precision if all four precisions share its kind. Only S's is then kept. */
static bool spell_family(const rule *r, char name[LONGEST_NAME + 1])
{
    snprintf(name, LONGEST_NAME + 1, "%s", r->old_name);
    char *letter = name + strcspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    const char own = *letter;
    if (!own || !strchr("SDCZ", own))
        return true;
    for (const char *each = "SDCZ"; *each; each++) {
        *letter = *each;
        const rule *sibling = find_rule(name, strlen(name));
        if (!sibling || sibling->kind != r->kind) {
            *letter = own;
            return true;
        }
    }
    *letter = '?';
    return own == 'S';
}

static void print_served(const char *title, const char *prefix)
{
    printf("\n## %s\n\n| call | native call to prefer | differs once migrated |\n|---|---|---|\n", title);
    char name[LONGEST_NAME + 1];
    for (const rule *r = sorted_rules(); r < sorted_rules() + RULE_COUNT; r++)
        if (r->kind == RULE_CALL && strncmp(r->old_name, prefix, strlen(prefix)) == 0 &&
            spell_family(r, name))
            printf("| `%s` | `%s` | %s |\n", name, r->native,
                   change_in_behaviour(r) ? change_in_behaviour(r) : "");
}

void print_coverage(void)
{
    puts("# The CUDA calls that Plait serves\n\n`plait migrate --list` prints this page. `?` stands for S, "
         "D, C and Z.");
    print_served("cuSPARSE, recompiled or migrated", "cusparse");
    print_served("The runtime, migrated", "cuda");
    print_served("cuBLAS, migrated", "cublas");
    puts("\n## cuSPARSE calls that Plait lacks\n\nEach is a compile error, or an error of `plait migrate`. "
         "The prefix is left out.\n");
    char name[LONGEST_NAME + 1];
    int column = 0;
    for (const rule *r = sorted_rules(); r < sorted_rules() + RULE_COUNT; r++)
        if (r->kind == RULE_LACKING && spell_family(r, name)) {
            const bool wraps = column > 80;
            column = (wraps ? 0 : column) + printf("%s`%s`",
                                                   wraps    ? "\n"
                                                   : column ? " "
                                                            : "",
                                                   name + strlen("cusparse"));
        }
    putchar('\n');
}
