#include "support/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

plait_queue *queue;
bool draws_details;
static char current_case[256];
static const char *current_methods;

static const char *device_name(void)
{
    const char *name = getenv("PLAIT_DEVICE");
    return name && *name ? name : "cpu";
}

void prepare_tests(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const plait_status status = plait_queue_create(&queue, device_name());
    if (status != PLAIT_OK) {
        printf("%s\n", plait_message());
        exit(status == PLAIT_NO_DEVICE ? EXIT_SKIPPED : EXIT_FAILURE);
    }
    plait_queue_destroy(queue);
    queue = NULL;
}

int start_test(void **state)
{
    (void)state;
    seed_random(1);
    current_case[0] = '\0';
    current_methods = NULL;
    return plait_queue_create(&queue, device_name()) || plait_queue_set(queue, PLAIT_THREADS, 3);
}

int finish_test(void **state)
{
    (void)state;
    const plait_status status = plait_wait(queue);
    if (status != PLAIT_OK)
        print_error("%s\n", plait_message());
    free_fixtures(0);
    plait_queue_destroy(queue);
    queue = NULL;
    return status != PLAIT_OK;
}

bool is_cpu(void)
{
    return strcmp(plait_queue_device(queue)->name, "cpu") == 0;
}

bool is_emulated_gpu(void)
{
    return !is_cpu() && !plait_queue_device(queue)->is_gpu;
}

void describe_case(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(current_case, sizeof current_case, format, arguments);
    va_end(arguments);
}

void fail_at(const char *file, int line, const char *format, ...)
{
    char text[1400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    print_error("%s\n", text);
    if (queue)
        print_error("  case: %s\n  last call: %s by \"%s\", preferring %s\n", current_case,
                    plait_last_call(queue)->operation, plait_last_call(queue)->method,
                    current_methods ? current_methods : "(Plait's choice)");
    _fail(file, line);
    abort();
}

void assert_status_at(const char *file, int line, plait_status actual, plait_status expected,
                      const char *words)
{
    if (actual != expected || !strstr(plait_message(), words))
        fail_at(file, line, "expected %s \"%s\", got %s: %s", plait_status_name(expected), words,
                plait_status_name(actual), actual == PLAIT_OK ? "" : plait_message());
}

static bool ends_with_name(const char *list, const char *name)
{
    const char *last = strrchr(list, ',');
    return strcmp(last ? last + 1 : list, name) == 0;
}

static bool has_name(const char *list, const char *name)
{
    for (size_t length; *list; list += length + (list[length] == ','))
        if ((length = strcspn(list, ",")) == strlen(name) && strncmp(list, name, length) == 0)
            return true;
    return false;
}

/* A method first offered under some list is tried with that list, so nested choices are reached too. */
static void add_offers(method_walk *w, const char *under)
{
    const char *name;
    for (int i = 0; (name = plait_offered_method(queue, i)); i++) {
        bool known = false;
        for (int k = 0; k < w->count; k++)
            known = known || ends_with_name(w->lists[k], name);
        if (known)
            continue;
        assert_true(w->count < COUNT(w->lists));
        char list[2 * sizeof w->lists[0]];
        assert_true(snprintf(list, sizeof list, "%s%s%s", under, *under ? "," : "", name) <
                    (int)sizeof w->lists[0]);
        memcpy(w->lists[w->count++], list, sizeof w->lists[0]);
    }
}

/* A method on offer that the list lacks, or null. */
static const char *draw_offer(const char *list)
{
    const char *drawn = NULL, *name;
    for (int i = 0, fresh = 0; (name = plait_offered_method(queue, i)); i++)
        if (!has_name(list, name) && random_below(++fresh) == 0)
            drawn = name;
    return drawn;
}

/* Plait's own choice alone, or else the empty list and a few more, each longer by a method on offer. */
static bool draw_method(method_walk *w)
{
    static char list[sizeof w->lists[0]];
    const char *name = "";
    if (w->done++ == 0) {
        w->count = random_below(3) ? 2 + (int)random_below(3) : 0;
        list[0] = '\0';
    } else if ((name = w->done <= w->count ? draw_offer(list) : NULL)) {
        const size_t length = strlen(list);
        snprintf(list + length, sizeof list - length, "%s%s", length ? "," : "", name);
    }
    current_methods = name && w->count ? list : NULL;
    assert_ok(plait_prefer_methods(queue, current_methods));
    return name != NULL;
}

bool next_method(method_walk *w)
{
    if (draws_details)
        return draw_method(w);
    /* Round 0 is Plait's choice, and round r > 0 takes list r - 1. The first list is empty. */
    if (w->done == 1)
        w->count = 1;
    else if (w->done > 1)
        add_offers(w, w->lists[w->done - 2]);
    const bool more = w->done <= w->count;
    current_methods = more && w->done > 0 ? w->lists[w->done - 1] : NULL;
    assert_ok(plait_prefer_methods(queue, current_methods));
    w->done++;
    return more;
}
