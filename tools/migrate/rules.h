/* The drop-in's table of rules, as data. */
#ifndef MIGRATE_RULES_H
#define MIGRATE_RULES_H

#include <stdbool.h>
#include <stddef.h>

typedef enum rule_kind { RULE_CALL, RULE_TYPE, RULE_CONSTANT, RULE_NAME, RULE_LACKING } rule_kind;

typedef struct rule {
    rule_kind kind;
    const char *old_name;
    const char *new_name; /* Null if it is lacking. */
    const char *native;   /* For a call: what of plait.h to prefer. */
} rule;

/* Null if the name has no rule. cuBLAS's _v2 is ignored. */
const rule *find_rule(const char *name, size_t length);

/* How a call behaves differently once migrated, or null. */
const char *change_in_behaviour(const rule *r);

/* Prints the page of the manual that lists the calls. */
void print_coverage(void);

#endif
