/* What the subcommands of `plait` share: options, failure and reports. */
#ifndef TOOLS_COMMAND_H
#define TOOLS_COMMAND_H

#include <plait.h>

enum { EXIT_USAGE = 2 };

/* Each gets its own name as argv[0], and returns the exit status. */
int info_command(int argc, char **argv);
int stat_command(int argc, char **argv);
int solve_command(int argc, char **argv);
int spy_command(int argc, char **argv);
int migrate_command(int argc, char **argv);

/* Prints "plait: " and the text on standard error, and exits. */
__attribute__((format(printf, 2, 3), noreturn)) void quit(int status, const char *format, ...);

/* Quits with Plait's message unless the call succeeded. */
void must(plait_status status);

/* Zeroed; quits if there is no memory. */
void *must_alloc(int64_t count, size_t size);

/* ---- Options ---- */

/* --name, or --name VALUE if it has a placeholder. *value keeps its default unless the option is given; a
 * switch sets it to a string that is not null. A list of these ends with a null name. */
typedef struct option_rule {
    const char *name, *placeholder;
    const char **value;
    const char *help;
} option_rule;

#define JSON_OPTION(value)                           \
    {                                                \
        "json", NULL, value, "print one JSON object" \
    }
#define DEVICE_OPTION(value)                                                           \
    {                                                                                  \
        "device", "SPEC", value, "auto (the default), cpu, cuda:0, hip, opencl:1, ..." \
    }

typedef enum file_rule { NO_FILE, OPTIONAL_FILE, REQUIRED_FILE } file_rule;

/* Returns the FILE argument, or null. It serves --help, and quits on a mistake. */
const char *parse_arguments(int argc, char **argv, const char *summary, const option_rule *rules,
                            file_rule file);

/* An option's value, which must be a number from `least` to `most`. */
double number_option(const char *name, const char *text, double least, double most);

/* The index of an option's value in a list that ends with null. */
int choice_option(const char *name, const char *text, const char *const *choices);

/* Quits, before any work is done, if `out` has no folder to go in or is the input. Either may be null. */
void check_output(const char *out, const char *input);

/* ---- Reports: one line for each key, or one JSON object. ---- */

void begin_report(bool json);
void report_text(const char *key, const char *text);
void report_count(const char *key, int64_t count);
void report_flag(const char *key, bool flag);
/* People get `digits` digits, and JSON all of them. JSON has no NaN or Inf, so those are strings there. */
void report_number(const char *key, double number, int digits);
/* A list of objects, each opened by report_item. */
void report_list(const char *key);
void report_item(void);
void end_list(void);
void end_report(void);

#endif
